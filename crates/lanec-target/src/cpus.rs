//! The CPUs that lanec knows, by LLVM's names for them.

use crate::{Arch, Features, Target, Tuning};

const NONE: Features = Features::empty();
const CASCADE_LAKE: Features = Features::AVX512.union(Features::AVX512_VNNI);
const CANNON_LAKE: Features = Features::AVX512.union(Features::AVX512_VBMI);
const ICE_LAKE: Features = CASCADE_LAKE
    .union(Features::AVX512_VBMI)
    .union(Features::AVX512_VBMI2)
    .union(Features::AVX512_VPOPCNTDQ)
    .union(Features::AVX512_BITALG);
const SAPPHIRE_RAPIDS: Features = ICE_LAKE.union(Features::AVX_VNNI);
const ARM_V8_2: Features = Features::DOT_PRODUCT.union(Features::FULL_FP16);

/// The arguments are [`Tuning`]'s fields, in order: the vector unit, the widths of issue, and the caches.
const fn core(
    (fma_ports, fma_latency, datapath_bytes): (u8, u8, u8),
    (load_ports, shuffle_ports, issue_width): (u8, u8, u8),
    (l1_data_kib, l2_kib): (u16, u16),
) -> Tuning {
    Tuning {
        fma_ports,
        fma_latency,
        fills_ports_evenly: false,
        datapath_bytes,
        load_ports,
        shuffle_ports,
        issue_width,
        l1_data_kib,
        l2_kib,
        prefers_256_bits: false,
    }
}

const fn narrow(tuning: Tuning) -> Tuning {
    Tuning { prefers_256_bits: true, ..tuning }
}

/// Names that share their features and their tuning, with spaces between them.
type Family = (&'static str, Features, Tuning);

#[rustfmt::skip]
const X86: &[Family] = &[
    ("x86-64-v3", NONE, Target::X86_64_V3.tuning),
    ("x86-64-v4", Features::AVX512, Target::X86_64_V4.tuning),
    ("haswell core-avx2 broadwell", NONE, core((2, 5, 32), (2, 1, 4), (32, 256))),
    ("skylake", NONE, core((2, 4, 32), (2, 1, 4), (32, 256))),
    ("skylake-avx512 skx", Features::AVX512, narrow(core((2, 4, 64), (2, 1, 4), (32, 1024)))),
    ("cascadelake cooperlake", CASCADE_LAKE, narrow(core((2, 4, 64), (2, 1, 4), (32, 1024)))),
    ("cannonlake", CANNON_LAKE, narrow(core((2, 4, 32), (2, 1, 4), (32, 256)))),
    ("icelake-client tigerlake rocketlake", ICE_LAKE, narrow(core((2, 4, 32), (2, 2, 5), (48, 512)))),
    ("icelake-server", ICE_LAKE, narrow(core((2, 4, 64), (2, 1, 5), (48, 1280)))),
    ("sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids",
        SAPPHIRE_RAPIDS, narrow(core((2, 4, 64), (2, 1, 6), (48, 2048)))),
    ("alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake pantherlake wildcatlake",
        Features::AVX_VNNI, core((2, 4, 32), (3, 2, 6), (48, 1280))),
    ("gracemont sierraforest grandridge clearwaterforest", Features::AVX_VNNI, core((2, 6, 16), (2, 2, 5), (32, 2048))),
    ("znver1", NONE, core((2, 5, 16), (2, 2, 5), (32, 512))),
    ("znver2", NONE, core((2, 5, 32), (2, 2, 5), (32, 512))),
    ("znver3", NONE, Tuning { fills_ports_evenly: true, ..core((2, 4, 32), (2, 2, 6), (32, 512)) }),
    ("znver4", ICE_LAKE, core((2, 4, 32), (2, 2, 6), (32, 1024))),
    ("znver5", SAPPHIRE_RAPIDS, core((2, 4, 64), (2, 2, 8), (48, 1024))),
];

#[rustfmt::skip]
const AARCH64: &[Family] = &[
    ("generic", NONE, Target::AARCH64.tuning),
    ("cortex-a34 cortex-a35 cortex-a53", NONE, core((2, 8, 8), (1, 1, 2), (32, 512))),
    ("cortex-a55 cortex-a510 cortex-a520 cortex-a65 neoverse-e1", ARM_V8_2, core((2, 4, 8), (1, 1, 2), (32, 256))),
    ("cortex-a57 cortex-a72 cortex-a73", NONE, core((2, 7, 8), (1, 2, 3), (32, 1024))),
    ("cortex-a75 cortex-a76 cortex-a77 neoverse-n1 tsv110", ARM_V8_2, core((2, 4, 16), (2, 2, 4), (64, 512))),
    ("cortex-a78 cortex-a78ae cortex-a78c cortex-a710 cortex-a715 cortex-a720 cortex-a725 neoverse-n2 neoverse-n3 \
      cobalt-100", ARM_V8_2, core((2, 4, 16), (3, 2, 5), (64, 512))),
    ("cortex-x1 cortex-x1c cortex-x2 cortex-x3 cortex-x4 cortex-x925 neoverse-v1 neoverse-v2 neoverse-v3 \
      neoverse-512tvb grace", ARM_V8_2, core((4, 4, 16), (3, 4, 8), (64, 1024))),
    ("apple-m1 apple-m2 apple-m3 apple-m4 apple-m5", ARM_V8_2, core((4, 4, 16), (3, 4, 8), (128, 4096))),
    ("oryon-1", Features::DOT_PRODUCT, core((4, 4, 16), (4, 4, 8), (96, 4096))),
    ("ampere1 ampere1a ampere1b", ARM_V8_2, core((2, 5, 16), (2, 2, 4), (64, 2048))),
    ("thunderx2t99", NONE, core((2, 6, 16), (2, 2, 4), (32, 256))),
    ("carmel", Features::FULL_FP16, core((2, 6, 16), (2, 2, 4), (64, 2048))),
    ("a64fx", Features::FULL_FP16, core((2, 9, 16), (2, 1, 4), (64, 8192))),
];

fn families(arch: Arch) -> &'static [Family] {
    match arch {
        Arch::X86 => X86,
        Arch::AArch64 => AARCH64,
    }
}

/// Every name that `-mcpu` takes, but `native`.
pub fn cpu_names(arch: Arch) -> impl Iterator<Item = &'static str> {
    families(arch).iter().flat_map(|(names, ..)| names.split(' '))
}

impl Target {
    /// The least that lanec's code needs.
    pub fn baseline(arch: Arch) -> Self {
        match arch {
            Arch::X86 => Self::X86_64_V3,
            Arch::AArch64 => Self::AARCH64,
        }
    }

    pub fn named(arch: Arch, cpu: &str) -> Option<Self> {
        let &(_, features, tuning) =
            families(arch).iter().find(|(names, ..)| names.split(' ').any(|name| name == cpu))?;
        Some(Self { features, tuning, ..Self::baseline(arch) })
    }
}

//! The CPUs that lanec knows, by LLVM's names for them. A new one takes a row here, and perhaps a core in `cores`.

use crate::features::{ARMV8_1, ARMV8_6, AVX512_FAMILY, features};
use crate::{Arch, Features, Target, Tuning, cores};

const HASWELL: Features = features!(PCLMUL);
const SKYLAKE: Features = features!(PCLMUL ADX AES);
const SKYLAKE_SERVER: Features = SKYLAKE.union(features!(AVX512));
const CASCADE_LAKE: Features = SKYLAKE_SERVER.union(features!(AVX512_VNNI));
const CANNON_LAKE: Features = SKYLAKE_SERVER.union(features!(AVX512_VBMI AVX512_IFMA));
const ICE_LAKE: Features =
    CANNON_LAKE.union(features!(AVX512_VNNI AVX512_VBMI2 AVX512_VPOPCNTDQ AVX512_BITALG VPCLMULQDQ GFNI));
const ALDER_LAKE: Features = SKYLAKE.union(features!(AVX_VNNI VPCLMULQDQ GFNI));
const ARROW_LAKE: Features = ALDER_LAKE.union(features!(AVX_VNNI_INT8 AVX_NE_CONVERT));

const ARMV8: Features = features!(CRC AES);
const ARMV8_1_AES: Features = ARMV8_1.union(features!(AES));
const ARMV8_2: Features = ARMV8_1_AES.union(features!(DOT_PRODUCT FULL_FP16));
const ARMV8_2_FML: Features = ARMV8_2.union(features!(FP16_FML));
/// Arm's own cores of this age may be licensed without AES.
const ARMV9: Features = ARMV8_6.union(features!(FULL_FP16 FP16_FML));
const ARMV9_AES: Features = ARMV9.union(features!(AES));

/// Names that share their features and their tuning, with spaces between them.
type Family = (&'static str, Features, &'static Tuning);

#[rustfmt::skip]
const X86: &[Family] = &[
    ("x86-64-v3", features!(), &cores::X86_64_V3),
    ("x86-64-v4", features!(AVX512), &cores::X86_64_V4),
    ("znver1", SKYLAKE, &cores::ZEN_1),
    ("znver2", SKYLAKE, &cores::ZEN_2),
    ("znver3", SKYLAKE.union(features!(VPCLMULQDQ)), &cores::ZEN_3),
    ("znver4", ICE_LAKE.union(features!(AVX512_BF16)), &cores::ZEN_4),
    ("znver5", ICE_LAKE.union(features!(AVX512_BF16 AVX_VNNI)), &cores::ZEN_5),
    ("bdver4", features!(PCLMUL AES), &cores::ZEN_1),
    ("haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx", HASWELL, &cores::HASWELL),
    ("broadwell core_5th_gen_avx core_5th_gen_avx_tsx", HASWELL.union(features!(ADX)), &cores::HASWELL),
    ("skylake", SKYLAKE, &cores::SKYLAKE),
    ("skylake-avx512 skylake_avx512 skx", SKYLAKE_SERVER, &cores::SKYLAKE_SERVER),
    ("cascadelake", CASCADE_LAKE, &cores::SKYLAKE_SERVER),
    ("cooperlake", CASCADE_LAKE.union(features!(AVX512_BF16)), &cores::SKYLAKE_SERVER),
    ("cannonlake", CANNON_LAKE, &cores::CANNON_LAKE),
    ("icelake-client icelake_client tigerlake rocketlake", ICE_LAKE, &cores::ICE_LAKE),
    ("icelake-server icelake_server", ICE_LAKE, &cores::ICE_LAKE_SERVER),
    ("sapphirerapids emeraldrapids graniterapids graniterapids-d graniterapids_d",
        ALDER_LAKE.union(AVX512_FAMILY), &cores::SAPPHIRE_RAPIDS),
    ("diamondrapids", ARROW_LAKE.union(AVX512_FAMILY), &cores::SAPPHIRE_RAPIDS),
    ("novalake", ARROW_LAKE.union(AVX512_FAMILY), &cores::NOVA_LAKE),
    ("alderlake raptorlake meteorlake", ALDER_LAKE, &cores::ALDER_LAKE),
    ("arrowlake arrowlake-s arrowlake_s lunarlake pantherlake wildcatlake", ARROW_LAKE, &cores::ALDER_LAKE),
    ("gracemont", ALDER_LAKE, &cores::GRACEMONT),
    ("sierraforest grandridge clearwaterforest", ARROW_LAKE, &cores::GRACEMONT),
    (XEON_PHI, SKYLAKE, &cores::KNIGHTS_LANDING),
];

/// Their AVX-512 lacks parts that lanec's code takes for granted, so they get AVX2.
const XEON_PHI: &str = "knl knm mic_avx512";

/// The x86-64 CPUs that have AVX but can't run lanec's code.
const AVX_ONLY: &str =
    "sandybridge corei7-avx core_2nd_gen_avx ivybridge core-avx-i core_3rd_gen_avx btver2 bdver1 bdver2 bdver3";

/// Those without AVX.
const SSE_ONLY: &str = "x86-64 x86-64-v2 nocona core2 core_2_duo_ssse3 penryn core_2_duo_sse4_1 nehalem corei7 \
    core_i7_sse4_2 westmere core_aes_pclmulqdq atom bonnell silvermont slm atom_sse4_2 atom_sse4_2_movbe goldmont \
    goldmont-plus goldmont_plus tremont k8 k8-sse3 opteron opteron-sse3 athlon64 athlon64-sse3 athlon-fx amdfam10 \
    barcelona btver1";

#[rustfmt::skip]
const AARCH64: &[Family] = &[
    ("generic", features!(), &cores::AARCH64),
    ("apple-a14 apple-m1", ARMV8_2_FML, &cores::APPLE),
    ("apple-a15 apple-a16 apple-a17 apple-m2 apple-m3", ARMV9_AES, &cores::APPLE),
    ("apple-a18 apple-a19 apple-m4 apple-m5", ARMV9_AES, &cores::APPLE_M4),
    ("cyclone apple-a7 apple-a8 apple-a9", features!(AES), &cores::APPLE_A7),
    ("apple-a10", ARMV8.union(features!(RDM)), &cores::APPLE_A7),
    ("apple-a11 apple-a12 apple-s4 apple-s5", ARMV8_1_AES.union(features!(FULL_FP16)), &cores::APPLE_A7),
    ("apple-a13 apple-s6 apple-s7 apple-s8", ARMV8_2_FML, &cores::APPLE_A7),
    ("apple-s9 apple-s10", ARMV9_AES, &cores::APPLE_A7),
    ("cortex-a34 cortex-a35 cortex-a53 thunderx thunderxt81 thunderxt83 thunderxt88", ARMV8, &cores::CORTEX_A53),
    ("cortex-a55 cortex-a65 cortex-a65ae neoverse-e1", ARMV8_2, &cores::CORTEX_A55),
    ("cortex-r82 cortex-r82ae", ARMV8_2_FML.difference(features!(AES)), &cores::CORTEX_A55),
    ("cortex-a320 cortex-a510 cortex-a520 cortex-a520ae c1-nano", ARMV9, &cores::CORTEX_A55),
    ("cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo", ARMV8, &cores::CORTEX_A72),
    ("falkor", ARMV8.union(features!(RDM)), &cores::CORTEX_A72),
    ("saphira", ARMV8_1_AES.union(features!(DOT_PRODUCT)), &cores::CORTEX_A72),
    ("cortex-a75 cortex-a76 cortex-a76ae cortex-a77 neoverse-n1 exynos-m4 exynos-m5", ARMV8_2, &cores::CORTEX_A76),
    ("tsv110", ARMV8_2_FML, &cores::CORTEX_A76),
    ("cortex-a78 cortex-a78ae cortex-a78c", ARMV8_2, &cores::CORTEX_A78),
    ("cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725 c1-pro neoverse-n2 neoverse-n3 cobalt-100",
        ARMV9, &cores::CORTEX_A78),
    ("fujitsu-monaka", ARMV9_AES, &cores::CORTEX_A78),
    ("cortex-x1 cortex-x1c", ARMV8_2, &cores::NEOVERSE_V),
    ("cortex-x2 cortex-x3 cortex-x4 cortex-x925 c1-premium c1-ultra neoverse-v2 neoverse-v3 neoverse-v3ae",
        ARMV9, &cores::NEOVERSE_V),
    ("neoverse-v1 neoverse-512tvb grace gb10 olympus", ARMV9_AES, &cores::NEOVERSE_V),
    ("oryon-1", ARMV8_6.union(features!(AES)), &cores::ORYON),
    ("ampere1 ampere1a ampere1b ampere1c", ARMV9_AES, &cores::AMPERE_1),
    ("thunderx2t99 thunderx3t110", ARMV8_1_AES, &cores::THUNDER_X2),
    ("carmel", ARMV8_1_AES.union(features!(FULL_FP16)), &cores::CARMEL),
    ("a64fx", ARMV8_1_AES.union(features!(FULL_FP16)), &cores::A64FX),
];

fn families(arch: Arch) -> &'static [Family] {
    match arch {
        Arch::X86 => X86,
        Arch::AArch64 => AARCH64,
    }
}

fn lists(names: &str, cpu: &str) -> bool {
    names.split(' ').any(|name| name == cpu)
}

/// Every core that `-mcpu` takes.
pub fn cpu_names(arch: Arch) -> impl Iterator<Item = &'static str> {
    families(arch).iter().flat_map(|(names, ..)| names.split(' '))
}

pub(crate) fn is_xeon_phi(cpu: &str) -> bool {
    lists(XEON_PHI, cpu)
}

/// The width of the vector registers of an x86-64 CPU that is too old for lanec's code.
pub(crate) fn old_vector_bytes(cpu: &str) -> Option<u32> {
    if lists(SSE_ONLY, cpu) {
        return Some(16);
    }
    lists(AVX_ONLY, cpu).then_some(32)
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
        let &(_, features, &tuning) = families(arch).iter().find(|(names, ..)| lists(names, cpu))?;
        let target = Self { features, tuning, ..Self::baseline(arch) };
        Some(Self { argument_bytes: if is_xeon_phi(cpu) { 64 } else { target.vector_bytes() }, ..target })
    }
}

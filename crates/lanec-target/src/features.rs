//! The instruction set extensions that lanec tells apart, and LLVM's names for them.

use crate::Arch;

bitflags::bitflags! {
    /// What a CPU has beyond its baseline, which is `x86-64-v3` or Armv8.0 with NEON. The first includes BMI1, BMI2,
    /// F16C and SSE4.2's `crc32`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// The `x86-64-v4` set: F, VL, BW, DQ and CD.
        const AVX512 = 1;
        const AVX512_VBMI = 1 << 1;
        const AVX512_VBMI2 = 1 << 2;
        const AVX512_VNNI = 1 << 3;
        const AVX512_VPOPCNTDQ = 1 << 4;
        const AVX512_BITALG = 1 << 5;
        const AVX512_BF16 = 1 << 6;
        const AVX512_FP16 = 1 << 7;
        const AVX512_IFMA = 1 << 8;
        const AVX_VNNI = 1 << 9;
        const AVX_VNNI_INT8 = 1 << 10;
        const AVX_NE_CONVERT = 1 << 11;
        const PCLMUL = 1 << 12;
        const VPCLMULQDQ = 1 << 13;
        const GFNI = 1 << 14;
        const ADX = 1 << 15;

        const DOT_PRODUCT = 1 << 32;
        const FULL_FP16 = 1 << 33;
        /// `fmlal` and `fmlsl`, from halves into floats.
        const FP16_FML = 1 << 34;
        const I8MM = 1 << 35;
        const BF16 = 1 << 36;
        /// Atomic updates in one instruction.
        const LSE = 1 << 37;
        const CRC = 1 << 38;
        /// `sqrdmlah` and `sqrdmlsh`.
        const RDM = 1 << 39;

        /// On both architectures. Arm's includes the 64-bit `pmull`.
        const AES = 1 << 63;
    }
}

/// The union of some features, as a constant.
macro_rules! features {
    ($($name:ident)*) => { Features::empty()$(.union(Features::$name))* };
}
pub(crate) use features;

pub(crate) const AVX512_FAMILY: Features = features!(
    AVX512 AVX512_VBMI AVX512_VBMI2 AVX512_VNNI AVX512_VPOPCNTDQ AVX512_BITALG AVX512_BF16 AVX512_FP16 AVX512_IFMA
);
pub(crate) const ARMV8_1: Features = features!(LSE CRC RDM);
const ARMV8_4: Features = ARMV8_1.union(Features::DOT_PRODUCT);
pub(crate) const ARMV8_6: Features = ARMV8_4.union(features!(I8MM BF16));

/// LLVM's name for a feature, the feature, and those that it needs.
type Row = (&'static str, Features, Features);

const X86: &[Row] = &[
    ("avx512f", features!(AVX512), features!()),
    // Only the Xeon Phi has AVX-512 without all five.
    ("avx512vl", features!(AVX512), features!()),
    ("avx512bw", features!(AVX512), features!()),
    ("avx512dq", features!(AVX512), features!()),
    ("avx512cd", features!(AVX512), features!()),
    ("avx512vbmi", features!(AVX512_VBMI), features!(AVX512)),
    ("avx512vbmi2", features!(AVX512_VBMI2), features!(AVX512)),
    ("avx512vnni", features!(AVX512_VNNI), features!(AVX512)),
    ("avx512vpopcntdq", features!(AVX512_VPOPCNTDQ), features!(AVX512)),
    ("avx512bitalg", features!(AVX512_BITALG), features!(AVX512)),
    ("avx512bf16", features!(AVX512_BF16), features!(AVX512)),
    ("avx512fp16", features!(AVX512_FP16), features!(AVX512)),
    ("avx512ifma", features!(AVX512_IFMA), features!(AVX512)),
    ("avx512vp2intersect", features!(), features!(AVX512)),
    ("avx10.1", features!(), AVX512_FAMILY),
    ("avx10.1-512", features!(), AVX512_FAMILY),
    ("avx10.2", features!(), AVX512_FAMILY),
    ("avx10.2-512", features!(), AVX512_FAMILY),
    ("avxvnni", features!(AVX_VNNI), features!()),
    ("avxvnniint8", features!(AVX_VNNI_INT8), features!()),
    ("avxneconvert", features!(AVX_NE_CONVERT), features!()),
    ("pclmul", features!(PCLMUL), features!()),
    ("vpclmulqdq", features!(VPCLMULQDQ), features!(PCLMUL)),
    ("gfni", features!(GFNI), features!()),
    ("adx", features!(ADX), features!()),
    ("aes", features!(AES), features!()),
];

const AARCH64: &[Row] = &[
    ("dotprod", features!(DOT_PRODUCT), features!()),
    ("fullfp16", features!(FULL_FP16), features!()),
    ("fp16fml", features!(FP16_FML), features!(FULL_FP16)),
    ("i8mm", features!(I8MM), features!()),
    ("bf16", features!(BF16), features!()),
    ("lse", features!(LSE), features!()),
    ("crc", features!(CRC), features!()),
    ("rdm", features!(RDM), features!()),
    ("aes", features!(AES), features!()),
    ("crypto", features!(AES), features!()),
];

fn rows(arch: Arch) -> &'static [Row] {
    match arch {
        Arch::X86 => X86,
        Arch::AArch64 => AARCH64,
    }
}

/// What an entry of a feature list does.
pub(crate) enum Meaning {
    /// Part of the baseline, which can't be turned off.
    Required,
    /// What `+name` turns on and what `-name` turns off.
    Optional {
        on: Features,
        off: Features,
    },
    Unused,
}

pub(crate) fn meaning(arch: Arch, name: &str) -> Meaning {
    let version = |on| Meaning::Optional { on, off: Features::empty() };
    match (arch, name) {
        (
            Arch::X86,
            "sse" | "sse2" | "sse3" | "ssse3" | "sse4.1" | "sse4.2" | "crc32" | "avx" | "avx2" | "fma" | "f16c" | "bmi"
            | "bmi2" | "lzcnt" | "movbe" | "popcnt" | "cmov" | "64bit",
        )
        | (Arch::AArch64, "neon" | "fp-armv8" | "v8a") => Meaning::Required,
        (Arch::AArch64, "v8.1a" | "v8.2a" | "v8.3a") => version(ARMV8_1),
        (Arch::AArch64, "v8.4a" | "v8.5a" | "v9a") => version(ARMV8_4),
        (Arch::AArch64, "v8.6a" | "v8.7a" | "v8.8a" | "v8.9a") => version(ARMV8_6),
        (Arch::AArch64, "v9.1a" | "v9.2a" | "v9.3a" | "v9.4a" | "v9.5a" | "v9.6a" | "v9.7a") => version(ARMV8_6),
        _ => {
            let Some(&(_, own, needed)) = rows(arch).iter().find(|row| row.0 == name) else { return Meaning::Unused };
            let dependents = rows(arch).iter().filter(|(.., needs)| needs.intersects(own));
            let off = dependents.fold(own, |off, &(_, dependent, _)| off | dependent);
            Meaning::Optional { on: own | needed, off }
        }
    }
}

impl Features {
    /// LLVM's name for the first of these features, as `-mattr` takes it.
    pub fn name(self, arch: Arch) -> Option<&'static str> {
        rows(arch).iter().find(|(_, own, _)| self.intersects(*own)).map(|&(name, ..)| name)
    }
}

/// Each entry of a feature list, as whether it is turned on and its name.
pub fn switches(list: &str) -> impl Iterator<Item = (bool, &str)> {
    list.split([',']).map(str::trim_ascii).filter(|entry| !entry.is_empty()).map(|entry| {
        match entry.strip_prefix('-') {
            Some(name) => (false, name),
            None => (true, entry.trim_start_matches('+')),
        }
    })
}

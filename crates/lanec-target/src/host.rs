//! The CPU that lanec runs on. Features come from the CPU's own flags, and its model only chooses the tuning.

use crate::{Arch, Features, Target};

impl Target {
    /// An error if this CPU can't run lanec's code.
    pub fn host() -> Result<Self, String> {
        // A lock for all threads could be held when the process forks, and the child would wait on it for ever.
        thread_local!(static HOST: Result<Target, String> = detect());
        HOST.try_with(Result::clone).unwrap_or_else(|_| detect())
    }
}

fn present<const N: usize>(flags: [(bool, Features); N]) -> Features {
    flags.into_iter().filter_map(|(is_present, feature)| is_present.then_some(feature)).collect()
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Result<Target, String> {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    if !has!("avx2", "fma", "bmi1", "bmi2", "f16c", "lzcnt", "movbe", "popcnt", "sse4.2") {
        return Err("this CPU is below x86-64-v3: lanec's code needs AVX2 and FMA".into());
    }
    let mut features = present([
        (has!("avxvnni"), Features::AVX_VNNI),
        (has!("avxvnniint8"), Features::AVX_VNNI_INT8),
        (has!("avxneconvert"), Features::AVX_NE_CONVERT),
        (has!("pclmulqdq"), Features::PCLMUL),
        (has!("vpclmulqdq"), Features::VPCLMULQDQ),
        (has!("gfni"), Features::GFNI),
        (has!("adx"), Features::ADX),
        (has!("aes"), Features::AES),
    ]);
    if has!("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd") {
        features |= present([
            (true, Features::AVX512),
            (has!("avx512vbmi"), Features::AVX512_VBMI),
            (has!("avx512vbmi2"), Features::AVX512_VBMI2),
            (has!("avx512vnni"), Features::AVX512_VNNI),
            (has!("avx512vpopcntdq"), Features::AVX512_VPOPCNTDQ),
            (has!("avx512bitalg"), Features::AVX512_BITALG),
            (has!("avx512bf16"), Features::AVX512_BF16),
            (has!("avx512fp16"), Features::AVX512_FP16),
            (has!("avx512ifma"), Features::AVX512_IFMA),
        ]);
    }
    #[allow(unsafe_code, unused_unsafe)]
    // SAFETY: every x86-64 CPU has CPUID. Newer versions of Rust call it safe.
    let signature = unsafe { std::arch::x86_64::__cpuid(1) }.eax;
    let model = Target::named(Arch::X86, x86_model(signature, features)).expect("a name from the table");
    let target = Target { features, ..model };
    Ok(Target { argument_bytes: target.vector_bytes(), ..target })
}

/// Intel's and AMD's families don't overlap among CPUs with AVX2, so the vendor isn't needed.
#[cfg(target_arch = "x86_64")]
fn x86_model(signature: u32, features: Features) -> &'static str {
    let family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    let model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    let has_avx512 = features.contains(Features::AVX512);
    match (family, model) {
        (0x17, ..0x30) | (0x18, _) => "znver1",
        (0x17, _) => "znver2",
        (0x19, 0x10..0x20 | 0x60..0x80 | 0xa0..0xb0) => "znver4",
        (0x19, _) => "znver3",
        (0x1a.., _) => "znver5",
        (6, 0x3c | 0x3d | 0x3f | 0x45..=0x47 | 0x4f | 0x56) => "haswell",
        (6, 0x4e | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6) => "skylake",
        (6, 0x55) => "skylake-avx512",
        (6, 0x6a | 0x6c) => "icelake-server",
        (6, 0x7d | 0x7e | 0x8c | 0x8d | 0xa7) => "icelake-client",
        (6, 0xaf | 0xb6 | 0xbe | 0xdd) => "gracemont",
        _ if features.contains(Features::AVX_VNNI) && has_avx512 => "sapphirerapids",
        _ if features.contains(Features::AVX_VNNI) => "alderlake",
        _ if has_avx512 => "x86-64-v4",
        _ => "x86-64-v3",
    }
}

#[cfg(target_arch = "aarch64")]
fn detect() -> Result<Target, String> {
    use std::arch::is_aarch64_feature_detected as has;
    let features = present([
        (has!("dotprod"), Features::DOT_PRODUCT),
        (has!("fp16"), Features::FULL_FP16),
        (has!("fhm"), Features::FP16_FML),
        (has!("i8mm"), Features::I8MM),
        (has!("bf16"), Features::BF16),
        (has!("lse"), Features::LSE),
        (has!("crc"), Features::CRC),
        (has!("rdm"), Features::RDM),
        (has!("aes"), Features::AES),
    ]);
    Ok(Target { features, ..Target::named(Arch::AArch64, arm_model()).expect("a name from the table") })
}

/// Apple's cores differ too little to be worth asking which one this is.
#[cfg(all(target_arch = "aarch64", target_vendor = "apple"))]
fn arm_model() -> &'static str {
    "apple-m1"
}

/// Only Linux has the file; on any other system the core is taken to be a generic one.
#[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))]
fn arm_model() -> &'static str {
    let identity = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").ok();
    let identity = identity.and_then(|text| u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok());
    let maker_and_part = identity.map(|bits| (bits >> 24 & 0xff, bits >> 4 & 0xfff));
    match maker_and_part {
        Some((0x41, 0xd03)) => "cortex-a53",
        Some((0x41, 0xd07..=0xd09)) => "cortex-a72",
        Some((0x41, 0xd0a..=0xd0d)) => "neoverse-n1",
        Some((0x41, 0xd41 | 0xd49 | 0xd8e)) => "neoverse-n2",
        Some((0x41, 0xd40 | 0xd4f | 0xd84)) => "neoverse-v2",
        Some((0x51, 0x001)) => "oryon-1",
        Some((0x61, _)) => "apple-m1",
        Some((0xc0, _)) => "ampere1",
        _ => "generic",
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn detect() -> Result<Target, String> {
    Err("lanec has no code for this machine's architecture".into())
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn signatures_name_their_cores() {
        let models = [
            (0x00b0_0f21, "znver5"),
            (0x00a1_0f11, "znver4"),
            (0x00a0_0f11, "znver3"),
            (0x0083_0f10, "znver2"),
            (0x0003_06c3, "haswell"),
            (0x0005_0657, "skylake-avx512"),
        ];
        for (signature, name) in models {
            assert_eq!(x86_model(signature, Features::empty()), name);
        }
    }
}

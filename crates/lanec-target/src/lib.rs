//! CPUs, their features and their costs. Internal to lanec.

mod cpus;
mod host;
mod machine;
mod system;

pub use cpus::cpu_names;
pub use machine::{Machine, Request, switches};
pub use system::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86,
    AArch64,
}

impl Arch {
    /// The architecture that lanec itself runs on, and the default for its output.
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::AArch64 } else { Self::X86 };

    pub fn name(self) -> &'static str {
        match self {
            Self::X86 => "x86-64",
            Self::AArch64 => "AArch64",
        }
    }
}

bitflags::bitflags! {
    /// What a CPU has beyond its baseline, which is `x86-64-v3` or Armv8.0 with NEON.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u32 {
        /// The `x86-64-v4` set: F, VL, BW, DQ and CD.
        const AVX512 = 1;
        const AVX512_VBMI = 1 << 1;
        const AVX512_VBMI2 = 1 << 2;
        const AVX512_VNNI = 1 << 3;
        const AVX512_VPOPCNTDQ = 1 << 4;
        const AVX512_BITALG = 1 << 5;
        const AVX_VNNI = 1 << 6;
        const DOT_PRODUCT = 1 << 16;
        const FULL_FP16 = 1 << 17;
    }
}

/// The facts about a core that cost models use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// Vector multiply-adds begun in a cycle, each up to `datapath_bytes` wide.
    pub fma_ports: u8,
    pub fma_latency: u8,
    /// As many sums as ports times latency are known to keep every port busy, with none to spare.
    pub fills_ports_evenly: bool,
    /// A wider vector takes a port for two cycles.
    pub datapath_bytes: u8,
    /// Vector loads in a cycle.
    pub load_ports: u8,
    /// Vector shuffles in a cycle.
    pub shuffle_ports: u8,
    /// Instructions begun in a cycle.
    pub issue_width: u8,
    pub l1_data_kib: u16,
    pub l2_kib: u16,
    /// LLVM avoids 512-bit registers here unless a function asks for them, which shows in how it passes arguments.
    pub prefers_256_bits: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub arch: Arch,
    pub system: System,
    pub features: Features,
    pub tuning: Tuning,
}

impl Target {
    pub const X86_64_V3: Self = Self {
        arch: Arch::X86,
        system: System::HOST,
        features: Features::empty(),
        tuning: Tuning {
            fma_ports: 2,
            fma_latency: 4,
            fills_ports_evenly: false,
            datapath_bytes: 32,
            load_ports: 2,
            shuffle_ports: 2,
            issue_width: 6,
            l1_data_kib: 32,
            l2_kib: 512,
            prefers_256_bits: false,
        },
    };
    pub const X86_64_V4: Self = Self {
        arch: Arch::X86,
        system: System::HOST,
        features: Features::AVX512,
        tuning: Tuning { datapath_bytes: 64, prefers_256_bits: true, ..Self::X86_64_V3.tuning },
    };
    pub const AARCH64: Self = Self {
        arch: Arch::AArch64,
        system: System::HOST,
        features: Features::empty(),
        tuning: Tuning {
            fma_ports: 4,
            fma_latency: 4,
            fills_ports_evenly: false,
            datapath_bytes: 16,
            load_ports: 3,
            shuffle_ports: 4,
            issue_width: 6,
            l1_data_kib: 64,
            l2_kib: 1024,
            prefers_256_bits: false,
        },
    };

    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The width of the widest vector register.
    pub fn vector_bytes(&self) -> u32 {
        match self.arch {
            Arch::X86 if self.has(Features::AVX512) => 64,
            Arch::X86 => 32,
            Arch::AArch64 => 16,
        }
    }

    pub fn vector_registers(&self) -> u32 {
        if self.arch == Arch::X86 && !self.has(Features::AVX512) { 16 } else { 32 }
    }
}

//! CPUs, their features and their costs. Internal to lanec.

mod cores;
mod cpus;
mod features;
mod host;
mod machine;
mod system;
mod tuning;

pub use cpus::cpu_names;
pub use features::{Features, switches};
pub use machine::{Machine, Request};
pub use system::*;
pub use tuning::{Cycles, Divider, IrregularAccess, TileTuning, Tuning};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub arch: Arch,
    pub system: System,
    pub features: Features,
    pub tuning: Tuning,
    /// The widest register in which the function's callers, as LLVM compiles them, pass a vector. It follows the
    /// function's own attributes, so it may be less than [`Target::vector_bytes`]; only on a Xeon Phi is it more.
    pub argument_bytes: u32,
}

impl Target {
    pub const X86_64_V3: Self = Self {
        arch: Arch::X86,
        system: System::HOST,
        features: Features::empty(),
        tuning: cores::X86_64_V3,
        argument_bytes: 32,
    };
    pub const X86_64_V4: Self =
        Self { features: Features::AVX512, tuning: cores::X86_64_V4, argument_bytes: 64, ..Self::X86_64_V3 };
    pub const AARCH64: Self =
        Self { arch: Arch::AArch64, tuning: cores::AARCH64, argument_bytes: 16, ..Self::X86_64_V3 };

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

    /// Whether any load or store takes a mask of lanes, from a register for masks.
    pub fn has_masks(&self) -> bool {
        self.has(Features::AVX512)
    }

    /// Whether a multiply takes any one lane of a register for all of its own, so that a broadcast is free.
    pub fn multiplies_by_lane(&self) -> bool {
        self.arch == Arch::AArch64
    }

    /// Whether one instruction makes any shuffle of two registers.
    pub fn permutes_two_registers(&self) -> bool {
        self.has(Features::AVX512)
    }

    pub fn tile_tuning(&self) -> &'static TileTuning {
        if self.has(Features::AVX512) { self.tuning.avx512_tiles } else { self.tuning.tiles }
    }

    /// The cycles of a masked load of a whole register, at most as wide as the data path.
    pub fn masked_load_cycles(&self) -> f32 {
        let tuning = &self.tuning;
        if self.has_masks() { 1.0 / f32::from(tuning.load_ports) } else { tuning.irregular.masked_load.get() }
    }

    pub fn masked_store_cycles(&self) -> f32 {
        if self.has_masks() { 1.0 } else { self.tuning.irregular.masked_store.get() }
    }

    pub fn vector_registers(&self) -> u32 {
        if self.arch == Arch::X86 && !self.has(Features::AVX512) { 16 } else { 32 }
    }
}

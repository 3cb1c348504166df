//! What the pass knows of a target: the width and number of its vector registers, a few costs, and alignments.

mod costs;
mod layout;

pub use costs::Operation;
pub use layout::{DataLayout, state_alignments};

use lanec_ir::{Attribute, Attributes, Function, Module, Scalar, Type};
use lanec_target::{Arch, Features};

/// The newest vector extension of an x86 CPU, among those that change a cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Sse2,
    Sse4,
    Avx,
    Avx2,
    Avx512,
}

#[derive(Clone, Copy)]
enum Kind {
    /// No triple, or one of another architecture.
    Generic,
    X86 {
        level: Level,
        converts_halves: bool,
    },
    AArch64 {
        computes_halves: bool,
    },
}

pub struct Target {
    kind: Kind,
    register_bits: u32,
    pub registers: u32,
}

/// Unlike lanec's own back ends, the pass has no concern with the system.
fn architecture(module: &Module) -> Option<Arch> {
    match module.triple.as_deref()?.split('-').next()? {
        "x86_64" | "x86_64h" | "amd64" => Some(Arch::X86),
        "aarch64" | "aarch64_be" | "arm64" | "arm64e" => Some(Arch::AArch64),
        _ => None,
    }
}

/// Writes `-mcpu` and `-mattr` into each function's attributes, where the pass and later tools read them.
pub fn set_function_targets(module: &mut Module, cpu: Option<&str>, features: &str) {
    let functions = module.functions.iter_mut();
    for function in functions.filter(|function| !module.symbols[function.symbol.index()].name.starts_with("llvm.")) {
        let attributes = &mut function.signature.attributes;
        if let Some(cpu) = cpu.filter(|_| !attributes.has("target-cpu")) {
            attributes.0.push(Attribute::Text("target-cpu".into(), Some(cpu.into())));
        }
        if !features.is_empty() {
            let own = attributes.text("target-features").filter(|own| !own.is_empty());
            let all = own.map_or_else(|| features.to_owned(), |own| format!("{own},{features}"));
            attributes.0.retain(|attribute| attribute.name() != "target-features");
            attributes.0.push(Attribute::Text("target-features".into(), Some(all.into())));
        }
    }
}

/// Each feature that is turned on or off, in order.
fn switches(attributes: &Attributes) -> impl Iterator<Item = (bool, &str)> {
    lanec_target::switches(attributes.text("target-features").unwrap_or(""))
}

fn x86_level(cpu: &str) -> Level {
    match (cpu, lanec_target::Target::named(Arch::X86, cpu)) {
        (_, Some(known)) if known.has(Features::AVX512) => Level::Avx512,
        ("knl" | "knm", _) => Level::Avx512,
        (_, Some(_)) | ("bdver4", _) => Level::Avx2,
        ("sandybridge" | "corei7-avx" | "ivybridge" | "core-avx-i" | "btver2" | "bdver1" | "bdver2" | "bdver3", _) => {
            Level::Avx
        }
        (
            "x86-64-v2" | "penryn" | "nehalem" | "corei7" | "westmere" | "silvermont" | "slm" | "goldmont"
            | "goldmont-plus" | "tremont",
            _,
        ) => Level::Sse4,
        _ => Level::Sse2,
    }
}

impl Target {
    pub fn of(module: &Module, function: &Function) -> Self {
        let attributes = &function.signature.attributes;
        let cpu = attributes.text("target-cpu").unwrap_or("");
        match architecture(module) {
            None => Self { kind: Kind::Generic, register_bits: 32, registers: 8 },
            Some(Arch::X86) => Self::x86(cpu, attributes),
            Some(Arch::AArch64) => {
                let last =
                    |feature| switches(attributes).filter(|switch| switch.1 == feature).last().map(|switch| switch.0);
                let known = lanec_target::Target::named(Arch::AArch64, cpu);
                let computes_halves =
                    last("fullfp16").unwrap_or(known.is_some_and(|known| known.has(Features::FULL_FP16)));
                let (register_bits, registers) = if last("neon") == Some(false) { (0, 0) } else { (128, 32) };
                Self { kind: Kind::AArch64 { computes_halves }, register_bits, registers }
            }
        }
    }

    fn x86(cpu: &str, attributes: &Attributes) -> Self {
        let mut level = x86_level(cpu);
        let mut converts_halves = level >= Level::Avx2;
        let tuned_for = attributes.text("tune-cpu").unwrap_or(cpu);
        let is_narrow =
            lanec_target::Target::named(Arch::X86, tuned_for).is_some_and(|cpu| cpu.tuning.prefers_256_bits);
        let mut preferred = if is_narrow { 256 } else { 512 };
        for switch in switches(attributes) {
            converts_halves |= switch == (true, "f16c");
            match switch {
                (true, "sse4.1" | "sse4.2") => level = level.max(Level::Sse4),
                (true, "avx" | "fma" | "fma4" | "f16c" | "xop") => level = level.max(Level::Avx),
                (true, "avx2" | "avxvnni") => level = level.max(Level::Avx2),
                (true, name) if name.starts_with("avx512") || name.starts_with("avx10") => level = Level::Avx512,
                (false, "sse3" | "ssse3" | "sse4.1") => level = Level::Sse2,
                (false, "sse4.2" | "avx") => level = level.min(Level::Sse4),
                (false, "avx2") => level = level.min(Level::Avx),
                (false, "avx512f" | "fma" | "f16c") => level = level.min(Level::Avx2),
                (true, "prefer-128-bit") => preferred = 128,
                (is_on, "prefer-256-bit") => preferred = if is_on { 256 } else { 512 },
                _ => {}
            }
        }
        let stated = attributes.text("prefer-vector-width").and_then(|width| width.parse::<u32>().ok());
        let preferred = stated.filter(|&width| width >= 128).unwrap_or(preferred);
        Self {
            kind: Kind::X86 { level, converts_halves: converts_halves || level == Level::Avx512 },
            register_bits: level.bits().min(1 << preferred.ilog2()),
            registers: if level == Level::Avx512 { 32 } else { 16 },
        }
    }

    /// How many elements go in a register; at least one.
    pub fn lanes(&self, element: Scalar) -> u32 {
        (self.register_bits / element.bits()).max(1)
    }

    pub fn registers_for(&self, ty: Type) -> u64 {
        if self.register_bits == 0 { ty.lanes().into() } else { ty.bits().div_ceil(self.register_bits.into()) }
    }
}

impl Level {
    fn bits(self) -> u32 {
        match self {
            Self::Sse2 | Self::Sse4 => 128,
            Self::Avx | Self::Avx2 => 256,
            Self::Avx512 => 512,
        }
    }
}

//! From a triple, `-mcpu`, `-mattr` and a function's own attributes to a [`Target`].

use crate::{Arch, Features, System, Target};

/// What the user asked for, spelled as for `llc`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub triple: Option<&'a str>,
    pub cpu: Option<&'a str>,
    /// Such as `+avx512f,-avx512vnni`.
    pub features: &'a str,
}

/// The target of a whole module, to which each function may add.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub target: Target,
    /// Whether the tuning stays when a function names another CPU.
    is_cpu_chosen: bool,
    /// What no function may turn on: the user turned it off, or the code is to run on a CPU that lacks it.
    forbidden: Features,
}

const AVX512_FAMILY: Features = Features::AVX512
    .union(Features::AVX512_VBMI)
    .union(Features::AVX512_VBMI2)
    .union(Features::AVX512_VNNI)
    .union(Features::AVX512_VPOPCNTDQ)
    .union(Features::AVX512_BITALG);

enum Meaning {
    /// Part of the baseline, which can't be turned off.
    Required,
    /// What `+name` turns on and what `-name` turns off.
    Optional {
        on: Features,
        off: Features,
    },
    Unused,
}

fn meaning(arch: Arch, name: &str) -> Meaning {
    let alone = |feature| Meaning::Optional { on: feature, off: feature };
    let with_avx512 = |feature| Meaning::Optional { on: Features::AVX512 | feature, off: feature };
    match arch {
        Arch::X86 => match name {
            "sse" | "sse2" | "sse3" | "ssse3" | "sse4.1" | "sse4.2" | "avx" | "avx2" | "fma" | "f16c" | "bmi"
            | "bmi2" | "lzcnt" | "movbe" | "popcnt" | "cmov" | "64bit" => Meaning::Required,
            // Only the Xeon Phi has AVX-512 without all five.
            "avx512f" | "avx512vl" | "avx512bw" | "avx512dq" | "avx512cd" => {
                Meaning::Optional { on: Features::AVX512, off: AVX512_FAMILY }
            }
            "avx512vbmi" => with_avx512(Features::AVX512_VBMI),
            "avx512vbmi2" => with_avx512(Features::AVX512_VBMI2),
            "avx512vnni" => with_avx512(Features::AVX512_VNNI),
            "avx512vpopcntdq" => with_avx512(Features::AVX512_VPOPCNTDQ),
            "avx512bitalg" => with_avx512(Features::AVX512_BITALG),
            "avx512bf16" | "avx512fp16" | "avx512ifma" | "avx512vp2intersect" => with_avx512(Features::empty()),
            "avx10.1" | "avx10.2" | "avx10.1-512" | "avx10.2-512" => {
                Meaning::Optional { on: AVX512_FAMILY, off: Features::empty() }
            }
            "avxvnni" => alone(Features::AVX_VNNI),
            _ => Meaning::Unused,
        },
        Arch::AArch64 => match name {
            "neon" | "fp-armv8" | "v8a" => Meaning::Required,
            "dotprod" => alone(Features::DOT_PRODUCT),
            "fullfp16" => alone(Features::FULL_FP16),
            "v8.4a" | "v8.5a" | "v8.6a" | "v8.7a" | "v8.8a" | "v8.9a" | "v9a" => {
                Meaning::Optional { on: Features::DOT_PRODUCT, off: Features::empty() }
            }
            _ => Meaning::Unused,
        },
    }
}

/// Each entry of a feature list, as whether it is turned on and its name.
pub fn switches(list: &str) -> impl Iterator<Item = (bool, &str)> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(|entry| match entry.strip_prefix('-') {
        Some(name) => (false, name),
        None => (true, entry.trim_start_matches('+')),
    })
}

impl Request<'_> {
    /// The entries of the feature list that change nothing in lanec's code, and may be misspelled.
    pub fn unused_features(&self, arch: Arch) -> impl Iterator<Item = &str> {
        switches(self.features).map(|(_, name)| name).filter(move |name| matches!(meaning(arch, name), Meaning::Unused))
    }
}

impl Machine {
    /// For code that is written to a file.
    pub fn new(request: &Request) -> Result<Self, String> {
        let arch = request.triple.map_or(Ok(Arch::HOST), Arch::from_triple)?;
        let mut target = match request.cpu {
            None => Target::baseline(arch),
            Some("native") if arch == Arch::HOST => Target::host()?,
            Some("native") => {
                return Err(format!("the CPU `native` is {}, but the target is {}", Arch::HOST.name(), arch.name()));
            }
            Some(name) => Target::named(arch, name).ok_or_else(|| unknown_cpu(arch, name))?,
        };
        target.system = request.triple.map_or(System::HOST, System::from_triple);
        let mut forbidden = Features::empty();
        for (is_on, name) in switches(request.features) {
            match meaning(arch, name) {
                Meaning::Required if !is_on => {
                    return Err(format!("the feature `{name}` can't be turned off: all of lanec's code may use it"));
                }
                Meaning::Optional { on, .. } if is_on => {
                    target = target.with(on);
                    forbidden -= on;
                }
                Meaning::Optional { off, .. } => {
                    target.features -= off;
                    forbidden |= off;
                }
                Meaning::Required | Meaning::Unused => {}
            }
        }
        Ok(Self { target, is_cpu_chosen: request.cpu.is_some(), forbidden })
    }

    /// For code that runs in this process, which never gets a feature that this CPU lacks.
    pub fn for_jit(request: &Request) -> Result<Self, String> {
        let host = Target::host()?;
        if let Some(triple) = request.triple
            && Arch::from_triple(triple)? != host.arch
        {
            return Err(format!("code for `{triple}` can't run on this {} machine", host.arch.name()));
        }
        let mut machine = Self::new(&Request { cpu: request.cpu.or(Some("native")), ..*request })?;
        if let Some((name, _)) = (machine.target.features - host.features).iter_names().next() {
            return Err(format!("the chosen CPU or features need {name}, which this machine lacks"));
        }
        machine.forbidden |= !host.features;
        Ok(machine)
    }

    /// The target of a function with these `target-cpu` and `target-features` attributes. They only add, so a
    /// function built for plain `x86-64` gets the module's target.
    pub fn for_function(&self, cpu: Option<&str>, features: Option<&str>) -> Target {
        let arch = self.target.arch;
        let own = cpu.and_then(|name| Target::named(arch, name));
        let mut added = own.map_or(Features::empty(), |own| own.features);
        for (is_on, name) in switches(features.unwrap_or_default()) {
            if let Meaning::Optional { on, off } = meaning(arch, name) {
                added = if is_on { added | on } else { added - off };
            }
        }
        if self.forbidden.contains(Features::AVX512) {
            added -= AVX512_FAMILY;
        }
        let mut tuning = own.filter(|_| !self.is_cpu_chosen).map_or(self.target.tuning, |own| own.tuning);
        if cpu.is_some() {
            tuning.prefers_256_bits = own.is_some_and(|own| own.tuning.prefers_256_bits);
        }
        Target { tuning, ..self.target }.with(added - self.forbidden)
    }
}

impl Target {
    fn with(mut self, features: Features) -> Self {
        self.features |= features;
        if self.has(Features::AVX512) && self.tuning == Self::X86_64_V3.tuning {
            self.tuning.datapath_bytes = Self::X86_64_V4.tuning.datapath_bytes;
        }
        self
    }
}

fn unknown_cpu(arch: Arch, name: &str) -> String {
    let advice = match arch {
        Arch::X86 => "lanec needs AVX2 and FMA: use native, x86-64-v3, x86-64-v4 or a name such as haswell or znver4",
        Arch::AArch64 => "use generic or a name such as neoverse-v2 or cortex-a76",
    };
    format!("there is no {} code for the CPU `{name}`; {advice}", arch.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn x86(cpu: Option<&str>, features: &str) -> Result<Machine, String> {
        Machine::new(&Request { triple: Some("x86_64-unknown-linux-gnu"), cpu, features })
    }

    #[test]
    fn functions_add_to_the_default() {
        let machine = x86(None, "").unwrap();
        assert_eq!(machine.for_function(Some("x86-64"), Some("+sse2,-avx2")), Target::X86_64_V3);
        assert_eq!(machine.for_function(None, Some("+avx512f")).vector_bytes(), 64);
        assert_eq!(Some(machine.for_function(Some("znver4"), None)), Target::named(Arch::X86, "znver4"));
        assert_eq!(machine.for_function(Some("znver4"), Some("-avx512f")).features, Features::empty());
    }

    #[test]
    fn what_the_user_turns_off_stays_off() {
        let machine = x86(Some("znver4"), "-avx512vl").unwrap();
        assert_eq!(machine.for_function(Some("icelake-server"), Some("+avx512vbmi")).features, Features::empty());
    }

    #[test]
    fn the_jit_stays_within_the_host() {
        let machine = Machine { forbidden: Features::all(), ..x86(Some("haswell"), "").unwrap() };
        assert_eq!(machine.for_function(Some("znver5"), Some("+avx512f")).features, Features::empty());
        assert_eq!(Machine::for_jit(&Request::default()).unwrap().forbidden, !Target::host().unwrap().features);
    }

    #[test]
    fn refusals_name_their_cause() {
        assert!(x86(Some("nehalem"), "").unwrap_err().contains("`nehalem`"));
        assert!(x86(None, "-fma").unwrap_err().contains("`fma`"));
        for triple in ["i686-linux-gnu", "arm64-apple-macosx14", "x86_64-pc-windows-msvc", "aarch64_be-linux"] {
            assert!(Arch::from_triple(triple).unwrap_err().contains(triple));
        }
        assert_eq!(Arch::from_triple("arm64-eabi"), Ok(Arch::AArch64));
    }
}

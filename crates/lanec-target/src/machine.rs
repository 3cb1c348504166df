//! From a triple, `-mcpu`, `-mattr` and a function's own attributes to a [`Target`].

use crate::cpus::{is_xeon_phi, old_vector_bytes};
use crate::features::{AVX512_FAMILY, Meaning, features, meaning};
use crate::{Arch, Features, System, Target, switches};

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
    /// The oldest macOS that the code is for, which a Mach-O object records.
    pub macos_version: [u16; 3],
    /// Whether the tuning stays when a function names another CPU.
    is_cpu_chosen: bool,
    /// What no function may turn on: the user turned it off, or the code is to run on a CPU that lacks it.
    forbidden: Features,
    /// What the user's features give every function to pass vectors in, whatever its own attributes say.
    least_argument_bytes: u32,
}

/// No code needs these unless it calls their intrinsics, so a CPU that lacks them may still be tuned for as another.
const INCIDENTAL: Features = features!(PCLMUL VPCLMULQDQ GFNI ADX AES AVX512_IFMA AVX512_FP16 CRC RDM);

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
        let system = request.triple.map_or(System::HOST, System::from_triple);
        let mut target = match request.cpu {
            None if (arch, system) == (Arch::AArch64, System::MacOs) => {
                Target::named(arch, "apple-m1").expect("a name from the table")
            }
            None | Some("generic") => Target::baseline(arch),
            Some("native") if arch == Arch::HOST => Target::host()?,
            Some("native") => {
                return Err(format!("the CPU `native` is {}, but the target is {}", Arch::HOST.name(), arch.name()));
            }
            Some(name) => Target::named(arch, name).ok_or_else(|| unknown_cpu(arch, name))?,
        };
        target.system = system;
        let mut forbidden = if request.cpu.is_some_and(is_xeon_phi) { AVX512_FAMILY } else { Features::empty() };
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
        if arch == Arch::X86 && !request.cpu.is_some_and(is_xeon_phi) {
            target.argument_bytes = target.vector_bytes();
        }
        let least_argument_bytes = argument_bytes(16, request.features);
        let macos_version = crate::system::macos_version(arch, request.triple);
        Ok(Self { target, macos_version, is_cpu_chosen: request.cpu.is_some(), forbidden, least_argument_bytes })
    }

    /// For code that runs in this process, which never gets a feature that this CPU lacks.
    pub fn for_jit(request: &Request) -> Result<Self, String> {
        let host = Target::host()?;
        if let Some(triple) = request.triple
            && (Arch::from_triple(triple)?, System::from_triple(triple).name()) != (host.arch, host.system.name())
        {
            let (arch, system) = (host.arch.name(), host.system.name());
            return Err(format!("code for `{triple}` can't run on this {arch} machine with {system}"));
        }
        let mut machine = Self::new(&Request { cpu: request.cpu.or(Some("native")), ..*request })?;
        machine.target.features -= INCIDENTAL - host.features;
        if let Some(name) = (machine.target.features - host.features).name(host.arch) {
            return Err(format!("the chosen CPU or features need `{name}`, which this machine lacks"));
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
        if self.forbidden.contains(Features::AVX512) || cpu.is_some_and(is_xeon_phi) {
            added -= AVX512_FAMILY;
        }
        let mut tuning = own.filter(|_| !self.is_cpu_chosen).map_or(self.target.tuning, |own| own.tuning);
        if cpu.is_some() {
            tuning.prefers_256_bits = own.is_some_and(|own| own.tuning.prefers_256_bits);
        }
        let target = Target { tuning, ..self.target }.with(added - self.forbidden);
        if arch != Arch::X86 {
            return target;
        }
        let of_cpu = match (cpu, own) {
            (_, Some(own)) => own.argument_bytes,
            (Some("generic"), _) => 16,
            _ => cpu.and_then(old_vector_bytes).unwrap_or(self.target.argument_bytes),
        };
        let own_bytes = argument_bytes(of_cpu, features.unwrap_or_default()).max(self.least_argument_bytes);
        let most = if self.forbidden.contains(Features::AVX512) { self.target.argument_bytes } else { 64 };
        Target { argument_bytes: own_bytes.min(most), ..target }
    }
}

/// The widest register for passing vectors that is left after a list of x86 features.
fn argument_bytes(before: u32, features: &str) -> u32 {
    switches(features).fold(before, |bytes, switch| match switch {
        (true, name) if name.starts_with("avx512") || name.starts_with("avx10") => 64,
        (true, name) if name.starts_with("avx") => bytes.max(32),
        (true, "fma" | "fma4" | "f16c" | "xop" | "vaes" | "vpclmulqdq") => bytes.max(32),
        (false, "avx512f" | "avx2" | "fma" | "f16c") => bytes.min(32),
        (false, "avx" | "sse4.2" | "sse4.1" | "ssse3" | "sse3" | "sse2" | "sse") => 16,
        _ => bytes,
    })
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
        Arch::X86 if old_vector_bytes(name).is_some() => {
            "lanec needs AVX2 and FMA, and it lacks AVX2: use native, x86-64-v3 or a later CPU"
        }
        Arch::X86 => "use native, x86-64-v3, x86-64-v4 or a name such as haswell or znver4",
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
        let plain = machine.for_function(Some("x86-64"), Some("+sse2,-avx2"));
        assert_eq!(plain, Target { argument_bytes: 16, ..Target::X86_64_V3 });
        assert_eq!(machine.for_function(None, Some("+avx512f")).vector_bytes(), 64);
        assert_eq!(Some(machine.for_function(Some("znver4"), None)), Target::named(Arch::X86, "znver4"));
        assert_eq!(machine.for_function(Some("znver4"), Some("-avx512f")).features & AVX512_FAMILY, Features::empty());
    }

    #[test]
    fn what_the_user_turns_off_stays_off() {
        let machine = x86(Some("znver4"), "-avx512vl").unwrap();
        let target = machine.for_function(Some("icelake-server"), Some("+avx512vbmi"));
        assert_eq!(target.features & AVX512_FAMILY, Features::empty());
        assert_eq!(target.argument_bytes, 32);
    }

    #[test]
    fn a_function_passes_vectors_as_its_own_attributes_say() {
        let bytes = |machine: Machine, cpu, features| machine.for_function(cpu, features).argument_bytes;
        let zen = x86(Some("znver4"), "").unwrap();
        assert_eq!(bytes(zen, None, None), 64);
        assert_eq!(bytes(zen, Some("x86-64"), None), 16);
        assert_eq!(bytes(zen, Some("x86-64"), Some("+avx")), 32);
        assert_eq!(bytes(zen, Some("ivybridge"), None), 32);
        assert_eq!(bytes(zen, None, Some("-avx512f")), 32);
        assert_eq!(bytes(x86(None, "+avx2").unwrap(), Some("x86-64"), None), 32);
        assert_eq!(bytes(x86(None, "").unwrap(), Some("knl"), Some("+avx512f")), 64);
    }

    #[test]
    fn the_jit_stays_within_the_host() {
        let machine = Machine { forbidden: Features::all(), ..x86(Some("haswell"), "").unwrap() };
        assert_eq!(machine.for_function(Some("znver5"), Some("+avx512f")).features, machine.target.features);
        assert_eq!(Machine::for_jit(&Request::default()).unwrap().forbidden, !Target::host().unwrap().features);
    }

    #[test]
    fn refusals_name_their_cause() {
        assert!(x86(Some("nehalem"), "").unwrap_err().contains("`nehalem`"));
        assert_eq!(x86(Some("generic"), "").unwrap().target.features, Features::empty());
        assert!(x86(None, "-fma").unwrap_err().contains("`fma`"));
        for triple in ["i686-linux-gnu", "aarch64_be-linux"] {
            assert!(Arch::from_triple(triple).unwrap_err().contains(triple));
        }
        assert_eq!(Arch::from_triple("arm64-eabi"), Ok(Arch::AArch64));
    }
}

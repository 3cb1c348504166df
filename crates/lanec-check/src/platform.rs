//! The machines that code is compiled for and run on.

use lanec_target::{Arch, Features, Machine, Request, System, Target};
use std::{env, fmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Platform {
    Avx2,
    Avx512,
    /// This machine's CPU, with its tuning and extensions.
    Native,
    Neon,
    /// NEON with the dot product and half-precision extensions.
    Neoverse,
    /// Under Wine, like the next.
    Mingw,
    Msvc,
    /// Linked by `ld64.lld` and loaded into a Linux process, like the next.
    Macos,
    MacosIntel,
}

impl Platform {
    pub const ALL: [Self; 5] = [Self::Avx2, Self::Avx512, Self::Native, Self::Neon, Self::Neoverse];

    /// The other systems, which [`Self::ALL`] leaves out.
    pub const FOREIGN: [Self; 4] = [Self::Mingw, Self::Msvc, Self::Macos, Self::MacosIntel];

    /// The platform among [`Self::ALL`] whose programs this one runs.
    pub fn on_linux(self) -> Self {
        match self {
            Self::Mingw | Self::Msvc | Self::MacosIntel => Self::Avx2,
            Self::Macos => Self::Neon,
            _ => self,
        }
    }

    pub fn name(self) -> &'static str {
        ["avx2", "avx512", "native", "neon", "neoverse", "mingw", "msvc", "macos", "macos-intel"][self as usize]
    }

    pub fn cpu(self) -> &'static str {
        match self {
            Self::Macos => "apple-m1",
            _ => ["x86-64-v3", "x86-64-v4", "native", "generic", "neoverse-v2"][self.on_linux() as usize],
        }
    }

    pub fn arch(self) -> Arch {
        if matches!(self, Self::Neon | Self::Neoverse | Self::Macos) { Arch::AArch64 } else { Arch::X86 }
    }

    pub fn triple(self) -> &'static str {
        match self {
            Self::Avx2 | Self::Avx512 | Self::Native => "x86_64-unknown-linux-gnu",
            Self::Neon | Self::Neoverse => "aarch64-unknown-linux-gnu",
            Self::Mingw => "x86_64-pc-windows-gnu",
            Self::Msvc => "x86_64-pc-windows-msvc",
            Self::Macos => "arm64-apple-macos13",
            Self::MacosIntel => "x86_64-apple-macos13",
        }
    }

    pub fn system(self) -> System {
        System::from_triple(self.triple())
    }

    pub fn machine(self) -> Machine {
        let request = Request { triple: Some(self.triple()), cpu: Some(self.cpu()), features: "" };
        Machine::new(&request).expect("a CPU that lanec knows")
    }

    /// The platforms that a word stands for: one by its name, or `x86`, `arm` or `all`.
    pub fn group(word: &str) -> Result<Vec<Self>, String> {
        let of = |arch| Self::ALL.into_iter().filter(|platform| platform.arch() == arch).collect();
        Ok(match word {
            "all" => Self::ALL.into(),
            "x86" => of(Arch::X86),
            "arm" => of(Arch::AArch64),
            _ => vec![word.parse()?],
        })
    }

    /// Why code for it can't run here. Under CI a missing program is no excuse, so that the test runs and fails.
    pub fn obstacle(self) -> Option<String> {
        let has = |features| Target::host().is_ok_and(|host| host.arch == Arch::X86 && host.has(features));
        let is_missing = |program: &&str| {
            !env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).exists())
        };
        match self.on_linux() {
            Self::Avx2 | Self::Native if !has(Features::empty()) => Some("needs a CPU with AVX2".into()),
            Self::Avx512 if !has(Features::AVX512) => Some("needs a CPU with AVX-512".into()),
            _ if env::var_os("CI").is_some() => None,
            _ => crate::tools::programs(self).find(is_missing).map(|program| format!("needs {program}")),
        }
    }
}

impl std::str::FromStr for Platform {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .chain(Self::FOREIGN)
            .find(|platform| platform.name() == name)
            .ok_or_else(|| format!("no platform is `{name}`"))
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

//! The operating system that code is for, and the triples that name it.

use crate::Arch;

/// It decides the calling convention and the format of objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum System {
    /// Also any other system that has ELF objects and the architecture's standard convention.
    Linux,
    MacOs,
    /// With Microsoft's linker and C library.
    WindowsMsvc,
    /// With MinGW's.
    WindowsGnu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectFormat {
    Elf,
    MachO,
    Coff,
}

/// Parts of a triple that stand for a system, a format or a size of pointers that lanec has no code for.
const FOREIGN: [&str; 17] = [
    "ios",
    "tvos",
    "watchos",
    "xros",
    "visionos",
    "bridgeos",
    "driverkit",
    "cygwin",
    "cygnus",
    "uefi",
    "ps4",
    "ps5",
    "gnux32",
    "muslx32",
    "gnu_ilp32",
    "xcoff",
    "goff",
];

impl System {
    pub const HOST: Self = match () {
        () if cfg!(target_os = "macos") => Self::MacOs,
        () if cfg!(all(windows, target_env = "msvc")) => Self::WindowsMsvc,
        () if cfg!(windows) => Self::WindowsGnu,
        () => Self::Linux,
    };

    /// The system of a triple that [`Arch::from_triple`] takes.
    pub fn from_triple(triple: &str) -> Self {
        let names = |starts: &[&str]| has_part(triple, starts);
        match () {
            () if names(&["mingw"]) || names(&["windows", "win32"]) && names(&["gnu"]) => Self::WindowsGnu,
            () if names(&["windows", "win32"]) => Self::WindowsMsvc,
            () if names(&["darwin", "macos"]) => Self::MacOs,
            () => Self::Linux,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::MacOs => "macOS",
            Self::WindowsMsvc | Self::WindowsGnu => "Windows",
        }
    }

    pub fn is_windows(self) -> bool {
        matches!(self, Self::WindowsMsvc | Self::WindowsGnu)
    }

    pub fn object_format(self) -> ObjectFormat {
        match self {
            Self::Linux => ObjectFormat::Elf,
            Self::MacOs => ObjectFormat::MachO,
            Self::WindowsMsvc | Self::WindowsGnu => ObjectFormat::Coff,
        }
    }
}

/// Whether any part after the architecture begins with one of `starts`.
fn has_part(triple: &str, starts: &[&str]) -> bool {
    triple.split('-').skip(1).any(|part| starts.iter().any(|start| part.starts_with(start)))
}

impl Arch {
    /// Refuses a triple unless lanec has code for its architecture, its system and its object format together.
    pub fn from_triple(triple: &str) -> Result<Self, String> {
        let arch = match triple.split('-').next() {
            Some("x86_64" | "amd64") => Some(Self::X86),
            Some("aarch64" | "arm64") => Some(Self::AArch64),
            _ => None,
        };
        let is_known = System::from_triple(triple) == System::Linux
            && !has_part(triple, &FOREIGN)
            && !has_part(triple, &["apple", "msvc", "macho", "coff"]);
        arch.filter(|_| is_known).ok_or_else(|| {
            format!(
                "there is no code for the target `{triple}`: lanec writes 64-bit ELF code, for triples such as \
                 x86_64-unknown-linux-gnu and aarch64-unknown-linux-gnu"
            )
        })
    }
}

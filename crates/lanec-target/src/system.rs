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
            Some("x86_64" | "x86_64h" | "amd64") => Some(Self::X86),
            Some("aarch64" | "arm64") => Some(Self::AArch64),
            _ => None,
        };
        let system = System::from_triple(triple);
        let others: &[&str] = match system.object_format() {
            ObjectFormat::Elf => &["apple", "msvc", "macho", "coff"],
            ObjectFormat::MachO => &["elf", "coff"],
            ObjectFormat::Coff => &["elf", "macho", "itanium"],
        };
        let is_known = |arch| !(system.is_windows() && arch == Self::AArch64);
        arch.filter(|&arch| is_known(arch) && !has_part(triple, &FOREIGN) && !has_part(triple, others)).ok_or_else(
            || {
                format!(
                    "there is no code for the target `{triple}`: lanec writes ELF for x86_64-unknown-linux-gnu and \
                 aarch64-unknown-linux-gnu, Mach-O for arm64-apple-macos and x86_64-apple-macos, and COFF for \
                 x86_64-pc-windows-msvc and x86_64-pc-windows-gnu"
                )
            },
        )
    }
}

/// The version that a triple such as `arm64-apple-macos14.2` or `x86_64-apple-darwin23` names. Without one, it is the
/// oldest that Rust runs on, so that no linker finds an object too new.
pub(crate) fn macos_version(arch: Arch, triple: Option<&str>) -> [u16; 3] {
    let named = triple.into_iter().flat_map(|triple| triple.split('-')).find_map(|part| {
        let digits = part.find(|character: char| character.is_ascii_digit())?;
        let mut numbers = part[digits..].split('.').map(|number| number.parse::<u8>().map_or(0, u16::from));
        let version = [(); 3].map(|()| numbers.next().unwrap_or(0));
        match (&part[..digits], version[0]) {
            ("macos" | "macosx", _) => Some(version),
            ("darwin", kernel @ ..20) => Some([10, kernel.saturating_sub(4), 0]),
            ("darwin", kernel @ 20..25) => Some([kernel - 9, 0, 0]),
            ("darwin", kernel) => Some([kernel + 1, 0, 0]),
            _ => None,
        }
    });
    named.unwrap_or_default().max(if arch == Arch::X86 { [10, 12, 0] } else { [11, 0, 0] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triple_names_a_system_or_is_refused() {
        let system = |triple| Arch::from_triple(triple).ok().map(|_| System::from_triple(triple));
        assert_eq!(system("x86_64-unknown-freebsd14"), Some(System::Linux));
        assert_eq!(system("arm64-apple-macosx14.0.0"), Some(System::MacOs));
        assert_eq!(system("x86_64-apple-darwin"), Some(System::MacOs));
        assert_eq!(system("x86_64-pc-windows-msvc19.33.0"), Some(System::WindowsMsvc));
        assert_eq!(system("x86_64-w64-mingw32"), Some(System::WindowsGnu));
        assert_eq!(system("x86_64-pc-windows-gnullvm"), Some(System::WindowsGnu));
        let refused = "aarch64-pc-windows-msvc arm64-apple-ios x86_64-unknown-linux-coff x86_64-pc-windows-elf \
                       arm64e-apple-macos x86_64-pc-windows-cygnus";
        for triple in refused.split(' ') {
            assert_eq!(system(triple), None, "{triple}");
        }
    }

    #[test]
    fn a_triple_gives_the_version_of_macos() {
        assert_eq!(macos_version(Arch::AArch64, Some("arm64-apple-macosx14.2.1")), [14, 2, 1]);
        assert_eq!(macos_version(Arch::AArch64, Some("arm64-apple-darwin23.1.0")), [14, 0, 0]);
        assert_eq!(macos_version(Arch::AArch64, Some("arm64-apple-darwin25")), [26, 0, 0]);
        assert_eq!(macos_version(Arch::X86, Some("x86_64-apple-darwin19")), [10, 15, 0]);
        assert_eq!(macos_version(Arch::AArch64, Some("aarch64-apple-darwin")), [11, 0, 0]);
    }
}

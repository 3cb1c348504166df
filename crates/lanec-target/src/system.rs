//! The operating system that code is for, and the triples that name it.

use crate::Arch;

/// It decides the calling convention and the format of objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum System {
    /// Also any other system that has ELF objects and the architecture's standard convention.
    Linux,
}

impl System {
    pub const HOST: Self = Self::Linux;

    /// The system of a triple that [`Arch::from_triple`] takes.
    pub fn from_triple(_triple: &str) -> Self {
        Self::Linux
    }
}

impl Arch {
    /// Refuses the systems whose object format or calling convention isn't the ELF one.
    pub fn from_triple(triple: &str) -> Result<Self, String> {
        const FOREIGN: [&str; 13] = [
            "apple",
            "darwin",
            "macos",
            "ios",
            "windows",
            "win32",
            "mingw",
            "cygwin",
            "uefi",
            "msvc",
            "macho",
            "gnux32",
            "gnu_ilp32",
        ];
        let mut parts = triple.split('-');
        let arch = match parts.next() {
            Some("x86_64" | "amd64") => Some(Self::X86),
            Some("aarch64" | "arm64") => Some(Self::AArch64),
            _ => None,
        };
        arch.filter(|_| !parts.any(|part| FOREIGN.iter().any(|system| part.starts_with(system)))).ok_or_else(|| {
            format!(
                "there is no code for the target `{triple}`: lanec writes 64-bit ELF code, for triples such as \
                 x86_64-unknown-linux-gnu and aarch64-unknown-linux-gnu"
            )
        })
    }
}

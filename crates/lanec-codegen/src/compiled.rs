//! A back end's finished function, ready for an object, an assembly file or the JIT.

use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Compiled {
    pub code: Vec<u8>,
    /// What the code's start must be aligned to, for its loop heads.
    pub align: u32,
    /// Read-only data, to be placed outside the code and aligned to 64 bytes.
    pub pool: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Each rule holds from its offset in the code.
    pub unwind: Vec<(u32, Unwind)>,
    /// Only when asked for: the function's lines, `.cfi_*` rules included, to stand between `.cfi_startproc` and
    /// `.cfi_endproc`. With the prefix `P` that the back end was given, its labels are `P_0`, `P_1` and so on, and
    /// it expects the pool at `P_pool`.
    pub assembly: String,
    /// How many spills and reloads it has.
    pub spills: u32,
}

#[derive(Clone, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: RelocationTarget,
    /// As in ELF's `r_addend`.
    pub addend: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RelocationTarget {
    Symbol(Arc<str>),
    Pool,
}

/// Each is the ELF relocation in its comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// `R_X86_64_PC32`
    X86Relative,
    /// `R_X86_64_PLT32`
    X86Call,
    /// `R_X86_64_GOTPCREL`
    X86Got,
    /// `R_AARCH64_CALL26`
    ArmCall,
    /// `R_AARCH64_ADR_PREL_PG_HI21`
    ArmPage,
    /// `R_AARCH64_ADD_ABS_LO12_NC`
    ArmAddLow,
    /// `R_AARCH64_LDST*_ABS_LO12_NC`, for an access of this many bytes
    ArmLoadLow(u8),
    /// `R_AARCH64_ADR_GOT_PAGE`
    ArmGotPage,
    /// `R_AARCH64_LD64_GOT_LO12_NC`
    ArmGotLow,
}

/// A DWARF call-frame rule. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    Cfa {
        register: u16,
        offset: i32,
    },
    /// The register is saved at this distance from the CFA.
    Saved {
        register: u16,
        offset: i32,
    },
    Restored {
        register: u16,
    },
    RememberState,
    RestoreState,
}

impl std::fmt::Display for Unwind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Cfa { register, offset } => write!(f, ".cfi_def_cfa {register}, {offset}"),
            Self::Saved { register, offset } => write!(f, ".cfi_offset {register}, {offset}"),
            Self::Restored { register } => write!(f, ".cfi_restore {register}"),
            Self::RememberState => f.write_str(".cfi_remember_state"),
            Self::RestoreState => f.write_str(".cfi_restore_state"),
        }
    }
}

/// A symbol's name as an assembler reads it. Assemblers have no spelling for a control character, so the caller has
/// refused such names.
pub fn quoted_symbol(name: &str) -> Cow<'_, str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !name.starts_with(|first: char| first.is_ascii_digit());
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")).into() }
}

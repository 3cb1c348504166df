//! What a back end tells unwinders about its frames.

use std::fmt;

/// A rule that holds from some place in the code. A function has rules of one kind only: those of its system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    Dwarf(DwarfRule),
    Windows(PrologueStep),
}

/// Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DwarfRule {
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
    /// AArch64's return address has just been signed, or its signature has been checked and removed.
    ToggleSignature,
}

/// What the instruction just before has done, for Windows on x86-64. Registers have their numbers in instructions.
///
/// Windows knows epilogues by their instructions, so they have no rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrologueStep {
    Pushed(u8),
    Allocated(u32),
    /// The register now equals the stack pointer, whose later moves need no rules.
    FramePointer(u8),
    SavedVector {
        register: u8,
        offset: u32,
    },
    End,
}

impl fmt::Display for Unwind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |register: u8| match ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(usize::from(register)) {
            Some(name) => format!("%r{name}"),
            None => format!("%r{register}"),
        };
        match *self {
            Self::Dwarf(rule) => match rule {
                DwarfRule::Cfa { register, offset } => write!(f, ".cfi_def_cfa {register}, {offset}"),
                DwarfRule::Saved { register, offset } => write!(f, ".cfi_offset {register}, {offset}"),
                DwarfRule::Restored { register } => write!(f, ".cfi_restore {register}"),
                DwarfRule::RememberState => f.write_str(".cfi_remember_state"),
                DwarfRule::RestoreState => f.write_str(".cfi_restore_state"),
                DwarfRule::ToggleSignature => f.write_str(".cfi_negate_ra_state"),
            },
            Self::Windows(step) => match step {
                PrologueStep::Pushed(register) => write!(f, ".seh_pushreg {}", name(register)),
                PrologueStep::Allocated(bytes) => write!(f, ".seh_stackalloc {bytes}"),
                PrologueStep::FramePointer(register) => write!(f, ".seh_setframe {}, 0", name(register)),
                PrologueStep::SavedVector { register, offset } => write!(f, ".seh_savexmm %xmm{register}, {offset}"),
                PrologueStep::End => f.write_str(".seh_endprologue"),
            },
        }
    }
}

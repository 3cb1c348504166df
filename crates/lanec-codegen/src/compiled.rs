//! A back end's finished function, ready for an object, an assembly file or the JIT.

use crate::{Label, Unwind};
use lanec_lir::{CallId, SymbolId};
use std::borrow::Cow;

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
    /// The calls that have landing pads, in the order of the code.
    pub invokes: Vec<Invoke>,
    /// Only when asked for: the function's lines, with its unwind rules. With the prefix `P` that the back end was
    /// given, its labels are `P_0`, `P_1` and so on, and it expects the pool at `P_pool`.
    pub assembly: String,
    /// How many spills and reloads it has.
    pub spills: u32,
}

/// A place in the code. An assembler may choose other sizes for jumps, so assembly uses the label.
#[derive(Clone, Copy, Debug)]
pub struct CodePoint {
    pub label: Label,
    pub offset: u32,
}

/// An exception that leaves the call between `start` and `end` goes to `pad`.
#[derive(Clone, Copy, Debug)]
pub struct Invoke {
    pub call: CallId,
    pub start: CodePoint,
    pub end: CodePoint,
    pub pad: CodePoint,
}

impl Invoke {
    /// Its offsets are unknown until [`Self::locate`].
    pub fn new(call: CallId, labels: [Label; 3]) -> Self {
        let [start, end, pad] = labels.map(|label| CodePoint { label, offset: 0 });
        Self { call, start, end, pad }
    }

    pub fn locate(&mut self, offset_of: impl Fn(Label) -> u32) {
        for point in [&mut self.start, &mut self.end, &mut self.pad] {
            point.offset = offset_of(point.label);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: RelocationTarget,
    /// As in ELF's `r_addend`.
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationTarget {
    Symbol(SymbolId),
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

/// A symbol's name as an assembler reads it. Assemblers have no spelling for a control character, so the caller has
/// refused such names.
pub fn quoted_symbol(name: &str) -> Cow<'_, str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !name.starts_with(|first: char| first.is_ascii_digit());
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")).into() }
}

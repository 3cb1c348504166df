//! An instruction that the low-level IR has no operation for, packed into [`Op::Native`].

use crate::inst::Masking;
use crate::table::Code;
use lanec_lir::Op;

/// Its arguments are its row's sources, then the mask if it has one.
#[derive(Clone, Copy, Debug)]
pub struct Native {
    pub code: Code,
    pub width: u8,
    /// For a test, the condition that it asks about.
    pub immediate: u8,
    pub rounding: Option<u8>,
    /// The source whose other lanes the result keeps.
    pub kept: Option<u8>,
    pub masking: Masking,
}

impl Native {
    pub fn new(code: Code, width: u8) -> Self {
        Self { code, width, immediate: 0, rounding: None, kept: None, masking: Masking::None }
    }

    pub fn op(self) -> Op {
        let field = |number: Option<u8>| number.map_or(0, |number| number + 1);
        let controls = field(self.rounding) | field(self.kept) << 4;
        let immediate = u32::from_le_bytes([self.immediate, self.width, controls, self.masking as u8]);
        Op::Native { code: self.code as u16, immediate, touches_memory: false }
    }

    /// An instruction without operands that must stay in its place.
    pub fn effect(code: Code) -> Op {
        Op::Native { code: code as u16, immediate: 0, touches_memory: true }
    }

    pub fn of(op: Op) -> Option<Self> {
        let Op::Native { code, immediate, .. } = op else { return None };
        let [immediate, width, controls, masking] = immediate.to_le_bytes();
        let (rounding, kept) = ((controls & 15).checked_sub(1), (controls >> 4).checked_sub(1));
        let masking = [Masking::None, Masking::Merge, Masking::Zero][usize::from(masking)];
        Some(Self { code: Code::ALL[usize::from(code)], width, immediate, rounding, kept, masking })
    }
}

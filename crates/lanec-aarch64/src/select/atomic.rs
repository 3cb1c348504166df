//! Atomic accesses and fences.

use super::Selection;
use crate::isa::Code;
use crate::op::Op;
use lanec_codegen::Operand;
use lanec_lir::{Atomic, Fence, Value};
use smallvec::SmallVec;

/// What `dmb` orders, within the inner shareable domain.
const LOADS: i32 = 9;
const ALL_ACCESSES: i32 = 11;

impl Selection<'_, '_> {
    pub(super) fn atomic(&mut self, value: Value, access: Atomic, bytes: u8) {
        let (size, old) = (bytes.ilog2() as u8, self.selector.result(value));
        let args: SmallVec<[_; 3]> = self.function[value].args.iter().map(|&arg| self.register(arg)).collect();
        match access {
            Atomic::Load => self.emit(Code::Ldar.sized(size), &[old, args[0]]),
            Atomic::Store => self.emit(Code::Stlr.sized(size), &[args[1], args[0]]),
            _ => {
                let operands: SmallVec<[Operand; 4]> =
                    [Operand::write_early(old)].into_iter().chain(args.into_iter().map(Operand::read)).collect();
                self.selector.emit(Op::Exclusive { access, size }, &operands);
            }
        }
    }

    pub(super) fn fence(&mut self, fence: Fence) {
        match fence {
            Fence::Compiler => {}
            Fence::Acquire => self.emit(Code::Dmb.x().imm(LOADS), &[]),
            Fence::AcquireRelease | Fence::Full => self.emit(Code::Dmb.x().imm(ALL_ACCESSES), &[]),
        }
    }
}

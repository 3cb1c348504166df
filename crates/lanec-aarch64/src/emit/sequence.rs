//! Loops that must hold no other access to memory, and so are written only once registers are known.

use super::{Emitter, Link};
use crate::isa::{Code, Condition, Registers};
use crate::op::{FAR_BASE, SCRATCH};
use lanec_lir::{Atomic, Binary};

impl Emitter<'_> {
    pub(super) fn exclusive(&mut self, access: Atomic, size: u8, [old, address, operand, expected, ..]: Registers) {
        let (again, done) = (self.new_label(), self.new_label());
        let arithmetic = |code: Code| code.sized(size.max(2));
        self.bind(again);
        self.put(Code::Ldaxr.sized(size), [old, address]);
        let new = match access {
            Atomic::Fetch(op) | Atomic::Update(op) => {
                let code = match op {
                    Binary::Add => Code::AddGpr,
                    Binary::Sub => Code::SubGpr,
                    Binary::And => Code::AndGpr,
                    Binary::Or => Code::OrrGpr,
                    _ => Code::EorGpr,
                };
                self.put(arithmetic(code), [FAR_BASE, old, operand]);
                FAR_BASE
            }
            Atomic::CompareExchange => {
                self.put(arithmetic(Code::Cmp), [old, expected]);
                self.linked(Code::BCond.x().aux(Condition::Ne as u8), [], Link::Label(done));
                operand
            }
            _ => operand,
        };
        self.put(Code::Stlxr.sized(size), [SCRATCH, new, address]);
        self.linked(Code::Cbnz.sized(2), [SCRATCH], Link::Label(again));
        self.bind(done);
    }
}

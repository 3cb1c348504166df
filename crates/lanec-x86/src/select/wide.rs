//! Arithmetic on integers of several words.

use super::Selection;
use super::operand::{Operation, Source};
use crate::inst::{Condition, Inst, RDX};
use crate::table::Code::*;
use lanec_codegen::Operand;
use lanec_lir::{Ty, Value};
use smallvec::SmallVec;

impl Selection<'_, '_> {
    pub fn carry_chain(&mut self, value: Value, subtracts: bool) {
        let args = &self.function[value].args;
        let words = (args.len() / 2) as u8;
        let is_wanted = |this: &Self, index| this.selector.is_result_wanted(value, index);
        let last = (0..=words).rfind(|&index| is_wanted(self, index)).expect("some result is wanted");
        for (index, pair) in (0..=last).zip(args.chunks(2)) {
            let (with_register, with_immediate) = match (subtracts, index) {
                (true, 0) if !is_wanted(self, 0) => (Cmp, CmpImm),
                (true, 0) => (Sub, SubImm),
                (true, _) => (Sbb, SbbImm),
                (false, 0) => (Add, AddImm),
                (false, _) => (Adc, AdcImm),
            };
            let operation = match self.immediate(pair[1], Ty::I64) {
                Some(number) => Operation::new(with_immediate, 8, [pair[0]]).immediate(number),
                None => Operation::new(with_register, 8, [pair[0], pair[1]]),
            };
            if with_register == Cmp {
                self.perform(operation);
            } else {
                let word = self.selector.nth_result(value, index, Ty::I64);
                self.write(word, operation);
            }
        }
        if last == words {
            let byte = self.make(Operation::new::<Source>(Set, 8, []).immediate(Condition::BELOW.0));
            let carry = self.selector.nth_result(value, words, Ty::I32);
            self.write(carry, Operation::new(Movzb, 4, [byte]));
        }
    }

    pub fn wide_product(&mut self, value: Value) {
        let (left, right) = (self.function[value].args[0], self.function[value].args[1]);
        let [low, high] = [0, 1].map(|index| self.selector.nth_result(value, index, Ty::I64));
        if !self.selector.is_result_wanted(value, 1) {
            return self.write(low, Operation::new(Imul, 8, [left, right]));
        }
        // A factor that outlasts the block can stay in `rdx`.
        let (fixed, free) = if self.selector.is_local(left) { (right, left) } else { (left, right) };
        let mut inst = Inst::new(Mulx, 8);
        let mut operands = SmallVec::from_slice(&[Operand::write(high), Operand::write(low)]);
        match self.loaded_from(free, 0, 8).filter(|_| self.selector.can_fold(free)) {
            Some(address) => {
                inst.memory_at = 2;
                self.place_address(&address, &mut inst, &mut operands);
            }
            None => operands.push(Operand::read(self.register(free)).or_memory(8)),
        }
        operands.push(Operand::read(self.register(fixed)).fixed(RDX));
        self.selector.emit(inst, &operands);
    }
}

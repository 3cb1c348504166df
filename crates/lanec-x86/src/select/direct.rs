//! The instructions that kernels mostly consist of, emitted without an [`Operation`](super::operand::Operation).
//!
//! Each applies only where the general way would find nothing to fold, and gives what that would give.

use super::address::Addressing;
use super::{Selection, fma_code, width};
use crate::inst::{Base, Inst, vector_load, vector_store};
use crate::table::Code;
use lanec_codegen::{Operand, VReg};
use lanec_lir::{Binary, Class, Op, Unary, Value};

impl Selection<'_, '_> {
    /// Whether it has selected `value`.
    #[inline]
    pub fn select_directly(&mut self, value: Value) -> bool {
        let inst = &self.function[value];
        let (ty, to) = (inst.ty, self.selector.result(value));
        match (inst.op, &inst.args[..]) {
            _ if ty.class != Class::Vector => return false,
            (Op::Fma { negate_product, negate_addend }, &[a, b, c])
                if self.stays_in_register(a) && self.stays_in_register(b) && self.stays_in_register(c) =>
            {
                let (code, width) = (fma_code(ty, negate_product, negate_addend), width(ty));
                let mut read = |arg| Operand::read(self.selector.register(arg)).or_memory(ty.bytes() as u8);
                let operands = [Operand::overwrite(to, &[1, 2, 3]), read(a), read(b), read(c)];
                self.selector.emit(Inst::new(code, width), &operands);
            }
            (Op::Load(memory), &[address]) if memory.bytes >= 4 => {
                let (code, width) = vector_load(memory.bytes);
                self.read_into(to, code, width, self.address(address, memory.offset));
            }
            (Op::Store(memory), &[stored, address])
                if memory.bytes >= 4
                    && matches!(self.function[stored].op, Op::Fma { .. } | Op::Binary(_) | Op::Phi) =>
            {
                let (code, width) = vector_store(memory.bytes);
                let data = Operand::read(self.selector.register(stored));
                self.access(
                    Inst { memory_at: 0, ..Inst::new(code, width) },
                    self.address(address, memory.offset),
                    data,
                );
            }
            _ => return false,
        }
        true
    }

    /// Whether a multiply-add can neither read `value` from memory nor negate it.
    #[inline]
    fn stays_in_register(&self, value: Value) -> bool {
        match self.function[value].op {
            Op::Load(_) => !self.selector.can_fold(value),
            Op::Shuffle(_) | Op::Splat => !self.has_evex || !self.selector.can_fold(value),
            Op::Constant(_) | Op::Unary(Unary::Neg) | Op::Binary(Binary::Xor) => false,
            _ => true,
        }
    }

    /// An instruction that any vector register will do for, and whose only source is memory.
    #[inline]
    pub fn read_into(&mut self, to: VReg, code: Code, width: u8, address: Addressing) {
        self.access(Inst { memory_at: 1, ..Inst::new(code, width) }, address, Operand::write(to));
    }

    #[inline]
    fn access(&mut self, inst: Inst, address: Addressing, data: Operand) {
        let inst = Inst { base: address.base, scale: address.scale, displacement: address.displacement, ..inst };
        let mut operands = [data; 3];
        let mut count = usize::from(inst.memory_at);
        for (is_used, part) in [(address.base == Base::Register, address.register), (address.scale != 0, address.index)]
        {
            if is_used {
                operands[count] = Operand::read(self.register(part));
                count += 1;
            }
        }
        // The data of a store follows its address.
        self.selector.emit(inst, &operands[..count + usize::from(inst.memory_at == 0)]);
    }
}

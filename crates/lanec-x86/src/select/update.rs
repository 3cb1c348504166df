//! Instructions that read and write one place in memory: arithmetic on it, and the atomics.

use super::Selection;
use super::operand::{Operation, Source};
use crate::inst::{Form, Inst, RAX};
use crate::table::Code::{self, *};
use lanec_codegen::Operand;
use lanec_lir::{Atomic, Binary, Class, Fence, Memory, Op, Value, sign_extended};
use smallvec::SmallVec;

/// The instructions that take a register and an immediate.
fn update_codes(op: Binary) -> Option<(Code, Option<Code>)> {
    Some(match op {
        Binary::Add => (AddTo, Some(AddImmTo)),
        Binary::Sub => (SubFrom, None),
        Binary::And => (AndTo, Some(AndImmTo)),
        Binary::Or => (OrTo, Some(OrImmTo)),
        Binary::Xor => (XorTo, Some(XorImmTo)),
        _ => return None,
    })
}

impl Selection<'_, '_> {
    /// One instruction for a store of `value`, if that is made from what the same place holds now.
    pub fn update_in_place(&self, memory: Memory, value: Value, address: Value) -> Option<Operation> {
        let (inst, bytes) = (&self.function[value], memory.bytes);
        let Op::Binary(op) = inst.op else { return None };
        if inst.ty.class != Class::Int || inst.ty.bytes() < bytes.into() || !self.selector.can_fold(value) {
            return None;
        }
        let (with_register, with_immediate) = update_codes(op)?;
        let is_old = |arg: Value| {
            let load = &self.function[arg];
            load.op == Op::Load(memory)
                && load.args[0] == address
                && self.selector.can_fold(arg)
                && self.loaded_bytes(arg) == bytes
        };
        let operand = match inst.args[..] {
            [old, operand] if is_old(old) => operand,
            [operand, old] if is_old(old) && op != Binary::Sub => operand,
            _ => return None,
        };
        let place = Source::Memory(self.address(address, memory.offset), bytes);
        let number = self.function.int(operand).map(|number| sign_extended(number as u64, 8 * u32::from(bytes)));
        Some(match with_immediate.zip(number.and_then(|number| i32::try_from(number).ok())) {
            Some((code, number)) => Operation::new(code, bytes, [place]).immediate(number),
            None => Operation::new(with_register, bytes, [place, operand.into()]),
        })
    }

    pub fn atomic(&mut self, value: Value, access: Atomic, bytes: u8) {
        let (args, old) = (&self.function[value].args, self.selector.result(value));
        let (code, result) = match access {
            Atomic::Exchange => (Xchg, Some(Operand::overwrite(old, &[1]))),
            Atomic::Fetch(Binary::Add) => (Xadd, Some(Operand::overwrite(old, &[1]))),
            Atomic::CompareExchange => (Cmpxchg, Some(Operand::write(old).fixed(RAX))),
            Atomic::Update(op) => (update_codes(op).expect("the legaliser offers no other").0, None),
            _ => unreachable!("{access:?} is not offered"),
        };
        let mut operands: SmallVec<[Operand; 8]> = result.into_iter().collect();
        operands.push(Operand::read(self.register(args[1])));
        let mut inst = Inst { memory_at: operands.len() as u8, ..Inst::formed(Form::Locked, code, bytes) };
        self.place_address(&self.address(args[0], 0), &mut inst, &mut operands);
        if let Some(&expected) = args.get(2) {
            operands.push(Operand::read(self.register(expected)).fixed(RAX));
        }
        self.selector.emit(inst, &operands);
    }

    /// x86 itself lets only a load pass a store.
    pub fn fence(&mut self, fence: Fence) {
        if fence == Fence::Full {
            self.selector.emit(Inst::new(Mfence, 8), &[]);
        }
    }
}

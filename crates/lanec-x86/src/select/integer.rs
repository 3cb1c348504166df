//! Arithmetic in general registers.

use super::address::Addressing;
use super::operand::{Operation, Source};
use super::{Selection, width};
use crate::inst::{Base, Form, Inst, RAX, RDX};
use crate::table::Code::{self, *};
use lanec_codegen::Operand;
use lanec_lir::{Binary, Convert, Op, Shift, Ty, Unary, Value};

impl Selection<'_, '_> {
    /// Selects an instruction whose result is a scalar integer.
    pub fn integer(&mut self, value: Value) {
        let inst = &self.function[value];
        let (ty, args, width) = (inst.ty, &inst.args[..], width(inst.ty));
        let operation = match inst.op {
            Op::Unary(op) => {
                let code = match op {
                    Unary::Neg => Neg,
                    Unary::Not => Not,
                    Unary::LeadingZeros => Lzcnt,
                    Unary::TrailingZeros => Tzcnt,
                    Unary::CountOnes => Popcnt,
                    Unary::ByteSwap => Bswap,
                    _ => unreachable!("{op:?} is not offered on integers"),
                };
                Operation::new(code, width, [self.register(args[0])])
            }
            Op::Binary(op @ (Binary::Div | Binary::SRem)) => return self.double_width(value, Idiv, op == Binary::SRem),
            Op::Binary(op @ (Binary::UDiv | Binary::URem)) => return self.double_width(value, Div, op == Binary::URem),
            Op::Binary(Binary::SMulHigh) => return self.double_width(value, ImulWide, true),
            Op::Binary(Binary::UMulHigh) => return self.double_width(value, MulWide, true),
            Op::Binary(Binary::Add) => self.sum(value),
            Op::Binary(op) => {
                self.lowest_bit_idiom(op, ty, args).unwrap_or_else(|| self.integer_binary(op, ty, args[0], args[1]))
            }
            Op::ShiftBy(shift, count) => self.integer_shift(shift, ty, args[0], count),
            Op::Convert { how: Convert::ZeroExtend, from } if self.is_zero_above(args[0], from) => {
                let register = self.register(args[0]);
                return self.selector.alias(value, register);
            }
            Op::Convert { how, from } => self.convert_to_integer(how, from, ty, args[0]),
            Op::Native { .. } if !self.sets_flags(value) => self.native(value),
            _ => self.materialized_condition(value),
        };
        self.write(self.selector.result(value), operation);
    }

    /// Whether the instruction that makes `value` leaves zeros in all of the register past the bytes of `from`.
    pub fn is_zero_above(&self, value: Value, from: Ty) -> bool {
        let inst = &self.function[value];
        let bytes = match inst.op {
            Op::Load(memory) => memory.bytes.into(),
            Op::Extract(lane, _) => lane.bytes(),
            Op::ICmp(..) | Op::FCmp(..) => 1,
            Op::Convert { how: Convert::ZeroExtend, from } => from.bytes(),
            Op::Unary(_) | Op::Binary(_) | Op::ShiftBy(..) | Op::Convert { .. } | Op::MaskToBits(_) => inst.ty.bytes(),
            _ => 8,
        };
        bytes <= from.bytes()
    }

    /// A constant as the immediate of an instruction on `ty`.
    pub fn immediate(&self, value: Value, ty: Ty) -> Option<i32> {
        let number = self.function.int(value)?;
        if ty == Ty::I32 { Some(number as i32) } else { number.try_into().ok() }
    }

    fn sum(&mut self, value: Value) -> Operation {
        let inst = &self.function[value];
        let (left, right, width) = (inst.args[0], inst.args[1], width(inst.ty));
        let address = self.sum_as_address(value);
        let is_plain = |part| part == left || part == right;
        let is_folded = address.base != Base::Register
            || address.scale > 1
            || !is_plain(address.register)
            || address.scale == 1 && !is_plain(address.index);
        if address.register != value && is_folded {
            return lea(address, width);
        }
        let is_loaded = |part| self.loaded_bytes(part) >= width && self.selector.can_fold(part);
        match self.immediate(right, inst.ty) {
            Some(number) => Operation::new(AddImm, width, [left]).immediate(number).form(Form::Sum),
            None if is_loaded(left) || is_loaded(right) => Operation::new(Add, width, [left, right]),
            None => Operation::new(Add, width, [left, right]).form(Form::Sum),
        }
    }

    /// `x & (x - 1)`, `x ^ (x - 1)` and `x & -x`.
    fn lowest_bit_idiom(&self, op: Binary, ty: Ty, args: &[Value]) -> Option<Operation> {
        [(args[0], args[1]), (args[1], args[0])].into_iter().find_map(|(plain, derived)| {
            let inst = &self.function[derived];
            let is_decrement = || self.immediate(inst.args[1], ty) == Some(-1);
            let code = match (op, inst.op) {
                (Binary::And, Op::Binary(Binary::Add)) if is_decrement() => Blsr,
                (Binary::Xor, Op::Binary(Binary::Add)) if is_decrement() => Blsmsk,
                (Binary::And, Op::Unary(Unary::Neg)) => Blsi,
                _ => return None,
            };
            (inst.ty == ty && inst.args[0] == plain && self.selector.can_fold(derived))
                .then(|| Operation::new(code, width(ty), [plain]))
        })
    }

    fn integer_binary(&mut self, op: Binary, ty: Ty, left: Value, right: Value) -> Operation {
        let width = width(ty);
        let number = self.function.int(right).map(|number| if width == 4 { i64::from(number as u32) } else { number });
        let (code, with_immediate) = match (op, number) {
            (Binary::And, Some(0xFF)) => return Operation::new(Movzb, 4, [left]),
            (Binary::And, Some(0xFFFF)) => return Operation::new(Movzw, 4, [left]),
            (Binary::And, Some(0xFFFF_FFFF)) => return Operation::new(Mov, 4, [left]),
            (Binary::And, Some(bits @ 0..0xFFFF_FFFF)) => {
                return Operation::new(AndImm, 4, [left]).immediate(bits as i32);
            }
            (Binary::Mul, Some(by @ (3 | 5 | 9))) => {
                return lea(Addressing { scale: by as u8 - 1, ..Addressing::at(left, 0) }, width);
            }
            (Binary::Mul, Some(by @ 2..)) if by.count_ones() == 1 => {
                return self.integer_shift(Shift::Left, ty, left, by.trailing_zeros() as u8);
            }
            (Binary::DepositBits, _) => return Operation::new(Pdep, width, [left, right]),
            (Binary::CollectBits, _) => return Operation::new(Pext, width, [left, right]),
            (Binary::AndNot, _) => return Operation::new(Andn, width, [right, left]),
            (Binary::Shift(shift), _) => {
                let code = [Shlx, Shrx, Sarx][shift as usize];
                return Operation::new(code, width, [left, right]);
            }
            (Binary::Sub, _) => (Sub, SubImm),
            (Binary::Mul, _) => (Imul, ImulImm),
            (Binary::And, _) => (And, AndImm),
            (Binary::Or, _) => (Or, OrImm),
            (Binary::Xor, _) => (Xor, XorImm),
            _ => unreachable!("{op:?} is not offered on integers"),
        };
        match self.immediate(right, ty) {
            Some(number) => Operation::new(with_immediate, width, [left]).immediate(number),
            None => Operation::new(code, width, [left, right]),
        }
    }

    fn integer_shift(&mut self, shift: Shift, ty: Ty, operand: Value, count: u8) -> Operation {
        let (code, count) = match shift {
            // `lea` leaves its source alone, which spares a copy.
            Shift::Left if count == 1 => return Operation::new(Add, width(ty), [operand; 2]).form(Form::Sum),
            Shift::Left if count <= 3 && !self.selector.can_fold(operand) => {
                return lea(
                    Addressing { base: Base::None, scale: 1 << count, ..Addressing::at(operand, 0) },
                    width(ty),
                );
            }
            Shift::Left => (ShlImm, count),
            Shift::Logical => (ShrImm, count),
            Shift::Arithmetic => (SarImm, count),
            Shift::Rotate => (Rorx, ty.lane.bits() as u8 - count),
        };
        Operation::new(code, width(ty), [operand]).immediate(count)
    }

    /// A division or a wide product, which works on `rdx` and `rax`.
    fn double_width(&mut self, value: Value, code: Code, wants_rdx: bool) {
        let inst = &self.function[value];
        let (wanted, unwanted) = (self.selector.result(value), self.selector.temporary(Ty::I64));
        let (low, high) = if wants_rdx { (unwanted, wanted) } else { (wanted, unwanted) };
        let (form, high) = match code {
            Div | Idiv => (Form::Divide, Operand::write_early(high)),
            _ => (Form::Plain, Operand::write(high)),
        };
        let operands = [
            Operand::read(self.register(inst.args[1])).among(!(1 << RAX | 1 << RDX)),
            Operand::read(self.register(inst.args[0])).fixed(RAX),
            Operand::write(low).fixed(RAX),
            high.fixed(RDX),
        ];
        self.selector.emit(Inst::formed(form, code, width(inst.ty)), &operands);
    }
}

fn lea(address: Addressing, width: u8) -> Operation {
    Operation::new(Lea, width, [Source::Memory(address, width)])
}

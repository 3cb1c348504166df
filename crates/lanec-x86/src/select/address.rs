//! Addressing modes.

use super::Selection;
use crate::inst::{Base, Inst};
use lanec_codegen::Operand;
use lanec_lir::{Binary, Op, Shift, Ty, Value};
use smallvec::SmallVec;

/// Displacements stay below this, which leaves room to add a place in the frame or the image.
const MAX_DISPLACEMENT: u64 = 1 << 30;

/// It asks for no register until it is placed in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addressing {
    pub base: Base,
    /// For [`Base::Register`].
    pub register: Value,
    pub index: Value,
    /// Zero if there is no index.
    pub scale: u8,
    pub displacement: i32,
}

impl Addressing {
    pub fn at(register: Value, displacement: i32) -> Self {
        Self { base: Base::Register, register, index: register, scale: 0, displacement }
    }

    fn displace(&mut self, by: i64) -> bool {
        let sum = by.checked_add(self.displacement.into()).filter(|sum| sum.unsigned_abs() < MAX_DISPLACEMENT);
        sum.inspect(|&sum| self.displacement = sum as i32).is_some()
    }
}

impl Selection<'_, '_> {
    /// The mode for `value + offset`. A sum that several accesses share is folded into each, unless it is computed
    /// anyway.
    #[inline]
    pub fn address(&self, value: Value, offset: i32) -> Addressing {
        if matches!(self.function[value].op, Op::Phi | Op::Param(_)) {
            return Addressing::at(value, offset);
        }
        let is_foldable = |part| self.selector.is_local(part) && !self.selector.is_wanted(part);
        self.folded(Addressing::at(value, offset), Ty::I64, &is_foldable)
    }

    /// The mode that computes the sum `value`, whatever its width, for `lea`.
    pub fn sum_as_address(&self, value: Value) -> Addressing {
        let is_foldable = |part| part == value || self.selector.can_fold(part);
        self.folded(Addressing::at(value, 0), self.function[value].ty, &is_foldable)
    }

    /// The two arguments of `value`, if it is a sum at least as wide as `ty`.
    #[inline]
    fn addends(&self, value: Value, ty: Ty) -> Option<(Value, Value)> {
        let inst = &self.function[value];
        (matches!(inst.op, Op::Binary(Binary::Add)) && inst.ty.bytes() >= ty.bytes())
            .then(|| (inst.args[0], inst.args[1]))
    }

    /// Whether `next` is what the loop variable `phi` becomes, so that using `phi` in its stead would keep both.
    fn steps(&self, phi: Value, next: Value) -> bool {
        let inst = &self.function[phi];
        inst.op == Op::Phi && inst.args.contains(&next)
    }

    fn folded(&self, mut address: Addressing, ty: Ty, is_foldable: &dyn Fn(Value) -> bool) -> Addressing {
        let may_offset = |sum, rest| is_foldable(sum) || !self.selector.is_local(sum) && !self.steps(rest, sum);
        for _ in 0..4 {
            let Some((left, right)) = self.addends(address.register, ty) else { break };
            if let Some(number) = self.function.int(right) {
                if !may_offset(address.register, left) || !address.displace(number) {
                    break;
                }
                address.register = left;
            } else if address.scale == 0 && is_foldable(address.register) {
                let scaled = |index| self.scaled(index, ty).filter(|_| self.selector.is_local(index));
                (address.register, (address.index, address.scale)) = match (scaled(right), scaled(left)) {
                    (Some(index), _) => (left, index),
                    (_, Some(index)) => (right, index),
                    _ if self.anchor(right).is_some() => (right, (left, 1)),
                    _ => (left, (right, 1)),
                };
                if let Some((rest, offset)) = self.addends(address.index, ty)
                    && let Some(number) = self.function.int(offset)
                    && is_foldable(address.index)
                    && address.displace(number.saturating_mul(address.scale.into()))
                {
                    address.index = rest;
                }
            } else {
                break;
            }
        }
        if let Some(base) = self.anchor(address.register)
            && !(base.is_relative() && address.scale != 0)
            && address.displace(0)
        {
            address.base = base;
        }
        address
    }

    fn scaled(&self, value: Value, ty: Ty) -> Option<(Value, u8)> {
        let inst = &self.function[value];
        let scale = match inst.op {
            Op::ShiftBy(Shift::Left, count @ 1..=3) => 1 << count,
            Op::Binary(Binary::Mul) => self.function.int(inst.args[1]).filter(|by| matches!(by, 2 | 4 | 8))? as u8,
            _ => return None,
        };
        (inst.ty.bytes() >= ty.bytes()).then(|| (inst.args[0], scale))
    }

    /// The base that stands for an address with no register of its own.
    #[inline]
    pub fn anchor(&self, value: Value) -> Option<Base> {
        match self.function[value].op {
            Op::SlotAddress(slot) => Some(Base::Slot(slot)),
            Op::IncomingArguments => Some(Base::Incoming),
            Op::OutgoingArguments => Some(Base::Outgoing),
            Op::SymbolAddress(symbol) if self.function.symbols[symbol.index()].is_near => Some(Base::Symbol(symbol)),
            _ => None,
        }
    }

    #[inline]
    pub fn place_address(&mut self, address: &Addressing, inst: &mut Inst, operands: &mut SmallVec<[Operand; 8]>) {
        (inst.base, inst.scale, inst.displacement) = (address.base, address.scale, address.displacement);
        if address.base == Base::Register {
            operands.push(Operand::read(self.register(address.register)));
        }
        if address.scale != 0 {
            operands.push(Operand::read(self.register(address.index)));
        }
    }
}

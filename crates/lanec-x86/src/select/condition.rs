//! Scalar conditions, which pass through the flags, and their users.

use super::mask::float_predicate;
use super::operand::{Operation, Source};
use super::{Selection, width};
use crate::inst::{Condition, Form, Inst, Masking};
use crate::native::Native;
use crate::table::Code::*;
use lanec_codegen::VReg;
use lanec_lir::{Binary, Class, FloatPredicate, IntPredicate, Lane, Op, Ty, Value};

impl Selection<'_, '_> {
    /// Whether the flags can give this value directly.
    pub fn sets_flags(&self, value: Value) -> bool {
        match self.function[value].op {
            Op::ICmp(..) | Op::FCmp(..) => true,
            op => Native::of(op).is_some_and(|native| matches!(native.code, Ptest | Testps | Testpd)),
        }
    }

    /// Sets the flags, and says what they show if `value` holds. A compare is repeated for each user in its block.
    fn test(&mut self, value: Value) -> Condition {
        if self.sets_flags(value) && self.selector.is_local(value) {
            return self.compare(value);
        }
        self.test_against_zero(value, Ty::I32);
        Condition::NOT_EQUAL
    }

    fn compare(&mut self, value: Value) -> Condition {
        let (op, args) = (self.function[value].op, &self.function[value].args);
        match (op, Native::of(op)) {
            (Op::ICmp(predicate, ty), _) => self.compare_integers(predicate, ty, args[0], args[1]),
            (Op::FCmp(predicate, ty), _) => self.compare_floats(predicate, ty, args[0], args[1]),
            (_, Some(native)) => {
                self.perform(Operation::new(native.code, native.width, args.iter().copied()));
                Condition(native.immediate)
            }
            _ => unreachable!("{op:?} gives no integer"),
        }
    }

    /// Sets the zero and sign flags.
    fn test_against_zero(&mut self, value: Value, ty: Ty) {
        let (inst, width) = (&self.function[value], width(ty));
        let operation = match inst.op {
            _ if !self.selector.can_fold(value) => None,
            Op::Binary(Binary::And) if inst.ty.bytes() >= ty.bytes() => Some(match self.immediate(inst.args[1], ty) {
                Some(bits) => Operation::new(TestImm, if (0..128).contains(&bits) { 1 } else { width }, [inst.args[0]])
                    .immediate(bits),
                None => Operation::new(Test, width, [inst.args[0], inst.args[1]]),
            }),
            Op::Load(_) if self.loaded_bytes(value) >= width => Some(Operation::new(CmpImm, width, [value])),
            _ => None,
        };
        self.perform(operation.unwrap_or_else(|| Operation::new(Test, width, [value]).form(Form::TestResult)));
    }

    fn compare_integers(&mut self, predicate: IntPredicate, ty: Ty, left: Value, right: Value) -> Condition {
        use IntPredicate::*;
        let number = self.immediate(right, ty);
        let condition = match predicate {
            Eq => Condition::EQUAL,
            Ne => Condition::NOT_EQUAL,
            Ugt => Condition::ABOVE,
            Uge => Condition::ABOVE_OR_EQUAL,
            Ult => Condition::BELOW,
            Ule => Condition::BELOW_OR_EQUAL,
            Sgt => Condition::GREATER,
            Sge => Condition::GREATER_OR_EQUAL,
            Slt => Condition::LESS,
            Sle => Condition::LESS_OR_EQUAL,
        };
        if let Some(compare) = self.narrow_compare(ty, left, right).filter(|_| !predicate.is_signed()) {
            self.perform(compare);
            return condition;
        }
        if matches!(predicate, Eq | Ne)
            && let Some(compare) = self.narrow_compare(ty, right, left)
        {
            self.perform(compare);
            return condition;
        }
        match (predicate, number) {
            (Eq | Ne, Some(0)) => match self.function[left].op {
                Op::MaskToBits(mask @ Ty { class: Class::Mask, count: 8.., .. })
                    if self.selector.can_fold(left) && u32::from(mask.count) <= ty.lane.bits() =>
                {
                    let code = crate::inst::by_size(mask.count / 8, [Kortestb, Kortestw, Kortestd, Kortestq]);
                    self.perform(Operation::new(code, 16, [self.function[left].args[0]; 2]));
                }
                _ => self.test_against_zero(left, ty),
            },
            (Slt | Sge, Some(0)) | (Sgt, Some(-1)) => {
                self.test_against_zero(left, ty);
                return if predicate == Slt { Condition::SIGN } else { Condition::SIGN.negated() };
            }
            (_, Some(number)) => self.perform(Operation::new(CmpImm, width(ty), [left]).immediate(number)),
            _ if self.loaded_bytes(left) > 0 && self.loaded_bytes(right) == 0 => {
                return self.compare_integers(predicate.swapped(), ty, right, left);
            }
            _ => self.perform(Operation::new(Cmp, width(ty), [left, right])),
        }
        condition
    }

    /// An unsigned compare that reads a byte straight from memory, if the other side is no larger than a byte.
    fn narrow_compare(&self, ty: Ty, left: Value, right: Value) -> Option<Operation> {
        let is_loaded = |value| self.loaded_bytes(value) == 1 && self.selector.can_fold(value);
        let byte = Ty { lane: Lane::I8, ..Ty::I32 };
        match self.immediate(right, ty) {
            Some(number @ 0..256) if is_loaded(left) && self.function[left].ty.bytes() >= ty.bytes() => {
                Some(Operation::new(CmpImm, 1, [left]).immediate(number as i8))
            }
            None if is_loaded(right)
                && self.function[right].ty.bytes() >= ty.bytes()
                && self.is_zero_above(left, byte) =>
            {
                Some(Operation::new(Cmp, 1, [left, right]))
            }
            _ => None,
        }
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, ty: Ty, left: Value, right: Value) -> Condition {
        use FloatPredicate::*;
        // Unordered operands set the zero, parity and carry flags.
        let condition = match predicate {
            Olt | Ole | Ugt | Uge => return self.compare_floats(predicate.swapped(), ty, right, left),
            False | True => {
                let zero = self.number(0);
                self.perform(Operation::new(Test, 4, [zero; 2]));
                return if predicate == True { Condition::EQUAL } else { Condition::NOT_EQUAL };
            }
            Oeq => Condition::ORDERED_EQUAL,
            Une => Condition::UNORDERED_OR_UNEQUAL,
            Ogt => Condition::ABOVE,
            Oge => Condition::ABOVE_OR_EQUAL,
            Ult => Condition::BELOW,
            Ule => Condition::BELOW_OR_EQUAL,
            One => Condition::NOT_EQUAL,
            Ueq => Condition::EQUAL,
            Uno => Condition::PARITY,
            Ord => Condition::PARITY.negated(),
        };
        let right = if matches!(predicate, Ord | Uno) && self.is_zero(right) { left } else { right };
        self.perform(Operation::new(if ty.lane == Lane::F32 { Ucomiss } else { Ucomisd }, 16, [left, right]));
        condition
    }

    /// A register whose low byte says whether the flags show `condition`.
    fn set(&mut self, condition: Condition) -> VReg {
        let (code, first, second) = match condition {
            Condition::ORDERED_EQUAL => (And, Condition::EQUAL, Condition::PARITY.negated()),
            Condition::UNORDERED_OR_UNEQUAL => (Or, Condition::NOT_EQUAL, Condition::PARITY),
            _ => return self.make(Operation::new::<Source>(Set, 8, []).immediate(condition.0)),
        };
        let both = [self.set(first), self.set(second)];
        self.make(Operation::new(code, 4, both))
    }

    pub fn materialized_condition(&mut self, value: Value) -> Operation {
        let condition = self.compare(value);
        Operation::new(Movzb, 4, [self.set(condition)])
    }

    pub fn branch(&mut self, condition: Value) {
        let immediate = self.test(condition).0.into();
        self.selector.emit(Inst { immediate, ..Inst::formed(Form::Branch, Ud2, 8) }, &[]);
    }

    /// Selects an [`Op::Select`].
    pub fn choose(&mut self, value: Value) {
        let (ty, args) = (self.function[value].ty, &self.function[value].args);
        let (to, arms) = (self.selector.result(value), [args[2], args[1]]);
        if let Some(operation) = self.choose_without_flags(ty, args) {
            return self.write(to, operation);
        }
        let mut condition = self.test(args[0]);
        let operation = match ty.class {
            Class::Int if condition.0 >= Condition::ORDERED_EQUAL.0 => {
                let [equal, other] = if condition == Condition::ORDERED_EQUAL { [args[1], args[2]] } else { arms };
                let (equal, other) = (self.register(equal), self.register(other));
                let ordered =
                    self.make(Operation::new(Cmov, width(ty), [equal, other]).immediate(Condition::NOT_EQUAL.0));
                condition = Condition::PARITY;
                Operation::new(Cmov, width(ty), [ordered, other])
            }
            Class::Int => Operation::new(Cmov, width(ty), arms),
            Class::Vector => Operation::new(Movaps, width(ty), arms).form(Form::MoveIf),
            Class::Mask => Operation::new(Kmovq, 16, arms).form(Form::MoveIf),
        };
        self.write(to, operation.immediate(condition.0));
    }

    /// A choice between floats on a compare of floats.
    fn choose_without_flags(&mut self, ty: Ty, args: &[Value]) -> Option<Operation> {
        let test = &self.function[args[0]];
        let Op::FCmp(predicate, compared) = test.op else { return None };
        if !ty.is_scalar_float() || !self.selector.is_local(args[0]) || !self.has_evex && compared.bytes() < ty.bytes()
        {
            return None;
        }
        let codes = if self.has_evex { [CmpssMask, CmpsdMask] } else { [Cmpss, Cmpsd] };
        let compare = Operation::new(codes[usize::from(compared == Ty::F64)], 16, test.args.iter().copied());
        let mask = self.make(compare.immediate(float_predicate(predicate)));
        if !self.has_evex {
            return Some(self.blend_by_vector(ty, mask.into(), args[1], args[2], true));
        }
        let operation = Operation::new(if ty == Ty::F32 { Movss } else { Movsd }, 16, [args[1]; 2]);
        Some(Operation { background: Some(self.register(args[2])), ..operation.masked(Masking::Merge, mask) })
    }
}

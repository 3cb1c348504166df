//! Compares, and the branches and choices that depend on them.
//!
//! Flags never outlive the selection of one value, so each user of a compare in its block repeats it.

use super::mask::holds_for_nan;
use super::{Note, Selection, VECTOR, ZERO, size_of};
use crate::isa::immediate::{arithmetic, bitmask};
use crate::isa::{Code, Condition, Inst};
use lanec_codegen::VReg;
use lanec_lir::{Binary, Class, FloatPredicate, IntPredicate, Op as Lir, Ty, Unary, Value};

/// The most compares that are chained with `ccmp`.
const LONGEST_CHAIN: u32 = 4;

fn integer_condition(predicate: IntPredicate) -> Condition {
    use Condition::*;
    match predicate {
        IntPredicate::Eq => Eq,
        IntPredicate::Ne => Ne,
        IntPredicate::Ugt => Hi,
        IntPredicate::Uge => Hs,
        IntPredicate::Ult => Lo,
        IntPredicate::Ule => Ls,
        IntPredicate::Sgt => Gt,
        IntPredicate::Sge => Ge,
        IntPredicate::Slt => Lt,
        IntPredicate::Sle => Le,
    }
}

/// `None` for those that no single condition tests.
fn float_condition(predicate: FloatPredicate) -> Option<Condition> {
    use {Condition::*, FloatPredicate::*};
    Some(match predicate {
        Oeq => Eq,
        Ogt => Gt,
        Oge => Ge,
        Olt => Mi,
        Ole => Ls,
        Ord => Vc,
        Uno => Vs,
        Ugt => Hi,
        Uge => Pl,
        Ult => Lt,
        Ule => Le,
        Une => Ne,
        One | Ueq | True | False => return None,
    })
}

/// A compare that happens only if `when` holds, and otherwise makes `then` hold.
fn chained(inst: Inst, when: Condition, then: Condition) -> Inst {
    inst.aux(then.satisfying_flags() << 4 | when as u8)
}

impl Selection<'_, '_> {
    pub(super) fn is_compare(&self, value: Value) -> bool {
        matches!(self.function[value].op, Lir::ICmp(..) | Lir::FCmp(..)) && self.selector.is_local(value)
    }

    pub(super) fn is_chain(&self, value: Value) -> bool {
        matches!(self.function[value].op, Lir::Binary(_)) && self.links(value, LONGEST_CHAIN).is_some()
    }

    /// For an `and` or an `or` of conditions: what sets the flags first, and the single compare that follows.
    fn links(&self, value: Value, room: u32) -> Option<(Value, Value)> {
        let (Lir::Binary(Binary::And | Binary::Or), &[left, right]) = self.made_as(value, Ty::I32)? else {
            return None;
        };
        [(left, right), (right, left)].into_iter().find(|&(first, last)| {
            let is_single = match self.function[last].op {
                Lir::FCmp(predicate, _) => float_condition(predicate).is_some(),
                op => matches!(op, Lir::ICmp(..)),
            };
            (is_single && self.selector.can_fold(last) && self.selector.can_fold(first))
                && (self.is_compare(first) || (room > 2 && self.links(first, room - 1).is_some()))
        })
    }

    /// Sets the flags, and says under which of them the condition `value` holds.
    pub(super) fn flags(&mut self, value: Value) -> Condition {
        if self.is_compare(value) || (self.selector.can_fold(value) && self.is_chain(value)) {
            return self.evaluate(value);
        }
        let number = self.register(value);
        self.emit(Code::CmpImm.sized(2), &[number]);
        Condition::Ne
    }

    /// The same, from the arguments of a compare or a chain.
    fn evaluate(&mut self, value: Value) -> Condition {
        let inst = &self.function[value];
        match inst.op {
            Lir::ICmp(predicate, ty) => self.compare(predicate, ty, inst.args[0], inst.args[1]),
            Lir::FCmp(predicate, ty) => self.compare_floats(predicate, ty, inst.args[0], inst.args[1]),
            op => {
                let (first, last) = self.links(value, LONGEST_CHAIN).expect("a chain");
                let (earlier, args) = (self.evaluate(first), &self.function[last].args);
                let (mut inst, condition) = match self.function[last].op {
                    Lir::ICmp(predicate, ty) => (Code::Ccmp.scalar(ty), integer_condition(predicate)),
                    Lir::FCmp(predicate, ty) => (Code::Fccmp.scalar(ty), float_condition(predicate).expect("a link")),
                    _ => unreachable!("a link is a compare"),
                };
                inst = match op {
                    Lir::Binary(Binary::And) => chained(inst, earlier, condition.negated()),
                    _ => chained(inst, earlier.negated(), condition),
                };
                let left = self.register(args[0]);
                if let Some(number @ 0..32) = self.function.int(args[1]) {
                    self.emit(Inst { code: Code::CcmpImm, imm: number as i32, ..inst }, &[left]);
                } else {
                    let right = self.register(args[1]);
                    self.emit(inst, &[left, right]);
                }
                condition
            }
        }
    }

    fn compare(&mut self, predicate: IntPredicate, ty: Ty, left: Value, right: Value) -> Condition {
        let (size, number) = (size_of(ty.lane), self.int(right, ty));
        let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        if is_equality && let Some(found) = number.and_then(|number| self.mask_differs(left, ty, number)) {
            self.emit(Code::CmpImm.x(), &[found]);
        } else if let (true, Some(0), Some((Lir::Binary(Binary::And), args))) =
            (is_equality, number, self.foldable(left, ty))
        {
            let tested = self.register(args[0]);
            if let Some(fields) = self.int(args[1], ty).and_then(|mask| bitmask(mask as u64, size)) {
                self.emit(Code::TstImm.scalar(ty).imm(fields), &[tested]);
            } else {
                let mask = self.register(args[1]);
                self.emit(Code::Tst.scalar(ty), &[tested, mask]);
            }
        } else if let Some(inst) = number.and_then(|number| arithmetic(number, Code::CmpImm, Code::CmnImm, size)) {
            let left = self.register(left);
            self.emit(inst, &[left]);
        } else {
            let (inst, right) = self.shifted(Code::Cmp, ty, right);
            let registers = [left, right].map(|operand| self.register(operand));
            self.emit(inst, &registers);
        }
        integer_condition(predicate)
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, ty: Ty, left: Value, right: Value) -> Condition {
        if let FloatPredicate::True | FloatPredicate::False = predicate {
            self.emit(Code::Cmp.x(), &[ZERO, ZERO]);
            return if predicate == FloatPredicate::True { Condition::Eq } else { Condition::Ne };
        }
        let (left, condition) = (self.register(left), float_condition(predicate));
        if let Some(condition) = condition.filter(|_| self.is_zero(right)) {
            self.emit(Code::FcmpZero.scalar(ty), &[left]);
            return condition;
        }
        let right = self.register(right);
        self.emit(Code::Fcmp.scalar(ty), &[left, right]);
        condition.unwrap_or_else(|| {
            // Equal operands are made to look unordered.
            self.emit(chained(Code::Fccmp.scalar(ty), Condition::Ne, Condition::Vs), &[left, right]);
            if predicate == FloatPredicate::One { Condition::Vc } else { Condition::Vs }
        })
    }

    pub(super) fn condition_as_number(&mut self, value: Value) -> VReg {
        let condition = self.evaluate(value);
        self.make(Code::Cset.sized(2).aux(condition as u8), &[])
    }

    pub(super) fn branch(&mut self, condition: Value) {
        if let Some((inst, tested)) = self.test_and_branch(condition) {
            let tested = self.register(tested);
            return self.emit(inst, &[tested]);
        }
        let condition = self.flags(condition);
        self.emit(Code::BCond.x().aux(condition as u8), &[]);
    }

    /// A jump that needs no flags, and what it tests.
    fn test_and_branch(&self, condition: Value) -> Option<(Inst, Value)> {
        if !self.is_compare(condition) {
            let is_chain = self.selector.can_fold(condition) && self.is_chain(condition);
            return match self.foldable(condition, Ty::I32) {
                Some((Lir::Binary(Binary::And), &[whole, one])) if self.function.int(one) == Some(1) => {
                    Some((Code::Tbnz.sized(2), whole))
                }
                _ => (!is_chain).then_some((Code::Cbnz.sized(2), condition)),
            };
        }
        let (Lir::ICmp(predicate, ty), &[left, right]) = self.made_as(condition, Ty::I32)? else { return None };
        let bit = |code: Code, bit: u32, tested| Some((code.sized(2 + bit as u8 / 32).aux(bit as u8), tested));
        let is_set = predicate == IntPredicate::Ne;
        match (predicate, self.int(right, ty)?, self.foldable(left, ty)) {
            (IntPredicate::Slt, 0, _) => bit(Code::Tbnz, ty.lane.bits() - 1, left),
            (IntPredicate::Sgt, -1, _) | (IntPredicate::Sge, 0, _) => bit(Code::Tbz, ty.lane.bits() - 1, left),
            (_, _, Some((Lir::MaskToBits(_), _))) => None,
            (IntPredicate::Eq | IntPredicate::Ne, 0, Some((Lir::Binary(Binary::And), &[whole, mask])))
                if self.int(mask, ty).is_some_and(|mask| mask.count_ones() == 1) =>
            {
                bit(if is_set { Code::Tbnz } else { Code::Tbz }, self.int(mask, ty)?.trailing_zeros(), whole)
            }
            (IntPredicate::Eq | IntPredicate::Ne, 0, _) => {
                Some((if is_set { Code::Cbnz } else { Code::Cbz }.scalar(ty), left))
            }
            _ => None,
        }
    }

    pub(super) fn choose(&mut self, ty: Ty, condition: Value, if_true: Value, if_false: Value) -> VReg {
        if ty.class == Class::Int {
            return self.choose_integer(ty, condition, if_true, if_false);
        }
        let [if_true, if_false] = [if_true, if_false].map(|choice| self.register(choice));
        let is_on_floats = matches!(self.function[condition].op, Lir::FCmp(..));
        if ty.is_scalar_float() || (ty.bytes() == 8 && !is_on_floats) {
            let condition = self.flags(condition);
            return self.make(Code::Fcsel.sized(ty.bytes().ilog2() as u8).aux(condition as u8), &[if_true, if_false]);
        }
        // One mask, made where the condition is, serves every part of a long vector.
        let mask = match (self.function[condition].op, self.notes[condition.index()]) {
            (Lir::ICmp(..) | Lir::FCmp(..), note) => {
                let (mask, users) = if let Note::Mask(mask, users) = note {
                    (mask, users)
                } else {
                    (self.selector.temporary(VECTOR), 0)
                };
                self.notes[condition.index()] = Note::Mask(mask, users + 1);
                self.register(condition);
                mask
            }
            _ => {
                let number = self.register(condition);
                let negated = self.make(Code::NegGpr.sized(2), &[number]);
                self.make(Code::DupGpr.at(2, true), &[negated])
            }
        };
        let [if_true, if_false] =
            if self.spreads_inverted(condition) { [if_false, if_true] } else { [if_true, if_false] };
        self.make(Code::Bsl.bytes(ty), &[mask, if_true, if_false])
    }

    fn spreads_inverted(&self, compare: Value) -> bool {
        matches!(self.function[compare].op, Lir::FCmp(predicate, _) if holds_for_nan(predicate))
    }

    /// Defines `mask` as a scalar compare's result in every bit, or the opposite if `spreads_inverted`.
    pub(super) fn spread_condition(&mut self, compare: Value, mask: VReg) {
        if let Lir::FCmp(_, ty) = self.function[compare].op {
            let (first_lane, _) = self.lane_mask(compare);
            return self.emit(Code::Dup.at(size_of(ty.lane), true), &[mask, first_lane]);
        }
        let condition = self.evaluate(compare);
        let word = self.make(Code::Csetm.sized(2).aux(condition as u8), &[]);
        self.emit(Code::DupGpr.at(2, true), &[mask, word]);
    }

    fn choose_integer(&mut self, ty: Ty, condition: Value, if_true: Value, if_false: Value) -> VReg {
        // The instructions can change their second choice on the way.
        let changed = |this: &Self, choice: Value| match (this.int(choice, ty), this.foldable(choice, ty)) {
            (Some(1), _) => Some((Code::Csinc, None)),
            (Some(-1), _) => Some((Code::Csinv, None)),
            (_, Some((Lir::Unary(Unary::Neg), args))) => Some((Code::Csneg, Some(args[0]))),
            (_, Some((Lir::Unary(Unary::Not), args))) => Some((Code::Csinv, Some(args[0]))),
            (_, Some((Lir::Binary(Binary::Add), args))) if this.int(args[1], ty) == Some(1) => {
                Some((Code::Csinc, Some(args[0])))
            }
            _ => None,
        };
        let swaps = changed(self, if_false).is_none() && changed(self, if_true).is_some();
        let (first, second) = if swaps { (if_false, if_true) } else { (if_true, if_false) };
        let (code, second) = changed(self, second).unwrap_or((Code::Csel, Some(second)));
        let registers = [self.register_or_zero(first), second.map_or(ZERO, |second| self.register_or_zero(second))];
        let condition = self.flags(condition);
        self.make(code.scalar(ty).aux(if swaps { condition.negated() } else { condition } as u8), &registers)
    }
}

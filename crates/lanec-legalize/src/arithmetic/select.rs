//! Selects, and the minimum and maximum of floats that they spell.

use crate::Lowering;
use crate::likelihood::usual_condition;
use crate::ops::Ops;
use crate::shape::{Kind, Parts};
use lanec_ir::{self as ir, Flags, FloatPredicate, Inst};
use lanec_lir::{Binary, Op};

impl Lowering<'_> {
    pub(crate) fn select_instruction(&self, inst: &Inst) -> Parts {
        let [yes, no] = self.alike(inst.args[1], inst.args[2]);
        if let Some(extreme) = self.float_extreme(inst, &yes, &no) {
            return extreme;
        }
        if self.body[inst.args[0]].ty.is_vector() {
            return self.ops.select(&self.get_mask(inst.args[0], yes.shape), &yes, &no);
        }
        let Some(usual) = usual_condition(self.module, inst).filter(|_| yes.shape.bits > 1) else {
            return self.ops.select(&self.get(inst.args[0]), &yes, &no);
        };
        let (b, condition) = (&self.ops.b, self.scalar(inst.args[0]));
        yes.zip(&no, |ty, yes, no| {
            let select = b.emit(Op::Select, ty, &[condition, yes, no]);
            b.function_mut().biased_selects.push((select, usual));
            select
        })
    }

    fn float_extreme(&self, select: &Inst, yes: &Parts, no: &Parts) -> Option<Parts> {
        use FloatPredicate::*;
        let test = &self.body[select.args[0]];
        let ir::Op::FCmp(predicate) = test.op else { return None };
        if yes.shape.kind != Kind::Float || self.body[test.args[0]].ty != select.ty {
            return None;
        }
        let (left, right) = (self.get(test.args[0]).values, self.get(test.args[1]).values);
        let predicate = match () {
            _ if left == yes.values && right == no.values => predicate,
            _ if left == no.values && right == yes.values => predicate.swapped(),
            _ => return None,
        };
        // It now reads `yes predicate no ? yes : no`.
        let has_no_nan = test.flags.contains(Flags::NNAN);
        let is_nonzero = |ty, part| {
            self.ops
                .b
                .lanes_of(part, ty)
                .is_some_and(|lanes| lanes.iter().all(|lane| lane << (65 - yes.shape.bits) != 0))
        };
        let ties_agree = select.flags.contains(Flags::NSZ) || yes.all(is_nonzero) || no.all(is_nonzero);
        let (first, second) = match predicate {
            Olt | Ogt => (yes, no),
            Ule | Uge => (no, yes),
            Ole | Oge if ties_agree => (yes, no),
            Ult | Ugt if ties_agree => (no, yes),
            Ole | Oge if has_no_nan => (no, yes),
            Ult | Ugt if has_no_nan => (yes, no),
            _ => return None,
        };
        let (pick, number) = match predicate {
            Olt | Ole | Ult | Ule => (Binary::PickLess, Binary::MinNum),
            _ => (Binary::PickGreater, Binary::MaxNum),
        };
        let op = if has_no_nan && ties_agree && self.ops.supports(Op::Binary(number), yes.shape.last) {
            number
        } else {
            pick
        };
        (self.ops.supports(Op::Binary(op), yes.shape.last))
            .then(|| first.zip(second, |ty, first, second| self.ops.b.binary(op, ty, first, second)))
    }
}

impl Ops<'_> {
    /// `test` is a condition, or a mask with lanes of any size.
    pub(crate) fn select(&self, test: &Parts, yes: &Parts, no: &Parts) -> Parts {
        let shape = yes.shape;
        if !test.shape.is_vector {
            let (test, is_logic) = (test[0], shape.bits == 1 && !shape.is_vector);
            return yes.zip(no, |ty, yes, no| match (self.b.op(yes), self.b.op(no)) {
                (_, Op::Int(0)) if is_logic => self.conditions().logic(Binary::And, test, yes),
                (Op::Int(1), _) if is_logic => self.conditions().logic(Binary::Or, test, no),
                (Op::Int(0), _) if is_logic => self.conditions().logic(Binary::And, self.b.invert(ty, test), no),
                (_, Op::Int(1)) if is_logic => self.conditions().logic(Binary::Or, self.b.invert(ty, test), yes),
                _ if shape.parts > 1 => self.b.select(ty, test, yes, no),
                _ => self.conditions().select_by(ty, test, yes, no),
            });
        }
        let test = self.conformed(test.clone(), self.registers.tests(shape));
        Parts::each(shape, |ty, index| match (test[index], yes[index], no[index]) {
            (test, yes, no) if shape.kind != Kind::Mask => self.choose(ty, test, yes, no),
            (test, yes, no) if self.b.splat_of(yes, ty) > Some(0) => self.or(ty, test, no),
            (test, yes, no) => self.or(ty, self.and(ty, test, yes), self.and(ty, no, self.not(ty, test))),
        })
    }
}

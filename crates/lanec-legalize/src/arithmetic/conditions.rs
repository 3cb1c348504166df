//! Logic on scalar conditions, for x86, which can't chain compares through its flags as AArch64 does.
//!
//! Turning each compare into a number costs two instructions and a cycle each. So compares of floats are combined as
//! lane masks, and a select or a branch takes the two sides of an `and` or an `or` one after the other.

use crate::ops::Conditions;
use lanec_lir::{Binary, Block, Class, Lane, Op, Ty, Value};
use lanec_target::Arch;
use smallvec::SmallVec;

/// How many levels of logic are taken apart.
const DEPTH: u32 = 3;

impl Conditions<'_> {
    /// An `and` or an `or` of two conditions.
    pub(crate) fn logic(&self, op: Binary, left: Value, right: Value) -> Value {
        let masks =
            (self.ops.arch == Arch::X86).then(|| self.lane_mask_of(left).zip(self.lane_mask_of(right))).flatten();
        match masks {
            Some(((left, ty), (right, right_ty))) if ty == right_ty => {
                let both = self.ops.b.binary(op, ty, left, right);
                self.ops.masked(Ty::I32, self.ops.b.pure(Op::MaskToBits(ty), Ty::I32, &[both]), 1)
            }
            _ => self.ops.b.binary(op, Ty::I32, left, right),
        }
    }

    /// The mask, and its type, whose first lane a condition was taken from.
    fn earlier_mask(&self, condition: Value) -> Option<(Value, Ty)> {
        let def = self.ops.b.def(condition);
        let bits = self.ops.b.def(def.args[0]);
        let Op::MaskToBits(ty) = bits.op else { return None };
        (def.op == Op::Binary(Binary::And) && self.ops.b.splat_of(def.args[1], Ty::I32) == Some(1))
            .then_some((bits.args[0], ty))
    }

    /// A mask that has a condition in its first lane, if the condition comes from floats.
    fn lane_mask_of(&self, condition: Value) -> Option<(Value, Ty)> {
        let def = self.ops.b.def(condition);
        let Op::FCmp(predicate, scalar) = def.op else { return self.earlier_mask(condition) };
        let lanes = Ty::vector(scalar.lane, 16);
        let ty = self.ops.registers.test(lanes);
        self.ops.b.is_local(condition).then(|| (self.ops.b.pure(Op::FCmp(predicate, lanes), ty, &def.args[..2]), ty))
    }

    fn is_condition(&self, value: Value, depth: u32) -> bool {
        let def = self.ops.b.def(value);
        let is_compare = matches!(def.op, Op::ICmp(..) | Op::FCmp(..)) && def.ty == Ty::I32;
        is_compare || self.earlier_mask(value).is_some() || self.sides(value, depth).is_some()
    }

    /// The operator and the two conditions of logic that only the instruction being lowered uses.
    fn sides(&self, condition: Value, depth: u32) -> Option<(Binary, [Value; 2])> {
        let def = self.ops.b.def(condition);
        let Op::Binary(op @ (Binary::And | Binary::Or)) = def.op else { return None };
        let sides = [def.args[0], def.args[1]];
        let splits = self.ops.arch == Arch::X86 && depth > 0 && self.ops.is_exclusive(condition);
        (splits && sides.iter().all(|&side| self.is_condition(side, depth - 1))).then_some((op, sides))
    }

    /// One register of a select on a scalar condition.
    pub(crate) fn select_by(&self, ty: Ty, condition: Value, yes: Value, no: Value) -> Value {
        if ty.is_scalar_float()
            && let Some((mask, mask_ty)) = self.earlier_mask(condition)
            && mask_ty.lane == Lane::as_int(ty.lane)
        {
            return self.ops.b.pure(Op::Blend, Ty::vector(ty.lane, 16), &[mask, yes, no]);
        }
        match self.sides(condition, DEPTH).filter(|_| ty.class == Class::Int) {
            Some((Binary::And, [left, right])) => self.select_by(ty, left, self.select_by(ty, right, yes, no), no),
            Some((_, [left, right])) => self.select_by(ty, left, yes, self.select_by(ty, right, yes, no)),
            None => self.ops.b.select(ty, condition, yes, no),
        }
    }

    /// Branches on each side of a condition in turn. `favours_second` says which target to lay out first.
    pub(crate) fn branch_by(&self, condition: Value, targets: [Block; 2], favours_second: bool) {
        // Each further branch is one more way into its target, and a loop is best left with one way back.
        let is_ahead = |block: Block| self.ops.b.function().blocks[block.index()].insts.is_empty();
        let mut work = SmallVec::<[_; 4]>::from_elem((condition, None, targets), 1);
        let mut plan = SmallVec::<[_; 4]>::new();
        while let Some((condition, block, [yes, no])) = work.pop() {
            match self.sides(condition, DEPTH).filter(|&(op, _)| is_ahead(if op == Binary::And { no } else { yes })) {
                Some((op, [left, right])) => {
                    let next = self.ops.add_block();
                    work.push((right, Some(next), [yes, no]));
                    work.push((left, block, if op == Binary::And { [next, no] } else { [yes, next] }));
                }
                None => plan.push((condition, block, [yes, no])),
            }
        }
        for (mut condition, block, [yes, no]) in plan {
            if let Some(block) = block {
                self.ops.b.enter(block);
                let def = self.ops.b.def(condition);
                if matches!(def.op, Op::ICmp(..) | Op::FCmp(..)) {
                    condition = self.ops.b.pure(def.op, def.ty, &def.args[..2]);
                }
            }
            match favours_second {
                true => self.ops.branch(self.ops.b.invert(Ty::I32, condition), [no, yes]),
                false => self.ops.branch(condition, [yes, no]),
            }
        }
    }
}

//! Tests of a choice that was made just before, as an iterator gives a pointer or null and its caller asks which.

use super::Rewriter;
use super::fold::{compare, signed};
use lanec_ir::{BinaryOp, Block, CastOp, Flags, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

/// How many values are looked at to show that a pointer is not null.
const MAX_ORIGINS: usize = 24;

impl Rewriter<'_> {
    /// For a scalar that is compared with a constant.
    pub(super) fn known_comparison(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let number = self.bits(right).filter(|_| !self.ty(left).is_vector())?;
        let outcome = |own: &Self, value: Value| match own.bits(value) {
            Some(bits) => Some(compare(predicate, own.ty(value), bits, number)),
            None => {
                let asks_for_null = number == 0 && matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
                (asks_for_null && own.is_never_null(value)).then_some(predicate == IntPredicate::Ne)
            }
        };
        if let Some(outcome) = outcome(self, left) {
            return Some(self.make_bits(Type::I1, outcome.into()));
        }
        match self.body[left].op {
            Op::Select => {
                let [condition, yes, no] = self.args(left);
                let [yes, no] = [outcome(self, yes)?, outcome(self, no)?];
                let flip = self.make_bits(Type::I1, no.into());
                Some(if yes == no { flip } else { self.make_binary(BinaryOp::Xor, condition, flip) })
            }
            Op::Cast(CastOp::PtrToInt) if number == 0 && self.ty(left) == Type::I64 => {
                let pointer = Some(self.arg(left, 0)).filter(|&pointer| self.ty(pointer) == Type::PTR)?;
                let null = self.make_bits(Type::PTR, 0);
                Some(self.make(Op::ICmp(predicate), Type::I1, Flags::empty(), &[pointer, null]))
            }
            Op::Intrinsic(Intrinsic::SCmp | Intrinsic::UCmp) => self.compared_order(predicate, left, number),
            _ => None,
        }
    }

    /// A three-way comparison, of which only one thing is asked.
    fn compared_order(&mut self, asked: IntPredicate, order: Value, number: u64) -> Option<Value> {
        use IntPredicate::*;
        let is_signed = self.body[order].op == Op::Intrinsic(Intrinsic::SCmp);
        let wanted = [-1, 0, 1].map(|own: i64| asked.holds(own as u64, signed(number, self.ty(order)) as u64, 64));
        let candidates = if is_signed { [Eq, Ne, Slt, Sle, Sgt, Sge] } else { [Eq, Ne, Ult, Ule, Ugt, Uge] };
        let predicate = candidates.into_iter().find(|own| [0, 1, 2].map(|left| own.holds(left, 1, 8)) == wanted)?;
        Some(self.make(Op::ICmp(predicate), Type::I1, Flags::empty(), &self.args::<2>(order)))
    }

    fn is_never_null(&self, pointer: Value) -> bool {
        if self.ty(pointer) != Type::PTR || self.signature.attributes.has("null_pointer_is_valid") {
            return false;
        }
        let mut origins = SmallVec::<[Value; 8]>::from_slice(&[pointer]);
        for visited in 0..MAX_ORIGINS {
            let Some(inst) = origins.get(visited).map(|&origin| &self.body[origin]) else { return true };
            let sources = match inst.op {
                Op::Param(index) if self.signature.params[index as usize].1.has("nonnull") => continue,
                Op::Load(_) if inst.attachment("nonnull").is_some() => continue,
                Op::Alloca { .. } => continue,
                Op::Gep(_) if inst.flags.intersects(Flags::INBOUNDS | Flags::NUW) => &inst.args[..1],
                Op::Select => &inst.args[1..],
                Op::Phi(_) if inst.args.len() <= MAX_ORIGINS => &inst.args[..],
                _ => return false,
            };
            for source in sources {
                origins.extend((!origins.contains(source)).then_some(*source));
            }
        }
        false
    }

    /// The arm that a select has taken, if a branch on the way to the end of this block has shown that. `to` is where
    /// the block is left for, if that is known.
    pub(super) fn arm_taken(&self, select: Value, block: Block, to: Option<Block>) -> Option<Value> {
        let [condition, yes, no] = self.made_by(Op::Select, select)?;
        let on_edge = to.and_then(|to| {
            let branch = &self.body[*self.body[block].insts.last()?];
            let Op::Branch([taken, other]) = branch.op else { return None };
            (branch.args[0] == condition && taken != other).then_some(u64::from(taken == to))
        });
        Some(if on_edge.or_else(|| self.truth_in(condition, block))? == 0 { no } else { yes })
    }
}

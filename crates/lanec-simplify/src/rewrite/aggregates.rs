//! Members and lanes that are taken out where they were put in. Composing shuffles is left to the legaliser.

use super::Rewriter;
use crate::edit::MAX_SPELLED_LANES;
use lanec_ir::{BinaryOp, Constant, Flags, Op, Type, Value};

/// How many inserts an extract looks through.
const MAX_STEPS: usize = 64;

impl Rewriter<'_> {
    /// A constant index that is in range.
    pub(super) fn lane_index(&self, vector: Value, index: Value) -> Option<usize> {
        self.bits(index).filter(|&lane| lane < self.ty(vector).lanes().into()).map(|lane| lane as usize)
    }

    /// A constant whose lanes [`Constant::lane`] can tell.
    fn plain_vector(&self, value: Value) -> Option<&Constant> {
        use Constant::*;
        self.body.constant(value).filter(|constant| matches!(constant, Bits(_) | Members(_) | Undef | Poison))
    }

    /// The scalar that is in every lane.
    pub(super) fn splatted(&mut self, vector: Value) -> Option<Value> {
        if let Some(bits) = self.bits(vector) {
            return Some(self.make_bits(Type::Scalar(self.ty(vector).element()?), bits));
        }
        self.body.splatted(vector)
    }

    pub(super) fn extract_element(&mut self, value: Value) -> Option<Value> {
        let ([whole, index], ty) = (self.args(value), self.ty(value));
        let Some(lane) = self.lane_index(whole, index) else { return self.load_element(whole, index) };
        if let Some(scalar) = self.body.splatted(whole) {
            return Some(scalar);
        }
        let mut vector = whole;
        for _ in 0..MAX_STEPS {
            let Some([rest, scalar, at]) = self.made_by(Op::InsertElement, vector) else { break };
            match self.lane_index(vector, at) {
                Some(written) if written == lane => return Some(scalar),
                Some(_) => vector = rest,
                None => break,
            }
        }
        if let Some(constant) = self.plain_vector(vector) {
            return Some(self.make_constant(ty, constant.lane(lane).clone()));
        }
        if vector != whole {
            return Some(self.make(Op::ExtractElement, ty, Flags::empty(), &[vector, index]));
        }
        self.load_element(whole, index).or_else(|| self.reduction_ending_in_lane(whole, lane))
    }

    pub(super) fn insert_element(&mut self, value: Value) -> Option<Value> {
        let ([vector, scalar, index], ty) = (self.args(value), self.ty(value));
        let lane = self.lane_index(vector, index)?;
        if let Some([rest, _, earlier]) = self.made_by(Op::InsertElement, vector)
            && self.lane_index(vector, earlier) == Some(lane)
        {
            return Some(self.make(Op::InsertElement, ty, Flags::empty(), &[rest, scalar, index]));
        }
        let (old, new) = (self.plain_vector(vector)?, Constant::Bits(self.bits(scalar)?));
        let lanes = (0..ty.lanes() as usize).map(|index| if index == lane { &new } else { old.lane(index) }.clone());
        let constant = (ty.lanes() <= MAX_SPELLED_LANES).then(|| Constant::Members(lanes.collect()))?;
        Some(self.make_constant(ty, constant))
    }

    pub(super) fn shuffle(&mut self, value: Value) -> Option<Value> {
        let ([first, second], ty) = (self.args(value), self.ty(value));
        let Op::Shuffle(mask) = &self.body[value].op else { return None };
        if self.ty(first) == ty && (0..).zip(mask).all(|(lane, &from)| from == lane) {
            return Some(first);
        }
        if let Some(original) = self.reversed(value).and_then(|once| self.reversed(once)) {
            return Some(original);
        }
        if let Some(bits) = self.bits(first).filter(|_| mask.iter().all(|&from| from < self.ty(first).lanes() as i32)) {
            return Some(self.make_bits(ty, bits));
        }
        if let Some([_, scalar, index]) = self.made_by(Op::InsertElement, first)
            && let (Some(bits), true) = (self.bits(scalar), self.is(index, 0))
            && mask.iter().all(|&from| from == 0)
        {
            return Some(self.make_bits(ty, bits));
        }
        let (sources, count) =
            ([self.plain_vector(first)?, self.plain_vector(second)?], self.ty(first).lanes() as usize);
        let lane = |&from: &i32| {
            usize::try_from(from).map_or(Constant::Poison, |from| sources[from / count].lane(from % count).clone())
        };
        let lanes = Constant::Members(mask.iter().map(lane).collect());
        Some(self.make_constant(ty, lanes))
    }

    /// The vector whose lanes a shuffle only turns round.
    fn reversed(&self, value: Value) -> Option<Value> {
        let Op::Shuffle(mask) = &self.body[value].op else { return None };
        let is_reversal = mask.len() > 1
            && self.ty(self.arg(value, 0)) == self.ty(value)
            && (0..).zip(mask.iter().rev()).all(|(lane, &from)| from == lane);
        is_reversal.then(|| self.arg(value, 0))
    }

    /// Reverses the result in place of the operands, so that a loop that runs backwards reverses once, or not at all.
    pub(super) fn operation_before_permutation(&mut self, value: Value) -> Option<Value> {
        let inst = &self.body[value];
        let model = inst.args.iter().copied().find(|&arg| self.reversed(arg).is_some())?;
        let is_even =
            |arg: Value| self.bits(arg).is_some() || self.body.splatted(arg).is_some() || !self.ty(arg).is_vector();
        if !inst.op.properties().is_lanewise()
            || !inst.args.iter().all(|&arg| is_even(arg) || self.reversed(arg).is_some())
        {
            return None;
        }
        let args: Vec<Value> = inst.args.iter().map(|&arg| self.reversed(arg).unwrap_or(arg)).collect();
        let ty = inst.ty;
        let result = self.make(inst.op.clone(), ty, inst.flags, &args);
        let unused = self.make_constant(ty, Constant::Poison);
        Some(self.make(self.body[model].op.clone(), ty, Flags::empty(), &[result, unused]))
    }

    /// Some lanes of a sum or a product, from the same lanes of its operands if those have been picked already.
    pub(super) fn field_of_arithmetic(&mut self, value: Value) -> Option<Value> {
        use BinaryOp::*;
        let ([whole, unused], ty) = (self.args(value), self.ty(value));
        let Op::Binary(op @ (Add | Sub | Mul | FAdd | FSub | FMul)) = self.body[whole].op else { return None };
        if ty.lanes() >= self.ty(whole).lanes() || self.body.constant(unused) != Some(&Constant::Poison) {
            return None;
        }
        // A field of a load is often free, and for a square it is no more work in any case.
        let [left, right] = self.args(whole);
        if left == right
            && matches!(self.body[left].op, Op::Load(_))
            && self.ty(whole).lanes() <= 4 * ty.lanes()
            && self.is_field(value)
        {
            self.make(self.body[value].op.clone(), ty, Flags::empty(), &[left, unused]);
        }
        let [left, right] = self.args(whole).map(|operand| self.existing(&self.body[value].op, ty, &[operand, unused]));
        Some(self.make(Op::Binary(op), ty, self.body[whole].flags, &[left?, right?]))
    }

    /// Whether a shuffle takes every second, third or further lane, through the whole of its vector.
    fn is_field(&self, shuffle: Value) -> bool {
        let Op::Shuffle(mask) = &self.body[shuffle].op else { return false };
        let stride = (self.ty(self.arg(shuffle, 0)).lanes() / self.ty(shuffle).lanes()) as i32;
        stride > 1 && mask.len() > 1 && mask[0] >= 0 && mask.windows(2).all(|pair| pair[1] == pair[0] + stride)
    }

    pub(super) fn extract_value(&mut self, value: Value) -> Option<Value> {
        let Op::ExtractValue(path) = &self.body[value].op else { return None };
        let (mut aggregate, mut path, ty) = (self.arg(value, 0), &path[..], self.ty(value));
        for _ in 0..MAX_STEPS {
            match &self.body[aggregate].op {
                _ if path.is_empty() => return Some(aggregate),
                Op::InsertValue(written) if path.starts_with(written) => {
                    (aggregate, path) = (self.arg(aggregate, 1), &path[written.len()..]);
                }
                Op::InsertValue(written) if !written.starts_with(path) => aggregate = self.arg(aggregate, 0),
                Op::Constant(constant) => {
                    let member = match path.iter().fold(constant, |whole, &index| whole.lane(index as usize)) {
                        Constant::Zero if !matches!(ty, Type::Compound(_)) => Constant::Bits(0),
                        Constant::Bytes(_) | Constant::Expr(_) | Constant::Opaque(_) => return None,
                        member => member.clone(),
                    };
                    return Some(self.make_constant(ty, member));
                }
                _ => break,
            }
        }
        None
    }
}

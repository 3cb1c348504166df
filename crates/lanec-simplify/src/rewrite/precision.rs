//! Does in `float` what C does in `double` only because a function or a constant has no `f`.

use super::Rewriter;
use super::fold::from_float;
use lanec_ir::{BinaryOp, CastOp, Flags, Intrinsic, Op, Scalar, Value};
use smallvec::SmallVec;

impl Rewriter<'_> {
    fn is_extended(&self, value: Value) -> bool {
        let source = self.made_by(Op::Cast(CastOp::FpExt), value).map(|[source]| self.ty(source).element());
        source == Some(Some(Scalar::Float)) && self.ty(value).element() == Some(Scalar::Double)
    }

    /// The operands as `float`s, if those hold them exactly.
    fn single_operands(&mut self, value: Value) -> Option<SmallVec<[Value; 2]>> {
        let args = self.body[value].args.clone();
        let fits = |&arg: &Value| self.number(arg).is_some_and(|number| f64::from(number as f32) == number);
        if !args.iter().any(|&arg| self.is_extended(arg)) || !args.iter().all(|arg| self.is_extended(*arg) || fits(arg))
        {
            return None;
        }
        let ty = self.ty(args[0]).with_element(Scalar::Float);
        let single = |&arg: &Value| match self.number(arg) {
            Some(number) => Some(self.make_bits(ty, from_float(number, ty)?)),
            None => Some(self.arg(arg, 0)),
        };
        args.iter().map(single).collect()
    }

    /// For a comparison, or a function whose result a `float` holds as well.
    pub(super) fn exact_in_single(&mut self, value: Value) -> Option<Value> {
        let args = self.single_operands(value)?;
        let (op, ty, flags) = (self.body[value].op.clone(), self.ty(value), self.body[value].flags);
        let single = self.make(op, if ty.is_float() { self.ty(args[0]) } else { ty }, flags, &args);
        Some(self.make_cast(CastOp::FpExt, single, ty))
    }

    /// A `double` has over twice the precision, so rounding one basic operation twice is the same as rounding it once.
    pub(super) fn rounded_to_single(&mut self, cast: Value) -> Option<Value> {
        use BinaryOp::*;
        let (wide, to) = (self.arg(cast, 0), self.ty(cast));
        let op = self.body[wide].op.clone();
        if let Some([condition, yes, no]) = self.made_by(Op::Select, wide)
            && to.element() == Some(Scalar::Float)
            && self.is_used_once(wide)
            && (self.is_extended(yes) || self.is_extended(no))
        {
            let [yes, no] = [yes, no].map(|side| self.make_cast(CastOp::FpTrunc, side, to));
            return Some(self.make(Op::Select, to, Flags::empty(), &[condition, yes, no]));
        }
        let is_basic = matches!(op, Op::Binary(FAdd | FSub | FMul | FDiv) | Op::Intrinsic(Intrinsic::Sqrt));
        if !is_basic || to.element() != Some(Scalar::Float) || !self.is_used_once(wide) {
            return None;
        }
        let args = self.single_operands(wide)?;
        let flags = self.body[wide].flags & self.body[cast].flags;
        Some(self.make(op, to, flags, &args))
    }
}

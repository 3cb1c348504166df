//! Computes a stage's expressions at one point, which may stand for a vector of them.

use super::Emitter;
use super::access::in_lane;
use super::writer::{INDEX, vector};
use crate::poly::Symbol;
use crate::schedule::Nest;
use crate::stages::{ExprId, Formula, Program, Stage, Var};
use crate::{DType, Interface, Poly};
use lanec_ir::{Access, BinaryOp, CastOp, Flags, FloatPredicate, Intrinsic, Op, Scalar, Type, Value};
use lanec_target::Arch;
use smallvec::SmallVec;

#[derive(Clone)]
pub(super) struct Point {
    /// How far some variables are past their positions.
    offsets: SmallVec<[(Var, Poly); 3]>,
    pub lanes: u32,
}

impl Point {
    /// Where the variables are now.
    pub fn single(lanes: u32) -> Self {
        Self { offsets: SmallVec::new(), lanes }
    }

    pub fn moved(&self, var: Var, offset: Poly) -> Self {
        let mut point = self.clone();
        point.offsets.push((var, offset));
        point
    }

    /// With this many values of the variable across the lanes.
    pub fn spread(&self, var: Var, first: &Poly, lanes: u32) -> Self {
        Self { lanes, ..self.moved(var, if lanes == 1 { first.clone() } else { first + &Symbol::Lane.into() }) }
    }
}

/// A stage while it is being written.
pub(super) struct Context<'s> {
    pub stage: &'s Stage,
    pub across_lanes: Option<Var>,
    pub lanes: u32,
    pub unrolls: bool,
    /// By expression, for those that read memory.
    addresses: Vec<Poly>,
    /// By expression: a value, and the visit that it is from. Each point is another visit.
    values: Vec<(u32, Value)>,
    visit: u32,
    visits: u32,
}

impl<'s> Context<'s> {
    pub fn new(program: &Program, stage: &'s Stage, nest: &Nest) -> Self {
        let address = |id| match &stage[id].formula {
            Formula::Load(access) | Formula::Gather { access, .. } => program.address(access),
            _ => Poly::ZERO,
        };
        Self {
            stage,
            across_lanes: nest.across_lanes,
            lanes: nest.lanes,
            unrolls: nest.unrolls,
            addresses: stage.ids().map(address).collect(),
            values: vec![(0, Value(0)); stage.exprs.len()],
            visit: 0,
            visits: 0,
        }
    }

    /// Starts on another point, where these values are already known. Gives the visit to go back to.
    pub fn visit(&mut self, known: impl IntoIterator<Item = (ExprId, Value)>) -> u32 {
        self.visits += 1;
        known.into_iter().for_each(|(id, value)| self.values[id.index()] = (self.visits, value));
        std::mem::replace(&mut self.visit, self.visits)
    }

    pub fn resume(&mut self, visit: u32) {
        self.visit = visit;
    }
}

impl Emitter<'_> {
    /// In terms of values, given numbers and the lane.
    pub(super) fn resolve(&self, poly: &Poly, point: &Point) -> Poly {
        let position =
            |symbol| if let Symbol::Variable(var) = symbol { Some(&self.positions[var as usize]) } else { None };
        let mut resolved = poly.substitute(position);
        for (var, offset) in point.offsets.iter().filter(|(var, _)| poly.mentions(var.symbol())) {
            resolved = &resolved + &(offset * &poly.step(var.symbol()));
        }
        resolved
    }

    /// At a point that hasn't been visited.
    pub(super) fn element(&mut self, context: &mut Context, id: ExprId, point: &Point) -> Value {
        let outer = context.visit([]);
        let value = self.compute(context, id, point);
        context.resume(outer);
        value
    }

    /// At the point that is being visited.
    pub(super) fn compute(&mut self, context: &mut Context, id: ExprId, point: &Point) -> Value {
        let (visit, known) = context.values[id.index()];
        if visit == context.visit {
            return known;
        }
        let expr = &context.stage[id];
        let value = match &expr.formula {
            &Formula::Literal(bits) => self.ir.bits(vector(expr.dtype.scalar(), 1), bits),
            Formula::Index(value) => self.index(&self.resolve(value, point), expr.dtype.scalar(), point.lanes),
            Formula::Load(access) => {
                let offset = self.resolve(&context.addresses[id.index()], point);
                self.load(access.buffer, &offset, point.lanes)
            }
            Formula::Gather { access, var, position } => {
                let positions = self.compute(context, *position, point);
                let address = &context.addresses[id.index()];
                self.gather(
                    access.buffer,
                    &self.resolve(address, point),
                    &address.step(var.symbol()),
                    positions,
                    point.lanes,
                )
            }
            Formula::Map { op, flags, args } => {
                let args: SmallVec<[Value; 3]> = args.iter().map(|&arg| self.compute(context, arg, point)).collect();
                self.map(op, *flags, &args, expr.dtype)
            }
            Formula::Reduce(_) => self.reduce(context, id, std::slice::from_ref(point))[0],
        };
        context.values[id.index()] = (context.visit, value);
        value
    }

    pub(super) fn map(&mut self, op: &Op, flags: Flags, args: &[Value], dtype: DType) -> Value {
        match op {
            Op::Select => self.ir.select(args[0], args[1], args[2]),
            Op::ICmp(_) => self.ir.compare(op.clone(), args[0], args[1]),
            Op::Cast(CastOp::Bitcast) if self.ir.element(args[0]) == dtype.scalar() => args[0],
            Op::Intrinsic(Intrinsic::Maximum) if self.target.arch == Arch::X86 => {
                self.extreme(FloatPredicate::Ogt, args, dtype)
            }
            Op::Intrinsic(Intrinsic::Minimum) if self.target.arch == Arch::X86 => {
                self.extreme(FloatPredicate::Olt, args, dtype)
            }
            _ => self.ir.lanewise(op.clone(), flags, args, dtype.scalar()),
        }
    }

    /// A NaN wins, but the zeros are equal. That is half of what `llvm.maximum` takes where it is no instruction.
    fn extreme(&mut self, beats: FloatPredicate, args: &[Value], dtype: DType) -> Value {
        let is_number = |value| self.ir.body.splat(value).is_some_and(|bits| !dtype.number_of(bits).is_nan());
        let (held, rival) = if is_number(args[0]) { (args[1], args[0]) } else { (args[0], args[1]) };
        let may_be_nan = !is_number(rival);
        let wins = self.ir.compare(Op::FCmp(beats), rival, held);
        let best = self.ir.select(wins, rival, held);
        if !may_be_nan {
            return best;
        }
        let is_nan = self.ir.compare(Op::FCmp(FloatPredicate::Uno), rival, rival);
        if self.ir.lanes(best) == 1 {
            return self.ir.select(is_nan, rival, best);
        }
        // All ones are a NaN.
        let bits = Scalar::Int(dtype.scalar().bits() as u16);
        let ones = self.ir.lanewise(Op::Cast(CastOp::SExt), Flags::empty(), &[is_nan], bits);
        let best = self.ir.lanewise(Op::Cast(CastOp::Bitcast), Flags::empty(), &[best], bits);
        let merged = self.ir.binary(BinaryOp::Or, best, ones);
        self.ir.lanewise(Op::Cast(CastOp::Bitcast), Flags::empty(), &[merged], dtype.scalar())
    }

    /// A resolved polynomial as an integer of this type.
    pub(super) fn index(&mut self, value: &Poly, element: Scalar, lanes: u32) -> Value {
        let first = self.narrowed(&in_lane(value, &Poly::ZERO), element);
        let step = value.step(Symbol::Lane);
        if step.is(0) || lanes == 1 {
            return first;
        }
        let mut numbers = self.ir.constant_lanes(element, 0..lanes.into());
        if self.batch.clamped.is_some() {
            let last = self.narrowed(&self.batch.lane(lanes - 1), element);
            numbers = self.ir.intrinsic(Intrinsic::SMin, &[numbers, last]);
        }
        let step = self.narrowed(&step, element);
        let distances = self.ir.binary(BinaryOp::Mul, numbers, step);
        self.ir.binary(BinaryOp::Add, distances, first)
    }

    fn narrowed(&mut self, value: &Poly, element: Scalar) -> Value {
        if let Some(fixed) = value.fixed() {
            return self.ir.bits(Type::Scalar(element), fixed as u64);
        }
        let wide = self.ir.integer(value);
        if element == INDEX { wide } else { self.ir.raw().cast(CastOp::Trunc, wide, Type::Scalar(element)) }
    }

    /// Records a failure of this check. `position` is resolved, and grows with the lane.
    pub(super) fn fail_where(&mut self, is_wrong: Value, check: usize, position: &Poly) {
        if self.ir.body.splat(is_wrong) == Some(0) {
            return;
        }
        let any = self.ir.any(is_wrong);
        self.only_if(any, &mut |this| {
            let lanes = this.ir.lanes(is_wrong);
            let mut lane = Poly::ZERO;
            if lanes > 1 {
                let wide = this.ir.widened(is_wrong, lanes.next_power_of_two().max(8), 0);
                let bits = Type::int(this.ir.lanes(wide) as u16);
                let never_zero = this.ir.bits(Type::I1, 1);
                let mut ir = this.ir.raw();
                let mut mask = ir.cast(CastOp::Bitcast, wide, bits);
                if bits != Type::I64 {
                    mask = ir.cast(CastOp::ZExt, mask, Type::I64);
                }
                lane = ir.intrinsic(Intrinsic::Cttz, Type::I64, Flags::empty(), &[mask, never_zero]).into();
            }
            let index = this.ir.least(&in_lane(position, &lane), &Poly::new((1 << Interface::INDEX_BITS) - 1));
            let code = this.ir.integer(&(&index + ((check as i64) << Interface::INDEX_BITS)));
            let earlier = this.ir.raw().load(Type::I64, this.status, Access::aligned(8));
            let least = this.ir.intrinsic(Intrinsic::UMin, &[earlier, code]);
            this.ir.raw().store(least, this.status, Access::aligned(8));
        });
    }
}

//! Reductions, for several points side by side.
//!
//! Unless the order is fixed, each point has several totals in flight, and a long float sum is a cascade: totals of
//! a few terms are added to totals of a few of those, and so on, which is as accurate as a pairwise sum.

use super::Emitter;
use super::elements::{Context, Point};
use super::writer::vector;
use crate::schedule::weight_within;
use crate::stages::{ExprId, Formula, Reduce, Var};
use crate::{DType, Poly, Reduction};
use lanec_ir::{Flags, Intrinsic, Op, Value};

/// How many terms a total takes at each level of a cascade.
const CASCADE: i64 = 16;
/// For a size that comes with the call: enough for a million trips, beyond which the top level grows longer.
const CASCADE_LEVELS: u32 = 4;
/// The instructions of a reduction that needs no loop.
const UNROLLED: f64 = 72.0;

/// A point's total, once it has a term.
type Total = Option<Value>;

struct Reducer<'a, 's> {
    context: &'a mut Context<'s>,
    reduce: &'s Reduce,
    dtype: DType,
    op: Op,
    may_reorder: bool,
    /// The instructions for one term.
    weight: f64,
    /// If its own variable is across the lanes, the lanes of each total.
    lanes: Option<u32>,
    cascades: bool,
}

impl Emitter<'_> {
    pub(super) fn reduce(&mut self, context: &mut Context, id: ExprId, points: &[Point]) -> Vec<Value> {
        let stage = context.stage;
        let reduce = stage.reduce(id).expect("it is a reduction");
        let dtype = stage[id].dtype;
        let mut vars: Vec<_> = reduce.vars.iter().copied().filter(|&var| !self.program[var].is(1)).collect();
        vars.sort_by_key(|&var| Some(var) == context.across_lanes);
        let across = vars.last().filter(|&&var| Some(var) == context.across_lanes);
        let lanes =
            across.map(|&var| self.program[var].fixed().map_or(context.lanes, |x| x.min(context.lanes.into()) as u32));
        let may_reorder = reduce.may_reorder(dtype);
        let is_tile_of_product = points.len() > 4 && stage.factors(reduce).is_some();
        let mut reducer = Reducer {
            reduce,
            dtype,
            op: reduce.reduction.instruction(dtype),
            may_reorder,
            weight: weight_within(stage, Some(id)) + 1.0,
            lanes,
            cascades: may_reorder && dtype.is_float() && reduce.reduction == Reduction::Sum && !is_tile_of_product,
            context,
        };
        let totals = reducer.over(self, &vars, points, vec![None; points.len()]);
        let identity = self.ir.bits(vector(dtype.scalar(), 1), reduce.reduction.identity(dtype));
        let finish = |total: Total| match total {
            Some(total) if lanes.is_some() => reducer.across(self, total),
            _ => total.unwrap_or(identity),
        };
        totals.into_iter().map(finish).collect()
    }
}

impl Reducer<'_, '_> {
    /// Adds the terms for all values of the variables.
    fn over(&mut self, out: &mut Emitter, vars: &[Var], points: &[Point], totals: Vec<Total>) -> Vec<Total> {
        let Some((&var, inner)) = vars.split_first() else {
            return points.iter().zip(totals).map(|(point, total)| self.add_term(out, point, total)).collect();
        };
        let extent = out.program[var].clone();
        let width = self.lanes.filter(|_| inner.is_empty()).map_or(1, i64::from);
        let size = out.program.trips(vars) / f64::from(self.lanes.unwrap_or(1)) * points.len() as f64 * self.weight;
        let chains = match () {
            _ if !self.may_reorder || !inner.is_empty() => 1,
            _ if self.weight > 16.0 => 1,
            _ => (if self.weight > 6.0 { 2 } else { 4 } / points.len() as i64).max(1),
        };
        let is_short = self.context.unrolls || size <= UNROLLED;
        if let Some(extent) = extent.fixed().filter(|_| is_short) {
            let chains = if self.context.unrolls || extent < 4 * width { 1 } else { chains.min(2) };
            let piece = Piece { var, inner, points, width, chains };
            return self.add_straight(out, &piece, &Poly::ZERO, extent, totals);
        }

        let piece = Piece { var, inner, points, width, chains };
        let step = chains * width;
        let whole = &out.ir.quotient(&extent, step) * step;
        let levels = match whole.fixed() {
            _ if !self.cascades => 0,
            Some(whole) => (whole / step / 2).max(1).ilog(CASCADE),
            None => CASCADE_LEVELS,
        };
        let mut totals = self.add_cascade(out, &piece, &Poly::ZERO, &whole, levels, totals);
        if let Some(rest) = (&extent - &whole).fixed() {
            return self.add_straight(out, &piece, &whole, rest, totals);
        }
        let mut start = whole;
        for width in
            [width, 1].into_iter().take(usize::from(chains > 1 || width > 1) + usize::from(chains > 1 && width > 1))
        {
            let width = if chains == 1 { 1 } else { width };
            let end = &out.ir.quotient(&extent, width) * width;
            totals = self.add_cascade(out, &Piece { width, chains: 1, ..piece }, &start, &end, 0, totals);
            start = end;
        }
        totals
    }

    /// Adds `len` terms with no loop.
    fn add_straight(
        &mut self,
        out: &mut Emitter,
        piece: &Piece,
        start: &Poly,
        len: i64,
        totals: Vec<Total>,
    ) -> Vec<Total> {
        let mut chains = vec![vec![None; totals.len()]; piece.chains as usize];
        chains[0] = totals;
        for (number, first) in (0..len).step_by(piece.width as usize).enumerate() {
            let chain = &mut chains[number % piece.chains as usize];
            *chain = self.add_at(out, piece, &(start + first), piece.width.min(len - first), std::mem::take(chain));
        }
        self.join(out, chains)
    }

    fn add_at(&mut self, out: &mut Emitter, piece: &Piece, first: &Poly, lanes: i64, totals: Vec<Total>) -> Vec<Total> {
        let at = |point: &Point| match self.lanes.is_some() && piece.inner.is_empty() {
            true => point.spread(piece.var, first, lanes as u32),
            false => point.moved(piece.var, first.clone()),
        };
        let points: Vec<_> = piece.points.iter().map(at).collect();
        if !self.cascades || piece.inner.is_empty() || self.context.unrolls {
            return self.over(out, piece.inner, &points, totals);
        }
        let inner = self.over(out, piece.inner, &points, vec![None; points.len()]);
        self.join(out, vec![totals, inner])
    }

    /// Adds the terms from `start` to `end`, which are a whole number of trips apart.
    fn add_cascade(
        &mut self,
        out: &mut Emitter,
        piece: &Piece,
        start: &Poly,
        end: &Poly,
        levels: u32,
        totals: Vec<Total>,
    ) -> Vec<Total> {
        let count = piece.points.len();
        let step = piece.chains * piece.width * CASCADE.pow(levels);
        let chains = if levels == 0 { piece.chains as usize } else { 1 };
        let mut state = Vec::new();
        for number in 0..chains * count {
            let lanes = self.lanes.unwrap_or(piece.points[number % count].lanes);
            // A sum of no terms is a positive zero.
            let identity = out.ir.bits(vector(self.dtype.scalar(), 1), self.reduce.reduction.identity(self.dtype));
            state.push(out.ir.splat(totals.get(number).copied().flatten().unwrap_or(identity), lanes));
        }
        let is_even = (end - start).fixed().is_some_and(|len| len % step == 0);
        let state = out.fold(start..end, step, state, &mut |out, first, state| {
            let mut next = Vec::new();
            for (chain, totals) in (0..).zip(state.chunks(count)) {
                let totals = totals.iter().copied().map(Some).collect();
                next.extend(if levels == 0 {
                    self.add_at(out, piece, &(first + chain * piece.width), piece.width, totals)
                } else {
                    let last = if is_even { first + step } else { out.ir.least(&(first + step), end) };
                    let part = self.add_cascade(out, piece, first, &last, levels - 1, vec![None; count]);
                    self.join(out, vec![totals, part])
                });
            }
            next.into_iter().flatten().collect()
        });
        self.join(out, state.chunks(count).map(|totals| totals.iter().copied().map(Some).collect()).collect())
    }

    /// Combines several totals for each point, in pairs.
    fn join(&mut self, out: &mut Emitter, mut chains: Vec<Vec<Total>>) -> Vec<Total> {
        while chains.len() > 1 {
            let [first, second] = [(); 2].map(|()| chains.remove(0));
            let both = |(first, second): (Total, Total)| second.map_or(first, |x| Some(self.combine(out, first, x)));
            chains.push(first.into_iter().zip(second).map(both).collect());
        }
        chains.remove(0)
    }

    fn combine(&self, out: &mut Emitter, total: Total, term: Value) -> Value {
        total.map_or(term, |total| out.map(&self.op, Flags::empty(), &[total, term], self.dtype))
    }

    fn add_term(&mut self, out: &mut Emitter, point: &Point, total: Total) -> Total {
        let outer = self.context.visit([]);
        let total = self.add_visited_term(out, point, total);
        self.context.resume(outer);
        total
    }

    fn add_visited_term(&mut self, out: &mut Emitter, point: &Point, total: Total) -> Total {
        let stage = self.context.stage;
        let is_partial = self.lanes.is_some_and(|lanes| lanes != point.lanes);
        let mut term = None;
        if let Some(mut factors) = stage.factors(self.reduce).filter(|_| self.may_reorder) {
            let is_constant = |id: ExprId| match &stage[id].formula {
                Formula::Load(access) => {
                    matches!(out.program[access.buffer].storage, crate::stages::Storage::Constant(_))
                }
                _ => false,
            };
            factors.sort_by_key(|&factor| !is_constant(factor));
            let is_folded = is_constant(factors[0]);
            let first = out.compute(self.context, factors[0], point);
            match out.ir.body.splat(first).filter(|_| is_folded).map(|bits| self.dtype.number_of(bits)) {
                Some(0.0) => return total,
                Some(1.0) => term = Some(out.compute(self.context, factors[1], point)),
                _ => {}
            }
            if let (None, Some(total), false, true) = (term, total, is_partial, self.dtype.is_float()) {
                let second = out.compute(self.context, factors[1], point);
                return Some(out.ir.intrinsic(Intrinsic::FMulAdd, &[first, second, total]));
            }
        }
        let mut term = term.unwrap_or_else(|| out.compute(self.context, self.reduce.term, point));
        if let Some(lanes) = self.lanes {
            let own = out.ir.splat(term, point.lanes);
            term = out.ir.widened(own, lanes, self.reduce.reduction.neutral(self.dtype));
        }
        Some(self.combine(out, total, term))
    }

    /// Combines a total's lanes.
    fn across(&self, out: &mut Emitter, total: Value) -> Value {
        let mut lanes = out.ir.lanes(total).next_power_of_two();
        let mut total = out.ir.widened(total, lanes, self.reduce.reduction.neutral(self.dtype));
        while lanes > 1 {
            lanes /= 2;
            // The last steps stay vectors, where a minimum or a maximum is cheapest.
            let width = lanes.max(2);
            let low = out.ir.part(total, 0, width);
            let high = out.ir.raw().permute(total, (0..width).map(|lane| (lane % lanes + lanes) as i32));
            total = self.combine(out, Some(low), high);
        }
        out.ir.part(total, 0, 1)
    }
}

/// One of a reduction's loops.
#[derive(Clone, Copy)]
struct Piece<'a> {
    var: Var,
    /// The loops inside it.
    inner: &'a [Var],
    points: &'a [Point],
    /// The terms that a vector holds.
    width: i64,
    /// The totals of each point.
    chains: i64,
}

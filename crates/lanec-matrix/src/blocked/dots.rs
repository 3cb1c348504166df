//! Dot products, for a result with few rows or few columns.
//!
//! The factor with many lines has contiguous terms, and streams past once. A block of the other stays in cache.

use super::pack::group_terms;
use super::sizes::{Piece, Truth};
use super::update::Update;
use super::{Factor, Gemm, UNALIGNED};
use crate::data::Extent::{self, Fixed};
use crate::data::element_bytes;
use crate::emitter::Emitter;
use crate::kernel::terms::{accumulate, add, empty_sum};
use crate::plan::blocked::DotTiles;
use crate::plan::{Arithmetic, Grouping};
use lanec_ir::{CastOp, Flags, IntPredicate, Intrinsic, Scalar, Type, Value};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 8]>;

/// A factor with its lines as rows, and the step in C from one line to the next.
#[derive(Clone, Copy)]
struct Side {
    factor: Factor,
    lines: Extent,
    result_step: Extent,
}

struct Dots<'a> {
    gemm: &'a Gemm,
    /// With the many lines as the left operand.
    how: Arithmetic,
    plan: &'a DotTiles,
    many: Side,
    few: Side,
}

/// Some lines of one side of a tile. Where there are too few, the last repeats.
struct Lines {
    starts: Values,
    /// In C.
    offsets: SmallVec<[Extent; 8]>,
}

pub fn run(out: &mut Emitter, gemm: &Gemm, how: Arithmetic, plan: &DotTiles) {
    let left = Side { factor: gemm.a, lines: gemm.rows, result_step: Fixed(1) };
    let right = Side { factor: gemm.b.transposed(), lines: gemm.columns, result_step: gemm.c_column_step };
    let flipped = Arithmetic { grouping: how.grouping.map(Grouping::flipped), ..how };
    let (many, few, how) = if plan.has_few_rows { (right, left, flipped) } else { (left, right, how) };
    let many = Side { factor: Factor { column_step: Fixed(1), ..many.factor }, ..many };
    let dots = Dots { gemm, how, plan, many, few };
    out.for_pieces(gemm.depth, (plan.block_depth.into(), dots.register_terms()), &mut [], |out, depth, _| {
        dots.add_terms(out, depth);
    });
}

impl Dots<'_> {
    fn register_terms(&self) -> u32 {
        self.plan.lanes * group_terms(self.how.grouping)
    }

    fn add_terms(&self, out: &mut Emitter, depth: Piece) {
        let is_later = out.is_less(Fixed(0), depth.first);
        let update = Update::new(out, self.gemm, self.how, is_later);
        let many = Side { factor: self.many.factor.from(out, Fixed(0), depth.first), ..self.many };
        let few = Side { factor: self.contiguous(out, depth), ..self.few };
        out.for_pieces(many.lines, (self.plan.many.into(), 1), &mut [], |out, piece, _| {
            let many_lines = lines(out, many, piece, self.plan.many);
            out.for_pieces(few.lines, (self.plan.few.into(), 1), &mut [], |out, piece, _| {
                self.narrowest_tile(out, self.plan.few, &many_lines, (few, piece), depth.length, update);
            });
        });
    }

    /// A block of the few lines, copied if their terms aren't neighbours.
    fn contiguous(&self, out: &mut Emitter, depth: Piece) -> Factor {
        let from = self.few.factor.from(out, Fixed(0), depth.first);
        let is_contiguous = out.is_within(from.column_step, 1, 1);
        if is_contiguous == Truth::Known(true) {
            return from;
        }
        let address = out.scratch(from.element, (self.plan.copy_step, self.plan.most_few)).address(out, (0, 0));
        let to = Factor { address, row_step: self.plan.copy_step.into(), column_step: Fixed(1), ..from };
        let is_scattered = out.negated(is_contiguous);
        out.only_if(is_scattered, &mut [], |out, _| {
            out.for_range([Fixed(0), self.few.lines], 1, &mut [], |out, line, _| {
                let [from, to] = [from, to].map(|factor| factor.from(out, line, Fixed(0)));
                out.for_range([Fixed(0), depth.length], 1, &mut [], |out, term, _| {
                    let [source, place] = [from, to].map(|factor| factor.at(out, Fixed(0), term));
                    let element = from.load(out, source, 1, from.element);
                    out.ir.store(element, place, UNALIGNED);
                });
            });
        });
        Factor {
            address: out.chosen_value(is_contiguous, from.address, to.address),
            row_step: out.chosen(is_contiguous, from.row_step, to.row_step),
            ..to
        }
    }

    fn narrowest_tile(
        &self,
        out: &mut Emitter,
        width: u32,
        many: &Lines,
        few: (Side, Piece),
        depth: Extent,
        update: Update,
    ) {
        let needs_all = if width > 1 { out.is_less((width - 1).into(), few.1.length) } else { Truth::Known(true) };
        let tile = |out: &mut Emitter| {
            let few = lines(out, few.0, Piece { length: width.into(), ..few.1 }, width);
            self.tile(out, many, &few, depth, update);
        };
        out.either(needs_all, tile, |out| self.narrowest_tile(out, width - 1, many, few, depth, update));
    }

    fn tile(&self, out: &mut Emitter, many: &Lines, few: &Lines, depth: Extent, update: Update) {
        let count = many.starts.len() * few.starts.len();
        let sets = self.plan.sets(few.starts.len() as u32);
        let step = self.register_terms();
        let empty = empty_sum(out, Type::Vector(self.gemm.element, self.plan.lanes));
        let mut sums = vec![empty; count * sets as usize];
        let whole_trips = out.rounded_down(depth, step * sets);
        out.for_range([Fixed(0), whole_trips], step * sets, &mut sums, |out, first, sums| {
            for (set, sums) in (0..sets).zip(sums.chunks_mut(count)) {
                let first = out.plus(first, (set * step).into());
                self.add_register(out, sums, [many, few], first, None);
            }
        });
        for (index, sum) in sums.split_off(count).into_iter().enumerate() {
            sums[index % count] = add(out, sums[index % count], sum);
        }
        // The last register may overlap the one before, so only its new terms count.
        let rest = out.minus(depth, whole_trips);
        let has_rest = out.is_less(Fixed(0), rest);
        out.only_if(has_rest, &mut sums, |out, sums| {
            out.for_pieces(rest, (step.into(), 1), sums, |out, piece, sums| {
                let repeated = out.minus(step.into(), piece.length);
                let first = out.plus(whole_trips, piece.first);
                let first = out.minus(first, repeated);
                let is_new = self.lanes_from(out, repeated);
                self.add_register(out, sums, [many, few], first, Some(is_new));
            });
        });
        let mut totals: Vec<Value> = sums.into_iter().map(|sum| total(out, self.gemm.element, sum)).collect();
        let mut places = Vec::new();
        for &across in &few.offsets {
            let line = out.stepped(self.gemm.c, across, element_bytes(self.gemm.element));
            places.extend(many.offsets.iter().map(|&along| out.stepped(line, along, element_bytes(self.gemm.element))));
        }
        update.apply(out, &mut totals, &places);
    }

    /// A mask of a register's terms from this one on.
    fn lanes_from(&self, out: &mut Emitter, first: Extent) -> Value {
        let bits = self.how.grouping.map_or(self.gemm.element, |grouping| grouping.term).bits();
        let ty = Type::Vector(Scalar::Int(bits as u16), self.register_terms());
        let numbers = out.ir.intrinsic(Intrinsic::StepVector, ty, Flags::empty(), &[]);
        let mut first = out.number(first);
        if bits < 64 {
            first = out.ir.cast(CastOp::Trunc, first, Type::Scalar(Scalar::Int(bits as u16)));
        }
        let first = out.splat(first, ty.lanes());
        out.ir.icmp(IntPredicate::Sge, numbers, first)
    }

    fn add_register(
        &self,
        out: &mut Emitter,
        sums: &mut [Value],
        [many, few]: [&Lines; 2],
        first: Extent,
        mask: Option<Value>,
    ) {
        let term = self.how.grouping.map_or(self.gemm.element, |grouping| grouping.term);
        let sum_type = out.ir.ty(sums[0]);
        let load = |out: &mut Emitter, factor: Factor, start: Value| {
            let address = out.stepped(start, first, element_bytes(factor.element));
            let mut terms = factor.load(out, address, self.register_terms(), term);
            if let Some(mask) = mask {
                let zero = out.ir.bits(out.ir.ty(terms), 0);
                terms = out.ir.select(mask, terms, zero);
            }
            if term == self.gemm.element { terms } else { out.ir.cast(CastOp::Bitcast, terms, sum_type) }
        };
        let held: Values = few.starts.iter().map(|&start| load(out, self.few.factor, start)).collect();
        for (line, &start) in many.starts.iter().enumerate() {
            let streamed = load(out, self.many.factor, start);
            for (sum, &held) in sums.iter_mut().skip(line).step_by(many.starts.len()).zip(&held) {
                *sum = accumulate(out, self.how, Some(*sum), streamed, held);
            }
        }
    }
}

fn lines(out: &mut Emitter, side: Side, piece: Piece, count: u32) -> Lines {
    let last = out.minus(piece.length, Fixed(1));
    let mut lines = Lines { starts: Values::new(), offsets: SmallVec::new() };
    for index in 0..count {
        let within = if index == 0 { Fixed(0) } else { out.least(index.into(), last) };
        let line = out.plus(piece.first, within);
        lines.starts.push(side.factor.at(out, line, Fixed(0)));
        lines.offsets.push(out.times(line, side.result_step));
    }
    lines
}

fn total(out: &mut Emitter, element: Scalar, sum: Value) -> Value {
    let ty = Type::Scalar(element);
    if !element.is_float() {
        return out.ir.intrinsic(Intrinsic::ReduceAdd, ty, Flags::empty(), &[sum]);
    }
    let start = empty_sum(out, ty);
    out.ir.intrinsic(Intrinsic::ReduceFAdd, ty, Flags::REASSOC, &[start, sum])
}

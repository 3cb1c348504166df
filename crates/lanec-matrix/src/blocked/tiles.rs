//! Register tiles within blocks.
//!
//! From the outside in, the loops run over columns, terms and rows in blocks, and then over a block's tiles. A block of
//! the left factor stays in the second cache, and a panel of the right one in the first. Whether a factor is packed may
//! be decided at run time: a tile only takes an address and steps, and so serves both ways.

use super::pack::{Packer, group_terms};
use super::sizes::{Piece, Truth};
use super::update::{Update, store};
use super::{Factor, Gemm, UNALIGNED, holds, of_lanes, spread};
use crate::data::Extent::{self, Fixed};
use crate::data::element_bytes;
use crate::emitter::Emitter;
use crate::kernel::terms::{accumulate, empty_sum};
use crate::plan::Arithmetic;
use crate::plan::blocked::{Bound, Panels, STREAMS, Tiles};
use lanec_ir::{Flags, Intrinsic, Type, Value};
use smallvec::SmallVec;

const CACHE_LINE: u32 = 64;

type Values = SmallVec<[Value; 8]>;

struct Nest<'a> {
    gemm: &'a Gemm,
    how: Arithmetic,
    plan: &'a Tiles,
    /// The bytes of a sum, and of an element of a panel.
    size: u32,
    left: Source<'a>,
    right: Source<'a>,
    /// Where sums in strict order wait for the next block of terms.
    partial: Option<Value>,
}

/// A factor, with its lines as rows.
struct Source<'a> {
    factor: Factor,
    plan: &'a Panels,
    is_packed: Truth,
    buffer: Option<Value>,
}

/// A block of a factor, where tiles read it. Steps are in elements.
#[derive(Clone, Copy)]
struct Readable {
    address: Value,
    line_step: Extent,
    term_step: Extent,
    panel_step: Extent,
    is_packed: Truth,
}

/// What the tiles of one block of terms share.
#[derive(Clone, Copy)]
struct Terms {
    /// Of groups, with dot instructions.
    count: Extent,
    is_later: Truth,
    has_more: Truth,
    update: Update,
}

/// The columns of one tile, by their addresses.
struct TileColumns {
    right: Values,
    right_step: Extent,
    result: Values,
    partial: Values,
}

pub fn run(out: &mut Emitter, gemm: &Gemm, how: Arithmetic, plan: &Tiles) {
    let buffer = |out: &mut Emitter, elements: u32| {
        (elements > 0).then(|| out.scratch(gemm.element, (elements, 1)).address(out, (0, 0)))
    };
    let source = |out: &mut Emitter, factor, plan| {
        let Panels { unpacked_if, buffer_elements, .. }: &Panels = plan;
        Source { factor, plan, is_packed: holds_none(out, gemm, unpacked_if), buffer: buffer(out, *buffer_elements) }
    };
    let left = source(out, gemm.a, &plan.left);
    let right = source(out, gemm.b.transposed(), &plan.right);
    let partial = buffer(out, plan.partial_elements());
    Nest { gemm, how, plan, size: element_bytes(gemm.element), left, right, partial }.run(out);
}

fn holds_none(out: &mut Emitter, gemm: &Gemm, alternatives: &[Vec<Bound>]) -> Truth {
    alternatives.iter().fold(Truth::Known(true), |none, bounds| {
        let this = holds(out, gemm, bounds);
        let not_this = out.negated(this);
        out.both(none, not_this)
    })
}

impl Nest<'_> {
    fn run(&self, out: &mut Emitter) {
        let Self { gemm, plan, .. } = *self;
        let streams = plan.streams_left.as_ref().map_or(Truth::Known(false), |bounds| holds(out, gemm, bounds));
        let depth_limit = out.chosen(streams, STREAMS.into(), plan.block_depth.into());
        let whole = |limit: Option<u32>| limit.map_or(Fixed(i64::MAX), Extent::from);
        out.for_pieces(gemm.columns, (whole(plan.block_columns), 1), &mut [], |out, columns, _| {
            out.for_pieces(gemm.rows, (whole(plan.partial_rows), plan.left.last), &mut [], |out, rows, _| {
                out.for_pieces(gemm.depth, (depth_limit, 1), &mut [], |out, depth, _| {
                    self.add_terms(out, rows, columns, depth);
                });
            });
        });
    }

    fn add_terms(&self, out: &mut Emitter, rows: Piece, columns: Piece, depth: Piece) {
        let is_later = out.is_less(Fixed(0), depth.first);
        let end = out.plus(depth.first, depth.length);
        let is_in_result = if self.partial.is_some() { Truth::Known(false) } else { is_later };
        let terms = Terms {
            count: out.divided_up(depth.length, group_terms(self.how.grouping)),
            is_later,
            has_more: out.is_less(end, self.gemm.depth),
            update: Update::new(out, self.gemm, self.how, is_in_result),
        };
        let right = self.readable(out, &self.right, columns, depth, terms.count);
        let cut = (self.plan.block_rows.into(), self.plan.left.last);
        out.for_pieces(rows.length, cut, &mut [], |out, block, _| {
            let first_row = out.plus(rows.first, block.first);
            let left = self.readable(out, &self.left, Piece { first: first_row, ..block }, depth, terms.count);
            let before = out.times(columns.first, self.gemm.c_column_step);
            let before = out.plus(before, first_row);
            let result = out.stepped(self.gemm.c, before, self.size);
            let partial = self.partial.map(|partial| out.stepped(partial, block.first, self.size));
            self.for_panels(out, self.right.plan, right, columns.length, |out, within, panel| {
                let mut addresses = |first: Value, skipped: Extent, step: Extent| {
                    self.column_addresses(out, first, Piece { first: skipped, ..within }, step)
                };
                let partial_step = self.plan.partial_rows.unwrap_or(0).into();
                let tile = TileColumns {
                    right: addresses(panel, Fixed(0), right.line_step),
                    right_step: right.term_step,
                    result: addresses(result, within.first, self.gemm.c_column_step),
                    partial: partial.map_or(Values::new(), |partial| addresses(partial, within.first, partial_step)),
                };
                self.for_panels(out, self.left.plan, left, block.length, |out, rows, panel| {
                    let left = Readable { address: panel, ..left };
                    self.lowest_tile(out, self.plan.height, rows, left, &tile, terms);
                });
            });
        });
    }

    /// Packs a block of a factor, if that is to be done.
    fn readable(&self, out: &mut Emitter, source: &Source, lines: Piece, depth: Piece, groups: Extent) -> Readable {
        let Source { plan, is_packed, .. } = *source;
        let from = source.factor.from(out, lines.first, depth.first);
        let to = source.buffer.unwrap_or(from.address);
        out.only_if(is_packed, &mut [], |out, _| {
            let Self { how: Arithmetic { grouping, .. }, gemm: &Gemm { element, .. }, .. } = *self;
            Packer { plan, grouping, element, from, to, lines: lines.length, depth: depth.length }.run(out);
        });
        Readable {
            address: out.chosen_value(is_packed, to, from.address),
            line_step: out.chosen(is_packed, Fixed(1), if plan.is_in_vectors { Fixed(1) } else { from.row_step }),
            term_step: out.chosen(is_packed, plan.lines.into(), from.column_step),
            panel_step: Packer::panel_step(out, plan, groups),
            is_packed,
        }
    }

    fn for_panels(
        &self,
        out: &mut Emitter,
        plan: &Panels,
        block: Readable,
        lines: Extent,
        body: impl FnOnce(&mut Emitter, Piece, Value),
    ) {
        out.for_pieces(lines, plan.cut(), &mut [block.address], |out, lines, panel| {
            body(out, lines, panel[0]);
            let unpacked_step = out.times(lines.length, block.line_step);
            let step = out.chosen(block.is_packed, block.panel_step, unpacked_step);
            panel[0] = out.stepped(panel[0], step, self.size);
        });
    }

    /// One for each column of a tile. Where there are too few, the last repeats.
    fn column_addresses(&self, out: &mut Emitter, start: Value, columns: Piece, step: Extent) -> Values {
        let before = out.times(columns.first, step);
        let mut addresses = Values::from_slice(&[out.stepped(start, before, self.size)]);
        for column in 1..self.plan.right.lines {
            let exists = out.is_less(column.into(), columns.length);
            let step = out.chosen(exists, step, Fixed(0));
            addresses.push(out.stepped(addresses[addresses.len() - 1], step, self.size));
        }
        addresses
    }

    /// Runs the lowest tile that covers the rows, of those up to this height.
    fn lowest_tile(
        &self,
        out: &mut Emitter,
        height: u32,
        rows: Piece,
        left: Readable,
        columns: &TileColumns,
        terms: Terms,
    ) {
        let lower = (height - 1) * self.plan.left.lanes;
        let needs_all =
            if height > self.plan.least_height { out.is_less(lower.into(), rows.length) } else { Truth::Known(true) };
        out.either(
            needs_all,
            |out| self.tile(out, height, rows, left, columns, terms),
            |out| self.lowest_tile(out, height - 1, rows, left, columns, terms),
        );
    }

    fn tile(&self, out: &mut Emitter, height: u32, rows: Piece, left: Readable, columns: &TileColumns, terms: Terms) {
        let lanes = self.plan.left.lanes;
        let mut strips: SmallVec<[Extent; 8]> = (0..height - 1).map(|strip| (strip * lanes).into()).collect();
        strips.push(if height == 1 { Fixed(0) } else { out.minus(rows.length, lanes.into()) });
        let places = |out: &mut Emitter, tops: &[Value]| {
            let mut places = Vec::new();
            for &top in tops {
                let top = out.stepped(top, rows.first, self.size);
                places.extend(strips.iter().map(|&strip| out.stepped(top, strip, self.size)));
            }
            places
        };
        if self.plan.prefetches_result {
            self.prefetch(out, &columns.result, rows.first, height * lanes * self.size);
        }
        let ty = of_lanes(self.gemm.element, lanes);
        let mut sums = vec![empty_sum(out, ty); strips.len() * columns.right.len()];
        if self.partial.is_some() {
            out.only_if(terms.is_later, &mut sums, |out, sums| {
                for (sum, place) in sums.iter_mut().zip(places(out, &columns.partial)) {
                    *sum = out.ir.load(ty, place, UNALIGNED);
                }
            });
        }
        let strip_steps: SmallVec<[Extent; 8]> = strips.iter().map(|&strip| out.times(strip, left.line_step)).collect();
        self.sum(out, &mut sums, left, &strip_steps, columns, terms.count);
        let waits = if self.partial.is_some() { terms.has_more } else { Truth::Known(false) };
        let set_aside = |out: &mut Emitter| {
            let places = places(out, &columns.partial);
            store(out, &sums, &places);
        };
        out.either(waits, set_aside, |out| {
            let places = places(out, &columns.result);
            terms.update.apply(out, &mut sums.clone(), &places);
        });
    }

    fn prefetch(&self, out: &mut Emitter, tops: &[Value], row: Extent, bytes: u32) {
        // For reading, into every cache, as data.
        let [reading, locality, data] = [0, 3, 1].map(|argument| out.ir.bits(Type::I32, argument));
        for &top in tops {
            let first = out.stepped(top, row, self.size);
            for offset in (0..bytes).step_by(CACHE_LINE as usize).chain([bytes - 1]) {
                let address = out.ir.offset(first, offset.into());
                out.ir.intrinsic(Intrinsic::Prefetch, Type::Void, Flags::empty(), &[address, reading, locality, data]);
            }
        }
    }

    /// The loops over a tile's terms: several to a trip, and then the rest.
    fn sum(
        &self,
        out: &mut Emitter,
        sums: &mut Vec<Value>,
        left: Readable,
        strips: &[Extent],
        columns: &TileColumns,
        count: Extent,
    ) {
        let whole_trips = out.rounded_down(count, self.plan.unroll);
        let left_bytes = out.times(left.term_step, self.size.into());
        sums.push(left.address);
        for (range, unroll) in [([Fixed(0), whole_trips], self.plan.unroll), ([whole_trips, count], 1)] {
            out.for_range(range, unroll, sums, |out, first, carried| {
                let (left, sums) = carried.split_last_mut().expect("the panel's address");
                let before = out.times(first, columns.right_step);
                let right: Values = columns.right.iter().map(|&top| out.stepped(top, before, self.size)).collect();
                for term in 0..unroll {
                    let within = out.times(term.into(), columns.right_step);
                    let right: Values = right.iter().map(|&top| out.stepped(top, within, self.size)).collect();
                    self.add_term(out, sums, *left, strips, &right);
                    *left = out.stepped(*left, left_bytes, 1);
                }
            });
        }
        sums.pop();
    }

    fn add_term(&self, out: &mut Emitter, sums: &mut [Value], left: Value, strips: &[Extent], right: &[Value]) {
        let lanes = self.plan.left.lanes;
        let load = |&strip: &Extent| {
            let address = out.stepped(left, strip, self.size);
            out.ir.load(of_lanes(self.gemm.element, lanes), address, UNALIGNED)
        };
        let vectors: Values = strips.iter().map(load).collect();
        for (&address, sums) in right.iter().zip(sums.chunks_mut(strips.len())) {
            let scalar = out.ir.load(Type::Scalar(self.gemm.element), address, UNALIGNED);
            let scalar = spread(out, scalar, lanes);
            for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                *sum = accumulate(out, self.how, Some(*sum), vector, scalar);
            }
        }
    }
}

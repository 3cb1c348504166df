//! Copies a block of a factor into panels, in the order in which tiles read it and as the type that they multiply.
//!
//! A panel has some lines of the factor: rows of the left one, or columns of the right. Their first terms stand side by
//! side, then their second ones, and so on. With dot instructions, each of those is a group of narrow terms.

use super::sizes::{Piece, Truth};
use super::{Factor, UNALIGNED};
use crate::data::Extent::{self, Fixed};
use crate::data::element_bytes;
use crate::emitter::Emitter;
use crate::kernel::{groups, transpose_squares};
use crate::plan::blocked::Panels;
use crate::plan::{Grouping, Transpose};
use lanec_ir::{BinaryOp, CastOp, Flags, Scalar, Type, Value};
use smallvec::SmallVec;

pub struct Packer<'a> {
    pub plan: &'a Panels,
    pub grouping: Option<Grouping>,
    /// Of the packed copy.
    pub element: Scalar,
    pub from: Factor,
    pub to: Value,
    pub lines: Extent,
    pub depth: Extent,
}

/// The terms that one element of a panel holds.
pub fn group_terms(grouping: Option<Grouping>) -> u32 {
    grouping.map_or(1, Grouping::terms)
}

impl Packer<'_> {
    pub fn run(&self, out: &mut Emitter) {
        let whole_groups = out.divided(self.depth, self.terms());
        let mut done = Fixed(0);
        if self.plan.lanes > 1 {
            let run = Transpose::zip_lanes(self.element).min(self.plan.lanes);
            let whole_runs = out.rounded_down(whole_groups, run);
            let is_along = out.is_within(self.from.row_step, 1, 1);
            let is_across = out.is_within(self.from.column_step, 1, 1);
            let across =
                |out: &mut Emitter| out.only_if(is_across, &mut [], |out, _| self.across(out, whole_runs, run));
            out.either(is_along, |out| self.along(out, whole_groups), across);
            let turned = out.chosen(is_across, whole_runs, Fixed(0));
            done = out.chosen(is_along, whole_groups, turned);
        }
        self.one_by_one(out, done);
    }

    fn terms(&self) -> u32 {
        group_terms(self.grouping)
    }

    /// The elements from one panel to the next.
    pub fn panel_step(out: &mut Emitter, plan: &Panels, groups: Extent) -> Extent {
        let elements = out.times(groups, plan.lines.into());
        out.plus(elements, plan.gap.into())
    }

    /// Gives `body` each panel's lines, and its address.
    fn for_panels(&self, out: &mut Emitter, body: impl FnOnce(&mut Emitter, Piece, Value)) {
        let groups = out.divided_up(self.depth, self.terms());
        let step = Self::panel_step(out, self.plan, groups);
        out.for_pieces(self.lines, self.plan.cut(), &mut [self.to], |out, lines, panel| {
            body(out, lines, panel[0]);
            panel[0] = out.stepped(panel[0], step, element_bytes(self.element));
        });
    }

    /// The same for the panels that have enough lines for a register.
    fn for_full_panels(&self, out: &mut Emitter, body: impl FnOnce(&mut Emitter, Piece, Value)) {
        self.for_panels(out, |out, lines, panel| {
            let is_full = self.fills_register(out, lines);
            out.only_if(is_full, &mut [], |out, _| body(out, lines, panel));
        });
    }

    /// The source from a line of a panel on, and where that line's first group goes. Where too few lines are left for a
    /// register, it starts earlier.
    fn register(&self, out: &mut Emitter, lines: Piece, panel: Value, line: Extent) -> (Factor, Value) {
        let last = out.minus(lines.length, self.plan.lanes.into());
        let within = if line == Fixed(0) { line } else { out.least(line, last) };
        let line = out.plus(lines.first, within);
        (self.from.from(out, line, Fixed(0)), out.stepped(panel, within, element_bytes(self.element)))
    }

    fn fills_register(&self, out: &mut Emitter, lines: Piece) -> Truth {
        match self.plan.is_never_short {
            true => Truth::Known(true),
            false => out.is_within(lines.length, self.plan.lanes.into(), i64::MAX),
        }
    }

    fn group_address(&self, out: &mut Emitter, first: Value, group: Extent) -> Value {
        out.stepped(first, group, self.plan.lines * element_bytes(self.element))
    }

    /// From a source whose lines are neighbours. A few groups at a time, it is read as that many streams.
    fn along(&self, out: &mut Emitter, groups: Extent) {
        let has_groups = out.is_less(Fixed(0), groups);
        out.only_if(has_groups, &mut [], |out, _| {
            out.for_pieces(groups, (self.plan.streams.into(), 1), &mut [], |out, few, _| {
                let end = out.plus(few.first, few.length);
                self.for_full_panels(out, |out, lines, panel| {
                    let firsts = (0..self.plan.lines).step_by(self.plan.lanes as usize);
                    let registers: Vec<_> = firsts.map(|line| self.register(out, lines, panel, line.into())).collect();
                    out.for_range([few.first, end], 1, &mut [], |out, group, _| {
                        for &(from, to) in &registers {
                            let vector = self.read_along(out, from, group);
                            let place = self.group_address(out, to, group);
                            out.ir.store(vector, place, UNALIGNED);
                        }
                    });
                });
            });
        });
    }

    fn read_along(&self, out: &mut Emitter, from: Factor, group: Extent) -> Value {
        let first_term = out.times(group, self.terms().into());
        let from = from.from(out, Fixed(0), first_term);
        let Some(grouping) = self.grouping else { return from.load(out, from.address, self.plan.lanes, self.element) };
        let term = |term: u32| {
            let address = from.at(out, Fixed(0), term.into());
            from.load(out, address, self.plan.lanes, from.element)
        };
        let terms: SmallVec<[Value; 4]> = (0..self.terms()).map(term).collect();
        groups::join(out, &terms, from.narrow(), grouping)
    }

    /// From a source whose terms are neighbours, `run` groups at a time.
    fn across(&self, out: &mut Emitter, groups: Extent, run: u32) {
        self.for_full_panels(out, |out, lines, panel| {
            out.for_pieces(lines.length, (self.plan.lanes.into(), 1), &mut [], |out, register, _| {
                let (from, to) = self.register(out, lines, panel, register.first);
                self.turn_register(out, from, to, groups, run);
            });
        });
    }

    fn turn_register(&self, out: &mut Emitter, from: Factor, to: Value, groups: Extent, run: u32) {
        let lanes = self.plan.lanes;
        let starts: SmallVec<[Value; 16]> = (0..lanes).map(|line| from.at(out, line.into(), Fixed(0))).collect();
        out.for_range([Fixed(0), groups], run, &mut [], |out, group, _| {
            let bytes = out.times(group, (self.terms() * element_bytes(from.element)).into());
            let mut read = |start: &Value| {
                let address = out.stepped(*start, bytes, 1);
                self.read_across(out, address, run)
            };
            let runs: SmallVec<[Value; 16]> = starts.iter().map(&mut read).collect();
            // Each vector takes every `run`th line, so that the squares need no shuffle across 128 bits.
            let joined = |first| concatenated(out, runs.iter().copied().skip(first).step_by(run as usize).collect());
            let mut vectors: SmallVec<[Value; 16]> = (0..run as usize).map(joined).collect();
            transpose_squares(out, &mut vectors, lanes, run);
            let to = self.group_address(out, to, group);
            for (index, vector) in (0..run).zip(vectors) {
                let place = self.group_address(out, to, index.into());
                out.ir.store(vector, place, UNALIGNED);
            }
        });
    }

    fn read_across(&self, out: &mut Emitter, address: Value, run: u32) -> Value {
        let Some(grouping) = self.grouping else { return self.from.load(out, address, run, self.element) };
        let terms = self.from.load(out, address, run * self.terms(), grouping.term);
        out.ir.cast(CastOp::Bitcast, terms, Type::Vector(self.element, run))
    }

    /// All that registers have left: the groups from `done` on, and the whole of a panel that is too short for one.
    fn one_by_one(&self, out: &mut Emitter, done: Extent) {
        let groups = out.divided_up(self.depth, self.terms());
        if self.plan.is_never_short && done == groups {
            return;
        }
        self.for_panels(out, |out, lines, panel| {
            let is_full = self.fills_register(out, lines);
            let first = out.chosen(is_full, done, Fixed(0));
            let from = self.from.from(out, lines.first, Fixed(0));
            out.for_range([first, groups], 1, &mut [], |out, group, _| {
                let to = self.group_address(out, panel, group);
                out.for_range([Fixed(0), lines.length], 1, &mut [], |out, line, _| {
                    let from = from.from(out, line, Fixed(0));
                    let element = self.read_one(out, from, group);
                    let place = out.stepped(to, line, element_bytes(self.element));
                    out.ir.store(element, place, UNALIGNED);
                });
            });
        });
    }

    fn read_one(&self, out: &mut Emitter, line: Factor, group: Extent) -> Value {
        let Some(grouping) = self.grouping else {
            let address = line.at(out, Fixed(0), group);
            return line.load(out, address, 1, self.element);
        };
        let first = out.times(group, self.terms().into());
        let mut joined = out.ir.bits(Type::I32, 0);
        for index in 0..self.terms() {
            let term = out.plus(first, index.into());
            let exists = if index == 0 { Truth::Known(true) } else { out.is_less(term, self.depth) };
            let mut carried = [joined];
            out.only_if(exists, &mut carried, |out, carried| {
                let address = line.at(out, Fixed(0), term);
                let bits = line.load(out, address, 1, grouping.term);
                let bits = out.ir.cast(CastOp::ZExt, bits, Type::I32);
                let shift = out.ir.bits(Type::I32, (index * grouping.term.bits()).into());
                let placed = out.ir.binary(BinaryOp::Shl, Flags::empty(), bits, shift);
                carried[0] = out.ir.binary(BinaryOp::Or, Flags::empty(), carried[0], placed);
            });
            [joined] = carried;
        }
        joined
    }
}

/// Of vectors of one type, whose number is a power of two.
fn concatenated(out: &mut Emitter, mut parts: SmallVec<[Value; 4]>) -> Value {
    while parts.len() > 1 {
        let lanes = 2 * out.ir.ty(parts[0]).lanes() as i32;
        parts = parts.chunks(2).map(|pair| out.ir.shuffle(pair[0], pair[1], 0..lanes)).collect();
    }
    parts[0]
}

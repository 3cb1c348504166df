//! The loop that takes a batch across the lanes, and the transposes that bring its records there and back.

use super::Emitter;
use super::access::in_lane;
use super::elements::Point;
use super::memory::Home;
use crate::Poly;
use crate::poly::Symbol;
use crate::schedule::{Lanes, Nest, Record};
use crate::stages::{Work, dense_strides};
use lanec_ir::Value;

/// A body of up to this many instructions is written a second time, for the records that fill no vector.
const REPEATED_BODY: f64 = 150.0;
/// Shuffles within this many bytes are the cheapest.
const BLOCK_BYTES: usize = 16;

/// The records that are across the lanes.
pub(super) struct Batch {
    pub lanes: u32,
    /// Whether there are any. The records that fill no vector have one lane, and are records all the same.
    pub has_records: bool,
    /// If there may be fewer records than lanes, each lane's record. The spare ones repeat the last, so they read
    /// nothing else, and write what it writes.
    pub clamped: Option<Vec<Poly>>,
}

impl Batch {
    pub const NONE: Self = Self { lanes: 1, has_records: false, clamped: None };

    const SINGLE: Self = Self { lanes: 1, has_records: true, clamped: None };

    pub fn lane(&self, lane: u32) -> Poly {
        self.clamped.as_ref().map_or(Poly::new(lane.into()), |lanes| lanes[lane as usize].clone())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    In,
    Out,
}

/// Elements of a record that follow each other in memory.
struct Run<'a> {
    record: &'a Record,
    direction: Direction,
    /// Where it starts in memory, which differs by lane.
    outside: Poly,
    inside: Poly,
}

impl Emitter<'_> {
    pub(super) fn across_lanes(&mut self, plan: &Lanes) {
        let extent = self.program[plan.var].clone();
        let width = i64::from(plan.lanes);
        if extent.fixed().is_some_and(|extent| extent % width == 0 || extent == 1) || plan.size <= REPEATED_BODY {
            return self.pieces(&extent, &[width, 1], &mut |this, start, len| {
                if len == width {
                    return this.trip(plan, start, Batch { lanes: plan.lanes, ..Batch::SINGLE });
                }
                this.each(start..&(start + len), false, &mut |this, index| this.trip(plan, index, Batch::SINGLE));
            });
        }
        self.fold(&Poly::ZERO..&extent, width, Vec::new(), &mut |this, start, state| {
            let last = &(&extent - start) + -1;
            let lane = |lane| if lane == 0 { Poly::ZERO } else { this.ir.least(&Poly::new(lane), &last) };
            let clamped = Some((0..width).map(lane).collect());
            this.trip(plan, start, Batch { lanes: plan.lanes, has_records: true, clamped });
            state
        });
    }

    fn trip(&mut self, plan: &Lanes, start: &Poly, batch: Batch) {
        let start = if batch.lanes > 1 { start + &Symbol::Lane.into() } else { start.clone() };
        self.batch = batch;
        self.within(plan.var, &start, Poly::ONE, |this| {
            let mut is_waiting = vec![true; plan.records.len()];
            for (number, (stage, is_unrolled)) in plan.stages.iter().enumerate() {
                // Records come as late and go as early as they can, to spare registers.
                for (record, is_waiting) in plan.records.iter().zip(&mut is_waiting) {
                    if *is_waiting && stage.touches(record.buffer) {
                        *is_waiting = false;
                        this.admit(record);
                    }
                }
                match &stage.work {
                    Work::Factor(factor) => this.factor(stage, factor, *is_unrolled),
                    _ => this.nest(stage, &Nest::in_lanes(&this.program, stage, *is_unrolled, this.target)),
                }
                for record in plan.records.iter().filter(|record| stage.touches(record.buffer)) {
                    if !plan.stages[number + 1..].iter().any(|(later, _)| later.touches(record.buffer)) {
                        this.dismiss(record);
                    }
                }
            }
        });
        self.batch = Batch::NONE;
    }

    /// The record's axes, from that with the longest steps in memory to that with the shortest.
    fn order(&self, record: &Record) -> Vec<usize> {
        let strides = &self.program[record.home.buffer].strides;
        let mut order: Vec<_> = (0..record.axes.len()).collect();
        order.sort_by_key(|&axis| std::cmp::Reverse(strides[record.axes[axis]].estimate() as u64));
        order
    }

    fn admit(&mut self, record: &Record) {
        let order = self.order(record);
        let buffer = &mut self.program.buffers[record.buffer.index()];
        buffer.strides = dense_strides(&buffer.shape, &order);
        let elements = Poly::product(&buffer.shape);
        let bytes = &elements * (buffer.dtype.bytes() as i64 * i64::from(self.batch.lanes));
        self.homes[record.buffer.index()] = match record.is_held {
            true => Home::Held(vec![None; elements.constant as usize]),
            false => Home::At(self.allocate(&bytes)),
        };
        if record.is_loaded {
            self.transfer(record, Direction::In);
        }
    }

    fn dismiss(&mut self, record: &Record) {
        if record.is_stored {
            self.transfer(record, Direction::Out);
        }
        self.free_home(record.buffer);
    }

    fn transfer(&mut self, record: &Record, direction: Direction) {
        self.stage += 1;
        let (home, own) = (&self.program[record.home.buffer], &self.program[record.buffer]);
        let mut axes = self.order(record);
        axes.retain(|&axis| !own.shape[axis].is(1));
        let mut len = 1;
        while let Some(axis) = axes.pop_if(|axis| home.strides[record.axes[*axis]].is(len)) {
            len *= own.shape[axis].constant;
        }
        let steps =
            |axis: usize| [&own.shape[axis], &home.strides[record.axes[axis]], &own.strides[axis]].map(Poly::clone);
        let axes: Vec<_> = axes.into_iter().map(steps).collect();
        let outside = self.resolve(&self.program.address(&record.home), &Point::single(1));
        self.transfer_along(&axes, Run { record, direction, outside, inside: Poly::ZERO }, len);
    }

    /// Each axis is its size, its step in memory and its step in the record.
    fn transfer_along(&mut self, axes: &[[Poly; 3]], run: Run, len: i64) {
        let Some(([size, outer_step, inner_step], rest)) = axes.split_first() else {
            return self.transfer_run(&run, len);
        };
        self.each(&Poly::ZERO..size, run.record.is_held, &mut |this, index| {
            let outside = &run.outside + &(index * outer_step);
            this.transfer_along(rest, Run { outside, inside: &run.inside + &(index * inner_step), ..run }, len);
        });
    }

    fn transfer_run(&mut self, run: &Run, len: i64) {
        let block = (BLOCK_BYTES / self.program[run.record.buffer].dtype.bytes()) as i64;
        let lanes = i64::from(self.batch.lanes);
        let is_dense = run.outside.step(Symbol::Lane).is(len) && self.batch.clamped.is_none();
        let unrolls = run.record.is_held || len <= 4 * block;
        if lanes > 1 && is_dense && (2..=4).contains(&len) && (len < block || block > 4) {
            self.transfer_interleaved(run, len as u32);
        } else if block <= 4 && len >= block && lanes >= block {
            let blocks = Poly::new(len / block);
            self.each(&Poly::ZERO..&blocks, unrolls, &mut |this, index| {
                this.transfer_block(run, &(index * block), block)
            });
            if len % block != 0 {
                self.transfer_block(run, &Poly::new(len - block), block);
            }
        } else {
            self.each(&Poly::ZERO..&Poly::new(len), unrolls, &mut |this, index| {
                let mut ends =
                    [(run.record.home.buffer, &run.outside + index), (run.record.buffer, &run.inside + index)];
                if run.direction == Direction::Out {
                    ends.reverse();
                }
                let value = this.load(ends[0].0, &ends[0].1, this.batch.lanes);
                this.store(ends[1].0, &ends[1].1, value, this.batch.lanes);
            });
        }
    }

    /// The record's elements from `first` on, as they are in memory.
    fn fields(&mut self, run: &Run, first: &Poly, count: i64) -> Vec<Value> {
        let field = |field| {
            let value = self.load(run.record.buffer, &(&(&run.inside + first) + field), self.batch.lanes);
            let packed = self.packed(value);
            self.ir.splat(packed, self.batch.lanes)
        };
        (0..count).map(field).collect()
    }

    fn set_fields(&mut self, run: &Run, first: &Poly, values: Vec<Value>) {
        for (field, value) in (0..).zip(values) {
            let value = self.unpacked(value, self.program[run.record.buffer].dtype);
            self.store(run.record.buffer, &(&(&run.inside + first) + field), value, self.batch.lanes);
        }
    }

    /// For short records with no gaps between them.
    fn transfer_interleaved(&mut self, run: &Run, len: u32) {
        let base = self.base(run.record.home.buffer);
        let element = self.program[run.record.buffer].dtype.stored();
        let first = in_lane(&run.outside, &Poly::ZERO);
        let lanes = self.batch.lanes;
        if run.direction == Direction::In {
            let all = self.ir.load(base, &first, element, len * lanes);
            let field = |field| self.ir.raw().permute(all, (0..lanes).map(|lane| (lane * len + field) as i32));
            let fields = (0..len).map(field).collect();
            return self.set_fields(run, &Poly::ZERO, fields);
        }
        let fields = self.fields(run, &Poly::ZERO, len.into());
        let joined = self.ir.concatenate(&fields);
        let all = self.ir.raw().permute(joined, (0..len * lanes).map(|at| (at % len * lanes + at / len) as i32));
        self.ir.store(base, &first, all);
    }

    /// Moves `block` elements of each record, through vectors that hold those of every `block`th record.
    fn transfer_block(&mut self, run: &Run, first: &Poly, block: i64) {
        let base = self.base(run.record.home.buffer);
        let element = self.program[run.record.buffer].dtype.stored();
        let outside = &run.outside + first;
        let size = block as u32;
        let records = |this: &Self, row: u32| -> Vec<_> {
            (row..this.batch.lanes)
                .step_by(block as usize)
                .map(|lane| in_lane(&outside, &this.batch.lane(lane)))
                .collect()
        };
        if run.direction == Direction::In {
            let row = |row| {
                let parts: Vec<_> = records(self, row).iter().map(|at| self.ir.load(base, at, element, size)).collect();
                self.ir.concatenate(&parts)
            };
            let rows = (0..size).map(row).collect();
            let fields = self.transpose_blocks(rows);
            return self.set_fields(run, first, fields);
        }
        let fields = self.fields(run, first, block);
        for (row, value) in (0..).zip(self.transpose_blocks(fields)) {
            for (part, at) in (0..).zip(records(self, row)) {
                let part = self.ir.part(value, part * size, size);
                self.ir.store(base, &at, part);
            }
        }
    }

    /// Transposes each square that two or four vectors hold side by side.
    fn transpose_blocks(&mut self, rows: Vec<Value>) -> Vec<Value> {
        let lanes = self.batch.lanes as i32;
        let block = rows.len() as i32;
        // Takes runs of `run` lanes from the two in turn, out of one half of each block.
        let mut zip = |first: Value, second: Value, run: i32| {
            [0, block / 2].map(|half| {
                let source = |lane: i32| {
                    let within = lane % block;
                    lane - within + half + within / (2 * run) * run + within % run + within / run % 2 * lanes
                };
                self.ir.raw().shuffle(first, second, (0..lanes).map(source))
            })
        };
        let upper = zip(rows[0], rows[1], 1);
        if block == 2 {
            return upper.to_vec();
        }
        let lower = zip(rows[2], rows[3], 1);
        [zip(upper[0], lower[0], 2), zip(upper[1], lower[1], 2)].concat()
    }
}

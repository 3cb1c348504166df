//! Writes a planned nest beside the old one.

use super::Marks;
use super::plan::NestPlan;
use crate::counters::TripNumbers;
use crate::emit::Scene;
use crate::lanes::{Phrases, Values};
use lanec_ir::{Access, BinaryOp, Body, Builder, Flags, IntPredicate, Op, Type, Value};
use lanec_loops::Polynomial;
use rustc_hash::FxHashMap;

const ACCESS: Access = Access { align: Some(1), volatile: false };

/// One of the trips of the outermost loop that are done together.
struct Jammed {
    trips: TripNumbers,
    values: FxHashMap<Value, Value>,
    /// What each cell holds now.
    cells: Values,
}

struct Writer<'a> {
    builder: Builder<'a>,
    scene: &'a Scene<'a>,
    plan: &'a NestPlan,
    marks: &'a mut Marks,
}

pub fn write(body: &mut Body, scene: &Scene, plan: &NestPlan, outside: &TripNumbers, marks: &mut Marks) {
    let old = &scene.nest[plan.root];
    let (Some(preheader), Some(exit)) = (old.preheader, old.sole_exit()) else { return };
    let outer = plan.levels.iter().filter(|level| !scene.nest[level.id].is_innermost());
    marks.fallbacks.extend(outer.filter_map(|level| crate::facts::back_branch(body, scene.nest, level.id)));
    let after = lanec_loops::split_edge(body, exit.from, exit.to);
    let fallback = lanec_loops::split_edge(body, preheader, old.header);
    body[preheader].insts.pop();
    let mut writer = Writer { builder: Builder::new(body, preheader), scene, plan, marks };
    let holds = scene.expander(outside).all(&mut writer.builder, &plan.conditions);
    writer.builder.require(holds, fallback);

    let count = scene.expander(outside).number(&mut writer.builder, &plan.levels[0].trips);
    let zero = writer.builder.bits(Type::I64, 0);
    let mut done = zero;
    if plan.jam > 1 {
        let whole = writer.builder.bits(Type::I64, u64::from(plan.jam).wrapping_neg());
        done = writer.builder.binary(BinaryOp::And, Flags::empty(), count, whole);
        writer.outermost(outside, [zero, done], plan.jam);
    }
    writer.outermost(outside, [done, count], 1);
    writer.builder.jump(after);
}

impl Writer<'_> {
    /// The trips from one number up to another, so many at a time.
    fn outermost(&mut self, outside: &TripNumbers, [first, end]: [Value; 2], jam: u32) {
        let after = self.builder.body.add_block();
        let has_trips = self.builder.icmp(IntPredicate::Ne, first, end);
        self.builder.require(has_trips, after);
        let mut copies: Vec<Jammed> = (0..jam)
            .map(|_| Jammed { trips: outside.clone(), values: FxHashMap::default(), cells: Values::new() })
            .collect();
        self.level(0, [first, end], &mut copies);
        self.builder.jump(after);
        self.builder.block = after;
    }

    fn level(&mut self, depth: usize, [first, end]: [Value; 2], copies: &mut [Jammed]) {
        let (plan, level) = (self.plan, &self.plan.levels[depth]);
        let is_innermost = depth + 1 == plan.levels.len();
        let keeps_cells = is_innermost && plan.summing == Some(level.id);
        let carried = if is_innermost { &plan.carried[..] } else { &[] };
        let mut starts = Values::from_slice(&[first]);
        for copy in copies.iter_mut() {
            if keeps_cells {
                self.load_cells(copy);
            }
            starts.extend(carried.iter().map(|cycle| copy.value(cycle.start)).chain(copy.cells.iter().copied()));
        }

        let (header, phis) = self.builder.open_loop(&starts);
        let mut own = phis[1..].iter().copied();
        for (copy, lead) in copies.iter_mut().zip(0..) {
            copy.trips.set(level.id, if depth == 0 && lead > 0 { self.builder.plus(phis[0], lead) } else { phis[0] });
            copy.values.extend(carried.iter().map(|cycle| cycle.phi).zip(own.by_ref().take(carried.len())));
            copy.cells = own.by_ref().take(copy.cells.len()).collect();
        }
        if is_innermost && !keeps_cells {
            self.trips_in_turn(&level.before, copies);
        } else {
            copies.iter_mut().for_each(|copy| self.instructions(&level.before, copy));
        }
        if let Some(inner) = plan.levels.get(depth + 1) {
            let bounds = [self.builder.bits(Type::I64, 0), self.number(&inner.trips, Type::I64, &copies[0])];
            self.level(depth + 1, bounds, copies);
        }
        copies.iter_mut().for_each(|copy| self.instructions(&level.after, copy));

        let next = self.builder.plus(phis[0], if depth == 0 { copies.len() as i64 } else { 1 });
        let mut nexts = Values::from_slice(&[next]);
        for copy in copies.iter() {
            nexts.extend(carried.iter().map(|cycle| copy.value(cycle.next)).chain(copy.cells.iter().copied()));
        }
        self.builder.body[next].flags = Flags::NUW | Flags::NSW;
        let again = self.builder.icmp(IntPredicate::Ne, next, end);
        let latch = self.builder.block;
        self.builder.at = self.place(depth);
        self.builder.close_loop(header, &phis, &nexts, again);
        let is_independent = !plan.is_merged && plan.summing != Some(level.id);
        self.marks.independent.extend(self.builder.body[latch].insts.last().filter(|_| is_independent));
        copies.iter_mut().filter(|_| keeps_cells).for_each(|copy| self.store_cells(copy));
    }

    fn place(&self, depth: usize) -> lanec_ir::Position {
        let branch = crate::facts::back_branch(self.builder.body, self.scene.nest, self.plan.levels[depth].id);
        branch.map_or(lanec_ir::Position::NONE, |branch| self.builder.body[branch].at)
    }

    /// Where the jammed loop sums, each of its trips hands the cells to the next.
    fn trips_in_turn(&mut self, work: &[Value], copies: &mut [Jammed]) {
        self.load_cells(&mut copies[0]);
        let mut cells = std::mem::take(&mut copies[0].cells);
        for copy in copies.iter_mut() {
            copy.cells = cells;
            self.instructions(work, copy);
            cells = std::mem::take(&mut copy.cells);
        }
        copies[0].cells = cells;
        self.store_cells(&mut copies[0]);
    }

    fn number(&mut self, number: &Polynomial, ty: Type, copy: &Jammed) -> Value {
        self.scene.expander(&copy.trips).value(&mut self.builder, number, ty)
    }

    fn load_cells(&mut self, copy: &mut Jammed) {
        for cell in &self.plan.cells {
            let address = self.number(&cell.address, Type::PTR, copy);
            copy.cells.push(self.builder.load(cell.ty, address, ACCESS));
        }
    }

    fn store_cells(&mut self, copy: &mut Jammed) {
        for (cell, value) in self.plan.cells.iter().zip(std::mem::take(&mut copy.cells)) {
            let address = self.number(&cell.address, Type::PTR, copy);
            self.builder.store(value, address, ACCESS);
        }
    }

    fn instructions(&mut self, originals: &[Value], copy: &mut Jammed) {
        for &original in originals {
            let mut inst = self.builder.body[original].clone();
            inst.args.iter_mut().for_each(|arg| *arg = copy.value(*arg));
            self.builder.at = inst.at;
            let cell = self.plan.cells.iter().position(|cell| cell.accesses.contains(&original));
            let value = match (cell, self.plan.counters.get(&original)) {
                (Some(cell), _) if matches!(inst.op, Op::Store(_)) => {
                    std::mem::replace(&mut copy.cells[cell], inst.args[0])
                }
                (Some(cell), _) => copy.cells[cell],
                (_, Some(number)) => self.number(number, inst.ty, copy),
                _ => {
                    if let (Some(address), Some(last)) = (self.plan.addresses.get(&original), inst.args.last_mut()) {
                        *last = self.number(address, Type::PTR, copy);
                    }
                    let value = self.builder.emit(inst.op, inst.ty, inst.flags, &inst.args);
                    self.builder.body[value].notes = lanec_simplify::duplicate(&self.builder.body[original]).notes;
                    value
                }
            };
            copy.values.insert(original, value);
        }
    }
}

impl Jammed {
    fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }
}

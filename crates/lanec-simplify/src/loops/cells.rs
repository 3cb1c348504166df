//! Keeps a place in memory in a register while a loop runs, and stores it once afterwards.
//!
//! The loop's accesses are turned to a new slot, which promotion removes. A store that the loop might never have
//! made is made only if it was, since the place may be read-only or another thread's.

use super::summary::{Summary, across_trips};
use crate::copies::{NewSlots, SLOT_ACCESS};
use crate::edit::{before_terminator, duplicate, is_long, terminator};
use lanec_ir::{Access, Block, Body, Builder, Module, Op, Signature, Type, Value};
use lanec_loops::alias::{Aliases, Footprint, Location};
use lanec_loops::{Exit, LoopId, Nest, split_edge};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many places of one loop are tried, each against all its accesses.
const MAX_CELLS: usize = 24;
const MAX_EXITS: usize = 8;

struct Cell {
    id: LoopId,
    accesses: Vec<Value>,
    /// One of its stores.
    store: Value,
    is_always_stored: bool,
}

pub fn promote_cells(module: &Module, signature: &Signature, body: &mut Body, nest: &Nest) -> bool {
    let is_candidate =
        |id: LoopId, inst: Value| matches!(body[inst].op, Op::Store(_)) && nest.is_invariant(id, body[inst].args[1]);
    if !nest.ids().any(|id| nest[id].insts(body).any(|inst| is_candidate(id, inst))) {
        return false;
    }
    let finder = Finder { signature, body, nest, aliases: Aliases::new(module, signature, body) };
    let mut cells = Vec::new();
    let mut taken = FxHashSet::default();
    for id in nest.ids().filter(|&id| nest[id].preheader.is_some() && (1..=MAX_EXITS).contains(&nest[id].exits.len())) {
        let summary = Summary::of(body, nest, id, &finder.aliases);
        let has_plain_exits =
            nest[id].exits.iter().all(|exit| matches!(body[terminator(body, exit.from)].op, Op::Branch(_)));
        if summary.may_stop || !has_plain_exits {
            continue;
        }
        for store in nest[id].insts(body).filter(|&inst| is_candidate(id, inst)).take(MAX_CELLS) {
            if !taken.contains(&store)
                && let Some(cell) = finder.cell(id, &summary, store)
            {
                taken.extend(cell.accesses.iter().copied());
                cells.push(cell);
            }
        }
    }
    let mut slots = NewSlots::default();
    let mut exit_blocks = FxHashMap::default();
    for cell in &cells {
        promote(body, nest, cell, &mut slots, &mut exit_blocks);
    }
    slots.place(body);
    !cells.is_empty()
}

struct Finder<'a> {
    signature: &'a Signature,
    body: &'a Body,
    nest: &'a Nest,
    aliases: Aliases<'a>,
}

impl Finder<'_> {
    fn cell(&self, id: LoopId, summary: &Summary, store: Value) -> Option<Cell> {
        let body = self.body;
        let Footprint::At(place) = self.aliases.writes(body, store) else { return None };
        let ty = accessed_type(body, store).filter(|&ty| ty.element().is_some() && !is_long(ty))?;
        let mut accesses = Vec::new();
        for inst in self.nest[id].insts(body) {
            for footprint in [self.aliases.reads(body, inst), self.aliases.writes(body, inst)] {
                if footprint == Footprint::At(place) && accessed_type(body, inst) == Some(ty) {
                    accesses.push(inst);
                } else if self.may_touch(id, footprint, &place) {
                    return None;
                }
            }
        }
        let mut sure =
            accesses.iter().filter(|&&inst| summary.is_sure_to_run(self.nest, self.nest.home(inst))).peekable();
        let may_load = sure.peek().is_some() || self.aliases.is_readable(self.signature, body, &place);
        let is_always_stored = sure.any(|&inst| is_store(body, inst));
        let is_read = !accesses.iter().all(|&inst| is_store(body, inst));
        (may_load || !is_read).then_some(Cell { id, accesses, store, is_always_stored })
    }

    fn may_touch(&self, id: LoopId, footprint: Footprint, place: &Location) -> bool {
        match footprint {
            Footprint::At(other) => self.aliases.may_overlap(&across_trips(self.nest, id, other), place),
            _ => self.aliases.may_touch(&footprint, place),
        }
    }
}

fn is_store(body: &Body, inst: Value) -> bool {
    matches!(body[inst].op, Op::Store(_))
}

fn accessed_type(body: &Body, inst: Value) -> Option<Type> {
    match body[inst].op {
        Op::Load(_) => Some(body[inst].ty),
        Op::Store(_) => Some(body[body[inst].args[0]].ty),
        _ => None,
    }
}

/// `exit_blocks` has, for each exit so far, the block on it that leads on.
fn promote(body: &mut Body, nest: &Nest, cell: &Cell, slots: &mut NewSlots, exit_blocks: &mut FxHashMap<Exit, Block>) {
    let Some(preheader) = nest[cell.id].preheader else { return };
    let model = duplicate(&body[cell.store]);
    let (ty, address) = (body[model.args[0]].ty, model.args[1]);
    let slot = slots.add(body, ty);
    let flag = (!cell.is_always_stored).then(|| slots.add(body, Type::I1));

    before_terminator(body, preheader, |builder| {
        if !cell.accesses.iter().all(|&inst| is_store(builder.body, inst)) {
            let first = builder.load(ty, address, Access::aligned(1));
            builder.body[first].notes.clone_from(&model.notes);
            builder.store(first, slot, SLOT_ACCESS);
        }
        set_flag(builder, flag, false);
    });
    for &access in &cell.accesses {
        let inst = &mut body[access];
        *inst.args.last_mut().expect("an access has an address") = slot;
        inst.notes = None;
        if is_store(body, access) {
            before_terminator(body, nest.home(access), |builder| set_flag(builder, flag, true));
        }
    }
    for &exit in &nest[cell.id].exits {
        let last = exit_blocks.entry(exit).or_insert_with(|| split_edge(body, exit.from, exit.to));
        let mut place = *last;
        if let Some(flag) = flag {
            let test = *last;
            *last = split_edge(body, test, exit.to);
            place = body.add_block();
            Builder::new(body, place).jump(*last);
            body[test].insts.pop();
            let mut builder = Builder::new(body, test);
            let was_stored = builder.load(Type::I1, flag, SLOT_ACCESS);
            builder.branch(was_stored, place, *last);
        }
        before_terminator(body, place, |builder| {
            let value = builder.load(ty, slot, SLOT_ACCESS);
            let store = builder.store(value, address, Access::aligned(1));
            builder.body[store].notes.clone_from(&model.notes);
        });
    }
}

fn set_flag(builder: &mut Builder, flag: Option<Value>, is_set: bool) {
    if let Some(flag) = flag {
        let bit = builder.bits(Type::I1, is_set.into());
        builder.store(bit, flag, SLOT_ACCESS);
    }
}

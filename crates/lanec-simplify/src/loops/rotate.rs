//! Moves a loop's test from its top to its bottom, behind a copy that guards the first trip.
//!
//! The body then runs whenever the loop is entered, so its loads may be hoisted, and each trip has one branch. Values
//! that cross the header's edges go through slots, which promotion turns back into phis; a front end's loops keep
//! everything in slots anyway.

use super::find_loops;
use crate::edit::{duplicate, insert_before_terminator, is_long, phi_count, redefine, terminator};
use lanec_ir::cfg::{Cfg, Loops};
use lanec_ir::{Access, Block, Body, Builder, Flags, Inst, Op, Type, Value};

const MAX_HEADER_LENGTH: usize = 16;
const ACCESS: Access = Access { align: None, volatile: false };

fn tests_at_top(body: &Body, cfg: &Cfg, loops: &Loops, header: Block) -> bool {
    let exits = |block: Block| body.successors(block).iter().any(|&next| !loops.contains(header, next));
    let (phis, work) = body[header].insts.split_at(phi_count(body, header));
    let is_copyable = |inst: &Inst| !is_long(inst.ty) && !matches!(inst.op, Op::Alloca { .. } | Op::Call(_));
    matches!(body[terminator(body, header)].op, Op::Branch(_))
        && exits(header)
        && !cfg.predecessors(header).iter().any(|&from| loops.contains(header, from) && exits(from))
        && work.len() <= MAX_HEADER_LENGTH
        && work.iter().all(|&inst| is_copyable(&body[inst]))
        && phis.iter().chain(work).all(|&inst| !matches!(body[inst].ty, Type::Compound(_)))
}

/// Gives whether any loop changed.
pub fn rotate(body: &mut Body, cfg: &Cfg) -> bool {
    let Some(loops) = find_loops(cfg) else { return false };
    let is_chosen = |&block: &Block| loops.is_header(block) && tests_at_top(body, cfg, &loops, block);
    let headers: Vec<Block> = cfg.order.iter().copied().filter(is_chosen).collect();
    if headers.is_empty() {
        return false;
    }
    let mut slots = Vec::new();
    for &header in &headers {
        demote_phis(body, header, &mut slots);
    }
    demote_results(body, &headers, &mut slots);
    body[Block(0)].insts.splice(..0, slots);

    let mut guards = vec![None; body.blocks.len()];
    let mut copies = vec![None; body.values.len()];
    for &header in &headers {
        guards[header.index()] = Some(copy_block(body, header, &mut copies));
    }
    for &block in &cfg.order {
        for position in 0..phi_count(body, block) {
            let phi = body[block].insts[position];
            let Op::Phi(blocks) = body[phi].op.clone() else { continue };
            for (index, from) in blocks.into_iter().enumerate() {
                let Some(guard) = guards[from.index()] else { continue };
                let value = body[phi].args[index];
                Builder::new(body, block).add_incoming(phi, guard, copies[value.index()].unwrap_or(value));
            }
        }
        for source in std::iter::once(block).chain(guards[block.index()]) {
            let last = terminator(body, source);
            for next in body[last].op.successors_mut() {
                if let Some(guard) = guards[next.index()].filter(|_| !loops.contains(*next, block)) {
                    *next = guard;
                }
            }
        }
    }
    true
}

fn new_slot(body: &mut Body, allocated: Type, slots: &mut Vec<Value>) -> Value {
    let slot = body.add(Inst::new(Op::Alloca { allocated, align: None }, Type::PTR, &[]));
    slots.push(slot);
    slot
}

fn demote_phis(body: &mut Body, header: Block, slots: &mut Vec<Value>) {
    for position in 0..phi_count(body, header) {
        let phi = body[header].insts[position];
        let slot = new_slot(body, body[phi].ty, slots);
        let Inst { op: Op::Phi(blocks), args, .. } = duplicate(&body[phi]) else { continue };
        for (from, value) in blocks.into_iter().zip(args) {
            let store = body.add(Inst::new(Op::Store(ACCESS), Type::Void, &[value, slot]));
            insert_before_terminator(body, from, store);
        }
        redefine(&mut body[phi], Op::Load(ACCESS), &[slot]);
        body[phi].flags = Flags::empty();
    }
}

/// Makes each use of a header's value from another block a load.
fn demote_results(body: &mut Body, headers: &[Block], slots: &mut Vec<Value>) {
    let mut homes: Vec<Option<(Block, Option<Value>)>> = vec![None; body.values.len()];
    for &header in headers {
        body[header].insts.iter().for_each(|inst| homes[inst.index()] = Some((header, None)));
    }
    let mut at_ends = Vec::new();
    for block in body.block_ids() {
        for inst in std::mem::take(&mut body[block].insts) {
            for index in 0..body[inst].args.len() {
                let value = body[inst].args[index];
                let edge = if let Op::Phi(blocks) = &body[inst].op { Some(blocks[index]) } else { None };
                let Some((home, slot)) = &mut homes[value.index()] else { continue };
                if *home == edge.unwrap_or(block) {
                    continue;
                }
                let slot = *slot.get_or_insert_with(|| {
                    let slot = new_slot(body, body[value].ty, slots);
                    at_ends.push((*home, body.add(Inst::new(Op::Store(ACCESS), Type::Void, &[value, slot]))));
                    slot
                });
                let load = body.add(Inst::new(Op::Load(ACCESS), body[value].ty, &[slot]));
                match edge {
                    Some(from) => at_ends.push((from, load)),
                    None => body[block].insts.push(load),
                }
                body[inst].args[index] = load;
            }
            body[block].insts.push(inst);
        }
    }
    for (block, inst) in at_ends {
        insert_before_terminator(body, block, inst);
    }
}

fn copy_block(body: &mut Body, block: Block, copies: &mut [Option<Value>]) -> Block {
    let copy = body.add_block();
    for original in body[block].insts.clone() {
        let mut inst = duplicate(&body[original]);
        inst.args.iter_mut().for_each(|arg| *arg = copies[arg.index()].unwrap_or(*arg));
        let value = body.add(inst);
        body[copy].insts.push(value);
        copies[original.index()] = Some(value);
    }
    copy
}

//! Spells out short loops of a known length.
//!
//! A front end fills and reads small matrices and arrays in such loops. Once the indices are constants, those can
//! leave memory.

use super::find_loops;
use crate::edit::{duplicate, is_long, phi_count, redefine, terminator};
use crate::rewrite::fold::{all_ones, compare};
use lanec_ir::cfg::{Cfg, Loops};
use lanec_ir::{BinaryOp, Block, Body, Op, Value};

/// The most instructions that a loop may become.
const MAX_SIZE: usize = 160;
/// The same for one that indexes a stack slot or a vector.
const MAX_INDEXING_SIZE: usize = 1200;

/// One that is left only at the bottom.
struct Candidate {
    /// In reverse postorder: the header first and the latch last.
    blocks: Vec<Block>,
    entry: Block,
}

/// Gives whether any loop changed. `budget` is how many instructions may yet be added to the function.
pub fn unroll(body: &mut Body, cfg: &Cfg, budget: &mut usize) -> bool {
    let Some(loops) = find_loops(cfg) else { return false };
    let mut copies = Vec::new();
    for candidate in candidates(body, cfg, &loops) {
        let insts = || candidate.blocks.iter().flat_map(|&block| &body[block].insts).copied();
        let limit = if insts().any(|inst| indexes_local(body, inst)) { MAX_INDEXING_SIZE } else { MAX_SIZE };
        let size = insts().count();
        if insts().all(|inst| is_light(body, inst))
            && let Some(trips) = trip_count(body, &candidate, limit.min(*budget) / size)
        {
            *budget -= trips * size;
            copies.resize(body.values.len(), None);
            spell_out(body, &candidate, trips, &mut copies);
        }
    }
    !copies.is_empty()
}

fn candidates(body: &Body, cfg: &Cfg, loops: &Loops) -> Vec<Candidate> {
    let mut members = vec![Vec::new(); body.blocks.len()];
    for &block in &cfg.order {
        members[loops.innermost(block).unwrap_or(Block(0)).index()].push(block);
    }
    let candidate = |blocks: Vec<Block>| {
        let (&header, (&last, rest)) = (blocks.first()?, blocks.split_last()?);
        let &[entry, latch] = cfg.predecessors(header) else { return None };
        let goes_on = |from: Block, to: Block| loops.innermost(to) == Some(header) && cfg.rank(to) > cfg.rank(from);
        let is_straight = rest.iter().all(|&from| body.successors(from).iter().all(|&to| goes_on(from, to)));
        let leaves = |to: &Block| !loops.contains(header, *to);
        (latch == last && is_straight && body.successors(latch).iter().any(leaves))
            .then_some(Candidate { blocks, entry })
    };
    members.into_iter().skip(1).filter_map(candidate).collect()
}

fn indexes_local(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    let varies = |index: &Value| body.constant(*index).is_none();
    match inst.op {
        Op::ExtractElement | Op::InsertElement => inst.args.last().is_some_and(varies),
        Op::Gep(_) => matches!(body[inst.args[0]].op, Op::Alloca { .. }) && inst.args[1..].iter().any(varies),
        _ => false,
    }
}

/// Work on whole matrices outweighs its loop, and copies of it only cost time to compile.
fn is_light(body: &Body, value: Value) -> bool {
    match &body[value].op {
        Op::Call(_) | Op::Alloca { .. } | Op::Switch(_) => false,
        Op::Intrinsic(intrinsic) if intrinsic.name().starts_with("matrix.") => false,
        Op::Phi(_) | Op::InsertElement => true,
        _ => !is_long(body[value].ty),
    }
}

fn incoming(body: &Body, phi: Value, from: Block) -> Option<Value> {
    let Op::Phi(blocks) = &body[phi].op else { return None };
    Some(body[phi].args[blocks.iter().position(|&block| block == from)?])
}

/// Runs the loop's counter, for at most `limit` trips.
fn trip_count(body: &Body, candidate: &Candidate, limit: usize) -> Option<usize> {
    let (header, latch) = (candidate.blocks[0], *candidate.blocks.last()?);
    let branch = &body[terminator(body, latch)];
    let (Op::Branch(targets), test) = (&branch.op, &body[*branch.args.first()?]) else { return None };
    let Op::ICmp(predicate) = test.op else { return None };
    let as_sum = |value: Value| match body[value].op {
        Op::Binary(BinaryOp::Add) => Some((body[value].args[0], body.splat(body[value].args[1])?)),
        _ => Some((value, 0)),
    };
    let ((phi, lead), bound) = (as_sum(test.args[0])?, body.splat(test.args[1])?);
    let ty = body[phi].ty;
    if !body[header].insts.contains(&phi) || ty.bits() > 64 {
        return None;
    }
    let start = body.splat(incoming(body, phi, candidate.entry)?)?;
    let (_, step) = as_sum(incoming(body, phi, latch)?).filter(|sum| sum.0 == phi)?;
    (1..=limit).find(|&trips| {
        let tested = start.wrapping_add(step.wrapping_mul(trips as u64 - 1)).wrapping_add(lead) & all_ones(ty);
        compare(predicate, ty, tested, bound) != (targets[0] == header)
    })
}

/// The loop itself becomes the last trip, so that what follows needs no change.
fn spell_out(body: &mut Body, candidate: &Candidate, trips: usize, copies: &mut [Option<Value>]) {
    let (blocks, header) = (&candidate.blocks, candidate.blocks[0]);
    let latch = blocks[blocks.len() - 1];
    let phis: Vec<Value> = body[header].insts[..phi_count(body, header)].into();
    let arrivals = |body: &Body, from: Block| -> Vec<Value> {
        phis.iter().map(|&phi| incoming(body, phi, from).expect("a phi has a value for each edge")).collect()
    };
    // An earlier loop's last trip kept its blocks, so `entry` still leads here.
    let (mut previous, mut current, carried) =
        (candidate.entry, arrivals(body, candidate.entry), arrivals(body, latch));
    for _ in 1..trips {
        let first = body.blocks.len();
        let moved = |block: &mut Block| {
            *block = blocks.iter().position(|own| own == block).map_or(*block, |place| Block::new(first + place));
        };
        let last = terminator(body, previous);
        body[last].op.successors_mut().iter_mut().filter(|to| **to == header).for_each(moved);
        phis.iter().zip(&current).for_each(|(phi, &value)| copies[phi.index()] = Some(value));
        for &block in blocks {
            previous = body.add_block();
            for position in if block == header { phis.len() } else { 0 }..body[block].insts.len() {
                let original = body[block].insts[position];
                let mut inst = duplicate(&body[original]);
                inst.args.iter_mut().for_each(|arg| *arg = copies[arg.index()].unwrap_or(*arg));
                match &mut inst.op {
                    Op::Phi(sources) => sources.iter_mut().for_each(moved),
                    op => op.successors_mut().iter_mut().for_each(moved),
                }
                let copy = body.add(inst);
                body[previous].insts.push(copy);
                copies[original.index()] = Some(copy);
            }
        }
        let last = terminator(body, previous);
        redefine(&mut body[last], Op::Jump(header), &[]);
        current = carried.iter().map(|&value| copies[value.index()].unwrap_or(value)).collect();
    }
    blocks.iter().flat_map(|&block| &body[block].insts).for_each(|inst| copies[inst.index()] = None);
    for (&phi, value) in phis.iter().zip(current) {
        redefine(&mut body[phi], Op::Phi(vec![previous]), &[value]);
    }
    let exit = *body.successors(latch).iter().find(|&&to| to != header).expect("the latch leaves the loop");
    let last = terminator(body, latch);
    redefine(&mut body[last], Op::Jump(exit), &[]);
}

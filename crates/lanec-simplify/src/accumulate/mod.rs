//! Regroups the integer reductions of vectorised loops, so that narrow data fills whole registers.
//!
//! A vectoriser sizes a loop by its widest lanes and then repeats the body, so a sum of bytes reads eight of them at
//! a time into each of four accumulators. Only the total of all lanes is ever seen. So the repeats can be packed side
//! by side into one operation, and neighbouring lanes can be added before they are widened.

mod pack;
mod partial;

use crate::edit::{Replacements, lane_bits, phi_count, redefine};
use lanec_ir::{BinaryOp, Block, Body, Builder, CastOp, Flags, Inst, Intrinsic, Module, Op, Type, Value};
use lanec_loops::alias::{Aliases, Footprint};
use lanec_target::{Arch, Target};
use pack::Packer;
use smallvec::SmallVec;

/// The most accumulators of one reduction, and the most terms that one of them takes in a trip.
const MAX_ACCUMULATORS: usize = 16;
const MAX_TERMS: usize = 8;

type Values = SmallVec<[Value; 8]>;

/// How a reduction combines two vectors.
fn step_of(op: &Op) -> Option<Op> {
    use Intrinsic::*;
    match op {
        Op::Intrinsic(
            reduction @ (ReduceAdd | ReduceAnd | ReduceOr | ReduceXor | ReduceSMin | ReduceSMax | ReduceUMin
            | ReduceUMax),
        ) => reduction.reduction_step(),
        _ => None,
    }
}

/// A phi of a loop of one block, which takes in some terms on each trip and is otherwise unused until the loop ends.
struct Accumulator {
    start: Value,
    terms: Values,
    /// Its value at the end of a trip.
    last: Value,
}

/// A reduction of the accumulators of one loop, and perhaps of other vectors.
struct Reduction {
    total: Value,
    step: Op,
    /// The steps between the accumulators and `total`.
    tree: Values,
    entry: Block,
    block: Block,
    accumulators: Vec<Accumulator>,
}

struct Finder<'a> {
    body: &'a Body,
    uses: Vec<u32>,
    homes: Vec<Block>,
    /// For each value, the phi of its block that it feeds over the back edge.
    carriers: Vec<Option<Value>>,
}

pub fn has_work(body: &Body) -> bool {
    body.insts().any(|inst| step_of(&body[inst].op).is_some())
}

/// Gives whether anything changed; what was replaced, or built in vain, is then left unused.
pub fn regroup(target: &Target, module: &mut Module, function: usize, body: &mut Body) -> bool {
    let finder = Finder::new(body);
    let aliases = Aliases::new(module, &module.functions[function].signature, body);
    let only_reads: Vec<bool> = (body.blocks.iter())
        .map(|block| block.insts.iter().all(|&inst| aliases.writes(body, inst) == Footprint::Nothing))
        .collect();
    let reductions: Vec<Reduction> = body.insts().filter_map(|inst| finder.reduction(inst)).collect();
    let (homes, known) = (finder.homes, body.values.len());
    let mut finished = Vec::new();
    for reduction in reductions {
        let end = body[reduction.block].insts.pop();
        let may_pack = only_reads[reduction.block.index()];
        let builder = Builder { at: body[reduction.total].at, body, block: reduction.block };
        let sum = accumulate(&mut Packer::new(module, builder, &homes), &reduction, target, may_pack);
        body[reduction.block].insts.extend(end);
        finished.extend(sum.map(|sum| (reduction, sum)));
    }
    finish(body, &finished);
    if target.arch == Arch::X86 {
        sum_terms_directly(target, module, body);
    }
    body.values.len() > known
}

impl<'a> Finder<'a> {
    fn new(body: &'a Body) -> Self {
        let (mut homes, mut carriers) = (vec![Block(0); body.values.len()], vec![None; body.values.len()]);
        for block in body.block_ids() {
            for &inst in &body[block].insts {
                homes[inst.index()] = block;
                if let Op::Phi(sources) = &body[inst].op
                    && let (2, Some(back)) = (sources.len(), sources.iter().position(|&from| from == block))
                {
                    carriers[body[inst].args[back].index()] = Some(inst);
                }
            }
        }
        Self { body, uses: body.use_counts(), homes, carriers }
    }

    fn reduction(&self, total: Value) -> Option<Reduction> {
        let step =
            step_of(&self.body[total].op).filter(|_| matches!(lane_bits(self.body[total].ty), 8 | 16 | 32 | 64))?;
        let (mut tree, mut work) = (Values::from_slice(&[total]), Values::from_slice(&self.body[total].args));
        let (mut accumulators, mut place) = (Vec::new(), None);
        while let Some(value) = work.pop().filter(|_| tree.len() <= 2 * MAX_ACCUMULATORS) {
            let home = self.homes[value.index()];
            if home == self.homes[total.index()] {
                if self.body[value].op == step && self.uses[value.index()] == 1 {
                    tree.push(value);
                    work.extend_from_slice(&self.body[value].args);
                }
            } else if let Some((entry, accumulator)) = self.accumulator(value, &step)
                && *place.get_or_insert((entry, home)) == (entry, home)
            {
                accumulators.push(accumulator);
            }
        }
        // The order of the instructions is that of the addresses.
        accumulators.sort_unstable_by_key(|accumulator| accumulator.last);
        place.map(|(entry, block)| Reduction { total, step, tree, entry, block, accumulators })
    }

    fn accumulator(&self, last: Value, step: &Op) -> Option<(Block, Accumulator)> {
        let (phi, block) = (self.carriers[last.index()]?, self.homes[last.index()]);
        let Op::Phi(sources) = &self.body[phi].op else { return None };
        let entering = sources.iter().position(|&from| from != block)?;
        let (mut terms, mut work, mut has_phi) = (Values::new(), Values::from_slice(&[last]), false);
        while let Some(value) = work.pop() {
            let is_private = self.uses[value.index()] == 1 + u32::from(value == last);
            if value == phi {
                has_phi = is_private;
            } else if is_private && self.body[value].op == *step && self.homes[value.index()] == block {
                work.extend_from_slice(&self.body[value].args);
            } else {
                terms.push(value);
            }
            if terms.len() + work.len() > MAX_TERMS + 1 {
                return None;
            }
        }
        terms.sort_unstable();
        let accumulator = Accumulator { start: self.body[phi].args[entering], terms, last };
        (has_phi && self.homes[phi.index()] == block && last != phi).then_some((sources[entering], accumulator))
    }
}

/// Builds one new accumulator for all the terms, if that is better, and gives its value at the end of a trip.
fn accumulate(packer: &mut Packer, reduction: &Reduction, target: &Target, may_pack: bool) -> Option<Value> {
    let (accumulators, step) = (&reduction.accumulators, &reduction.step);
    let (ty, count) = (packer.builder.ty(accumulators[0].last), accumulators[0].terms.len());
    if accumulators.iter().any(|accumulator| accumulator.terms.len() != count) {
        return None;
    }
    let rows: Vec<Values> =
        (0..count).map(|row| accumulators.iter().map(|column| column.terms[row]).collect()).collect();
    let register_bits = u64::from(target.vector_bytes()) * 8;
    let packs = may_pack
        && accumulators.len() > 1
        && (accumulators.len() as u32 * ty.lanes()).is_power_of_two()
        && rows.iter().all(|row| packer.can_pack(row))
        && packer.shortest_load_bits < register_bits;
    let terms: Vec<Value> = if packs {
        rows.iter().map(|row| packer.pack(row)).collect()
    } else {
        rows.iter().flatten().copied().collect()
    };
    let sums = if *step == Op::Binary(BinaryOp::Add) { partial::partial_sums(packer, &terms, target) } else { None };
    let pieces = sums.or((packs && ty.bits() < register_bits).then_some(terms))?;
    let builder = &mut packer.builder;
    let (wide, combined) = (builder.ty(pieces[0]), combine(builder, step, pieces));
    let start = builder.bits(wide, identity(step, wide));
    let phi = builder.body.add(Inst { at: builder.at, ..Inst::new(Op::Phi(Vec::new()), wide, &[]) });
    let place = phi_count(builder.body, reduction.block);
    builder.body[reduction.block].insts.insert(place, phi);
    let last = builder.emit(step.clone(), wide, Flags::empty(), &[phi, combined]);
    builder.add_incoming(phi, reduction.entry, start);
    builder.add_incoming(phi, reduction.block, last);
    Some(last)
}

fn combine(builder: &mut Builder, step: &Op, mut pieces: Vec<Value>) -> Value {
    while pieces.len() > 1 {
        let combine = |pair: &[Value]| match pair {
            [only] => *only,
            pair => builder.emit(step.clone(), builder.ty(pair[0]), Flags::empty(), pair),
        };
        pieces = pieces.chunks(2).map(combine).collect();
    }
    pieces[0]
}

/// The reduction `op` of a vector whose lanes may be wider than `ty`.
fn reduce(builder: &mut Builder, op: Op, vector: Value, ty: Type) -> Value {
    let lane = Type::Scalar(builder.ty(vector).element().expect("a vector"));
    let total = builder.emit(op, lane, Flags::empty(), &[vector]);
    if lane == ty { total } else { builder.cast(CastOp::Trunc, total, ty) }
}

/// Totals of widened terms with no accumulator between. NEON has instructions for these as they are.
fn sum_terms_directly(target: &Target, module: &mut Module, body: &mut Body) {
    let (uses, mut replacements) = (body.use_counts(), Replacements::default());
    for block in body.block_ids() {
        for inst in std::mem::take(&mut body[block].insts) {
            body[block].insts.push(inst);
            if body[inst].op != Op::Intrinsic(Intrinsic::ReduceAdd) || lane_bits(body[inst].ty) > 64 {
                continue;
            }
            let (mut terms, mut work) = (Vec::new(), Values::from_slice(&body[inst].args));
            while let Some(value) = work.pop() {
                let is_step = body[value].op == Op::Binary(BinaryOp::Add) && uses[value.index()] == 1;
                if is_step { work.extend_from_slice(&body[value].args) } else { terms.push(value) }
            }
            let (ty, mut packer) =
                (body[inst].ty, Packer::new(module, Builder { at: body[inst].at, body, block }, &[]));
            if let Some(sums) = partial::partial_sums(&mut packer, &terms, target) {
                let sum = combine(&mut packer.builder, &Op::Binary(BinaryOp::Add), sums);
                replacements.set(inst, reduce(&mut packer.builder, Op::Intrinsic(Intrinsic::ReduceAdd), sum, ty));
            }
        }
    }
    replacements.apply(body);
}

fn identity(step: &Op, ty: Type) -> u64 {
    let top = 1 << (lane_bits(ty) - 1);
    match step {
        Op::Binary(BinaryOp::And) | Op::Intrinsic(Intrinsic::UMin) => u64::MAX,
        Op::Intrinsic(Intrinsic::SMin) => top - 1,
        Op::Intrinsic(Intrinsic::SMax) => top,
        _ => 0,
    }
}

/// Each total becomes that of the accumulators' first values, combined with that of the new accumulator.
fn finish(body: &mut Body, finished: &[(Reduction, Value)]) {
    if finished.is_empty() {
        return;
    }
    let mut replacements = Replacements::default();
    let mut pending = finished.iter().peekable();
    for block in body.block_ids() {
        for inst in std::mem::take(&mut body[block].insts) {
            body[block].insts.push(inst);
            let Some((reduction, sum)) = pending.next_if(|(reduction, _)| reduction.total == inst) else { continue };
            for &node in &reduction.tree {
                body[node].flags = Flags::empty();
            }
            for accumulator in &reduction.accumulators {
                replacements.set(accumulator.last, accumulator.start);
            }
            let (op, ty) = (body[inst].op.clone(), body[inst].ty);
            let args = body[inst].args.clone();
            let mut builder = Builder { at: body[inst].at, body, block };
            builder.body[block].insts.pop();
            let before = builder.emit(op.clone(), ty, Flags::empty(), &args);
            let added = reduce(&mut builder, op, *sum, ty);
            redefine(&mut body[inst], reduction.step.clone(), &[before, added]);
            body[block].insts.push(inst);
        }
    }
    replacements.apply(body);
}

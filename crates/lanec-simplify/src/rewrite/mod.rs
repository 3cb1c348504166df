//! One forward walk that folds constants, applies identities, recognises idioms and shares common subexpressions.
//!
//! Blocks are visited in reverse postorder, so an instruction's arguments are already in their final form. A rule
//! gives the value to use instead, and builds what it needs with [`Rewriter::make`], which applies the rules again.

mod aggregates;
mod carried;
mod casts;
mod floats;
pub mod fold;
mod integers;
mod library;
mod memory;
mod narrow;
mod options;
mod phis;
mod precision;
mod reductions;
mod selects;
mod totals;

use crate::edit::{is_pure, phi_count, redefine, terminator};
use lanec_ir::cfg::Cfg;
use lanec_ir::{
    BinaryOp, Block, Body, Callee, CastOp, Constant, Flags, Inst, Intrinsic, Module, Op, Position, Signature, Type,
    Value,
};
use lanec_loops::Nest;
use lanec_loops::alias::Aliases;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// How deeply rules may trigger rules.
const MAX_DEPTH: u32 = 12;

#[derive(Clone, Copy, Default)]
struct Fact {
    /// What stands for the value, once it has been visited.
    outcome: Option<Value>,
    /// Roughly how often it is used. It only ever decides whether a rule pays.
    uses: u32,
    home: u32,
    /// For a condition, the latest blocks that are reached only if it fails, and only if it holds.
    decided_in: [Option<Block>; 2],
}

struct Rewriter<'a> {
    module: &'a Module,
    signature: &'a Signature,
    body: &'a mut Body,
    cfg: &'a Cfg,
    nest: &'a Nest,
    /// `None` if the function has no load.
    aliases: Option<Aliases<'a>>,
    facts: Vec<Fact>,
    /// The latest pure instruction or constant with each hash.
    seen: FxHashMap<u64, Value>,
    contents: memory::Contents,
    block: Block,
    at: Position,
    depth: u32,
    removed_edge: bool,
}

/// Gives whether an edge was removed. Every block must be reachable. Replaced instructions' operands are left unused.
pub fn rewrite(module: &Module, signature: &Signature, body: &mut Body, nest: &Nest) -> bool {
    let cfg = &nest.cfg;
    let mut facts = vec![Fact::default(); body.values.len()];
    let mut has_loads = false;
    for inst in body.insts() {
        has_loads |= matches!(body[inst].op, Op::Load(_));
        body[inst].args.iter().for_each(|arg| facts[arg.index()].uses += 1);
    }
    let mut rewriter = Rewriter {
        aliases: has_loads.then(|| Aliases::new(module, signature, body)),
        seen: FxHashMap::with_capacity_and_hasher(facts.len(), FxBuildHasher),
        contents: memory::Contents::default(),

        module,
        signature,
        body,
        cfg,
        nest,
        facts,
        block: Block(0),
        at: Position::NONE,
        depth: 0,
        removed_edge: false,
    };
    let mut at_ends = vec![memory::Contents::default(); cfg.order.len() - 1];
    for (rank, &block) in cfg.order.iter().enumerate() {
        if let [first, others @ ..] = cfg.predecessors(block)
            && others.last().is_none_or(|&last| (cfg.rank(last) as usize) < rank)
        {
            rewriter.contents = at_ends[cfg.rank(*first) as usize].clone();
            others.iter().for_each(|&other| rewriter.contents.meet(&at_ends[cfg.rank(other) as usize]));
        }
        rewriter.rewrite_block(block);
        if let Some(at_end) = at_ends.get_mut(rank) {
            *at_end = std::mem::take(&mut rewriter.contents).for_next_block();
        }
    }
    // Arguments that arrive over back edges were not known yet.
    for &block in &cfg.order[1..] {
        rewriter.block = block;
        for position in 0..phi_count(rewriter.body, block) {
            rewriter.resolve_arguments(rewriter.body[block].insts[position]);
        }
    }
    rewriter.removed_edge
}

impl Rewriter<'_> {
    fn rewrite_block(&mut self, block: Block) {
        self.block = block;
        self.note_condition();
        let room = Vec::with_capacity(self.body[block].insts.len());
        for inst in std::mem::replace(&mut self.body[block].insts, room) {
            self.at = self.body[inst].at;
            self.resolve_arguments(inst);
            let outcome = self.visit(inst);
            self.facts[inst.index()].outcome = Some(outcome);
            if outcome != inst {
                let uses = self.facts[inst.index()].uses;
                let fact = &mut self.facts[outcome.index()];
                fact.uses = fact.uses.saturating_add(uses);
            }
        }
        // Clang goes on after a trap, which would keep a failed check inside its loop.
        if let [.., before, last] = self.body[block].insts[..]
            && matches!(self.body[before].op, Op::Intrinsic(Intrinsic::Trap | Intrinsic::UbsanTrap))
            && matches!(self.body[last].op, Op::Jump(_))
        {
            redefine(&mut self.body[last], Op::Unreachable, &[]);
            self.removed_edge = true;
        }
    }

    fn note_condition(&mut self) {
        let &[from] = self.cfg.predecessors(self.block) else { return };
        let branch = &self.body[terminator(self.body, from)];
        if let Op::Branch([taken, _]) = branch.op {
            let unfrozen = self.made_by(Op::Freeze, branch.args[0]).map(|[condition]| condition);
            for condition in unfrozen.into_iter().chain([branch.args[0]]) {
                self.facts[condition.index()].decided_in[usize::from(taken == self.block)] = Some(self.block);
            }
        }
    }

    /// The bits of a condition that is a constant, or that a branch on the way here has tested.
    fn known_truth(&self, condition: Value) -> Option<u64> {
        self.truth_in(condition, self.block)
    }

    fn truth_in(&self, condition: Value, here: Block) -> Option<u64> {
        let is_above = |block: &Option<Block>| block.is_some_and(|block| self.cfg.dominates(block, here));
        let decided = || self.facts[condition.index()].decided_in.iter().position(is_above).map(|truth| truth as u64);
        self.bits(condition).or_else(decided)
    }

    fn resolve_arguments(&mut self, inst: Value) {
        for index in 0..self.body[inst].args.len() {
            let arg = self.body[inst].args[index];
            self.body[inst].args[index] = match self.facts[arg.index()].outcome {
                Some(mut outcome) => {
                    let (block, to) = match &self.body[inst].op {
                        Op::Phi(sources) => (sources[index], Some(self.block)),
                        _ => (self.block, None),
                    };
                    while let Some(arm) = self.arm_taken(outcome, block, to) {
                        outcome = arm;
                        self.facts[arm.index()].uses = self.facts[arm.index()].uses.saturating_add(1);
                    }
                    outcome
                }
                None if matches!(self.body[arg].op, Op::Constant(_)) => self.intern(arg),
                None => arg,
            };
        }
    }

    /// Makes equal constants one value, with equal lanes spelled once.
    fn intern(&mut self, value: Value) -> Value {
        let Inst { op: Op::Constant(constant), ty, .. } = &mut self.body[value] else { return value };
        if let (Constant::Members(lanes), true) = (&*constant, ty.is_vector())
            && let Some(first @ Constant::Bits(_)) = lanes.first()
            && lanes.iter().all(|lane| lane == first)
        {
            *constant = first.clone();
        }
        let shared = self.shared(value);
        self.facts[value.index()].outcome = Some(shared);
        shared
    }

    /// An equal value that is available here, or else this one, which is remembered.
    fn shared(&mut self, value: Value) -> Value {
        let key = |inst: &'_ Inst| (inst.ty, inst.flags);
        let inst = &self.body[value];
        let entry = self.seen.entry(FxBuildHasher.hash_one((&inst.op, key(inst), &inst.args[..]))).or_insert(value);
        let earlier = &self.body[*entry];
        let is_equal =
            *entry != value && earlier.op == inst.op && key(earlier) == key(inst) && earlier.args == inst.args;
        if !is_equal || !self.cfg.dominates(Block(self.facts[entry.index()].home), self.block) {
            *entry = value;
        }
        *entry
    }

    /// The value of such an instruction without flags, if one is available here.
    fn existing(&self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        let &value = self.seen.get(&FxBuildHasher.hash_one((op, (ty, Flags::empty()), args)))?;
        let inst = &self.body[value];
        let is_equal = inst.op == *op && inst.ty == ty && *inst.args == *args;
        (is_equal && self.cfg.dominates(Block(self.facts[value.index()].home), self.block)).then_some(value)
    }

    /// Gives what stands for the instruction, and appends it to the block if that is itself.
    fn visit(&mut self, value: Value) -> Value {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            let simpler = self.simpler(value);
            self.depth -= 1;
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        self.facts[value.index()].home = self.block.0;
        if is_pure(&self.body[value].op) {
            let shared = self.shared(value);
            if shared != value {
                return shared;
            }
        } else {
            self.note_access(value);
        }
        self.body[self.block].insts.push(value);
        value
    }

    /// An instruction without a result that gives itself is deleted.
    fn simpler(&mut self, value: Value) -> Option<Value> {
        use Intrinsic::*;
        if let Some(constant) = self.fold(value) {
            return Some(constant);
        }
        if let Some(moved) = self.operation_before_permutation(value) {
            return Some(moved);
        }
        match self.body[value].op {
            Op::Binary(op) => {
                if op.is_commutative() && self.is_constant(self.arg(value, 0)) {
                    self.body[value].args.swap(0, 1);
                }
                let simpler =
                    if self.ty(value).is_float() { self.float_binary(op, value) } else { self.int_binary(op, value) };
                simpler.or_else(|| self.reduction_ending_in_scalars(value)).or_else(|| self.sum_of_totals(value))
            }
            Op::FNeg => self.negation(value),
            Op::Cast(op) => self.cast(op, value),
            Op::ICmp(predicate) => self.int_compare(predicate, value),
            Op::FCmp(_) | Op::Intrinsic(FAbs | Floor | Ceil | Trunc | Rint | NearbyInt | Round) => {
                self.exact_in_single(value)
            }
            Op::Select => self.select(value),
            Op::ExtractElement => self.extract_element(value),
            Op::InsertElement => self.insert_element(value),
            Op::Shuffle(_) => self.shuffle(value).or_else(|| self.field_of_arithmetic(value)),
            Op::ExtractValue(_) => self.extract_value(value),
            Op::Gep(_) => {
                self.narrow_indices(value);
                let (&base, indices) = self.body[value].args.split_first()?;
                (self.ty(base) == self.ty(value) && indices.iter().all(|&index| self.is(index, 0))).then_some(base)
            }
            Op::Load(_) => self.load(value),
            Op::Store(_) => self.store(value),
            Op::Phi(_) => self.phi(value),
            Op::Splat => self.bits(self.arg(value, 0)).map(|bits| self.make_bits(self.ty(value), bits)),
            Op::Call(Callee::Symbol(callee)) => self.library_call(value, callee),
            Op::Call(Callee::Indirect) => {
                self.name_callee(value);
                None
            }
            Op::Intrinsic(LifetimeStart) if self.starts_array_anew(value) => None,
            Op::Intrinsic(LifetimeStart | LifetimeEnd | Assume | NoAliasScope) => Some(value),
            Op::Intrinsic(MemSet) if self.is(self.arg(value, 3), 0) => {
                self.body.constant(self.arg(value, 1)).is_some_and(Constant::is_undefined).then_some(value)
            }
            Op::Intrinsic(IsConstant) => Some(self.make_bits(Type::I1, 0)),
            Op::Intrinsic(Expect) => Some(self.arg(value, 0)),
            Op::Intrinsic(Fma | FMulAdd) => self.multiply_add(value),
            Op::Intrinsic(intrinsic @ (SMin | SMax | UMin | UMax)) => {
                self.min_max(intrinsic, value).or_else(|| self.reduction_ending_in_scalars(value))
            }
            Op::Intrinsic(MinNum | MaxNum) => self.reduction_ending_in_scalars(value),
            Op::Intrinsic(ReduceAdd | ReduceXor) if self.is(self.arg(value, 0), 0) => {
                Some(self.make_bits(self.ty(value), 0))
            }
            Op::Intrinsic(ReduceAdd) => self.total_with_start(value),
            Op::Intrinsic(ReduceAnd | ReduceOr | ReduceSMin | ReduceSMax | ReduceUMin | ReduceUMax) => {
                self.splatted(self.arg(value, 0))
            }
            Op::Intrinsic(Abs) => self.narrow_distance(value),
            Op::Branch(_) | Op::Switch(_) => {
                self.simplify_branch(value);
                None
            }
            _ => None,
        }
    }

    /// Such a marker shows the vectoriser that each trip of a loop could have an array of its own.
    fn starts_array_anew(&self, marker: Value) -> bool {
        let is_array = |&slot: &Value| matches!(self.body[slot].op, Op::Alloca { allocated: Type::Compound(_), .. });
        self.nest.innermost(self.block).is_some() && self.body[marker].args.last().is_some_and(is_array)
    }

    fn simplify_branch(&mut self, branch: Value) {
        let (inst, selector) = (&self.body[branch], self.arg(branch, 0));
        let taken = match (&inst.op, self.known_truth(selector)) {
            (Op::Branch(blocks), Some(bits)) => blocks[usize::from(bits == 0)],
            (Op::Branch([first, second]), None) if first == second => *first,
            (&Op::Branch([first, second]), None) => {
                if let Some(opposite) = self.complemented(selector) {
                    // Weights would now be the wrong way round.
                    if self.body[branch].attachment("prof").is_none() {
                        self.body[branch].op = Op::Branch([second, first]);
                        self.body[branch].args[0] = opposite;
                    }
                }
                return;
            }
            (Op::Switch(blocks), Some(bits)) => {
                blocks[inst.args[1..].iter().position(|&case| self.is(case, bits)).map_or(0, |case| case + 1)]
            }
            _ => return,
        };
        redefine(&mut self.body[branch], Op::Jump(taken), &[]);
        self.removed_edge = true;
    }

    fn make(&mut self, op: Op, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let value = self.body.add(Inst { flags, at: self.at, ..Inst::new(op, ty, args) });
        self.facts.push(Fact { outcome: Some(value), ..Fact::default() });
        self.visit(value)
    }

    fn make_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.make(Op::Binary(op), self.ty(left), Flags::empty(), &[left, right])
    }

    fn make_cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        if self.ty(value) == to { value } else { self.make(Op::Cast(op), to, Flags::empty(), &[value]) }
    }

    /// For intrinsics that give the type of their first argument.
    fn make_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.make(Op::Intrinsic(intrinsic), self.ty(args[0]), Flags::empty(), args)
    }

    fn make_constant(&mut self, ty: Type, constant: Constant) -> Value {
        let value = self.body.add_constant(ty, constant);
        self.facts.push(Fact::default());
        self.intern(value)
    }

    /// Bits past the lane's width are dropped.
    fn make_bits(&mut self, ty: Type, bits: u64) -> Value {
        self.make_constant(ty, Constant::Bits(bits & fold::all_ones(ty)))
    }

    fn ty(&self, value: Value) -> Type {
        self.body[value].ty
    }

    fn arg(&self, value: Value, index: usize) -> Value {
        self.body[value].args[index]
    }

    fn args<const N: usize>(&self, value: Value) -> [Value; N] {
        std::array::from_fn(|index| self.arg(value, index))
    }

    /// The first arguments of a value, if this operation makes it.
    fn made_by<const N: usize>(&self, op: Op, value: Value) -> Option<[Value; N]> {
        (self.body[value].op == op).then(|| self.args(value))
    }

    fn binary(&self, op: BinaryOp, value: Value) -> Option<[Value; 2]> {
        self.made_by(Op::Binary(op), value)
    }

    fn is_constant(&self, value: Value) -> bool {
        self.body.constant(value).is_some()
    }

    /// The bits that every lane of a constant has, for lanes of up to 64 bits.
    fn bits(&self, value: Value) -> Option<u64> {
        let &Constant::Bits(bits) = self.body.constant(value)? else { return None };
        (crate::edit::lane_bits(self.ty(value)) <= 64).then_some(bits)
    }

    /// The same, sign-extended.
    fn signed(&self, value: Value) -> Option<i64> {
        Some(fold::signed(self.bits(value)?, self.ty(value)))
    }

    fn is(&self, value: Value, bits: u64) -> bool {
        self.bits(value) == Some(bits)
    }

    fn is_all_ones(&self, value: Value) -> bool {
        self.signed(value) == Some(-1)
    }

    fn is_used_once(&self, value: Value) -> bool {
        self.facts[value.index()].uses <= 1
    }

    /// `x`, for `xor x, -1`.
    fn complemented(&self, value: Value) -> Option<Value> {
        self.binary(BinaryOp::Xor, value).filter(|args| self.is_all_ones(args[1])).map(|args| args[0])
    }
}

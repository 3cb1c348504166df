//! Clean-ups and loop work on legalised code.
//!
//! The IR above has had its folding, sharing and hoisting. What is left is what only shows in registers: addresses,
//! induction variables, the invariant parts of expansions, and the order of the parts of long vectors. A tile that the
//! planner fitted to the registers passes through unchanged, since nothing here raises pressure past the machine's.

mod addresses;
mod branches;
mod exits;
mod flow;
mod hoist;
mod induction;
mod inner_loop;
mod pressure;
mod schedule;
mod sink;
mod sum;

use crate::{Binary, Block, Class, Function, Inst, Op, Ty, Value};
use lanec_target::{Arch, Target};
use std::ops::Index;

/// The home of constants.
const NOWHERE: Block = Block(u32::MAX);

/// Rewrites a function into a faster one with the same meaning.
pub fn optimize(function: &mut Function, target: &Target) {
    let cfg = (function.blocks.len() > 1).then(|| flow::tidy(function));
    let mut code = Editor { function, target, homes: Vec::new(), uses: Vec::new(), counts: Vec::new(), is_stale: true };
    code.sweep();
    let mut loops = cfg.as_ref().map_or_else(Vec::new, |cfg| inner_loop::find(&code, cfg));
    if let Some(cfg) = &cfg {
        loops.iter().for_each(|inner| sink::sink(&mut code, cfg, inner));
    }
    for inner in &mut loops {
        hoist::hoist(&mut code, inner);
        induction::reduce_strength(&mut code, inner);
        inner.place_setup(&mut code);
    }
    addresses::expose_offsets(&mut code, &loops);
    code.sweep();
    for inner in &mut loops {
        exits::tighten(&mut code, inner);
        inner.place_setup(&mut code);
    }
    flow::localize_conditions(&mut code);
    code.sweep();
    schedule::relieve_pressure(&mut code, &loops);
    for inner in &loops {
        exits::spare_copies(&mut code, inner);
        // This comes last, as it splits the loop's blocks.
        branches::prefer_branches(&mut code, inner);
    }
    code.function.known_uses = (!code.is_stale).then_some(code.uses);
}

/// A function, with the facts about its values that the passes share.
struct Editor<'a> {
    function: &'a mut Function,
    target: &'a Target,
    homes: Vec<Block>,
    /// As of the last sweep.
    uses: Vec<u32>,
    /// Scratch space, all zeros between jobs.
    counts: Vec<u32>,
    /// Whether values were added since the last sweep.
    is_stale: bool,
}

impl Editor<'_> {
    /// Deletes what nothing needs, and brings `homes` and `uses` up to date.
    fn sweep(&mut self) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        self.uses = self.function.needed_uses();
        self.homes.resize(self.uses.len(), NOWHERE);
        for (index, block) in self.function.blocks.iter_mut().enumerate() {
            block.insts.retain(|value| {
                self.homes[value.index()] = Block::new(index);
                self.uses[value.index()] > 0 || self.function.values[value.index()].op.has_effect()
            });
        }
    }

    /// Adds a value that the caller will list in `home`.
    fn add(&mut self, home: Block, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.is_stale = true;
        self.homes.push(home);
        self.uses.push(0);
        self.function.add(op, ty, args)
    }

    fn int(&mut self, number: i64) -> Value {
        self.add(NOWHERE, Op::Int(number), Ty::I64, &[])
    }

    fn home(&self, value: Value) -> Block {
        self.homes[value.index()]
    }

    fn insts(&self, block: Block) -> &[Value] {
        &self.function.blocks[block.index()].insts
    }

    fn insts_mut(&mut self, block: Block) -> &mut Vec<Value> {
        &mut self.function.blocks[block.index()].insts
    }

    fn terminator(&self, block: Block) -> Value {
        *self.insts(block).last().expect("a block ends in a terminator")
    }

    fn insert_before_terminator(&mut self, block: Block, value: Value) {
        let insts = self.insts_mut(block);
        insts.insert(insts.len() - 1, value);
    }

    fn is_x86(&self) -> bool {
        self.target.arch == Arch::X86
    }

    /// How many registers of a class values may take.
    fn registers(&self, class: Class) -> u32 {
        match class {
            Class::Int if self.is_x86() => 14,
            Class::Int => 26,
            Class::Vector => self.target.vector_registers(),
            Class::Mask => 7,
        }
    }
}

impl Index<Value> for Editor<'_> {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.function[value]
    }
}

fn reads_memory(op: &Op) -> bool {
    matches!(op, Op::Load(_) | Op::MaskedLoad { .. } | Op::Gather { .. } | Op::LoadInterleaved(_))
}

fn may_run_elsewhere(inst: &Inst) -> bool {
    use Binary::{Div, SRem, UDiv, URem};
    match inst.op {
        Op::Phi | Op::Result(_) | Op::Native { .. } | Op::OutgoingArguments => false,
        // Their results must follow them at once.
        Op::CarryChain { .. } | Op::WideProduct => false,
        Op::Binary(Div | UDiv | SRem | URem) => inst.ty.lane.is_float(),
        // A condition is best made where it is tested.
        Op::ICmp(..) | Op::FCmp(..) => inst.ty.class != Class::Int,
        ref op => !op.has_effect() && !reads_memory(op),
    }
}

//! Drives instruction selection.
//!
//! It runs backward, so that by the time an instruction is reached, all its users have either asked for its register
//! or folded it. That removes dead code for free. A value's virtual register has the value's number.

use crate::code::{CodeBlock, Edge, Origin, Selected, SelectedInst, VRegData};
use crate::layout::block_order;
use crate::machine::Role;
use crate::{Machine, Operand, VReg};
use lanec_ir::cfg::Cfg;
use lanec_lir::{Block, Class, Function, Op, Register, Ty, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::hash::Hash;

#[derive(Clone, Copy)]
struct Usage {
    uses: u32,
    block: Block,
    /// How many effects come before it.
    epoch: u32,
    is_wanted: bool,
}

pub struct Selector<'a, O> {
    pub function: &'a Function,
    code: Selected<O>,
    facts: Vec<Usage>,
    aliases: Vec<(VReg, VReg)>,
    known_constants: FxHashMap<O, VReg>,
    known_pool_entries: FxHashMap<SmallVec<[u8; 64]>, u32>,
    block: Block,
    /// The place in the block of the instruction being selected.
    cursor: usize,
    loop_depth: u32,
}

fn vreg_data(ty: Ty, origin: Origin) -> VRegData {
    // Whole integer registers are moved, so that an instruction's zeroed upper half survives.
    VRegData { class: ty.class, bytes: if ty.class == Class::Vector { ty.bytes() as u8 } else { 8 }, origin }
}

impl<O: Copy + Eq + Hash> Selector<'_, O> {
    /// Asks for a value in a register. Not for `Int` and `Constant` values: see [`Machine::constant`].
    #[inline]
    pub fn register(&mut self, value: Value) -> VReg {
        let inst = &self.function[value];
        debug_assert!(!matches!(inst.op, Op::Int(_) | Op::Constant(_)), "a constant goes through Machine::constant");
        if matches!(inst.op, Op::Undefined) {
            return self.add_vreg(inst.ty, Origin::Undefined);
        }
        self.facts[value.index()].is_wanted = true;
        VReg(value.0)
    }

    /// The register that the instructions for `value` must define.
    pub fn result(&self, value: Value) -> VReg {
        VReg(value.0)
    }

    /// The register for one of several results of `value`; a temporary of type `ty` if nothing uses it.
    pub fn nth_result(&mut self, value: Value, index: u8, ty: Ty) -> VReg {
        match self.find_result(value, index) {
            Some(result) => VReg(result.0),
            None => self.temporary(ty),
        }
    }

    pub fn is_result_wanted(&self, value: Value, index: u8) -> bool {
        self.find_result(value, index).is_some_and(|result| self.is_wanted(result))
    }

    fn find_result(&self, value: Value, index: u8) -> Option<Value> {
        let function = self.function;
        let insts = &function.blocks[self.block.index()].insts;
        let place = insts[..=self.cursor].iter().rposition(|&inst| inst == value).unwrap_or(self.cursor);
        let mut results = insts[place + 1..].iter().take_while(|&&next| matches!(function[next].op, Op::Result(_)));
        results.find(|&&result| function[result].op == Op::Result(index)).copied()
    }

    /// Instead of defining `value`, says that it is in another register of the same class, with no copy.
    pub fn alias(&mut self, value: Value, vreg: VReg) {
        self.aliases.push((VReg(value.0), vreg));
    }

    /// Says that `value` is in `vreg`. If that is a temporary which the last instruction made as its first operand,
    /// the instruction makes the value instead; otherwise this is [`Self::alias`].
    #[inline]
    pub fn define(&mut self, value: Value, vreg: VReg) {
        let first = self.code.insts.last().filter(|inst| !inst.operands.is_empty()).map(|inst| inst.operands.start);
        match first.map(|first| &mut self.code.operands[first as usize]) {
            Some(made) if made.vreg == vreg && made.role != Role::Use && vreg.index() >= self.facts.len() => {
                made.vreg = VReg(value.0);
                if vreg.index() + 1 == self.code.vregs.len() {
                    self.code.vregs.pop();
                }
            }
            _ => self.alias(value, vreg),
        }
    }

    pub fn temporary(&mut self, ty: Ty) -> VReg {
        self.add_vreg(ty, Origin::Computed)
    }

    fn add_vreg(&mut self, ty: Ty, origin: Origin) -> VReg {
        self.code.vregs.push(vreg_data(ty, origin));
        VReg::new(self.code.vregs.len() - 1)
    }

    /// A register that `op` fills from nothing, leaving the flags alone: a number, a pool entry, a slot's address.
    /// Equal ones are shared. The allocator places it, outside loops while registers last, and makes it again
    /// rather than spill it. `in_pool` says that an [`Operand::or_memory`] may read it from the pool.
    pub fn constant(&mut self, op: O, ty: Ty, in_pool: bool) -> VReg {
        let fresh = vreg_data(ty, Origin::Constant { index: self.code.constants.len() as u32, in_pool });
        let vreg = *self.known_constants.entry(op).or_insert_with(|| {
            self.code.constants.push(op);
            self.code.vregs.push(fresh);
            VReg::new(self.code.vregs.len() - 1)
        });
        let known = &mut self.code.vregs[vreg.index()];
        debug_assert_eq!(known.class, ty.class, "one op makes constants of two classes");
        known.bytes = known.bytes.max(fresh.bytes);
        vreg
    }

    /// The offset of these bytes in the function's constant pool, aligned to their length. Equal ones are shared.
    pub fn pool(&mut self, bytes: &[u8]) -> u32 {
        let pool = &mut self.code.pool;
        *self.known_pool_entries.entry(SmallVec::from_slice(bytes)).or_insert_with(|| {
            let offset = pool.len().next_multiple_of(bytes.len().next_power_of_two());
            pool.resize(offset, 0);
            pool.extend_from_slice(bytes);
            offset as u32
        })
    }

    /// Within one call of [`Machine::select`], instructions are emitted in program order. The moves, spills and
    /// constants that the allocator puts between them leave the flags alone. Flags don't outlive the call.
    #[inline]
    pub fn emit(&mut self, op: O, operands: &[Operand]) {
        let start = self.code.operands.len() as u32;
        self.code.operands.extend_from_slice(operands);
        self.code.insts.push(SelectedInst {
            op,
            operands: start..start + operands.len() as u32,
            is_call: false,
            begins_sequence: false,
        });
    }

    /// An instruction that also destroys every register that a callee may.
    pub fn emit_call(&mut self, op: O, operands: &[Operand]) {
        self.emit(op, operands);
        self.code.insts.last_mut().expect("just emitted").is_call = true;
    }

    /// How many needed instructions have `value` as an argument.
    pub fn use_count(&self, value: Value) -> u32 {
        self.facts[value.index()].uses
    }

    /// Whether a later instruction has asked for `value` in a register.
    pub fn is_wanted(&self, value: Value) -> bool {
        self.facts[value.index()].is_wanted
    }

    /// Whether `value` is in the block being selected.
    pub fn is_local(&self, value: Value) -> bool {
        self.facts[value.index()].block == self.block
    }

    /// Whether `value` is in the block being selected and has one use, so that folding it repeats no work.
    pub fn can_fold(&self, value: Value) -> bool {
        self.is_local(value) && self.use_count(value) == 1
    }

    /// Whether a load may instead happen at the instruction being selected: it is in this block, and neither it nor
    /// anything between has an effect. It says nothing of the load's other uses.
    pub fn can_move_load(&self, load: Value) -> bool {
        let here = self.function.blocks[self.block.index()].insts[self.cursor];
        self.is_local(load) && self.facts[load.index()].epoch == self.facts[here.index()].epoch
    }

    /// The instructions before the one being selected, in its block.
    pub fn earlier(&self) -> &[Value] {
        &self.function.blocks[self.block.index()].insts[..self.cursor]
    }

    /// The register in which the block's own `Return` gives `value` back.
    pub fn returned_in(&self, value: Value) -> Option<Register> {
        let last = &self.function[*self.function.blocks[self.block.index()].insts.last()?];
        let position = last.args.iter().position(|&result| result == value).filter(|_| last.op == Op::Return)?;
        Some(self.function.returned_in[position].0)
    }

    /// Says that an earlier instruction with an effect has been emitted as part of this one.
    pub fn absorb(&mut self, value: Value) {
        self.facts[value.index()].is_wanted = false;
    }

    pub fn loop_depth(&self) -> u32 {
        self.loop_depth
    }

    /// Turns what was emitted since `start` around, as all the code is until selection ends.
    fn close_sequence(&mut self, start: usize) {
        if let Some(first) = self.code.insts.get_mut(start) {
            first.begins_sequence = true;
            self.code.insts[start..].reverse();
        }
    }

    fn needed_phis(&self, block: Block) -> impl Iterator<Item = Value> {
        let insts = self.function.blocks[block.index()].insts.iter().copied();
        insts.take_while(|&inst| matches!(self.function[inst].op, Op::Phi)).filter(|&phi| self.use_count(phi) > 0)
    }

    fn select_inst(&mut self, machine: &mut impl Machine<Op = O>, value: Value) {
        let inst = &self.function[value];
        match inst.op {
            Op::Param(register) => self.code.params.push((VReg(value.0), register)),
            Op::Result(_) => self.facts[inst.args[0].index()].is_wanted = true,
            Op::Phi | Op::Jump => {}
            _ => {
                let start = self.code.insts.len();
                machine.select(self, value);
                self.close_sequence(start);
            }
        }
    }

    /// The registers that the phis of `to` get from its incoming block number `incoming`.
    fn select_phi_inputs(
        &mut self,
        machine: &mut impl Machine<Op = O>,
        to: Block,
        incoming: usize,
    ) -> std::ops::Range<u32> {
        let (first, start) = (self.code.lists.len() as u32, self.code.insts.len());
        for phi in self.needed_phis(to).collect::<SmallVec<[Value; 32]>>() {
            let input = self.function[phi].args[incoming];
            let is_constant = matches!(self.function[input].op, Op::Int(_) | Op::Constant(_));
            let vreg = if is_constant { machine.constant(self, input) } else { self.register(input) };
            self.code.lists.push(vreg);
        }
        self.close_sequence(start);
        first..self.code.lists.len() as u32
    }

    fn resolve_aliases(&mut self) {
        if self.aliases.is_empty() {
            return;
        }
        let mut real: Vec<VReg> = (0..self.code.vregs.len()).map(VReg::new).collect();
        for &(alias, vreg) in self.aliases.iter().rev() {
            let vreg = real[vreg.index()];
            real[alias.index()] = vreg;
            // The alias may rely on the zeros that an instruction leaves above its result.
            if self.code.is_computed(vreg) {
                let bytes = self.code.vregs[alias.index()].bytes;
                let data = &mut self.code.vregs[vreg.index()];
                data.bytes = data.bytes.max(bytes);
            }
        }
        for vreg in self.code.operands.iter_mut().map(|operand| &mut operand.vreg).chain(&mut self.code.lists) {
            *vreg = real[vreg.index()];
        }
    }
}

fn gather_facts(function: &Function, order: &[Block]) -> Vec<Usage> {
    let uses = function.known_uses.as_deref().map_or_else(|| Cow::Owned(function.needed_uses()), Cow::Borrowed);
    let mut facts: Vec<Usage> =
        uses.iter().map(|&uses| Usage { uses, block: Block(u32::MAX), epoch: 0, is_wanted: false }).collect();
    let mut epoch = 0;
    for &block in order {
        for &value in &function.blocks[block.index()].insts {
            let (facts, is_wanted) = (&mut facts[value.index()], function[value].op.has_effect());
            *facts = Usage { block, epoch, is_wanted, ..*facts };
            epoch += u32::from(is_wanted);
        }
    }
    facts
}

#[derive(Clone, Copy, Default)]
struct BlockFacts {
    place: usize,
    /// For each successor, which of its incoming blocks this is.
    incoming: [usize; 2],
    /// Loops that end here less loops that begin after here, for a running count from the last block.
    depth_change: i32,
}

fn gather_block_facts(function: &Function, cfg: &Cfg, order: &[Block]) -> Vec<BlockFacts> {
    let mut facts = vec![BlockFacts::default(); function.blocks.len()];
    for (place, block) in order.iter().enumerate() {
        facts[block.index()].place = place;
    }
    for (place, &block) in order.iter().enumerate() {
        for (index, from) in function.blocks[block.index()].incoming.iter().enumerate() {
            if let Some(edge) = function.blocks[from.index()].successors.iter().position(|&to| to == block) {
                facts[from.index()].incoming[edge] = index;
            }
        }
        let last = cfg.predecessors(block).iter().map(|from| facts[from.index()].place).max();
        if let Some(last) = last.filter(|&last| last >= place) {
            facts[order[last].index()].depth_change += 1;
            facts[order[place - 1].index()].depth_change -= 1;
        }
    }
    facts
}

pub(crate) fn select<M: Machine>(machine: &mut M, function: &Function, cfg: &Cfg) -> Selected<M::Op> {
    let order = block_order(function, cfg);
    let block_facts = gather_block_facts(function, cfg, &order);
    let count = function.values.len();
    let mut vregs = Vec::with_capacity(count + 32);
    vregs.extend(function.values.iter().map(|inst| vreg_data(inst.ty, Origin::Computed)));
    let code = Selected {
        blocks: Vec::with_capacity(order.len()),
        insts: Vec::with_capacity(count),
        operands: Vec::with_capacity(3 * count),
        lists: Vec::new(),
        vregs,
        params: SmallVec::new(),
        constants: Vec::new(),
        pool: Vec::new(),
    };
    let mut selector = Selector {
        function,
        code,
        facts: gather_facts(function, &order),
        aliases: Vec::new(),
        known_constants: FxHashMap::default(),
        known_pool_entries: FxHashMap::default(),
        block: Block(0),
        cursor: 0,
        loop_depth: 0,
    };

    for &block in order.iter().rev() {
        let (data, facts) = (&function.blocks[block.index()], block_facts[block.index()]);
        selector.block = block;
        selector.loop_depth = selector.loop_depth.wrapping_add_signed(facts.depth_change);
        let start = selector.code.insts.len() as u32;
        let mut edges = SmallVec::new();
        for (cursor, &value) in data.insts.iter().enumerate().rev() {
            selector.cursor = cursor;
            if selector.facts[value.index()].is_wanted {
                selector.select_inst(machine, value);
            }
            if cursor + 1 == data.insts.len() {
                edges.extend(data.successors.iter().zip(facts.incoming).map(|(&to, incoming)| Edge {
                    to: block_facts[to.index()].place,
                    arguments: selector.select_phi_inputs(machine, to, incoming),
                }));
            }
        }
        let mut lists = std::mem::take(&mut selector.code.lists);
        let first_phi = lists.len() as u32;
        lists.extend(selector.needed_phis(block).map(|phi| VReg(phi.0)));
        let (insts, phis) = (start..selector.code.insts.len() as u32, first_phi..lists.len() as u32);
        selector.code.lists = lists;
        selector.code.blocks.push(CodeBlock { source: block, insts, phis, edges });
    }

    selector.resolve_aliases();
    let mut code = selector.code;
    let total = code.insts.len() as u32;
    code.insts.reverse();
    code.blocks.reverse();
    for block in &mut code.blocks {
        block.insts = total - block.insts.end..total - block.insts.start;
    }
    code
}

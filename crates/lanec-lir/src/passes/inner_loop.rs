//! Innermost loops, and the code that is made to run before them.
//!
//! Outer loops are left alone: what they would keep in registers is spilled around their inner ones.

use super::Editor;
use super::induction::Derived;
use super::sum::SumBuilder;
use crate::{Binary, Block, BlockData, Op, Ty, Value};
use lanec_ir::cfg::Cfg;
use smallvec::{SmallVec, smallvec};

/// A loop with more induction variables than this has spilled them anyway.
pub(super) const MAX_VARIABLES: usize = 32;

/// One with one way in and one way back.
pub(super) struct InnerLoop {
    pub header: Block,
    pub latch: Block,
    entry: Block,
    /// In reverse postorder, each with whether every complete trip passes it.
    pub blocks: SmallVec<[(Block, bool); 2]>,
    sorted: SmallVec<[Block; 4]>,
    /// Instructions that are waiting for [`InnerLoop::place_setup`].
    pub setup: SumBuilder,
    pub derived: SmallVec<[Derived; 2]>,
}

/// A 64-bit phi that grows by an invariant `step` to `next`.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub phi: Value,
    pub start: Value,
    pub step: Value,
    pub next: Value,
}

pub(super) fn find(code: &Editor, cfg: &Cfg) -> Vec<InnerLoop> {
    let is_target_of_back_edge =
        |&block: &Block| cfg.predecessors(block).last().is_some_and(|&from| cfg.rank(from) >= cfg.rank(block));
    if !cfg.order.iter().any(is_target_of_back_edge) {
        return Vec::new();
    }
    let loops = cfg.loops();
    let mut found: Vec<InnerLoop> = Vec::new();
    let mut numbers = vec![None; code.function.blocks.len()];
    for &block in &cfg.order {
        let Some(header) = loops.innermost(block) else { continue };
        if header == block {
            if let Some(outer) = loops.parent(header).and_then(|parent| numbers[parent.index()].take()) {
                SmallVec::clear(&mut found[outer as usize].blocks);
            }
            let &[entry, latch] = cfg.predecessors(header) else { continue };
            numbers[header.index()] = Some(found.len() as u32);
            let (blocks, sorted, derived) = Default::default();
            found.push(InnerLoop { header, latch, entry, blocks, sorted, setup: SumBuilder::new(entry), derived });
        }
        if let Some(number) = numbers[header.index()] {
            let inner = &mut found[number as usize];
            inner.blocks.push((block, cfg.dominates(block, inner.latch)));
            inner.sorted.push(block);
        }
    }
    found.retain(|inner| !inner.blocks.is_empty());
    found.iter_mut().for_each(|inner| inner.sorted.sort_unstable());
    found
}

impl InnerLoop {
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        block == self.header || self.sorted.len() > 1 && self.sorted.binary_search(&block).is_ok()
    }

    #[inline]
    pub fn is_invariant(&self, code: &Editor, value: Value) -> bool {
        !self.contains(code.home(value))
    }

    pub fn insts<'a>(&'a self, code: &'a Editor) -> impl Iterator<Item = Value> + Clone + 'a {
        self.blocks.iter().flat_map(|&(block, _)| code.insts(block)).copied()
    }

    /// Which argument of the header's phis comes over the back edge.
    pub fn back_edge(&self, code: &Editor) -> usize {
        usize::from(code.function.blocks[self.header.index()].incoming.get(1) == Some(&self.latch))
    }

    pub fn variables(&self, code: &Editor) -> SmallVec<[Variable; 8]> {
        let back = self.back_edge(code);
        let variable = |&phi: &Value| {
            let (start, next) = (code[phi].args[1 - back], code[phi].args[back]);
            if code[phi].ty != Ty::I64 || code[next].op != Op::Binary(Binary::Add) || code[next].ty != Ty::I64 {
                return None;
            }
            let step = code[next].args[1 - code[next].args.iter().position(|&arg| arg == phi)?];
            self.is_invariant(code, step).then_some(Variable { phi, start, step, next })
        };
        let phis = code.insts(self.header).iter().take_while(|&&phi| code[phi].op == Op::Phi);
        phis.filter_map(variable).take(MAX_VARIABLES).collect()
    }

    pub fn add_variable(&self, code: &mut Editor, start: Value, step: Value) -> Variable {
        let phi = code.add(self.header, Op::Phi, Ty::I64, &[start, start]);
        let next = code.add(self.latch, Op::Binary(Binary::Add), Ty::I64, &[phi, step]);
        let back = self.back_edge(code);
        code.function[phi].args[back] = next;
        code.function.blocks[self.header.index()].incoming =
            if back == 1 { smallvec![self.entry, self.latch] } else { smallvec![self.latch, self.entry] };
        code.insts_mut(self.header).insert(0, phi);
        code.insert_before_terminator(self.latch, next);
        Variable { phi, start, step, next }
    }

    /// Puts the waiting instructions on the edge into the loop.
    pub fn place_setup(&mut self, code: &mut Editor) {
        if self.setup.insts.is_empty() {
            return;
        }
        if code.function.blocks[self.entry.index()].successors.len() > 1 {
            let edge = Block::new(code.function.blocks.len());
            let jump = code.add(edge, Op::Jump, Ty::VOID, &[]);
            let blocks = &mut code.function.blocks;
            let is_cold = blocks[self.header.index()].is_cold;
            let successors = smallvec![self.header];
            blocks.push(BlockData { insts: vec![jump], successors, is_cold, ..BlockData::default() });
            let redirect = |list: &mut [Block], old| list.iter_mut().filter(|to| **to == old).for_each(|to| *to = edge);
            redirect(&mut blocks[self.entry.index()].successors, self.header);
            redirect(&mut blocks[self.header.index()].incoming, self.entry);
            self.entry = edge;
        }
        let setup = std::mem::replace(&mut self.setup, SumBuilder::new(self.entry)).insts;
        setup.iter().for_each(|value| code.homes[value.index()] = self.entry);
        let insts = code.insts_mut(self.entry);
        insts.splice(insts.len() - 1..insts.len() - 1, setup);
    }
}

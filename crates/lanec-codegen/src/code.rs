//! Selected instructions on virtual registers, in SSA form and in their final order.

use crate::{Operand, VReg};
use lanec_lir::{Block, Class, Register};
use smallvec::SmallVec;
use std::ops::Range;

pub(crate) const CLASSES: [Class; 3] = [Class::Int, Class::Vector, Class::Mask];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Origin {
    Computed,
    /// One of [`Selected::constants`].
    Constant {
        index: u32,
        in_pool: bool,
    },
    Undefined,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VRegData {
    pub class: Class,
    pub bytes: u8,
    pub origin: Origin,
}

pub(crate) struct SelectedInst<O> {
    pub op: O,
    pub operands: Range<u32>,
    pub is_call: bool,
    /// Whether it begins what one call of `select` emitted, so that no flags are live before it.
    pub begins_sequence: bool,
}

pub(crate) struct Edge {
    /// An index into [`Selected::blocks`].
    pub to: usize,
    /// One of [`Selected::lists`] for each phi of the target.
    pub arguments: Range<u32>,
}

pub(crate) struct CodeBlock {
    pub source: Block,
    pub insts: Range<u32>,
    /// A range of [`Selected::lists`].
    pub phis: Range<u32>,
    /// With two, the last instruction is the branch.
    pub edges: SmallVec<[Edge; 2]>,
}

pub(crate) struct Selected<O> {
    pub blocks: Vec<CodeBlock>,
    pub insts: Vec<SelectedInst<O>>,
    pub operands: Vec<Operand>,
    pub lists: Vec<VReg>,
    pub vregs: Vec<VRegData>,
    pub params: SmallVec<[(VReg, Register); 8]>,
    pub constants: Vec<O>,
    pub pool: Vec<u8>,
}

pub(crate) fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl<O> Selected<O> {
    pub fn operands_of(&self, inst: &SelectedInst<O>) -> &[Operand] {
        &self.operands[indices(&inst.operands)]
    }

    pub fn list(&self, range: &Range<u32>) -> &[VReg] {
        &self.lists[indices(range)]
    }

    /// Each phi of the edge's target, with the value that it gets.
    pub fn phi_inputs(&self, edge: &Edge) -> impl Iterator<Item = (VReg, VReg)> {
        self.list(&self.blocks[edge.to].phis).iter().copied().zip(self.list(&edge.arguments).iter().copied())
    }

    pub fn is_computed(&self, vreg: VReg) -> bool {
        self.vregs[vreg.index()].origin == Origin::Computed
    }
}

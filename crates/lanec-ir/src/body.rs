//! The values and blocks of one function.

use crate::cfg::Cfg;
use crate::{Constant, Inst, Op, Type, handle};
use std::ops::{Index, IndexMut};

handle!(
    /// A parameter, a constant or an instruction of a [`Body`].
    Value
);
handle!(
    /// A basic block. The entry is `Block(0)`.
    Block
);

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub name: Option<Box<str>>,
    /// Phis first and one terminator last.
    pub insts: Vec<Value>,
    /// It heads a copy of a loop that is there only for an unusual case, and isn't worth more code.
    pub is_rare: bool,
}

/// An instruction is part of the program while a block lists it; taking it off the list deletes it.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub values: Vec<Inst>,
    pub blocks: Vec<BlockData>,
}

impl Body {
    /// A body with these parameters and an empty entry block.
    pub fn new(params: impl IntoIterator<Item = Type>) -> Self {
        let values = (0..).zip(params).map(|(index, ty)| Inst::new(Op::Param(index), ty, &[])).collect();
        Self { values, blocks: vec![BlockData::default()] }
    }

    /// Adds a value to the arena, and to no block.
    #[inline]
    pub fn add(&mut self, inst: Inst) -> Value {
        self.values.push(inst);
        Value::new(self.values.len() - 1)
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block::new(self.blocks.len() - 1)
    }

    #[inline]
    pub fn add_constant(&mut self, ty: Type, constant: Constant) -> Value {
        self.add(Inst::new(Op::Constant(constant), ty, &[]))
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        if let Op::Constant(constant) = &self[value].op { Some(constant) } else { None }
    }

    /// See [`Constant::splat`].
    #[inline]
    pub fn splat(&self, value: Value) -> Option<u64> {
        self.constant(value)?.splat()
    }

    /// The scalar in every lane of an [`Op::Splat`], or of the shuffle that LLVM spells one with.
    pub fn splatted(&self, value: Value) -> Option<Value> {
        let inst = &self[value];
        match &inst.op {
            Op::Splat => Some(inst.args[0]),
            Op::Shuffle(mask) => {
                let insert = &self[inst.args[0]];
                let lane = if insert.op == Op::InsertElement { self.splat(insert.args[2])? } else { return None };
                let is_uniform = mask.iter().all(|&index| index < 0 || index as u64 == lane);
                (is_uniform && lane < insert.ty.lanes().into()).then_some(insert.args[1])
            }
            _ => None,
        }
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len()).map(Block::new)
    }

    /// Every instruction of every block.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.iter().flat_map(|block| block.insts.iter().copied())
    }

    pub fn successors(&self, block: Block) -> &[Block] {
        self[block].insts.last().map_or(&[], |&last| self[last].op.successors())
    }

    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.len(), |block| self.successors(block))
    }

    /// How often each value is an argument.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        for arg in self.insts().flat_map(|inst| &self[inst].args) {
            counts[arg.index()] += 1;
        }
        counts
    }
}

impl Index<Value> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Body {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value.index()]
    }
}

impl Index<Block> for Body {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Body {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}

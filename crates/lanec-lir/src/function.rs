//! A function: its values, blocks, stack slots and side tables.

use crate::{Block, Call, Class, Op, Preserved, Shuffle, Ty};
use lanec_ir::cfg::Cfg;
use lanec_ir::handle;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

handle!(Value);
handle!(ConstantId);
handle!(ShuffleId);
handle!(SlotId);
handle!(SymbolId);
handle!(CallId);

/// A machine register, by its number in the instruction encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub class: Class,
    pub number: u8,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Ty,
    pub args: SmallVec<[Value; 4]>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis first and one terminator last. Unused instructions may stay: selection skips them.
    pub insts: Vec<Value>,
    pub successors: SmallVec<[Block; 2]>,
    /// The predecessors, in the order of each phi's arguments. It may be empty where there is no phi.
    pub incoming: SmallVec<[Block; 2]>,
    /// Whether it is expected to run so rarely that other blocks should pay nothing for it.
    pub is_cold: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub bytes: u32,
    pub align: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: Arc<str>,
    /// Whether it is sure to be in the same linked image, and so needs no GOT entry.
    pub is_near: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub values: Vec<Inst>,
    /// The entry is `Block(0)`, which nothing jumps to.
    pub blocks: Vec<BlockData>,
    /// Little-endian, as long as the type.
    pub constants: Vec<SmallVec<[u8; 64]>>,
    pub shuffles: Vec<Shuffle>,
    pub slots: Vec<Slot>,
    pub symbols: Vec<Symbol>,
    pub calls: Vec<Call>,
    pub returned_in: SmallVec<[(Register, Ty); 4]>,
    /// The largest size and alignment that the stack arguments of any call need.
    pub outgoing: Option<Slot>,
    /// What this function must give back as it found it.
    pub preserved: Preserved,
    /// Whether it has an [`Op::StackAllocate`], so that its slots are at no fixed distance from the stack pointer.
    pub moves_stack: bool,
    /// What [`Self::needed_uses`] gives, if the last pass to change the function knew it.
    pub known_uses: Option<Vec<u32>>,
    /// Selects that nearly always go one way, each with whether that is the way of a true condition.
    pub biased_selects: Vec<(Value, bool)>,
    /// The types of exception that its landing pads name. `None` stands for all.
    pub type_infos: Vec<Option<SymbolId>>,
}

impl Function {
    /// Adds a value to the arena, and to no block.
    #[inline(always)]
    pub fn add(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.values.push(Inst { op, ty, args: lanec_ir::argument_list(args) });
        Value::new(self.values.len() - 1)
    }

    #[inline(always)]
    pub fn append(&mut self, block: Block, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.add(op, ty, args);
        self.blocks[block.index()].insts.push(value);
        value
    }

    #[inline]
    pub fn int(&self, value: Value) -> Option<i64> {
        if let Op::Int(number) = self[value].op { Some(number) } else { None }
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<&[u8]> {
        if let Op::Constant(id) = self[value].op { Some(&self.constants[id.index()]) } else { None }
    }

    /// How often each value is an argument of an instruction that must run, directly or not.
    pub fn needed_uses(&self) -> Vec<u32> {
        let mut uses = vec![0; self.values.len()];
        let mut work = Vec::with_capacity(64);
        for block in &self.blocks {
            for &root in &block.insts {
                if !self[root].op.has_effect() {
                    continue;
                }
                let mut next = Some(root);
                while let Some(value) = next {
                    for &arg in self[value].args.as_slice() {
                        let count = &mut uses[arg.index()];
                        *count += 1;
                        if *count == 1 && !self[arg].op.has_effect() {
                            work.push(arg);
                        }
                    }
                    next = work.pop();
                }
            }
        }
        uses
    }

    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.len(), |block| &self.blocks[block.index()].successors)
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value.index()]
    }
}

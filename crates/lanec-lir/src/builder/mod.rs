//! Builds a function, folding constants and sharing equal values within a block.
//!
//! Its methods take `&self`, so that an expansion reads as one nested expression.

mod fold;
mod known;
mod rearrange;

pub use rearrange::{Origin, Planned};

use crate::{Block, BlockData, Class, ConstantId, Function, Op, ShuffleId, Ty, Value};
use lanec_ir::bits::{little_endian, low_bits, sign_extended};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::hash::BuildHasher;

/// A copy of an instruction and its first arguments, for matching. Absent arguments are the value itself.
#[derive(Clone, Copy, Debug)]
pub struct Def {
    pub op: Op,
    pub ty: Ty,
    pub args: [Value; 3],
}

/// The bits of each lane, zero-extended.
pub type LaneBits = SmallVec<[u64; 16]>;

pub struct Builder {
    function: RefCell<Function>,
    block: Cell<Block>,
    /// Values from this one on are in the current block or in none.
    block_start: Cell<u32>,
    /// No value from this one on has an effect or lies in another block.
    quiet_start: Cell<u32>,
    /// By hash. A hit is compared before it is used, so a collision only loses sharing.
    numbered: RefCell<FxHashMap<u64, Value>>,
    shuffle_ids: RefCell<FxHashMap<u64, ShuffleId>>,
    pinned: RefCell<Vec<bool>>,
    /// Kernels ask for the same few again and again.
    last_splat: Cell<Option<(Ty, u64, Value)>>,
    splat_ids: [Cell<Option<(Ty, u8, ShuffleId)>>; 4],
}

impl Builder {
    /// Starts in the first of `blocks` empty blocks, with room for about `values` values.
    pub fn new(blocks: usize, values: usize) -> Self {
        let blocks = vec![BlockData::default(); blocks];
        Self {
            function: RefCell::new(Function { values: Vec::with_capacity(values), blocks, ..Function::default() }),
            block: Cell::new(Block(0)),
            block_start: Cell::new(0),
            quiet_start: Cell::new(0),
            numbered: RefCell::new(FxHashMap::with_capacity_and_hasher(values / 8, FxBuildHasher)),
            shuffle_ids: RefCell::default(),
            pinned: RefCell::default(),
            last_splat: Cell::default(),
            splat_ids: Default::default(),
        }
    }

    pub fn finish(self) -> Function {
        self.function.into_inner()
    }

    #[inline]
    pub fn function(&self) -> Ref<'_, Function> {
        self.function.borrow()
    }

    #[inline]
    pub fn function_mut(&self) -> RefMut<'_, Function> {
        self.function.borrow_mut()
    }

    pub fn block(&self) -> Block {
        self.block.get()
    }

    pub fn add_block(&self) -> Block {
        let mut function = self.function_mut();
        function.blocks.push(BlockData::default());
        Block::new(function.blocks.len() - 1)
    }

    /// Goes on at the end of `block`.
    pub fn enter(&self, block: Block) {
        self.block.set(block);
        self.block_start.set(self.function().values.len() as u32);
        self.note_effect();
    }

    /// Runs `build` just before the terminator of a finished block.
    pub fn reopened<T>(&self, block: Block, build: impl FnOnce() -> T) -> T {
        let terminator = self.function_mut().blocks[block.index()].insts.pop();
        self.enter(block);
        let built = build();
        self.function_mut().blocks[block.index()].insts.extend(terminator);
        built
    }

    /// Ends the current block, and adds it to the `incoming` of its successors.
    pub fn terminate(&self, op: Op, args: &[Value], successors: &[Block]) {
        self.emit(op, Ty::VOID, args);
        let mut function = self.function_mut();
        function.blocks[self.block().index()].successors = successors.into();
        for successor in successors {
            function.blocks[successor.index()].incoming.push(self.block());
        }
    }

    /// Says that memory may have changed, by an instruction that did not pass through the builder.
    pub fn note_effect(&self) {
        self.quiet_start.set(self.function().values.len() as u32);
    }

    /// Whether an instruction is in the current block.
    pub fn is_local(&self, value: Value) -> bool {
        value.0 >= self.block_start.get()
    }

    /// Whether a load would read the same if it were done here.
    pub fn is_fresh(&self, load: Value) -> bool {
        load.0 >= self.quiet_start.get()
    }

    /// Keeps folds from replacing uses of `value` with its arguments: for the next value of a loop's variable, that
    /// would keep the old one alive, and for a frozen value it could give its users different bits.
    pub fn pin(&self, value: Value) {
        let mut pinned = self.pinned.borrow_mut();
        if pinned.len() <= value.index() {
            pinned.resize(self.function().values.capacity(), false);
        }
        pinned[value.index()] = true;
    }

    #[inline]
    pub fn is_pinned(&self, value: Value) -> bool {
        self.pinned.borrow().get(value.index()) == Some(&true)
    }

    #[inline]
    pub fn def(&self, value: Value) -> Def {
        let inst = &self.function()[value];
        Def { op: inst.op, ty: inst.ty, args: [0, 1, 2].map(|index| inst.args.get(index).copied().unwrap_or(value)) }
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.function()[value].op
    }

    /// Appends an instruction as it is.
    #[inline(always)]
    pub fn emit(&self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.function_mut().append(self.block(), op, ty, args);
        if op.has_effect() {
            self.quiet_start.set(value.0 + 1);
        }
        value
    }

    /// Appends an instruction that depends on its arguments alone, unless the block has it already.
    pub fn pure(&self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let is_usable = |function: &Function, old: Value| {
            let inst = &function[old];
            old.0 >= self.block_start.get() && inst.op == op && inst.ty == ty && *inst.args == *args
        };
        self.shared(FxBuildHasher.hash_one((op, ty, args)), is_usable, |function| {
            function.append(self.block(), op, ty, args)
        })
    }

    #[inline]
    fn shared(
        &self,
        hash: u64,
        is_usable: impl FnOnce(&Function, Value) -> bool,
        make: impl FnOnce(&mut Function) -> Value,
    ) -> Value {
        let (mut function, mut numbered) = (self.function_mut(), self.numbered.borrow_mut());
        let slot = numbered.entry(hash).or_insert(Value(u32::MAX));
        if slot.0 == u32::MAX || !is_usable(&function, *slot) {
            *slot = make(&mut function);
        }
        *slot
    }

    fn placeless(&self, op: Op, ty: Ty) -> Value {
        let is_usable = |function: &Function, old: Value| function[old].op == op && function[old].ty == ty;
        self.shared(FxBuildHasher.hash_one((op, ty)), is_usable, |function| function.add(op, ty, &[]))
    }

    pub fn undefined(&self, ty: Ty) -> Value {
        self.placeless(Op::Undefined, ty)
    }

    /// A scalar integer, or the bits of a mask register.
    pub fn int(&self, ty: Ty, number: i64) -> Value {
        let bits = if ty.class == Class::Mask { ty.count.into() } else { ty.lane.bits() };
        self.placeless(Op::Int(sign_extended(number as u64, bits)), ty)
    }

    /// A vector or a scalar float, from as many bytes as its type has.
    pub fn constant(&self, ty: Ty, bytes: &[u8]) -> Value {
        let is_usable =
            |function: &Function, old: Value| function[old].ty == ty && function.constant(old) == Some(bytes);
        self.shared(FxBuildHasher.hash_one((ty, bytes)), is_usable, |function| {
            function.constants.push(SmallVec::from_slice(bytes));
            function.add(Op::Constant(ConstantId::new(function.constants.len() - 1)), ty, &[])
        })
    }

    /// A constant of any class from the bits of each lane. A mask's lane is on if it is not zero.
    pub fn constant_lanes(&self, ty: Ty, mut lane: impl FnMut(usize) -> u64) -> Value {
        let (count, size) = (usize::from(ty.count), ty.lane.bytes() as usize);
        match ty.class {
            Class::Int => self.int(ty, lane(0) as i64),
            Class::Mask => self.int(ty, (0..count).fold(0, |bits, index| bits | i64::from(lane(index) != 0) << index)),
            Class::Vector => {
                let mut bytes = [0; 72];
                for index in 0..count {
                    bytes[index * size..][..8].copy_from_slice(&lane(index).to_le_bytes());
                }
                self.constant(ty, &bytes[..count * size])
            }
        }
    }

    /// A constant of any class with the same bits in every lane.
    pub fn constant_splat(&self, ty: Ty, bits: u64) -> Value {
        match self.last_splat.get() {
            _ if ty.class == Class::Int => self.int(ty, bits as i64),
            Some((last_ty, last_bits, value)) if (last_ty, last_bits) == (ty, bits) => value,
            _ => {
                let value = self.constant_lanes(ty, |_| bits);
                self.last_splat.set(Some((ty, bits, value)));
                value
            }
        }
    }

    /// The lanes of a constant, read as `ty`. Those past its size repeat the first ones.
    pub fn lanes_of(&self, value: Value, ty: Ty) -> Option<LaneBits> {
        let function = self.function();
        let ones = low_bits(ty.lane.bits());
        match function[value].op {
            Op::Int(bits) if ty.class == Class::Mask => {
                Some((0..ty.count).map(|index| if bits >> index & 1 == 1 { ones } else { 0 }).collect())
            }
            Op::Int(number) => Some(SmallVec::from_slice(&[number as u64 & ones])),
            Op::Constant(id) => {
                let lanes = function.constants[id.index()].chunks(ty.lane.bytes() as usize).map(little_endian);
                Some(lanes.cycle().take(ty.count.into()).collect())
            }
            _ => None,
        }
    }

    /// The bits of every lane of a constant that is read as `ty`, if they are the same.
    #[inline]
    pub fn splat_of(&self, value: Value, ty: Ty) -> Option<u64> {
        match self.op(value) {
            Op::Int(number) if ty.class == Class::Int => Some(number as u64 & low_bits(ty.lane.bits())),
            Op::Int(_) | Op::Constant(_) => {
                let lanes = self.lanes_of(value, ty)?;
                lanes.iter().all(|&lane| lane == lanes[0]).then_some(lanes[0])
            }
            _ => None,
        }
    }

    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Int(_) | Op::Constant(_))
    }
}

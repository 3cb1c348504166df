//! Gives an instruction its operands, as its row allows: registers, folded loads and broadcasts, masks.

use super::Selection;
use super::address::Addressing;
use crate::inst::{Base, Form, Inst, Masking, vector_load};
use crate::table::{Code, Row, Traits};
use lanec_codegen::{Operand, VReg};
use lanec_lir::{Class, Lane, Op, Pick, Ty, Value};
use smallvec::SmallVec;

/// The vector registers that VEX can name.
const VEX_REGISTERS: u32 = 0xFFFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Folded if it is a load that nothing else needs.
    Value(Value),
    Register(VReg),
    /// This many bytes, which go through a vector register if the instruction can't read them itself.
    Memory(Addressing, u8),
}

impl From<Value> for Source {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<VReg> for Source {
    fn from(register: VReg) -> Self {
        Self::Register(register)
    }
}

/// One instruction and what it reads, in its row's order, a tied destination included.
#[derive(Clone, Debug)]
pub struct Operation {
    pub inst: Inst,
    pub sources: SmallVec<[Source; 3]>,
    /// The only source that a tied row may overwrite, if the result keeps some of its lanes.
    pub kept: Option<usize>,
    pub mask: Option<VReg>,
    /// What a row that is not tied leaves where the mask is off.
    pub background: Option<VReg>,
}

impl Operation {
    #[inline]
    pub fn new<S: Into<Source>>(code: Code, width: u8, sources: impl IntoIterator<Item = S>) -> Self {
        let mut operation =
            Self { inst: Inst::new(code, width), sources: SmallVec::new(), kept: None, mask: None, background: None };
        // Filling the list in place is quicker than collecting and moving it.
        sources.into_iter().for_each(|source| operation.sources.push(source.into()));
        operation
    }

    #[inline]
    pub fn immediate(mut self, immediate: impl Into<i32>) -> Self {
        self.inst.immediate = immediate.into();
        self
    }

    #[inline]
    pub fn form(mut self, form: Form) -> Self {
        self.inst.form = form;
        self
    }

    pub fn masked(mut self, masking: Masking, mask: VReg) -> Self {
        (self.inst.masking, self.mask) = (masking, Some(mask));
        self
    }

    /// The sources that may be in memory, as a set of their positions.
    #[inline]
    fn memory_positions(&self, row: &Row, has_result: bool) -> u8 {
        let is_tied = row.is(Traits::TIED);
        let positions = match self.inst.form {
            _ if row.is(Traits::NO_MEMORY) || self.inst.rounding.is_some() || has_result && row.rm == 0 => 0,
            Form::Sum | Form::TestResult | Form::MoveIf => 0,
            Form::Unmerged => 1,
            // From memory, it ignores the field that chooses a lane.
            _ if self.inst.code == Code::Insertps && self.inst.immediate >> 6 != 0 => 0,
            Form::Plain if row.is(Traits::FMA) => 0b111,
            Form::Plain if row.is(Traits::COMMUTES) => 0b11,
            _ => 1 << (row.rm - u8::from(has_result && !is_tied)),
        };
        positions & !self.kept.map_or(0, |kept| 1 << kept)
    }

    /// The sources whose register the result may take, as a set of their positions.
    #[inline]
    fn overwritable(&self, row: &Row) -> u8 {
        match self.inst.form {
            Form::MoveIf | Form::PermuteTwo => 0b11,
            _ if self.inst.form == Form::Sum || !row.is(Traits::TIED) => 0,
            _ if self.kept.is_some() => self.kept.map_or(0, |kept| 1 << kept),
            _ if row.is(Traits::FMA) => 0b111,
            _ if row.is(Traits::COMMUTES) || self.inst.code == Code::Cmov => 0b11,
            _ => 1,
        }
    }
}

impl Selection<'_, '_> {
    /// Emits an instruction that writes `to`.
    #[inline]
    pub fn write(&mut self, to: VReg, operation: Operation) {
        self.emit(Some(to), operation);
    }

    /// Emits an instruction that writes a new register.
    pub fn make(&mut self, operation: Operation) -> VReg {
        let result = operation.inst.code.row().args[0];
        let to = self.selector.temporary(match result.class {
            Class::Int => Ty::I64,
            Class::Vector => Ty::vector(Lane::I8, result.register_bytes(operation.inst.width).into()),
            Class::Mask => MASK,
        });
        self.emit(Some(to), operation);
        to
    }

    /// Emits an instruction that writes only memory or the flags.
    pub fn perform(&mut self, operation: Operation) {
        self.emit(None, operation);
    }

    fn emit(&mut self, to: Option<VReg>, operation: Operation) {
        let (mut inst, row) = (operation.inst, operation.inst.code.row());
        let mut may_be_memory = operation.memory_positions(row, to.is_some());
        let bytes = if may_be_memory == 0 { 0 } else { row.memory_bytes(inst.width) };
        let memory = self.memory_source(&operation, may_be_memory, bytes);
        if memory.is_some() {
            may_be_memory = 0;
        }
        let allowed = if row.is(Traits::EVEX) || !self.has_evex { u32::MAX } else { VEX_REGISTERS };
        let mut operands = SmallVec::<[Operand; 8]>::new();
        if let Some(to) = to {
            operands.push(Operand::write(to));
        }
        let (overwritable, mut overwritten) = (operation.overwritable(row), SmallVec::<[u8; 8]>::new());
        for (position, &source) in operation.sources.iter().enumerate() {
            match memory {
                Some((at, address, is_broadcast)) if at == position => {
                    (inst.memory_at, inst.broadcast) = (position as u8 + u8::from(to.is_some()), is_broadcast);
                    self.place_address(&address, &mut inst, &mut operands);
                }
                _ => {
                    if overwritable >> position & 1 == 1 {
                        overwritten.push(operands.len() as u8);
                    }
                    let read = Operand::read(self.register(source)).among(allowed);
                    operands.push(read.or_memory(if may_be_memory >> position & 1 == 1 { bytes } else { 0 }));
                }
            }
        }
        if let Some(mask) = operation.mask {
            operands.push(Operand::read(mask));
        }
        if let Some(background) = operation.background {
            overwritten.push(operands.len() as u8);
            operands.push(Operand::read(background));
        }
        if let Some(to) = to {
            operands[0] = Operand::overwrite(to, &overwritten).among(allowed);
        }
        self.selector.emit(inst, &operands);
    }

    /// The source to read from memory: its position, its address, and whether it is broadcast.
    #[inline]
    fn memory_source(&self, operation: &Operation, positions: u8, bytes: u8) -> Option<(usize, Addressing, bool)> {
        let row = operation.inst.code.row();
        // An addend is better loaded into the register that it will be summed in, unless a factor's is free.
        let is_fma = row.is(Traits::FMA);
        let is_spent = |source: &Source| match *source {
            Source::Value(value) => {
                let reads = operation.sources.iter().filter(|&other| other == source).count();
                self.selector.is_local(value) && self.selector.use_count(value) as usize == reads
            }
            _ => true,
        };
        let order = if is_fma { [1, 0, 2] } else { [2, 1, 0] };
        order.into_iter().filter(|position| positions >> position & 1 == 1).find_map(|position| {
            match *operation.sources.get(position)? {
                Source::Memory(address, known) => (known >= bytes).then_some((position, address, false)),
                Source::Register(_) => None,
                Source::Value(value) => {
                    let op = &self.function[value].op;
                    if !matches!(op, Op::Load(_) | Op::Shuffle(_) | Op::Splat)
                        || !self.selector.can_fold(value) && !row.is(Traits::ONLY_MEMORY)
                        || is_fma
                            && position == 2
                            && operation.kept.is_none()
                            && !operation.sources[..2].iter().any(is_spent)
                    {
                        return None;
                    }
                    match op {
                        Op::Load(_) => Some((position, self.loaded_from(value, 0, bytes)?, false)),
                        _ if self.has_evex && row.is(Traits::BROADCASTS) => {
                            Some((position, self.splat_from(value, row.broadcast_bytes())?, true))
                        }
                        _ => None,
                    }
                }
            }
        })
    }

    /// How many of a value's bytes could be read here from memory instead.
    #[inline]
    pub fn loaded_bytes(&self, value: Value) -> u8 {
        match self.function[value].op {
            Op::Load(memory) if self.selector.can_move_load(value) => memory.bytes,
            _ => 0,
        }
    }

    /// Where `bytes` of a value, from `offset` on, can be read here.
    pub fn loaded_from(&self, value: Value, offset: u8, bytes: u8) -> Option<Addressing> {
        let inst = &self.function[value];
        let Op::Load(memory) = inst.op else { return None };
        let start = memory.offset.checked_add(offset.into())?;
        (offset + bytes <= self.loaded_bytes(value)).then(|| self.address(inst.args[0], start))
    }

    /// Where the element of `bytes` that a value repeats can be read here.
    pub fn splat_from(&self, value: Value, bytes: u8) -> Option<Addressing> {
        let inst = &self.function[value];
        match inst.op {
            Op::Splat if inst.ty.lane.bytes() == u32::from(bytes) => self.loaded_from(inst.args[0], 0, bytes),
            Op::Shuffle(id) if self.loaded_bytes(inst.args[0]) > 0 => {
                let shuffle = &self.function.shuffles[id.index()];
                let mut picks = shuffle.picks.iter().filter(|pick| **pick != Pick::Any);
                let first @ Pick::Lane { source: 0, lane } = *picks.next()? else { return None };
                (shuffle.lane_bytes == bytes && picks.all(|pick| *pick == first)).then_some(())?;
                self.loaded_from(inst.args[0], lane * bytes, bytes)
            }
            _ => None,
        }
    }

    #[inline]
    pub fn register(&mut self, source: impl Into<Source>) -> VReg {
        match source.into() {
            Source::Register(register) => register,
            Source::Value(value) if matches!(self.function[value].op, Op::Int(_) | Op::Constant(_)) => {
                self.constant(value)
            }
            Source::Value(value) => self.selector.register(value),
            Source::Memory(address, bytes) => {
                let load = self.vector_load(address, bytes);
                self.make(load)
            }
        }
    }

    pub fn constant(&mut self, value: Value) -> VReg {
        let ty = self.function[value].ty;
        match (self.function[value].op, ty.class) {
            (Op::Int(bits), Class::Mask) => self.mask_constant(bits as u64),
            // With its upper half clear, the instruction is shorter.
            (Op::Int(number), _) => self.number(if ty == Ty::I32 { i64::from(number as u32) } else { number }),
            _ => self.vector_constant(self.function.constant(value).expect("it is a constant")),
        }
    }

    pub fn number(&mut self, number: i64) -> VReg {
        self.selector.constant(Inst::number(number), Ty::I64, false)
    }

    pub fn mask_constant(&mut self, bits: u64) -> VReg {
        let inst = match bits {
            0 => Inst::formed(Form::Zeros, Code::Kxorq, 16),
            u64::MAX => Inst::formed(Form::Ones, Code::Kxnorq, 16),
            _ => Inst::reading(Code::Kmovq, 16, Base::Pool, self.selector.pool(&bits.to_le_bytes()) as i32),
        };
        self.selector.constant(inst, MASK, false)
    }

    pub fn zeros(&mut self) -> VReg {
        let ty = Ty::vector(Lane::I8, if self.has_evex { 64 } else { 32 });
        self.selector.constant(Inst::formed(Form::Zeros, Code::Xorps, 16), ty, false)
    }

    pub fn vector_constant(&mut self, bytes: &[u8]) -> VReg {
        let (length, ty) = (bytes.len() as u8, Ty::vector(Lane::I8, bytes.len() as u32));
        if bytes.iter().all(|&byte| byte == 0) {
            return self.zeros();
        }
        if length >= 16 && bytes.iter().all(|&byte| byte == 0xFF) {
            return self.selector.constant(Inst::formed(Form::Ones, Code::Pcmpeqd, length), ty, false);
        }
        let ((code, width), offset) = (vector_load(length), self.selector.pool(bytes));
        self.selector.constant(Inst::reading(code, width, Base::Pool, offset as i32), ty, true)
    }

    /// A constant whose lanes of `size` bytes are these.
    pub fn lanes_constant(&mut self, size: u8, width: u8, lane: impl Fn(usize) -> u64) -> VReg {
        let mut bytes = [0; 72];
        for index in 0..usize::from(width / size) {
            bytes[index * usize::from(size)..][..8].copy_from_slice(&lane(index).to_le_bytes());
        }
        self.vector_constant(&bytes[..width.into()])
    }

    /// The bits of a lane of a vector constant. Those past its size repeat the first ones.
    pub fn constant_lane(&self, value: Value, size: u8, index: usize) -> Option<u64> {
        let bytes = self.function.constant(value)?;
        let byte = |place: usize| u64::from(bytes[(index * usize::from(size) + place) % bytes.len()]);
        Some((0..usize::from(size)).rev().fold(0, |bits, place| bits << 8 | byte(place)))
    }

    /// Whether every lane of a vector constant, read as `ty`, has these bits.
    pub fn is_splat_of(&self, value: Value, ty: Ty, bits: u64) -> bool {
        (0..ty.count.into()).all(|index| self.constant_lane(value, ty.lane.bytes() as u8, index) == Some(bits))
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.function.constant(value).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
    }
}

const MASK: Ty = Ty { class: Class::Mask, lane: Lane::I8, count: 64 };

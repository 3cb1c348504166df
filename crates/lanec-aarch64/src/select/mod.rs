//! Chooses instructions for the low-level IR.
//!
//! Each method emits what a value needs and gives back the register that then holds it.

mod atomic;
mod condition;
mod constant;
mod convert;
mod float;
mod integer;
mod lanes;
mod mask;
mod memory;
mod narrow;
mod rearrange;
mod reduce;

pub use reduce::reduces;

use crate::intrinsics;
use crate::isa::{Code, Field, Inst};
use crate::op::{Area, Op};
use lanec_codegen::{Machine, Operand, Selector, VReg};
use lanec_lir::{self as lir, CallId, Class, Function, Lane, Op as Lir, Ty, Value};
use smallvec::SmallVec;

/// Stands for register 31, which the allocator never sees.
const ZERO: VReg = VReg(u32::MAX);
const VECTOR: Ty = Ty { class: Class::Vector, lane: Lane::I8, count: 16 };

/// What a later instruction has decided about a value.
#[derive(Clone, Copy, PartialEq)]
enum Note {
    None,
    /// A load that some user does itself.
    Folded,
    /// A load that is also to do this later one.
    PairedWith(Value),
    /// A condition that this many users want in every bit of a vector.
    Mask(VReg, u32),
}

#[derive(Default)]
pub struct Neon {
    notes: Vec<Note>,
}

impl Neon {
    pub fn begin(&mut self, function: &Function) {
        self.notes.clear();
        self.notes.resize(function.values.len(), Note::None);
    }
}

impl Machine for Neon {
    type Op = Op;

    fn select(&mut self, selector: &mut Selector<'_, Op>, value: Value) {
        Selection { function: selector.function, selector, notes: &mut self.notes }.select(value);
    }

    fn constant(&mut self, selector: &mut Selector<'_, Op>, value: Value) -> VReg {
        Selection { function: selector.function, selector, notes: &mut self.notes }.register(value)
    }
}

struct Selection<'s, 'f> {
    selector: &'s mut Selector<'f, Op>,
    function: &'f Function,
    notes: &'s mut [Note],
}

fn size_of(lane: Lane) -> u8 {
    lane.bytes().ilog2() as u8
}

impl Code {
    /// On one integer or float.
    fn scalar(self, ty: Ty) -> Inst {
        self.sized(size_of(ty.lane))
    }

    /// On the lanes of `ty`. A single 64-bit lane gets an idle neighbour.
    fn lanes(self, ty: Ty) -> Inst {
        self.at(size_of(ty.lane), ty.bytes() == 16 || ty.lane.bytes() == 8)
    }

    /// On the halves of the lanes of `ty`.
    fn halves(self, ty: Ty) -> Inst {
        self.at(size_of(ty.lane) - 1, ty.bytes() == 16)
    }

    fn bytes(self, ty: Ty) -> Inst {
        self.at(0, ty.bytes() == 16)
    }
}

/// One of the two, the first if `signed`.
fn by_sign(signed: bool, codes: [Code; 2]) -> Code {
    codes[usize::from(!signed)]
}

impl<'f> Selection<'_, 'f> {
    fn select(&mut self, value: Value) {
        let lir::Inst { op, ty, ref args } = self.function[value];
        let args = &args[..];
        let is_int = ty.class == Class::Int;
        if let Note::Mask(mask, users) = self.notes[value.index()] {
            self.spread_condition(value, mask);
            if users == self.selector.use_count(value) {
                return;
            }
        }
        let result = match op {
            Lir::Fma { negate_product, negate_addend } => self.fma(ty, args, negate_product, negate_addend),
            Lir::Load(memory) => return self.load(value, memory),
            Lir::Store(memory) => return self.store(value, memory),
            Lir::LoadInterleaved(count) => return self.load_interleaved(value, count),
            Lir::StoreInterleaved => return self.store_interleaved(ty, args),
            Lir::Prefetch { write, locality } => return self.prefetch(args[0], write, locality),
            Lir::Call(call) => return self.call(value, call),
            Lir::Native { code, immediate, .. } => return self.native(value, intrinsics::unpacked(code, immediate)),
            Lir::StackAllocate { .. } | Lir::StackSave | Lir::StackRestore => return self.stack(value),
            Lir::Atomic { access, bytes } => return self.atomic(value, access, bytes),
            Lir::Fence(fence) => return self.fence(fence),
            Lir::Breakpoint => return self.emit(Code::Brk.x().imm(0xf000), &[]),
            Lir::CarryChain { subtracts } => return self.carry_chain(value, subtracts),
            Lir::Branch => return self.branch(args[0]),
            Lir::Return => return self.leave(args),
            Lir::Trap => return self.emit(Code::Brk.x().imm(1), &[]),

            Lir::SymbolAddress(symbol) => self.selector.constant(Op::Address(symbol), ty, false),
            Lir::SlotAddress(slot) => self.local_address(Area::Slot(slot), 0),
            Lir::IncomingArguments => self.local_address(Area::Incoming, 0),
            Lir::OutgoingArguments => self.local_address(Area::Outgoing, 0),
            Lir::ICmp(..) | Lir::FCmp(..) if is_int => self.condition_as_number(value),
            Lir::ICmp(..) | Lir::FCmp(..) => self.compare_lanes(value),
            Lir::Select => self.choose(ty, args[0], args[1], args[2]),
            Lir::Blend => self.blend(ty, args[0], args[1], args[2]),
            Lir::Unary(op) if is_int => self.integer_unary(op, ty, args[0]),
            Lir::Unary(op) if ty.lane.is_float() && op != lir::Unary::Not => self.float_unary(op, ty, args[0]),
            Lir::Unary(op) => self.lanes_unary(op, ty, args[0]),
            Lir::Binary(_) if is_int && self.is_chain(value) => self.condition_as_number(value),
            Lir::Binary(op) if is_int => self.integer_binary(op, ty, args[0], args[1]),
            Lir::Binary(op) => self.vector_binary(op, ty, args[0], args[1]),
            Lir::ShiftBy(shift, count) if is_int => self.integer_shift(shift, ty, args[0], count),
            Lir::ShiftBy(shift, count) => self.lanes_shift(shift, ty, args[0], count),
            Lir::Convert { how, from } => self.convert(how, from, ty, args[0]),
            Lir::NarrowSaturating { from, from_signed, to_signed } => self.saturate(from, args, from_signed, to_signed),
            Lir::MulLong { signed, from } => self.multiply_long(signed, size_of(from.lane), args[0], args[1]),
            Lir::AddHalves { signed } => {
                self.apply(by_sign(signed, [Code::Saddlp, Code::Uaddlp]).halves(ty), [args[0]])
            }
            Lir::Dot { left_signed, right_signed, .. } => {
                let code = if left_signed == right_signed {
                    by_sign(left_signed, [Code::Sdot, Code::Udot])
                } else {
                    Code::Usdot
                };
                self.apply(code.lanes(ty), [args[0], args[1], args[2]])
            }
            Lir::BFloatDot => self.apply(Code::Bfdot.halves(ty), [args[0], args[1], args[2]]),
            Lir::ByteLookup => self.apply(Code::Tbl1.bytes(ty), [args[0], args[1]]),
            Lir::SumLong { signed, from } => self.sum_long(signed, from, args[0]),
            Lir::Reduce(how, from) => self.reduce(how, from, args[0]),
            Lir::MaskToBits(from) => self.mask_to_bits(from, args[0]),
            Lir::Shuffle(shuffle) => self.shuffle(value, &self.function.shuffles[shuffle.index()]),
            Lir::Splat => self.splat(ty, args[0]),
            Lir::FromInt => self.first_lane(size_of(ty.lane), args[0]),
            Lir::Extract(lane, index) => self.extract(size_of(lane), args[0], index),
            Lir::Insert(index) => self.insert(size_of(ty.lane), args[0], index, args[1]),
            _ => unreachable!("{op:?} is not for AArch64"),
        };
        self.selector.define(value, result);
    }

    fn stack(&mut self, value: Value) {
        let (inst, to) = (&self.function[value], self.selector.result(value));
        match inst.op {
            Lir::StackAllocate { align } => {
                let operands = [Operand::write_early(to), Operand::read(self.register(inst.args[0]))];
                self.selector.emit(Op::StackAllocate { align }, &operands);
            }
            Lir::StackSave => self.selector.emit(Op::StackSave, &[Operand::write(to)]),
            _ => {
                let saved = Operand::read(self.register(inst.args[0]));
                self.selector.emit(Op::StackRestore, &[saved]);
            }
        }
    }

    fn call(&mut self, value: Value, id: CallId) {
        let (call, args) = (&self.function.calls[id.index()], &self.function[value].args);
        let mut operands = SmallVec::<[Operand; 12]>::new();
        for (index, &(register, ty)) in (0..).zip(&call.results) {
            operands.push(Operand::write(self.selector.nth_result(value, index, ty)).fixed(register.number));
        }
        for (index, &arg) in args.iter().enumerate() {
            let read = Operand::read(self.register(arg));
            // No argument travels in x9.
            operands.push(read.fixed(call.arguments.get(index).map_or(9, |(register, _)| register.number)));
        }
        self.selector.emit_call(Op::Call(id), &operands);
    }

    fn leave(&mut self, results: &[Value]) {
        let places = results.iter().zip(&self.function.returned_in);
        let operands: SmallVec<[Operand; 4]> = places
            .map(|(&result, (register, _))| Operand::read(self.register(result)).fixed(register.number))
            .collect();
        self.selector.emit(Op::Return, &operands);
    }

    /// The instruction's arguments are in the order of its fields.
    fn native(&mut self, value: Value, inst: Inst) {
        let mut registers: SmallVec<[VReg; 9]> = match inst.form().writes {
            1 => SmallVec::from_slice(&[self.selector.result(value)]),
            count => (0..count).map(|index| self.selector.nth_result(value, index, VECTOR)).collect(),
        };
        registers.extend(self.function[value].args.iter().map(|&arg| self.register(arg)));
        self.emit(inst, &registers);
    }

    #[inline]
    fn register(&mut self, value: Value) -> VReg {
        let lir::Inst { op, ty, .. } = self.function[value];
        match op {
            Lir::Int(number) => self.number(number as u64 & lir::low_bits(ty.lane.bits())),
            Lir::Constant(constant) => self.vector_constant(&self.function.constants[constant.index()]),
            _ => self.selector.register(value),
        }
    }

    /// For a field in which register 31 reads as zero.
    fn register_or_zero(&mut self, value: Value) -> VReg {
        if self.function.int(value) == Some(0) { ZERO } else { self.register(value) }
    }

    /// What makes `value`, if it is at least a whole `ty`, in lanes of that kind.
    #[inline]
    fn made_as(&self, value: Value, ty: Ty) -> Option<(Lir, &'f [Value])> {
        let inst = &self.function[value];
        (inst.ty.lane == ty.lane && inst.ty.count >= ty.count).then_some((inst.op, &inst.args))
    }

    /// The same, if its only user may as well do its work.
    #[inline]
    fn foldable(&self, value: Value, ty: Ty) -> Option<(Lir, &'f [Value])> {
        self.made_as(value, ty).filter(|_| self.selector.can_fold(value))
    }

    /// Emits an instruction with one result, and gives that.
    #[inline]
    fn make(&mut self, inst: Inst, inputs: &[VReg]) -> VReg {
        let result = self.selector.temporary(if inst.form().fields[0].takes_gprs() { Ty::I64 } else { VECTOR });
        let mut registers = [result; 8];
        registers[1..=inputs.len()].copy_from_slice(inputs);
        self.emit(inst, &registers[..=inputs.len()]);
        result
    }

    #[inline]
    fn apply<const N: usize>(&mut self, inst: Inst, inputs: [Value; N]) -> VReg {
        let inputs = inputs.map(|input| self.register(input));
        self.make(inst, &inputs)
    }

    #[inline]
    fn emit(&mut self, inst: Inst, registers: &[VReg]) {
        self.emit_in(None, inst, registers);
    }

    /// Derives each operand's constraints from its field.
    fn emit_in(&mut self, area: Option<Area>, inst: Inst, registers: &[VReg]) {
        debug_assert_eq!(registers.len(), inst.operand_count(), "{inst:?}");
        let writes = usize::from(inst.form().writes);
        let mut operands = [Operand::read(ZERO); 9];
        let (mut count, mut zeros) = (0, 0);
        for (position, &register) in registers.iter().enumerate() {
            if register == ZERO {
                zeros |= 1 << position;
            } else {
                operands[count] = if position < writes { Operand::write(register) } else { Operand::read(register) };
                count += 1;
            }
        }
        for (field, first) in inst.fields() {
            match field {
                Field::List(_, count @ 2.., _) => operands[first] = operands[first].starts_group(count),
                Field::LaneList(count @ 2..) => operands[writes] = operands[writes].starts_group(count),
                Field::Multiplier if inst.size == 1 => operands[first] = operands[first].among(0xffff),
                Field::Tied(_) if inst.code == Code::Bsl => operands[0] = Operand::overwrite(registers[0], &[1, 2, 3]),
                Field::Tied(_) | Field::TiedIfUpper => {
                    for index in 0..field.operands(inst) {
                        operands[index] = Operand::overwrite(registers[index], &[(first + index) as u8]);
                    }
                }
                _ => {}
            }
        }
        let op = area.map_or(Op::Inst { inst, zeros }, |area| Op::Local { inst, zeros, area });
        self.selector.emit(op, &operands[..count]);
    }
}

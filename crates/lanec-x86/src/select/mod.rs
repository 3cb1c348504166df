//! Instruction selection.

mod address;
mod arithmetic;
mod condition;
mod convert;
mod direct;
mod grouping;
mod integer;
mod lanes;
mod mask;
mod memory;
mod operand;
mod update;
mod wide;

pub use arithmetic::{alternating_fma_code, binary_code, fma_code, shift_code, unary_code};
pub use convert::vector_conversion;
pub use grouping::lanes_code;

use crate::inst::{Base, Form, Inst};
use crate::shuffle::Plans;
use crate::table::Code;
use lanec_codegen::{Machine, Operand, Selector, VReg};
use lanec_lir::{CallId, Class, Function, Op, Ty, Value};
use lanec_target::Features;
use smallvec::SmallVec;

pub struct X86<'a> {
    features: Features,
    plans: &'a Plans,
}

impl<'a> X86<'a> {
    pub fn new(features: Features, plans: &'a Plans) -> Self {
        Self { features, plans }
    }

    #[inline]
    fn selection<'s, 'f>(&'s mut self, selector: &'s mut Selector<'f, Inst>) -> Selection<'s, 'f> {
        let (function, features) = (selector.function, self.features);
        Selection { selector, plans: self.plans, function, features, has_evex: features.contains(Features::AVX512) }
    }
}

impl Machine for X86<'_> {
    type Op = Inst;

    #[inline]
    fn select(&mut self, selector: &mut Selector<'_, Inst>, value: Value) {
        let mut selection = self.selection(selector);
        if !selection.select_directly(value) {
            selection.select(value);
        }
    }

    fn constant(&mut self, selector: &mut Selector<'_, Inst>, value: Value) -> VReg {
        self.selection(selector).constant(value)
    }
}

struct Selection<'s, 'f> {
    selector: &'s mut Selector<'f, Inst>,
    plans: &'s Plans,
    function: &'f Function,
    features: Features,
    has_evex: bool,
}

/// The width of the instructions that work on a type.
#[inline]
fn width(ty: Ty) -> u8 {
    if ty.class == Class::Int { ty.bytes() as u8 } else { ty.bytes().max(16) as u8 }
}

#[inline]
fn lane_bytes(ty: Ty) -> u8 {
    ty.lane.bytes() as u8
}

impl Selection<'_, '_> {
    #[inline(never)]
    fn select(&mut self, value: Value) {
        let inst = &self.function[value];
        let (ty, args, to) = (inst.ty, &inst.args[..], self.selector.result(value));
        let operation = match inst.op {
            Op::Store(memory) => return self.store(ty, memory, args[0], args[1]),
            Op::MaskedStore { offset } => return self.masked_store(ty, offset, args),
            Op::Gather { .. } | Op::Scatter { .. } => return self.indexed(value),
            Op::Prefetch { locality, .. } => return self.prefetch(args[0], locality),
            Op::Call(call) => return self.call(value, call),
            Op::StackAllocate { .. } | Op::StackSave | Op::StackRestore => return self.stack(value),
            Op::Atomic { access, bytes } => return self.atomic(value, access, bytes),
            Op::Fence(fence) => return self.fence(fence),
            Op::Breakpoint => return self.selector.emit(Inst::new(Code::Int3, 8), &[]),
            Op::Native { code, touches_memory: true, .. } => {
                return self.selector.emit(Inst::new(Code::ALL[usize::from(code)], 8), &[]);
            }
            Op::CarryChain { subtracts } => return self.carry_chain(value, subtracts),
            Op::WideProduct => return self.wide_product(value),
            Op::Compress | Op::Expand => self.repack(value),
            Op::Branch => return self.branch(args[0]),
            Op::Return => return self.return_values(args),
            Op::Trap => return self.selector.emit(Inst::new(Code::Ud2, 8), &[]),
            Op::SymbolAddress(_) | Op::SlotAddress(_) | Op::IncomingArguments | Op::OutgoingArguments => {
                return self.fixed_address(value);
            }
            Op::Shuffle(id) => return self.shuffle(value, id),
            Op::Select => return self.choose(value),
            Op::Load(memory) => self.load(ty, memory, args[0]),
            Op::MaskedLoad { offset } => self.masked_load(ty, offset, args),
            Op::Splat => self.splat(ty, args[0]),
            Op::FromInt => self.int_to_lane(ty.lane, args[0]),
            Op::Extract(lane, index) => self.extract(lane, index, args[0]),
            Op::Insert(index) => self.insert(ty, index, args[0], args[1]),
            Op::Blend => self.blend(ty, args),
            Op::MaskToBits(mask) => self.mask_to_bits(mask, args[0]),
            _ => match ty.class {
                Class::Int => return self.integer(value),
                Class::Mask => self.mask(value),
                Class::Vector => self.single_operation(value).unwrap_or_else(|| self.vector_sequence(value)),
            },
        };
        self.write(to, operation);
    }

    /// Such an address is made again where it is needed, rather than spilled.
    fn fixed_address(&mut self, value: Value) {
        let inst = match (self.anchor(value), self.function[value].op) {
            (Some(base), _) => Inst::reading(Code::Lea, 8, base, 0),
            (None, Op::SymbolAddress(symbol)) => Inst::reading(Code::Mov, 8, Base::Got(symbol), 0),
            _ => unreachable!("only a symbol is far"),
        };
        let register = self.selector.constant(inst, Ty::I64, false);
        self.selector.alias(value, register);
    }

    fn stack(&mut self, value: Value) {
        let (inst, to) = (&self.function[value], self.selector.result(value));
        let pseudo = |form| Inst::formed(form, Code::Mov, 8);
        match inst.op {
            Op::StackAllocate { align } => {
                let operands = [Operand::write_early(to), Operand::read(self.register(inst.args[0]))];
                self.selector.emit(Inst { immediate: align as i32, ..pseudo(Form::StackAllocate) }, &operands);
            }
            Op::StackSave => self.selector.emit(pseudo(Form::StackSave), &[Operand::write(to)]),
            _ => {
                let saved = Operand::read(self.register(inst.args[0]));
                self.selector.emit(pseudo(Form::StackRestore), &[saved]);
            }
        }
    }

    fn call(&mut self, value: Value, id: CallId) {
        let (call, args) = (&self.function.calls[id.index()], &self.function[value].args);
        let mut operands = SmallVec::<[Operand; 16]>::new();
        if let Some(&callee) = args.get(call.arguments.len()) {
            operands.push(Operand::read(self.register(callee)));
        }
        for (&arg, (register, _)) in args.iter().zip(&call.arguments) {
            operands.push(Operand::read(self.register(arg)).fixed(register.number));
        }
        for (index, &(register, ty)) in (0..).zip(&call.results) {
            operands.push(Operand::write(self.selector.nth_result(value, index, ty)).fixed(register.number));
        }
        self.selector.emit_call(Inst::call(id), &operands);
    }

    fn return_values(&mut self, args: &[Value]) {
        let returned = args.iter().zip(&self.function.returned_in);
        let operands: SmallVec<[Operand; 4]> =
            returned.map(|(&arg, (register, _))| Operand::read(self.register(arg)).fixed(register.number)).collect();
        self.selector.emit(Inst::formed(Form::Return, Code::Ret, 8), &operands);
    }
}

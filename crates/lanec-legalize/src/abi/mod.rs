//! Arguments, results and calls.

mod assign;
mod pieces;

use crate::Lowering;
use crate::memory::Place;
use crate::shape::{Parts, Values};
use assign::{Assigner, Location, RAX, Results};
use lanec_ir::{self as ir, Attributes, Callee, Compound, Inst, Result, Signature, Type};
use lanec_lir::{Call, CallId, Class, Op, Register, Slot, Ty, Value};
use lanec_target::{Arch, Features, Target};
use pieces::Piece;
use smallvec::SmallVec;

/// Parameter attributes that ask for registers or stack layouts of their own.
const UNSUPPORTED: [&str; 6] = ["nest", "swiftself", "swifterror", "swiftasync", "inalloca", "preallocated"];

type ResultRegisters = SmallVec<[(Register, Ty); 4]>;

/// What the passing of values depends on, in one function.
pub struct Convention {
    arch: Arch,
    vector_bytes: u32,
    has_masks: bool,
}

impl Convention {
    pub fn of(target: &Target, attributes: &Attributes) -> Self {
        let has_masks = target.has(Features::AVX512);
        let width = |name| attributes.text(name).and_then(|bits| bits.parse::<u32>().ok());
        // LLVM leaves 512-bit registers alone where it prefers shorter ones and the function says that it needs none.
        let avoids_512_bits = has_masks
            && width("min-legal-vector-width").is_some_and(|bits| bits <= 256)
            && width("prefer-vector-width").map_or(target.tuning.prefers_256_bits, |bits| bits < 512);
        Self { arch: target.arch, vector_bytes: if avoids_512_bits { 32 } else { target.vector_bytes() }, has_masks }
    }
}

impl Lowering<'_> {
    /// The registers for a result, or `None` if it goes to memory. `is_local` says that no other module is involved.
    fn result_registers(&self, signature: &Signature, is_local: bool) -> Result<Option<ResultRegisters>> {
        let convention = signature.convention.as_deref();
        if let Some(name) = convention.filter(|&name| !is_local && name != "ccc" && name != "fastcc") {
            return self.refuse(format_args!("the calling convention `{name}`"));
        }
        if signature.result == Type::Void {
            return Ok(Some(ResultRegisters::new()));
        }
        if let Some(ty) = self.direct(signature.result) {
            return Ok(Some([(Register { class: ty.class, number: 0 }, ty)].into_iter().collect()));
        }
        self.check_type(signature.result)?;
        let pieces = self.leaves(signature.result).into_iter().flat_map(|leaf| {
            let (piece, count) = self.convention.pieces(leaf.shape);
            std::iter::repeat_n(piece, count as usize)
        });
        match self.convention.results(pieces) {
            Results::Private(_) if !is_local && convention != Some("fastcc") => {
                self.refuse("a result of three or four floats, some of which LLVM returns on the x87 stack")
            }
            Results::Registers(registers) | Results::Private(registers) => Ok(Some(registers)),
            Results::Memory => Ok(None),
        }
    }

    fn assign(&self, signature: &Signature, has_result_address: bool) -> Result<(Assigner, Slot)> {
        let types = &self.module.types;
        let mut assigner = Assigner::new(self.arch, signature.variadic_after.is_some());
        if has_result_address {
            assigner.result_address();
        }
        for (ty, attributes) in &signature.params {
            self.check_type(*ty)?;
            if let Some(name) =
                attributes.0.iter().map(|attribute| attribute.name()).find(|name| UNSUPPORTED.contains(name))
            {
                return self.refuse(format_args!("a `{name}` parameter"));
            }
            let stack_align = attributes.number("alignstack");
            if let Some(copied) = attributes.ty("byval") {
                assigner.copied(
                    types.size(copied),
                    stack_align.or(attributes.number("align")).unwrap_or(types.align(copied)),
                );
            } else if attributes.has("sret") {
                assigner.result_address();
            } else {
                self.assign_value(&mut assigner, *ty, stack_align);
            }
        }
        match assigner.stack() {
            Some(stack) => Ok((assigner, stack)),
            None => self.refuse("arguments that are past the limit of a stack frame"),
        }
    }

    /// The register of a type that is passed just as it is held.
    #[inline]
    fn direct(&self, ty: Type) -> Option<Ty> {
        let (register, bytes) = self.registers.single(ty)?;
        (bytes == register.bytes() && bytes <= self.convention.vector_bytes).then_some(register)
    }

    fn assign_value(&self, assigner: &mut Assigner, ty: Type, stack_align: Option<u64>) {
        if let Some(register) = self.direct(ty) {
            return assigner.value(Piece::whole(register), 1);
        }
        let (types, leaves) = (&self.module.types, self.leaves(ty));
        let is_array = matches!(ty, Type::Compound(id) if matches!(types.get(id), Compound::Array { .. }));
        let is_block = match self.arch {
            Arch::X86 => ty == Type::int(128),
            Arch::AArch64 => is_array && leaves.windows(2).all(|pair| pair[0].shape == pair[1].shape),
        };
        match leaves.first().map(|leaf| self.convention.pieces(leaf.shape)) {
            Some((piece, count)) if is_block && piece.ty != Ty::I32 => {
                assigner.block(piece, count * leaves.len() as u32, stack_align.unwrap_or(types.align(ty)))
            }
            _ => leaves
                .iter()
                .map(|leaf| self.convention.pieces(leaf.shape))
                .for_each(|(piece, count)| assigner.value(piece, count)),
        }
    }

    /// Takes the pieces of a value of any type from the front of `pieces`.
    fn join_leaves(&self, ty: Type, pieces: &mut &[Value]) -> SmallVec<[Parts; 1]> {
        let mut join = |shape| {
            let count = self.convention.pieces(shape).1 as usize;
            self.join(shape, pieces.split_off(..count).expect("the pieces were counted in the same way"))
        };
        self.leaves(ty).iter().map(|leaf| join(leaf.shape)).collect()
    }

    fn join_flattened(&self, ty: Type, pieces: &mut &[Value]) -> Values {
        let leaves = self.join_leaves(ty, pieces).into_iter().zip(self.leaves(ty));
        leaves.flat_map(|(parts, leaf)| self.conformed(parts, leaf.shape).values).collect()
    }

    fn split_value(&self, value: ir::Value, attributes: &Attributes, pieces: &mut Values) {
        if self.direct(self.body[value].ty).is_some() {
            return pieces.push(self.scalar(value));
        }
        let ty @ Type::Compound(_) = self.body[value].ty else {
            return self.split(&self.get(value), attributes, pieces);
        };
        let values = self.flattened(value);
        self.leaves(ty).iter().for_each(|leaf| self.split(&leaf.of(&values), attributes, pieces));
    }

    pub(crate) fn receive_arguments(&mut self) -> Result<()> {
        let signature = &self.function.signature;
        let results = self.result_registers(signature, self.module[self.function.symbol].linkage.is_local())?;
        let locations = self.assign(signature, results.is_none())?.0.locations;
        let in_register = |&(piece, location): &(Piece, Location)| match location {
            Location::Register(register) => Some(self.b.emit(Op::Param(register), piece.ty, &[])),
            Location::Stack(_) => None,
        };
        let params: SmallVec<[Option<Value>; 8]> = locations.iter().map(in_register).collect();
        let on_stack = |index: usize| match locations[index].1 {
            Location::Stack(offset) => Place::new(self.b.pure(Op::IncomingArguments, Ty::I64, &[])).at(offset),
            Location::Register(_) => unreachable!("it has a parameter"),
        };
        let receive = |(index, (piece, _)): (usize, &(Piece, Location))| {
            params[index].unwrap_or_else(|| self.load_piece(piece.ty, on_stack(index), piece.bytes))
        };
        let received: SmallVec<[Value; 8]> = locations.iter().enumerate().map(receive).collect();
        let mut pieces = &received[usize::from(results.is_none())..];
        let mut result_address = results.is_none().then(|| received[0]);
        let mut arguments = SmallVec::<[(Values, _); 8]>::new();
        for (ty, attributes) in &signature.params {
            if attributes.has("sret") {
                result_address = pieces.first().copied();
            }
            arguments.push(if attributes.has("byval") {
                let address = self.address(on_stack(received.len() - pieces.len()));
                pieces = &pieces[1..];
                (Values::from_slice(&[address]), None)
            } else if self.direct(*ty).is_some() {
                (Values::from_buf_and_len([*pieces.split_off_first().expect("one piece"); 4], 1), None)
            } else if let Type::Compound(_) = ty {
                (self.join_flattened(*ty, &mut pieces), None)
            } else {
                let parts = self.join_leaves(*ty, &mut pieces).remove(0);
                (parts.values, Some(parts.shape.lane()))
            });
        }
        for (index, (values, lane)) in arguments.into_iter().enumerate() {
            self.facts[index].mask_lane = lane;
            self.define(ir::Value::new(index), &values);
        }
        self.result_address = result_address;
        let mut registers = results.unwrap_or_default();
        if self.arch == Arch::X86 && result_address.is_some() && registers.is_empty() {
            registers.push((RAX, Ty::I64));
        }
        self.b.function_mut().returned_in = registers;
        Ok(())
    }

    pub(crate) fn return_instruction(&self, value: Option<ir::Value>) -> Result<()> {
        let signature = &self.function.signature;
        let mut pieces = Values::new();
        match (value, self.result_address) {
            (Some(value), Some(address)) if self.result_registers(signature, true)?.is_none() => {
                self.store_instruction(value, Place::new(address))
            }
            (Some(value), _) => self.split_value(value, &signature.result_attributes, &mut pieces),
            (None, _) => {}
        }
        if pieces.len() < self.b.function().returned_in.len() {
            pieces.extend(self.result_address);
        }
        self.b.terminate(Op::Return, &pieces, &[]);
        Ok(())
    }

    pub(crate) fn call_instruction(&self, callee: Callee, inst: &Inst) -> Result<Values> {
        let symbol = if let Callee::Symbol(symbol) = callee { Some(symbol) } else { None };
        if let Some(name) = symbol.map(|symbol| &*self.module[symbol].name).filter(|name| name.starts_with("llvm.")) {
            return self.named_intrinsic(name, inst);
        }
        let site = inst.call_site().expect("a call has a site");
        let (signature, declared) = (&site.signature, symbol.and_then(|symbol| self.module.function(symbol)));
        if site.tail == Some("musttail") {
            return self.refuse("a `musttail` call");
        }
        if signature.attributes.has("returns_twice")
            || declared.is_some_and(|callee| callee.signature.attributes.has("returns_twice"))
        {
            return self.refuse("a call that returns twice");
        }
        // An attribute on the callee's parameter counts as much as one on the argument.
        let mut signature = signature.clone();
        for (param, declared) in
            signature.params.iter_mut().zip(declared.iter().flat_map(|callee| &callee.signature.params))
        {
            param.1.0.extend(declared.1.0.iter().filter(|_| declared.0 == param.0).cloned());
        }
        let results =
            self.result_registers(&signature, symbol.is_some_and(|symbol| self.module[symbol].linkage.is_local()))?;
        let (assigner, stack) = self.assign(&signature, results.is_none())?;
        let types = &self.module.types;
        let memory = results.is_none().then(|| self.slot(types.size(inst.ty), types.align(inst.ty))).transpose()?;
        let mut pieces: Values = memory.into_iter().collect();
        let mut copies = SmallVec::<[usize; 2]>::new();
        for ((_, attributes), &arg) in signature.params.iter().zip(&inst.args) {
            // Copies come first, as a long one is itself a call.
            if let Some(copied) = attributes.ty("byval")
                && let Location::Stack(offset) = assigner.locations[pieces.len()].1
            {
                self.copy(
                    "memcpy",
                    self.outgoing(offset),
                    self.place(arg, false),
                    self.number(Ty::I64, types.size(copied)),
                );
                copies.push(pieces.len());
            }
            self.split_value(arg, attributes, &mut pieces);
        }
        let callee = symbol.map(|symbol| self.symbol(symbol)).transpose()?;
        let mut call = Call { callee, arguments: SmallVec::new(), results: results.unwrap_or_default() };
        let mut args = Values::new();
        for (index, (&(piece, location), value)) in assigner.locations.iter().zip(pieces).enumerate() {
            match location {
                Location::Register(register) => {
                    call.arguments.push((register, piece.ty));
                    args.push(value);
                }
                Location::Stack(_) if copies.contains(&index) => {}
                Location::Stack(offset) => self.store_piece(piece.ty, value, self.outgoing(offset), piece.bytes),
            }
        }
        if self.arch == Arch::X86 && signature.variadic_after.is_some() {
            call.arguments.push((RAX, Ty::I32));
            args.push(self.number(Ty::I32, assigner.vectors.into()));
        }
        args.extend(symbol.is_none().then(|| self.scalar(inst.args[inst.args.len() - 1])));
        let returned = self.emit_call(call, stack, &args);
        Ok(match memory {
            Some(address) => self.load_flattened(inst.ty, Place::new(address)),
            None => self.join_flattened(inst.ty, &mut &returned[..]),
        })
    }

    fn outgoing(&self, offset: i64) -> Place {
        Place::new(self.b.pure(Op::OutgoingArguments, Ty::I64, &[])).at(offset)
    }

    fn emit_call(&self, call: Call, stack: Slot, args: &[Value]) -> Values {
        let results = call.results.clone();
        let mut function = self.b.function_mut();
        let before = function.outgoing.unwrap_or(stack);
        function.outgoing = Some(Slot { bytes: before.bytes.max(stack.bytes), align: before.align.max(stack.align) });
        function.calls.push(call);
        let id = CallId::new(function.calls.len() - 1);
        drop(function);
        let call = self.b.emit(Op::Call(id), Ty::VOID, args);
        (0..).zip(results).map(|(index, (_, ty))| self.b.emit(Op::Result(index), ty, &[call])).collect()
    }

    /// Calls a function of the C library that takes a few scalars and gives at most one.
    pub(crate) fn call_library(&self, name: &str, args: &[(Value, Ty)], results: &[Ty]) -> Values {
        let mut assigner = Assigner::new(self.arch, false);
        args.iter().for_each(|&(_, ty)| assigner.value(Piece::whole(ty), 1));
        let register = |&(piece, location): &(Piece, Location)| match location {
            Location::Register(register) => (register, piece.ty),
            Location::Stack(_) => unreachable!("a few scalars fit in registers"),
        };
        let callee = self.named_symbol(name.into(), false);
        let first = |class: Class| Register { class, number: 0 };
        let call = Call {
            callee: Some(callee),
            arguments: assigner.locations.iter().map(register).collect(),
            results: results.iter().map(|&ty| (first(ty.class), ty)).collect(),
        };
        self.emit_call(call, Slot { bytes: 0, align: 16 }, &args.iter().map(|arg| arg.0).collect::<Values>())
    }
}

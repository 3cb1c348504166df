//! The caller's side of a convention.

use super::Interface;
use super::assign::{Assigner, Location, Placement};
use super::convention::{Convention, Variadic};
use super::pieces::Piece;
use crate::Lowering;
use crate::memory::Place;
use crate::ops::Passing;
use crate::shape::Values;
use lanec_ir::{self as ir, Callee, Inst, Result, Signature};
use lanec_lir::{Call, CallId, Class, Landing, Lane, Op, Register, Slot, SymbolId, Ty, Value};
use lanec_target::Arch;
use smallvec::SmallVec;

/// What a call gives.
pub struct Returned {
    /// Laid out as `Layout::leaves` says.
    pub values: Values,
    /// For a call with a landing pad: the exception, which is null if there was none, and the selector.
    pub exception: Option<[Value; 2]>,
}

/// A call whose arguments are being put in their places.
struct Pending {
    call: Call,
    args: Values,
}

impl Pending {
    fn new(convention: Convention, callee: Option<SymbolId>) -> Self {
        let (arguments, results) = Default::default();
        let call = Call { callee, arguments, results, preserved: convention.rules.preserved, landing: None };
        Self { call, args: Values::new() }
    }

    fn pass(&mut self, register: Register, ty: Ty, value: Value) {
        self.call.arguments.push((register, ty));
        self.args.push(value);
    }
}

fn int_register(number: u8) -> Register {
    Register { class: Class::Int, number }
}

impl Lowering<'_> {
    pub(crate) fn call_instruction(&self, callee: Callee, inst: &Inst, landing: Option<Landing>) -> Result<Returned> {
        let symbol = if let Callee::Symbol(symbol) = callee { Some(symbol) } else { None };
        if let Some(name) = symbol.map(|symbol| &*self.module[symbol].name).filter(|name| name.starts_with("llvm.")) {
            return self.ops.refuse(format_args!("`{name}`, an intrinsic that it doesn't have"));
        }
        let declared = symbol.and_then(|symbol| self.module.function(symbol));
        let signature = self.call_signature(inst, declared)?;
        // A function of this module is known to expect what its own attributes say.
        let usual = match declared.filter(|callee| callee.body.is_some()) {
            Some(callee) => {
                let attributes = &callee.signature.attributes;
                let own = self.machine.for_function(attributes.text("target-cpu"), attributes.text("target-features"));
                Convention::of(&own, attributes).within(self.ops.target)
            }
            None => self.ops.usual_convention,
        };
        let is_local = symbol.is_some_and(|symbol| self.module[symbol].linkage.is_local());
        let interface = self.interface(usual, &signature, is_local)?;
        let (convention, types) = (interface.convention, &self.module.types);

        let needs_memory = interface.results.is_none();
        let memory =
            needs_memory.then(|| self.ops.memory().slot(types.size(inst.ty), types.align(inst.ty))).transpose()?;
        let mut pending = Pending::new(convention, symbol.map(|symbol| self.symbol(symbol)).transpose()?);
        let pieces = self.argument_pieces(&interface, &signature, &inst.args, memory)?;
        let is_mirrored = signature.variadic_after.is_some() && convention.rules.variadic == Variadic::Mirrored;
        for (placement, value) in interface.arguments.placements.iter().zip(pieces) {
            let Some(value) = value else { continue };
            self.ops.passing().pass(&mut pending, placement, value)?;
            if let (true, Location::Register(Register { class: Class::Vector, number })) =
                (is_mirrored, placement.location)
            {
                let bits = self.ops.b.extract(if placement.piece.bytes == 8 { Lane::I64 } else { Lane::I32 }, value, 0);
                pending.pass(int_register(convention.rules.int_arguments[usize::from(number)]), Ty::I64, bits);
            }
        }
        if signature.variadic_after.is_some() && convention.rules.variadic == Variadic::Counted {
            pending.pass(int_register(0), Ty::I32, self.ops.number(Ty::I32, interface.arguments.vectors.into()));
        }
        pending.args.extend(symbol.is_none().then(|| self.scalar(inst.args[inst.args.len() - 1])));
        pending.call.results = interface.results.unwrap_or_default();
        if let Some(landing) = landing {
            let numbers = if self.ops.arch == Arch::X86 { [10, 11] } else { [9, 10] };
            pending.call.results.extend(numbers.map(|number| (int_register(number), Ty::I64)));
            pending.call.landing = Some(Box::new(landing));
        }

        let has_landing = pending.call.landing.is_some();
        let returned = self.ops.passing().emit_call(pending, interface.stack);
        let values = match memory {
            Some(address) => self.load_flattened(inst.ty, Place::new(address)),
            None => self.join_flattened(convention, inst.ty, &mut &returned[..]),
        };
        Ok(Returned { values, exception: returned.last_chunk().copied().filter(|_| has_landing) })
    }

    /// The signature of a call, in which an attribute on the callee's parameter counts as one on the argument.
    fn call_signature(&self, inst: &Inst, declared: Option<&ir::Function>) -> Result<Signature> {
        let site = inst.call_site().expect("a call has a site");
        if site.tail == Some("musttail") {
            return self.ops.refuse("a `musttail` call");
        }
        if site.signature.attributes.has("returns_twice")
            || declared.is_some_and(|callee| callee.signature.attributes.has("returns_twice"))
        {
            return self.ops.refuse("a call that returns twice");
        }
        let mut signature = site.signature.clone();
        for (param, declared) in
            signature.params.iter_mut().zip(declared.iter().flat_map(|callee| &callee.signature.params))
        {
            param.1.0.extend(declared.1.0.iter().filter(|_| declared.0 == param.0).cloned());
        }
        Ok(signature)
    }

    /// One entry for each placement, which is `None` for a `byval` argument that is in its place already. Such copies
    /// come before any other argument is placed, as a long one is itself a call.
    fn argument_pieces(
        &self,
        interface: &Interface,
        signature: &Signature,
        args: &[ir::Value],
        result_address: Option<Value>,
    ) -> Result<SmallVec<[Option<Value>; 8]>> {
        let mut all: SmallVec<[Option<Value>; 8]> = result_address.into_iter().map(Some).collect();
        for ((_, attributes), &arg) in signature.params.iter().zip(args) {
            let Some(copied) = attributes.ty("byval") else {
                let mut pieces = Values::new();
                self.split_value(interface.convention, arg, attributes, &mut pieces);
                all.extend(pieces.into_iter().map(Some));
                continue;
            };
            let bytes = self.module.types.size(copied);
            let (copy, passed) = match interface.arguments.placements[all.len()].location {
                Location::Stack(offset) if !interface.convention.rules.passes_copies => {
                    (self.ops.passing().outgoing(offset), None)
                }
                _ => {
                    let slot = self.ops.memory().slot(bytes, self.copy_align(copied, attributes).max(16))?;
                    (Place::new(slot), Some(slot))
                }
            };
            self.ops.memory().copy("memcpy", copy, self.place(arg, false), self.ops.number(Ty::I64, bytes));
            all.push(passed);
        }
        Ok(all)
    }
}

impl Passing<'_> {
    fn pass(&self, pending: &mut Pending, placement: &Placement, mut value: Value) -> Result<()> {
        let mut piece = placement.piece;
        if placement.is_indirect {
            let copy = self.ops.memory().slot(piece.bytes.into(), piece.bytes.into())?;
            self.ops.memory().store_piece(piece.ty, value, Place::new(copy), piece.bytes);
            (piece, value) = (Piece::whole(Ty::I64), copy);
        }
        match placement.location {
            Location::Register(register) => pending.pass(register, piece.ty, value),
            Location::Stack(offset) => {
                self.ops.memory().store_piece(piece.ty, value, self.outgoing(offset), piece.bytes)
            }
        }
        Ok(())
    }

    fn outgoing(&self, offset: i64) -> Place {
        Place::new(self.ops.b.pure(Op::OutgoingArguments, Ty::I64, &[])).at(offset)
    }

    fn emit_call(&self, Pending { call, args }: Pending, stack: Slot) -> Values {
        let results = call.results.clone();
        let mut function = self.ops.b.function_mut();
        let before = function.outgoing.unwrap_or(stack);
        function.outgoing = Some(Slot { bytes: before.bytes.max(stack.bytes), align: before.align.max(stack.align) });
        function.calls.push(call);
        let id = CallId::new(function.calls.len() - 1);
        drop(function);
        let call = self.ops.b.emit(Op::Call(id), Ty::VOID, &args);
        (0..).zip(results).map(|(index, (_, ty))| self.ops.b.emit(Op::Result(index), ty, &[call])).collect()
    }

    /// Calls a function of the C library that takes up to four scalars and gives at most one.
    pub(crate) fn call_library(&self, name: &str, args: &[(Value, Ty)], results: &[Ty]) -> Values {
        if self.ops.target.system.is_windows()
            && let Some(results) = self.call_windows_stand_in(name, args)
        {
            return results;
        }
        let convention = self.ops.usual_convention;
        let mut assigner = Assigner::new(convention, false);
        args.iter().for_each(|&(_, ty)| assigner.value(Piece::whole(ty), 1));
        let callee = self.ops.named_symbol(name.into(), false);
        let mut pending = Pending::new(convention, Some(callee));
        for (placement, &(value, ty)) in assigner.placements.iter().zip(args) {
            let Location::Register(register) = placement.location else { unreachable!("four scalars fit registers") };
            pending.pass(register, ty, value);
        }
        pending.call.results = results.iter().map(|&ty| (Register { class: ty.class, number: 0 }, ty)).collect();
        self.emit_call(pending, Slot { bytes: convention.rules.shadow_bytes, align: 16 })
    }
}

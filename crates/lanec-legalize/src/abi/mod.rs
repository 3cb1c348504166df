//! Arguments, results and calls.
//!
//! A value is cut into `pieces`, which `assign` places by the rules of a `convention`. `entry` is the callee's side of
//! that, and `call` the caller's.

mod assign;
mod call;
mod convention;
mod entry;
mod pieces;
mod windows_library;

pub use convention::Convention;

use crate::Lowering;
use crate::ops::Passing;
use crate::shape::{Parts, Values};
use assign::{Assigner, ResultRegisters, Results};
use lanec_ir::{self as ir, Attributes, Compound, Result, Signature, Type};
use lanec_lir::{Register, Slot, Ty, Value};
use lanec_target::Arch;
use pieces::Piece;
use smallvec::SmallVec;

/// Parameter attributes that ask for registers or stack layouts of their own.
const UNSUPPORTED: [&str; 6] = ["nest", "swiftself", "swifterror", "swiftasync", "inalloca", "preallocated"];

/// Where the arguments and the result of one signature are.
struct Interface {
    convention: Convention,
    /// `None` if the result goes to memory, whose address is then the first argument.
    results: Option<ResultRegisters>,
    arguments: Assigner,
    stack: Slot,
}

impl Lowering<'_> {
    /// `usual` is the system's convention. `is_local` says that no other module is involved, so that any convention
    /// will do in place of one that lanec lacks.
    fn interface(&self, usual: Convention, signature: &Signature, is_local: bool) -> Result<Interface> {
        let name = signature.convention.as_deref();
        let Some(convention) = usual.named(name).or(is_local.then_some(usual)) else {
            return self.ops.refuse(format_args!("the calling convention `{}`", name.unwrap_or_default()));
        };
        let results = self.result_registers(convention, signature.result, is_local || name == Some("fastcc"))?;
        let arguments = self.assign(convention, signature, results.is_none())?;
        match arguments.stack() {
            Some(stack) => Ok(Interface { convention, results, arguments, stack }),
            None => self.ops.refuse("arguments that are past the limit of a stack frame"),
        }
    }

    fn result_registers(&self, convention: Convention, ty: Type, is_private: bool) -> Result<Option<ResultRegisters>> {
        if ty == Type::Void {
            return Ok(Some(ResultRegisters::new()));
        }
        if let Some(ty) = self.ops.passing().direct(convention, ty) {
            return Ok(Some([(Register { class: ty.class, number: 0 }, ty)].into_iter().collect()));
        }
        self.check_type(ty)?;
        let pieces = self.layout.leaves(ty).into_iter().flat_map(|leaf| {
            let (piece, count) = convention.pieces(leaf.shape);
            std::iter::repeat_n(piece, count as usize)
        });
        match convention.results(pieces) {
            Results::Private(_) if !is_private => {
                self.ops.refuse("a result of three or four floats, some of which LLVM returns on the x87 stack")
            }
            Results::Registers(registers) | Results::Private(registers) => Ok(Some(registers)),
            Results::Memory => Ok(None),
        }
    }

    fn assign(&self, convention: Convention, signature: &Signature, has_result_address: bool) -> Result<Assigner> {
        let types = &self.module.types;
        let mut assigner = Assigner::new(convention, signature.variadic_after.is_some());
        if has_result_address {
            assigner.result_address();
        }
        for (position, (ty, attributes)) in (0..).zip(&signature.params) {
            self.check_type(*ty)?;
            if let Some(name) =
                attributes.0.iter().map(|attribute| attribute.name()).find(|name| UNSUPPORTED.contains(name))
            {
                return self.ops.refuse(format_args!("a `{name}` parameter"));
            }
            if signature.variadic_after == Some(position) {
                assigner.end_fixed_arguments();
            }
            // C never passes these, and LLVM passes them as doubles.
            if assigner.is_stack_only() && matches!(ty, Type::Scalar(_)) && ty.is_float() && ty.bits() < 64 {
                return self.ops.refuse("a variadic argument that is a float of under 64 bits, for macOS");
            }
            let stack_align = attributes.number("alignstack");
            if let Some(copied) = attributes.ty("byval") {
                assigner.copied(types.size(copied), self.copy_align(copied, attributes));
            } else if attributes.has("sret") {
                assigner.result_address();
            } else {
                self.assign_value(convention, &mut assigner, *ty, stack_align);
            }
        }
        Ok(assigner)
    }

    fn copy_align(&self, copied: Type, attributes: &Attributes) -> u64 {
        attributes.number("alignstack").or(attributes.number("align")).unwrap_or(self.module.types.align(copied))
    }

    fn assign_value(&self, convention: Convention, assigner: &mut Assigner, ty: Type, stack_align: Option<u64>) {
        if let Some(register) = self.ops.passing().direct(convention, ty) {
            return assigner.value(Piece::whole(register), 1);
        }
        // Where the stack is packed these take their own size, though not as members of an aggregate.
        if let (Type::Scalar(ir::Scalar::Int(bits @ (1 | 8 | 16))), 1) = (ty, convention.rules.least_stack_bytes) {
            return assigner.value(Piece { ty: Ty::I32, bytes: bits.div_ceil(8).into() }, 1);
        }
        let (types, leaves) = (&self.module.types, self.layout.leaves(ty));
        let is_array = matches!(ty, Type::Compound(id) if matches!(types.get(id), Compound::Array { .. }));
        let is_block = match convention.arch {
            Arch::X86 => ty == Type::int(128) && !convention.rules.is_positional,
            Arch::AArch64 => is_array && leaves.windows(2).all(|pair| pair[0].shape == pair[1].shape),
        };
        match leaves.first().map(|leaf| convention.pieces(leaf.shape)) {
            Some((piece, count)) if is_block && piece.ty != Ty::I32 => {
                assigner.block(piece, count * leaves.len() as u32, stack_align.unwrap_or(types.align(ty)))
            }
            _ => leaves
                .iter()
                .map(|leaf| convention.pieces(leaf.shape))
                .for_each(|(piece, count)| assigner.value(piece, count)),
        }
    }

    /// Takes the pieces of a value of any type from the front of `pieces`.
    fn join_leaves(&self, convention: Convention, ty: Type, pieces: &mut &[Value]) -> SmallVec<[Parts; 1]> {
        let mut join = |shape| {
            let count = convention.pieces(shape).1 as usize;
            self.ops.passing().join(
                convention,
                shape,
                pieces.split_off(..count).expect("the pieces were counted in the same way"),
            )
        };
        self.layout.leaves(ty).iter().map(|leaf| join(leaf.shape)).collect()
    }

    fn join_flattened(&self, convention: Convention, ty: Type, pieces: &mut &[Value]) -> Values {
        let leaves = self.join_leaves(convention, ty, pieces).into_iter().zip(self.layout.leaves(ty));
        leaves.flat_map(|(parts, leaf)| self.ops.conformed(parts, leaf.shape).values).collect()
    }

    fn split_value(&self, convention: Convention, value: ir::Value, attributes: &Attributes, pieces: &mut Values) {
        if self.ops.passing().direct(convention, self.body[value].ty).is_some() {
            return pieces.push(self.scalar(value));
        }
        let ty @ Type::Compound(_) = self.body[value].ty else {
            return self.ops.passing().split(convention, &self.get(value), attributes, pieces);
        };
        let values = self.flattened(value);
        self.layout
            .leaves(ty)
            .iter()
            .for_each(|leaf| self.ops.passing().split(convention, &leaf.of(&values), attributes, pieces));
    }
}

impl Passing<'_> {
    /// The register of a type that is passed just as it is held.
    #[inline]
    fn direct(&self, convention: Convention, ty: Type) -> Option<Ty> {
        let (register, bytes) = self.ops.registers.single(ty)?;
        (bytes == register.bytes() && bytes <= convention.vector_bytes).then_some(register)
    }
}

//! The types that each instruction takes and gives.

use super::{Check, require};
use crate::{
    Atomic, Body, Callee, CastOp, Compound, Constant, Inst, Module, Op, Ordering, RmwOp, Scalar, Signature, Type,
    Types, limits,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// An argument's type, and its value if it is a constant.
pub type Argument<'a> = (Type, Option<&'a Constant>);

/// An instruction or a constant expression, apart from what it does.
pub struct Operation<'a> {
    pub types: &'a Types,
    pub ty: Type,
    pub args: &'a [Argument<'a>],
}

pub fn is_int(ty: Type) -> bool {
    matches!(ty.element(), Some(Scalar::Int(_)))
}

pub fn is_scalar_int(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::Int(_)))
}

pub fn is_address(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::Ptr(_)))
}

/// Whether both are scalars, or vectors of one length.
pub fn same_shape(a: Type, b: Type) -> bool {
    b.element().is_some_and(|element| a.element().is_some() && a.with_element(element) == b)
}

pub fn mask_for(ty: Type) -> Type {
    ty.with_element(Scalar::Int(1))
}

/// The reader makes no faulty type, but a builder can.
#[inline]
pub fn check_type(ty: Type) -> Check {
    let limit = limits::VECTOR_LANES;
    require!((1..=limit).contains(&ty.lanes()), "a vector's length must be from 1 to the limit of {limit} lanes");
    require!(ty.element() != Some(Scalar::Int(0)), "an integer needs at least one bit");
    Ok(())
}

pub fn check(module: &Module, signature: &Signature, body: &Body, inst: &Inst) -> Check {
    check_type(inst.ty)?;
    let args: SmallVec<[Argument; 6]> = inst.args.iter().map(|&arg| (body[arg].ty, body.constant(arg))).collect();
    let operation = Operation { types: &module.types, ty: inst.ty, args: &args };
    match inst.op {
        Op::Return => {
            let found = args.first().map_or(Type::Void, |arg| arg.0);
            let wanted = signature.result;
            let [found_name, wanted_name] = [found, wanted].map(|ty| module.types.display(ty));
            require!(
                found == wanted && args.len() <= 1,
                "this returns '{found_name}', but the function returns '{wanted_name}'"
            );
            Ok(())
        }
        Op::Call(callee) | Op::Invoke(callee, _) => check_call(module, inst, callee, &args),
        Op::Intrinsic(intrinsic) => operation.intrinsic(intrinsic),
        Op::Target(_) | Op::Other(_) => Ok(()),
        _ => operation.check(&inst.op),
    }
}

fn check_call(module: &Module, inst: &Inst, callee: Callee, mut args: &[Argument]) -> Check {
    let call = &inst.call_site().ok_or("a call needs a signature")?.signature;
    match callee {
        Callee::Symbol(symbol) => {
            let function = module.symbols.get(symbol.index()).and_then(|_| module.function(symbol));
            let function = function.ok_or("a direct call must name a function")?;
            require!(
                function.signature.accepts(call),
                "this call doesn't match the type of '{}'",
                module[symbol].display()
            );
            if !module[symbol].name.starts_with("llvm.") {
                let is_special = |ty| matches!(ty, Type::Metadata | Type::Token);
                require!(
                    !is_special(inst.ty) && !args.iter().any(|arg| is_special(arg.0)),
                    "only intrinsics take this type"
                );
            }
        }
        Callee::Indirect => {
            args = args.split_last().filter(|(last, _)| is_address(last.0)).ok_or("a call needs an address")?.1;
        }
    }
    let matches = call.result == inst.ty && args.iter().map(|arg| arg.0).eq(call.params.iter().map(|param| param.0));
    require!(
        matches && !matches!(inst.ty, Type::Label | Type::Metadata),
        "the arguments don't match the call's signature"
    );
    Ok(())
}

impl Operation<'_> {
    /// Says what is needed, and what was found instead.
    #[cold]
    pub fn refusal(&self, name: &str, needs: &str) -> String {
        let args: Vec<String> = self.args.iter().take(8).map(|arg| self.types.display(arg.0).to_string()).collect();
        format!(
            "'{name}' needs {needs}, but here it takes ({}) and gives '{}'",
            args.join(", "),
            self.types.display(self.ty)
        )
    }

    pub fn check(&self, op: &Op) -> Check {
        let (ty, types) = (self.ty, self.types);
        let args: SmallVec<[Type; 4]> = self.args.iter().map(|arg| arg.0).collect();
        let is_value = !matches!(ty, Type::Void | Type::Label | Type::Metadata | Type::Token);
        let is_aligned = |align: Option<u32>| align.is_none_or(u32::is_power_of_two);
        let (holds, needs) = match (op, &args[..]) {
            (Op::Binary(op), &[a, b]) if op.is_float() => (a == ty && b == ty && ty.is_float(), "floats of one type"),
            (Op::Binary(_), &[a, b]) => (a == ty && b == ty && is_int(ty), "integers of one type"),
            (Op::FNeg, &[a]) => (a == ty && ty.is_float(), "a float"),
            (Op::Freeze, &[a]) => (a == ty && is_value, "a value"),
            (Op::Cast(op), &[from]) => cast(*op, from, ty),
            (Op::ICmp(_), &[a, b]) => {
                (a == b && (is_int(a) || a.is_pointer()) && ty == mask_for(a), "integers or pointers of one type")
            }
            (Op::FCmp(_), &[a, b]) => (a == b && a.is_float() && ty == mask_for(a), "floats of one type"),
            (Op::Select, &[condition, a, b]) => (
                a == ty && b == ty && is_value && (condition == Type::I1 || condition == mask_for(ty)),
                "an i1, or one for each lane, and two values of one type",
            ),
            (Op::ExtractElement, &[vector, index]) => (
                matches!(vector, Type::Vector(element, _) if ty == Type::Scalar(element)) && is_scalar_int(index),
                "a vector and an integer",
            ),
            (Op::InsertElement, &[vector, lane, index]) => (
                matches!(vector, Type::Vector(element, _) if lane == Type::Scalar(element))
                    && vector == ty
                    && is_scalar_int(index),
                "a vector, a scalar of its lanes' type and an integer",
            ),
            (Op::Shuffle(mask), &[a, b]) => {
                let limit = 2 * i64::from(a.lanes());
                if let Some(lane) = mask.iter().find(|&&lane| !(-1..limit).contains(&lane.into())) {
                    return Err(format!("the mask names lane {lane}, but the two operands have {limit} lanes"));
                }
                let gives_mask =
                    matches!(a, Type::Vector(element, _) if ty == Type::Vector(element, mask.len() as u32));
                (a == b && gives_mask, "two vectors of one type")
            }
            (Op::ExtractValue(path), &[aggregate]) => {
                (types.member_at(aggregate, path) == Some(ty), "a member of an aggregate")
            }
            (Op::InsertValue(path), &[aggregate, member]) => (
                aggregate == ty && types.member_at(ty, path) == Some(member),
                "an aggregate and a value of that member's type",
            ),
            (Op::Alloca { allocated, align }, [] | [Type::Scalar(Scalar::Int(_))]) => {
                check_type(*allocated)?;
                (types.is_sized(*allocated) && is_aligned(*align) && is_address(ty), "a type with a size")
            }
            (Op::Load(access), &[address]) => (
                is_address(address) && types.is_sized(ty) && is_aligned(access.align),
                "a pointer, and a type with a size",
            ),
            (Op::Store(access), &[value, address]) => (
                is_address(address) && types.is_sized(value) && is_aligned(access.align) && ty == Type::Void,
                "a value with a size, and a pointer",
            ),
            (Op::Splat, &[scalar]) => {
                (matches!(ty, Type::Vector(element, _) if scalar == Type::Scalar(element)), "a scalar for its lanes")
            }
            (Op::AtomicLoad(atomic), &[address]) => (
                is_atomic(atomic, address, ty) && !matches!(atomic.ordering, Ordering::Release | Ordering::AcqRel),
                "a pointer, a type of a power of two bytes, and an ordering that doesn't release",
            ),
            (Op::AtomicStore(atomic), &[value, address]) => (
                is_atomic(atomic, address, value) && !matches!(atomic.ordering, Ordering::Acquire | Ordering::AcqRel),
                "a value of a power of two bytes, a pointer, and an ordering that doesn't acquire",
            ),
            (Op::AtomicRmw(op, atomic), &[address, value]) => {
                let fits = if op.is_float() { ty.is_float() } else { *op == RmwOp::Xchg || is_int(ty) };
                (
                    is_atomic(atomic, address, ty) && value == ty && fits,
                    "a pointer and a value that suits the operation",
                )
            }
            (Op::CmpXchg { atomic, .. }, &[address, expected, new]) => (
                is_atomic(atomic, address, new)
                    && expected == new
                    && !new.is_float()
                    && [0, 1].map(|index| types.member_at(ty, &[index])) == [Some(new), Some(Type::I1)],
                "a pointer, and two integers or pointers of one type",
            ),
            (Op::Fence(atomic), []) => {
                (atomic.ordering.acquires() || atomic.ordering.releases(), "an ordering that acquires or releases")
            }
            (Op::Barrier(barrier), _) => {
                let repeated = |output: usize| args.get(barrier.outputs[output] as usize).copied();
                let holds = match (barrier.outputs.len(), ty) {
                    (0, _) => ty == Type::Void,
                    (1, _) => repeated(0) == Some(ty),
                    (count, Type::Compound(id)) => {
                        types.member_count(id) == count as u64
                            && (0..count).all(|output| repeated(output) == types.member_at(ty, &[output as u32]))
                    }
                    _ => false,
                };
                let can_store = |&[value, address]: &[u32; 2]| match [value, address].map(|at| args.get(at as usize)) {
                    [Some(&value), Some(&address)] => types.is_sized(value) && is_address(address),
                    _ => false,
                };
                (holds && barrier.stores.iter().all(can_store), "operands that fit the constraints of its assembly")
            }
            (Op::LandingPad { clauses, .. }, _) => (
                is_value && clauses.len() == args.len() && self.args.iter().all(|arg| arg.1.is_some()),
                "a constant for each clause",
            ),
            (Op::Resume, [_]) => (true, ""),
            (Op::Gep(source), [_, ..]) => return self.gep(*source),
            (Op::Phi(_), _) => (is_value && args.iter().all(|&arg| arg == ty), "values of its own type"),
            (Op::Jump(_) | Op::Unreachable, []) => (true, ""),
            (Op::Branch(_), &[condition]) => (condition == Type::I1, "an i1"),
            (Op::Switch(blocks), [selector, cases @ ..]) => {
                let mut seen = FxHashSet::default();
                for (_, case) in &self.args[1..] {
                    require!(matches!(case, Some(Constant::Bits(_) | Constant::Wide(_))), "a case must be a number");
                    require!(seen.insert(case), "a switch has the same case twice");
                }
                let is_uniform = cases.iter().all(|case| case == selector);
                (is_scalar_int(*selector) && is_uniform && blocks.len() == args.len(), "integers of one type")
            }
            _ => (false, "other operands"),
        };
        if holds { Ok(()) } else { Err(self.refusal(op.name(), needs)) }
    }

    fn gep(&self, source: Type) -> Check {
        check_type(source)?;
        let base = self.args[0].0;
        let indices = &self.args[1..];
        let shape = self.args.iter().map(|arg| arg.0).find(|ty| ty.is_vector()).unwrap_or(base);
        let holds = base.is_pointer()
            && base.element() == self.ty.element()
            && same_shape(shape, self.ty)
            && indices.iter().all(|&(index, _)| is_int(index) && (!index.is_vector() || same_shape(index, shape)));
        require!(holds, "{}", self.refusal("getelementptr", "a pointer and integers, with vectors of one length"));
        require!(self.types.is_sized(source), "'getelementptr' needs a type with a size");
        let mut current = source;
        for &(index, constant) in indices.iter().skip(1) {
            let compound = if let Type::Compound(id) = current { Some(self.types.get(id)) } else { None };
            current = match (current, compound) {
                (Type::Vector(element, _), _) => Type::Scalar(element),
                (_, Some(Compound::Array { element, .. })) => *element,
                (_, Some(Compound::Struct { .. })) => {
                    let field = constant.and_then(Constant::splat).filter(|_| index.element() == Some(Scalar::Int(32)));
                    let field = field.ok_or("an index into a struct must be a constant i32")?;
                    self.types.member(current, field).ok_or_else(|| format!("the struct has no field {field}"))?.0
                }
                _ => return Err(format!("'{}' has no members to index", self.types.display(current))),
            };
        }
        Ok(())
    }
}

fn is_atomic(atomic: &Atomic, address: Type, value: Type) -> bool {
    is_address(address)
        && value.bits() >= 8
        && value.bits().is_power_of_two()
        && atomic.access.align.is_none_or(u32::is_power_of_two)
}

fn cast(op: CastOp, from: Type, to: Type) -> (bool, &'static str) {
    let ints = is_int(from) && is_int(to);
    let floats = from.is_float() && to.is_float();
    let (holds, needs) = match op {
        CastOp::Trunc => (ints && from.bits() > to.bits(), "integers, and a narrower result of as many lanes"),
        CastOp::ZExt | CastOp::SExt => {
            (ints && from.bits() < to.bits(), "integers, and a wider result of as many lanes")
        }
        CastOp::FpTrunc => (floats && from.bits() > to.bits(), "floats, and a narrower result of as many lanes"),
        CastOp::FpExt => (floats && from.bits() < to.bits(), "floats, and a wider result of as many lanes"),
        CastOp::FpToUi | CastOp::FpToSi => (from.is_float() && is_int(to), "to turn floats into as many integers"),
        CastOp::UiToFp | CastOp::SiToFp => (is_int(from) && to.is_float(), "to turn integers into as many floats"),
        CastOp::PtrToInt | CastOp::PtrToAddr => {
            (from.is_pointer() && is_int(to), "to turn pointers into as many integers")
        }
        CastOp::IntToPtr => (is_int(from) && to.is_pointer(), "to turn integers into as many pointers"),
        CastOp::AddrSpaceCast => {
            (from.is_pointer() && to.is_pointer() && from != to, "pointers of different address spaces")
        }
        CastOp::Bitcast => {
            let keeps_pointers = from.element() == to.element() || !from.is_pointer() && !to.is_pointer();
            return (
                from.bits() == to.bits() && to.bits() > 0 && keeps_pointers,
                "types of one size, both pointers or neither",
            );
        }
    };
    (holds && same_shape(from, to), needs)
}

//! What the planner could do with each instruction.

use crate::data::{element_bytes, is_addressable};
use lanec_ir::{BinaryOp, Body, CastOp, Error, Inst, Intrinsic, Op, Result, Scalar, Type, Value};
use lanec_target::Target;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    None,
    Load,
    StridedLoad,
    Store,
    StridedStore,
    Product,
    Transpose,
    Lanewise,
    /// Every lane is this scalar.
    Splat(Value),
    /// A shuffle that takes a block of its first operand, or repeats a row or a column of it.
    Window(Window),
    /// The rest are only for long vectors.
    Phi,
    Insert,
    Extract,
    Reduce(Intrinsic),
}

/// Lane `row + column * rows` of the result is lane `start + row * steps[0] + column * steps[1]` of the operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: u32,
    pub rows: u32,
    pub steps: [u32; 2],
}

fn is_supported(element: Scalar) -> bool {
    matches!(
        element,
        Scalar::Int(..=64) | Scalar::Half | Scalar::BFloat | Scalar::Float | Scalar::Double | Scalar::Ptr(0)
    )
}

/// Whether a vector would fill every register, and so lives in memory.
pub fn is_long(target: &Target, ty: Type) -> bool {
    matches!(ty, Type::Vector(element, lanes) if lanes > target.vector_registers() && is_supported(element)
        && lanes * element_bytes(element) > target.vector_registers() * target.vector_bytes())
}

fn is_matrix_intrinsic(inst: &Inst) -> bool {
    use Intrinsic::*;
    matches!(inst.op, Op::Intrinsic(MatrixMultiply | MatrixTranspose | MatrixLoad | MatrixStore))
}

pub fn needs_planning(body: &Body, target: &Target) -> bool {
    body.values.iter().any(|inst| is_matrix_intrinsic(inst) || is_long(target, inst.ty))
}

/// Whether an element-wise operation takes a call or several instructions for each lane, and so is kept out of tiles.
pub fn is_slow(inst: &Inst) -> bool {
    use BinaryOp::*;
    match inst.op {
        Op::Binary(op) => matches!(op, UDiv | SDiv | URem | SRem | FRem),
        Op::Intrinsic(intrinsic) => intrinsic.class() == lanec_ir::Class::Math,
        _ => false,
    }
}

impl Role {
    pub fn of(body: &Body, target: &Target, value: Value) -> Result<Self> {
        let inst = &body[value];
        let arg = |index: usize| body[inst.args[index]].ty;
        if is_matrix_intrinsic(inst) {
            return matrix_role(body, inst);
        }
        let is_vector = |ty: Type| matches!(ty, Type::Vector(element, _) if is_supported(element));
        let is_plain =
            |ty: Type, address| is_vector(ty) && ty.element().is_some_and(is_addressable) && address == Type::PTR;
        let is_lanewise = || {
            let fits = |ty: Type| !ty.is_vector() || is_vector(ty) && ty.lanes() == inst.ty.lanes();
            is_vector(inst.ty) && inst.args.iter().all(|&arg| fits(body[arg].ty))
        };
        Ok(match &inst.op {
            Op::Load(access) if !access.volatile && is_plain(inst.ty, arg(0)) => Self::Load,
            Op::Store(access) if !access.volatile && is_plain(arg(0), arg(1)) => Self::Store,
            Op::Cast(CastOp::Bitcast) if !arg(0).is_vector() => Self::None,
            Op::Binary(_) | Op::FNeg | Op::Freeze | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select
                if is_lanewise() =>
            {
                Self::Lanewise
            }
            Op::Intrinsic(intrinsic) if intrinsic.is_lanewise() && is_lanewise() => Self::Lanewise,
            Op::Intrinsic(intrinsic)
                if intrinsic.reduction_step().is_some() && is_long(target, arg(inst.args.len() - 1)) =>
            {
                Self::Reduce(*intrinsic)
            }
            Op::Splat if is_vector(inst.ty) => Self::Splat(inst.args[0]),
            Op::Shuffle(mask) if is_vector(inst.ty) => shuffle_role(body, inst.args[0], mask),
            Op::Phi(_) if is_long(target, inst.ty) => Self::Phi,
            Op::InsertElement if is_long(target, inst.ty) => Self::Insert,
            Op::ExtractElement if is_long(target, arg(0)) => Self::Extract,
            _ => Self::None,
        })
    }
}

fn matrix_role(body: &Body, inst: &Inst) -> Result<Role> {
    let Op::Intrinsic(intrinsic) = inst.op else { unreachable!("not an intrinsic") };
    let (role, ty, address) = match intrinsic {
        Intrinsic::MatrixMultiply => (Role::Product, inst.ty, None),
        Intrinsic::MatrixTranspose => (Role::Transpose, inst.ty, None),
        Intrinsic::MatrixLoad => (Role::StridedLoad, inst.ty, Some(inst.args[0])),
        _ => (Role::StridedStore, body[inst.args[0]].ty, Some(inst.args[1])),
    };
    let element = ty.element().expect("a verified matrix");
    let fault = if !is_supported(element) {
        "its elements must be half, bfloat, float, double or integers of at most 64 bits"
    } else if address.is_some() && !is_addressable(element) {
        "its integers must have 8, 16, 32 or 64 bits"
    } else if address.is_some_and(|address| body[address].ty != Type::PTR) {
        "its pointer must be in address space 0"
    } else {
        return Ok(role);
    };
    Err(Error::new(inst.at, format!("this `llvm.{}` is not supported: {fault}", intrinsic.name())))
}

fn shuffle_role(body: &Body, first: Value, mask: &[i32]) -> Role {
    let source = &body[first];
    if source.op == Op::InsertElement && body.splat(source.args[2]) == Some(0) && mask.iter().all(|&lane| lane <= 0) {
        return Role::Splat(source.args[1]);
    }
    let (start, down) = (mask[0], mask.get(1).map_or(1, |second| second - mask[0]));
    if !(0..=1).contains(&down) {
        return Role::None;
    }
    let rows = (0..).zip(mask).take_while(|&(row, &lane)| lane == start + row * down).count();
    let across = mask.get(rows).map_or(rows as i32, |lane| lane - start);
    let is_shifted = |(before, after): (&i32, &i32)| *after == before + across;
    let is_regular = mask.len().is_multiple_of(rows) && mask.iter().zip(&mask[rows..]).all(is_shifted);
    if start < 0 || across < 0 || !is_regular || mask[mask.len() - 1] >= source.ty.lanes() as i32 {
        return Role::None;
    }
    Role::Window(Window { start: start as u32, rows: rows as u32, steps: [down as u32, across as u32] })
}

//! Evaluates instructions whose arguments are constants. What would trap, or give poison or a NaN, is left to run.

use super::Rewriter;
use crate::edit::{MAX_SPELLED_LANES, lane_bits};
use lanec_ir::bits::{low_bits, sign_extended};
use lanec_ir::{BinaryOp, CastOp, Constant, IntPredicate, Intrinsic, Op, Scalar, Type, Value};
use smallvec::SmallVec;

pub fn all_ones(ty: Type) -> u64 {
    low_bits(lane_bits(ty).clamp(1, 64))
}

pub fn sign_bit(ty: Type) -> u64 {
    all_ones(ty) ^ all_ones(ty) >> 1
}

pub fn signed(bits: u64, ty: Type) -> i64 {
    sign_extended(bits, lane_bits(ty).clamp(1, 64))
}

pub fn to_float(bits: u64, ty: Type) -> Option<f64> {
    match ty.element()? {
        Scalar::Float => Some(f32::from_bits(bits as u32).into()),
        Scalar::Double => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// Rounding twice is harmless for one `+`, `-`, `*` or `/` of floats, since a double has over twice their precision.
pub fn from_float(number: f64, ty: Type) -> Option<u64> {
    match ty.element()? {
        _ if number.is_nan() => None,
        Scalar::Float => Some((number as f32).to_bits().into()),
        Scalar::Double => Some(number.to_bits()),
        _ => None,
    }
}

fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> Option<u64> {
    use BinaryOp::*;
    let count = || (b < lane_bits(ty).into()).then_some(b);
    let floats = |op: fn(f64, f64) -> f64| from_float(op(to_float(a, ty)?, to_float(b, ty)?), ty);
    Some(match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SDiv => signed(a, ty).checked_div(signed(b, ty))? as u64,
        SRem => signed(a, ty).checked_rem(signed(b, ty))? as u64,
        Shl => a << count()?,
        LShr => a >> count()?,
        AShr => (signed(a, ty) >> count()?) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        FAdd => floats(|a, b| a + b)?,
        FSub => floats(|a, b| a - b)?,
        FMul => floats(|a, b| a * b)?,
        FDiv => floats(|a, b| a / b)?,
        FRem => return None,
    })
}

pub fn compare(predicate: IntPredicate, ty: Type, a: u64, b: u64) -> bool {
    predicate.holds(a, b, lane_bits(ty).clamp(1, 64))
}

fn cast(op: CastOp, from: Type, to: Type, bits: u64) -> Option<u64> {
    use CastOp::*;
    // An integer that a double holds exactly is rounded only once.
    let from_integer = |number: i128| from_float(number as f64, to).filter(|_| number.unsigned_abs() <= 1 << 53);
    match op {
        Trunc | ZExt | Bitcast => Some(bits),
        SExt => Some(signed(bits, from) as u64),
        FpTrunc | FpExt => from_float(to_float(bits, from)?, to),
        SiToFp => from_integer(signed(bits, from).into()),
        UiToFp => from_integer(bits.into()),
        FpToSi => Some(to_float(bits, from)? as i64 as u64),
        FpToUi => Some(to_float(bits, from)? as u64),
        _ => None,
    }
}

/// One lane of a lane-wise operation, whose first argument has the type `from`.
fn evaluate(op: &Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    use Intrinsic::*;
    let pick = |predicate| if compare(predicate, from, args[0], args[1]) { args[0] } else { args[1] };
    let bits = match *op {
        Op::Binary(op) => binary(op, from, args[0], args[1])?,
        Op::ICmp(predicate) => compare(predicate, from, args[0], args[1]).into(),
        Op::FCmp(predicate) => {
            let order = to_float(args[0], from)?.partial_cmp(&to_float(args[1], from)?);
            let outcome = order.map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            (predicate as u8 & outcome != 0).into()
        }
        Op::Cast(op) => cast(op, from, to, args[0])?,
        Op::FNeg => args[0] ^ sign_bit(from),
        Op::Intrinsic(FAbs) => args[0] & !sign_bit(from),
        Op::Intrinsic(Abs) => signed(args[0], from).unsigned_abs(),
        Op::Intrinsic(SMin) => pick(IntPredicate::Slt),
        Op::Intrinsic(SMax) => pick(IntPredicate::Sgt),
        Op::Intrinsic(UMin) => pick(IntPredicate::Ult),
        Op::Intrinsic(UMax) => pick(IntPredicate::Ugt),
        _ => return None,
    };
    Some(bits & all_ones(to))
}

impl Rewriter<'_> {
    pub(super) fn fold(&mut self, value: Value) -> Option<Value> {
        let inst = &self.body[value];
        let constants: SmallVec<[&Constant; 4]> =
            inst.args.iter().map(|&arg| self.body.constant(arg)).collect::<Option<_>>()?;
        let (from, to) = (self.ty(*inst.args.first()?), inst.ty);
        if [from, to].iter().any(|&ty| !(1..=64).contains(&lane_bits(ty))) || to.is_pointer() {
            return None;
        }
        let lane = |index: usize| {
            let mut args = SmallVec::<[u64; 4]>::new();
            for constant in &constants {
                match constant.lane(index) {
                    Constant::Bits(bits) => args.push(*bits),
                    _ => return None,
                }
            }
            evaluate(&inst.op, from, to, &args).map(Constant::Bits)
        };
        let constant = match inst.op {
            Op::Freeze if matches!(constants[0], Constant::Bits(_)) => return Some(inst.args[0]),
            Op::Cast(CastOp::Bitcast) if constants[0].is_undefined() => constants[0].clone(),
            Op::Cast(CastOp::Bitcast) if lane_bits(from) != lane_bits(to) || from.is_vector() != to.is_vector() => {
                regroup(constants[0], from, to)?
            }
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::FNeg => spell(&constants, to, lane)?,
            Op::Intrinsic(intrinsic) if intrinsic.is_lanewise() => spell(&constants, to, lane)?,
            _ => return None,
        };
        drop(constants);
        Some(self.make_constant(to, constant))
    }
}

/// A constant with these lanes, which are all the same if those of the arguments are.
fn spell(args: &[&Constant], ty: Type, lane: impl Fn(usize) -> Option<Constant>) -> Option<Constant> {
    if args.iter().all(|arg| matches!(arg, Constant::Bits(_))) {
        return lane(0);
    }
    let count = Some(ty.lanes()).filter(|&count| count <= MAX_SPELLED_LANES && ty.is_vector())?;
    (0..count as usize).map(lane).collect::<Option<_>>().map(Constant::Members)
}

/// The same bits in lanes of another width. Undefined lanes become zeros.
pub fn regroup(constant: &Constant, from: Type, to: Type) -> Option<Constant> {
    if *constant == Constant::Bits(0) {
        return Some(Constant::Bits(0));
    }
    if from.lanes().max(to.lanes()) > MAX_SPELLED_LANES {
        return None;
    }
    let (mut lanes, mut pending, mut held) = (Vec::with_capacity(to.lanes() as usize), 0u128, 0);
    for index in 0..from.lanes() as usize {
        match constant.lane(index) {
            Constant::Bits(bits) => pending |= u128::from(*bits) << held,
            Constant::Undef | Constant::Poison => {}
            _ => return None,
        }
        held += lane_bits(from);
        while held >= lane_bits(to) {
            lanes.push(Constant::Bits(pending as u64 & all_ones(to)));
            (pending, held) = (pending >> lane_bits(to), held - lane_bits(to));
        }
    }
    if to.is_vector() { Some(Constant::Members(lanes.into())) } else { lanes.pop() }
}

//! The value of an instruction on constants, for the operations that the pass writes.

use lanec_ir::bits::low_bits;
use lanec_ir::{BinaryOp, Body, Constant, Op, Scalar, Type, Value};

/// `None` leaves the instruction to be written out.
pub fn fold(body: &Body, op: &Op, ty: Type, args: &[Value]) -> Option<Constant> {
    let operand = |index: usize| body.constant(args[index]).filter(|constant| has_known_lanes(constant));
    let position = |index: usize| Some(body.splat(args[index])? as usize);
    let lanes = 0..ty.lanes() as usize;
    let result: Option<Vec<Constant>> = match op {
        Op::ExtractElement => return Some(operand(0)?.lane(position(1)?).clone()),
        Op::InsertElement => {
            let vector = operand(0)?;
            let scalar = body.constant(args[1])?;
            let place = position(2)?;
            lanes.map(|lane| Some(if lane == place { scalar } else { vector.lane(lane) }.clone())).collect()
        }
        Op::Shuffle(mask) => {
            let sources = [operand(0)?, operand(1)?];
            let width = body[args[0]].ty.lanes() as usize;
            let pick = |lane: usize| sources[lane / width].lane(lane % width).clone();
            mask.iter().map(|&lane| Some(usize::try_from(lane).map_or(Constant::Poison, pick))).collect()
        }
        Op::Binary(op) => {
            let left = operand(0)?;
            let right = operand(1)?;
            let element = ty.element()?;
            lanes.map(|lane| binary(*op, element, left.lane(lane), right.lane(lane))).collect()
        }
        Op::FNeg => {
            let vector = operand(0)?;
            let width = ty.element()?.bits();
            let negate = |lane: &Constant| match lane {
                Constant::Bits(bits) if width <= 64 => Some(Constant::Bits(bits ^ 1 << (width - 1))),
                _ => lane.is_undefined().then(|| lane.clone()),
            };
            lanes.map(|lane| negate(vector.lane(lane))).collect()
        }
        _ => None,
    };
    let mut lanes = result?;
    let is_simple = matches!(lanes[0], Constant::Bits(_) | Constant::Undef | Constant::Poison);
    let is_uniform = is_simple && lanes.iter().all(|lane| *lane == lanes[0]);
    Some(if is_uniform || !ty.is_vector() { lanes.swap_remove(0) } else { Constant::Members(lanes.into()) })
}

fn has_known_lanes(constant: &Constant) -> bool {
    !matches!(constant, Constant::Expr(_) | Constant::Opaque(_))
}

fn binary(op: BinaryOp, element: Scalar, left: &Constant, right: &Constant) -> Option<Constant> {
    use Constant::{Bits, Poison, Undef};
    macro_rules! float {
        ($a:expr, $b:expr) => {{
            let result = match op {
                BinaryOp::FAdd => $a + $b,
                BinaryOp::FSub => $a - $b,
                _ => $a * $b,
            };
            // Which NaN comes out depends on the machine that runs the pass.
            (!result.is_nan()).then(|| Bits(result.to_bits().into()))
        }};
    }
    match (left, right, element) {
        (Poison, _, _) | (_, Poison, _) => Some(Poison),
        (Undef, Undef, _) => Some(Undef),
        (Undef, Bits(bits), Scalar::Int(_)) | (Bits(bits), Undef, Scalar::Int(_)) => {
            Some(if op == BinaryOp::Mul && bits & 1 == 0 { Bits(0) } else { Undef })
        }
        (Undef, Bits(_), Scalar::Float) | (Bits(_), Undef, Scalar::Float) => Some(Bits(0x7fc << 20)),
        (Undef, Bits(_), Scalar::Double) | (Bits(_), Undef, Scalar::Double) => Some(Bits(0x7ff8 << 48)),
        (&Bits(a), &Bits(b), Scalar::Float) => float!(f32::from_bits(a as u32), f32::from_bits(b as u32)),
        (&Bits(a), &Bits(b), Scalar::Double) => float!(f64::from_bits(a), f64::from_bits(b)),
        (&Bits(a), &Bits(b), Scalar::Int(width @ ..=64)) => {
            let result = match op {
                BinaryOp::Add => a.wrapping_add(b),
                BinaryOp::Sub => a.wrapping_sub(b),
                _ => a.wrapping_mul(b),
            };
            Some(Bits(result & low_bits(width.into())))
        }
        _ => None,
    }
}

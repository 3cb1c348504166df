//! Integer arithmetic on one lane, done in 128 bits where nothing overflows and then cut to the lane's width.

use crate::lane::{Lane, mask, signed};
use lanec_ir::{BinaryOp, Flags, IntPredicate, Intrinsic};

/// The number that a lane holds.
pub(crate) fn number(lane: Lane, width: u32, is_signed: bool) -> i128 {
    if is_signed { signed(lane.bits, width).into() } else { lane.bits.into() }
}

/// The nearest number that fits.
pub(crate) fn saturate(value: i128, width: u32, is_signed: bool) -> i128 {
    let half = 1 << (width - 1);
    if is_signed { value.clamp(-half, half - 1) } else { value.clamp(0, 2 * half - 1) }
}

/// The whole result of an addition, subtraction, multiplication or left shift.
fn unbounded(op: BinaryOp, width: u32, is_signed: bool, a: Lane, b: Lane) -> i128 {
    let x = number(a, width, is_signed);
    let y = number(b, width, is_signed);
    match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x.saturating_mul(y),
        _ => x << (b.bits % 64),
    }
}

pub(crate) fn overflows(op: BinaryOp, width: u32, is_signed: bool, a: Lane, b: Lane) -> bool {
    let whole = unbounded(op, width, is_signed, a, b);
    saturate(whole, width, is_signed) != whole
}

/// The caller has ruled out a division that is undefined.
pub(crate) fn binary(op: BinaryOp, width: u32, flags: Flags, a: Lane, b: Lane) -> Lane {
    use BinaryOp::*;
    let x = a.bits;
    let y = b.bits;
    let sx = signed(a.bits, width);
    let sy = signed(b.bits, width);
    if matches!(op, Shl | LShr | AShr) && y >= width.into() {
        return Lane::POISON;
    }
    let bits = match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        UDiv => x / y,
        URem => x % y,
        SDiv => (sx / sy) as u64,
        SRem => (sx % sy) as u64,
        Shl => x << y,
        LShr => x >> y,
        AShr => (sx >> y) as u64,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        FAdd | FSub | FMul | FDiv | FRem => unreachable!("the verifier keeps float operations off integers"),
    };
    let breaks_promise = match op {
        Add | Sub | Mul | Shl => {
            flags.contains(Flags::NUW) && overflows(op, width, false, a, b)
                || flags.contains(Flags::NSW) && overflows(op, width, true, a, b)
        }
        UDiv => flags.contains(Flags::EXACT) && !x.is_multiple_of(y),
        SDiv => flags.contains(Flags::EXACT) && sx % sy != 0,
        LShr | AShr => flags.contains(Flags::EXACT) && x & mask(y as u32) != 0,
        Or => flags.contains(Flags::DISJOINT) && x & y != 0,
        _ => false,
    };
    Lane::derived(bits & mask(width), &[a, b]).poison_if(breaks_promise)
}

pub(crate) fn compare(predicate: IntPredicate, width: u32, flags: Flags, a: Lane, b: Lane) -> Lane {
    use IntPredicate::*;
    let x = a.bits;
    let y = b.bits;
    let sx = signed(a.bits, width);
    let sy = signed(b.bits, width);
    let holds = match predicate {
        Eq => x == y,
        Ne => x != y,
        Ugt => x > y,
        Uge => x >= y,
        Ult => x < y,
        Ule => x <= y,
        Sgt => sx > sy,
        Sge => sx >= sy,
        Slt => sx < sy,
        Sle => sx <= sy,
    };
    Lane::derived(holds.into(), &[a, b]).poison_if(flags.contains(Flags::SAMESIGN) && (sx < 0) != (sy < 0))
}

/// One lane of a lane-wise integer intrinsic, whose result is `result_width` bits wide.
pub(crate) fn intrinsic(intrinsic: Intrinsic, width: u32, result_width: u32, args: &[Lane]) -> Lane {
    use Intrinsic::*;
    let a = args[0];
    let b = *args.get(1).unwrap_or(&args[0]);
    let is_signed = matches!(intrinsic, Abs | SMin | SMax | SCmp | SAddSat | SSubSat | SShlSat | SMulHigh | SAverage);
    let x = number(a, width, is_signed);
    let y = number(b, width, is_signed);
    let saturating = |op| saturate(unbounded(op, width, is_signed, a, b), width, is_signed);
    let joined = u128::from(a.bits) << width | u128::from(b.bits);
    let amount = || args[2].bits % u64::from(width);
    let result = match intrinsic {
        Abs => x.abs(),
        SMin | UMin => x.min(y),
        SMax | UMax => x.max(y),
        SCmp | UCmp => x.cmp(&y) as i128,
        SAddSat | UAddSat => saturating(BinaryOp::Add),
        SSubSat | USubSat => saturating(BinaryOp::Sub),
        SShlSat | UShlSat => saturating(BinaryOp::Shl),
        SMulHigh | UMulHigh => x.wrapping_mul(y) >> width,
        SAverage | UAverage => (x + y + 1) >> 1,
        ClMul => (0..width).filter(|bit| y >> bit & 1 == 1).fold(0, |sum, bit| sum ^ x << bit),
        CtPop => a.bits.count_ones().into(),
        Ctlz => (a.bits.leading_zeros() - (64 - width)).into(),
        Cttz => a.bits.trailing_zeros().min(width).into(),
        BSwap => (a.bits.swap_bytes() >> (64 - width)).into(),
        BitReverse => (a.bits.reverse_bits() >> (64 - width)).into(),
        Fshl => (joined << amount() >> width) as i128,
        Fshr => (joined >> amount()) as i128,
        _ => unreachable!("not a lane-wise integer intrinsic"),
    };
    let is_poison = match intrinsic {
        Abs => b.bits == 1 && a.bits == 1 << (width - 1),
        Ctlz | Cttz => b.bits == 1 && a.bits == 0,
        SShlSat | UShlSat => b.bits >= width.into(),
        _ => false,
    };
    Lane::derived(result as u64 & mask(result_width), args).poison_if(is_poison)
}

//! Integers of over 64 bits. Each is a run of lanes, one for every 64 bits, which arithmetic reads as one number.

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::float::{self, power_of_two};
use crate::lane::{Lane, State};
use crate::operation::{Operand, format};
use lanec_ir::{BinaryOp, CastOp, Class, Flags, IntPredicate, Intrinsic, Op, Scalar, Type};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, One, Signed, ToPrimitive, Zero};

pub(crate) fn is_wide(ty: Type) -> bool {
    matches!(ty.element(), Some(Scalar::Int(65..)))
}

fn bits(ty: Type) -> u32 {
    ty.element().map_or(0, Scalar::bits)
}

/// How many lanes one element takes.
pub(crate) fn words(ty: Type) -> usize {
    bits(ty).div_ceil(64).max(1) as usize
}

fn power(exponent: u32) -> BigInt {
    BigInt::one() << exponent
}

/// One element of any width.
#[derive(Clone)]
struct Number {
    unsigned: BigInt,
    width: u32,
    state: State,
}

impl Number {
    fn of(operand: &Operand, index: usize) -> Self {
        let count = words(operand.ty);
        let lanes = &operand[if operand.ty.is_vector() { index * count } else { 0 }..][..count];
        let unsigned = lanes.iter().rev().fold(BigInt::zero(), |high, lane| (high << 64) + lane.bits);
        Self { unsigned, width: bits(operand.ty), state: Lane::derived(0, lanes).state }
    }

    /// The low bits of `value`, as firm as `inputs` are.
    fn wrapped(value: BigInt, width: u32, inputs: &[Self]) -> Self {
        let state = inputs.iter().fold(State::Exact, |state, input| state.max(input.state));
        Self { unsigned: value & (power(width) - 1), width, state }
    }

    fn value(&self, is_signed: bool) -> BigInt {
        let is_negative = is_signed && self.unsigned.bit(u64::from(self.width) - 1);
        if is_negative { &self.unsigned - power(self.width) } else { self.unsigned.clone() }
    }

    fn poison_if(self, condition: bool) -> Self {
        if condition { Self { state: State::Poison, ..self } } else { self }
    }

    fn lanes(self) -> impl Iterator<Item = Lane> {
        let digits = self.unsigned.to_u64_digits().1.into_iter().chain(std::iter::repeat(0));
        digits.take(self.width.div_ceil(64) as usize).map(move |bits| Lane { bits, state: self.state })
    }

    /// As a shift's count, or `None` if it is too large for one.
    fn count(&self) -> Option<u32> {
        self.unsigned.to_u32().filter(|&count| count < self.width)
    }
}

fn saturated(value: BigInt, width: u32, is_signed: bool) -> BigInt {
    if is_signed {
        value.clamp(-power(width - 1), power(width - 1) - 1)
    } else {
        value.clamp(0.into(), power(width) - 1)
    }
}

/// The result of an operation that can overflow, with no bound on its size.
fn unbounded(op: BinaryOp, is_signed: bool, a: &Number, b: &Number) -> BigInt {
    let (x, y) = (a.value(is_signed), b.value(is_signed));
    match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x * y,
        _ => x << b.count().unwrap_or(0),
    }
}

fn overflows(op: BinaryOp, is_signed: bool, a: &Number, b: &Number) -> bool {
    let whole = unbounded(op, is_signed, a, b);
    saturated(whole.clone(), a.width, is_signed) != whole
}

fn binary(op: BinaryOp, flags: Flags, inputs: &[Number]) -> Number {
    use BinaryOp::*;
    let (a, b) = (&inputs[0], &inputs[1]);
    let is_signed = matches!(op, SDiv | SRem | AShr);
    let x = a.value(is_signed);
    let y = b.value(is_signed);
    let count = b.count().unwrap_or(0);
    let breaks_promise = match op {
        Add | Sub | Mul | Shl => {
            flags.contains(Flags::NUW) && overflows(op, false, a, b)
                || flags.contains(Flags::NSW) && overflows(op, true, a, b)
        }
        UDiv | SDiv => flags.contains(Flags::EXACT) && !(&x % &y).is_zero(),
        LShr | AShr => flags.contains(Flags::EXACT) && !(&x % power(count)).is_zero(),
        Or => flags.contains(Flags::DISJOINT) && !(&x & &y).is_zero(),
        _ => false,
    };
    let result = match op {
        UDiv | SDiv => x / y,
        URem | SRem => x % y,
        LShr | AShr => x >> count,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        _ => unbounded(op, false, a, b),
    };
    let is_overshifted = matches!(op, Shl | LShr | AShr) && b.count().is_none();
    Number::wrapped(result, a.width, inputs).poison_if(breaks_promise || is_overshifted)
}

fn compare(predicate: IntPredicate, flags: Flags, inputs: &[Number]) -> Number {
    use IntPredicate::*;
    let order = inputs[0].value(predicate.is_signed()).cmp(&inputs[1].value(predicate.is_signed()));
    let holds = match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    };
    let signs_differ = inputs[0].value(true).is_negative() != inputs[1].value(true).is_negative();
    Number::wrapped(u8::from(holds).into(), 1, inputs).poison_if(flags.contains(Flags::SAMESIGN) && signs_differ)
}

/// The nearest number with this many significant bits. A tie goes to the even one.
pub(crate) fn rounded_to(precision: u32, whole: &BigInt) -> f64 {
    let dropped = whole.bits().saturating_sub(precision.into()) as u32;
    let (mut kept, rest): (BigInt, BigInt) = (whole.abs() >> dropped, whole.abs() % power(dropped) * 2);
    if rest > power(dropped) || rest == power(dropped) && kept.bit(0) {
        kept += 1;
    }
    let magnitude = kept.to_f64().unwrap_or(f64::INFINITY) * power_of_two(dropped.min(1023) as i32);
    if whole.is_negative() { -magnitude } else { magnitude }
}

fn from_float(operand: &Operand, index: usize, to: u32, is_signed: bool, saturates: bool) -> Result<Number> {
    let lane = operand[index];
    let format = operand.format()?;
    let number = format.decode(lane.bits);
    let beyond = || if number.is_nan() { BigInt::zero() } else { power(to + 1) * number.signum() as i32 };
    let whole = BigInt::from_f64(number.trunc()).unwrap_or_else(beyond);
    let nearest = saturated(whole.clone(), to, is_signed);
    let fits = nearest == whole && !number.is_nan();
    let state = if lane.state >= State::Arbitrary { lane.state } else { State::Exact };
    Ok(Number { state, ..Number::wrapped(nearest, to, &[]) }.poison_if(!fits && !saturates))
}

fn cast(op: CastOp, flags: Flags, operand: &Operand, index: usize, to: Type) -> Result<Number> {
    use CastOp::*;
    if matches!(op, FpToUi | FpToSi) {
        return from_float(operand, index, bits(to), op == FpToSi, false);
    }
    let input = [Number::of(operand, index)];
    let mut value = input[0].value(matches!(op, SExt | SiToFp));
    if to.is_float() {
        let format = format(to)?;
        value = format.encode(rounded_to(format.precision(), &value)).into();
    }
    let result = Number::wrapped(value, bits(to), &input);
    let loses = |flag, is_signed| flags.contains(flag) && result.value(is_signed) != input[0].value(is_signed);
    let breaks_nneg = flags.contains(Flags::NNEG) && input[0].value(true).is_negative();
    let breaks_promise = loses(Flags::NUW, false) || loses(Flags::NSW, true) || breaks_nneg;
    Ok(result.poison_if(breaks_promise))
}

fn lanewise(intrinsic: Intrinsic, result_width: u32, inputs: &[Number]) -> Result<Number> {
    use Intrinsic::*;
    let a = &inputs[0];
    let b = inputs.get(1).unwrap_or(&inputs[0]);
    let width = inputs[0].width;
    let is_signed = matches!(intrinsic, Abs | SMin | SMax | SCmp | SAddSat | SSubSat | SShlSat);
    let (x, y) = (a.value(is_signed), b.value(is_signed));
    let saturating = |op| saturated(unbounded(op, is_signed, a, b), width, is_signed);
    let set_bits = || (0..width).filter(|&bit| a.unsigned.bit(bit.into()));
    let moved = |place: &dyn Fn(u32) -> u32| set_bits().map(|bit| power(place(bit))).sum();
    let joined = || (&a.unsigned << width) + &b.unsigned;
    let amount = || (&inputs[2].unsigned % width).to_u32().unwrap_or(0);
    let result = match intrinsic {
        Abs => x.abs(),
        SMin | UMin => x.min(y),
        SMax | UMax => x.max(y),
        SCmp | UCmp => (x - y).signum(),
        SAddSat | UAddSat => saturating(BinaryOp::Add),
        SSubSat | USubSat => saturating(BinaryOp::Sub),
        SShlSat | UShlSat => saturating(BinaryOp::Shl),
        CtPop => set_bits().count().into(),
        Ctlz => (u64::from(width) - x.bits()).into(),
        Cttz => set_bits().next().unwrap_or(width).into(),
        BSwap => moved(&|bit| width - 8 - bit / 8 * 8 + bit % 8),
        BitReverse => moved(&|bit| width - 1 - bit),
        Fshl => joined() << amount() >> width,
        Fshr => joined() >> amount(),
        ClMul => set_bits().fold(BigInt::zero(), |sum, bit| sum ^ (&y << bit)),
        _ => return Err(Fault::cannot_run(format_args!("llvm.{} on elements wider than 64 bits", intrinsic.name()))),
    };
    let is_poison = match intrinsic {
        Abs => b.unsigned.is_one() && a.unsigned == power(width - 1),
        Ctlz | Cttz => b.unsigned.is_one() && a.unsigned.is_zero(),
        SShlSat | UShlSat => b.count().is_none(),
        _ => false,
    };
    Ok(Number::wrapped(result, result_width, inputs).poison_if(is_poison))
}

fn inputs(args: &[Operand], index: usize) -> Vec<Number> {
    args.iter().map(|arg| Number::of(arg, index)).collect()
}

fn each(lanes: u32, make: impl FnMut(usize) -> Result<Number>) -> Result<Vec<Lane>> {
    let numbers: Vec<Number> = (0..lanes as usize).map(make).collect::<Result<_>>()?;
    Ok(numbers.into_iter().flat_map(Number::lanes).collect())
}

impl Machine<'_> {
    /// `None` for an operation that treats wide elements like any others.
    pub(crate) fn on_wide(&mut self, op: &Op, ty: Type, flags: Flags, args: &[Operand]) -> Result<Option<Vec<Lane>>> {
        let widest = args.iter().map(|arg| words(arg.ty)).fold(words(ty), usize::max) as u64;
        if matches!(op, Op::Binary(_) | Op::Intrinsic(_)) {
            self.spend(widest * widest * u64::from(ty.lanes()))?;
        }
        Ok(Some(match *op {
            // Words that the IR leaves open don't spread to their neighbours here.
            Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) if flags.is_empty() => return Ok(None),
            Op::Binary(op) => each(ty.lanes(), |index| {
                let inputs = inputs(args, index);
                self.check_wide_division(op, &inputs)?;
                Ok(binary(op, flags, &inputs))
            })?,
            Op::ICmp(predicate) => each(ty.lanes(), |index| Ok(compare(predicate, flags, &inputs(args, index))))?,
            Op::Cast(CastOp::Bitcast) => return Ok(None),
            Op::Cast(op) => each(ty.lanes(), |index| cast(op, flags, &args[0], index, ty))?,
            Op::ExtractElement | Op::InsertElement | Op::Shuffle(_) if is_wide(args[0].ty) => {
                by_words(ty, args, |ty, args| Ok(self.operate(op, ty, flags, args)?.to_vec()))?
            }
            Op::Gep(_) => {
                let short = |arg: &Operand| match is_wide(arg.ty) {
                    true => Operand {
                        ty: arg.ty.with_element(Scalar::Int(64)),
                        lanes: arg.iter().step_by(words(arg.ty)).copied().collect(),
                    },
                    false => Operand { ty: arg.ty, lanes: arg.lanes.clone() },
                };
                self.operate(op, ty, flags, &args.iter().map(short).collect::<Vec<_>>())?.to_vec()
            }
            Op::Intrinsic(intrinsic) => return wide_intrinsic(intrinsic, ty, flags, args),
            _ => return Ok(None),
        }))
    }

    fn check_wide_division(&mut self, op: BinaryOp, inputs: &[Number]) -> Result<()> {
        let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        if !is_signed && !matches!(op, BinaryOp::UDiv | BinaryOp::URem) {
            return Ok(());
        }
        let (dividend, divisor) = (&inputs[0], &inputs[1]);
        self.decide(Lane { bits: 0, state: divisor.state }, "a divisor")?;
        if divisor.unsigned.is_zero() {
            return Err(Fault::undefined("division by zero"));
        }
        if is_signed && divisor.value(true) == (-1).into() && dividend.unsigned == power(dividend.width - 1) {
            return Err(Fault::undefined("a signed division overflows"));
        }
        Ok(())
    }
}

fn wide_intrinsic(intrinsic: Intrinsic, ty: Type, flags: Flags, args: &[Operand]) -> Result<Option<Vec<Lane>>> {
    use Intrinsic::*;
    Ok(Some(match intrinsic.class() {
        Class::Integer => each(ty.lanes(), |index| lanewise(intrinsic, bits(ty), &inputs(args, index)))?,
        Class::Float if matches!(intrinsic, FpToSiSat | FpToUiSat) => {
            let format = args[0].format()?;
            let assumed = args[0].iter().map(|&lane| float::assume(format, flags, lane)).collect();
            let operand = Operand { ty: args[0].ty, lanes: assumed };
            each(ty.lanes(), |index| from_float(&operand, index, bits(ty), intrinsic == FpToSiSat, true))?
        }
        _ if intrinsic == StepVector => each(ty.lanes(), |index| Ok(Number::wrapped(index.into(), bits(ty), &[])))?,
        Class::Overflow => {
            let (op, is_signed) = crate::intrinsic::checked_operation(intrinsic);
            let flag = |inputs: Vec<Number>| {
                Number::wrapped(u8::from(overflows(op, is_signed, &inputs[0], &inputs[1])).into(), 1, &inputs)
            };
            let results = each(args[0].ty.lanes(), |index| Ok(binary(op, Flags::empty(), &inputs(args, index))))?;
            [results, each(args[0].ty.lanes(), |index| Ok(flag(inputs(args, index))))?].concat()
        }
        Class::Reduction => {
            let mut total = Number::of(&args[0], 0);
            for index in 1..args[0].ty.lanes() as usize {
                let pair = [total, Number::of(&args[0], index)];
                total = match intrinsic.reduction_step() {
                    Some(Op::Binary(op)) => binary(op, Flags::empty(), &pair),
                    Some(Op::Intrinsic(step)) => lanewise(step, bits(ty), &pair)?,
                    _ => unreachable!("a reduction has a step"),
                };
            }
            total.lanes().collect()
        }
        _ => return Ok(None),
    }))
}

/// Runs an operation that only moves elements once for each word of them.
pub(crate) fn by_words(
    ty: Type,
    args: &[Operand],
    mut run: impl FnMut(Type, &[Operand]) -> Result<Vec<Lane>>,
) -> Result<Vec<Lane>> {
    let element = args[0].ty.element();
    let count = words(args[0].ty);
    let narrowed = |ty: Type| if ty.element() == element { ty.with_element(Scalar::Int(64)) } else { ty };
    let mut planes = Vec::new();
    for word in 0..count {
        let plane = |arg: &Operand| {
            let (first, step) = if arg.ty.element() == element { (word, count) } else { (0, 1) };
            Operand { ty: narrowed(arg.ty), lanes: arg.iter().skip(first).step_by(step).copied().collect() }
        };
        planes.push(run(narrowed(ty), &args.iter().map(plane).collect::<Vec<_>>())?);
    }
    Ok((0..planes[0].len()).flat_map(|index| planes.iter().map(move |plane| plane[index])).collect())
}

//! What the SSE, AVX and AVX2 intrinsics compute. Their types have been checked against the table.

use super::x86_fma::rounding;
use super::x86_table::Operation::{self, *};
use super::{Integers, zip};
use crate::fault::Result;
use crate::float::{self, Format};
use crate::lane::{Lane, State, mask, signed};
use crate::operation::{Operand, width};
use crate::{Machine, cast, integer};
use lanec_ir::{BinaryOp, Flags, FloatPredicate, Type};
use rustc_apfloat::{Float, FloatConvert, Round as Rounding, ieee};

const STRICT: Flags = Flags::empty();
const ZERO: Lane = Lane::exact(0);

/// The predicates of `vcmpps`. The next sixteen differ only in whether they signal.
const PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True]
};

fn sign_bits(vector: &Operand) -> Result<Vec<Lane>> {
    let top = vector.width()? - 1;
    Ok(vector.iter().map(|&lane| Lane::derived(lane.bits >> top, &[lane])).collect())
}

/// The 128-bit pieces of two vectors in turn.
fn alternating_pieces(args: &[Operand]) -> Result<Vec<Lane>> {
    let size = 128 / args[0].width()? as usize;
    Ok(args[0].chunks(size).zip(args[1].chunks(size)).flat_map(|(a, b)| [a, b].concat()).collect())
}

fn padded(lanes: impl Iterator<Item = Lane>, ty: Type) -> Vec<Lane> {
    lanes.chain(std::iter::repeat(ZERO)).take(ty.lanes() as usize).collect()
}

impl Machine<'_> {
    pub(super) fn x86(&mut self, operation: Operation, ty: Type, args: &[Operand]) -> Result<Vec<Lane>> {
        match operation {
            Nothing => Ok(Vec::new()),
            Fma(fma) => fma.run(args),
            Low(inner) => {
                // An operation of one operand reads the second vector, if there is one.
                let skipped = usize::from(matches!(inner, Round | ToSingle));
                Ok([&self.x86(*inner, ty, &args[skipped..])?[..1], &args[0][1..]].concat())
            }
            Load => self.load(args[0][0], ty, 1),
            MaskedLoad => {
                let zeros = Operand { ty, lanes: padded([].into_iter(), ty).into() };
                self.masked_load(&args[0], &sign_bits(&args[1])?, &zeros)
            }
            MaskedStore => self.masked_store(&args[2], &args[0], &sign_bits(&args[1])?).map(|()| Vec::new()),
            Gather => {
                let base = args[1][0];
                let index_width = args[2].width()?;
                let count = args[0].len().min(args[2].len());
                let address = |&index: &Lane| {
                    let offset = signed(index.bits, index_width).wrapping_mul(args[4][0].bits as i64);
                    Lane::derived(base.bits.wrapping_add_signed(offset), &[base, index])
                };
                let addresses = Operand { ty: args[2].ty, lanes: args[2].iter().map(address).collect() };
                let off = Operand { ty, lanes: args[0][..count].into() };
                Ok(padded(self.masked_load(&addresses, &sign_bits(&args[3])?[..count], &off)?.into_iter(), ty))
            }
            Blend | SignBits | Test(_) | PermuteInLane | Permute | ShuffleBytes | InsertSingle => {
                on_bits(operation, args)
            }
            _ if args[0].ty.is_float() => on_floats(operation, ty, args),
            _ => on_integers(operation, ty, args),
        }
    }
}

fn on_bits(operation: Operation, args: &[Operand]) -> Result<Vec<Lane>> {
    let first = &args[0];
    let width = args[0].width()?;
    let piece = 128 / width as usize;
    let picked = |pick: &dyn Fn(usize, usize) -> Lane| {
        args[1].iter().enumerate().map(|(at, &index)| pick(at, index.bits as usize).chosen_by(index)).collect()
    };
    Ok(match operation {
        Blend => {
            let signs = sign_bits(&args[2])?.into_iter().enumerate();
            signs.map(|(at, sign)| args[sign.bits as usize][at].chosen_by(sign)).collect()
        }
        SignBits => {
            let bits = sign_bits(first)?.iter().rev().fold(0, |bits, sign| bits << 1 | sign.bits);
            vec![Lane::derived(bits, first)]
        }
        Test(flag) => {
            let tested = if first.ty.is_float() { 1 << (width - 1) } else { u64::MAX };
            let is_clear =
                |flip: u64| first.iter().zip(args[1].iter()).all(|(a, b)| (a.bits ^ flip) & b.bits & tested == 0);
            let holds = match flag {
                Some(is_zero_flag) => is_clear(if is_zero_flag { 0 } else { u64::MAX }),
                None => !is_clear(0) && !is_clear(u64::MAX),
            };
            vec![Lane::derived(holds.into(), &[&first[..], &args[1]].concat())]
        }
        PermuteInLane => picked(&|at, index| first[at / piece * piece + (index >> (width / 64)) % piece]),
        Permute => picked(&|_, index| first[index % first.len()]),
        ShuffleBytes => picked(&|at, index| if index >= 128 { ZERO } else { first[at / 16 * 16 + index % 16] }),
        _ => {
            let control = args[2][0].bits as usize;
            let each = |at: usize| match () {
                _ if control >> at & 1 == 1 => ZERO,
                _ if at == control >> 4 & 3 => args[1][control >> 6],
                _ => first[at],
            };
            (0..4).map(each).collect()
        }
    })
}

fn on_floats(operation: Operation, ty: Type, args: &[Operand]) -> Result<Vec<Lane>> {
    let format = args[0].format()?;
    let first = args[0].iter().copied();
    let immediate = args[args.len() - 1][0].bits;
    let unary = |operation: fn(f64) -> f64| {
        first.clone().map(move |a| float::arithmetic(format, STRICT, [a], |[a]| operation(a)))
    };
    let binary = |op, a, b| float::binary(op, format, STRICT, a, b);
    let pick = |predicate| {
        zip(&args[0], &args[1], |a, b| {
            let takes_first = float::compare(predicate, format, STRICT, a, b);
            if takes_first.bits == 1 { a } else { b }.chosen_by(takes_first)
        })
    };
    Ok(match operation {
        Min => pick(FloatPredicate::Olt),
        Max => pick(FloatPredicate::Ogt),
        Compare => zip(&args[0], &args[1], |a, b| {
            let holds = float::compare(PREDICATES[immediate as usize % 16], format, STRICT, a, b);
            Lane::derived(holds.bits * mask(format.width()), &[holds])
        }),
        CompareToFlag(predicate) => vec![float::compare(predicate, format, STRICT, args[0][0], args[1][0])],
        Round => unary(match rounding(immediate) {
            Rounding::TowardNegative => f64::floor,
            Rounding::TowardPositive => f64::ceil,
            Rounding::TowardZero => f64::trunc,
            _ => f64::round_ties_even,
        })
        .collect(),
        // Each CPU has its own approximation.
        Reciprocal => unary(f64::recip).map(|lane| lane.loosened(State::Arbitrary)).collect(),
        ReciprocalRoot => unary(|a| a.sqrt().recip()).map(|lane| lane.loosened(State::Arbitrary)).collect(),
        AddSub => {
            first.enumerate().map(|(at, a)| binary([BinaryOp::FSub, BinaryOp::FAdd][at % 2], a, args[1][at])).collect()
        }
        Horizontal(op) => alternating_pieces(args)?.chunks(2).map(|pair| binary(op, pair[0], pair[1])).collect(),
        DotProduct => {
            let piece = 128 / format.width() as usize;
            let each = |at: usize| {
                let product = |within: usize| match immediate >> (4 + within) & 1 {
                    0 => ZERO,
                    _ => binary(BinaryOp::FMul, args[0][at - at % piece + within], args[1][at - at % piece + within]),
                };
                let pair = |within: usize| binary(BinaryOp::FAdd, product(within), product(within + 1));
                let sum = if piece == 2 { pair(0) } else { binary(BinaryOp::FAdd, pair(0), pair(2)) };
                if immediate >> (at % piece) & 1 == 1 { sum } else { ZERO }
            };
            (0..args[0].len()).map(each).collect()
        }
        ToInteger { truncates } => {
            let width = width(ty)?;
            let round = if truncates { f64::trunc } else { f64::round_ties_even };
            padded(
                first.map(|a| cast::to_integer(format, width, true, a, round, |_| Lane::exact(1 << (width - 1)))),
                ty,
            )
        }
        ToSingle => padded(first.map(|a| float::converting(format, Format::Single, STRICT, [a], |[a]| a)), ty),
        _ => {
            let narrow = |a: Lane| {
                let half: ieee::Half =
                    ieee::Single::from_bits(a.bits.into()).convert_r(rounding(immediate), &mut false).value;
                Lane::derived(half.to_bits() as u64, &[a])
            };
            padded(first.map(narrow), ty)
        }
    })
}

fn on_integers(operation: Operation, ty: Type, args: &[Operand]) -> Result<Vec<Lane>> {
    let first = &args[0];
    let last = &args[args.len() - 1];
    let from = args[0].width()?;
    let to = width(ty)?;
    let (signed, unsigned, result) = (Integers::signed(from), Integers::unsigned(from), Integers::signed(to));
    let lanewise = |read: Integers, operation: fn(i128, i128) -> i128| {
        zip(first, last, |a, b| result.wrapped(operation(read.read(a), read.read(b)), &[a, b]))
    };
    // Sums `term` over the lanes that share their place with one lane of the result.
    let sums = |term: &dyn Fn(Lane, Lane) -> i128, finish: fn(Integers, i128, &[Lane]) -> Lane| {
        let groups = first.chunks((to / from) as usize).zip(last.chunks((to / from) as usize));
        groups
            .map(|(a, b)| finish(result, a.iter().zip(b).map(|(&a, &b)| term(a, b)).sum(), &[a, b].concat()))
            .collect()
    };
    let shift = |op, lane: Lane, count: Lane| {
        let shifted = integer::binary(op, from, STRICT, lane, Lane::exact(count.bits.min(u64::from(from) - 1)));
        let is_cleared = count.bits >= from.into() && op != BinaryOp::AShr;
        Lane::derived(if is_cleared { 0 } else { shifted.bits }, &[lane, count])
    };
    Ok(match operation {
        Horizontal(op) => alternating_pieces(args)?
            .chunks(2)
            .map(|pair| integer::binary(op, from, STRICT, pair[0], pair[1]))
            .collect(),
        HorizontalSaturating(op) => {
            let sign = if op == BinaryOp::Add { 1 } else { -1 };
            let each = |pair: &[Lane]| result.saturated(signed.read(pair[0]) + sign * signed.read(pair[1]), pair);
            alternating_pieces(args)?.chunks(2).map(each).collect()
        }
        Pack { is_signed } => {
            let narrow = Integers { width: to, is_signed };
            alternating_pieces(args)?.into_iter().map(|lane| narrow.saturated(signed.read(lane), &[lane])).collect()
        }
        MulAddWords => sums(&|a, b| signed.read(a) * signed.read(b), Integers::wrapped),
        MulAddBytes => sums(&|a, b| unsigned.read(a) * signed.read(b), Integers::saturated),
        SumOfDifferences => sums(&|a, b| (unsigned.read(a) - unsigned.read(b)).abs(), Integers::wrapped),
        MulHigh { is_signed } => lanewise(Integers { width: from, is_signed }, |a, b| (a * b) >> 16),
        MulHighRounded => lanewise(signed, |a, b| (a * b + (1 << 14)) >> 15),
        Average => lanewise(unsigned, |a, b| (a + b + 1) >> 1),
        Sign => lanewise(signed, |a, b| a * b.signum()),
        MinPosition => {
            let (least, at) = first.iter().map(|lane| lane.bits).zip(0..).min().unwrap_or_default();
            padded([least, at].into_iter().map(|bits| Lane::derived(bits, first)), ty)
        }
        Shift(op) => {
            let low = &last[..last.len().min(64 / from as usize)];
            let count = Lane::derived(low.iter().rev().fold(0, |bits, lane| bits << (from % 64) | lane.bits), low);
            first.iter().map(|&lane| shift(op, lane, count)).collect()
        }
        ShiftEach(op) => zip(first, last, |lane, count| shift(op, lane, count)),
        _ => {
            let places = (0..from).filter(|place| last[0].bits >> place & 1 == 1).zip(0..);
            let moves =
                places.map(|(place, rank)| if matches!(operation, Deposit) { (rank, place) } else { (place, rank) });
            let bits = moves.fold(0, |bits, (from, to)| bits | (first[0].bits >> from & 1) << to);
            vec![Lane::derived(bits, &[first[0], last[0]])]
        }
    })
}

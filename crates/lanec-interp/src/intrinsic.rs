//! The target-neutral intrinsics.

use crate::fault::{Fault, FaultKind, Result};
use crate::float::{self, Format};
use crate::lane::{Lane, State, lane_or_scalar, mask, signed};
use crate::operation::{Operand, width};
use crate::{Machine, across, cast, integer, library, wide};
use lanec_ir::{BinaryOp, Class, Flags, Inst, Intrinsic, Op, Type};
use rustc_apfloat::Round as Rounding;

impl Machine<'_> {
    pub(crate) fn intrinsic(&mut self, intrinsic: Intrinsic, inst: &Inst, args: &[Operand]) -> Result<Vec<Lane>> {
        let (ty, flags) = (inst.ty, inst.flags);
        if intrinsic == Intrinsic::IsConstant {
            return Ok(vec![Lane::UNDEF]);
        }
        if wide::is_wide(ty) || args.iter().any(|arg| wide::is_wide(arg.ty)) {
            if let Some(lanes) = self.on_wide(&inst.op, ty, flags, args)? {
                return Ok(lanes);
            }
            let only_moves = matches!(intrinsic, Intrinsic::Reverse | Intrinsic::Splice | Intrinsic::Compress)
                || matches!(
                    intrinsic,
                    Intrinsic::VectorInsert | Intrinsic::VectorExtract | Intrinsic::ExtractLastActive
                )
                || intrinsic.interleave_factor().or(intrinsic.deinterleave_factor()).is_some();
            if only_moves {
                return wide::by_words(ty, args, |ty, args| {
                    self.on_lanes(intrinsic, &Inst { ty, ..inst.clone() }, args)
                });
            }
        }
        if !matches!(intrinsic.class(), Class::Masked | Class::Hint | Class::Identity) {
            let types = args.iter().map(|arg| arg.ty).chain([ty]);
            types.filter(|ty| ty.element().is_some()).try_for_each(|ty| width(ty).map(drop))?;
        }
        self.on_lanes(intrinsic, inst, args)
    }

    fn on_lanes(&mut self, intrinsic: Intrinsic, inst: &Inst, args: &[Operand]) -> Result<Vec<Lane>> {
        use Intrinsic::*;
        let (ty, flags) = (inst.ty, inst.flags);
        let nothing = |()| Vec::new();
        let number = |index: usize| args[index][0].bits as usize;
        Ok(match intrinsic {
            MatrixMultiply | MatrixTranspose | MatrixLoad | MatrixStore => self.matrix(intrinsic, inst, args)?,
            _ if intrinsic.is_lanewise() => lanewise(intrinsic, ty, flags, args)?,
            _ if intrinsic.class() == Class::Overflow => with_overflow(checked_operation(intrinsic), args)?,
            MaskedUDiv => self.masked_division(BinaryOp::UDiv, args)?,
            MaskedSDiv => self.masked_division(BinaryOp::SDiv, args)?,
            MaskedURem => self.masked_division(BinaryOp::URem, args)?,
            MaskedSRem => self.masked_division(BinaryOp::SRem, args)?,
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMin | ReduceSMax | ReduceUMin
            | ReduceUMax => vec![reduce_integers(intrinsic, width(ty)?, &args[0])],
            ReduceFAdd => vec![float::reduce(BinaryOp::FAdd, args[0].format()?, flags, args[0][0], &args[1])],
            ReduceFMul => vec![float::reduce(BinaryOp::FMul, args[0].format()?, flags, args[0][0], &args[1])],
            ReduceFMin | ReduceFMax | ReduceFMinimum | ReduceFMaximum => {
                let Some(Op::Intrinsic(step)) = intrinsic.reduction_step() else { unreachable!("an extremum") };
                vec![reduce_extremum(step, args[0].format()?, flags, &args[0])]
            }
            Reverse => args[0].iter().rev().copied().collect(),
            Splice => {
                let length = args[0].len();
                let start = signed(args[2][0].bits, args[2].width()?).rem_euclid(length as i64) as usize;
                args[0].iter().chain(args[1].iter()).skip(start).take(length).copied().collect()
            }
            StepVector => {
                let all = mask(width(ty)?);
                (0..u64::from(ty.lanes())).map(|index| Lane::exact(index & all)).collect()
            }
            VectorInsert => {
                let pick = |(at, old): (usize, &Lane)| *args[1].get(at.wrapping_sub(number(2))).unwrap_or(old);
                args[0].iter().enumerate().map(pick).collect()
            }
            VectorExtract => {
                let pick = |at: usize| *args[0].get(at.saturating_add(number(1))).unwrap_or(&Lane::POISON);
                (0..ty.lanes() as usize).map(pick).collect()
            }
            ActiveLaneMask => {
                let (base, count) = (args[0][0], args[1][0]);
                let is_active = |at: u32| u128::from(base.bits) + u128::from(at) < count.bits.into();
                (0..ty.lanes()).map(|at| Lane::derived(is_active(at).into(), &[base, count])).collect()
            }
            _ if intrinsic.interleave_factor().is_some() => interleave(args),
            Deinterleave2 | Deinterleave3 | Deinterleave4 | Deinterleave5 | Deinterleave6 | Deinterleave7
            | Deinterleave8 => deinterleave(&args[0], intrinsic.deinterleave_factor().map_or(1, usize::from)),
            SinCos | Modf | Frexp => self.float_pair(intrinsic, inst, &args[0])?,
            SDot | UDot | USDot | SumOfDistances | SSumGroups | USumGroups => across::sum_groups(intrinsic, ty, args)?,
            BFloatDot => across::bfloat_dot(args),
            ByteLookup => across::look_up_bytes(&args[0], &args[1]),
            WordLookup => args[1].iter().map(|&index| args[0][index.bits as usize % 8].chosen_by(index)).collect(),
            Compress => across::compress(&args[0], &args[1], &args[2]),
            ExtractLastActive => vec![across::last_active(&args[0], &args[1], args[2][0])],
            CttzElements => vec![across::count_leading_zero_lanes(&args[0], number(1) == 1, width(ty)?)],
            PartialReduceAdd | PartialReduceFAdd => across::partial_sums(&args[0], &args[1], flags)?,
            LoadRelative => {
                let plus = |offset: Lane, bits| {
                    Lane::derived(args[0][0].bits.wrapping_add(signed(offset.bits, bits) as u64), &[args[0][0], offset])
                };
                vec![plus(self.load(plus(args[1][0], args[1].width()?), Type::I32, 1)?[0], 32)]
            }
            PtrMask => {
                let kept = !mask(args[1].width()?);
                args[0]
                    .iter()
                    .zip(args[1].iter())
                    .map(|(&a, &b)| Lane::derived(a.bits & (b.bits | kept), &[a, b]))
                    .collect()
            }
            // An optimiser may know more.
            EhTypeIdFor | InvariantStart => vec![Lane::UNDEF],
            ObjectSize => vec![Lane::exact(if number(1) == 1 { 0 } else { mask(width(ty)?) })],
            MaskedLoad | Gather => self.masked_load(&args[0], &args[1], &args[2])?,
            ExpandLoad => self.load_lanes(&args[0], &args[1], &args[2], true)?,
            MaskedStore | Scatter => self.masked_store(&args[0], &args[1], &args[2]).map(nothing)?,
            CompressStore => self.store_lanes(&args[0], &args[1], &args[2], true).map(nothing)?,
            MemCpy | MemCpyInline | MemMove => {
                self.copy(args[0][0], args[1][0], args[2][0], intrinsic == MemMove).map(nothing)?
            }
            MemSet | MemSetInline => self.fill(args[0][0], args[1][0], args[2][0]).map(nothing)?,
            Assume if self.decide(args[0][0], "an assumption")? == 0 => {
                return Err(Fault::undefined("an assumption is false"));
            }
            Prefetch | DebugTrap => Vec::new(),
            _ if intrinsic.class() == Class::Hint => Vec::new(),
            _ if intrinsic.class() == Class::Identity => args[0].to_vec(),
            Trap | UbsanTrap => return Err(Fault::new(FaultKind::Trap, "the program trapped")),
            _ => return Err(Fault::cannot_run(format_args!("llvm.{}", intrinsic.name()))),
        })
    }

    fn float_pair(&self, intrinsic: Intrinsic, inst: &Inst, operand: &Operand) -> Result<Vec<Lane>> {
        let format = operand.format()?;
        let flags = inst.flags;
        let each = |operation: fn(f64) -> f64| {
            operand.iter().map(move |&a| float::arithmetic(format, flags, [a], |[a]| operation(a)))
        };
        Ok(match intrinsic {
            Intrinsic::SinCos => {
                let one = |function| lanewise(function, operand.ty, flags, std::slice::from_ref(operand));
                [one(Intrinsic::Sin)?, one(Intrinsic::Cos)?].concat()
            }
            Intrinsic::Modf => {
                each(|a| if a.is_infinite() { 0.0 } else { a.fract() }.copysign(a)).chain(each(f64::trunc)).collect()
            }
            _ => {
                let all = mask(width(self.module.types.member_at(inst.ty, &[1]).unwrap_or(Type::I32))?);
                let exponent = |&a: &Lane| match format.decode(a.bits) {
                    number if number.is_finite() => Lane::derived(library::split(number).1 as u64 & all, &[a]),
                    _ => Lane::UNDEF.chosen_by(a),
                };
                each(|a| library::split(a).0).chain(operand.iter().map(exponent)).collect()
            }
        })
    }

    fn masked_division(&mut self, op: BinaryOp, args: &[Operand]) -> Result<Vec<Lane>> {
        let width = args[0].width()?;
        let mut lanes = vec![Lane::POISON; args[0].len()];
        for at in self.active_lanes(&args[2])? {
            self.check_division(op, width, args[0][at], args[1][at])?;
            lanes[at] = integer::binary(op, width, Flags::empty(), args[0][at], args[1][at]);
        }
        Ok(lanes)
    }
}

pub(crate) fn interleave(vectors: &[Operand]) -> Vec<Lane> {
    (0..vectors[0].len()).flat_map(|index| vectors.iter().map(move |vector| vector[index])).collect()
}

pub(crate) fn deinterleave(lanes: &[Lane], factor: usize) -> Vec<Lane> {
    (0..factor).flat_map(|first| lanes.iter().skip(first).step_by(factor).copied()).collect()
}

/// What a `with.overflow` intrinsic computes, and whether on signed numbers.
pub(crate) fn checked_operation(intrinsic: Intrinsic) -> (BinaryOp, bool) {
    use Intrinsic::*;
    let op = match intrinsic {
        SAddOverflow | UAddOverflow => BinaryOp::Add,
        SSubOverflow | USubOverflow => BinaryOp::Sub,
        _ => BinaryOp::Mul,
    };
    (op, matches!(intrinsic, SAddOverflow | SSubOverflow | SMulOverflow))
}

fn with_overflow((op, is_signed): (BinaryOp, bool), args: &[Operand]) -> Result<Vec<Lane>> {
    let width = args[0].width()?;
    let pairs = args[0].iter().zip(args[1].iter());
    let results = pairs.clone().map(|(&a, &b)| integer::binary(op, width, Flags::empty(), a, b));
    let overflows = pairs.map(|(&a, &b)| Lane::derived(integer::overflows(op, width, is_signed, a, b).into(), &[a, b]));
    Ok(results.chain(overflows).collect())
}

pub(crate) fn reduce_integers(intrinsic: Intrinsic, width: u32, lanes: &[Lane]) -> Lane {
    use Intrinsic::*;
    lanes[1..].iter().fold(lanes[0], |a, &b| {
        let binary = |op| integer::binary(op, width, Flags::empty(), a, b);
        let extremum = |step| integer::intrinsic(step, width, width, &[a, b]);
        match intrinsic {
            ReduceAdd => binary(BinaryOp::Add),
            ReduceMul => binary(BinaryOp::Mul),
            ReduceAnd => binary(BinaryOp::And),
            ReduceOr => binary(BinaryOp::Or),
            ReduceXor => binary(BinaryOp::Xor),
            ReduceSMin => extremum(SMin),
            ReduceSMax => extremum(SMax),
            ReduceUMin => extremum(UMin),
            _ => extremum(UMax),
        }
    })
}

pub(crate) fn reduce_extremum(step: Intrinsic, format: Format, flags: Flags, lanes: &[Lane]) -> Lane {
    lanes.iter().fold(lanes[0], |a, &b| float::extremum(step, format, flags, a, b))
}

pub(crate) fn lanewise(intrinsic: Intrinsic, ty: Type, flags: Flags, args: &[Operand]) -> Result<Vec<Lane>> {
    let from = args[0].width()?;
    let to = width(ty)?;
    let format = if args[0].ty.is_float() { Some(args[0].format()?) } else { None };
    let last_width = args[args.len() - 1].width()?;
    let each = |index| {
        let lanes: [Lane; 3] = std::array::from_fn(|arg| lane_or_scalar(&args[arg.min(args.len() - 1)], index));
        match format {
            Some(format) => on_floats(intrinsic, format, flags, lanes, last_width, to),
            None => Ok(integer::intrinsic(intrinsic, from, to, &lanes[..args.len()])),
        }
    };
    (0..args[0].len()).map(each).collect()
}

fn on_floats(
    intrinsic: Intrinsic,
    format: Format,
    flags: Flags,
    [a, b, c]: [Lane; 3],
    last_width: u32,
    result_width: u32,
) -> Result<Lane> {
    use Intrinsic::*;
    let unary = |operation: fn(f64) -> f64| float::arithmetic(format, flags, [a], |[a]| operation(a));
    let approximate = |lane: Lane| if flags.contains(Flags::AFN) { lane.loosened(State::Arbitrary) } else { lane };
    let whole = |round: fn(f64) -> f64| cast::to_integer(format, result_width, true, a, round, |_| Lane::UNDEF);
    let exponent = signed(b.bits, last_width);
    Ok(match intrinsic {
        Fma => {
            let fused =
                float::arithmetic(format, flags, [a, b, c], |all| format.fused(all, Rounding::NearestTiesToEven));
            float::reordered(format, flags, fused, &[a, b, c])
        }
        FMulAdd => float::reordered(format, flags, float::multiply_add(format, flags, [a, b, c]), &[a, b, c]),
        Sqrt => approximate(unary(f64::sqrt)),
        ReciprocalEstimate => unary(f64::recip).loosened(State::Arbitrary),
        ReciprocalRootEstimate => unary(|a| a.sqrt().recip()).loosened(State::Arbitrary),
        Canonicalize => unary(|a| a),
        FAbs => float::on_bits(format, flags, [a], |[a]| a & !format.sign()),
        CopySign => float::on_bits(format, flags, [a, b], |[a, b]| a & !format.sign() | b & format.sign()),
        Floor => unary(f64::floor),
        Ceil => unary(f64::ceil),
        Trunc => unary(f64::trunc),
        Rint | NearbyInt | RoundEven => unary(f64::round_ties_even),
        Round => unary(f64::round),
        LRint | LLRint => whole(f64::round_ties_even),
        LRound | LLRound => whole(f64::round),
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
            float::extremum(intrinsic, format, flags, a, b)
        }
        IsFpClass => float::is_in_class(format, a, b.bits),
        FpToSiSat | FpToUiSat => {
            cast::to_integer(format, result_width, intrinsic == FpToSiSat, a, f64::trunc, Lane::exact)
        }
        LdExp => float::arithmetic(format, flags, [a], |[a]| library::scale(a, exponent)).chosen_by(b),
        PowI => {
            // The order of the multiplications is free.
            let power = float::arithmetic(format, flags, [a], |[a]| a.powf(exponent as f64)).chosen_by(b);
            float::reordered(format, Flags::REASSOC, power, &[a])
        }
        _ => {
            let result = library::mathematics(intrinsic.name(), format, flags, a, b);
            approximate(result.ok_or_else(|| Fault::cannot_run(format_args!("llvm.{}", intrinsic.name())))?)
        }
    })
}

//! The instructions that neither branch nor call.

use crate::fault::{Fault, Result};
use crate::float::{self, Format};
use crate::lane::{Lane, Lanes, State, lane_or_scalar, signed};
use crate::{Machine, cast, integer, wide};
use lanec_ir::{BinaryOp, Compound, Flags, Op, Type};

pub(crate) struct Operand {
    pub ty: Type,
    pub lanes: Lanes,
}

impl std::ops::Deref for Operand {
    type Target = [Lane];

    fn deref(&self) -> &[Lane] {
        &self.lanes
    }
}

impl Operand {
    pub fn width(&self) -> Result<u32> {
        width(self.ty)
    }

    pub fn format(&self) -> Result<Format> {
        format(self.ty)
    }
}

/// The width of an element that arithmetic can work on.
pub(crate) fn width(ty: Type) -> Result<u32> {
    let bits = ty.element().map(|element| element.bits()).filter(|&bits| bits <= 64);
    bits.ok_or_else(|| Fault::cannot_run("this operation on elements wider than 64 bits"))
}

pub(crate) fn format(ty: Type) -> Result<Format> {
    Format::of(ty.element().ok_or_else(|| Fault::cannot_run("float arithmetic on an aggregate"))?)
}

fn pairs<'a>(args: &'a [Operand]) -> impl Iterator<Item = (Lane, Lane)> + 'a {
    args[0].iter().copied().zip(args[1].iter().copied())
}

impl Machine<'_> {
    pub(crate) fn operate(&mut self, op: &Op, ty: Type, flags: Flags, args: &[Operand]) -> Result<Lanes> {
        if (wide::is_wide(ty) || args.iter().any(|arg| wide::is_wide(arg.ty)))
            && let Some(lanes) = self.on_wide(op, ty, flags, args)?
        {
            return Ok(lanes.into());
        }
        let types = &self.module.types;
        Ok(match op {
            Op::Binary(op) if ty.is_float() => {
                let format = format(ty)?;
                pairs(args).map(|(a, b)| float::binary(*op, format, flags, a, b)).collect()
            }
            Op::Binary(op) => {
                let is_bitwise = matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
                let width = if is_bitwise { width(ty).unwrap_or(64) } else { width(ty)? };
                pairs(args).try_for_each(|(a, b)| self.check_division(*op, width, a, b))?;
                pairs(args).map(|(a, b)| integer::binary(*op, width, flags, a, b)).collect()
            }
            Op::FNeg => {
                let format = format(ty)?;
                args[0].iter().map(|&a| float::on_bits(format, flags, [a], |[a]| a ^ format.sign())).collect()
            }
            Op::Freeze => args[0].iter().map(|&a| Lane { state: a.state.min(State::Arbitrary), ..a }).collect(),
            Op::Cast(op) => cast::cast(*op, flags, &args[0], ty)?.into(),
            Op::ICmp(predicate) => {
                let width = args[0].width()?;
                pairs(args).map(|(a, b)| integer::compare(*predicate, width, flags, a, b)).collect()
            }
            Op::FCmp(predicate) => {
                let format = args[0].format()?;
                pairs(args).map(|(a, b)| float::compare(*predicate, format, flags, a, b)).collect()
            }
            Op::Select => {
                let format = format(ty).ok();
                let words = (args[1].len() / args[0].len()).max(1);
                let pick = |index: usize| {
                    let condition = args[0][index / words];
                    let lane = args[2 - condition.bits as usize][index];
                    format.map_or(lane, |format| float::assume(format, flags, lane)).chosen_by(condition)
                };
                (0..args[1].len()).map(pick).collect()
            }
            Op::ExtractElement => {
                width(ty).and(args[1].width())?;
                [args[0].get(args[1][0].bits as usize).map_or(Lane::POISON, |lane| lane.chosen_by(args[1][0]))].into()
            }
            Op::InsertElement => {
                width(ty).and(args[2].width())?;
                let index = args[2][0];
                let pick = |(at, &old): (usize, &Lane)| {
                    let lane = if at as u64 == index.bits { args[1][0] } else { old };
                    lane.chosen_by(index).poison_if(index.bits >= args[0].len() as u64)
                };
                args[0].iter().enumerate().map(pick).collect()
            }
            Op::Shuffle(mask) => {
                width(ty)?;
                let length = args[0].len();
                let pick = |&at: &i32| usize::try_from(at).map_or(Lane::POISON, |at| args[at / length][at % length]);
                mask.iter().map(pick).collect()
            }
            Op::ExtractValue(indices) => args[0][self.member_lanes(args[0].ty, indices)?].into(),
            Op::InsertValue(indices) => {
                let mut lanes = args[0].to_vec();
                lanes[self.member_lanes(ty, indices)?].copy_from_slice(&args[1]);
                lanes.into()
            }
            Op::Load(access) => {
                self.spend(types.store_size(ty) / 32)?;
                self.load(args[0][0], ty, access.align.map_or(self.natural_align(ty), u64::from))?.into()
            }
            Op::Store(access) => {
                let align = access.align.map_or(self.natural_align(args[0].ty), u64::from);
                self.store(&args[0], args[1][0], args[0].ty, align)?;
                Lanes::default()
            }
            Op::Gep(source) => {
                (0..ty.lanes() as usize).map(|lane| self.address(*source, flags, args, lane)).collect::<Result<_>>()?
            }
            Op::Splat => (0..ty.lanes()).flat_map(|_| args[0].iter().copied()).collect(),
            Op::AtomicLoad(atomic) => self.load(args[0][0], ty, self.atomic_align(atomic, ty))?.into(),
            Op::AtomicStore(atomic) => {
                self.store(&args[0], args[1][0], args[0].ty, self.atomic_align(atomic, args[0].ty))?;
                Lanes::default()
            }
            Op::AtomicRmw(op, atomic) => self.read_modify_write(*op, atomic, args)?.into(),
            Op::CmpXchg { atomic, .. } => self.compare_exchange(atomic, args)?.into(),
            Op::Fence(_) => Lanes::default(),
            Op::Barrier(barrier) => {
                for [value, address] in barrier.stores.iter().map(|store| store.map(|at| &args[at as usize])) {
                    self.store(value, address[0], value.ty, 1)?;
                }
                barrier.outputs.iter().flat_map(|&input| args[input as usize].iter().copied()).collect()
            }
            Op::Other(other) => return Err(Fault::cannot_run(other)),
            _ => return Err(Fault::undefined("an instruction is out of place")),
        })
    }

    /// A long vector's own alignment can exceed a page, which no buffer from outside is expected to have.
    fn natural_align(&self, ty: Type) -> u64 {
        self.module.types.align(ty).min(4096)
    }

    pub(crate) fn check_division(&mut self, op: BinaryOp, width: u32, dividend: Lane, divisor: Lane) -> Result<()> {
        let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        if !is_signed && !matches!(op, BinaryOp::UDiv | BinaryOp::URem) {
            return Ok(());
        }
        if self.decide(divisor, "a divisor")? == 0 {
            return Err(Fault::undefined("division by zero"));
        }
        let by_minus_one = is_signed && signed(divisor.bits, width) == -1;
        if by_minus_one && self.decide(dividend, "a number divided by -1")? == 1 << (width - 1) {
            return Err(Fault::undefined("a signed division overflows"));
        }
        Ok(())
    }

    /// One lane of a `getelementptr`.
    fn address(&self, source: Type, flags: Flags, args: &[Operand], lane: usize) -> Result<Lane> {
        let types = &self.module.types;
        let mut address = lane_or_scalar(&args[0], lane);
        let mut ty = source;
        for (position, arg) in args[1..].iter().enumerate() {
            let index = lane_or_scalar(arg, lane);
            let count = i128::from(signed(index.bits, arg.width()?));
            let inner = match ty {
                _ if position == 0 => Some(ty),
                Type::Vector(element, _) => Some(Type::Scalar(element)),
                Type::Compound(id) => match types.get(id) {
                    Compound::Array { element, .. } => Some(*element),
                    _ => None,
                },
                _ => None,
            };
            let offset;
            (ty, offset) = match (inner, types.member(ty, index.bits)) {
                (Some(element), _) => (element, count * i128::from(types.size(element))),
                (None, Some((field, offset))) => (field, offset.into()),
                (None, None) => return Err(Fault::cannot_run("a getelementptr into this type")),
            };
            let sum = i128::from(address.bits) + offset;
            let wraps = u64::try_from(sum).is_err() || i64::try_from(offset).is_err();
            let is_poison = flags.intersects(Flags::INBOUNDS | Flags::NUSW) && wraps
                || flags.contains(Flags::NUW) && (wraps || offset < 0)
                || flags.contains(Flags::INBOUNDS)
                    && offset != 0
                    && !self.memory.is_in_bounds(address.bits, sum as u64);
            address = Lane::derived(sum as u64, &[address, index]).poison_if(is_poison);
        }
        Ok(address)
    }
}

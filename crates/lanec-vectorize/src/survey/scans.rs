//! Values that follow from their own last ones, and can still be computed for all lanes at once.

use crate::facts::lane_bits;
use lanec_ir::bits::sign_extended;
use lanec_ir::{BinaryOp, Body, Flags, Intrinsic, Op, Value};
use lanec_loops::carried::Fold;
use smallvec::SmallVec;

/// How many operations may lie between a phi and its next value.
const MAX_LINKS: usize = 6;
/// A drift over the longest vector must fit a lane with so many bits to spare.
const SPARE_BITS: u32 = 10;

#[derive(Clone)]
pub enum Scan {
    Running(RunningTotal),
    Affine(Affine),
}

impl Scan {
    /// `is_affected` says whether a value depends on the phi, in this trip or through another.
    pub fn of(body: &Body, phi: Value, next: Value, is_affected: impl Fn(Value) -> bool) -> Option<Self> {
        let affine = Affine::of(body, phi, next).map(Self::Affine);
        affine.or_else(|| RunningTotal::of(body, phi, next, is_affected).map(Self::Running))
    }

    pub fn phi(&self) -> Value {
        let (Self::Running(RunningTotal { phi, .. }) | Self::Affine(Affine { phi, .. })) = self;
        *phi
    }

    pub fn terms(&self) -> &[Term] {
        match self {
            Self::Running(total) => &total.terms,
            Self::Affine(_) => &[],
        }
    }
}

/// The next value is the phi times a constant, plus another, as in a linear congruential generator.
#[derive(Clone, Copy)]
pub struct Affine {
    pub phi: Value,
    pub factor: u64,
    pub addend: u64,
}

impl Affine {
    fn of(body: &Body, phi: Value, next: Value) -> Option<Self> {
        let bits = lane_bits(body[phi].ty);
        let (mut link, mut factor, mut addend) = (next, 1u64, 0u64);
        for _ in 0..MAX_LINKS {
            let (&Op::Binary(op), &[before, number]) = (&body[link].op, &body[link].args[..]) else { return None };
            match (op, body.splat(number).filter(|_| (8..=64).contains(&bits))?) {
                (BinaryOp::Add, number) => addend = addend.wrapping_add(factor.wrapping_mul(number)),
                (BinaryOp::Sub, number) => addend = addend.wrapping_sub(factor.wrapping_mul(number)),
                (BinaryOp::Mul, number) => factor = factor.wrapping_mul(number),
                (BinaryOp::Shl, places) if places < bits.into() => factor <<= places,
                _ => return None,
            }
            if before == phi {
                return Some(Self { phi, factor, addend });
            }
            link = before;
        }
        None
    }
}

/// A few rounds of shuffles compute it. The next value is the fold of the phi plus `drift` and of each term plus
/// its own.
///
/// Only an integer extreme drifts, and only towards losing: `min(best + 1, x)`, as in an edit distance. A sum that
/// would overflow then couldn't have won, so it may saturate.
#[derive(Clone)]
pub struct RunningTotal {
    pub phi: Value,
    pub fold: Fold,
    pub drift: i64,
    pub terms: SmallVec<[Term; 2]>,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    pub drift: i64,
}

impl RunningTotal {
    fn of(body: &Body, phi: Value, next: Value, is_affected: impl Fn(Value) -> bool) -> Option<Self> {
        let mut fold = None;
        let mut drifts = Vec::new();
        let mut drift = 0i64;
        let mut terms = SmallVec::new();
        let mut link = next;
        for _ in 0..MAX_LINKS {
            let inst = &body[link];
            let &[left, right] = &inst.args[..] else { return None };
            let side = usize::from(is_affected(right));
            let [chain, other] = if side == 0 { [left, right] } else { [right, left] };
            if is_affected(other) {
                return None;
            }
            match body.splat(other) {
                Some(amount) if inst.op == Op::Binary(BinaryOp::Add) || inst.op == Op::Binary(BinaryOp::Sub) => {
                    let amount = sign_extended(amount, lane_bits(inst.ty).min(64));
                    let subtracts = inst.op == Op::Binary(BinaryOp::Sub);
                    let amount = if subtracts { amount.checked_neg().filter(|_| side == 0)? } else { amount };
                    drifts.push(Drift { amount, subtracts, flags: inst.flags });
                    drift = drift.checked_add(amount)?;
                }
                _ => {
                    let own = Fold::of(inst, side).filter(|own| own.op() == inst.op)?;
                    let allows_as_much = !inst.ty.is_float() || inst.flags.contains(body[next].flags);
                    if *fold.get_or_insert(own) != own || !allows_as_much {
                        return None;
                    }
                    terms.push(Term { value: other, drift });
                }
            }
            if chain == phi {
                let fold = fold?;
                let bits = lane_bits(inst.ty);
                let fits = drift == 0 || bits <= 64 && drift.unsigned_abs().ilog2() + SPARE_BITS < bits;
                let is_sound = fits && drifts.iter().all(|drift| drift.only_loses(fold));
                return is_sound.then_some(Self { phi, fold, drift, terms });
            }
            link = chain;
        }
        None
    }
}

/// The addition or the subtraction of a constant.
struct Drift {
    amount: i64,
    subtracts: bool,
    flags: Flags,
}

impl Drift {
    fn only_loses(&self, fold: Fold) -> bool {
        match fold {
            Fold::Extreme(Intrinsic::SMin) => self.amount > 0 && self.flags.contains(Flags::NSW),
            Fold::Extreme(Intrinsic::SMax) => self.amount < 0 && self.flags.contains(Flags::NSW),
            Fold::Extreme(Intrinsic::UMin) => self.amount > 0 && self.flags.contains(Flags::NUW) && !self.subtracts,
            _ => false,
        }
    }
}

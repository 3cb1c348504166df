//! Writes running totals, and the values of affine recurrences.

use super::carried::fold;
use super::trip::Trip;
use crate::facts::lane_bits;
use crate::survey::scans::{Affine, RunningTotal};
use lanec_ir::bits::low_bits;
use lanec_ir::{BinaryOp, Constant, Flags, Intrinsic, Value};
use lanec_loops::carried::Fold;

/// More of a running sum or product of floats.
pub struct FloatTotal {
    /// Its phi.
    pub before: Value,
    /// What it is after the last lane, in every lane.
    pub after: Value,
}

impl Trip<'_, '_> {
    /// Within 16 bytes, each round folds in the lanes moved up by twice as far. Beyond, it folds the last lane of each
    /// block into the next block, which takes fewer shuffles between registers.
    pub fn running_total(&mut self, scan: &RunningTotal, flags: Flags) -> Value {
        let mut totals = None;
        for term in &scan.terms {
            let own = self.vector(term.value);
            let own = self.drifted(scan.fold, own, |_| term.drift);
            totals = Some(totals.map_or(own, |totals| fold(self.builder, scan.fold, flags, [totals, own])));
        }
        let mut totals = totals.expect("a scan has a term");
        let ty = self.ty(totals);
        let lanes = self.lanes as i32;
        let chunk = 128 / lane_bits(ty).max(8) as i32;
        let identity = ty.element().and_then(|element| scan.fold.identity(element));
        for span in (0..lanes.ilog2()).map(|round| 1 << round) {
            let source = |lane: i32| match span < chunk {
                true => (lane % chunk >= span).then_some(lane - span),
                false => (lane & span != 0).then_some((lane & !(span - 1)) - 1),
            };
            let neutral = identity.map_or(totals, |identity| self.builder.bits(ty, identity));
            let earlier =
                self.builder.shuffle(totals, neutral, (0..lanes).map(|lane| source(lane).unwrap_or(lanes + lane)));
            let drift = |lane: i32| scan.drift * i64::from(lane - source(lane).unwrap_or(lane));
            let earlier = self.drifted(scan.fold, earlier, drift);
            totals = fold(self.builder, scan.fold, flags, [totals, earlier]);
        }
        let previous = self.previous[&scan.phi];
        if let Some(identity) = identity.filter(|_| ty.is_float()) {
            // Floats are slow, so the next trip waits for no shuffle besides. With invariant terms, none is left.
            let neutral = self.builder.bits(ty, identity);
            let all = self.builder.permute(totals, (0..lanes).map(|_| lanes - 1));
            let earlier = self.builder.shuffle(neutral, totals, lanes - 1..2 * lanes - 1);
            let [after, before, own] =
                [all, earlier, totals].map(|own| fold(self.builder, scan.fold, flags, [own, previous]));
            self.float_totals.insert(scan.phi, FloatTotal { before, after });
            return own;
        }
        let before = self.builder.permute(previous, (0..lanes).map(|_| lanes - 1));
        let before = self.drifted(scan.fold, before, |lane| scan.drift * i64::from(lane + 1));
        fold(self.builder, scan.fold, flags, [totals, before])
    }

    /// So many steps in a row are affine too, and each lane takes them from the last value of the trip before.
    pub fn leap_ahead(&mut self, step: Affine) -> Value {
        let previous = self.previous[&step.phi];
        let (ty, lanes) = (self.ty(previous), self.lanes);
        let [factors, addends] = [(step.factor, 0), (step.addend, step.addend)].map(|(first, added)| {
            let terms =
                std::iter::successors(Some(first), |term| Some(term.wrapping_mul(step.factor).wrapping_add(added)));
            let members = terms.take(lanes as usize).map(|term| Constant::Bits(term & low_bits(lane_bits(ty))));
            self.builder.body.add_constant(ty, Constant::Members(members.collect()))
        });
        let before = self.builder.permute(previous, (0..lanes).map(|_| lanes as i32 - 1));
        let scaled = self.builder.binary(BinaryOp::Mul, Flags::empty(), before, factors);
        self.builder.binary(BinaryOp::Add, Flags::empty(), scaled, addends)
    }

    /// Adds an amount to each lane, and stops at the number that loses to all others.
    fn drifted(&mut self, extreme: Fold, vector: Value, amount: impl Fn(i32) -> i64) -> Value {
        let lanes = 0..self.lanes as i32;
        if lanes.clone().all(|lane| amount(lane) == 0) {
            return vector;
        }
        let ty = self.ty(vector);
        let all = low_bits(lane_bits(ty));
        let worst = match extreme {
            Fold::Extreme(Intrinsic::SMin) => all >> 1,
            Fold::Extreme(Intrinsic::SMax) => !(all >> 1),
            _ => all,
        };
        let mut constant = |bits: &dyn Fn(u64) -> u64| {
            let members = lanes.clone().map(|lane| Constant::Bits(bits(amount(lane) as u64) & all));
            self.builder.body.add_constant(ty, Constant::Members(members.collect()))
        };
        let amounts = constant(&|amount| amount);
        let bounds = constant(&|amount| worst.wrapping_sub(amount));
        let bounded = fold(self.builder, extreme, Flags::empty(), [vector, bounds]);
        self.builder.binary(BinaryOp::Add, Flags::empty(), bounded, amounts)
    }
}

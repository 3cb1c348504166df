//! Counted loops, which carry values from trip to trip.

use super::Emitter;
use crate::Poly;
use lanec_ir::Value;
use std::ops::Range;

/// A trip's code: from its counter and the values so far, the values after it.
pub(super) type Trip<'a, 'e> = &'a mut dyn FnMut(&mut Emitter<'e>, &Poly, Vec<Value>) -> Vec<Value>;

impl<'e> Emitter<'e> {
    /// A loop in steps of `step`. One trip needs none.
    pub(super) fn fold(&mut self, range: Range<&Poly>, step: i64, state: Vec<Value>, trip: Trip<'_, 'e>) -> Vec<Value> {
        let len = (range.end - range.start).fixed();
        match len {
            Some(..=0) => return state,
            Some(len) if len <= step => return trip(self, range.start, state),
            _ => {}
        }
        // Counters that start at zero and end at an exact bound are the cheapest to test.
        let [first, end] = match len {
            Some(len) => [Poly::ZERO, Poly::new((len + step - 1) / step * step)],
            None => [range.start.clone(), range.end.clone()],
        };
        let guard = len.is_none().then(|| self.ir.is_less(&first, &end));
        let initial: Vec<_> = state.iter().copied().chain([self.ir.integer(&first)]).collect();
        let end = self.ir.integer(&end);
        let region = self.ir.open(guard);
        let carried = self.ir.carry(&region, &initial);
        let counter = Poly::from(carried[state.len()]);
        let mut last = trip(self, &(&(&counter - &first) + range.start), carried[..state.len()].to_vec());
        for (value, &phi) in last.iter_mut().zip(&carried) {
            *value = self.ir.splat(*value, self.ir.lanes(phi));
        }
        last.push(self.ir.step(carried[state.len()], step));
        let again = self.ir.is_less(&last[state.len()].into(), &end.into());
        self.ir.close_loop(region, again, &carried, &state, &last)
    }

    /// In steps of one, and written out if that is asked for and the bounds are fixed.
    pub(super) fn fold_each(
        &mut self,
        range: Range<&Poly>,
        unrolls: bool,
        state: Vec<Value>,
        trip: Trip<'_, 'e>,
    ) -> Vec<Value> {
        match (range.end - range.start).fixed().filter(|_| unrolls) {
            Some(len) => (0..len).fold(state, |state, index| trip(self, &(range.start + index), state)),
            None => self.fold(range, 1, state, trip),
        }
    }

    /// As [`Emitter::fold_each`], with nothing carried.
    pub(super) fn each(&mut self, range: Range<&Poly>, unrolls: bool, trip: &mut dyn FnMut(&mut Self, &Poly)) {
        self.fold_each(range, unrolls, Vec::new(), &mut |this, index, state| {
            trip(this, index);
            state
        });
    }

    /// Covers `0..extent` with pieces, and gives `piece` the start and the length of each.
    ///
    /// They are as long as the first of `lens` while that fits. If the extent is fixed, one piece takes the rest.
    /// Otherwise each further length takes what it can, and the last must be 1.
    pub(super) fn pieces(&mut self, extent: &Poly, lens: &[i64], piece: &mut dyn FnMut(&mut Self, &Poly, i64)) {
        let mut start = Poly::ZERO;
        for (number, &len) in lens.iter().enumerate() {
            if number > 0 && lens[number - 1] == len {
                continue;
            }
            let end = &start + &(&self.ir.quotient(&(extent - &start), len) * len);
            self.fold(&start..&end, len, Vec::new(), &mut |this, start, state| {
                piece(this, start, len);
                state
            });
            start = end;
            if let Some(rest) = (extent - &start).fixed() {
                return if rest > 0 {
                    piece(self, &start, rest)
                };
            }
        }
    }

    pub(super) fn only_if(&mut self, condition: Value, then: &mut dyn FnMut(&mut Self)) {
        let region = self.ir.open(Some(condition));
        then(self);
        self.ir.close(region, &[], &[]);
    }
}

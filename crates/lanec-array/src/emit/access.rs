//! Loads and stores of a buffer's elements, whose offsets may differ from lane to lane.

use super::Emitter;
use super::memory::Home;
use super::writer::{Known, vector};
use crate::graph::element_bits;
use crate::poly::Symbol;
use crate::stages::{BufferId, Storage};
use crate::{DType, Poly};
use lanec_ir::{CastOp, Flags, IntPredicate, Op, Scalar, Value};

/// The offset in one lane.
pub(super) fn in_lane(offset: &Poly, lane: &Poly) -> Poly {
    offset.substitute(|symbol| (symbol == Symbol::Lane).then_some(lane))
}

impl Emitter<'_> {
    /// A scalar if all lanes have one offset.
    pub(super) fn load(&mut self, buffer: BufferId, offset: &Poly, lanes: u32) -> Value {
        if let Home::Held(cells) = &self.homes[buffer.index()] {
            return cells[offset.constant as usize].expect("it is written before it is read");
        }
        let lanes = if offset.mentions(Symbol::Lane) { lanes } else { 1 };
        if let Some(known) = self.constant_at(buffer, offset, lanes) {
            return known;
        }
        let base = self.base(buffer);
        let key = Known::Load { stage: self.stage, base, offset: offset.clone(), lanes };
        if let Some(known) = self.ir.recall(&key) {
            return known;
        }
        let dtype = self.program[buffer].dtype;
        let stored = match self.program[buffer].storage {
            Storage::Record => {
                self.ir.load(base, &(offset * i64::from(self.batch.lanes)), dtype.stored(), self.batch.lanes)
            }
            _ => self.load_lanes(base, offset, dtype.stored(), lanes),
        };
        let value = self.unpacked(stored, dtype);
        self.ir.learn(key, value)
    }

    fn constant_at(&mut self, buffer: BufferId, offset: &Poly, lanes: u32) -> Option<Value> {
        let buffer = &self.program[buffer];
        let Storage::Constant(number) = buffer.storage else { return None };
        let first = in_lane(offset, &Poly::ZERO).fixed()?;
        let step = offset.step(Symbol::Lane).fixed().filter(|_| self.batch.clamped.is_none() || lanes == 1)?;
        let bytes = &self.program.constants[number];
        let mut bits = (0..i64::from(lanes)).map(|lane| first + lane * step);
        // Code in a loop of no trips may stand for elements that don't exist.
        bits.clone().all(|at| (0..(bytes.len() / buffer.dtype.bytes()) as i64).contains(&at)).then_some(())?;
        let mut bits = bits.by_ref().map(|at| element_bits(buffer.dtype, bytes, at as usize));
        Some(match lanes {
            1 => self.ir.bits(vector(buffer.dtype.scalar(), 1), bits.next()?),
            _ => self.ir.constant_lanes(buffer.dtype.scalar(), bits),
        })
    }

    fn load_lanes(&mut self, base: Value, offset: &Poly, element: Scalar, lanes: u32) -> Value {
        let first = in_lane(offset, &Poly::ZERO);
        let last = i64::from(lanes) - 1;
        match offset.step(Symbol::Lane).fixed().filter(|_| self.batch.clamped.is_none()) {
            _ if lanes == 1 => self.ir.load(base, &first, element, 1),
            Some(1) => self.ir.load(base, &first, element, lanes),
            Some(step @ (-1 | 2..=4)) => {
                let lowest = (step * last).min(0);
                let span = self.ir.load(base, &(&first + lowest), element, (step.abs() * last + 1) as u32);
                self.ir.raw().permute(span, (0..=last).map(|lane| (lane * step - lowest) as i32))
            }
            _ => {
                let offsets: Vec<_> = (0..lanes).map(|lane| in_lane(offset, &self.batch.lane(lane))).collect();
                self.collect(base, &offsets, element)
            }
        }
    }

    /// A lane from each offset.
    fn collect(&mut self, base: Value, offsets: &[Poly], element: Scalar) -> Value {
        if let [only] = offsets {
            return self.ir.load(base, only, element, 1);
        }
        let mut value = self.ir.raw().poison(vector(element, offsets.len() as u32));
        for (lane, offset) in (0..).zip(offsets) {
            let scalar = self.ir.load(base, offset, element, 1);
            value = self.ir.raw().insert(value, scalar, lane);
        }
        value
    }

    /// From `offset` plus `step` times each lane of `positions`.
    pub(super) fn gather(
        &mut self,
        buffer: BufferId,
        offset: &Poly,
        step: &Poly,
        positions: Value,
        lanes: u32,
    ) -> Value {
        let varies = offset.mentions(Symbol::Lane) || self.ir.lanes(positions) > 1;
        let mut offsets = Vec::new();
        for lane in 0..if varies { lanes } else { 1 } {
            let position = match self.ir.body.constant(positions).and_then(|x| x.lane(lane as usize).splat()) {
                Some(known) => Poly::new(known as i64),
                None => self.ir.part(positions, lane, 1).into(),
            };
            offsets.push(&in_lane(offset, &self.batch.lane(lane)) + &(step * &position));
        }
        let dtype = self.program[buffer].dtype;
        let stored = self.collect(self.base(buffer), &offsets, dtype.stored());
        self.unpacked(stored, dtype)
    }

    pub(super) fn store(&mut self, buffer: BufferId, offset: &Poly, value: Value, lanes: u32) {
        if let Home::Held(cells) = &mut self.homes[buffer.index()] {
            cells[offset.constant as usize] = Some(value);
            return;
        }
        let base = self.base(buffer);
        let stored = self.packed(value);
        if self.program[buffer].storage == Storage::Record {
            let stored = self.ir.splat(stored, self.batch.lanes);
            return self.ir.store(base, &(offset * i64::from(self.batch.lanes)), stored);
        }
        if offset.step(Symbol::Lane).is(1) && self.batch.clamped.is_none() {
            let stored = self.ir.splat(stored, lanes);
            return self.ir.store(base, &in_lane(offset, &Poly::ZERO), stored);
        }
        for lane in 0..lanes {
            let scalar = self.ir.part(stored, lane, 1);
            self.ir.store(base, &in_lane(offset, &self.batch.lane(lane)), scalar);
        }
    }

    /// From its form in memory.
    pub(super) fn unpacked(&mut self, stored: Value, dtype: DType) -> Value {
        if dtype != DType::Bool {
            return stored;
        }
        let zero = self.ir.bits(vector(dtype.stored(), 1), 0);
        self.ir.compare(Op::ICmp(IntPredicate::Ne), stored, zero)
    }

    pub(super) fn packed(&mut self, value: Value) -> Value {
        if self.ir.element(value) != DType::Bool.scalar() {
            return value;
        }
        self.ir.lanewise(Op::Cast(CastOp::ZExt), Flags::empty(), &[value], DType::Bool.stored())
    }
}

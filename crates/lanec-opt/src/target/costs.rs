//! The costs that decide whether a dot product becomes a reduction. They are fitted to what
//! `opt-19 -passes='print<cost-model>'` reports, and are no advice on how fast anything is.

use super::{Kind, Level, Target};
use lanec_ir::{Scalar, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Multiply,
    Load,
    /// The sum of a vector's lanes, in any order.
    Reduce,
    /// Adding one scalar to a vector that is being put together.
    Join,
}

impl Target {
    pub fn cost(&self, operation: Operation, ty: Type) -> i64 {
        let Some(element) = ty.element() else { return 1 };
        let vector = Vector { element, lanes: ty.lanes().into(), is_scalar: !ty.is_vector() };
        match self.kind {
            Kind::Generic => 1,
            Kind::AArch64 { computes_halves } => vector.on_aarch64(operation, computes_halves),
            Kind::X86 { level, converts_halves } => vector.on_x86(operation, level, converts_halves),
        }
    }
}

#[derive(Clone, Copy)]
struct Vector {
    element: Scalar,
    lanes: i64,
    is_scalar: bool,
}

impl Vector {
    fn width(self) -> i64 {
        self.element.bits().next_power_of_two().max(8).into()
    }

    /// Its size once its length is rounded up to a power of two.
    fn padded_bits(self) -> i64 {
        (self.lanes as u64).next_power_of_two() as i64 * self.width()
    }

    fn registers(self, bits: u32) -> i64 {
        (self.padded_bits() / i64::from(bits)).max(1)
    }

    fn on_aarch64(self, operation: Operation, computes_halves: bool) -> i64 {
        let registers = self.registers(128);
        let is_float = self.element.is_float();
        match (operation, self.width(), self.lanes) {
            (Operation::Add, 16, _) if is_float && !computes_halves => 2 * registers,
            (Operation::Multiply, ..) if is_float => 2 * registers,
            (Operation::Multiply, 64, 2..) => 14 * registers,
            (Operation::Load, 8, 3) => 6,
            (Operation::Load, 8, 4) => 2,
            (Operation::Load, 8 | 16, 2) if !is_float => 4,
            (Operation::Load, width, lanes) if width * lanes < 128 => lanes.count_ones().into(),
            (Operation::Add | Operation::Multiply | Operation::Load, ..) => registers,
            (Operation::Reduce, width, lanes) if is_float => {
                let add = |vector: Self| vector.on_aarch64(Operation::Add, computes_halves);
                let shuffle = match (width, self.padded_bits()) {
                    (16, 128..) => 8,
                    (16, _) | (32, 128..) => 3,
                    _ => 1,
                };
                if lanes == 1 || registers == 1 {
                    return i64::from(lanes.ilog2()) * (shuffle + add(self));
                }
                let half = Self { lanes: lanes / 2, ..self };
                shuffle * registers + add(half) + half.on_aarch64(operation, computes_halves)
            }
            (Operation::Reduce, 32.., 1) => 0,
            (Operation::Reduce, ..) => registers + 1,
            (Operation::Join, width, _) => (width == 32 || width < 32 && !is_float).into(),
        }
    }

    fn on_x86(self, operation: Operation, level: Level, converts_halves: bool) -> i64 {
        let registers = self.registers(level.bits());
        let is_wide = self.padded_bits() > 128;
        let add = match level {
            Level::Sse2 if self.element.is_float() => 2,
            Level::Avx if is_wide && !self.element.is_float() => 4,
            _ => 1,
        };
        match operation {
            Operation::Join => 0,
            Operation::Load => self.x86_load(level),
            Operation::Reduce if self.lanes == 1 => 0,
            // Each lane is converted by a call.
            _ if self.width() == 16 && self.element.is_float() && !converts_halves => match self.lanes {
                3 if operation == Operation::Reduce => 2,
                lanes @ ..=4 => 2 * lanes + i64::from(operation == Operation::Reduce),
                lanes => 5 * lanes,
            },
            Operation::Add => add * registers,
            Operation::Multiply if self.is_scalar || self.lanes == 1 => self.x86_multiplies(level)[0],
            Operation::Multiply if level == Level::Avx512 && self.padded_bits() == 256 => self.x86_multiplies(level)[1],
            Operation::Multiply => self.x86_multiplies(level)[1 + usize::from(is_wide)] * registers,
            Operation::Reduce => {
                let halvings = i64::from((self.padded_bits() / registers / self.width()).max(1).ilog2());
                let within_register = match (self.element, level) {
                    (Scalar::Int(8), _) => halvings.clamp(2, 4) - i64::from(halvings > 2) + i64::from(halvings > 4),
                    (Scalar::Int(32), _) if halvings > 2 => 5,
                    (Scalar::Int(64), _) if halvings == 1 && level >= Level::Avx => 1,
                    (Scalar::Float, Level::Sse2 | Level::Sse4) => 2 * halvings,
                    _ => halvings + 1,
                };
                (registers - 1) * add + within_register
            }
        }
    }

    /// For a scalar, for up to 128 bits, and for each register of a longer vector.
    fn x86_multiplies(self, level: Level) -> [i64; 3] {
        let by_level = match (self.element.is_float(), self.width()) {
            (false, 8) if self.lanes <= 8 => [[3, 4, 4]; 5],
            (false, 8) => [[3, 6, 6], [3, 5, 5], [3, 5, 10], [3, 5, 4], [3, 4, 3]],
            (false, 16) => [[2, 1, 1], [2, 1, 1], [2, 1, 4], [2, 1, 2], [2, 1, 1]],
            (false, 32) => [[1, 6, 6], [1, 2, 2], [1, 2, 5], [1, 2, 4], [1, 1, 1]],
            (false, _) => [[2, 7, 7], [2, 6, 6], [2, 6, 12], [2, 6, 6], [1, 2, 3]],
            (true, ..=32) => [[2, 2, 2], [1, 1, 1], [1, 1, 2], [1, 1, 1], [1, 1, 1]],
            (true, _) => [[2, 2, 2], [1, 1, 1], [2, 2, 4], [1, 1, 1], [1, 1, 1]],
        };
        by_level[level as usize]
    }

    /// Whole registers are one load each. The rest comes in pieces, and all but the first must be inserted.
    fn x86_load(self, level: Level) -> i64 {
        let bits = self.lanes * self.width();
        let register = i64::from(level.bits());
        let mut pieces = (3..9).rev().map(|power| 1 << power).filter(|piece| (bits % register) & piece != 0);
        let first = pieces.next().map_or(0, |piece| 1 + i64::from(piece == 16 && self.width() == 8));
        let inserted = pieces.map(|piece| match (piece, level) {
            (8, Level::Sse2) => 18,
            (32, Level::Sse2) => 5 - i64::from(self.element.is_float()),
            (16, _) if self.element.is_float() && bits > 64 => 9,
            (..=16, _) => 3,
            _ => 2,
        });
        bits / register + first + inserted.sum::<i64>()
    }
}

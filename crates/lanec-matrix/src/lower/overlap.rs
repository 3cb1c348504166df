//! Keeps a result away from its inputs until they have been read, if the two overlap at run time.

use crate::data::{Backing, Extent, Matrix, element_bytes};
use crate::emitter::Emitter;
use crate::kernel::copy;
use lanec_ir::{BinaryOp, Flags, IntPredicate, Type, Value};

pub struct Detour {
    is_taken: Value,
    temporary: Matrix,
    destination: Matrix,
}

impl Detour {
    /// Also gives the place to write to: the destination, or a temporary if it overlaps one of the inputs.
    pub fn begin(out: &mut Emitter, destination: Matrix, inputs: &[Matrix]) -> (Self, Matrix) {
        let (start, end) = bounds(out, &destination);
        let mut is_taken = None;
        for input in inputs {
            let (input_start, input_end) = bounds(out, input);
            let sides =
                [out.ir.icmp(IntPredicate::Ult, input_start, end), out.ir.icmp(IntPredicate::Ult, start, input_end)];
            let overlaps = out.ir.binary(BinaryOp::And, Flags::empty(), sides[0], sides[1]);
            is_taken =
                Some(is_taken.map_or(overlaps, |any| out.ir.binary(BinaryOp::Or, Flags::empty(), any, overlaps)));
        }
        let is_taken = is_taken.expect("an input");
        let temporary = out.scratch(destination.element, destination.shape());
        let addresses = [&temporary, &destination].map(|matrix| matrix.address(out, (0, matrix.start)));
        let backing = Backing::Memory(out.ir.select(is_taken, addresses[0], addresses[1]));
        let mut chosen = Matrix { backing, volatile: destination.volatile, ..temporary.clone() };
        if !destination.is_dense() {
            let stride = match destination.steps[1] {
                Extent::Fixed(stride) => out.ir.bits(Type::I64, stride as u64),
                Extent::Given(stride) => out.scaled(stride, 1),
            };
            let rows = out.ir.bits(Type::I64, destination.rows.into());
            chosen.steps[1] = Extent::Given(out.ir.select(is_taken, rows, stride));
        }
        out.forget_arithmetic();
        (Self { is_taken, temporary, destination }, chosen)
    }

    pub fn end(self, out: &mut Emitter) {
        out.when(self.is_taken, |out| copy(out, &self.temporary, &self.destination));
    }
}

/// The lowest address of a matrix, and the one after its highest.
fn bounds(out: &mut Emitter, matrix: &Matrix) -> (Value, Value) {
    let (strides, last) = matrix.slot((matrix.rows - 1, matrix.columns - 1));
    let (start, end) = (matrix.address(out, (0, matrix.start)), matrix.address(out, (strides, last.wrapping_add(1))));
    if matrix.steps.iter().all(|step| matches!(step, Extent::Fixed(0..))) {
        return (start, end);
    }
    // A stride may wrap around, and so run backward.
    let line = if matrix.steps[0] == Extent::Fixed(1) { matrix.rows } else { matrix.columns };
    let bytes = i64::from(line * element_bytes(matrix.element));
    let (last_start, first_end) = (out.ir.offset(end, -bytes), out.ir.offset(start, bytes));
    let is_backward = out.ir.icmp(IntPredicate::Ult, last_start, start);
    (out.ir.select(is_backward, last_start, start), out.ir.select(is_backward, first_end, end))
}

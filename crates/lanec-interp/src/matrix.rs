//! The matrix intrinsics, by their definitions: one element at a time, products summed in ascending order.

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::float::{self, Format, power_of_two};
use crate::intrinsic::deinterleave;
use crate::lane::{Lane, State, mask};
use crate::operation::Operand;
use lanec_ir::{BinaryOp, Flags, Inst, Intrinsic, Type};

impl Machine<'_> {
    pub(crate) fn matrix(&mut self, intrinsic: Intrinsic, inst: &Inst, args: &[Operand]) -> Result<Vec<Lane>> {
        let [rows, columns] = [2, 1].map(|back| args[args.len() - back][0].bits as usize);
        // A line is a column, or in row-major order a row.
        let (line_length, lines) = if self.options.row_major { (columns, rows) } else { (rows, columns) };
        let mut lanes = Vec::new();
        match intrinsic {
            Intrinsic::MatrixTranspose => lanes = deinterleave(&args[0], line_length),
            Intrinsic::MatrixMultiply => {
                // Row-major `A B` has the lanes of column-major `B A`.
                let (left, right) = if self.options.row_major { (&args[1], &args[0]) } else { (&args[0], &args[1]) };
                lanes = self.multiply(inst.flags, left, right, rows)?;
            }
            _ => {
                let is_store = intrinsic == Intrinsic::MatrixStore;
                let (ty, first) = if is_store { (args[0].ty, 1) } else { (inst.ty, 0) };
                let element = ty.element().expect("the verifier asks for a vector");
                let line = Type::Vector(element, line_length as u32);
                let size = self.module.types.size(Type::Scalar(element));
                let base = args[first][0];
                let stride = self.decide(args[first + 1][0], "a matrix's stride")?;
                if stride < line_length as u64 && lines > 1 {
                    return Err(Fault::undefined(format!("a stride of {stride} is less than {line_length} elements")));
                }
                for index in 0..lines {
                    let offset = stride.wrapping_mul(size).wrapping_mul(index as u64);
                    let address = Lane::derived(base.bits.wrapping_add(offset), &[base]);
                    let align = if index == 0 { inst.argument_align(first).unwrap_or(1) } else { 1 };
                    if is_store {
                        self.store(&args[0][index * line_length..][..line_length], address, line, align)?;
                    } else {
                        lanes.extend(self.load(address, line, align)?);
                    }
                }
            }
        }
        Ok(lanes)
    }

    fn multiply(&mut self, flags: Flags, left: &Operand, right: &Operand, depth: usize) -> Result<Vec<Lane>> {
        let products = (left.len() * right.len() / depth) as u64;
        self.spend(products / 24)?;
        let rows = deinterleave(left, left.len() / depth);
        let mut result = Vec::new();
        if !left.ty.is_float() {
            let all = mask(left.width()?);
            for column in right.chunks(depth) {
                result.extend(rows.chunks(depth).map(|row| {
                    let sum =
                        row.iter().zip(column).fold(0u64, |sum, (a, b)| sum.wrapping_add(a.bits.wrapping_mul(b.bits)));
                    Lane::derived(sum & all, row).chosen_by(Lane::derived(0, column))
                }));
            }
            return Ok(result);
        }
        let format = left.format()?;
        let rows: Vec<_> = rows.chunks(depth).map(|row| Line::new(format, flags, row)).collect();
        for column in right.chunks(depth) {
            let column = Line::new(format, flags, column);
            for row in &rows {
                let sum = match plain_dot(format, flags, row, &column) {
                    Some(sum) => sum,
                    None => self.spend(depth as u64 / 2).map(|()| careful_dot(format, flags, row, &column))?,
                };
                result.push(loosen(format, flags, row, &column, sum));
            }
        }
        Ok(result)
    }
}

/// A row or a column, with what is true of all of it.
struct Line<'a> {
    lanes: &'a [Lane],
    numbers: Vec<f64>,
    /// Every element is finite, and exact but perhaps for the sign of a zero.
    is_plain: bool,
    is_whole: bool,
    largest: f64,
    loosest: State,
}

impl<'a> Line<'a> {
    fn new(format: Format, flags: Flags, lanes: &'a [Lane]) -> Self {
        let numbers: Vec<_> = lanes.iter().map(|lane| format.decode(lane.bits)).collect();
        let loosest =
            lanes.iter().fold(State::Exact, |state, &lane| state.max(float::assume(format, flags, lane).state));
        Self {
            is_plain: loosest <= State::AnyZero && numbers.iter().all(|number| number.is_finite()),
            is_whole: numbers.iter().all(|number| number.fract() == 0.0),
            largest: numbers.iter().fold(0.0, |largest, number| number.abs().max(largest)),
            lanes,
            numbers,
            loosest,
        }
    }
}

/// The dot product where no step of it needs its state tracked, which makes large matrices bearable.
fn plain_dot(format: Format, flags: Flags, row: &Line, column: &Line) -> Option<Lane> {
    let pairs = row.numbers.iter().zip(&column.numbers);
    let sum = match format {
        Format::Single => pairs.fold(-0.0, |sum, (&a, &b)| sum + a as f32 * b as f32).into(),
        _ => pairs.fold(-0.0, |sum, (a, b)| format.round(sum + format.round(a * b))),
    };
    let lane = Lane::exact(format.encode(sum));
    let loosest = row.loosest.max(column.loosest);
    if loosest >= State::Arbitrary {
        return Some(lane.loosened(loosest));
    }
    let is_firm = row.is_plain && column.is_plain && sum.is_finite() && (sum != 0.0 || loosest < State::AnyZero);
    is_firm.then(|| float::assume(format, flags, lane))
}

fn careful_dot(format: Format, flags: Flags, row: &Line, column: &Line) -> Lane {
    let flags = flags - (Flags::CONTRACT | Flags::REASSOC);
    let products =
        row.lanes.iter().zip(column.lanes).map(|(&a, &b)| float::binary(BinaryOp::FMul, format, flags, a, b));
    products.fold(Lane::exact(format.sign()), |sum, product| float::binary(BinaryOp::FAdd, format, flags, sum, product))
}

/// Accounts for what `contract` and `reassoc` allow.
fn loosen(format: Format, flags: Flags, row: &Line, column: &Line, sum: Lane) -> Lane {
    let bound = row.largest * column.largest * row.numbers.len() as f64;
    let never_rounds = row.is_whole && column.is_whole && bound < power_of_two(format.precision() as i32 - 1);
    let products_are_exact = || row.numbers.iter().zip(&column.numbers).all(|(&a, &b)| format.is_exact_product(a, b));
    if flags.contains(Flags::REASSOC) {
        if never_rounds { float::assume(format, Flags::NSZ, sum) } else { sum.loosened(State::Arbitrary) }
    } else if flags.contains(Flags::CONTRACT) && !never_rounds && !products_are_exact() {
        sum.loosened(State::Arbitrary)
    } else {
        sum
    }
}

//! The intrinsics that sum, search or pack neighbouring lanes.

use crate::fault::Result;
use crate::float::{self, Format};
use crate::integer::number;
use crate::lane::{Lane, State, mask};
use crate::operation::{Operand, width};
use lanec_ir::{BinaryOp, Flags, Intrinsic, Type};

/// An intrinsic of [`Class::Grouping`](lanec_ir::Class::Grouping) on integers.
pub(crate) fn sum_groups(intrinsic: Intrinsic, ty: Type, args: &[Operand]) -> Result<Vec<Lane>> {
    use Intrinsic::*;
    let (starts, operands) = if let [starts, _, _] = args { (Some(starts), &args[1..]) } else { (None, args) };
    let left = &operands[0];
    let right = &operands[operands.len() - 1];
    let narrow = left.width()?;
    let all = mask(width(ty)?);
    let term = |at: usize| {
        let a = number(left[at], narrow, matches!(intrinsic, SDot | SSumGroups));
        let b = number(right[at], narrow, matches!(intrinsic, SDot | USDot));
        match intrinsic {
            SDot | UDot | USDot => a * b,
            SumOfDistances => (a - b).abs(),
            _ => a,
        }
    };
    let group = left.len() / ty.lanes() as usize;
    let sum = |place: usize| {
        (place * group..(place + 1) * group).fold(starts.map_or(Lane::exact(0), |starts| starts[place]), |sum, at| {
            Lane::derived(sum.bits.wrapping_add(term(at) as u64) & all, &[sum, left[at], right[at]])
        })
    };
    Ok((0..ty.lanes() as usize).map(sum).collect())
}

/// Firm only where no order of the additions rounds.
pub(crate) fn bfloat_dot(args: &[Operand]) -> Vec<Lane> {
    let widened = |lane: Lane| Lane { bits: lane.bits << 16, ..lane };
    let binary = |op, a, b| float::binary(op, Format::Single, Flags::REASSOC, a, b);
    let product = |at: usize| binary(BinaryOp::FMul, widened(args[1][at]), widened(args[2][at]));
    let sum = |(place, &start): (usize, &Lane)| {
        binary(BinaryOp::FAdd, binary(BinaryOp::FAdd, start, product(2 * place)), product(2 * place + 1))
    };
    args[0].iter().enumerate().map(sum).collect()
}

pub(crate) fn look_up_bytes(table: &[Lane], indices: &[Lane]) -> Vec<Lane> {
    let entry =
        |index: u64| if index >= 128 { Lane::exact(0) } else { *table.get(index as usize).unwrap_or(&Lane::POISON) };
    indices.iter().map(|&index| entry(index.bits).chosen_by(index)).collect()
}

pub(crate) fn compress(vector: &[Lane], mask: &[Lane], rest: &[Lane]) -> Vec<Lane> {
    let kept: Vec<Lane> = vector.iter().zip(mask).filter(|(_, on)| on.bits == 1).map(|(&lane, _)| lane).collect();
    let chooser = Lane::derived(0, mask);
    kept.iter().chain(&rest[kept.len()..]).map(|lane| lane.chosen_by(chooser)).collect()
}

pub(crate) fn last_active(vector: &[Lane], mask: &[Lane], otherwise: Lane) -> Lane {
    mask.iter().rposition(|on| on.bits == 1).map_or(otherwise, |at| vector[at]).chosen_by(Lane::derived(0, mask))
}

pub(crate) fn count_leading_zero_lanes(vector: &[Lane], zeros_are_poison: bool, width: u32) -> Lane {
    let count = vector.iter().take_while(|lane| lane.bits == 0).count() as u64;
    let lane = Lane::derived(count & mask(width), vector).poison_if(zeros_are_poison && count == vector.len() as u64);
    if vector.len() as u64 > mask(width) { lane.loosened(State::Arbitrary) } else { lane }
}

/// Which sum a term goes to is free, so only the total of the result is firm. Here the terms are dealt out in
/// turn, and a program that looks at single lanes may see others.
pub(crate) fn partial_sums(sums: &Operand, terms: &[Lane], flags: Flags) -> Result<Vec<Lane>> {
    let width = sums.width()?;
    let format = sums.format().ok();
    let mut result = sums.to_vec();
    for (at, &term) in terms.iter().enumerate() {
        let sum = &mut result[at % sums.len()];
        *sum = match format {
            Some(format) => float::binary(BinaryOp::FAdd, format, flags | Flags::REASSOC, *sum, term),
            None => crate::integer::binary(BinaryOp::Add, width, Flags::empty(), *sum, term),
        };
    }
    Ok(result)
}

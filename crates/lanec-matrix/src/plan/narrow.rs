//! Products of narrow integers into `i32`, and of `bfloat` into `float`.
//!
//! A dot instruction adds several neighbouring terms to each 32-bit sum. With the terms of both operands put in groups
//! of 32 bits, such a product is an ordinary one of a half or a quarter of the depth, and takes any plan of one.

use lanec_ir::{Flags, Intrinsic, Scalar};
use lanec_target::{Arch, Features, Target};

/// An operand's element, and how it is extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Narrow {
    pub element: Scalar,
    pub is_signed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Grouping {
    /// The left operand and the right.
    pub operands: [Narrow; 2],
    /// What both are extended to, if they are narrower.
    pub term: Scalar,
    pub dot: Intrinsic,
    /// The instruction takes the right operand first.
    pub is_swapped: bool,
    /// It adds to the sums itself.
    pub accumulates: bool,
}

impl Grouping {
    /// Nothing if the target has no instruction that is exact for every input, and faster than multiplying `i32`.
    pub fn choose(target: &Target, sum: Scalar, operands: [Narrow; 2]) -> Option<Self> {
        if sum != Scalar::Int(32) {
            return None;
        }
        let has_vnni = target.has(if target.has_masks() { Features::AVX512_VNNI } else { Features::AVX_VNNI });
        let quads = |dot, is_swapped| Self { operands, term: Scalar::Int(8), dot, is_swapped, accumulates: true };
        if operands.iter().all(|operand| operand.element == Scalar::Int(8)) {
            let [is_left_signed, is_right_signed] = operands.map(|operand| operand.is_signed);
            if is_left_signed != is_right_signed && (has_vnni || target.has(Features::I8MM)) {
                return Some(quads(Intrinsic::USDot, is_left_signed));
            }
            if is_left_signed == is_right_signed && target.has(Features::DOT_PRODUCT) {
                return Some(quads(if is_left_signed { Intrinsic::SDot } else { Intrinsic::UDot }, false));
            }
        }
        let fits_i16 = |operand: &Narrow| match operand.element {
            Scalar::Int(8) => true,
            Scalar::Int(16) => operand.is_signed,
            _ => false,
        };
        let pairs =
            Self { operands, term: Scalar::Int(16), dot: Intrinsic::SDot, is_swapped: false, accumulates: has_vnni };
        (target.arch == Arch::X86 && operands.iter().all(fits_i16)).then_some(pairs)
    }

    /// For operands that come as their bits. The instructions take subnormals for zeros, and Arm's rounds to odd.
    pub fn of_bfloats(target: &Target, flags: Flags) -> Option<Self> {
        let term = Scalar::Int(16);
        let operands = [Narrow { element: term, is_signed: false }; 2];
        let has_instruction = target.has(Features::AVX512_BF16) || target.has(Features::BF16);
        let pairs = Self { operands, term, dot: Intrinsic::BFloatDot, is_swapped: false, accumulates: true };
        (has_instruction && flags.contains(Flags::REASSOC | Flags::CONTRACT | Flags::AFN)).then_some(pairs)
    }

    /// The type of a sum, as which a group is moved too.
    pub fn element(self) -> Scalar {
        if self.dot == Intrinsic::BFloatDot { Scalar::Float } else { Scalar::Int(32) }
    }

    /// The terms in a group.
    pub fn terms(self) -> u32 {
        32 / self.term.bits()
    }

    /// Where each element of a left operand, in column-major order, stands among its terms once they are in groups.
    pub fn places(self, rows: u32, depth: u32) -> impl Iterator<Item = u32> {
        let terms = self.terms();
        (0..depth).flat_map(move |term| (0..rows).map(move |row| (term / terms * rows + row) * terms + term % terms))
    }

    /// For the product of the operands' transposes.
    pub fn flipped(self) -> Self {
        let [left, right] = self.operands;
        Self { operands: [right, left], is_swapped: !self.is_swapped, ..self }
    }
}

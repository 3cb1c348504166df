//! The instructions that add neighbouring narrow lanes into wide ones, and which of them each target is best at.

use super::pack::Packer;
use crate::edit::lane_bits;
use lanec_ir::{BinaryOp, Body, Builder, CastOp, Flags, Intrinsic, Op, Scalar, Type, Value};
use lanec_target::{Arch, Features, Target};

/// A vector of narrow integers, or of wide ones that would fit narrow lanes.
#[derive(Clone, Copy)]
struct Narrow {
    value: Value,
    bits: u32,
    is_signed: bool,
}

/// A term is its one operand, or the product of its two.
#[derive(Clone, Copy)]
struct Term(Narrow, Option<Narrow>);

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// x86's `psadbw`: eight unsigned bytes into 64 bits.
    SumBytes,
    /// x86's `pmaddwd`: two products of signed 16-bit lanes into 32 bits.
    MultiplyPairs,
    /// NEON's `sdot` and `udot`: four products of bytes into 32 bits.
    Dot,
    /// NEON's `saddlp` and `uaddlp`, as often as needed.
    AddPairs,
}

impl Narrow {
    /// Also sees that a sum or a difference of two narrow values is one bit wider.
    fn of(body: &Body, value: Value) -> Option<Self> {
        let Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)) = body[value].op else { return Self::leaf(body, value) };
        let operands = [Self::leaf(body, body[value].args[0])?, Self::leaf(body, body[value].args[1])?];
        let is_mixed = operands[0].is_signed != operands[1].is_signed;
        let bits = operands[0].bits.max(operands[1].bits) + 1 + u32::from(is_mixed);
        let is_signed = op == BinaryOp::Sub || operands.iter().any(|operand| operand.is_signed);
        (bits < lane_bits(body[value].ty)).then_some(Self { value, bits, is_signed })
    }

    fn leaf(body: &Body, value: Value) -> Option<Self> {
        let (inst, wide) = (&body[value], lane_bits(body[value].ty));
        if let Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) = inst.op {
            let bits = lane_bits(body[inst.args[0]].ty);
            return Some(Self { value: inst.args[0], bits, is_signed: op == CastOp::SExt });
        }
        let number = crate::rewrite::fold::signed(body.splat(value)?, inst.ty);
        let bits = if number < 0 { 65 - number.leading_ones() } else { 64 - number.leading_zeros() };
        (bits < wide).then_some(Self { value, bits, is_signed: number < 0 })
    }

    fn fits(self, bits: u32, is_signed: bool) -> bool {
        (is_signed || !self.is_signed) && self.bits + u32::from(is_signed && !self.is_signed) <= bits
    }
}

impl Term {
    fn of(body: &Body, value: Value) -> Option<Self> {
        match body[value].args[..] {
            [left, right] if body[value].op == Op::Binary(BinaryOp::Mul) => {
                Some(Self(Narrow::of(body, left)?, Some(Narrow::of(body, right)?)))
            }
            [_] => Some(Self(Narrow::of(body, value)?, None)),
            _ => None,
        }
    }

    fn fits(self, bits: u32, is_signed: bool) -> bool {
        self.0.fits(bits, is_signed) && self.1.is_none_or(|other| other.fits(bits, is_signed))
    }

    fn is_signed(self) -> bool {
        !self.fits(64, false)
    }

    /// The width of lanes that hold its value.
    fn exact_bits(self) -> u32 {
        let operand = [8, 16, 32].into_iter().find(|&bits| self.fits(bits, self.is_signed())).unwrap_or(64);
        if self.1.is_some() { 2 * operand } else { operand }
    }

    /// `wide` is the width of the accumulator's lanes.
    fn method(self, wide: u32, target: &Target) -> Option<Method> {
        Some(match target.arch {
            Arch::X86 if self.1.is_none() && self.fits(8, false) && wide > 8 => Method::SumBytes,
            Arch::X86 if self.fits(16, true) && wide == 32 => Method::MultiplyPairs,
            Arch::AArch64 if target.has(Features::DOT_PRODUCT) && self.fits(8, self.is_signed()) && wide == 32 => {
                Method::Dot
            }
            Arch::AArch64 if self.exact_bits() < wide => Method::AddPairs,
            _ => return None,
        })
    }
}

/// Vectors of one type whose lanes add up to what those of `terms` do, at least in the terms' own width.
pub fn partial_sums(packer: &mut Packer, terms: &[Value], target: &Target) -> Option<Vec<Value>> {
    let ty = packer.builder.ty(*terms.first()?);
    let terms: Vec<Term> = terms.iter().map(|&term| Term::of(packer.builder.body, term)).collect::<Option<_>>()?;
    let method = terms[0].method(lane_bits(ty), target)?;
    let operand_bits = |term: &Term| match method {
        Method::SumBytes | Method::Dot => 8,
        Method::MultiplyPairs => 16,
        Method::AddPairs => term.exact_bits(),
    };
    let bits = operand_bits(&terms[0]);
    let is_alike = |term: &Term| term.method(lane_bits(ty), target) == Some(method) && operand_bits(term) == bits;
    if !terms.iter().all(is_alike) || !ty.lanes().is_power_of_two() || ty.lanes() * bits < 128 {
        return None;
    }
    let piece = Type::Vector(Scalar::Int(bits as u16), ty.lanes().min(target.vector_bytes() * 8 / bits));
    let mut sums = Vec::new();
    for term in terms {
        let operands = operands(packer, term, method, ty.with_element(Scalar::Int(bits as u16)));
        for first in (0..ty.lanes() as i32).step_by(piece.lanes() as usize) {
            let pieces = operands.map(|whole| packer.builder.permute(whole, first..first + piece.lanes() as i32));
            sums.push(sum_piece(&mut packer.builder, method, term.is_signed(), pieces, lane_bits(ty)));
        }
    }
    Some(sums)
}

/// The two operands of the method's instruction, at the term's full length.
fn operands(packer: &mut Packer, term: Term, method: Method, ty: Type) -> [Value; 2] {
    let builder = &mut packer.builder;
    let mut resize = |narrow: Narrow| match lane_bits(builder.ty(narrow.value)).cmp(&lane_bits(ty)) {
        std::cmp::Ordering::Equal => narrow.value,
        std::cmp::Ordering::Greater => builder.cast(CastOp::Trunc, narrow.value, ty),
        _ => builder.cast(if narrow.is_signed { CastOp::SExt } else { CastOp::ZExt }, narrow.value, ty),
    };
    let first = resize(term.0);
    let second = term.1.map(|second| {
        if second.value == term.0.value && second.is_signed == term.0.is_signed { first } else { resize(second) }
    });
    match (method, second) {
        (Method::SumBytes, _) => distance(builder.body, first).unwrap_or_else(|| [first, builder.bits(ty, 0)]),
        (Method::AddPairs, Some(second)) => [builder.binary(BinaryOp::Mul, Flags::empty(), first, second); 2],
        (_, second) => [first, second.unwrap_or_else(|| builder.bits(ty, 1))],
    }
}

/// The operands of an unsigned maximum less their minimum.
fn distance(body: &Body, value: Value) -> Option<[Value; 2]> {
    let [high, low] = body[value].args[..] else { return None };
    let is_distance = body[value].op == Op::Binary(BinaryOp::Sub)
        && body[high].op == Op::Intrinsic(Intrinsic::UMax)
        && body[low].op == Op::Intrinsic(Intrinsic::UMin)
        && body[high].args == body[low].args;
    is_distance.then(|| [body[high].args[0], body[high].args[1]])
}

fn sum_piece(builder: &mut Builder, method: Method, is_signed: bool, [left, right]: [Value; 2], wide: u32) -> Value {
    let size = builder.ty(left).bits() as u32;
    let lanes_of = |bits: u32| Type::Vector(Scalar::Int(bits as u16), size / bits);
    match method {
        Method::SumBytes => builder.intrinsic(Intrinsic::SumOfDistances, lanes_of(64), Flags::empty(), &[left, right]),
        Method::MultiplyPairs | Method::Dot => {
            let dot = if is_signed || method == Method::MultiplyPairs { Intrinsic::SDot } else { Intrinsic::UDot };
            let zeros = builder.bits(lanes_of(32), 0);
            builder.intrinsic(dot, lanes_of(32), Flags::empty(), &[zeros, left, right])
        }
        Method::AddPairs => {
            let sum = if is_signed { Intrinsic::SSumGroups } else { Intrinsic::USumGroups };
            builder.intrinsic(sum, lanes_of(wide), Flags::empty(), &[left])
        }
    }
}

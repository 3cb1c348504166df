//! Sums of narrow terms, whose neighbouring lanes one instruction can add as it widens them.

use crate::facts::{Facts, lane_bits};
use lanec_ir::{BinaryOp, CastOp, Intrinsic, Op, Scalar, Type, Value};
use lanec_loops::carried::{Fold, Reduction};
use lanec_loops::{LoopId, Range};
use lanec_target::{Arch, Features};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

const MAX_DEPTH: u32 = 6;

/// What one link of the sum adds.
pub struct Term {
    /// The sum so far.
    pub before: Value,
    /// A dot product, a sum of distances or a sum of groups.
    pub intrinsic: Intrinsic,
    pub operands: SmallVec<[Value; 2]>,
    /// Whether it is never negative.
    pub is_natural: bool,
}

pub struct PartialSum {
    /// The lanes of the operands.
    pub narrow_bits: u32,
    /// The lanes of the sums, which together are as large as an operand.
    pub wide_bits: u32,
    /// By their links.
    pub terms: FxHashMap<Value, Term>,
}

impl PartialSum {
    pub fn ty(&self, lanes: u32) -> Type {
        Type::Vector(Scalar::Int(self.wide_bits as u16), lanes * self.narrow_bits / self.wide_bits)
    }
}

pub fn partial_sum(facts: &Facts, id: LoopId, reduction: &Reduction) -> Option<PartialSum> {
    let body = facts.body;
    let Type::Scalar(Scalar::Int(bits @ (16 | 32 | 64))) = body[reduction.phi].ty else { return None };
    let is_plain = |&link: &Value| body[link].op == Op::Binary(BinaryOp::Add) && facts.nest.loop_of(link) == Some(id);
    if reduction.fold != Fold::Binary(BinaryOp::Add) || !reduction.links.iter().all(is_plain) {
        return None;
    }
    [8, 16, 32].into_iter().filter(|&narrow_bits| narrow_bits < u32::from(bits)).find_map(|narrow_bits| {
        let mut terms = FxHashMap::default();
        // With no choices among them, the links are in order.
        for (&before, &link) in [reduction.phi].iter().chain(&reduction.links).zip(&reduction.links) {
            let side = body[link].args.iter().position(|&arg| arg == before)?;
            let added = body[link].args[1 - side];
            if source_bits(facts, id, added, MAX_DEPTH) > narrow_bits.max(16) {
                return None;
            }
            let (intrinsic, operands) = term(facts, added, narrow_bits)?;
            terms.insert(
                link,
                Term { before, intrinsic, operands, is_natural: facts.ranges.get(body, added).is_natural() },
            );
        }
        let sums_bytes = |term: &Term| matches!(term.intrinsic, Intrinsic::SumOfDistances | Intrinsic::USumGroups);
        let has_products = terms.values().any(|term| term.operands.len() == 2 && !sums_bytes(term));
        let wide_bits = match bits {
            // x86 sums eight bytes at once.
            _ if narrow_bits == 8 && facts.target.arch == Arch::X86 && terms.values().all(sums_bytes) => 64,
            64 if has_products && !terms.keys().all(|&link| is_small(facts, link, &terms)) => return None,
            _ => u32::from(bits).max(32),
        };
        Some(PartialSum { narrow_bits, wide_bits, terms })
    })
}

/// Whether a few of a link's terms fit 32 bits, so that they can be summed there first.
fn is_small(facts: &Facts, link: Value, terms: &FxHashMap<Value, Term>) -> bool {
    facts.body[link]
        .args
        .iter()
        .all(|&arg| arg == terms[&link].before || facts.ranges.get(facts.body, arg).signed_bits() <= 29)
}

/// The widest lanes that a value comes from. Packing wide ones only to widen them again would gain nothing.
fn source_bits(facts: &Facts, id: LoopId, value: Value, depth: u32) -> u32 {
    let inst = &facts.body[value];
    match inst.op {
        _ if facts.nest.is_invariant(id, value) => 0,
        Op::Phi(_) if facts.nest.headed_by(facts.nest.home(value)).is_some() => lane_bits(inst.ty),
        Op::Load(_) => lane_bits(inst.ty),
        _ if depth == 0 => 0,
        _ => inst.args.iter().map(|&arg| source_bits(facts, id, arg, depth - 1)).max().unwrap_or(0),
    }
}

fn term(facts: &Facts, term: Value, bits: u32) -> Option<(Intrinsic, SmallVec<[Value; 2]>)> {
    use Intrinsic::*;
    let body = facts.body;
    let range = |value: Value| facts.ranges.get(body, value);
    let is_unsigned = |range: Range| range.is_natural() && range.bits() <= bits;
    let is_signed = |range: Range| range.signed_bits() <= bits;
    if let Some([left, right]) =
        distance(facts, term).filter(|pair| bits == 8 && pair.iter().all(|&side| is_unsigned(range(side))))
    {
        return Some((SumOfDistances, smallvec![left, right]));
    }
    if is_unsigned(range(term)) && bits == 8 {
        return Some((USumGroups, smallvec![term]));
    }
    if bits == 32 {
        // A load widens its words for nothing.
        let is_computed = !matches!(body[unextended(facts, term)].op, Op::Load(_));
        return (is_computed && is_unsigned(range(term))).then(|| (USumGroups, smallvec![term]));
    }
    let product = &body[unextended(facts, term)];
    if let (Op::Binary(BinaryOp::Mul), &[left, right]) = (&product.op, &product.args[..])
        && range(left).signed_bits() + range(right).signed_bits() <= lane_bits(product.ty)
        && range(term) == range(unextended(facts, term))
    {
        let target = facts.target;
        let has = |features: Features| bits == 8 && target.features.intersects(features);
        let mixes = has(Features::AVX_VNNI | Features::AVX512_VNNI | Features::I8MM);
        let is_alike = has(Features::DOT_PRODUCT | Features::AVX_VNNI_INT8);
        match (range(left), range(right)) {
            (first, second) if is_signed(first) && is_signed(second) && (bits == 16 || is_alike) => {
                return Some((SDot, smallvec![left, right]));
            }
            (first, second) if is_unsigned(first) && is_unsigned(second) && is_alike => {
                return Some((UDot, smallvec![left, right]));
            }
            (first, second) if is_unsigned(first) && is_signed(second) && mixes => {
                return Some((USDot, smallvec![left, right]));
            }
            (first, second) if is_signed(first) && is_unsigned(second) && mixes => {
                return Some((USDot, smallvec![right, left]));
            }
            _ => {}
        }
    }
    let groups =
        if is_signed(range(term)) { SSumGroups } else { Some(USumGroups).filter(|_| is_unsigned(range(term)))? };
    Some((groups, smallvec![term]))
}

fn unextended(facts: &Facts, mut value: Value) -> Value {
    while matches!(facts.body[value].op, Op::Cast(CastOp::ZExt | CastOp::SExt)) {
        value = facts.body[value].args[0];
    }
    value
}

/// The two whose difference this is the magnitude of.
fn distance(facts: &Facts, value: Value) -> Option<[Value; 2]> {
    let body = facts.body;
    let value = unextended(facts, value);
    let difference = &body[*body[value].args.first()?];
    let is_exact = body[value].ty.bits() > 8 && difference.op == Op::Binary(BinaryOp::Sub);
    (body[value].op == Op::Intrinsic(Intrinsic::Abs) && is_exact).then(|| [difference.args[0], difference.args[1]])
}

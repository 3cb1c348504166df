//! The narrowest lanes in which each integer operation is still right.
//!
//! A sum or a product needs only the bits that its users look at, or that its range can fill. A comparison, a shift to
//! the right or a division needs its operands whole. A narrowed value is extended again with its sign, unless its range
//! has no negative number. Nothing is narrowed that would only be widened again.

use super::groups::{Groups, Pattern};
use super::{Anatomy, Step};
use crate::facts::{Facts, lane_bits};
use lanec_ir::{BinaryOp, CastOp, Flags, IntPredicate, Intrinsic, Op, Scalar, Value};
use lanec_loops::Range;
use lanec_target::{Arch, Features};
use rustc_hash::FxHashMap;

/// How an operation runs in narrower lanes than its own.
#[derive(Clone, Debug)]
pub struct Narrowed {
    /// The width of its integer operands, and of its result if that is an integer too.
    pub bits: u32,
    /// What it becomes, if it must now read its operands with the other signedness.
    pub op: Option<Op>,
    pub is_natural: bool,
}

#[derive(Default)]
pub struct Widths {
    narrowed: FxHashMap<Value, Narrowed>,
    /// The ranges of the values that are computed whole, and not only in their low bits.
    whole: FxHashMap<Value, Range>,
}

impl Widths {
    /// The conversions in `small` have operands that fit 32 bits with a sign.
    pub fn new(facts: &Facts, anatomy: &Anatomy, groups: &Groups, steps: &[Step], small: &[Value]) -> Self {
        let mut chooser = Chooser {
            facts,
            anatomy,
            groups,
            small,
            uses: FxHashMap::default(),
            floors: FxHashMap::default(),
            widths: Self::default(),
        };
        chooser.narrow(steps);
        if chooser.widths.narrowed.is_empty() {
            return chooser.widths;
        }
        // Where narrow and wide operations are mixed, it can be cheaper to extend once, at the start.
        let wanted = chooser.widths.narrowed.keys().filter(|&&value| is_integer(facts, value));
        let at_the_start = wanted.filter_map(|value| Some((*value, chooser.uses.get(value)?.wanted.min(32)))).collect();
        if chooser.raise_floors(steps) {
            chooser.narrow(steps);
        }
        let at_the_end = chooser.floors_that_truncate_last(steps);
        let mut best = (chooser.cost(steps), std::mem::take(&mut chooser.widths));
        for floors in [Some(at_the_start), at_the_end].into_iter().flatten() {
            chooser.floors = floors;
            chooser.narrow(steps);
            let cost = chooser.cost(steps);
            if cost < best.0 {
                best = (cost, std::mem::take(&mut chooser.widths));
            }
        }
        best.1
    }

    pub fn get(&self, value: Value) -> Option<&Narrowed> {
        self.narrowed.get(&value)
    }

    /// What is known to hold when a value is truncated to so many bits.
    pub fn truncation_flags(&self, value: Value, bits: u32) -> Flags {
        let mut flags = Flags::empty();
        if let Some(range) = self.whole.get(&value) {
            flags.set(Flags::NUW, range.is_natural() && range.bits() <= bits);
            flags.set(Flags::NSW, range.signed_bits() <= bits);
        }
        flags
    }

    /// The width of the lanes that hold a value.
    pub fn held(&self, facts: &Facts, value: Value) -> u32 {
        let ty = facts.body[value].ty;
        self.get(value).filter(|_| is_integer(facts, value)).map_or(lane_bits(ty), |narrowed| narrowed.bits)
    }
}

fn is_integer(facts: &Facts, value: Value) -> bool {
    matches!(facts.body[value].ty.element(), Some(Scalar::Int(8..)))
}

fn lane_for(bits: u32) -> u32 {
    bits.next_power_of_two().max(8)
}

/// What all the users of a value ask of it.
#[derive(Clone, Copy, Default)]
struct Use {
    /// How many of its low bits they look at.
    demanded: u32,
    /// The widest lanes that it ends up in.
    wanted: u32,
    /// The widest lanes that a user takes it in.
    taken: u32,
}

impl Use {
    fn whole(bits: u32) -> Self {
        Self { demanded: bits, wanted: bits, taken: bits }
    }
}

struct Chooser<'a> {
    facts: &'a Facts<'a>,
    anatomy: &'a Anatomy,
    groups: &'a Groups,
    small: &'a [Value],
    uses: FxHashMap<Value, Use>,
    floors: FxHashMap<Value, u32>,
    widths: Widths,
}

impl Chooser<'_> {
    fn range(&self, value: Value) -> Range {
        self.facts.ranges.get(self.facts.body, value)
    }

    fn ask(&mut self, value: Value, asked: Use) {
        let own = self.uses.entry(value).or_default();
        own.demanded = own.demanded.max(asked.demanded);
        own.wanted = own.wanted.max(asked.wanted);
        own.taken = own.taken.max(asked.taken);
    }

    fn ask_whole(&mut self, value: Value) {
        let bits = lane_bits(self.facts.body[value].ty);
        self.ask(value, Use::whole(bits));
    }

    fn narrow(&mut self, steps: &[Step]) {
        let (body, nest) = (self.facts.body, self.facts.nest);
        self.uses.clear();
        self.widths = Widths::default();
        // What is carried, leaves an inner loop or is switched on keeps its type.
        for &block in &nest[self.anatomy.id].blocks {
            let is_header = nest.headed_by(block).is_some();
            for &value in &body[block].insts {
                let is_carried = is_header
                    && matches!(body[value].op, Op::Phi(_))
                    && !self.anatomy.carried.counters.contains_key(&value);
                if is_carried || matches!(body[value].op, Op::Switch(_)) {
                    body[value].args.iter().for_each(|&arg| self.ask_whole(arg));
                }
            }
        }
        for &step in steps.iter().rev() {
            match step {
                Step::Value(value) if self.anatomy.variance.varies(value) => self.choose(value),
                Step::Group(group) => self.ask_for_access(group),
                Step::Serial => self
                    .anatomy
                    .carried
                    .serial
                    .iter()
                    .flat_map(|&value| &body[value].args)
                    .for_each(|&arg| self.ask_whole(arg)),
                Step::Leave(id) => self.facts.live_outs(id).iter().for_each(|&value| self.ask_whole(value)),
                _ => {}
            }
        }
    }

    fn ask_for_access(&mut self, group: usize) {
        let (body, group) = (self.facts.body, &self.groups.list[group]);
        for member in group.members.iter().filter(|_| group.is_write) {
            self.ask_whole(body[member.inst].args[0]);
        }
        match group.pattern {
            Pattern::Indexed { index, .. } => {
                self.ask(index, Use { demanded: lane_bits(body[index].ty), ..Use::whole(32) })
            }
            Pattern::Table(table) => self.ask(table.index, Use::whole(table.piece_bits)),
            _ => {}
        }
    }

    fn choose(&mut self, value: Value) {
        let inst = &self.facts.body[value];
        if let Some((term, bits)) = self.anatomy.partial_term(value) {
            return term.operands.iter().for_each(|&operand| self.ask(operand, Use::whole(bits)));
        }
        if let Some(scan) = self.anatomy.carried.scans.get(&value) {
            return scan.terms().iter().for_each(|term| self.ask_whole(term.value));
        }
        let own = self.uses.get(&value).copied().unwrap_or_default();
        let full = lane_bits(if is_integer(self.facts, value) {
            inst.ty
        } else {
            inst.args.first().map_or(inst.ty, |&arg| self.facts.body[arg].ty)
        });
        let floor = self.least_lane(value).max(self.floors.get(&value).copied().unwrap_or(0));
        let (bits, demanded, op) = match self.low_bits_needed(value, own.demanded) {
            Some(needed) => {
                let bits = lane_for(needed).max(floor).min(full);
                (bits, own.demanded.min(bits), None)
            }
            None => self.whole_operands(value, own.demanded, floor).unwrap_or((full, 64, None)),
        };
        let is_narrowed = bits < full;
        let wanted = if is_narrowed { bits.max(own.wanted) } else { bits };
        for (position, &arg) in inst.args.iter().enumerate() {
            let is_count =
                position == 1 && matches!(inst.op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr));
            let held = lane_bits(self.facts.body[arg].ty);
            if demanded == 64 {
                self.ask_whole(arg)
            } else {
                self.ask(arg, Use { demanded: if is_count { bits } else { demanded }.min(held), wanted, taken: bits })
            }
        }
        if demanded >= bits && is_integer(self.facts, value) {
            self.widths.whole.insert(value, self.range(value));
        }
        if is_narrowed {
            self.widths.narrowed.insert(value, Narrowed { bits, op, is_natural: self.range(value).is_natural() });
        }
    }

    /// For an operation whose low bits follow from its operands' low bits, how many it must compute.
    fn low_bits_needed(&self, value: Value, demanded: u32) -> Option<u32> {
        use BinaryOp::*;
        let (inst, nest) = (&self.facts.body[value], self.facts.nest);
        let needed = demanded.min(self.range(value).bits());
        match inst.op {
            _ if !is_integer(self.facts, value) => None,
            Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select | Op::Splat => Some(needed),
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => Some(needed),
            Op::Binary(Shl) => Some(needed.max(self.counts_below(value)?)),
            Op::Phi(_)
                if nest.headed_by(nest.home(value)).is_none() || self.anatomy.carried.counters.contains_key(&value) =>
            {
                Some(needed)
            }
            _ => None,
        }
    }

    /// A number that a shift's count stays below.
    fn counts_below(&self, shift: Value) -> Option<u32> {
        let count = self.range(self.facts.body[shift].args[1]);
        (count.is_natural() && count.high < 64).then(|| count.high as u32 + 1)
    }

    /// For any other that can be narrowed: its width, the bits that it needs of its operands, and what it becomes.
    fn whole_operands(&self, value: Value, demanded: u32, floor: u32) -> Option<(u32, u32, Option<Op>)> {
        use {BinaryOp::*, Intrinsic::*};
        let inst = &self.facts.body[value];
        let operands = inst.args.iter().copied().filter(|&arg| is_integer(self.facts, arg));
        let all = operands.map(|arg| self.range(arg)).reduce(Range::union)?;
        let full = lane_bits(self.facts.body[inst.args[0]].ty);
        let (is_signed, unsigned) = match inst.op {
            _ if self.small.contains(&value) => return Some((32, 32, Some(Op::Cast(CastOp::SiToFp)))),
            Op::Cast(CastOp::SiToFp | CastOp::UiToFp) if all.signed_bits() <= 32 && full > 32 => {
                let is_same = all.is_natural() || inst.op == Op::Cast(CastOp::SiToFp);
                return is_same.then_some((32, 32, Some(Op::Cast(CastOp::SiToFp))));
            }
            Op::Binary(LShr | UDiv | URem) | Op::Intrinsic(UMin | UMax) => (false, None),
            Op::Binary(AShr) => (true, Some(Op::Binary(LShr))),
            Op::Binary(SDiv) => (true, Some(Op::Binary(UDiv))),
            Op::Binary(SRem) => (true, Some(Op::Binary(URem))),
            Op::Intrinsic(SMin) => (true, Some(Op::Intrinsic(UMin))),
            Op::Intrinsic(SMax) => (true, Some(Op::Intrinsic(UMax))),
            Op::Intrinsic(Abs) if !all.is_natural() => (true, None),
            Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) => (true, None),
            Op::ICmp(predicate) => (predicate.is_signed(), Some(Op::ICmp(unsigned(predicate)))),
            _ => return None,
        };
        let is_shift = matches!(inst.op, Op::Binary(LShr | AShr));
        let counts = if is_shift { self.counts_below(value)? } else { 0 };
        // The least number divided by -1 needs one bit more.
        let spare = u32::from(matches!(inst.op, Op::Binary(SDiv | SRem) | Op::Intrinsic(Abs)) && !all.is_natural());
        let result = if is_integer(self.facts, value) { self.range(value).bits() } else { 0 };
        let exact = if is_signed || all.is_natural() { (all.bits() + spare).max(result) } else { full };
        let bits = lane_for(exact.max(counts)).max(floor).min(full);
        let kept = demanded + counts.saturating_sub(1);
        if is_shift && lane_for(kept).max(floor) < bits {
            return Some((lane_for(kept).max(floor), kept, None));
        }
        Some((bits, bits, unsigned.filter(|_| all.signed_bits() > bits)))
    }

    /// Below this, the target has no instruction for the operation.
    fn least_lane(&self, value: Value) -> u32 {
        use BinaryOp::*;
        let (inst, target) = (&self.facts.body[value], self.facts.target);
        match inst.op {
            Op::Binary(UDiv | SDiv | URem | SRem) => 16,
            _ if target.arch != Arch::X86 => 8,
            Op::Binary(Shl | LShr | AShr)
                if self.anatomy.variance.varies(inst.args[1]) && !target.has(Features::AVX512) =>
            {
                32
            }
            // Two bytes are shifted as one, and masked.
            Op::Binary(Shl | LShr) if self.facts.body.splat(inst.args[1]).is_some() => 8,
            Op::Binary(Mul | Shl | LShr | AShr) => 16,
            _ => 8,
        }
    }

    /// In bits of each lane that are worked on. A change of width counts double, unless a load can make it.
    fn cost(&self, steps: &[Step]) -> u32 {
        let body = self.facts.body;
        let is_resizing =
            |value: Value| matches!(body[value].op, Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc));
        let mut cost = 0;
        for step in steps {
            let &Step::Value(value) = step else { continue };
            if !self.anatomy.variance.varies(value) || !is_integer(self.facts, value) {
                continue;
            }
            let held = self.widths.held(self.facts, value);
            let taken = self.uses.get(&value).map_or(held, |own| own.taken);
            let source = body[value].args.first().copied().filter(|_| is_resizing(value));
            let is_loaded = source.is_some_and(|source| matches!(body[source].op, Op::Load(_)));
            cost += match source {
                Some(_) if is_loaded => held.max(taken) / 2,
                Some(source) if self.widths.held(self.facts, source) >= held => 0,
                Some(_) => 2 * held,
                None => held,
            };
            cost += if taken == held || is_loaded { 0 } else { 2 * held.max(taken) };
        }
        cost
    }

    /// Where several wide values go into one narrow result, it can be cheaper to truncate only that.
    fn floors_that_truncate_last(&self, steps: &[Step]) -> Option<FxHashMap<Value, u32>> {
        let body = self.facts.body;
        let mut floors = self.floors.clone();
        let mut raised = 0;
        for step in steps {
            let &Step::Value(value) = step else { continue };
            let Some(narrowed) =
                self.widths.get(value).filter(|_| matches!(body[value].op, Op::Binary(_) | Op::ICmp(_)))
            else {
                continue;
            };
            let varying = body[value].args.iter().filter(|&&arg| self.anatomy.variance.varies(arg));
            let held = varying.map(|arg| self.widths.held(self.facts, *arg).max(floors.get(arg).copied().unwrap_or(0)));
            if let Some(given) = held.max().filter(|&given| given > narrowed.bits) {
                floors.insert(value, given);
                raised += 1;
            }
        }
        (raised > 1).then_some(floors)
    }

    /// Keeps an operation as wide as its operands, where its result would have to be widened again.
    fn raise_floors(&mut self, steps: &[Step]) -> bool {
        use BinaryOp::*;
        let body = self.facts.body;
        // A mask is as wide as what was compared.
        let mut masks = FxHashMap::default();
        for step in steps {
            let &Step::Value(value) = step else { continue };
            let held = |arg: &Value| match masks.get(arg) {
                Some(&compared) => compared,
                None => self.widths.held(self.facts, *arg).max(self.floors.get(arg).copied().unwrap_or(0)),
            };
            let varying = || body[value].args.iter().filter(|&&arg| self.anatomy.variance.varies(arg));
            // A counter is made in whatever lanes it is wanted in.
            let given = if self.anatomy.carried.counters.contains_key(&value) {
                32
            } else {
                varying().map(held).max().unwrap_or(0)
            };
            if lane_bits(body[value].ty) == 1 {
                masks.insert(value, given);
            }
            let Some(bits) = self.widths.get(value).map(|narrowed| narrowed.bits) else { continue };
            let own = if is_integer(self.facts, value) {
                self.uses.get(&value).copied().unwrap_or_default()
            } else {
                Use::whole(64)
            };
            // A cheap step from one value needs one extension, before it or after, and one before may be shared.
            let is_lone_step =
                matches!(body[value].op, Op::Binary(Add | Sub | And | Or | Xor)) && varying().count() == 1;
            let floor = given.min(own.wanted).max(if is_lone_step { own.taken.min(2 * bits) } else { 0 });
            if floor > bits && !body[value].ty.is_float() {
                self.floors.insert(value, floor);
            }
        }
        !self.floors.is_empty()
    }
}

fn unsigned(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    match predicate {
        Sgt => Ugt,
        Sge => Uge,
        Slt => Ult,
        Sle => Ule,
        other => other,
    }
}

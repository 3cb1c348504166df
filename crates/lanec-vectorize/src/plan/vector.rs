//! What a vector trip of so many lanes costs.

use super::pressure::Pressure;
use super::scalar::chain_cycles;
use super::work::{Work, registers};
use crate::facts::{Facts, lane_bits};
use crate::survey::groups::{CHUNK_BYTES, Group, MAX_INTERLEAVED_FIELDS, Pattern};
use crate::survey::masks::ALL;
use crate::survey::scans::Scan;
use crate::survey::{Step, Survey};
use lanec_ir::{CastOp, Op, Value};
use lanec_loops::{LoopId, split_address};
use lanec_target::Arch;
use rustc_hash::FxHashMap;

/// What the branch at the end of a trip costs beyond its instructions, so that short trips are doubled.
const TRIP_CYCLES: f32 = 0.3;
/// Lanes that have left an inner loop wait for the slowest.
const DIVERGENCE: f32 = 1.4;

pub struct Model<'a> {
    pub facts: &'a Facts<'a>,
    pub survey: &'a Survey,
    pressure: Pressure,
    /// For each loop of the function.
    trips: &'a [f32],
    chains: FxHashMap<LoopId, f32>,
    serial_chain: f32,
    blocked_loads: usize,
}

/// How many vector loads must wait for narrower stores of the same trip to reach the cache.
fn blocked_loads(facts: &Facts, survey: &Survey) -> usize {
    let base = |group: &Group| split_address(facts.body, &group.address).map(|(base, _)| base);
    let mut written = Vec::new();
    let mut count = 0;
    for &step in &survey.steps {
        let Step::Group(group) = step else { continue };
        let group = &survey.groups.list[group];
        match (group.is_write, group.pattern.is_by_lane()) {
            (true, true) => written.extend(base(group).filter(|base| !written.contains(base))),
            (false, false) => count += usize::from(base(group).is_some_and(|base| written.contains(&base))),
            _ => {}
        }
    }
    count
}

impl<'a> Model<'a> {
    pub fn new(facts: &'a Facts, survey: &'a Survey, pressure: Pressure, trips: &'a [f32]) -> Self {
        let (id, carried) = (survey.anatomy.id, &survey.anatomy.carried);
        let inner =
            survey.steps.iter().filter_map(|step| if let Step::Enter(inner) = *step { Some(inner) } else { None });
        let mut chains: FxHashMap<LoopId, f32> =
            inner.map(|inner| (inner, chain_cycles(facts, inner, |_| true))).collect();
        let is_shared_out = |phi: Value| !carried.serial.contains(&phi) && !carried.recurrences.contains(&phi);
        let scans = carried.scans.values().map(|scan| if let Scan::Running(_) = scan { 5.0 } else { 14.0 });
        let scans = scans.fold(0.0, f32::max);
        chains.insert(id, chain_cycles(facts, id, is_shared_out).max(scans));
        let serial_chain = chain_cycles(facts, id, |phi| carried.serial.contains(&phi));
        Self { facts, survey, pressure, trips, chains, serial_chain, blocked_loads: blocked_loads(facts, survey) }
    }

    /// Infinite if there is no code for so many lanes.
    pub fn trip_cycles(&self, lanes: u32) -> f32 {
        let root = self.survey.anatomy.id;
        let mut open = vec![Work::default()];
        for &step in &self.survey.steps {
            let depth = open.len() - 1;
            match step {
                Step::Value(value) => self.add_value(&mut open[depth], value, lanes),
                Step::Group(group) => self.add_access(&mut open[depth], &self.survey.groups.list[group], lanes),
                Step::Mask(ALL) => {}
                Step::Mask(_) => open[depth].vector += 0.5 * self.registers(32, lanes),
                Step::Serial => self.add_serial(&mut open[depth], lanes),
                Step::Enter(_) => open.push(Work::default()),
                Step::Leave(id) => {
                    let mut work = open.pop().unwrap_or_default();
                    let diverges = self.survey.anatomy.variance.diverges(id);
                    work.vector += if diverges {
                        self.registers(32, lanes) * (1 + self.facts.live_outs(id).len()) as f32
                    } else {
                        0.0
                    };
                    open[depth - 1].stalls +=
                        self.trips[id.index()] * self.cycles(work, id, lanes) * if diverges { DIVERGENCE } else { 1.0 };
                }
            }
        }
        open[0].stalls += self.blocked_loads as f32 * 2.0 * f32::from(self.facts.target.tuning.forwarding_latency);
        for choice in &self.survey.anatomy.carried.selections {
            open[0].vector += 2.0 * self.registers(choice.trip_bits, lanes);
        }
        self.cycles(open[0], root, lanes).max(self.serial_chain * lanes as f32)
    }

    fn cycles(&self, mut work: Work, id: LoopId, lanes: u32) -> f32 {
        let target = self.facts.target;
        let excess = self.pressure.excess(target, id, lanes);
        work.loads += 1.5 * excess;
        work.stores += excess;
        work.stalls += 0.3 * excess;
        work.scalar += 2.0;
        let passes = target.tuning.passes(target.vector_bytes().min(lanes * 4)) as f32;
        // A chain that only just keeps up with the units holds them back now and then.
        let (busy, chain) = (work.cycles(target, passes), self.chains[&id]);
        busy.max(chain) + 0.2 * busy.min(chain) * f32::from(chain > 0.0) * (chain / busy).min(1.0) + TRIP_CYCLES
    }

    fn registers(&self, bits: u32, lanes: u32) -> f32 {
        registers(self.facts.target, bits, lanes)
    }

    /// What it takes to have a value in lanes of another width than its own.
    fn add_conversion(&self, work: &mut Work, value: Value, bits: u32, lanes: u32) {
        let held = self.survey.widths.held(self.facts, value);
        if self.survey.anatomy.variance.varies(value) && held != bits && held > 1 {
            work.shuffles += self.registers(held.max(bits), lanes * self.facts.body[value].ty.lanes());
        }
    }

    fn add_value(&self, work: &mut Work, value: Value, lanes: u32) {
        let Facts { body, nest, target, .. } = *self.facts;
        let (anatomy, inst) = (&self.survey.anatomy, &body[value]);
        if !anatomy.variance.varies(value) {
            return work.add_scalar(target, body, value);
        }
        if let Some((term, bits)) = anatomy.partial_term(value) {
            term.operands.iter().for_each(|&operand| self.add_conversion(work, operand, bits, lanes));
            work.multiplies += self.registers(bits, lanes);
            work.vector += self.registers(bits, lanes);
            return;
        }
        let narrowed = self.survey.widths.get(value).map(|narrowed| narrowed.bits);
        let bits = narrowed.unwrap_or(lane_bits(inst.ty));
        let count = self.registers(bits.max(8), lanes * inst.ty.lanes());
        match inst.op {
            _ if anatomy.carried.scans.contains_key(&value) => match &anatomy.carried.scans[&value] {
                Scan::Running(total) => {
                    let each_fold = if total.drift == 0 { 1.0 } else { 3.0 };
                    work.shuffles += count * lanes.ilog2() as f32 + 1.0;
                    work.vector += count * each_fold * (lanes.ilog2() as usize + total.terms.len()) as f32;
                }
                Scan::Affine(_) => {
                    work.shuffles += 1.0;
                    work.multiplies += count * if bits == 64 { 3.0 } else { 1.0 };
                    work.vector += count * if bits == 64 { 5.0 } else { 1.0 };
                }
            },
            Op::Phi(_) if anatomy.carried.counters.contains_key(&value) => work.vector += count + 2.0,
            Op::Phi(_) if anatomy.carried.recurrences.contains(&value) => work.shuffles += 2.0 * count,
            Op::Phi(_) if nest.headed_by(nest.home(value)).is_some() => {}
            Op::Phi(_) => work.vector += count * (inst.args.len() - 1) as f32,
            _ => {
                let is_resizing = matches!(inst.op, Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc));
                for &arg in &inst.args {
                    let wanted = if is_resizing { bits } else { narrowed.unwrap_or(lane_bits(body[arg].ty)) };
                    self.add_conversion(work, arg, wanted, lanes);
                }
                work.add_vector(target, body, inst, bits, lanes * inst.ty.lanes());
            }
        }
    }

    fn add_serial(&self, work: &mut Work, lanes: u32) {
        let Facts { body, target, users, .. } = self.facts;
        let anatomy = &self.survey.anatomy;
        let serial = &anatomy.carried.serial;
        let mut one = Work::default();
        for &value in serial {
            one.add_scalar(target, body, value);
            let taken =
                body[value].args.iter().filter(|&&arg| anatomy.variance.varies(arg) && !serial.contains(&arg)).count();
            let is_given = users
                .of(value)
                .iter()
                .any(|user| !serial.contains(user) && !self.facts.nest.is_invariant(anatomy.id, *user));
            one.shuffles += (taken + usize::from(is_given)) as f32 * if body[value].ty.is_float() { 1.0 } else { 1.5 };
        }
        work.stalls += 0.7 * one.cycles(target, 1.0) * lanes as f32;
    }

    /// Whether the target's own instruction is quicker than an access for each lane.
    pub fn gathers(&self, group: &Group) -> bool {
        let target = self.facts.target;
        let has_instruction =
            target.arch == Arch::X86 && lane_bits(group.ty) >= 32 && (!group.is_write || target.has_masks());
        let irregular = &target.tuning.irregular;
        let (own, by_lane) = match group.pattern {
            _ if group.is_write => (irregular.scatter_lane.get(), 1.5),
            Pattern::Strided => (irregular.gather_lane.get(), 0.6),
            _ => (irregular.gather_lane.get(), 1.0),
        };
        !group.ty.is_vector()
            && group.repeats == 1
            && group.period.is_none()
            && (!group.is_unmasked || has_instruction && own < by_lane)
    }

    /// So it is for many fields; and on x86, which has no interleaving load, if each field is widened anyway.
    pub fn takes_words(&self, group: &Group) -> bool {
        let Facts { body, target, users, .. } = self.facts;
        let (Pattern::Interleaved { fields, .. }, false) = (&group.pattern, group.is_write) else { return false };
        let record_bits = fields * group.ty.bits() as u32;
        let widens = |&user: &Value| {
            let is_wide = |&value: &Value| self.survey.widths.held(self.facts, value) >= record_bits;
            matches!(body[user].op, Op::Cast(CastOp::ZExt | CastOp::SExt))
                && (is_wide(&user) || users.of(user).iter().all(is_wide))
        };
        let is_widened = group.members.iter().all(|member| users.of(member.inst).iter().all(widens));
        i64::from(*fields) > MAX_INTERLEAVED_FIELDS
            || target.arch == Arch::X86 && matches!(record_bits, 16 | 32) && is_widened
    }

    fn add_access(&self, work: &mut Work, group: &Group, lanes: u32) {
        let Facts { body, target, .. } = *self.facts;
        let bits = group.ty.bits() as u32;
        let count = self.registers(bits, lanes);
        for member in group.members.iter().filter(|_| group.is_write) {
            self.add_conversion(work, body[member.inst].args[0], lane_bits(group.ty), lanes);
        }
        let accesses = match group.pattern {
            Pattern::Uniform if !group.is_write || group.is_unmasked => 1.0,
            Pattern::Private { varies: false, .. } => count,
            Pattern::Consecutive { is_reversed } => {
                work.shuffles += count * f32::from(is_reversed);
                let masked = if group.is_write { target.masked_store_cycles() } else { target.masked_load_cycles() };
                let by_lane = target.arch == Arch::X86 && !target.has_masks() && lane_bits(group.ty) < 32
                    || target.arch == Arch::AArch64;
                work.stalls += match () {
                    () if group.is_unmasked || target.has_masks() => 0.0,
                    () if by_lane => 1.5 * (lanes * group.ty.lanes()) as f32,
                    () => 0.7 * masked * count,
                };
                count
            }
            Pattern::Interleaved { fields, .. } if i64::from(fields) > MAX_INTERLEAVED_FIELDS => {
                let (words, in_word) = ((bits * fields / 32) as f32, self.registers(32, lanes));
                work.shuffles += in_word * (0.7 * words * words + group.members.len() as f32);
                work.vector += in_word * 1.5 * group.members.len() as f32;
                in_word * words
            }
            Pattern::Interleaved { fields, is_reversed } => {
                let per_field = fields as f32 * if bits < 32 { 0.9 } else { 0.7 } + f32::from(is_reversed);
                work.shuffles += count * per_field * group.members.len().min(fields as usize) as f32;
                self.registers(bits * fields, lanes)
            }
            Pattern::Transposed => {
                let fields = CHUNK_BYTES as u32 * 8 / bits;
                work.shuffles += count * (fields * fields.ilog2()) as f32;
                work.vector += 0.5 * lanes as f32;
                work.stalls += if lanes.is_multiple_of(fields) { 0.0 } else { f32::INFINITY };
                lanes as f32
            }
            Pattern::Table(table) => {
                self.add_conversion(work, table.index, table.piece_bits, lanes);
                let (pieces, each) = (bits / table.piece_bits, self.registers(table.piece_bits, lanes));
                work.shuffles += each * table.lookups(group.ty) as f32 + count * (2 * pieces.ilog2()) as f32;
                work.vector += each * (2 * (table.lookups(group.ty) - pieces)) as f32;
                0.0
            }
            _ if group.is_spanned(lanes) => {
                work.shuffles += 4.0;
                work.vector += 2.0 * count;
                2.0
            }
            _ if group.is_repeated(lanes) => {
                work.shuffles += 2.0 * (count + group.repeats as f32);
                count.max(group.repeats as f32)
            }
            _ => return self.add_access_by_lane(work, group, lanes),
        };
        if group.is_write { work.stores += accesses } else { work.loads += accesses }
    }

    fn add_access_by_lane(&self, work: &mut Work, group: &Group, lanes: u32) {
        let target = self.facts.target;
        let each = group.distinct_lanes(lanes) as f32;
        let has_instruction =
            target.arch == Arch::X86 && lane_bits(group.ty) >= 32 && (!group.is_write || target.has_masks());
        let irregular = &target.tuning.irregular;
        if self.gathers(group) && has_instruction {
            let cycles = if group.is_write { irregular.scatter_lane.get() } else { irregular.gather_lane.get() };
            // A mask that is itself a vector must first be widened, and copied.
            work.stalls += each * cycles * if group.is_unmasked || target.has_masks() { 0.8 } else { 2.0 };
        } else if !group.is_unmasked {
            work.stalls += if group.ty.is_vector() { f32::INFINITY } else { 2.5 * each };
        } else {
            if group.is_write {
                work.stores += each
            } else {
                work.loads += each
            }
            work.shuffles += each;
            match group.pattern {
                Pattern::Strided if group.step.as_constant().is_some() => {}
                Pattern::Strided => work.scalar += 0.5 * each,
                Pattern::Indexed { index, .. } if matches!(self.facts.body[index].op, Op::Load(_)) => {
                    work.loads += 0.7 * each
                }
                _ => work.shuffles += 1.2 * each,
            }
        }
    }
}

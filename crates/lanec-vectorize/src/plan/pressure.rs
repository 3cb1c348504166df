//! The vectors that are live at once, at the worst place of each loop of a vector trip.

use super::work::registers;
use crate::facts::Facts;
use crate::survey::groups::Pattern;
use crate::survey::schedule::Needs;
use crate::survey::{Step, Survey};
use lanec_ir::{Op, Value};
use lanec_loops::LoopId;
use lanec_target::{Arch, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The bits that one lane has of each such vector.
#[derive(Default)]
pub struct Pressure(FxHashMap<LoopId, Vec<u32>>);

/// A step's results are live from one turn to another.
struct Life {
    id: LoopId,
    bits: SmallVec<[u32; 2]>,
    last: usize,
}

impl Pressure {
    pub fn new(facts: &Facts, needs: &Needs, survey: &Survey) -> Self {
        let (steps, anatomy) = (&survey.steps, &survey.anatomy);
        let turns: FxHashMap<Step, usize> = steps.iter().copied().zip(0..).collect();
        let mut lives: Vec<Life> = Vec::with_capacity(steps.len());
        let mut readers = vec![0; steps.len()];
        let mut open = vec![anatomy.id];
        let mut wanted = Vec::new();
        for (turn, &step) in steps.iter().enumerate() {
            open.extend(if let Step::Enter(id) = step { Some(id) } else { None });
            lives.push(Life { id: open[open.len() - 1], bits: result_bits(facts, survey, step), last: turn });
            needs.add(step, &mut wanted);
            for earlier in
                wanted.drain(..).filter_map(|need| turns.get(&need).copied()).filter(|&earlier| earlier < turn)
            {
                lives[earlier].last = turn;
                readers[earlier] += 1;
            }
            open.pop_if(|_| matches!(step, Step::Leave(_)));
        }

        // What is carried takes its registers all the way round. Its next value then takes them over.
        let mut carried: FxHashMap<LoopId, Vec<u32>> = FxHashMap::default();
        for (turn, &step) in steps.iter().enumerate() {
            match step {
                Step::Value(phi)
                    if matches!(facts.body[phi].op, Op::Phi(_)) && !anatomy.carried.counters.contains_key(&phi) =>
                {
                    let Some(id) = facts.nest.headed_by(facts.nest.home(phi)) else { continue };
                    carried.entry(id).or_default().extend(lives[turn].bits.drain(..));
                    let next = facts.nest[id]
                        .start_and_next(facts.body, phi)
                        .and_then(|(_, next)| turns.get(&Step::Value(next)));
                    next.inspect(|&&next| lives[next].bits.clear());
                }
                // x86 reads an operand straight from memory.
                Step::Group(group) if facts.target.arch == Arch::X86 && readers[turn] == 1 => {
                    if matches!(survey.groups.list[group].pattern, Pattern::Consecutive { is_reversed: false }) {
                        lives[turn].bits.clear();
                    }
                }
                _ => {}
            }
        }
        Self::at_peaks(&lives, carried)
    }

    fn at_peaks(lives: &[Life], mut pressure: FxHashMap<LoopId, Vec<u32>>) -> Self {
        let mut ending = vec![SmallVec::<[usize; 2]>::new(); lives.len()];
        lives.iter().enumerate().for_each(|(turn, life)| ending[life.last].push(turn));
        // For each loop, the bits now, the most so far, and the turn of that.
        let mut tallies: FxHashMap<LoopId, (u32, u32, usize)> = FxHashMap::default();
        for (turn, life) in lives.iter().enumerate() {
            tallies.entry(life.id).or_default().0 += life.bits.iter().sum::<u32>();
            for &ended in &ending[turn] {
                tallies.entry(lives[ended].id).or_default().0 -= lives[ended].bits.iter().sum::<u32>();
            }
            tallies.entry(life.id).and_modify(|tally| {
                if tally.0 > tally.1 {
                    *tally = (tally.0, tally.0, turn);
                }
            });
        }
        for (id, (_, _, peak)) in tallies {
            let live = lives[..=peak].iter().filter(|life| life.id == id && life.last > peak);
            pressure.entry(id).or_default().extend(live.flat_map(|life| life.bits.iter().copied()));
        }
        Self(pressure)
    }

    /// How many vectors don't fit the registers. One is kept for what is broadcast or made on the way.
    pub fn excess(&self, target: &Target, id: LoopId, lanes: u32) -> f32 {
        let live: f32 = self.0.get(&id).into_iter().flatten().map(|&bits| registers(target, bits, lanes)).sum();
        (live + 1.0 - target.vector_registers() as f32).max(0.0)
    }
}

fn result_bits(facts: &Facts, survey: &Survey, step: Step) -> SmallVec<[u32; 2]> {
    let anatomy = &survey.anatomy;
    let bits = |value: Value| {
        let is_total = |total: &&crate::survey::carried::Total| {
            total.reduction.phi == value || total.reduction.links.contains(&value)
        };
        let partial = anatomy
            .carried
            .totals
            .iter()
            .filter(|total| total.partial.is_some())
            .find(is_total)
            .and_then(|total| total.partial.as_ref());
        let held = partial.map_or(survey.widths.held(facts, value), |partial| partial.narrow_bits);
        let held = if held == 1 { survey.mask_bits(facts, value) } else { held };
        anatomy.variance.varies(value).then_some(held * facts.body[value].ty.lanes())
    };
    match step {
        Step::Value(value) => bits(value).into_iter().collect(),
        Step::Group(group) => survey.groups.list[group].members.iter().filter_map(|member| bits(member.inst)).collect(),
        _ => SmallVec::new(),
    }
}

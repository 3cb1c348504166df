//! The ways to make a shuffle from instructions that only move bytes.

use super::{ANY, CARRIERS, Input, MOVES, Map, Move, MoveSet, PERFECT, Request, ShuffleStep, Steps, ZERO};
use crate::isa::Code;

const FREE: Map = [ANY; 16];

/// What the two operands of `step` must hold for it to give `wanted`.
fn operands(step: &Move, wanted: &Map) -> Option<[Map; 2]> {
    let mut both = [FREE; 2];
    for (&from, &byte) in step.map.iter().zip(wanted) {
        if byte == ANY || (byte == ZERO && from == ZERO) {
            continue;
        }
        let needed = both.as_flattened_mut().get_mut(usize::from(from))?;
        if *needed != ANY && *needed != byte {
            return None;
        }
        *needed = byte;
    }
    // Another move does the same without overwriting anything.
    (!step.is_destructive || !both.contains(&FREE)).then_some(both)
}

/// The input that holds these bytes as it is.
fn at_hand(wanted: &Map) -> Option<Input> {
    let first = *wanted.iter().find(|&&byte| byte != ANY)?;
    let expected = |place: u8| if first == ZERO { ZERO } else { first & !15 | place };
    let matches = (0..).zip(wanted).fold(true, |all, (place, &byte)| all & (byte == ANY || byte == expected(place)));
    matches.then_some(if first == ZERO { Input::Zeros } else { Input::Source(first / 16) })
}

/// One map that serves for both.
fn merged([left, right]: &[Map; 2]) -> Option<Map> {
    let agree =
        left.iter().zip(right).fold(true, |all, (&left, &right)| all & (left == right || left.max(right) == ANY));
    agree.then(|| std::array::from_fn(|place| left[place].min(right[place])))
}

pub fn one_step(request: &Request, wanted: &Map) -> Option<ShuffleStep> {
    let mut candidates: MoveSet = [u64::MAX; _];
    for (carriers, &byte) in CARRIERS.iter().zip(wanted).filter(|&(_, &byte)| byte < ZERO) {
        let mut left = 0;
        for (set, carriers) in candidates.iter_mut().zip(&carriers[usize::from(byte % 16)]) {
            *set &= carriers;
            left |= *set;
        }
        if left == 0 {
            return None;
        }
    }
    let mut best: Option<(u32, ShuffleStep)> = None;
    for (word, mut set) in (0..).zip(candidates) {
        while set != 0 {
            let number = 64 * word + set.trailing_zeros() as u16;
            set &= set - 1;
            let Some([left, right]) = MOVES.get(usize::from(number)).and_then(|step| operands(step, wanted)) else {
                continue;
            };
            let [left, right] = [if left == FREE { &right } else { &left }, if right == FREE { &left } else { &right }];
            let (Some(left), Some(right)) = (at_hand(left), at_hand(right)) else { continue };
            let step = ShuffleStep { number, inputs: [left, right] };
            let rank = 2 * request.cost(&[step]) + u32::from(step.kind().is_destructive);
            if rank == 2 {
                return Some(step);
            }
            best = best.filter(|best| best.0 <= rank).or(Some((rank, step)));
        }
    }
    best.map(|(_, step)| step)
}

/// The cheapest sequence that was found, with its cost, for a shuffle that one instruction can't do.
pub fn longer(request: &Request) -> Option<(u32, Steps)> {
    let priced = |steps: Steps| (request.cost(&steps), steps);
    let known = perfect(request).map(priced);
    if known.as_ref().is_some_and(|(cost, steps)| *cost as usize == steps.len()) {
        return known;
    }
    let inserted = (0..request.sources()).filter_map(|base| by_insertion(request, base)).map(priced);
    [known, two_levels(request)].into_iter().flatten().chain(inserted).min_by_key(|(cost, _)| *cost)
}

/// One instruction whose operands each take at most one more.
fn two_levels(request: &Request) -> Option<(u32, Steps)> {
    let mut best: Option<(u32, Steps)> = None;
    for (number, last) in (0..).zip(&MOVES).take_while(|(_, last)| last.grain >= request.lane_bytes) {
        // An insert reads any lane, so nothing is gained by moving that lane first.
        let inst = last.inst;
        if inst.code == Code::Ins
            && (request.map[usize::from(inst.aux << inst.size)] % 16) >> inst.size != inst.imm as u8
        {
            continue;
        }
        let Some(both) = operands(last, &request.map) else { continue };
        let make = |wanted: &Map, steps: &mut Steps| {
            at_hand(wanted).or_else(|| {
                steps.push(one_step(request, wanted)?);
                Some(Input::Step(steps.len() as u8 - 1))
            })
        };
        let from_one = || {
            let mut steps = Steps::new();
            Some(([make(&merged(&both)?, &mut steps)?; 2], steps))
        };
        // The second operand comes first, so that its sources are dead by the time the first is overwritten.
        let from_two = || {
            let mut steps = Steps::new();
            let right = make(&both[1], &mut steps)?;
            Some(([make(&both[0], &mut steps)?, right], steps))
        };
        let apart = if both.contains(&FREE) { None } else { from_two() };
        for (inputs, mut steps) in [from_one(), apart].into_iter().flatten() {
            steps.push(ShuffleStep { number, inputs });
            let cost = request.cost(&steps);
            if cost <= 2 {
                return Some((cost, steps));
            }
            best = best.filter(|best| best.0 <= cost).or(Some((cost, steps)));
        }
    }
    best
}

/// Starts from one source and inserts each lane that it lacks.
fn by_insertion(request: &Request, base: u8) -> Option<Steps> {
    let (bytes, mut steps, mut old) = (request.lane_bytes, Steps::new(), Input::Source(base));
    for (lane, &byte) in (0..).zip(request.map.iter().step_by(bytes.into())) {
        if byte == ANY || byte == 16 * base + lane * bytes {
            continue;
        }
        let (from, input) =
            if byte == ZERO { (0, Input::Zeros) } else { (byte % 16 / bytes, Input::Source(byte / 16)) };
        let insert = Code::Ins.sized(bytes.ilog2() as u8).aux(lane).imm(from.into());
        let number =
            (steps.len() < steps.inline_size()).then(|| MOVES.iter().position(|step| step.inst == insert))??;
        steps.push(ShuffleStep { number: number as u16, inputs: [old, input] });
        old = Input::Step(steps.len() as u8 - 1);
    }
    (!steps.is_empty()).then_some(steps)
}

fn perfect(request: &Request) -> Option<Steps> {
    if request.lane_bytes != 4 || request.map.iter().any(|byte| (32..ANY).contains(byte)) {
        return None;
    }
    let index = request.map.iter().step_by(4).fold(0, |index, &byte| 9 * index + u16::from(byte / 4).min(8));
    let mut steps = Steps::new();
    follow_recipe(index, &mut steps)?;
    Some(steps)
}

/// `index` has a mask's lanes as its digits in base 9.
fn follow_recipe(index: u16, steps: &mut Steps) -> Option<Input> {
    const SOURCES: [u16; 2] = [(9 + 2) * 9 + 3, ((4 * 9 + 5) * 9 + 6) * 9 + 7];
    if let Some(source) = SOURCES.iter().position(|&source| source == index) {
        return Some(Input::Source(source as u8));
    }
    let [number, left, right] = *PERFECT.get(usize::from(index))?;
    let second = follow_recipe(right, steps)?;
    let first = if left == right { second } else { follow_recipe(left, steps)? };
    steps.push(ShuffleStep { number, inputs: [first, second] });
    Some(Input::Step(steps.len() as u8 - 1))
}

//! Lays a batch across the lanes: each lane runs the stages for one record, as plain scalar code would.
//!
//! Records come from memory and go back through transposes, and between the stages they stay as they are.

use super::group::tie;
use super::nest::{factor_work, scalar_cost};
use crate::poly::row_major;
use crate::stages::{Access, BufferId, Formula, Program, Stage, Storage, Var, Work};
use crate::{DType, Poly};
use lanec_target::Target;

/// The elements of one record, and of all of a loop's records together.
const RECORD_ELEMENTS: i64 = 2048;
const TOTAL_ELEMENTS: i64 = 8192;
/// The most elements, and the least records, for which two registers of each go across the lanes.
const PAIRED_ELEMENTS: i64 = 32;
const PAIRED_BATCH: f64 = 256.0;
/// The instructions of a stage that is written out in full, and of all such stages in a loop.
const UNROLLED_STAGE: f64 = 420.0;
const UNROLLED_TOTAL: f64 = 1400.0;
const UNROLLED_FACTOR_WORK: f64 = 120.0;
/// The instructions that take a vector's worth of elements to or from the lanes, and those for each 16 bytes of it.
const TRANSFER_COST: f64 = 0.75;
const BLOCK_COST: f64 = 0.5;

#[derive(Debug)]
pub(crate) struct Lanes {
    pub var: Var,
    pub lanes: u32,
    /// Each with whether it is written out in full.
    pub stages: Vec<(Stage, bool)>,
    pub records: Vec<Record>,
    /// In instructions, for one trip.
    pub size: f64,
}

#[derive(Debug)]
pub(crate) struct Record {
    /// What the stages now refer to.
    pub buffer: BufferId,
    /// Where the first element is in memory, and the axes there of the record's own.
    pub home: Access,
    pub axes: Vec<usize>,
    pub is_loaded: bool,
    pub is_stored: bool,
    /// Whether all its indices are constants, so that it needs no memory.
    pub is_held: bool,
}

/// A record as the stages have it before they are changed.
struct Candidate {
    buffer: BufferId,
    /// By axis: the position, unless the record runs along it. The batch's variable is `Poly::axis(0)`.
    pinned: Vec<Option<Poly>>,
    is_loaded: bool,
    is_written: bool,
    stages: usize,
    last_stage: usize,
}

/// What a loop across the lanes would hold and cost.
pub(super) struct Survey {
    candidates: Vec<Candidate>,
    lanes: u32,
    /// In instructions, for the whole batch.
    pub cost: f64,
}

fn pinned(program: &Program, access: &Access, var: Var) -> Option<Vec<Option<Poly>>> {
    let (batch_axis, position) = tie(access, var)?;
    let is_pinned = |position: &Poly| position.fixed().is_none() && position.vars().all(|var| program[var].is(1));
    let mut pinned: Vec<_> =
        access.index.iter().map(|position| is_pinned(position).then(|| position.clone())).collect();
    pinned[batch_axis] = Some(position);
    Some(pinned)
}

fn mentions(access: &Access, var: Var) -> bool {
    access.index.iter().any(|position| position.mentions(var.symbol()))
}

/// Whether a write reaches each element of its record.
fn covers(program: &Program, access: &Access, pinned: &[Option<Poly>]) -> bool {
    let is_whole = |(axis, size): (usize, &Poly)| {
        let position = &access.index[axis];
        let is_swept = position.as_symbol().is_some() && position.vars().any(|var| program[var] == *size);
        pinned[axis].is_some() || size.is(1) || is_swept
    };
    program[access.buffer].shape.iter().enumerate().all(is_whole)
}

impl Candidate {
    fn axes(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.pinned.len()).filter(|&axis| self.pinned[axis].is_none())
    }

    fn shape(&self, program: &Program) -> Vec<Poly> {
        self.axes().map(|axis| program[self.buffer].shape[axis].clone()).collect()
    }

    /// `uses` counts, by buffer, the stages of the whole program that touch it.
    fn is_local(&self, program: &Program, uses: &[Uses]) -> bool {
        matches!(program[self.buffer].storage, Storage::Temporary(_)) && uses[self.buffer.index()].stages == self.stages
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    pub stages: usize,
    pub writers: usize,
}

impl Survey {
    pub fn new(program: &Program, members: &[(&Stage, Var)], uses: &[Uses], target: &Target) -> Option<Self> {
        let mut candidates: Vec<Candidate> = Vec::new();
        let writers = |buffer| members.iter().filter(|(x, _)| x.writes().iter().any(|x| x.buffer == buffer)).count();
        for (number, &(stage, var)) in members.iter().enumerate() {
            if !suits(program, stage, var) {
                return None;
            }
            let writes = stage.writes().into_iter().map(|access| (access, true));
            for (access, is_write) in stage.reads().map(|access| (access, false)).chain(writes) {
                if !mentions(access, var) {
                    continue;
                }
                let buffer = access.buffer;
                let pinned = pinned(program, access, var)?;
                let is_same = |known: &Candidate| known.buffer == buffer && known.pinned == pinned;
                if !candidates.iter().any(is_same) {
                    if candidates.iter().any(|known| known.buffer == buffer && (known.is_written || is_write)) {
                        return None;
                    }
                    let is_new = is_write
                        && (covers(program, access, &pinned) || writers(buffer) == uses[buffer.index()].writers);
                    let (pinned, is_loaded) = (pinned.clone(), !is_new);
                    candidates.push(Candidate {
                        buffer,
                        pinned,
                        is_loaded,
                        is_written: false,
                        stages: 1,
                        last_stage: number,
                    });
                }
                if is_write && candidates.iter().any(|known| known.buffer == buffer && !is_same(known)) {
                    return None;
                }
                let candidate = candidates.iter_mut().find(|known| is_same(known)).expect("it was added");
                candidate.is_written |= is_write;
                candidate.stages += usize::from(std::mem::replace(&mut candidate.last_stage, number) != number);
            }
        }

        let mut total = 0;
        let mut moved = 0;
        for candidate in &candidates {
            let elements =
                Poly::product(&candidate.shape(program)).fixed().filter(|x| (1..=RECORD_ELEMENTS).contains(x))?;
            let is_stored = candidate.is_written && !candidate.is_local(program, uses);
            total += elements;
            moved += elements * (i64::from(candidate.is_loaded) + i64::from(is_stored));
        }
        let batch = program[members[0].1].estimate();
        let one_register = lanes_for(members, target);
        // A tiny factorisation is one long chain, and two registers of it run side by side.
        let is_chain = members.iter().any(|(stage, _)| matches!(stage.work, Work::Factor(_)));
        let is_tiny = total <= PAIRED_ELEMENTS.min(i64::from(target.vector_registers()) * 3 / 2);
        let registers = if is_chain && is_tiny && batch >= PAIRED_BATCH { 2 } else { 1 };
        let lanes = (registers * one_register).min((batch as u32).next_power_of_two());
        let work: f64 = members.iter().map(|(stage, _)| scalar_cost(program, stage) / batch).sum();
        let transfer = TRANSFER_COST + BLOCK_COST * f64::from(target.vector_bytes().max(32) / 16);
        let cost = (work + transfer * moved as f64) * f64::from(registers) * (batch / f64::from(lanes)).ceil();
        (total <= TOTAL_ELEMENTS).then_some(Self { candidates, lanes, cost })
    }

    /// Makes the stages, which all have the variable now, work on records.
    pub fn apply(self, program: &mut Program, mut stages: Vec<Stage>, var: Var, uses: &[Uses]) -> Lanes {
        let mut records = Vec::new();
        for candidate in &self.candidates {
            let shape = candidate.shape(program);
            let dtype = program[candidate.buffer].dtype;
            let position = |pinned: &Option<Poly>| pinned.as_ref().map_or(Poly::ZERO, |x| x.at(&[var.poly()]));
            records.push(Record {
                buffer: program.add_buffer(dtype, &shape, Storage::Record, row_major(&shape)),
                home: Access { buffer: candidate.buffer, index: candidate.pinned.iter().map(position).collect() },
                axes: candidate.axes().collect(),
                is_loaded: candidate.is_loaded,
                is_stored: candidate.is_written && !candidate.is_local(program, uses),
                is_held: Poly::product(&shape).constant <= 64,
            });
        }
        for stage in &mut stages {
            stage.for_each_access(&mut |access| {
                let Some(pinned) = pinned(program, access, var) else { return };
                let is_same = |known: &Candidate| known.buffer == access.buffer && known.pinned == pinned;
                let record = &records[self.candidates.iter().position(is_same).expect("it was surveyed")];
                let index = record.axes.iter().map(|&axis| access.index[axis].clone()).collect();
                *access = Access { buffer: record.buffer, index };
            });
        }

        let batch = std::mem::replace(&mut program[var], Poly::ONE);
        let mut unrolled = 0.0;
        let mut size = 0.0;
        let mut decided = Vec::new();
        for stage in stages {
            let cost = scalar_cost(program, &stage);
            let is_small = match &stage.work {
                Work::Factor(factor) => is_small_factor(program, factor) && program.trips(&stage.vars) == 1.0,
                _ => cost <= UNROLLED_STAGE && all_vars(&stage).all(|var| program[var].fixed().is_some()),
            };
            let is_unrolled = is_small && (cost < 40.0 || unrolled + cost <= UNROLLED_TOTAL);
            unrolled += if is_unrolled { cost } else { 0.0 };
            size += if is_unrolled { cost } else { 300.0 };
            for record in records.iter_mut().filter(|record| !is_unrolled && stage.touches(record.buffer)) {
                record.is_held = false;
            }
            decided.push((stage, is_unrolled));
        }
        program[var] = batch;
        Lanes { var, lanes: self.lanes, stages: decided, records, size }
    }
}

/// Whether a factorisation is best written out in full, with its matrices in registers.
pub(crate) fn is_small_factor(program: &Program, factor: &crate::stages::Factor) -> bool {
    use crate::graph::Factorisation::{Eigen, Eigenvalues};
    let sizes = factor.operands.iter().flat_map(|grid| [grid.row, grid.column]);
    let sizes = sizes.chain(factor.results.iter().flat_map(|grid| [grid.row, grid.column]));
    sizes.into_iter().all(|var| program[var].fixed().is_some_and(|size| size <= 16))
        && factor_work(program, factor) <= UNROLLED_FACTOR_WORK
        && !matches!(factor.kind, Eigen(_) | Eigenvalues(_))
}

fn all_vars(stage: &Stage) -> impl Iterator<Item = Var> + '_ {
    let along = if let Work::Scan { along, .. } = stage.work { Some(along) } else { None };
    let reduced = stage.ids().filter_map(|id| stage.reduce(id)).flat_map(|reduce| &reduce.vars);
    stage.vars.iter().chain(reduced).copied().chain(along)
}

/// A gather can't choose within a record, and a factorisation's own memory must have a fixed size.
fn suits(program: &Program, stage: &Stage, var: Var) -> bool {
    let gathers =
        |expr: &crate::stages::Expr| matches!(&expr.formula, Formula::Gather { access, .. } if mentions(access, var));
    let is_fixed =
        |grid: &crate::stages::Grid<_>| [grid.row, grid.column].iter().all(|&x| program[x].fixed().is_some());
    !stage.exprs.iter().any(gathers)
        && !matches!(&stage.work, Work::Factor(factor) if !factor.operands.iter().all(is_fixed))
}

/// As many as fill a register with the widest float, or failing that with the widest integer.
fn lanes_for(members: &[(&Stage, Var)], target: &Target) -> u32 {
    let dtypes = members.iter().flat_map(|(stage, _)| &stage.exprs).map(|expr| expr.dtype);
    let widest = dtypes.max_by_key(|dtype| (dtype.is_float(), dtype.bytes())).unwrap_or(DType::F32);
    (target.vector_bytes() / widest.bytes() as u32).min(16)
}

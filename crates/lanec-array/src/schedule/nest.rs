//! How one stage's own loops run: which goes across the lanes, and how many points are computed side by side.

use crate::graph::{Factorisation, element_bits};
use crate::stages::{Access, ExprId, Factor, Formula, Program, Reduce, Stage, Storage, Var, Work};
use crate::{DType, Mode, Poly};
use lanec_ir::{BinaryOp, Intrinsic, Op};
use lanec_target::Target;

/// A constant with more elements, or with more that aren't zero, is read from memory like any operand.
const FOLDED_ELEMENTS: f64 = 16384.0;
const FOLDED_TERMS: f64 = 400.0;

#[derive(Debug, Default)]
pub(crate) struct Nest {
    /// From the outermost, each with the points or vectors that one trip takes.
    pub loops: Vec<(Var, i64)>,
    /// It may be a reduction's.
    pub across_lanes: Option<Var>,
    pub lanes: u32,
    /// How many points share the loops of a reduction.
    pub bundle: usize,
    /// Whether reductions are written out however long they are.
    pub unrolls: bool,
    /// In instructions, for the whole stage.
    pub cost: f64,
}

/// A small constant factor with many zeros or ones, which pays for code of its own.
pub(crate) struct Sparse {
    pub reduction: ExprId,
    pub vars: Vec<Var>,
    /// The share of its elements that aren't zero.
    pub density: f64,
}

impl Sparse {
    pub fn find(program: &Program, stage: &Stage) -> Option<Self> {
        let mut sums = stage.outer_reductions().filter(|(_, reduce)| reduce.mode != Mode::Strict);
        sums.find_map(|(reduction, reduce)| {
            stage.factors(reduce)?.into_iter().find_map(|factor| {
                let Formula::Load(access) = &stage[factor].formula else { return None };
                let buffer = &program[access.buffer];
                let Storage::Constant(number) = buffer.storage else { return None };
                let vars: Vec<_> = program.address(access).vars().collect();
                let size = Poly::product(vars.iter().map(|&var| &program[var])).fixed()? as f64;
                let bytes = &program.constants[number];
                let count = bytes.len() / buffer.dtype.bytes();
                // A block of a constant is at another place on each trip.
                if size > FOLDED_ELEMENTS || size != count as f64 || !reduce.vars.iter().all(|var| vars.contains(var)) {
                    return None;
                }
                let is_zero = |&at: &usize| buffer.dtype.number_of(element_bits(buffer.dtype, bytes, at)) == 0.0;
                let terms = (count - (0..count).filter(is_zero).count()) as f64;
                (terms <= FOLDED_TERMS && terms <= 0.75 * size).then_some(Self {
                    reduction,
                    vars,
                    density: terms / size,
                })
            })
        })
    }
}

/// Everything that varies with a stage's variables.
fn positions(program: &Program, stage: &Stage) -> Vec<Poly> {
    let mut all: Vec<_> = stage.accesses().map(|access| program.address(access)).collect();
    for expr in &stage.exprs {
        if let Formula::Index(value) = &expr.formula {
            all.push(value.clone());
        }
    }
    if let Work::Check { position, .. } | Work::Factor(Factor { position, .. }) = &stage.work {
        all.push(position.clone());
    }
    all
}

/// Joins the loops that together step evenly through all memory: the inner one grows, and the outer has one trip.
/// Gives the extents as they were, for [`restore`].
pub(crate) fn coalesce(program: &mut Program, stage: &Stage) -> Vec<(Var, Poly)> {
    let mut saved = Vec::new();
    let reductions = stage.ids().filter_map(|id| stage.reduce(id));
    let sets = std::iter::once((&stage.vars, false)).chain(reductions.map(|x| (&x.vars, x.mode == Mode::Strict)));
    let sets: Vec<_> = sets.filter(|(vars, _)| vars.len() > 1).collect();
    if sets.is_empty() || Sparse::find(program, stage).is_some() {
        return saved;
    }
    let positions = positions(program, stage);
    for (vars, keeps_order) in sets {
        let steps: Vec<Vec<_>> =
            vars.iter().map(|var| positions.iter().map(|x| x.step(var.symbol())).collect()).collect();
        let pairs = || (0..vars.len()).flat_map(|outer| (0..vars.len()).map(move |inner| (outer, inner)));
        while let Some((outer, inner)) = pairs().find(|&(outer, inner)| {
            let extent = &program[vars[inner]];
            let is_next = outer < inner && vars[outer + 1..inner].iter().all(|&var| program[var].is(1));
            (if keeps_order { is_next } else { outer != inner })
                && !(extent.is(1) || program[vars[outer]].is(1))
                && steps[outer].iter().zip(&steps[inner]).all(|(outer, inner)| *outer == inner * extent)
        }) {
            let (outer, inner) = (vars[outer], vars[inner]);
            let joined = &program[outer] * &program[inner];
            saved.push((inner, std::mem::replace(&mut program[inner], joined)));
            saved.push((outer, std::mem::replace(&mut program[outer], Poly::ONE)));
        }
    }
    saved
}

pub(crate) fn restore(program: &mut Program, saved: Vec<(Var, Poly)>) {
    for (var, extent) in saved.into_iter().rev() {
        program[var] = extent;
    }
}

/// In instructions, for one element.
pub(crate) fn weight(stage: &Stage, id: ExprId) -> f64 {
    let is_fused = |within| stage.reduce(within).is_some_and(|x| x.term == id && stage.factors(x).is_some());
    match &stage[id].formula {
        Formula::Literal(_) => 0.0,
        Formula::Map { .. } if stage[id].within.is_some_and(is_fused) => 0.0,
        Formula::Map { op, .. } if crate::is_math(op) => 20.0,
        Formula::Map { op: Op::Binary(BinaryOp::FDiv) | Op::Intrinsic(Intrinsic::Sqrt), .. } => 6.0,
        Formula::Map { op: Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::FRem), .. } => 20.0,
        // Loads have ports of their own, and many are shared.
        Formula::Load(_) => 0.25,
        _ => 1.0,
    }
}

/// By expression: how often it is computed at each point of the stage. For a reduction, how many terms it adds.
pub(crate) fn repeats(program: &Program, stage: &Stage, sparse: Option<&Sparse>) -> Vec<f64> {
    let mut repeats: Vec<f64> = Vec::with_capacity(stage.exprs.len());
    let outermost = if let Work::Scan { along, .. } = stage.work { program[along].estimate() } else { 1.0 };
    for id in stage.ids() {
        let own = stage.reduce(id).map_or(1.0, |reduce| program.trips(&reduce.vars));
        let density = sparse.filter(|sparse| sparse.reduction == id).map_or(1.0, |sparse| sparse.density);
        repeats.push(stage[id].within.map_or(outermost, |within| repeats[within.index()]) * own * density);
    }
    repeats
}

/// The instructions for one trip through a reduction's term, or through all that is outside reductions.
pub(crate) fn weight_within(stage: &Stage, within: Option<ExprId>) -> f64 {
    let is_inside = |&id: &ExprId| {
        std::iter::successors(Some(stage[id].within), |x| x.map(|x| stage[x].within)).any(|x| x == within)
    };
    stage.ids().filter(is_inside).map(|id| weight(stage, id)).sum()
}

/// The multiply-adds of one factorisation, roughly.
pub(crate) fn factor_work(program: &Program, factor: &Factor) -> f64 {
    let rows = program[factor.operands[0].row].estimate();
    let columns = program[factor.operands[0].column].estimate();
    let right_sides = factor.operands.get(1).map_or(0.0, |b| program[b.column].estimate());
    rows * columns
        * match factor.kind {
            Factorisation::Solve(_) | Factorisation::Pivots => rows / 3.0 + right_sides,
            Factorisation::Substitute(..) => right_sides / 2.0,
            Factorisation::Cholesky(_) => rows / 6.0,
            Factorisation::Qr => 3.0 * rows.min(columns),
            Factorisation::Eigen(_) | Factorisation::Eigenvalues(_) => 20.0 * rows,
        }
}

/// The instructions for the whole stage, if nothing is a vector.
pub(crate) fn scalar_cost(program: &Program, stage: &Stage) -> f64 {
    let repeats = repeats(program, stage, Sparse::find(program, stage).as_ref());
    let own: f64 = stage.ids().map(|id| weight(stage, id) * repeats[id.index()]).sum();
    let each = match &stage.work {
        Work::Factor(factor) => {
            let elements = program.trips(&[factor.operands[0].row, factor.operands[0].column]);
            2.0 * factor_work(program, factor) + (own + 4.0) * elements
        }
        _ => own + 0.5,
    };
    each * program.trips(&stage.vars)
}

/// As many as fill a register with the narrowest numbers, and no more than four with the widest.
fn natural_lanes(stage: &Stage, target: &Target) -> u32 {
    let is_data = |expr: &&crate::stages::Expr| expr.dtype != DType::Bool;
    let sizes = || stage.exprs.iter().filter(is_data).map(|expr| expr.dtype.bytes() as u32);
    let lanes = target.vector_bytes() / sizes().min().unwrap_or(1).max(sizes().max().unwrap_or(1) / 4);
    // A math function is a long chain, and two registers of it run side by side.
    let has_math =
        stage.exprs.iter().any(|expr| matches!(&expr.formula, Formula::Map { op, .. } if crate::is_math(op)));
    if has_math { 2 * lanes } else { lanes }
}

impl Reduce {
    pub(crate) fn may_reorder(&self, dtype: DType) -> bool {
        self.mode != Mode::Strict || !dtype.is_float()
    }
}

impl Nest {
    /// For a stage whose batch isn't across the lanes.
    pub fn choose(program: &Program, stage: &Stage, target: &Target) -> Self {
        let lanes = natural_lanes(stage, target);
        let sparse = Sparse::find(program, stage);
        let mut costs = Costs::new(program, stage, lanes);
        let longest =
            stage.outer_reductions().max_by(|a, b| program.trips(&a.1.vars).total_cmp(&program.trips(&b.1.vars)));
        let reordered = longest.filter(|&(id, reduce)| reduce.may_reorder(stage[id].dtype));
        let in_reduction =
            reordered.into_iter().flat_map(|(id, reduce)| reduce.vars.iter().map(move |&x| (x, Some(id))));
        let candidates: Vec<_> = stage.vars.iter().map(|&var| (var, None)).chain(in_reduction).collect();

        let mut best = (f64::INFINITY, None, None);
        for folded in [sparse.as_ref(), None].into_iter().take(1 + usize::from(sparse.is_some())) {
            costs.repeats = repeats(program, stage, folded);
            let is_free = |var: Var| !program[var].is(1) && folded.is_none_or(|sparse| !sparse.vars.contains(&var));
            let choices = candidates.iter().filter(|(var, _)| is_free(*var)).map(|&choice| Some(choice));
            for choice in std::iter::once(None).chain(choices) {
                let cost = costs.with(choice);
                if cost < best.0 {
                    best = (cost, choice.map(|(var, _)| var), folded);
                }
            }
        }
        let (cost, across_lanes, folded) = best;
        Self { cost, ..Self::tiled(program, stage, across_lanes, lanes, folded, target) }
    }

    /// For a stage whose batch is across the lanes.
    pub fn in_lanes(program: &Program, stage: &Stage, is_unrolled: bool, target: &Target) -> Self {
        if is_unrolled {
            let loops = stage.vars.iter().map(|&var| (var, program[var].constant)).collect();
            return Self { loops, bundle: 1, unrolls: true, ..Self::default() };
        }
        Self::tiled(program, stage, None, 1, Sparse::find(program, stage).as_ref(), target)
    }

    fn tiled(
        program: &Program,
        stage: &Stage,
        across_lanes: Option<Var>,
        lanes: u32,
        folded: Option<&Sparse>,
        target: &Target,
    ) -> Self {
        let mut vars: Vec<_> = stage.vars.iter().copied().filter(|&var| !program[var].is(1)).collect();
        if let Some(address) = stage.accesses().last().map(|access| program.address(access)) {
            vars.sort_by(|a, b| address.step(b.symbol()).estimate().total_cmp(&address.step(a.symbol()).estimate()));
        }
        let is_folded = |var: &Var| folded.is_some_and(|sparse| sparse.vars.contains(var));
        vars.sort_by_key(|var| (is_folded(var), Some(*var) == across_lanes));
        let mut loops: Vec<_> =
            vars.iter().map(|var| (*var, if is_folded(var) { program[*var].constant } else { 1 })).collect();
        let mut nest = Self { across_lanes, lanes, bundle: usize::MAX, unrolls: folded.is_some(), ..Self::default() };

        // A tile takes all of a short loop, and otherwise leaves as little over as it can.
        let tile = |var: Var, most: i64| {
            let width = if Some(var) == across_lanes { lanes.into() } else { 1 };
            let Some(count) = program[var].fixed().map(|extent| (extent + width - 1) / width) else { return most };
            if count <= most { count } else { ((most + 1) / 2..=most).rev().find(|x| count % x == 0).unwrap_or(most) }
        };
        let long = stage.outer_reductions().find(|(_, reduce)| program.trips(&reduce.vars) > 4.0);
        let is_product = long.is_some_and(|(_, reduce)| stage.factors(reduce).is_some());
        let is_reduced_across = across_lanes.is_some_and(|var| !stage.vars.contains(&var));
        let sums = i64::from(target.vector_registers()) / 2;
        let weight = weight_within(stage, None);
        match &mut loops[..] {
            _ if folded.is_some() => {
                let is_short =
                    |var: Var| Some(var) == across_lanes && program[var].estimate() <= 3.0 * f64::from(lanes);
                if let Some((var, vectors)) = loops.iter_mut().find(|(var, _)| is_short(*var)) {
                    *vectors = tile(*var, 3);
                }
                nest.bundle = 1;
            }
            _ if weight > 16.0 => {}
            [.., (var, points)] if is_reduced_across => *points = tile(*var, if is_product { 4 } else { 1 }),
            [.., (outer, rows), (inner, vectors)] if is_product && across_lanes.is_some() => {
                *vectors = tile(*inner, 2);
                *rows = tile(*outer, sums / *vectors);
            }
            [.., (var, points)] if long.is_some() || matches!(stage.work, Work::Scan { .. }) => {
                *points = tile(*var, if weight > 6.0 { 2 } else { 8 });
            }
            [.., (var, points)] => *points = tile(*var, if weight > 6.0 { 2 } else { 4 }),
            [] => {}
        }
        Self { loops, ..nest }
    }
}

/// Compares the choices of what goes across the lanes.
struct Costs<'a> {
    program: &'a Program,
    stage: &'a Stage,
    lanes: f64,
    repeats: Vec<f64>,
    /// By expression, for loads.
    addresses: Vec<Option<Poly>>,
    target: Option<Poly>,
}

impl<'a> Costs<'a> {
    fn new(program: &'a Program, stage: &'a Stage, lanes: u32) -> Self {
        let address = |access: &Access| program.address(access);
        let load = |id| if let Formula::Load(access) = &stage[id].formula { Some(address(access)) } else { None };
        let target = stage.writes().first().map(|access| address(access));
        Self {
            program,
            stage,
            lanes: lanes.into(),
            repeats: Vec::new(),
            addresses: stage.ids().map(load).collect(),
            target,
        }
    }

    /// The choice is a variable, and the reduction that it belongs to.
    fn with(&self, choice: Option<(Var, Option<ExprId>)>) -> f64 {
        let stage = self.stage;
        let extent = choice.map_or(1.0, |(var, _)| self.program[var].estimate().max(1.0));
        let filled = extent / (extent / self.lanes).ceil();
        // What reaching memory adds to each vector.
        let access =
            |address: &Poly, is_store: bool| match choice.and_then(|(var, _)| address.step(var.symbol()).fixed()) {
                Some(0 | 1) => 0.0,
                Some(-1) => 1.0,
                Some(step @ 2..=4) if !is_store => step as f64,
                _ => 1.5 * filled,
            };
        let mut cost = 0.0;
        let mut is_vector = Vec::with_capacity(stage.exprs.len());
        for id in stage.ids() {
            let is_inside = stage[id].within.is_some_and(|within| is_vector[within.index()]);
            is_vector.push(choice.is_some_and(|(_, reduction)| reduction.is_none_or(|x| x == id || is_inside)));
            let mut each = weight(stage, id);
            if is_vector[id.index()] {
                each += self.addresses[id.index()].as_ref().map_or(0.0, |address| access(address, false));
                each += if let Formula::Gather { .. } = stage[id].formula { 1.5 * filled } else { 0.0 };
                each /= filled;
            }
            cost += each * self.repeats[id.index()];
        }
        let stores = if let Work::Scan { along, .. } = stage.work { self.program[along].estimate() } else { 1.0 };
        cost += match choice {
            None => stores,
            Some((_, Some(_))) => stores + filled.log2() + 2.0,
            Some(_) => stores * (1.0 + self.target.as_ref().map_or(0.0, |address| access(address, true))) / filled,
        };
        cost * self.program.trips(&stage.vars)
    }
}

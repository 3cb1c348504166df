//! Puts stages into shared loops, so that what passes between them stays in registers or in the first cache.
//!
//! The result is a tree of steps. Each run of stages that can share a loop is tried across the lanes, then in blocks,
//! whose bodies are scheduled in the same way; a stage that gains from neither runs alone.

mod explain;
mod group;
mod lanes;
mod lifetimes;
mod nest;
mod product;

pub(crate) use explain::explain;
pub(crate) use lanes::{Lanes, Record, is_small_factor};
pub(crate) use nest::{Nest, coalesce, restore, weight_within};
pub(crate) use product::{Matrices, Placing, Product, factor_load};

use crate::Poly;
use crate::stages::{Access, BufferId, Program, Stage, Var, Work};
use group::Group;
use lanec_target::Target;
use lanes::{Survey, Uses};
use std::collections::VecDeque;

/// A loop with fewer trips isn't worth sharing, unless it is a batch of matrices.
const LONG_LOOP: f64 = 32.0;
/// The rows of a product that a block should have, so that its tiles are full and its shared factor is reused.
const PRODUCT_ROWS: i64 = 24;

#[derive(Debug)]
pub(crate) struct Step {
    pub action: Action,
    /// The temporaries that are first needed here, each with the loop whose block it holds along each axis.
    pub born: Vec<(BufferId, Vec<Option<Var>>)>,
    pub dead: Vec<BufferId>,
}

#[derive(Debug)]
pub(crate) enum Action {
    Stage(Stage),
    Lanes(Lanes),
    Blocks(Blocks),
    /// The stage has given up its body.
    Repeat(Stage, Vec<Step>),
}

#[derive(Debug)]
pub(crate) struct Blocks {
    pub var: Var,
    pub size: i64,
    /// Products need fixed sizes, so what is left after the last whole block is taken one at a time.
    pub has_product: bool,
    pub body: Vec<Step>,
}

/// How a stage runs where no batch is across the lanes. Its loops have been coalesced.
pub(crate) enum Method {
    Nest(Nest),
    Matrices(Matrices),
}

impl Method {
    /// With its cost in instructions.
    pub fn choose(program: &Program, stage: &Stage, target: &Target) -> (Self, f64) {
        let matrices = Matrices::find(program, stage).map(|matrices| {
            let lanes = target.vector_bytes() as usize / program[stage.writes()[0].buffer].dtype.bytes();
            let cost = matrices.cost(program, stage, lanes as f64);
            (matrices, cost)
        });
        match matrices {
            Some((matrices, cost)) if nest::Sparse::find(program, stage).is_none() => (Self::Matrices(matrices), cost),
            _ => {
                let nest = Nest::choose(program, stage, target);
                match matrices.filter(|&(_, cost)| cost < nest.cost) {
                    Some((matrices, cost)) => (Self::Matrices(matrices), cost),
                    None => {
                        let cost = nest.cost;
                        (Self::Nest(nest), cost)
                    }
                }
            }
        }
    }
}

struct Scheduler<'a> {
    program: &'a mut Program,
    target: &'a Target,
    /// By buffer.
    uses: Vec<Uses>,
    /// The variables of the enclosing loops over blocks.
    blocked: Vec<Var>,
}

pub(crate) fn schedule(program: &mut Program, stages: Vec<Stage>, target: &Target) -> Vec<Step> {
    let mut uses = vec![Uses::default(); program.buffers.len()];
    count_uses(&stages, &mut uses);
    let mut steps = Scheduler { program, target, uses, blocked: Vec::new() }.steps(stages);
    lifetimes::assign(program, &mut steps);
    steps
}

fn count_uses(stages: &[Stage], uses: &mut [Uses]) {
    for stage in stages {
        let mut buffers: Vec<_> = stage.accesses().map(|access| access.buffer).collect();
        buffers.sort_unstable();
        buffers.dedup();
        buffers.iter().for_each(|buffer| uses[buffer.index()].stages += 1);
        stage.writes().iter().for_each(|access| uses[access.buffer.index()].writers += 1);
        if let Work::Repeat { body, .. } = &stage.work {
            count_uses(body, uses);
        }
    }
}

/// What becomes of the first stages of a list.
enum Choice {
    Lanes(Survey),
    Blocks { size: i64, has_product: bool },
}

impl Scheduler<'_> {
    fn steps(&mut self, stages: Vec<Stage>) -> Vec<Step> {
        let mut actions = Vec::new();
        let mut rest = VecDeque::from(stages);
        while !rest.is_empty() {
            let Some((group, choice)) = self.choose(rest.make_contiguous()) else {
                let mut stage = rest.pop_front().expect("there is one");
                actions.push(match &mut stage.work {
                    Work::Repeat { body, .. } => {
                        let body = self.steps(std::mem::take(body));
                        Action::Repeat(stage, body)
                    }
                    _ => Action::Stage(stage),
                });
                continue;
            };
            let last = group.members[group.members.len() - 1].0;
            let var = group.members[0].1;
            let (mut members, mut hoisted) = (Vec::new(), Vec::new());
            for (place, mut stage) in rest.drain(..=last).enumerate() {
                match group.members.iter().find(|member| member.0 == place) {
                    Some(&(_, own)) => {
                        stage.rename(own, var);
                        members.push(stage);
                    }
                    None => hoisted.push(stage),
                }
            }
            actions.extend(self.steps(hoisted).into_iter().map(|step| step.action));
            actions.push(match choice {
                Choice::Lanes(survey) => Action::Lanes(survey.apply(self.program, members, var, &self.uses)),
                Choice::Blocks { size, has_product } => {
                    let extent = std::mem::replace(&mut self.program[var], Poly::new(size));
                    self.blocked.push(var);
                    let body = self.steps(members);
                    self.blocked.pop();
                    self.program[var] = extent;
                    Action::Blocks(Blocks { var, size, has_product, body })
                }
            });
        }
        actions.into_iter().map(|action| Step { action, born: Vec::new(), dead: Vec::new() }).collect()
    }

    fn choose(&mut self, stages: &[Stage]) -> Option<(Group, Choice)> {
        let first = &stages[0];
        let is_batch = matches!(first.work, Work::Factor(_)) || first.vars.len() > 2;
        let mut groups = Vec::new();
        for &var in &first.vars {
            let extent = self.program[var].estimate();
            if extent >= LONG_LOOP || extent > 1.0 && (is_batch || self.blocked.contains(&var)) {
                // Stages inside a loop over blocks already agree on its variable.
                let is_free = |own: Var| own == var || !self.blocked.contains(&own) && !self.blocked.contains(&var);
                groups.push(Group::grow(self.program, stages, var, &is_free));
            }
        }
        groups.retain(|group| !group.members.is_empty());
        let stride = |group: &Group| {
            let strides = first.accesses().map(|access| self.program.address(access).step(group.members[0].1.symbol()));
            strides.map(|stride| stride.estimate() as u64).max()
        };
        groups.sort_by_cached_key(|group| std::cmp::Reverse((group.members.len(), stride(group))));

        let mut partial = None;
        for (rank, mut group) in groups.into_iter().enumerate() {
            match self.best_in_lanes(stages, &group) {
                Some((count, survey)) if count == group.members.len() => return Some((group, Choice::Lanes(survey))),
                in_lanes => {
                    if let Some(blocks) = self.blocks(stages, &group).filter(|_| rank == 0 || partial.is_none()) {
                        return Some((group, blocks));
                    }
                    if let (None, Some((count, survey))) = (&partial, in_lanes) {
                        group.members.truncate(count);
                        partial = Some((group, Choice::Lanes(survey)));
                    }
                }
            }
        }
        partial
    }

    /// How many of a group's stages gain most from lying across the lanes, if any do.
    fn best_in_lanes(&mut self, stages: &[Stage], group: &Group) -> Option<(usize, Survey)> {
        let members: Vec<_> = group.members.iter().map(|&(place, var)| (&stages[place], var)).collect();
        // A record is the whole of its axes, and not a block of one.
        let is_cut = |own: &Var, var: Var| *own != var && self.blocked.contains(own) && !self.program[*own].is(1);
        let uncut = members.iter().take_while(|(stage, var)| !stage.vars.iter().any(|own| is_cut(own, *var))).count();
        let mut best = None;
        let mut most_gain = 0.0;
        let mut alone = 0.0;
        for count in 1..=uncut {
            alone += self.cost_alone(members[count - 1].0);
            // Trying every length of a long group would take cubic time.
            if count > 16 && count < members.len() {
                continue;
            }
            let Some(survey) = Survey::new(self.program, &members[..count], &self.uses, self.target) else { break };
            // Where it is close, one loop is better than two.
            let gain = alone - survey.cost * if count == members.len() { 1.0 } else { 1.1 };
            if gain > most_gain {
                most_gain = gain;
                best = Some((count, survey));
            }
        }
        best
    }

    fn cost_alone(&mut self, stage: &Stage) -> f64 {
        if let Work::Factor(_) = stage.work {
            return nest::scalar_cost(self.program, stage);
        }
        let saved = coalesce(self.program, stage);
        let (_, cost) = Method::choose(self.program, stage, self.target);
        restore(self.program, saved);
        cost
    }

    fn blocks(&self, stages: &[Stage], group: &Group) -> Option<Choice> {
        let program = &*self.program;
        let var = group.members[0].1;
        if self.blocked.contains(&var) {
            return None;
        }
        let members = || group.members.iter().map(|&(place, var)| (&stages[place], var));
        let mut bytes_each = 0.0;
        for (&buffer, touch) in group.touched.iter().filter(|(_, touch)| touch.stages > 1) {
            let Some((axis, _)) = touch.tie else { continue };
            let buffer = &program[buffer];
            let others = buffer.shape.iter().enumerate().filter(|&(other, _)| other != axis);
            let enclosing: f64 = self.blocked.iter().map(|&var| self.share_in_block(members(), buffer, var)).product();
            bytes_each +=
                others.map(|(_, size)| size.estimate()).product::<f64>() * enclosing * buffer.dtype.bytes() as f64;
        }
        let product_rows = |(stage, var): (&Stage, Var)| {
            let elements = product::shared_factor_bytes(program, stage, var)? / 4.0;
            let side = program.trips(&stage.vars) / program[var].estimate();
            // Within what the matrix intrinsics take.
            Some((4e6 / elements).min(16384.0 / side).min(65536.0 * side / elements))
        };
        let most_rows = members().filter_map(product_rows).reduce(f64::min);
        let is_contiguous = |(stage, var): (&Stage, Var)| {
            let has_rows =
                |access: &&Access| program[access.buffer].shape.iter().filter(|size| !size.is(1)).count() > 1;
            stage.accesses().filter(has_rows).any(|access| program.address(access).step(var.symbol()).is(1))
        };
        let has_batch = |(stage, var): (&Stage, Var)| {
            let is_long = |&other: &Var| other != var && program[other].estimate() >= 8.0;
            matches!(stage.work, Work::Factor(_)) && stage.vars.iter().any(is_long)
        };
        if members().any(has_batch) {
            return Some(Choice::Blocks { size: 1, has_product: false });
        }

        // Short runs of every row are slow to read, which only pays if one stage hands its block to another.
        let is_handed_on = |access: &Access| group.touched[&access.buffer].is_written;
        if members().any(is_contiguous)
            && !members().any(|(stage, _)| stage.reads().any(is_handed_on))
            && most_rows.is_none()
        {
            return None;
        }

        let cache = f64::from(self.target.tuning.l1_data_kib) * 1024.0;
        let vector = i64::from(self.target.vector_bytes() / 4);
        let has_factor = members().any(|(stage, _)| matches!(stage.work, Work::Factor(_)));
        let is_vector = members().any(|(stage, _)| stage.vars.len() == 1 && stage.outer_reductions().next().is_none());
        let mut unit = if members().any(is_contiguous) { 4 * vector } else { 1 };
        let mut size = (cache / 2.0 / bytes_each).min(4096.0) as i64;
        if has_factor || is_vector && size >= vector {
            unit = unit.max(vector);
        }
        if let Some(most_rows) = most_rows {
            unit = if unit == 1 && most_rows >= 6.0 { 6 } else { unit };
            size = size.max(PRODUCT_ROWS).min(most_rows as i64);
        }
        size = (size / unit).max(1) * unit;
        let extent = &program[var];
        let is_too_long = most_rows.is_some_and(|most| extent.fixed().is_none_or(|rows| rows as f64 > most));
        let spills = extent.fixed().map_or(bytes_each > 0.0, |x| x >= 2 * size && x as f64 * bytes_each > 1.5 * cache);
        if let Some(extent) = extent.fixed() {
            // Blocks that divide the loop need their code only once.
            let suits = |other: &i64| extent % other == 0 && (other % unit == 0 || unit == 6);
            let most = most_rows.map_or(i64::MAX, |most| most as i64);
            size = ((size + 1) / 2..=(size + size / 3).min(most)).rev().find(suits).unwrap_or(size);
        }
        (spills || is_too_long).then_some(Choice::Blocks { size, has_product: most_rows.is_some() })
    }

    /// The share of a buffer that one block of an enclosing loop covers.
    fn share_in_block<'s>(
        &self,
        mut members: impl Iterator<Item = (&'s Stage, Var)>,
        buffer: &crate::stages::Buffer,
        enclosing: Var,
    ) -> f64 {
        let axis = members.find_map(|(stage, _)| {
            let own = stage.accesses().find(|access| std::ptr::eq(&self.program[access.buffer], buffer))?;
            group::tie(own, enclosing)
        });
        axis.map_or(1.0, |(axis, _)| self.program[enclosing].estimate() / buffer.shape[axis].estimate().max(1.0))
    }
}

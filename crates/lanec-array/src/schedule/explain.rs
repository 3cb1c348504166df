//! A schedule in words.

use super::{Action, Method, Step, coalesce, restore};
use crate::stages::{BufferId, Program, Stage, Storage, Var, Work};
use crate::{Interface, Poly};
use lanec_target::Target;

struct Explainer<'a> {
    program: &'a mut Program,
    interface: &'a Interface,
    target: &'a Target,
    text: String,
}

pub(crate) fn explain(program: &mut Program, steps: &[Step], interface: &Interface, target: &Target) -> String {
    let mut explainer = Explainer { program, interface, target, text: String::new() };
    explainer.steps(steps, 0);
    explainer.text
}

impl Explainer<'_> {
    fn line(&mut self, depth: usize, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(depth));
    }

    fn extent(&self, var: Var) -> String {
        self.interface.spell(&self.program[var])
    }

    fn steps(&mut self, steps: &[Step], depth: usize) {
        for step in steps {
            match &step.action {
                Action::Stage(stage) => {
                    let line = format!("{}{}", self.what(stage), self.how(stage));
                    self.line(depth, &line);
                }
                Action::Lanes(lanes) => {
                    self.line(
                        depth,
                        &format!("for {} records, {} across the lanes:", self.extent(lanes.var), lanes.lanes),
                    );
                    for (stage, is_unrolled) in &lanes.stages {
                        let how = if *is_unrolled { "written out" } else { "in loops" };
                        self.line(depth + 1, &format!("{}, {how}", self.what(stage)));
                    }
                }
                Action::Blocks(blocks) => {
                    self.line(depth, &format!("for {} in blocks of {}:", self.extent(blocks.var), blocks.size));
                    let extent = std::mem::replace(&mut self.program[blocks.var], Poly::new(blocks.size));
                    self.steps(&blocks.body, depth + 1);
                    self.program[blocks.var] = extent;
                }
                Action::Repeat(_, body) => {
                    self.line(depth, "repeat:");
                    self.steps(body, depth + 1);
                }
            }
        }
    }

    fn name(&self, id: BufferId) -> String {
        match self.program[id].storage {
            Storage::Argument(number) => format!("argument {number}"),
            Storage::Constant(number) => format!("constant {number}"),
            Storage::Temporary(_) | Storage::Record => format!("t{}", id.0),
        }
    }

    fn what(&self, stage: &Stage) -> String {
        let described = |id: BufferId| {
            let buffer = &self.program[id];
            format!("{} {} {}", self.name(id), buffer.dtype, self.interface.spell_shape(&buffer.shape))
        };
        let targets: Vec<_> = stage.writes().iter().map(|access| described(access.buffer)).collect();
        let mut sources: Vec<_> = stage.reads().map(|access| access.buffer).collect();
        sources.sort_unstable();
        sources.dedup();
        let sources: Vec<_> = sources.into_iter().map(|id| self.name(id)).collect();
        let work = match (&stage.work, stage.outer_reductions().next()) {
            (Work::Factor(factor), _) => format!("{:?}", factor.kind).split('(').take(1).collect(),
            (Work::Scan { reduction, .. }, _) => format!("running {reduction:?}"),
            (Work::Check { .. }, _) => return format!("check({})", sources.join(", ")),
            (_, Some((_, reduce))) if stage.factors(reduce).is_some() => "products".into(),
            (_, Some((_, reduce))) => format!("{:?}", reduce.reduction),
            _ => "elements".into(),
        };
        format!("{} = {}({})", targets.join(", "), work.to_lowercase(), sources.join(", "))
    }

    fn how(&mut self, stage: &Stage) -> String {
        if let Work::Factor(_) = stage.work {
            return ", one matrix at a time".into();
        }
        let saved = coalesce(self.program, stage);
        let how = match Method::choose(self.program, stage, self.target).0 {
            Method::Matrices(matrices) => {
                let columns = matrices.column.map_or("1".into(), |column| self.extent(column));
                let method = if matrices.is_small { "in register tiles" } else { "in packed panels" };
                format!(", {} x {columns} {method}", self.extent(matrices.row))
            }
            Method::Nest(nest) => {
                let folding = if nest.unrolls { ", with a constant folded in" } else { "" };
                match nest.across_lanes {
                    Some(var) => format!(", {} at a time along {}{folding}", nest.lanes, self.extent(var)),
                    None => format!(", one at a time{folding}"),
                }
            }
        };
        restore(self.program, saved);
        how
    }
}

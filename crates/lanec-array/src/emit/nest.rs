//! A stage's own loops. Each trip takes a tile of points, whose reductions run side by side.

use super::Emitter;
use super::elements::{Context, Point};
use super::writer::vector;
use crate::schedule::Nest;
use crate::stages::{Access, ExprId, Stage, Var, Work};
use crate::{Poly, Reduction};
use lanec_ir::{Flags, Value};

impl Emitter<'_> {
    pub(super) fn nest(&mut self, stage: &Stage, nest: &Nest) {
        let mut context = self.context(stage, nest);
        self.tiles(&mut context, nest, &nest.loops, &[Point::single(self.batch.lanes)]);
    }

    fn tiles(&mut self, context: &mut Context, nest: &Nest, loops: &[(Var, i64)], points: &[Point]) {
        let Some((&(var, count), inner)) = loops.split_first() else {
            return points.chunks(nest.bundle).for_each(|bundle| self.bundle(context, bundle));
        };
        let is_across = nest.across_lanes == Some(var);
        let width = if is_across { nest.lanes.into() } else { 1 };
        let extent = self.program[var].clone();
        self.pieces(&extent, &[count * width, width, 1], &mut |this, start, len| {
            let mut tile = Vec::new();
            for point in points {
                for first in (0..len).step_by(width as usize) {
                    tile.push(match is_across {
                        true => point.spread(var, &(start + first), width.min(len - first) as u32),
                        false => point.moved(var, start + first),
                    });
                }
            }
            this.tiles(context, nest, inner, &tile);
        });
    }

    fn bundle(&mut self, context: &mut Context, points: &[Point]) {
        match &context.stage.work {
            Work::Assign { target, value } => {
                let address = self.program.address(target);
                let values = self.elements(context, *value, points);
                for (point, value) in points.iter().zip(values) {
                    self.store(target.buffer, &self.resolve(&address, point), value, point.lanes);
                }
            }
            Work::Check { number, is_wrong, position } => {
                for (point, is_wrong) in points.iter().zip(self.elements(context, *is_wrong, points)) {
                    self.fail_where(is_wrong, *number, &self.resolve(position, point));
                }
            }
            Work::Scan { target, value, along, reduction } => {
                self.scan(context, target, *value, *along, *reduction, points)
            }
            Work::Factor(_) | Work::Repeat { .. } => unreachable!("it has loops of its own"),
        }
    }

    fn elements(&mut self, context: &mut Context, id: ExprId, points: &[Point]) -> Vec<Value> {
        let reductions = context.stage.outer_reductions().map(|(id, _)| id);
        let reduced: Vec<_> = reductions.map(|id| (id, self.reduce(context, id, points))).collect();
        let at = |(number, point): (usize, &Point)| {
            context.visit(reduced.iter().map(|(id, values)| (*id, values[number])));
            self.compute(context, id, point)
        };
        points.iter().enumerate().map(at).collect()
    }

    fn scan(
        &mut self,
        context: &mut Context,
        target: &Access,
        value: ExprId,
        along: Var,
        reduction: Reduction,
        points: &[Point],
    ) {
        let dtype = context.stage[value].dtype;
        let address = self.program.address(target);
        let op = reduction.instruction(dtype);
        let start =
            points.iter().map(|x| self.ir.bits(vector(dtype.scalar(), x.lanes), reduction.neutral(dtype))).collect();
        let extent = self.program[along].clone();
        self.fold_each(&Poly::ZERO..&extent, context.unrolls, start, &mut |this, index, mut totals| {
            let points: Vec<_> = points.iter().map(|point| point.moved(along, index.clone())).collect();
            for ((total, term), point) in totals.iter_mut().zip(this.elements(context, value, &points)).zip(&points) {
                *total = this.map(&op, Flags::empty(), &[*total, term], dtype);
                this.store(target.buffer, &this.resolve(&address, point), *total, point.lanes);
            }
            totals
        });
    }
}

//! Brackets a chain of products in its cheapest order, where `reassoc` or integer arithmetic allows that.

use super::dimensions;
use crate::plan::Arithmetic;
use lanec_ir::{Body, Constant, Flags, Inst, Intrinsic, Op, Type, Value};
use lanec_target::Target;

/// The search takes cubic time, so a longer chain is ordered in pieces.
const MAX_FACTORS: usize = 24;

fn may_reorder(inst: &Inst) -> bool {
    inst.op == Op::Intrinsic(Intrinsic::MatrixMultiply)
        && inst.ty.element().is_some_and(|element| Arithmetic::new(element, inst.flags).may_reorder)
}

/// Gives the last product of each chain that it changed.
pub fn reorder(body: &mut Body, target: &Target) -> Vec<Value> {
    let is_link = |inst: &Inst| may_reorder(inst) && inst.args[..2].iter().any(|&arg| may_reorder(&body[arg]));
    if !body.values.iter().any(is_link) {
        return Vec::new();
    }
    let (uses, mut changed) = (body.use_counts(), Vec::new());
    // Whether a product is in the block at hand, and not yet part of a chain.
    let mut is_free = vec![false; body.values.len()];
    let mut is_replaced = is_free.clone();
    for block in body.block_ids() {
        let old = std::mem::take(&mut body[block].insts);
        old.iter().for_each(|&value| is_free[value.index()] = may_reorder(&body[value]));
        let mut reversed = Vec::with_capacity(old.len());
        for value in old.into_iter().rev() {
            if is_replaced[value.index()] {
                continue;
            }
            reversed.push(value);
            if !std::mem::take(&mut is_free[value.index()]) {
                continue;
            }
            let chain =
                Chain::find(body, value, |link| uses[link.index()] == 1 && std::mem::take(&mut is_free[link.index()]));
            if let Some(splits) = chain.cheaper_order(body, target) {
                chain.links.iter().skip(1).for_each(|link| is_replaced[link.index()] = true);
                let mut products = Vec::new();
                chain.build(body, &splits, (0, chain.factors.len() - 1), &mut products);
                let last = products.pop().expect("the whole chain");
                body[value] = body[last].clone();
                reversed.extend(products.into_iter().rev());
                changed.push(value);
            }
        }
        reversed.reverse();
        body[block].insts = reversed;
    }
    changed
}

struct Chain {
    /// The products, the outermost first.
    links: Vec<Value>,
    factors: Vec<Value>,
    /// Each factor's rows, and then the last one's columns.
    sizes: Vec<u32>,
    flags: Flags,
}

impl Chain {
    fn find(body: &Body, last: Value, mut take: impl FnMut(Value) -> bool) -> Self {
        let [rows, _, columns] = dimensions(body, last);
        let mut chain = Self { links: Vec::new(), factors: Vec::new(), sizes: vec![rows], flags: Flags::FAST };
        let mut pending = vec![(last, rows, columns)];
        while let Some((value, rows, columns)) = pending.pop() {
            let has_shape = may_reorder(&body[value]) && dimensions::<3>(body, value)[0] == rows;
            if value == last || has_shape && chain.links.len() + 1 < MAX_FACTORS && take(value) {
                let (inst, [_, depth, _]) = (&body[value], dimensions(body, value));
                pending.extend([(inst.args[1], depth, columns), (inst.args[0], rows, depth)]);
                chain.links.push(value);
                chain.flags &= inst.flags;
            } else {
                chain.factors.push(value);
                chain.sizes.push(columns);
            }
        }
        chain
    }

    /// For each first and last factor, the last factor of the left side; if that order beats the present one.
    fn cheaper_order(&self, body: &Body, target: &Target) -> Option<Vec<Vec<usize>>> {
        let (count, element) = (self.factors.len(), body[self.links[0]].ty.element()?);
        if count < 3 {
            return None;
        }
        let lanes = (target.vector_bytes() * 8 / element.bits().max(8)).max(1);
        // Rows that fill a part of a register cost more than their share.
        let cost = |[rows, depth, columns]: [u32; 3]| match rows.checked_mul(columns) {
            Some(..=lanec_ir::limits::VECTOR_LANES) => {
                f64::from(rows + rows.next_multiple_of(lanes)) * f64::from(depth) * f64::from(columns)
            }
            _ => f64::INFINITY,
        };
        let (mut costs, mut splits) = (vec![vec![0.0; count]; count], vec![vec![0; count]; count]);
        for first in (0..count).rev() {
            for last in first + 1..count {
                let total = |split: usize| {
                    let own = cost([self.sizes[first], self.sizes[split + 1], self.sizes[last + 1]]);
                    (costs[first][split] + costs[split + 1][last] + own, split)
                };
                (costs[first][last], splits[first][last]) =
                    (first..last).map(total).min_by(|a, b| a.0.total_cmp(&b.0))?;
            }
        }
        let present: f64 = self.links.iter().map(|&link| cost(dimensions(body, link))).sum();
        (costs[0][count - 1] < present).then_some(splits)
    }

    fn build(
        &self,
        body: &mut Body,
        splits: &[Vec<usize>],
        (first, last): (usize, usize),
        products: &mut Vec<Value>,
    ) -> Value {
        if first == last {
            return self.factors[first];
        }
        let split = splits[first][last];
        let mut args = vec![
            self.build(body, splits, (first, split), products),
            self.build(body, splits, (split + 1, last), products),
        ];
        let sizes = [self.sizes[first], self.sizes[split + 1], self.sizes[last + 1]];
        args.extend(sizes.map(|size| body.add_constant(Type::I32, Constant::Bits(size.into()))));
        let outermost = &body[self.links[0]];
        let ty = Type::Vector(outermost.ty.element().expect("a matrix"), sizes[0] * sizes[2]);
        let product =
            body.add(Inst { flags: self.flags, at: outermost.at, ..Inst::new(outermost.op.clone(), ty, &args) });
        products.push(product);
        product
    }
}

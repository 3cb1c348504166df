//! Loads a small left operand before the program's own loop, if the loop doesn't change it.

use super::Rewriter;
use crate::data::{Matrix, Offset, Reader};
use crate::kernel::Output;
use crate::plan::Plan;
use lanec_ir::cfg::Loops;
use lanec_ir::{Block, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Invariants {
    loops: Option<Loops>,
    /// The registers that each loop, by its header, holds so far.
    taken: FxHashMap<Block, u32>,
}

impl Rewriter<'_> {
    pub(super) fn held_across_loop(&mut self, product: Value, left: &Matrix, plan: &Plan) -> Option<Matrix> {
        if !plan.is_straight || plan.arithmetic.grouping.is_some() {
            return None;
        }
        let operand = self.body()[product].args[0];
        let (defined, used) = (self.graph[operand].block?, self.graph[product].block?);
        // A copy that was made for this product doesn't exist before the loop.
        let is_at_home = self.homes.get(&operand)?.reshaped(left.shape()).is_some();
        if defined == used || !is_at_home || !left.is_in_memory() || !left.has_contiguous_columns() {
            return None;
        }
        let loops = self.invariants.loops.get_or_insert_with(|| self.cfg.loops());
        let header = loops.innermost(used).filter(|&header| !loops.contains(header, defined))?;
        let taken = self.invariants.taken.entry(header).or_default();
        let cells = plan.left_across_loop(self.out.target, *taken)?;
        *taken += cells.len() as u32;

        let mut output = Output::plain(left.shape(), None);
        self.out.at_end_of(self.exits[self.cfg.dominator(header).index()], |out| {
            let mut reader = Reader::exact(left);
            let cells: Vec<_> = cells.iter().map(|&cell| (cell, Some(reader.cell(out, cell, cell.lanes())))).collect();
            output.put(out, [Offset::ZERO; 2], &cells);
        });
        Some(output.into_held(left.element))
    }
}

//! Loads a small left operand before the program's own loop, if the loop doesn't change it.

use super::Lowering;
use crate::data::{Cell, Matrix, Offset, Reader};
use crate::kernel::Output;
use crate::plan::{Method, Plan};
use lanec_ir::cfg::Loops;
use lanec_ir::{Block, Value};
use rustc_hash::FxHashMap;

/// The registers left for broadcasts and for whatever else the loop does.
const SPARE_REGISTERS: u32 = 3;

#[derive(Default)]
pub struct Invariants {
    loops: Option<Loops>,
    /// The registers that each loop, by its header, holds so far.
    taken: FxHashMap<Block, u32>,
}

impl Lowering<'_> {
    pub(super) fn held_across_loop(&mut self, product: Value, left: &Matrix, plan: &Plan) -> Option<Matrix> {
        let operand = self.body()[product].args[0];
        let (defined, used) = (self.graph[operand].block?, self.graph[product].block?);
        // A copy that was made for this product doesn't exist before the loop.
        let is_at_home = self.homes.get(&operand)?.reshaped(left.shape()).is_some();
        if defined == used || !plan.is_straight || !is_at_home || !left.is_in_memory() || !left.has_contiguous_columns()
        {
            return None;
        }
        let loops = self.invariants.loops.get_or_insert_with(|| self.cfg.loops());
        let header = loops.innermost(used).filter(|&header| !loops.contains(header, defined))?;
        let mut cells: Vec<Cell> = Vec::new();
        for band in &plan.bands {
            let Method::Tile(tile) = &band.method else { return None };
            for row in (band.rows.first..band.rows.end()).step_by(band.rows.step as usize) {
                cells.extend(
                    (0..left.columns).flat_map(|term| tile.strips.iter().map(move |strip| strip.moved(row, term))),
                );
            }
        }
        let taken = self.invariants.taken.entry(header).or_default();
        if *taken + cells.len() as u32 + plan.registers()? + SPARE_REGISTERS > self.out.target.vector_registers() {
            return None;
        }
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

//! A fused multiply, tile by tile from memory to memory: written out, or as three loops.

use super::Lowering;
use super::fusion::Chain;
use super::memory::{Region, aligned_after};
use super::multiply::{Before, Factors};
use crate::editor::Editor;
use crate::shapes::Shape;
use lanec_ir::{Block, Flags, IntPredicate, Module, Result, Type, Value};
use rustc_hash::FxHashMap;

/// The most steps of the inner loop that later passes are asked to unroll.
const MOST_UNROLLED: u32 = 10;

/// The metadata that asks for loops to be unrolled.
pub struct UnrollNodes {
    next_number: u64,
    by_count: FxHashMap<u32, u64>,
}

impl UnrollNodes {
    pub fn new(module: &Module) -> Self {
        let last = module.metadata.iter().filter_map(|(name, _)| name.parse::<u32>().ok()).max();
        Self { next_number: last.map_or(0, |last| u64::from(last) + 1), by_count: FxHashMap::default() }
    }

    /// Adds a node for one loop, and gives its number.
    fn unroll(&mut self, module: &mut Module, count: u32) -> u64 {
        let node = self.next_number;
        let hint = *self.by_count.entry(count).or_insert(node + 1);
        let mut texts = vec![format!("distinct !{{!{node}, !{hint}}}")];
        texts.extend((hint > node).then(|| format!("!{{!\"llvm.loop.unroll.count\", i32 {count}}}")));
        self.next_number += texts.len() as u64;
        (node..).zip(texts).for_each(|(number, text)| module.metadata.push((number.to_string().into(), text.into())));
        node
    }
}

/// A row or a column at which tiles start.
#[derive(Clone, Copy)]
struct Start {
    value: Value,
    /// Each value that it takes is a multiple of this.
    unit: u32,
}

/// A loop that counts from zero in steps of a tile.
struct Loop {
    name: &'static str,
    bound: u32,
    header: Block,
    body: Block,
    latch: Block,
    index: Start,
    before: Block,
}

impl Loop {
    /// Ends in the header, where more phis may follow.
    fn open(editor: &mut Editor, name: &'static str, bound: u32, step: u32) -> Result<Self> {
        let [header, body, latch] = ["header", "body", "latch"].map(|part| editor.new_block(&format!("{name}.{part}")));
        let before = editor.here();
        let zero = editor.number(Type::I64, 0)?;
        editor.fall_into(header)?;
        let value = editor.phi(&[(before, zero)], &format!("{name}.iv"))?;
        Ok(Self {
            name,
            bound,
            header,
            body,
            latch,
            before,
            index: Start { value, unit: if bound > step { step } else { 0 } },
        })
    }

    /// Writes the start of the latch, and gives the condition to go on.
    fn advance(&self, editor: &mut Editor, step: u32) -> Result<Value> {
        let [step, bound] = [editor.number(Type::I64, step.into())?, editor.number(Type::I64, self.bound.into())?];
        let next = editor.sum(Flags::empty(), [self.index.value, step], &format!("{}.step", self.name))?;
        editor.add_incoming(self.index.value, self.latch, next);
        editor.compare(IntPredicate::Ne, [next, bound], &format!("{}.cond", self.name))
    }

    fn close(&self, editor: &mut Editor, goes_on: Value, exit: Block) -> Result<Value> {
        let branch = editor.branch(goes_on, [self.header, exit])?;
        editor.start(exit);
        Ok(branch)
    }
}

impl Lowering<'_> {
    pub(super) fn loops_over_tiles(&self, Chain { left, right, .. }: Chain) -> bool {
        let options = self.context.options;
        options.tile_loops && [left.rows, left.columns, right.columns].iter().all(|&size| size % options.tile_size == 0)
    }

    /// Loops go before `earliest`; other code stands where the store did.
    pub(super) fn tile(&mut self, chain: Chain, [a, b]: [Region; 2], earliest: Value) -> Result<()> {
        let Chain { left, right, store, .. } = chain;
        let regions = [a, b, self.region(store, Shape::new(left.rows, right.columns))?];
        let tile = self.context.options.tile_size.get();
        if self.loops_over_tiles(chain) {
            self.editor.write_before(earliest);
            self.tile_loops(chain, regions, tile)
        } else {
            self.editor.write_before(store);
            let block = self.target.lanes(a.element).min(tile);
            self.require_room_for_multiply(left.rows, left.columns, right.columns, block)?;
            self.unrolled_tiles(chain, regions, tile)
        }
    }

    /// The part of a matrix that starts at this row and column.
    fn part(&mut self, whole: Region, row: Start, column: Start) -> Result<Region> {
        let editor = &mut self.editor;
        let skipped = editor.product(Flags::empty(), [column.value, whole.stride], "")?;
        let offset = editor.sum(Flags::empty(), [skipped, row.value], "")?;
        let skipped_unit = u64::from(column.unit) * editor.body.splat(whole.stride).unwrap_or(1);
        let unit = editor.body.splat(offset).unwrap_or(skipped_unit | u64::from(row.unit));
        let align = aligned_after(whole.align, unit * u64::from(whole.element.bits() / 8));
        Ok(Region { base: editor.element_address(whole.element, whole.base, offset, "")?, align, ..whole })
    }

    fn load_tile(&mut self, whole: Region, row: Start, column: Start, extent: (u32, u32)) -> Result<Vec<Value>> {
        let part = self.part(whole, row, column)?;
        self.load_lines(part, extent)
    }

    /// The start and the size of each tile along one dimension.
    fn steps(&mut self, size: u32, tile: u32) -> Result<Vec<(Start, u32)>> {
        let step =
            |unit: u32| Ok((Start { value: self.editor.number(Type::I64, unit.into())?, unit }, tile.min(size - unit)));
        (0..size).step_by(tile as usize).map(step).collect()
    }

    fn unrolled_tiles(&mut self, chain: Chain, [a, b, c]: [Region; 3], tile: u32) -> Result<()> {
        let flags = self.fast_math(chain.multiply);
        let rows = self.steps(chain.left.rows, tile)?;
        let depths = self.steps(chain.left.columns, tile)?;
        for (column, width) in self.steps(chain.right.columns, tile)? {
            for &(row, height) in &rows {
                let mut sums = vec![self.editor.number(Type::Vector(a.element, height), 0)?; width as usize];
                for &(inner, depth) in &depths {
                    let blocks = &self.load_tile(a, row, inner, (height, depth))?;
                    let scalars = &self.load_tile(b, inner, column, (depth, width))?;
                    let before = if inner.unit == 0 { Before::Zeros } else { Before::Sums };
                    self.multiply(&mut sums, before, &Factors { blocks, scalars, is_transposed: false, flags })?;
                }
                let part = self.part(c, row, column)?;
                self.store_lines(part, &sums)?;
            }
        }
        Ok(())
    }

    fn tile_loops(&mut self, chain: Chain, [a, b, c]: [Region; 3], tile: u32) -> Result<()> {
        let flags = self.fast_math(chain.multiply);
        let editor = &mut self.editor;
        let exit = editor.new_block("continue");
        let columns = Loop::open(editor, "cols", chain.right.columns, tile)?;
        editor.fall_into(columns.body)?;
        let rows = Loop::open(editor, "rows", chain.left.rows, tile)?;
        editor.fall_into(rows.body)?;
        let inner = Loop::open(editor, "inner", chain.left.columns, tile)?;
        let empty = editor.empty_sum(Type::Vector(a.element, tile), flags)?;
        let phis = (0..tile).map(|line| editor.phi(&[(inner.before, empty)], &format!("result.vec.{line}")));
        let phis = phis.collect::<Result<Vec<_>>>()?;
        editor.fall_into(inner.body)?;

        let mut sums = phis.clone();
        let blocks = &self.load_tile(a, rows.index, inner.index, (tile, tile))?;
        let scalars = &self.load_tile(b, inner.index, columns.index, (tile, tile))?;
        self.multiply(&mut sums, Before::Sums, &Factors { blocks, scalars, is_transposed: false, flags })?;
        phis.iter().zip(&sums).for_each(|(&phi, &sum)| self.editor.add_incoming(phi, inner.latch, sum));
        self.editor.fall_into(inner.latch)?;
        let goes_on = inner.advance(&mut self.editor, tile)?;
        let branch = inner.close(&mut self.editor, goes_on, rows.latch)?;
        let node = self.context.hints.unroll(self.context.module, MOST_UNROLLED.min(inner.bound / tile));
        let attachment = ("llvm.loop".into(), format!("!{node}").into());
        self.editor.body[branch].notes_mut().metadata.push(attachment);

        let goes_on = rows.advance(&mut self.editor, tile)?;
        let part = self.part(c, rows.index, columns.index)?;
        self.store_lines(part, &sums)?;
        rows.close(&mut self.editor, goes_on, columns.latch)?;
        let goes_on = columns.advance(&mut self.editor, tile)?;
        columns.close(&mut self.editor, goes_on, exit).map(drop)
    }
}

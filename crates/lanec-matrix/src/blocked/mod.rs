//! Products of any size, fixed or given at run time, in blocks that fit the caches.
//!
//! `plan::blocked` lists the cases to tell apart and the method for each. `tiles` and `dots` write the two methods,
//! `pack` copies panels for the first, and `update` finishes both. No edge is padded or masked: the last register of a
//! tile overlaps its neighbour and its last column repeats, which is harmless since a tile loads before it stores.

mod dots;
mod pack;
mod sizes;
mod tiles;
mod update;

use crate::data::{Extent, element_bytes};
use crate::emitter::Emitter;
use crate::explain;
use crate::kernel::groups::extension;
use crate::plan::Narrow;
use crate::plan::blocked::{BlockedMethod, BlockedPlan, Bound, Case, Quantity};
use lanec_ir::{Access, BinaryOp, Block, Builder, CastOp, Flags, Op, Scalar, Type, Value};
use lanec_target::Target;
use sizes::Truth;

const UNALIGNED: Access = Access { align: Some(1), volatile: false };

/// `C = alpha A B + beta C`, where C has contiguous columns and overlaps neither factor. Sizes may be zero. Those
/// that are given, and steps, are `i64`.
#[derive(Clone, Copy, Debug)]
pub struct Gemm {
    /// Of C, the sums, `alpha` and `beta`.
    pub element: Scalar,
    /// Without `reassoc`, floats are summed in ascending order, and only then scaled and added to C.
    pub flags: Flags,
    pub rows: Extent,
    pub columns: Extent,
    pub depth: Extent,
    pub a: Factor,
    pub b: Factor,
    pub c: Value,
    pub c_column_step: Extent,
    /// At zero, the factors aren't read.
    pub alpha: Option<Value>,
    /// At zero, or with none, C isn't read.
    pub beta: Option<Value>,
}

#[derive(Clone, Copy, Debug)]
pub struct Factor {
    pub address: Value,
    /// That of the sums, or a narrower one that is extended to it.
    pub element: Scalar,
    /// How a narrower integer is extended.
    pub is_signed: bool,
    /// In elements, of either sign.
    pub row_step: Extent,
    pub column_step: Extent,
}

/// Writes the product at the builder's block, and leaves the builder where it ends. Panels are fixed allocas in the
/// entry block, of up to a few megabytes. Gives the branches that end its loops, which no other pass can improve.
pub fn emit_gemm(ir: &mut Builder, target: &Target, gemm: &Gemm) -> Vec<Value> {
    let first_new_block = ir.body.blocks.len();
    let mut out = Emitter::new(Builder { body: ir.body, block: ir.block, at: ir.at }, target);
    let gemm = &gemm.upright();
    let plan = BlockedPlan::new(target, gemm);
    let has_rows = out.is_less(Extent::Fixed(0), gemm.rows);
    let has_columns = out.is_less(Extent::Fixed(0), gemm.columns);
    let has_result = out.both(has_rows, has_columns);
    out.only_if(has_result, &mut [], |out, _| {
        let has_depth = out.is_less(Extent::Fixed(0), gemm.depth);
        let is_counted = gemm.alpha.map_or(Truth::Known(true), |alpha| out.is_nonzero(alpha));
        let has_terms = out.both(has_depth, is_counted);
        out.either(has_terms, |out| run_first_case(out, gemm, &plan, &plan.cases), |out| update::scale(out, gemm));
    });
    ir.block = out.ir.block;
    let allocas = out.allocas;
    ir.body[Block::new(0)].insts.splice(0..0, allocas);
    // A loop's header is older than its latch, and every other conditional branch leads to new blocks.
    let latch = |block: Block| {
        let &last = ir.body[block].insts.last()?;
        matches!(ir.body[last].op, Op::Branch([header, _]) if header <= block).then_some(last)
    };
    ir.body.block_ids().skip(first_new_block).filter_map(latch).collect()
}

fn run_first_case(out: &mut Emitter, gemm: &Gemm, plan: &BlockedPlan, cases: &[Case]) {
    let Some((case, later)) = cases.split_first() else { return };
    let applies = holds(out, gemm, &case.bounds);
    let run = |out: &mut Emitter| {
        // The cases exclude each other, so they share their temporaries.
        out.advance_time(1);
        match &case.method {
            BlockedMethod::Tiles(tiles) => tiles::run(out, gemm, plan.arithmetic, tiles),
            BlockedMethod::Dots(dots) => dots::run(out, gemm, plan.arithmetic, dots),
        }
    };
    out.either(applies, run, |out| run_first_case(out, gemm, plan, later));
}

fn holds(out: &mut Emitter, gemm: &Gemm, bounds: &[Bound]) -> Truth {
    bounds.iter().fold(Truth::Known(true), |all, bound| {
        let is_within = out.is_within(gemm.quantity(bound.quantity), bound.least, bound.most);
        out.both(all, is_within)
    })
}

impl Gemm {
    /// The plan in words, a line for each case that is told apart at run time.
    pub fn explain(&self, target: &Target) -> Vec<String> {
        BlockedPlan::new(target, &self.upright()).cases.iter().map(explain::blocked::describe).collect()
    }

    /// A result that is one contiguous row is computed as a column.
    fn upright(&self) -> Self {
        if (self.rows, self.c_column_step) != (Extent::Fixed(1), Extent::Fixed(1)) {
            return *self;
        }
        Self { rows: self.columns, columns: self.rows, a: self.b.transposed(), b: self.a.transposed(), ..*self }
    }

    pub(crate) fn quantity(&self, quantity: Quantity) -> Extent {
        match quantity {
            Quantity::Rows => self.rows,
            Quantity::Columns => self.columns,
            Quantity::Depth => self.depth,
            Quantity::LeftRowStep => self.a.row_step,
            Quantity::LeftColumnStep => self.a.column_step,
            Quantity::RightRowStep => self.b.row_step,
        }
    }
}

impl Factor {
    /// Code that serves both factors takes each as the left one stands: a row is a line of terms.
    fn transposed(self) -> Self {
        Self { row_step: self.column_step, column_step: self.row_step, ..self }
    }

    pub(crate) fn narrow(self) -> Narrow {
        Narrow { element: self.element, is_signed: self.is_signed }
    }

    fn at(self, out: &mut Emitter, row: Extent, column: Extent) -> Value {
        let size = element_bytes(self.element);
        let rows = out.times(row, self.row_step);
        let line = out.stepped(self.address, rows, size);
        let columns = out.times(column, self.column_step);
        out.stepped(line, columns, size)
    }

    /// The part that starts at this row and column.
    fn from(self, out: &mut Emitter, row: Extent, column: Extent) -> Self {
        Self { address: self.at(out, row, column), ..self }
    }

    /// Some neighbouring elements, extended to `element`.
    fn load(self, out: &mut Emitter, address: Value, lanes: u32, element: Scalar) -> Value {
        if (self.element, element) == (Scalar::BFloat, Scalar::Float) {
            // It is the high half of a float.
            let halves =
                Self { element: Scalar::Int(16), is_signed: false, ..self }.load(out, address, lanes, Scalar::Int(32));
            let shift = out.ir.bits(out.ir.ty(halves), 16);
            let bits = out.ir.binary(BinaryOp::Shl, Flags::empty(), halves, shift);
            return out.ir.cast(CastOp::Bitcast, bits, of_lanes(element, lanes));
        }
        let loaded = out.ir.load(of_lanes(self.element, lanes), address, UNALIGNED);
        if self.element == element {
            return loaded;
        }
        out.ir.cast(extension(self.narrow()), loaded, of_lanes(element, lanes))
    }
}

fn of_lanes(element: Scalar, lanes: u32) -> Type {
    if lanes == 1 { Type::Scalar(element) } else { Type::Vector(element, lanes) }
}

/// A scalar in each of `lanes`, of which there may be just one.
fn spread(out: &mut Emitter, scalar: Value, lanes: u32) -> Value {
    if lanes == 1 { scalar } else { out.splat(scalar, lanes) }
}

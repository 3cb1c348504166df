//! Puts a plan into words.

pub mod blocked;

use crate::data::{Matrix, element_bytes};
use crate::kernel::{Formula, Kernel};
use crate::plan::{Band, Method, Panel, Plan, Storage};
use lanec_ir::{Op, Position, Scalar};
use lanec_target::Target;

/// How one matrix expression was compiled, in words.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub at: Position,
    pub expression: String,
    pub plan: Vec<String>,
    pub fused: Vec<String>,
    pub advice: Vec<String>,
    pub flops: u64,
}

pub struct Facts<'a> {
    pub kernel: &'a Kernel,
    pub formula: &'a Formula,
    pub shape: (u32, u32),
    pub element: Scalar,
    pub storage: Storage,
    /// Of a product, before any grouping of its terms.
    pub depth: Option<u32>,
    pub is_reordered: bool,
}

impl Facts<'_> {
    pub fn explanation(&self, at: Position, target: &Target) -> Explanation {
        let ((rows, columns), element) = (self.shape, name(self.element));
        let fused = self.formula.operations.iter().map(|operation| match operation.op {
            Op::Intrinsic(intrinsic) => format!("llvm.{}", intrinsic.name()),
            ref op => op.name().to_owned(),
        });
        let (mut fused, mut plan, mut advice, mut flops) = (fused.collect::<Vec<_>>(), Vec::new(), Vec::new(), 0);
        let expression = match self.kernel {
            Kernel::Product { left, right, plan: product, is_flipped } => {
                let depth = self.depth.unwrap_or(left.columns);
                flops = 2 * u64::from(rows) * u64::from(depth) * u64::from(columns);
                plan.extend(
                    self.is_reordered.then(|| "its chain of products is bracketed anew, for less work".to_owned()),
                );
                plan.extend(
                    is_flipped.then(|| "computed as its transpose, so that registers run along the row".to_owned()),
                );
                if let Some(grouping) = product.arithmetic.grouping {
                    let terms = grouping.terms();
                    let term = name(if grouping.element().is_float() { Scalar::BFloat } else { grouping.term });
                    plan.push(format!("each instruction multiplies groups of {terms} terms, as {term}"));
                }
                plan.extend(product.bands.iter().map(describe));
                if product.storing.starts_from_addend {
                    plan.push("the sums start from the matrix that is added".to_owned());
                }
                if product.storing.in_pieces {
                    plan.push("the update is in plain pieces, which the next call can load at once".to_owned());
                }
                let is_turned = !right.has_contiguous_columns() && !is_flipped;
                fused.extend(is_turned.then(|| "the transpose of the right operand".to_owned()));
                advice = advise(product, right, target);
                format!("multiply {rows}x{depth} by {depth}x{columns}, {}", name(right.element))
            }
            Kernel::Copy(from) if !from.has_contiguous_columns() => {
                plan.push("blocks of whole registers go through a network of shuffles".to_owned());
                format!("transpose {columns}x{rows}, {}", name(from.element))
            }
            Kernel::Copy(from) => {
                let is_snapshot = matches!(self.storage, Storage::Registers | Storage::Stack { .. }) && !from.volatile;
                let reason = "it is copied because a store or a call may change its memory before its last use: \
                              mark the pointers `noalias` (`restrict` in C), or load it later";
                advice.extend(is_snapshot.then(|| reason.to_owned()).filter(|_| from.location.is_some()));
                format!("copy {} elements, {element}", rows * columns)
            }
            Kernel::Sweep => format!("element-wise work on {} elements, {element}", rows * columns),
        };
        plan.push(match self.storage {
            Storage::Registers => "the result stays in registers".to_owned(),
            Storage::Stack { column_step } => {
                format!("the result takes {} bytes of stack", column_step * columns * element_bytes(self.element))
            }
            Storage::Direct => "the result is stored as it is finished".to_owned(),
            Storage::AfterAllLoads => "the result is stored after all loads, since it may overlap an input".to_owned(),
            Storage::Checked => {
                "a run-time check sends the result through the stack if it overlaps an input".to_owned()
            }
        });
        if self.storage == Storage::Checked {
            advice.push("mark the result's pointer `noalias` (`restrict` in C) to drop the overlap check".to_owned());
        }
        Explanation { at, expression, plan, fused, advice, flops }
    }
}

fn name(element: Scalar) -> String {
    match element {
        Scalar::Int(bits) => format!("i{bits}"),
        Scalar::Half => "half".to_owned(),
        Scalar::BFloat => "bfloat".to_owned(),
        Scalar::Float => "float".to_owned(),
        Scalar::Double => "double".to_owned(),
        _ => "ptr".to_owned(),
    }
}

fn describe(band: &Band) -> String {
    let height = band.rows.step;
    let tiles =
        band.columns.iter().map(|tiles| format!("{} of {height}x{}", band.rows.count * tiles.count, tiles.step));
    let tiles = tiles.collect::<Vec<_>>().join(" and ");
    let mut text = format!("rows {} to {}: tiles, {tiles}", band.rows.first, band.rows.end() - 1);
    let (walk, sets) = match &band.method {
        Method::Tile(tile) => {
            text += &format!("; registers of sums: {}", band.registers(band.columns.wide.step) * tile.sets);
            if tile.pack > 1 {
                text += &format!(", each with {} columns", tile.pack);
            }
            if tile.holds_left {
                text += "; the left operand stays in registers";
            }
            (tile.walk, tile.sets)
        }
        Method::Dots(dots) => {
            text += &format!("; dot products of {} terms at a time", dots.width);
            (dots.walk, dots.sets)
        }
    };
    if sets > 1 {
        text += &format!("; {sets} partial sums for each");
    }
    text += &match (walk.trips, walk.before_loop) {
        (0, _) => "; no inner loop".to_owned(),
        (_, 0) => format!("; terms in each trip of the inner loop: {}", walk.unroll),
        (_, before) => format!("; terms in each trip of the inner loop: {}, and {before} before it", walk.unroll),
    };
    text + match band.panel {
        Panel::AsItLies => "",
        Panel::Copied => "; the left operand is copied a panel at a time, to stay in cache",
        Panel::Turned => "; the left operand is transposed a panel at a time",
    }
}

fn advise(plan: &Plan, right: &Matrix, target: &Target) -> Vec<String> {
    let mut advice = Vec::new();
    if !plan.arithmetic.may_fuse && matches!(right.element, Scalar::Float | Scalar::Double) {
        advice
            .push("add `contract` to the multiply (`-ffp-contract=fast` in clang), so that it can use FMA".to_owned());
    }
    let in_flight = u32::from(target.tuning.fma_latency) * u32::from(target.tuning.fma_ports);
    let waits = |band: &Band| band.registers(band.columns.wide.step) < in_flight;
    if !plan.arithmetic.may_reorder && right.rows >= 2 * in_flight && plan.bands.iter().all(waits) {
        advice
            .push("add `reassoc` to the multiply: it has few sums, and each term waits for the one before".to_owned());
    }
    advice
}

//! Finds the stages that the matrix planner does better than a plain nest: products, and transposes.

use crate::Poly;
use crate::stages::{Access, ExprId, Formula, Program, Stage, Var, Work};
use lanec_ir::{CastOp, Op};

/// Past these, a product needs packed panels.
const SMALL_MULTIPLY_ADDS: f64 = 160.0 * 160.0 * 160.0;
const SMALL_ELEMENTS: f64 = 65536.0;
/// A row or a column is repeated by a shuffle, whose mask has an entry for each element.
const REPEATED_ELEMENTS: i64 = 16384;

/// A stage seen as work on column-major matrices, whose rows are contiguous in the target.
#[derive(Debug)]
pub(crate) struct Matrices {
    pub row: Var,
    pub column: Option<Var>,
    /// The stage's other loops.
    pub outer: Vec<Var>,
    /// `None` for a transpose.
    pub product: Option<Product>,
    /// Whether the whole stage can be matrix intrinsics on values of fixed size.
    pub is_small: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub sum: ExprId,
    pub depth: Var,
    /// Varies with the row.
    pub left: ExprId,
    pub right: ExprId,
}

/// How a matrix of fixed size lies in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placing {
    /// With this distance between its columns.
    ByColumns(i64),
    ByRows(i64),
    OneElement,
    /// All columns are the same, with this distance between their elements.
    OneColumn(i64),
    OneRow(i64),
}

impl Placing {
    pub fn of(program: &Program, access: &Access, axes: [Option<Var>; 2]) -> Option<Self> {
        let address = program.address(access);
        let [rows, columns] = axes.map(|var| var.map_or(Some(1), |var| program[var].fixed()));
        let [down, along] = axes.map(|var| var.map_or(Some(0), |var| address.step(var.symbol()).fixed()));
        let (rows, columns) = (rows?, columns?);
        let down = if rows == 1 { 1 } else { down? };
        let along = if columns == 1 { rows.max(1) * down.min(1) } else { along? };
        match (down, along) {
            (0, 0) => Some(Self::OneElement),
            (1, _) if along >= rows => Some(Self::ByColumns(along)),
            _ if (along == 1 || columns == 1) && down >= columns => Some(Self::ByRows(down)),
            _ if rows * columns > REPEATED_ELEMENTS => None,
            (1.., 0) => Some(Self::OneColumn(down)),
            (0, 1..) => Some(Self::OneRow(along)),
            _ => None,
        }
    }
}

/// The load that a factor is, perhaps widened.
pub(crate) fn factor_load(stage: &Stage, factor: ExprId) -> Option<&Access> {
    match &stage[factor].formula {
        Formula::Load(access) if stage[factor].dtype != crate::DType::Bool => Some(access),
        Formula::Map { op: Op::Cast(CastOp::SExt | CastOp::ZExt), args, .. } => {
            factor_load(stage, args[0]).filter(|_| matches!(stage[args[0]].formula, Formula::Load(_)))
        }
        _ => None,
    }
}

impl Product {
    /// The reduction as a product whose result has these rows, with the addresses of its factors.
    pub fn at(program: &Program, stage: &Stage, sum: ExprId, row: Var) -> Option<(Self, [Poly; 2])> {
        let reduce = stage.reduce(sum)?;
        let mut long = reduce.vars.iter().filter(|&&var| !program[var].is(1));
        let (Some(&depth), None) = (long.next(), long.next()) else { return None };
        let [first, second] = stage.factors(reduce)?;
        let [a, b] = [first, second].map(|factor| factor_load(stage, factor).map(|access| program.address(access)));
        let (a, b) = (a?, b?);
        match (a.mentions(row.symbol()), b.mentions(row.symbol())) {
            (true, false) => Some((Self { sum, depth, left: first, right: second }, [a, b])),
            (false, true) => Some((Self { sum, depth, left: second, right: first }, [b, a])),
            _ => None,
        }
    }
}

impl Matrices {
    pub fn find(program: &Program, stage: &Stage) -> Option<Self> {
        let Work::Assign { target, value } = &stage.work else { return None };
        let address = program.address(target);
        let mut outer: Vec<_> = stage.vars.iter().copied().filter(|&var| !program[var].is(1)).collect();
        let row = outer.remove(outer.iter().position(|var| address.step(var.symbol()).is(1))?);
        let longest = |fits: &dyn Fn(Var) -> bool| {
            outer.iter().copied().filter(|&var| fits(var)).max_by_key(|&var| program[var].estimate() as u64)
        };
        let (product, column) = match stage.outer_reductions().next() {
            Some((sum, _)) => {
                let (product, [left, right]) = Product::at(program, stage, sum, row)?;
                (Some(product), longest(&|var| right.mentions(var.symbol()) && !left.mentions(var.symbol())))
            }
            None => {
                let loads: Vec<_> = stage.reads().map(|access| program.address(access)).collect();
                let is_across = |load: &Poly, var: Var| load.step(var.symbol()).is(1) && load.mentions(row.symbol());
                (None, Some(longest(&|var| loads.iter().any(|load| is_across(load, var)))?))
            }
        };
        outer.retain(|&var| Some(var) != column);
        let mut matrices = Self { row, column, outer, product, is_small: false };
        matrices.is_small = matrices.fits_intrinsics(program, stage, target);
        let is_bare_product = product.is_some_and(|product| product.sum == *value) && column.is_some();
        (matrices.is_small || is_bare_product).then_some(matrices)
    }

    pub fn axes(&self) -> [Option<Var>; 2] {
        [Some(self.row), self.column]
    }

    fn fits_intrinsics(&self, program: &Program, stage: &Stage, target: &Access) -> bool {
        let size = |var: Option<Var>| var.map_or(1.0, |var| program[var].fixed().map_or(f64::INFINITY, |x| x as f64));
        let [rows, columns] = self.axes().map(size);
        let most_elements =
            if self.product.is_some() { SMALL_ELEMENTS } else { f64::from(lanec_ir::limits::VECTOR_LANES) };
        let is_plain = |factor: ExprId, axes| {
            let placing = factor_load(stage, factor).and_then(|access| Placing::of(program, access, axes));
            matches!(placing, Some(Placing::ByColumns(_) | Placing::ByRows(_)))
        };
        let fits = |id: ExprId| match &stage[id].formula {
            _ if stage[id].within.is_some() => true,
            _ if stage[id].dtype == crate::DType::Bool => false,
            Formula::Literal(_) => true,
            Formula::Load(access) => Placing::of(program, access, self.axes()).is_some(),
            Formula::Map { op, .. } => !crate::is_math(op),
            Formula::Reduce(_) => Product::at(program, stage, id, self.row).is_some_and(|(product, [left, _])| {
                let depth = size(Some(product.depth));
                rows * columns * depth <= SMALL_MULTIPLY_ADDS
                    && rows.max(columns) * depth <= SMALL_ELEMENTS
                    && self.column.is_none_or(|column| !left.mentions(column.symbol()))
                    && is_plain(product.left, [Some(self.row), Some(product.depth)])
                    && is_plain(product.right, [Some(product.depth), self.column])
            }),
            Formula::Index(_) | Formula::Gather { .. } => false,
        };
        rows * columns <= most_elements
            && matches!(Placing::of(program, target, self.axes()), Some(Placing::ByColumns(_)))
            && stage.ids().all(fits)
    }

    /// In instructions, for the whole stage.
    pub fn cost(&self, program: &Program, stage: &Stage, lanes: f64) -> f64 {
        let rows = program[self.row].estimate();
        let columns = self.column.map_or(1.0, |column| program[column].estimate());
        let is_ragged = rows < 4.0 * lanes && rows % lanes != 0.0 && lanes % rows != 0.0;
        let vectors = (rows / lanes).ceil() * columns * if is_ragged { 1.3 } else { 1.0 };
        let each = self.product.map_or(4.0, |product| program[product.depth].estimate());
        let rest = stage.ids().filter(|&id| stage[id].within.is_none()).count() as f64;
        let setup = if self.is_small { 2.0 } else { 200.0 };
        (vectors * (each + 0.5 * rest) + setup) * program.trips(&self.outer)
    }
}

/// If the variable runs along the rows or the columns of a product, the bytes of the factor that all of them share.
pub(crate) fn shared_factor_bytes(program: &Program, stage: &Stage, var: Var) -> Option<f64> {
    stage.outer_reductions().find_map(|(sum, _)| {
        let (product, [_, shared]) = Product::at(program, stage, sum, var)?;
        let elements = shared.vars().map(|var| program[var].fixed().map_or(f64::INFINITY, |x| x as f64));
        Some(elements.product::<f64>() * stage[product.right].dtype.bytes() as f64)
    })
}

//! Products and transposes, handed whole to the matrix planner.

use super::Emitter;
use super::elements::Point;
use super::writer::vector;
use crate::schedule::{Matrices, Placing, Product, factor_load};
use crate::stages::{Access, ExprId, Formula, Stage, Storage, Var, Work};
use crate::{Mode, Poly};
use lanec_ir::{Flags, Intrinsic, Scalar, Type, Value};
use lanec_matrix::{Extent, Factor, Gemm};

type Axes = [Option<Var>; 2];

impl Emitter<'_> {
    pub(super) fn matrices(&mut self, stage: &Stage, matrices: &Matrices) {
        let Work::Assign { target, value } = &stage.work else { unreachable!("it is an assignment") };
        self.for_all(&matrices.outer, &mut |this| match matrices.product.filter(|_| !matrices.is_small) {
            Some(product) => this.large_product(stage, matrices, product, target),
            None => {
                let value = this.matrix(stage, matrices, *value, &mut vec![None; stage.exprs.len()]);
                this.store_matrix(target, matrices.axes(), value);
            }
        });
    }

    fn size(&self, var: Option<Var>) -> u32 {
        var.map_or(1, |var| self.program[var].constant as u32)
    }

    fn dimensions<const N: usize>(&mut self, sizes: [u32; N]) -> [Value; N] {
        sizes.map(|size| self.ir.bits(Type::I32, size.into()))
    }

    /// Where the access is when its loops begin.
    fn first_address(&mut self, access: &Access) -> Value {
        let offset = self.resolve(&self.program.address(access), &Point::single(1));
        self.ir.address(self.base(access.buffer), &offset, self.program[access.buffer].dtype.bytes())
    }

    fn matrix(&mut self, stage: &Stage, matrices: &Matrices, id: ExprId, known: &mut [Option<Value>]) -> Value {
        if let Some(known) = known[id.index()] {
            return known;
        }
        let dtype = stage[id].dtype;
        let value = match &stage[id].formula {
            &Formula::Literal(bits) => self.ir.bits(vector(dtype.scalar(), 1), bits),
            Formula::Load(access) => self.load_matrix(access, matrices.axes()),
            Formula::Map { op, flags, args } => {
                let args: Vec<_> = args.iter().map(|&arg| self.matrix(stage, matrices, arg, known)).collect();
                self.map(op, *flags, &args, dtype)
            }
            Formula::Reduce(reduce) => {
                let (product, _) = Product::at(&self.program, stage, id, matrices.row).expect("it was checked");
                let (row, depth) = (Some(matrices.row), Some(product.depth));
                let left = self.factor_matrix(stage, product.left, [row, depth]);
                let right = self.factor_matrix(stage, product.right, [depth, matrices.column]);
                let [rows, terms, columns] = [row, depth, matrices.column].map(|var| self.size(var));
                let args = [&[left, right][..], &self.dimensions([rows, terms, columns])].concat();
                // The flag that frees the order of a sum also lets the planner regroup a chain of products.
                let is_computed = |factor| {
                    factor_load(stage, factor)
                        .is_some_and(|x| matches!(self.program[x.buffer].storage, Storage::Temporary(_)))
                };
                let is_link = is_computed(product.left) || is_computed(product.right);
                let flags = match reduce.mode {
                    _ if !dtype.is_float() => Flags::empty(),
                    Mode::Fused if !is_link => Mode::Reordered.flags(),
                    mode => mode.flags(),
                };
                self.ir.raw().intrinsic(
                    Intrinsic::MatrixMultiply,
                    Type::Vector(dtype.scalar(), rows * columns),
                    flags,
                    &args,
                )
            }
            Formula::Index(_) | Formula::Gather { .. } => unreachable!("it was checked"),
        };
        known[id.index()] = Some(value);
        value
    }

    fn factor_matrix(&mut self, stage: &Stage, factor: ExprId, axes: Axes) -> Value {
        let loaded = self.load_matrix(factor_load(stage, factor).expect("it was checked"), axes);
        match &stage[factor].formula {
            Formula::Map { op, flags, .. } => self.map(op, *flags, &[loaded], stage[factor].dtype),
            _ => loaded,
        }
    }

    fn load_matrix(&mut self, access: &Access, axes: Axes) -> Value {
        let [rows, columns] = axes.map(|var| self.size(var));
        let element = self.program[access.buffer].dtype.scalar();
        let address = self.first_address(access);
        let elements = 0..(rows * columns) as i32;
        match Placing::of(&self.program, access, axes).expect("it was checked") {
            Placing::ByColumns(stride) => self.load_columns(address, element, [rows, columns], stride),
            Placing::ByRows(stride) => {
                let stored = self.load_columns(address, element, [columns, rows], stride);
                let args = [&[stored][..], &self.dimensions([columns, rows])].concat();
                let ty = Type::Vector(element, rows * columns);
                self.ir.raw().intrinsic(Intrinsic::MatrixTranspose, ty, Flags::empty(), &args)
            }
            Placing::OneElement => self.ir.load(address, &Poly::ZERO, element, 1),
            Placing::OneColumn(step) => {
                let column = self.load_columns(address, element, [1, rows], step);
                self.ir.raw().permute(column, elements.map(|index| index % rows as i32))
            }
            Placing::OneRow(step) => {
                let row = self.load_columns(address, element, [1, columns], step);
                self.ir.raw().permute(row, elements.map(|index| index / rows as i32))
            }
        }
    }

    fn load_columns(&mut self, address: Value, element: Scalar, [rows, columns]: [u32; 2], stride: i64) -> Value {
        let ty = Type::Vector(element, rows * columns);
        if stride == i64::from(rows) || columns == 1 {
            return self.ir.raw().load(ty, address, lanec_ir::Access::aligned(element.bits() / 8));
        }
        let args = [&[address][..], &self.strided(stride, [rows, columns])].concat();
        self.ir.raw().intrinsic(Intrinsic::MatrixLoad, ty, Flags::empty(), &args)
    }

    /// The arguments that a strided load or store ends in.
    fn strided(&mut self, stride: i64, shape: [u32; 2]) -> [Value; 4] {
        let [rows, columns] = self.dimensions(shape);
        [self.ir.bits(Type::I64, stride as u64), self.ir.bits(Type::I1, 0), rows, columns]
    }

    fn store_matrix(&mut self, target: &Access, axes: Axes, value: Value) {
        let [rows, columns] = axes.map(|var| self.size(var));
        let value = self.ir.splat(value, rows * columns);
        let address = self.first_address(target);
        match Placing::of(&self.program, target, axes) {
            Some(Placing::ByColumns(stride)) if stride != i64::from(rows) => {
                let args = [&[value, address][..], &self.strided(stride, [rows, columns])].concat();
                self.ir.raw().intrinsic(Intrinsic::MatrixStore, Type::Void, Flags::empty(), &args);
            }
            _ => self.ir.store(address, &Poly::ZERO, value),
        }
    }

    fn extent(&mut self, poly: &Poly) -> Extent {
        poly.fixed().map_or_else(|| Extent::Given(self.ir.integer(poly)), Extent::Fixed)
    }

    fn large_product(&mut self, stage: &Stage, matrices: &Matrices, product: Product, target: &Access) {
        let (row, depth) = (matrices.row, product.depth);
        let column = matrices.column.expect("a large product has columns");
        let [a, b] = [(product.left, [row, depth]), (product.right, [depth, column])].map(|(factor, axes)| {
            let access = factor_load(stage, factor).expect("it was checked");
            let dtype = self.program[access.buffer].dtype;
            let [row_step, column_step] = axes.map(|var| self.extent(&self.program.address(access).step(var.symbol())));
            let address = self.first_address(access);
            Factor { address, element: dtype.scalar(), is_signed: dtype.is_signed(), row_step, column_step }
        });
        let dtype = stage[product.sum].dtype;
        let is_free = dtype.is_float() && stage.reduce(product.sum).is_some_and(|sum| sum.mode != Mode::Strict);
        let [rows, columns, depth] = [row, column, depth].map(|var| self.extent(&self.program[var].clone()));
        let gemm = Gemm {
            element: dtype.scalar(),
            flags: if is_free { Mode::Reordered.flags() } else { Flags::empty() },
            rows,
            columns,
            depth,
            a,
            b,
            c: self.first_address(target),
            c_column_step: self.extent(&self.program.address(target).step(column.symbol())),
            alpha: None,
            beta: None,
        };
        let mut ir = self.ir.raw();
        let latches = lanec_matrix::emit_gemm(&mut ir, self.target, &gemm);
        self.ir.block = ir.block;
        self.ir.latches.extend(latches);
    }
}

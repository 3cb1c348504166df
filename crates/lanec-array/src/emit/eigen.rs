//! The symmetric eigenproblem, by Jacobi's rotations.
//!
//! Every matrix takes the same path, which suits the lanes. One that has converged is turned by zero from then on,
//! so its result doesn't depend on its neighbours.

use super::Emitter;
use super::factor::{Job, Math};
use super::table::Table;
use super::writer::vector;
use crate::{DType, Poly};
use lanec_ir::{BinaryOp, FloatPredicate, Intrinsic, Op, Scalar, Type, Value};

const FIRST: &Poly = &Poly::ZERO;
/// Convergence is quadratic, and ten sweeps are usual.
const MAX_SWEEPS: i64 = 64;

/// The matrix as it is being turned, and the rotations so far, whose rows become the eigenvectors.
#[derive(Clone, Copy)]
struct Problem<'a> {
    math: Math,
    size: &'a Poly,
    a: Table,
    vectors: Option<Table>,
}

impl Emitter<'_> {
    /// Gives where it has failed.
    pub(super) fn eigen(&mut self, job: &mut Job) -> Value {
        let (math, size) = (job.math, &job.rows);
        let a = self.read(job.context, &job.factor.operands[0], math.wide());
        let vectors = job.factor.results.get(1).map(|_| self.identity(math, size, size));
        let problem = Problem { math, size, a, vectors };
        let scale = self.normalise(problem);

        let no_sweeps = self.ir.bits(Type::I64, 0);
        let region = self.ir.open(None);
        let carried = self.ir.carry(&region, &[no_sweeps]);
        let none = self.ir.bits(vector(Scalar::Int(1), self.batch.lanes), 0);
        let has_turned = self.fold_pairs(size, vec![none], &mut |this, p, q, has_turned| {
            let turns = this.rotate(problem, p, q);
            vec![this.ir.binary(BinaryOp::Or, has_turned[0], turns)]
        })[0];
        let sweeps = self.ir.step(carried[0], 1);
        let has_time = self.ir.is_less(&sweeps.into(), &Poly::new(MAX_SWEEPS));
        let has_work = self.ir.any(has_turned);
        let again = self.ir.binary(BinaryOp::And, has_time, has_work);
        self.ir.close_loop(region, again, &carried, &[], &[sweeps]);

        let values = self.table(size, &Poly::ONE, math.narrow());
        self.each(FIRST..size, false, &mut |this, index| {
            let entry = this.entry(a, index, index);
            let value = this.ir.binary(BinaryOp::FMul, entry, scale);
            this.set_entry(values, index, FIRST, value);
        });
        self.sort(size, values, vectors);
        self.write(values, &job.factor.results[0], false);
        if let Some(vectors) = vectors {
            self.write(vectors, &job.factor.results[1].transposed(), false);
        }
        has_turned
    }

    /// Over all `p < q`.
    fn fold_pairs(
        &mut self,
        size: &Poly,
        state: Vec<Value>,
        pair: &mut impl FnMut(&mut Self, &Poly, &Poly, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        self.fold(FIRST..size, 1, state, &mut |this, p, state| {
            this.fold(&(p + 1)..size, 1, state, &mut |this, q, state| pair(this, p, q, state))
        })
    }

    /// Copies the lower triangle to the upper, and scales so that no square overflows. Gives the divisor.
    fn normalise(&mut self, Problem { math, size, a, .. }: Problem) -> Value {
        let zero = math.numbers(self, 0.0);
        let largest = self.fold(FIRST..size, 1, vec![zero], &mut |this, row, largest| {
            this.fold(FIRST..&(row + 1), 1, largest, &mut |this, column, largest| {
                let entry = this.entry(a, row, column);
                vec![math.largest(this, largest[0], entry)]
            })
        })[0];
        // A power of two changes no digit.
        let bits = Scalar::Int(math.dtype.scalar().bits() as u16);
        let exponent_mask = self.ir.bits(Type::Scalar(bits), math.dtype.bits_of(f64::INFINITY));
        let bitcast = Op::Cast(lanec_ir::CastOp::Bitcast);
        let raw = self.ir.lanewise(bitcast.clone(), Default::default(), &[largest], bits);
        let exponent = self.ir.binary(BinaryOp::And, raw, exponent_mask);
        let power = self.ir.lanewise(bitcast, Default::default(), &[exponent], math.dtype.scalar());
        let is_subnormal = math.test(self, FloatPredicate::Oeq, power, 0.0);
        let scale = self.ir.select(is_subnormal, largest, power);
        let scale = math.nonzero(self, scale);
        self.each(FIRST..size, false, &mut |this, row| {
            this.each(FIRST..&(row + 1), false, &mut |this, column| {
                let entry = this.entry(a, row, column);
                let scaled = this.ir.binary(BinaryOp::FDiv, entry, scale);
                this.set_entry(a, row, column, scaled);
                this.set_entry(a, column, row, scaled);
            });
        });
        scale
    }

    /// Turns in the plane of two axes so that their coupling vanishes. Gives where it wasn't negligible already.
    fn rotate(&mut self, Problem { math, size, a, vectors }: Problem, p: &Poly, q: &Poly) -> Value {
        let [first, second, coupling] = [(p, p), (q, q), (p, q)].map(|(row, column)| self.entry(a, row, column));
        let epsilon = if math.dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let [relative, floor, half, one, zero] =
            [epsilon.powi(2) / 16.0, epsilon.powi(4), 0.5, 1.0, 0.0].map(|number| math.number(self, number));
        let square = self.ir.binary(BinaryOp::FMul, coupling, coupling);
        let product = self.ir.binary(BinaryOp::FMul, first, second);
        let product = self.ir.intrinsic(Intrinsic::FAbs, &[product]);
        let negligible = math.plus_product(self, floor, product, relative);
        let turns = self.ir.compare(Op::FCmp(FloatPredicate::Ugt), square, negligible);
        let any = self.ir.any(turns);
        self.only_if(any, &mut |this| {
            let gap = this.ir.binary(BinaryOp::FSub, second, first);
            let gap = this.ir.binary(BinaryOp::FMul, gap, half);
            let radius = math.plus_product(this, square, gap, gap);
            let radius = this.ir.intrinsic(Intrinsic::Sqrt, &[radius]);
            let radius = this.ir.intrinsic(Intrinsic::CopySign, &[radius, gap]);
            let adjacent = this.ir.binary(BinaryOp::FAdd, gap, radius);
            let tangent = this.ir.binary(BinaryOp::FDiv, coupling, adjacent);
            let tangent = this.ir.select(turns, tangent, zero);
            let secant = math.plus_product(this, one, tangent, tangent);
            let secant = this.ir.intrinsic(Intrinsic::Sqrt, &[secant]);
            let [cosine, sine] = [one, tangent].map(|side| this.ir.binary(BinaryOp::FDiv, side, secant));

            let tables: Vec<_> = std::iter::once(a).chain(vectors).map(|table| (table, FIRST)).collect();
            this.strips(&tables, &mut |this, strip| {
                for column in strip {
                    let [x, y] = [p, q].map(|row| this.cell(row, column));
                    let [own_x, own_y] = [x, y].map(|cell| this.ir.binary(BinaryOp::FMul, cell, cosine));
                    let turned = [math.less_product(this, own_x, sine, y), math.plus_product(this, own_y, sine, x)];
                    this.set_cell(p, column, turned[0]);
                    this.set_cell(q, column, turned[1]);
                }
            });
            // By symmetry the columns are the rows, apart from where they cross.
            this.each(FIRST..size, false, &mut |this, other| {
                for turned in [p, q] {
                    let entry = this.entry(a, turned, other);
                    this.set_entry(a, other, turned, entry);
                }
            });
            let first = math.less_product(this, first, tangent, coupling);
            let second = math.plus_product(this, second, tangent, coupling);
            let left = this.ir.select(turns, zero, coupling);
            for (row, column, entry) in [(p, p, first), (q, q, second), (p, q, left), (q, p, left)] {
                this.set_entry(a, row, column, entry);
            }
        });
        turns
    }

    fn sort(&mut self, size: &Poly, values: Table, vectors: Option<Table>) {
        let tables: Vec<_> = std::iter::once(values).chain(vectors).map(|table| (table, FIRST)).collect();
        self.fold_pairs(size, Vec::new(), &mut |this, p, q, state| {
            let [first, second] = [p, q].map(|row| this.entry(values, row, FIRST));
            let is_reversed = this.ir.compare(Op::FCmp(FloatPredicate::Ogt), first, second);
            this.strips(&tables, &mut |this, strip| {
                for column in strip {
                    let [x, y] = [p, q].map(|row| this.cell(row, column));
                    for (row, [new, old]) in [(p, [y, x]), (q, [x, y])] {
                        let cell = this.ir.select(is_reversed, new, old);
                        this.set_cell(row, column, cell);
                    }
                }
            });
            state
        });
    }
}

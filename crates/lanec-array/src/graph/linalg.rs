//! Linear algebra on the last two axes. All others are a batch.

use super::{Binary, Graph, Node, Operation, Outcome, Reduction, Unary};
use crate::{DType, Extent, FailureKind, Poly};
use lanec_ir::{CastOp, Op};

/// The half of a matrix that is read, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// A number is that of the check that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Factorisation {
    /// A and B give X.
    Solve(usize),
    /// A gives the pivots of its elimination, each negated if it exchanged two rows.
    Pivots,
    /// A and B give X.
    Substitute(Triangle, usize),
    /// A's lower triangle gives L.
    Cholesky(usize),
    /// A gives Q and R.
    Qr,
    /// A's lower triangle gives the ascending eigenvalues and their vectors.
    Eigen(usize),
    /// As `Eigen`, without the vectors.
    Eigenvalues(usize),
}

impl Graph {
    /// The batch's shape, the rows and the columns.
    fn matrices(&self, node: Node, verb: &str) -> Outcome<(Vec<Extent>, Extent, Extent)> {
        match self.shape(node) {
            [batch @ .., rows, columns] => Ok((batch.to_vec(), rows.clone(), columns.clone())),
            _ => Err(format!("can't {verb} {}: it has fewer than two axes", self.describe(node))),
        }
    }

    pub(super) fn square_matrices(&self, node: Node, verb: &str) -> Outcome<(Vec<Extent>, Extent)> {
        let (batch, rows, columns) = self.matrices(node, verb)?;
        if rows != columns {
            return Err(format!("can't {verb} {}: its matrices aren't square", self.describe(node)));
        }
        Ok((batch, rows))
    }

    /// `results` are the shapes that follow the batch's. It stays in its loop, since it must not fail without a trip.
    fn factor<const N: usize>(&mut self, kind: Factorisation, args: &[Node], results: [&[Extent]; N]) -> [Node; N] {
        let dtype = self.dtype(args[0]);
        let batch = self.shape(args[0])[..self.rank(args[0]) - 2].to_vec();
        let whole = self.add_in(self.open_loop, Operation::Factor(kind, self.mode), args, dtype, &batch);
        std::array::from_fn(|part| self.add(Operation::Part(part), &[whole], dtype, &[&batch, results[part]].concat()))
    }

    /// The identity matrix.
    pub fn eye(&mut self, dtype: DType, size: &Extent) -> Outcome {
        let shape = [size.clone(), size.clone()];
        self.check_shape(&shape)?;
        let offset = self.add(Operation::Index(&Poly::axis(0) - &Poly::axis(1)), &[], DType::I32, &shape);
        let is_diagonal = self.with_number(Binary::Equal, offset, 0.0);
        let [one, zero] = [1.0, 0.0].map(|x| self.add(Operation::Literal(dtype.bits_of(x)), &[], dtype, &shape));
        Ok(self.choose(is_diagonal, one, zero))
    }

    /// X such that A X = B, by elimination with partial pivoting. A B with one axis is a vector.
    pub fn solve(&mut self, a: Node, b: Node) -> Outcome {
        self.solve_by(Factorisation::Solve, a, b)
    }

    /// As [`Graph::solve`], where A is one triangle of `a`.
    pub fn solve_triangular(&mut self, a: Node, b: Node, triangle: Triangle) -> Outcome {
        self.solve_by(|check| Factorisation::Substitute(triangle, check), a, b)
    }

    fn solve_by(&mut self, kind: impl FnOnce(usize) -> Factorisation, a: Node, b: Node) -> Outcome {
        self.check_float(a, "solve with")?;
        self.common_dtype(&[a, b])?;
        let (a_batch, size) = self.square_matrices(a, "solve with")?;
        let is_vector = self.rank(b) == 1;
        let right = if is_vector { self.insert_axis(b, 1)? } else { b };
        let (b_batch, rows, columns) = self.matrices(right, "solve for")?;
        if rows != size {
            return Err(format!(
                "can't solve {} for {}: their rows differ in number",
                self.describe(a),
                self.describe(b)
            ));
        }
        let batch = self.common_shape(&[&a_batch, &b_batch])?;
        let shape = [size.clone(), columns];
        let a = self.broadcast_to(a, &[&batch[..], &[size.clone(), size.clone()]].concat())?;
        let right = self.broadcast_to(right, &[&batch[..], &shape].concat())?;
        let check = self.add_check(FailureKind::Singular, &batch);
        let [x] = self.factor(kind(check), &[a, right], [&shape]);
        if is_vector { self.reshape(x, &[batch, vec![size]].concat()) } else { Ok(x) }
    }

    pub fn inverse(&mut self, a: Node) -> Outcome {
        self.check_float(a, "invert")?;
        let (_, size) = self.square_matrices(a, "invert")?;
        let identity = self.eye(self.dtype(a), &size)?;
        self.solve(a, identity)
    }

    /// The pivots of an elimination, along the last axis, with signs such that their product is the determinant.
    pub fn pivots(&mut self, a: Node) -> Outcome {
        self.check_float(a, "take the determinant of")?;
        let (_, size) = self.square_matrices(a, "take the determinant of")?;
        Ok(self.factor(Factorisation::Pivots, &[a], [&[size]])[0])
    }

    /// It overflows only if the result does: the pivots' exponents are summed apart from their product.
    pub fn determinant(&mut self, a: Node) -> Outcome {
        let pivots = self.pivots(a)?;
        let batch_rank = self.rank(pivots) - 1;
        let is_small = self.shape(pivots)[batch_rank].fixed().is_some_and(|size| size <= 64);
        let dtype = if is_small { self.dtype(a) } else { DType::F64 };
        let (fraction_bits, bias) = if dtype == DType::F32 { (23.0, 127.0) } else { (52.0, 1023.0) };
        let power_of_two = |graph: &mut Self, exponent: Node| -> Outcome {
            let biased = graph.with_number(Binary::Add, exponent, bias);
            let places = graph.like(biased, fraction_bits);
            let bits = graph.binary(Binary::ShiftLeft, biased, places)?;
            Ok(graph.map(Op::Cast(CastOp::Bitcast), &[bits], dtype))
        };
        let clamped = |graph: &mut Self, exponent: Node| {
            let at_least = graph.with_number(Binary::Maximum, exponent, 1.0 - bias);
            graph.with_number(Binary::Minimum, at_least, bias - 1.0)
        };

        let pivots = self.cast(pivots, dtype);
        let sizes = self.unary(Unary::Abs, pivots)?;
        let bits = self.bits(sizes);
        let places = self.like(bits, fraction_bits);
        let biased = self.binary(Binary::ShiftRight, bits, places)?;
        let exponents = self.with_number(Binary::Subtract, biased, bias);
        let exponents = clamped(self, exponents);
        let negated = self.unary(Unary::Negate, exponents)?;
        let scales = power_of_two(self, negated)?;
        let fractions = self.plain(Binary::Multiply, pivots, scales);

        let mut product = self.reduce_last(Reduction::Product, fractions, batch_rank);
        let mut rest = self.reduce_last(Reduction::Sum, exponents, batch_rank);
        for _ in 0..2 {
            let step = clamped(self, rest);
            let scale = power_of_two(self, step)?;
            // Without flags, so that the two scales are never multiplied first.
            let op = Operation::Map(Binary::Multiply.instruction(dtype).expect("floats have it"), Default::default());
            let shape = self.shape(product).to_vec();
            product = self.add(op, &[product, scale], dtype, &shape);
            rest = self.plain(Binary::Subtract, rest, step);
        }
        Ok(self.cast(product, self.dtype(a)))
    }

    /// The lower triangular L with L Lᵀ = A. Only A's lower triangle is read.
    pub fn cholesky(&mut self, a: Node) -> Outcome {
        self.check_float(a, "factorise")?;
        let (batch, size) = self.square_matrices(a, "factorise")?;
        let check = self.add_check(FailureKind::NotPositiveDefinite, &batch);
        Ok(self.factor(Factorisation::Cholesky(check), &[a], [&[size.clone(), size]])[0])
    }

    /// Q and R by Householder reflections, with LAPACK's signs. Q is square if `is_complete` or if A is wide.
    pub fn qr(&mut self, a: Node, is_complete: bool) -> Outcome<[Node; 2]> {
        self.check_float(a, "factorise")?;
        let (_, rows, columns) = self.matrices(a, "factorise")?;
        let is_tall = self.is_tall(a, &rows, &columns)?;
        let inner = if is_tall && !is_complete { columns.clone() } else { rows.clone() };
        Ok(self.factor(Factorisation::Qr, &[a], [&[rows, inner.clone()], &[inner, columns]]))
    }

    /// Where it isn't known, each call must have at least as many rows as columns.
    fn is_tall(&mut self, a: Node, rows: &Extent, columns: &Extent) -> Outcome<bool> {
        let excess = rows - columns;
        if excess.fixed().is_some_and(|excess| excess < 0) {
            return Ok(false);
        }
        self.require(excess, |graph| format!("{} must have no more columns than rows", graph.describe(a)))?;
        Ok(true)
    }

    /// The X that brings A X nearest to B; for a wide A, the shortest. A must have full rank.
    pub fn least_squares(&mut self, a: Node, b: Node) -> Outcome {
        let (_, rows, columns) = self.matrices(a, "solve with")?;
        let is_vector = self.rank(b) == 1;
        let right = if is_vector { self.insert_axis(b, 1)? } else { b };
        if self.matrices(right, "solve for")?.1 != rows {
            return Err(format!(
                "can't solve {} for {}: their rows differ in number",
                self.describe(a),
                self.describe(b)
            ));
        }
        let x = if self.is_tall(a, &rows, &columns)? {
            let [q, r] = self.qr(a, false)?;
            let q = self.transpose(q)?;
            let projected = self.matmul(q, right)?;
            self.solve_triangular(r, projected, Triangle::Upper)?
        } else {
            let tall = self.transpose(a)?;
            let [q, r] = self.qr(tall, false)?;
            let r = self.transpose(r)?;
            let weights = self.solve_triangular(r, right, Triangle::Lower)?;
            self.matmul(q, weights)?
        };
        let shape = self.shape(x)[..self.rank(x) - usize::from(is_vector)].to_vec();
        self.reshape(x, &shape)
    }

    /// The ascending eigenvalues of a symmetric matrix, and their vectors as columns. Only the lower triangle is read.
    pub fn eigh(&mut self, a: Node) -> Outcome<[Node; 2]> {
        self.check_float(a, "take the eigenvalues of")?;
        let (batch, size) = self.square_matrices(a, "take the eigenvalues of")?;
        let check = self.add_check(FailureKind::NoConvergence, &batch);
        Ok(self.factor(Factorisation::Eigen(check), &[a], [std::slice::from_ref(&size), &[size.clone(), size.clone()]]))
    }

    /// As [`Graph::eigh`], without the vectors.
    pub fn eigvalsh(&mut self, a: Node) -> Outcome {
        self.check_float(a, "take the eigenvalues of")?;
        let (batch, size) = self.square_matrices(a, "take the eigenvalues of")?;
        let check = self.add_check(FailureKind::NoConvergence, &batch);
        Ok(self.factor(Factorisation::Eigenvalues(check), &[a], [&[size]])[0])
    }
}

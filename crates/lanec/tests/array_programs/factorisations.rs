//! LAPACK's tests: each residual, in units of the rounding error that the matrix's size and norm allow, is small.

use crate::harness::Case;
use crate::tensor::{Random, Tensor};
use lanec::Compiler;
use lanec::graph::{DType, Extent, Failure, FailureKind, Graph, Layout, Node, Triangle};

/// LAPACK's own.
const THRESHOLD: f64 = 30.0;

type Matrix = Vec<Vec<f64>>;

fn matrix(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> f64) -> Matrix {
    (0..rows).map(|row| (0..columns).map(|column| element(row, column)).collect()).collect()
}

fn identity(size: usize) -> Matrix {
    matrix(size, size, |row, column| f64::from(row == column))
}

fn transposed(a: &Matrix) -> Matrix {
    matrix(a[0].len(), a.len(), |row, column| a[column][row])
}

fn times(a: &Matrix, b: &Matrix) -> Matrix {
    matrix(a.len(), b[0].len(), |row, column| (0..b.len()).map(|k| a[row][k] * b[k][column]).sum())
}

fn norm(a: &Matrix) -> f64 {
    assert!(a.iter().flatten().all(|element| element.is_finite()));
    (0..a[0].len()).map(|column| a.iter().map(|row| row[column].abs()).sum()).fold(0.0, f64::max)
}

fn distance(a: &Matrix, b: &Matrix) -> f64 {
    norm(&matrix(a.len(), a[0].len(), |row, column| a[row][column] - b[row][column]))
}

/// One size, type and batch, which is a single matrix if `None`.
struct Trial {
    random: Random,
    dtype: DType,
    size: usize,
    batch: Option<usize>,
}

impl Trial {
    fn epsilon(&self) -> f64 {
        if self.dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
    }

    fn assert_small(&self, what: &str, residual: f64, scale: f64) {
        let ratio = residual / scale / (self.size as f64 * self.epsilon());
        assert!(
            residual == 0.0 || ratio < THRESHOLD,
            "{what}: {ratio} for {} {} {:?}",
            self.dtype,
            self.size,
            self.batch
        );
    }

    fn rounded(&self, a: Matrix) -> Matrix {
        let round = |x: f64| if self.dtype == DType::F32 { f64::from(x as f32) } else { x };
        matrix(a.len(), a[0].len(), |row, column| round(a[row][column]))
    }

    fn orthogonal(&mut self, size: usize) -> Matrix {
        let v: Vec<_> = (0..size).map(|_| self.random.unit()).collect();
        let square: f64 = v.iter().map(|x| x * x).sum();
        let order = self.random.order(size);
        matrix(size, size, |row, column| f64::from(order[row] == column) - 2.0 * v[order[row]] * v[column] / square)
    }

    /// With a chosen condition, up to a hundredth of what the type can bear, and a norm that may be tiny or huge.
    fn matrices(&mut self, rows: usize, columns: usize, is_symmetric: bool) -> Vec<Matrix> {
        let count = self.batch.unwrap_or(1);
        let mut one = |_| {
            let condition = self.random.pick(&[2.0, self.epsilon().sqrt().recip(), 0.01 / self.epsilon()]);
            let huge = if self.dtype == DType::F32 { 1e24 } else { 1e200 };
            let scale = self.random.pick(&[1.0, 1.0, huge, 1.0 / huge]);
            let value = |index: usize| scale * condition.powf(-(index as f64) / rows.min(columns) as f64);
            let diagonal = matrix(rows, columns, |row, column| if row == column { value(row) } else { 0.0 });
            let left = self.orthogonal(rows);
            let right = if is_symmetric { transposed(&left) } else { self.orthogonal(columns) };
            let a = times(&times(&left, &diagonal), &right);
            self.rounded(matrix(rows, columns, |i, j| if is_symmetric { a[i.max(j)][i.min(j)] } else { a[i][j] }))
        };
        (0..count).map(&mut one).collect()
    }

    fn right_sides(&mut self, rows: usize) -> Vec<Matrix> {
        let columns = self.random.pick(&[1, 1, 3, 10]);
        let plain: Vec<_> =
            (0..self.batch.unwrap_or(1)).map(|_| matrix(rows, columns, |_, _| self.random.unit())).collect();
        plain.into_iter().map(|b| self.rounded(b)).collect()
    }

    /// Gives each result's matrices. One with fewer axes is a row.
    fn try_run(
        &mut self,
        inputs: &[&[Matrix]],
        build: impl FnOnce(&mut Graph, &[Node]) -> Vec<Node>,
    ) -> Result<Vec<Vec<Matrix>>, Box<Failure>> {
        let mut case = Case::default();
        let names_batch = self.random.one_in(3);
        let names_size = self.random.one_in(6);
        let mut nodes = Vec::new();
        for matrices in inputs {
            let sides = [matrices[0].len(), matrices[0][0].len()];
            let shape: Vec<_> = self.batch.into_iter().chain(sides).collect();
            let extent = |(axis, &size): (usize, &usize)| match axis + 2 < shape.len() {
                true if names_batch => case.named(size),
                false if names_size && sides[0] >= inputs[0][0][0].len() && size == self.size => case.named(size),
                _ => size.into(),
            };
            let extents: Vec<Extent> = shape.iter().enumerate().map(extent).collect();
            let tensor = Tensor { shape, data: matrices.iter().flatten().flatten().copied().collect() };
            let layout = case.layout(&mut self.random, &extents);
            nodes.push(case.input(self.dtype, &extents, layout, &tensor));
        }
        for result in build(&mut case.graph, &nodes) {
            case.output(result, Layout::RowMajor);
        }
        let split = |tensor: &Tensor| {
            let own = &tensor.shape[usize::from(self.batch.is_some())..];
            let rows = |matrix: &[f64]| matrix.chunks(*own.last().unwrap_or(&1)).map(<[f64]>::to_vec).collect();
            tensor.data.chunks(own.iter().product()).map(rows).collect()
        };
        Ok(case.run(&Compiler::new())?[inputs.len()..].iter().map(split).collect())
    }

    fn run(&mut self, inputs: &[&[Matrix]], build: impl FnOnce(&mut Graph, &[Node]) -> Vec<Node>) -> Vec<Vec<Matrix>> {
        self.try_run(inputs, build).unwrap()
    }
}

fn trials(seed: u64) -> impl Iterator<Item = Trial> {
    let seed = seed + std::env::var("LANEC_ARRAY_SEED").map_or(0, |seed| 1000 * seed.parse::<u64>().unwrap());
    let mut random = Random(seed);
    let is_even = seed.is_multiple_of(2);
    let sizes =
        [(1, is_even), (2, true), (3, true), (4, is_even), (6, true), (9, false), (15, is_even), (32, !is_even)]
            .into_iter();
    sizes.map(move |(size, is_batch)| Trial {
        dtype: random.pick(&[DType::F32, DType::F64]),
        size,
        batch: is_batch.then(|| if size > 9 { 3 } else { random.pick(&[5, 21]) }),
        random: Random(random.below(1 << 30) as u64),
    })
}

#[test]
fn solutions_and_inverses() {
    for mut trial in trials(1) {
        let a = trial.matrices(trial.size, trial.size, false);
        let b = trial.right_sides(trial.size);
        let results =
            trial.run(&[&a, &b], |graph, x| vec![graph.solve(x[0], x[1]).unwrap(), graph.inverse(x[0]).unwrap()]);
        for (index, a) in a.iter().enumerate() {
            let (x, inverse) = (&results[0][index], &results[1][index]);
            trial.assert_small("solve", distance(&times(a, x), &b[index]), norm(a) * norm(x));
            trial.assert_small("inverse", distance(&times(a, inverse), &identity(trial.size)), norm(a) * norm(inverse));
        }
    }
}

#[test]
fn cholesky_factors_and_triangular_solutions() {
    for mut trial in trials(2) {
        let size = trial.size;
        let a = trial.matrices(size, size, true);
        let lower: Vec<_> =
            a.iter().map(|a| matrix(size, size, |i, j| if j > i { f64::NAN } else { a[i][j] })).collect();
        let b = trial.right_sides(size);
        let results = trial.run(&[&lower, &b], |graph, x| {
            let l = graph.cholesky(x[0]).unwrap();
            let u = graph.transpose(l).unwrap();
            let solved =
                [(l, Triangle::Lower), (u, Triangle::Upper)].map(|(a, half)| graph.solve_triangular(a, x[1], half));
            [Ok(l)].into_iter().chain(solved).map(Result::unwrap).collect()
        });
        for (index, a) in a.iter().enumerate() {
            let l = &results[0][index];
            assert!((0..size).all(|row| l[row][row] > 0.0 && l[row][row + 1..].iter().all(|&x| x == 0.0)));
            trial.assert_small("cholesky", distance(&times(l, &transposed(l)), a), norm(a));
            for (triangle, x) in [(l, &results[1][index]), (&transposed(l), &results[2][index])] {
                trial.assert_small("substitution", distance(&times(triangle, x), &b[index]), norm(triangle) * norm(x));
            }
        }
    }
}

#[test]
fn qr_factors_and_least_squares() {
    for mut trial in trials(3) {
        let (rows, columns) = (trial.size, trial.random.pick(&[trial.size, trial.size.div_ceil(2), trial.size + 2]));
        let is_complete = trial.random.one_in(3);
        let a = trial.matrices(rows, columns, false);
        let b = trial.right_sides(rows);
        let results = trial.run(&[&a, &b], |graph, x| {
            [&graph.qr(x[0], is_complete).unwrap()[..], &[graph.least_squares(x[0], x[1]).unwrap()]].concat()
        });
        for (index, a) in a.iter().enumerate() {
            let [q, r, x] = [0, 1, 2].map(|part| &results[part][index]);
            assert!(r.iter().enumerate().all(|(row, entries)| entries.iter().take(row).all(|&x| x == 0.0)));
            trial.assert_small("QR", distance(&times(q, r), a), norm(a));
            trial.assert_small("QᵀQ", distance(&times(&transposed(q), q), &identity(r.len())), 1.0);
            // The residual is at right angles to A's columns.
            let unit = transposed(&matrix(rows, columns, |row, column| a[row][column] / norm(a)));
            let leftover = distance(&times(&unit, &times(a, x)), &times(&unit, &b[index]));
            trial.assert_small("least squares", leftover, norm(a) * norm(x) + norm(&b[index]));
        }
    }
}

#[test]
fn eigenvalues_and_their_vectors() {
    for mut trial in trials(4) {
        let size = trial.size;
        let mut a = trial.matrices(size, size, true);
        // Indefinite, with zeros and equal eigenvalues.
        a[0] = matrix(size, size, |row, column| f64::from((row + column) % 3 == 1));
        let lower: Vec<_> =
            a.iter().map(|a| matrix(size, size, |i, j| if j > i { f64::NAN } else { a[i][j] })).collect();
        let results = trial
            .run(&[&lower], |graph, x| [&graph.eigh(x[0]).unwrap()[..], &[graph.eigvalsh(x[0]).unwrap()]].concat());
        for (index, a) in a.iter().enumerate() {
            let (values, vectors) = (&results[0][index][0], &results[1][index]);
            assert!(values.is_sorted() && *values == results[2][index][0]);
            let scaled = matrix(size, size, |row, column| vectors[row][column] * values[column]);
            trial.assert_small("V Λ Vᵀ", distance(&times(&scaled, &transposed(vectors)), a), norm(a));
            trial.assert_small("VᵀV", distance(&times(&transposed(vectors), vectors), &identity(size)), 1.0);
        }
    }
}

#[test]
fn determinants_survive_pivots_whose_running_product_overflows() {
    for mut trial in trials(5) {
        let size = trial.size;
        let huge = if trial.dtype == DType::F32 { 2f64.powi(100) } else { 2f64.powi(900) };
        let mut expected = Vec::new();
        let mut one = |number: usize| {
            let scale = |column: usize| huge.powi(i32::from(column < size / 2) - i32::from(column >= size.div_ceil(2)));
            let diagonal: Vec<_> = (0..size)
                .map(|row| if (number, row) == (1, 0) { 0.0 } else { trial.random.pick(&[-1.0, 2.0]) })
                .collect();
            let order = trial.random.order(size);
            let inversions: usize = (0..size).map(|row| order[..row].iter().filter(|&&x| x > order[row]).count()).sum();
            expected.push(diagonal.iter().product::<f64>() * if inversions % 2 == 1 { -1.0 } else { 1.0 });
            matrix(size, size, |row, column| match order[row].cmp(&column) {
                std::cmp::Ordering::Less => scale(column),
                std::cmp::Ordering::Equal => scale(column) * diagonal[column],
                std::cmp::Ordering::Greater => 0.0,
            })
        };
        let a: Vec<_> = (0..trial.batch.unwrap_or(1)).map(&mut one).collect();
        let results = trial.run(&[&a], |graph, x| vec![graph.determinant(x[0]).unwrap()]);
        assert_eq!(results[0].iter().map(|found| found[0][0]).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_first_bad_matrix_is_reported_with_its_index() {
    type Build = fn(&mut Graph, Node) -> Node;
    let kinds: [(FailureKind, f64, Build); 3] = [
        (FailureKind::Singular, 0.0, |graph, a| graph.inverse(a).unwrap()),
        (FailureKind::NotPositiveDefinite, -1.0, |graph, a| graph.cholesky(a).unwrap()),
        (FailureKind::NoConvergence, f64::NAN, |graph, a| graph.eigvalsh(a).unwrap()),
    ];
    for mut trial in trials(6).filter(|trial| (2..=9).contains(&trial.size)) {
        for (kind, entry, build) in kinds.clone() {
            let mut a = vec![identity(trial.size); trial.batch.unwrap_or(1)];
            let first = trial.random.below(a.len());
            for bad in [first, a.len() - 1] {
                let place = trial.random.below(trial.size);
                a[bad][place][place] = entry;
            }
            let failure = trial.try_run(&[&a], |graph, x| vec![build(graph, x[0])]).unwrap_err();
            assert_eq!((failure.kind, failure.index), (kind, trial.batch.map(|_| first).into_iter().collect()));
        }
    }
}

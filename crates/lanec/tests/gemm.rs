//! `Gemm` against plain loops, on whole numbers so that no order of sums can differ.

use lanec::{Compiler, Element, ErrorKind, Gemm};
use std::ops::{Add, Mul};

struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % end
    }

    fn small<T: From<i8>>(&mut self) -> T {
        T::from(self.below(5) as i8 - 2)
    }
}

fn compare<T: Element + From<i8> + Add<Output = T> + Mul<Output = T>>(random: &mut Random, compiler: &Compiler) {
    let [m, n, k] = [(); 3].map(|()| [3, 10, 40].map(|end| random.below(end))[random.below(3)]);
    let [transpose_a, transpose_b, is_per_call, has_gaps] = [(); 4].map(|()| random.below(2) == 1);
    let (alpha, beta) = (random.small::<T>(), random.small::<T>());
    let shapes = [if transpose_a { (k, m) } else { (m, k) }, if transpose_b { (n, k) } else { (k, n) }, (m, n)];
    let leading = shapes.map(|(rows, _)| rows + usize::from(has_gaps) * random.below(4));
    let [a, b, mut c] = [0, 1, 2].map(|i| (0..leading[i] * shapes[i].1).map(|_| random.small()).collect::<Vec<T>>());

    let mut expected = c.clone();
    for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
        let left = |l| if transpose_a { a[l + i * leading[0]] } else { a[i + l * leading[0]] };
        let right = |l| if transpose_b { b[j + l * leading[1]] } else { b[l + j * leading[1]] };
        let sum = (0..k).fold(T::from(0), |sum, l| sum + left(l) * right(l));
        expected[i + j * leading[2]] = alpha * sum + beta * c[i + j * leading[2]];
    }

    let options = Gemm::options(m, n, k).alpha(alpha).beta(beta).transpose_a(transpose_a).transpose_b(transpose_b);
    let options =
        if is_per_call { options.leading_dimensions_per_call(true) } else { options.leading_dimensions(leading) };
    options.compile_with(compiler).unwrap().run_strided(&a, &b, &mut c, leading).unwrap();
    assert!(c == expected, "{options:?} with {leading:?} and {compiler:?}");
}

#[test]
fn every_option_matches_plain_loops() {
    let mut random = Random(1);
    for compiler in [Compiler::new(), Compiler::new().features("-avx512f")] {
        for _ in 0..40 {
            compare::<f32>(&mut random, &compiler);
            compare::<f64>(&mut random, &compiler);
            compare::<i32>(&mut random, &compiler);
        }
    }
}

#[test]
fn a_factor_of_zero_keeps_its_operand_unread() {
    let mut c = [f32::NAN; 4];
    Gemm::new(2, 2, 1).unwrap().run(&[1.0; 2], &[2.0; 2], &mut c).unwrap();
    assert_eq!(c, [2.0; 4]);
    Gemm::options(2, 2, 1).alpha(0.0).beta(3.0).compile().unwrap().run(&[f32::NAN; 2], &[1.0; 2], &mut c).unwrap();
    assert_eq!(c, [6.0; 4]);
}

#[test]
fn nothing_outside_the_slices_is_reached() {
    let gemm = Gemm::<f32>::options(2, 2, 2).leading_dimensions_per_call(true).compile().unwrap();
    let run = |leading| gemm.run_strided(&[0.0; 5], &[0.0; 4], &mut [0.0; 4], leading);
    assert!(run([3, 2, 2]).is_ok());
    for leading in [[4, 2, 2], [2, 3, 2], [2, 2, 3], [1, 2, 2], [2, 2, usize::MAX], [2, 1 << 63, 2]] {
        assert_eq!(run(leading).unwrap_err().kind(), ErrorKind::Call);
    }
    let fixed = Gemm::<f32>::new(2, 2, 2).unwrap();
    assert!(fixed.run_strided(&[0.0; 9], &[0.0; 9], &mut [0.0; 9], [3; 3]).is_err());
    assert!(Gemm::<f32>::new(usize::MAX, 2, 2).is_err());
    assert!(
        fixed
            .with()
            .sizes(1, 1, 1)
            .run(&[0.0; 4], &[0.0; 4], &mut [0.0; 4])
            .unwrap_err()
            .message()
            .contains("sizes_per_call")
    );
    assert!(
        fixed
            .with()
            .beta(1.0)
            .run(&[0.0; 4], &[0.0; 4], &mut [0.0; 4])
            .unwrap_err()
            .message()
            .contains("factors_per_call")
    );
}

#[test]
fn sizes_and_factors_come_with_the_call() {
    let mut random = Random(2);
    let options = Gemm::<f64>::options(3, 4, 5).transpose_b(true).factors_per_call(true);
    for (gemm, has_sizes) in
        [(options.compile().unwrap(), false), (options.sizes_per_call(true).compile().unwrap(), true)]
    {
        for _ in 0..30 {
            let [m, n, k] = if has_sizes { [(); 3].map(|()| random.below(30)) } else { [3, 4, 5] };
            let (alpha, beta) = (random.small::<f64>(), random.small::<f64>());
            let [a, b, mut c] = [m * k, n * k, m * n].map(|len| (0..len).map(|_| random.small()).collect::<Vec<f64>>());
            let element =
                |at: usize| alpha * (0..k).map(|l| a[at % m + l * m] * b[at / m + l * n]).sum::<f64>() + beta * c[at];
            let expected: Vec<_> = (0..m * n).map(element).collect();
            if beta == 0.0 {
                c.fill(f64::NAN);
            }
            gemm.with().sizes(m, n, k).alpha(alpha).beta(beta).run(&a, &b, &mut c).unwrap();
            assert_eq!(c, expected, "{m} {n} {k} {alpha} {beta}");
        }
    }
}

#[test]
fn a_side_has_no_limit() {
    let n = 4096;
    let mut weights = vec![0.0; n * n];
    (0..n).for_each(|at| weights[at * (n + 1)] = 1.0);
    let x: Vec<f32> = (0..2 * n).map(|at| at as f32).collect();
    let mut y = vec![0.0; 2 * n];
    Gemm::new(n, 2, n).unwrap().run(&weights, &x, &mut y).unwrap();
    assert!(y == x);
    let layer = lanec::Kernel::<f32>::new(|k| k.output(-(k.input(n, n) * k.input(n, 2)))).unwrap();
    layer.run(&[&weights, &x], &mut [&mut y]).unwrap();
    assert!(y.iter().zip(&x).all(|(y, x)| *y == -x));
}

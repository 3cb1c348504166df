//! Arrays as Rust programs write and call them.

use lanec::{FailureKind, FloatMode, Keep, Kernel, KernelBuilder, Layout, View, ViewMut};

fn result<T: lanec::Element + Default>(inputs: &[&[T]], len: usize, build: impl FnOnce(&KernelBuilder<T>)) -> Vec<T> {
    let mut out = vec![T::default(); len];
    Kernel::new(build).unwrap().run(inputs, &mut [&mut out]).unwrap();
    out
}

#[test]
fn slices_joins_and_gathers_have_numpys_meaning() {
    let x: &[i32] = &[0, 1, 2, 3, 4, 5];
    assert_eq!(result(&[x], 5, |k| k.output(k.array([k.size("n")]).slice(0, ..-1).step_by(0, -1))), [4, 3, 2, 1, 0]);
    assert_eq!(result(&[x], 3, |k| k.output(k.array([6]).step_by(0, -2))), [5, 3, 1]);
    assert_eq!(result(&[x], 2, |k| k.output(k.array((2, 3)).at(1, -1))), [2, 5]);
    assert_eq!(result(&[x], 6, |k| k.output(k.array((2, 3)).with_slice(1, 1.., 9))), [0, 9, 9, 3, 9, 9]);
    assert_eq!(result(&[x], 4, |k| k.output(k.array((3, 2)).take(0, k.constant([2], &[-1, 0])))), [4, 5, 0, 1]);
    assert_eq!(result(&[x], 2, |k| k.output(k.array((2, 3)).einsum("ij->i", &[]).cumprod(0))), [3, 36]);
    assert_eq!(result(&[x], 3, |k| k.output(k.arange(6).take(0, k.array([6]).slice(0, 3..)).cast() * 2)), [6, 8, 10]);
    assert_eq!(result(&[x], 4, |k| k.output(k.input(2, 3).shuffle(2, 2, |i, j| (j, i + j)))), [0, 2, 3, 5]);
}

#[test]
fn integer_arithmetic_never_traps() {
    let (x, y): (&[i32], &[i32]) = (&[7, -7, 7, i32::MIN, 1], &[2, 2, 0, -1, 40]);
    assert_eq!(result(&[x, y], 5, |k| k.output(k.array([5]) / k.array([5]))), [3, -3, 0, i32::MIN, 0]);
    assert_eq!(result(&[x, y], 5, |k| k.output(k.array([5]) % k.array([5]))), [1, -1, 0, 0, 1]);
    assert_eq!(result(&[x, y], 5, |k| k.output(k.array([5]) << k.array([5]))), [28, -28, 7, 0, 0]);
}

#[test]
fn scalars_and_masks_compute_as_arrays_do() {
    let out = result(&[&[0.5f64]], 1, |k| {
        let x = k.number();
        k.output((x.less(1.0) & !x.is_nan()).select(x.erf().max(x.sin()).powf(2.0), 0.0));
    });
    assert!((out[0] - 0.520_499_877_813_046_5f64.powi(2)).abs() < 1e-15);
    let x: &[u8] = &[0, 9, 9, 9];
    assert_eq!(result(&[x], 2, |k| k.output(k.array((2, 2)).greater(0).all(1).cast())), [0, 1]);
}

#[test]
fn a_nan_wins_in_an_extreme_wherever_it_is() {
    let kernel = Kernel::<f32>::new(|k| {
        let x = k.array([k.size("n")]);
        k.output(x.max_along(..).stack(0, &[x.min_along(..), x.argmax(..).cast()]));
    })
    .unwrap();
    for place in 0..45 {
        let (mut x, mut out) = ([1.0; 45], [0.0; 3]);
        x[place] = f32::NAN;
        kernel.run(&[&x], &mut [&mut out]).unwrap();
        assert!(out[0].is_nan() && out[1].is_nan() && out[2] == place as f32, "{out:?}");
    }
    let error = kernel.run(&[&[]], &mut [&mut [0.0; 3]]).unwrap_err();
    assert_eq!(error.message(), "an empty axis of f32 (n) has no extreme, where n is 0");
}

#[test]
fn a_long_sum_is_accurate_and_a_strict_one_keeps_its_order() {
    let x = vec![0.1f32; 3_000_009];
    let is_accurate = |sum: f32, count: usize| (f64::from(sum) / (f64::from(x[0]) * count as f64) - 1.0).abs() < 1e-6;
    assert!(is_accurate(result(&[&x], 1, |k| k.output(k.array([k.size("n")]).sum(0)))[0], x.len()));
    assert!(is_accurate(result(&[&x], 1, |k| k.output(k.input(x.len(), 1).sum()))[0], x.len()));
    assert!(is_accurate(result(&[&x], 3, |k| k.output(k.array((x.len() / 3, 3)).sum(0)))[2], x.len() / 3));
    let strict = result(&[&x[..5000]], 1, |k| {
        k.set_float_mode(FloatMode::Strict);
        k.output(k.array((50, 100)).sum(..));
    });
    assert_eq!(strict[0], x[..5000].iter().sum::<f32>());
}

#[test]
fn failures_name_their_line_and_index() {
    let line = line!() + 1;
    let kernel = Kernel::<i32>::new(|k| k.output(k.array([3]).take(0, k.array((2, 20))))).unwrap();
    let mut indices = [0; 40];
    (indices[29], indices[33]) = (3, -4);
    let error = kernel.run(&[&[1, 2, 3], &indices], &mut [&mut [0; 40]]).unwrap_err();
    let failure = error.failure().unwrap();
    assert_eq!((&failure.kind, &failure.index[..]), (&FailureKind::IndexOutOfBounds, &[1, 9][..]));
    assert_eq!(error.span().unwrap().line, line as usize);

    let unused = Kernel::<f32>::new(|k| _ = k.input(1, 1).cholesky()).unwrap();
    assert_eq!(unused.run(&[&[-1.0]], &mut []).unwrap_err().failure().unwrap().kind, FailureKind::NotPositiveDefinite);

    type Build = fn(&KernelBuilder<f32>);
    let mistakes: [(Build, &str); 6] = [
        (|k| k.output(k.array([k.size("n")]) + k.array([k.size("m")])), "the shapes (n) and (m) don't broadcast"),
        (|k| k.output(k.array((2, 3)).sum(Keep(2))), "axis 2 isn't among 2 axes"),
        (|k| k.output(k.array((2, 3)).inverse()), "aren't square"),
        (|k| k.output(k.array((2, 3)).matmul(k.array((2, 3)))), "3 columns meet 2 rows"),
        (|k| k.output(k.array([3]).slice(0, 1..5)), "no positions from 1 to 4"),
        (|k| k.output(k.input(2, 2) + k.array((2, 2))), "a matrix meets an array"),
    ];
    for (build, words) in mistakes {
        let error = Kernel::new(build).unwrap_err();
        assert!(error.message().contains(words) && error.span().unwrap().file == Some(file!()), "{error}");
    }
}

#[test]
fn views_are_checked_before_anything_runs() {
    let kernel = Kernel::<f32>::new(|k| k.output(k.array((k.size("n"), k.size("m"))).sum(1))).unwrap();
    let x = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let mut out = [0f32; 2];
    kernel.run(&[&x], &mut [&mut out]).unwrap();
    assert_eq!(out, [6.0, 15.0]);
    let refusal = |view: View| kernel.call([view], [&mut [0f32; 2]]).unwrap_err().to_string();
    assert!(refusal(View::column_major(&x, &[2, 3]).unwrap()).contains("has the strides [1, 2], not [3, 1]"));
    assert!(refusal(View::row_major(&x, &[3, 2]).unwrap()).contains("where n is 3"));
    assert!(refusal(View::row_major(&[0i32; 6], &[2, 3]).unwrap()).contains("holds f32, not i32"));
    assert!(refusal(x[..5].into()).contains("no whole size m"));
    assert!(View::strided(&x, &[2, 3], &[4, 1]).is_err() && View::row_major(&x, &[2, 2]).is_err());
    assert!(ViewMut::strided(&mut [0f32; 6], &[2, 3], &[1, 1]).is_err());

    let strided = Kernel::<f32>::new(|k| k.output(k.array_as::<f32>(Layout::Strided, [2]))).unwrap();
    assert!(strided.run(&[&x[..2]], &mut [&mut out]).is_err());
    strided.call([View::strided(&x, &[2], &[5]).unwrap()], [&mut out]).unwrap();
    assert_eq!(out, [1.0, 6.0]);
}

#[test]
fn temporaries_past_any_memory_are_an_error() {
    let kernel = Kernel::<f32>::new(|k| {
        let x = k.array_as::<f32>(Layout::Strided, [k.size("n")]);
        k.output((x * x.insert_axis(1)).cumsum(0).cumsum(1).sum(..));
    });
    let repeated = View::strided(&[1f32], &[1 << 40], &[0]).unwrap();
    let error = kernel.unwrap().call([repeated], [&mut [0f32]]).unwrap_err();
    assert_eq!(error.failure().unwrap().kind, FailureKind::OutOfMemory);
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_need_no_copy() {
    let x = ndarray::arr2(&[[1, 2, 3], [4, 5, 6]]);
    let mut out = ndarray::Array2::<i32>::zeros((2, 2));
    let kernel = Kernel::<i32>::new(|k| k.output(k.array_as::<i32>(Layout::Strided, (2, 2)))).unwrap();
    kernel.call([x.slice(ndarray::s![.., ..;-2])], [&mut out]).unwrap();
    assert_eq!(out, ndarray::arr2(&[[3, 1], [6, 4]]));
    assert!(kernel.call([&x], [&mut out]).is_err() && kernel.call([&[0; 4]], [&mut out]).is_err());
}

#[cfg(feature = "nalgebra")]
#[test]
fn nalgebra_matrices_and_batches_need_no_copy() {
    use nalgebra::{Matrix2, Vector2};
    let batch = [Matrix2::new(1, 2, 3, 4); 3];
    let mut out = [Vector2::new(0, 0); 3];
    let kernel = Kernel::<i32>::new(|k| {
        k.output(k.array_as(Layout::ColumnMajorBatch, (k.size("n"), 2, 2)).matmul(k.array([2])))
    });
    kernel.unwrap().call((&batch[..], &Vector2::new(1, 10)), [&mut out[..]]).unwrap();
    assert_eq!(out, [Vector2::new(21, 43); 3]);
}

#[cfg(feature = "faer")]
#[test]
fn faer_matrices_need_no_copy() {
    let x = faer::Mat::from_fn(3, 2, |row, column| (10 * row + column) as f64);
    let mut out = faer::Mat::from_fn(2, 3, |_, _| 0.0);
    let kernel = Kernel::<f64>::new(|k| {
        k.output_as(Layout::PaddedColumns, k.array_as::<f64>(Layout::PaddedColumns, (3, 2)).t())
    });
    kernel.unwrap().call([&x], [&mut out]).unwrap();
    assert_eq!((out[(1, 2)], out[(0, 1)]), (21.0, 10.0));
}

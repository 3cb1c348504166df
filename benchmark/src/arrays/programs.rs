//! The programs, whose sizes are also in `peers/arrays`.

use super::race::{Outcome, Peer, Work};
use anyhow::Result;
use lanec::{Array, Compiler, Keep, KernelBuilder, Layout};

const BATCH: usize = 10_000;
const ROWS: usize = 256;
const WIDTH: usize = 192;
const HEADS: usize = 8;
const TOKENS: usize = 64;
const DEPTH: usize = 32;

/// Finds the two peers' functions of a name.
pub type Peers<'a> = &'a dyn Fn(&str) -> Result<[Peer; 2]>;

fn noise(len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| 2.0 * rng.f32() - 1.0).collect()
}

/// Symmetric and positive definite. With `is_shuffled`, each has its rows in another order, so that pivots vary.
fn regular(count: usize, n: usize, is_shuffled: bool) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut order: Vec<_> = (0..n).collect();
    let mut matrices = Vec::new();
    for root in noise(count * n * n).chunks(n * n) {
        if is_shuffled {
            rng.shuffle(&mut order);
        }
        let element =
            |i: usize, j: usize| (0..n).map(|k| root[i * n + k] * root[j * n + k]).sum::<f32>() + f32::from(i == j);
        matrices.extend((0..n * n).map(|at| element(order[at % n], at / n)));
    }
    matrices
}

fn widened<T: From<f32>>(inputs: Vec<Vec<f32>>) -> Vec<Vec<T>> {
    inputs.into_iter().map(|input| input.into_iter().map(T::from).collect()).collect()
}

pub fn batches<T: lanec::Float + Default + From<f32> + Into<f64>>(
    compiler: &Compiler,
    peers: Peers,
) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for operation in ["product", "inverse", "cholesky", "solve"] {
        for n in [3, 4, 6, 8] {
            let columns = if operation == "solve" { 1 } else { n };
            let mut inputs = vec![regular(BATCH, n, operation != "cholesky")];
            inputs.extend(matches!(operation, "product" | "solve").then(|| noise(BATCH * n * columns)));
            let element = std::any::type_name::<T>();
            let work = Work::<T> {
                name: format!("{operation}, {n} x {n}, {element}"),
                inputs: widened(inputs),
                output_lens: &[BATCH * n * columns],
                peers: peers(&format!("{operation}_{n}_{element}"))?,
                unit: BATCH as f64,
            };
            outcomes.push(work.race(compiler, |k| {
                let batch = |columns| k.array_as::<T>(Layout::ColumnMajorBatch, (BATCH, n, columns));
                let a = batch(n);
                let result = match operation {
                    "product" => a.matmul(batch(n)),
                    "inverse" => a.inverse(),
                    "cholesky" => a.cholesky(),
                    _ => a.solve(batch(1)),
                };
                k.output_as(Layout::ColumnMajorBatch, result);
            })?);
        }
    }
    Ok(outcomes)
}

pub fn kalman(compiler: &Compiler, peers: Peers) -> Result<Vec<Outcome>> {
    let step = |(n, m): (usize, usize)| {
        let covariance = |size| regular(1, size, false);
        let work = Work::<f64> {
            name: format!("{n} states, {m} measured"),
            inputs: widened(vec![
                noise(n),
                covariance(n),
                noise(n * n),
                covariance(n),
                noise(m * n),
                covariance(m),
                noise(m),
            ]),
            output_lens: &[n, n * n],
            peers: peers(&format!("kalman_{n}"))?,
            unit: 1.0,
        };
        work.race(compiler, |k| {
            let (x, p, f, q) = (k.input(n, 1), k.input(n, n), k.input(n, n), k.input(n, n));
            let (h, r, z) = (k.input(m, n), k.input(m, m), k.input(m, 1));
            let (x, p) = (f * x, f * p * f.t() + q);
            let hp = h * p;
            let gain = (hp * h.t() + r).solve(hp).t();
            k.output(x + gain * (z - h * x));
            k.output(p - gain * hp);
        })
    };
    [(4, 2), (6, 3), (9, 3), (15, 6)].into_iter().map(step).collect()
}

fn softmax(x: Array<f32>) -> Array<f32> {
    let odds = (x - x.max_along(Keep(-1))).exp();
    odds * odds.sum(Keep(-1)).recip()
}

pub fn layers(compiler: &Compiler, peers: Peers) -> Result<Vec<Outcome>> {
    type Build = fn(&KernelBuilder<f32>);
    let heads = HEADS * TOKENS * DEPTH;
    let programs: [(&str, &[usize], usize, Build); 4] = [
        ("softmax", &[ROWS * WIDTH], ROWS * WIDTH, |k| k.output(softmax(k.array((ROWS, WIDTH))))),
        ("layer_norm", &[ROWS * WIDTH, WIDTH, WIDTH], ROWS * WIDTH, |k| {
            let x = k.array((ROWS, WIDTH));
            let centred = x - x.mean(Keep(-1));
            let scale = ((centred * centred).mean(Keep(-1)) + 1e-5).sqrt().recip();
            k.output(centred * scale * k.array([WIDTH]) + k.array([WIDTH]));
        }),
        ("attention", &[heads; 3], heads, |k| {
            let [queries, keys, values] = [(); 3].map(|()| k.array((HEADS, TOKENS, DEPTH)));
            k.output(softmax(queries.matmul(keys.t()) * (DEPTH as f32).sqrt().recip()).matmul(values));
        }),
        ("gelu_layer", &[ROWS * TOKENS, TOKENS * WIDTH, WIDTH], ROWS * WIDTH, |k| {
            let h = k.array((ROWS, TOKENS)).matmul(k.array((TOKENS, WIDTH))) + k.array([WIDTH]);
            k.output(h / (1.0 + (-1.595_769 * (h + 0.044_715 * h * h * h)).exp()));
        }),
    ];
    let race = |(name, input_lens, output_len, build): (&str, &[usize], usize, Build)| {
        // Small enough that no exponential overflows, which -ffast-math can't bear.
        let inputs = input_lens.iter().map(|&len| noise(len).iter().map(|x| 0.5 * x).collect()).collect();
        Work { name: name.replace('_', " "), inputs, output_lens: &[output_len], peers: peers(name)?, unit: 1e3 }
            .race(compiler, build)
    };
    programs.into_iter().map(race).collect()
}

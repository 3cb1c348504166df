//! A small neural network's forward pass over a batch, compiled as one kernel: dense layers, ReLU and softmax.
//!
//! `cargo run --release --example network`

use lanec::{Keep, Kernel, Result};

const WIDTHS: [usize; 4] = [64, 48, 32, 10];
const BATCH: usize = 50;

struct Layer {
    /// Inputs by outputs, row-major.
    weights: Vec<f32>,
    bias: Vec<f32>,
}

/// It takes any number of samples, one to a row, and then each layer's weights and bias.
fn compile(widths: &[usize]) -> Result<Kernel<f32>> {
    Kernel::new(|k| {
        let mut x = k.array((k.size("samples"), widths[0]));
        for (index, &width) in widths.iter().enumerate().skip(1) {
            x = x.matmul(k.array((widths[index - 1], width))) + k.array([width]);
            if index + 1 < widths.len() {
                x = x.max(0.0);
            }
        }
        let odds = (x - x.max_along(Keep(1))).exp();
        k.output(odds / odds.sum(Keep(1)));
    })
}

fn plain_forward(layers: &[Layer], sample: &[f32]) -> Vec<f32> {
    let mut x = sample.to_vec();
    for (index, Layer { weights, bias }) in layers.iter().enumerate() {
        let floor = if index + 1 < layers.len() { 0.0 } else { f32::MIN };
        let weighted = |row: usize| x.iter().enumerate().map(|(l, x)| weights[row + l * bias.len()] * x).sum::<f32>();
        x = (0..bias.len()).map(|row| (weighted(row) + bias[row]).max(floor)).collect();
    }
    let total: f32 = x.iter().map(|x| x.exp()).sum();
    x.iter().map(|x| x.exp() / total).collect()
}

/// Stands in for trained weights and real samples.
fn noise(count: usize) -> Vec<f32> {
    (0..count).map(|i| 0.4 * ((i * i + count) as f32).sin()).collect()
}

fn main() -> Result<()> {
    let layer = |pair: &[usize]| Layer { weights: noise(pair[0] * pair[1]), bias: noise(pair[1]) };
    let layers: Vec<_> = WIDTHS.windows(2).map(layer).collect();
    let (samples, classes) = (noise(WIDTHS[0] * BATCH), WIDTHS[3]);

    let forward = compile(&WIDTHS)?;
    let mut inputs = vec![&samples[..]];
    inputs.extend(layers.iter().flat_map(|layer| [&layer.weights[..], &layer.bias]));
    let mut probabilities = vec![0.0; classes * BATCH];
    forward.run(&inputs, &mut [&mut probabilities])?;

    for (sample, found) in samples.chunks(WIDTHS[0]).zip(probabilities.chunks(classes)) {
        assert!(plain_forward(&layers, sample).iter().zip(found).all(|(plain, found)| (plain - found).abs() < 1e-5));
        println!("{found:.2?}");
    }
    println!("All {BATCH} samples match plain loops.");
    Ok(())
}

#[test]
fn matches_plain_loops() {
    main().unwrap();
}

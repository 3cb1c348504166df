//! A Kalman filter that tracks a body in as many dimensions as the command line asks for.
//!
//! `cargo run --release --example kalman -- 3`

use lanec::{Kernel, Result};

/// Column-major matrices. The state is each dimension's position, and then each velocity.
struct Model {
    states: usize,
    transition: Vec<f64>,
    process_noise: Vec<f64>,
    /// For each sensor, the row that picks its position from the state.
    sensors: Vec<Vec<f64>>,
    sensor_noise: f64,
}

impl Model {
    fn constant_velocity(dimensions: usize) -> Self {
        let n = 2 * dimensions;
        let matrix = |element: &dyn Fn(usize, usize) -> f64| (0..n * n).map(|i| element(i % n, i / n)).collect();
        Self {
            states: n,
            transition: matrix(&|row, column| f64::from(column == row) + 0.1 * f64::from(column == row + dimensions)),
            process_noise: matrix(&|row, column| 1e-6 * f64::from(column == row)),
            sensors: (0..dimensions).map(|sensor| (0..n).map(|i| f64::from(i == sensor)).collect()).collect(),
            sensor_noise: 0.1,
        }
    }
}

#[derive(Clone)]
struct Estimate {
    x: Vec<f64>,
    covariance: Vec<f64>,
}

struct Filter {
    predict: Kernel<f64>,
    correct: Kernel<f64>,
}

impl Filter {
    fn new(&Model { states: n, sensor_noise, .. }: &Model) -> Result<Self> {
        let predict = Kernel::new(|k| {
            let (f, q) = (k.input(n, n), k.input(n, n));
            k.update(n, 1, |x| f * x);
            k.update(n, n, |p| f * p * f.t() + q);
        })?;
        // Independent sensors can be taken one at a time, which needs no inverse.
        let correct = Kernel::<f64>::new(|k| {
            let (h, z) = (k.input(1, n), k.input(1, 1));
            k.update(n, n, |p| {
                let spread = p * h.t();
                let gain = spread / ((h * spread).get(0, 0) + sensor_noise);
                k.update(n, 1, |x| x + gain * (z - h * x));
                p - gain * spread.t()
            });
        })?;
        Ok(Self { predict, correct })
    }

    fn step(&self, model: &Model, Estimate { x, covariance }: &mut Estimate, readings: &[f64]) -> Result<()> {
        self.predict.run(&[&model.transition, &model.process_noise], &mut [x, covariance])?;
        for (sensor, &reading) in model.sensors.iter().zip(readings) {
            self.correct.run(&[sensor, &[reading]], &mut [covariance, x])?;
        }
        Ok(())
    }
}

/// The same step in plain loops.
fn plain_step(model: &Model, Estimate { x, covariance: p }: &mut Estimate, readings: &[f64]) {
    let (n, f) = (model.states, &model.transition);
    let sum = |term: &dyn Fn(usize) -> f64| (0..n).map(term).sum::<f64>();
    *x = (0..n).map(|row| sum(&|l| f[row + l * n] * x[l])).collect();
    let fp: Vec<_> = (0..n * n).map(|i| sum(&|l| f[i % n + l * n] * p[l + i / n * n])).collect();
    *p = (0..n * n).map(|i| sum(&|l| fp[i % n + l * n] * f[i / n + l * n]) + model.process_noise[i]).collect();
    for (h, reading) in model.sensors.iter().zip(readings) {
        let spread: Vec<_> = (0..n).map(|row| sum(&|l| p[row + l * n] * h[l])).collect();
        let (variance, surprise) = (sum(&|l| h[l] * spread[l]) + model.sensor_noise, reading - sum(&|l| h[l] * x[l]));
        (0..n).for_each(|row| x[row] += spread[row] / variance * surprise);
        (0..n * n).for_each(|i| p[i] -= spread[i % n] / variance * spread[i / n]);
    }
}

/// Follows a body whose velocity is 1 in the first dimension, 2 in the second, and so on.
fn estimate_velocity(dimensions: usize) -> Result<Vec<f64>> {
    let model = Model::constant_velocity(dimensions);
    let (n, filter) = (model.states, Filter::new(&model)?);
    let mut estimate =
        Estimate { x: vec![0.0; n], covariance: (0..n * n).map(|i| f64::from(i % (n + 1) == 0)).collect() };
    let mut plain = estimate.clone();
    for tick in 1..=200 {
        let reading = |axis: usize| 0.1 * (tick * (axis + 1)) as f64 + 0.3 * ((tick * tick + axis) as f64).sin();
        let readings: Vec<_> = (0..dimensions).map(reading).collect();
        filter.step(&model, &mut estimate, &readings)?;
        plain_step(&model, &mut plain, &readings);
        assert!(estimate.x.iter().zip(&plain.x).all(|(ours, plain)| (ours - plain).abs() < 1e-9));
    }
    Ok(estimate.x.split_off(dimensions))
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let dimensions = std::env::args().nth(1).map_or(Ok(3), |word| word.parse())?;
    println!("The velocity is {:.3?}, as plain loops also find.", estimate_velocity(dimensions)?);
    Ok(())
}

#[test]
fn finds_the_velocity_in_any_number_of_dimensions() {
    for dimensions in [1, 3, 7] {
        let velocity = estimate_velocity(dimensions).unwrap();
        assert!(velocity.iter().zip(1..).all(|(found, real)| (found - f64::from(real)).abs() < 0.05), "{velocity:?}");
    }
}

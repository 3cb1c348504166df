//! A whole Kalman filter over many tracks, as one kernel. Their number comes with the call.
//!
//! `cargo run --release --example tracks -- 10000`

use lanec::{Kernel, Result};

const TICK: f64 = 0.1;
const PROCESS_NOISE: f64 = 1e-6;
const SENSOR_NOISE: f64 = 0.05;

/// A state is a position and a velocity in the plane, and a reading is a position.
fn compile() -> Result<Kernel<f64>> {
    Kernel::new(|k| {
        // The zeros and ones of these constants cost nothing.
        let f = k.constant([4, 4], &[1.0, 0.0, TICK, 0.0, 0.0, 1.0, 0.0, TICK, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
        let h = k.constant([2, 4], &[1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
        let tracks = k.size("tracks");
        let reading = k.array((tracks, 2, 1));
        let state = k.array((tracks, 4, 1));
        let covariance = k.array((tracks, 4, 4));

        let x = f.matmul(state);
        let p = f.matmul(covariance).matmul(f.t()) + k.identity::<f64>(4) * PROCESS_NOISE;
        let hp = h.matmul(p);
        let gain = (hp.matmul(h.t()) + k.identity::<f64>(2) * SENSOR_NOISE).solve(hp).t();
        k.replace(state, x + gain.matmul(reading - h.matmul(x)));
        k.replace(covariance, p - gain.matmul(hp));
    })
}

fn velocity(track: usize, axis: usize) -> f64 {
    ((2 * track + axis) as f64).cos()
}

/// Gives the worst error in any track's estimated velocity.
fn follow(tracks: usize) -> Result<f64> {
    let step = compile()?;
    let mut states = vec![0.0; tracks * 4];
    let mut covariances: Vec<_> = (0..tracks * 16).map(|at| f64::from(at % 16 % 5 == 0)).collect();
    for tick in 1..=200 {
        let reading =
            |at: usize| TICK * tick as f64 * velocity(at / 2, at % 2) + 0.3 * ((tick * tick + at) as f64).sin();
        let readings: Vec<_> = (0..tracks * 2).map(reading).collect();
        step.run(&[&readings], &mut [&mut states, &mut covariances])?;
    }
    let error = |at: usize| (states[at / 2 * 4 + 2 + at % 2] - velocity(at / 2, at % 2)).abs();
    Ok((0..tracks * 2).map(error).fold(0.0, f64::max))
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let tracks = std::env::args().nth(1).map_or(Ok(1000), |word| word.parse())?;
    println!("The velocities of {tracks} tracks are right to within {:.4}.", follow(tracks)?);
    Ok(())
}

#[test]
fn finds_every_velocity() {
    for tracks in [1, 37] {
        assert!(follow(tracks).unwrap() < 0.02);
    }
}

//! Ordinary Rust. `tests/rustc.rs` compiles it once with rustc alone and once through lanec.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;
use std::hint::black_box;
use std::panic;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

fn numbers(count: usize) -> Vec<u64> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(black_box(7)), next).take(count).collect()
}

fn floats(count: usize) -> Vec<f32> {
    numbers(count).iter().map(|number| (number >> 56) as f32 / 64.0 - 2.0).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn product(a: &[f32], b: &[f32], size: usize) -> Vec<f32> {
    let mut c = vec![0.0; size * size];
    for (row, sums) in a.chunks(size).zip(c.chunks_mut(size)) {
        for (factor, terms) in row.iter().zip(b.chunks(size)) {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
        }
    }
    c
}

fn softmax(x: &[f32]) -> Vec<f32> {
    let largest = x.iter().copied().fold(f32::MIN, f32::max);
    let powers: Vec<f32> = x.iter().map(|x| (x - largest).exp()).collect();
    let total: f32 = powers.iter().sum();
    powers.iter().map(|power| power / total).collect()
}

fn median(mut values: Vec<u64>) -> u64 {
    values.sort_unstable();
    values[values.len() / 2]
}

fn histogram(values: &[u64]) -> BTreeMap<u64, u32> {
    let mut counts = BTreeMap::new();
    values.iter().for_each(|value| *counts.entry(value >> 60).or_default() += 1);
    counts
}

fn modular_power(mut base: u64, mut exponent: u64, modulus: u64) -> u64 {
    let times = |a: u64, b: u64| (u128::from(a) * u128::from(b) % u128::from(modulus)) as u64;
    let mut result = 1;
    while exponent > 0 {
        result = if exponent % 2 == 1 { times(result, base) } else { result };
        (base, exponent) = (times(base, base), exponent / 2);
    }
    result
}

fn wide_mean(values: &[u64]) -> (i128, f64, Option<i128>) {
    let total: i128 = values.iter().map(|&value| i128::from(value as i64) << 40).sum();
    (total / values.len() as i128, total as f64, total.checked_mul(total >> 90))
}

fn sliding_maxima(values: &[u64], width: usize) -> Vec<u64> {
    let mut window = VecDeque::new();
    let step = |&value: &u64| {
        window.push_back(value >> 50);
        if window.len() > width {
            window.pop_front();
        }
        window.iter().copied().max().unwrap_or(0)
    };
    values.iter().map(step).collect()
}

fn quantised(x: &[f32]) -> Vec<u8> {
    x.iter().map(|x| ((x * 100.0).round() as u8).saturating_add(90)).collect()
}

fn initials(text: &str) -> String {
    text.split_whitespace().filter_map(|word| word.chars().next()).flat_map(char::to_uppercase).collect()
}

fn shared_total(values: &[u64]) -> u64 {
    let total = Arc::new(Mutex::new(0u64));
    let adders: Vec<Box<dyn Fn(u64)>> = (1..4)
        .map(|scale| {
            let total = total.clone();
            Box::new(move |value: u64| *total.lock().unwrap() += scale * (value >> 32)) as Box<dyn Fn(u64)>
        })
        .collect();
    values.iter().zip(adders.iter().cycle()).for_each(|(&value, add)| add(value));
    *total.lock().unwrap()
}

/// How many guards a panic drops on its way out.
fn drops_while_unwinding(index: usize) -> (bool, u32) {
    static DROPS: AtomicU32 = AtomicU32::new(0);
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Ordering::SeqCst);
        }
    }
    let outcome = panic::catch_unwind(|| {
        let _guards = black_box(vec![Guard, Guard, Guard]);
        numbers(4)[index]
    });
    (outcome.is_err(), DROPS.load(Ordering::SeqCst))
}

#[unsafe(no_mangle)]
pub fn report() -> String {
    let (x, n) = (black_box(floats(169)), black_box(numbers(101)));
    let mut text = String::new();
    let mut line = |result: &dyn std::fmt::Debug| writeln!(text, "{result:?}").unwrap();
    line(&dot(&x, &x[1..]));
    line(&product(&x, &x, black_box(13)));
    line(&softmax(&x));
    line(&median(n.clone()));
    line(&histogram(&n));
    line(&modular_power(n[1], n[2], n[3]));
    line(&wide_mean(&n));
    line(&sliding_maxima(&n, black_box(5)));
    line(&quantised(&x));
    line(&initials(black_box("straße und ßeta élan")));
    line(&shared_total(&n));
    line(&drops_while_unwinding(black_box(9)));
    text
}

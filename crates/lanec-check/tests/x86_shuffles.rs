//! Seeded shuffles of every width and lane size, of the kinds that take different paths through x86's planner.

use fastrand::Rng;
use lanec_check::{assert_correct, on_platforms};
use std::fmt::Write;

const ELEMENTS: [(&str, usize); 6] = [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8), ("float", 4), ("double", 8)];

/// A permutation of the kind that one instruction does, as indices into two sources of `lanes`.
fn regular(rng: &mut Rng, lanes: usize) -> Vec<usize> {
    let span = 2 << rng.usize(..lanes.ilog2() as usize);
    let grain = 1 << rng.usize(..span.max(2_usize).ilog2() as usize);
    let (count, by, kind) = (span / grain, rng.usize(..span / grain), rng.u8(..8));
    let random: Vec<_> = (0..count).map(|_| rng.usize(..2 * count)).collect();
    let piece = |at: usize| match kind {
        0 => at + by,
        1 => at / 2 + at % 2 * count + by % 2 * count / 2,
        2 => 2 * at + by % 2,
        3 => at + random[at] % 2 * count,
        4 => by,
        5 => random[at] % count,
        6 if at == by => random[at],
        6 => at,
        _ => random[at],
    };
    let index = |place: usize| {
        let from = piece(place % span / grain);
        from / count * lanes + place / span * span + from % count * grain + place % grain
    };
    (0..lanes).map(index).collect()
}

fn function(rng: &mut Rng, text: &mut String, number: usize) {
    let (element, size) = ELEMENTS[rng.usize(..6)];
    let lanes = (16 << rng.usize(..3)) / size;
    let mut mask = regular(rng, lanes);
    if rng.bool() {
        mask = regular(rng, lanes).into_iter().map(|at| mask[at % lanes]).collect();
    }
    match rng.u8(..8) {
        0 => mask.truncate(lanes / 2),
        1 => mask.extend(regular(rng, lanes)),
        2 => mask.iter_mut().for_each(|index| *index %= lanes),
        _ => {}
    }
    let gaps = [0, 0, 1, 4][rng.usize(..4)];
    let defined = rng.usize(..mask.len());
    let lane = |(place, index)| {
        if place != defined && rng.u8(..8) < gaps { "i32 poison".into() } else { format!("i32 {index}") }
    };
    let picks = mask.iter().enumerate().map(lane).collect::<Vec<_>>().join(", ");
    let (ty, result) = (format!("<{lanes} x {element}>"), format!("<{} x {element}>", mask.len()));
    writeln!(text, "define void @f{number}(ptr %out, ptr %p, ptr %q) {{").unwrap();
    // A volatile load stays in a register, where a plain one is folded.
    for (name, address) in [("a", "p"), ("b", "q")] {
        writeln!(text, "%{name} = load {} {ty}, ptr %{address}, align 1", ["", "volatile"][rng.usize(..2)]).unwrap();
    }
    let second = if rng.u8(..4) == 0 { "zeroinitializer" } else { "%b" };
    writeln!(text, "%r = shufflevector {ty} %a, {ty} {second}, <{} x i32> <{picks}>", mask.len()).unwrap();
    writeln!(text, "store {result} %r, ptr %out, align 1\nret void\n}}").unwrap();
}

on_platforms! {
    fn shuffles_move_the_right_lanes(platform in avx2 avx512 native) {
        for seed in 0..std::env::var("LANEC_SEEDS").map_or(4, |count| count.parse().unwrap()) {
            let (mut rng, mut text) = (Rng::with_seed(seed), String::from("; data: int\n"));
            (0..400).for_each(|number| function(&mut rng, &mut text, number));
            assert_correct(platform, &text);
        }
    }
}

//! Writes the shuffle planner's tables, so that none is built at start-up or kept in the repository.

mod moves;
mod perfect;

use std::fmt::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build");
    let moves = moves::all();
    let mut text = format!("static MOVES: [Move; {}] = [\n", moves.len());
    for step in &moves {
        let (moves::Move { inst, is_destructive, map }, grain) = (step, step.grain());
        writeln!(
            text,
            "Move {{ inst: Code::{inst}, grain: {grain}, is_destructive: {is_destructive}, map: {map:?} }},"
        )?;
    }
    writeln!(text, "];\nstatic CARRIERS: [[MoveSet; 16]; 16] = {:?};", carriers(&moves))?;
    let recipes = perfect::recipes(&moves);
    writeln!(text, "static PERFECT: [[u16; 3]; {}] = {recipes:?};", recipes.len())?;
    std::fs::write(std::path::Path::new(&std::env::var("OUT_DIR")?).join("shuffles.rs"), text)?;
    Ok(())
}

/// For each byte of the result and each byte of an operand, a bit for each move that carries the one to the other.
fn carriers(moves: &[moves::Move]) -> Vec<Vec<Vec<u64>>> {
    let mut sets = vec![vec![vec![0; moves.len().div_ceil(64)]; 16]; 16];
    for (number, step) in moves.iter().enumerate() {
        for (to, &from) in step.map.iter().enumerate().filter(|&(_, &from)| from != moves::ZERO) {
            sets[to][usize::from(from % 16)][number / 64] |= 1 << (number % 64);
        }
    }
    sets
}

//! Writes the shuffle planner's two tables, so that neither is built at start-up or kept in the repository.

mod moves;
mod perfect;

use std::fmt::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build");
    let moves = moves::all();
    let mut text = format!("static MOVES: [Move; {}] = [\n", moves.len());
    for step in &moves {
        let (inst, grain, map) = (&step.inst, step.grain(), u128::from_le_bytes(step.map));
        writeln!(text, "Move {{ inst: Code::{inst}, grain: {grain}, map: {map:#x} }},")?;
    }
    let recipes = perfect::recipes(&moves);
    writeln!(text, "];\nstatic PERFECT: [[u16; 3]; {}] = {recipes:?};", recipes.len())?;
    std::fs::write(std::path::Path::new(&std::env::var("OUT_DIR")?).join("shuffles.rs"), text)?;
    Ok(())
}

//! Measures lanec beside its peers, in one process, and prints Markdown tables. `../run` builds and starts it.

mod arrays;
mod compiling;
mod formulas;
mod gemm;
mod large;
mod loops;
mod math;
mod narrow;
mod number;
mod plain;
mod plot;
mod race;
mod tools;

use anyhow::{Context, Result, bail, ensure};
use tools::Tools;

const SECTIONS: [&str; 9] = ["gemm", "large", "arrays", "narrow", "formulas", "plain", "loops", "math", "compiling"];

fn main() -> Result<()> {
    let (mut cpu, mut plot, mut chosen) = ("native".to_string(), None, Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--cpu" => cpu = arguments.next().context("--cpu takes a name")?,
            "--plot" => plot = Some(arguments.next().context("--plot takes a path")?),
            section if SECTIONS.contains(&section) => chosen.push(argument),
            _ => bail!("`{argument}` is none of --cpu, --plot, {}", SECTIONS.join(", ")),
        }
    }
    let tools = Tools::new(cpu)?;
    for section in SECTIONS.into_iter().filter(|section| chosen.is_empty() || chosen.iter().any(|name| name == section))
    {
        match section {
            "gemm" => gemm::measure(&tools, plot.as_deref())?,
            "large" => ensure!(large::measure(&tools)?, "large products are behind their peers"),
            "arrays" => ensure!(arrays::measure(&tools)?, "array programs miss their bounds"),
            "narrow" => narrow::measure(&tools)?,
            "formulas" => formulas::measure(&tools)?,
            "plain" => plain::measure(&tools)?,
            "loops" => loops::measure(&tools)?,
            "math" => math::measure(&tools)?,
            _ => compiling::measure(&tools)?,
        }
    }
    Ok(())
}

fn print_heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

fn print_row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {name} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

/// With two or three significant digits, or a dash where a peer did not take part.
fn figure(number: impl Into<Option<f64>>) -> String {
    number.into().map_or("–".into(), |number| format!("{number:.*}", usize::from(number < 100.0)))
}

/// Prints the summary of how many times as fast as its best peer lanec was in each row.
fn print_summary(ratios: &[f64]) {
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("\nGeometric mean {mean:.2}, worst {:.2}.", ratios.iter().copied().fold(f64::INFINITY, f64::min));
}

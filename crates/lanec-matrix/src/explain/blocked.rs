//! Puts the cases of a blocked product into words.

use crate::plan::blocked::{BlockedMethod, Bound, Case, DotTiles, Panels, Quantity, STREAMS, Tiles};

pub fn describe(case: &Case) -> String {
    let method = match &case.method {
        BlockedMethod::Tiles(plan) => tiles(plan),
        BlockedMethod::Dots(plan) => dots(plan),
    };
    if case.bounds.is_empty() { method } else { format!("if {}: {method}", all_of(&case.bounds)) }
}

fn all_of(bounds: &[Bound]) -> String {
    let words = |&Bound { quantity, least, most }: &Bound| {
        let name = match quantity {
            Quantity::Rows => "rows",
            Quantity::Columns => "columns",
            Quantity::Depth => "depth",
            Quantity::LeftRowStep => "A's row step",
            Quantity::LeftColumnStep => "A's column step",
            Quantity::RightRowStep => "B's row step",
        };
        match most {
            i64::MAX => format!("{name} >= {least}"),
            _ if least == most => format!("{name} = {least}"),
            _ => format!("{name} <= {most}"),
        }
    };
    bounds.iter().map(words).collect::<Vec<_>>().join(" and ")
}

fn tiles(plan: &Tiles) -> String {
    let Tiles { left, right, unroll, block_rows, block_depth, .. } = plan;
    let mut text = format!("tiles of {}x{}; terms in each trip of the inner loop: {unroll}", left.lines, right.lines);
    text += &format!("; blocks of {block_rows} rows");
    if let Some(columns) = plan.block_columns {
        text += &format!(", {columns} columns");
    }
    text += &match plan.streams_left.as_deref() {
        None => format!(" and {block_depth} terms"),
        Some([]) => format!(" and {STREAMS} terms"),
        Some(bounds) => format!(" and {block_depth} terms, or {STREAMS} if {}", all_of(bounds)),
    };
    if plan.partial_rows.is_some() {
        text += "; sums wait outside C, to keep their order";
    }
    text + &packing("A", left) + &packing("B", right)
}

fn packing(name: &str, panels: &Panels) -> String {
    if panels.buffer_elements == 0 {
        return String::new();
    }
    let exceptions: Vec<String> = panels.unpacked_if.iter().map(|bounds| all_of(bounds)).collect();
    let unless = if exceptions.is_empty() { "" } else { " unless " };
    format!("; {name} is packed{unless}{}", exceptions.join(", or "))
}

fn dots(plan: &DotTiles) -> String {
    let (rows, columns) = if plan.has_few_rows { (plan.few, plan.many) } else { (plan.many, plan.few) };
    format!("dot products in tiles of {rows}x{columns}; blocks of {} terms", plan.block_depth)
}

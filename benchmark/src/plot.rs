//! GFLOP/s against the side of square matrices, as SVG.

use crate::gemm::RUNNERS;

const COLOURS: [&str; 6] = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const WIDTH: f64 = 380.0;
const HEIGHT: f64 = 260.0;
const MARGIN: f64 = 50.0;

pub struct Panel {
    pub title: &'static str,
    pub peak: f64,
    /// Each side, with a rate for each runner.
    pub points: Vec<(usize, Vec<Option<f64>>)>,
}

fn label(x: f64, y: f64, anchor: &str, text: impl std::fmt::Display) -> String {
    format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}'>{text}</text>\n")
}

fn line(points: impl IntoIterator<Item = (f64, f64)>, style: &str) -> String {
    let points: Vec<String> = points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    format!("<polyline points='{}' fill='none' {style}/>\n", points.join(" "))
}

pub fn draw(panels: &[Panel]) -> String {
    let (width, height) = (MARGIN / 2.0 + panels.len() as f64 * (WIDTH + MARGIN), HEIGHT + 2.5 * MARGIN);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' \
         font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    let stroke =
        |runner: usize| format!("stroke='{}' stroke-width='{}'", COLOURS[runner], if runner == 0 { 3.0 } else { 1.5 });
    for (index, panel) in panels.iter().enumerate() {
        let left = MARGIN + index as f64 * (WIDTH + MARGIN);
        let x = |side: usize| left + ((side as f64).log2() - 1.0) / 6.0 * WIDTH;
        let y = |rate: f64| MARGIN + HEIGHT * (1.0 - rate / panel.peak);
        svg += &label(
            left + WIDTH / 2.0,
            MARGIN / 2.0,
            "middle",
            format!("C += A B on {}: GFLOP/s, up to the FMA peak", panel.title),
        );
        for rate in (0..=4).map(|quarter| panel.peak * f64::from(quarter) / 4.0) {
            svg += &line([(left, y(rate)), (left + WIDTH, y(rate))], "stroke='#ddd'");
            svg += &label(left - 6.0, y(rate) + 4.0, "end", format!("{rate:.0}"));
        }
        svg.extend((1..=7).map(|power| label(x(1 << power), y(0.0) + 16.0, "middle", 1 << power)));
        svg += &label(left + WIDTH / 2.0, y(0.0) + 34.0, "middle", "M = N = K");
        for runner in (0..RUNNERS.len()).rev() {
            svg += &line(
                panel.points.iter().filter_map(|(side, rates)| Some((x(*side), y(rates[runner]?)))),
                &stroke(runner),
            );
        }
    }
    for (runner, name) in RUNNERS.iter().enumerate() {
        let (x, y) = (2.0 * MARGIN + 120.0 * runner as f64, height - 16.0);
        svg += &(line([(x, y), (x + 24.0, y)], &stroke(runner)) + &label(x + 30.0, y + 4.0, "start", name));
    }
    svg + "</svg>\n"
}

//! `lanec explain`: how each matrix expression was planned, and what holds it back.

use crate::arguments::Command;
use crate::failure::{Result, Style, printable};
use crate::files::{self, Source};
use crate::{compiling, json};
use lanec_driver::{Explanation, Lines, Report};
use std::ffi::OsString;

const COMMAND: Command = Command {
    name: "explain",
    about: "\
Shows each function's matrix expressions, their tile plans, what was fused, the spills and the code size, and says what
would make the code faster.

Usage: lanec explain [OPTIONS] [FILE|-]
",
    flags: &[
        &[
            ("--entry=NAME", "Show only this function"),
            ("--json", "Print one JSON object"),
            ("-mtriple=TRIPLE", "The target, as for `lanec llc`"),
        ],
        compiling::FLAGS,
    ],
    examples: "  lanec explain examples/kalman.ll -mcpu=native
  lanec explain examples/gemm.ll -mtriple=aarch64-unknown-linux-gnu --json
",
};

fn as_json(reports: &[Report], lines: &Lines) -> String {
    let strings = |list: &[String]| json::array(list.iter().map(|text| json::string(text)));
    let expression = |expression: &Explanation| {
        json::object([
            ("line", json::number(lines.of(expression.at).map(|line| line as f64))),
            ("expression", json::string(&expression.expression)),
            ("flops", expression.flops.to_string()),
            ("plan", strings(&expression.plan)),
            ("fused", strings(&expression.fused)),
            ("advice", strings(&expression.advice)),
        ])
    };
    let function = |report: &Report| {
        json::object([
            ("name", json::string(&report.name)),
            ("target", json::string(compiling::target_name(&report.target))),
            ("code_bytes", report.code_bytes.to_string()),
            ("spills", report.spills.to_string()),
            ("expressions", json::array(report.expressions.iter().map(expression))),
        ])
    };
    json::object([("functions", json::array(reports.iter().map(function)))]) + "\n"
}

fn as_text(report: &Report, file: &str, lines: &Lines) -> String {
    let style = Style::of(&std::io::stdout());
    let mut text = format!(
        "{} for {}: {} bytes of code, {} spills and reloads\n",
        style.bold(&printable(&format!("@{}", report.name))),
        compiling::target_name(&report.target),
        report.code_bytes,
        report.spills,
    );
    if report.expressions.is_empty() {
        text += "  It has no matrix expression. If its source has one, clang's optimiser has unrolled it:\n  \
                 give clang -Xclang -disable-llvm-passes.\n";
    }
    for expression in &report.expressions {
        let line = lines.of(expression.at).map_or(String::new(), |line| format!(":{line}"));
        text += &format!("\n  {file}{line}: {}\n", style.bold(&printable(&expression.expression)));
        let groups = [
            ("plan  ".to_owned(), &expression.plan),
            ("fused ".to_owned(), &expression.fused),
            (style.yellow("advice"), &expression.advice),
        ];
        for (label, entries) in groups {
            for (index, entry) in entries.iter().enumerate() {
                text += &format!("    {:6}  {}\n", if index == 0 { &label } else { "" }, printable(entry));
            }
        }
    }
    for (at, decision) in &report.loops {
        let line = lines.of(*at).map_or(String::new(), |line| format!(":{line}"));
        text += &format!("\n  {file}{line}: {}\n", printable(decision));
    }
    text
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let arguments = COMMAND.parse(words)?;
    compiling::with_pipeline(&arguments, |pipeline| {
        let source = Source::read(arguments.only_file()?)?;
        let mut module = pipeline.read(&source.text).map_err(|error| source.failure(error))?;
        let machine = compiling::machine_for_file(&arguments, arguments.text("mtriple")?, &module)?;
        pipeline.reports = Some(Default::default());
        pipeline.object(&mut module, &machine).map_err(|error| source.failure(error))?;
        let mut reports = Vec::from_iter(pipeline.reports.take().unwrap_or_default().into_values());
        if let Some(name) = arguments.text("entry")? {
            reports.retain(|report| &*report.name == name.trim_start_matches('@'));
            if reports.is_empty() {
                return Err(format!("no function `{name}` was compiled; it may have been inlined").into());
            }
        }
        let lines = Lines::new(&source.text);
        if arguments.has("json") {
            return files::print(&as_json(&reports, &lines));
        }
        let texts: Vec<_> = reports.iter().map(|report| as_text(report, &source.name, &lines)).collect();
        files::print(&texts.join("\n"))
    })
}

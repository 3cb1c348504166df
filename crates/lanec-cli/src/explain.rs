//! `lanec explain`: how each matrix expression and loop was planned, and what holds it back.

use crate::arguments::{Arguments, Command};
use crate::compiling;
use crate::failure::{Result, Style, printable};
use crate::files::{self, Source};
use lanec::{Compiler, Explanation, ExpressionPlan, FunctionPlan, LoopPlan};
use serde_json::{Value, json};
use std::ffi::OsString;

const COMMAND: Command = Command {
    name: "explain",
    about: "\
Shows each function's code size and spills, the tile plan of each matrix expression, how each loop was vectorised or
why it wasn't, and what would make the code faster.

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

const NOTHING_PLANNED: &str = "
There is no matrix expression or loop. If the source has one, clang's optimiser has unrolled it:
give clang -Xclang -disable-llvm-passes.
";

fn as_json(explanation: &Explanation) -> Value {
    let expression = |ExpressionPlan { line, expression, flops, plan, fused, advice, .. }: &ExpressionPlan| json!({ "line": line, "expression": expression, "flops": flops, "plan": plan, "fused": fused, "advice": advice });
    let repetition =
        |LoopPlan { line, plan, causes, .. }: &LoopPlan| json!({ "line": line, "plan": plan, "causes": causes });
    let function = |function: &FunctionPlan| {
        json!({
            "name": function.name,
            "target": function.target.name(),
            "code_bytes": function.code_bytes,
            "spills": function.spills,
            "expressions": Value::from_iter(function.expressions.iter().map(expression)),
            "loops": Value::from_iter(function.loops.iter().map(repetition)),
        })
    };
    json!({ "functions": Value::from_iter(explanation.functions.iter().map(function)) })
}

fn as_text(explanation: &Explanation, file: &str) -> String {
    let style = Style::of(&std::io::stdout());
    let paint = |line: &str| match line.strip_prefix("    advice") {
        Some(rest) => format!("    {}{rest}\n", style.yellow("advice")),
        None if line.is_empty() || line.starts_with("    ") => format!("{line}\n"),
        None => style.bold(line) + "\n",
    };
    let text: String = printable(&explanation.in_file(file).to_string()).lines().map(paint).collect();
    let is_plain = |function: &FunctionPlan| function.expressions.is_empty() && function.loops.is_empty();
    if explanation.functions.iter().all(is_plain) { text + NOTHING_PLANNED } else { text }
}

fn explain(arguments: &Arguments, compiler: &Compiler) -> Result<()> {
    let (source, module) = Source::read(arguments.only_file()?, compiler)?;
    compiling::warn_of_unused_features(arguments, &compiler.target(&module)?);
    let mut explanation = source.locate(compiler.explain(module))?;
    if let Some(name) = arguments.text("entry")? {
        explanation.functions.retain(|function| function.name == name.trim_start_matches('@'));
        if explanation.functions.is_empty() {
            return Err(format!("no function `{name}` was compiled; it may have been inlined").into());
        }
    }
    if arguments.has("json") {
        return files::print(&format!("{}\n", as_json(&explanation)));
    }
    files::print(&as_text(&explanation, &source.name))
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let arguments = COMMAND.parse(words)?;
    compiling::with_compiler(&arguments, |compiler| explain(&arguments, &compiler))
}

//! What the compiler decided, as data and in words.

use crate::Target;
use lanec_driver::{Lines, Report};
use std::fmt;

/// How each function of a module was compiled, and what holds it back. It prints as text for people.
///
/// ```
/// let explanation = lanec::Compiler::new().explain(lanec::Gemm::<f32>::options(32, 32, 32).module("gemm")?)?;
/// let function = &explanation.functions[0];
/// assert!(function.name == "gemm" && function.expressions.iter().any(|product| product.flops >= 2 * 32 * 32 * 32));
/// println!("{explanation}");
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// Those that have code of their own, and weren't only inlined.
    pub functions: Vec<FunctionPlan>,
}

/// One function of an [`Explanation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionPlan {
    /// Without `@`.
    pub name: String,
    /// The module's target, with what the function's own attributes add.
    pub target: Target,
    /// The size of its machine code.
    pub code_bytes: usize,
    /// How many instructions save a register to the stack or load it back.
    pub spills: usize,
    /// Its matrix expressions.
    pub expressions: Vec<ExpressionPlan>,
    /// Its loops.
    pub loops: Vec<LoopPlan>,
}

/// One matrix expression of an [`Explanation`]. The wording of the sentences may change between releases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExpressionPlan {
    /// In the module's text, counted from one.
    pub line: Option<usize>,
    /// What it computes.
    pub expression: String,
    /// Its floating-point operations.
    pub flops: u64,
    /// Its tiles and loops.
    pub plan: Vec<String>,
    /// The work that takes no pass of its own over memory.
    pub fused: Vec<String>,
    /// What would make it faster.
    pub advice: Vec<String>,
}

/// One loop of an [`Explanation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopPlan {
    /// In the module's text, counted from one.
    pub line: Option<usize>,
    /// How it was vectorised, or why it wasn't. The wording may change between releases.
    pub plan: String,
    /// The lines of what kept it scalar.
    pub causes: Vec<usize>,
}

impl Explanation {
    pub(crate) fn new(reports: impl Iterator<Item = Report>, text: &str) -> Self {
        let lines = Lines::new(text);
        let expression = |own: lanec_driver::Explanation| ExpressionPlan {
            line: lines.of(own.at),
            expression: own.expression,
            flops: own.flops,
            plan: own.plan,
            fused: own.fused,
            advice: own.advice,
        };
        let repetition = |own: lanec_driver::LoopReport| LoopPlan {
            line: lines.of(own.at),
            plan: own.text,
            causes: own.causes.into_iter().filter_map(|at| lines.of(at)).collect(),
        };
        let function = |report: Report| FunctionPlan {
            name: report.name.to_string(),
            target: Target(report.target),
            code_bytes: report.code_bytes,
            spills: report.spills as usize,
            expressions: report.expressions.into_iter().map(expression).collect(),
            loops: report.loops.into_iter().map(repetition).collect(),
        };
        Self { functions: reports.map(function).collect() }
    }

    /// The text, with places given as `file:line`.
    pub fn in_file<'a>(&'a self, file: &'a str) -> impl fmt::Display + 'a {
        InFile(self, Some(file))
    }
}

struct InFile<'a>(&'a Explanation, Option<&'a str>);

impl InFile<'_> {
    fn place(&self, line: Option<usize>) -> String {
        match (self.1, line) {
            (Some(file), Some(line)) => format!("{file}:{line}: "),
            (Some(file), None) => format!("{file}: "),
            (None, Some(line)) => format!("line {line}: "),
            (None, None) => String::new(),
        }
    }

    fn write_function(&self, f: &mut fmt::Formatter<'_>, function: &FunctionPlan) -> fmt::Result {
        let FunctionPlan { name, target, code_bytes, spills, expressions, loops } = function;
        writeln!(f, "@{name} for {}: {code_bytes} bytes of code, {spills} spills and reloads", target.name())?;
        for ExpressionPlan { line, expression, plan, fused, advice, .. } in expressions {
            writeln!(f, "\n  {}{expression}", self.place(*line))?;
            for (label, entries) in [("plan", plan), ("fused", fused), ("advice", advice)] {
                for (index, entry) in entries.iter().enumerate() {
                    writeln!(f, "    {:6}  {entry}", if index == 0 { label } else { "" })?;
                }
            }
        }
        for LoopPlan { line, plan, causes } in loops {
            writeln!(f, "\n  {}loop\n    plan    {}", self.place(*line), plan.replace('\n', "\n            "))?;
            for &cause in causes {
                writeln!(f, "    see     {}", self.place(Some(cause)).trim_end_matches([':', ' ']))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for InFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, function) in self.0.functions.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            self.write_function(f, function)?;
        }
        Ok(())
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        InFile(self, None).fmt(f)
    }
}

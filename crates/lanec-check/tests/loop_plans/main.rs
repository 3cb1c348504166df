//! What the vectoriser does with small scalar loops, and with generated ones.
//!
//! `golden.txt` has each plan in full, and `LANEC_BLESS=1` writes it anew. What a plan must say however it is tuned
//! stands in its function: `; plan: words` for every target, `; plan x86: words` for some, `; plan lacks: words`.

use lanec_check::plans::{census, explain};
use lanec_check::{Campaign, Compiler, Compilers, Platform, Theme, assert_correct, on_platforms};
use std::fmt::Write;

const TARGETS: [Platform; 3] = [Platform::Avx2, Platform::Avx512, Platform::Neon];
const RUNNABLE: [&str; 4] =
    [include_str!("memory.ll"), include_str!("carried.ll"), include_str!("nests.ll"), include_str!("hints.ll")];
const REFUSALS: &str = include_str!("refusals.ll");

struct Planned {
    name: String,
    /// The function's text.
    source: &'static str,
    /// Those of all its loops, and the instructions that they blame.
    plans: String,
}

fn planned(platform: Platform) -> Vec<Planned> {
    let mut all = Vec::new();
    for text in RUNNABLE.into_iter().chain([REFUSALS]) {
        let functions = explain(platform, text).unwrap().functions;
        for source in text.split("define void @").skip(1) {
            let name = source.split('(').next().unwrap();
            let mut plans = String::new();
            for own in &functions.iter().find(|function| function.name == name).unwrap().loops {
                writeln!(plans, "  {}", own.plan.replace('\n', "\n    ")).unwrap();
                for cause in own.causes.iter().filter_map(|line| text.lines().nth(line - 1)) {
                    writeln!(plans, "    see {}", cause.trim()).unwrap();
                }
            }
            all.push(Planned { name: name.into(), source, plans });
        }
    }
    all
}

#[test]
fn plans_say_what_their_functions_ask() {
    let mut failures = String::new();
    for platform in TARGETS {
        for Planned { name, source, plans } in planned(platform) {
            let claims = source.lines().filter_map(|line| line.trim().strip_prefix("; plan")?.split_once(": "));
            for (scope, words) in claims {
                let holds = match scope.trim() {
                    "" => plans.contains(words),
                    "lacks" => !plans.contains(words),
                    group => plans.contains(words) || !Platform::group(group).unwrap().contains(&platform),
                };
                if !holds {
                    write!(failures, "@{name} on {platform}, against `plan{scope}: {words}`:\n{plans}").unwrap();
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn plans_are_as_recorded() {
    let mut text = String::new();
    for platform in TARGETS {
        for Planned { name, plans, .. } in planned(platform) {
            write!(text, "{platform}: {name}\n{plans}").unwrap();
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/loop_plans/golden.txt");
    if std::env::var_os("LANEC_BLESS").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    let recorded = std::fs::read_to_string(path).unwrap();
    for (number, (recorded, now)) in (1..).zip(recorded.lines().zip(text.lines())) {
        assert_eq!(recorded, now, "line {number} of {path}; if the change is meant, run with LANEC_BLESS=1");
    }
    assert_eq!(recorded.lines().count(), text.lines().count());
}

#[test]
fn most_generated_programs_get_vector_code() {
    let counts = census(Platform::Avx512, 0..60).unwrap();
    assert!(counts["vector:"] > 30 && counts["through its inner loops"] > 0, "{counts:?}");
}

fn campaign(platform: Platform, callee: Compiler, first: u64) {
    let compilers = Compilers { callee, caller: Compiler::Lanec };
    Campaign { platforms: vec![platform], theme: Some(Theme::Loops), compilers }.assert_clean(first..first + 100);
}

on_platforms! {
    fn planned_loops_give_the_interpreters_results(platform in avx2 avx512 neon) {
        RUNNABLE.iter().for_each(|text| assert_correct(platform, text));
    }

    fn generated_loops_give_the_interpreters_results(platform in avx2 avx512 neon) {
        campaign(platform, Compiler::Lanec, platform as u64 * 1000);
    }

    fn plans_for_avx512_hold_on_another_back_end(platform in avx2) {
        campaign(platform, Compiler::LanecAvx512Plans, 9000);
    }
}

//! Marks the tests that need an outside tool. Internal to lanec.
//!
//! Rust's test harness can't skip a test once it runs, so the choice is made when the test is built.

use proc_macro::{TokenStream, TokenTree};
use std::env;

/// Stands above `#[test]`, and lists the programs that the test runs: `#[needs("llvm-mc-22", "qemu-aarch64")]`.
///
/// Where one is missing, the test shows as ignored with the reason; if `CI` is set, it fails instead. An absolute
/// path stands for a file that must exist. `"cpu:avx512"` stands for the `x86-64-v4` instructions, and their absence
/// is no failure in CI, which can't install them.
#[proc_macro_attribute]
pub fn needs(list: TokenStream, test: TokenStream) -> TokenStream {
    let names = list.into_iter().filter(|token| matches!(token, TokenTree::Literal(_)));
    let names: Vec<_> = names.map(|name| name.to_string().trim_matches('"').to_owned()).collect();
    let mut tokens: Vec<_> = test.into_iter().collect();
    let code = |text: String| text.parse::<TokenStream>().expect("Rust tokens");
    match verdict(&names, env::var_os("CI").is_some(), is_present) {
        Verdict::Run => {}
        Verdict::Ignore(reason) => drop(tokens.splice(..0, code(format!("#[ignore = {reason:?}]")))),
        Verdict::Fail(reason) => {
            let body = tokens.pop().expect("a function's body");
            tokens.extend(code(format!("{{ if true {{ panic!(\"{{}}\", {reason:?}) }} {body} }}")));
        }
    }
    tokens.into_iter().collect()
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Run,
    Ignore(String),
    Fail(String),
}

const AVX512: &str = "cpu:avx512";

fn verdict(names: &[String], is_ci: bool, is_present: fn(&str) -> bool) -> Verdict {
    let missing: Vec<_> = names.iter().map(String::as_str).filter(|name| !is_present(name)).collect();
    let reason = format!("needs {}", missing.join(", ").replace(AVX512, "a CPU with AVX-512"));
    match missing[..] {
        [] => Verdict::Run,
        [AVX512] => Verdict::Ignore(reason),
        _ if is_ci => Verdict::Fail(reason),
        _ => Verdict::Ignore(reason),
    }
}

fn is_present(name: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    if name == AVX512 {
        return is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("avx512bw");
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(name).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_tool_is_ignored_at_home_and_fails_in_ci() {
        let of = |names: &[&str], is_ci| {
            verdict(&names.iter().map(|&name| name.into()).collect::<Vec<_>>(), is_ci, |name| name == "cc")
        };
        assert_eq!(of(&["cc"], true), Verdict::Run);
        assert_eq!(of(&["cc", "qemu"], false), Verdict::Ignore("needs qemu".into()));
        assert_eq!(of(&["cc", "qemu"], true), Verdict::Fail("needs qemu".into()));
        assert_eq!(of(&["cc", AVX512], true), Verdict::Ignore("needs a CPU with AVX-512".into()));
    }

    #[test]
    fn tools_are_found_by_name_or_by_path() {
        assert!(is_present("sh") && is_present("/dev/null") && !is_present("no-such-tool"));
    }
}

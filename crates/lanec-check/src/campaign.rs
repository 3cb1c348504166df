//! Generates programs, runs them on several platforms, and shrinks the ones that fail.

use crate::generate::{Theme, calls_inexact_function, program};
use crate::{Case, Compiler, Compilers, Failure, FailureKind, Platform, shrink};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// How long one failure may be shrunk.
const SHRINK_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Campaign {
    pub platforms: Vec<Platform>,
    /// If absent, each seed has its own.
    pub theme: Option<Theme>,
    pub compilers: Compilers,
}

/// What has been run so far.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The programs that gave the right results, by platform.
    pub passed: BTreeMap<&'static str, u64>,
    /// The programs for which no data gave a defined result.
    pub discarded: u64,
    /// The runs for which `llc` itself crashed.
    pub beyond_llvm: u64,
    pub compared_bytes: u64,
    pub open_bytes: u64,
}

pub struct Finding {
    pub seed: u64,
    pub platform: Platform,
    pub failure: Failure,
    pub text: String,
}

impl Campaign {
    fn case(seed: u64, text: &str) -> Result<Case, Failure> {
        // Matrix programs seldom branch on their data, and are the slowest to interpret.
        Case::with_data(text, seed, if text.contains("@llvm.matrix.") { 2 } else { 4 })
    }

    pub fn text(&self, seed: u64) -> String {
        program(seed, self.theme.unwrap_or(Theme::of_seed(seed)))
    }

    /// Those of the campaign's platforms that a program is meant for.
    pub fn platforms_for(&self, text: &str) -> Vec<Platform> {
        let meant = Case::platforms_of(text);
        self.platforms.iter().copied().filter(|platform| meant.contains(&platform.on_linux())).collect()
    }

    /// Runs one program, and gives its first failure.
    pub fn run(&self, seed: u64, tally: &mut Tally) -> Option<Finding> {
        let text = self.text(seed);
        let mut platforms = self.platforms_for(&text);
        platforms
            .retain(|platform| !matches!(platform, Platform::Mingw | Platform::Msvc) || !calls_inexact_function(&text));
        // LLVM unrolls matrices, slowly and not always rightly. It lacks lanec's own operations, and on some of the
        // rare ones `llc` never finishes.
        let is_beyond_llvm = matches!(self.theme.unwrap_or(Theme::of_seed(seed)), Theme::Own | Theme::Rare);
        if self.compilers.callee == Compiler::Llvm && (is_beyond_llvm || text.contains("@llvm.matrix.")) {
            return None;
        }
        let first = *platforms.first()?;
        let case = match Self::case(seed, &text) {
            Ok(case) => case,
            Err(failure) if failure.kind == FailureKind::Vacuous => {
                tally.discarded += 1;
                return None;
            }
            Err(failure) => return Some(Finding { seed, platform: first, failure, text }),
        };
        let (compared, open) = case.compared_and_open_bytes();
        tally.compared_bytes += compared as u64;
        tally.open_bytes += open as u64;
        let mut finding = None;
        for platform in platforms {
            match case.run(platform, self.compilers) {
                Ok(()) => *tally.passed.entry(platform.name()).or_default() += 1,
                Err(failure) if failure.message.starts_with(crate::compile::LLC_CRASHED) => tally.beyond_llvm += 1,
                Err(failure) => drop(finding.get_or_insert((platform, failure))),
            }
        }
        finding.map(|(platform, failure)| Finding { seed, platform, failure, text })
    }

    /// The same kind of failure, in a small program.
    pub fn shrink(&self, finding: Finding) -> Finding {
        let Finding { seed, platform, mut failure, text } = finding;
        let start = Instant::now();
        let signature = failure.signature();
        let text = shrink(&text, |text| {
            if start.elapsed() > SHRINK_TIME {
                return false;
            }
            let outcome = Self::case(seed, text).and_then(|case| case.run(platform, self.compilers));
            outcome.err().filter(|found| found.signature() == signature).map(|found| failure = found).is_some()
        });
        Finding { seed, platform, failure, text }
    }

    /// Panics with the first failure among these seeds, shrunk, or if the programs proved too little.
    pub fn assert_clean(&self, seeds: std::ops::Range<u64>) {
        let mut tally = Tally::default();
        if let Some(finding) = seeds.clone().find_map(|seed| self.run(seed, &mut tally)) {
            panic!("{}", self.shrink(finding));
        }
        let count = seeds.end - seeds.start;
        assert!(
            (tally.discarded * 2 + tally.beyond_llvm) * 4 <= count && tally.compared_bytes > tally.open_bytes * 4,
            "{tally:?}"
        );
    }
}

/// As a case, with the failure in its first comment.
impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let report = format!("Seed {} on {}: {}", self.seed, self.platform, self.failure);
        report.lines().try_for_each(|line| writeln!(f, ";; {line}"))?;
        f.write_str(&self.text)
    }
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        other.passed.iter().for_each(|(name, count)| *self.passed.entry(name).or_default() += count);
        self.discarded += other.discarded;
        self.beyond_llvm += other.beyond_llvm;
        self.compared_bytes += other.compared_bytes;
        self.open_bytes += other.open_bytes;
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.passed.iter().try_for_each(|(name, count)| write!(f, "{name} {count}, "))?;
        if self.beyond_llvm > 0 {
            write!(f, "llc crashed on {}, ", self.beyond_llvm)?;
        }
        let share = 100.0 * self.compared_bytes as f64 / (self.compared_bytes + self.open_bytes).max(1) as f64;
        write!(f, "discarded {}; {share:.1}% of the bytes touched were compared", self.discarded)
    }
}

//! Runs long campaigns, and checks or shrinks single files.

mod campaign;
mod costs;

use campaign::Run;
use clap::{Args, Parser};
use costs::{Selection, growth, limits};
use lanec_check::stress::{self, Meter, SHAPES};
use lanec_check::{Campaign, Case, Compiler, Compilers, Finding, Platform, Theme};
use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: Meter = Meter;

/// Compares lanec's code with the reference interpreter.
#[derive(Parser)]
enum Command {
    /// Generates programs and runs them. Failures are shrunk and saved.
    Campaign(Run),
    /// Prints the program of a seed.
    Show {
        seed: u64,
        #[arg(long)]
        theme: Option<Theme>,
        /// Prints its plans for this platform instead.
        #[arg(long)]
        explain: Option<Platform>,
    },
    /// Counts the programs of the theme `loops` in which each kind of plan occurs.
    Plans {
        on: Platform,
        #[arg(long, default_value_t = 1000)]
        count: u64,
    },
    /// Compiles garbled programs, and stops at the first that makes lanec panic.
    Garble {
        /// The programs to garble, in place of generated ones.
        files: Vec<PathBuf>,
        #[arg(long, default_value_t = 0)]
        from: u64,
        #[arg(long, default_value_t = 10_000)]
        count: u64,
    },
    /// Times the refusal of input past each limit.
    Limits(Selection),
    /// Compares the cost of 2,000 and of 20,000 values, blocks or functions.
    Growth(Selection),
    /// Prints the nanoseconds and the bytes of one run of `growth`.
    Cost { shape: String, size: usize, on: Platform },
    /// Runs `.ll` files as cases.
    Check {
        files: Vec<PathBuf>,
        #[command(flatten)]
        setup: Setup,
        /// The data's seed; a saved failure names its own.
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Prints each failing file shrunk.
        #[arg(long)]
        shrink: bool,
    },
}

#[derive(Args)]
struct Setup {
    /// Platforms, or `x86`, `arm` or `all`.
    #[arg(long, value_delimiter = ',', default_value = "avx2,avx512,neon")]
    on: Vec<String>,
    /// Who compiles the program.
    #[arg(long, default_value = "lanec")]
    callee: Compiler,
    /// Who compiles the code that passes it values.
    #[arg(long, default_value = "lanec")]
    caller: Compiler,
}

type Outcome<T> = Result<T, Box<dyn Error>>;

impl Setup {
    fn campaign(&self, theme: Option<Theme>) -> Outcome<Campaign> {
        let platforms = self.on.iter().map(|word| Platform::group(word)).collect::<Result<Vec<_>, _>>()?.concat();
        if let Some((platform, obstacle)) = platforms.iter().find_map(|each| Some((each, each.obstacle()?))) {
            return Err(format!("{platform} {obstacle}").into());
        }
        Ok(Campaign { platforms, theme, compilers: Compilers { callee: self.callee, caller: self.caller } })
    }
}

fn check(files: &[PathBuf], campaign: &Campaign, seed: u64, shrinks: bool) -> Outcome<bool> {
    let mut is_clean = true;
    for path in files {
        let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let case = Case::with_data(&text, seed, 8);
        for platform in campaign.platforms_for(&text) {
            let Err(failure) =
                case.as_ref().map_err(Clone::clone).and_then(|case| case.run(platform, campaign.compilers))
            else {
                continue;
            };
            is_clean = false;
            println!("{} on {platform}: {failure}", path.display());
            if shrinks {
                println!("{}", campaign.shrink(Finding { seed, platform, failure, text: text.clone() }));
            }
        }
    }
    Ok(is_clean)
}

fn garble(files: &[PathBuf], seeds: std::ops::Range<u64>) -> Outcome<bool> {
    let texts = files.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let mut compiled = 0;
    for seed in seeds.clone() {
        let given = texts.get(seed as usize % texts.len().max(1)).cloned();
        let text = stress::garble(&given.unwrap_or_else(|| lanec_check::program(seed, Theme::of_seed(seed))), seed);
        let platform = Platform::ALL[seed as usize / 16 % Platform::ALL.len()];
        let Ok(has_compiled) = std::panic::catch_unwind(|| stress::survive(&text, platform)) else {
            let panics = |text: &str| std::panic::catch_unwind(|| stress::survive(text, platform)).is_err();
            std::panic::set_hook(Box::new(|_| {}));
            println!("; Seed {seed} on {platform}\n{}", lanec_check::shrink(&text, panics));
            return Ok(false);
        };
        compiled += u64::from(has_compiled);
    }
    println!("{compiled} of {} compiled, and the rest were refused", seeds.count());
    Ok(true)
}

fn main() -> Outcome<ExitCode> {
    let is_clean = match Command::parse() {
        Command::Campaign(run) => run.run()?,
        Command::Show { seed, theme, explain } => {
            let text = lanec_check::program(seed, theme.unwrap_or(Theme::of_seed(seed)));
            match explain {
                Some(platform) => print!("{}", lanec_check::plans::explain(platform, &text)?),
                None => print!("{text}"),
            }
            true
        }
        Command::Plans { on, count } => {
            lanec_check::plans::census(on, 0..count)?.iter().for_each(|(kind, count)| println!("{count:6} {kind}"));
            true
        }
        Command::Garble { files, from, count } => garble(&files, from..from + count)?,
        Command::Limits(selection) => limits(selection),
        Command::Cost { shape, size, on } => {
            let cost = SHAPES.iter().find(|known| known.name == shape).ok_or("no such shape")?.cost(size, on)?;
            println!("{} {}", cost.time.as_nanos(), cost.peak_bytes);
            true
        }
        Command::Growth(selection) => growth(selection)?,
        Command::Check { files, setup, seed, shrink } => check(&files, &setup.campaign(None)?, seed, shrink)?,
    };
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

//! Runs long campaigns, and checks or shrinks single files.

use clap::{Args, Parser};
use lanec_check::stress::{self, GROWTH_BOUND, Meter, PROBES, SHAPES};
use lanec_check::{Campaign, Case, Compiler, Compilers, Finding, Platform, Tally, Theme};
use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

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

#[derive(Args)]
struct Selection {
    /// Only those whose names contain this.
    #[arg(default_value = "")]
    filter: String,
    #[arg(long, default_value = "avx2")]
    on: Platform,
}

#[derive(Args)]
struct Run {
    #[command(flatten)]
    setup: Setup,
    #[arg(long)]
    theme: Option<Theme>,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    from: u64,
    #[arg(long, default_value_t = 1000)]
    count: u64,
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// How many failures of one kind on one platform are shrunk and saved.
    #[arg(long, default_value_t = 3)]
    keep: u64,
    /// Ends at the first failure.
    #[arg(long)]
    stop: bool,
    #[arg(long, default_value = "target/findings")]
    into: PathBuf,
}

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A program that takes this long has hung the compiler.
const PATIENCE: Duration = Duration::from_secs(120);

impl Setup {
    fn campaign(&self, theme: Option<Theme>) -> Outcome<Campaign> {
        let platforms = self.on.iter().map(|word| Platform::group(word)).collect::<Result<Vec<_>, _>>()?.concat();
        if let Some((platform, obstacle)) = platforms.iter().find_map(|each| Some((each, each.obstacle()?))) {
            return Err(format!("{platform} {obstacle}").into());
        }
        Ok(Campaign { platforms, theme, compilers: Compilers { callee: self.callee, caller: self.caller } })
    }
}

/// What the threads of a campaign share.
struct Progress {
    next: AtomicU64,
    /// How often each kind of failure has been seen.
    failures: Mutex<HashMap<(Platform, String), u64>>,
    /// The seed that each thread is at, and since when.
    current: Vec<Mutex<(u64, Instant)>>,
}

impl Run {
    fn work(&self, campaign: &Campaign, progress: &Progress, job: usize) -> Tally {
        let (mut tally, end) = (Tally::default(), self.from + self.count);
        loop {
            let seed = progress.next.fetch_add(1, Ordering::Relaxed);
            if seed >= end {
                return tally;
            }
            *progress.current[job].lock().unwrap() = (seed, Instant::now());
            let Some(finding) = campaign.run(seed, &mut tally) else { continue };
            if self.stop {
                progress.next.store(end, Ordering::Relaxed);
            }
            let key = (finding.platform, finding.failure.signature());
            let seen = *progress.failures.lock().unwrap().entry(key).and_modify(|count| *count += 1).or_insert(1);
            if seen <= self.keep {
                self.save(&campaign.shrink(finding));
            }
        }
    }

    fn save(&self, finding: &Finding) {
        let path = self.into.join(format!("{}-{}.ll", finding.platform, finding.seed));
        fs::write(&path, finding.to_string()).unwrap_or_else(|error| eprintln!("{}: {error}", path.display()));
        println!("{}: {}", path.display(), finding.failure.to_string().lines().next().unwrap_or_default());
    }

    fn run(&self) -> Outcome<bool> {
        let campaign = &self.setup.campaign(self.theme)?;
        fs::create_dir_all(&self.into)?;
        let (start, mut tally) = (Instant::now(), Tally::default());
        let current = (0..self.jobs).map(|_| Mutex::new((self.from, start))).collect();
        let progress = &Progress { next: self.from.into(), failures: Mutex::default(), current };
        thread::scope(|scope| {
            let jobs: Vec<_> =
                (0..self.jobs).map(|job| scope.spawn(move || self.work(campaign, progress, job))).collect();
            while jobs.iter().any(|job| !job.is_finished()) {
                thread::sleep(Duration::from_millis(50));
                for (_, current) in jobs.iter().zip(&progress.current).filter(|(job, _)| !job.is_finished()) {
                    let (seed, since) = *current.lock().unwrap();
                    if since.elapsed() > PATIENCE {
                        println!("seed {seed} is still compiling after {PATIENCE:?}");
                        std::process::exit(1);
                    }
                }
            }
            jobs.into_iter().for_each(|job| tally.add(&job.join().expect("the generator doesn't panic")));
        });
        let mut failures: Vec<_> = progress.failures.lock().unwrap().drain().collect();
        failures.sort_by_key(|failure| failure.1);
        failures.iter().for_each(|((platform, signature), count)| println!("{count:6} {platform:8} {signature}"));
        let count: u64 = failures.iter().map(|failure| failure.1).sum();
        println!("{count} failed in {:.0?}. Passed: {tally}", start.elapsed());
        Ok(count == 0)
    }
}

fn check(files: &[PathBuf], campaign: &Campaign, seed: u64, shrinks: bool) -> Outcome<bool> {
    let mut is_clean = true;
    for path in files {
        let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let case = Case::with_data(&text, seed, 8);
        for platform in Case::platforms_of(&text).into_iter().filter(|each| campaign.platforms.contains(each)) {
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

fn limits(Selection { filter, on }: Selection) -> bool {
    let holds = |probe: &stress::Probe| {
        print!("{:24}", probe.name);
        let _ = std::io::stdout().flush();
        let outcome = probe.run(on).inspect_err(|error| println!("FAILED: {error}"));
        outcome.is_ok_and(|(said, cost)| {
            let is_quick = cost.time < Duration::from_secs(1) || said.starts_with("compiles");
            let verdict = if is_quick { "" } else { "TOO SLOW: " };
            println!("{:6} ms {:5} MiB  {verdict}{said}", cost.time.as_millis(), cost.peak_bytes >> 20);
            is_quick
        })
    };
    PROBES.iter().filter(|probe| probe.name.contains(&filter) && !holds(probe)).count() == 0
}

/// The least time in nanoseconds and the memory, over several runs. Each is a new process, since one that has run
/// before finds small jobs their pages ready, and large ones not.
fn cost_from_cold(shape: &str, size: usize, on: Platform) -> Outcome<[f64; 2]> {
    let mut best = [f64::MAX; 2];
    for _ in 0..5 {
        let mut command = std::process::Command::new(std::env::current_exe()?);
        let output = command.args(["cost", shape, &size.to_string(), on.name()]).stderr(Stdio::inherit()).output()?;
        let text = String::from_utf8(output.stdout)?;
        let (time, memory) = text.trim().split_once(' ').ok_or(format!("{shape} doesn't compile"))?;
        best = [best[0].min(time.parse()?), memory.parse()?];
    }
    Ok(best)
}

fn growth(Selection { filter, on }: Selection) -> Outcome<bool> {
    let mut holds = true;
    for name in SHAPES.iter().map(|shape| shape.name).filter(|name| name.contains(&filter)) {
        let (small, large) = (cost_from_cold(name, 2_000, on)?, cost_from_cold(name, 20_000, on)?);
        let (time, memory, millis, megabytes) =
            (large[0] / small[0], large[1] / small[1], large[0] / 1e6, large[1] / 1e6);
        let verdict = if time.max(memory) > GROWTH_BOUND { "  TOO STEEP" } else { "" };
        println!("{name:20} time x{time:5.1} to {millis:5.0} ms, memory x{memory:5.1} to {megabytes:4.0} MB{verdict}");
        holds &= verdict.is_empty();
    }
    Ok(holds)
}

fn main() -> Outcome<ExitCode> {
    let is_clean = match Command::parse() {
        Command::Campaign(run) => run.run()?,
        Command::Show { seed, theme } => {
            print!("{}", lanec_check::program(seed, theme.unwrap_or(Theme::of_seed(seed))));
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

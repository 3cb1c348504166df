//! Runs long campaigns, and checks or shrinks single files.

use clap::{Args, Parser};
use lanec_check::{Campaign, Case, Compiler, Compilers, Finding, Platform, Tally, Theme};
use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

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

fn main() -> Outcome<ExitCode> {
    let is_clean = match Command::parse() {
        Command::Campaign(run) => run.run()?,
        Command::Show { seed, theme } => {
            print!("{}", lanec_check::program(seed, theme.unwrap_or(Theme::of_seed(seed))));
            true
        }
        Command::Check { files, setup, seed, shrink } => check(&files, &setup.campaign(None)?, seed, shrink)?,
    };
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

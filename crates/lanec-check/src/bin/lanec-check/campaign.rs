//! A campaign on several threads, which saves what it finds.

use crate::{Outcome, Setup};
use clap::Args;
use lanec_check::{Campaign, Finding, Platform, Tally, Theme};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// A program that takes this long has hung the compiler.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Args)]
pub struct Run {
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
        let mut tally = Tally::default();
        let end = self.from + self.count;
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

    pub fn run(&self) -> Outcome<bool> {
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

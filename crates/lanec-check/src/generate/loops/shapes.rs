//! The outlines of programs, each aimed at one part of the vectoriser.

use super::carried::Carried;
use super::{Bounded, Writer};
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// One loop, or two in a row.
    Flat,
    /// A loop that only reads, and may leave early.
    Search,
    /// Two or three loops without branches, such as a product of matrices or a transposition.
    Regular,
    /// Any nest, of which the outer loop is often the one to go across the lanes.
    Nest,
    /// Like operations on neighbouring elements, in a loop or without one.
    Runs,
}

impl Shape {
    pub fn choose(rng: &mut Rng) -> Self {
        match rng.u8(..100) {
            0..46 => Self::Flat,
            46..52 => Self::Search,
            52..68 => Self::Regular,
            68..88 => Self::Nest,
            _ => Self::Runs,
        }
    }
}

/// One piece of a loop's body.
enum Job<'a> {
    Statement,
    Update(&'a Carried),
    CountedExit,
    EarlyExit,
    InnerLoop,
}

impl Writer {
    pub(super) fn shape(&mut self) {
        match self.style.shape {
            Shape::Flat => self.flat(),
            Shape::Search => self.search(),
            Shape::Regular => self.regular(),
            Shape::Nest => self.nest(),
            Shape::Runs => self.runs(),
        }
    }

    fn add_count(&mut self, most: i64) -> Bounded {
        let count = match self.rng.u8(..12) {
            0 | 1 => {
                let trips = self.rng.i64(1..=most);
                self.known(trips)
            }
            2 | 3 => self.unknown(-2, most),
            4..8 => self.unknown(1, most),
            _ => self.unknown(0, most),
        };
        self.counts.push(count.clone());
        count
    }

    /// Enough to go through the widest loop of a plan, now and then.
    fn long_count(&mut self) -> i64 {
        let narrowest = self.style.elements.iter().map(|element| element.bits()).min().unwrap_or(32);
        self.pick(&[9, 20, 20, 40, 40, 70, (2400 / i64::from(narrowest)).min(200)])
    }

    fn flat(&mut self) {
        let most = self.long_count();
        let count = self.add_count(most);
        self.style.summing = self.chance(4).then_some(0);
        for _ in 0..if self.chance(8) { 2 } else { 1 } {
            self.any_loop(&count, 45);
        }
    }

    fn nest(&mut self) {
        let is_deep = self.chance(12);
        let goes_across = self.chance(70);
        let outer = self.pick(if goes_across && !is_deep { &[9, 12, 20, 36] } else { &[3, 5, 9] });
        let count = self.add_count(outer);
        if is_deep {
            self.add_count(3);
        }
        self.add_count(if goes_across || is_deep { 4 } else { 20 });
        self.style.dense = if goes_across && self.chance(75) { 0 } else { self.counts.len() - 1 };
        self.style.summing = self.chance(25).then(|| self.rng.usize(..self.counts.len()));
        self.style.depth = self.style.depth.min(2);
        self.any_loop(&count, if goes_across { 85 } else { 0 });
    }

    fn any_loop(&mut self, count: &Bounded, urging: u8) {
        let has_inner = self.levels.len() + 1 < self.counts.len();
        let carried = if has_inner { self.pick(&[0, 0, 0, 1]) } else { self.pick(&[0, 0, 1, 1, 1, 2, 3]) };
        self.carrying(if self.levels.is_empty() { carried } else { carried.min(2) }, |own, carried| {
            let mut jobs: Vec<Job> = carried.iter().map(Job::Update).collect();
            let statements = own.pick(&[0, 1, 1, 2]).max(usize::from(jobs.is_empty() && !has_inner));
            jobs.extend((0..statements).map(|_| Job::Statement));
            jobs.extend(carried.first().filter(|_| own.chance(12)).map(Job::Update));
            jobs.extend(own.chance(own.style.oddness / 3 + 3).then_some(Job::CountedExit));
            jobs.extend(own.chance(if own.levels.is_empty() { 2 } else { 15 }).then_some(Job::EarlyExit));
            jobs.extend(has_inner.then_some(Job::InnerLoop));
            jobs.extend((has_inner && own.chance(10)).then_some(Job::InnerLoop));
            own.rng.shuffle(&mut jobs);
            let has_private = own.levels.is_empty() && own.chance(if has_inner { 20 } else { 6 });
            let body = |own: &mut Self| jobs.iter().for_each(|job| own.job(job));
            own.repeat(count, urging, |own| if has_private { own.with_private(body) } else { body(own) });
        });
    }

    fn job(&mut self, job: &Job) {
        match job {
            Job::Statement => self.statement(),
            Job::Update(carried) => self.perhaps_conditional(&|own| own.update(carried)),
            Job::CountedExit => self.counted_exit(),
            Job::EarlyExit => self.early_exit(if self.levels.len() > 1 { 4 } else { 32 }),
            Job::InnerLoop if self.chance(30) => self.perhaps_conditional(&Self::inner_loop),
            Job::InnerLoop => self.inner_loop(),
        }
    }

    /// Its count may differ from one trip of the outer loop to the next.
    fn inner_loop(&mut self) {
        let depth = self.levels.len();
        let count = match self.rng.u8(..10) {
            0 | 1 => self.small_datum(&[3]),
            2 if self.counts[depth - 1].range.high <= 12 && self.style.oddness == 0 => {
                self.position(&self.levels[depth - 1].counter.clone())
            }
            _ => self.counts[depth].clone(),
        };
        let outer = self.carried.first().filter(|_| self.rng.bool()).cloned();
        match outer {
            Some(total) => self.repeat(&count, 0, |own| own.job(&Job::Update(&total))),
            None => self.any_loop(&count, if self.counts[depth].range.high > 4 { 40 } else { 0 }),
        }
    }

    fn search(&mut self) {
        let most = self.pick(&[20, 70, 200]);
        let count = self.add_count(most);
        self.style.spacing /= 8;
        self.style.irregularity /= 8;
        let is_endless = self.chance(30);
        let count = if is_endless { self.known(most) } else { count };
        let found = self.code.declare(&self.known(-1).value);
        let done = self.code.label();
        self.repeat(&count, 50, |own| {
            // What the loop finds is known only on its early exits.
            let (hit, go_on) = (own.code.label(), own.code.label());
            let exit = std::mem::replace(&mut own.levels[0].exit, hit);
            for _ in 0..own.pick(&[1, 1, 2]) {
                let odds = own.pick(&[16, 64, 128]);
                own.early_exit(odds);
            }
            own.levels[0].exit = exit;
            if own.chance(15) {
                own.counted_exit();
            }
            own.code.jump(go_on);
            own.code.place(hit);
            let position = own.position(&own.levels[0].counter.clone());
            own.code.assign(found, &position.value);
            own.code.jump(done);
            own.code.place(go_on);
        });
        self.code.jump(done);
        self.code.place(done);
        let found = self.code.read(found);
        self.report(&found);
    }

    fn regular(&mut self) {
        let height = self.pick(&[2, 2, 3, 3]);
        self.style.dense = self.rng.usize(..height);
        let others: Vec<usize> = (0..height).filter(|&depth| depth != self.style.dense || height == 2).collect();
        self.style.summing = (height == 3 || self.chance(70)).then(|| self.pick(&others));
        if height == 2 && self.chance(25) {
            (self.style.dense, self.style.summing, self.style.has_adjoining_rows) = (1, None, true);
        }
        self.style.oddness /= 5;
        self.style.spacing /= 4;
        self.style.irregularity = 0;
        self.style.depth = 1;
        for depth in 0..height {
            let most = match () {
                () if depth == self.style.dense => self.pick(if height == 2 { &[10, 20, 40] } else { &[5, 10, 28] }),
                () if height == 3 && self.style.summing == Some(depth) => 3,
                () => self.pick(&[6, 6, 9]),
            };
            self.add_count(most);
        }
        self.regular_level();
    }

    fn regular_level(&mut self) {
        let depth = self.levels.len();
        let count = self.counts[depth].clone();
        if depth + 1 < self.counts.len() {
            return self.repeat(&count, 0, |own| {
                let element = own.some_element();
                match own.rng.u8(..8) {
                    0 | 1 => drop(own.value(element)),
                    2 if own.style.summing > Some(depth) => own.store_value(&super::code::constant(element, 1)),
                    _ => {}
                }
                own.regular_level();
                if own.chance(6) {
                    own.accumulate();
                }
            });
        }
        if self.style.summing == Some(depth) && self.rng.bool() {
            return self.carrying(1, |own, carried| own.repeat(&count, 0, |own| own.update(&carried[0])));
        }
        self.repeat(&count, 0, |own| (0..own.pick(&[1, 1, 1, 2])).for_each(|_| own.accumulate()));
    }

    fn runs(&mut self) {
        let is_looped = self.chance(55);
        let lanes = self.pick(if is_looped { &[2, 3, 4, 4, 8] } else { &[2, 4, 4, 7, 8, 8, 11, 16] });
        let count = is_looped.then(|| self.add_count(20));
        self.style.depth = self.style.depth.min(2);
        self.style.elements.truncate(2);
        for is_output in [true, false, false] {
            let (element, spare) =
                (self.some_element(), if is_looped { self.pick(&[0, 0, 0, 1]) } else { self.pick(&[0, 1, lanes]) });
            self.add_array(element, is_output, Some(lanes + spare));
        }
        match count {
            Some(count) if self.rng.bool() => self.carrying_records(&count, lanes),
            Some(count) => self.repeat(&count, 30, |own| own.run(lanes)),
            None => (0..self.pick(&[1, 1, 2, 3])).for_each(|_| self.run(lanes)),
        }
    }
}

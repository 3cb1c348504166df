//! A plan in words.

use super::{Plan, Tail};
use crate::facts::Facts;
use crate::survey::exits::Ending;
use crate::survey::groups::Pattern;
use crate::survey::scans::Scan;
use crate::survey::{Step, Survey};

impl Plan {
    /// One line for the lanes, and one for each of memory, carried values and checks where there is something to say.
    pub fn describe(&self, facts: &Facts) -> String {
        let survey = &self.survey;
        let lines = [
            self.lanes(facts),
            labelled("memory", self.memory()),
            labelled("carries", carried(survey)),
            labelled("checks", checks(survey)),
        ];
        lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn lanes(&self, facts: &Facts) -> String {
        let first = self.routes[0];
        let widest = first.main.unwrap_or(first.lanes);
        if matches!(self.survey.ending, Ending::Search) {
            return format!("vector: searches {widest} trips at a time, within the pages that it has reached");
        }
        let mut text = format!("vector: {widest} trips at a time");
        if !facts.nest[self.survey.anatomy.id].is_innermost() {
            text += ", through its inner loops";
        }
        if widest > first.lanes {
            text += &format!(", then {}", first.lanes);
        }
        text += match first.tail {
            Tail::Scalar => "; any that remain are scalar",
            Tail::Overlapped => "; the last vector overlaps",
            Tail::Masked => "; the last vector is masked",
        };
        let shorter: Vec<String> = self.routes[1..].iter().map(|route| route.lanes.to_string()).collect();
        if !shorter.is_empty() {
            text += &format!("; short counts take {}", shorter.join(" or "));
        }
        text
    }

    fn memory(&self) -> Vec<(usize, String)> {
        let mut kinds: Vec<(usize, String)> = Vec::new();
        for &step in &self.survey.steps {
            let Step::Group(index) = step else { continue };
            let group = &self.survey.groups.list[index];
            let how = match group.pattern {
                Pattern::Uniform => "shared",
                Pattern::Consecutive { is_reversed: false } => "consecutive",
                Pattern::Consecutive { is_reversed: true } => "reversed",
                Pattern::Interleaved { .. } => "interleaved",
                Pattern::Transposed => "transposed",
                Pattern::Private { .. } => "private",
                Pattern::Table(_) => "table",
                _ if group.repeats > 1 || group.period.is_some() => "repeated",
                _ if self.gathers.contains(&index) => "scattered",
                _ => "lane-by-lane",
            };
            let kind = format!(
                "{}{how} {}",
                if group.is_unmasked { "" } else { "masked " },
                if group.is_write { "store" } else { "load" }
            );
            match kinds.iter_mut().find(|(_, known)| *known == kind) {
                Some((count, _)) => *count += 1,
                None => kinds.push((1, kind)),
            }
        }
        kinds
    }
}

fn carried(survey: &Survey) -> Vec<(usize, String)> {
    let carried = &survey.anatomy.carried;
    let partial = carried.totals.iter().filter(|total| total.partial.is_some()).count();
    let contests = carried.selections.iter().filter(|choice| choice.selection.contest.is_some()).count();
    let affine = carried.scans.values().filter(|scan| matches!(scan, Scan::Affine(_))).count();
    let counts = [
        (carried.totals.len() - partial, "total"),
        (partial, "widening sum"),
        (contests, "extreme"),
        (carried.selections.len() - contests, "last matching value"),
        (carried.scans.len() - affine, "running total"),
        (affine, "affine recurrence"),
        (carried.recurrences.len() - carried.scans.len(), "previous value"),
        (usize::from(!carried.serial.is_empty()), "lane-by-lane chain"),
    ];
    counts.into_iter().map(|(count, kind)| (count, kind.into())).collect()
}

fn checks(survey: &Survey) -> Vec<(usize, String)> {
    vec![(survey.dependences.windows.len(), "distance".into()), (survey.conditions.len(), "bound".into())]
}

/// Empty if every count is zero.
fn labelled(label: &str, kinds: Vec<(usize, String)>) -> String {
    let counted = kinds.iter().filter(|(count, _)| *count > 0);
    let phrases: Vec<String> =
        counted.map(|(count, kind)| format!("{count} {kind}{}", if *count == 1 { "" } else { "s" })).collect();
    if phrases.is_empty() { String::new() } else { format!("{label}: {}", phrases.join(", ")) }
}

//! What the vectoriser makes of a program.

use crate::compile::with_lanec;
use crate::failure::Result;
use crate::{Platform, Theme, program};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Words by which `explain` shows a kind of plan.
const KINDS: &str = "vector:|searches|through its inner loops|, then|remain are scalar|overlaps|is masked|short counts|\
    shared load|shared store|consecutive load|masked consecutive load|masked consecutive store|reversed load|\
    reversed store|interleaved load|interleaved store|transposed load|transposed store|private load|private store|\
    table load|repeated load|scattered load|scattered store|lane-by-lane load|lane-by-lane store|1 total|widening sum|\
    extreme|last matching|running total|affine|previous value|lane-by-lane chain|distance|1 bound|nest:|run as one|\
    change places|run together|stay in registers|checked first|unrolled|packed";

pub fn explain(platform: Platform, text: &str) -> Result<lanec::Explanation> {
    with_lanec(platform, text, lanec::Compiler::explain)
}

/// For each kind of plan, how many programs of the theme `loops` have it.
pub fn census(platform: Platform, seeds: Range<u64>) -> Result<BTreeMap<&'static str, u64>> {
    let mut counts: BTreeMap<_, _> = KINDS.split('|').map(|kind| (kind, 0)).collect();
    for seed in seeds {
        let explanation = explain(platform, &program(seed, Theme::Loops))?;
        let plans = || explanation.functions.iter().flat_map(|function| &function.loops);
        for (kind, count) in &mut counts {
            let mut lines = plans().flat_map(|own| own.plan.lines());
            *count += u64::from(lines.any(|line| !line.starts_with("scalar") && line.contains(kind)));
        }
    }
    Ok(counts)
}

#[derive(Default)]
struct Vectorized(OnceLock<String>);

impl lanec::Observer for Vectorized {
    fn wants_program(&self, stage: &str) -> bool {
        stage == "vectorize"
    }

    fn program(&self, _: &str, text: &str) {
        self.0.get_or_init(|| text.into());
    }
}

/// The module as the vectoriser leaves it. The rest of the compiler must take it too.
pub fn vectorized(platform: Platform, text: &str) -> Result<String> {
    let observer = Arc::new(Vectorized::default());
    with_lanec(platform, text, |compiler, module| compiler.clone().observer(observer.clone()).object(module))?;
    Ok(observer.0.get().expect("every compilation has that stage").clone())
}

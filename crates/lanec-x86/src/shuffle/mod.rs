//! Finds a short sequence of instructions for a shuffle.
//!
//! `single` matches one instruction. `search` splits what is left into simpler shuffles in several ways and keeps the
//! cheapest, giving up on each as soon as it costs more than the best so far.

mod map;
mod search;
mod single;
#[cfg(test)]
mod tests;

pub use map::{Node, ZERO};

use crate::inst::Masking;
use crate::table::{Code, Traits};
use lanec_lir::{Pick, Shuffle};
use lanec_target::Features;
use map::{Map, Supply};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;

/// Nodes below this are the shuffle's sources, and the steps follow.
pub const FIRST_STEP: Node = 4;

/// Stands among a step's arguments for its table.
pub const TABLE: Node = 0xFD;

/// The cost of a plain instruction. The rest is finer, to break ties.
const INSTRUCTION: u32 = 8;

/// How many maps may be matched before the search settles for what it has.
const FUEL: u32 = 400;

const MAX_KEPT_SHUFFLES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Run(Code),
    /// Stands for `width` bytes of a source that is in memory, from the byte that the immediate names.
    Reread,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShuffleStep {
    pub action: Action,
    pub width: u8,
    pub immediate: u8,
    pub args: SmallVec<[Node; 4]>,
    pub masking: Masking,
    pub mask: u64,
    pub table: [u8; 64],
}

impl ShuffleStep {
    fn new(code: Code, width: usize, args: &[Node]) -> Self {
        let (action, width, args) = (Action::Run(code), width as u8, SmallVec::from_slice(args));
        Self { action, width, immediate: 0, args, masking: Masking::None, mask: 0, table: [0; 64] }
    }

    fn immediate(self, immediate: impl TryInto<u8>) -> Self {
        Self { immediate: immediate.try_into().ok().expect("an immediate is one byte"), ..self }
    }

    fn table(self, table: [u8; 64]) -> Self {
        Self { table, ..self }
    }

    /// The register is zero past this many bytes.
    pub fn written_bytes(&self) -> u8 {
        match self.action {
            Action::Run(code) => code.row().args[0].register_bytes(self.width),
            Action::Reread => self.width.max(16),
        }
    }
}

/// What a plan depends on, beside the shuffle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    pub features: Features,
    pub is_float: bool,
    /// In a loop, constants are made beforehand.
    pub is_in_loop: bool,
    /// For each source, how many of its bytes can be read from memory instead.
    pub loaded: [u8; FIRST_STEP as usize],
}

pub struct Plan {
    pub steps: SmallVec<[ShuffleStep; 4]>,
    pub result: Node,
}

impl Plan {
    pub fn new(shuffle: &Shuffle, setting: Setting) -> Self {
        let map = Map::from_fn(shuffle.lane_bytes.into(), shuffle.picks.len(), |place| match shuffle.picks[place] {
            Pick::Any => Supply::ANY,
            Pick::Zero => Supply::ZEROED,
            Pick::Lane { source, lane } => Supply::of(source, lane.into()),
        });
        let mut planner = Planner { setting, steps: SmallVec::new(), cost: 0, limit: u32::MAX, fuel: FUEL };
        let result = planner.solve(&map).expect("each kind of map has a way that never fails");
        Self { steps: planner.steps, result }
    }

    /// Its instructions and its constants.
    pub fn length(&self) -> u32 {
        let constants = |step: &ShuffleStep| step.args.iter().filter(|&&arg| arg >= TABLE).count() as u32;
        self.steps.iter().map(|step| 1 + constants(step) + u32::from(step.masking != Masking::None)).sum()
    }
}

/// The plans that have been found. Kernels repeat a few shuffles many times, and ask for the cost of more.
#[derive(Default)]
pub struct Plans(RefCell<FxHashMap<Shuffle, PlansBySetting>>);

type PlansBySetting = SmallVec<[(Setting, Rc<Plan>); 2]>;

impl Plans {
    pub fn get(&self, shuffle: &Shuffle, setting: Setting) -> Rc<Plan> {
        let mut known = self.0.borrow_mut();
        if let Some((_, plan)) = known.get(shuffle).into_iter().flatten().find(|(own, _)| *own == setting) {
            return plan.clone();
        }
        if known.len() == MAX_KEPT_SHUFFLES {
            known.clear();
        }
        let plan = Rc::new(Plan::new(shuffle, setting));
        known.entry(shuffle.clone()).or_default().push((setting, plan.clone()));
        plan
    }
}

struct Planner {
    setting: Setting,
    steps: SmallVec<[ShuffleStep; 4]>,
    cost: u32,
    /// A plan must cost less than this to be of use.
    limit: u32,
    fuel: u32,
}

impl Planner {
    fn has_evex(&self) -> bool {
        self.setting.features.contains(Features::AVX512)
    }

    /// The first for integers and the second for floats, which spares a delay between execution units.
    fn by_domain(&self, int: Code, float: Code) -> Code {
        if self.setting.is_float { float } else { int }
    }

    fn loaded_bytes(&self, node: Node) -> usize {
        self.setting.loaded.get(usize::from(node)).map_or(0, |&bytes| bytes.into())
    }

    fn cost_of(&self, step: &ShuffleStep) -> u32 {
        let Action::Run(code) = step.action else { return INSTRUCTION / 2 };
        let row = code.row();
        let in_register = if self.setting.is_in_loop { 2 } else { INSTRUCTION + 1 };
        let in_memory = step.args.get(usize::from(row.rm) - usize::from(row.rm > 0 && !row.is(Traits::TIED)));
        let own = match code {
            Code::Blendps | Code::Pblendd | Code::Pord | Code::Pandd | Code::Movaps => INSTRUCTION - 1,
            Code::Pblendvb | Code::Permw | Code::Permt2w => INSTRUCTION + 4,
            _ => INSTRUCTION + u32::from(code as u16 >= Code::Pbroadcastb as u16),
        };
        own + if in_memory == Some(&TABLE) { 1 } else { u32::from(step.args.contains(&TABLE)) * in_register }
            + u32::from(step.args.contains(&ZERO)) * (in_register - 2)
            + u32::from(step.masking != Masking::None) * in_register
    }

    /// `None` if that makes the plan too costly.
    fn push(&mut self, step: ShuffleStep) -> Option<Node> {
        if let Some(same) = self.steps.iter().position(|old| *old == step) {
            return Some(FIRST_STEP + same as Node);
        }
        let cost = self.cost + self.cost_of(&step);
        (cost < self.limit).then(|| {
            self.cost = cost;
            self.steps.push(step);
            FIRST_STEP + self.steps.len() as Node - 1
        })
    }

    /// Some bytes of a source, straight from memory.
    fn reread(&mut self, node: Node, offset: usize, bytes: usize) -> Option<Node> {
        (offset + bytes <= self.loaded_bytes(node)).then_some(())?;
        self.push(ShuffleStep {
            action: Action::Reread,
            ..ShuffleStep::new(Code::Movups, bytes, &[node]).immediate(offset)
        })
    }
}

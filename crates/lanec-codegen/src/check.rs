//! Proves, in builds with debug assertions, that an allocation gives each instruction the values that it asked for.
//!
//! It runs the steps on names instead of numbers, and trusts nothing that the allocator worked out.

use crate::code::{CLASSES, Code, Inst, Origin};
use crate::machine::{RegisterFile, Role};
use crate::{Allocated, Home, Step, VReg};
use lanec_lir::{Register, SlotId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::Hash;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Cell {
    Register(Register),
    Stack(u32),
}

/// The values that each location is sure to hold. After a phi, one may hold several.
type Contents = FxHashMap<Cell, SmallVec<[VReg; 2]>>;

struct Checker<'a, O> {
    code: &'a Code<O>,
    files: &'a [RegisterFile; 3],
    allocated: &'a Allocated<O>,
    constants: FxHashMap<O, VReg>,
    label_steps: Vec<usize>,
    entries: Vec<Option<Contents>>,
    pending: BTreeSet<usize>,
}

/// Blocks times spilled values, past which the check would take minutes.
const MAX_WORK: usize = 20_000_000;

pub(crate) fn check<O: Copy + Eq + Hash + Debug>(code: &Code<O>, files: &[RegisterFile; 3], allocated: &Allocated<O>) {
    if code.blocks.len() * allocated.frame.offsets.len() > MAX_WORK {
        return;
    }
    let mut label_steps = vec![0; allocated.label_count as usize];
    for (index, step) in allocated.steps.iter().enumerate() {
        if let Step::Label { label, .. } = step {
            label_steps[label.index()] = index + 1;
        }
    }
    let constants = code.vregs.iter().enumerate().filter_map(|(vreg, data)| match data.origin {
        Origin::Constant { index, .. } => Some((code.constants[index as usize], VReg::new(vreg))),
        _ => None,
    });
    let mut checker = Checker {
        code,
        files,
        allocated,
        constants: constants.collect(),
        label_steps,
        entries: vec![None; code.blocks.len()],
        pending: BTreeSet::from([0]),
    };
    checker.entries[0] =
        Some(code.params.iter().map(|&(vreg, register)| (Cell::Register(register), [vreg][..].into())).collect());
    while let Some(block) = checker.pending.pop_first() {
        let contents = checker.entries[block].clone().expect("a pending block has been entered");
        checker.run(block, checker.label_steps[block], contents);
    }
}

impl<O: Copy + Eq + Hash + Debug> Checker<'_, O> {
    /// Runs from a step of `block`, or of one of its stubs, to the next block.
    fn run(&mut self, block: usize, first_step: usize, mut contents: Contents) {
        let mut insts = self.code.insts[crate::code::indices(&self.code.blocks[block].insts)].iter();
        for step in &self.allocated.steps[first_step..] {
            match *step {
                Step::Inst { .. } => {
                    self.run_inst(insts.next().expect("no more steps than instructions"), &mut contents)
                }
                Step::Branch { to, .. } => {
                    self.run_inst(insts.next().expect("no more steps than instructions"), &mut contents);
                    self.go(block, to.index(), contents.clone());
                }
                Step::Jump(label) => return self.go(block, label.index(), contents),
                Step::Label { .. } if self.code.blocks[block].edges.is_empty() => return,
                Step::Label { label, .. } => return self.go(block, label.index(), contents),
                Step::Move { to, from, bytes } => {
                    self.copy(Cell::Register(from), self.written(to), bytes, &mut contents)
                }
                Step::Spill { slot, from, bytes } => {
                    self.copy(Cell::Register(from), self.stack(slot), bytes, &mut contents)
                }
                Step::Reload { to, slot, bytes } => self.copy(self.stack(slot), self.written(to), bytes, &mut contents),
                Step::Constant { op, to, .. } => {
                    drop(contents.insert(self.written(to), [self.constants[&op]][..].into()))
                }
            }
        }
    }

    fn stack(&self, slot: SlotId) -> Cell {
        Cell::Stack(self.allocated.frame.offsets[slot.index()])
    }

    fn written(&self, register: Register) -> Cell {
        assert!(
            self.allocated.frame.written[register.class as usize] & 1 << register.number != 0,
            "{register:?} is written unannounced"
        );
        Cell::Register(register)
    }

    fn copy(&self, from: Cell, to: Cell, bytes: u8, contents: &mut Contents) {
        let mut names = contents.get(&from).cloned().unwrap_or_default();
        // A phi's slot may take only the low part of a wider input, which is all that the phi reads.
        if matches!(to, Cell::Register(_)) {
            names.retain(|name| self.code.vregs[name.index()].bytes <= bytes);
        }
        contents.insert(to, names);
    }

    fn go(&mut self, from: usize, label: usize, mut contents: Contents) {
        if label >= self.code.blocks.len() {
            return self.run(from, self.label_steps[label], contents);
        }
        let edge = self.code.blocks[from].edges.iter().find(|edge| edge.to == label).expect("a jump follows an edge");
        let phis: FxHashSet<VReg> = self.code.phi_inputs(edge).map(|(phi, _)| phi).collect();
        let mut fed: FxHashMap<VReg, SmallVec<[VReg; 2]>> = FxHashMap::default();
        let mut undefined = SmallVec::<[VReg; 2]>::new();
        for (phi, input) in self.code.phi_inputs(edge) {
            if self.code.vregs[input.index()].origin == Origin::Undefined {
                undefined.push(phi)
            } else {
                fed.entry(input).or_default().push(phi)
            }
        }
        for names in contents.values_mut() {
            let renamed: SmallVec<[VReg; 2]> =
                names.iter().filter_map(|name| fed.get(name)).flatten().copied().collect();
            names.retain(|name| !phis.contains(name));
            names.extend(renamed);
        }
        // Any bits will do for an undefined input, so the phi counts as being wherever the allocator has it.
        for phi in undefined {
            let home = self.allocated.phi_homes.iter().find(|home| home.0 == phi).expect("each phi has a home").1;
            contents.entry(self.location(phi, home)).or_default().push(phi);
        }
        let changed = match &mut self.entries[label] {
            None => self.entries[label].replace(contents).is_none(),
            Some(known) => known.iter_mut().fold(false, |changed, (location, names)| {
                let before = names.len();
                names.retain(|name| contents.get(location).is_some_and(|now| now.contains(name)));
                changed | (names.len() < before)
            }),
        };
        if changed {
            self.pending.insert(label);
        }
    }

    fn location(&self, vreg: VReg, place: Home) -> Cell {
        match place {
            Home::Register(number) => Cell::Register(Register { class: self.code.vregs[vreg.index()].class, number }),
            Home::Slot(slot) => self.stack(slot),
            Home::Constant(_) => unreachable!("the pool is no location"),
        }
    }

    fn run_inst(&self, inst: &Inst<O>, contents: &mut Contents) {
        let (op, operands, places) = (inst.op, self.code.operands_of(inst), self.allocated.places(&inst.operands));
        for (index, (operand, &place)) in operands.iter().zip(places).enumerate() {
            let data = self.code.vregs[operand.vreg.index()];
            match place {
                Home::Register(number) => {
                    assert!(operand.allowed & 1 << number != 0, "{op:?}: operand {index} is in a forbidden register");
                    let is_consecutive = (0..operand.group)
                        .all(|member| places[index + usize::from(member)] == Home::Register(number + member));
                    assert!(is_consecutive, "{op:?}: a group is scattered");
                }
                _ => assert!((1..=data.bytes).contains(&operand.memory_bytes), "{op:?}: operand {index} is in memory"),
            }
            if let Home::Constant(constant) = place {
                assert_eq!(
                    data.origin,
                    Origin::Constant { index: constant, in_pool: true },
                    "{op:?} reads another constant"
                );
                continue;
            }
            let location = self.location(operand.vreg, place);
            if operand.role == Role::Use {
                let is_there = data.origin == Origin::Undefined
                    || contents.get(&location).is_some_and(|names| names.contains(&operand.vreg));
                assert!(
                    is_there,
                    "{op:?}: operand {index}, {:?}, is not in {location:?}; was it ever defined?",
                    operand.vreg
                );
                continue;
            }
            let shares = |other: usize| {
                other != index
                    && places[other] == place
                    && self.code.vregs[operands[other].vreg.index()].class == data.class
            };
            let clashes =
                |other: usize| shares(other) && (operands[other].role != Role::Use || operand.role == Role::EarlyDef);
            assert!(!(0..operands.len()).any(clashes), "{op:?}: operand {index} shares its register");
            let overwrites = operand.reuses == 0
                || (0..operands.len().min(8)).any(|read| operand.reuses & 1 << read != 0 && shares(read));
            assert!(overwrites, "{op:?}: operand {index} overwrites none of its reads");
        }
        if inst.is_call {
            for (class, file) in CLASSES.into_iter().zip(self.files) {
                for number in 0..32 {
                    if let Some(names) = contents.get_mut(&Cell::Register(Register { class, number })) {
                        names.retain(|name| {
                            file.surviving & 1 << number != 0 && self.code.vregs[name.index()].bytes <= file.saved_bytes
                        });
                    }
                }
            }
        }
        for (operand, &place) in operands.iter().zip(places).filter(|(operand, _)| operand.role != Role::Use) {
            let Cell::Register(register) = self.location(operand.vreg, place) else { unreachable!("checked above") };
            contents.insert(self.written(register), [operand.vreg][..].into());
        }
    }
}

//! Proves, in builds with debug assertions, that an allocation gives each instruction the values that it asked for.
//!
//! It runs the steps on names instead of numbers, and trusts nothing that the allocator worked out.

mod contents;

use crate::code::{CLASSES, Edge, Origin, Selected, SelectedInst, indices};
use crate::machine::{RegisterFile, Role};
use crate::{Allocated, Home, Step, VReg};
use contents::{Contents, Names};
use lanec_lir::{Class, Register, SlotId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::Hash;

/// The cells begin with this many registers of each class. Then comes one for each place in the frame.
const REGISTERS: usize = 32;

struct Checker<'a, O> {
    code: &'a Selected<O>,
    files: &'a [RegisterFile; 3],
    allocated: &'a Allocated<O>,
    constants: FxHashMap<O, VReg>,
    phi_homes: FxHashMap<VReg, Home>,
    /// For each slot. Slots that share a place share a cell.
    slot_cells: Vec<usize>,
    /// For each value, every cell that has held it on any path, so that nothing needs a search of all cells.
    ever_in: Vec<BTreeSet<usize>>,
    label_steps: Vec<usize>,
    entries: Vec<Option<Contents>>,
    pending: BTreeSet<usize>,
}

pub(crate) fn check<O: Copy + Eq + Hash + Debug>(
    code: &Selected<O>,
    files: &[RegisterFile; 3],
    allocated: &Allocated<O>,
) {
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
    let first_slot_cell = CLASSES.len() * REGISTERS;
    let mut cells_by_offset = FxHashMap::default();
    let offsets = &allocated.frame.offsets;
    let cell_of = |(cell, &offset)| *cells_by_offset.entry(offset).or_insert(cell);
    let mut checker = Checker {
        code,
        files,
        allocated,
        constants: constants.collect(),
        phi_homes: allocated.phi_homes.iter().copied().collect(),
        slot_cells: (first_slot_cell..).zip(offsets).map(cell_of).collect(),
        ever_in: vec![BTreeSet::new(); code.vregs.len()],
        label_steps,
        entries: vec![None; code.blocks.len()],
        pending: BTreeSet::from([0]),
    };
    let mut contents = Contents::new(first_slot_cell + offsets.len());
    for &(vreg, register) in &code.params {
        checker.fill(cell(register), &[vreg], &mut contents);
    }
    checker.entries[0] = Some(contents);
    while let Some(block) = checker.pending.pop_first() {
        let contents = checker.entries[block].clone().expect("a pending block has been entered");
        checker.run(block, checker.label_steps[block], contents);
    }
}

fn cell(register: Register) -> usize {
    register.class as usize * REGISTERS + usize::from(register.number)
}

impl<O: Copy + Eq + Hash + Debug> Checker<'_, O> {
    /// Runs from a step of `block`, or of one of its stubs, to the next block.
    fn run(&mut self, block: usize, first_step: usize, mut contents: Contents) {
        let mut insts = self.code.insts[indices(&self.code.blocks[block].insts)].iter();
        let mut next_inst = || insts.next().expect("no more steps than instructions");
        for step in &self.allocated.steps[first_step..] {
            match *step {
                Step::Inst { .. } => self.run_inst(next_inst(), &mut contents),
                Step::Branch { to, .. } => {
                    self.run_inst(next_inst(), &mut contents);
                    self.go(block, to.index(), contents.clone());
                }
                Step::Jump(label) => return self.go(block, label.index(), contents),
                Step::Label { .. } if self.code.blocks[block].edges.is_empty() => return,
                Step::Label { label, .. } => return self.go(block, label.index(), contents),
                Step::Move { to, from, bytes } => self.copy(cell(from), self.written(to), bytes, &mut contents),
                // A phi's slot may take only the low part of a wider input, which is all that the phi reads.
                Step::Spill { slot, from, .. } => self.copy(cell(from), self.stack(slot), u8::MAX, &mut contents),
                Step::Reload { to, slot, bytes } => self.copy(self.stack(slot), self.written(to), bytes, &mut contents),
                Step::Constant { op, to, .. } => self.fill(self.written(to), &[self.constants[&op]], &mut contents),
            }
        }
    }

    fn stack(&self, slot: SlotId) -> usize {
        self.slot_cells[slot.index()]
    }

    fn written(&self, register: Register) -> usize {
        let announced = self.allocated.frame.written[register.class as usize];
        assert!(announced & 1 << register.number != 0, "{register:?} is written unannounced");
        cell(register)
    }

    fn fill(&mut self, cell: usize, names: &[VReg], contents: &mut Contents) {
        for name in names {
            self.ever_in[name.index()].insert(cell);
        }
        contents.set(cell, names.into());
    }

    fn copy(&mut self, from: usize, to: usize, bytes: u8, contents: &mut Contents) {
        let fits = |name: &VReg| self.code.vregs[name.index()].bytes <= bytes;
        let names: Names = contents.get(from).iter().copied().filter(fits).collect();
        self.fill(to, &names, contents);
    }

    fn go(&mut self, from: usize, label: usize, mut contents: Contents) {
        if label >= self.code.blocks.len() {
            return self.run(from, self.label_steps[label], contents);
        }
        let edge = self.code.blocks[from].edges.iter().find(|edge| edge.to == label).expect("a jump follows an edge");
        self.enter_phis(edge, label > from, &mut contents);
        let has_changed = match &mut self.entries[label] {
            None => self.entries[label].replace(contents).is_none(),
            Some(known) => known.intersect(&contents),
        };
        if has_changed {
            self.pending.insert(label);
        }
    }

    /// Each phi is now wherever its input is, and nowhere else.
    fn enter_phis(&mut self, edge: &Edge, is_forward: bool, contents: &mut Contents) {
        let mut arrivals = Vec::new();
        let mut gone = FxHashSet::default();
        for (phi, input) in self.code.phi_inputs(edge) {
            gone.insert(phi);
            // Any bits will do for an undefined input, so the phi counts as being wherever the allocator has it.
            if self.code.vregs[input.index()].origin == Origin::Undefined {
                arrivals.push((self.cell_at(phi, self.phi_homes[&phi]), phi));
                continue;
            }
            let holders = self.ever_in[input.index()].iter().filter(|&&cell| contents.get(cell).contains(&input));
            arrivals.extend(holders.map(|&cell| (cell, phi)));
            // Along a chain of phis, a register's names would pile up. To forget one can only raise a false alarm,
            // so here the allocator's word will do.
            if is_forward && self.code.is_computed(input) && self.allocated.last_blocks[input.index()] < edge.to as u32
            {
                gone.insert(input);
            }
        }
        for &cell in gone.iter().flat_map(|name| &self.ever_in[name.index()]) {
            contents.retain(cell, |name| !gone.contains(&name));
        }
        for (cell, phi) in arrivals {
            self.ever_in[phi.index()].insert(cell);
            contents.set(cell, contents.get(cell).iter().copied().chain([phi]).collect());
        }
    }

    fn class(&self, vreg: VReg) -> Class {
        self.code.vregs[vreg.index()].class
    }

    fn cell_at(&self, vreg: VReg, home: Home) -> usize {
        match home {
            Home::Register(number) => cell(Register { class: self.class(vreg), number }),
            Home::Slot(slot) => self.stack(slot),
            Home::Constant(_) => unreachable!("the pool has no cells"),
        }
    }

    fn run_inst(&mut self, inst: &SelectedInst<O>, contents: &mut Contents) {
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
            if operand.role == Role::Use {
                let is_there = data.origin == Origin::Undefined
                    || contents.get(self.cell_at(operand.vreg, place)).contains(&operand.vreg);
                assert!(
                    is_there,
                    "{op:?}: operand {index}, {:?}, is not in {place:?}; was it ever defined?",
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
                for number in 0..REGISTERS as u8 {
                    contents.retain(cell(Register { class, number }), |name| {
                        file.surviving & 1 << number != 0 && self.code.vregs[name.index()].bytes <= file.saved_bytes
                    });
                }
            }
        }
        for (operand, &place) in operands.iter().zip(places).filter(|(operand, _)| operand.role != Role::Use) {
            let Home::Register(number) = place else { unreachable!("checked above") };
            self.fill(self.written(Register { class: self.class(operand.vreg), number }), &[operand.vreg], contents);
        }
    }
}

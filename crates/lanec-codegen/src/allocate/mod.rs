//! The register allocator: one forward pass over SSA code.
//!
//! A value is in at most one register, and a live value that is in none is in its spill slot, or is a constant. When
//! registers run out, the value whose next use is farthest leaves. The first edge into a block fixes where values are
//! on entry, and later edges move them there. On the edge into a loop, the loop's own needs decide what is kept.
//!
//! A cold block has no say in any of that. It stores what it needs the room of, and puts it back as it leaves.

mod edges;
mod hints;
mod inst;
mod live;
mod moves;

use crate::code::{CLASSES, Origin, Selected, VRegData, indices};
use crate::frame::SpillSlot;
use crate::machine::RegisterFile;
use crate::{Allocated, Frame, Home, Label, Step, VReg, members};
use hints::Hint;
use lanec_ir::Result;
use lanec_ir::cfg::Cfg;
use lanec_lir::{Class, Function, Register, SlotId};
use live::{Liveness, LoopRange, NONE};

/// What the registers of each class hold at one point.
#[derive(Clone)]
struct State {
    values: [[VReg; 32]; 3],
    occupied: [u32; 3],
    /// Those whose value has been stored to its slot on every path to here.
    stored: [u32; 3],
}

impl State {
    #[inline]
    fn value(&self, class: usize, register: u8) -> VReg {
        self.values[class][usize::from(register % 32)]
    }

    #[inline]
    fn put(&mut self, class: usize, register: u8, vreg: VReg, is_stored: bool) {
        self.values[class][usize::from(register % 32)] = vreg;
        self.occupied[class] |= 1 << register;
        self.stored[class] = self.stored[class] & !(1 << register) | u32::from(is_stored) << register;
    }

    fn is_stored(&self, class: usize, register: u8) -> bool {
        self.stored[class] & 1 << register != 0
    }
}

/// What has happened to one value so far.
#[derive(Clone, Copy)]
struct Track {
    class: Class,
    /// Where it was last put; it is there still if the state agrees.
    register: u8,
    /// For a phi, the register that its inputs should aim for.
    planned: Option<u8>,
    /// Whether its slot is filled where it is defined, and so holds it everywhere.
    is_stored_at_def: bool,
    def_register: u8,
    /// How many steps there were just after its definition.
    def_step: u32,
    slot: u32,
    /// For a phi, whether its next value has its slot too.
    has_lent_slot: bool,
}

struct Allocator<'a, O> {
    code: &'a Selected<O>,
    cfg: &'a Cfg,
    files: [RegisterFile; 3],
    live: Liveness,
    hints: Vec<Hint>,
    tracks: Vec<Track>,
    state: State,
    entry_states: Vec<Option<Box<State>>>,
    /// Registers that a phi or a group is waiting for; other values keep off them if they can.
    spoken_for: [u32; 3],
    planned_groups: Vec<(u32, u8)>,
    written: [u32; 3],
    /// The size of the widest value of each class.
    widest: [u8; 3],

    block: usize,
    /// The block that the next step leads into: the current one, or an edge's target.
    heading_for: usize,
    position: u32,
    block_end: u32,
    /// A value that is not used again in this block, and whose span ends before this position, is dead.
    horizon: u32,
    flags_are_free: bool,

    steps: Vec<Step<O>>,
    /// The moves of edges that are not on the way to the next block; they follow all other code.
    stubs: Vec<Step<O>>,
    label_count: u32,
    places: Vec<Home>,
    stored_at_def: Vec<VReg>,
    /// For each value, zero, except while a loop's demands are added up.
    gains: Vec<u32>,
    first_spill_slot: u32,
    spill_slots: Vec<SpillSlot>,
}

pub(crate) fn allocate<O: Copy>(
    code: &Selected<O>,
    cfg: &Cfg,
    files: [RegisterFile; 3],
    function: &Function,
) -> Result<Allocated<O>> {
    let live = Liveness::new(code, function);
    let track = |data: &VRegData| Track {
        class: data.class,
        register: 0,
        planned: None,
        is_stored_at_def: false,
        def_register: 0,
        def_step: 0,
        slot: NONE,
        has_lent_slot: false,
    };
    let mut widest = [8; 3];
    widest[Class::Vector as usize] = code.vregs.iter().map(|data| data.bytes).max().unwrap_or(8);
    let mut allocator = Allocator {
        code,
        cfg,
        files,
        hints: hints::gather(code, &live),
        live,
        tracks: code.vregs.iter().map(track).collect(),
        state: State { values: [[VReg(NONE); 32]; 3], occupied: [0; 3], stored: [0; 3] },
        entry_states: vec![None; code.blocks.len()],
        spoken_for: [0; 3],
        planned_groups: Vec::new(),
        written: files.map(|file| file.callee_saved & !file.surviving),
        widest,
        block: 0,
        heading_for: 0,
        position: 0,
        block_end: 0,
        horizon: 0,
        flags_are_free: true,
        steps: Vec::with_capacity(code.insts.len() * 5 / 4 + 3 * code.blocks.len() + 8),
        stubs: Vec::new(),
        label_count: code.blocks.len() as u32,
        places: vec![Home::Register(0); code.operands.len()],
        stored_at_def: Vec::new(),
        gains: Vec::new(),
        first_spill_slot: function.slots.len() as u32,
        spill_slots: Vec::new(),
    };
    for &(vreg, register) in &code.params {
        allocator.define(vreg, register.number);
    }
    for block in 0..code.blocks.len() {
        allocator.allocate_block(block);
    }
    allocator.finish(function)
}

impl<O: Copy> Allocator<'_, O> {
    fn allocate_block(&mut self, index: usize) {
        let (block, span) = (&self.code.blocks[index], self.live.blocks[index]);
        (self.block, self.heading_for, self.position) = (index, index, span.start);
        self.block_end = span.end;
        self.horizon =
            block.edges.iter().map(|edge| self.live.blocks[edge.to].start.max(span.end)).min().unwrap_or(NONE);
        if index > 0 {
            self.enter_block();
        }
        if block.edges.is_empty()
            && let Some(last) = self.code.insts[indices(&block.insts)].last()
        {
            // The registers of the results.
            for result in self.code.operands_of(last).iter().filter(|operand| operand.allowed.is_power_of_two()) {
                self.spoken_for[self.class(result.vreg)] |= result.allowed;
            }
        }
        for inst in &self.code.insts[indices(&block.insts)] {
            self.position += 1;
            self.flags_are_free = inst.begins_sequence;
            self.allocate_inst(inst);
        }
        (self.position, self.flags_are_free) = (span.end, true);
        self.leave_block();
    }

    fn enter_block(&mut self) {
        let entry = self.entry_states[self.block].as_deref().expect("an earlier block leads here");
        self.state.clone_from(entry);
        let heads = self.live.loop_at(self.block);
        self.steps.push(Step::Label {
            label: Label::new(self.block),
            starts_loop: heads.is_some_and(|inner| inner.height == 0),
        });
        if heads.is_some() || self.live.blocks[self.block].depth == 0 {
            self.spoken_for = [0; 3];
            self.planned_groups.clear();
        }
        for class in 0..CLASSES.len() {
            for register in members(self.state.occupied[class]) {
                let vreg = self.state.value(class, register);
                let track = &mut self.tracks[vreg.index()];
                track.register = register;
                if self.live.spans[vreg.index()].def == self.position {
                    (track.def_register, track.def_step) = (register, self.steps.len() as u32);
                    self.spoken_for[class] |= u32::from(heads.is_some()) << register;
                }
            }
        }
    }

    fn finish(mut self, function: &Function) -> Result<Allocated<O>> {
        if !self.stored_at_def.is_empty() {
            let mut pending = std::mem::take(&mut self.stored_at_def);
            pending.sort_by_key(|vreg| self.tracks[vreg.index()].def_step);
            let mut pending = pending.into_iter().peekable();
            for (index, step) in (0..).zip(std::mem::take(&mut self.steps)) {
                while let Some(vreg) = pending.next_if(|vreg| self.tracks[vreg.index()].def_step == index) {
                    self.emit_spill(vreg, self.tracks[vreg.index()].def_register);
                }
                self.steps.push(step);
            }
        }
        self.steps.append(&mut self.stubs);
        let mut phi_homes = Vec::new();
        let mut last_blocks = Vec::new();
        if cfg!(debug_assertions) {
            let blocks = &self.live.blocks;
            last_blocks
                .extend(self.live.spans.iter().map(|span| blocks.partition_point(|block| block.end < span.end) as u32));
            for &phi in self.code.blocks.iter().flat_map(|block| self.code.list(&block.phis)) {
                let planned = self.tracks[phi.index()].planned;
                phi_homes.push((phi, planned.map_or_else(|| Home::Slot(self.slot(phi)), Home::Register)));
            }
        }
        let frame = Frame {
            written: self.written,
            has_calls: !self.live.calls.is_empty(),
            ..Frame::lay_out(function, &self.spill_slots)?
        };
        Ok(Allocated {
            steps: self.steps,
            places: self.places,
            constants: self.code.constants.clone(),
            label_count: self.label_count,
            pool: Vec::new(),
            frame,
            phi_homes,
            last_blocks,
        })
    }

    #[inline]
    fn class(&self, vreg: VReg) -> usize {
        self.tracks[vreg.index()].class as usize
    }

    fn bytes(&self, vreg: VReg) -> u8 {
        self.code.vregs[vreg.index()].bytes
    }

    fn named(&self, vreg: VReg, number: u8) -> Register {
        Register { class: self.code.vregs[vreg.index()].class, number }
    }

    #[inline]
    fn register_of(&self, vreg: VReg) -> Option<u8> {
        let (class, register) = (self.class(vreg), self.tracks[vreg.index()].register);
        (self.state.occupied[class] & 1 << register != 0 && self.state.value(class, register) == vreg)
            .then_some(register)
    }

    fn free(&self, class: usize) -> u32 {
        self.files[class].allocatable & !self.state.occupied[class]
    }

    fn is_heading_into_cold(&self) -> bool {
        self.live.blocks[self.heading_for].is_cold
    }

    /// The registers in which `vreg` survives a call. Cold code takes none that the prologue would have to save.
    fn call_safe(&self, vreg: VReg) -> u32 {
        let file = self.files[self.class(vreg)];
        let affordable = if self.is_heading_into_cold() { self.written[self.class(vreg)] } else { u32::MAX };
        if self.bytes(vreg) <= file.saved_bytes { file.surviving & affordable } else { 0 }
    }

    /// Whether nothing after the current instruction needs `vreg`.
    #[inline]
    fn dies(&mut self, vreg: VReg) -> bool {
        let end = self.live.spans[vreg.index()].end;
        end <= self.position
            || (end < self.horizon && end > self.block_end && self.live.next_use(vreg, self.position) > self.block_end)
    }

    /// A constant has just come into a register, where the blocks that this one dominates may keep it.
    fn note_constant(&mut self, vreg: VReg) {
        if !self.code.is_computed(vreg) && !self.live.blocks[self.block].is_cold {
            self.live.spans[vreg.index()].block = self.block as u32;
        }
    }

    #[inline]
    fn put(&mut self, vreg: VReg, register: u8, is_stored: bool) {
        self.state.put(self.class(vreg), register, vreg, is_stored);
        self.tracks[vreg.index()].register = register;
    }

    /// Records that the step just before this point has made `vreg` in `register`.
    #[inline]
    fn define(&mut self, vreg: VReg, register: u8) {
        self.put(vreg, register, false);
        self.written[self.class(vreg)] |= 1 << register;
        let track = &mut self.tracks[vreg.index()];
        (track.def_register, track.def_step) = (register, self.steps.len() as u32);
    }

    fn new_slot(&mut self, slot: SpillSlot) -> SlotId {
        self.spill_slots.push(slot);
        SlotId(self.first_spill_slot + self.spill_slots.len() as u32 - 1)
    }

    fn slot(&mut self, vreg: VReg) -> SlotId {
        if self.tracks[vreg.index()].slot == NONE {
            let span = self.live.spans[vreg.index()];
            if let Some(phi) = self.phi_replaced_by(vreg)
                && !std::mem::replace(&mut self.tracks[phi.index()].has_lent_slot, true)
            {
                let slot = self.slot(phi);
                let until = &mut self.spill_slots[(slot.0 - self.first_spill_slot) as usize].until;
                *until = span.end.max(*until);
                self.tracks[vreg.index()].slot = slot.0;
                return slot;
            }
            let (mut from, mut until) = (span.def, span.end);
            let block = self.live.blocks[span.block as usize];
            if span.def == block.start {
                // The edges into its block may write a phi's slot.
                (from, until) = (from.min(block.first_entry), until.max(block.last_entry));
            }
            self.tracks[vreg.index()].slot = self.new_slot(SpillSlot { bytes: self.bytes(vreg), from, until }).0;
        }
        SlotId(self.tracks[vreg.index()].slot)
    }

    fn emit_spill(&mut self, vreg: VReg, register: u8) {
        let step = Step::Spill { slot: self.slot(vreg), from: self.named(vreg, register), bytes: self.bytes(vreg) };
        self.steps.push(step);
    }

    /// Makes sure that the value in a register can be had without it. One store where the value is defined serves all
    /// paths, unless that lies in a loop which has since been left, or would run far more often than this code.
    fn store(&mut self, class: usize, register: u8) {
        let vreg = self.state.value(class, register);
        if !self.code.is_computed(vreg)
            || self.tracks[vreg.index()].is_stored_at_def
            || self.state.is_stored(class, register)
        {
            return;
        }
        let def_block = self.live.spans[vreg.index()].block as usize;
        let is_left = |around: &LoopRange| !(around.first_block..=around.last_block).contains(&self.heading_for);
        let [defining, here] = [def_block, self.block].map(|block| self.live.blocks[block]);
        let is_rarer =
            (here.is_cold || self.is_heading_into_cold()) && !defining.is_cold && defining.depth >= here.depth;
        if is_rarer || self.live.loop_around(def_block).is_some_and(is_left) {
            self.emit_spill(vreg, register);
            self.state.stored[class] |= 1 << register;
        } else {
            self.tracks[vreg.index()].is_stored_at_def = true;
            self.stored_at_def.push(vreg);
        }
    }

    fn evict(&mut self, class: usize, register: u8) {
        self.store(class, register);
        self.state.occupied[class] &= !(1 << register);
    }

    /// A free register for `vreg` among `choices`, after evicting a value if there is none.
    #[inline]
    fn find_register(&mut self, vreg: VReg, choices: u32) -> u8 {
        let class = self.class(vreg);
        match choices & self.free(class) {
            0 => self.evict_farthest(class, choices),
            free => self.choose(vreg, free),
        }
    }

    fn evict_farthest(&mut self, class: usize, choices: u32) -> u8 {
        let victim = members(choices & self.files[class].allocatable).max_by_key(|&register| {
            let vreg = self.state.value(class, register);
            let needs_no_store = !self.code.is_computed(vreg) || self.tracks[vreg.index()].is_stored_at_def;
            self.live.distance(vreg, self.position, self.block) * (2 + u64::from(needs_no_store))
        });
        let victim = victim.expect("an instruction needs more registers than there are");
        self.evict(class, victim);
        victim
    }

    /// Puts a copy of `vreg` in a register, from wherever it is.
    fn emit_fetch(&mut self, vreg: VReg, number: u8) {
        let (to, bytes) = (self.named(vreg, number), self.bytes(vreg));
        self.written[to.class as usize] |= 1 << number;
        let step = match (self.code.vregs[vreg.index()].origin, self.register_of(vreg)) {
            (Origin::Undefined, _) => return,
            (_, Some(from)) => Step::Move { to, from: self.named(vreg, from), bytes },
            (Origin::Constant { index, .. }, None) => {
                Step::Constant { op: self.code.constants[index as usize], to, flags_are_free: self.flags_are_free }
            }
            (Origin::Computed, None) => Step::Reload { to, slot: self.slot(vreg), bytes },
        };
        self.steps.push(step);
    }
}

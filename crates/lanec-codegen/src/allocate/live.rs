//! Where values live, as one span each of the code in its final order.
//!
//! A span is not exact, but it takes linear time where sets of live values take blocks times values. Each block has a
//! position for its phis, one for each instruction, and one for its edges.

use crate::VReg;
use crate::code::{Selected, indices};
use crate::machine::Role;
use lanec_lir::Function;

pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct LiveRange {
    /// Zero for parameters and constants.
    pub def: u32,
    pub end: u32,
    /// The block that defines it.
    pub block: u32,
    /// In [`Liveness::uses`], its first use that has not been passed, and its last. Zero if there is none.
    next_use: u32,
    last_use: u32,
    /// The positions of the last use that has been passed, and of the last such use in a warm block.
    previous: u32,
    previous_warm: u32,
}

/// A link in the list of one value's uses.
#[derive(Clone, Copy)]
struct Use {
    position: u32,
    next: u32,
    is_cold: bool,
}

/// The blocks from the target of a backward jump to the last such jump. Loops nest, also in irreducible code.
#[derive(Clone, Copy)]
pub(super) struct LoopRange {
    pub first_block: usize,
    pub last_block: usize,
    pub start: u32,
    pub end: u32,
    /// How many levels of loops it holds.
    pub height: u32,
    parent: u32,
}

#[derive(Clone, Copy)]
pub(super) struct BlockSpan {
    pub start: u32,
    pub end: u32,
    /// The innermost loop around it, or `NONE`.
    pub inside: u32,
    pub depth: u32,
    /// Whether it runs so rarely that it alone should pay for its calls and for the registers that it needs.
    pub is_cold: bool,
    /// The positions of the first and the last edge into it.
    pub first_entry: u32,
    pub last_entry: u32,
}

pub(super) struct Liveness {
    pub spans: Vec<LiveRange>,
    pub blocks: Vec<BlockSpan>,
    pub loops: Vec<LoopRange>,
    /// The positions of the calls, and of those that are in warm blocks.
    pub calls: Vec<u32>,
    warm_calls: Vec<u32>,
    /// The first one ends every list.
    uses: Vec<Use>,
}

impl Liveness {
    pub fn new<O>(code: &Selected<O>, function: &Function) -> Self {
        let blocks = (0..).zip(&code.blocks).map(|(index, block)| BlockSpan {
            start: block.insts.start + 2 * index,
            end: block.insts.end + 2 * index + 1,
            inside: NONE,
            depth: 0,
            is_cold: function.blocks[block.source.index()].is_cold,
            first_entry: NONE,
            last_entry: 0,
        });
        let blank = LiveRange { def: 0, end: 0, block: 0, next_use: 0, last_use: 0, previous: 0, previous_warm: 0 };
        let mut live = Self {
            spans: vec![blank; code.vregs.len()],
            blocks: blocks.collect(),
            loops: Vec::new(),
            calls: Vec::new(),
            warm_calls: Vec::new(),
            uses: Vec::with_capacity(code.operands.len() + code.lists.len() + 1),
        };
        live.find_loops(code);
        live.find_spans(code);
        live
    }

    fn find_loops<O>(&mut self, code: &Selected<O>) {
        for (from, block) in code.blocks.iter().enumerate() {
            let position = self.blocks[from].end;
            for edge in &block.edges {
                let to = &mut self.blocks[edge.to];
                (to.first_entry, to.last_entry) = (to.first_entry.min(position), position);
            }
        }
        let mut open: Vec<usize> = Vec::new();
        for index in 0..self.blocks.len() {
            let BlockSpan { start, end, last_entry, .. } = self.blocks[index];
            if last_entry > start {
                let parent = open.last().map_or(NONE, |&parent| parent as u32);
                open.push(self.loops.len());
                self.loops.push(LoopRange {
                    first_block: index,
                    last_block: index,
                    start,
                    end: last_entry,
                    height: 0,
                    parent,
                });
            }
            self.blocks[index].inside = open.last().map_or(NONE, |&inner| inner as u32);
            self.blocks[index].depth = open.len() as u32;
            // A loop stays open while one inside it does.
            while let Some(inner) = open.pop_if(|inner| self.loops[*inner].end <= end) {
                (self.loops[inner].end, self.loops[inner].last_block) = (end, index);
                if let Some(&outer) = open.last() {
                    self.loops[outer].height = self.loops[outer].height.max(self.loops[inner].height + 1);
                }
            }
        }
    }

    fn find_spans<O>(&mut self, code: &Selected<O>) {
        self.uses.push(Use { position: NONE, next: 0, is_cold: false });
        // The start and the end of each loop around the block, outermost first.
        let mut around: Vec<(u32, u32)> = Vec::new();
        for (index, block) in code.blocks.iter().enumerate() {
            let BlockSpan { start, end, is_cold, .. } = self.blocks[index];
            while around.pop_if(|(_, loop_end)| *loop_end < start).is_some() {}
            around.extend(self.loop_at(index).map(|entered| (entered.start, entered.end)));
            let define =
                |span: &mut LiveRange, position| (span.def, span.end, span.block) = (position, position, index as u32);
            let innermost_start = around.last().map_or(0, |inner| inner.0);
            let mut read = |span: &mut LiveRange, position| {
                let link = self.uses.len() as u32;
                match std::mem::replace(&mut span.last_use, link) {
                    0 => span.next_use = link,
                    last => self.uses[last as usize].next = link,
                }
                self.uses.push(Use { position, next: 0, is_cold });
                // A value from outside a loop is needed again on every turn.
                let needed_until = match span.def < innermost_start {
                    true => around[around.partition_point(|&(start, _)| start <= span.def)].1,
                    false => position,
                };
                span.end = span.end.max(needed_until);
            };
            for phi in code.list(&block.phis) {
                define(&mut self.spans[phi.index()], start);
            }
            for (position, inst) in (start + 1..).zip(&code.insts[indices(&block.insts)]) {
                for operand in code.operands_of(inst) {
                    let span = &mut self.spans[operand.vreg.index()];
                    if operand.role == Role::Use { read(span, position) } else { define(span, position) }
                }
                if inst.is_call {
                    self.calls.push(position);
                    self.warm_calls.extend((!is_cold).then_some(position));
                }
            }
            // A constant is made straight into the phi's register.
            for &input in
                block.edges.iter().flat_map(|edge| code.list(&edge.arguments)).filter(|&&input| code.is_computed(input))
            {
                read(&mut self.spans[input.index()], end);
            }
        }
    }

    /// The innermost loop around a block.
    pub fn loop_around(&self, block: usize) -> Option<&LoopRange> {
        self.loops.get(self.blocks[block].inside as usize)
    }

    /// The loop that begins with this block.
    pub fn loop_at(&self, block: usize) -> Option<&LoopRange> {
        self.loop_around(block).filter(|inner| inner.first_block == block)
    }

    /// As `block` sees it: a warm one overlooks the calls of cold ones.
    pub fn has_call_between(&self, after: u32, before: u32, block: usize) -> bool {
        let calls = if self.blocks[block].is_cold { &self.calls } else { &self.warm_calls };
        calls.get(calls.partition_point(|&call| call <= after)).is_some_and(|&call| call < before)
    }

    /// The uses just before and after the last position that was asked about; zero and `NONE` where there are none.
    /// A warm block overlooks the uses in cold ones, as far as it cares to search.
    fn neighbouring_uses(&self, span: &LiveRange, block: usize) -> (u32, u32) {
        const USES_SEARCHED: usize = 8;
        let mut next = self.uses[span.next_use as usize];
        if self.blocks[block].is_cold {
            return (span.previous, next.position);
        }
        for _ in 0..USES_SEARCHED {
            if !next.is_cold {
                break;
            }
            next = self.uses[next.next as usize];
        }
        (span.previous_warm, next.position)
    }

    /// The first use after `position`, or `NONE`. Positions may only grow from one question to the next.
    pub fn next_use(&mut self, vreg: VReg, position: u32) -> u32 {
        let span = &mut self.spans[vreg.index()];
        loop {
            let next = self.uses[span.next_use as usize];
            if next.position > position {
                return next.position;
            }
            (span.next_use, span.previous) = (next.next, next.position);
            if !next.is_cold {
                span.previous_warm = next.position;
            }
        }
    }

    /// How many instructions run before the value is next used, where leaving a loop counts as very many.
    pub fn distance(&mut self, vreg: VReg, position: u32, block: usize) -> u64 {
        const LOOP_EXIT: u64 = 1 << 32;
        const LOOPS_SEARCHED: u64 = 4;
        self.next_use(vreg, position);
        let span = &self.spans[vreg.index()];
        let (previous, next) = self.neighbouring_uses(span, block);
        let mut exits = 0;
        let mut around = self.loop_around(block);
        while let Some(inner) = around.filter(|inner| next > inner.end && exits < LOOPS_SEARCHED) {
            if span.def < inner.start && previous >= inner.start {
                return exits * LOOP_EXIT + u64::from(inner.end - position + previous - inner.start);
            }
            exits += 1;
            around = self.loops.get(inner.parent as usize);
        }
        exits * LOOP_EXIT + u64::from(next - position)
    }
}

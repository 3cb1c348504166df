//! Reorders a block that would spill, so that each value is made just before it is needed.
//!
//! The legaliser does one operation on all the parts of a long vector before the next, which keeps them all alive.
//! Going depth first takes one part through all its operations. Other code may get worse that way, so the new order
//! is kept only if it is clearly better.

use super::inner_loop::InnerLoop;
use super::pressure::{PerClass, peak};
use super::{Code, reads_memory};
use crate::{Block, Class, Op, Value};
use smallvec::SmallVec;

pub(super) fn relieve_pressure(code: &mut Code, loops: &[InnerLoop]) {
    let limits = [Class::Int, Class::Vector, Class::Mask].map(|class| code.registers(class));
    let excess = |peak: PerClass| peak.iter().zip(limits).map(|(peak, limit)| peak.saturating_sub(limit)).sum::<u32>();
    let mut repeated: SmallVec<[Block; 16]> = loops.iter().flat_map(|inner| &inner.blocks).map(|b| b.0).collect();
    repeated.sort_unstable();
    let mut places = Vec::new();
    for block in (0..code.function.blocks.len()).map(Block::new) {
        if code.insts(block).len() <= limits[Class::Vector as usize] as usize {
            continue;
        }
        let mut insts = std::mem::take(code.insts_mut(block));
        let repeats = repeated.binary_search(&block).is_ok();
        let is_local = |code: &Code, value| code.home(value) == block;
        let before = excess(peak(code, &insts, repeats, is_local));
        if before > 0 {
            places.resize(code.function.values.len(), 0);
            let reordered = Scheduler::new(code, block, &insts, &mut places).run();
            if excess(peak(code, &reordered, repeats, is_local)) * 4 <= before * 3 {
                insts = reordered;
            }
        }
        *code.insts_mut(block) = insts;
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The longest chain of the block's instructions that ends here.
    depth: u32,
    /// Whether something before the next effect uses it.
    is_used_nearby: bool,
    /// How many effects come before it.
    epoch: u32,
    is_placed: bool,
}

struct Scheduler<'a> {
    code: &'a Code<'a>,
    block: Block,
    insts: &'a [Value],
    /// For each of the block's values, its place in `insts`.
    places: &'a [u32],
    nodes: Vec<Node>,
    order: Vec<Value>,
    stack: Vec<usize>,
}

impl<'a> Scheduler<'a> {
    fn new(code: &'a Code<'a>, block: Block, insts: &'a [Value], places: &'a mut [u32]) -> Self {
        let mut nodes = vec![Node::default(); insts.len()];
        let mut epoch = 0;
        for (place, &value) in insts.iter().enumerate() {
            places[value.index()] = place as u32;
            nodes[place].epoch = epoch;
            let is_effect = code[value].op.has_effect();
            for &arg in code[value].args.iter().filter(|&&arg| code[value].op != Op::Phi && code.home(arg) == block) {
                let source = places[arg.index()] as usize;
                nodes[source].is_used_nearby |= nodes[source].epoch == epoch && !is_effect;
                nodes[place].depth = nodes[place].depth.max(nodes[source].depth + 1);
            }
            epoch += u32::from(is_effect);
        }
        Self { code, block, insts, places, nodes, order: Vec::with_capacity(insts.len()), stack: Vec::new() }
    }

    fn run(mut self) -> Vec<Value> {
        let mut start = 0;
        for place in 0..self.insts.len() {
            let op = &self.code[self.insts[place]].op;
            if matches!(op, Op::Phi | Op::Param(_)) {
                self.put(place);
            } else if op.has_effect() {
                // An exit test stays last, so that a loop's variables still advance after their other uses.
                if *op != Op::Branch {
                    self.put_operands_of(place);
                }
                let is_last = place + 1 == self.insts.len();
                let must_precede =
                    |earlier: usize| !self.nodes[earlier].is_placed && reads_memory(&self.code[self.insts[earlier]].op);
                // What stands between a load and the effect goes with the load, as it may end the loaded value's life.
                if is_last || matches!(op, Op::Call(_)) || (start..place).any(must_precede) {
                    self.put_all(if is_last { 0 } else { start }..place);
                }
                self.put(place);
                start = place + 1;
            }
        }
        self.order
    }

    fn put_all(&mut self, range: std::ops::Range<usize>) {
        for place in range {
            if !self.nodes[place].is_used_nearby && !self.nodes[place].is_placed {
                self.put_operands_of(place);
                self.put(place);
            }
        }
    }

    /// The deepest operand that has no place yet.
    fn missing_operand(&self, place: usize) -> Option<usize> {
        let local = self.code[self.insts[place]].args.iter().filter(|&&arg| self.code.home(arg) == self.block);
        let missing = local.map(|arg| self.places[arg.index()] as usize).filter(|&arg| !self.nodes[arg].is_placed);
        missing.min_by_key(|&arg| std::cmp::Reverse(self.nodes[arg].depth))
    }

    fn put_operands_of(&mut self, root: usize) {
        let mut place = root;
        loop {
            if let Some(operand) = self.missing_operand(place) {
                self.stack.push(std::mem::replace(&mut place, operand));
                continue;
            }
            let Some(user) = self.stack.pop() else { return };
            self.put(std::mem::replace(&mut place, user));
        }
    }

    /// Also places the `Result`s that follow.
    fn put(&mut self, place: usize) {
        let results = self.insts[place + 1..].iter().take_while(|&&next| matches!(self.code[next].op, Op::Result(_)));
        for place in place..=place + results.count() {
            if !std::mem::replace(&mut self.nodes[place].is_placed, true) {
                self.order.push(self.insts[place]);
            }
        }
    }
}

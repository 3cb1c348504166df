//! Reorders a block that would spill, so that each value is made just before it is needed.
//!
//! The legaliser does one operation on all the parts of a long vector before the next, which keeps them all alive.
//! Going depth first takes one part through all its operations. Other code may get worse that way, so the new order
//! is kept only if it is clearly better. An instruction that is the last to need a register goes as soon as it can,
//! which keeps the parts of values that share an operand together.

use super::inner_loop::InnerLoop;
use super::pressure::{PerClass, peak};
use super::{Editor, reads_memory};
use crate::{Block, Class, Op, Value};
use smallvec::SmallVec;

/// How many of a value's users are looked at when it is placed, which keeps the time linear.
const MAX_USERS: usize = 8;

pub(super) fn relieve_pressure(code: &mut Editor, loops: &[InnerLoop]) {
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
        let is_local = |code: &Editor, value| code.home(value) == block;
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
    /// How many of its uses have no place yet. One outside the block, or in a phi, never gets one.
    uses_left: u32,
    /// Where its users begin in the list of all.
    first_user: u32,
}

struct Scheduler<'a> {
    code: &'a Editor<'a>,
    block: Block,
    insts: &'a [Value],
    /// For each of the block's values, its place in `insts`.
    places: &'a [u32],
    nodes: Vec<Node>,
    /// The places of the users of each instruction in turn.
    users: Vec<u32>,
    /// How many effects have been placed.
    epoch: u32,
    order: Vec<Value>,
    stack: Vec<usize>,
}

impl<'a> Scheduler<'a> {
    fn new(code: &'a Editor<'a>, block: Block, insts: &'a [Value], places: &'a mut [u32]) -> Self {
        let mut nodes = vec![Node::default(); insts.len()];
        let mut epoch = 0;
        let mut edges = Vec::with_capacity(2 * insts.len());
        for (place, &value) in insts.iter().enumerate() {
            places[value.index()] = place as u32;
            nodes[place].epoch = epoch;
            nodes[place].uses_left = code.uses[value.index()];
            let is_effect = code[value].op.has_effect();
            for &arg in code[value].args.iter().filter(|&&arg| code[value].op != Op::Phi && code.home(arg) == block) {
                let source = places[arg.index()] as usize;
                edges.push((source as u32, place as u32));
                nodes[source].first_user += 1;
                nodes[source].is_used_nearby |= nodes[source].epoch == epoch && !is_effect;
                nodes[place].depth = nodes[place].depth.max(nodes[source].depth + 1);
            }
            epoch += u32::from(is_effect);
        }
        let mut end = 0;
        for node in &mut nodes {
            end += node.first_user;
            node.first_user = end;
        }
        let mut users = vec![0; edges.len()];
        for &(source, user) in edges.iter().rev() {
            let first = &mut nodes[source as usize].first_user;
            *first -= 1;
            users[*first as usize] = user;
        }
        let order = Vec::with_capacity(insts.len());
        Self { code, block, insts, places, nodes, users, epoch: 0, order, stack: Vec::new() }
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

    fn users_of(&self, place: usize) -> &[u32] {
        let end = self.nodes.get(place + 1).map_or(self.users.len(), |next| next.first_user as usize);
        &self.users[self.nodes[place].first_user as usize..end]
    }

    fn operands(&self, place: usize) -> impl Iterator<Item = usize> + use<'a> {
        let (code, block, places) = (self.code, self.block, self.places);
        let inst = &code[self.insts[place]];
        let local = inst.args.iter().filter(move |&&arg| inst.op != Op::Phi && code.home(arg) == block);
        local.map(move |arg| places[arg.index()] as usize)
    }

    /// Whether an instruction can go now, and would end the life of a vector or a mask. Integers stay where they
    /// are, so that a loop's variables advance last.
    fn frees_a_register(&self, place: usize) -> bool {
        let (inst, node) = (&self.code[self.insts[place]], &self.nodes[place]);
        let is_last_use = |operand: usize| {
            self.nodes[operand].uses_left as usize == self.operands(place).filter(|&other| other == operand).count()
        };
        !node.is_placed
            && inst.ty.class != Class::Int
            && !inst.op.has_effect()
            && (node.epoch == self.epoch || !reads_memory(&inst.op))
            && self.operands(place).all(|operand| self.nodes[operand].is_placed)
            && self.operands(place).any(is_last_use)
    }

    /// Also places the `Result`s that follow, and whatever can then free a register.
    fn put(&mut self, place: usize) {
        let is_opening = matches!(self.code[self.insts[place]].op, Op::Phi | Op::Param(_));
        let mut next = self.order.len();
        self.append(place);
        while !is_opening && next < self.order.len() {
            let placed = self.places[self.order[next].index()] as usize;
            next += 1;
            let nearly_spent = self.operands(placed).filter(|&operand| self.nodes[operand].uses_left <= 2);
            for source in nearly_spent.collect::<SmallVec<[usize; 4]>>().into_iter().chain([placed]) {
                for index in 0..self.users_of(source).len().min(MAX_USERS) {
                    let user = self.users_of(source)[index] as usize;
                    if self.frees_a_register(user) {
                        self.append(user);
                    }
                }
            }
        }
    }

    fn append(&mut self, place: usize) {
        let results = self.insts[place + 1..].iter().take_while(|&&next| matches!(self.code[next].op, Op::Result(_)));
        for place in place..=place + results.count() {
            if !std::mem::replace(&mut self.nodes[place].is_placed, true) {
                self.order.push(self.insts[place]);
                self.epoch += u32::from(self.code[self.insts[place]].op.has_effect());
                self.operands(place).for_each(|operand| self.nodes[operand].uses_left -= 1);
            }
        }
    }
}

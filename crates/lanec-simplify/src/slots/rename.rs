//! Builds SSA for the parts of slots: phis at iterated dominance frontiers, then one walk of the dominator tree.

use super::{Slots, Span, lanes};
use crate::edit::Replacements;
use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Builder, Constant, Inst, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

struct Variable {
    ty: Type,
    /// The blocks that store to it, each once.
    writers: SmallVec<[Block; 2]>,
    /// Whether any block reads what another stored. If not, it needs no phi.
    crosses_blocks: bool,
    current: Value,
}

struct Renamer<'a> {
    slots: &'a Slots,
    /// For each slot, the variable of its first part.
    first_variables: Vec<usize>,
    variables: Vec<Variable>,
    /// For each block, its new phis and their variables.
    phis: Vec<Vec<(Value, usize)>>,
    replacements: Replacements,
}

/// Gives whether there was any access to rewrite.
pub fn rename(body: &mut Body, cfg: &Cfg, slots: &Slots) -> bool {
    let (mut first_variables, mut variables) = (Vec::with_capacity(slots.slots.len()), Vec::new());
    for slot in &slots.slots {
        first_variables.push(variables.len());
        variables.extend(slot.spans.iter().filter(|_| !slot.is_pinned).map(|part| {
            let current = body.add_constant(part.ty, Constant::Undef);
            Variable { ty: part.ty, writers: SmallVec::new(), crosses_blocks: false, current }
        }));
    }
    if variables.is_empty() {
        return false;
    }
    let phis = vec![Vec::new(); body.blocks.len()];
    let mut renamer = Renamer { slots, first_variables, variables, phis, replacements: Replacements::default() };
    renamer.find_writers(body);
    renamer.place_phis(body, cfg);
    renamer.walk(body, cfg);
    renamer.replacements.apply(body);
    true
}

fn dominance_frontiers(cfg: &Cfg, block_count: usize) -> Vec<SmallVec<[Block; 2]>> {
    let mut frontiers = vec![SmallVec::new(); block_count];
    for &join in cfg.order.iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        for &(mut above) in cfg.predecessors(join) {
            while above != cfg.dominator(join) && frontiers[above.index()].last() != Some(&join) {
                frontiers[above.index()].push(join);
                above = cfg.dominator(above);
            }
        }
    }
    frontiers
}

impl Renamer<'_> {
    /// The variable that a load or a store reaches, and the span within it.
    fn accessed(&self, body: &Body, inst: &Inst) -> Option<(usize, Span)> {
        let (address, ty) = match inst.op {
            Op::Load(_) => (inst.args[0], inst.ty),
            Op::Store(_) => (inst.args[1], body[inst.args[0]].ty),
            _ => return None,
        };
        let (slot, offset) = self.slots.place(address)?;
        let parts = &self.slots.slots[slot].spans;
        let part = parts.partition_point(|part| part.offset <= offset) - 1;
        Some((self.first_variables[slot] + part, Span { offset: offset - parts[part].offset, ty }))
    }

    fn find_writers(&mut self, body: &Body) {
        for block in body.block_ids() {
            for inst in body[block].insts.iter().map(|&inst| &body[inst]) {
                let Some((variable, span)) = self.accessed(body, inst) else { continue };
                let variable = &mut self.variables[variable];
                if variable.writers.last() != Some(&block) {
                    let stores = matches!(inst.op, Op::Store(_));
                    variable.crosses_blocks |= !stores || span.ty.bits() != variable.ty.bits();
                    variable.writers.extend(stores.then_some(block));
                }
            }
        }
    }

    fn place_phis(&mut self, body: &mut Body, cfg: &Cfg) {
        let frontiers = dominance_frontiers(cfg, body.blocks.len());
        for (index, variable) in self.variables.iter_mut().enumerate().filter(|(_, variable)| variable.crosses_blocks) {
            while let Some(writer) = variable.writers.pop() {
                for &join in &frontiers[writer.index()] {
                    let phis = &mut self.phis[join.index()];
                    if phis.last().is_none_or(|phi| phi.1 != index) {
                        phis.push((body.add(Inst::new(Op::Phi(Vec::new()), variable.ty, &[])), index));
                        variable.writers.push(join);
                    }
                }
            }
        }
    }

    fn walk(&mut self, body: &mut Body, cfg: &Cfg) {
        let mut children = vec![SmallVec::<[Block; 2]>::new(); body.blocks.len()];
        for &block in &cfg.order[1..] {
            children[cfg.dominator(block).index()].push(block);
        }
        // Each block comes with the length that the log of overwritten values had at the end of its dominator.
        let mut stack = vec![(Block(0), 0)];
        let mut log: Vec<(usize, Value)> = Vec::new();
        while let Some((block, length)) = stack.pop() {
            for (variable, earlier) in log.drain(length..).rev() {
                self.variables[variable].current = earlier;
            }
            self.rewrite_block(body, block, &mut log);
            for next in SmallVec::<[Block; 2]>::from_slice(body.successors(block)) {
                for &(phi, variable) in &self.phis[next.index()] {
                    Builder::new(body, next).add_incoming(phi, block, self.variables[variable].current);
                }
            }
            stack.extend(children[block.index()].iter().map(|&child| (child, log.len())));
        }
    }

    fn rewrite_block(&mut self, body: &mut Body, block: Block, log: &mut Vec<(usize, Value)>) {
        let insts = std::mem::take(&mut body[block].insts);
        for &(phi, variable) in &self.phis[block.index()] {
            log.push((variable, std::mem::replace(&mut self.variables[variable].current, phi)));
            body[block].insts.push(phi);
        }
        for inst in insts {
            let Some((variable, span)) = self.accessed(body, &body[inst]) else {
                let is_marker = body[inst].op == Op::Intrinsic(Intrinsic::LifetimeStart);
                if !is_marker || body[inst].args.iter().all(|&arg| self.slots.place(arg).is_none()) {
                    body[block].insts.push(inst);
                }
                continue;
            };
            let current = self.variables[variable].current;
            let stored = matches!(body[inst].op, Op::Store(_)).then(|| self.replacements.get(body[inst].args[0]));
            let mut builder = Builder { at: body[inst].at, body, block };
            match stored {
                Some(value) => {
                    log.push((variable, current));
                    self.variables[variable].current = lanes::write(&mut builder, current, span, value);
                }
                None => self.replacements.set(inst, lanes::read(&mut builder, current, span)),
            }
        }
    }
}

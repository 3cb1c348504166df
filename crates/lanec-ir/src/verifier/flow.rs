//! The shape of a body: blocks, phis, and that each value is defined before it is used.

use super::{Check, constants, instructions, require};
use crate::cfg::Cfg;
use crate::{Block, Body, Error, Inst, Module, Op, Position, Result, Signature, Type, Value};

/// A block, and an index in it.
type Place = (Block, u32);
/// A destination and a source.
type Edge = (Block, Block);
const NOWHERE: Place = (Block(u32::MAX), 0);

struct Flow<'a> {
    module: &'a Module,
    signature: &'a Signature,
    body: &'a Body,
    places: Vec<Place>,
    /// `None` for a single block.
    cfg: Option<Cfg>,
    /// The edges into blocks with phis, sorted.
    edges: Vec<Edge>,
    incoming: Vec<(Block, Value)>,
    is_checked_constant: Vec<bool>,
}

pub fn check(module: &Module, signature: &Signature, body: &Body) -> Result<()> {
    let (places, mut edges) = lay_out(body)?;
    edges.sort_unstable();
    let cfg = (body.blocks.len() > 1).then(|| body.cfg());
    let is_checked_constant = vec![false; body.values.len()];
    let mut flow = Flow { module, signature, body, places, cfg, edges, incoming: Vec::new(), is_checked_constant };
    for block in body.block_ids() {
        for (index, &value) in (0..).zip(&body[block].insts) {
            let inst = &body[value];
            flow.instruction(inst, (block, index)).map_err(|message| Error::new(inst.at, message))?;
        }
    }
    Ok(())
}

/// Finds each instruction's place, and the edges that phis must list.
fn lay_out(body: &Body) -> Result<(Vec<Place>, Vec<Edge>)> {
    let nowhere = |message| Error::new(Position::NONE, message);
    if body.blocks.is_empty() {
        return Err(nowhere("a function's body needs a block"));
    }
    let mut places = vec![NOWHERE; body.values.len()];
    let mut edges = Vec::new();
    let is_phi = |value: &Value| body.values.get(value.index()).is_some_and(|inst| matches!(inst.op, Op::Phi(_)));
    let first_op = |block: Block| {
        let first = body[block].insts.iter().find(|value| !is_phi(value))?;
        Some(&body.values.get(first.index())?.op)
    };
    let is_pad = |block| matches!(first_op(block), Some(Op::LandingPad { .. }));
    let pads: Vec<Block> = body.block_ids().filter(|&block| is_pad(block)).collect();
    for block in body.block_ids() {
        let insts = &body[block].insts;
        if insts.is_empty() {
            return Err(nowhere("a block is empty: it needs a terminator, such as 'ret' or 'br'"));
        }
        for (index, &value) in insts.iter().enumerate() {
            let inst =
                body.values.get(value.index()).ok_or_else(|| nowhere("a block lists a value of another function"))?;
            let mut check = || {
                require!(places[value.index()] == NOWHERE, "this instruction is listed twice");
                places[value.index()] = (block, index as u32);
                let is_last = index + 1 == insts.len();
                require!(inst.op.is_terminator() == is_last, "a block must end with its only terminator");
                require!(
                    !is_phi(&value) || index == 0 || is_phi(&insts[index - 1]),
                    "phis must come first in their block"
                );
                if let Op::LandingPad { .. } = inst.op {
                    require!(index == 0 || is_phi(&insts[index - 1]), "only phis may come before a landing pad");
                }
                for (edge, &next) in inst.op.successors().iter().enumerate() {
                    require!(next.index() < body.blocks.len(), "this goes to a block of another function");
                    require!(next != Block(0), "nothing may branch to the entry block");
                    let leads_to_pad = pads.binary_search(&next).is_ok();
                    if edge == 1 && matches!(inst.op, Op::Invoke(..)) {
                        let is_foreign_pad = || matches!(first_op(next), Some(Op::Other(_)));
                        require!(leads_to_pad || is_foreign_pad(), "an 'invoke' must unwind to a landing pad");
                    } else if !matches!(inst.op, Op::Other(_)) {
                        require!(!leads_to_pad, "only unwinding may lead to a landing pad");
                    }
                    if body[next].insts.first().is_some_and(is_phi) {
                        edges.push((next, block));
                    }
                }
                Ok(())
            };
            check().map_err(|message| Error::new(inst.at, message))?;
        }
    }
    Ok((places, edges))
}

impl Flow<'_> {
    fn instruction(&mut self, inst: &Inst, place: Place) -> Check {
        if let Op::Phi(blocks) = &inst.op {
            self.phi(inst, blocks, place.0)?;
        } else {
            inst.args.iter().try_for_each(|&arg| self.operand(arg, place))?;
        }
        instructions::check(self.module, self.signature, self.body, inst)
    }

    #[inline]
    fn operand(&mut self, value: Value, (block, index): Place) -> Check {
        let inst = self.body.values.get(value.index()).ok_or("an operand belongs to another function")?;
        match &inst.op {
            Op::Param(_) => require!(value.index() < self.signature.params.len(), "the function has no such parameter"),
            Op::Constant(constant) => {
                if !std::mem::replace(&mut self.is_checked_constant[value.index()], true) {
                    constants::check(self.module, inst.ty, constant, 0)?;
                }
            }
            _ => {
                let defined = self.places[value.index()];
                require!(defined != NOWHERE, "{} is in no block", describe(inst));
                require!(inst.ty != Type::Void, "an operand has no value");
                let is_available = defined.0 == block && defined.1 < index
                    || self.cfg.as_ref().is_some_and(|cfg| {
                        !cfg.is_reachable(block)
                            || defined.0 != block && cfg.is_reachable(defined.0) && cfg.dominates(defined.0, block)
                    });
                require!(is_available, "{} is not defined on every path to this use", describe(inst));
                if let (Op::Invoke(_, [normal, _]), Some(cfg)) = (&inst.op, &self.cfg) {
                    let has_returned = block == defined.0 || !cfg.is_reachable(block) || cfg.dominates(*normal, block);
                    require!(has_returned, "{} has no value where its call has unwound", describe(inst));
                }
            }
        }
        Ok(())
    }

    fn phi(&mut self, phi: &Inst, blocks: &[Block], block: Block) -> Check {
        require!(block != Block(0), "the entry block can't have a phi");
        require!(blocks.len() == phi.args.len(), "a phi needs one value for each of its blocks");
        self.incoming.clear();
        self.incoming.extend(blocks.iter().copied().zip(phi.args.iter().copied()));
        self.incoming.sort_unstable();
        let first = self.edges.partition_point(|edge| edge.0 < block);
        let sources = self.edges[first..].iter().take_while(|edge| edge.0 == block).map(|edge| edge.1);
        require!(
            sources.eq(self.incoming.iter().map(|entry| entry.0)),
            "a phi needs one entry for each edge into its block"
        );
        for (&from, &value) in blocks.iter().zip(&phi.args) {
            self.operand(value, (from, u32::MAX))?;
        }
        for pair in self.incoming.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1) {
            let [first, second] = [pair[0].1, pair[1].1].map(|value| self.body.constant(value));
            require!(first.is_some() && first == second, "a phi has different values for the same block");
        }
        Ok(())
    }
}

fn describe(inst: &Inst) -> String {
    inst.name().map_or_else(|| format!("an operand (from '{}')", inst.op.name()), |name| format!("'%{name}'"))
}

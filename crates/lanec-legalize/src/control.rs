//! The walk over blocks, with their phis and branches. An IR block begins in the low-level block of its number.

use crate::facts::{Facts, Survey};
use crate::likelihood::{favours_second, find_cold_blocks};
use crate::memory::moving_allocas;
use crate::ops::Ops;
use crate::quick::Quick;
use crate::shape::{Kind, Parts, Values};
use crate::{Lowering, MAX_OPERATIONS};
use lanec_ir::{self as ir, Inst, Result, Type};
use lanec_lir::{Block, IntPredicate, Op, Ty, Value};

/// Up to this many ranges of a switch are tested in turn rather than halved.
const LINEAR_RANGES: usize = 3;

/// Neighbouring cases of a switch with one destination.
struct Range {
    low: u64,
    high: u64,
    to: Block,
}

impl Lowering<'_> {
    pub(crate) fn lower_body(&mut self, survey: Survey, takes_short_cuts: bool) -> Result<()> {
        let body = self.body;
        // Long vectors would take many seconds to reach the limit one register at a time.
        self.check_size((survey.long_bits / u64::from(8 * self.ops.registers.widest)) as usize)?;
        self.receive_arguments()?;
        let cfg = (body.blocks.len() > 1).then(|| body.cfg());
        let order = cfg.as_ref().map_or(&[Block(0)][..], |cfg| &cfg.order);
        if survey.has_allocas {
            self.moving_allocas = moving_allocas(body, cfg.as_ref());
        }
        self.ops.b.function_mut().moves_stack = !self.moving_allocas.is_empty();
        if let Some(cfg) = &cfg {
            find_cold_blocks(self.module, body, cfg, |block| {
                self.ops.b.function_mut().blocks[block.index()].is_cold = true
            });
        }
        // For each low-level block, the IR block that it is a piece of.
        let mut owners: Vec<Block> = body.block_ids().collect();
        for &block in order {
            if block != Block(0) {
                self.ops.b.enter(block);
            }
            self.ops.b.function_mut().blocks[block.index()].insts.reserve(body[block].insts.len());
            for &value in &body[block].insts {
                let inst = &body[value];
                if inst.at != ir::Position::NONE {
                    self.ops.at = inst.at;
                }
                match if takes_short_cuts { self.quick(value, inst) } else { Quick::Declined } {
                    Quick::Value(part) => {
                        self.facts[value.index()].start = self.parts.len() as u32;
                        self.add_part(value, part);
                    }
                    Quick::Nothing => {}
                    Quick::Declined => {
                        self.lower(value, inst)?;
                        self.check_progress()?;
                    }
                }
                if self.refusal.get().is_some() {
                    self.check_progress()?;
                }
            }
            self.check_progress()?;
            owners.resize(self.ops.b.function().blocks.len(), block);
        }
        self.connect_phis(order, &owners)
    }

    #[inline]
    fn check_progress(&mut self) -> Result<()> {
        if self.refusal.get().is_some() {
            return Err(self.refusal.take().expect("just seen"));
        }
        self.check_size(self.ops.b.function().values.len().max(self.parts.len() / 16))
    }

    #[inline]
    fn check_size(&self, operations: usize) -> Result<()> {
        if operations > MAX_OPERATIONS {
            return self
                .ops
                .refuse(format_args!("a function that grows past the limit of {MAX_OPERATIONS} operations"));
        }
        Ok(())
    }

    /// A phi of a scalar or a vector. It gets its arguments at the end.
    pub(crate) fn phi(&self, value: ir::Value, inst: &Inst) -> Parts {
        let mut shape = self.ops.registers.shape_with_mask_lane(inst.ty, self.facts[value.index()].mask_lane);
        if shape.kind == Kind::Mask {
            let lane = inst.args.iter().find_map(|&arg| match self.body[arg].op {
                ir::Op::ICmp(_) | ir::Op::FCmp(_) => Some(self.body[self.body[arg].args[0]].ty)
                    .filter(|ty| ty.element().is_some_and(|element| (8..=64).contains(&element.bits())))
                    .map(|ty| self.ops.registers.shape(ty).lane()),
                _ => Some(self.facts[arg.index()]).filter(|facts| facts.start != Facts::UNDEFINED)?.mask_lane,
            });
            shape = self.ops.registers.mask(lane.unwrap_or(shape.lane()), shape.lanes);
        }
        Parts::each(shape, |ty, _| self.ops.b.emit(Op::Phi, ty, &[]))
    }

    pub(crate) fn aggregate_phi(&self, ty: Type) -> Values {
        let phis = |shape| Parts::each(shape, |ty, _| self.ops.b.emit(Op::Phi, ty, &[])).values;
        self.layout.leaves(ty).iter().flat_map(|leaf| phis(leaf.shape)).collect()
    }

    fn connect_phis(&mut self, order: &[Block], owners: &[Block]) -> Result<()> {
        let body = self.body;
        let mut arriving = Vec::new();
        for &block in order {
            for &phi in &body[block].insts {
                if let ir::Op::LandingPad { .. } = body[phi].op {
                    self.connect_landing_pad(phi, block);
                }
                let Inst { op: ir::Op::Phi(sources), ty, args, at, .. } = &body[phi] else { break };
                self.ops.at = *at;
                arriving.resize(body.blocks.len(), phi);
                for (source, &arg) in sources.iter().zip(args) {
                    arriving[source.index()] = arg;
                }
                let Facts { start, mask_lane, .. } = self.facts[phi.index()];
                let is_single = self.ops.registers.single(*ty).is_some();
                let edges = self.ops.b.function().blocks[block.index()].incoming.len();
                for edge in 0..edges {
                    let from = self.ops.b.function().blocks[block.index()].incoming[edge];
                    let arg = arriving[owners[from.index()].index()];
                    // Such a value needs no code on its edge.
                    if is_single && matches!(body.constant(arg), None | Some(ir::Constant::Bits(_))) {
                        let value = self.scalar(arg);
                        self.ops.b.function_mut()[self.parts[start as usize]].args.push(value);
                        continue;
                    }
                    let values = self.ops.b.reopened(from, || match ty {
                        Type::Compound(_) => self.flattened(arg),
                        _ => self.get_as(arg, self.ops.registers.shape_with_mask_lane(*ty, mask_lane)).values,
                    });
                    let mut function = self.ops.b.function_mut();
                    for (&part, value) in self.parts[start as usize..].iter().zip(values) {
                        function[part].args.push(value);
                    }
                }
                self.check_progress()?;
            }
        }
        Ok(())
    }

    /// Puts the likelier successor first, which is the one that is laid out next.
    pub(crate) fn branch_instruction(&self, inst: &Inst, [taken, other]: [Block; 2]) {
        let condition = self.scalar(inst.args[0]);
        let is_cold = |block: Block| self.ops.b.function().blocks[block.index()].is_cold;
        self.ops.conditions().branch_by(
            condition,
            [taken, other],
            favours_second(self.module, inst) || is_cold(taken) && !is_cold(other),
        );
    }

    pub(crate) fn switch(&self, inst: &Inst, blocks: &[Block]) -> Result<()> {
        let selector = self.get(inst.args[0]);
        if selector.shape.is_wide_int() {
            for (&case, &to) in inst.args[1..].iter().zip(&blocks[1..]) {
                let next = self.ops.add_block();
                self.ops.branch(self.ops.int_compare(IntPredicate::Eq, &selector, &self.get(case))?[0], [to, next]);
                self.ops.b.enter(next);
            }
            self.ops.b.terminate(Op::Jump, &[], &blocks[..1]);
            return Ok(());
        }
        let cases = inst.args[1..].iter().zip(&blocks[1..]).filter(|(_, to)| **to != blocks[0]);
        let mut ranges: Vec<Range> =
            cases.filter_map(|(&case, &to)| self.body.splat(case).map(|low| Range { low, high: low, to })).collect();
        ranges.sort_unstable_by_key(|range| range.low);
        ranges.dedup_by(|next, range| {
            let joins = range.to == next.to && next.low - range.high == 1;
            range.high += u64::from(joins);
            joins
        });
        let selector = self.ops.exact(false, &selector);
        self.search(selector.shape.full, selector[0], &ranges, blocks[0]);
        Ok(())
    }

    fn search(&self, ty: Ty, selector: Value, ranges: &[Range], default: Block) {
        let test = |predicate, left, right| self.ops.compare(predicate, ty, left, self.ops.number(ty, right));
        if ranges.len() > LINEAR_RANGES {
            let (below, above) = ranges.split_at(ranges.len() / 2);
            let blocks = [self.ops.add_block(), self.ops.add_block()];
            self.ops.branch(test(IntPredicate::Ult, selector, above[0].low), blocks);
            for (block, ranges) in blocks.into_iter().zip([below, above]) {
                self.ops.b.enter(block);
                self.search(ty, selector, ranges, default);
            }
            return;
        }
        let Some((range, rest)) = ranges.split_first() else { return self.ops.b.terminate(Op::Jump, &[], &[default]) };
        let is_inside = if range.low == range.high {
            test(IntPredicate::Eq, selector, range.low)
        } else {
            test(IntPredicate::Ule, self.ops.sub(ty, selector, self.ops.number(ty, range.low)), range.high - range.low)
        };
        let next = if rest.is_empty() { default } else { self.ops.add_block() };
        self.ops.branch(is_inside, [range.to, next]);
        if !rest.is_empty() {
            self.ops.b.enter(next);
            self.search(ty, selector, rest, default);
        }
    }
}

impl Ops<'_> {
    /// A further piece of the current block.
    pub(crate) fn add_block(&self) -> Block {
        let (block, current) = (self.b.add_block(), self.b.block());
        let blocks = &mut self.b.function_mut().blocks;
        blocks[block.index()].is_cold = blocks[current.index()].is_cold;
        block
    }

    pub(crate) fn branch(&self, condition: Value, [taken, other]: [Block; 2]) {
        if taken == other {
            self.b.terminate(Op::Jump, &[], &[taken]);
        } else {
            self.b.terminate(Op::Branch, &[condition], &[taken, other]);
        }
    }

    /// A trap that more instructions follow.
    pub(crate) fn trap(&self) {
        let (trap, rest) = (self.add_block(), self.add_block());
        self.branch(self.number(Ty::I32, 1), [trap, rest]);
        self.b.enter(trap);
        self.b.terminate(Op::Trap, &[], &[]);
        self.b.enter(rest);
    }
}

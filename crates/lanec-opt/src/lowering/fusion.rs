//! When a multiply fuses with its neighbours: with a transposed operand, or with its two loads and its store.
//!
//! Tiles read the operands late and more than once, so nothing may write to them on the way and no access may be
//! volatile. An operand that the result might overlap is checked at run time, and copied if it does.

use super::memory::Region;
use super::{Counts, Lowering};
use crate::shapes::{Kind, Shape};
use crate::transposes::untransposed;
use lanec_ir::{CastOp, Compound, Flags, IntPredicate, Intrinsic, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many instructions of the result's address may be moved ahead of the multiply.
const MOST_HOISTED: usize = 64;

/// Two loads, their product and its store.
#[derive(Clone, Copy)]
pub struct Chain {
    pub loads: [Value; 2],
    pub multiply: Value,
    pub store: Value,
    pub left: Shape,
    pub right: Shape,
}

impl Lowering<'_> {
    pub(super) fn fuse(
        &mut self,
        multiplies: impl Iterator<Item = (Value, Shape, Shape)>,
        shaped: &[(Value, Kind)],
    ) -> Result<()> {
        let stores = shaped.iter().filter(|(_, kind)| matches!(kind, Kind::Store));
        let stores: FxHashMap<Value, Value> = stores.map(|&(store, _)| (self.editor.arg(store, 0), store)).collect();
        let row_major = self.context.options.row_major;
        for (multiply, left, right) in multiplies {
            if self.editor.is_removed(multiply) {
                continue;
            }
            let operands = [0, 1].map(|index| self.editor.arg(multiply, index));
            let (scalars, shape) = if row_major { (operands[0], left) } else { (operands[1], right) };
            if let Some(transposed) = untransposed(&self.editor, scalars, shape) {
                if self.editor.uses(scalars) == 1 {
                    self.record(scalars, shape, Vec::new(), Counts::default());
                }
                self.editor.write_before(multiply);
                self.lower_multiply(multiply, left, right, Some(transposed))?;
            } else if let Some(&store) = stores.get(&multiply)
                && !row_major
                && self.editor.uses(multiply) == 1
                && operands.iter().all(|&load| self.is_plain_load(load))
            {
                self.fuse_chain(Chain { loads: operands, multiply, store, left, right })?;
            }
        }
        Ok(())
    }

    fn is_plain_load(&self, value: Value) -> bool {
        matches!(Kind::of(&self.editor.body, value), Some(Kind::Load)) && self.flow.places.contains_key(&value)
    }

    fn fuse_chain(&mut self, chain: Chain) -> Result<()> {
        let Chain { loads, multiply, store, left, right } = chain;
        if !self.hoist_address(chain)? || !self.can_read_late(chain) {
            return Ok(());
        }
        let Some(ends) = self.flow.ends_near(loads, store) else { return Ok(()) };
        self.extend_lifetimes(chain, ends)?;
        if !self.context.options.force_fusion && !self.is_worth_tiling(chain) {
            return Ok(());
        }
        // The store's address is sure to be defined only where the store is sure to run.
        let is_one_block = self.flow.block(multiply) == self.flow.block(store);
        let site = if is_one_block { multiply } else { store };
        let regions =
            [self.private_region(chain, loads[0], left, site)?, self.private_region(chain, loads[1], right, site)?];
        let between = self.flow.between(&self.editor.body, multiply, store).filter(|_| is_one_block);
        let is_adjacent = between
            .is_some_and(|between| between.iter().all(|&inst| self.editor[inst].op.properties().may_speculate()));
        self.tile(chain, regions, if is_adjacent { multiply } else { store })?;
        self.editor.remove(store);
        self.editor.remove(multiply);
        loads.into_iter().for_each(|load| self.editor.remove_if_unused(load));
        Ok(())
    }

    /// Tiling pays when the operands are reused and don't fit in the registers.
    fn is_worth_tiling(&self, Chain { multiply, left, right, .. }: Chain) -> bool {
        let lanes = self.target.lanes(self.editor.element(multiply));
        let registers = |shape: Shape| shape.rows.div_ceil(lanes) * shape.columns;
        (left.rows > lanes || right.columns > 1) && registers(left) + registers(right) > self.target.registers
    }

    /// Makes the store's address available at the multiply, and says whether that could be done.
    fn hoist_address(&mut self, Chain { multiply, store, .. }: Chain) -> Result<bool> {
        let mut work = vec![self.editor.arg(store, 1)];
        let mut seen = FxHashSet::default();
        let mut late = Vec::new();
        while let Some(value) = work.pop() {
            let op = &self.editor[value].op;
            if !seen.insert(value) || matches!(op, Op::Param(_) | Op::Constant(_)) {
                continue;
            }
            if matches!(op, Op::Phi(_)) || !self.flow.places.contains_key(&value) {
                return Ok(false);
            }
            if !self.flow.dominates(value, multiply) {
                if !op.properties().may_speculate() || self.shapes.get(value).is_some() || late.len() == MOST_HOISTED {
                    return Ok(false);
                }
                late.push(value);
                work.extend(self.editor.args(value));
            }
        }
        late.sort_by_key(|value| (self.flow.cfg.rank(self.flow.block(*value)), self.flow.places[value].1, *value));
        self.editor.write_before(multiply);
        for value in late {
            let moved = self.editor.move_here(value)?;
            self.flow.places.insert(moved, self.flow.places[&multiply]);
        }
        Ok(true)
    }

    /// Whether the operands' memory can be read again at the store.
    fn can_read_late(&self, Chain { loads, store, .. }: Chain) -> bool {
        let editor = &self.editor;
        let is_volatile =
            |inst: Value| matches!(editor[inst].op, Op::Load(access) | Op::Store(access) if access.volatile);
        let is_intact = |load: Value| {
            let span = self.accessed(load);
            // An end of a lifetime is moved out of the way, unless it is there because the store is in a loop.
            let is_moved = |inst: Value| {
                editor[inst].op == Op::Intrinsic(Intrinsic::LifetimeEnd) && !self.flow.dominates(store, inst)
            };
            let can_compare =
                [editor.arg(load, 0), editor.arg(store, 1)].map(|address| editor.ty(address)) == [Type::PTR; 2];
            (can_compare || !span.may_overlap(self.accessed(store)))
                && (self.flow.between(&editor.body, load, store))
                    .is_some_and(|between| between.iter().all(|&inst| is_moved(inst) || !self.may_write(inst, span)))
        };
        !is_volatile(store) && loads.into_iter().all(|load| !is_volatile(load) && is_intact(load))
    }

    /// Keeps the operands' memory alive until the store.
    fn extend_lifetimes(&mut self, Chain { loads, store, .. }: Chain, ends: Vec<Value>) -> Result<()> {
        let (block, index) = self.flow.places[&store];
        let spans = loads.map(|load| self.accessed(load));
        for end in ends {
            let flow = &self.flow;
            let is_harmless = loads.iter().all(|&load| flow.dominates(end, load))
                || flow.dominates(store, end) && flow.places[&end] != (block, index)
                || spans.iter().all(|&span| !self.may_write(end, span));
            if is_harmless {
                continue;
            }
            self.flow.lifetime_ends.remove(&(self.flow.places[&end], end));
            if self.flow.block(end) == block && !self.is_restarted(end, store) {
                self.editor.write_before(self.editor.body[block].insts[index + 1]);
                let moved = self.editor.move_here(end)?;
                self.flow.places.insert(moved, (block, index + 1));
                self.flow.lifetime_ends.insert(((block, index + 1), moved));
            } else {
                self.editor.remove(end);
            }
        }
        Ok(())
    }

    /// Whether a lifetime may start between this end of one and the store, in their block.
    fn is_restarted(&self, end: Value, store: Value) -> bool {
        let (block, first) = self.flow.places[&end];
        let (_, last) = self.flow.places[&store];
        let object = self.span(self.editor.arg(end, self.editor[end].args.len() - 1), None);
        let is_start = |inst: Value| self.editor[inst].op == Op::Intrinsic(Intrinsic::LifetimeStart);
        self.editor.body[block].insts[first..last].iter().any(|&inst| is_start(inst) && self.may_write(inst, object))
    }

    /// An operand's memory, or a copy of it where the store turns out to overlap it. The check goes before `site`.
    fn private_region(&mut self, chain: Chain, load: Value, shape: Shape, site: Value) -> Result<Region> {
        let mut region = self.region(load, shape)?;
        let store = chain.store;
        let element = Type::Scalar(region.element);
        let layout = self.context.layout;
        let source_align = region.align;
        if self.loops_over_tiles(chain) {
            region.align = region.align.min(layout.align(element));
        }
        if !self.accessed(load).may_overlap(self.accessed(store)) {
            return Ok(region);
        }
        let types = &mut self.context.module.types;
        let editor = &mut self.editor;
        let [read, written] = [load, editor.arg(store, 0)].map(|matrix| types.store_size(editor.ty(matrix)));
        let allocated = types.intern(Compound::Array { element, len: editor.ty(load).lanes().into() });
        let align = layout.preferred_align(element).max(region.align);
        let alloca = Op::Alloca { allocated, align: Some(align) };
        // In a loop, each run of an `alloca` would take more of the stack.
        editor.write_before(editor.body.blocks[0].insts[0]);
        let slot = self.flow.may_repeat(site).then(|| editor.plain(alloca.clone(), Type::PTR, &[], "")).transpose()?;

        editor.write_before(site);
        let [second_check, copy, done] = ["alias_cont", "copy", "no_alias"].map(|name| editor.new_block(name));
        let integer = Type::int(layout.pointer_bits);
        let exact = Flags::NUW | Flags::NSW;
        let [read_size, written_size] = [editor.number(integer, read)?, editor.number(integer, written)?];
        let store_begin = editor.plain(Op::Cast(CastOp::PtrToInt), integer, &[editor.arg(store, 1)], "store.begin")?;
        let store_end = editor.sum(exact, [store_begin, written_size], "store.end")?;
        let load_begin = editor.plain(Op::Cast(CastOp::PtrToInt), integer, &[region.base], "load.begin")?;
        let starts_inside = editor.compare(IntPredicate::Ult, [load_begin, store_end], "")?;
        let first_check = editor.here();
        editor.branch(starts_inside, [second_check, done])?;
        editor.start(second_check);
        let load_end = editor.sum(exact, [load_begin, read_size], "load.end")?;
        let ends_inside = editor.compare(IntPredicate::Ult, [store_begin, load_end], "")?;
        editor.branch(ends_inside, [copy, done])?;
        editor.start(copy);
        let slot = slot.map_or_else(|| editor.plain(alloca, Type::PTR, &[], ""), Ok)?;
        editor.copy_memory((slot, align), (region.base, source_align), read)?;
        editor.fall_into(done)?;
        let base = editor.phi(&[(first_check, region.base), (second_check, region.base), (copy, slot)], "")?;
        Ok(Region { base, ..region })
    }
}

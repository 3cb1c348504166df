//! Masked loads and stores, gathers and scatters.
//!
//! Where the back end has none, each lane is moved on its own, and one that is off goes to the stack instead of
//! branching.

use super::Place;
use crate::Lowering;
use crate::ops::Memory;
use crate::shape::{Parts, Shape, int_register};
use lanec_ir::{self as ir, CastOp, Result, Type};
use lanec_lir::{IntPredicate, Lane, Op, Origin, Ty, Value};

/// The addresses `base + index * scale`, for signed indices.
struct Addresses {
    base: Value,
    indices: Parts,
    scale: u8,
}

impl Lowering<'_> {
    /// `address` is a vector of pointers if it `is_gather`.
    pub(crate) fn masked_load(&self, is_gather: bool, address: ir::Value, mask: &Parts, rest: &Parts) -> Result<Parts> {
        let shape = self.ops.memory().check_lanes(rest.shape)?;
        if is_gather {
            if let Some(gathered) = self.native_gather(address, mask, rest) {
                return Ok(gathered);
            }
        } else if let Some(count) = self.ops.memory().leading_lanes(mask) {
            let loaded =
                self.ops.memory().load(self.ops.registers.with_lanes(shape, count), self.place(address, false));
            return Ok(self.ops.rearranged(shape, |lane| if lane < count { &loaded } else { rest }.origin(lane)));
        } else if rest.all(|ty, _| self.ops.supports(Op::MaskedLoad { offset: 0 }, ty)) {
            return Ok(Parts::each(shape, |ty, part| {
                let (base, offset, mask) = self.masked_part(address, mask, part);
                let loaded = self.ops.b.emit(Op::MaskedLoad { offset }, ty, &[base, mask]);
                if self.ops.b.splat_of(rest[part], ty) == Some(0) {
                    loaded
                } else {
                    self.ops.choose(ty, mask, loaded, rest[part])
                }
            }));
        }
        let (element, place) = (self.ops.registers.element(shape), self.lane_places(is_gather, address, mask, shape));
        Ok(self.ops.select(mask, &self.ops.build(shape, |lane| self.ops.memory().load(element, place(lane))[0]), rest))
    }

    pub(crate) fn masked_store(&self, is_scatter: bool, address: ir::Value, mask: &Parts, data: &Parts) -> Result<()> {
        let shape = self.ops.memory().check_lanes(data.shape)?;
        if is_scatter {
            if self.native_scatter(address, mask, data).is_some() {
                return Ok(());
            }
        } else if let Some(count) = self.ops.memory().leading_lanes(mask) {
            self.ops.memory().store(&self.ops.slice(data, 0, count), self.place(address, false));
            return Ok(());
        } else if data.all(|ty, _| self.ops.supports(Op::MaskedStore { offset: 0 }, ty)) {
            for (part, &value) in data.values.iter().enumerate() {
                let (base, offset, mask) = self.masked_part(address, mask, part);
                self.ops.b.emit(Op::MaskedStore { offset }, shape.part(part), &[value, base, mask]);
            }
            return Ok(());
        }
        let place = self.lane_places(is_scatter, address, mask, shape);
        (0..shape.lanes).for_each(|lane| self.ops.memory().store(&self.ops.element(data, lane), place(lane)));
        Ok(())
    }

    fn masked_part(&self, address: ir::Value, mask: &Parts, part: usize) -> (Value, i32, Value) {
        let shape = mask.shape;
        let place = self.place(address, false).at((shape.first_lane(part) * shape.lane_bytes()).into());
        let (base, offset) = self.ops.memory().base_and_offset(place);
        (base, offset, self.ops.memory().without_padding(shape.part(part), mask[part], shape.lanes_in(part)))
    }

    fn lane_places(&self, is_indexed: bool, address: ir::Value, mask: &Parts, shape: Shape) -> impl Fn(u32) -> Place {
        let addresses = is_indexed.then(|| self.addresses(address));
        let known = self.ops.constant_mask(mask);
        let words = if known.is_some() { Default::default() } else { self.ops.words(mask) };
        move |lane| {
            let place = match &addresses {
                Some(Addresses { base, indices, scale }) => {
                    let index =
                        self.ops.resized(true, self.ops.element(indices, lane), self.ops.registers.shape(Type::I64))[0];
                    Place::new(self.ops.add(
                        Ty::I64,
                        *base,
                        self.ops.multiply(Ty::I64, index, self.ops.number(Ty::I64, (*scale).into())),
                    ))
                }
                None => self.place(address, false).at((lane * shape.lane_bytes()).into()),
            };
            if let Some(known) = &known {
                return if known[lane as usize] { place } else { self.ops.memory().scratch(8) };
            }
            let ty = int_register(shape.lanes);
            let bit = self.ops.masked(ty, words[lane as usize / 64], 1 << (lane % 64));
            let is_on = self.ops.compare(IntPredicate::Ne, ty, bit, self.ops.number(ty, 0));
            Place::new(self.ops.b.select(
                Ty::I64,
                is_on,
                self.ops.memory().address(place),
                self.ops.memory().scratch(8).base,
            ))
        }
    }

    fn addresses(&self, pointers: ir::Value) -> Addresses {
        if let ir::Inst { op: ir::Op::Gep(element), args, .. } = &self.body[pointers]
            && let [base, index] = args[..]
            && let scale @ (1 | 2 | 4 | 8) = self.module.types.size(*element)
            && !self.body[base].ty.is_vector()
        {
            let index = self.made_by(ir::Op::Cast(CastOp::SExt), index).map_or(index, |[narrow]| narrow);
            let indices = self.get(index);
            let whole = self.ops.registers.with_int(indices.shape, if indices.shape.bits <= 32 { 32 } else { 64 });
            return Addresses {
                base: self.scalar(base),
                indices: self.ops.resized(true, indices, whole),
                scale: scale as u8,
            };
        }
        Addresses { base: self.ops.number(Ty::I64, 0), indices: self.get(pointers), scale: 1 }
    }

    /// Calls `access` for each run of lanes that one instruction takes, with its type and base, indices, mask and data.
    fn indexed_runs(
        &self,
        op: impl Fn(Lane, u8) -> Op,
        [mask, data]: [&Parts; 2],
        pointers: ir::Value,
        mut access: impl FnMut(Op, Ty, [Value; 4]),
    ) -> Option<u32> {
        let (Addresses { base, indices, scale }, shape) = (self.addresses(pointers), data.shape);
        let op = op(indices.shape.lane(), scale);
        let run = self.ops.registers.widest / shape.lane_bytes().max(indices.shape.lane_bytes());
        self.ops.supports(op, self.ops.registers.fitting(shape.lane(), run)).then_some(())?;
        for start in (0..shape.lanes).step_by(run as usize) {
            let count = run.min(shape.lanes - start);
            let ty = self.ops.registers.fitting(shape.lane(), count);
            let mask = self.ops.memory().without_padding(
                self.ops.registers.test(ty),
                self.ops.mask_slice(mask, start, count)[0],
                count,
            );
            access(
                op,
                ty,
                [base, self.ops.slice(&indices, start, count)[0], mask, self.ops.slice(data, start, count)[0]],
            );
        }
        Some(run)
    }

    fn native_gather(&self, pointers: ir::Value, mask: &Parts, rest: &Parts) -> Option<Parts> {
        let mut runs = Vec::new();
        let gather = |op, ty, args: [Value; 4]| runs.push(self.ops.b.emit(op, ty, &args));
        let run = self.indexed_runs(|index, scale| Op::Gather { index, scale }, [mask, rest], pointers, gather)?;
        Some(self.ops.rearranged(rest.shape, |lane| Origin::Lane(runs[(lane / run) as usize], (lane % run) as u8)))
    }

    fn native_scatter(&self, pointers: ir::Value, mask: &Parts, data: &Parts) -> Option<u32> {
        self.indexed_runs(
            |index, scale| Op::Scatter { index, scale },
            [mask, data],
            pointers,
            |op, ty, [base, indices, mask, data]| {
                self.ops.b.emit(op, ty, &[data, base, indices, mask]);
            },
        )
    }
}

impl Memory<'_> {
    pub(super) fn check_lanes(&self, shape: Shape) -> Result<Shape> {
        if shape.is_plain() {
            Ok(shape)
        } else {
            self.ops.refuse(format_args!("a masked access to `i{}` lanes", shape.bits))
        }
    }

    /// How many lanes of a constant mask are on, if those are its first ones.
    fn leading_lanes(&self, mask: &Parts) -> Option<u32> {
        let lanes = self.ops.constant_mask(mask)?;
        let count = lanes.iter().take_while(|&&is_on| is_on).count();
        (count > 0 && !lanes[count..].contains(&true)).then_some(count as u32)
    }

    /// The first `lanes` of a mask read as `ty`, with the rest off.
    pub(super) fn without_padding(&self, ty: Ty, mask: Value, lanes: u32) -> Value {
        self.ops.and(ty, mask, self.ops.b.constant_lanes(ty, |lane| if (lane as u32) < lanes { u64::MAX } else { 0 }))
    }
}

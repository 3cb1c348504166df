//! `getelementptr`, and addresses as a register plus a constant.

use crate::Lowering;
use crate::facts::Facts;
use crate::ops::Memory;
use crate::shape::{Parts, Shape};
use lanec_ir::{self as ir, Compound, Result, Type};
use lanec_lir::{Binary, Ty, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub base: Value,
    pub offset: i64,
    pub volatile: bool,
}

impl Place {
    pub fn new(base: Value) -> Self {
        Self { base, offset: 0, volatile: false }
    }

    #[inline]
    pub fn at(self, offset: i64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }
}

impl Lowering<'_> {
    #[inline]
    pub(crate) fn place(&self, mut address: ir::Value, volatile: bool) -> Place {
        let mut skipped = 0;
        if self.facts[address.index()].start == Facts::UNDEFINED
            && let Some(offset) = self.byte_offset(&self.body[address])
        {
            (address, skipped) = (self.body[address].args[0], offset);
        }
        let (base, offset) = self.ops.b.without_offset(self.scalar(address), Ty::I64);
        Place { base, offset, volatile }.at(skipped)
    }

    /// All constant offsets are added last, where a load or a store can absorb them.
    pub(crate) fn element_address(
        &self,
        element: Type,
        shape: Shape,
        base: Parts,
        indices: impl Iterator<Item = Parts>,
    ) -> Result<Parts> {
        let types = &self.module.types;
        if !types.is_sized(element) {
            return self.ops.refuse(format_args!("a `getelementptr` over `{}`", types.display(element)));
        }
        let (mut address, mut offset, mut outer) = (base, 0i64, None);
        for index in indices {
            let index = self.ops.resized(true, index.clone(), self.ops.registers.with_int(index.shape, 64));
            let number = self.ops.b.splat_of(index[0], index.shape.part(0));
            let number = number.filter(|&number| index.all(|ty, part| self.ops.b.splat_of(part, ty) == Some(number)));
            let indexed = match outer {
                None => element,
                Some(Type::Vector(lane, _)) => Type::Scalar(lane),
                Some(ty @ Type::Compound(id)) => match types.get(id) {
                    Compound::Array { element, .. } => *element,
                    _ => {
                        let Some((field, at)) = number.and_then(|number| types.member(ty, number)) else {
                            return self.ops.refuse("a `getelementptr` whose struct index is no constant");
                        };
                        (outer, offset) = (Some(field), offset.wrapping_add(at as i64));
                        continue;
                    }
                },
                Some(_) => return self.ops.refuse("a `getelementptr` into a scalar"),
            };
            outer = Some(indexed);
            let size = types.size(indexed);
            if let Some(number) = number {
                offset = offset.wrapping_add(number.wrapping_mul(size) as i64);
            } else if address.shape.is_vector || index.shape.is_vector {
                let scaled = self.ops.each_op(
                    Binary::Mul,
                    &self.ops.memory().spread(index, shape),
                    &self.ops.numbers(shape, size),
                );
                address = self.ops.each_op(Binary::Add, &self.ops.memory().spread(address, shape), &scaled);
            } else {
                let [(base, past_base), (index, past_index)] =
                    [address[0], index[0]].map(|value| self.ops.b.without_offset(value, Ty::I64));
                offset = offset.wrapping_add(past_base).wrapping_add(past_index.wrapping_mul(size as i64));
                address.values[0] =
                    self.ops.add(Ty::I64, base, self.ops.multiply(Ty::I64, index, self.ops.number(Ty::I64, size)));
            }
        }
        Ok(self
            .ops
            .memory()
            .spread(address, shape)
            .map(|ty, part| self.ops.add(ty, part, self.ops.number(ty, offset as u64))))
    }
}

impl Memory<'_> {
    #[inline]
    pub(super) fn base_and_offset(&self, place: Place) -> (Value, i32) {
        // With room left for a back end to reach the later bytes of a register.
        if place.offset.unsigned_abs() < 1 << 30 { (place.base, place.offset as i32) } else { (self.address(place), 0) }
    }

    pub(crate) fn address(&self, place: Place) -> Value {
        self.ops.add(Ty::I64, place.base, self.ops.b.int(Ty::I64, place.offset))
    }

    fn spread(&self, parts: Parts, shape: Shape) -> Parts {
        if parts.shape.is_vector == shape.is_vector { parts } else { self.ops.splat(shape, parts[0]) }
    }
}

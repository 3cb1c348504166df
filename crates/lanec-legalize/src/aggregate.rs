//! Arrays and structs, which are the registers of their scalars and vectors end to end, and the types that are refused.

use crate::shape::{Parts, Registers, Shape, Values};
use crate::{Lowering, MAX_LANES};
use lanec_ir::{self as ir, Compound, CompoundId, Result, Scalar, Type, Types};
use lanec_lir::Value;
use smallvec::SmallVec;

/// A scalar or a vector inside a value of any type.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub shape: Shape,
    /// Its place in memory.
    pub offset: u64,
    /// Its place among the value's registers.
    start: usize,
}

impl Leaf {
    pub fn of(&self, values: &[Value]) -> Parts {
        Parts::new(self.shape, &values[self.start..][..self.shape.parts as usize])
    }
}

/// Where the members of aggregates lie, in memory and among registers.
pub struct Layout<'a> {
    pub types: &'a Types,
    pub registers: Registers,
}

pub type Leaves = SmallVec<[Leaf; 2]>;

impl Lowering<'_> {
    /// Refuses a type that no registers hold.
    #[inline]
    pub(crate) fn check_type(&self, ty: Type) -> Result<()> {
        use Scalar::*;
        match ty {
            Type::Void | Type::Scalar(Int(_) | Float | Double | Ptr(0)) => Ok(()),
            Type::Vector(Int(..=64) | Float | Double | Ptr(0), ..=MAX_LANES) => Ok(()),
            _ => self.check_members(ty, &mut 0),
        }
    }

    fn check_members(&self, ty: Type, seen: &mut u64) -> Result<()> {
        *seen += u64::from(ty.lanes());
        if *seen > u64::from(MAX_LANES) {
            return self
                .ops
                .refuse(format_args!("a value of more than {MAX_LANES} elements, the limit outside matrices"));
        }
        match (ty, ty.element()) {
            (Type::Compound(id), _) => match self.module.types.get(id) {
                Compound::Opaque(name) if name.contains("vscale") => {
                    self.ops.refuse(format_args!("the scalable vector `{name}`"))
                }
                Compound::Opaque(name) => self.ops.refuse(format_args!("the type `{name}`")),
                _ => self.layout.members(id).try_for_each(|(member, _)| self.check_members(member, seen)),
            },
            (Type::Vector(Scalar::Int(bits @ 65..), _), _) => self.ops.refuse(format_args!("a vector of `i{bits}`")),
            (
                _,
                Some(Scalar::Int(_) | Scalar::Half | Scalar::BFloat | Scalar::Float | Scalar::Double | Scalar::Ptr(0)),
            ) => Ok(()),
            (_, Some(Scalar::Ptr(space))) => self.ops.refuse(format_args!("a pointer in `addrspace({space})`")),
            (_, element) => {
                let name = self.module.types.display(element.map_or(ty, Type::Scalar));
                self.ops.refuse(format_args!("the type `{name}`"))
            }
        }
    }

    /// The registers of a value of any type, laid out as `Layout::leaves` says.
    pub(crate) fn flattened(&self, value: ir::Value) -> Values {
        let inst = &self.body[value];
        match (inst.ty, &inst.op) {
            (Type::Compound(_), ir::Op::Constant(constant)) => {
                let mut values = Values::new();
                self.constant_members(inst.ty, constant, &mut values);
                values
            }
            (Type::Compound(_), _) => {
                self.parts[self.facts[value.index()].start as usize..][..self.layout.register_count(inst.ty)].into()
            }
            _ => self.get_as(value, self.ops.registers.shape(inst.ty)).values,
        }
    }

    pub(crate) fn extract_member(&self, aggregate: ir::Value, path: &[u32]) -> Values {
        let range = self.layout.member_registers(self.body[aggregate].ty, path);
        match self.body.constant(aggregate) {
            Some(_) => self.flattened(aggregate)[range].into(),
            None => self.parts[self.facts[aggregate.index()].start as usize..][range].into(),
        }
    }

    pub(crate) fn insert_member(&self, aggregate: ir::Value, member: ir::Value, path: &[u32]) -> Values {
        let mut values = self.flattened(aggregate);
        values[self.layout.member_registers(self.body[aggregate].ty, path)].copy_from_slice(&self.flattened(member));
        values
    }
}

impl Layout<'_> {
    /// Each member's type and offset.
    pub(crate) fn members(&self, id: CompoundId) -> impl Iterator<Item = (Type, u64)> {
        (0..).map_while(move |index| self.types.member(Type::Compound(id), index))
    }

    pub(crate) fn leaves(&self, ty: Type) -> Leaves {
        let mut leaves = Leaves::new();
        self.add_leaves(ty, 0, &mut leaves);
        leaves
    }

    fn add_leaves(&self, ty: Type, offset: u64, leaves: &mut Leaves) {
        match ty {
            Type::Void => {}
            Type::Compound(id) => {
                self.members(id).for_each(|(member, at)| self.add_leaves(member, offset + at, leaves))
            }
            _ => {
                let start = leaves.last().map_or(0, |leaf| leaf.start + leaf.shape.parts as usize);
                leaves.push(Leaf { shape: self.registers.shape(ty), offset, start });
            }
        }
    }

    pub(crate) fn register_count(&self, ty: Type) -> usize {
        let Type::Compound(id) = ty else { return self.registers.shape(ty).parts as usize };
        match self.types.get(id) {
            Compound::Array { len: 0, .. } => 0,
            Compound::Array { element, len } => self.register_count(*element) * *len as usize,
            _ => self.members(id).map(|(member, _)| self.register_count(member)).sum(),
        }
    }

    /// Where the registers of the member at `path` lie among those of an aggregate.
    fn member_registers(&self, mut ty: Type, path: &[u32]) -> std::ops::Range<usize> {
        let mut start = 0;
        for &index in path {
            let Type::Compound(id) = ty else { unreachable!("the verifier checks paths") };
            let member = |index: u32| self.types.member(Type::Compound(id), index.into()).expect("a member").0;
            ty = member(index);
            start += match self.types.get(id) {
                Compound::Array { .. } => self.register_count(ty) * index as usize,
                _ => (0..index).map(|earlier| self.register_count(member(earlier))).sum(),
            };
        }
        start..start + self.register_count(ty)
    }
}

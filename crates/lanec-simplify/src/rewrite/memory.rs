//! Loads of what is already in a value, and single elements of matrices in memory.
//!
//! Clang reads `M[i][j]` by loading the whole matrix, and writes it by storing the whole matrix back. Both become
//! scalar accesses while the loaded value still equals the memory.

use super::Rewriter;
use crate::edit::{is_long, lane_bits};
use lanec_ir::bits::little_endian;
use lanec_ir::{Access, BinaryOp, CastOp, Flags, Intrinsic, Op, Type, Value};
use lanec_loops::alias::{Footprint, Location, Tag, is_volatile};

/// How many recent accesses are remembered.
const CAPACITY: usize = 32;
/// How deeply the selects of an address are looked into.
const MAX_CHOICES: u32 = 4;

#[derive(Clone, Copy)]
struct Content {
    location: Location,
    value: Value,
    is_long: bool,
    /// Whether nothing at all was written since. A write that only its tag kept apart counts for loads with others.
    is_latest: bool,
}

/// What some places in memory are known to hold.
#[derive(Clone, Default)]
pub struct Contents(Vec<Content>);

impl Contents {
    /// Reading a long vector again is cheaper than keeping it.
    pub fn for_next_block(mut self) -> Self {
        self.0.retain(|content| !content.is_long);
        self
    }

    /// Keeps what holds on another way to the same block too.
    pub fn meet(&mut self, other: &Self) {
        self.0.retain_mut(|own| {
            let same = other.0.iter().find(|theirs| theirs.value == own.value && theirs.location == own.location);
            own.is_latest &= same.is_some_and(|theirs| theirs.is_latest);
            same.is_some()
        });
    }
}

impl Rewriter<'_> {
    pub(super) fn note_access(&mut self, inst: Value) {
        let (Some(aliases), contents) = (&self.aliases, &mut self.contents.0) else { return };
        let written = aliases.writes(self.body, inst);
        if written != Footprint::Nothing {
            contents.retain(|content| !aliases.may_touch(&written, &content.location));
            contents.iter_mut().for_each(|content| content.is_latest = false);
        }
        let (footprint, value) = match self.body[inst].op {
            Op::Load(access) if !access.volatile => (aliases.reads(self.body, inst), inst),
            // A stored matrix is best read back from where it was put.
            Op::Store(access) if !access.volatile && !is_long(self.body[self.body[inst].args[0]].ty) => {
                (written, self.body[inst].args[0])
            }
            _ => return,
        };
        if let Footprint::At(location) = footprint {
            if contents.len() == CAPACITY {
                contents.remove(0);
            }
            contents.push(Content { location, value, is_long: is_long(self.body[value].ty), is_latest: true });
        }
    }

    pub(super) fn load(&mut self, load: Value) -> Option<Value> {
        let Footprint::At(location) = self.aliases.as_ref()?.reads(self.body, load) else { return None };
        if let Some(bits) = self.table_entry(load, &location) {
            return Some(self.make_bits(self.ty(load), bits));
        }
        if is_volatile(self.body, load) {
            return None;
        }
        let (ty, address) = (self.ty(load), self.arg(load, 0));
        self.content(&location, ty).or_else(|| {
            let is_choice =
                self.body[address].op == Op::Select && self.knows_choices(address, &location, ty, MAX_CHOICES);
            is_choice.then(|| self.chosen_content(address, &location, ty))?
        })
    }

    fn content(&self, location: &Location, ty: Type) -> Option<Value> {
        let holds = |content: &&Content| {
            content.location.same_start(location)
                && self.ty(content.value) == ty
                && (content.is_latest || [Tag::NONE, location.tag].contains(&content.location.tag))
        };
        self.contents.0.iter().find(holds).map(|content| content.value)
    }

    /// What a load like the one at `model` would give from another address.
    fn content_at(&self, address: Value, model: &Location, ty: Type) -> Option<Value> {
        let location = self.aliases.as_ref()?.location(self.body, address, model.size);
        self.content(&Location { tag: model.tag, ..location }, ty)
    }

    /// C++'s `std::max` chooses between references, whose values it has just compared.
    fn knows_choices(&self, address: Value, model: &Location, ty: Type, depth: u32) -> bool {
        match self.made_by(Op::Select, address) {
            Some([_, yes, no]) => {
                depth > 0 && [yes, no].iter().all(|&arm| self.knows_choices(arm, model, ty, depth - 1))
            }
            None => ty.element().is_some() && self.content_at(address, model, ty).is_some(),
        }
    }

    fn chosen_content(&mut self, address: Value, model: &Location, ty: Type) -> Option<Value> {
        let Some([condition, yes, no]) = self.made_by(Op::Select, address) else {
            return self.content_at(address, model, ty);
        };
        let args = [condition, self.chosen_content(yes, model, ty)?, self.chosen_content(no, model, ty)?];
        Some(self.make(Op::Select, ty, Flags::empty(), &args))
    }

    /// A number from a constant table. A vector is as quick to load from there as from anywhere.
    fn table_entry(&self, load: Value, location: &Location) -> Option<u64> {
        let (aliases, ty) = (self.aliases.as_ref()?, self.ty(load));
        let is_number = matches!(ty, Type::Scalar(_)) && !ty.is_pointer() && matches!(ty.bits(), 8 | 16 | 32 | 64);
        if !is_number || !aliases.is_read_only(location.object) {
            return None;
        }
        Some(little_endian(&aliases.constant_bytes(self.body, load)?))
    }

    /// Where a loaded vector still is, if its element is better reached there.
    fn still_in_memory(&self, vector: Value, index: Value) -> Option<Location> {
        let ty = self.ty(vector);
        let pays = matches!(self.body[vector].op, Op::Load(_))
            && matches!(lane_bits(ty), 8 | 16 | 32 | 64)
            && self.ty(index).bits() <= 64
            && (is_long(ty) || !self.is_constant(index));
        let own = self.aliases.as_ref().filter(|_| pays)?.location(self.body, self.arg(vector, 0), None);
        let is_own = |content: &Content| {
            content.value == vector
                && content.location.same_start(&own)
                && (content.is_latest || content.location.tag == Tag::NONE)
        };
        self.contents.0.iter().any(is_own).then_some(own)
    }

    /// An index that is out of range gives poison, not an access outside the vector.
    fn element_address(&mut self, load: Value, index: Value) -> Option<(Value, Type)> {
        let (base, ty) = (self.arg(load, 0), self.ty(load));
        let element = Type::Scalar(ty.element()?);
        let mut index = self.make_cast(CastOp::ZExt, index, Type::I64);
        index = self.make(Op::Freeze, Type::I64, Flags::empty(), &[index]);
        let last = self.make_bits(Type::I64, (ty.lanes() - 1).into());
        index = if ty.lanes().is_power_of_two() {
            self.make_binary(BinaryOp::And, index, last)
        } else {
            self.make_intrinsic(Intrinsic::UMin, &[index, last])
        };
        Some((self.make(Op::Gep(element), self.ty(base), Flags::empty(), &[base, index]), element))
    }

    pub(super) fn load_element(&mut self, vector: Value, index: Value) -> Option<Value> {
        self.still_in_memory(vector, index)?;
        let (address, element) = self.element_address(vector, index)?;
        Some(self.make(Op::Load(Access::aligned(1)), element, Flags::empty(), &[address]))
    }

    pub(super) fn store(&mut self, store: Value) -> Option<Value> {
        let [value, address] = self.args(store);
        let [vector, scalar, index] = self.made_by(Op::InsertElement, value)?;
        let source = self.still_in_memory(vector, index)?;
        if is_volatile(self.body, store)
            || !self.aliases.as_ref()?.location(self.body, address, None).same_start(&source)
        {
            return None;
        }
        let (address, _) = self.element_address(vector, index)?;
        Some(self.make(Op::Store(Access::aligned(1)), Type::Void, Flags::empty(), &[scalar, address]))
    }
}

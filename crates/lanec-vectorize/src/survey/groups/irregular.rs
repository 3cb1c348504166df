//! Accesses whose addresses don't move by a fixed step: indexed ones, small tables, and repeated or periodic loads.

use super::{Finder, Group, Pattern, Table};
use crate::facts::Facts;
use crate::survey::masks::ALL;
use lanec_ir::{BinaryOp, Op, Value};
use lanec_loops::alias::Object;
use lanec_loops::{Atom, Extension, Polynomial, Stream, is_countable, split_address};
use lanec_target::Arch;
use smallvec::SmallVec;

const MAX_REPEATS: u32 = 1 << 16;
const MAX_PERIOD: u64 = 8;
/// Each lookup in a table takes a register and a shuffle.
const MAX_LOOKUPS: u32 = 4;

impl Finder<'_, '_> {
    pub(super) fn irregular(&mut self, member: usize) {
        let body = self.facts.body;
        let stream = *self.stream(member);
        let pointer = body[stream.inst].args[usize::from(stream.is_write)];
        let address = self.anatomy.streams.address(&stream);
        let (pattern, address) = match (stream.location.object, split_address(body, &address)) {
            (Object::Alloca(slot), Some((_, offset))) if self.anatomy.variance.is_private(&stream) => {
                (Pattern::Private { slot, varies: !self.is_uniform(&offset) }, offset)
            }
            _ => (self.indexed(&address).or_else(|| self.subscripted(&stream, pointer)))
                .unwrap_or((Pattern::Pointed(pointer), Polynomial::default())),
        };
        let is_unmasked = self.mask(member) == ALL
            || !stream.is_write
                && matches!(pattern, Pattern::Private { varies: false, .. })
                && address.as_constant().is_some();
        let is_plain_load = is_unmasked && !stream.is_write && !stream.ty.is_vector();
        let mut group = Group {
            is_write: stream.is_write,
            members: SmallVec::new(),
            repeats: if is_plain_load { self.repeats(&stream, &pattern).unwrap_or(1) } else { 1 },
            period: if is_plain_load { self.period(&stream, &pattern) } else { None },
            pattern,
            address,
            step: Polynomial::default(),
            ty: stream.ty,
            is_unmasked,
        };
        if let Some(table) = self.table(&group) {
            (group.pattern, group.is_unmasked) = (Pattern::Table(table), true);
        }
        self.add(group, &[member], stream.offset);
    }

    /// For a load whose index has few values, if the entries for all of those are sure to be there.
    fn table(&self, load: &Group) -> Option<Table> {
        let Facts { body, aliases, ranges, signature, target, .. } = self.facts;
        let Pattern::Indexed { index, scale, .. } = load.pattern else { return None };
        let is_number = !load.ty.is_vector() && !load.ty.is_pointer() && matches!(load.ty.bits(), 8 | 16 | 32);
        if load.is_write || load.period.is_some() || load.repeats > 1 || !is_number || body[index].ty.bits() < 8 {
            return None;
        }
        let (range, size) = (ranges.get(body, index), load.ty.bits() as i64 / 8);
        let entries = u32::from(u8::try_from(range.high).ok().filter(|_| range.is_natural())?) + 1;
        let table = Table { index, entries, piece_bits: if size == 4 && target.arch == Arch::X86 { 32 } else { 8 } };
        if scale != size || table.lookups(load.ty) > MAX_LOOKUPS {
            return None;
        }
        let (base, offset) = split_address(body, &load.address)?;
        let mut place = aliases.location(body, base, Some(u64::from(entries) * size as u64));
        place.offset = place.offset.checked_add(offset.as_constant()?)?;
        aliases.is_readable(signature, body, &place).then_some(table)
    }

    /// For an index that is a number shifted right, which grows by one on each trip and never wraps.
    fn repeats(&mut self, load: &Stream, pattern: &Pattern) -> Option<u32> {
        let Facts { body, nest, .. } = self.facts;
        let &Pattern::Indexed { index, extension, scale } = pattern else { return None };
        let shifted = match body[index].op {
            Op::Binary(BinaryOp::LShr) => Extension::Zero,
            Op::Binary(BinaryOp::AShr) if extension == Extension::Sign => Extension::Sign,
            _ => return None,
        };
        let places =
            body.splat(body[index].args[1]).filter(|places| (1..=MAX_REPEATS.ilog2().into()).contains(places))?;
        if scale != load.bytes || !is_countable(body[index].ty) {
            return None;
        }
        let counts_up = |view: Extension| {
            let number = self.evolution.extended(body[index].args[0], view, nest.home(load.inst));
            let (start, step) = number.split(Atom::Trip(self.anatomy.id));
            let is_natural = view == Extension::Sign && start.as_constant().is_some_and(|start| start >= 0);
            step.as_constant() == Some(1) && self.is_uniform(&start) && (view == shifted || is_natural)
        };
        [Extension::Sign, Extension::Zero].into_iter().any(counts_up).then_some(1 << places)
    }

    /// For an index that is the low bits of a number, which moves by a constant on each trip.
    fn period(&mut self, load: &Stream, pattern: &Pattern) -> Option<u32> {
        let Facts { body, nest, .. } = self.facts;
        let &Pattern::Indexed { index, .. } = pattern else { return None };
        if body[index].op != Op::Binary(BinaryOp::And) || !is_countable(body[index].ty) {
            return None;
        }
        let mask = body.splat(body[index].args[1]).filter(|&mask| mask < MAX_PERIOD)?;
        let number = self.evolution.of(body[index].args[0], nest.home(load.inst));
        let (start, step) = number.split(Atom::Trip(self.anatomy.id));
        (step.as_constant().is_some() && self.is_uniform(&start)).then_some((mask as u32 + 1).next_power_of_two())
    }

    /// For an address in which one value varies.
    fn indexed(&self, address: &Polynomial) -> Option<(Pattern, Polynomial)> {
        let (atom, index, extension) = address.atoms().find_map(|atom| match atom {
            Atom::Value(value, extension) if self.anatomy.variance.varies(value) => Some((atom, value, extension)),
            _ => None,
        })?;
        let (base, scale) = address.split(atom);
        let pattern = Pattern::Indexed { index, extension, scale: scale.as_constant()? };
        (self.is_uniform(&base) && split_address(self.facts.body, &base).is_some()).then_some((pattern, base))
    }

    /// For any other `base[index]`, whose index is then computed as it is written, in lanes as narrow as it allows.
    fn subscripted(&mut self, stream: &Stream, pointer: Value) -> Option<(Pattern, Polynomial)> {
        let Facts { body, module, nest, aliases, .. } = self.facts;
        let place = aliases.location(body, pointer, None);
        let (&Op::Gep(element), &[base, index]) = (&body[place.base].op, &body[place.base].args[..]) else {
            return None;
        };
        let base = self.evolution.of(base, nest.home(stream.inst)).plus(place.offset);
        let pattern = Pattern::Indexed { index, extension: Extension::Sign, scale: module.types.size(element) as i64 };
        let is_sound = self.is_uniform(&base) && split_address(body, &base).is_some() && body[index].ty.bits() <= 64;
        is_sound.then_some((pattern, base))
    }
}

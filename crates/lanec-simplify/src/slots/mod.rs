//! Keeps stack slots in SSA values.
//!
//! A slot whose address is only ever used at constant offsets is cut into *parts*, so that no access spans two. Each
//! part becomes a variable. Copies, fills and accesses of whole aggregates would glue everything into one part, so
//! they are first cut along the same lines.

mod bulk;
mod lanes;
mod rename;

use crate::edit::{MAX_SPELLED_LANES, lane_bits};
use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Intrinsic, Module, Op, Scalar, Type, Value};
use lanec_loops::alias::{constant_offset, is_volatile};

/// A load or a store of a scalar or a vector, or a part.
#[derive(Clone, Copy, PartialEq)]
struct Span {
    offset: u64,
    ty: Type,
}

impl Span {
    fn bytes(self) -> u64 {
        self.ty.bits().div_ceil(8)
    }

    fn end(self) -> u64 {
        self.offset + self.bytes()
    }
}

struct Slot {
    allocated: Type,
    bytes: u64,
    /// Whether it must stay in memory.
    is_pinned: bool,
    /// Whether it has a copy, a fill or an access of an aggregate.
    has_bulk: bool,
    /// First every access, and then the parts, in order.
    spans: Vec<Span>,
}

struct Slots {
    slots: Vec<Slot>,
    /// For each pointer into a slot, the slot and the offset.
    places: Vec<Option<(u32, u64)>>,
}

/// What becomes of a slot of plain bytes that is only ever copied, so that nothing shows what its members are.
#[derive(Clone, Copy, PartialEq)]
pub enum Untyped {
    /// A slot that it is copied to or from may yet show that, perhaps in a caller.
    Waits,
    IsCutIntoWords,
}

/// Gives whether any slot was promoted. Addresses and allocas are left unused.
pub fn promote(module: &Module, body: &mut Body, cfg: &Cfg, untyped: Untyped) -> bool {
    if !has_slots(body) {
        return false;
    }
    let mut slots = Slots::survey(module, body, cfg);
    if slots.slots.iter().any(|slot| slot.has_bulk && !slot.is_pinned) {
        bulk::cut(module, body, &slots, untyped);
        slots = Slots::survey(module, body, cfg);
    }
    slots.slots.iter_mut().for_each(|slot| slot.is_pinned |= slot.has_bulk);
    slots.slots.iter().any(|slot| !slot.is_pinned) && rename::rename(body, cfg, &slots)
}

/// Whether a function has slots, and copies or fills that may be theirs.
pub fn has_copies(body: &Body) -> bool {
    use Intrinsic::*;
    let is_bulk = |op: &Op| matches!(op, Op::Intrinsic(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline));
    has_slots(body) && body.insts().any(|inst| is_bulk(&body[inst].op))
}

fn has_slots(body: &Body) -> bool {
    body[Block(0)].insts.iter().any(|&inst| matches!(body[inst].op, Op::Alloca { .. }))
}

impl Slots {
    fn survey(module: &Module, body: &Body, cfg: &Cfg) -> Self {
        let mut survey = Self { slots: Vec::new(), places: vec![None; body.values.len()] };
        for &block in &cfg.order {
            for &value in &body[block].insts {
                let inst = &body[value];
                if let (Op::Alloca { allocated, .. }, Block(0)) = (&inst.op, block)
                    && let Some(count) = inst.args.first().map_or(Some(1), |&count| body.splat(count))
                {
                    let (allocated, bytes) = (*allocated, module.types.size(*allocated).saturating_mul(count));
                    survey.places[value.index()] = Some((survey.slots.len() as u32, 0));
                    survey.slots.push(Slot { allocated, bytes, is_pinned: false, has_bulk: false, spans: Vec::new() });
                } else if let Op::Gep(_) = inst.op
                    && let Some((slot, offset)) = survey.places[inst.args[0].index()]
                {
                    let step = constant_offset(module, body, value);
                    survey.places[value.index()] = step.map(|step| (slot, offset.wrapping_add_signed(step)));
                }
            }
        }
        for value in body.insts() {
            for (position, arg) in body[value].args.iter().enumerate() {
                if let (Some((slot, offset)), None) = (survey.places[arg.index()], survey.places[value.index()]) {
                    let slot = &mut survey.slots[slot as usize];
                    slot.is_pinned |= !slot.note_use(module, body, value, position, offset);
                }
            }
        }
        for slot in survey.slots.iter_mut().filter(|slot| !slot.is_pinned) {
            slot.is_pinned = slot.find_parts().is_none();
        }
        survey
    }

    /// The slot and the offset, for a pointer into a slot that can leave memory.
    fn place(&self, address: Value) -> Option<(usize, u64)> {
        let (slot, offset) = (*self.places.get(address.index())?)?;
        (!self.slots[slot as usize].is_pinned).then_some((slot as usize, offset))
    }
}

impl Slot {
    /// Gives whether this use of an address in the slot allows promotion.
    fn note_use(&mut self, module: &Module, body: &Body, user: Value, position: usize, offset: u64) -> bool {
        use Intrinsic::*;
        let inst = &body[user];
        let fits = |bytes: u64| offset.checked_add(bytes).is_some_and(|end| end <= self.bytes);
        let ty = match inst.op {
            _ if is_volatile(body, user) => return false,
            Op::Intrinsic(LifetimeStart | LifetimeEnd) => return true,
            Op::Load(_) => inst.ty,
            Op::Store(_) if position == 1 => body[inst.args[0]].ty,
            Op::Intrinsic(MemSet | MemSetInline) if body.splat(inst.args[1]).is_none() => return false,
            Op::Intrinsic(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => {
                self.has_bulk = true;
                return body.splat(inst.args[2]).is_some_and(fits);
            }
            _ => return false,
        };
        if let Type::Compound(_) = ty {
            self.has_bulk = true;
            return fits(module.types.size(ty)) && bulk::leaves(module, ty, false).is_some();
        }
        let fits = ty.bits() > 0 && fits(module.types.store_size(ty));
        self.spans.push(Span { offset, ty });
        fits
    }

    fn find_parts(&mut self) -> Option<()> {
        self.spans.sort_by_key(|span| span.offset);
        let mut parts = Vec::new();
        let mut rest = &self.spans[..];
        while let Some(first) = rest.first() {
            let (mut count, mut end) = (0, first.end());
            while let Some(next) = rest.get(count).filter(|next| next.offset < end) {
                (count, end) = (count + 1, end.max(next.end()));
            }
            parts.push(Span { offset: first.offset, ty: part_type(&rest[..count], end - first.offset)? });
            rest = &rest[count..];
        }
        self.spans = parts;
        Some(())
    }
}

/// A type in which each of these overlapping accesses is the whole value or some whole lanes.
fn part_type(accesses: &[Span], bytes: u64) -> Option<Type> {
    let first = accesses[0];
    if accesses.iter().all(|&access| access == first) {
        return Some(first.ty);
    }
    let has_plain_lanes = |access: &Span| matches!(lane_bits(access.ty), 8 | 16 | 32 | 64);
    if !accesses.iter().all(has_plain_lanes) {
        return None;
    }
    let boundaries = accesses.iter().fold(0, |all, access| all | (access.offset - first.offset) | access.bytes());
    let grain = 1u64 << boundaries.trailing_zeros().min(3);
    // Floats and vectors say more about the register that the value belongs in than integers do.
    let best = accesses
        .iter()
        .filter(|access| u64::from(lane_bits(access.ty)) <= grain * 8 && !access.ty.is_pointer())
        .max_by_key(|access| (access.ty.is_float(), access.ty.is_vector(), access.bytes()));
    let element = best.and_then(|access| access.ty.element()).unwrap_or(Scalar::Int(grain as u16 * 8));
    let lanes = u32::try_from(bytes * 8 / u64::from(element.bits())).ok()?;
    let is_whole = accesses.iter().all(|access| access.bytes() == bytes);
    let ty = if lanes == 1 { Type::Scalar(element) } else { Type::Vector(element, lanes) };
    (is_whole || lanes <= MAX_SPELLED_LANES).then_some(ty)
}

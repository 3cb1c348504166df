//! Cuts copies, fills and accesses of aggregates into loads and stores of scalars and vectors.

use super::{Slot, Slots, Span, Untyped};
use crate::edit::{Replacements, lane_bits};
use lanec_ir::{Access, Body, Builder, Compound, Constant, Flags, Intrinsic, Module, Op, Scalar, Type, Value};

/// A slot with more pieces than this is better off in memory.
const MAX_PIECES: usize = 64;
const UNALIGNED: Access = Access { align: Some(1), volatile: false };

/// The scalars and vectors in a type, each with its indices, unless there are too many.
pub fn leaves(module: &Module, ty: Type, skip_byte_arrays: bool) -> Option<Vec<(Span, Vec<u32>)>> {
    let mut found = Vec::new();
    let mut work = vec![(Span { offset: 0, ty }, Vec::new())];
    for _ in 0..4 * MAX_PIECES {
        let Some((span, path)) = work.pop() else { return (found.len() <= MAX_PIECES).then_some(found) };
        let Type::Compound(id) = span.ty else {
            found.push((span, path));
            continue;
        };
        if skip_byte_arrays && matches!(module.types.get(id), Compound::Array { element: Type::I8, .. }) {
            continue;
        }
        let count = Some(module.types.member_count(id)).filter(|&count| count <= MAX_PIECES as u64)?;
        for index in (0..count).rev() {
            let (ty, offset) = module.types.member(span.ty, index)?;
            work.push((Span { offset: span.offset + offset, ty }, [&path[..], &[index as u32]].concat()));
        }
    }
    None
}

/// Covers bytes of unknown meaning with integers.
fn fill(pieces: &mut Vec<Span>, mut offset: u64, end: u64) {
    // A short stretch is likely a struct, whose members a vector would glue together.
    let most: u32 = if end.saturating_sub(offset) <= 64 { 8 } else { 16 };
    while offset < end && pieces.len() <= MAX_PIECES {
        let bytes = 1 << (end - offset).ilog2().min(offset.trailing_zeros()).min(most.ilog2());
        let ty = if bytes == 16 { Type::Vector(Scalar::Int(64), 2) } else { Type::int(bytes * 8) };
        pieces.push(Span { offset, ty });
        offset += u64::from(bytes);
    }
}

/// Pieces that cover a whole slot: its parts, then its declared members where it has no part, then padding.
fn layout(module: &Module, slot: &Slot, untyped: Untyped) -> Option<Vec<Span>> {
    if slot.spans.len() > MAX_PIECES || slot.spans.iter().any(|part| !lane_bits(part.ty).is_multiple_of(8)) {
        return None;
    }
    let is_free = |leaf: &Span| {
        matches!(lane_bits(leaf.ty), 8 | 16 | 32 | 64)
            && slot.spans.iter().all(|part| part.end() <= leaf.offset || leaf.end() <= part.offset)
    };
    let declared = leaves(module, slot.allocated, true).unwrap_or_default();
    let mut typed: Vec<Span> = declared.into_iter().map(|leaf| leaf.0).filter(is_free).collect();
    typed.extend(&slot.spans);
    if typed.is_empty() && untyped == Untyped::Waits {
        return None;
    }
    typed.sort_by_key(|span| span.offset);
    let (mut pieces, mut covered) = (Vec::new(), 0);
    for span in typed {
        fill(&mut pieces, covered, span.offset);
        pieces.push(span);
        covered = span.end();
    }
    fill(&mut pieces, covered, slot.bytes);
    (pieces.len() <= MAX_PIECES).then_some(pieces)
}

/// The pieces of a layout in a range of bytes, with offsets from its start.
fn pieces_in(layout: &[Span], start: u64, bytes: u64) -> Option<Vec<Span>> {
    let (mut pieces, end) = (Vec::new(), start + bytes);
    for &piece in layout {
        if start <= piece.offset && piece.end() <= end {
            pieces.push(piece);
        } else {
            fill(&mut pieces, piece.offset.max(start), piece.end().min(end));
        }
    }
    pieces.iter_mut().for_each(|piece| piece.offset -= start);
    (pieces.len() <= MAX_PIECES).then_some(pieces)
}

pub fn cut(module: &Module, body: &mut Body, slots: &Slots, untyped: Untyped) {
    let layout = |slot: &Slot| if slot.has_bulk && !slot.is_pinned { layout(module, slot, untyped) } else { None };
    let cutter = Cutter { module, slots, layouts: slots.slots.iter().map(layout).collect() };
    let mut replacements = Replacements::default();
    for block in body.block_ids() {
        for inst in std::mem::take(&mut body[block].insts) {
            if cutter.cut(&mut Builder { at: body[inst].at, body, block }, inst, &mut replacements).is_none() {
                body[block].insts.push(inst);
            }
        }
    }
    replacements.apply(body);
}

struct Cutter<'a> {
    module: &'a Module,
    slots: &'a Slots,
    layouts: Vec<Option<Vec<Span>>>,
}

impl Cutter<'_> {
    /// The pieces at an address, and how many parts their slot has.
    fn pieces(&self, address: Value, bytes: u64) -> Option<(Vec<Span>, usize)> {
        let (slot, offset) = self.slots.place(address)?;
        Some((pieces_in(self.layouts[slot].as_ref()?, offset, bytes)?, self.slots.slots[slot].spans.len()))
    }

    /// `None` if the instruction stays.
    fn cut(&self, builder: &mut Builder, value: Value, replacements: &mut Replacements) -> Option<()> {
        use Intrinsic::*;
        let (ty, args) = (builder.ty(value), builder.body[value].args.clone());
        match builder.body[value].op {
            Op::Load(_) if matches!(ty, Type::Compound(_)) => {
                self.slots.place(args[0])?;
                let mut whole = builder.body.add_constant(ty, Constant::Undef);
                for (leaf, path) in leaves(self.module, ty, false)? {
                    let member = load(builder, args[0], leaf);
                    whole = builder.emit(Op::InsertValue(path.into()), ty, Flags::empty(), &[whole, member]);
                }
                replacements.set(value, whole);
            }
            Op::Store(_) if matches!(builder.ty(args[0]), Type::Compound(_)) => {
                self.slots.place(args[1])?;
                for (leaf, path) in leaves(self.module, builder.ty(args[0]), false)? {
                    let member = builder.emit(Op::ExtractValue(path.into()), leaf.ty, Flags::empty(), &args[..1]);
                    store(builder, member, args[1], leaf);
                }
            }
            Op::Intrinsic(MemSet | MemSetInline) => {
                let pattern = builder.body.splat(args[1])? * 0x0101_0101_0101_0101;
                for piece in self.pieces(args[0], builder.body.splat(args[2])?)?.0 {
                    let is_spellable = pattern == 0 || !piece.ty.is_pointer() && lane_bits(piece.ty) <= 64;
                    let ty = if is_spellable { piece.ty } else { Type::Vector(Scalar::Int(8), piece.bytes() as u32) };
                    let constant = builder.bits(ty, pattern);
                    store(builder, constant, args[0], piece);
                }
            }
            Op::Intrinsic(MemCpy | MemCpyInline | MemMove) => {
                let bytes = builder.body.splat(args[2])?;
                let sides = args[..2].iter().filter_map(|&address| self.pieces(address, bytes));
                let (pieces, _) = sides.max_by_key(|side| side.1)?;
                let loaded: Vec<Value> = pieces.iter().map(|&piece| load(builder, args[1], piece)).collect();
                loaded.into_iter().zip(pieces).for_each(|(value, piece)| store(builder, value, args[0], piece));
            }
            _ => return None,
        }
        Some(())
    }
}

fn load(builder: &mut Builder, base: Value, piece: Span) -> Value {
    let address = builder.offset(base, piece.offset as i64);
    builder.load(piece.ty, address, UNALIGNED)
}

fn store(builder: &mut Builder, value: Value, base: Value, piece: Span) {
    let address = builder.offset(base, piece.offset as i64);
    builder.store(value, address, UNALIGNED);
}

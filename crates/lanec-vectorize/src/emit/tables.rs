//! Looks entries up in a table that is held in registers.

use super::memory::ACCESS;
use super::trip::Trip;
use crate::facts::lane_bits;
use crate::lanes::{Phrases, Values, widened};
use crate::survey::groups::{Group, Table};
use lanec_ir::{BinaryOp, Builder, CastOp, Flags, IntPredicate, Intrinsic, Type, Value};

impl Trip<'_, '_> {
    /// Where an entry has several pieces, each is looked up by itself.
    pub fn look_up(&mut self, group: &Group, table: Table) -> Value {
        let (lanes, pieces) = (self.lanes, group.ty.bits() as u32 / table.piece_bits);
        let address = self.address(&group.address);
        let indices = self.in_lanes_of(table.index, table.piece_bits);
        let builder = &mut *self.builder;
        let all = builder.load(widened(Type::int(table.piece_bits as u16), table.entries * pieces), address, ACCESS);
        let mut planes: Values =
            (0..pieces).map(|piece| find(builder, table, all, indices, |entry| entry * pieces + piece)).collect();
        while planes.len() > 1 {
            let join = |pair: &[Value]| {
                let doubled = Type::int(2 * lane_bits(builder.ty(pair[0])) as u16);
                let both = builder.shuffle(pair[0], pair[1], (0..2 * lanes).map(|at| (at % 2 * lanes + at / 2) as i32));
                builder.cast(CastOp::Bitcast, both, widened(doubled, lanes))
            };
            planes = planes.chunks(2).map(join).collect();
        }
        builder.reinterpret(planes[0], group.ty.element().expect("an entry is a number"))
    }
}

/// One piece of each entry, by a lookup in each chunk of the table. `place` says where an entry has it in `all`.
fn find(builder: &mut Builder, table: Table, all: Value, indices: Value, place: impl Fn(u32) -> u32) -> Value {
    let (ty, length) = (builder.ty(indices), table.chunk_entries());
    let lookup = if table.piece_bits == 8 { Intrinsic::ByteLookup } else { Intrinsic::WordLookup };
    let mut in_chunk = indices;
    if lookup == Intrinsic::ByteLookup && table.entries > length {
        let low_bits = builder.bits(ty, (length - 1).into());
        in_chunk = builder.binary(BinaryOp::And, Flags::empty(), indices, low_bits);
    }
    let mut found = None;
    for first in (0..table.entries).step_by(length as usize) {
        let chunk =
            builder.permute(all, (first..first + length).map(|entry| place(entry.min(table.entries - 1)) as i32));
        let own = builder.intrinsic(lookup, ty, Flags::empty(), &[chunk, in_chunk]);
        found = Some(found.map_or(own, |earlier| {
            let first = builder.bits(ty, first.into());
            let is_earlier = builder.icmp(IntPredicate::Slt, indices, first);
            builder.select(is_earlier, earlier, own)
        }));
    }
    found.expect("a table has an entry")
}

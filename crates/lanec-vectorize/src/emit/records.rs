//! Moves the fields of each lane's record to and from vectors of one field.

use super::memory::ACCESS;
use super::trip::Trip;
use crate::lanes::{Phrases, Values, widened};
use crate::survey::groups::{CHUNK_BYTES, Group, Pattern, WORD_BYTES};
use lanec_ir::{BinaryOp, CastOp, Flags, Type, Value};

impl Trip<'_, '_> {
    pub fn load_records(&mut self, group: &Group) {
        let fields = match group.pattern {
            Pattern::Interleaved { fields, is_reversed } if self.plan.takes_words(group) => {
                self.load_words(group, fields, is_reversed)
            }
            Pattern::Interleaved { fields, is_reversed } => self.load_interleaved(group, group.ty, fields, is_reversed),
            _ => self.load_chunks(group),
        };
        for member in &group.members {
            let element = self.ty(member.inst).element().expect("a field is a scalar");
            let field = self.builder.reinterpret(fields[member.field as usize], element);
            self.vectors.insert(member.inst, field);
        }
    }

    fn load_interleaved(&mut self, group: &Group, ty: Type, fields: u32, is_reversed: bool) -> Values {
        let address = self.start(group, is_reversed);
        let all = self.builder.load(widened(ty, self.lanes * fields), address, ACCESS);
        let field = |field: u32| {
            let own = self.builder.permute(all, (0..self.lanes).map(|lane| (lane * fields + field) as i32));
            self.in_memory_order(own, is_reversed)
        };
        (0..fields).map(field).collect()
    }

    /// Shuffles of words are cheap, and narrow fields then come out of those by shifts.
    fn load_words(&mut self, group: &Group, fields: u32, is_reversed: bool) -> Values {
        let bits = group.ty.bits() as u32;
        let word_bits = (8 * WORD_BYTES as u32).min(fields * bits);
        let words = self.load_interleaved(group, Type::int(word_bits as u16), fields * bits / word_bits, is_reversed);
        let field = |first_bit: u32| {
            let word = words[(first_bit / word_bits) as usize];
            let places = self.builder.bits(self.ty(word), (first_bit % word_bits).into());
            let lowered = self.builder.binary(BinaryOp::LShr, Flags::empty(), word, places);
            self.builder.resize(lowered, bits, CastOp::ZExt)
        };
        (0..fields).map(|number| number * bits).map(field).collect()
    }

    pub fn store_records(&mut self, group: &Group) {
        let Pattern::Interleaved { fields, is_reversed } = group.pattern else { return self.store_chunks(group) };
        let field = |field: u32| {
            let own = self.stored(group, field);
            self.in_memory_order(own, is_reversed)
        };
        let all: Values = (0..fields).map(field).collect();
        let all = self.builder.assemble(&all);
        let lanes = self.lanes;
        let records = self
            .builder
            .permute(all, (0..lanes * fields).map(|place| (place % fields * lanes + place / fields) as i32));
        let address = self.start(group, is_reversed);
        self.builder.store(records, address, ACCESS);
    }

    /// Row `r` has the chunks of the lanes `r`, `r + side` and so on, so that only squares need be transposed.
    fn load_chunks(&mut self, group: &Group) -> Values {
        let side = side(group);
        let lanes = self.lanes;
        let load_chunk = |lane: u32| {
            let address = self.address_of_lane(group, lane);
            self.builder.load(widened(group.ty, side), address, ACCESS)
        };
        let chunks: Vec<Value> = (0..lanes).map(load_chunk).collect();
        let row = |row: usize| {
            self.builder.assemble(&chunks[row..].iter().copied().step_by(side as usize).collect::<Values>())
        };
        let rows = (0..side as usize).map(row).collect();
        self.transpose_squares(rows)
    }

    fn store_chunks(&mut self, group: &Group) {
        let side = side(group);
        let fields = (0..side).map(|field| self.stored(group, field)).collect();
        let rows = self.transpose_squares(fields);
        for lane in 0..self.lanes {
            let chunk = self.builder.slice(rows[(lane % side) as usize], lane / side * side, side);
            let address = self.address_of_lane(group, lane);
            self.builder.store(chunk, address, ACCESS);
        }
    }

    /// Each round interleaves pairs of rows within their chunks, in pieces twice as long as the round before.
    fn transpose_squares(&mut self, mut rows: Values) -> Values {
        let side = rows.len() as i32;
        let lanes = self.lanes as i32;
        for piece in (0..side.ilog2()).map(|round| 1 << round) {
            let interleaved = |half: i32| {
                (0..lanes).map(move |lane| {
                    let place = lane % side;
                    lane - place
                        + half * side / 2
                        + place / (2 * piece) * piece
                        + place % piece
                        + place / piece % 2 * lanes
                })
            };
            let pairs =
                (0..side).filter(|row| row & piece == 0).map(|row| (rows[row as usize], rows[(row + piece) as usize]));
            let next: Vec<_> = pairs.flat_map(|pair| [(pair, 0), (pair, 1)]).collect();
            rows = next
                .into_iter()
                .map(|((first, second), half)| self.builder.shuffle(first, second, interleaved(half)))
                .collect();
        }
        rows
    }
}

/// The fields in a chunk.
fn side(group: &Group) -> u32 {
    (CHUNK_BYTES as u64 * 8 / group.ty.bits()) as u32
}

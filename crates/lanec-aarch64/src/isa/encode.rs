//! An instruction as its 32 bits.

use super::form::Sizing;
use super::immediate::is_scaled_offset;
use super::{Field, Inst, Mode, Registers};

impl Inst {
    pub fn encode(self, registers: &Registers) -> u32 {
        debug_assert!(self.exists(), "{self:?} has no such size");
        let fields = self.fields().map(|(field, first)| self.field_bits(field, &registers[first..]));
        fields.fold(self.code.row().bits | self.size_bits(), |word, bits| word | bits)
    }

    fn size_bits(self) -> u32 {
        let (size, q) = (u32::from(self.size), u32::from(self.q));
        let is_double = u32::from(size == 3);
        match self.form().sizing {
            Sizing::Fixed => 0,
            Sizing::Gpr | Sizing::GprPair => is_double << 31,
            Sizing::Bitfield => is_double << 31 | is_double << 22,
            Sizing::Float => is_double << 22,
            Sizing::FloatAndGpr => q << 31 | is_double << 22,
            Sizing::Lanes => q << 30 | size << 22,
            Sizing::Width => q << 30,
            Sizing::FloatLanes => q << 30 | is_double << 22,
            Sizing::NarrowFloatLanes => q << 30 | (size - 1) << 22,
            Sizing::Access => (size & 3) << 30 | size >> 2 << 23,
            Sizing::VectorPair => (size - 2) << 30,
            Sizing::Structure => q << 30 | size << 10,
        }
    }

    fn field_bits(self, field: Field, registers: &[u8]) -> u32 {
        let register = |index: usize| u32::from(registers[index]);
        let (size, aux, imm, bits) = (u32::from(self.size), u32::from(self.aux), self.imm as u32, self.bits());
        let split_byte = (imm >> 5 & 7) << 16 | (imm & 31) << 5;
        match field {
            Field::Gpr(at, _) | Field::Vector(at, _) | Field::List(at, ..) => register(0) << at,
            Field::Twice => register(0) << 16 | register(0) << 5,
            Field::ExtendedGpr => register(0) << 16 | aux << 13 | imm << 10,
            Field::Element(at) => register(0) << at | (aux << 1 | 1) << size << 16,
            Field::SourceElement => register(0) << 5 | imm << size << 11,
            Field::Multiplier => {
                let halfword = aux << (size - 1);
                register(0) << 16 | halfword >> 2 << 11 | (halfword & 3) << 20
            }
            Field::LaneList(_) => {
                let byte = aux << size | u32::from(size == 3);
                register(0) | byte >> 3 << 30 | size.min(2) << 14 | (byte & 7) << 10
            }
            Field::Address => {
                let offset = match self.mode {
                    Mode::Symbol => 1 << 24,
                    Mode::Offset if is_scaled_offset(self.imm, self.size) => 1 << 24 | imm >> size << 10,
                    Mode::Offset => (imm & 511) << 12,
                    Mode::PostIndex => (imm & 511) << 12 | 1 << 10,
                    Mode::PreIndex => (imm & 511) << 12 | 3 << 10,
                    Mode::Index(extend) => 1 << 21 | register(1) << 16 | (extend as u32) << 13 | imm << 12 | 2 << 10,
                };
                register(0) << 5 | offset
            }
            Field::PairAddress => {
                let mode = match self.mode {
                    Mode::PostIndex => 1,
                    Mode::PreIndex => 3,
                    _ => 2,
                };
                register(0) << 5 | mode << 23 | (imm >> size & 127) << 15
            }
            Field::StructureAddress => register(0) << 5 | if self.mode == Mode::PostIndex { 0x9f << 16 } else { 0 },
            Field::BareAddress => register(0) << 5,
            Field::Arithmetic if imm < 4096 => imm << 10,
            Field::Arithmetic => 1 << 22 | imm >> 12 << 10,
            Field::Shift => aux << 22 | imm << 10,
            Field::Bitmask => imm << 10,
            Field::Halfword => aux << 21 | imm << 5,
            Field::ShiftLeft => ((bits - imm) % bits) << 16 | (bits - 1 - imm) << 10,
            Field::ShiftRight => imm << 16 | (bits - 1) << 10,
            Field::BitsFrom => aux << 16 | (aux + imm - 1) << 10,
            Field::BitsTo => ((bits - aux) % bits) << 16 | (imm - 1) << 10,
            Field::Number(at, width) | Field::Target(at, width) => (imm & ((1 << width) - 1)) << at,
            Field::Condition => (aux & 15) << 12,
            Field::InvertedCondition => (aux ^ 1) << 12,
            Field::BranchCondition | Field::PrefetchKind => aux,
            Field::Flags => aux >> 4,
            Field::TestedBit => aux >> 5 << 31 | (aux & 31) << 19,
            Field::Float => imm << 13,
            Field::LaneFloat => u32::from(size == 3) << 29 | split_byte,
            Field::ShiftedByte => u32::from(size == 1) << 15 | aux << 13 | split_byte,
            Field::OnesByte => (aux - 1) << 12 | split_byte,
            Field::Byte | Field::ByteMask => split_byte,
            Field::LaneShiftLeft => (bits + imm) << 16,
            Field::LaneShiftRight => (2 * bits - imm) << 16,
            Field::LaneSize => 1 << size << 16,
            Field::Tied(_) | Field::TiedIfUpper | Field::Text(_) | Field::LaneBits => 0,
        }
    }
}

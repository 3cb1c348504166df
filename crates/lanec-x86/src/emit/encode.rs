//! One instruction with its registers, and its bytes.

use crate::inst::{RBP, RSP};
use crate::table::{Code, Field, Immediate, Row, Traits};
use lanec_lir::{Class, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    None,
    Register(u8),
    Pool,
    Symbol(SymbolId),
    Got(SymbolId),
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub anchor: Anchor,
    pub index: u8,
    /// Zero if there is no index.
    pub scale: u8,
    pub displacement: i32,
}

impl Address {
    pub fn at(register: u8, displacement: i32) -> Self {
        Self { anchor: Anchor::Register(register), index: 0, scale: 0, displacement }
    }
}

/// Stands among an instruction's registers for the argument that is in memory.
pub const MEMORY: u8 = 0x80;

#[derive(Clone, Copy, Debug)]
pub struct Asm {
    pub code: Code,
    pub width: u8,
    /// One for each of the row's arguments.
    pub registers: [u8; 4],
    pub address: Address,
    pub immediate: i64,
    /// Zero for none.
    pub mask: u8,
    pub zeroing: bool,
    pub broadcast: bool,
    pub rounding: Option<u8>,
    /// For a fused multiply-add: 0, 1 or 2 for the 132, 213 or 231 form.
    pub order: u8,
}

/// What encoding chose, which relocations and printing must follow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoded {
    pub is_evex: bool,
    /// Whether EVEX was chosen only because it is shorter.
    pub is_optional_evex: bool,
    /// How many bytes follow the displacement.
    pub trailing: u8,
}

/// An instruction's bytes, gathered on the stack so that the buffer's capacity is checked once.
struct Bytes {
    bytes: [u8; 32],
    length: usize,
}

impl Bytes {
    #[inline]
    fn push(&mut self, byte: u8) {
        self.bytes[self.length & 15] = byte;
        self.length += 1;
    }

    #[inline]
    fn little_endian(&mut self, number: i64, length: u8) {
        self.bytes[self.length & 15..][..8].copy_from_slice(&number.to_le_bytes());
        self.length += usize::from(length);
    }
}

fn fits_byte(number: i64) -> bool {
    i8::try_from(number).is_ok()
}

impl Asm {
    #[inline]
    pub fn new(code: Code, width: u8, registers: &[u8]) -> Self {
        Self {
            code,
            width,
            registers: std::array::from_fn(|index| registers.get(index).copied().unwrap_or(0)),
            address: Address::at(0, 0),
            immediate: 0,
            mask: 0,
            zeroing: false,
            broadcast: false,
            rounding: None,
            order: 0,
        }
    }

    pub fn at(self, address: Address) -> Self {
        Self { address, ..self }
    }

    pub fn immediate(self, immediate: impl Into<i64>) -> Self {
        Self { immediate: immediate.into(), ..self }
    }

    #[inline]
    pub fn has_memory(&self) -> bool {
        self.registers.contains(&MEMORY)
    }

    /// Appends the shortest encoding that the processor has.
    pub fn encode(&self, has_evex: bool, code: &mut Vec<u8>) -> Encoded {
        let row = self.code.row();
        let mut fields = [row.digit, 0, 0, 0, 0];
        for (arg, &register) in row.args.iter().zip(&self.registers) {
            fields[arg.field as usize] = register;
        }
        let [reg, mut vvvv, rm, trailer, in_opcode] = fields;
        let has_memory = rm == MEMORY;
        // The bits that extend the index and the base or rm register.
        let (x, b) = match self.address.anchor {
            _ if !has_memory => (rm >> 4, (rm | in_opcode) >> 3 & 1),
            Anchor::Register(base) => (self.address.index >> 3 & 1, base >> 3),
            _ => (self.address.index >> 3 & 1, 0),
        };
        if row.is(Traits::VECTOR_INDEX) {
            vvvv |= self.address.index & 16;
        }
        let extensions = (reg >> 3 & 1) << 2 | x << 1 | b;
        let is_quad = row.is(Traits::SIZED) && self.width == 8;
        let mut out = Bytes { bytes: [0; 32], length: 0 };
        let mut encoded = Encoded::default();
        let mut unit = 1;
        if row.is(Traits::VEX | Traits::EVEX) {
            let decorated = self.mask != 0 || self.broadcast || self.rounding.is_some();
            encoded.is_evex = !row.is(Traits::VEX) || self.width == 64 || (reg | vvvv | rm) & 16 != 0 || decorated;
            if has_memory && has_evex && row.is(Traits::EVEX) {
                let access = if self.broadcast { row.broadcast_bytes() } else { row.memory_bytes(self.width) };
                encoded.is_optional_evex = !encoded.is_evex && self.only_scaled_displacement_is_short(access);
                encoded.is_evex |= encoded.is_optional_evex;
                unit = if encoded.is_evex { access } else { 1 };
            }
            let tail = (!vvvv & 15) << 3 | row.space.prefix;
            if encoded.is_evex {
                debug_assert!(has_evex && row.is(Traits::EVEX), "{self:?} has no such encoding");
                let length = self.rounding.unwrap_or(self.width / 32);
                let special = self.broadcast || self.rounding.is_some();
                out.push(0x62);
                out.push((!extensions & 7) << 5 | (!reg & 16) | row.space.map);
                out.push(u8::from(is_quad || row.is(Traits::EVEX_W)) << 7 | tail | 4);
                let controls = u8::from(self.zeroing) << 7 | length << 5 | u8::from(special) << 4;
                out.push(controls | (!vvvv & 16) >> 1 | self.mask);
            } else {
                let (w, tail) = (is_quad || row.is(Traits::VEX_W), tail | (self.width / 32) << 2);
                if !w && extensions & 3 == 0 && row.space.map == 1 {
                    out.push(0xC5);
                    out.push((!extensions & 4) << 5 | tail);
                } else {
                    out.push(0xC4);
                    out.push((!extensions & 7) << 5 | row.space.map);
                    out.push(u8::from(w) << 7 | tail);
                }
            }
        } else {
            self.legacy_prefixes(row, u8::from(is_quad) << 3 | extensions, &mut out);
        }
        let (opcode, immediate_bytes) = self.opcode(row);
        out.push(opcode + (in_opcode & 7));
        if has_memory {
            self.memory_bytes((reg & 7) << 3, unit, &mut out);
        } else if usize::from(row.rm) < row.args.len() {
            out.push(0xC0 | (reg & 7) << 3 | rm & 7);
        } else if row.digit != 0 {
            out.push(0xC0 | row.digit << 3);
        }
        let has_trailer = row.args.last().is_some_and(|arg| arg.field == Field::Trailer);
        encoded.trailing = immediate_bytes + u8::from(has_trailer);
        out.little_endian(self.immediate | i64::from(trailer << 4), encoded.trailing);
        // A copy of a fixed size is one instruction, where one of the true size is a call.
        let end = code.len() + out.length;
        code.extend_from_slice(&out.bytes[..16]);
        code.truncate(end);
        encoded
    }

    fn only_scaled_displacement_is_short(&self, unit: u8) -> bool {
        let displacement = self.address.displacement;
        matches!(self.address.anchor, Anchor::Register(_))
            && !fits_byte(displacement.into())
            && compressed(displacement, unit).is_some()
    }

    fn legacy_prefixes(&self, row: &Row, rex: u8, out: &mut Bytes) {
        if self.width == 2 {
            out.push(0x66);
        }
        if row.space.prefix != 0 {
            out.push([0x66, 0xF3, 0xF2][usize::from(row.space.prefix - 1)]);
        }
        // Without REX, byte registers 4 to 7 are ah, ch, dh and bh.
        let names_low_byte = row.args.iter().zip(self.registers).any(|(arg, register)| {
            (4..8).contains(&register) && arg.class == Class::Int && arg.register_bytes(self.width) == 1
        });
        if rex != 0 || names_low_byte {
            out.push(0x40 | rex);
        }
        if row.space.map >= 1 {
            out.push(0x0F);
        }
        if row.space.map == 2 {
            out.push(0x38);
        }
    }

    /// The opcode, and the size of the immediate.
    #[inline]
    fn opcode(&self, row: &Row) -> (u8, u8) {
        let opcode = row.opcode + self.order * 16 - u8::from(self.width == 1);
        match row.immediate {
            Immediate::None => (opcode, 0),
            Immediate::Byte => (opcode, 1),
            Immediate::Shrinking if self.width > 1 && fits_byte(self.immediate) => (opcode + 2, 1),
            Immediate::Full | Immediate::Shrinking => (opcode, self.width.min(4)),
            Immediate::Quad => (opcode, 8),
            Immediate::Condition => (opcode + self.immediate as u8, 0),
        }
    }

    /// The ModRM and SIB bytes and the displacement, whose short form counts in `unit` bytes.
    #[inline]
    fn memory_bytes(&self, reg: u8, unit: u8, out: &mut Bytes) {
        let Address { anchor, index, scale, displacement } = self.address;
        let scaled_index = if scale == 0 { RSP << 3 } else { (scale.trailing_zeros() as u8) << 6 | (index & 7) << 3 };
        match anchor {
            Anchor::Register(base) => {
                let (mode, stored, length) = match compressed(displacement, unit) {
                    Some(0) if base & 7 != RBP => (0, 0, 0),
                    Some(short) => (0x40, short.into(), 1),
                    None => (0x80, displacement, 4),
                };
                if scale != 0 || base & 7 == RSP {
                    out.push(mode | reg | RSP);
                    out.push(scaled_index | base & 7);
                } else {
                    out.push(mode | reg | base & 7);
                }
                out.little_endian(stored.into(), length);
            }
            Anchor::None => {
                out.push(reg | RSP);
                out.push(scaled_index | RBP);
                out.little_endian(displacement.into(), 4);
            }
            Anchor::Pool | Anchor::Symbol(_) | Anchor::Got(_) => {
                out.push(reg | RBP);
                out.little_endian(0, 4);
            }
        }
    }
}

#[inline]
fn compressed(displacement: i32, unit: u8) -> Option<i8> {
    let is_multiple = displacement & (i32::from(unit) - 1) == 0;
    i8::try_from(displacement >> unit.trailing_zeros()).ok().filter(|_| is_multiple)
}

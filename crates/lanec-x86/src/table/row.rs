//! What one row of the instruction table says, and the vocabulary that rows are written in.

use lanec_lir::Class;

/// Where an argument's register number is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Reg,
    Vvvv,
    /// The only field that can name memory.
    Rm,
    /// The top half of a trailing byte.
    Trailer,
    /// The low bits of the opcode.
    Opcode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// The instruction's width, divided by this power of two.
    Scaled(u8),
    Fixed(u8),
    /// A whole register of its class, or this many bytes of memory.
    Element(u8),
    /// As `Scaled(0)`, except that 16 bytes come from 8 in memory.
    Duplicated,
}

#[derive(Clone, Copy, Debug)]
pub struct Arg {
    pub field: Field,
    pub class: Class,
    pub size: Size,
}

impl Arg {
    #[inline]
    pub fn memory_bytes(self, width: u8) -> u8 {
        match self.size {
            Size::Scaled(shift) => width >> shift,
            Size::Fixed(bytes) | Size::Element(bytes) => bytes,
            Size::Duplicated if width == 16 => 8,
            Size::Duplicated => width,
        }
    }

    pub fn register_bytes(self, width: u8) -> u8 {
        match (self.class, self.size) {
            (Class::Int, Size::Element(bytes)) => bytes.max(4),
            (Class::Int, _) => self.memory_bytes(width),
            _ => self.memory_bytes(width).max(16),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    Byte,
    /// As wide as the operation, up to four bytes.
    Full,
    /// As `Full`, or one sign-extended byte under an opcode that is greater by two.
    Shrinking,
    Quad,
    /// A condition code, which is added to the opcode.
    Condition,
}

/// A mandatory prefix and an opcode map, numbered as VEX numbers them.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    pub prefix: u8,
    pub map: u8,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        const VEX = 1;
        const EVEX = 1 << 1;
        const VEX_W = 1 << 2;
        const EVEX_W = 1 << 3;
        /// The width is that of a general register: W is set for 8 bytes.
        const SIZED = 1 << 4;
        /// The mnemonic takes `b`, `w`, `l` or `q`.
        const SUFFIXED = 1 << 5;
        /// The mnemonic takes `x` or `y` when the source is memory, since the result's register doesn't tell.
        const NARROWS = 1 << 6;
        /// The first argument is read as well as written.
        const TIED = 1 << 7;
        const COMMUTES = 1 << 8;
        const BROADCASTS = 1 << 9;
        const NO_MEMORY = 1 << 10;
        const ONLY_MEMORY = 1 << 11;
        /// The 132 form of a fused multiply-add. The opcodes of its 213 and 231 forms are greater by 16 and 32.
        const FMA = 1 << 12;
        /// The address's index is a vector, of the instruction's width or of half of it.
        const VECTOR_INDEX = 1 << 13;
        const HALF_INDEX = 1 << 14;
        /// The zero and sign flags describe the result.
        const TESTS_RESULT = 1 << 15;
        /// It also works on one and two bytes.
        const SMALL = 1 << 16;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub name: &'static str,
    pub evex_name: &'static str,
    pub space: Space,
    pub opcode: u8,
    /// What the `reg` field holds if no argument is in it.
    pub digit: u8,
    /// In Intel's order: the destination first.
    pub args: &'static [Arg],
    pub immediate: Immediate,
    /// The size of the lanes that a write mask governs; zero if it takes none.
    pub lane: u8,
    /// The widths that it has, as a union of numbers of bytes.
    pub widths: u8,
    /// Which argument is in [`Field::Rm`], if any is.
    pub rm: u8,
    pub traits: Traits,
}

const fn row(name: &'static str, space: Space, opcode: u8, args: &'static [Arg], traits: Traits, widths: u8) -> Row {
    let mut rm = 0;
    while rm < args.len() && !matches!(args[rm].field, Field::Rm) {
        rm += 1;
    }
    let (evex_name, immediate, rm) = (name, Immediate::None, rm as u8);
    Row { name, evex_name, space, opcode, digit: 0, args, immediate, lane: 0, widths, rm, traits }
}

/// An instruction on general registers, with at most a REX prefix.
pub const fn legacy(name: &'static str, space: Space, opcode: u8, args: &'static [Arg]) -> Row {
    row(name, space, opcode, args, Traits::SIZED.union(Traits::SUFFIXED), 4 | 8)
}

/// One whose width is implied.
pub const fn bare(name: &'static str, space: Space, opcode: u8, args: &'static [Arg]) -> Row {
    row(name, space, opcode, args, Traits::empty(), 8)
}

pub const fn vex(name: &'static str, space: Space, opcode: u8, args: &'static [Arg]) -> Row {
    row(name, space, opcode, args, Traits::VEX, 16 | 32)
}

pub const fn evex(name: &'static str, space: Space, opcode: u8, args: &'static [Arg]) -> Row {
    row(name, space, opcode, args, Traits::EVEX, 16 | 32 | 64)
}

/// One that has both a VEX and an EVEX encoding.
pub const fn both(name: &'static str, space: Space, opcode: u8, args: &'static [Arg]) -> Row {
    evex(name, space, opcode, args).with(Traits::VEX)
}

impl Row {
    #[inline]
    pub const fn is(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// How many bytes it accesses when its `rm` argument is memory.
    #[inline]
    pub fn memory_bytes(&self, width: u8) -> u8 {
        self.args[usize::from(self.rm)].memory_bytes(width)
    }

    /// The size of the element that an embedded broadcast reads.
    #[inline]
    pub fn broadcast_bytes(&self) -> u8 {
        if self.is(Traits::EVEX_W) { 8 } else { 4 }
    }

    pub const fn with(self, traits: Traits) -> Self {
        Self { traits: self.traits.union(traits), ..self }
    }

    pub const fn lane(self, lane: u8) -> Self {
        Self { lane, ..self }
    }

    /// Lanes of four bytes, which may be broadcast from memory.
    pub const fn d(self) -> Self {
        self.lane(4).with(Traits::BROADCASTS)
    }

    /// Lanes of eight bytes, which may be broadcast from memory.
    pub const fn q(self) -> Self {
        self.lane(8).with(Traits::BROADCASTS).evex_w()
    }

    /// One `float`.
    pub const fn ss(self) -> Self {
        self.lane(4).widths(16)
    }

    /// One `double`.
    pub const fn sd(self) -> Self {
        self.lane(8).widths(16).evex_w()
    }

    pub const fn evex_w(self) -> Self {
        self.with(Traits::EVEX_W)
    }

    pub const fn w(self) -> Self {
        self.with(Traits::VEX_W).evex_w()
    }

    pub const fn sized(self) -> Self {
        self.with(Traits::SIZED).widths(4 | 8)
    }

    pub const fn small(self) -> Self {
        self.with(Traits::SMALL).widths(1 | 2 | 4 | 8)
    }

    pub const fn widths(self, widths: u8) -> Self {
        Self { widths, ..self }
    }

    pub const fn digit(self, digit: u8) -> Self {
        Self { digit, ..self }
    }

    pub const fn immediate(self, immediate: Immediate) -> Self {
        Self { immediate, ..self }
    }

    pub const fn ib(self) -> Self {
        self.immediate(Immediate::Byte)
    }

    pub const fn evex_name(self, evex_name: &'static str) -> Self {
        Self { evex_name, ..self }
    }

    pub const fn tied(self) -> Self {
        self.with(Traits::TIED)
    }

    pub const fn commutes(self) -> Self {
        self.with(Traits::COMMUTES)
    }

    pub const fn no_memory(self) -> Self {
        self.with(Traits::NO_MEMORY)
    }

    pub const fn only_memory(self) -> Self {
        self.with(Traits::ONLY_MEMORY)
    }

    /// Two-address integer arithmetic.
    pub const fn arithmetic(self) -> Self {
        self.tied().with(Traits::TESTS_RESULT)
    }
}

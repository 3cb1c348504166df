//! How a value lies in registers.
//!
//! A vector fills whole registers of the widest size, and then the narrowest one that holds the rest. Lanes past its
//! end are *padding*: they hold anything, so they must never reach memory, a division or a reduction.
//!
//! An integer narrower than its lane is *loose*: the bits above it hold anything. Only `i1` is kept exact, as a
//! condition or as a lane mask.

use lanec_ir::{Scalar, Type};
use lanec_lir::{Class, Lane, Origin, Ty, Value};
use lanec_target::{Arch, Features, Target};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Pointers too. A scalar of over 64 bits takes one register for each 64.
    Int,
    Float,
    /// Held as `I16` lanes of a vector register. So is `bfloat`, which is only ever moved here.
    Half,
    /// A vector of `i1`. Its lane size is that of the vectors that it was made from or is meant for.
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub kind: Kind,
    pub is_vector: bool,
    /// The width of the IR's element.
    pub bits: u32,
    pub lanes: u32,
    pub parts: u32,
    /// The type of every part but the last.
    pub full: Ty,
    pub last: Ty,
}

impl Shape {
    #[inline]
    pub fn lane(&self) -> Lane {
        self.full.lane
    }

    #[inline]
    pub fn lane_bytes(&self) -> u32 {
        self.full.lane.bytes()
    }

    #[inline]
    pub fn part(&self, index: usize) -> Ty {
        if index + 1 == self.parts as usize { self.last } else { self.full }
    }

    #[inline]
    pub fn first_lane(&self, part: usize) -> u32 {
        part as u32 * u32::from(self.full.count)
    }

    /// The lanes of a part, without padding.
    #[inline]
    pub fn lanes_in(&self, part: usize) -> u32 {
        (self.lanes - self.first_lane(part)).min(self.full.count.into())
    }

    /// The part that holds a lane, and its place there.
    #[inline]
    pub fn locate(&self, lane: u32) -> (usize, u8) {
        ((lane >> self.full.count.trailing_zeros()) as usize, lane as u8 & (self.full.count - 1))
    }

    pub fn has_padding(&self) -> bool {
        self.lanes_in(self.parts as usize - 1) < self.last.count.into()
    }

    pub fn is_wide_int(&self) -> bool {
        self.bits > 64
    }

    /// Whether it is in vector registers, with the same bytes as in memory.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.full.class == Class::Vector && self.bits == self.lane().bits()
    }

    /// Whether its lanes have two or four bits, and fill enough whole bytes to be worth moving as a vector.
    pub fn divides_bytes(&self) -> bool {
        self.is_vector && matches!(self.bits, 2 | 4) && self.lanes >= 4 && self.total_bits().is_multiple_of(8)
    }

    pub fn total_bits(&self) -> u32 {
        self.bits * self.lanes
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }
}

pub type Values = SmallVec<[Value; 4]>;

/// A value in its registers.
#[derive(Clone, Debug)]
pub struct Parts {
    pub shape: Shape,
    pub values: Values,
}

impl Parts {
    #[inline]
    pub fn new(shape: Shape, values: &[Value]) -> Self {
        match *values {
            [only] => Self::one(shape, only),
            _ => Self { shape, values: SmallVec::from_slice(values) },
        }
    }

    #[inline]
    pub fn one(shape: Shape, value: Value) -> Self {
        Self { shape, values: SmallVec::from_buf_and_len([value; 4], 1) }
    }

    /// Makes each part from its type and its number.
    #[inline]
    pub fn each(shape: Shape, mut part: impl FnMut(Ty, usize) -> Value) -> Self {
        let mut values = Values::new();
        for index in 0..shape.parts as usize {
            values.push(part(shape.part(index), index));
        }
        Self { shape, values }
    }

    #[inline]
    pub fn map(&self, mut part: impl FnMut(Ty, Value) -> Value) -> Self {
        Self::each(self.shape, |ty, index| part(ty, self[index]))
    }

    #[inline]
    pub fn zip(&self, other: &Self, mut part: impl FnMut(Ty, Value, Value) -> Value) -> Self {
        Self::each(self.shape, |ty, index| part(ty, self[index], other[index]))
    }

    pub fn all(&self, holds: impl Fn(Ty, Value) -> bool) -> bool {
        self.values.iter().enumerate().all(|(index, &part)| holds(self.shape.part(index), part))
    }

    /// The same registers, read another way.
    pub fn viewed(self, shape: Shape) -> Self {
        debug_assert_eq!(shape.parts, self.shape.parts);
        Self { shape, ..self }
    }

    #[inline]
    pub fn origin(&self, lane: u32) -> Origin {
        let (part, lane) = self.shape.locate(lane);
        Origin::Lane(self[part], lane)
    }
}

impl std::ops::Index<usize> for Parts {
    type Output = Value;

    #[inline]
    fn index(&self, index: usize) -> &Value {
        &self.values[index]
    }
}

/// The smallest lane that holds this many bits.
#[inline]
pub fn lane_for(bits: u32) -> Lane {
    Lane::int(bits.next_power_of_two().clamp(8, 64) / 8)
}

#[inline]
pub fn int_register(bits: u32) -> Ty {
    if bits <= 32 { Ty::I32 } else { Ty::I64 }
}

/// The register for one lane on its own.
#[inline]
pub fn scalar_register(lane: Lane) -> Ty {
    if lane.is_float() { Ty { class: Class::Vector, lane, count: 1 } } else { int_register(lane.bits()) }
}

/// The same bytes as integers.
pub fn as_ints(ty: Ty) -> Ty {
    Ty { lane: ty.lane.as_int(), ..ty }
}

/// The vector registers of a target.
#[derive(Clone, Copy)]
pub struct Registers {
    pub narrowest: u32,
    pub widest: u32,
    pub has_masks: bool,
}

impl Registers {
    pub fn of(target: &Target) -> Self {
        let narrowest = if target.arch == Arch::X86 { 16 } else { 8 };
        Self { narrowest, widest: target.vector_bytes(), has_masks: target.has(Features::AVX512) }
    }

    /// The narrowest register with this many lanes, or else the widest. It has at least two, or it would be a scalar.
    #[inline]
    pub fn fitting(&self, lane: Lane, lanes: u32) -> Ty {
        let bytes = (lanes.max(2) * lane.bytes()).next_power_of_two();
        Ty::vector(lane, bytes.max(self.narrowest).min(self.widest))
    }

    /// What comparing two of `ty` gives.
    #[inline]
    pub fn test(&self, ty: Ty) -> Ty {
        match ty.count {
            1 => Ty::I32,
            _ if self.has_masks => Ty { class: Class::Mask, ..as_ints(ty) },
            _ => as_ints(ty),
        }
    }

    /// Floats or integers, by the lane.
    #[inline]
    pub fn vector(&self, lane: Lane, lanes: u32) -> Shape {
        let kind = if lane.is_float() { Kind::Float } else { Kind::Int };
        let full = Ty::vector(lane, self.widest);
        let whole = (lanes - 1) >> full.count.trailing_zeros();
        let last = self.fitting(lane, lanes - whole * u32::from(full.count));
        Shape { kind, is_vector: true, bits: lane.bits(), lanes, parts: whole + 1, full, last }
    }

    pub fn mask(&self, lane: Lane, lanes: u32) -> Shape {
        let ints = self.vector(lane.as_int(), lanes);
        Shape { kind: Kind::Mask, bits: 1, full: self.test(ints.full), last: self.test(ints.last), ..ints }
    }

    /// What comparing two of `shape` gives.
    pub fn tests(&self, shape: Shape) -> Shape {
        if shape.is_vector { self.mask(shape.lane(), shape.lanes) } else { self.shape(Type::I1) }
    }

    /// A vector of another number of the same lanes.
    pub fn with_lanes(&self, shape: Shape, lanes: u32) -> Shape {
        match shape.kind {
            Kind::Mask => self.mask(shape.lane(), lanes),
            kind => Shape { kind, bits: shape.bits, ..self.vector(shape.lane(), lanes) },
        }
    }

    /// As many of another element.
    pub fn with_element(&self, shape: Shape, element: Scalar) -> Shape {
        self.shape(if shape.is_vector { Type::Vector(element, shape.lanes) } else { Type::Scalar(element) })
    }

    pub fn with_int(&self, shape: Shape, bits: u32) -> Shape {
        self.with_element(shape, Scalar::Int(bits as u16))
    }

    /// One lane of a vector.
    pub fn element(&self, shape: Shape) -> Shape {
        self.shape(Type::Scalar(match (shape.kind, shape.bits) {
            (Kind::Half, _) => Scalar::Half,
            (Kind::Float, 32) => Scalar::Float,
            (Kind::Float, _) => Scalar::Double,
            (_, bits) => Scalar::Int(bits as u16),
        }))
    }

    /// A mask gets the lanes with which it fills 16 bytes.
    #[inline]
    pub fn shape(&self, ty: Type) -> Shape {
        self.shape_with_mask_lane(ty, None)
    }

    pub fn shape_with_mask_lane(&self, ty: Type, mask_lane: Option<Lane>) -> Shape {
        let (Type::Scalar(element) | Type::Vector(element, _)) = ty else { unreachable!("not a scalar or a vector") };
        let bits = element.bits();
        let (kind, lane) = match element {
            Scalar::Float => (Kind::Float, Lane::F32),
            Scalar::Double => (Kind::Float, Lane::F64),
            Scalar::Half | Scalar::BFloat => (Kind::Half, Lane::I16),
            _ => (Kind::Int, lane_for(bits)),
        };
        match ty {
            Type::Vector(_, lanes) if bits == 1 => {
                self.mask(mask_lane.unwrap_or_else(|| lane_for(128 / lanes.next_power_of_two())), lanes)
            }
            Type::Vector(_, lanes) => Shape { kind, bits, ..self.vector(lane, lanes) },
            _ => {
                let full = if kind == Kind::Half { self.fitting(lane, 1) } else { scalar_register(lane) };
                Shape { kind, is_vector: false, bits, lanes: 1, parts: bits.div_ceil(64), full, last: full }
            }
        }
    }
}

//! Types and their layout in memory, which is the same on both targets.

use crate::{handle, limits};
use rustc_hash::FxHashMap;

/// What a vector's lane can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u16),
    Half,
    BFloat,
    Float,
    Double,
    Fp80,
    Fp128,
    PpcFp128,
    /// A pointer in this address space.
    Ptr(u16),
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits.into(),
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double | Self::Ptr(_) => 64,
            Self::Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Int(_) | Self::Ptr(_))
    }
}

handle!(
    /// An entry of [`Types`].
    CompoundId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u32),
    Compound(CompoundId),
    Label,
    Metadata,
    Token,
}

impl Type {
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const F32: Self = Self::Scalar(Scalar::Float);
    pub const F64: Self = Self::Scalar(Scalar::Double);
    pub const PTR: Self = Self::Scalar(Scalar::Ptr(0));

    pub const fn int(bits: u16) -> Self {
        Self::Scalar(Scalar::Int(bits))
    }

    /// A scalar itself, or a vector's lane.
    #[inline]
    pub fn element(self) -> Option<Scalar> {
        match self {
            Self::Scalar(element) | Self::Vector(element, _) => Some(element),
            _ => None,
        }
    }

    /// One for anything but a vector.
    pub fn lanes(self) -> u32 {
        if let Self::Vector(_, lanes) = self { lanes } else { 1 }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(..))
    }

    /// Whether this is a float or a vector of floats.
    pub fn is_float(self) -> bool {
        self.element().is_some_and(Scalar::is_float)
    }

    /// Whether this is a pointer or a vector of pointers.
    pub fn is_pointer(self) -> bool {
        matches!(self.element(), Some(Scalar::Ptr(_)))
    }

    /// The same number of lanes, of another element.
    pub fn with_element(self, element: Scalar) -> Self {
        if let Self::Vector(_, lanes) = self { Self::Vector(element, lanes) } else { Self::Scalar(element) }
    }

    /// The width of a scalar or a vector; zero for other types.
    pub fn bits(self) -> u64 {
        self.element().map_or(0, |element| u64::from(element.bits()) * u64::from(self.lanes()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Array {
        element: Type,
        len: u64,
    },
    Struct {
        /// As it is spelled after `%`.
        name: Option<Box<str>>,
        fields: Box<[Type]>,
        packed: bool,
    },
    /// A type with no layout here, such as an opaque struct or a scalable vector, as it is spelled.
    Opaque(Box<str>),
}

#[derive(Clone, Debug)]
struct Entry {
    compound: Compound,
    size: u64,
    align: u64,
    offsets: Box<[u64]>,
    depth: u32,
    /// How many types its spelling holds. A named struct is one.
    spelled_parts: u64,
    is_sized: bool,
    has_wide_vector: bool,
}

/// The arrays and structs of a module. Equal types get equal handles.
#[derive(Clone, Debug, Default)]
pub struct Types {
    entries: Vec<Entry>,
    known: FxHashMap<Compound, CompoundId>,
    has_opaque: bool,
    /// Each scalable vector, and the vector that it is when `vscale` is 1.
    unscaled: FxHashMap<Type, Type>,
}

impl Types {
    /// Sizes saturate, so a type too large for memory fails any later limit.
    pub fn intern(&mut self, compound: Compound) -> Type {
        if let Some(&id) = self.known.get(&compound) {
            return Type::Compound(id);
        }
        let round_up = |size: u64, align: u64| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let mut size = 0;
        let mut align = 1;
        let mut offsets = Vec::new();
        match &compound {
            Compound::Array { element, len } => {
                (size, align) = (self.size(*element).saturating_mul(*len), self.align(*element))
            }
            Compound::Struct { fields, packed, .. } => {
                for &field in fields {
                    let field_align = if *packed { 1 } else { self.align(field) };
                    let offset = round_up(size, field_align);
                    offsets.push(offset);
                    size = offset.saturating_add(self.size(field));
                    align = align.max(field_align);
                }
            }
            Compound::Opaque(_) => self.has_opaque = true,
        }
        let members = match &compound {
            Compound::Array { element, .. } => std::slice::from_ref(element),
            Compound::Struct { fields, .. } => fields,
            Compound::Opaque(_) => &[Type::Void],
        };
        let depth = 1 + members.iter().map(|&member| self.depth(member)).max().unwrap_or(0);
        let is_sized = members.iter().all(|&member| self.is_sized(member));
        let has_wide_vector = members.iter().any(|&member| match member {
            Type::Compound(id) => self.has_wide_vector(id),
            _ => matches!(member, Type::Vector(Scalar::Int(65..), _)),
        });
        let spelled_parts = match compound {
            Compound::Struct { name: Some(_), .. } => 1,
            _ => members.iter().fold(1u64, |sum, &member| sum.saturating_add(self.spelled_parts(member))),
        };
        let id = CompoundId::new(self.entries.len());
        self.known.insert(compound.clone(), id);
        self.entries.push(Entry {
            compound,
            size: round_up(size, align),
            align,
            offsets: offsets.into(),
            depth,
            spelled_parts,
            is_sized,
            has_wide_vector,
        });
        Type::Compound(id)
    }

    pub fn get(&self, id: CompoundId) -> &Compound {
        &self.entries[id.index()].compound
    }

    pub fn iter(&self) -> impl Iterator<Item = &Compound> {
        self.entries.iter().map(|entry| &entry.compound)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = CompoundId> {
        (0..self.entries.len()).map(CompoundId::new)
    }

    /// Whether the type has a layout in memory: it neither is nor holds a [`Compound::Opaque`].
    pub fn is_sized(&self, ty: Type) -> bool {
        if let Type::Compound(id) = ty { self.entries[id.index()].is_sized } else { ty.element().is_some() }
    }

    /// Whether it holds, at any depth, a vector of integers of over 64 bits.
    pub fn has_wide_vector(&self, id: CompoundId) -> bool {
        self.entries[id.index()].has_wide_vector
    }

    pub(crate) fn has_opaque(&self) -> bool {
        self.has_opaque
    }

    pub(crate) fn spelled_parts(&self, ty: Type) -> u64 {
        if let Type::Compound(id) = ty { self.entries[id.index()].spelled_parts } else { 1 }
    }

    fn depth(&self, ty: Type) -> u32 {
        if let Type::Compound(id) = ty { self.entries[id.index()].depth } else { 0 }
    }

    pub(crate) fn check_limits(&self, ty: Type) -> Result<(), String> {
        if self.depth(ty) > limits::NESTING {
            Err(format!("types are nested deeper than the limit of {}", limits::NESTING))
        } else if self.size(ty) > limits::TYPE_BYTES {
            Err(format!("a type is larger than the limit of 2^{} bytes", limits::TYPE_BYTES.ilog2()))
        } else {
            Ok(())
        }
    }

    /// The scalable form of a vector.
    pub(crate) fn scalable(&mut self, fixed: Type) -> Type {
        let text = self.display(fixed).to_string().replacen('<', "<vscale x ", 1);
        let ty = self.intern(Compound::Opaque(text.into()));
        self.unscaled.insert(ty, fixed);
        ty
    }

    /// The inverse of [`Types::scalable`].
    #[inline]
    pub(crate) fn unscaled(&self, ty: Type) -> Option<Type> {
        if let Type::Compound(_) = ty { self.unscaled.get(&ty).copied() } else { None }
    }

    /// The type at the end of an `extractvalue` path, which can't be empty.
    pub fn member_at(&self, ty: Type, path: &[u32]) -> Option<Type> {
        path.first()?;
        path.iter().try_fold(ty, |ty, &index| Some(self.member(ty, index.into())?.0))
    }

    /// The bytes that a load or a store touches.
    pub fn store_size(&self, ty: Type) -> u64 {
        if let Type::Compound(id) = ty { self.entries[id.index()].size } else { ty.bits().div_ceil(8) }
    }

    /// The distance between neighbours in an array.
    pub fn size(&self, ty: Type) -> u64 {
        if let Type::Compound(_) = ty {
            self.store_size(ty)
        } else {
            self.store_size(ty).next_multiple_of(self.align(ty))
        }
    }

    pub fn align(&self, ty: Type) -> u64 {
        match ty {
            Type::Compound(id) => self.entries[id.index()].align,
            Type::Scalar(_) => self.store_size(ty).next_power_of_two().min(16),
            _ => self.store_size(ty).next_power_of_two(),
        }
    }

    /// How many members an array or a struct has.
    pub fn member_count(&self, id: CompoundId) -> u64 {
        match self.get(id) {
            Compound::Array { len, .. } => *len,
            Compound::Struct { fields, .. } => fields.len() as u64,
            Compound::Opaque(_) => 0,
        }
    }

    /// The type and byte offset of a member of an array or a struct.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let Type::Compound(id) = ty else { return None };
        match self.get(id) {
            Compound::Array { element, len } if index < *len => {
                Some((*element, self.size(*element).saturating_mul(index)))
            }
            Compound::Struct { fields, .. } => {
                Some((*fields.get(index as usize)?, self.entries[id.index()].offsets[index as usize]))
            }
            _ => None,
        }
    }
}

//! The table of types. Typed pointers become `ptr`, since every record that needs a pointee states it too.

use crate::fields::Fields;
use crate::spelling::{self, Budget, list, when};
use crate::stream::{Block, BlockId};
use crate::{damaged, entry, unknown, unsupported};
use lanec_ir::{Result, limits};
use std::fmt::{self, Display};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum FloatFormat {
    Half,
    BFloat,
    Float,
    Double,
    Fp80,
    Fp128,
    PpcFp128,
}

pub struct Signature {
    pub result: Type,
    pub params: Vec<Type>,
    pub is_variadic: bool,
}

/// As much of a type as the translation needs.
pub enum Kind {
    Void,
    Label,
    Metadata,
    Token,
    Integer(u64),
    Float(FloatFormat),
    Pointer { space: u64 },
    Vector { element: Type, lanes: u64, is_scalable: bool },
    Array(Type),
    Struct { fields: Vec<Type>, is_packed: bool },
    Function(Signature),
    Other,
}

struct Spelled {
    kind: Kind,
    text: String,
    depth: u32,
}

#[derive(Clone)]
pub struct Type(Rc<Spelled>);

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl Type {
    pub fn new(kind: Kind, text: impl Into<String>) -> Self {
        let deepest = |types: &[Type]| types.iter().map(|ty| ty.0.depth).max().unwrap_or(0);
        let inner = match &kind {
            Kind::Vector { element, .. } | Kind::Array(element) => element.0.depth,
            Kind::Struct { fields, .. } => deepest(fields),
            Kind::Function(signature) => deepest(&signature.params).max(signature.result.0.depth),
            _ => 0,
        };
        Self(Rc::new(Spelled { kind, text: text.into(), depth: inner + 1 }))
    }

    pub fn integer(width: u64) -> Self {
        Self::new(Kind::Integer(width), format!("i{width}"))
    }

    pub fn pointer(space: u64) -> Self {
        Self::new(Kind::Pointer { space }, format!("ptr{}", spelling::address_space(space)))
    }

    pub fn token() -> Self {
        Self::new(Kind::Token, "token")
    }

    fn vector(element: Type, lanes: u64, is_scalable: bool) -> Self {
        let text = format!("<{}{lanes} x {element}>", when(is_scalable, "vscale x "));
        Self::new(Kind::Vector { element, lanes, is_scalable }, text)
    }

    pub fn structure(fields: Vec<Type>, is_packed: bool) -> Self {
        let text = braced(&joined(&fields), is_packed);
        Self::new(Kind::Struct { fields, is_packed }, text)
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// A vector's element, or the type itself.
    pub fn scalar(&self) -> &Type {
        if let Kind::Vector { element, .. } = self.kind() { element } else { self }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.kind(), Kind::Vector { .. })
    }

    pub fn is_float(&self) -> bool {
        matches!(self.scalar().kind(), Kind::Float(_))
    }

    /// A type of this shape with another element.
    pub fn with_scalar(&self, scalar: Type) -> Type {
        match *self.kind() {
            Kind::Vector { lanes, is_scalable, .. } => Self::vector(scalar, lanes, is_scalable),
            _ => scalar,
        }
    }

    pub fn member(&self, index: u64) -> Result<&Type> {
        match self.kind() {
            Kind::Array(element) => Ok(element),
            Kind::Struct { fields, .. } => entry(fields, index, "field"),
            _ => Err(damaged("a member is taken from something that has none")),
        }
    }

    pub fn signature(&self) -> Result<&Signature> {
        match self.kind() {
            Kind::Function(signature) => Ok(signature),
            _ => Err(damaged("a function has a type that is no function's")),
        }
    }
}

fn joined(types: &[Type]) -> String {
    types.iter().map(Type::text).collect::<Vec<_>>().join(", ")
}

/// The members of a struct, in its brackets.
pub fn braced(members: &str, is_packed: bool) -> String {
    format!("{}{{ {members} }}{}", when(is_packed, "<"), when(is_packed, ">"))
}

const COUNT: u32 = 1;
const VOID: u32 = 2;
const FLOAT: u32 = 3;
const DOUBLE: u32 = 4;
const LABEL: u32 = 5;
const OPAQUE_STRUCT: u32 = 6;
const INTEGER: u32 = 7;
const TYPED_POINTER: u32 = 8;
const HALF: u32 = 10;
const ARRAY: u32 = 11;
const VECTOR: u32 = 12;
const FP80: u32 = 13;
const FP128: u32 = 14;
const PPC_FP128: u32 = 15;
const METADATA: u32 = 16;
const MMX: u32 = 17;
const STRUCT: u32 = 18;
const NEXT_NAME: u32 = 19;
const NAMED_STRUCT: u32 = 20;
const FUNCTION: u32 = 21;
const TOKEN: u32 = 22;
const BFLOAT: u32 = 23;
const AMX: u32 = 24;
const POINTER: u32 = 25;
const TARGET: u32 = 26;

pub struct Types<'a> {
    budget: &'a Budget,
    table: Vec<Type>,
    /// The lines that define the named structs.
    pub definitions: String,
    next_name: Vec<u8>,
    unnamed_count: u32,
}

impl<'a> Types<'a> {
    pub fn read(module: &Block, budget: &'a Budget) -> Result<Self> {
        let mut types =
            Self { budget, table: Vec::new(), definitions: String::new(), next_name: Vec::new(), unnamed_count: 0 };
        for record in module.records_in(BlockId::TYPES) {
            match record.code {
                COUNT => {}
                NEXT_NAME => types.next_name = record.fields().text()?,
                code => {
                    let ty = types.define(code, record.fields())?;
                    if ty.0.depth > limits::NESTING {
                        return Err(unsupported(format!("types nested deeper than the limit of {}", limits::NESTING)));
                    }
                    types.table.push(ty);
                }
            }
        }
        Ok(types)
    }

    pub fn get(&self, id: u64) -> Result<Type> {
        let ty = entry(&self.table, id, "type")?;
        self.budget.repeat(ty.text())?;
        Ok(ty.clone())
    }

    fn all(&self, ids: &[u64]) -> Result<Vec<Type>> {
        ids.iter().map(|&id| self.get(id)).collect()
    }

    fn define(&mut self, code: u32, mut fields: Fields) -> Result<Type> {
        let float = |format, text| Type::new(Kind::Float(format), text);
        Ok(match code {
            VOID => Type::new(Kind::Void, "void"),
            LABEL => Type::new(Kind::Label, "label"),
            METADATA => Type::new(Kind::Metadata, "metadata"),
            TOKEN => Type::token(),
            MMX => Type::new(Kind::Other, "x86_mmx"),
            AMX => Type::new(Kind::Other, "x86_amx"),
            HALF => float(FloatFormat::Half, "half"),
            BFLOAT => float(FloatFormat::BFloat, "bfloat"),
            FLOAT => float(FloatFormat::Float, "float"),
            DOUBLE => float(FloatFormat::Double, "double"),
            FP80 => float(FloatFormat::Fp80, "x86_fp80"),
            FP128 => float(FloatFormat::Fp128, "fp128"),
            PPC_FP128 => float(FloatFormat::PpcFp128, "ppc_fp128"),
            INTEGER => Type::integer(fields.next()?),
            POINTER => Type::pointer(fields.next()?),
            TYPED_POINTER => Type::pointer(fields.take(2)?[1]),
            ARRAY => {
                let length = fields.next()?;
                let element = self.get(fields.next()?)?;
                let text = format!("[{length} x {element}]");
                Type::new(Kind::Array(element), text)
            }
            VECTOR => {
                let lanes = fields.next()?;
                Type::vector(self.get(fields.next()?)?, lanes, fields.or_zero() != 0)
            }
            STRUCT => {
                let is_packed = fields.flag()?;
                Type::structure(self.all(fields.rest())?, is_packed)
            }
            NAMED_STRUCT => {
                let is_packed = fields.flag()?;
                let fields = self.all(fields.rest())?;
                let name = self.name_struct(&braced(&joined(&fields), is_packed));
                Type::new(Kind::Struct { fields, is_packed }, name)
            }
            OPAQUE_STRUCT => Type::new(Kind::Other, self.name_struct("opaque")),
            FUNCTION => {
                let is_variadic = fields.flag()?;
                let result = self.get(fields.next()?)?;
                let params = self.all(fields.rest())?;
                let spelled = list(params.iter().map(Type::text).chain(is_variadic.then_some("...")).map(Ok))?;
                let text = format!("{result} ({spelled})");
                Type::new(Kind::Function(Signature { result, params, is_variadic }), text)
            }
            TARGET => {
                let count = fields.next()?;
                let mut parts = vec![spelling::quoted(&std::mem::take(&mut self.next_name))];
                parts.extend(self.all(fields.take(count)?)?.iter().map(Type::to_string));
                parts.extend(fields.rest().iter().map(u64::to_string));
                Type::new(Kind::Other, format!("target({})", parts.join(", ")))
            }
            _ => return Err(unknown("kind of type", code)),
        })
    }

    fn name_struct(&mut self, body: &str) -> String {
        let name = if self.next_name.is_empty() {
            self.unnamed_count += 1;
            format!("%{}", self.unnamed_count - 1)
        } else {
            spelling::name('%', &std::mem::take(&mut self.next_name))
        };
        self.definitions += &format!("{name} = type {body}\n");
        name
    }
}

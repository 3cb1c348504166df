//! How names, types and constants are written.

use super::{Printer, put};
use crate::reader::cursor::is_name_byte;
use crate::{Atomic, Compound, Constant, ConstantExpr, Flags, Op, Ordering, Scalar, Symbol, Type, Types, float};
use std::fmt::{Display, Formatter, Result, Write};

/// Past this, a vector with equal lanes is written as a `splat` even for an LLVM that may not know the word.
const LONGEST_SPELLED_OUT_SPLAT: u32 = 4096;

/// The inside of a string.
pub struct Escaped<'a>(pub &'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte as char),
            _ => write!(f, "\\{byte:02X}"),
        })
    }
}

/// A name, in quotes if it needs them.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if self.0.bytes().all(is_name_byte) && self.0.starts_with(|first: char| !first.is_ascii_digit()) {
            f.write_str(self.0)
        } else {
            write!(f, "\"{}\"", Escaped(self.0.as_bytes()))
        }
    }
}

struct SymbolName<'a>(&'a Symbol);

impl Display for SymbolName<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.0.details().number {
            Some(number) => write!(f, "@{number}"),
            None => write!(f, "@{}", Quoted(&self.0.name)),
        }
    }
}

impl Symbol {
    /// The name as IR text has it, with its `@`.
    pub fn display(&self) -> impl Display + '_ {
        SymbolName(self)
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Int(bits) => return write!(f, "i{bits}"),
            Self::Half => "half",
            Self::BFloat => "bfloat",
            Self::Float => "float",
            Self::Double => "double",
            Self::Fp80 => "x86_fp80",
            Self::Fp128 => "fp128",
            Self::PpcFp128 => "ppc_fp128",
            Self::Ptr(0) => "ptr",
            Self::Ptr(space) => return write!(f, "ptr addrspace({space})"),
        })
    }
}

/// A struct's fields, and whether it is packed.
pub struct Fields<'a>(pub &'a Types, pub &'a [Type], pub bool);

impl Display for Fields<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(types, fields, packed) = *self;
        f.write_str(if packed { "<{" } else { "{" })?;
        for (index, &field) in fields.iter().enumerate() {
            write!(f, " {}{}", types.display(field), if index + 1 < fields.len() { ',' } else { ' ' })?;
        }
        f.write_str(if packed { "}>" } else { "}" })
    }
}

struct TypeName<'a>(&'a Types, Type);

impl Display for TypeName<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.1 {
            Type::Void => f.write_str("void"),
            Type::Label => f.write_str("label"),
            Type::Metadata => f.write_str("metadata"),
            Type::Token => f.write_str("token"),
            Type::Scalar(scalar) => scalar.fmt(f),
            Type::Vector(element, lanes) => write!(f, "<{lanes} x {element}>"),
            Type::Compound(id) => match self.0.get(id) {
                Compound::Array { element, len } => write!(f, "[{len} x {}]", self.0.display(*element)),
                Compound::Struct { name: Some(name), .. } => write!(f, "%{name}"),
                Compound::Struct { fields, packed, .. } => Fields(self.0, fields, *packed).fmt(f),
                Compound::Opaque(text) => f.write_str(text),
            },
        }
    }
}

impl Types {
    /// A type as IR text has it.
    pub fn display(&self, ty: Type) -> impl Display + '_ {
        TypeName(self, ty)
    }
}

impl Printer<'_> {
    pub(super) fn ty(&mut self, ty: Type) {
        put!(self, "{}", self.module.types.display(ty));
    }

    pub(super) fn typed_constant(&mut self, ty: Type, constant: &Constant) {
        self.ty(ty);
        self.out.push(' ');
        self.constant(ty, constant);
    }

    pub(super) fn constant(&mut self, ty: Type, constant: &Constant) {
        match (constant, ty) {
            (Constant::Undef, _) => self.out += "undef",
            (Constant::Poison, _) => self.out += "poison",
            (Constant::Opaque(text), _) => self.out += text,
            (Constant::Expr(expression), _) => self.expression(ty, expression),
            (Constant::Bytes(bytes), _) => put!(self, "c\"{}\"", Escaped(bytes)),
            (Constant::Bits(bits), Type::Scalar(scalar)) => self.scalar(scalar, &[*bits]),
            (Constant::Wide(words), Type::Scalar(scalar)) => self.scalar(scalar, words),
            (Constant::Zero | Constant::Bits(0), _) => self.out += "zeroinitializer",
            (_, Type::Vector(element, lanes)) => {
                let is_uniform = !matches!(constant, Constant::Members(_));
                if is_uniform && (self.module.spells_splats || lanes > LONGEST_SPELLED_OUT_SPLAT) {
                    self.members("splat (", ")", [(Type::Scalar(element), constant)]);
                } else {
                    self.members(
                        "<",
                        ">",
                        (0..lanes as usize).map(|lane| (Type::Scalar(element), constant.lane(lane))),
                    );
                }
            }
            (Constant::Members(members), Type::Compound(id)) => {
                let types = &self.module.types;
                let (open, close) = match types.get(id) {
                    Compound::Struct { packed: true, .. } => ("<{ ", " }>"),
                    Compound::Struct { .. } => ("{ ", " }"),
                    _ => ("[", "]"),
                };
                self.members(open, close, (0..).map_while(|index| Some(types.member(ty, index)?.0)).zip(members));
            }
            (Constant::Symbol(symbol), _) => put!(self, "{}", self.module[*symbol].display()),
            _ => self.out += "<ill-typed constant>",
        }
    }

    fn members<'c>(&mut self, open: &str, close: &str, members: impl IntoIterator<Item = (Type, &'c Constant)>) {
        self.out += open;
        for (index, (ty, member)) in members.into_iter().enumerate() {
            self.comma(index);
            self.typed_constant(ty, member);
        }
        self.out += close;
    }

    fn scalar(&mut self, scalar: Scalar, words: &[u64]) {
        let [low, high] = [0, 1].map(|index| words.get(index).copied().unwrap_or(0));
        match scalar {
            Scalar::Int(1) => self.out += if low == 0 { "false" } else { "true" },
            Scalar::Int(bits @ ..=64) => put!(self, "{}", (low as i64) << (64 - bits) >> (64 - bits)),
            Scalar::Int(bits) => self.long_integer(words, bits.into()),
            Scalar::Ptr(_) if low == 0 => self.out += "null",
            Scalar::Ptr(_) => put!(self, "inttoptr (i64 {} to {scalar})", low as i64),
            Scalar::Half => put!(self, "0xH{low:04X}"),
            Scalar::BFloat => put!(self, "0xR{low:04X}"),
            Scalar::Float => self.double(float::widen(scalar, low)),
            Scalar::Double => self.double(low),
            Scalar::Fp80 => put!(self, "0xK{high:04X}{low:016X}"),
            Scalar::Fp128 => put!(self, "0xL{low:016X}{high:016X}"),
            Scalar::PpcFp128 => put!(self, "0xM{low:016X}{high:016X}"),
        }
    }

    /// In decimal if six digits give the value exactly.
    fn double(&mut self, bits: u64) {
        let short = format!("{:.5e}", f64::from_bits(bits));
        match short.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
            Some((digits, Ok(exponent))) if short.parse().map(f64::to_bits) == Ok(bits) => {
                put!(self, "{digits}0e{exponent:+03}")
            }
            _ => put!(self, "0x{bits:X}"),
        }
    }

    fn long_integer(&mut self, words: &[u64], bits: u32) {
        const CHUNK: u128 = 10u128.pow(19);
        let mut words = words.to_vec();
        words.resize(bits.div_ceil(64) as usize, 0);
        let top = words.len() - 1;
        let sign = 1 << ((bits - 1) % 64);
        if words[top] & sign != 0 {
            self.out.push('-');
            words[top] |= !(sign - 1);
            crate::constant::negate(&mut words);
        }
        let mut chunks = Vec::new();
        while chunks.is_empty() || words.iter().any(|&word| word != 0) {
            let mut rest = 0;
            for word in words.iter_mut().rev() {
                let dividend = rest << 64 | u128::from(*word);
                (*word, rest) = ((dividend / CHUNK) as u64, dividend % CHUNK);
            }
            chunks.push(rest);
        }
        for (index, chunk) in chunks.iter().rev().enumerate() {
            put!(self, "{chunk:0width$}", width = if index == 0 { 1 } else { 19 });
        }
    }

    fn expression(&mut self, ty: Type, ConstantExpr { op, flags, args }: &ConstantExpr) {
        self.opcode(op, *flags);
        self.out.push('(');
        if let Op::Gep(source) = op {
            self.ty(*source);
            self.out += ", ";
        }
        self.members("", "", args.iter().map(|(ty, constant)| (*ty, constant)));
        self.after_operands(op, ty);
        self.out.push(')');
    }

    /// The name, the flags and the predicate, each with a space after it.
    pub(super) fn opcode(&mut self, op: &Op, flags: Flags) {
        self.word(op.name());
        let mut flags = flags & op.allowed_flags();
        if flags.contains(Flags::INBOUNDS) {
            flags -= Flags::NUSW;
        }
        for &(name, flag) in Flags::SPELLINGS {
            if flags.contains(flag) {
                self.word(name);
                flags -= flag;
            }
        }
        match op {
            Op::ICmp(predicate) => self.word(predicate.name()),
            Op::FCmp(predicate) => self.word(predicate.name()),
            _ => {}
        }
    }

    pub(super) fn ordering(&mut self, atomic: &Atomic, failure: Option<Ordering>) {
        if atomic.is_single_thread {
            self.out += " syncscope(\"singlethread\")";
        }
        for ordering in [atomic.ordering].into_iter().chain(failure) {
            put!(self, " {}", ordering.name());
        }
        if let Some(align) = atomic.access.align {
            put!(self, ", align {align}");
        }
    }

    pub(super) fn after_operands(&mut self, op: &Op, ty: Type) {
        match op {
            Op::Cast(_) => put!(self, " to {}", self.module.types.display(ty)),
            Op::Shuffle(mask) => {
                put!(self, ", <{} x i32> ", mask.len());
                if mask.iter().all(|&lane| lane == 0) {
                    self.out += "zeroinitializer";
                } else if mask.iter().all(|&lane| lane < 0) {
                    self.out += "poison";
                } else {
                    self.out.push('<');
                    for (index, &lane) in mask.iter().enumerate() {
                        self.comma(index);
                        if lane < 0 { self.out += "i32 poison" } else { put!(self, "i32 {lane}") }
                    }
                    self.out.push('>');
                }
            }
            Op::ExtractValue(path) | Op::InsertValue(path) => path.iter().for_each(|index| put!(self, ", {index}")),
            Op::Load(access) | Op::Store(access) => access.align.iter().for_each(|align| put!(self, ", align {align}")),
            Op::AtomicLoad(atomic) | Op::AtomicStore(atomic) | Op::AtomicRmw(_, atomic) => self.ordering(atomic, None),
            Op::CmpXchg { atomic, failure, .. } => self.ordering(atomic, Some(*failure)),
            Op::Alloca { align: Some(align), .. } => put!(self, ", align {align}"),
            _ => {}
        }
    }
}

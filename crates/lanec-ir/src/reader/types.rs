//! Types. Typed pointers become `ptr`, and named types are read when they are first needed.

use super::{Cursor, Name, Reader};
use crate::{Compound, Error, Result, Scalar, Type, limits};

#[derive(Clone, Copy)]
pub enum NamedType<'a> {
    /// The cursor stands after `type`.
    Unread(Cursor<'a>),
    BeingRead,
    /// The cursor stands after the definition.
    Read(Type, Cursor<'a>),
}

#[derive(Clone, Copy)]
pub enum Pointee<'a> {
    Known(Type),
    /// The cursor stands on the name.
    Named(Cursor<'a>),
}

/// The parameters of a function type.
pub struct Parameters {
    pub fixed: Vec<Type>,
    pub is_variadic: bool,
}

#[inline]
fn simple_type(word: &str) -> Option<Type> {
    Some(Type::Scalar(match word {
        "i32" => Scalar::Int(32),
        "float" => Scalar::Float,
        "double" => Scalar::Double,
        "ptr" => Scalar::Ptr(0),
        "half" => Scalar::Half,
        "bfloat" => Scalar::BFloat,
        "x86_fp80" => Scalar::Fp80,
        "fp128" => Scalar::Fp128,
        "ppc_fp128" => Scalar::PpcFp128,
        "void" => return Some(Type::Void),
        "label" => return Some(Type::Label),
        "metadata" => return Some(Type::Metadata),
        "token" => return Some(Type::Token),
        "x86_mmx" => return Some(Type::Vector(Scalar::Int(64), 1)),
        // LLVM 23's bytes, such as `b8`, are integers that may hold a pointer, as all of lanec's may.
        _ => Scalar::Int(word.strip_prefix(['i', 'b'])?.parse().ok().filter(|&bits| bits > 0)?),
    }))
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.cursor;
        match self.type_or_function()? {
            (ty, None) => Ok(ty),
            _ => Err(start.error("a function type can't stand here")),
        }
    }

    /// A type, or the result and the parameters of a function type.
    #[inline]
    pub(super) fn type_or_function(&mut self) -> Result<(Type, Option<Parameters>)> {
        let known = if self.cursor.peek() == b'<' { self.recent_vector() } else { self.cursor.eat_as(simple_type) };
        let ty = match known {
            Some(ty) => ty,
            None => self.nested(Self::composite_type)?,
        };
        if matches!(self.cursor.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty) } else { Ok((ty, None)) }
    }

    #[inline]
    fn recent_vector(&mut self) -> Option<Type> {
        let rest = &self.cursor.text.as_bytes()[self.cursor.at..];
        let &(spelling, ty) = self.recent_vectors.iter().find(|(spelling, _)| rest.starts_with(spelling.as_bytes()))?;
        self.cursor.advance(spelling.len());
        Some(ty)
    }

    fn type_suffixes(&mut self, mut ty: Type) -> Result<(Type, Option<Parameters>)> {
        let mut parameters = None;
        loop {
            let before = self.cursor;
            let space = self.address_space()?;
            if self.cursor.eat(b'*') {
                self.pointee = Some(Pointee::Known(ty));
                (ty, parameters) = (Type::Scalar(Scalar::Ptr(space.unwrap_or(0))), None);
            } else if let (Some(space), Type::PTR, None) = (space, ty, &parameters) {
                ty = Type::Scalar(Scalar::Ptr(space));
            } else if space.is_none() && parameters.is_none() && self.cursor.eat(b'(') {
                parameters = Some(self.nested(Self::parameter_types)?);
            } else {
                self.cursor = before;
                return Ok((ty, parameters));
            }
        }
    }

    fn parameter_types(&mut self) -> Result<Parameters> {
        let mut parameters = Parameters { fixed: Vec::new(), is_variadic: false };
        self.list(b')', |this| {
            if parameters.is_variadic {
                return Err(this.cursor.error("nothing can follow '...'"));
            }
            parameters.is_variadic = this.cursor.eat_word("...");
            if !parameters.is_variadic {
                parameters.fixed.push(this.ty()?);
            }
            Ok(())
        })?;
        Ok(parameters)
    }

    pub(super) fn address_space(&mut self) -> Result<Option<u16>> {
        if !self.cursor.eat_word("addrspace") {
            return Ok(None);
        }
        self.cursor.expect(b'(')?;
        let space = self.cursor.small_number()?;
        self.cursor.expect(b')')?;
        Ok(Some(space))
    }

    fn composite_type(&mut self) -> Result<Type> {
        let start = self.cursor;
        match self.cursor.peek() {
            b'%' => self.named_type_use(),
            b'{' => self.struct_type(None),
            b'<' => {
                self.cursor.advance(1);
                if self.cursor.peek() == b'{' {
                    self.cursor = start;
                    return self.struct_type(None);
                }
                let ty = self.vector_type()?;
                self.recent_vectors = [(self.cursor.since(start.at), ty), self.recent_vectors[0]];
                Ok(ty)
            }
            b'[' => {
                self.cursor.advance(1);
                let len = self.cursor.number()?;
                self.cursor.expect_word("x")?;
                let element = self.member_type()?;
                self.cursor.expect(b']')?;
                self.intern(Compound::Array { element, len }, start)
            }
            _ => match self.cursor.take_word() {
                "x86_amx" | "target" => {
                    self.cursor.parenthesized()?;
                    self.intern(Compound::Opaque(self.cursor.since(start.at).into()), start)
                }
                word if word.strip_prefix('i').is_some_and(|bits| bits.parse::<u64>().is_ok()) => {
                    Err(start.error(format!("an integer's width must be from 1 to the limit of {} bits", u16::MAX)))
                }
                _ => Err(start.expected("a type")),
            },
        }
    }

    fn vector_type(&mut self) -> Result<Type> {
        let is_scalable = self.cursor.eat_word("vscale");
        if is_scalable {
            self.cursor.expect_word("x")?;
        }
        let at = self.cursor.position();
        let lanes = self.cursor.number()?;
        if !(1..=limits::VECTOR_LANES.into()).contains(&lanes) {
            let message = format!("a vector's length must be from 1 to the limit of {} lanes", limits::VECTOR_LANES);
            return Err(Error::new(at, message));
        }
        self.cursor.expect_word("x")?;
        let at = self.cursor.position();
        let Type::Scalar(element) = self.ty()? else {
            return Err(Error::new(at, "a vector's lanes must be integers, floats or pointers"));
        };
        self.cursor.expect(b'>')?;
        let fixed = Type::Vector(element, lanes as u32);
        Ok(if is_scalable { self.module.types.scalable(fixed) } else { fixed })
    }

    fn member_type(&mut self) -> Result<Type> {
        let start = self.cursor;
        match self.ty()? {
            Type::Token if start.peek() == b'%' => Err(start.error("this type contains itself")),
            Type::Void | Type::Label | Type::Metadata | Type::Token => {
                Err(start.error("an array or a struct can't hold this type"))
            }
            ty => Ok(ty),
        }
    }

    fn struct_type(&mut self, name: Option<Box<str>>) -> Result<Type> {
        let start = self.cursor;
        let packed = self.cursor.eat(b'<');
        self.cursor.expect(b'{')?;
        let mut fields = Vec::new();
        self.list(b'}', |this| this.member_type().map(|field| fields.push(field)))?;
        if packed {
            self.cursor.expect(b'>')?;
        }
        self.intern(Compound::Struct { name, fields: fields.into(), packed }, start)
    }

    pub(super) fn intern(&mut self, compound: Compound, start: Cursor) -> Result<Type> {
        let ty = self.module.types.intern(compound);
        self.module.types.check_limits(ty).map_err(|message| start.error(message))?;
        Ok(ty)
    }

    fn named_type_use(&mut self) -> Result<Type> {
        let start = self.cursor;
        let name = self.cursor.name(b'%')?;
        // What a typed pointer points to is not needed, and may well be the type being read.
        if self.cursor.eat(b'*') {
            self.pointee = Some(Pointee::Named(start));
            return Ok(Type::PTR);
        }
        let ty = self.named_type(name, start)?.0;
        // Only a struct is printed by its name. Any other type is spelled out, and may be built of such names.
        self.expand(self.module.types.spelled_parts(ty).saturating_mul(16), start.position())?;
        Ok(ty)
    }

    pub(super) fn take_pointee(&mut self) -> Result<Option<Type>> {
        Ok(match self.pointee.take() {
            Some(Pointee::Named(start)) => Some(self.named_type({ start }.name(b'%')?, start)?.0),
            Some(Pointee::Known(ty)) => Some(ty),
            None => None,
        })
    }

    fn named_type(&mut self, name: Name<'a>, used: Cursor<'a>) -> Result<(Type, Cursor<'a>)> {
        if !self.named_types.contains_key(&name) {
            self.scan_for_type(&name)?;
        }
        let known = &mut self.named_types;
        let definition = match known.get(&name) {
            None => return Err(used.error(format!("the type '%{name}' is never defined"))),
            Some(&NamedType::Read(ty, end)) => return Ok((ty, end)),
            // Harmless behind a pointer, and refused as a member.
            Some(NamedType::BeingRead) => return Ok((Type::Token, used)),
            Some(&NamedType::Unread(definition)) => definition,
        };
        known.insert(name.clone(), NamedType::BeingRead);
        let resume = std::mem::replace(&mut self.cursor, definition);
        let mut ahead = definition;
        ahead.eat(b'<');
        let ty = if ahead.peek() == b'{' {
            self.struct_type(Some(name.to_string().into()))?
        } else {
            let is_opaque = self.cursor.eat_word("opaque");
            let ty =
                if is_opaque { self.intern(Compound::Opaque(format!("%{name}").into()), used)? } else { self.ty()? };
            self.module.verbatim.push(format!("%{name} = type {}", self.cursor.since(definition.at)).into());
            ty
        };
        let end = std::mem::replace(&mut self.cursor, resume);
        self.named_types.insert(name, NamedType::Read(ty, end));
        Ok((ty, end))
    }

    pub(super) fn type_definition(&mut self) -> Result<()> {
        let start = self.cursor;
        let name = self.cursor.name(b'%')?;
        self.cursor.expect(b'=')?;
        self.cursor.expect_word("type")?;
        self.named_types.entry(name.clone()).or_insert(NamedType::Unread(self.cursor));
        let end = self.named_type(name, start)?.1;
        if end.at < self.cursor.at {
            return Err(start.error("this type is defined twice"));
        }
        self.cursor = end;
        Ok(())
    }

    /// Notes the first `%name = type` of each name, up to this one.
    fn scan_for_type(&mut self, wanted: &Name) -> Result<()> {
        let cursor = &mut self.type_scan;
        while !cursor.is_done() {
            match cursor.peek() {
                b'%' => {
                    let name = cursor.name(b'%')?;
                    if cursor.eat(b'=') && cursor.eat_word("type") {
                        let is_wanted = name == *wanted;
                        self.named_types.entry(name).or_insert(NamedType::Unread(*cursor));
                        if is_wanted {
                            break;
                        }
                    }
                }
                b'(' | b'{' => cursor.skip_brackets(|_| {})?,
                _ => cursor.skip_token()?,
            }
        }
        Ok(())
    }
}

//! Constants and constant expressions.

use super::{Name, Reader, cursor::unescape};
use crate::{BinaryOp, CastOp, Compound, Constant, ConstantExpr, Definition, Error, Flags, Op, Result, Scalar, Type};

impl Reader<'_> {
    pub(super) fn typed_constant(&mut self) -> Result<(Type, Constant)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    fn member(&mut self, wanted: Type) -> Result<Constant> {
        let at = self.cursor.position();
        match self.ty()? {
            ty if ty == wanted => self.constant(ty),
            ty => Err(self.mismatch(at, "this element", ty, wanted)),
        }
    }

    pub(super) fn not_a_value_of(&self, ty: Type) -> Error {
        self.cursor.expected(&format!("a value of type '{}'", self.module.types.display(ty)))
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<Constant> {
        let start = self.cursor;
        let constant = match (self.cursor.peek(), ty) {
            (_, Type::Void | Type::Label | Type::Metadata) => None,
            (b'0'..=b'9' | b'-', Type::Scalar(Scalar::Int(bits))) => return self.integer(bits.into()),
            (b'0'..=b'9' | b'-' | b'+', Type::Scalar(scalar)) if scalar.is_float() => return self.float(scalar),
            (b'f', Type::Scalar(scalar)) if scalar.is_float() && self.cursor.byte(1) == b'0' => {
                return self.float(scalar);
            }
            (b'@', Type::Scalar(Scalar::Ptr(_))) => Some(Constant::Symbol(self.symbol_use()?)),
            (b'<', Type::Vector(element, lanes)) => Some(self.nested(|this| this.vector(element, lanes))?),
            (b'<' | b'{' | b'[', Type::Compound(_)) => Some(self.nested(|this| this.aggregate(ty))?),
            _ => self.keyword_constant(ty)?,
        };
        constant.ok_or_else(|| {
            self.cursor = start;
            self.not_a_value_of(ty)
        })
    }

    fn keyword_constant(&mut self, ty: Type) -> Result<Option<Constant>> {
        let start = self.cursor;
        let word = self.cursor.take_word();
        Ok(Some(match (word, ty) {
            ("poison", _) => Constant::Poison,
            ("undef", _) => Constant::Undef,
            ("zeroinitializer", Type::Compound(_)) => Constant::Zero,
            ("zeroinitializer", Type::Scalar(_) | Type::Vector(..)) => Constant::Bits(0),
            ("null", Type::Scalar(Scalar::Ptr(_))) | ("false", Type::I1) => Constant::Bits(0),
            ("true", Type::I1) => Constant::Bits(1),
            ("none", Type::Token) => Constant::Opaque(word.into()),
            ("c", Type::Compound(id)) => {
                let bytes = unescape(self.cursor.raw_string()?);
                let found = self.module.types.intern(Compound::Array { element: Type::I8, len: bytes.len() as u64 });
                if found != Type::Compound(id) {
                    return Err(self.mismatch(start.position(), "this string", found, ty));
                }
                Constant::Bytes(bytes.into())
            }
            ("splat", Type::Vector(element, lanes)) => {
                self.module.spells_splats = true;
                self.cursor.expect(b'(')?;
                let lane = self.nested(|this| this.member(Type::Scalar(element)))?;
                self.cursor.expect(b')')?;
                if matches!(lane, Constant::Bits(_) | Constant::Undef | Constant::Poison) {
                    return Ok(Some(lane));
                }
                let lane_bytes = 32 + 8 * (self.cursor.at - start.at) as u64 + u64::from(element.bits() / 8);
                self.expand(u64::from(lanes) * lane_bytes, start.position())?;
                Constant::Members(vec![lane; lanes as usize].into())
            }
            ("blockaddress", Type::Scalar(Scalar::Ptr(_))) => self.block_address()?,
            ("dso_local_equivalent" | "no_cfi", Type::Scalar(Scalar::Ptr(_))) => {
                self.symbol_use()?;
                Constant::Opaque(self.cursor.since(start.at).into())
            }
            ("ptrauth", Type::Scalar(Scalar::Ptr(_))) | ("splat", Type::Compound(_)) => {
                self.cursor.skip_brackets(|_| {})?;
                Constant::Opaque(self.cursor.since(start.at).into())
            }
            (_, Type::Scalar(Scalar::Int(bits))) if word.starts_with("u0x") || word.starts_with("s0x") => {
                self.cursor = start;
                self.integer(bits.into())?
            }
            _ => return self.nested(|this| this.expression(word, ty, start.at)),
        }))
    }

    /// Like LLVM, this drops the bits that don't fit.
    #[inline]
    fn integer(&mut self, bits: u32) -> Result<Constant> {
        let word = self.cursor.word();
        let constant = match word.parse::<i64>() {
            Ok(value) if bits <= 64 => Constant::Bits((value as u64) << (64 - bits) >> (64 - bits)),
            _ => {
                // Reading takes a pass over the words for each digit, and printing one for each word.
                let words = u64::from(bits / 64);
                self.expand(words * (8 + words + word.len() as u64), self.cursor.position())?;
                long_integer(word, bits).ok_or_else(|| self.not_a_value_of(Type::int(bits as u16)))?
            }
        };
        self.cursor.advance(word.len());
        Ok(constant)
    }

    fn vector(&mut self, element: Scalar, count: u32) -> Result<Constant> {
        let at = self.cursor.position();
        self.cursor.advance(1);
        let mut lanes = Vec::with_capacity(count.min(1024) as usize);
        self.list(b'>', |this| this.member(Type::Scalar(element)).map(|lane| lanes.push(lane)))?;
        if lanes.len() != count as usize {
            return Err(Error::new(at, format!("this vector has {} lanes, but its type has {count}", lanes.len())));
        }
        let is_simple = matches!(lanes[0], Constant::Bits(_) | Constant::Undef | Constant::Poison);
        let is_uniform = is_simple && lanes.iter().all(|lane| *lane == lanes[0]);
        Ok(if is_uniform { lanes.swap_remove(0) } else { Constant::Members(lanes.into()) })
    }

    fn aggregate(&mut self, ty: Type) -> Result<Constant> {
        let Type::Compound(id) = ty else { return Err(self.not_a_value_of(ty)) };
        let at = self.cursor.position();
        let (open, close, is_packed) = match self.module.types.get(id) {
            Compound::Array { .. } => (b'[', b']', false),
            Compound::Struct { packed, .. } => (b'{', b'}', *packed),
            Compound::Opaque(_) => return Err(self.not_a_value_of(ty)),
        };
        if is_packed {
            self.cursor.expect(b'<')?;
        }
        self.cursor.expect(open)?;
        let count = self.module.types.member_count(id);
        let miscounted = || Error::new(at, format!("this constant must have {count} elements"));
        let mut members = Vec::new();
        self.list(close, |this| {
            let (wanted, _) = this.module.types.member(ty, members.len() as u64).ok_or_else(miscounted)?;
            this.member(wanted).map(|member| members.push(member))
        })?;
        if is_packed {
            self.cursor.expect(b'>')?;
        }
        if members.len() as u64 == count { Ok(Constant::Members(members.into())) } else { Err(miscounted()) }
    }

    /// Also reads the expressions that newer LLVMs have dropped.
    fn expression(&mut self, opcode: &str, ty: Type, start: usize) -> Result<Option<Constant>> {
        let mut op = match opcode {
            "getelementptr" => Op::Gep(Type::Void),
            "icmp" => Op::ICmp(self.int_predicate()?),
            "fcmp" => Op::FCmp(self.float_predicate()?),
            "select" => Op::Select,
            "extractelement" => Op::ExtractElement,
            "insertelement" => Op::InsertElement,
            "shufflevector" => Op::Shuffle([].into()),
            "fneg" => Op::FNeg,
            _ => match CastOp::from_name(opcode).map(Op::Cast).or(BinaryOp::from_name(opcode).map(Op::Binary)) {
                Some(op) => op,
                None => return Ok(None),
            },
        };
        let flags = self.flags(op.allowed_flags() - Flags::FAST);
        let mut is_opaque = self.cursor.eat_word("inrange") && self.cursor.parenthesized()?.is_some();
        self.cursor.expect(b'(')?;
        if let Op::Gep(source) = &mut op {
            *source = self.ty()?;
            is_opaque |= !self.module.types.is_sized(*source);
            self.cursor.expect(b',')?;
        }
        let mut args = Vec::new();
        loop {
            if let (Op::Shuffle(mask), 2) = (&mut op, args.len()) {
                *mask = self.shuffle_mask()?.0;
                break;
            }
            // The old place of `inrange`, which LLVM drops too.
            self.cursor.eat_word("inrange");
            args.push(self.typed_constant()?);
            if !self.cursor.eat(b',') {
                break;
            }
        }
        if let Op::Cast(_) = op {
            self.cursor.expect_word("to")?;
            let at = self.cursor.position();
            let to = self.ty()?;
            if to != ty {
                return Err(self.mismatch(at, "this cast", to, ty));
            }
        }
        self.cursor.expect(b')')?;
        Ok(Some(if is_opaque || !self.module.types.is_sized(ty) {
            Constant::Opaque(self.cursor.since(start).into())
        } else if op == Op::Cast(CastOp::Bitcast) && args.len() == 1 && args[0].0 == ty {
            args.swap_remove(0).1
        } else {
            Constant::Expr(Box::new(ConstantExpr { op, flags, args: args.into() }))
        }))
    }

    /// The lanes, and the mask's own type. A scalable mask has no lanes here.
    pub(super) fn shuffle_mask(&mut self) -> Result<(Box<[i32]>, Type)> {
        let at = self.cursor.position();
        let ty = self.ty()?;
        let wrong = || Error::new(at, "a shuffle's mask must be a constant vector of i32, with no negative lane");
        let Type::Vector(Scalar::Int(32), count) = ty else {
            self.module.types.unscaled(ty).ok_or_else(wrong)?;
            return self.constant(ty).map(|_| ([].into(), ty));
        };
        let lane = |constant: &Constant| match *constant {
            Constant::Bits(index) => i32::try_from(index).map_err(|_| wrong()),
            Constant::Undef | Constant::Poison => Ok(-1),
            _ => Err(wrong()),
        };
        if self.cursor.peek() == b'%' {
            return Err(wrong());
        }
        if !self.cursor.eat(b'<') {
            self.expand(4 * u64::from(count), at)?;
            return Ok((vec![lane(&self.constant(ty)?)?; count as usize].into(), ty));
        }
        let mut mask = Vec::with_capacity(count as usize);
        self.list(b'>', |this| {
            this.cursor.expect_word("i32")?;
            let index = match this.cursor.peek() {
                b'0'..=b'9' => this.cursor.small_number()?,
                _ => lane(&this.constant(Type::I32)?)?,
            };
            mask.push(index);
            Ok(())
        })?;
        if mask.len() != count as usize {
            return Err(Error::new(at, format!("this mask has {} lanes, but its type has {count}", mask.len())));
        }
        Ok((mask.into(), ty))
    }

    /// The printer renumbers blocks, so a numbered one whose address is taken gets a name.
    fn block_address(&mut self) -> Result<Constant> {
        self.cursor.expect(b'(')?;
        let function = self.symbol_use()?;
        self.cursor.expect(b',')?;
        let mut block = self.cursor.name(b'%')?;
        self.cursor.expect(b')')?;
        if let Name::Number(number) = block {
            self.addressed_blocks.push((function, number));
            block = Name::Text(addressed_block_name(number).into());
        }
        Ok(Constant::Opaque(format!("blockaddress({}, %{block})", self.module[function].display()).into()))
    }

    pub(super) fn name_addressed_blocks(&mut self) {
        for &(symbol, number) in &self.addressed_blocks {
            if let Definition::Function(function) = self.module[symbol].definition
                && let Ok(found) = self.numbered_blocks.binary_search_by_key(&(function, number), |&(f, n, _)| (f, n))
                && let Some(body) = &mut self.module.functions[function].body
            {
                body[self.numbered_blocks[found].2].name = Some(addressed_block_name(number).into());
            }
        }
    }
}

fn addressed_block_name(number: u32) -> String {
    format!("address.taken.{number}")
}

/// An integer of any size, in decimal or as `u0x..` or `s0x..`.
fn long_integer(text: &str, bits: u32) -> Option<Constant> {
    let (radix, digits) = match text.as_bytes() {
        [b'u' | b's', b'0', b'x', digits @ ..] => (16, digits),
        [b'-', digits @ ..] | digits => (10, digits),
    };
    let mut words = vec![0u64; bits.div_ceil(64) as usize];
    for &digit in digits {
        let mut carry = u128::from((digit as char).to_digit(radix)?);
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            (*word, carry) = (carry as u64, carry >> 64);
        }
    }
    if text.starts_with('-') {
        crate::constant::negate(&mut words);
    } else if let Some(top) = words.iter().rposition(|&word| word != 0).filter(|_| text.starts_with('s')) {
        // The highest set bit of `s0x..` is its sign.
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
    *words.last_mut().filter(|_| !digits.is_empty())? &= u64::MAX >> (bits.wrapping_neg() % 64);
    Some(if bits <= 64 { Constant::Bits(words[0]) } else { Constant::Wide(words.into()) })
}

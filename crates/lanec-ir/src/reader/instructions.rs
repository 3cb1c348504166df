//! The instructions that lanec understands. Each reader only notes its operands, which become the arguments.

use super::Reader;
use super::passthrough::UNSIZED;
use crate::{Access, BinaryOp, CastOp, Clause, Flags, FloatPredicate, Inst, IntPredicate, Op, Result, Scalar, Type};

/// What an instruction turned out to be.
pub enum Reading {
    Known(Op, Type),
    /// It is passed through, under this name, with this result.
    Other(&'static str, Type),
}

impl Reader<'_> {
    /// `None` for a call that became a debug record.
    pub(super) fn instruction(&mut self) -> Result<Option<Inst>> {
        let start = self.cursor;
        let opcode = self.cursor.take_word();
        let mut flags = Flags::empty();
        let reading = match opcode {
            "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => return self.call(opcode, start.at),
            "load" | "store" => self.access(opcode == "store")?,
            "alloca" => self.alloca()?,
            "ret" => {
                let ty = self.ty()?;
                if ty != Type::Void {
                    self.value(ty)?;
                }
                Reading::Known(Op::Return, Type::Void)
            }
            "br" => Reading::Known(self.branch()?, Type::Void),
            "switch" => Reading::Known(self.switch()?, Type::Void),
            "unreachable" => Reading::Known(Op::Unreachable, Type::Void),
            "fence" => self.atomic(false, Type::Void, |atomic, _| Op::Fence(atomic))?,
            "cmpxchg" => self.compare_exchange()?,
            "atomicrmw" => self.read_modify_write()?,
            "landingpad" => self.landing_pad()?,
            "resume" => self.typed_value().map(|_| Reading::Known(Op::Resume, Type::Void))?,
            _ => match template_op(opcode) {
                Some(mut op) => {
                    flags = self.flags(op.allowed_flags());
                    if flags.intersects(Flags::FAST) && matches!(op, Op::Cast(CastOp::SiToFp | CastOp::UiToFp)) {
                        self.module.flags_conversions = true;
                    }
                    let ty = self.operands(&mut op)?;
                    Reading::Known(op, ty)
                }
                None => self.foreign_instruction(opcode)?.ok_or_else(|| start.expected("an instruction"))?,
            },
        };
        let (op, ty) = match reading {
            Reading::Known(op, ty) if !self.needs_missing_layout(&op, ty) => (op, ty),
            Reading::Known(_, ty) => return Ok(Some(self.other(UNSIZED, ty, start.at))),
            Reading::Other(opcode, ty) => return Ok(Some(self.other(opcode, ty, start.at))),
        };
        Ok(Some(Inst { flags, ..self.with_operands(op, ty) }))
    }

    #[inline]
    pub(super) fn with_operands(&self, op: Op, ty: Type) -> Inst {
        let mut inst = Inst::new(op, ty, &[]);
        for value in self.local.operands.iter().filter_map(|operand| operand.value()) {
            inst.args.push(value);
        }
        inst
    }

    /// Whether the instruction computes with a type such as a scalable vector.
    #[inline]
    pub(super) fn needs_missing_layout(&self, op: &Op, ty: Type) -> bool {
        let types = &self.module.types;
        if !types.has_opaque() || op.is_terminator() || matches!(op, Op::Phi(_)) {
            return false;
        }
        let inner = if let Op::Gep(inner) | Op::Alloca { allocated: inner, .. } = op { *inner } else { ty };
        let args = self.local.operands.iter().filter_map(|operand| Some(self.local.get(operand.value()?).ty));
        args.chain([ty, inner]).any(|ty| matches!(ty, Type::Compound(_)) && !types.is_sized(ty))
    }

    #[inline]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        while self.cursor.peek().is_ascii_lowercase()
            && let Some(flag) = self.cursor.eat_as(|word| Flags::spelled(word).filter(|&flag| allowed.contains(flag)))
        {
            flags |= flag;
        }
        flags
    }

    pub(super) fn int_predicate(&mut self) -> Result<IntPredicate> {
        self.cursor.eat_as(IntPredicate::from_name).ok_or_else(|| self.cursor.expected("a comparison such as 'slt'"))
    }

    pub(super) fn float_predicate(&mut self) -> Result<FloatPredicate> {
        self.cursor.eat_as(FloatPredicate::from_name).ok_or_else(|| self.cursor.expected("a comparison such as 'olt'"))
    }

    /// Typed values with commas between them. Gives their types.
    pub(super) fn typed_values<const N: usize>(&mut self) -> Result<[Type; N]> {
        let mut types = [Type::Void; N];
        for (index, ty) in types.iter_mut().enumerate() {
            if index > 0 {
                self.cursor.expect(b',')?;
            }
            *ty = self.typed_value()?.0;
        }
        Ok(types)
    }

    /// Whether one of LLVM 23's byte types comes next, or a vector of one.
    fn at_byte_type(&self) -> bool {
        let mut ahead = self.cursor;
        if ahead.eat(b'<') {
            ahead.take_word();
            ahead.take_word();
        }
        ahead.peek() == b'b' && ahead.byte(1).is_ascii_digit()
    }

    fn two_of_a_type(&mut self) -> Result<Type> {
        let (ty, _) = self.typed_value()?;
        self.cursor.expect(b',')?;
        self.value(ty)?;
        Ok(ty)
    }

    fn element_of(&self, ty: Type) -> Option<Scalar> {
        self.module.types.unscaled(ty).unwrap_or(ty).element()
    }

    /// Like [`Type::with_element`], for scalable vectors too.
    fn shaped_like(&mut self, shape: Type, element: Scalar) -> Type {
        match self.module.types.unscaled(shape) {
            Some(fixed) => self.module.types.scalable(fixed.with_element(element)),
            None => shape.with_element(element),
        }
    }

    /// Reads what follows the flags, completes `op`, and gives the result's type.
    fn operands(&mut self, op: &mut Op) -> Result<Type> {
        let start = self.cursor;
        let no_vector = || start.error("this operand must be a vector");
        Ok(match op {
            Op::Binary(_) => self.two_of_a_type()?,
            Op::ICmp(_) | Op::FCmp(_) => {
                *op = if let Op::ICmp(_) = op {
                    Op::ICmp(self.int_predicate()?)
                } else {
                    Op::FCmp(self.float_predicate()?)
                };
                let ty = self.two_of_a_type()?;
                self.shaped_like(ty, Scalar::Int(1))
            }
            Op::Cast(cast) => {
                let is_from_bytes = self.at_byte_type();
                let (from, _) = self.typed_value()?;
                self.cursor.expect_word("to")?;
                let is_to_bytes = self.at_byte_type();
                let to = self.ty()?;
                match cast {
                    CastOp::Bitcast if is_from_bytes && to.is_pointer() => *cast = CastOp::IntToPtr,
                    CastOp::Bitcast if is_to_bytes && from.is_pointer() => *cast = CastOp::PtrToInt,
                    _ => {}
                }
                to
            }
            Op::Select => self.typed_values::<3>()?[1],
            Op::InsertElement => self.typed_values::<3>()?[0],
            Op::ExtractElement => {
                let [vector, _] = self.typed_values()?;
                Type::Scalar(self.element_of(vector).ok_or_else(no_vector)?)
            }
            Op::Shuffle(mask) => {
                let [vector, _] = self.typed_values()?;
                self.cursor.expect(b',')?;
                let shape;
                (*mask, shape) = self.shuffle_mask()?;
                self.shaped_like(shape, self.element_of(vector).ok_or_else(no_vector)?)
            }
            Op::ExtractValue(path) => {
                let [aggregate] = self.typed_values()?;
                *path = self.path()?;
                self.module.types.member_at(aggregate, path).ok_or_else(|| start.error("there is no such member"))?
            }
            Op::InsertValue(path) => {
                let [aggregate, _] = self.typed_values()?;
                *path = self.path()?;
                aggregate
            }
            Op::Gep(source) => {
                *source = self.ty()?;
                self.cursor.expect(b',')?;
                let (mut ty, _) = self.typed_value()?;
                while self.cursor.eat_operand_comma() {
                    let (index, _) = self.typed_value()?;
                    if let (Type::Scalar(pointer), false) = (ty, matches!(index, Type::Scalar(_))) {
                        ty = self.shaped_like(index, pointer);
                    }
                }
                ty
            }
            Op::Phi(blocks) => {
                let ty = self.ty()?;
                let mut more = self.cursor.peek() == b'[';
                while more {
                    self.cursor.expect(b'[')?;
                    self.value(ty)?;
                    self.cursor.expect(b',')?;
                    blocks.push(self.block_use()?);
                    self.cursor.expect(b']')?;
                    more = self.cursor.eat_operand_comma();
                }
                ty
            }
            _ => self.typed_value()?.0,
        })
    }

    fn path(&mut self) -> Result<Box<[u32]>> {
        let mut path = Vec::new();
        while self.cursor.eat_operand_comma() {
            path.push(self.cursor.small_number()?);
        }
        Ok(path.into())
    }

    pub(super) fn optional_alignment(&mut self) -> Result<Option<u32>> {
        if !self.cursor.eat_operand_comma() {
            return Ok(None);
        }
        self.cursor.expect_word("align")?;
        self.alignment()
    }

    fn access(&mut self, is_store: bool) -> Result<Reading> {
        let is_atomic = self.cursor.eat_word("atomic");
        let volatile = self.cursor.eat_word("volatile");
        let ty = if is_store { self.typed_value().map(|_| Type::Void)? } else { self.ty()? };
        self.cursor.expect(b',')?;
        self.typed_value()?;
        if is_atomic {
            let op = if is_store { Op::AtomicStore } else { Op::AtomicLoad };
            return self.atomic(volatile, ty, |atomic, _| op(atomic));
        }
        let access = Access { align: self.optional_alignment()?, volatile };
        Ok(Reading::Known(if is_store { Op::Store(access) } else { Op::Load(access) }, ty))
    }

    fn landing_pad(&mut self) -> Result<Reading> {
        let ty = self.ty()?;
        let is_cleanup = self.cursor.eat_word("cleanup");
        let mut clauses = Vec::new();
        while let Some(clause) = self.cursor.eat_as(Clause::from_name) {
            self.typed_value()?;
            clauses.push(clause);
        }
        Ok(Reading::Known(Op::LandingPad { is_cleanup, clauses: clauses.into() }, ty))
    }

    fn alloca(&mut self) -> Result<Reading> {
        let is_special = self.cursor.eat_word("inalloca") | self.cursor.eat_word("swifterror");
        let allocated = self.ty()?;
        let mut align = None;
        let mut space = 0;
        while self.cursor.eat_operand_comma() {
            if self.cursor.eat_word("align") {
                align = self.alignment()?;
            } else if let Some(number) = self.address_space()? {
                space = number;
            } else {
                self.typed_value()?;
            }
        }
        let ty = Type::Scalar(Scalar::Ptr(space));
        Ok(if is_special || space != 0 {
            Reading::Other("an `alloca` with `inalloca`, `swifterror` or an address space", ty)
        } else {
            Reading::Known(Op::Alloca { allocated, align }, ty)
        })
    }

    fn branch(&mut self) -> Result<Op> {
        if self.cursor.eat_word("label") {
            return self.block_use().map(Op::Jump);
        }
        self.typed_value()?;
        self.cursor.expect(b',')?;
        let if_true = self.label()?;
        self.cursor.expect(b',')?;
        Ok(Op::Branch([if_true, self.label()?]))
    }

    fn switch(&mut self) -> Result<Op> {
        self.typed_value()?;
        self.cursor.expect(b',')?;
        let mut blocks = vec![self.label()?];
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            self.typed_value()?;
            self.cursor.expect(b',')?;
            blocks.push(self.label()?);
        }
        Ok(Op::Switch(blocks))
    }
}

/// The operation of this name, with its details still blank.
#[inline]
fn template_op(opcode: &str) -> Option<Op> {
    Some(match opcode {
        "shufflevector" => Op::Shuffle(Box::default()),
        "getelementptr" => Op::Gep(Type::Void),
        "extractelement" => Op::ExtractElement,
        "insertelement" => Op::InsertElement,
        "phi" => Op::Phi(Vec::new()),
        "icmp" => Op::ICmp(IntPredicate::Eq),
        "fcmp" => Op::FCmp(FloatPredicate::False),
        "select" => Op::Select,
        "fneg" => Op::FNeg,
        "freeze" => Op::Freeze,
        "extractvalue" => Op::ExtractValue(Box::default()),
        "insertvalue" => Op::InsertValue(Box::default()),
        _ => return BinaryOp::from_name(opcode).map(Op::Binary).or_else(|| CastOp::from_name(opcode).map(Op::Cast)),
    })
}

//! Constants and the addresses of symbols. They are made where they are used.

use crate::Lowering;
use crate::ops::Ops;
use crate::shape::{Kind, Parts, Shape, Values};
use lanec_ir::{self as ir, BinaryOp, Constant, ConstantExpr, Definition, Linkage, Result, Type, Visibility};
use lanec_lir::{Class, Op, Symbol, SymbolId, Ty, Value};
use std::sync::Arc;

impl Ops<'_> {
    /// The same bits in every lane.
    #[inline]
    pub(crate) fn number(&self, ty: Ty, bits: u64) -> Value {
        self.b.constant_splat(ty, bits)
    }

    pub(crate) fn real(&self, ty: Ty, number: f64) -> Value {
        self.number(ty, if ty.lane.bytes() == 4 { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    pub(crate) fn numbers(&self, shape: Shape, bits: u64) -> Parts {
        Parts::each(shape, |ty, _| self.number(ty, bits))
    }

    /// Lanes without bits, and padding, repeat a given lane, which keeps a splat a splat.
    pub(crate) fn constant_from(&self, shape: Shape, lane: impl Fn(u32) -> Option<u64>) -> Parts {
        Parts::each(shape, |ty, part| {
            let (first, count) = (shape.first_lane(part), shape.lanes_in(part));
            let filler = (first..first + count).find_map(&lane).unwrap_or(0);
            self.b.constant_lanes(ty, |index| {
                let bits = if (index as u32) < count { lane(first + index as u32).unwrap_or(filler) } else { filler };
                if shape.kind == Kind::Mask { (bits & 1).wrapping_neg() } else { bits }
            })
        })
    }

    pub(crate) fn undefined(&self, shape: Shape) -> Parts {
        // Even an undefined `i1` must be one of its two values.
        if shape.bits == 1 { self.numbers(shape, 0) } else { Parts::each(shape, |ty, _| self.b.undefined(ty)) }
    }

    fn words_constant(&self, shape: Shape, words: &[u64]) -> Parts {
        Parts::each(shape, |ty, index| self.number(ty, words.get(index).copied().unwrap_or(0)))
    }

    pub(crate) fn named_symbol(&self, name: Arc<str>, is_near: bool) -> SymbolId {
        *self.symbols.borrow_mut().entry(name).or_insert_with_key(|name| {
            let mut function = self.b.function_mut();
            function.symbols.push(Symbol { name: name.clone(), is_near });
            SymbolId::new(function.symbols.len() - 1)
        })
    }
}

impl Lowering<'_> {
    /// The first register of a constant.
    pub(crate) fn constant_register(&self, value: ir::Value) -> Value {
        match (self.body.constant(value), self.ops.registers.single(self.body[value].ty)) {
            (Some(&Constant::Bits(bits)), Some((ty, _))) => self.ops.number(ty, bits),
            _ => self.get(value)[0],
        }
    }

    pub(crate) fn constant(&self, shape: Shape, constant: &Constant) -> Parts {
        let is_simple = |lane: &Constant| matches!(lane, Constant::Bits(_)) || lane.is_undefined();
        let made = match constant {
            Constant::Bits(bits) if shape.is_wide_int() => Ok(self.ops.words_constant(shape, &[*bits])),
            Constant::Bits(bits) if shape.kind == Kind::Mask => Ok(self.ops.numbers(shape, bits.wrapping_neg())),
            Constant::Bits(bits) if shape.full.class == Class::Int && shape.bits > 1 => {
                // Small negative numbers make short immediates.
                Ok(self.ops.numbers(shape, lanec_lir::sign_extended(*bits, shape.bits) as u64))
            }
            Constant::Bits(bits) => Ok(self.ops.numbers(shape, *bits)),
            Constant::Zero => Ok(self.ops.numbers(shape, 0)),
            Constant::Undef | Constant::Poison => Ok(self.ops.undefined(shape)),
            Constant::Wide(words) => Ok(self.ops.words_constant(shape, words)),
            Constant::Members(lanes) if lanes.iter().all(is_simple) => {
                Ok(self.ops.constant_from(shape, |lane| lanes[lane as usize].splat()))
            }
            Constant::Members(lanes) => {
                let element = self.ops.registers.element(shape);
                Ok(self.ops.build(shape, |lane| self.constant(element, &lanes[lane as usize])[0]))
            }
            Constant::Symbol(symbol) => self.addressed_symbol(*symbol).map(|symbol| {
                let address = self.ops.b.pure(Op::SymbolAddress(symbol), Ty::I64, &[]);
                if shape.is_vector { self.ops.splat(shape, address) } else { Parts::one(shape, address) }
            }),
            Constant::Expr(expr) => self.constant_expression(shape, expr),
            Constant::Opaque(text) if text.starts_with("asm") => self.ops.refuse("inline assembly"),
            Constant::Opaque(text) => self.ops.refuse(format_args!("the constant `{text}`")),
            Constant::Bytes(_) => self.ops.refuse("a string in place of a scalar"),
        };
        made.unwrap_or_else(|error| {
            self.refusal.get_or_init(|| error);
            self.ops.undefined(shape)
        })
    }

    fn constant_expression(&self, shape: Shape, expr: &ConstantExpr) -> Result<Parts> {
        let mut args = Vec::with_capacity(expr.args.len());
        for (ty, constant) in &expr.args {
            self.check_type(*ty)?;
            if ty.element().is_none() {
                return self.ops.refuse(format_args!("a constant `{}` of an aggregate", expr.op.name()));
            }
            args.push(self.constant(self.ops.registers.shape(*ty), constant));
        }
        let made = match (&expr.op, &args[..]) {
            (ir::Op::Cast(op), [operand]) => self.ops.cast(*op, operand.clone(), shape, expr.flags)?,
            (ir::Op::Gep(element), [base, indices @ ..]) => {
                self.element_address(*element, shape, base.clone(), indices.iter().cloned())?
            }
            (ir::Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Xor)), [left, right]) => {
                self.ops.int_binary(*op, expr.flags, left, right)?
            }
            _ => return self.ops.refuse(format_args!("a constant `{}`", expr.op.name())),
        };
        Ok(self.ops.conformed(made, shape))
    }

    /// Appends the registers of a constant of any type.
    pub(crate) fn constant_members(&self, ty: Type, constant: &Constant, out: &mut Values) {
        let Type::Compound(id) = ty else {
            return out.extend(self.constant(self.ops.registers.shape(ty), constant).values);
        };
        for (index, (member, _)) in self.layout.members(id).enumerate() {
            match constant {
                Constant::Bytes(bytes) => self.constant_members(member, &Constant::Bits(bytes[index].into()), out),
                _ => self.constant_members(member, constant.lane(index), out),
            }
        }
    }

    /// A symbol whose address may go anywhere.
    fn addressed_symbol(&self, id: ir::SymbolId) -> Result<SymbolId> {
        let foreign = self.module.function(id).filter(|function| !self.ops.passing().has_known_convention(function));
        match foreign.filter(|_| self.module[id].linkage.is_local()) {
            Some(function) => self.ops.refuse(format_args!(
                "the address of `@{}`, which has the calling convention `{}`",
                self.module[id].name,
                function.signature.convention.as_deref().unwrap_or_default()
            )),
            None => self.symbol(id),
        }
    }

    pub(crate) fn symbol(&self, id: ir::SymbolId) -> Result<SymbolId> {
        let symbol = &self.module[id];
        if matches!(symbol.definition, Definition::Global(index) if self.module.globals[index].is_thread_local) {
            return self.ops.refuse(format_args!("the thread-local variable `@{}`", symbol.name));
        }
        let is_bound = symbol.linkage.is_local() || symbol.dso_local || symbol.visibility != Visibility::Default;
        Ok(self.ops.named_symbol(symbol.name.clone(), is_bound && symbol.linkage != Linkage::ExternWeak))
    }
}

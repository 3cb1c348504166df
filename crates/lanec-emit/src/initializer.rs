//! Constants as bytes and fixups.

use crate::image::{Fixup, FixupKind};
use crate::sections::Section;
use lanec_ir::bits::low_bits;
use lanec_ir::{BinaryOp, CastOp, Compound, Constant, ConstantExpr, Module, Op, SymbolId, Type};

/// The value of a constant expression: `plus - minus + number`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sum {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub number: u64,
}

fn sign_extend(bits: u64, ty: Type) -> u64 {
    let spare = 64 - ty.bits().clamp(1, 64);
    ((bits << spare) as i64 >> spare) as u64
}

pub(crate) fn evaluate(module: &Module, constant: &Constant) -> Option<Sum> {
    match constant {
        Constant::Bits(number) => Some(Sum { number: *number, ..Sum::default() }),
        Constant::Zero | Constant::Undef | Constant::Poison => Some(Sum::default()),
        Constant::Symbol(symbol) => Some(Sum { plus: Some(*symbol), ..Sum::default() }),
        Constant::Expr(expression) => evaluate_expression(module, expression),
        _ => None,
    }
}

fn evaluate_expression(module: &Module, expression: &ConstantExpr) -> Option<Sum> {
    let ((first_ty, first), rest) = expression.args.split_first()?;
    if first_ty.is_vector() {
        return None;
    }
    let mut sum = evaluate(module, first)?;
    let number = |(ty, constant): &(Type, Constant)| match evaluate(module, constant)? {
        Sum { plus: None, minus: None, number } if !ty.is_vector() => Some(sign_extend(number, *ty)),
        _ => None,
    };
    let either = |left: Option<SymbolId>, right: Option<SymbolId>| match (left, right) {
        (Some(_), Some(_)) => None,
        _ => Some(left.or(right)),
    };
    match expression.op {
        Op::Cast(CastOp::IntToPtr) if first_ty.bits() < 64 => {
            sum.number = number(&expression.args[0])? & ((1 << first_ty.bits()) - 1);
        }
        // Whoever stores the result cuts it to its type.
        Op::Cast(CastOp::Bitcast | CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr | CastOp::Trunc) => {}
        Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)) => {
            let mut right = evaluate(module, &rest.first()?.1)?;
            if op == BinaryOp::Sub {
                right = Sum { plus: right.minus, minus: right.plus, number: right.number.wrapping_neg() };
            }
            sum.number = sum.number.wrapping_add(right.number);
            (sum.plus, sum.minus) = (either(sum.plus, right.plus)?, either(sum.minus, right.minus)?);
            if sum.plus == sum.minus {
                (sum.plus, sum.minus) = (None, None);
            }
        }
        Op::Gep(mut ty) => {
            for (depth, index) in rest.iter().enumerate() {
                let index = number(index)?;
                let element = match ty {
                    _ if depth == 0 => Some(ty),
                    Type::Vector(element, _) => Some(Type::Scalar(element)),
                    Type::Compound(id) => match module.types.get(id) {
                        Compound::Array { element, .. } => Some(*element),
                        _ => None,
                    },
                    _ => None,
                };
                let (member, offset) = match element {
                    Some(element) => (element, module.types.size(element).wrapping_mul(index)),
                    None => module.types.member(ty, index)?,
                };
                (ty, sum.number) = (member, sum.number.wrapping_add(offset));
            }
        }
        _ => return None,
    }
    Some(sum)
}

/// Whether any scalar of a constant passes `test`.
pub(crate) fn any_leaf(constant: &Constant, test: fn(&Constant) -> bool) -> bool {
    match constant {
        Constant::Members(members) => members.iter().any(|member| any_leaf(member, test)),
        leaf => test(leaf),
    }
}

/// Writes a constant into zeroed bytes.
pub(crate) struct Writer<'a> {
    pub module: &'a Module,
    /// The symbol from which the constant may give distances, and that symbol's offset in the section.
    pub base: SymbolId,
    pub base_offset: u64,
    pub section: &'a mut Section,
}

impl Writer<'_> {
    /// `None` if no relocation can express some part of it.
    pub fn write(&mut self, ty: Type, constant: &Constant, offset: u64) -> Option<()> {
        let size = self.module.types.store_size(ty) as usize;
        match (ty, constant) {
            (_, Constant::Zero | Constant::Undef | Constant::Poison | Constant::Bits(0)) => {}
            (_, Constant::Bytes(bytes)) => self.put(offset, bytes),
            (Type::Compound(_), Constant::Members(members)) => {
                for (index, member) in (0..).zip(members) {
                    let (member_ty, member_offset) = self.module.types.member(ty, index)?;
                    self.write(member_ty, member, offset + member_offset)?;
                }
            }
            (Type::Vector(element, lanes), Constant::Bits(_) | Constant::Members(_)) => {
                let bits = u64::from(element.bits());
                for lane in 0..lanes as usize {
                    let (value, first_bit) = (constant.lane(lane), lane as u64 * bits);
                    if bits % 8 == 0 {
                        self.write(Type::Scalar(element), value, offset + first_bit / 8)?;
                    } else if !value.is_undefined() {
                        let value = value.splat()?;
                        for bit in (0..bits.min(64)).filter(|bit| value >> bit & 1 == 1).map(|bit| first_bit + bit) {
                            self.section.bytes[(offset + bit / 8) as usize] |= 1 << (bit % 8);
                        }
                    }
                }
            }
            (Type::Scalar(_), Constant::Wide(words)) => {
                self.put(offset, &words.iter().flat_map(|word| word.to_le_bytes()).take(size).collect::<Vec<_>>());
            }
            (Type::Scalar(_), _) => {
                let Sum { plus, minus, number } = evaluate(self.module, constant)?;
                let (kind, addend) = match (plus, minus, ty.bits()) {
                    (None, None, bits) => {
                        let number = number & low_bits(bits.min(64) as u32);
                        self.put(offset, &number.to_le_bytes()[..size.min(8)]);
                        return Some(());
                    }
                    (_, None, 64) => (FixupKind::Pointer, number),
                    (_, Some(base), 32) if base == self.base => (
                        FixupKind::Distance,
                        sign_extend(number, ty).wrapping_add(offset).wrapping_sub(self.base_offset),
                    ),
                    _ => return None,
                };
                let target = plus?.index();
                self.section.fixups.push(Fixup { offset, kind, target, addend: addend as i64 });
            }
            _ => return None,
        }
        Some(())
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        self.section.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}

/// The symbol whose address a constant is, if it is just that.
pub(crate) fn symbol_of(module: &Module, constant: &Constant) -> Option<SymbolId> {
    match evaluate(module, constant)? {
        Sum { plus, minus: None, number: 0 } => plus,
        _ => None,
    }
}

//! Globals: their sections, and their initialisers as bytes and fixups.

use crate::image::{Alias, Fixup, FixupKind, Image, Place, Referent, Section, SectionKind, Variable};
use lanec_ir::bits::low_bits;
use lanec_ir::{
    BinaryOp, CastOp, Compound, Constant, ConstantExpr, Definition, Error, Global, Linkage, Module, Op, Result,
    SymbolId, Type,
};
use rustc_hash::FxHashMap;

/// Code reaches data by 32-bit distances.
const MAX_DATA_BYTES: u64 = 1 << 30;
/// For data that isn't all zero, and so is held in memory while compiling.
const MAX_STORED_BYTES: u64 = 256 << 20;

const NO_RELOCATION: &str = "has an initialiser that no relocation can express";

/// The value of a constant expression: `plus - minus + number`.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<SymbolId>,
    minus: Option<SymbolId>,
    number: u64,
}

fn sign_extend(bits: u64, ty: Type) -> u64 {
    let spare = 64 - ty.bits().clamp(1, 64);
    ((bits << spare) as i64 >> spare) as u64
}

fn evaluate(module: &Module, constant: &Constant) -> Option<Sum> {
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
fn any_leaf(constant: &Constant, test: fn(&Constant) -> bool) -> bool {
    match constant {
        Constant::Members(members) => members.iter().any(|member| any_leaf(member, test)),
        leaf => test(leaf),
    }
}

/// Writes one global's initialiser into zeroed bytes.
struct Writer<'a> {
    module: &'a Module,
    global: SymbolId,
    start: u64,
    section: &'a mut Section,
}

impl Writer<'_> {
    fn write(&mut self, ty: Type, constant: &Constant, offset: u64) -> Option<()> {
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
                    (_, Some(base), 32) if base == self.global => {
                        (FixupKind::Distance, sign_extend(number, ty).wrapping_add(offset - self.start))
                    }
                    _ => return None,
                };
                let target = Referent::Symbol(plus?.index());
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

fn section_for<'a>(global: &'a Global, initializer: &Constant) -> (&'a str, SectionKind) {
    let has_addresses = any_leaf(initializer, |leaf| matches!(leaf, Constant::Symbol(_) | Constant::Expr(_)));
    let is_zero = !any_leaf(initializer, |leaf| !matches!(leaf, Constant::Zero | Constant::Bits(0) | Constant::Undef));
    let (name, kind) = match global.is_constant {
        true if has_addresses => (".data.rel.ro", SectionKind::Writable),
        true => (".rodata", SectionKind::ReadOnly),
        false if is_zero => (".bss", SectionKind::Zero),
        false => (".data", SectionKind::Writable),
    };
    match global.section.as_deref() {
        // These names have a kind of their own, which the global's needs decide instead.
        None | Some(".text" | ".rodata" | ".data" | ".data.rel.ro" | ".bss") => (name, kind),
        Some(own) if kind == SectionKind::Zero => (own, SectionKind::Writable),
        Some(own) => (own, kind),
    }
}

impl Image {
    pub(crate) fn add_globals(&mut self, module: &Module) -> Result<()> {
        let mut sections = FxHashMap::default();
        let (mut total, mut stored) = (0u64, 0u64);
        for global in &module.globals {
            let symbol = &module[global.symbol];
            let refuse = |why: &str| Err(Error::new(symbol.at, format!("the global @{} {why}", symbol.name)));
            let Some(initializer) = &global.initializer else { continue };
            if symbol.linkage == Linkage::AvailableExternally || global.section.as_deref() == Some("llvm.metadata") {
                continue;
            }
            if matches!(&*symbol.name, "llvm.used" | "llvm.compiler.used") {
                continue;
            }
            if symbol.linkage == Linkage::Appending {
                return refuse("has appending linkage: static constructors and destructors aren't supported");
            }
            if global.is_thread_local {
                return refuse("is thread_local, which isn't supported");
            }
            let size = module.types.size(global.ty);
            let align = global.align.map_or(module.types.align(global.ty).min(64), u64::from);
            let (name, kind) = section_for(global, initializer);
            total = total.saturating_add(size).saturating_add(align);
            if total > MAX_DATA_BYTES {
                return refuse(&format!("takes the module's data past the limit of {} MiB", MAX_DATA_BYTES >> 20));
            }
            stored += if kind == SectionKind::Zero { 0 } else { size + align };
            if stored > MAX_STORED_BYTES {
                let limit = MAX_STORED_BYTES >> 20;
                return refuse(&format!("takes the module's initialised data past the limit of {limit} MiB"));
            }
            let index = match name {
                ".rodata" => crate::image::READ_ONLY,
                _ => *sections.entry(name).or_insert_with(|| {
                    self.sections.push(Section::new(name.to_owned(), kind));
                    self.sections.len() - 1
                }),
            };
            let section = &mut self.sections[index];
            if kind == SectionKind::Writable {
                section.kind = kind;
            }
            let (offset, first_fixup) = (section.reserve(size.max(1), align, 0), section.fixups.len());
            let mut writer = Writer { module, global: global.symbol, start: offset, section };
            if writer.write(global.ty, initializer, offset).is_none() {
                return refuse(NO_RELOCATION);
            }
            for fixup in &section.fixups[first_fixup..] {
                if let Referent::Symbol(target) = fixup.target {
                    self.symbols[target].is_referenced = true;
                }
            }
            let fixups = first_fixup..section.fixups.len();
            self.symbols[global.symbol.index()].place = Some(Place { section: index, offset, size });
            self.variables.push(Variable { symbol: global.symbol.index(), align, fixups });
        }
        Ok(())
    }

    pub(crate) fn add_alias(&mut self, module: &Module, alias: SymbolId) -> Result<()> {
        const MAX_CHAIN: usize = 64;
        let refuse = |why: &str| Err(Error::new(module[alias].at, format!("the alias @{} {why}", module[alias].name)));
        let (mut of, mut offset) = (alias, 0u64);
        for _ in 0..=MAX_CHAIN {
            let size = match &module[of].definition {
                Definition::Alias(constant) => {
                    let Some(Sum { plus: Some(next), minus: None, number }) = evaluate(module, constant) else {
                        return refuse("isn't a symbol plus a constant");
                    };
                    (of, offset) = (next, offset.wrapping_add(number));
                    continue;
                }
                Definition::Global(index) => module.types.size(module.globals[*index].ty).saturating_sub(offset),
                Definition::Function(_) => 0,
            };
            self.aliases.push(Alias { symbol: alias.index(), of: of.index(), offset: offset as i64, size });
            return Ok(());
        }
        refuse(&format!("is part of a cycle, or of a chain past the limit of {MAX_CHAIN} aliases"))
    }
}

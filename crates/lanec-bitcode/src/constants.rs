//! Constants. One may name a later one, so each is spelled on demand.

use crate::fields::Fields;
use crate::module::{Module, Value};
use crate::spelling::{self, list, quoted, set_bits};
use crate::stream::{Block, BlockId, Record};
use crate::types::{FloatFormat, Kind, Type, braced};
use crate::{damaged, entry, unknown, unsupported};
use lanec_ir::{Result, limits};

const SET_TYPE: u32 = 1;
const NULL: u32 = 2;
const UNDEF: u32 = 3;
const INTEGER: u32 = 4;
const WIDE_INTEGER: u32 = 5;
const FLOAT: u32 = 6;
const AGGREGATE: u32 = 7;
const STRING: u32 = 8;
const C_STRING: u32 = 9;
const BINARY: u32 = 10;
const CAST: u32 = 11;
const PLAIN_GEP: u32 = 12;
const SELECT: u32 = 13;
const EXTRACT_ELEMENT: u32 = 14;
const INSERT_ELEMENT: u32 = 15;
const SHUFFLE: u32 = 16;
const COMPARE: u32 = 17;
const RESIZING_SHUFFLE: u32 = 19;
const INBOUNDS_GEP: u32 = 20;
const BLOCK_ADDRESS: u32 = 21;
const DATA: u32 = 22;
const GEP_WITH_INDEX: u32 = 24;
const NEGATE: u32 = 25;
const POISON: u32 = 26;
const DSO_LOCAL_EQUIVALENT: u32 = 27;
const NO_CFI: u32 = 29;
const ASSEMBLY: u32 = 30;
const GEP_WITH_RANGE: u32 = 31;
const GEP: u32 = 32;
const SIGNED_POINTER: u32 = 33;
const SIGNED_POINTER_WITH_SYMBOL: u32 = 34;

/// How many constants a module or a function defines.
pub fn count(parent: &Block) -> usize {
    parent.records_in(BlockId::CONSTANTS).filter(|record| record.code != SET_TYPE).count()
}

/// Adds the constants of a module or a function to the values.
pub fn read(parent: &Block, module: &mut Module) -> Result<()> {
    let mut ty = Type::integer(32);
    let mut records = Vec::new();
    for record in parent.records_in(BlockId::CONSTANTS) {
        if record.code == SET_TYPE {
            ty = module.types.get(record.fields().next()?)?;
        } else {
            records.push((ty.clone(), record));
        }
    }
    let mut pool = Pool { module, spelled: vec![None; records.len()], records, depth: 0 };
    let ids = pool.module.values.len()..pool.module.values.len() + pool.records.len();
    let values: Vec<_> = ids.map(|id| pool.value(id as u64)).collect::<Result<_>>()?;
    module.values.extend(values);
    Ok(())
}

struct Pool<'a> {
    module: &'a Module<'a>,
    records: Vec<(Type, &'a Record<'a>)>,
    spelled: Vec<Option<Value>>,
    depth: u32,
}

impl Pool<'_> {
    fn value(&mut self, id: u64) -> Result<Value> {
        let Some(index) = id.checked_sub(self.module.values.len() as u64) else { return self.module.value(id) };
        if let Some(value) = entry(&self.spelled, index, "constant")? {
            return self.module.repeat(value);
        }
        if self.depth >= limits::NESTING {
            return Err(damaged(format!("a constant holds itself, or is nested over {} deep", limits::NESTING)));
        }
        let (ty, record) = self.records[index as usize].clone();
        self.depth += 1;
        let value = Value { text: self.spell(&ty, record.code, record.fields())?.into(), ty };
        self.depth -= 1;
        self.module.repeat(self.spelled[index as usize].insert(value))
    }

    fn operands(&mut self, ids: impl IntoIterator<Item = u64>) -> Result<String> {
        list(ids.into_iter().map(|id| Ok(self.value(id)?.to_string())))
    }

    fn spell(&mut self, ty: &Type, code: u32, mut fields: Fields) -> Result<String> {
        Ok(match code {
            UNDEF => "undef".into(),
            POISON => "poison".into(),
            NULL => match ty.kind() {
                Kind::Integer(_) | Kind::Float(_) => scalar(ty, &[0, 0])?,
                Kind::Pointer { .. } => "null".into(),
                Kind::Token => "none".into(),
                _ => "zeroinitializer".into(),
            },
            INTEGER => splat(ty, scalar(ty.scalar(), &[fields.signed()? as u64])?),
            FLOAT => splat(ty, scalar(ty.scalar(), fields.rest())?),
            WIDE_INTEGER => {
                let Kind::Integer(width) = *ty.scalar().kind() else { return Err(mistyped()) };
                splat(ty, fields.wide_integer(fields.len() as u64, width, true)?)
            }
            AGGREGATE => enclosed(ty, &self.operands(fields.rest().iter().copied())?)?,
            DATA => {
                let (Kind::Array(element) | Kind::Vector { element, .. }) = ty.kind() else { return Err(mistyped()) };
                let members = fields.rest().iter().map(|&bits| Ok(format!("{element} {}", scalar(element, &[bits])?)));
                enclosed(ty, &list(members)?)?
            }
            STRING | C_STRING => {
                let mut bytes = fields.text()?;
                bytes.extend((code == C_STRING).then_some(0));
                if ty.is_vector() {
                    enclosed(ty, &list(bytes.iter().map(|&byte| Ok(format!("i8 {}", byte as i8))))?)?
                } else {
                    format!("c{}", quoted(&bytes))
                }
            }
            ASSEMBLY => {
                let options = [" sideeffect", " alignstack", " inteldialect", " unwind"];
                let options = set_bits(&options, fields.take(2)?[1])?.concat();
                format!("asm{options} {}, {}", quoted(&fields.counted_text()?), quoted(&fields.counted_text()?))
            }
            BLOCK_ADDRESS => {
                let function = fields.take(2)?[1];
                let names = self.module.names.get(&function).ok_or_else(|| damaged("a block is in no function"))?;
                let block = self.module.budget.repeat(names.block(fields.next()?)?)?;
                format!("blockaddress({}, {block})", self.module.value(function)?.text)
            }
            DSO_LOCAL_EQUIVALENT => format!("dso_local_equivalent {}", self.value(fields.take(2)?[1])?.text),
            NO_CFI => format!("no_cfi {}", self.value(fields.take(2)?[1])?.text),
            PLAIN_GEP | INBOUNDS_GEP | GEP_WITH_INDEX | GEP_WITH_RANGE | GEP => self.address(code, fields)?,
            _ => self.expression(ty, code, fields.rest())?,
        })
    }

    fn address(&mut self, code: u32, mut fields: Fields) -> Result<String> {
        let source = self.module.types.get(fields.next()?)?;
        let flags = spelling::address_flags(match code {
            PLAIN_GEP => 0,
            INBOUNDS_GEP => 1,
            // The other bits give the old form of `inrange`, which LLVM drops too.
            GEP_WITH_INDEX => fields.next()? & 1,
            _ => fields.next()?,
        })?;
        let mut range = String::new();
        if code == GEP_WITH_RANGE {
            let width = fields.next()?;
            range = format!(" inrange({})", fields.range(width)?);
        }
        if !fields.len().is_multiple_of(2) {
            return Err(unsupported("a 'getelementptr' that doesn't state its type"));
        }
        let operands = self.operands(fields.rest().iter().copied().skip(1).step_by(2))?;
        Ok(format!("getelementptr{flags}{range} ({source}, {operands})"))
    }

    fn expression(&mut self, ty: &Type, code: u32, numbers: &[u64]) -> Result<String> {
        let (operation, operands) = match (code, numbers) {
            (CAST, &[operation, _, operand]) => {
                return Ok(format!("{} ({} to {ty})", spelling::cast(operation, 0)?, self.value(operand)?));
            }
            (BINARY, &[operation, left, right, ref flags @ ..]) => {
                let flags = flags.first().copied().unwrap_or(0);
                (spelling::binary_operation(operation, ty.is_float(), flags)?, vec![left, right])
            }
            (NEGATE, &[_, operand]) => ("fneg".into(), vec![operand]),
            (COMPARE, &[_, left, right, predicate]) => (spelling::comparison(predicate, 0)?, vec![left, right]),
            (SELECT, [_, _, _]) => ("select".into(), numbers.into()),
            (EXTRACT_ELEMENT, &[_, vector, _, index]) => ("extractelement".into(), vec![vector, index]),
            (INSERT_ELEMENT, &[vector, lane, _, index]) => ("insertelement".into(), vec![vector, lane, index]),
            (SHUFFLE | RESIZING_SHUFFLE, &[.., first, second, mask]) => {
                ("shufflevector".into(), vec![first, second, mask])
            }
            (SIGNED_POINTER | SIGNED_POINTER_WITH_SYMBOL, _) => ("ptrauth".into(), numbers.into()),
            _ => return Err(unknown("kind of constant", code)),
        };
        Ok(format!("{operation} ({})", self.operands(operands)?))
    }
}

fn mistyped() -> lanec_ir::Error {
    damaged("a constant doesn't fit its type")
}

fn splat(ty: &Type, scalar: String) -> String {
    if ty.is_vector() { format!("splat ({} {scalar})", ty.scalar()) } else { scalar }
}

fn enclosed(ty: &Type, members: &str) -> Result<String> {
    match *ty.kind() {
        Kind::Array(_) => Ok(format!("[{members}]")),
        Kind::Vector { .. } => Ok(format!("<{members}>")),
        Kind::Struct { is_packed, .. } => Ok(braced(members, is_packed)),
        _ => Err(mistyped()),
    }
}

fn scalar(ty: &Type, words: &[u64]) -> Result<String> {
    use FloatFormat::*;
    Ok(match (ty.kind(), words) {
        (Kind::Integer(1), [bits, ..]) => (bits & 1 == 1).to_string(),
        (&Kind::Integer(width @ 2..), &[bits, ..]) => {
            let spare = 64u64.saturating_sub(width);
            ((bits as i64) << spare >> spare).to_string()
        }
        (Kind::Float(Half), &[bits, ..]) => format!("0xH{:04X}", bits as u16),
        (Kind::Float(BFloat), &[bits, ..]) => format!("0xR{:04X}", bits as u16),
        (Kind::Float(Float), &[bits, ..]) => format!("0x{:016X}", widened(bits as u32)),
        (Kind::Float(Double), [bits, ..]) => format!("0x{bits:016X}"),
        (Kind::Float(Fp80), &[high, low]) => format!("0xK{high:016X}{:04X}", low as u16),
        (Kind::Float(Fp128), [low, high]) => format!("0xL{low:016X}{high:016X}"),
        (Kind::Float(PpcFp128), [low, high]) => format!("0xM{low:016X}{high:016X}"),
        _ => return Err(mistyped()),
    })
}

/// Text spells a float as a double. A conversion by the CPU would quiet a signalling NaN.
fn widened(bits: u32) -> u64 {
    match f32::from_bits(bits) {
        float if float.is_nan() => u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29,
        float => f64::from(float).to_bits(),
    }
}

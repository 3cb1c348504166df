//! Addresses, accesses and atomics.

use super::{Body, Instruction, code};
use crate::entry;
use crate::fields::Fields;
use crate::spelling::{self, alignment, list, when, word};
use crate::types::Type;
use lanec_ir::Result;

#[rustfmt::skip]
const UPDATES: &[&str] = &[
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin",
    "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
];

fn ordering(fields: &mut Fields) -> Result<&'static str> {
    let names = ["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
    word(&names, fields.next()?.wrapping_sub(1), "memory ordering")
}

fn volatile(fields: &mut Fields) -> Result<&'static str> {
    Ok(when(fields.flag()?, " volatile"))
}

impl Body<'_, '_> {
    pub(super) fn memory_instruction(&self, code: u32, fields: &mut Fields) -> Result<Instruction> {
        match code {
            code::ALLOCA => self.alloca(fields),
            code::GEP => self.address(fields),
            code::FENCE => Ok((format!("fence{}", self.synchronization(fields)?), None)),
            code::COMPARE_EXCHANGE => self.compare_exchange(fields),
            code::ATOMIC_UPDATE => {
                let address = self.operand(fields)?;
                let value = self.operand(fields)?;
                let update = word(UPDATES, fields.next()?, "atomic operation")?;
                let volatile = volatile(fields)?;
                let synchronization = self.synchronization(fields)?;
                let align = alignment(fields.or_zero(), ", ")?;
                Ok((format!("atomicrmw{volatile} {update} {address}, {value}{synchronization}{align}"), Some(value.ty)))
            }
            _ => self.access(code, fields),
        }
    }

    fn alloca(&self, fields: &mut Fields) -> Result<Instruction> {
        let ty = self.ty(fields)?;
        let count_type = self.ty(fields)?;
        let count = self.value(fields.next()?, || Ok(count_type))?.to_string();
        let count = if count == "i32 1" { String::new() } else { format!(", {count}") };
        // The alignment is split around three flags.
        let packed = fields.next()?;
        let align = alignment(packed & 31 | packed >> 8 << 5, ", ")?;
        let kind = [when(packed & 1 << 5 != 0, " inalloca"), when(packed & 1 << 7 != 0, " swifterror")].concat();
        let space = fields.or_zero();
        let text =
            format!("alloca{kind} {ty}{count}{align}{}{}", when(space != 0, ","), spelling::address_space(space));
        Ok((text, Some(Type::pointer(space))))
    }

    fn address(&self, fields: &mut Fields) -> Result<Instruction> {
        let flags = spelling::address_flags(fields.next()?)?;
        let source = self.ty(fields)?;
        let operands = self.remaining_operands(fields)?;
        let base = &entry(&operands, 0, "operand")?.ty;
        let shape = operands.iter().map(|operand| &operand.ty).find(|ty| ty.is_vector()).unwrap_or(base);
        let ty = shape.with_scalar(base.scalar().clone());
        let operands = list(operands.iter().map(|operand| Ok(operand.to_string())))?;
        Ok((format!("getelementptr{flags} {source}, {operands}"), Some(ty)))
    }

    fn access(&self, code: u32, fields: &mut Fields) -> Result<Instruction> {
        let address = self.operand(fields)?;
        let (opcode, subject, result) = if matches!(code, code::LOAD | code::ATOMIC_LOAD) {
            let ty = self.ty(fields)?;
            ("load", ty.to_string(), Some(ty))
        } else {
            ("store", self.operand(fields)?.to_string(), None)
        };
        let align = alignment(fields.next()?, ", ")?;
        let volatile = volatile(fields)?;
        let is_atomic = matches!(code, code::ATOMIC_LOAD | code::ATOMIC_STORE);
        let synchronization = if is_atomic { self.synchronization(fields)? } else { String::new() };
        let atomic = when(is_atomic, " atomic");
        Ok((format!("{opcode}{atomic}{volatile} {subject}, {address}{synchronization}{align}"), result))
    }

    fn compare_exchange(&self, fields: &mut Fields) -> Result<Instruction> {
        let address = self.operand(fields)?;
        let expected = self.operand(fields)?;
        let new = self.operand_of_type(&expected.ty, fields)?;
        let volatile = volatile(fields)?;
        let on_success = self.synchronization(fields)?;
        let on_failure = ordering(fields)?;
        let weak = when(fields.flag()?, " weak");
        let align = alignment(fields.or_zero(), ", ")?;
        let text = format!("cmpxchg{weak}{volatile} {address}, {expected}, {new}{on_success} {on_failure}{align}");
        Ok((text, Some(Type::structure(vec![expected.ty, Type::integer(1)], false))))
    }

    /// An ordering and its scope.
    fn synchronization(&self, fields: &mut Fields) -> Result<String> {
        let ordering = ordering(fields)?;
        Ok(match self.module.budget.repeat(entry(&self.module.sync_scopes, fields.next()?, "scope")?)? {
            "\"\"" => format!(" {ordering}"),
            scope => format!(" syncscope({scope}) {ordering}"),
        })
    }
}

//! The instructions that compute a value from their operands.

use super::{Body, Instruction, code};
use crate::fields::Fields;
use crate::spelling::{self, fast_math_flags, list};
use crate::types::Type;
use crate::unknown;
use lanec_ir::Result;

impl Body<'_, '_> {
    pub(super) fn instruction(&mut self, code: u32, fields: &mut Fields) -> Result<Instruction> {
        use code::*;
        match code {
            CALL | INVOKE | CALL_BRANCH => self.call(code, fields),
            ALLOCA | GEP | LOAD | ATOMIC_LOAD | STORE | ATOMIC_STORE | FENCE | COMPARE_EXCHANGE | ATOMIC_UPDATE => {
                self.memory_instruction(code, fields)
            }
            LANDING_PAD | CATCH_PAD | CLEANUP_PAD => self.pad(code, fields),
            _ if is_terminator(code) => self.terminator(code, fields),
            PHI => self.phi(fields),
            VA_ARG => {
                let list = self.operand_of_type(&self.ty(fields)?, fields)?;
                let ty = self.ty(fields)?;
                Ok((format!("va_arg {list}, {ty}"), Some(ty)))
            }
            _ => self.computation(code, fields).map(|(text, ty)| (text, Some(ty))),
        }
    }

    fn phi(&self, fields: &mut Fields) -> Result<Instruction> {
        let ty = self.ty(fields)?;
        let incoming = list((0..fields.len() / 2).map(|_| {
            let value = self.value(self.absolute(fields.signed()? as u64), || Ok(ty.clone()))?;
            Ok(format!("[ {}, {} ]", value.text, self.block(fields.next()?)?))
        }))?;
        Ok((format!("phi{} {ty} {incoming}", fast_math_flags(fields.or_zero())?), Some(ty)))
    }

    fn computation(&self, code: u32, fields: &mut Fields) -> Result<(String, Type)> {
        let first = self.operand(fields)?;
        let ty = first.ty.clone();
        Ok(match code {
            code::BINARY => {
                let second = self.operand_of_type(&ty, fields)?.text;
                let operation = spelling::binary_operation(fields.next()?, ty.is_float(), fields.or_zero())?;
                (format!("{operation} {first}, {second}"), ty)
            }
            code::NEGATE => {
                let operation = spelling::word(&["fneg"], fields.next()?, "operation")?;
                (format!("{operation}{} {first}", fast_math_flags(fields.or_zero())?), ty)
            }
            code::CAST => {
                let to = self.ty(fields)?;
                (format!("{} {first} to {to}", spelling::cast(fields.next()?, fields.or_zero())?), to)
            }
            code::COMPARE => {
                let second = self.operand_of_type(&ty, fields)?.text;
                let operation = spelling::comparison(fields.next()?, fields.or_zero())?;
                (format!("{operation} {first}, {second}"), ty.with_scalar(Type::integer(1)))
            }
            code::SELECT => {
                let second = self.operand_of_type(&ty, fields)?;
                let condition = self.operand(fields)?;
                (format!("select{} {condition}, {first}, {second}", fast_math_flags(fields.or_zero())?), ty)
            }
            code::EXTRACT_ELEMENT => {
                (format!("extractelement {first}, {}", self.operand(fields)?), ty.scalar().clone())
            }
            code::INSERT_ELEMENT => {
                let lane = self.operand_of_type(ty.scalar(), fields)?;
                (format!("insertelement {first}, {lane}, {}", self.operand(fields)?), ty)
            }
            code::SHUFFLE => {
                let second = self.operand_of_type(&ty, fields)?;
                let mask = self.operand(fields)?;
                (format!("shufflevector {first}, {second}, {mask}"), mask.ty.with_scalar(ty.scalar().clone()))
            }
            code::EXTRACT_VALUE => {
                let path = fields.rest();
                let member = path.iter().try_fold(&ty, |ty, &index| ty.member(index))?;
                (format!("extractvalue {first}, {}", indices(path)?), member.clone())
            }
            code::INSERT_VALUE => {
                let member = self.operand(fields)?;
                (format!("insertvalue {first}, {member}, {}", indices(fields.rest())?), ty)
            }
            code::FREEZE => (format!("freeze {first}"), ty),
            _ => return Err(unknown("instruction", code)),
        })
    }
}

fn indices(path: &[u64]) -> Result<String> {
    list(path.iter().map(|index| Ok(index.to_string())))
}

//! Terminators other than calls, and the pads of exception handling.

use super::{Body, Instruction, code};
use crate::fields::Fields;
use crate::spelling::{list, when, word};
use crate::types::Type;
use lanec_ir::Result;
use std::rc::Rc;

impl Body<'_, '_> {
    pub(super) fn terminator(&self, code: u32, fields: &mut Fields) -> Result<Instruction> {
        let text = match code {
            code::RETURN if fields.is_empty() => "ret void".into(),
            code::RETURN => format!("ret {}", self.operand(fields)?),
            code::BRANCH if fields.len() == 1 => format!("br {}", self.label(fields.next()?)?),
            code::BRANCH => {
                let if_true = self.label(fields.next()?)?;
                let if_false = self.label(fields.next()?)?;
                format!("br {}, {if_true}, {if_false}", self.operand_of_type(&Type::integer(1), fields)?)
            }
            code::SWITCH => {
                let selector = self.operand_of_type(&self.ty(fields)?, fields)?;
                let mut text = format!("switch {selector}, {} [", self.label(fields.next()?)?);
                while !fields.is_empty() {
                    text += &format!("\n    {}, {}", self.module.value(fields.next()?)?, self.label(fields.next()?)?);
                }
                text + "\n  ]"
            }
            code::INDIRECT_BRANCH => {
                let address = self.operand_of_type(&self.ty(fields)?, fields)?;
                format!("indirectbr {address}, {}", self.labels(fields.rest())?)
            }
            code::RESUME => format!("resume {}", self.operand(fields)?),
            code::CLEANUP_RETURN => format!("cleanupret from {} {}", self.token(fields)?, self.unwinding(fields)?),
            code::CATCH_RETURN => format!("catchret from {} to {}", self.token(fields)?, self.label(fields.next()?)?),
            code::CATCH_SWITCH => {
                let parent = self.token(fields)?;
                let count = fields.next()?;
                let handlers = self.labels(fields.take(count)?)?;
                let text = format!("catchswitch within {parent} {handlers} {}", self.unwinding(fields)?);
                return Ok((text, Some(Type::token())));
            }
            _ => "unreachable".into(),
        };
        Ok((text, None))
    }

    pub(super) fn pad(&self, code: u32, fields: &mut Fields) -> Result<Instruction> {
        if code == code::LANDING_PAD {
            let ty = self.ty(fields)?;
            let mut text = format!("landingpad {ty}{}", when(fields.flag()?, " cleanup"));
            for _ in 0..fields.next()? {
                let clause = word(&["catch", "filter"], fields.next()?, "clause")?;
                text += &format!(" {clause} {}", self.operand(fields)?);
            }
            return Ok((text, Some(ty)));
        }
        let opcode = if code == code::CATCH_PAD { "catchpad" } else { "cleanuppad" };
        let parent = self.token(fields)?;
        let arguments = list((0..fields.next()?).map(|_| Ok(self.operand(fields)?.to_string())))?;
        Ok((format!("{opcode} within {parent} [{arguments}]"), Some(Type::token())))
    }

    fn token(&self, fields: &mut Fields) -> Result<Rc<str>> {
        Ok(self.operand_of_type(&Type::token(), fields)?.text)
    }

    fn unwinding(&self, fields: &mut Fields) -> Result<String> {
        Ok(if fields.is_empty() {
            "unwind to caller".into()
        } else {
            format!("unwind {}", self.label(fields.next()?)?)
        })
    }
}

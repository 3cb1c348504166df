//! `call`, `invoke` and `callbr`, with their operand bundles.

use super::{Body, Instruction, code};
use crate::attributes::Site;
use crate::fields::Fields;
use crate::spelling::{self, list, when};
use crate::types::{Kind, Signature};
use crate::{entry, unsupported};
use lanec_ir::Result;

/// The fields that come before the callee.
pub struct CallHead<'a> {
    attributes: u64,
    convention: u64,
    tail: &'static str,
    fast_math: u64,
    /// The block that follows a normal return, if the call ends its own.
    successor: u64,
    /// The block to unwind to, or those that assembly may jump to.
    other_successors: &'a [u64],
    pub function_type: u64,
}

impl<'a> CallHead<'a> {
    pub fn read(code: u32, fields: &mut Fields<'a>) -> Result<Self> {
        const CONVENTION: u64 = 1023;
        const TAIL: u64 = 1;
        const INVOKE_STATES_TYPE: u64 = 1 << 13;
        const MUST_TAIL: u64 = 1 << 14;
        const STATES_TYPE: u64 = 1 << 15;
        const NO_TAIL: u64 = 1 << 16;
        const HAS_FAST_MATH: u64 = 1 << 17;
        let attributes = fields.next()?;
        let bits = fields.next()?;
        let (convention, states_type) =
            if code == code::INVOKE { (bits, INVOKE_STATES_TYPE) } else { (bits >> 1, STATES_TYPE) };
        if bits & states_type == 0 {
            return Err(unsupported("a call that doesn't state its type"));
        }
        let mut head = Self {
            attributes,
            convention: convention & CONVENTION,
            tail: "",
            fast_math: 0,
            successor: 0,
            other_successors: &[],
            function_type: 0,
        };
        if code == code::CALL {
            let tails = [(MUST_TAIL, "musttail "), (NO_TAIL, "notail "), (TAIL, "tail ")];
            head.tail = tails.iter().find(|(bit, _)| bits & bit != 0).map_or("", |(_, tail)| tail);
            head.fast_math = if bits & HAS_FAST_MATH != 0 { fields.next()? } else { 0 };
        } else {
            head.successor = fields.next()?;
            let count = if code == code::INVOKE { 1 } else { fields.next()? };
            head.other_successors = fields.take(count)?;
        }
        head.function_type = fields.next()?;
        Ok(head)
    }
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, code: u32, fields: &mut Fields) -> Result<Instruction> {
        let bundles = std::mem::take(&mut self.bundles);
        let head = CallHead::read(code, fields)?;
        let ty = self.module.types.get(head.function_type)?;
        let signature = ty.signature()?;
        let callee = self.operand(fields)?;
        let site = self.module.attributes.site(head.attributes)?;
        let mut arguments = self.arguments(signature, site, fields)?;
        if head.tail == "musttail " && self.signature.is_variadic {
            arguments.push("...".into());
        }

        let (opcode, successors) = match code {
            code::INVOKE => {
                let unwinding = self.label(head.other_successors[0])?;
                ("invoke", format!(" to {} unwind {unwinding}", self.label(head.successor)?))
            }
            code::CALL_BRANCH => {
                ("callbr", format!(" to {} {}", self.label(head.successor)?, self.labels(head.other_successors)?))
            }
            _ => ("call", String::new()),
        };
        let space = if let Kind::Pointer { space } = *callee.ty.kind() { space } else { 0 };
        let text = format!(
            "{}{opcode}{}{}{}{} {} {}({}){}{}{successors}",
            head.tail,
            spelling::fast_math_flags(head.fast_math)?,
            spelling::calling_convention(head.convention),
            site.result()?,
            spelling::address_space(space),
            if signature.is_variadic { &ty } else { &signature.result },
            callee.text,
            arguments.join(", "),
            site.function()?,
            when(!bundles.is_empty(), &format!(" [ {} ]", bundles.join(", "))),
        );
        Ok((text, Some(signature.result.clone()).filter(|ty| !matches!(ty.kind(), Kind::Void))))
    }

    fn arguments(&self, signature: &Signature, site: Site, fields: &mut Fields) -> Result<Vec<String>> {
        let mut arguments = Vec::new();
        for (index, ty) in signature.params.iter().enumerate() {
            let value = match ty.kind() {
                Kind::Label => self.block(fields.next()?)?.into(),
                Kind::Metadata => self.module.metadata(self.absolute(fields.next()?))?.into(),
                _ => self.operand_of_type(ty, fields)?.text,
            };
            arguments.push(format!("{ty}{} {value}", site.param(index)?));
        }
        while signature.is_variadic && !fields.is_empty() {
            let value = self.operand(fields)?;
            arguments.push(format!("{}{} {}", value.ty, site.param(arguments.len())?, value.text));
        }
        Ok(arguments)
    }

    pub(super) fn bundle(&self, mut fields: Fields) -> Result<String> {
        const METADATA_FOLLOWS: u64 = 0x8000_0000;
        let tag = self.module.budget.repeat(entry(&self.module.bundle_tags, fields.next()?, "tag of a bundle")?)?;
        let operands = std::iter::from_fn(|| {
            Some(if fields.peek()? == METADATA_FOLLOWS {
                let node = fields.take(2).and_then(|pair| self.module.metadata(self.absolute(pair[1])));
                node.map(|node| format!("metadata {node}"))
            } else {
                self.operand(&mut fields).map(|operand| operand.to_string())
            })
        });
        Ok(format!("{tag}({})", list(operands)?))
    }
}

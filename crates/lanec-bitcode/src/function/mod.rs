//! A function's body. An operand is the distance back from the instruction's own number, and one that lies ahead is
//! followed by its type, unless the instruction implies that.

mod calls;
mod code;
mod control;
mod instructions;
mod memory;
mod names;

pub use names::Names;

use crate::fields::Fields;
use crate::module::{Module, Value};
use crate::spelling::list;
use crate::stream::{Block, BlockId};
use crate::types::{Signature, Type};
use crate::{constants, damaged};
use lanec_ir::Result;

/// The text of an instruction, and the type of its result.
type Instruction = (String, Option<Type>);

/// An instruction's line. Its location, debug records and attachments come in later records.
#[derive(Default)]
struct Line {
    before: String,
    text: String,
    ends_block: bool,
}

struct Body<'a, 'm> {
    module: &'a mut Module<'m>,
    signature: &'a Signature,
    names: &'a Names,
    lines: Vec<Line>,
    /// The operand bundles of the next call.
    bundles: Vec<String>,
    /// The node of the latest location.
    location: Option<String>,
}

/// The body with its braces. The function's attachments go to the module's table.
pub fn translate(module: &mut Module, block: &Block, id: u64, signature: &Signature, names: &Names) -> Result<String> {
    let shared_values = module.values.len();
    let shared_metadata = module.metadata.entries.len();
    let params = signature.params.iter().zip(&names.params);
    module.values.extend(params.map(|(ty, name)| Value { ty: ty.clone(), text: name.clone() }));
    constants::read(block, module)?;
    module.read_metadata(block, Some(names))?;

    let mut body = Body { module, signature, names, lines: Vec::new(), bundles: Vec::new(), location: None };
    for record in &block.records {
        body.record(record.code, record.fields())?;
    }
    for record in block.records_in(BlockId::ATTACHMENTS) {
        body.attach(id, record.fields())?;
    }
    let text = body.text();
    module.values.truncate(shared_values);
    module.metadata.entries.truncate(shared_metadata);
    Ok(text)
}

impl Body<'_, '_> {
    fn record(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        match code {
            code::BLOCK_COUNT if fields.next()? != self.names.blocks.len() as u64 => {
                return Err(damaged("a function has the wrong number of blocks"));
            }
            code::BLOCK_COUNT | code::BLOCK_ADDRESS_USERS => {}
            code::BUNDLE => {
                let bundle = self.bundle(fields)?;
                self.bundles.push(bundle);
            }
            code::LOCATION | code::SAME_LOCATION => {
                if code == code::LOCATION {
                    self.location = Some(self.define_location(fields)?);
                }
                let location = self.location.as_ref().ok_or_else(|| damaged("a location is repeated too early"))?;
                let attachment = format!(", !dbg {location}");
                self.last_line()?.text += &attachment;
            }
            _ if code::is_debug_record(code) => {
                let record = self.debug_record(code, fields)?;
                self.last_line()?.before += &record;
            }
            _ => {
                let (mut text, ty) = self.instruction(code, &mut fields)?;
                if !fields.is_empty() {
                    return Err(damaged("an instruction has too many operands"));
                }
                if let Some(ty) = ty {
                    let name = self.names.result(self.module.values.len() as u64)?;
                    text = format!("{name} = {text}");
                    self.module.values.push(Value { ty, text: name.clone() });
                }
                self.lines.push(Line { text, ends_block: code::is_terminator(code), ..Line::default() });
            }
        }
        Ok(())
    }

    fn last_line(&mut self) -> Result<&mut Line> {
        self.lines.last_mut().ok_or_else(|| damaged("debug information belongs to no instruction"))
    }

    fn define_location(&mut self, mut fields: Fields) -> Result<String> {
        let mut text = format!("!DILocation(line: {}, column: {}", fields.next()?, fields.next()?);
        text += &format!(", scope: {}", self.module.optional_metadata(fields.next()?)?);
        if let Some(caller) = fields.next()?.checked_sub(1) {
            text += &format!(", inlinedAt: {}", self.module.metadata(caller)?);
        }
        if fields.or_zero() != 0 {
            text += ", isImplicitCode: true";
        }
        if let group @ 1.. = fields.or_zero() {
            text += &format!(", atomGroup: {group}, atomRank: {}", fields.or_zero());
        }
        Ok(self.module.metadata.define(&(text + ")")))
    }

    fn debug_record(&self, code: u32, mut fields: Fields) -> Result<String> {
        let mut node = || self.module.metadata(fields.next()?);
        let location = node()?;
        let variable = node()?;
        let (kind, operands) = if code == code::DEBUG_LABEL {
            ("label", variable.into())
        } else if code == code::DEBUG_SIMPLE_VALUE {
            let expression = node()?;
            // The record follows its instruction, and LLVM numbers its operand from there.
            ("value", format!("{}, {variable}, {expression}", self.operand(&mut fields)?))
        } else {
            let expression = node()?;
            let operands = format!("{}, {variable}, {expression}", node()?);
            match code {
                code::DEBUG_VALUE => ("value", operands),
                code::DEBUG_DECLARE => ("declare", operands),
                code::DEBUG_ASSIGN => {
                    let (assignment, address_expression, address) = (node()?, node()?, node()?);
                    ("assign", format!("{operands}, {assignment}, {address}, {address_expression}"))
                }
                _ => ("declare_value", operands),
            }
        };
        Ok(format!("    #dbg_{kind}({operands}, {location})\n"))
    }

    /// With an odd number of fields, the first names an instruction. Otherwise they are the function's.
    fn attach(&mut self, function: u64, mut fields: Fields) -> Result<()> {
        if fields.len().is_multiple_of(2) {
            let attachments = self.module.attachments(fields)?;
            self.module.metadata.attachments.insert(function, attachments);
            return Ok(());
        }
        let line = self.lines.get_mut(fields.next()? as usize);
        let line = line.ok_or_else(|| damaged("metadata belongs to no instruction"))?;
        for attachment in self.module.attachments(fields)? {
            line.text += &format!(", {attachment}");
        }
        Ok(())
    }

    fn text(&self) -> String {
        let mut text = String::from("{\n");
        let blocks = self.lines.split_inclusive(|line| line.ends_block);
        for (name, lines) in self.names.blocks.iter().zip(blocks) {
            text.extend([&name[1..], ":\n"]);
            for line in lines {
                text.extend([&line.before, "  ", &line.text, "\n"]);
            }
        }
        text + "}\n"
    }

    /// Distances wrap around at 32 bits.
    fn absolute(&self, distance: u64) -> u64 {
        (self.module.values.len() as u32).wrapping_sub(distance as u32).into()
    }

    fn value(&self, id: u64, type_if_ahead: impl FnOnce() -> Result<Type>) -> Result<Value> {
        if id < self.module.values.len() as u64 {
            return self.module.value(id);
        }
        self.module.repeat(&Value { text: self.names.result(id)?.clone(), ty: type_if_ahead()? })
    }

    fn operand(&self, fields: &mut Fields) -> Result<Value> {
        self.value(self.absolute(fields.next()?), || self.module.types.get(fields.next()?))
    }

    fn operand_of_type(&self, ty: &Type, fields: &mut Fields) -> Result<Value> {
        self.value(self.absolute(fields.next()?), || Ok(ty.clone()))
    }

    fn remaining_operands(&self, fields: &mut Fields) -> Result<Vec<Value>> {
        let mut operands = Vec::new();
        while !fields.is_empty() {
            operands.push(self.operand(fields)?);
        }
        Ok(operands)
    }

    fn ty(&self, fields: &mut Fields) -> Result<Type> {
        self.module.types.get(fields.next()?)
    }

    fn block(&self, index: u64) -> Result<&str> {
        self.module.budget.repeat(self.names.block(index)?)
    }

    fn label(&self, index: u64) -> Result<String> {
        Ok(format!("label {}", self.block(index)?))
    }

    fn labels(&self, indices: &[u64]) -> Result<String> {
        Ok(format!("[{}]", list(indices.iter().map(|&index| self.label(index)))?))
    }
}

//! Windows' exception handling and the like. They are read for their operands and result, and kept as text.

use super::Reader;
use super::body::Local;
use super::instructions::Reading;
use crate::{Inst, Op, Other, Result, Type};

pub const UNSIZED: &str = "an operation on a scalable vector, or on another type with no size";

impl Reader<'_> {
    /// The instruction that began at `start`, as [`Op::Other`].
    pub(super) fn other(&self, construct: &'static str, ty: Type, start: usize) -> Inst {
        let blocks = self.local.operands.iter().filter_map(|operand| match operand.local {
            Local::Block(block) => Some(block),
            Local::Value(_) => None,
        });
        let successors: Vec<_> = blocks.collect();
        let is_terminator = !successors.is_empty() || matches!(construct, "indirectbr" | "cleanupret");
        let other = Other { construct, template: self.template(start).into(), successors, is_terminator };
        self.with_operands(Op::Other(Box::new(other)), ty)
    }

    pub(super) fn foreign_instruction(&mut self, opcode: &str) -> Result<Option<Reading>> {
        let (opcode, ty) = match opcode {
            "va_arg" => {
                self.typed_value()?;
                self.cursor.expect(b',')?;
                ("va_arg", self.ty()?)
            }
            "indirectbr" => {
                self.typed_value()?;
                self.cursor.expect(b',')?;
                self.labels()?;
                ("indirectbr", Type::Void)
            }
            _ => return self.exception_instruction(opcode),
        };
        Ok(Some(Reading::Other(opcode, ty)))
    }

    fn exception_instruction(&mut self, opcode: &str) -> Result<Option<Reading>> {
        let (opcode, ty) = match opcode {
            "catchswitch" => {
                self.pad("within")?;
                self.labels()?;
                self.unwind_target()?;
                ("catchswitch", Type::Token)
            }
            "catchpad" | "cleanuppad" => {
                self.pad("within")?;
                self.cursor.expect(b'[')?;
                self.list(b']', |this| this.typed_value().map(drop))?;
                (if opcode == "catchpad" { "catchpad" } else { "cleanuppad" }, Type::Token)
            }
            "catchret" => {
                self.pad("from")?;
                self.cursor.expect_word("to")?;
                self.label()?;
                ("catchret", Type::Void)
            }
            "cleanupret" => {
                self.pad("from")?;
                self.unwind_target()?;
                ("cleanupret", Type::Void)
            }
            _ => return Ok(None),
        };
        Ok(Some(Reading::Other(opcode, ty)))
    }

    fn pad(&mut self, keyword: &str) -> Result<()> {
        self.cursor.expect_word(keyword)?;
        self.value(Type::Token).map(drop)
    }

    fn unwind_target(&mut self) -> Result<()> {
        self.cursor.expect_word("unwind")?;
        if self.cursor.eat_word("to") { self.cursor.expect_word("caller") } else { self.label().map(drop) }
    }

    pub(super) fn labels(&mut self) -> Result<()> {
        self.cursor.expect(b'[')?;
        self.list(b']', |this| this.label().map(drop))
    }
}

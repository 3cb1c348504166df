//! Atomics, exception handling and the like. They are read for their operands and result, and kept as text.

use super::Reader;
use super::body::Local;
use super::instructions::Reading;
use crate::{Compound, Inst, Op, Other, Result, Type};

impl Reader<'_> {
    /// The instruction that began at `start`, as [`Op::Other`].
    pub(super) fn other(&self, opcode: &'static str, ty: Type, start: usize) -> Inst {
        let blocks = self.local.operands.iter().filter_map(|operand| match operand.local {
            Local::Block(block) => Some(block),
            Local::Value(_) => None,
        });
        let is_terminator =
            matches!(opcode, "invoke" | "callbr" | "resume" | "indirectbr" | "catchswitch" | "catchret" | "cleanupret");
        let other =
            Other { opcode, template: self.template(start).into(), successors: blocks.collect(), is_terminator };
        self.with_operands(Op::Other(Box::new(other)), ty)
    }

    pub(super) fn foreign_instruction(&mut self, opcode: &str) -> Result<Option<Reading>> {
        let start = self.cursor;
        let (opcode, ty) = match opcode {
            "fence" => ("fence", self.orderings().map(|()| Type::Void)?),
            "cmpxchg" => {
                self.cursor.eat_word("weak");
                self.cursor.eat_word("volatile");
                let [_, value, _] = self.typed_values()?;
                self.orderings()?;
                self.optional_alignment()?;
                let pair = Compound::Struct { name: None, fields: [value, Type::I1].into(), packed: false };
                ("cmpxchg", self.intern(pair, start)?)
            }
            "atomicrmw" => {
                self.cursor.eat_word("volatile");
                self.cursor.take_word();
                let [_, value] = self.typed_values()?;
                self.orderings()?;
                self.optional_alignment()?;
                ("atomicrmw", value)
            }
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
            "resume" => ("resume", self.typed_value().map(|_| Type::Void)?),
            "landingpad" => {
                let ty = self.ty()?;
                self.cursor.eat_word("cleanup");
                while self.cursor.eat_word("catch") || self.cursor.eat_word("filter") {
                    self.typed_value()?;
                }
                ("landingpad", ty)
            }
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

    /// An optional scope, and one or two memory orderings.
    pub(super) fn orderings(&mut self) -> Result<()> {
        if self.cursor.eat_word("syncscope") || self.cursor.eat_word("singlethread") {
            self.cursor.parenthesized()?;
        }
        let ordering = |word| {
            matches!(word, "unordered" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst").then_some(())
        };
        self.cursor.eat_as(ordering).ok_or_else(|| self.cursor.expected("a memory ordering"))?;
        self.cursor.eat_as(ordering);
        Ok(())
    }
}

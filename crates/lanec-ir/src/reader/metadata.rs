//! Metadata, which is kept as text. Only debug records refer to a function's values.

use super::Reader;
use crate::{DebugRecord, Error, Inst, Notes, Result};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

impl<'a> Reader<'a> {
    /// `!7`, `!"text"`, `!{...}` or `!DILocation(...)`.
    pub(super) fn metadata(&mut self) -> Result<&'a str> {
        let start = self.cursor;
        self.cursor.expect(b'!')?;
        match self.cursor.peek() {
            b'0'..=b'9' => self.metadata_uses.push((self.cursor.small_number()?, start.position())),
            b'"' => drop(self.cursor.raw_string()?),
            _ => {
                if self.cursor.take_word().is_empty() && self.cursor.peek() != b'{' {
                    return Err(start.expected("metadata, such as '!0' or '!{}'"));
                }
                self.cursor.skip_brackets(|token| {
                    if let Ok(number) = token.word_at(1).parse() {
                        self.metadata_uses.push((number, token.position()));
                    }
                })?;
            }
        }
        Ok(self.cursor.since(start.at))
    }

    /// What follows `!` in a definition or an attachment. It may hold escapes.
    fn metadata_name(&mut self) -> Result<&'a str> {
        self.cursor.expect(b'!')?;
        let mut length = self.cursor.word().len();
        while self.cursor.byte(length) == b'\\' {
            length += 1 + self.cursor.word_at(length + 1).len();
        }
        if length == 0 {
            return Err(self.cursor.expected("the name of some metadata"));
        }
        let start = self.cursor.at;
        self.cursor.advance(length);
        Ok(self.cursor.since(start))
    }

    pub(super) fn attachment(&mut self) -> Result<(Box<str>, Box<str>)> {
        Ok((self.metadata_name()?.into(), self.metadata()?.into()))
    }

    /// Those of an instruction. Most accesses repeat a few lists, and instructions with no other notes share them.
    pub(super) fn attachments(&mut self, inst: &mut Inst) -> Result<()> {
        let start = self.cursor.at;
        let mut attachments = SmallVec::<[(&str, &str); 4]>::new();
        while self.cursor.eat(b',') {
            attachments.push((self.metadata_name()?, self.metadata()?));
        }
        let owned = || attachments.iter().map(|&(kind, node)| (kind.into(), node.into())).collect();
        if inst.notes.is_some() || attachments.iter().any(|&(kind, _)| kind == "dbg") {
            inst.notes_mut().metadata = owned();
        } else {
            let shared = self.shared_notes.entry(self.cursor.since(start));
            inst.notes = Some(shared.or_insert_with(|| Notes { metadata: owned(), ..Notes::default() }.into()).clone());
        }
        Ok(())
    }

    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        let name = self.metadata_name()?;
        self.cursor.expect(b'=')?;
        let start = self.cursor.at;
        self.cursor.eat_word("distinct");
        self.metadata()?;
        let text = self.cursor.since(start);
        let text = if text.contains('\r') { text.replace('\r', "").into() } else { text.into() };
        self.module.metadata.push((name.into(), text));
        Ok(())
    }

    pub(super) fn check_metadata_uses(&self) -> Result<()> {
        let defined: FxHashSet<u32> = self.module.metadata.iter().filter_map(|(name, _)| name.parse().ok()).collect();
        match self.metadata_uses.iter().find(|(number, _)| !defined.contains(number)) {
            Some(&(number, at)) => Err(Error::new(at, format!("the metadata '!{number}' is never defined"))),
            None => Ok(()),
        }
    }

    /// Metadata, a typed value or a list of values. It adds its template to `record`.
    fn record_operand(&mut self, record: &mut DebugRecord) -> Result<()> {
        let start = self.cursor.at;
        self.local.operands.clear();
        if self.cursor.peek() != b'!' {
            self.typed_value()?;
        } else if self.cursor.word_at(1) == "DIArgList" {
            self.metadata_name()?;
            self.cursor.expect(b'(')?;
            self.list(b')', |this| this.typed_value().map(drop))?;
        } else {
            self.metadata()?;
        }
        if !record.template.ends_with('(') {
            record.template += ", ";
        }
        record.template += &self.template(start);
        record.values.extend(self.local.operands.iter().filter_map(|operand| operand.value()));
        Ok(())
    }

    /// `#dbg_value(...)` and its kin. The record waits for the next instruction.
    pub(super) fn debug_record(&mut self) -> Result<()> {
        self.cursor.advance(1);
        if !self.cursor.word().starts_with("dbg_") {
            return Err(self.cursor.expected("a debug record, such as '#dbg_value'"));
        }
        let mut record = DebugRecord { template: format!("#{}(", self.cursor.take_word()), values: Vec::new() };
        self.cursor.expect(b'(')?;
        self.list(b')', |this| this.record_operand(&mut record))?;
        record.template.push(')');
        self.local.records.push(record);
        Ok(())
    }

    /// The rest of a call of `llvm.dbg.<kind>`, which becomes a record, as it does in LLVM.
    pub(super) fn debug_call(&mut self, kind: &str) -> Result<()> {
        let mut record = DebugRecord { template: format!("#dbg_{kind}("), values: Vec::new() };
        let mut has_offset = false;
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            if this.cursor.eat_word("metadata") {
                return this.record_operand(&mut record);
            }
            has_offset |= this.typed_constant()?.1.splat() != Some(0);
            Ok(())
        })?;
        self.attributes()?;
        let mut location = None;
        while self.cursor.eat(b',') {
            location = Some(self.attachment()?).filter(|(kind, _)| &**kind == "dbg").or(location);
        }
        if let Some((_, location)) = location.filter(|_| !has_offset) {
            record.template += &format!(", {location})");
            self.local.records.push(record);
        }
        Ok(())
    }
}

//! A function's blocks, and the names of its values.

use super::{Name, Reader};
use crate::{Block, BlockData, Body, DebugRecord, Error, Function, Inst, Op, Other, Position, Result, Type, Value};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

#[derive(Clone, Copy)]
pub enum Local {
    Value(Value),
    /// Until the body ends, blocks are numbered in the order of their first mention.
    Block(Block),
}

/// A value or a block that the current instruction names, and where.
pub struct Mention {
    start: usize,
    end: usize,
    pub local: Local,
}

impl Mention {
    pub fn value(&self) -> Option<Value> {
        if let Local::Value(value) = self.local { Some(value) } else { None }
    }
}

/// The state for one function. Its storage serves the next one too.
#[derive(Default)]
pub struct Locals<'a> {
    values: Vec<Inst>,
    /// With the place of the first use, for a name that is not yet defined.
    names: FxHashMap<Name<'a>, (Local, Option<Position>)>,
    undefined_count: usize,
    next_number: u32,
    /// Each mentioned block's place in the text's order.
    block_places: Vec<Block>,
    pub operands: Vec<Mention>,
    pub records: Vec<DebugRecord>,
    /// The intrinsics that were called with no declaration so far.
    pub implied_declarations: Vec<Function>,
}

impl Locals<'_> {
    #[inline]
    pub fn add(&mut self, inst: Inst) -> Value {
        self.values.push(inst);
        Value::new(self.values.len() - 1)
    }

    #[inline]
    pub fn get(&self, value: Value) -> &Inst {
        &self.values[value.index()]
    }
}

impl<'a> Reader<'a> {
    pub(super) fn begin_body(&mut self) {
        let local = &mut self.local;
        local.values.clear();
        local.block_places.clear();
        local.next_number = 0;
        // Clearing costs the table's size, which one large function would charge to every later one.
        if local.names.capacity() > 4 * local.names.len() + 256 {
            local.names = FxHashMap::default();
        }
        local.names.clear();
    }

    pub(super) fn parameter(&mut self, ty: Type) -> Result<()> {
        let at = self.cursor.position();
        let name = if self.cursor.peek() == b'%' { Some(self.cursor.name(b'%')?) } else { None };
        let param = Inst { at, ..Inst::new(Op::Param(self.local.values.len() as u32), ty, &[]) };
        self.define_value(name, param).map(drop)
    }

    /// The name of a definition: the next number, if the text gives none.
    fn own_name(&mut self, name: Option<Name<'a>>, at: Position) -> Result<Name<'a>> {
        let next = self.local.next_number;
        let number = match name {
            Some(Name::Text(text)) if !text.is_empty() => return Ok(Name::Text(text)),
            Some(Name::Number(number)) if number < next => {
                return Err(Error::new(at, format!("numbers must rise, so this one must be {next} or more")));
            }
            Some(Name::Number(number)) => number,
            _ => next,
        };
        self.local.next_number = number.saturating_add(1);
        Ok(Name::Number(number))
    }

    /// Gives what earlier uses took the name for; with none, the name now means `fresh`.
    fn claim(&mut self, name: Name<'a>, fresh: Local, at: Position) -> Result<Option<(Local, Position)>> {
        match self.local.names.entry(name) {
            Entry::Vacant(entry) => {
                entry.insert((fresh, None));
                Ok(None)
            }
            Entry::Occupied(mut entry) => {
                let used = entry.get_mut().1.take();
                let used = used.ok_or_else(|| Error::new(at, format!("'%{}' is defined twice", entry.key())))?;
                self.local.undefined_count -= 1;
                Ok(Some((entry.get().0, used)))
            }
        }
    }

    fn define_value(&mut self, name: Option<Name<'a>>, mut inst: Inst) -> Result<Value> {
        let name = self.own_name(name, inst.at)?;
        if let Name::Text(text) = &name {
            inst.notes_mut().name = Some((**text).into());
        }
        match self.claim(name, Local::Value(Value::new(self.local.values.len())), inst.at)? {
            None => Ok(self.local.add(inst)),
            Some((Local::Block(_), used)) => Err(Error::new(used, "this names a value, not a block")),
            Some((Local::Value(value), used)) => {
                let slot = &mut self.local.values[value.index()];
                let (found, wanted) = (inst.ty, slot.ty);
                *slot = inst;
                if found == wanted { Ok(value) } else { Err(self.mismatch(used, "this value", found, wanted)) }
            }
        }
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor.at;
        let at = self.cursor.position();
        let value = if self.cursor.peek() == b'%' {
            let name = self.cursor.name(b'%')?;
            match self.local.names.get(&name) {
                Some(&(Local::Value(value), _)) if self.local.get(value).ty == ty => value,
                Some(&(Local::Value(value), _)) => {
                    return Err(self.mismatch(at, &format!("'%{name}'"), self.local.get(value).ty, ty));
                }
                Some(_) => return Err(Error::new(at, format!("'%{name}' is a block, not a value"))),
                None => {
                    let value = self.local.add(Inst::new(Op::Unreachable, ty, &[]));
                    self.local.names.insert(name, (Local::Value(value), Some(at)));
                    self.local.undefined_count += 1;
                    value
                }
            }
        } else {
            let constant = self.constant(ty)?;
            self.local.add(Inst { at, ..Inst::new(Op::Constant(constant), ty, &[]) })
        };
        self.note_operand(start, Local::Value(value));
        Ok(value)
    }

    #[inline]
    pub(super) fn note_operand(&mut self, start: usize, local: Local) {
        self.local.operands.push(Mention { start, end: self.cursor.end, local });
    }

    pub(super) fn typed_value(&mut self) -> Result<(Type, Value)> {
        let ty = self.ty()?;
        Ok((ty, self.value(ty)?))
    }

    pub(super) fn block_use(&mut self) -> Result<Block> {
        let start = self.cursor.at;
        let at = self.cursor.position();
        let name = self.cursor.name(b'%')?;
        let local = &mut self.local;
        let &mut (found, _) = local.names.entry(name).or_insert_with(|| {
            local.undefined_count += 1;
            local.block_places.push(Block(0));
            (Local::Block(Block::new(local.block_places.len() - 1)), Some(at))
        });
        let Local::Block(block) = found else { return Err(Error::new(at, "this names a value, not a block")) };
        self.note_operand(start, found);
        Ok(block)
    }

    pub(super) fn label(&mut self) -> Result<Block> {
        self.cursor.expect_word("label")?;
        self.block_use()
    }

    /// The text from `start` on, with a marker for each operand in it.
    pub(super) fn template(&self, start: usize) -> String {
        let mut template = String::new();
        let mut copy = |text: &str, marker: Option<char>| {
            for c in text.chars().filter(|&c| c != '\r') {
                match c {
                    Other::VALUE | Other::BLOCK => template += &format!("\\{:02X}", c as u8),
                    _ => template.push(c),
                }
            }
            template.extend(marker);
        };
        let mut from = start;
        for operand in self.local.operands.iter().filter(|operand| operand.start >= start) {
            let marker = if operand.value().is_some() { Other::VALUE } else { Other::BLOCK };
            copy(&self.cursor.text[from..operand.start], Some(marker));
            from = operand.end;
        }
        copy(self.cursor.since(from), None);
        template
    }

    pub(super) fn body(&mut self) -> Result<Body> {
        self.cursor.expect(b'{')?;
        let mut blocks = Vec::new();
        while blocks.is_empty() || !self.cursor.eat(b'}') {
            if !blocks.is_empty() && !self.at_label() && self.cursor.eat_word("uselistorder") {
                self.skip_use_list_order()?;
            } else {
                blocks.push(self.block(Block::new(blocks.len()))?);
            }
        }
        if self.local.undefined_count > 0 {
            let undefined = self.local.names.iter().filter_map(|(name, (_, used))| Some((name, (*used)?)));
            if let Some((name, used)) = undefined.min_by_key(|&(_, used)| used) {
                return Err(Error::new(used, format!("'%{name}' is never defined")));
            }
        }
        // A short body is copied to a vector of its own size; a long one isn't worth the copy.
        let values = &mut self.local.values;
        let mut values: Vec<Inst> = if values.len() < 64 { values.split_off(0) } else { std::mem::take(values) };
        if blocks.len() > 1 {
            for inst in &mut values {
                let named = if let Op::Phi(blocks) = &mut inst.op { blocks } else { inst.op.successors_mut() };
                named.iter_mut().for_each(|block| *block = self.local.block_places[block.index()]);
            }
        }
        Ok(Body { values, blocks })
    }

    fn at_label(&self) -> bool {
        self.cursor.peek() == b'"' || self.cursor.byte(self.cursor.word().len()) == b':'
    }

    fn block(&mut self, place: Block) -> Result<BlockData> {
        let at = self.cursor.position();
        let mut name = None;
        if self.at_label() {
            name = Some(self.cursor.bare_name()?);
            self.cursor.expect(b':')?;
        }
        let mut data = BlockData::default();
        let name = self.own_name(name, at)?;
        match &name {
            Name::Text(text) => data.name = Some((**text).into()),
            Name::Number(number) => self.numbered_blocks.push((self.module.functions.len(), *number, place)),
        }
        match self.claim(name, Local::Block(Block::new(self.local.block_places.len())), at)? {
            None => self.local.block_places.push(place),
            Some((Local::Block(block), _)) => self.local.block_places[block.index()] = place,
            Some((_, used)) => return Err(Error::new(used, "this names a block, not a value")),
        }
        loop {
            if let Some(value) = self.statement()? {
                data.insts.push(value);
                if self.local.get(value).op.is_terminator() {
                    return Ok(data);
                }
            }
        }
    }

    /// An instruction with its name and attachments, or a debug record.
    fn statement(&mut self) -> Result<Option<Value>> {
        let at = self.cursor.position();
        let mut name = None;
        match self.cursor.peek() {
            b'#' => return self.debug_record().map(|()| None),
            b'%' => {
                name = Some(self.cursor.name(b'%')?);
                self.cursor.expect(b'=')?;
            }
            first if first == b'}' || self.at_label() => {
                return Err(self.cursor.error("the block before this has no terminator, such as 'ret' or 'br'"));
            }
            _ => {}
        }
        self.local.operands.clear();
        let Some(mut inst) = self.instruction()? else { return Ok(None) };
        inst.at = at;
        if self.cursor.peek() == b',' {
            self.attachments(&mut inst)?;
        }
        if !self.local.records.is_empty() {
            inst.notes_mut().records = std::mem::take(&mut self.local.records);
        }
        let is_call = inst.call_site().is_some();
        let value = match (inst.ty, name) {
            (Type::Void, None) => self.local.add(inst),
            (Type::Void, Some(_)) => return Err(Error::new(at, "this instruction has no result to name")),
            (_, name) => self.define_value(name, inst)?,
        };
        if is_call {
            self.calls.push((self.module.functions.len(), value));
        }
        Ok(Some(value))
    }
}

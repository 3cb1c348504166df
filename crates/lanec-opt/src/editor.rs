//! Changes to a body, collected beside it. Until [`Editor::commit`], its blocks list what they did before, so places
//! and dominance stay valid, and each change takes constant time.

use crate::OUTPUT_LIMIT;
use lanec_ir::{Block, Body, Constant, Error, Inst, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::Cell;
use std::ops::Index;
use std::sync::Arc;

#[derive(Clone, Copy)]
enum Piece {
    Inst(Value),
    /// What follows goes to this new block.
    Label(Block),
    /// A name, for phis, of whichever block this turns out to be in.
    Here(Block),
}

#[derive(Clone)]
struct State {
    /// Itself, unless it has been replaced.
    replacement: Cell<Value>,
    uses: u32,
    is_removed: bool,
}

pub struct Editor {
    pub body: Body,
    states: Vec<State>,
    /// What goes before each instruction.
    inserted: FxHashMap<Value, Vec<Piece>>,
    /// The instruction before which code is being written.
    anchor: Value,
    location: Option<(Box<str>, Box<str>)>,
    listed_blocks: usize,
    /// The names in use, but for those with a suffix of ours, which can't come up twice.
    names: FxHashSet<Box<str>>,
    last_suffix: u32,
    constants: FxHashMap<(Type, Constant), Value>,
    room: u64,
}

impl Editor {
    pub fn new(body: Body, room: u64) -> Self {
        let state = |(index, uses)| State { replacement: Cell::new(Value::new(index)), uses, is_removed: false };
        let block_names = body.blocks.iter().filter_map(|block| block.name.as_deref());
        Self {
            states: body.use_counts().into_iter().enumerate().map(state).collect(),
            inserted: FxHashMap::default(),
            anchor: Value(0),
            location: None,
            listed_blocks: body.blocks.len(),
            names: body.values.iter().filter_map(Inst::name).chain(block_names).map(Into::into).collect(),
            last_suffix: 0,
            constants: FxHashMap::default(),
            room,
            body,
        }
    }

    /// How many more instructions may be added.
    pub fn room(&self) -> u64 {
        self.room
    }

    /// Fails at once if this many instructions won't fit.
    pub fn require_room(&self, count: u64) -> Result<()> {
        if count <= self.room {
            return Ok(());
        }
        let message = format!(
            "the lowered module would grow past the limit of {OUTPUT_LIMIT} instructions; \
             -fuse-matrix-use-loops keeps a multiply of loaded matrices short, and `lanec llc` has no such limit"
        );
        Err(Error::new(self[self.anchor].at, message))
    }

    fn add(&mut self, inst: Inst, weight: usize) -> Result<Value> {
        self.require_room(weight as u64)?;
        self.room -= weight as u64;
        let value = self.body.add(inst);
        self.states.push(State { replacement: Cell::new(value), uses: 0, is_removed: false });
        Ok(value)
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> Result<Value> {
        if let Constant::Members(lanes) = &constant {
            let weight = 1 + lanes.len() / 4;
            return self.add(Inst::new(Op::Constant(constant), ty, &[]), weight);
        }
        let key = (ty, constant);
        if let Some(&known) = self.constants.get(&key) {
            return Ok(known);
        }
        let value = self.add(Inst::new(Op::Constant(key.1.clone()), ty, &[]), 1)?;
        self.constants.insert(key, value);
        Ok(value)
    }

    /// From now on, code goes just before this instruction and has its debug location.
    pub fn write_before(&mut self, anchor: Value) {
        self.anchor = anchor;
        let mut attachments = self[anchor].notes.iter().flat_map(|notes| &notes.metadata);
        self.location = attachments.find(|(kind, _)| &**kind == "dbg").cloned();
    }

    fn insert(&mut self, piece: Piece) {
        self.inserted.entry(self.anchor).or_default().push(piece);
    }

    /// As in LLVM, one counter gives the suffixes of all repeated names.
    fn unique(&mut self, name: &str) -> Box<str> {
        if !self.names.contains(name) {
            self.names.insert(name.into());
            return name.into();
        }
        loop {
            self.last_suffix += 1;
            let fresh = format!("{name}{}", self.last_suffix);
            if !self.names.contains(&*fresh) {
                return fresh.into();
            }
        }
    }

    /// An empty name leaves the value numbered.
    pub fn emit(&mut self, mut inst: Inst, name: &str) -> Result<Value> {
        inst.at = self[self.anchor].at;
        if !name.is_empty() {
            inst.notes_mut().name = Some(self.unique(name));
        }
        if let Some(location) = &self.location {
            let metadata = &mut inst.notes_mut().metadata;
            metadata.reserve_exact(1);
            metadata.push(location.clone());
        }
        self.place(inst)
    }

    fn place(&mut self, inst: Inst) -> Result<Value> {
        for &arg in &inst.args {
            let arg = self.resolve(arg);
            self.states[arg.index()].uses += 1;
        }
        let weight = 1 + if let Op::Shuffle(mask) = &inst.op { mask.len() / 8 } else { 0 };
        let value = self.add(inst, weight)?;
        self.insert(Piece::Inst(value));
        Ok(value)
    }

    /// Moves an instruction to where code is being written. It gets a new handle.
    pub fn move_here(&mut self, old: Value) -> Result<Value> {
        let mut inst = self[old].clone();
        if let Some(notes) = inst.notes.as_mut().map(Arc::make_mut) {
            notes.records.clear();
        }
        let new = self.place(inst)?;
        self.replace(old, new);
        self.remove(old);
        Ok(new)
    }

    pub fn add_incoming(&mut self, phi: Value, from: Block, value: Value) {
        self.states[value.index()].uses += 1;
        lanec_ir::Builder::new(&mut self.body, from).add_incoming(phi, from, value);
    }

    pub fn new_block(&mut self, name: &str) -> Block {
        let block = self.body.add_block();
        self.body[block].name = Some(self.unique(name));
        block
    }

    /// Starts a new block, after a terminator. The last one started takes the rest of the anchor's block.
    pub fn start(&mut self, block: Block) {
        self.insert(Piece::Label(block));
    }

    /// The block being written, for a phi to name.
    pub fn here(&mut self) -> Block {
        let block = self.body.add_block();
        self.insert(Piece::Here(block));
        block
    }

    fn resolve(&self, mut value: Value) -> Value {
        loop {
            let link = &self.states[value.index()].replacement;
            if link.get() == value {
                return value;
            }
            value = self.states[link.get().index()].replacement.get();
            link.set(value);
        }
    }

    /// An argument, after all replacements so far.
    pub fn arg(&self, inst: Value, index: usize) -> Value {
        self.resolve(self[inst].args[index])
    }

    pub fn args(&self, inst: Value) -> impl Iterator<Item = Value> + '_ {
        self[inst].args.iter().map(|&arg| self.resolve(arg))
    }

    pub fn uses(&self, value: Value) -> u32 {
        self.states[value.index()].uses
    }

    pub fn is_removed(&self, value: Value) -> bool {
        self.states[value.index()].is_removed
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        self.states[new.index()].uses += std::mem::take(&mut self.states[old.index()].uses);
        self.states[old.index()].replacement.set(new);
    }

    pub fn remove(&mut self, value: Value) {
        if std::mem::replace(&mut self.states[value.index()].is_removed, true) {
            return;
        }
        for index in 0..self[value].args.len() {
            let arg = self.arg(value, index);
            self.states[arg.index()].uses -= 1;
        }
    }

    /// Also frees its name.
    pub fn remove_if_unused(&mut self, value: Value) {
        if self.uses(value) == 0 && !self.is_removed(value) {
            self.remove(value);
            if let Some(name) = self.body[value].name() {
                self.names.remove(name);
            }
        }
    }

    /// Makes the blocks list what is now in them.
    pub fn commit(&mut self) {
        let mut old = std::mem::take(&mut self.body.blocks);
        // The new numbers of the blocks that each old one starts and ends in.
        let mut first = vec![Block(0); old.len()];
        let mut last = vec![Block(0); old.len()];
        let (mut stack, mut records) = (Vec::new(), Vec::new());
        for listed in 0..self.listed_blocks {
            stack.push(Piece::Here(Block::new(listed)));
            stack.extend(std::mem::take(&mut old[listed].insts).into_iter().rev().map(Piece::Inst));
            stack.push(Piece::Label(Block::new(listed)));
            let mut current = Block(0);
            while let Some(piece) = stack.pop() {
                match piece {
                    Piece::Label(block) => {
                        current = self.body.add_block();
                        self.body[current].name = old[block.index()].name.take();
                        (first[block.index()], last[block.index()]) = (current, current);
                    }
                    Piece::Here(block) => last[block.index()] = current,
                    Piece::Inst(value) => {
                        if let Some(notes) = self.body[value].notes.as_mut().map(Arc::make_mut) {
                            records.append(&mut notes.records);
                        }
                        if let Some(pieces) = self.inserted.remove(&value) {
                            stack.push(piece);
                            stack.extend(pieces.into_iter().rev());
                        } else if !self.is_removed(value) {
                            self.settle(value, std::mem::take(&mut records));
                            self.body[current].insts.push(value);
                        }
                    }
                }
            }
        }
        let Body { values, blocks } = &mut self.body;
        for value in blocks.iter().flat_map(|block| &block.insts) {
            match &mut values[value.index()].op {
                Op::Phi(sources) => sources.iter_mut().for_each(|block| *block = last[block.index()]),
                op => op.successors_mut().iter_mut().for_each(|block| *block = first[block.index()]),
            }
        }
        self.listed_blocks = blocks.len();
    }

    fn settle(&mut self, value: Value, mut records: Vec<lanec_ir::DebugRecord>) {
        for index in 0..self[value].args.len() {
            self.body[value].args[index] = self.arg(value, index);
        }
        if !records.is_empty() {
            records.iter_mut().flat_map(|record| &mut record.values).for_each(|used| *used = self.resolve(*used));
            self.body[value].notes_mut().records = records;
        }
    }
}

impl Index<Value> for Editor {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.body[value]
    }
}

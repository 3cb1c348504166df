//! Small tools that several passes share.

use lanec_ir::{Block, Body, Builder, Inst, Notes, Op, Type, Value};

/// Whether a vector is wider than any register, so that it may well live in memory.
pub fn is_long(ty: Type) -> bool {
    ty.bits() > 512
}

/// The most lanes that a rewrite spells out one by one.
pub const MAX_SPELLED_LANES: u32 = 256;

pub fn lane_bits(ty: Type) -> u32 {
    ty.element().map_or(0, |element| element.bits())
}

/// Whether the result depends on the arguments alone. Division may still trap.
pub fn is_pure(op: &Op) -> bool {
    op.properties().is_pure()
}

pub fn terminator(body: &Body, block: Block) -> Value {
    *body[block].insts.last().expect("a block ends in a terminator")
}

pub fn phi_count(body: &Body, block: Block) -> usize {
    body[block].insts.iter().take_while(|&&inst| matches!(body[inst].op, Op::Phi(_))).count()
}

pub fn insert_before_terminator(body: &mut Body, block: Block, value: Value) {
    let insts = &mut body[block].insts;
    insts.insert(insts.len() - 1, value);
}

/// Lets `write` append to a block that has its terminator already.
pub fn before_terminator<T>(body: &mut Body, block: Block, write: impl FnOnce(&mut Builder) -> T) -> T {
    let last = body[block].insts.pop();
    let result = write(&mut Builder::new(body, block));
    body[block].insts.extend(last);
    result
}

pub fn incoming(body: &Body, phi: Value, from: Block) -> Value {
    let Op::Phi(sources) = &body[phi].op else { unreachable!("not a phi") };
    body[phi].args[sources.iter().position(|&source| source == from).expect("a phi has a value for each edge")]
}

/// A second instruction like this one, without the name and debug records, which belong to the first.
pub fn duplicate(inst: &Inst) -> Inst {
    let mut copy = inst.clone();
    if let Some(notes) = inst.notes.as_deref().filter(|notes| notes.name.is_some() || !notes.records.is_empty()) {
        let rest = Notes { name: None, records: Vec::new(), ..notes.clone() };
        copy.notes = (rest != Notes::default()).then(|| rest.into());
    }
    copy
}

/// Gives an instruction another job, so that its users need no change.
pub fn redefine(inst: &mut Inst, op: Op, args: &[Value]) {
    (inst.op, inst.args, inst.notes) = (op, args.into(), None);
}

/// Values that stand for others, until [`Replacements::apply`] rewrites their users in one sweep.
#[derive(Default)]
pub struct Replacements(Vec<Option<Value>>);

impl Replacements {
    pub fn set(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, None);
        }
        self.0[old.index()] = Some(self.get(new));
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(&Some(new)) = self.0.get(value.index()) {
            value = new;
        }
        value
    }

    pub fn apply(&self, body: &mut Body) {
        if self.0.is_empty() {
            return;
        }
        for inst in body.blocks.iter().flat_map(|block| &block.insts) {
            for arg in &mut body.values[inst.index()].args {
                *arg = self.get(*arg);
            }
        }
    }
}

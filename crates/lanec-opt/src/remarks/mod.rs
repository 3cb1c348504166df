//! One remark for each matrix expression: what it costs, and its tree.
//!
//! With debug information, an expression is described once for each function of the source that it passes through,
//! inlined or not, with the part of it that lies there.

mod locations;
mod tree;
mod yaml;

use crate::lowering::{Counts, Lowering};
use lanec_ir::{Error, Module, Position, Result, Value};
use locations::{DebugNodes, Location};
use rustc_hash::{FxHashMap, FxHashSet};

/// The text of a module's remarks, in bytes. A tree repeats what is reused, so it can be far larger than the IR.
const LIMIT: u64 = 32 << 20;

#[derive(Debug)]
pub struct Remark {
    function: String,
    location: Option<Location>,
    own: Counts,
    /// Of the parts that other expressions use too.
    shared: Counts,
    tree: String,
}

impl Remark {
    /// The parts of the message, each with its key in YAML.
    fn arguments(&self) -> Vec<(&'static str, String)> {
        let Self { own, shared, .. } = self;
        let text = |text: &str| ("String", text.to_owned());
        let count = |key, number: u64, unit| [(key, number.to_string()), text(unit)];
        let mut parts = vec![text("Lowered with ")];
        parts.extend(count("NumStores", own.stores, " stores, "));
        parts.extend(count("NumLoads", own.loads, " loads, "));
        parts.extend(count("NumComputeOps", own.compute, " compute ops, "));
        parts.extend(count("NumExposedTransposes", own.transposes, " exposed transposes"));
        if shared.stores + shared.loads + shared.compute > 0 {
            parts.push(text(",\nadditionally "));
            parts.extend(count("NumStores", shared.stores, " stores, "));
            parts.extend(count("NumLoads", shared.loads, " loads, "));
            parts.extend(count("NumFPOps", shared.compute, " compute ops"));
            parts.push(text(" are shared with other expressions"));
        }
        parts.push(text(&format!("\n{}", self.tree)));
        parts
    }
}

impl std::fmt::Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.location {
            Some(Location { file, line, column }) => write!(f, "remark: {file}:{line}:{column}: ")?,
            None => f.write_str("remark: <unknown>:0:0: ")?,
        }
        self.arguments().iter().try_for_each(|(_, text)| f.write_str(text))
    }
}

pub struct Writer {
    metadata: DebugNodes,
    room: Room,
}

/// What is left of [`LIMIT`].
struct Room(u64);

impl Room {
    fn spend(&mut self, bytes: usize, at: Position) -> Result<()> {
        let refusal = || Error::new(at, format!("the remarks would grow past the limit of {} MiB", LIMIT >> 20));
        self.0 = self.0.checked_sub(bytes as u64).ok_or_else(refusal)?;
        Ok(())
    }
}

/// The lowered instructions that lie in one function of the source.
struct Scope<'a> {
    lowering: &'a Lowering<'a>,
    /// For each member, the roots of the expressions that it is part of.
    roots: FxHashMap<Value, Vec<Value>>,
}

impl Scope<'_> {
    fn operands(&self, value: Value) -> impl Iterator<Item = Value> {
        self.lowering.editor.args(value).filter(|arg| self.roots.contains_key(arg))
    }

    /// The root and all that it is made of, each once.
    fn expression(&self, root: Value) -> Vec<Value> {
        let mut found = vec![root];
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            found.extend(self.operands(value).filter(|&operand| seen.insert(operand)));
            next += 1;
        }
        found
    }
}

impl Writer {
    pub fn new(module: &Module) -> Self {
        Self { metadata: DebugNodes::new(module), room: Room(LIMIT) }
    }

    pub fn describe(&mut self, lowering: &Lowering) -> Result<Vec<Remark>> {
        let module = &*lowering.context.module;
        let symbol = &module[module.functions[lowering.context.index].symbol];
        let has_debug_info = symbol.details().metadata.iter().any(|(kind, _)| &**kind == "dbg");
        let mut groups: Vec<Vec<(Value, Option<Location>)>> = Vec::new();
        let mut numbers = FxHashMap::default();
        for &value in &lowering.order {
            let mut frames = self.metadata.frames(&lowering.editor[value]);
            if !has_debug_info {
                frames = vec![("", frames.into_iter().next().and_then(|frame| frame.1))];
            }
            for (subprogram, location) in frames {
                let number = *numbers.entry(subprogram).or_insert(groups.len());
                groups.resize(groups.len().max(number + 1), Vec::new());
                if groups[number].last().is_none_or(|last| last.0 != value) {
                    groups[number].push((value, location));
                }
            }
        }
        let mut remarks = Vec::new();
        for members in groups {
            self.describe_scope(lowering, &symbol.name, members, &mut remarks)?;
        }
        Ok(remarks)
    }

    fn describe_scope(
        &mut self,
        lowering: &Lowering,
        function: &str,
        mut members: Vec<(Value, Option<Location>)>,
        remarks: &mut Vec<Remark>,
    ) -> Result<()> {
        let mut scope = Scope { lowering, roots: members.iter().map(|member| (member.0, Vec::new())).collect() };
        let used: FxHashSet<Value> = members.iter().flat_map(|member| scope.operands(member.0)).collect();
        members.retain(|member| !used.contains(&member.0));
        for &(root, _) in &members {
            let expression = scope.expression(root);
            // Each part will take at least this much text.
            self.room.spend(4 * expression.len(), lowering.editor[root].at)?;
            expression.into_iter().for_each(|value| scope.roots.entry(value).or_default().push(root));
        }
        for (root, location) in members {
            let [mut own, mut shared] = [Counts::default(); 2];
            for value in scope.expression(root) {
                let sum = if scope.roots[&value].len() == 1 { &mut own } else { &mut shared };
                let counts = lowering.lowered[&value].counts;
                sum.stores += counts.stores;
                sum.loads += counts.loads;
                sum.compute += counts.compute;
                sum.transposes += counts.transposes;
            }
            let tree = tree::write(&scope, root, &self.metadata, &mut self.room)?;
            remarks.push(Remark { function: function.to_owned(), location, own, shared, tree });
        }
        Ok(())
    }
}

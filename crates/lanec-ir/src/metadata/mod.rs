//! Metadata. It is kept as text, which the printer passes on, and parsed once, when a pass first asks what it says.
//!
//! Every answer is a permission, so a node of an unexpected form counts as absent.

mod aliasing;

use crate::Inst;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// The number of a node, such as 7 for `!7`.
pub type NodeId = u32;

/// A member of a tuple, such as `!{!"name", !4, i64 0}`.
#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Node(NodeId),
    Text(Box<str>),
    /// Sign-extended.
    Number(i64),
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// Each definition's name or number, without `!`, and its text.
    definitions: Vec<(Box<str>, Box<str>)>,
    /// One more than the highest number.
    next_id: NodeId,
    tuples: OnceLock<FxHashMap<NodeId, Box<[Field]>>>,
}

/// What `!llvm.loop` on a loop's latch asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopHints {
    /// `vectorize.enable`. A width of one also says no.
    pub vectorize: Option<bool>,
    pub width: Option<u32>,
    pub interleave: Option<u32>,
    /// `isvectorized`: another compiler has been here.
    pub is_vectorized: bool,
    /// `unroll.enable`, `unroll.full` or `unroll.disable`.
    pub unroll: Option<bool>,
    pub unroll_count: Option<u32>,
    pub must_progress: bool,
    /// Accesses in these groups don't depend on each other across iterations.
    pub parallel_groups: Vec<NodeId>,
}

impl Field {
    fn parse(text: &str) -> Self {
        let text = text.trim();
        if let Some(quoted) = text.strip_prefix("!\"") {
            return Self::Text(quoted.trim_end_matches('"').into());
        }
        match (node_id(text), text.split_once(' ').map(|(_, value)| value.trim())) {
            (Some(id), _) => Self::Node(id),
            (_, Some("true")) => Self::Number(1),
            (_, Some("false")) => Self::Number(0),
            (_, value) => value.and_then(|value| value.parse().ok()).map_or(Self::Other, Self::Number),
        }
    }

    pub fn node(&self) -> Option<NodeId> {
        if let Self::Node(id) = self { Some(*id) } else { None }
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

fn node_id(text: &str) -> Option<NodeId> {
    text.strip_prefix('!')?.parse().ok()
}

fn parse_tuple(text: &str) -> Option<Box<[Field]>> {
    let inside = text.trim_start_matches("distinct").trim_start().strip_prefix("!{")?.strip_suffix('}')?;
    let (mut depth, mut is_quoted) = (0u32, false);
    let ends_field = |c: char| {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' | '{' | '[' | '<' if !is_quoted => depth += 1,
            ')' | '}' | ']' | '>' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0 && !is_quoted
    };
    Some(inside.split(ends_field).filter(|field| !field.trim().is_empty()).map(Field::parse).collect())
}

impl Metadata {
    /// Defines a node or a named list. The name has no `!`.
    pub fn push(&mut self, (name, text): (Box<str>, Box<str>)) {
        if let Ok(id) = name.parse::<NodeId>() {
            self.next_id = self.next_id.max(id.saturating_add(1));
        }
        self.definitions.push((name, text));
        self.tuples.take();
    }

    /// Defines a new node, whose text may refer to its own number.
    pub fn add(&mut self, text: impl FnOnce(NodeId) -> String) -> NodeId {
        let id = self.next_id;
        self.push((id.to_string().into(), text(id).into()));
        id
    }

    /// A node to attach as `llvm.access.group` to accesses.
    pub fn add_access_group(&mut self) -> NodeId {
        self.add(|_| "distinct !{}".into())
    }

    /// A node to attach as `llvm.loop` to the latch of a loop whose accesses in `group` are independent.
    pub fn add_parallel_loop(&mut self, group: NodeId) -> NodeId {
        let hint = self.add(|_| format!("!{{!\"llvm.loop.parallel_accesses\", !{group}}}"));
        self.add(|own| format!("distinct !{{!{own}, !{hint}}}"))
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Box<str>, Box<str>)> {
        self.definitions.iter()
    }

    /// Empty for a node that is no tuple.
    pub fn fields(&self, id: NodeId) -> &[Field] {
        let parse = |(name, text): &(Box<str>, Box<str>)| Some((name.parse().ok()?, parse_tuple(text)?));
        let tuples = self.tuples.get_or_init(|| self.definitions.iter().filter_map(parse).collect());
        tuples.get(&id).map_or(&[], |fields| fields)
    }

    fn attached(&self, inst: &Inst, kind: &str) -> &[Field] {
        inst.attachment(kind).map_or(&[], |id| self.fields(id))
    }

    /// The name and the value of each entry of `!llvm.module.flags`.
    pub fn module_flags(&self) -> Vec<(&str, &Field)> {
        let lists = self.iter().filter(|(name, _)| &**name == "llvm.module.flags");
        let entries = lists.flat_map(|(_, text)| parse_tuple(text).unwrap_or_default());
        let flag = |entry: Field| match self.fields(entry.node()?) {
            [_, Field::Text(name), value] => Some((&**name, value)),
            _ => None,
        };
        entries.filter_map(flag).collect()
    }

    /// The number in a module flag, such as `cf-protection-branch`.
    pub fn module_flag(&self, name: &str) -> Option<i64> {
        self.module_flags().into_iter().find(|flag| flag.0 == name)?.1.number()
    }

    /// `!prof`: a weight for each successor of a branch or a switch, or each side of a select.
    pub fn branch_weights(&self, inst: &Inst) -> Option<Vec<u32>> {
        let (kind, weights) = self.attached(inst, "prof").split_first()?;
        let weights = weights.iter().filter_map(Field::number).map(|weight| weight as u32);
        (kind.text()? == "branch_weights").then(|| weights.collect())
    }

    /// `!range`, if it is one interval: the first value and the one after the last, sign-extended. It may wrap.
    pub fn range(&self, inst: &Inst) -> Option<(i64, i64)> {
        if let [Field::Number(first), Field::Number(end)] = self.attached(inst, "range") {
            return Some((*first, *end));
        }
        None
    }

    /// `latch` is the branch that ends an iteration.
    pub fn loop_hints(&self, latch: &Inst) -> LoopHints {
        let mut hints = LoopHints::default();
        for id in self.attached(latch, "llvm.loop").iter().filter_map(Field::node) {
            let [Field::Text(name), values @ ..] = self.fields(id) else { continue };
            let number = values.first().and_then(Field::number).and_then(|number| u32::try_from(number).ok());
            match name.strip_prefix("llvm.loop.").unwrap_or_default() {
                "vectorize.enable" => hints.vectorize = Some(number != Some(0)),
                "vectorize.disable" => hints.vectorize = Some(false),
                "vectorize.width" => hints.width = number,
                "interleave.count" => hints.interleave = number,
                "isvectorized" => hints.is_vectorized = number != Some(0),
                "unroll.enable" | "unroll.full" => hints.unroll = Some(true),
                "unroll.disable" => hints.unroll = Some(false),
                "unroll.count" => hints.unroll_count = number,
                "mustprogress" => hints.must_progress = true,
                "parallel_accesses" => hints.parallel_groups.extend(values.iter().filter_map(Field::node)),
                _ => {}
            }
        }
        if hints.width == Some(1) {
            hints.vectorize = Some(false);
        }
        hints
    }

    /// Whether `!llvm.access.group` puts the access in one of these groups.
    pub fn is_in_groups(&self, access: &Inst, groups: &[NodeId]) -> bool {
        access.attachment("llvm.access.group").is_some_and(|id| {
            self.fields(id).iter().filter_map(Field::node).chain([id]).any(|group| groups.contains(&group))
        })
    }
}

impl Inst {
    /// The numbered node that is attached as this kind, such as `tbaa`.
    pub fn attachment(&self, kind: &str) -> Option<NodeId> {
        node_id(&self.notes.as_ref()?.metadata.iter().find(|(own, _)| &**own == kind)?.1)
    }

    pub fn attach(&mut self, kind: &str, node: NodeId) {
        self.detach(kind);
        self.notes_mut().metadata.push((kind.into(), format!("!{node}").into()));
    }

    pub fn detach(&mut self, kind: &str) {
        if self.notes.as_ref().is_some_and(|notes| notes.metadata.iter().any(|(own, _)| &**own == kind)) {
            self.notes_mut().metadata.retain(|(own, _)| &**own != kind);
        }
    }
}

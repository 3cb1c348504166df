//! The little of debug information that remarks need, read from the text of its nodes.

use lanec_ir::{Inst, Module};
use rustc_hash::FxHashMap;

/// How far scopes and inlined calls are followed. Nothing has checked that they don't form a cycle.
const DEPTH: usize = 256;

#[derive(Clone, Debug)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

pub struct DebugNodes(FxHashMap<Box<str>, Box<str>>);

/// The value of `name: ...` in a node such as `!DILocation(line: 3, scope: !7)`.
fn field<'a>(node: &'a str, name: &str) -> Option<&'a str> {
    let (mut depth, mut is_quoted) = (0, false);
    let fields = node.split_once('(')?.1.strip_suffix(')')?.split(|c| {
        is_quoted ^= c == '"';
        if !is_quoted {
            depth += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
        }
        c == ',' && depth == 0 && !is_quoted
    });
    fields.filter_map(|field| field.split_once(':')).find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

impl DebugNodes {
    pub fn new(module: &Module) -> Self {
        Self(module.metadata.iter().cloned().collect())
    }

    /// The text of `!7`, or of a node that is written in place.
    fn node<'a>(&'a self, reference: &'a str) -> &'a str {
        reference.strip_prefix('!').and_then(|name| self.0.get(name)).map_or(reference, |text| text)
    }

    /// A node, and those that it leads to through this field.
    fn chain<'a>(&'a self, first: Option<&'a str>, link: &'a str) -> impl Iterator<Item = &'a str> {
        let next = move |reference: &&'a str| field(self.node(reference), link).filter(|next| *next != "null");
        std::iter::successors(first, next).take(DEPTH)
    }

    fn location(&self, node: &str) -> Option<Location> {
        let number = |name| field(node, name).and_then(|text| text.parse().ok()).unwrap_or(0);
        let file = field(self.node(field(node, "scope")?), "file").and_then(|file| field(self.node(file), "filename"));
        let file = lanec_ir::unescape(file.unwrap_or("").trim_matches('"'));
        Some(Location { file: String::from_utf8_lossy(&file).into(), line: number("line"), column: number("column") })
    }

    /// Where an instruction is, and then each call that it was inlined at, with the subprogram that holds the place.
    pub fn frames<'a>(&'a self, inst: &'a Inst) -> Vec<(&'a str, Option<Location>)> {
        let attachment = inst.notes.iter().flat_map(|notes| &notes.metadata).find(|(kind, _)| &**kind == "dbg");
        let frame = |reference| {
            let node = self.node(reference);
            let is_subprogram =
                |scope: &&str| self.node(scope).split('(').next().is_some_and(|head| head.ends_with("!DISubprogram"));
            (self.chain(field(node, "scope"), "scope").find(is_subprogram).unwrap_or(""), self.location(node))
        };
        self.chain(attachment.map(|(_, node)| &**node), "inlinedAt").map(frame).collect()
    }
}

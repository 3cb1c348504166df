//! Numbers the combinations of `!tbaa` and scopes that accesses have, so that each pair is compared only once.

use lanec_ir::{Inst, Metadata, NodeId, Op, Type};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// What an access's metadata promises. It means something only to the analysis that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag(u32);

impl Tag {
    pub const NONE: Self = Self(u32::MAX);
}

#[derive(Default)]
pub(super) struct Tags {
    numbers: RefCell<FxHashMap<[Option<NodeId>; 3], Tag>>,
    /// For each tag, an instruction that has it.
    bearers: RefCell<Vec<Inst>>,
    answers: RefCell<FxHashMap<(Tag, Tag), bool>>,
}

impl Tags {
    pub fn of(&self, access: &Inst) -> Tag {
        if access.notes.is_none() {
            return Tag::NONE;
        }
        let nodes = ["tbaa", "alias.scope", "noalias"].map(|kind| access.attachment(kind));
        if nodes == [None; 3] {
            return Tag::NONE;
        }
        *self.numbers.borrow_mut().entry(nodes).or_insert_with(|| {
            let mut bearers = self.bearers.borrow_mut();
            bearers.push(Inst { notes: access.notes.clone(), ..Inst::new(Op::Unreachable, Type::Void, &[]) });
            Tag(bearers.len() as u32 - 1)
        })
    }

    pub fn differ(&self, metadata: &Metadata, first: Tag, second: Tag) -> bool {
        if first == Tag::NONE || second == Tag::NONE || first == second {
            return false;
        }
        *self.answers.borrow_mut().entry((first, second)).or_insert_with(|| {
            let bearers = self.bearers.borrow();
            let (first, second) = (&bearers[first.0 as usize], &bearers[second.0 as usize]);
            metadata.types_differ(first, second) || metadata.scopes_differ(first, second)
        })
    }
}

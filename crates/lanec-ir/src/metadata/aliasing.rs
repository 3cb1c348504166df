//! What `!tbaa`, `!alias.scope` and `!noalias` say of two accesses.

use super::{Field, Metadata, NodeId};
use crate::Inst;

/// Bounds every walk up the tree of types, which damaged input could close into a cycle.
const MAX_TYPE_DEPTH: usize = 64;

/// An access to a scalar of type `accessed`, which lies at `offset` in an object of type `base`.
#[derive(Clone, Copy, PartialEq)]
struct Tag {
    base: NodeId,
    accessed: NodeId,
    offset: i64,
}

impl Metadata {
    /// Whether `!tbaa` says that the two never touch the same memory. This holds across iterations too.
    pub fn types_differ(&self, first: &Inst, second: &Inst) -> bool {
        let (Some(first), Some(second)) = (self.tag(first), self.tag(second)) else { return false };
        let is_shared = |ty: &NodeId| self.ancestors(second.accessed).any(|other| other == *ty);
        // Types from different trees say nothing of each other.
        let Some(common) = self.ancestors(first.accessed).find(is_shared) else { return false };
        let overlap = self.overlap_within(first, second, common).or_else(|| self.overlap_within(second, first, common));
        overlap != Some(true)
    }

    /// Whether `!alias.scope` and `!noalias` keep the two apart. Where a `llvm.experimental.noalias.scope.decl`
    /// declares the scope, this holds only between one run of that declaration and the next.
    pub fn scopes_differ(&self, first: &Inst, second: &Inst) -> bool {
        self.is_excluded(first, second) || self.is_excluded(second, first)
    }

    /// Whether, in some domain, all the scopes of `inside` are among those that `outside` stays clear of.
    fn is_excluded(&self, inside: &Inst, outside: &Inst) -> bool {
        let scopes = self.attached(inside, "alias.scope");
        let avoided = self.attached(outside, "noalias");
        let domain = |scope: &Field| self.fields(scope.node()?).get(1)?.node();
        scopes.iter().all(|scope| domain(scope).is_some())
            && scopes.iter().any(|scope| {
                scopes.iter().filter(|other| domain(other) == domain(scope)).all(|other| avoided.contains(other))
            })
    }

    fn tag(&self, access: &Inst) -> Option<Tag> {
        let &[Field::Node(base), Field::Node(accessed), Field::Number(offset), ..] = self.attached(access, "tbaa")
        else {
            return None;
        };
        // In the sized form of these nodes, which is not read here, a type starts with its parent and not its name.
        self.fields(base).first()?.text().map(|_| Tag { base, accessed, offset })
    }

    /// A scalar type, and then each more general one.
    fn ancestors(&self, ty: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(ty), |&ty| self.fields(ty).get(1)?.node()).take(MAX_TYPE_DEPTH)
    }

    /// If the object that `inner` reaches can be part of what `outer` reaches, whether the two can overlap.
    fn overlap_within(&self, outer: Tag, inner: Tag, common: NodeId) -> Option<bool> {
        if outer.base == common && outer.accessed == common {
            return Some(true);
        }
        let (mut ty, mut offset) = (outer.base, outer.offset);
        for _ in 0..MAX_TYPE_DEPTH {
            if ty == inner.base {
                return Some(offset == inner.offset || ty == outer.accessed || inner.base == inner.accessed);
            }
            let start = |member: &[Field]| member.get(1).and_then(Field::number).unwrap_or(0);
            let member = self.fields(ty).get(1..)?.chunks(2).rfind(|member| start(member) <= offset)?;
            let Some(member_type) = member[0].node() else { break };
            (ty, offset) = (member_type, offset.wrapping_sub(start(member)));
        }
        Some(true)
    }
}

//! Replaces the contents of buffers all at once: updated arguments, or a loop's state.
//!
//! Each new value goes to a temporary and is copied last. Where nothing reads the old contents any more by the time
//! that the new are computed, they go straight to their place.

use super::build::Builder;
use super::expression::Draft;
use super::{Access, BufferId, Formula, Stage, Storage, Work};
use crate::Node;

impl Builder<'_> {
    pub(super) fn write_back(&mut self, scope: Option<usize>, changes: &[(BufferId, Node)]) {
        let mut copies = Vec::new();
        for &(target, value) in changes {
            let source = match self.stored[value.index()] {
                Some(source) if source == target => continue,
                Some(source) if changes.iter().all(|&(other, _)| other != source) => source,
                _ => self.fill(scope, value, None),
            };
            copies.push((source, target));
        }
        let is_shared = |source| copies.iter().filter(|&&(other, _)| other == source).count() > 1;
        for &(source, target) in &copies {
            let is_own = matches!(self.program[source].storage, Storage::Temporary(_)) && !is_shared(source);
            if !(is_own && redirect(self.list(scope), source, target)) {
                self.copy(scope, source, target);
            }
        }
    }

    fn copy(&mut self, scope: Option<usize>, source: BufferId, target: BufferId) {
        let mut draft = Draft::default();
        let buffer = self.program[source].clone();
        let index = self.program.visit(&buffer.shape, &mut draft.vars);
        let value = draft.push(Formula::Load(Access { buffer: source, index: index.clone() }), buffer.dtype);
        self.push(scope, draft.finish(Work::Assign { target: Access { buffer: target, index }, value }));
    }
}

/// Makes the stages use `target` in place of `source`, if they compute `source` and that is safe.
fn redirect(stages: &mut [Stage], source: BufferId, target: BufferId) -> bool {
    let Some(first) = stages.iter().position(|stage| stage.touches(source)) else { return false };
    let writer = &stages[first];
    let is_written_here = writer.writes().iter().any(|access| access.buffer == source);
    let is_own_element =
        |read: &Access| matches!(&writer.work, Work::Assign { target: written, .. } if written.index == read.index);
    let reads_in_place = writer.reads().filter(|read| read.buffer == target).all(is_own_element);
    let writes_target = writer.writes().iter().any(|access| access.buffer == target);
    if !is_written_here || !reads_in_place || writes_target || stages[first + 1..].iter().any(|x| x.touches(target)) {
        return false;
    }
    for stage in &mut stages[first..] {
        stage.for_each_access(&mut |access| {
            if access.buffer == source {
                access.buffer = target;
            }
        });
    }
    true
}

//! Storage that one compilation leaves for the next one on its thread.

use crate::backend::{Backend, MakeBackend};
use lanec_target::Target;
use std::cell::Cell;

/// After a function with more values than this, the storage is freed.
const MAX_KEPT_VALUES: usize = 20_000;

/// It holds no facts about any program, so code never depends on what was compiled before.
#[derive(Default)]
pub(crate) struct Context {
    backend: Option<(Target, Box<dyn Backend>)>,
    /// The size of the largest function so far.
    pub most_values: usize,
}

thread_local! {
    static SPARE: Cell<Option<Context>> = const { Cell::new(None) };
}

impl Context {
    /// Lends the thread's context to `work`. One that saw a failure or a panic is not used again.
    pub fn with<T, E>(work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let mut context = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = work(&mut context)?;
        if context.most_values <= MAX_KEPT_VALUES {
            // This fails only while the thread is ending.
            let _ = SPARE.try_with(|spare| spare.set(Some(context)));
        }
        Ok(result)
    }

    pub fn backend(&mut self, target: Target, make: MakeBackend) -> &mut dyn Backend {
        self.backend.take_if(|(own, _)| *own != target);
        &mut *self.backend.get_or_insert_with(|| (target, make(target))).1
    }
}

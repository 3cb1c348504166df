//! The part of a stack frame that is the same on every target: outgoing arguments, then slots.

/// The back end saves registers above it, aligns and probes the stack, and describes all that to the unwinder.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// Each slot's distance above the stack pointer: the function's own slots, then the spills.
    pub offsets: Vec<u32>,
    /// A multiple of 16.
    pub bytes: u32,
    /// What the stack pointer must be aligned to; at least 16.
    pub align: u32,
    /// For each register class, a bit for each register that is written.
    pub written: [u32; 3],
    pub has_calls: bool,
}

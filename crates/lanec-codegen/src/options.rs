//! What a function's attributes and its module's flags ask of a back end, beyond the instructions.

use lanec_lir::SymbolId;

#[derive(Clone, Copy, Debug, Default)]
pub struct FrameOptions<'a> {
    /// Present if assembly is wanted too: what the function's labels begin with.
    pub label_prefix: Option<&'a str>,
    pub frame_pointer: When,
    /// Whether the frame pointer's register must keep its value in a function that sets up no frame of its own.
    pub keeps_pointer_register: bool,
    /// When AArch64 signs the return address.
    pub signs_return: When,
    /// Whether the places that indirect jumps may reach get `endbr64` or `bti`.
    pub marks_targets: bool,
    /// Whether the memory below the stack pointer is not the function's to use, even where the system allows it.
    pub avoids_red_zone: bool,
    pub avoids_tail_calls: bool,
    /// If the function aligns the stack itself, without trust in its caller, the least alignment that it needs.
    pub realigns_stack: Option<u32>,
    pub canary: Option<Canary>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum When {
    #[default]
    Never,
    /// Only in a function that makes calls.
    NonLeaf,
    Always,
}

impl When {
    pub fn holds(self, has_calls: bool) -> bool {
        self == Self::Always || (self == Self::NonLeaf && has_calls)
    }
}

/// A secret that lies between a function's variables and its saved registers, and is checked before it returns.
#[derive(Clone, Copy, Debug)]
pub struct Canary {
    pub source: CanarySource,
    /// Called with the damaged value as its argument. It doesn't return.
    pub on_damage: SymbolId,
}

#[derive(Clone, Copy, Debug)]
pub enum CanarySource {
    Global(SymbolId),
    /// At this offset in the segment that x86's `fs` selects.
    Thread(i32),
}

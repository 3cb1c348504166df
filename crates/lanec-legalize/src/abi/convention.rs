//! The calling conventions, as one table, and how a function comes by its own.

use lanec_ir::Attributes;
use lanec_lir::Preserved;
use lanec_target::{Arch, Features, System, Target};

/// How the arguments after a variadic function's fixed ones travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variadic {
    LikeFixed,
    /// Like the fixed ones, with the number of vector registers in `al`. No vector over 16 bytes takes a register.
    Counted,
    /// A float in a vector register is also in the general register of its position.
    Mirrored,
    /// On the stack, each in at least eight bytes.
    OnStack,
}

pub struct Rules {
    pub int_arguments: &'static [u8],
    pub vector_arguments: u32,
    pub int_results: &'static [u8],
    pub vector_results: u8,
    /// The register for the address of a result in memory. Without one, that is the first argument and a result.
    pub result_address: Option<u8>,
    /// Whether the nth argument takes the nth register of its class, and leaves the other class's unused.
    pub is_positional: bool,
    /// Whether vectors and `byval` arguments travel as the address of a copy.
    pub passes_copies: bool,
    /// Whether an integer of several words starts at an even register.
    pub pairs_are_even: bool,
    /// The stack that the caller leaves for the callee, below the arguments.
    pub shadow_bytes: u32,
    /// The least that an argument takes on the stack.
    pub least_stack_bytes: u32,
    pub variadic: Variadic,
    pub preserved: Preserved,
}

const SYSTEM_V: Rules = Rules {
    // rdi, rsi, rdx, rcx, r8, r9
    int_arguments: &[7, 6, 2, 1, 8, 9],
    vector_arguments: 8,
    // rax, rdx, rcx
    int_results: &[0, 2, 1],
    vector_results: 4,
    result_address: None,
    is_positional: false,
    passes_copies: false,
    pairs_are_even: false,
    shadow_bytes: 0,
    least_stack_bytes: 8,
    variadic: Variadic::Counted,
    // rbx, rbp, r12 to r15
    preserved: Preserved { ints: 0xF028, vectors: 0, vector_bytes: 0 },
};

const MICROSOFT_X64: Rules = Rules {
    // rcx, rdx, r8, r9
    int_arguments: &[1, 2, 8, 9],
    vector_arguments: 4,
    is_positional: true,
    passes_copies: true,
    shadow_bytes: 32,
    variadic: Variadic::Mirrored,
    // Also rsi and rdi, and xmm6 to xmm15.
    preserved: Preserved { ints: 0xF0E8, vectors: 0xFFC0, vector_bytes: 16 },
    ..SYSTEM_V
};

const AAPCS64: Rules = Rules {
    int_arguments: &[0, 1, 2, 3, 4, 5, 6, 7],
    vector_arguments: 8,
    int_results: &[0, 1, 2, 3, 4, 5, 6, 7],
    vector_results: 8,
    result_address: Some(8),
    is_positional: false,
    passes_copies: false,
    pairs_are_even: true,
    shadow_bytes: 0,
    least_stack_bytes: 8,
    variadic: Variadic::LikeFixed,
    // x19 to x28, and the low halves of v8 to v15.
    preserved: Preserved { ints: 0x1FF8_0000, vectors: 0xFF00, vector_bytes: 8 },
};

const APPLE_ARM64: Rules =
    Rules { pairs_are_even: false, least_stack_bytes: 1, variadic: Variadic::OnStack, ..AAPCS64 };

/// All that the passing of values depends on, at one function or call.
#[derive(Clone, Copy)]
pub struct Convention {
    pub rules: &'static Rules,
    pub arch: Arch,
    /// The widest vector that takes one register.
    pub vector_bytes: u32,
    pub has_masks: bool,
}

impl Convention {
    /// The system's own convention, in a function with these attributes.
    pub fn of(target: &Target, attributes: &Attributes) -> Self {
        let rules = match target.arch {
            Arch::X86 if target.system.is_windows() => &MICROSOFT_X64,
            Arch::X86 => &SYSTEM_V,
            Arch::AArch64 if target.system == System::MacOs => &APPLE_ARM64,
            Arch::AArch64 => &AAPCS64,
        };
        let declared = target.argument_bytes;
        let has_masks = declared == 64;
        let width = |name| attributes.text(name).and_then(|bits| bits.parse::<u32>().ok());
        // LLVM leaves 512-bit registers alone where it prefers shorter ones and the function says that it needs none.
        let avoids_512_bits = has_masks
            && width("min-legal-vector-width").is_some_and(|bits| bits <= 256)
            && width("prefer-vector-width").map_or(target.tuning.prefers_256_bits, |bits| bits < 512);
        Self { rules, arch: target.arch, vector_bytes: if avoids_512_bits { 32 } else { declared }, has_masks }
            .within(target)
    }

    /// The nearest convention that code for `target` can follow.
    pub fn within(self, target: &Target) -> Self {
        let vector_bytes = self.vector_bytes.min(target.vector_bytes());
        Self { vector_bytes, has_masks: self.has_masks && target.has(Features::AVX512), ..self }
    }

    /// The convention that the IR calls `name`, if lanec has it. `self` is the system's own.
    pub fn named(self, name: Option<&str>) -> Option<Self> {
        let rules = match (name, self.arch) {
            (None | Some("ccc" | "fastcc"), _) => self.rules,
            (Some("win64cc" | "x86_64_win64cc"), Arch::X86) => &MICROSOFT_X64,
            (Some("x86_64_sysvcc"), Arch::X86) => &SYSTEM_V,
            _ => return None,
        };
        Some(Self { rules, ..self })
    }
}

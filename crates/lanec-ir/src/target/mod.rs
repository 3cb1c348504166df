//! The intrinsics of one architecture, as values. Their names are parsed here and nowhere else.
//!
//! A value says which operation is meant. The types of the call give its width and its lanes, and whoever runs or
//! lowers it checks them.

mod neon;
mod x86;
mod x86_fma;

pub use neon::{NeonOp, NeonTransfer, TransferForm};
pub use x86::X86Op;
pub use x86_fma::{FmaMasking, X86Fma};

use crate::Traits;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetIntrinsic {
    pub operation: TargetOp,
    /// In full, for the printer and for messages.
    pub name: Box<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TargetOp {
    X86 { op: X86Op, is_avx512: bool },
    X86Fma(X86Fma),
    Neon(NeonOp),
    NeonTransfer(NeonTransfer),
}

impl TargetIntrinsic {
    /// `None` unless lanec knows this `llvm.x86.*` or `llvm.aarch64.*` name.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self { operation: TargetOp::named(name)?, name: name.into() })
    }
}

impl TargetOp {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("llvm.x86.") {
            Some(name) => X86Fma::named(name).map(Self::X86Fma).or_else(|| x86::named(name)),
            None => neon::named(name.strip_prefix("llvm.aarch64.")?),
        }
    }

    pub fn is_x86(self) -> bool {
        matches!(self, Self::X86 { .. } | Self::X86Fma(_))
    }

    pub fn traits(self) -> Traits {
        match self {
            Self::X86 { op, .. } => op.traits(),
            Self::Neon(op) => op.traits(),
            Self::X86Fma(_) => Traits::empty(),
            Self::NeonTransfer(NeonTransfer { is_store: true, .. }) => Traits::STORES,
            Self::NeonTransfer(_) => Traits::LOADS,
        }
    }
}

/// Declares an enum from groups of variants that share their traits. A variant may have several keys.
macro_rules! operations {
    ($(#[$doc:meta])* $name:ident { $($traits:expr => { $($variant:ident = $($key:literal)|+,)* })* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($($variant,)*)* }

        impl $name {
            fn from_key(key: &str) -> Option<Self> {
                match key { $($($($key)|+ => Some(Self::$variant),)*)* _ => None }
            }

            pub(super) fn traits(self) -> Traits {
                match self { $($(Self::$variant)|* => $traits,)* }
            }
        }
    };
}
use operations;

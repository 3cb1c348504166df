//! LLVM IR in memory and as text. Internal to lanec.
//!
//! Everything lives in arenas behind `u32` handles. A [`Body`] owns its constants, and a [`Type`] spells out
//! scalars and vectors, so a pass needs only `&mut Body` and, for aggregates and symbols, `&Module`.

mod atomic;
mod attributes;
mod barrier;
pub mod bits;
mod body;
mod builder;
pub mod cfg;
mod constant;
mod error;
mod flags;
mod float;
mod inst;
mod intrinsic;
pub mod limits;
mod linking;
mod metadata;
mod module;
mod notes;
mod opcodes;
mod printer;
mod properties;
mod reader;
mod target;
mod types;
mod verifier;

pub use atomic::{Atomic, Ordering, RmwOp};
pub use attributes::{Attribute, Attributes, MemoryEffects, Reach, Signature};
pub use barrier::Barrier;
pub use body::{Block, BlockData, Body, Value};
pub use builder::Builder;
pub use constant::{Constant, ConstantExpr};
pub use error::{Error, Position, Result};
pub use flags::Flags;
pub use inst::{Access, Callee, Inst, Op, Other, argument_list};
pub use intrinsic::Intrinsic;
pub use linking::{ComdatKind, Dll};
pub use metadata::{Field, LoopHints, Metadata, NodeId};
pub use module::{Definition, Details, Function, Global, Linkage, Module, Symbol, SymbolId, Visibility};
pub use notes::{CallSite, DebugRecord, Notes};
pub use opcodes::{BinaryOp, CastOp, Clause, FloatPredicate, IntPredicate};
pub use printer::{print, print_function};
pub use properties::{Class, Properties, Traits};
pub use reader::{cursor::unescape, parse};
pub use target::{FmaMasking, NeonOp, NeonTransfer, TargetIntrinsic, TargetOp, TransferForm, X86Fma, X86Op};
pub use types::{Compound, CompoundId, Scalar, Type, Types};
pub use verifier::{verify, verify_function};

/// Declares a `u32` index into an arena.
#[macro_export]
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

/// Declares an enum whose variants each have one spelling in IR text.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$note])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use spelled;

//! Why a loop stays scalar, in words that say what its author could change.

use crate::facts::Facts;
use lanec_ir::{Callee, Op, Position, Value};
use lanec_loops::{Conflict, LoopId};

const PACKED: &str = "packed: one trip at a time, in which like operations share a vector";

#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    Forbidden,
    AlreadyVectorized,
    Rare,
    Tangled,
    TooLarge,
    Uncounted,
    /// The branch by which it leaves.
    EarlyExit(Value),
    Instruction(Value),
    /// A value on the way from one trip to the next.
    Carried(Value),
    Conflict(Conflict),
    /// A step of a sum or a product that may not be reordered.
    Ordered(Value),
    Unprofitable,
    /// Each trip does better as vector code of its own.
    Packed,
    /// A loop around it goes across the lanes.
    Outer(LoopId),
    /// Loops inside it do.
    Inner,
}

impl Refusal {
    pub fn describe(self, facts: &Facts) -> String {
        let why: String = match self {
            Self::Forbidden => "its `llvm.loop` metadata forbids vectors".into(),
            Self::AlreadyVectorized => "its `llvm.loop` metadata says that it is vectorised already".into(),
            Self::Rare => "this copy runs only if a loop inside the nest has no trips".into(),
            Self::Tangled => "it has a way in or out that is no plain branch; avoid jumps across loops".into(),
            Self::TooLarge => "it has too many instructions or accesses to analyse; split it".into(),
            Self::Uncounted => "its number of trips isn't known when it starts; count up to a fixed bound".into(),
            Self::EarlyExit(_) => {
                "it may leave early, and does more than search; find the end in a loop of its own".into()
            }
            Self::Instruction(inst) => match facts.body[inst].op {
                Op::Call(Callee::Symbol(callee)) => format!(
                    "it calls `{}`; let that be inlined or, for a math function, compile with `-fno-math-errno`",
                    facts.module[callee].name
                ),
                Op::Intrinsic(intrinsic) => {
                    format!("`llvm.{}` has no form for lanes; move it out of the loop", intrinsic.name())
                }
                ref op => {
                    format!("a `{}` in it is volatile, or has no form for lanes; move it out of the loop", op.name())
                }
            },
            Self::Packed => return PACKED.into(),
            Self::Carried(value) if facts.body[value].ty.is_vector() => return PACKED.into(),
            Self::Carried(_) => {
                "each trip needs a result of the one before; put a loop over independent data around it".into()
            }
            Self::Conflict(Conflict { is_one_array: true, .. }) => {
                "a store may touch what another trip reads or writes; write the results to another array".into()
            }
            Self::Conflict(_) => {
                "a store may touch what another trip reads or writes; if it can't, say so with `restrict` or `noalias`"
                    .into()
            }
            Self::Ordered(_) => {
                "its floats must be taken in order; `reassoc` (`-fassociative-math`) would free them".into()
            }
            Self::Unprofitable => {
                "vectors would be no faster; keep the data of neighbouring trips next to each other".into()
            }
            Self::Outer(_) => "it runs for all the lanes of a loop around it".into(),
            Self::Inner => "loops inside it go across the lanes instead".into(),
        };
        format!("scalar: {why}")
    }

    /// What it is about.
    pub fn places(self, facts: &Facts) -> Vec<Position> {
        let values = match self {
            Self::EarlyExit(value) | Self::Instruction(value) | Self::Carried(value) | Self::Ordered(value) => {
                vec![value]
            }
            Self::Conflict(Conflict { write, other, .. }) => vec![write, other],
            Self::Outer(id) => return vec![facts.place(id)],
            _ => Vec::new(),
        };
        values.into_iter().map(|value| facts.body[value].at).filter(|&at| at != Position::NONE).collect()
    }
}

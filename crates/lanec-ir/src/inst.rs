//! Instructions.

use crate::{
    Atomic, Barrier, BinaryOp, Block, CallSite, CastOp, Clause, Constant, Flags, FloatPredicate, IntPredicate,
    Intrinsic, Notes, Ordering, Position, RmwOp, Signature, SymbolId, TargetIntrinsic, Type, Value,
};
use smallvec::SmallVec;
use std::sync::Arc;

/// How a load or a store reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// In bytes; `None` where the text gives none, which means the type's own.
    pub align: Option<u32>,
    pub volatile: bool,
}

impl Access {
    pub fn aligned(align: u32) -> Self {
        Self { align: Some(align), volatile: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Symbol(SymbolId),
    /// The function's address follows the arguments in [`Inst::args`].
    Indirect,
}

/// What an instruction does. Each comment lists its [`Inst::args`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// In no block. A body's first values are its parameters, in order.
    Param(u32),
    /// In no block. Equal constants need not be one value.
    Constant(Constant),
    /// left, right
    Binary(BinaryOp),
    /// operand
    FNeg,
    /// operand
    Freeze,
    /// operand
    Cast(CastOp),
    /// left, right
    ICmp(IntPredicate),
    /// left, right
    FCmp(FloatPredicate),
    /// condition, if true, if false
    Select,
    /// vector, index
    ExtractElement,
    /// vector, scalar, index
    InsertElement,
    /// first, second. A poison lane is -1.
    Shuffle(Box<[i32]>),
    /// the scalar for every lane. It is printed as an `insertelement` and a `shufflevector`.
    Splat,
    /// aggregate
    ExtractValue(Box<[u32]>),
    /// aggregate, member
    InsertValue(Box<[u32]>),
    /// the count, or nothing for one
    Alloca {
        allocated: Type,
        align: Option<u32>,
    },
    /// address
    Load(Access),
    /// value, address
    Store(Access),
    /// address
    AtomicLoad(Atomic),
    /// value, address
    AtomicStore(Atomic),
    /// address, operand. Gives the old value.
    AtomicRmw(RmwOp, Atomic),
    /// address, expected, new. Gives a struct of the old value and whether it was replaced.
    CmpXchg {
        atomic: Atomic,
        failure: Ordering,
        is_weak: bool,
    },
    Fence(Atomic),
    /// base, indices
    Gep(Type),
    /// one value for each of these predecessors
    Phi(Vec<Block>),
    /// arguments. [`Notes::call`] is always present. An intrinsic that lanec doesn't know is a call of its declaration.
    Call(Callee),
    /// arguments, as LLVM 22 has them. It needs no declaration: the printer adds any that is missing.
    Intrinsic(Intrinsic),
    /// arguments, whose types the verifier doesn't check. Like [`Op::Intrinsic`], it needs no declaration.
    Target(Box<TargetIntrinsic>),
    /// inputs
    Barrier(Box<Barrier>),
    /// a constant for each clause. It comes first in its block, after any phis.
    LandingPad {
        is_cleanup: bool,
        clauses: Box<[Clause]>,
    },
    /// As [`Op::Call`], but it ends its block. It goes on to the first block, on whose edge alone its result exists,
    /// or unwinds to the second.
    Invoke(Callee, [Block; 2]),
    /// what a landing pad gave
    Resume,
    Jump(Block),
    /// condition. The first block is taken if it holds.
    Branch([Block; 2]),
    /// selector, then a constant for each block but the first, which is the default
    Switch(Vec<Block>),
    /// the value, or nothing
    Return,
    Unreachable,
    /// What lanec reads and prints but can't run, such as `callbr` or `catchswitch`.
    Other(Box<Other>),
}

/// An instruction that is only passed through. It counts as reading and writing all memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Other {
    /// An opcode, or a phrase that says what is unusual about an instruction that lanec otherwise knows.
    pub construct: &'static str,
    /// Its text, with a marker in place of each argument and successor.
    pub template: Box<str>,
    pub successors: Vec<Block>,
    pub is_terminator: bool,
}

impl std::fmt::Display for Other {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.construct.contains(' ') { f.write_str(self.construct) } else { write!(f, "`{}`", self.construct) }
    }
}

impl Other {
    /// In a template, this stands for the next argument, without its type.
    pub const VALUE: char = '\u{1}';
    /// In a template, this stands for the next successor.
    pub const BLOCK: char = '\u{2}';
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub args: SmallVec<[Value; 4]>,
    pub at: Position,
    /// Shared between copies. [`Inst::notes_mut`] changes them.
    pub notes: Option<Arc<Notes>>,
}

/// As `SmallVec::from_slice`, whose call of `memcpy` costs more than the rest of making an instruction.
#[inline]
pub fn argument_list<T: Copy>(args: &[T]) -> SmallVec<[T; 4]> {
    match *args {
        [] => SmallVec::new(),
        [a] => SmallVec::from_buf_and_len([a; 4], 1),
        [a, b] => SmallVec::from_buf_and_len([a, b, b, b], 2),
        [a, b, c] => SmallVec::from_buf_and_len([a, b, c, c], 3),
        _ => SmallVec::from_slice(args),
    }
}

impl Inst {
    #[inline]
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Self { op, ty, flags: Flags::empty(), args: argument_list(args), at: Position::NONE, notes: None }
    }

    pub fn notes_mut(&mut self) -> &mut Notes {
        Arc::make_mut(self.notes.get_or_insert_default())
    }

    pub fn call_site_mut(&mut self) -> Option<&mut CallSite> {
        self.call_site()?;
        self.notes_mut().call.as_deref_mut()
    }

    pub fn set_call_site(&mut self, signature: Signature) {
        self.notes_mut().call = Some(Box::new(CallSite { signature, tail: None }));
    }

    pub fn name(&self) -> Option<&str> {
        self.notes.as_ref()?.name.as_deref()
    }

    pub fn call_site(&self) -> Option<&CallSite> {
        self.notes.as_ref()?.call.as_deref()
    }

    /// The `align` attribute on an argument of a call or an intrinsic.
    pub fn argument_align(&self, index: usize) -> Option<u64> {
        self.call_site()?.signature.params.get(index)?.1.number("align")
    }
}

impl Op {
    /// The opcode in IR text.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Param(_) => "parameter",
            Self::Constant(_) => "constant",
            Self::Binary(op) => op.name(),
            Self::FNeg => "fneg",
            Self::Freeze => "freeze",
            Self::Cast(op) => op.name(),
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Select => "select",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::Shuffle(_) | Self::Splat => "shufflevector",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::AtomicLoad(_) => "load atomic",
            Self::AtomicStore(_) => "store atomic",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::CmpXchg { .. } => "cmpxchg",
            Self::Fence(_) => "fence",
            Self::LandingPad { .. } => "landingpad",
            Self::Invoke(..) => "invoke",
            Self::Resume => "resume",
            Self::Gep(_) => "getelementptr",
            Self::Phi(_) => "phi",
            Self::Call(_) | Self::Intrinsic(_) | Self::Target(_) | Self::Barrier(_) => "call",
            Self::Jump(_) | Self::Branch(_) => "br",
            Self::Switch(_) => "switch",
            Self::Return => "ret",
            Self::Unreachable => "unreachable",
            Self::Other(other) => other.construct,
        }
    }

    /// The flags that can be written on it.
    pub fn allowed_flags(&self) -> Flags {
        use BinaryOp::*;
        match self {
            Self::Binary(Add | Sub | Mul | Shl) | Self::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
            Self::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Self::Binary(Or) => Flags::DISJOINT,
            Self::Cast(CastOp::ZExt) => Flags::NNEG,
            Self::Cast(CastOp::UiToFp) => Flags::NNEG | Flags::FAST,
            Self::Cast(CastOp::SiToFp) => Flags::FAST,
            Self::ICmp(_) => Flags::SAMESIGN,
            Self::Gep(_) => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
            Self::Binary(FAdd | FSub | FMul | FDiv | FRem) | Self::Cast(CastOp::FpTrunc | CastOp::FpExt) => Flags::FAST,
            Self::FNeg | Self::FCmp(_) | Self::Select | Self::Phi(_) | Self::Call(_) | Self::Intrinsic(_) => {
                Flags::FAST
            }
            Self::Target(_) | Self::Barrier(_) => Flags::FAST,
            _ => Flags::empty(),
        }
    }

    /// Of a call or an `invoke`.
    pub fn callee(&self) -> Option<Callee> {
        if let Self::Call(callee) | Self::Invoke(callee, _) = self { Some(*callee) } else { None }
    }

    pub fn is_terminator(&self) -> bool {
        match self {
            Self::Jump(_) | Self::Branch(_) | Self::Switch(_) | Self::Return | Self::Unreachable => true,
            Self::Invoke(..) | Self::Resume => true,
            Self::Other(other) => other.is_terminator,
            _ => false,
        }
    }

    pub fn successors(&self) -> &[Block] {
        match self {
            Self::Jump(block) => std::slice::from_ref(block),
            Self::Branch(blocks) | Self::Invoke(_, blocks) => blocks,
            Self::Switch(blocks) => blocks,
            Self::Other(other) => &other.successors,
            _ => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [Block] {
        match self {
            Self::Jump(block) => std::slice::from_mut(block),
            Self::Branch(blocks) | Self::Invoke(_, blocks) => blocks,
            Self::Switch(blocks) => blocks,
            Self::Other(other) => &mut other.successors,
            _ => &mut [],
        }
    }
}

//! The operations. Each comment lists the arguments. Every back end selects those not marked *optional*.
//!
//! A *lane mask* is a [`Class::Mask`](crate::Class) value with AVX-512, and otherwise a vector whose lanes, of the
//! size that its user works on, are all ones or all zeros. A *condition* is an `I32` that is 0 or 1.

use crate::{CallId, ConstantId, FloatPredicate, IntPredicate, Lane, Register, ShuffleId, SlotId, SymbolId, Ty};

/// Integer or float by the type's lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    /// Also on masks.
    Not,
    /// *Optional* on integers.
    Abs,
    Sqrt,
    /// *Optional* for [`Rounding::NearestAway`].
    Round(Rounding),
    /// *Optional*, as are the rest. Zero gives the lane's width.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    ByteSwap,
    BitReverse,
    /// `1 / x` to 8 bits at least.
    ReciprocalEstimate,
    /// The same for `1 / sqrt(x)`.
    ReciprocalRootEstimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    NearestEven,
    NearestAway,
    /// As the floating-point environment says.
    Current,
}

/// Integer or float by the type's lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    /// *Optional* on integer vectors.
    Mul,
    /// Floats, or signed scalar integers.
    Div,
    /// Scalar integers, as are the two remainders.
    UDiv,
    SRem,
    URem,
    /// Any class and any lane, as are `Or`, `Xor` and `AndNot`.
    And,
    Or,
    Xor,
    /// `left & !right`
    AndNot,
    /// By a count for each lane; one past the lane's width gives any value. *Optional* on vectors.
    Shift(Shift),
    /// *Optional*, as are the rest.
    SMin,
    SMax,
    UMin,
    UMax,
    SAddSat,
    UAddSat,
    SSubSat,
    USubSat,
    SMulHigh,
    UMulHigh,
    /// `(left + right + 1) / 2` without overflow.
    UAverage,
    SAverage,
    SAbsDiff,
    UAbsDiff,
    /// `left < right ? left : right` on floats.
    PickLess,
    /// `left > right ? left : right` on floats.
    PickGreater,
    MinNum,
    MaxNum,
    Minimum,
    Maximum,
    CopySign,
    /// The low bits of `left`, spread to where `right` has ones. Scalars, as is the next.
    DepositBits,
    /// The bits of `left` where `right` has ones, packed.
    CollectBits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shift {
    Left,
    Logical,
    Arithmetic,
    /// To the left. Always *optional*.
    Rotate,
}

/// Makes each of the result's lanes from the same lane of the argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convert {
    /// To any wider lane.
    ZeroExtend,
    SignExtend,
    /// *Optional* on vectors of 64-bit integers, as is `FloatToSigned`. On vectors both lanes have one size, unless the
    /// back end supports more.
    SignedToFloat,
    FloatToSigned,
    /// *Optional*, as are the next three.
    UnsignedToFloat,
    FloatToUnsigned,
    FloatToSignedSat,
    FloatToUnsignedSat,
    /// Between `F32` and `F64`.
    FloatToFloat,
    /// From `I16` lanes of a vector to `F32`.
    FromHalf,
    /// From `F32` to `I16` lanes of a vector.
    ToHalf,
}

/// An indivisible access. Each orders the accesses around it as a sequentially consistent one does. Bits of a result
/// past the bytes accessed are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// address. *Optional*, as is the next: without them, plain accesses are ordered enough to acquire and release.
    Load,
    /// address, value
    Store,
    /// address, value: the old value
    Exchange,
    /// address, new value, expected value with zeros above: the old value
    CompareExchange,
    /// address, operand: the old value. *Optional*, as is the next.
    Fetch(Binary),
    /// address, operand
    Update(Binary),
}

/// Which accesses may not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// Only lanec's own passes are held back.
    Compiler,
    /// No later access passes an earlier load.
    Acquire,
    /// Only a later load may pass, and only an earlier store.
    AcquireRelease,
    Full,
}

/// The place `address + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub offset: i32,
    /// A power of two, at most the type's size. A shorter load zeroes the rest of the value.
    pub bytes: u8,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An integer, sign-extended from its type, or a mask. In no block, like the next two.
    Int(i64),
    /// A vector or a scalar float.
    Constant(ConstantId),
    Undefined,
    /// What the register holds on entry. These come first in the entry block.
    Param(Register),
    /// one value for each of the block's [`incoming`](crate::BlockData::incoming)
    Phi,
    /// a call or another instruction with several results, which its `Result`s follow at once
    Result(u8),
    SymbolAddress(SymbolId),
    SlotAddress(SlotId),
    /// Where this function's stack arguments begin.
    IncomingArguments,
    /// Where the stack arguments of a call begin: the stack pointer.
    OutgoingArguments,
    /// byte count: the address of that much new stack
    StackAllocate {
        align: u32,
    },
    StackSave,
    /// what a `StackSave` gave
    StackRestore,

    /// operand
    Unary(Unary),
    /// left, right
    Binary(Binary),
    /// operand. The count is above zero and below the lane's width. *Optional* on vectors.
    ShiftBy(Shift, u8),
    /// operand, a vector whose first 64 bits count for all lanes. *Optional*.
    ShiftAll(Shift),
    /// two words for each place of two long integers, lowest first. Its `Result`s are the words of their sum or
    /// difference, and then the carry or borrow as a condition.
    CarryChain {
        subtracts: bool,
    },
    /// left, right: the low and the high word of their unsigned product, as `Result`s. *Optional*.
    WideProduct,
    /// a, b, c: `±(a * b) ± c`, rounded once
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    /// a, b, c: `a * b - c` in even lanes and `a * b + c` in odd ones, or the reverse. *Optional*.
    FmaAlternating {
        subtract_even: bool,
    },
    /// operand. Either side may be a scalar integer or a scalar float; `from` is how the operand is read, and an
    /// `Int`-class `from` may have `I8` or `I16` lanes. The side with narrower lanes may not fill its register.
    Convert {
        how: Convert,
        from: Ty,
    },
    /// one or two vectors of type `from`: their lanes in order, saturated to half the width. *Optional*.
    NarrowSaturating {
        from: Ty,
        from_signed: bool,
        to_signed: bool,
    },
    /// left, right: the whole product of the low halves of each `I64` lane. *Optional*, as are the next three.
    MulHalves {
        signed: bool,
    },
    /// left, right: the whole products of their lanes, which are read as `from` and are half as wide as the result's
    MulLong {
        signed: bool,
        from: Ty,
    },
    /// left, right: in each `I32` lane, the sum of the two products of its signed `I16` halves
    MulAddPairs,
    /// vector of type `from`: the sum of its lanes, in lane 0 of a vector whose lanes are twice as wide
    SumLong {
        signed: bool,
        from: Ty,
    },
    /// left, right: in each `I16` lane, the saturated sum of two products of an unsigned and a signed byte.
    /// *Optional*, as are the next four.
    MulAddBytes,
    /// vector: in each lane, the sum of its two halves
    AddHalves {
        signed: bool,
    },
    /// left, right: in each `I64` lane, the sum of the distances between its unsigned bytes
    SumOfDistances,
    /// sums, left, right: adds to each lane the products of the `narrow` lanes in its place
    Dot {
        narrow: Lane,
        left_signed: bool,
        right_signed: bool,
    },
    /// sums, left, right: the same for `F32` sums and pairs of `bfloat`
    BFloatDot,

    /// left, right, read as the given type. Scalars give a condition and vectors a lane mask.
    ICmp(IntPredicate, Ty),
    FCmp(FloatPredicate, Ty),
    /// condition, if true, if false. Any type.
    Select,
    /// lane mask, if true, if false
    Blend,
    /// mask. Each lane all ones or all zeros. AVX-512 only.
    MaskToLanes,
    /// vector: the top bit of each lane. AVX-512 only.
    LanesToMask,
    /// lane mask of this type: an integer with a bit for each lane, and zeros above
    MaskToBits(Ty),
    /// integer: a mask. AVX-512 only.
    BitsToMask,
    /// mask: its lanes from this one on. *Optional*, as is the next.
    MaskFrom(u8),
    /// low mask, high mask, each of half the result's lanes
    MaskJoin,

    /// sources. Splats, inserts and extracts of floats, halves, concatenations and truncations are all this.
    Shuffle(ShuffleId),
    /// a table in each 16 bytes, indices into it. One from 128 up gives zero, and any other past 15 anything.
    ByteLookup,
    /// vector, the number of a lane of it for each lane, whose upper bits don't count. *Optional*, as are the next two.
    Permute,
    /// vector, lane mask, rest: the lanes that are on, packed, and then the rest's from there on
    Compress,
    /// vector, lane mask, rest: its first lanes in the places that are on, and the rest's elsewhere
    Expand,
    /// integer: its low bits in every lane
    Splat,
    /// integer: its low bits in lane 0, which may be a float; other lanes are unspecified
    FromInt,
    /// vector: one lane of this size as an integer, zero-extended
    Extract(Lane, u8),
    /// vector, integer
    Insert(u8),
    /// vector of this type: all lanes combined, in any order, in lane 0 of a vector. *Optional*.
    Reduce(Binary, Ty),

    /// address
    Load(Memory),
    /// value, address. The type is the value's, as for the other stores.
    Store(Memory),
    /// address, lane mask. Lanes that are off become zero. *Optional*, as are the next five.
    MaskedLoad {
        offset: i32,
    },
    /// value, address, lane mask
    MaskedStore {
        offset: i32,
    },
    /// base, indices, lane mask, lanes for where it is off. Each address is `base + signed index * scale`.
    Gather {
        index: Lane,
        scale: u8,
    },
    /// value, base, indices, lane mask
    Scatter {
        index: Lane,
        scale: u8,
    },
    /// address. Gives this many vectors of the type, dealt out lane by lane, as `Result`s.
    LoadInterleaved(u8),
    /// two to four vectors, address
    StoreInterleaved,
    /// address
    Prefetch {
        write: bool,
        locality: u8,
    },
    Atomic {
        access: Atomic,
        bytes: u8,
    },
    Fence(Fence),
    /// Stops in a debugger, and goes on.
    Breakpoint,

    /// one value for each of the call's argument registers, then the address for an indirect call
    Call(CallId),
    /// An instruction that only the back end that made it understands; see [`crate::Capabilities::intrinsic`].
    Native {
        code: u16,
        immediate: u32,
        touches_memory: bool,
    },

    Jump,
    /// condition. The first successor is taken if it holds; the two differ.
    Branch,
    /// one value for each of [`Function::returned_in`](crate::Function::returned_in)
    Return,
    Trap,
}

impl Op {
    /// Whether it must run even if its result is unused. No load may move across one.
    #[inline]
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load(memory) => memory.volatile,
            Self::Native { touches_memory, .. } => *touches_memory,
            Self::Store(_) | Self::MaskedStore { .. } | Self::Scatter { .. } | Self::StoreInterleaved => true,
            Self::StackAllocate { .. } | Self::StackSave | Self::StackRestore => true,
            Self::Atomic { .. } | Self::Fence(_) | Self::Breakpoint => true,
            Self::Prefetch { .. } | Self::Call(_) | Self::Jump | Self::Branch | Self::Return | Self::Trap => true,
            _ => false,
        }
    }
}

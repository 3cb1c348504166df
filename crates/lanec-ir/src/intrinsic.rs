//! The target-neutral intrinsics that lanec understands, by their names without `llvm.` and type suffixes.

use crate::{Type, spelled};

spelled!(Intrinsic {
    /// left, right, rows, depth, columns
    MatrixMultiply = "matrix.multiply",
    /// matrix, its rows, its columns
    MatrixTranspose = "matrix.transpose",
    /// address, stride, volatile, rows, columns
    MatrixLoad = "matrix.column.major.load",
    /// matrix, address, stride, volatile, rows, columns
    MatrixStore = "matrix.column.major.store",

    Fma = "fma", FMulAdd = "fmuladd", Sqrt = "sqrt", FAbs = "fabs", CopySign = "copysign",
    Floor = "floor", Ceil = "ceil", Trunc = "trunc", Rint = "rint", NearbyInt = "nearbyint", Round = "round",
    RoundEven = "roundeven", LRint = "lrint", LLRint = "llrint", LRound = "lround", LLRound = "llround",
    MinNum = "minnum", MaxNum = "maxnum", Minimum = "minimum", Maximum = "maximum",
    MinimumNum = "minimumnum", MaximumNum = "maximumnum", IsFpClass = "is.fpclass",
    FpToSiSat = "fptosi.sat", FpToUiSat = "fptoui.sat",
    Sin = "sin", Cos = "cos", Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan", Atan2 = "atan2",
    Sinh = "sinh", Cosh = "cosh", Tanh = "tanh", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10",
    Log = "log", Log2 = "log2", Log10 = "log10", Pow = "pow", PowI = "powi", LdExp = "ldexp",

    Abs = "abs", SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax", SCmp = "scmp", UCmp = "ucmp",
    SAddSat = "sadd.sat", UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat",
    SShlSat = "sshl.sat", UShlSat = "ushl.sat",
    SAddOverflow = "sadd.with.overflow", UAddOverflow = "uadd.with.overflow",
    SSubOverflow = "ssub.with.overflow", USubOverflow = "usub.with.overflow",
    SMulOverflow = "smul.with.overflow", UMulOverflow = "umul.with.overflow",
    CtPop = "ctpop", Ctlz = "ctlz", Cttz = "cttz", BSwap = "bswap", BitReverse = "bitreverse",
    Fshl = "fshl", Fshr = "fshr",

    ReduceAdd = "vector.reduce.add", ReduceMul = "vector.reduce.mul", ReduceAnd = "vector.reduce.and",
    ReduceOr = "vector.reduce.or", ReduceXor = "vector.reduce.xor",
    ReduceSMin = "vector.reduce.smin", ReduceSMax = "vector.reduce.smax",
    ReduceUMin = "vector.reduce.umin", ReduceUMax = "vector.reduce.umax",
    /// start, vector
    ReduceFAdd = "vector.reduce.fadd",
    /// start, vector
    ReduceFMul = "vector.reduce.fmul",
    ReduceFMin = "vector.reduce.fmin", ReduceFMax = "vector.reduce.fmax",
    ReduceFMinimum = "vector.reduce.fminimum", ReduceFMaximum = "vector.reduce.fmaximum",

    Reverse = "vector.reverse", Splice = "vector.splice", StepVector = "stepvector",
    VectorInsert = "vector.insert", VectorExtract = "vector.extract", ActiveLaneMask = "get.active.lane.mask",
    Interleave2 = "vector.interleave2", Interleave3 = "vector.interleave3", Interleave4 = "vector.interleave4",
    Interleave5 = "vector.interleave5", Interleave6 = "vector.interleave6", Interleave7 = "vector.interleave7",
    Interleave8 = "vector.interleave8",
    Deinterleave2 = "vector.deinterleave2", Deinterleave3 = "vector.deinterleave3",
    Deinterleave4 = "vector.deinterleave4", Deinterleave5 = "vector.deinterleave5",
    Deinterleave6 = "vector.deinterleave6", Deinterleave7 = "vector.deinterleave7",
    Deinterleave8 = "vector.deinterleave8",

    /// address, mask, lanes for where the mask is off
    MaskedLoad = "masked.load",
    /// value, address, mask
    MaskedStore = "masked.store",
    /// addresses, mask, lanes for where the mask is off
    Gather = "masked.gather",
    /// value, addresses, mask
    Scatter = "masked.scatter",
    MemCpy = "memcpy", MemCpyInline = "memcpy.inline", MemMove = "memmove", MemSet = "memset",
    MemSetInline = "memset.inline", Prefetch = "prefetch",

    /// The address is the last argument.
    LifetimeStart = "lifetime.start",
    /// The address is the last argument.
    LifetimeEnd = "lifetime.end",
    Assume = "assume", Expect = "expect", NoAliasScope = "experimental.noalias.scope.decl", Trap = "trap",
});

impl Intrinsic {
    /// The types that its full name ends in.
    pub fn overloaded_types(self, result: Type, args: &[Type]) -> impl Iterator<Item = Type> {
        use Intrinsic::*;
        let between = |first: Self, last: Self| (first as u8..=last as u8).contains(&(self as u8));
        let (has_result, indices): (bool, &[usize]) = match self {
            MatrixMultiply => (true, &[0, 1]),
            MatrixLoad | PowI | LdExp | VectorInsert => (true, &[1]),
            LRint | LLRint | LRound | LLRound | FpToSiSat | FpToUiSat | SCmp | UCmp => (true, &[0]),
            VectorExtract | ActiveLaneMask | MaskedLoad | Gather => (true, &[0]),
            MatrixStore | MemSet | MemSetInline => (false, &[0, 2]),
            MaskedStore | Scatter => (false, &[0, 1]),
            MemCpy | MemCpyInline | MemMove => (false, &[0, 1, 2]),
            ReduceFAdd | ReduceFMul => (false, &[1]),
            LifetimeStart | LifetimeEnd if args.len() == 2 => (false, &[1]),
            IsFpClass | Prefetch | LifetimeStart | LifetimeEnd => (false, &[0]),
            Assume | NoAliasScope | Trap => (false, &[]),
            _ if between(SAddOverflow, UMulOverflow) || between(ReduceAdd, ReduceFMaximum) => (false, &[0]),
            _ if between(Deinterleave2, Deinterleave8) => (false, &[0]),
            _ => (true, &[]),
        };
        has_result.then_some(result).into_iter().chain(indices.iter().filter_map(|&index| args.get(index).copied()))
    }

    /// Whether the result depends on the arguments alone, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Intrinsic::*;
        !self.writes_memory()
            && !matches!(self, MatrixLoad | MaskedLoad | Gather | Prefetch | Assume | NoAliasScope | Trap)
    }

    pub fn writes_memory(self) -> bool {
        use Intrinsic::*;
        matches!(
            self,
            MatrixStore
                | MaskedStore
                | Scatter
                | MemCpy
                | MemCpyInline
                | MemMove
                | MemSet
                | MemSetInline
                | LifetimeStart
                | LifetimeEnd
        )
    }

    /// Whether each lane of the result comes from the same lane of the vector arguments.
    pub fn is_lanewise(self) -> bool {
        let between = |first: Self, last: Self| (first as u8..=last as u8).contains(&(self as u8));
        between(Self::Fma, Self::UShlSat) || between(Self::CtPop, Self::Fshr)
    }
}

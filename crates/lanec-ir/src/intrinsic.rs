//! The target-neutral intrinsics: one table of their names and properties.
//!
//! A new one needs a row here, its types in `verifier/intrinsics.rs`, its meaning in `lanec-interp`, and either a
//! rewrite in `lanec-expand` or a lowering in `lanec-legalize`.

use crate::{BinaryOp, Class, Op, Properties, Traits, Type, spelled};

/// In a row's list of overloaded types, the result. The other entries are numbers of arguments.
const R: usize = usize::MAX;
const PURE: Traits = Traits::empty();
const LANEWISE: Traits = Traits::LANEWISE;
const LOADS: Traits = Traits::LOADS;
const STORES: Traits = Traits::STORES;
const UPDATES: Traits = Traits::UPDATES;
const EFFECT: Traits = Traits::EFFECT;
const STOPS: Traits = Traits::STOPS;
const MAY_TRAP: Traits = Traits::MAY_TRAP;
const PINNED: Traits = Traits::PINNED;

/// A group is a class, its traits, the types that its full names end in, and any argument that stays scalar.
/// Names omit `llvm.` and those types.
macro_rules! intrinsics {
    ($($class:ident, $traits:ident, $overloads:tt $(, scalar $scalar:literal)? {
        $($(#[$note:meta])* $variant:ident = $text:literal,)*
    })*) => {
        spelled!(Intrinsic { $($($(#[$note])* $variant = $text,)*)* });

        impl Intrinsic {
            #[inline]
            pub fn properties(self) -> Properties {
                match self {
                    $($(Self::$variant)|* => Properties {
                        class: Class::$class,
                        traits: $traits,
                        scalar_operands: 0 $(| 1 << $scalar)?,
                    },)*
                }
            }

            fn overloads(self) -> &'static [usize] {
                match self { $($(Self::$variant)|* => &$overloads,)* }
            }
        }
    };
}

intrinsics! {
    Matrix, PURE, [R, 0, 1] {
        /// left, right, rows, depth, columns
        MatrixMultiply = "matrix.multiply",
    }
    Matrix, PURE, [R] {
        /// matrix, its rows, its columns
        MatrixTranspose = "matrix.transpose",
    }
    Matrix, LOADS, [R, 1] {
        /// address, stride, volatile, rows, columns
        MatrixLoad = "matrix.column.major.load",
    }
    Matrix, STORES, [0, 2] {
        /// matrix, address, stride, volatile, rows, columns
        MatrixStore = "matrix.column.major.store",
    }

    Float, LANEWISE, [R] {
        Fma = "fma", FMulAdd = "fmuladd", Sqrt = "sqrt", FAbs = "fabs", CopySign = "copysign",
        Floor = "floor", Ceil = "ceil", Trunc = "trunc", Rint = "rint", NearbyInt = "nearbyint", Round = "round",
        RoundEven = "roundeven", MinNum = "minnum", MaxNum = "maxnum", Minimum = "minimum", Maximum = "maximum",
        MinimumNum = "minimumnum", MaximumNum = "maximumnum",
    }
    Float, LANEWISE, [R, 0] {
        LRint = "lrint", LLRint = "llrint", LRound = "lround", LLRound = "llround",
        FpToSiSat = "fptosi.sat", FpToUiSat = "fptoui.sat",
    }
    Float, LANEWISE, [0], scalar 1 { IsFpClass = "is.fpclass", }

    Math, LANEWISE, [R] {
        Sin = "sin", Cos = "cos", Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan", Atan2 = "atan2",
        Sinh = "sinh", Cosh = "cosh", Tanh = "tanh", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10",
        Log = "log", Log2 = "log2", Log10 = "log10", Pow = "pow",
        Expm1 = "expm1", Log1p = "log1p", Cbrt = "cbrt", Hypot = "hypot", Erf = "erf", Erfc = "erfc",
    }
    Math, LANEWISE, [R, 1], scalar 1 { PowI = "powi", }
    Math, LANEWISE, [R, 1] { LdExp = "ldexp", }

    Integer, LANEWISE, [R], scalar 1 { Abs = "abs", Ctlz = "ctlz", Cttz = "cttz", }
    Integer, LANEWISE, [R, 0] { SCmp = "scmp", UCmp = "ucmp", }
    Overflow, PURE, [0] {
        SAddOverflow = "sadd.with.overflow", UAddOverflow = "uadd.with.overflow",
        SSubOverflow = "ssub.with.overflow", USubOverflow = "usub.with.overflow",
        SMulOverflow = "smul.with.overflow", UMulOverflow = "umul.with.overflow",
    }
    Integer, LANEWISE, [R] {
        SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
        SAddSat = "sadd.sat", UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat",
        SShlSat = "sshl.sat", UShlSat = "ushl.sat",
        CtPop = "ctpop", BSwap = "bswap", BitReverse = "bitreverse", Fshl = "fshl", Fshr = "fshr",
        /// The high half of the product.
        SMulHigh = "smul.high",
        UMulHigh = "umul.high",
        /// `(a + b + 1) >> 1`, without overflow.
        SAverage = "saverage",
        UAverage = "uaverage",
        /// The low half of the product without carries.
        ClMul = "clmul",
    }

    Special, MAY_TRAP, [R] {
        /// left, right, mask. A lane that is off is poison, and can't trap.
        MaskedUDiv = "masked.udiv",
        MaskedSDiv = "masked.sdiv", MaskedURem = "masked.urem", MaskedSRem = "masked.srem",
    }

    Reduction, PURE, [0] {
        ReduceAdd = "vector.reduce.add", ReduceMul = "vector.reduce.mul", ReduceAnd = "vector.reduce.and",
        ReduceOr = "vector.reduce.or", ReduceXor = "vector.reduce.xor",
        ReduceSMin = "vector.reduce.smin", ReduceSMax = "vector.reduce.smax",
        ReduceUMin = "vector.reduce.umin", ReduceUMax = "vector.reduce.umax",
    }
    Reduction, PURE, [1] {
        /// start, vector
        ReduceFAdd = "vector.reduce.fadd",
        /// start, vector
        ReduceFMul = "vector.reduce.fmul",
    }
    Reduction, PURE, [0] {
        ReduceFMin = "vector.reduce.fmin", ReduceFMax = "vector.reduce.fmax",
        ReduceFMinimum = "vector.reduce.fminimum", ReduceFMaximum = "vector.reduce.fmaximum",
    }

    Float, LANEWISE, [R] {
        /// `1 / x`, as well as one instruction gives it: to 8 bits at least, for a normal number and result.
        ReciprocalEstimate = "reciprocal.estimate",
        /// The same for `1 / sqrt(x)`.
        ReciprocalRootEstimate = "reciprocal.root.estimate",
        Canonicalize = "canonicalize",
    }
    FloatPair, PURE, [0] { SinCos = "sincos", Modf = "modf", Frexp = "frexp", }

    Grouping, PURE, [R, 1] {
        /// sums, left, right. Adds to each sum, wrapping, the products of the narrow lanes in its place: pairs of
        /// `i16` or quads of `i8` for an `i32`.
        SDot = "sdot",
        UDot = "udot",
        /// The left is unsigned and the right signed.
        USDot = "usdot",
        /// The same for `float` sums and pairs of `bfloat`. The CPU decides order and rounding, and may flush
        /// subnormals.
        BFloatDot = "bfdot",
    }
    Grouping, PURE, [R, 0] {
        /// left, right. Each wide lane sums the distances between the unsigned bytes in its place.
        SumOfDistances = "sum.of.distances",
        /// Each wide lane sums the narrow lanes in its place.
        SSumGroups = "ssum.groups",
        USumGroups = "usum.groups",
    }

    Lanes, PURE, [R] {
        Reverse = "vector.reverse", Splice = "vector.splice", StepVector = "stepvector",
        Interleave2 = "vector.interleave2", Interleave3 = "vector.interleave3", Interleave4 = "vector.interleave4",
        Interleave5 = "vector.interleave5", Interleave6 = "vector.interleave6", Interleave7 = "vector.interleave7",
        Interleave8 = "vector.interleave8",
        /// a `<16 x i8>`, any number of `i8` indices. One from 128 up gives zero, and one from 16 to 127 poison.
        ByteLookup = "byte.lookup",
        /// an `<8 x i32>`, any number of `i32` indices, of which three bits count. Only x86 has it.
        WordLookup = "word.lookup",
        /// vector, mask, lanes for the places that stay empty
        Compress = "experimental.vector.compress",
    }
    Lanes, PURE, [0] {
        Deinterleave2 = "vector.deinterleave2", Deinterleave3 = "vector.deinterleave3",
        Deinterleave4 = "vector.deinterleave4", Deinterleave5 = "vector.deinterleave5",
        Deinterleave6 = "vector.deinterleave6", Deinterleave7 = "vector.deinterleave7",
        Deinterleave8 = "vector.deinterleave8",
        /// vector, mask, the result if no lane is on
        ExtractLastActive = "experimental.vector.extract.last.active",
    }
    Lanes, PURE, [R, 0] {
        VectorExtract = "vector.extract", ActiveLaneMask = "get.active.lane.mask",
        /// vector, whether all zeros give poison
        CttzElements = "experimental.cttz.elts",
    }
    Lanes, PURE, [R, 1] {
        VectorInsert = "vector.insert",
        /// sums, terms. Each term is added to one of the sums.
        PartialReduceAdd = "vector.partial.reduce.add",
        PartialReduceFAdd = "vector.partial.reduce.fadd",
    }

    Masked, LOADS, [R, 0] {
        /// address, mask, lanes for where the mask is off
        MaskedLoad = "masked.load",
        /// addresses, mask, lanes for where the mask is off
        Gather = "masked.gather",
    }
    Masked, STORES, [0, 1] {
        /// value, address, mask
        MaskedStore = "masked.store",
        /// value, addresses, mask
        Scatter = "masked.scatter",
    }
    Masked, LOADS, [R] {
        /// address, mask, lanes for where the mask is off
        ExpandLoad = "masked.expandload",
    }
    Masked, STORES, [0] {
        /// value, address, mask
        CompressStore = "masked.compressstore",
    }
    Bulk, UPDATES, [0, 1, 2] { MemCpy = "memcpy", MemCpyInline = "memcpy.inline", MemMove = "memmove", }
    Bulk, STORES, [0, 2] { MemSet = "memset", MemSetInline = "memset.inline", }

    Hint, STORES, [0] {
        /// The address is the last argument.
        LifetimeStart = "lifetime.start",
        /// The address is the last argument.
        LifetimeEnd = "lifetime.end",
    }
    Hint, EFFECT, [] {
        Assume = "assume", NoAliasScope = "experimental.noalias.scope.decl", DoNothing = "donothing",
        SideEffect = "sideeffect", FakeUse = "fake.use", VarAnnotation = "var.annotation",
    }
    Hint, EFFECT, [1] { InvariantStart = "invariant.start", }
    Hint, EFFECT, [2] { InvariantEnd = "invariant.end", }
    Identity, PURE, [R] {
        Expect = "expect", ExpectWithProbability = "expect.with.probability", SsaCopy = "ssa.copy",
        LaunderInvariant = "launder.invariant.group", StripInvariant = "strip.invariant.group",
        ArithmeticFence = "arithmetic.fence", Annotation = "annotation", PtrAnnotation = "ptr.annotation",
    }

    Special, EFFECT, [0] { Prefetch = "prefetch", }
    Special, STOPS, [] { Trap = "trap", DebugTrap = "debugtrap", UbsanTrap = "ubsantrap", }
    Special, PINNED, [R] { StackSave = "stacksave", }
    Special, UPDATES, [0] { StackRestore = "stackrestore", }
    Special, PURE, [0] { IsConstant = "is.constant", EhTypeIdFor = "eh.typeid.for", }
    Special, PURE, [R, 0] { ObjectSize = "objectsize", }
    Special, PURE, [R, 1] { PtrMask = "ptrmask", }
    Special, LOADS, [1] {
        /// table, offset. Gives the table's address plus the `i32` at that offset in it.
        LoadRelative = "load.relative",
    }
}

impl Intrinsic {
    /// Whether LLVM has no such intrinsic. Its name in text then starts with `llvm.lanec.`.
    pub fn is_own(self) -> bool {
        use Intrinsic::*;
        self.class() == Class::Grouping
            || matches!(self, Expm1 | Log1p | Cbrt | Hypot | Erf | Erfc | ByteLookup | WordLookup)
            || matches!(self, SMulHigh | UMulHigh | SAverage | UAverage | ReciprocalEstimate | ReciprocalRootEstimate)
    }

    /// The types that its full name ends in.
    pub fn overloaded_types(self, result: Type, args: &[Type]) -> impl Iterator<Item = Type> {
        // Before LLVM 22, a lifetime marker took a size first.
        let has_size = matches!(self, Self::LifetimeStart | Self::LifetimeEnd) && args.len() == 2;
        let args = &args[usize::from(has_size)..];
        self.overloads()
            .iter()
            .filter_map(move |&index| if index == R { Some(result) } else { args.get(index).copied() })
    }

    #[inline]
    pub fn class(self) -> Class {
        self.properties().class
    }

    #[inline]
    pub fn is_pure(self) -> bool {
        self.properties().is_pure()
    }

    #[inline]
    pub fn writes_memory(self) -> bool {
        self.properties().writes_memory()
    }

    #[inline]
    pub fn is_lanewise(self) -> bool {
        self.properties().is_lanewise()
    }

    /// What a reduction does with two lanes.
    pub fn reduction_step(self) -> Option<Op> {
        use Intrinsic::*;
        Some(match self {
            ReduceAdd => Op::Binary(BinaryOp::Add),
            ReduceMul => Op::Binary(BinaryOp::Mul),
            ReduceAnd => Op::Binary(BinaryOp::And),
            ReduceOr => Op::Binary(BinaryOp::Or),
            ReduceXor => Op::Binary(BinaryOp::Xor),
            ReduceFAdd => Op::Binary(BinaryOp::FAdd),
            ReduceFMul => Op::Binary(BinaryOp::FMul),
            ReduceSMin => Op::Intrinsic(SMin),
            ReduceSMax => Op::Intrinsic(SMax),
            ReduceUMin => Op::Intrinsic(UMin),
            ReduceUMax => Op::Intrinsic(UMax),
            ReduceFMin => Op::Intrinsic(MinNum),
            ReduceFMax => Op::Intrinsic(MaxNum),
            ReduceFMinimum => Op::Intrinsic(Minimum),
            ReduceFMaximum => Op::Intrinsic(Maximum),
            _ => return None,
        })
    }

    /// How many vectors a `vector.interleave` joins.
    pub fn interleave_factor(self) -> Option<u8> {
        use Intrinsic::*;
        self.factor_among([Interleave2, Interleave3, Interleave4, Interleave5, Interleave6, Interleave7, Interleave8])
    }

    /// How many vectors a `vector.deinterleave` gives.
    pub fn deinterleave_factor(self) -> Option<u8> {
        use Intrinsic::*;
        self.factor_among([
            Deinterleave2,
            Deinterleave3,
            Deinterleave4,
            Deinterleave5,
            Deinterleave6,
            Deinterleave7,
            Deinterleave8,
        ])
    }

    fn factor_among(self, from_two: [Self; 7]) -> Option<u8> {
        (2..).zip(from_two).find_map(|(factor, intrinsic)| (intrinsic == self).then_some(factor))
    }
}

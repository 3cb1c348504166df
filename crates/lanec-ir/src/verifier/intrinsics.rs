//! The signatures of the intrinsics, and the arguments that must be constants.

use super::instructions::{Operation, is_address, is_int, is_scalar_int, mask_for, same_shape};
use super::{Check, require};
use crate::{Body, Compound, Constant, Inst, Intrinsic, Op, Scalar, Type};
use smallvec::SmallVec;

pub fn check_stride(body: &Body, inst: &Inst) -> Check {
    if let (Op::Intrinsic(Intrinsic::MatrixLoad | Intrinsic::MatrixStore), &[.., stride, _, rows, _]) =
        (&inst.op, &inst.args[..])
        && let (Some(stride), Some(rows)) = (body.splat(stride), body.splat(rows))
    {
        require!(stride >= rows, "the stride, {stride}, is less than the number of rows, {rows}");
    }
    Ok(())
}

fn is_matrix(ty: Type) -> bool {
    ty.is_vector() && !ty.is_pointer()
}

fn lane_of(ty: Type) -> Option<Type> {
    if let Type::Vector(element, _) = ty { Some(Type::Scalar(element)) } else { None }
}

/// Whether two vectors have one size, and a whole number of `narrow`'s lanes lie in each lane of `wide`.
fn is_grouped(wide: Type, narrow: Type) -> bool {
    wide.is_vector()
        && wide.bits() == narrow.bits()
        && narrow.lanes() > wide.lanes()
        && narrow.lanes().is_multiple_of(wide.lanes())
}

impl Operation<'_> {
    pub fn intrinsic(&self, intrinsic: Intrinsic) -> Check {
        let args: SmallVec<[Type; 8]> = self.args.iter().map(|arg| arg.0).collect();
        let (holds, needs) = self.signature(intrinsic, &args);
        require!(holds, "{}", self.refusal(&format!("llvm.{}", intrinsic.name()), needs));
        self.immediates(intrinsic).map_err(|message| format!("in 'llvm.{}', {message}", intrinsic.name()))
    }

    /// The fields of the result, if it is a plain struct.
    fn result_fields(&self) -> &[Type] {
        let Type::Compound(id) = self.ty else { return &[] };
        if let Compound::Struct { fields, packed: false, .. } = self.types.get(id) { fields } else { &[] }
    }

    /// Whether the types fit, and what would.
    fn signature(&self, intrinsic: Intrinsic, args: &[Type]) -> (bool, &'static str) {
        use Intrinsic::*;
        const I1: Type = Type::I1;
        const I32: Type = Type::I32;
        let ty = self.ty;
        let is_void = ty == Type::Void;
        let all = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
        let is_stride = |stride: Type| is_scalar_int(stride) && stride.bits() <= 64;
        let is_repeated = |whole: Type, part: Type, count: usize| {
            whole.is_vector()
                && part.is_vector()
                && whole.element() == part.element()
                && whole.lanes() == part.lanes() * count as u32
        };
        macro_rules! takes {
            ($pattern:pat if $condition:expr, $needs:literal) => {
                (matches!(*args, $pattern if $condition), $needs)
            };
        }
        match intrinsic {
            MatrixMultiply => takes!(
                [a, b, I32, I32, I32] if is_matrix(ty) && lane_of(a) == lane_of(ty) && lane_of(b) == lane_of(ty),
                "two vectors with the result's integer or float element, and three i32 dimensions"
            ),
            MatrixTranspose => {
                takes!([a, I32, I32] if is_matrix(ty) && a == ty, "a vector of numbers, of the result's type, and two i32 dimensions")
            }
            MatrixLoad => takes!(
                [p, stride, I1, I32, I32] if is_matrix(ty) && is_address(p) && is_stride(stride),
                "a pointer, a stride, an i1 and two i32 dimensions, to give a vector of integers or floats"
            ),
            MatrixStore => takes!(
                [a, p, stride, I1, I32, I32] if is_void && is_matrix(a) && is_address(p) && is_stride(stride),
                "a vector of integers or floats, a pointer, a stride, an i1 and two i32 dimensions"
            ),
            Fma | FMulAdd => (ty.is_float() && all(3), "three floats of the result's type"),
            Sqrt
            | FAbs
            | Floor
            | Ceil
            | Trunc
            | Rint
            | NearbyInt
            | Round
            | RoundEven
            | Sin
            | Cos
            | Tan
            | Asin
            | Acos
            | Atan
            | Sinh
            | Cosh
            | Tanh
            | Exp
            | Exp2
            | Exp10
            | Log
            | Log2
            | Log10
            | Expm1
            | Log1p
            | Cbrt
            | Erf
            | Erfc
            | ReciprocalEstimate
            | ReciprocalRootEstimate
            | Canonicalize => (ty.is_float() && all(1), "a float of the result's type"),
            CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | Atan2 | Pow | Hypot => {
                (ty.is_float() && all(2), "two floats of the result's type")
            }
            LRint | LLRint | LRound | LLRound | FpToSiSat | FpToUiSat => {
                takes!([a] if a.is_float() && is_int(ty) && same_shape(a, ty), "to turn floats into as many integers")
            }
            IsFpClass => {
                takes!([a, I32] if a.is_float() && ty == mask_for(a), "floats and an i32, to give an i1 for each")
            }
            PowI => takes!([a, n] if a == ty && ty.is_float() && is_scalar_int(n), "a float and one integer"),
            LdExp => {
                takes!([a, n] if a == ty && ty.is_float() && is_int(n) && same_shape(n, ty), "floats and as many integers")
            }
            Abs | Ctlz | Cttz => takes!([a, I1] if a == ty && is_int(ty), "an integer of the result's type, and an i1"),
            SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat | Expect
            | SMulHigh | UMulHigh | SAverage | UAverage | ClMul => {
                (is_int(ty) && all(2), "two integers of the result's type")
            }
            SCmp | UCmp => takes!(
                [a, b] if a == b && is_int(a) && is_int(ty) && same_shape(a, ty) && ty != mask_for(ty),
                "integers of one type, to give as many of at least two bits"
            ),
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => takes!(
                [a, b] if a == b && is_int(a) && self.result_fields() == [a, mask_for(a)],
                "integers of one type, to give a struct of that type and i1"
            ),
            CtPop | BitReverse => (is_int(ty) && all(1), "an integer of the result's type"),
            BSwap => (
                is_int(ty) && all(1) && (ty.bits() / u64::from(ty.lanes())).is_multiple_of(16),
                "an integer of an even number of bytes",
            ),
            Fshl | Fshr => (is_int(ty) && all(3), "three integers of the result's type"),
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMin | ReduceSMax | ReduceUMin
            | ReduceUMax => {
                takes!([a] if is_int(ty) && lane_of(a) == Some(ty), "a vector of integers of the result's type")
            }
            ReduceFAdd | ReduceFMul => {
                takes!([start, a] if ty.is_float() && start == ty && lane_of(a) == Some(ty), "a float and a vector of that type")
            }
            ReduceFMin | ReduceFMax | ReduceFMinimum | ReduceFMaximum => {
                takes!([a] if ty.is_float() && lane_of(a) == Some(ty), "a vector of floats of the result's type")
            }
            Reverse => (ty.is_vector() && all(1), "a vector of the result's type"),
            Splice => {
                takes!([a, b, I32] if ty.is_vector() && a == ty && b == ty, "two vectors of the result's type, and an i32")
            }
            StepVector => {
                takes!([] if ty.is_vector() && is_int(ty) && ty.bits() >= 8 * u64::from(ty.lanes()), "to give a vector of i8 or wider")
            }
            VectorInsert => takes!(
                [a, part, Type::I64] if a == ty && ty.is_vector() && lane_of(part) == lane_of(ty),
                "two vectors of one element, and an i64"
            ),
            VectorExtract => {
                takes!([a, Type::I64] if ty.is_vector() && lane_of(a) == lane_of(ty), "a vector of the result's element, and an i64")
            }
            ActiveLaneMask => {
                takes!([a, b] if a == b && is_scalar_int(a) && lane_of(ty) == Some(I1), "two integers of one type, to give a vector of i1")
            }
            Interleave2 | Interleave3 | Interleave4 | Interleave5 | Interleave6 | Interleave7 | Interleave8 => {
                let count = intrinsic.interleave_factor().map_or(0, usize::from);
                (
                    args.len() == count && args.iter().all(|&part| is_repeated(ty, part, count)),
                    "that many vectors of one type, which fill the result",
                )
            }
            Deinterleave2 | Deinterleave3 | Deinterleave4 | Deinterleave5 | Deinterleave6 | Deinterleave7
            | Deinterleave8 => {
                let count = intrinsic.deinterleave_factor().map_or(0, usize::from);
                let parts = self.result_fields();
                takes!(
                    [a] if parts.len() == count && parts.iter().all(|&part| is_repeated(a, part, count)),
                    "a vector, to give a struct of that many equal parts"
                )
            }
            MaskedLoad | ExpandLoad => takes!(
                [p, mask, rest] if ty.is_vector() && is_address(p) && mask == mask_for(ty) && rest == ty,
                "a pointer, an i1 for each lane and a vector of the result's type"
            ),
            MaskedStore | CompressStore => takes!(
                [a, p, mask] if is_void && a.is_vector() && is_address(p) && mask == mask_for(a),
                "a vector, a pointer and an i1 for each lane"
            ),
            Gather => takes!(
                [p, mask, rest] if ty.is_vector() && p.is_pointer() && same_shape(p, ty) && mask == mask_for(ty) && rest == ty,
                "a pointer and an i1 for each lane, and a vector of the result's type"
            ),
            Scatter => takes!(
                [a, p, mask] if is_void && a.is_vector() && p.is_pointer() && same_shape(p, a) && mask == mask_for(a),
                "a vector, and a pointer and an i1 for each lane"
            ),
            MemCpy | MemCpyInline | MemMove => {
                takes!([to, from, size, I1] if is_void && is_address(to) && is_address(from) && is_scalar_int(size), "two pointers, a size and an i1")
            }
            MemSet | MemSetInline => {
                takes!([to, Type::I8, size, I1] if is_void && is_address(to) && is_scalar_int(size), "a pointer, an i8, a size and an i1")
            }
            Prefetch => takes!([p, I32, I32, I32] if is_void && is_address(p), "a pointer and three i32"),
            LifetimeStart | LifetimeEnd => takes!([p] | [Type::I64, p] if is_void && is_address(p), "a pointer"),
            Assume => takes!([I1, ..] if is_void, "an i1"),
            NoAliasScope => takes!([Type::Metadata] if is_void, "metadata"),
            Trap | DebugTrap | DoNothing | SideEffect => takes!([] if is_void, "no arguments"),
            FakeUse | VarAnnotation => (is_void, "to give nothing"),
            Annotation | PtrAnnotation => takes!([a, ..] if a == ty, "a value of the result's type"),
            MaskedUDiv | MaskedSDiv | MaskedURem | MaskedSRem => takes!(
                [a, b, mask] if is_int(ty) && a == ty && b == ty && mask == mask_for(ty),
                "two integers of the result's type and an i1 for each lane"
            ),
            UbsanTrap => takes!([Type::I8] if is_void, "an i8"),
            SinCos | Modf => takes!([a] if a.is_float() && self.result_fields() == [a, a], "a float, to give two"),
            Frexp => takes!(
                [a] if a.is_float() && matches!(*self.result_fields(), [b, n] if a == b && is_int(n) && same_shape(a, n)),
                "a float, to give a struct of a float and an integer"
            ),
            SDot | UDot | USDot => takes!(
                [sums, a, b] if sums == ty && a == b && is_int(ty) && is_int(a) && is_grouped(ty, a),
                "sums, and two vectors of their size with narrower integer lanes"
            ),
            BFloatDot => takes!(
                [sums, a, b] if sums == ty && a == b && lane_of(ty) == Some(Type::F32) && a.element() == Some(Scalar::BFloat) && is_grouped(ty, a),
                "float sums, and two vectors of twice as many bfloats"
            ),
            SumOfDistances => takes!(
                [a, b] if a == b && is_int(ty) && lane_of(a) == Some(Type::I8) && is_grouped(ty, a),
                "two vectors of bytes, to give one of their size with wider lanes"
            ),
            SSumGroups | USumGroups => takes!(
                [a] if is_int(ty) && is_int(a) && is_grouped(ty, a),
                "a vector of integers, to give one of its size with wider lanes"
            ),
            ByteLookup => takes!(
                [Type::Vector(Scalar::Int(8), 16), indices] if indices == ty && lane_of(ty) == Some(Type::I8),
                "a table of 16 bytes, and a vector of bytes"
            ),
            WordLookup => takes!(
                [Type::Vector(Scalar::Int(32), 8), indices] if indices == ty && lane_of(ty) == Some(Type::I32),
                "a table of 8 words, and a vector of words"
            ),
            Compress => takes!(
                [a, mask, rest] if ty.is_vector() && a == ty && mask == mask_for(ty) && rest == ty,
                "two vectors of the result's type with an i1 for each lane between them"
            ),
            ExtractLastActive => takes!(
                [a, mask, otherwise] if lane_of(a) == Some(ty) && mask == mask_for(a) && otherwise == ty,
                "a vector, an i1 for each lane and a scalar of the result's type"
            ),
            CttzElements => {
                takes!([a, I1] if is_scalar_int(ty) && a.is_vector() && is_int(a), "a vector of integers and an i1")
            }
            PartialReduceAdd | PartialReduceFAdd => takes!(
                [sums, terms] if sums == ty
                    && !ty.is_pointer()
                    && ty.is_float() == (intrinsic == PartialReduceFAdd)
                    && is_repeated(terms, ty, (terms.lanes() / ty.lanes()) as usize),
                "sums, and a vector of their element with a multiple of their length"
            ),
            InvariantStart => takes!([Type::I64, p] if is_address(ty) && is_address(p), "a size and a pointer"),
            InvariantEnd => takes!([_, Type::I64, p] if is_void && is_address(p), "a marker, a size and a pointer"),
            ExpectWithProbability => {
                takes!([a, b, Type::F64] if is_int(ty) && a == ty && b == ty, "two integers of the result's type and a double")
            }
            SsaCopy | LaunderInvariant | StripInvariant | ArithmeticFence => (all(1), "a value of the result's type"),
            StackSave => takes!([] if is_address(ty), "to give a pointer"),
            StackRestore => takes!([p] if is_void && is_address(p), "a pointer"),
            IsConstant => takes!([_] if ty == I1, "a value, to give an i1"),
            EhTypeIdFor => takes!([p] if ty == I32 && is_address(p), "a pointer, to give an i32"),
            ObjectSize => takes!([p, I1, ..] if is_scalar_int(ty) && is_address(p), "a pointer and flags"),
            PtrMask => takes!(
                [p, mask] if p == ty && ty.is_pointer() && is_int(mask) && same_shape(mask, ty),
                "pointers and as many integers"
            ),
            LoadRelative => {
                takes!([p, offset] if is_address(p) && p == ty && is_scalar_int(offset), "a pointer and an offset")
            }
        }
    }

    fn immediate(&self, index: usize) -> Result<u64, String> {
        match self.args[index] {
            (Type::Scalar(Scalar::Int(_)), Some(&Constant::Bits(value))) => Ok(value),
            _ => Err(format!("argument {} must be a constant", index + 1)),
        }
    }

    fn matrix(&self, what: &str, ty: Type, rows: usize, columns: usize) -> Check {
        let rows = self.immediate(rows)?;
        let columns = self.immediate(columns)?;
        let lanes = ty.lanes();
        require!(rows * columns == lanes.into(), "{what} has {lanes} elements, which is not {rows} x {columns}");
        Ok(())
    }

    fn immediates(&self, intrinsic: Intrinsic) -> Check {
        use Intrinsic::*;
        let lanes = u64::from(self.ty.lanes());
        match intrinsic {
            MatrixMultiply => {
                self.matrix("the left operand", self.args[0].0, 2, 3)?;
                self.matrix("the right operand", self.args[1].0, 3, 4)?;
                self.matrix("the result", self.ty, 2, 4)?;
            }
            MatrixTranspose => self.matrix("the operand", self.ty, 1, 2)?,
            MatrixLoad => self.immediate(2).and_then(|_| self.matrix("the result", self.ty, 3, 4))?,
            MatrixStore => self.immediate(3).and_then(|_| self.matrix("the operand", self.args[0].0, 4, 5))?,
            Abs | Ctlz | Cttz | CttzElements | ObjectSize => drop(self.immediate(1)?),
            MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline => drop(self.immediate(3)?),
            IsFpClass => require!(self.immediate(1)? < 1 << 10, "the test has bits that name no class"),
            Prefetch => require!(
                self.immediate(1)? < 2 && self.immediate(2)? < 4 && self.immediate(3)? < 2,
                "an argument is out of range"
            ),
            Splice => {
                let offset = i64::from(self.immediate(2)? as i32);
                let lanes = lanes as i64;
                require!((-lanes..lanes).contains(&offset), "the offset must be from -{lanes} to {}", lanes - 1);
            }
            VectorInsert | VectorExtract => {
                let index = self.immediate(self.args.len() - 1)?;
                let part = if intrinsic == VectorInsert { self.args[1].0.lanes().into() } else { lanes };
                require!(index.is_multiple_of(part), "the index must be a multiple of the part's length, {part}");
                require!(
                    index.saturating_add(part) <= self.args[0].0.lanes().into(),
                    "the part lies outside the vector"
                );
            }
            _ => {}
        }
        Ok(())
    }
}

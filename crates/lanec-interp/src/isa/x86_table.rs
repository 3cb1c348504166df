//! The names and types of the x86 intrinsics.

use super::x86_fma::Fma;
use lanec_ir::BinaryOp::{self, AShr, Add, FAdd, FSub, LShr, Shl, Sub};
use lanec_ir::{FloatPredicate, Scalar, Type};
use std::ops::Range;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Fma(Fma),
    /// Works on lane 0, and keeps the other lanes of the first argument.
    Low(&'static Operation),
    Min,
    Max,
    Compare,
    CompareToFlag(FloatPredicate),
    Round,
    Reciprocal,
    ReciprocalRoot,
    AddSub,
    Horizontal(BinaryOp),
    HorizontalSaturating(BinaryOp),
    DotProduct,
    ToInteger {
        truncates: bool,
    },
    ToSingle,
    ToHalf,
    Blend,
    SignBits,
    /// `ptest`, or on floats `vtestps`: the zero flag, the carry flag, or neither.
    Test(Option<bool>),
    PermuteInLane,
    Permute,
    ShuffleBytes,
    InsertSingle,
    Pack {
        is_signed: bool,
    },
    MulAddWords,
    MulAddBytes,
    SumOfDifferences,
    MulHigh {
        is_signed: bool,
    },
    MulHighRounded,
    Average,
    Sign,
    MinPosition,
    /// By a scalar, or by the low 64 bits of a vector.
    Shift(BinaryOp),
    ShiftEach(BinaryOp),
    Load,
    MaskedLoad,
    MaskedStore,
    Gather,
    Deposit,
    Extract,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct X86Intrinsic {
    /// In full, with `llvm.x86.`.
    pub name: String,
    pub result: Type,
    /// Each parameter's type and, for an immediate, its values.
    pub params: Vec<(Type, Option<Range<u64>>)>,
    pub(super) operation: Operation,
}

use Operation::*;

/// The names for 128, 256 and 512 bits, with `-` for none; the result and the parameters; the operation.
///
/// A type is an element, which fills the width; a count and an element, such as `4xi32`; `1` and an element for a
/// scalar; or `#`, an element and the bound of an immediate.
#[rustfmt::skip]
const ROWS: &[(&str, &str, Operation)] = &[
    ("sse.min.ps avx.min.ps.256", "f32 f32 f32", Min),
    ("sse2.min.pd avx.min.pd.256", "f64 f64 f64", Min),
    ("sse.max.ps avx.max.ps.256", "f32 f32 f32", Max),
    ("sse2.max.pd avx.max.pd.256", "f64 f64 f64", Max),
    ("sse.min.ss", "f32 f32 f32", Low(&Min)),
    ("sse2.min.sd", "f64 f64 f64", Low(&Min)),
    ("sse.max.ss", "f32 f32 f32", Low(&Max)),
    ("sse2.max.sd", "f64 f64 f64", Low(&Max)),
    ("sse.cmp.ps avx.cmp.ps.256", "f32 f32 f32 #i8<32", Compare),
    ("sse2.cmp.pd avx.cmp.pd.256", "f64 f64 f64 #i8<32", Compare),
    ("sse.cmp.ss", "f32 f32 f32 #i8<32", Low(&Compare)),
    ("sse2.cmp.sd", "f64 f64 f64 #i8<32", Low(&Compare)),
    ("sse41.round.ps avx.round.ps.256", "f32 f32 #i32<16", Round),
    ("sse41.round.pd avx.round.pd.256", "f64 f64 #i32<16", Round),
    ("sse41.round.ss", "f32 f32 f32 #i32<16", Low(&Round)),
    ("sse41.round.sd", "f64 f64 f64 #i32<16", Low(&Round)),
    ("sse.rcp.ps avx.rcp.ps.256", "f32 f32", Reciprocal),
    ("sse.rsqrt.ps avx.rsqrt.ps.256", "f32 f32", ReciprocalRoot),
    ("sse.rcp.ss", "f32 f32", Low(&Reciprocal)),
    ("sse.rsqrt.ss", "f32 f32", Low(&ReciprocalRoot)),
    ("sse3.addsub.ps avx.addsub.ps.256", "f32 f32 f32", AddSub),
    ("sse3.addsub.pd avx.addsub.pd.256", "f64 f64 f64", AddSub),
    ("sse3.hadd.ps avx.hadd.ps.256", "f32 f32 f32", Horizontal(FAdd)),
    ("sse3.hadd.pd avx.hadd.pd.256", "f64 f64 f64", Horizontal(FAdd)),
    ("sse3.hsub.ps avx.hsub.ps.256", "f32 f32 f32", Horizontal(FSub)),
    ("sse3.hsub.pd avx.hsub.pd.256", "f64 f64 f64", Horizontal(FSub)),
    ("ssse3.phadd.w.128 avx2.phadd.w", "i16 i16 i16", Horizontal(Add)),
    ("ssse3.phadd.d.128 avx2.phadd.d", "i32 i32 i32", Horizontal(Add)),
    ("ssse3.phsub.w.128 avx2.phsub.w", "i16 i16 i16", Horizontal(Sub)),
    ("ssse3.phsub.d.128 avx2.phsub.d", "i32 i32 i32", Horizontal(Sub)),
    ("ssse3.phadd.sw.128 avx2.phadd.sw", "i16 i16 i16", HorizontalSaturating(Add)),
    ("ssse3.phsub.sw.128 avx2.phsub.sw", "i16 i16 i16", HorizontalSaturating(Sub)),
    ("sse41.dpps avx.dp.ps.256", "f32 f32 f32 #i8<256", DotProduct),
    ("sse41.dppd", "f64 f64 f64 #i8<256", DotProduct),

    ("sse2.cvtps2dq avx.cvt.ps2dq.256", "i32 f32", ToInteger { truncates: false }),
    ("sse2.cvttps2dq avx.cvtt.ps2dq.256", "i32 f32", ToInteger { truncates: true }),
    ("sse2.cvtpd2dq avx.cvt.pd2dq.256", "4xi32 f64", ToInteger { truncates: false }),
    ("sse2.cvttpd2dq avx.cvtt.pd2dq.256", "4xi32 f64", ToInteger { truncates: true }),
    ("sse.cvtss2si", "1i32 f32", ToInteger { truncates: false }),
    ("sse.cvtss2si64", "1i64 f32", ToInteger { truncates: false }),
    ("sse.cvttss2si", "1i32 f32", ToInteger { truncates: true }),
    ("sse.cvttss2si64", "1i64 f32", ToInteger { truncates: true }),
    ("sse2.cvtsd2si", "1i32 f64", ToInteger { truncates: false }),
    ("sse2.cvtsd2si64", "1i64 f64", ToInteger { truncates: false }),
    ("sse2.cvttsd2si", "1i32 f64", ToInteger { truncates: true }),
    ("sse2.cvttsd2si64", "1i64 f64", ToInteger { truncates: true }),
    ("sse2.cvtpd2ps avx.cvt.pd2.ps.256", "4xf32 f64", ToSingle),
    ("sse2.cvtsd2ss", "f32 f32 f64", Low(&ToSingle)),
    ("vcvtps2ph.128 vcvtps2ph.256", "8xi16 f32 #i32<5", ToHalf),

    ("sse41.blendvps avx.blendv.ps.256", "f32 f32 f32 f32", Blend),
    ("sse41.blendvpd avx.blendv.pd.256", "f64 f64 f64 f64", Blend),
    ("sse41.pblendvb avx2.pblendvb", "i8 i8 i8 i8", Blend),
    ("sse.movmsk.ps avx.movmsk.ps.256", "1i32 f32", SignBits),
    ("sse2.movmsk.pd avx.movmsk.pd.256", "1i32 f64", SignBits),
    ("sse2.pmovmskb.128 avx2.pmovmskb", "1i32 i8", SignBits),
    ("sse41.ptestz avx.ptestz.256", "1i32 i64 i64", Test(Some(true))),
    ("sse41.ptestc avx.ptestc.256", "1i32 i64 i64", Test(Some(false))),
    ("sse41.ptestnzc avx.ptestnzc.256", "1i32 i64 i64", Test(None)),
    ("avx.vtestz.ps avx.vtestz.ps.256", "1i32 f32 f32", Test(Some(true))),
    ("avx.vtestc.ps avx.vtestc.ps.256", "1i32 f32 f32", Test(Some(false))),
    ("avx.vtestnzc.ps avx.vtestnzc.ps.256", "1i32 f32 f32", Test(None)),
    ("avx.vtestz.pd avx.vtestz.pd.256", "1i32 f64 f64", Test(Some(true))),
    ("avx.vtestc.pd avx.vtestc.pd.256", "1i32 f64 f64", Test(Some(false))),
    ("avx.vtestnzc.pd avx.vtestnzc.pd.256", "1i32 f64 f64", Test(None)),
    ("avx.vpermilvar.ps avx.vpermilvar.ps.256 avx512.vpermilvar.ps.512", "f32 f32 i32", PermuteInLane),
    ("avx.vpermilvar.pd avx.vpermilvar.pd.256 avx512.vpermilvar.pd.512", "f64 f64 i64", PermuteInLane),
    ("- avx2.permd avx512.permvar.si.512", "i32 i32 i32", Permute),
    ("- avx2.permps avx512.permvar.sf.512", "f32 f32 i32", Permute),
    ("ssse3.pshuf.b.128 avx2.pshuf.b avx512.pshuf.b.512", "i8 i8 i8", ShuffleBytes),
    ("sse41.insertps", "f32 f32 f32 #i8<256", InsertSingle),

    ("sse2.packsswb.128 avx2.packsswb avx512.packsswb.512", "i8 i16 i16", Pack { is_signed: true }),
    ("sse2.packssdw.128 avx2.packssdw avx512.packssdw.512", "i16 i32 i32", Pack { is_signed: true }),
    ("sse2.packuswb.128 avx2.packuswb avx512.packuswb.512", "i8 i16 i16", Pack { is_signed: false }),
    ("sse41.packusdw avx2.packusdw avx512.packusdw.512", "i16 i32 i32", Pack { is_signed: false }),
    ("sse2.pmadd.wd avx2.pmadd.wd avx512.pmaddw.d.512", "i32 i16 i16", MulAddWords),
    ("ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw avx512.pmaddubs.w.512", "i16 i8 i8", MulAddBytes),
    ("sse2.psad.bw avx2.psad.bw avx512.psad.bw.512", "i64 i8 i8", SumOfDifferences),
    ("sse2.pmulh.w avx2.pmulh.w avx512.pmulh.w.512", "i16 i16 i16", MulHigh { is_signed: true }),
    ("sse2.pmulhu.w avx2.pmulhu.w avx512.pmulhu.w.512", "i16 i16 i16", MulHigh { is_signed: false }),
    ("ssse3.pmul.hr.sw.128 avx2.pmul.hr.sw avx512.pmul.hr.sw.512", "i16 i16 i16", MulHighRounded),
    ("sse2.pavg.b avx2.pavg.b avx512.pavg.b.512", "i8 i8 i8", Average),
    ("sse2.pavg.w avx2.pavg.w avx512.pavg.w.512", "i16 i16 i16", Average),
    ("ssse3.psign.b.128 avx2.psign.b", "i8 i8 i8", Sign),
    ("ssse3.psign.w.128 avx2.psign.w", "i16 i16 i16", Sign),
    ("ssse3.psign.d.128 avx2.psign.d", "i32 i32 i32", Sign),
    ("sse41.phminposuw", "i16 i16", MinPosition),

    ("sse2.psll.w avx2.psll.w avx512.psll.w.512", "i16 i16 8xi16", Shift(Shl)),
    ("sse2.psll.d avx2.psll.d avx512.psll.d.512", "i32 i32 4xi32", Shift(Shl)),
    ("sse2.psll.q avx2.psll.q avx512.psll.q.512", "i64 i64 2xi64", Shift(Shl)),
    ("sse2.psrl.w avx2.psrl.w avx512.psrl.w.512", "i16 i16 8xi16", Shift(LShr)),
    ("sse2.psrl.d avx2.psrl.d avx512.psrl.d.512", "i32 i32 4xi32", Shift(LShr)),
    ("sse2.psrl.q avx2.psrl.q avx512.psrl.q.512", "i64 i64 2xi64", Shift(LShr)),
    ("sse2.psra.w avx2.psra.w avx512.psra.w.512", "i16 i16 8xi16", Shift(AShr)),
    ("sse2.psra.d avx2.psra.d avx512.psra.d.512", "i32 i32 4xi32", Shift(AShr)),
    ("sse2.pslli.w avx2.pslli.w avx512.pslli.w.512", "i16 i16 1i32", Shift(Shl)),
    ("sse2.pslli.d avx2.pslli.d avx512.pslli.d.512", "i32 i32 1i32", Shift(Shl)),
    ("sse2.pslli.q avx2.pslli.q avx512.pslli.q.512", "i64 i64 1i32", Shift(Shl)),
    ("sse2.psrli.w avx2.psrli.w avx512.psrli.w.512", "i16 i16 1i32", Shift(LShr)),
    ("sse2.psrli.d avx2.psrli.d avx512.psrli.d.512", "i32 i32 1i32", Shift(LShr)),
    ("sse2.psrli.q avx2.psrli.q avx512.psrli.q.512", "i64 i64 1i32", Shift(LShr)),
    ("sse2.psrai.w avx2.psrai.w avx512.psrai.w.512", "i16 i16 1i32", Shift(AShr)),
    ("sse2.psrai.d avx2.psrai.d avx512.psrai.d.512", "i32 i32 1i32", Shift(AShr)),
    ("avx2.psllv.d avx2.psllv.d.256 avx512.psllv.d.512", "i32 i32 i32", ShiftEach(Shl)),
    ("avx2.psllv.q avx2.psllv.q.256 avx512.psllv.q.512", "i64 i64 i64", ShiftEach(Shl)),
    ("avx2.psrlv.d avx2.psrlv.d.256 avx512.psrlv.d.512", "i32 i32 i32", ShiftEach(LShr)),
    ("avx2.psrlv.q avx2.psrlv.q.256 avx512.psrlv.q.512", "i64 i64 i64", ShiftEach(LShr)),
    ("avx2.psrav.d avx2.psrav.d.256 avx512.psrav.d.512", "i32 i32 i32", ShiftEach(AShr)),

    ("sse3.ldu.dq avx.ldu.dq.256", "i8 1ptr", Load),
    ("avx.maskload.ps avx.maskload.ps.256", "f32 1ptr i32", MaskedLoad),
    ("avx.maskload.pd avx.maskload.pd.256", "f64 1ptr i64", MaskedLoad),
    ("avx2.maskload.d avx2.maskload.d.256", "i32 1ptr i32", MaskedLoad),
    ("avx2.maskload.q avx2.maskload.q.256", "i64 1ptr i64", MaskedLoad),
    ("avx.maskstore.ps avx.maskstore.ps.256", "void 1ptr i32 f32", MaskedStore),
    ("avx.maskstore.pd avx.maskstore.pd.256", "void 1ptr i64 f64", MaskedStore),
    ("avx2.maskstore.d avx2.maskstore.d.256", "void 1ptr i32 i32", MaskedStore),
    ("avx2.maskstore.q avx2.maskstore.q.256", "void 1ptr i64 i64", MaskedStore),
    ("avx2.gather.d.ps avx2.gather.d.ps.256", "f32 f32 1ptr i32 f32 #i8<9", Gather),
    ("avx2.gather.d.d avx2.gather.d.d.256", "i32 i32 1ptr i32 i32 #i8<9", Gather),
    ("avx2.gather.d.pd avx2.gather.d.pd.256", "f64 f64 1ptr 4xi32 f64 #i8<9", Gather),
    ("avx2.gather.d.q avx2.gather.d.q.256", "i64 i64 1ptr 4xi32 i64 #i8<9", Gather),
    ("avx2.gather.q.ps avx2.gather.q.ps.256", "4xf32 4xf32 1ptr i64 4xf32 #i8<9", Gather),
    ("avx2.gather.q.d avx2.gather.q.d.256", "4xi32 4xi32 1ptr i64 4xi32 #i8<9", Gather),
    ("avx2.gather.q.pd avx2.gather.q.pd.256", "f64 f64 1ptr i64 f64 #i8<9", Gather),
    ("avx2.gather.q.q avx2.gather.q.q.256", "i64 i64 1ptr i64 i64 #i8<9", Gather),
    ("bmi.pdep.32", "1i32 1i32 1i32", Deposit),
    ("bmi.pdep.64", "1i64 1i64 1i64", Deposit),
    ("bmi.pext.32", "1i32 1i32 1i32", Extract),
    ("bmi.pext.64", "1i64 1i64 1i64", Extract),
    ("avx.vzeroupper", "void", Nothing),
];

fn parse_type(word: &str, bits: u32) -> (Type, Option<Range<u64>>) {
    let element = |name: &str| match name {
        "f32" => Scalar::Float,
        "f64" => Scalar::Double,
        "ptr" => Scalar::Ptr(0),
        _ => Scalar::Int(name[1..].parse().expect("an integer type")),
    };
    let number = |digits: &str| digits.parse::<u32>().expect("a number");
    if let Some((name, bound)) = word.strip_prefix('#').and_then(|rest| rest.split_once('<')) {
        return (Type::Scalar(element(name)), Some(0..number(bound).into()));
    }
    let ty = match (word.split_once('x'), word.strip_prefix('1')) {
        _ if word == "void" => Type::Void,
        (Some((lanes, name)), _) => Type::Vector(element(name), number(lanes)),
        (None, Some(name)) => Type::Scalar(element(name)),
        (None, None) => Type::Vector(element(word), bits / element(word).bits()),
    };
    (ty, None)
}

impl X86Intrinsic {
    pub(super) fn new(name: &str, types: &str, bits: u32, operation: Operation) -> Self {
        let mut params: Vec<_> = types.split(' ').map(|word| parse_type(word, bits)).collect();
        Self { name: format!("llvm.x86.{name}"), result: params.remove(0).0, params, operation }
    }
}

/// Every x86 intrinsic that the interpreter runs, in order of name.
pub fn x86_intrinsics() -> &'static [X86Intrinsic] {
    static ALL: LazyLock<Vec<X86Intrinsic>> = LazyLock::new(|| {
        let mut all = super::x86_fma::intrinsics();
        for &(names, types, operation) in ROWS {
            let widths = names.split(' ').zip([128, 256, 512]).filter(|(name, _)| *name != "-");
            all.extend(widths.map(|(name, bits)| X86Intrinsic::new(name, types, bits, operation)));
        }
        use FloatPredicate::*;
        for (test, predicate) in [("eq", Oeq), ("lt", Olt), ("le", Ole), ("gt", Ogt), ("ge", Oge), ("neq", Une)] {
            for (set, shape, types) in [("sse", "ss", "1i32 f32 f32"), ("sse2", "sd", "1i32 f64 f64")] {
                let named = |kind| format!("{set}.{kind}{test}.{shape}");
                all.extend(
                    ["comi", "ucomi"].map(|kind| X86Intrinsic::new(&named(kind), types, 128, CompareToFlag(predicate))),
                );
            }
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    });
    &ALL
}

pub(super) fn find(name: &str) -> Option<&'static X86Intrinsic> {
    let all = name.starts_with("llvm.x86.").then(x86_intrinsics)?;
    Some(&all[all.binary_search_by(|intrinsic| intrinsic.name.as_str().cmp(name)).ok()?])
}

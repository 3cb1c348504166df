//! The fused multiply-adds of FMA3 and AVX-512.

use super::x86_table::{Operation, X86Intrinsic};
use crate::fault::Result;
use crate::float;
use crate::lane::Lane;
use crate::operation::Operand;
use lanec_ir::Flags;
use rustc_apfloat::Round;

#[derive(Clone, Copy, Debug)]
pub(super) struct Fma {
    negates_product: bool,
    /// In even lanes and in odd ones.
    subtracts: [bool; 2],
    lane_zero_only: bool,
    masking: Option<Masking>,
    takes_rounding: bool,
}

/// What a lane gets where the mask is off.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Masking {
    First,
    Zero,
    Addend,
}

const SIGNS: [(&str, bool, [bool; 2]); 6] = [
    ("vfmadd", false, [false, false]),
    ("vfmsub", false, [true, true]),
    ("vfnmadd", true, [false, false]),
    ("vfnmsub", true, [true, true]),
    ("vfmaddsub", false, [true, false]),
    ("vfmsubadd", false, [false, true]),
];

/// Every combination of family, signs and shape. LLVM has only some of the AVX-512 ones.
pub(super) fn intrinsics() -> Vec<X86Intrinsic> {
    let families = [
        ("fma", None, "ss sd ps pd ps.256 pd.256"),
        ("avx512", None, "f32 f64 ps.512 pd.512"),
        ("avx512.mask", Some(Masking::First), "ss sd ps.128 pd.128 ps.256 pd.256 ps.512 pd.512"),
        ("avx512.maskz", Some(Masking::Zero), "ss sd ps.128 pd.128 ps.256 pd.256 ps.512 pd.512"),
        ("avx512.mask3", Some(Masking::Addend), "ss sd ps.128 pd.128 ps.256 pd.256 ps.512 pd.512"),
    ];
    let mut all = Vec::new();
    for (family, masking, shapes) in families {
        for (shape, (stem, negates_product, subtracts)) in shapes.split(' ').flat_map(|s| SIGNS.map(|signs| (s, signs)))
        {
            let bits = shape.get(3..).and_then(|bits| bits.parse().ok()).unwrap_or(128);
            let is_packed = shape.starts_with('p');
            if !is_packed && subtracts[0] != subtracts[1] {
                continue;
            }
            let element = if matches!(&shape[..2], "ss" | "ps" | "f3") { "f32" } else { "f64" };
            let ty = if shape.starts_with('f') { format!("1{element}") } else { element.into() };
            let mut types = [&*ty; 4].join(" ");
            if masking.is_some() {
                types += if shape == "ps.512" { " 1i16" } else { " 1i8" };
            }
            let takes_rounding = family != "fma" && (bits == 512 || !is_packed);
            types += if takes_rounding { " #i32<12" } else { "" };
            let fma = Fma { negates_product, subtracts, lane_zero_only: !is_packed, masking, takes_rounding };
            all.push(X86Intrinsic::new(&format!("{family}.{stem}.{shape}"), &types, bits, Operation::Fma(fma)));
        }
    }
    all
}

/// The rounding that the low bits of an immediate select. With bit 2 it is the current one, which is the default.
pub(super) fn rounding(immediate: u64) -> Round {
    match immediate & 7 {
        1 => Round::TowardNegative,
        2 => Round::TowardPositive,
        3 => Round::TowardZero,
        _ => Round::NearestTiesToEven,
    }
}

impl Fma {
    pub fn run(self, args: &[Operand]) -> Result<Vec<Lane>> {
        let format = args[0].format()?;
        let round = rounding(if self.takes_rounding { args[args.len() - 1][0].bits } else { 0 });
        let kept = &args[if self.masking == Some(Masking::Addend) { 2 } else { 0 }];
        let each = |index: usize| {
            if self.lane_zero_only && index > 0 {
                return kept[index];
            }
            let result =
                float::arithmetic(format, Flags::empty(), [0, 1, 2].map(|arg| args[arg][index]), |[a, b, c]| {
                    let a = if self.negates_product { -a } else { a };
                    format.fused([a, b, if self.subtracts[index % 2] { -c } else { c }], round)
                });
            let Some(masking) = self.masking else { return result };
            let off = if masking == Masking::Zero { Lane::exact(0) } else { kept[index] };
            if args[3][0].bits >> index & 1 == 1 { result } else { off }.chosen_by(args[3][0])
        };
        Ok((0..kept.len()).map(each).collect())
    }
}

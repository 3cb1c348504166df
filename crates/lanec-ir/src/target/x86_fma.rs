//! x86's fused multiply-adds: `fma.vfmadd.ps`, `avx512.mask3.vfnmsub.sd`, `avx512.vfmaddsub.pd.512` and their kin.

use super::{TargetIntrinsic, TargetOp};
use crate::{Scalar, Type};

/// What a lane gets where the mask is off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FmaMasking {
    None,
    First,
    Zero,
    Addend,
}

/// The arguments are three operands, then any mask, then any rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct X86Fma {
    pub negate_product: bool,
    /// In odd lanes, if it alternates.
    pub negate_addend: bool,
    pub alternates: bool,
    pub masking: FmaMasking,
    /// Of the operands and the result.
    pub ty: Type,
    pub lane_zero_only: bool,
    pub takes_rounding: bool,
}

impl X86Fma {
    pub(super) fn named(name: &str) -> Option<Self> {
        let mut words = name.split('.').peekable();
        let is_avx512 = words.next().filter(|&family| family == "fma" || family == "avx512")? == "avx512";
        let masking = match words.next_if(|word| is_avx512 && word.starts_with("mask")) {
            None => FmaMasking::None,
            Some("mask") => FmaMasking::First,
            Some("maskz") => FmaMasking::Zero,
            Some("mask3") => FmaMasking::Addend,
            Some(_) => return None,
        };
        let (negate_product, negate_addend, alternates) = match words.next()? {
            "vfmadd" => (false, false, false),
            "vfmsub" => (false, true, false),
            "vfnmadd" => (true, false, false),
            "vfnmsub" => (true, true, false),
            "vfmaddsub" => (false, false, true),
            "vfmsubadd" => (false, true, true),
            _ => return None,
        };
        let shape = words.next()?;
        let bits: u32 = words.next().map_or(Some(128), |bits| bits.parse().ok())?;
        let ty = match (shape, bits) {
            ("ps", 128 | 256 | 512) | ("ss", 128) => Type::Vector(Scalar::Float, bits / 32),
            ("pd", 128 | 256 | 512) | ("sd", 128) => Type::Vector(Scalar::Double, bits / 64),
            ("f32", 128) => Type::F32,
            ("f64", 128) => Type::F64,
            _ => return None,
        };
        let is_packed = shape.starts_with('p');
        if words.next().is_some() || alternates && !is_packed {
            return None;
        }
        let lane_zero_only = shape.starts_with('s');
        let takes_rounding = is_avx512 && (bits == 512 || !is_packed);
        Some(Self { negate_product, negate_addend, alternates, masking, ty, lane_zero_only, takes_rounding })
    }

    /// The form with a rounding mode and no mask, for a scalar or a vector of 512 bits.
    pub fn with_rounding(ty: Type, alternates: bool) -> TargetIntrinsic {
        let shape = match ty {
            Type::F32 => "f32",
            Type::F64 => "f64",
            Type::Vector(Scalar::Float, _) => "ps.512",
            _ => "pd.512",
        };
        let form = Self {
            negate_product: false,
            negate_addend: false,
            alternates,
            masking: FmaMasking::None,
            ty,
            lane_zero_only: false,
            takes_rounding: true,
        };
        let stem = if alternates { "vfmaddsub" } else { "vfmadd" };
        TargetIntrinsic { operation: TargetOp::X86Fma(form), name: format!("llvm.x86.avx512.{stem}.{shape}").into() }
    }

    pub fn mask_type(&self) -> Type {
        Type::int(self.ty.lanes().max(8) as u16)
    }

    pub fn param_types(&self) -> impl Iterator<Item = Type> {
        let mask = (self.masking != FmaMasking::None).then(|| self.mask_type());
        [self.ty; 3].into_iter().chain(mask).chain(self.takes_rounding.then_some(Type::I32))
    }
}

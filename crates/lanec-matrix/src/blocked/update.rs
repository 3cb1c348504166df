//! Scales finished sums and adds them to C.

use super::sizes::Truth;
use super::{Gemm, UNALIGNED, spread};
use crate::data::{Extent, element_bytes};
use crate::emitter::Emitter;
use crate::kernel::terms::{accumulate, add};
use crate::plan::Arithmetic;
use lanec_ir::{Scalar, Type, Value};

/// How one block of terms meets C.
#[derive(Clone, Copy)]
pub struct Update {
    how: Arithmetic,
    alpha: Option<Value>,
    reads: Truth,
    /// Nothing stands for one.
    beta: Option<Value>,
}

fn one(element: Scalar) -> u64 {
    match element {
        Scalar::Half => 0x3c00,
        Scalar::BFloat => 0x3f80,
        Scalar::Float => 1f32.to_bits().into(),
        Scalar::Double => 1f64.to_bits(),
        _ => 1,
    }
}

impl Update {
    /// `is_later` says that earlier blocks have left their part in C.
    pub fn new(out: &mut Emitter, gemm: &Gemm, how: Arithmetic, is_later: Truth) -> Self {
        let unless_one =
            |factor: Option<Value>| factor.filter(|&factor| out.ir.body.splat(factor) != Some(one(gemm.element)));
        let (alpha, beta) = (unless_one(gemm.alpha), unless_one(gemm.beta));
        let keeps_old = gemm.beta.map_or(Truth::Known(false), |beta| out.is_nonzero(beta));
        let beta = beta.map(|beta| {
            let one = out.ir.bits(Type::Scalar(gemm.element), one(gemm.element));
            out.chosen_value(is_later, one, beta)
        });
        Self { how: Arithmetic { grouping: None, ..how }, alpha, reads: out.any(is_later, keeps_old), beta }
    }

    /// Places may overlap, where their sums are equal.
    pub fn apply(self, out: &mut Emitter, sums: &mut [Value], places: &[Value]) {
        let ty = out.ir.ty(sums[0]);
        if let Some(alpha) = self.alpha {
            let alpha = spread(out, alpha, ty.lanes());
            sums.iter_mut().for_each(|sum| *sum = accumulate(out, self.how, None, *sum, alpha));
        }
        out.only_if(self.reads, sums, |out, sums| {
            let beta = self.beta.map(|beta| spread(out, beta, ty.lanes()));
            for (sum, &place) in sums.iter_mut().zip(places) {
                let old = out.ir.load(ty, place, UNALIGNED);
                *sum = match beta {
                    Some(beta) => accumulate(out, self.how, Some(*sum), old, beta),
                    None => add(out, *sum, old),
                };
            }
        });
        store(out, sums, places);
    }
}

pub fn store(out: &mut Emitter, sums: &[Value], places: &[Value]) {
    for (&sum, &place) in sums.iter().zip(places) {
        out.ir.store(sum, place, UNALIGNED);
    }
}

/// `C = beta C`, which is all that is left of a product without terms.
pub fn scale(out: &mut Emitter, gemm: &Gemm) {
    let ty = Type::Scalar(gemm.element);
    if gemm.beta.is_some_and(|beta| out.ir.body.splat(beta) == Some(one(gemm.element))) {
        return;
    }
    let size = element_bytes(gemm.element);
    let keeps_old = gemm.beta.map_or(Truth::Known(false), |beta| out.is_nonzero(beta));
    out.for_range([Extent::Fixed(0), gemm.columns], 1, &mut [], |out, column, _| {
        let before = out.times(column, gemm.c_column_step);
        let top = out.stepped(gemm.c, before, size);
        out.for_range([Extent::Fixed(0), gemm.rows], 1, &mut [], |out, row, _| {
            let place = out.stepped(top, row, size);
            let mut scaled = [out.ir.bits(ty, 0)];
            out.only_if(keeps_old, &mut scaled, |out, scaled| {
                let old = out.ir.load(ty, place, UNALIGNED);
                let how = Arithmetic::new(gemm.element, gemm.flags);
                scaled[0] = accumulate(out, how, None, old, gemm.beta.expect("it is not zero"));
            });
            store(out, &scaled, &[place]);
        });
    });
}

//! Float arithmetic, on scalars and on lanes.

use super::{Selection, size_of};
use crate::isa::immediate::repeated;
use crate::isa::{Code, Inst};
use Code::*;
use lanec_codegen::VReg;
use lanec_lir::{Binary, Op as Lir, Rounding, Ty, Unary, Value};

/// The first for a scalar, the second for a vector.
fn shaped([scalar, lanes]: [Code; 2], ty: Ty) -> Inst {
    if ty.count == 1 { scalar.scalar(ty) } else { lanes.lanes(ty) }
}

impl Selection<'_, '_> {
    pub(super) fn float_unary(&mut self, op: Unary, ty: Ty, operand: Value) -> VReg {
        let codes = match (op, self.foldable(operand, ty)) {
            (Unary::Abs, Some((Lir::Binary(Binary::Sub), &[left, right]))) => {
                return self.apply(shaped([FabdScalar, Fabd], ty), [left, right]);
            }
            (Unary::Neg, Some((Lir::Binary(Binary::Mul), &[left, right]))) if ty.count == 1 => {
                return self.apply(FnmulScalar.scalar(ty), [left, right]);
            }
            (Unary::ReciprocalEstimate, _) => return self.apply(Frecpe.lanes(ty), [operand]),
            (Unary::ReciprocalRootEstimate, _) => return self.apply(Frsqrte.lanes(ty), [operand]),
            (Unary::Neg, _) => [FnegScalar, Fneg],
            (Unary::Abs, _) => [FabsScalar, Fabs],
            (Unary::Sqrt, _) => [FsqrtScalar, Fsqrt],
            (Unary::Round(Rounding::Down), _) => [FrintmScalar, Frintm],
            (Unary::Round(Rounding::Up), _) => [FrintpScalar, Frintp],
            (Unary::Round(Rounding::TowardZero), _) => [FrintzScalar, Frintz],
            (Unary::Round(Rounding::NearestEven), _) => [FrintnScalar, Frintn],
            (Unary::Round(Rounding::NearestAway), _) => [FrintaScalar, Frinta],
            (Unary::Round(Rounding::Current), _) => [FrintiScalar, Frinti],
            _ => unreachable!("{op:?} is for integers"),
        };
        self.apply(shaped(codes, ty), [operand])
    }

    pub(super) fn float_binary(&mut self, op: Binary, ty: Ty, left: Value, right: Value) -> VReg {
        let codes = match op {
            Binary::Add => [FaddScalar, Fadd],
            Binary::Sub => [FsubScalar, Fsub],
            Binary::Div => [FdivScalar, Fdiv],
            Binary::MinNum => [FminnmScalar, Fminnm],
            Binary::MaxNum => [FmaxnmScalar, Fmaxnm],
            Binary::Minimum => [FminScalar, Fmin],
            Binary::Maximum => [FmaxScalar, Fmax],
            Binary::Mul => match self.by_element(ty, left, right) {
                Some((whole, vector, lane)) => {
                    return self.apply(shaped([FmulScalarElement, FmulElement], ty).aux(lane), [whole, vector]);
                }
                None => [FmulScalar, Fmul],
            },
            Binary::CopySign => {
                let signs = self.pattern_constant(ty, repeated(1 << (ty.lane.bits() - 1), ty.lane.bits()));
                let registers = [signs, self.register(right), self.register(left)];
                return self.make(Bsl.bytes(ty), &registers);
            }
            _ => unreachable!("{op:?} is not supported on floats"),
        };
        self.apply(shaped(codes, ty), [left, right])
    }

    /// For a product with one lane in every lane of a factor: the other factor, the lane's vector, and the lane.
    #[inline]
    pub(super) fn by_element(&self, ty: Ty, left: Value, right: Value) -> Option<(Value, Value, u8)> {
        let element = |whole, factor| {
            self.element(factor, size_of(ty.lane), ty.count).map(|(vector, lane)| (whole, vector, lane))
        };
        element(left, right).or_else(|| element(right, left))
    }

    pub(super) fn fma(&mut self, ty: Ty, args: &[Value], mut negate_product: bool, mut negate_addend: bool) -> VReg {
        let [mut left, mut right, mut addend] = [args[0], args[1], args[2]];
        let strip = |operand: &mut Value, is_negated: &mut bool| {
            if let Some((Lir::Unary(Unary::Neg), &[inner])) = self.made_as(*operand, ty) {
                (*operand, *is_negated) = (inner, !*is_negated);
            }
        };
        strip(&mut left, &mut negate_product);
        strip(&mut right, &mut negate_product);
        if ty.count == 1 || negate_addend {
            strip(&mut addend, &mut negate_addend);
        }
        let element = self.by_element(ty, left, right);
        if ty.count == 1 && (element.is_none() || negate_addend) {
            let code = [[Fmadd, Fmsub], [Fnmsub, Fnmadd]][usize::from(negate_addend)][usize::from(negate_product)];
            return self.apply(code.scalar(ty), [left, right, addend]);
        }
        let addend = if negate_addend { self.apply(Fneg.lanes(ty), [addend]) } else { self.register(addend) };
        let (inst, left, right) = match element {
            Some((whole, vector, lane)) => {
                let codes =
                    if negate_product { [FmlsScalarElement, FmlsElement] } else { [FmlaScalarElement, FmlaElement] };
                (shaped(codes, ty).aux(lane), whole, vector)
            }
            None => (if negate_product { Fmls } else { Fmla }.lanes(ty), left, right),
        };
        let registers = [addend, self.register(left), self.register(right)];
        self.make(inst, &registers)
    }
}

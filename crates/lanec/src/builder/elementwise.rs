//! What scalars, matrices and arrays all do to each element.

use super::node::{Elementwise, Node};
use super::{Array, Matrix, Operand, Scalar};
use crate::{Element, Float, Item};
use lanec_array::{Binary, Unary};

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident: $operation:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self) -> Self {
            Self::new(self.node.unary(Unary::$operation))
        }
    )*};
}

macro_rules! binary {
    ($Kind:ident<$Result:ty>; $($(#[$doc:meta])* $name:ident: $operation:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self, other: impl Operand<'b, T>) -> $Kind<'b, $Result> {
            $Kind::new(self.node.binary(Binary::$operation, other.node(self.node.builder)))
        }
    )*};
}

macro_rules! elementwise {
    ($($Kind:ident)*) => {$(
        impl<'b, T: Item> $Kind<'b, T> {
            /// Converts as Rust's `as` does.
            #[track_caller]
            pub fn cast<U: Element>(self) -> $Kind<'b, U> {
                $Kind::new(Node::elementwise(Elementwise::Cast, [self.node], U::DTYPE, ""))
            }

            binary! { $Kind<bool>;
                /// Where it equals the other.
                equal: Equal;
                /// Where it differs from the other, as a NaN does from everything.
                not_equal: NotEqual;
            }
        }

        impl<'b> $Kind<'b, bool> {
            /// Takes the first where this is true, and the second elsewhere.
            #[track_caller]
            pub fn select<T: Item>(self, if_true: impl Operand<'b, T>, if_false: impl Operand<'b, T>) -> $Kind<'b, T> {
                let nodes = [self.node, if_true.node(self.node.builder), if_false.node(self.node.builder)];
                $Kind::new(Node::elementwise(Elementwise::Select, nodes, T::DTYPE, "select with"))
            }
        }

        impl<'b, T: Element> $Kind<'b, T> {
            unary! {
                /// The absolute value. The least integer stays as it is.
                abs: Abs;
            }

            binary! { $Kind<T>;
                /// The lesser of the two. A NaN gives way to the other, as in [`f32::min`].
                min: MinNumber;
                /// The greater of the two. A NaN gives way to the other, as in [`f32::max`].
                max: MaxNumber;
            }

            /// No less than `low` and no more than `high`. A NaN stays, as in [`f32::clamp`].
            #[track_caller]
            pub fn clamp(self, low: impl Operand<'b, T>, high: impl Operand<'b, T>) -> Self {
                let raised = self.node.binary(Binary::Maximum, low.node(self.node.builder));
                Self::new(raised.binary(Binary::Minimum, high.node(self.node.builder)))
            }

            binary! { $Kind<bool>;
                /// Where it is less than the other.
                less: Less;
                /// Where it is at most the other.
                less_equal: LessEqual;
                /// Where it is greater than the other.
                greater: Greater;
                /// Where it is at least the other.
                greater_equal: GreaterEqual;
            }
        }

        /// The math functions are within 3.5 ULP, and in line. Under [`FloatMode::Strict`](crate::FloatMode::Strict)
        /// they are the C library's.
        impl<'b, T: Float> $Kind<'b, T> {
            unary! {
                /// The whole number at or below it.
                floor: Floor;
                /// The whole number at or above it.
                ceil: Ceil;
                /// Without its fraction.
                trunc: Trunc;
                /// The nearest whole number. Halves go away from zero.
                round: Round;
                /// The nearest whole number. Halves go to the even one.
                round_ties_even: Rint;
                /// The square root.
                sqrt: Sqrt;
                /// The cube root.
                cbrt: Cbrt;
                /// e to this power.
                exp: Exp;
                /// 2 to this power.
                exp2: Exp2;
                /// 10 to this power.
                exp10: Exp10;
                /// e to this power, less 1.
                exp_m1: Expm1;
                /// The natural logarithm.
                ln: Log;
                /// The logarithm to base 2.
                log2: Log2;
                /// The logarithm to base 10.
                log10: Log10;
                /// The natural logarithm of 1 more than it.
                ln_1p: Log1p;
                /// The sine, of radians.
                sin: Sin;
                /// The cosine, of radians.
                cos: Cos;
                /// The tangent, of radians.
                tan: Tan;
                /// The arc sine.
                asin: Asin;
                /// The arc cosine.
                acos: Acos;
                /// The arc tangent.
                atan: Atan;
                /// The hyperbolic sine.
                sinh: Sinh;
                /// The hyperbolic cosine.
                cosh: Cosh;
                /// The hyperbolic tangent.
                tanh: Tanh;
                /// The error function.
                erf: Erf;
                /// 1 less the error function.
                erfc: Erfc;
            }

            binary! { $Kind<T>;
                /// To the other's power.
                powf: Power;
                /// The angle of the point with this `y` and the other `x`.
                atan2: Atan2;
                /// The root of the sum of the two squares, without overflow on the way.
                hypot: Hypot;
                /// With the other's sign.
                copysign: CopySign;
            }

            /// The sine and the cosine, which share their work.
            #[track_caller]
            pub fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }

            /// 1 over it.
            #[track_caller]
            pub fn recip(self) -> Self {
                Self::new(self.node.builder.scalar(T::ONE).node.binary(Binary::Divide, self.node))
            }

            /// Where it is no number.
            #[track_caller]
            pub fn is_nan(self) -> $Kind<'b, bool> {
                self.not_equal(self)
            }
        }
    )*};
}

elementwise!(Scalar Matrix Array);

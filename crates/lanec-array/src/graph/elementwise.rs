//! Operations on each element, spelled out as instructions of the IR.

use super::{Graph, Mode, Node, Operation, Outcome};
use crate::DType;
use lanec_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op};

/// An operation on one array. From `Sqrt` on they need floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    Sign,
    /// Of each bit, or of a `Bool`.
    Not,
    IsNan,
    IsInfinite,
    IsFinite,
    SignBit,
    Floor,
    Ceil,
    Trunc,
    /// Halves go to the even neighbour.
    Rint,
    /// Halves go away from zero.
    Round,
    Sqrt,
    Cbrt,
    Exp,
    Exp2,
    Exp10,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Erf,
    Erfc,
}

/// An operation on two arrays of one type. Integers wrap, and their division by zero gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// For integers it rounds towards zero.
    Divide,
    FloorDivide,
    /// With the sign of the divisor, as NumPy's `remainder`.
    Modulo,
    /// With the sign of the dividend, as C's `fmod`.
    Remainder,
    Power,
    /// A NaN wins.
    Minimum,
    /// A NaN wins.
    Maximum,
    /// A NaN gives way.
    MinNumber,
    /// A NaN gives way.
    MaxNumber,
    And,
    Or,
    Xor,
    /// A count that is negative or too large shifts everything out.
    ShiftLeft,
    ShiftRight,
    CopySign,
    Atan2,
    Hypot,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Unary {
    /// What it is for floats, where that is one intrinsic.
    pub fn intrinsic(self) -> Option<Intrinsic> {
        macro_rules! namesakes {
            ($($name:ident)*) => {
                match self {
                    Self::Abs => Some(Intrinsic::FAbs),
                    Self::Rint => Some(Intrinsic::RoundEven),
                    $(Self::$name => Some(Intrinsic::$name),)*
                    _ => None,
                }
            };
        }
        namesakes!(Floor Ceil Trunc Round Sqrt Cbrt Exp Exp2 Exp10 Expm1 Log Log2 Log10 Log1p
            Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Erf Erfc)
    }
}

impl Binary {
    /// The one instruction that it is for this type, if it is one.
    pub fn instruction(self, dtype: DType) -> Option<Op> {
        use {Binary::*, BinaryOp as B, FloatPredicate as F, IntPredicate as P, Intrinsic as I};
        let signed = |signed, unsigned| Op::ICmp(if dtype.is_signed() { signed } else { unsigned });
        Some(match (self, dtype.is_float()) {
            (Add | Maximum | MaxNumber, _) if dtype == DType::Bool => Op::Binary(B::Or),
            (Multiply | Minimum | MinNumber, _) if dtype == DType::Bool => Op::Binary(B::And),
            (Add, true) => Op::Binary(B::FAdd),
            (Subtract, true) => Op::Binary(B::FSub),
            (Multiply, true) => Op::Binary(B::FMul),
            (Divide, true) => Op::Binary(B::FDiv),
            (Remainder, true) => Op::Binary(B::FRem),
            (Power, true) => Op::Intrinsic(I::Pow),
            (Minimum, true) => Op::Intrinsic(I::Minimum),
            (Maximum, true) => Op::Intrinsic(I::Maximum),
            (MinNumber, true) => Op::Intrinsic(I::MinNum),
            (MaxNumber, true) => Op::Intrinsic(I::MaxNum),
            (CopySign, true) => Op::Intrinsic(I::CopySign),
            (Atan2, true) => Op::Intrinsic(I::Atan2),
            (Hypot, true) => Op::Intrinsic(I::Hypot),
            (Equal, true) => Op::FCmp(F::Oeq),
            (NotEqual, true) => Op::FCmp(F::Une),
            (Less, true) => Op::FCmp(F::Olt),
            (LessEqual, true) => Op::FCmp(F::Ole),
            (Greater, true) => Op::FCmp(F::Ogt),
            (GreaterEqual, true) => Op::FCmp(F::Oge),
            (Add, false) => Op::Binary(B::Add),
            (Subtract, false) if dtype != DType::Bool => Op::Binary(B::Sub),
            (Multiply, false) => Op::Binary(B::Mul),
            (Minimum | MinNumber, false) => Op::Intrinsic(if dtype.is_signed() { I::SMin } else { I::UMin }),
            (Maximum | MaxNumber, false) => Op::Intrinsic(if dtype.is_signed() { I::SMax } else { I::UMax }),
            (And, false) => Op::Binary(B::And),
            (Or, false) => Op::Binary(B::Or),
            (Xor, false) => Op::Binary(B::Xor),
            (Equal, false) => Op::ICmp(P::Eq),
            (NotEqual, false) => Op::ICmp(P::Ne),
            (Less, false) => signed(P::Slt, P::Ult),
            (LessEqual, false) => signed(P::Sle, P::Ule),
            (Greater, false) => signed(P::Sgt, P::Ugt),
            (GreaterEqual, false) => signed(P::Sge, P::Uge),
            _ => return None,
        })
    }
}

impl DType {
    /// The instruction that converts as Rust's `as` does, unless the bits stay as they are. `to` is no `Bool`.
    pub fn conversion(self, to: Self) -> Option<Op> {
        let widens = to.scalar().bits() > self.scalar().bits();
        Some(match (self.is_float(), to.is_float()) {
            _ if self.scalar() == to.scalar() => return None,
            (true, true) => Op::Cast(if widens { CastOp::FpExt } else { CastOp::FpTrunc }),
            (true, false) => Op::Intrinsic(if to.is_signed() { Intrinsic::FpToSiSat } else { Intrinsic::FpToUiSat }),
            (false, true) => Op::Cast(if self.is_signed() { CastOp::SiToFp } else { CastOp::UiToFp }),
            (false, false) if widens => Op::Cast(if self.is_signed() { CastOp::SExt } else { CastOp::ZExt }),
            (false, false) => Op::Cast(CastOp::Trunc),
        })
    }
}

impl Mode {
    /// The flags of an instruction whose result has this type.
    pub fn flags_for(self, op: &Op, dtype: DType) -> Flags {
        match op {
            _ if !dtype.is_float() || self == Self::Strict => Flags::empty(),
            _ if crate::is_math(op) => self.flags() | Flags::AFN,
            Op::Binary(_) | Op::FNeg => self.flags(),
            _ => Flags::empty(),
        }
    }
}

impl Graph {
    /// The arguments have one shape.
    pub(super) fn map(&mut self, op: Op, args: &[Node], dtype: DType) -> Node {
        let flags = self.mode.flags_for(&op, dtype);
        let shape = self.shape(args[0]).to_vec();
        self.add(Operation::Map(op, flags), args, dtype, &shape)
    }

    /// For an operation that is one instruction, on arrays of one shape and type.
    pub(super) fn plain(&mut self, operation: Binary, left: Node, right: Node) -> Node {
        let op = operation.instruction(self.dtype(left)).expect("it is one instruction");
        let dtype = if matches!(op, Op::ICmp(_) | Op::FCmp(_)) { DType::Bool } else { self.dtype(left) };
        self.map(op, &[left, right], dtype)
    }

    pub(super) fn with_number(&mut self, operation: Binary, left: Node, right: f64) -> Node {
        let right = self.like(left, right);
        self.plain(operation, left, right)
    }

    pub(super) fn choose(&mut self, condition: Node, if_true: Node, if_false: Node) -> Node {
        self.map(Op::Select, &[condition, if_true, if_false], self.dtype(if_true))
    }

    pub(super) fn common_dtype(&self, nodes: &[Node]) -> Outcome<DType> {
        let dtype = self.dtype(nodes[0]);
        match nodes.iter().find(|&&node| self.dtype(node) != dtype) {
            Some(&other) => Err(format!("the types {dtype} and {} differ", self.dtype(other))),
            None => Ok(dtype),
        }
    }

    pub(super) fn number(&self, node: Node) -> Option<f64> {
        let Operation::Literal(bits) = self.data(node).operation else { return None };
        Some(self.dtype(node).number_of(bits))
    }

    /// Converts as Rust's `as` does. A number becomes a `Bool` by differing from zero.
    pub fn cast(&mut self, node: Node, to: DType) -> Node {
        let data = self.nodes[node.index()].clone();
        match (&data.operation, self.number(node)) {
            _ if data.dtype == to => node,
            _ if to == DType::Bool => self.with_number(Binary::NotEqual, node, 0.0),
            (_, Some(number)) if to.is_float() && (data.dtype.is_float() || number.abs() < 1e15) => {
                self.add(Operation::Literal(to.bits_of(number)), &[], to, &data.shape)
            }
            // Converting before a broadcast converts each element once.
            (Operation::View(index), _) if crate::stages::is_broadcast(index, &data.shape) => {
                let source = self.cast(data.args[0], to);
                self.view(source, &data.shape, index.clone())
            }
            _ => self.map(data.dtype.conversion(to).unwrap_or(Op::Cast(CastOp::Bitcast)), &[node], to),
        }
    }

    /// NumPy's `where`.
    pub fn select(&mut self, condition: Node, if_true: Node, if_false: Node) -> Outcome {
        self.common_dtype(&[if_true, if_false])?;
        let condition = self.cast(condition, DType::Bool);
        let [condition, if_true, if_false] = self.alike([condition, if_true, if_false])?;
        Ok(self.choose(condition, if_true, if_false))
    }

    pub fn unary(&mut self, operation: Unary, x: Node) -> Outcome {
        use Unary::*;
        let dtype = self.dtype(x);
        if let Some(intrinsic) = operation.intrinsic().filter(|_| dtype.is_float()) {
            return Ok(self.map(Op::Intrinsic(intrinsic), &[x], dtype));
        }
        Ok(match (operation, dtype.is_float()) {
            (Negate, true) => self.map(Op::FNeg, &[x], dtype),
            (Negate, false) if dtype != DType::Bool => {
                let zero = self.like(x, 0.0);
                self.plain(Binary::Subtract, zero, x)
            }
            (Abs, false) if dtype.is_signed() => {
                let negated = self.unary(Negate, x)?;
                self.plain(Binary::Maximum, x, negated)
            }
            (Abs | Floor | Ceil | Trunc | Rint | Round, false) => x,
            (Sign, _) if dtype != DType::Bool => {
                let [one, minus_one, zero] = [1.0, -1.0, 0.0].map(|number| self.like(x, number));
                let tests = [(Binary::Greater, one), (Binary::Less, minus_one), (Binary::Equal, zero)];
                tests.into_iter().fold(x, |otherwise, (test, sign)| {
                    let holds = self.plain(test, x, zero);
                    self.choose(holds, sign, otherwise)
                })
            }
            (Not, false) => self.with_number(Binary::Xor, x, -1.0),
            (IsNan, _) | (IsInfinite, false) => self.plain(Binary::NotEqual, x, x),
            (IsFinite, false) => self.plain(Binary::Equal, x, x),
            (IsInfinite | IsFinite, true) => {
                let size = self.unary(Abs, x)?;
                self.with_number(if operation == IsFinite { Binary::Less } else { Binary::Equal }, size, f64::INFINITY)
            }
            (SignBit, true) => {
                let bits = self.bits(x);
                self.with_number(Binary::Less, bits, 0.0)
            }
            (SignBit, false) => self.with_number(Binary::Less, x, 0.0),
            _ => return Err(format!("`{operation:?}` isn't defined for {dtype}")),
        })
    }

    /// A float's bits, as a signed integer.
    pub(super) fn bits(&mut self, x: Node) -> Node {
        self.map(Op::Cast(CastOp::Bitcast), &[x], if self.dtype(x) == DType::F32 { DType::I32 } else { DType::I64 })
    }

    pub fn binary(&mut self, operation: Binary, left: Node, right: Node) -> Outcome {
        use Binary::*;
        let dtype = self.common_dtype(&[left, right])?;
        let [x, y] = self.alike([left, right])?;
        let exact_reciprocal = self.number(y).map(f64::recip).filter(|reciprocal| {
            reciprocal.to_bits() << 12 == 0 && (1e-30..1e30).contains(&reciprocal.abs()) && dtype.is_float()
        });
        Ok(match (operation, exact_reciprocal) {
            (Divide, Some(reciprocal)) if self.number(y) == Some(reciprocal.recip()) => {
                self.with_number(Multiply, x, reciprocal)
            }
            (Power, _) if dtype != DType::Bool => self.power(x, y)?,
            _ if operation.instruction(dtype).is_some() => self.plain(operation, x, y),
            (FloorDivide | Modulo, _) if dtype.is_float() => self.divide_floats(operation, x, y)?,
            (Divide | FloorDivide | Modulo | Remainder, _) if dtype.is_integer() => {
                self.divide_integers(operation, x, y)
            }
            (ShiftLeft | ShiftRight, _) if dtype.is_integer() => self.shift(operation, x, y),
            _ => return Err(format!("`{operation:?}` isn't defined for {dtype}")),
        })
    }
}

//! Lane masks, in vectors or in mask registers: the compares that make them and the blends that use them.

use super::arithmetic::{binary_code, sign_bit};
use super::operand::{Operation, Source};
use super::{Selection, lane_bytes, width};
use crate::inst::{Masking, by_size};
use crate::table::Code::*;
use crate::table::Traits;
use lanec_lir::{Binary, Class, FloatPredicate, IntPredicate, Lane, Op, Ty, Unary, Value, low_bits};

/// The immediate of `vcmpps`, in its quiet forms.
pub fn float_predicate(predicate: FloatPredicate) -> u8 {
    [0x0B, 0x00, 0x1E, 0x1D, 0x11, 0x12, 0x0C, 0x07, 0x03, 0x08, 0x16, 0x15, 0x19, 0x1A, 0x04, 0x0F][predicate as usize]
}

impl Selection<'_, '_> {
    /// The last instruction for a value in a mask register.
    pub fn mask(&mut self, value: Value) -> Operation {
        let inst = &self.function[value];
        let (ty, args) = (inst.ty, &inst.args[..]);
        let logic = |code| Operation::new(code, 32, args.iter().copied());
        match inst.op {
            Op::ICmp(..) | Op::FCmp(..) => self.mask_compare(value),
            Op::Unary(Unary::Not) => Operation::new(Knotq, 16, [args[0]]),
            Op::Binary(Binary::And) => {
                let is_compare = |arg| matches!(self.function[arg].op, Op::ICmp(..) | Op::FCmp(..));
                match args.iter().rposition(|&arg| is_compare(arg) && self.selector.can_fold(arg)) {
                    Some(at) => self.mask_compare(args[at]).masked(Masking::Merge, self.register(args[1 - at])),
                    None => logic(Kandq),
                }
            }
            Op::Binary(Binary::Or) => logic(Korq),
            Op::Binary(Binary::Xor) => logic(Kxorq),
            Op::Binary(Binary::AndNot) => Operation::new(Kandnq, 32, [args[1], args[0]]),
            Op::LanesToMask => {
                Operation::new(by_size(lane_bytes(ty), [Pmovb2m, Pmovw2m, Pmovd2m, Pmovq2m]), width(ty), [args[0]])
            }
            Op::BitsToMask => Operation::new(if ty.count == 64 { KmovqFromInt } else { KmovdFromInt }, 16, [args[0]]),
            Op::MaskFrom(lane) => Operation::new(Kshiftrq, 16, [args[0]]).immediate(lane),
            Op::MaskJoin if ty.count >= 16 => {
                Operation::new(by_size(ty.count / 16, [Kunpckbw, Kunpckwd, Kunpckdq, Kunpckdq]), 32, [args[1], args[0]])
            }
            Op::MaskJoin => {
                let half = ty.count / 2;
                let wanted = self.mask_constant(low_bits(half.into()));
                let low = self.make(Operation::new(Kandq, 32, [Source::from(args[0]), wanted.into()]));
                let high = self.make(Operation::new(Kshiftlq, 16, [args[1]]).immediate(half));
                Operation::new(Korq, 32, [low, high])
            }
            Op::Native { .. } => self.native(value),
            op => unreachable!("{op:?} gives no mask"),
        }
    }

    /// Whether a compare's operands are better exchanged, since only the second may be in memory.
    fn wants_swap(&self, args: &[Value]) -> bool {
        let is_load = |arg| self.loaded_bytes(arg) > 0 && self.selector.can_fold(arg);
        is_load(args[0]) && !is_load(args[1]) && self.function.constant(args[1]).is_none()
    }

    fn float_compare(&self, value: Value, predicate: FloatPredicate, ty: Ty) -> Operation {
        let (class, args) = (self.function[value].ty.class, &self.function[value].args);
        let codes = if class == Class::Mask { [CmppsMask, CmppdMask] } else { [Cmpps, Cmppd] };
        let (predicate, sources) = match self.wants_swap(args) {
            true => (predicate.swapped(), [args[1], args[0]]),
            false => (predicate, [args[0], args[1]]),
        };
        Operation::new(codes[usize::from(ty.lane == Lane::F64)], width(ty), sources)
            .immediate(float_predicate(predicate))
    }

    fn mask_compare(&self, value: Value) -> Operation {
        use IntPredicate::*;
        let args = &self.function[value].args;
        let (predicate, ty) = match self.function[value].op {
            Op::FCmp(predicate, ty) => return self.float_compare(value, predicate, ty),
            Op::ICmp(predicate, ty) => (predicate, ty),
            _ => unreachable!("it is a compare"),
        };
        let (size, left) = (lane_bytes(ty), &self.function[args[0]]);
        if matches!(predicate, Eq | Ne) && self.is_zero(args[1]) {
            let codes = match predicate {
                Eq => [Ptestnmb, Ptestnmw, Ptestnmd, Ptestnmq],
                _ => [Ptestmb, Ptestmw, Ptestmd, Ptestmq],
            };
            let is_and = left.op == Op::Binary(Binary::And) && self.selector.can_fold(args[0]);
            let sources = if is_and { [left.args[0], left.args[1]] } else { [args[0]; 2] };
            return Operation::new(by_size(size, codes), width(ty), sources);
        }
        let (predicate, sources) = match self.wants_swap(args) {
            true => (predicate.swapped(), [args[1], args[0]]),
            false => (predicate, [args[0], args[1]]),
        };
        let codes = if predicate.is_signed() { [Pcmpb, Pcmpw, Pcmpd, Pcmpq] } else { [Pcmpub, Pcmpuw, Pcmpud, Pcmpuq] };
        Operation::new(by_size(size, codes), width(ty), sources).immediate(match predicate {
            Eq => 0,
            Slt | Ult => 1,
            Sle | Ule => 2,
            Ne => 4,
            Sge | Uge => 5,
            Sgt | Ugt => 6,
        })
    }

    /// The last instruction for a compare whose result is a vector.
    pub fn lane_compare(&mut self, value: Value) -> Operation {
        let (operation, is_inverted) = self.compare_or_its_opposite(value);
        if !is_inverted {
            return operation;
        }
        let width = operation.inst.width;
        let sources = [self.make(operation), self.lanes_constant(8, width, |_| u64::MAX)];
        Operation::new(Pxord, width, sources)
    }

    /// Whether a value is a compare that AVX2 can only do the opposite of, and nothing else needs it.
    pub fn is_inverted_compare(&self, value: Value) -> bool {
        use IntPredicate::*;
        let Op::ICmp(predicate, ty) = self.function[value].op else { return false };
        let by_extreme = lane_bytes(ty) < 8;
        self.function[value].ty.class == Class::Vector
            && self.selector.can_fold(value)
            && match predicate {
                Ne | Sge | Sle => true,
                Uge | Ule => !by_extreme,
                Ugt | Ult => by_extreme && self.function.constant(self.function[value].args[1]).is_none(),
                Eq | Sgt | Slt => false,
            }
    }

    /// An `And` with such a compare, which negates it for free.
    pub fn and_with_inverted_compare(&mut self, ty: Ty, args: &[Value]) -> Operation {
        let at = usize::from(self.is_inverted_compare(args[1]));
        let (compare, is_inverted) = self.compare_or_its_opposite(args[at]);
        let code = if is_inverted { Pandnd } else { Pandd };
        Operation::new(code, width(ty), [self.make(compare).into(), Source::from(args[1 - at])])
    }

    /// AVX2 compares integers only for `==` and signed `>`.
    fn compare_or_its_opposite(&mut self, value: Value) -> (Operation, bool) {
        use IntPredicate::*;
        let args = &self.function[value].args;
        let (predicate, ty) = match self.function[value].op {
            Op::FCmp(predicate, ty) => return (self.float_compare(value, predicate, ty), false),
            Op::ICmp(predicate, ty) => (predicate, ty),
            _ => unreachable!("it is a compare"),
        };
        let (size, width) = (lane_bytes(ty), width(ty));
        let equal = by_size(size, [Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]);
        let mut sources = [Source::from(args[0]), args[1].into()];
        let has_constant = self.function.constant(args[1]).is_some();
        match predicate {
            Eq | Ne => return (Operation::new(equal, width, sources), predicate == Ne),
            Uge | Ule | Ugt | Ult if size < 8 && (!has_constant || matches!(predicate, Uge | Ule)) => {
                sources[0] = self.register(args[0]).into();
                let op = if matches!(predicate, Uge | Ult) { Binary::UMax } else { Binary::UMin };
                let extreme = self.make(Operation::new(binary_code(op, ty).expect("it has one"), width, sources));
                return (Operation::new(equal, width, [sources[0], extreme.into()]), matches!(predicate, Ugt | Ult));
            }
            Uge | Ule | Ugt | Ult => {
                for (source, &arg) in sources.iter_mut().zip(args) {
                    *source = self.with_signs_flipped(arg, ty);
                }
            }
            _ => {}
        }
        if matches!(predicate, Slt | Sge | Ult | Uge) {
            sources.reverse();
        }
        let greater = by_size(size, [Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]);
        (Operation::new(greater, width, sources), matches!(predicate, Sge | Sle | Uge | Ule))
    }

    fn with_signs_flipped(&mut self, value: Value, ty: Ty) -> Source {
        let (size, width) = (lane_bytes(ty), width(ty));
        let lanes: [u64; 32] = std::array::from_fn(|index| self.constant_lane(value, size, index).unwrap_or(0));
        let flipped = self.lanes_constant(size, width, |index| lanes[index] ^ sign_bit(ty));
        match self.function.constant(value) {
            Some(_) => flipped.into(),
            None => self.make(Operation::new(Pxord, width, [Source::from(value), flipped.into()])).into(),
        }
    }

    /// The vector whose signs a lane mask copies, for users that read only those.
    pub fn signs_of(&self, mask: Value, ty: Ty) -> Option<Value> {
        let inst = &self.function[mask];
        let is_sign_test = match inst.op {
            Op::ICmp(IntPredicate::Slt, compared) => compared.lane == ty.lane.as_int() && self.is_zero(inst.args[1]),
            Op::ShiftBy(lanec_lir::Shift::Arithmetic, _) => inst.ty.lane == ty.lane.as_int(),
            _ => false,
        };
        (is_sign_test && ty.lane != Lane::I16 && self.selector.is_local(mask)).then(|| inst.args[0])
    }

    pub fn blend(&mut self, ty: Ty, args: &[Value]) -> Operation {
        let (mut mask, mut on, mut off) = (args[0], args[1], args[2]);
        if self.function[mask].op == Op::Unary(Unary::Not) {
            (mask, on, off) = (self.function[mask].args[0], off, on);
        }
        if self.function[mask].ty.class == Class::Mask {
            return self.blend_by_mask(ty, mask, on, off);
        }
        if let Some(signs) = self.signs_of(mask, ty).filter(|_| !self.is_zero(on) && !self.is_zero(off)) {
            return self.blend_by_vector(ty, signs.into(), on, off, false);
        }
        if matches!(self.function[mask].op, Op::ICmp(..)) && self.selector.can_fold(mask) && mask == args[0] {
            let (compare, is_inverted) = self.compare_or_its_opposite(mask);
            let (mask, (on, off)) = (self.make(compare), if is_inverted { (off, on) } else { (on, off) });
            return self.blend_by_vector(ty, mask.into(), on, off, true);
        }
        self.blend_by_vector(ty, mask.into(), on, off, true)
    }

    /// `is_whole` says that each lane of the mask is all ones or all zeros.
    pub fn blend_by_vector(&mut self, ty: Ty, mask: Source, on: Value, off: Value, is_whole: bool) -> Operation {
        let bitwise = |op, other: Value| {
            Operation::new(binary_code(op, ty).expect("every type has one"), width(ty), [mask, other.into()])
        };
        match () {
            () if is_whole && self.is_zero(off) => bitwise(Binary::And, on),
            () if is_whole && self.is_zero(on) => bitwise(Binary::AndNot, off),
            () if is_whole && self.is_splat_of(on, ty, low_bits(ty.lane.bits())) => bitwise(Binary::Or, off),
            () => {
                let code = by_size(lane_bytes(ty), [Pblendvb, Pblendvb, Blendvps, Blendvpd]);
                Operation::new(code, width(ty), [off.into(), on.into(), mask])
            }
        }
    }

    fn blend_by_mask(&mut self, ty: Ty, mask: Value, on: Value, off: Value) -> Operation {
        let (size, register) = (lane_bytes(ty), self.register(mask));
        let masking = if self.is_zero(off) { Masking::Zero } else { Masking::Merge };
        let inner = &self.function[on];
        let operation = match inner.op {
            _ if !self.selector.can_fold(on) || width(inner.ty) != width(ty) => None,
            Op::MaskedLoad { offset } if inner.args[1] == mask && self.selector.can_move_load(on) => {
                (lane_bytes(inner.ty) == size).then(|| self.masked_load(ty, offset, &inner.args))
            }
            _ => self.single_operation(on).filter(|operation| operation.mask.is_none() && operation.kept.is_none()),
        };
        if let Some(mut operation) = operation {
            let row = operation.inst.code.row();
            let kept = operation.sources.iter().position(|&source| source == off.into());
            let kept = kept.filter(|&kept| kept == 0 || row.is(Traits::FMA));
            if row.lane == size && row.widths != 16 && operation.inst.width == width(ty) {
                match masking {
                    Masking::Zero => return operation.masked(masking, register),
                    _ if !row.is(Traits::TIED) => operation.background = Some(self.register(off)),
                    _ => operation.kept = kept,
                }
                if operation.background.is_some() || kept.is_some() {
                    return operation.masked(masking, register);
                }
            }
        }
        match masking {
            Masking::Zero => Operation::new(by_size(size, [Movdqu8, Movdqu16, Movups, Movupd]), width(ty), [on]),
            _ => Operation::new(by_size(size, [Pblendmb, Pblendmw, Pblendmd, Pblendmq]), width(ty), [off, on]),
        }
        .masked(masking, register)
    }

    pub fn mask_to_bits(&mut self, ty: Ty, mask: Value) -> Operation {
        let (bits, is_exact) = if ty.class == Class::Mask {
            let code = by_size(ty.count.div_ceil(8), [KmovbToInt, KmovwToInt, KmovdToInt, KmovqToInt]);
            let is_compared =
                matches!(self.function[mask].op, Op::ICmp(_, of) | Op::FCmp(_, of) if of.count == ty.count);
            (Operation::new(code, 16, [mask]), ty.count >= 8 || is_compared)
        } else if ty.lane == Lane::I16 {
            let upper = match width(ty) {
                16 => self.zeros(),
                _ => self.make(Operation::new(Extract128, 32, [mask]).immediate(1)),
            };
            let bytes = self.make(Operation::new(Packsswb, 16, [Source::from(mask), upper.into()]));
            (Operation::new(Pmovmskb, 16, [bytes]), true)
        } else {
            let code = by_size(lane_bytes(ty), [Pmovmskb, Pmovmskb, Movmskps, Movmskpd]);
            (Operation::new(code, width(ty), [self.signs_of(mask, ty).unwrap_or(mask)]), true)
        };
        if is_exact { bits } else { Operation::new(AndImm, 4, [self.make(bits)]).immediate((1 << ty.count) - 1) }
    }
}

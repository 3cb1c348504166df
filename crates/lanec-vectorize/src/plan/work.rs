//! A tally of what some code asks of a core, and the cycles that the busiest unit then takes.

use crate::facts::lane_bits;
use lanec_ir::{BinaryOp, Body, CastOp, Class, Flags, Inst, Intrinsic, Op, Value};
use lanec_target::{Arch, Features, Target};

/// A call of a math function, with the saving of registers around it.
const CALL_CYCLES: f32 = 20.0;
const INTEGER_DIVISION_CYCLES: f32 = 7.0;
/// Scalar code seldom keeps more units than this busy.
const SCALAR_PORTS: f32 = 4.0;

#[derive(Clone, Copy, Default)]
pub struct Work {
    pub scalar: f32,
    /// On the vector unit, shuffles and multiplications aside.
    pub vector: f32,
    pub multiplies: f32,
    pub shuffles: f32,
    pub loads: f32,
    pub stores: f32,
    pub divider_cycles: f32,
    /// What overlaps with nothing else.
    pub stalls: f32,
}

/// How many registers so many lanes take.
pub fn registers(target: &Target, bits: u32, lanes: u32) -> f32 {
    (bits * lanes).div_ceil(target.vector_bytes() * 8) as f32
}

impl Work {
    pub fn operations(&self) -> f32 {
        self.scalar + self.vector + self.multiplies + self.shuffles + self.loads + self.stores
    }

    /// `passes` is for how many cycles a vector takes a port.
    pub fn cycles(&self, target: &Target, passes: f32) -> f32 {
        let tuning = &target.tuning;
        let on_ports = |count: f32, ports: u8| count * passes / f32::from(ports);
        let issue = self.operations() / f32::from(tuning.issue_width).min(SCALAR_PORTS + 1.0);
        let bounds = [
            self.scalar / SCALAR_PORTS,
            on_ports(self.vector + self.multiplies + self.shuffles, tuning.vector_ports),
            on_ports(self.multiplies, tuning.fma_ports),
            on_ports(self.shuffles, tuning.shuffle_ports),
            on_ports(self.loads, tuning.load_ports),
            on_ports(self.stores, tuning.store_ports),
            self.divider_cycles,
        ];
        // Units are never shared out perfectly, so fewer instructions are always a little better.
        bounds.into_iter().fold(issue, f32::max) + 0.1 * issue + self.stalls
    }

    /// Adds an operation on scalars.
    pub fn add_scalar(&mut self, target: &Target, body: &Body, value: Value) {
        use {BinaryOp::*, CastOp::*};
        let inst = &body[value];
        match inst.op {
            Op::Phi(_) | Op::Gep(_) | Op::Freeze | Op::Jump(_) | Op::ExtractValue(_) | Op::InsertValue(_) => {}
            Op::Cast(ZExt | SExt | Trunc | PtrToInt | IntToPtr) | Op::Intrinsic(Intrinsic::LifetimeStart) => {}
            Op::Load(_) => self.loads += registers(target, lane_bits(inst.ty), inst.ty.lanes()),
            Op::Store(_) => self.stores += 1.0,
            _ if inst.ty.is_float()
                || inst.ty.is_vector()
                || inst.args.first().is_some_and(|&arg| body[arg].ty.is_float()) =>
            {
                self.add_vector(target, body, inst, lane_bits(inst.ty), inst.ty.lanes());
            }
            Op::Binary(UDiv | SDiv | URem | SRem) if body.constant(inst.args[1]).is_none() => {
                self.divider_cycles += INTEGER_DIVISION_CYCLES
            }
            Op::Binary(UDiv | SDiv | URem | SRem) => self.scalar += 4.0,
            Op::Intrinsic(_) => self.scalar += 2.0,
            _ => self.scalar += 1.0,
        }
    }

    /// Adds an operation on so many lanes of this width.
    pub fn add_vector(&mut self, target: &Target, body: &Body, inst: &Inst, bits: u32, lanes: u32) {
        use {BinaryOp::*, CastOp::*, Intrinsic::*};
        let source_bits = inst.args.first().map_or(bits, |&arg| lane_bits(body[arg].ty));
        let count = registers(target, if bits == 1 { source_bits.max(8) } else { bits }, lanes);
        let each = lanes as f32;
        let is_x86 = target.arch == Arch::X86;
        let is_avx2 = is_x86 && !target.has(Features::AVX512);
        match inst.op {
            Op::Freeze | Op::Cast(Bitcast | PtrToInt | IntToPtr | ZExt | SExt | CastOp::Trunc) => {}
            Op::Binary(Mul) if bits == 64 && !is_x86 => self.scalar += 4.0 * each,
            Op::Binary(Mul) => self.multiplies += count * if bits == 64 { 4.0 } else { 1.0 },
            Op::Binary(FMul) | Op::Intrinsic(Fma | FMulAdd) => self.multiplies += count,
            Op::Binary(FDiv) => self.divider_cycles += target.tuning.divide_cycles(bits, lanes),
            Op::Intrinsic(Sqrt) => self.divider_cycles += target.tuning.square_root_cycles(bits, lanes),
            Op::Binary(UDiv | SDiv | URem | SRem) => match body.constant(inst.args[1]) {
                Some(_) if bits == 64 => self.scalar += 7.0 * each,
                Some(_) => self.vector += count * (bits / 4) as f32,
                None if bits < 32 || bits == 32 && (!is_avx2 || matches!(inst.op, Op::Binary(SDiv | SRem))) => {
                    self.divider_cycles += target.tuning.divide_cycles(2 * bits, lanes);
                    self.shuffles += 6.0 * count;
                }
                None => {
                    self.divider_cycles += INTEGER_DIVISION_CYCLES * each;
                    // Each lane goes to a general register and back.
                    self.stalls += 4.0 * each;
                }
            },
            Op::Cast(FpToSi | FpToUi | SiToFp | UiToFp)
                if is_avx2 && lanes > 1 && (if inst.ty.is_float() { source_bits } else { bits }) == 64 =>
            {
                self.shuffles += 2.0 * each;
            }
            Op::Cast(_) => self.shuffles += registers(target, bits.max(source_bits), lanes),
            Op::Shuffle(_) | Op::Splat | Op::ExtractElement | Op::InsertElement => self.shuffles += count,
            Op::Binary(FRem) => self.stalls += CALL_CYCLES * each,
            Op::Intrinsic(intrinsic) if intrinsic.class() == Class::Math => {
                let in_line = inst.ty.element().and_then(|element| lanec_math::cost(intrinsic, element));
                match in_line.filter(|_| inst.flags.contains(Flags::AFN)) {
                    Some(operations) => {
                        self.multiplies += 0.7 * count * operations as f32;
                        // Two registers hide each other's waits, and share the test for rare lanes.
                        self.stalls += 0.12 * operations as f32 * (count / 2.0).ceil();
                    }
                    None => self.stalls += CALL_CYCLES * each + if lanes > 1 { 2.0 * each } else { 0.0 },
                }
            }
            Op::Intrinsic(CtPop | Ctlz | Cttz | BitReverse | Round | LRound | LLRound | LRint | LLRint) if is_x86 => {
                self.vector += 7.0 * count
            }
            Op::Binary(AShr) | Op::Intrinsic(SMin | SMax | UMin | UMax | Abs) if is_avx2 && bits == 64 => {
                self.vector += 3.0 * count
            }
            Op::Intrinsic(Fshl | Fshr | CopySign | Minimum | Maximum) => self.vector += 3.0 * count,
            _ => self.vector += count,
        }
    }
}

/// From its last operand to its result.
pub fn latency(target: &Target, inst: &Inst) -> f32 {
    use {BinaryOp::*, Intrinsic::*};
    let tuning = &target.tuning;
    f32::from(match inst.op {
        Op::Phi(_) | Op::Freeze | Op::Cast(CastOp::ZExt | CastOp::Trunc) => 0,
        Op::Binary(FAdd | FSub) => tuning.add_latency,
        Op::Binary(FMul | Mul) => tuning.multiply_latency,
        Op::Intrinsic(Fma | FMulAdd) => tuning.fma_latency,
        Op::Binary(FDiv | UDiv | SDiv | URem | SRem) | Op::Intrinsic(Sqrt) => 13,
        Op::Load(_) => 5,
        Op::Intrinsic(_) | Op::FCmp(_) => 2,
        _ => 1,
    })
}

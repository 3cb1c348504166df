//! Atomic instructions. There is one thread, so each is a load, a computation and a store.

use crate::fault::Result;
use crate::lane::{Lane, mask};
use crate::operation::Operand;
use crate::{Machine, float, integer};
use lanec_ir::{Atomic, BinaryOp, Flags, Intrinsic, RmwOp, Type};

const STRICT: Flags = Flags::empty();

impl Machine<'_> {
    pub(crate) fn atomic_align(&self, atomic: &Atomic, ty: Type) -> u64 {
        atomic.access.align.map_or(self.module.types.store_size(ty), u64::from)
    }

    pub(crate) fn read_modify_write(&mut self, op: RmwOp, atomic: &Atomic, args: &[Operand]) -> Result<Vec<Lane>> {
        let address = args[0][0];
        let operand = &args[1];
        let align = self.atomic_align(atomic, operand.ty);
        let old = self.load(address, operand.ty, align)?;
        let new = old.iter().zip(operand.iter()).map(|(&old, &lane)| modified(op, operand, old, lane));
        self.store(&new.collect::<Result<Vec<_>>>()?, address, operand.ty, align)?;
        Ok(old)
    }

    /// A weak exchange may fail for no reason. This one never does.
    pub(crate) fn compare_exchange(&mut self, atomic: &Atomic, args: &[Operand]) -> Result<Vec<Lane>> {
        let address = args[0][0];
        let ty = args[1].ty;
        let align = self.atomic_align(atomic, ty);
        let mut lanes = self.load(address, ty, align)?;
        let mut is_expected = true;
        for (&found, &expected) in lanes.iter().zip(args[1].iter()) {
            is_expected &= self.decide(found, "what an exchange finds")? == self.decide(expected, "what it expects")?;
        }
        if is_expected {
            self.store(&args[2], address, ty, align)?;
        }
        lanes.push(Lane::exact(is_expected.into()));
        Ok(lanes)
    }
}

fn modified(op: RmwOp, operand: &Operand, old: Lane, lane: Lane) -> Result<Lane> {
    if op == RmwOp::Xchg {
        return Ok(lane);
    }
    let width = operand.width()?;
    let binary = |op| integer::binary(op, width, STRICT, old, lane);
    let intrinsic = |intrinsic| integer::intrinsic(intrinsic, width, width, &[old, lane]);
    let number = |bits: u64| Lane::derived(bits & mask(width), &[old, lane]);
    let extremum = |intrinsic| operand.format().map(|format| float::extremum(intrinsic, format, STRICT, old, lane));
    Ok(match op {
        RmwOp::Xchg => lane,
        RmwOp::Add => binary(BinaryOp::Add),
        RmwOp::Sub => binary(BinaryOp::Sub),
        RmwOp::And => binary(BinaryOp::And),
        RmwOp::Or => binary(BinaryOp::Or),
        RmwOp::Xor => binary(BinaryOp::Xor),
        RmwOp::Nand => number(!(old.bits & lane.bits)),
        RmwOp::Max => intrinsic(Intrinsic::SMax),
        RmwOp::Min => intrinsic(Intrinsic::SMin),
        RmwOp::UMax => intrinsic(Intrinsic::UMax),
        RmwOp::UMin => intrinsic(Intrinsic::UMin),
        RmwOp::USubSat => intrinsic(Intrinsic::USubSat),
        RmwOp::UIncWrap => number(if old.bits >= lane.bits { 0 } else { old.bits + 1 }),
        RmwOp::UDecWrap => number(if old.bits == 0 || old.bits > lane.bits { lane.bits } else { old.bits - 1 }),
        RmwOp::USubCond => number(old.bits.checked_sub(lane.bits).unwrap_or(old.bits)),
        RmwOp::FAdd => float::binary(BinaryOp::FAdd, operand.format()?, STRICT, old, lane),
        RmwOp::FSub => float::binary(BinaryOp::FSub, operand.format()?, STRICT, old, lane),
        RmwOp::FMax => extremum(Intrinsic::MaxNum)?,
        RmwOp::FMin => extremum(Intrinsic::MinNum)?,
        RmwOp::FMaximum => extremum(Intrinsic::Maximum)?,
        RmwOp::FMaximumNum => extremum(Intrinsic::MaximumNum)?,
        RmwOp::FMinimumNum => extremum(Intrinsic::MinimumNum)?,
        RmwOp::FMinimum => extremum(Intrinsic::Minimum)?,
    })
}

//! `memcpy`, `memmove` and `memset`: a few registers' worth is done in line, and more calls the C library.

use super::Place;
use crate::Lowering;
use crate::ops::Memory;
use crate::shape::int_register;
use lanec_ir::{Inst, Intrinsic, Type};
use lanec_lir::{Lane, Ty, Value};
use smallvec::SmallVec;

/// The most registers that are moved in line.
const INLINE_REGISTERS: u64 = 8;

impl Lowering<'_> {
    pub(crate) fn bulk_instruction(&self, intrinsic: Intrinsic, inst: &Inst) {
        let is_volatile = self.body.splat(inst.args[3]) == Some(1);
        let to = self.place(inst.args[0], is_volatile);
        let bytes = self.ops.resized(false, self.get(inst.args[2]), self.ops.registers.shape(Type::I64))[0];
        match intrinsic {
            Intrinsic::MemSet | Intrinsic::MemSetInline => self.ops.memory().fill(to, self.scalar(inst.args[1]), bytes),
            Intrinsic::MemMove => self.ops.memory().copy("memmove", to, self.place(inst.args[1], is_volatile), bytes),
            _ => self.ops.memory().copy("memcpy", to, self.place(inst.args[1], is_volatile), bytes),
        }
    }
}

impl Memory<'_> {
    /// The registers that cover a short constant length, each with its offset and size. The last may overlap.
    fn cover(&self, bytes: Value) -> Option<SmallVec<[(Ty, i64, u32); 8]>> {
        let widest = self.ops.registers.widest;
        let bytes =
            self.ops.b.splat_of(bytes, Ty::I64).filter(|&bytes| bytes <= INLINE_REGISTERS * u64::from(widest))? as u32;
        let (mut covered, mut registers) = (0, SmallVec::new());
        while covered < bytes {
            let size = (bytes - covered).next_power_of_two().min(widest).min(1 << bytes.ilog2());
            let ty = if size > 8 { Ty::vector(Lane::I8, size) } else { int_register(8 * size) };
            registers.push((ty, covered.min(bytes - size).into(), size));
            covered += size;
        }
        Some(registers)
    }

    /// `library` is the C function for a long copy.
    pub(crate) fn copy(&self, library: &str, to: Place, from: Place, bytes: Value) {
        let Some(registers) = self.cover(bytes) else {
            self.ops.passing().call_library(
                library,
                &[self.address(to), self.address(from), bytes].map(|arg| (arg, Ty::I64)),
                &[],
            );
            return;
        };
        let loaded: SmallVec<[Value; 8]> =
            registers.iter().map(|&(ty, at, size)| self.load_piece(ty, from.at(at), size)).collect();
        for ((ty, at, size), value) in registers.into_iter().zip(loaded) {
            self.store_piece(ty, value, to.at(at), size);
        }
    }

    fn fill(&self, to: Place, byte: Value, bytes: Value) {
        let Some(registers) = self.cover(bytes) else {
            self.ops.passing().call_library(
                "memset",
                &[(self.address(to), Ty::I64), (byte, Ty::I32), (bytes, Ty::I64)],
                &[],
            );
            return;
        };
        let Some(&(widest, ..)) = registers.first() else { return };
        let word = || {
            let ones = self.ops.number(Ty::I64, u64::MAX / 0xFF);
            self.ops.multiply(Ty::I64, self.ops.extend_in_place(false, Ty::I64, 8, byte), ones)
        };
        let value = match widest.count {
            1 => word(),
            count => self.ops.splat(self.ops.registers.vector(Lane::I8, count.into()), byte)[0],
        };
        for (ty, at, size) in registers {
            let ty = if ty.count == 1 && widest.count > 1 { Ty::vector(Lane::I8, 16) } else { ty };
            self.store_piece(ty, value, to.at(at), size);
        }
    }
}

//! Expansions that x86 has a better instruction for. Each is asked for as its intrinsic, and is `None` elsewhere.

use crate::Lowering;
use lanec_lir::{Lane, Op, Pick, Shift, Ty, Value, low_bits};
use lanec_target::Arch;

impl Lowering<'_> {
    fn x86_instruction(&self, stem: &str, args: [(Value, Ty); 2], ty: Ty) -> Option<Value> {
        let name = match ty.bytes() {
            _ if self.arch != Arch::X86 => return None,
            16 if stem == "pshuf.b" => format!("llvm.x86.ssse3.{stem}.128"),
            16 => format!("llvm.x86.sse2.{stem}"),
            32 => format!("llvm.x86.avx2.{stem}"),
            _ => format!("llvm.x86.avx512.{stem}.512"),
        };
        let block = self.b.block();
        Some(self.backend.intrinsic(&name, &args, &[ty], &mut self.b.function_mut(), block)?[0])
    }

    /// `entry` of each byte, all of which are below 16.
    pub(super) fn look_up(&self, bytes: Ty, nibbles: Value, entry: impl Fn(u8) -> u8) -> Option<Value> {
        let table = self.b.constant_lanes(bytes, |lane| entry(lane as u8 % 16).into());
        self.x86_instruction("pshuf.b", [(table, bytes), (nibbles, bytes)], bytes)
    }

    /// In each 64-bit lane, the sum of its bytes.
    pub(crate) fn byte_sums(&self, bytes: Ty, operand: Value) -> Option<Value> {
        let sums = Ty::vector(Lane::I64, bytes.bytes());
        self.x86_instruction("psad.bw", [(operand, bytes), (self.number(bytes, 0), bytes)], sums)
    }

    /// A shift of 8-bit or 16-bit lanes, if all have the same count.
    pub(super) fn uniform_shift(&self, shift: Shift, ty: Ty, operand: Value, counts: Value) -> Option<Value> {
        let def = self.b.def(counts);
        let is_uniform = match def.op {
            Op::Splat => def.ty.lane == ty.lane,
            Op::Shuffle(id) => {
                let shuffle = &self.b.function().shuffles[id.index()];
                let first = shuffle.picks[0];
                u32::from(shuffle.lane_bytes) == ty.lane.bytes()
                    && first != Pick::Any
                    && shuffle.picks.iter().all(|&pick| pick == first)
            }
            _ => false,
        };
        let stem = match (shift, ty.lane) {
            _ if !is_uniform => return None,
            (Shift::Left, Lane::I8 | Lane::I16) => "psll.w",
            (Shift::Logical, Lane::I8 | Lane::I16) => "psrl.w",
            (Shift::Arithmetic, Lane::I16) => "psra.w",
            _ => return None,
        };
        let words = Ty::vector(Lane::I16, ty.bytes());
        let count = (self.masked(Ty::vector(Lane::I64, 16), counts, low_bits(8)), Ty::vector(Lane::I16, 16));
        let shifted = |operand| self.x86_instruction(stem, [(operand, words), count], words);
        if ty.lane == Lane::I16 {
            return shifted(operand);
        }
        let kept = self.masked(words, shifted(self.number(words, 0xFF))?, 0xFF);
        Some(self.and(ty, shifted(operand)?, self.or(words, kept, self.shift_by(Shift::Left, words, kept, 8))))
    }
}

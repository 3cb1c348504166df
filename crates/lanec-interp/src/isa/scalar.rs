//! Checksums, carry-less products, bit fields, carries and x86's atomics that give a flag.

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::lane::{Lane, mask, signed};
use crate::operation::Operand;
use lanec_ir::{Access, Atomic, NeonOp, Ordering, RmwOp, TargetOp, Type, X86Op};

/// The polynomials, with their lowest term first.
const IEEE: u64 = 0xedb8_8320;
const CASTAGNOLI: u64 = 0x82f6_3b78;

fn checksum(polynomial: u64, start: Lane, data: Lane, bits: u32) -> Lane {
    let step = |sum: u64, bit: u32| (sum >> 1) ^ (((sum ^ data.bits >> bit) & 1) * polynomial);
    Lane::derived((0..bits).fold(start.bits & mask(32), step), &[start, data])
}

/// The low word, and the high one.
fn carryless_product(a: Lane, b: Lane) -> [Lane; 2] {
    let whole = (0..64).filter(|bit| b.bits >> bit & 1 == 1).fold(0, |sum, bit| sum ^ u128::from(a.bits) << bit);
    [whole as u64, (whole >> 64) as u64].map(|word| Lane::derived(word, &[a, b]))
}

impl Machine<'_> {
    /// `None` for another operation, or for arguments that don't fit this one.
    pub(crate) fn scalar_intrinsic(&mut self, op: TargetOp, args: &[Operand]) -> Result<Option<Vec<Lane>>> {
        if args.iter().any(|arg| arg.width().is_err()) {
            return Ok(None);
        }
        match op {
            TargetOp::X86 { op, .. } => self.x86_scalar(op, args),
            TargetOp::Neon(op) => Ok(aarch64_scalar(op, args)),
            _ => Ok(None),
        }
    }

    fn x86_scalar(&mut self, op: X86Op, args: &[Operand]) -> Result<Option<Vec<Lane>>> {
        use X86Op::*;
        Ok(Some(match (op, args) {
            (Pause | Lfence | Sfence | Mfence, []) => Vec::new(),
            (Crc32, [start, data]) => vec![checksum(CASTAGNOLI, start[0], data[0], data.width()?)],
            (Pclmulqdq, [a, b, choice]) if a.len() == b.len() => {
                let [first, second] = [0, 4].map(|bit| (choice[0].bits >> bit & 1) as usize);
                a.chunks_exact(2)
                    .zip(b.chunks_exact(2))
                    .flat_map(|(a, b)| carryless_product(a[first], b[second]))
                    .collect()
            }
            (Bzhi, [value, count]) => {
                vec![Lane::derived(value[0].bits & mask(count[0].bits as u8 as u32), &[value[0], count[0]])]
            }
            (Bextr, [value, control]) => {
                let [start, length, ..] = control[0].bits.to_le_bytes().map(u32::from);
                vec![Lane::derived(
                    value[0].bits.checked_shr(start).unwrap_or(0) & mask(length),
                    &[value[0], control[0]],
                )]
            }
            (Addcarry | Subborrow, [carry, a, b]) => {
                let inputs = [carry[0], a[0], b[0]];
                let width = a.width()?;
                let change = i128::from(b[0].bits) + i128::from(carry[0].bits != 0);
                let whole = i128::from(a[0].bits) + if op == Addcarry { change } else { -change };
                [u64::from(whole >> width != 0), whole as u64 & mask(width)]
                    .map(|bits| Lane::derived(bits, &inputs))
                    .into()
            }
            (AtomicAddFlag, [_, _, _]) => self.atomic_flag(RmwOp::Add, args)?,
            (AtomicSubFlag, [_, _, _]) => self.atomic_flag(RmwOp::Sub, args)?,
            (AtomicAndFlag, [_, _, _]) => self.atomic_flag(RmwOp::And, args)?,
            (AtomicOrFlag, [_, _, _]) => self.atomic_flag(RmwOp::Or, args)?,
            (AtomicXorFlag, [_, _, _]) => self.atomic_flag(RmwOp::Xor, args)?,
            _ => return Ok(None),
        }))
    }

    /// The last argument is one of x86's condition codes, which is tested on the new value.
    fn atomic_flag(&mut self, op: RmwOp, args: &[Operand]) -> Result<Vec<Lane>> {
        let atomic = Atomic { ordering: Ordering::SeqCst, is_single_thread: false, access: Access::aligned(1) };
        self.read_modify_write(op, &atomic, args)?;
        let new = self.load(args[0][0], args[1].ty, 1)?[0];
        let number = signed(new.bits, args[1].width()?);
        let holds = match args[2][0].bits {
            4 => number == 0,
            5 => number != 0,
            8 => number < 0,
            9 => number >= 0,
            code => return Err(Fault::cannot_run(format_args!("an atomic operation that tests the condition {code}"))),
        };
        Ok(vec![Lane::derived(holds.into(), &[new])])
    }
}

fn aarch64_scalar(op: NeonOp, args: &[Operand]) -> Option<Vec<Lane>> {
    use NeonOp::*;
    let [a, b] = args else { return None };
    let (polynomial, bits) = match op {
        Pmull64 if a.ty == Type::I64 => {
            let bytes = |word: Lane| word.bits.to_le_bytes().map(|byte| Lane { bits: byte.into(), ..word });
            return Some(carryless_product(a[0], b[0]).into_iter().flat_map(bytes).collect());
        }
        Crc32b => (IEEE, 8),
        Crc32h => (IEEE, 16),
        Crc32w => (IEEE, 32),
        Crc32x => (IEEE, 64),
        Crc32cb => (CASTAGNOLI, 8),
        Crc32ch => (CASTAGNOLI, 16),
        Crc32cw => (CASTAGNOLI, 32),
        Crc32cx => (CASTAGNOLI, 64),
        _ => return None,
    };
    Some(vec![checksum(polynomial, a[0], b[0], bits)])
}

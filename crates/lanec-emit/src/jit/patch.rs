//! The machine code that linking writes.

use crate::image::FixupKind;
use lanec_codegen::RelocationKind;
use lanec_target::Arch;

pub(super) const STUB_BYTES: usize = 16;
/// Where in a stub its symbol's address is.
pub(super) const STUB_ADDRESS: usize = 8;

pub(super) fn stub(arch: Arch, address: usize) -> [u8; STUB_BYTES] {
    let jump: u64 = match arch {
        // jmp *2(%rip); int3; int3
        Arch::X86 => 0xcccc_0000_0002_25ff,
        // ldr x16, .+8; br x16
        Arch::AArch64 => 0xd61f_0200_5800_0050,
    };
    (u128::from(jump) | (address as u128) << 64).to_le_bytes()
}

/// Makes the field at the start of `bytes`, whose address is `place`, refer to `target`. `None` if it can't reach.
/// For an image offset, `target` is that offset.
pub(super) fn patch(bytes: &mut [u8], kind: FixupKind, place: i64, target: i64) -> Option<()> {
    use RelocationKind::*;
    let signed = |value: i64, bits: u32| {
        (-1 << (bits - 1)..1 << (bits - 1)).contains(&value).then_some((value & ((1 << bits) - 1)) as u32)
    };
    let low = (target & 0xfff) as u32;
    let field = match kind {
        FixupKind::Pointer => {
            bytes[..8].copy_from_slice(&target.to_le_bytes());
            return Some(());
        }
        FixupKind::Distance | FixupKind::Code(X86Relative | X86Call | X86Got) => {
            bytes[..4].copy_from_slice(&signed(target.wrapping_sub(place), 32)?.to_le_bytes());
            return Some(());
        }
        FixupKind::ImageOffset => u32::try_from(target).ok()?,
        FixupKind::LongDistance | FixupKind::GotDistance => unreachable!("these are for Mach-O objects"),
        FixupKind::Code(ArmCall) => signed(target.wrapping_sub(place) >> 2, 26)?,
        FixupKind::Code(ArmPage | ArmGotPage) => {
            let pages = signed((target >> 12) - (place >> 12), 21)?;
            (pages & 3) << 29 | (pages >> 2) << 5
        }
        FixupKind::Code(ArmAddLow) => low << 10,
        FixupKind::Code(ArmLoadLow(size)) => (low / u32::from(size)) << 10,
        FixupKind::Code(ArmGotLow) => (low / 8) << 10,
    };
    let word = bytes.first_chunk_mut()?;
    *word = (u32::from_le_bytes(*word) | field).to_le_bytes();
    Some(())
}

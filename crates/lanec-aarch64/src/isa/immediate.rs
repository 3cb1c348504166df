//! Which numbers fit which immediate fields.

use super::{Code, Inst};
use lanec_lir::low_bits;
use smallvec::SmallVec;

pub fn is_scaled_offset(offset: i32, size: u8) -> bool {
    offset >= 0 && offset % (1 << size) == 0 && offset >> size < 4096
}

pub fn is_unscaled_offset(offset: i32) -> bool {
    (-256..256).contains(&offset)
}

pub fn is_access_offset(offset: i32, size: u8) -> bool {
    is_scaled_offset(offset, size) || is_unscaled_offset(offset)
}

pub fn is_pair_offset(offset: i32, size: u8) -> bool {
    offset % (1 << size) == 0 && (-64..64).contains(&(offset >> size))
}

/// `positive` with the number, or `negative` with its negation, if either fits.
pub fn arithmetic(number: i64, positive: Code, negative: Code, size: u8) -> Option<Inst> {
    let magnitude = number.unsigned_abs();
    let code = if number < 0 { negative } else { positive };
    (magnitude < 4096 || magnitude & !0xfff000 == 0).then(|| code.sized(size).imm(magnitude as i32))
}

/// The low `bits` of `pattern`, repeated to fill 64.
pub fn repeated(pattern: u64, bits: u32) -> u64 {
    (pattern & low_bits(bits)) * (u64::MAX / low_bits(bits))
}

/// The N, immr and imms fields for a rotated run of ones that repeats.
pub fn bitmask(number: u64, size: u8) -> Option<i32> {
    let number = repeated(number, 8 << size);
    if number == 0 || number == u64::MAX {
        return None;
    }
    let period = [2, 4, 8, 16, 32, 64].into_iter().find(|&bits| repeated(number, bits) == number)?;
    let run_start = (number & !number.rotate_left(1)).trailing_zeros();
    let run = number.rotate_right(run_start) & low_bits(period);
    let length = run.trailing_ones();
    let lengths = !(2 * period - 1) & 63 | (length - 1);
    (run == low_bits(length)).then_some((period >> 6 << 12 | ((period - run_start) % period) << 6 | lengths) as i32)
}

pub fn bitmask_value(fields: i32, size: u8) -> u64 {
    let fields = fields as u32;
    let period = 1 << (fields >> 12 << 6 | !fields & 63).ilog2();
    repeated(low_bits((fields & (period - 1)) + 1), period).rotate_right(fields >> 6 & 63) & low_bits(8 << size)
}

/// The eight-bit form of the float with these bits.
pub fn float(bits: u64, size: u8) -> Option<i32> {
    let number = if size == 2 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
    let fields = (number.to_bits() >> 63 << 7 | number.to_bits() >> 48 & 127) as i32;
    (float_value(fields) == number).then_some(fields)
}

pub fn float_value(fields: i32) -> f64 {
    let fields = fields as u64;
    let exponent = if fields & 64 == 0 { 0x4000 } else { 0x3fc0 };
    f64::from_bits((fields >> 7 << 15 | exponent | fields & 63) << 48)
}

pub fn byte_mask_value(fields: i32) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|byte| if fields >> byte & 1 == 1 { 0xff } else { 0 }))
}

/// `code` with a byte at some place in each 16-bit or 32-bit lane, if that makes `pattern`.
pub fn shifted_byte(code: Code, pattern: u64, q: bool) -> Option<Inst> {
    [(2, 0), (2, 1), (2, 2), (2, 3), (1, 0), (1, 1)].into_iter().find_map(|(size, place)| {
        let byte = pattern >> (8 * place) & 0xff;
        (repeated(byte << (8 * place), 8 << size) == pattern).then(|| code.at(size, q).aux(place).imm(byte as i32))
    })
}

/// One instruction that puts `pattern` in the low half of a vector, and in the high half that again if `q`, or zeros.
pub fn fill(pattern: u64, q: bool) -> Option<Inst> {
    let mask = (0..8).fold(0, |mask, byte| mask | ((pattern >> (8 * byte)) as i32 & 1) << byte);
    if byte_mask_value(mask) == pattern {
        return Some(if q { Code::MoviMask } else { Code::MoviLowMask }.at(3, q).imm(mask));
    }
    if repeated(pattern, 8) == pattern {
        return Some(Code::MoviByte.at(0, q).imm(pattern as i32 & 0xff));
    }
    let with_ones = |code: Code, pattern: u64| {
        [1, 2].into_iter().find_map(|place| {
            let byte = pattern >> (8 * place) & 0xff;
            let lane = byte << (8 * place) | low_bits(8 * u32::from(place));
            (repeated(lane, 32) == pattern).then(|| code.at(2, q).aux(place).imm(byte as i32))
        })
    };
    let singles = || float(pattern, 2).filter(|_| repeated(pattern, 32) == pattern);
    let doubles = if q { Code::FmovLanes.at(3, true) } else { Code::FmovImm.x() };
    shifted_byte(Code::Movi, pattern, q)
        .or_else(|| shifted_byte(Code::Mvni, !pattern, q))
        .or_else(|| with_ones(Code::MoviOnes, pattern))
        .or_else(|| with_ones(Code::MvniOnes, !pattern))
        .or_else(|| singles().map(|fields| Code::FmovLanes.at(2, q).imm(fields)))
        .or_else(|| float(pattern, 3).map(|fields| doubles.imm(fields)))
}

/// The instructions that put `number` in a register. Each has it as its first operand and may read the zero register.
pub fn materialized(number: u64, size: u8) -> SmallVec<[Inst; 4]> {
    let number = number & low_bits(8 << size);
    let size = if number >> 32 == 0 { 2 } else { size };
    let halfwords = (0..1 << (size - 1)).map(|place: u8| (place, (number >> (16 * place)) as u16));
    let count = |filler: u16| halfwords.clone().filter(|&(_, halfword)| halfword != filler).count();
    let (first, filler) = if count(0xffff) < count(0) { (Code::Movn, 0xffff) } else { (Code::Movz, 0) };
    if count(filler) > 1
        && let Some(fields) = bitmask(number, size)
    {
        return SmallVec::from_slice(&[Code::OrrImm.sized(size).imm(fields)]);
    }
    let mut needed = halfwords.filter(|&(_, halfword)| halfword != filler);
    let (place, halfword) = needed.next().unwrap_or((0, filler));
    let rest = needed.map(|(place, halfword)| Code::Movk.sized(size).aux(place).imm(halfword.into()));
    std::iter::once(first.sized(size).aux(place).imm((halfword ^ filler).into())).chain(rest).collect()
}

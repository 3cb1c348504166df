//! Numbers of up to 64 bits in a `u64`.

/// The low `bits` bits, for one to 64.
#[inline]
pub fn low_bits(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

#[inline]
pub fn sign_extended(number: u64, bits: u32) -> i64 {
    (number << (64 - bits)) as i64 >> (64 - bits)
}

#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

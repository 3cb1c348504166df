//! Reads the numbers of a record in order.

use crate::damaged;
use lanec_ir::Result;

/// LLVM's limit on the width of an integer is higher, but printing one takes quadratic time, and lanec takes no more.
const MOST_WORDS: u64 = 1 << 10;

#[derive(Clone, Copy)]
pub struct Fields<'a>(&'a [u64]);

impl<'a> Fields<'a> {
    pub fn new(numbers: &'a [u64]) -> Self {
        Self(numbers)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u64]> {
        self.0.split_off(..count as usize).ok_or_else(|| damaged("a record is too short"))
    }

    pub fn rest(&mut self) -> &'a [u64] {
        std::mem::take(&mut self.0)
    }

    pub fn next(&mut self) -> Result<u64> {
        Ok(self.take(1)?[0])
    }

    pub fn peek(&self) -> Option<u64> {
        self.0.first().copied()
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.next()? != 0)
    }

    /// A trailing field, which writers leave out where it is zero or newer than they are.
    pub fn or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn signed(&mut self) -> Result<i64> {
        self.next().map(signed)
    }

    /// The rest, as bytes.
    pub fn text(&mut self) -> Result<Vec<u8>> {
        bytes(self.rest())
    }

    pub fn counted_text(&mut self) -> Result<Vec<u8>> {
        let length = self.next()?;
        bytes(self.take(length)?)
    }

    pub fn terminated_text(&mut self) -> Result<Vec<u8>> {
        let length = self.0.iter().take_while(|&&number| number != 0).count();
        let text = bytes(self.take(length as u64)?)?;
        self.next()?;
        Ok(text)
    }

    /// An integer of this width that is stored in `count` words, in decimal.
    pub fn wide_integer(&mut self, count: u64, width: u64, is_signed: bool) -> Result<String> {
        if width == 0 || width.div_ceil(64) > MOST_WORDS {
            return Err(crate::unsupported(format!("a constant of {width} bits")));
        }
        let mut words: Vec<u64> = self.take(count)?.iter().map(|&word| signed(word) as u64).collect();
        // Only the last word of the type can hold the sign, and words of zeros are left out.
        let is_whole = count >= width.div_ceil(64);
        words.truncate(width.div_ceil(64) as usize);
        let spare = width.wrapping_neg() % 64;
        let is_negative = is_signed && is_whole && words.last().is_some_and(|top| top << spare >> 63 == 1);
        if is_negative {
            let mut carry = true;
            for word in &mut words {
                (*word, carry) = (!*word).overflowing_add(carry.into());
            }
        }
        if let Some(top) = words.last_mut().filter(|_| is_whole) {
            *top &= u64::MAX >> spare;
        }
        Ok(format!("{}{}", if is_negative { "-" } else { "" }, decimal(words)))
    }

    /// The two bounds of a range of integers, as `low, high`.
    pub fn range(&mut self, width: u64) -> Result<String> {
        if width <= 64 {
            return Ok(format!("{}, {}", self.signed()?, self.signed()?));
        }
        let counts = self.next()?;
        let low = self.wide_integer(counts & 0xffff_ffff, width, true)?;
        Ok(format!("{low}, {}", self.wide_integer(counts >> 32, width, true)?))
    }
}

/// The sign is stored in the lowest bit, and minus zero stands for the least number.
fn signed(number: u64) -> i64 {
    match (number & 1, (number >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
}

fn bytes(numbers: &[u64]) -> Result<Vec<u8>> {
    numbers.iter().map(|&number| u8::try_from(number).map_err(|_| damaged("a string is malformed"))).collect()
}

fn decimal(mut words: Vec<u64>) -> String {
    const GROUP: u128 = 10u128.pow(19);
    let mut groups = Vec::new();
    while let Some(top) = words.iter().rposition(|&word| word != 0) {
        let mut remainder = 0;
        for word in words[..=top].iter_mut().rev() {
            let dividend = remainder << 64 | u128::from(*word);
            *word = (dividend / GROUP) as u64;
            remainder = dividend % GROUP;
        }
        groups.push(remainder);
    }
    let first = groups.pop().unwrap_or(0).to_string();
    groups.iter().rfold(first, |text, group| text + &format!("{group:019}"))
}

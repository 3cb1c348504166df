//! The container: a stream of bits becomes a tree of blocks, whose records are lists of numbers.

use crate::fields::Fields;
use crate::{damaged, entry, unsupported};
use lanec_ir::Result;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// LLVM nests its blocks three deep.
const NESTING: u32 = 8;
/// The numbers in one file. Their text would pass the limit on text.
const MOST_NUMBERS: usize = 1 << 27;
/// What a record or a block takes in memory besides its numbers, counted in numbers.
const OVERHEAD: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlockId(u64);

impl BlockId {
    const INFO: Self = Self(0);
    pub const MODULE: Self = Self(8);
    pub const ATTRIBUTE_LISTS: Self = Self(9);
    pub const ATTRIBUTE_GROUPS: Self = Self(10);
    pub const CONSTANTS: Self = Self(11);
    pub const FUNCTION: Self = Self(12);
    pub const IDENTIFICATION: Self = Self(13);
    pub const VALUE_NAMES: Self = Self(14);
    pub const METADATA: Self = Self(15);
    pub const ATTACHMENTS: Self = Self(16);
    pub const TYPES: Self = Self(17);
    pub const BUNDLE_TAGS: Self = Self(21);
    pub const METADATA_KINDS: Self = Self(22);
    pub const STRING_TABLE: Self = Self(23);
    pub const SYNC_SCOPES: Self = Self(26);
    const FILE: Self = Self(u64::MAX);

    /// The blocks above, and those with no meaning for code: use lists, link-time summaries and a symbol index.
    fn is_known(self) -> bool {
        matches!(self.0, 0 | 8..=26)
    }
}

pub struct Record<'a> {
    pub code: u32,
    pub numbers: Box<[u64]>,
    pub blob: &'a [u8],
}

impl Record<'_> {
    pub fn fields(&self) -> Fields<'_> {
        Fields::new(&self.numbers)
    }
}

pub struct Block<'a> {
    id: BlockId,
    pub records: Vec<Record<'a>>,
    blocks: Vec<Block<'a>>,
}

impl<'a> Block<'a> {
    fn new(id: BlockId) -> Self {
        Self { id, records: Vec::new(), blocks: Vec::new() }
    }

    pub fn children(&self, id: BlockId) -> impl Iterator<Item = &Block<'a>> {
        self.blocks.iter().filter(move |block| block.id == id)
    }

    pub fn records_in(&self, id: BlockId) -> impl Iterator<Item = &Record<'a>> {
        self.children(id).flat_map(|block| &block.records)
    }
}

/// Reads from the least significant bit of each byte up.
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    fn remaining(&self) -> usize {
        (8 * self.bytes.len()).saturating_sub(self.position)
    }

    /// `width` is at most 32.
    fn fixed(&mut self, width: u32) -> Result<u64> {
        if self.remaining() < width as usize {
            return Err(damaged("it ends too early"));
        }
        let rest = &self.bytes[self.position / 8..];
        let window = match rest.first_chunk() {
            Some(&window) => u64::from_le_bytes(window),
            None => rest.iter().rfold(0, |window, &byte| window << 8 | u64::from(byte)),
        };
        let number = window >> (self.position % 8) & ((1 << width) - 1);
        self.position += width as usize;
        Ok(number)
    }

    /// A number in chunks whose top bit says that another follows. `width` is from 2 to 32.
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let mut number = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            number |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(number);
            }
        }
        Err(damaged("a number has more than 64 bits"))
    }

    /// How many things follow. Each takes a bit or more.
    fn count(&mut self, width: u32) -> Result<usize> {
        let count = self.variable(width)?;
        if count > self.remaining() as u64 { Err(damaged("it ends too early")) } else { Ok(count as usize) }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32).min(8 * self.bytes.len());
    }

    fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.count(6)?;
        self.align();
        let blob = self.bytes[self.position / 8..].get(..length).ok_or_else(|| damaged("it ends too early"))?;
        self.position += 8 * length;
        self.align();
        Ok(blob)
    }
}

/// How an abbreviation encodes one part of a record.
#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Letter,
    /// The next encoding is that of the elements.
    Array,
    Blob,
}

type Abbreviation = Rc<[Encoding]>;

struct Stream<'a> {
    bits: Bits<'a>,
    /// The abbreviations that every block of a kind starts with.
    shared: FxHashMap<BlockId, Vec<Abbreviation>>,
    /// Literals take no bits, so without this bound a short stream could stand for any number of numbers.
    allowance: usize,
}

/// The whole stream after its magic number, as one block.
pub fn read(bytes: &[u8]) -> Result<Block<'_>> {
    let bits = Bits::new(bytes);
    let allowance = (2 * bits.remaining()).min(MOST_NUMBERS);
    let mut stream = Stream { bits, shared: FxHashMap::default(), allowance };
    let mut file = Block::new(BlockId::FILE);
    // Tools pad the file with zeros.
    let end = 8 * bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    while stream.bits.position < end {
        if stream.bits.fixed(2)? != ENTER_BLOCK {
            return Err(damaged("something other than a block stands at its top level"));
        }
        file.blocks.push(stream.block(0)?);
    }
    Ok(file)
}

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
/// The record of the info block that says which kind of block the next abbreviations are for.
const SET_BLOCK: u32 = 1;

impl<'a> Stream<'a> {
    fn spend(&mut self, numbers: usize) -> Result<()> {
        match self.allowance.checked_sub(numbers) {
            Some(left) => self.allowance = left,
            None if 16 * self.bits.bytes.len() < MOST_NUMBERS => return Err(damaged("its records repeat too much")),
            None => return Err(unsupported(format!("more than {MOST_NUMBERS} fields"))),
        }
        Ok(())
    }

    fn block(&mut self, depth: u32) -> Result<Block<'a>> {
        let mut block = Block::new(BlockId(self.bits.variable(8)?));
        let width = self.bits.variable(4)?;
        self.bits.align();
        let length = 32 * self.bits.fixed(32)? as usize;
        if length > self.bits.remaining() {
            return Err(damaged("it ends too early"));
        }
        if !block.id.is_known() {
            return Err(crate::unknown("kind of block", block.id.0));
        }
        if !(2..=32).contains(&width) || depth >= NESTING {
            return Err(damaged("the head of a block is malformed"));
        }
        let end = self.bits.position + length;
        let mut abbreviations = self.shared.get(&block.id).cloned().unwrap_or_default();
        self.spend(OVERHEAD + abbreviations.len())?;
        let mut described = None;
        loop {
            let record = match self.bits.fixed(width as u32)? {
                END_BLOCK => break,
                ENTER_BLOCK => {
                    block.blocks.push(self.block(depth + 1)?);
                    continue;
                }
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.abbreviation()?;
                    described.map_or(&mut abbreviations, |id| self.shared.entry(id).or_default()).push(abbreviation);
                    continue;
                }
                PLAIN_RECORD => self.plain_record()?,
                id => self.abbreviated_record(entry(&abbreviations, id - FIRST_ABBREVIATION, "abbreviation")?)?,
            };
            if block.id == BlockId::INFO && record.code == SET_BLOCK {
                described = Some(BlockId(record.fields().next()?));
            }
            block.records.push(record);
        }
        self.bits.align();
        if self.bits.position == end { Ok(block) } else { Err(damaged("a block doesn't end where its head says")) }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let count = self.bits.count(5)?;
        self.spend(OVERHEAD + 2 * count)?;
        (0..count).map(|_| self.encoding()).collect()
    }

    fn encoding(&mut self) -> Result<Encoding> {
        if self.bits.fixed(1)? == 1 {
            return self.bits.variable(8).map(Encoding::Literal);
        }
        let kind = self.bits.fixed(3)?;
        let width = if matches!(kind, 1 | 2) { self.bits.variable(5)? } else { 0 };
        Ok(match (kind, width) {
            (1 | 2, 0) => Encoding::Literal(0),
            (1, 1..=32) => Encoding::Fixed(width as u32),
            (2, 2..=32) => Encoding::Variable(width as u32),
            (3, _) => Encoding::Array,
            (4, _) => Encoding::Letter,
            (5, _) => Encoding::Blob,
            _ => return Err(damaged("an abbreviation is malformed")),
        })
    }

    fn number(&mut self, encoding: Encoding) -> Result<u64> {
        const LETTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Literal(number) => Ok(number),
            Encoding::Fixed(width) => self.bits.fixed(width),
            Encoding::Variable(width) => self.bits.variable(width),
            Encoding::Letter => Ok(LETTERS[self.bits.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => Err(damaged("an abbreviation is malformed")),
        }
    }

    fn array(&mut self, element: Encoding, numbers: &mut Vec<u64>) -> Result<()> {
        let count = self.bits.count(6)?;
        self.spend(count)?;
        numbers.reserve_exact(count);
        for _ in 0..count {
            numbers.push(self.number(element)?);
        }
        Ok(())
    }

    fn code(&mut self, encoding: Encoding) -> Result<u32> {
        self.spend(OVERHEAD)?;
        u32::try_from(self.number(encoding)?).map_err(|_| damaged("the code of a record is too large"))
    }

    fn plain_record(&mut self) -> Result<Record<'a>> {
        let code = self.code(Encoding::Variable(6))?;
        let mut numbers = Vec::new();
        self.array(Encoding::Variable(6), &mut numbers)?;
        Ok(Record { code, numbers: numbers.into(), blob: &[] })
    }

    fn abbreviated_record(&mut self, abbreviation: &[Encoding]) -> Result<Record<'a>> {
        let (&code, rest) = abbreviation.split_first().ok_or_else(|| damaged("an abbreviation is empty"))?;
        let code = self.code(code)?;
        self.spend(rest.len())?;
        let (scalars, tail) = match rest {
            [.., Encoding::Array, _] => rest.split_at(rest.len() - 2),
            [.., Encoding::Blob] => rest.split_at(rest.len() - 1),
            _ => (rest, &[][..]),
        };
        let mut numbers = Vec::with_capacity(scalars.len());
        for &encoding in scalars {
            numbers.push(self.number(encoding)?);
        }
        let mut blob = &[][..];
        match *tail {
            [_, element] => self.array(element, &mut numbers)?,
            [_] => blob = self.bits.blob()?,
            _ => {}
        }
        Ok(Record { code, numbers: numbers.into(), blob })
    }
}

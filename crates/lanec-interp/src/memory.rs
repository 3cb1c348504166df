//! Memory as separate objects, so that an access out of bounds is always seen.
//!
//! The upper half of an address names the object, which starts in the middle of the range that the lower half spans.
//! Symbols lie together below 2^32 instead, with gaps between them, since tables may hold their distances as `i32`.

use crate::fault::{Fault, Result};
use crate::lane::{Lane, State, mask};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Byte {
    pub bits: u8,
    pub state: State,
    pub place: PartOf,
}

/// Where in a stored value a byte lay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartOf {
    Plain,
    /// The first byte of a float of this many bytes, whose state holds only for the whole of it.
    FloatStart(u8),
    /// This later byte of such a float.
    FloatRest(u8),
    /// The last byte of a value that fills only this many of its bits.
    Partial(u8),
}

impl Byte {
    pub const UNDEF: Self = Self { state: State::Arbitrary, ..Self::exact(0) };

    pub const fn exact(bits: u8) -> Self {
        Self { bits, state: State::Exact, place: PartOf::Plain }
    }
}

/// The lane that these bytes hold, if they are all of one stored float.
pub(crate) fn whole_float(bytes: &[Byte]) -> Option<Lane> {
    let (first, rest) = bytes.split_first()?;
    let is_whole = first.place == PartOf::FloatStart(bytes.len() as u8)
        && (1..).zip(rest).all(|(index, byte)| byte.place == PartOf::FloatRest(index) && byte.state == first.state);
    is_whole.then(|| Lane { bits: number(bytes), state: first.state })
}

fn number(bytes: &[Byte]) -> u64 {
    bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(byte.bits))
}

/// The contents of a buffer, with what the IR leaves open about them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot(Vec<Byte>);

impl Snapshot {
    /// One permitted outcome.
    pub fn bytes(&self) -> Vec<u8> {
        self.0.iter().map(|byte| byte.bits).collect()
    }

    /// How many bytes are poison or arbitrary, and so can't be checked.
    pub fn open_bytes(&self) -> usize {
        self.0.iter().filter(|byte| byte.state >= State::Arbitrary).count()
    }

    /// The first offset at which compiled code's bytes are not permitted.
    pub fn first_mismatch(&self, actual: &[u8]) -> Option<usize> {
        if self.0.iter().map(|byte| byte.bits).eq(actual.iter().copied()) {
            return None;
        }
        self.first_unrefined(&Self(actual.iter().map(|&bits| Byte::exact(bits)).collect()))
    }

    /// The first offset at which the run of a rewritten program left what this run doesn't permit.
    pub fn first_unrefined(&self, after: &Snapshot) -> Option<usize> {
        assert_eq!(self.0.len(), after.0.len(), "snapshots of buffers of different sizes");
        (0..self.0.len()).find(|&at| {
            let (wanted, got) = (self.0[at], after.0[at]);
            if got.state == State::Poison && wanted.state != State::Poison {
                return true;
            }
            let differs = |width| u64::from(wanted.bits ^ got.bits) & mask(width) != 0;
            match wanted.place {
                PartOf::Partial(width) => wanted.state == State::Exact && differs(width.into()),
                _ if wanted.state <= State::Fusable => differs(8),
                PartOf::FloatStart(size) => {
                    let range = at..at + usize::from(size);
                    let float = self.0.get(range.clone()).and_then(whole_float);
                    float.is_some_and(|float| !float.allows(Lane::exact(number(&after.0[range])), u32::from(size) * 8))
                }
                _ => false,
            }
        })
    }
}

/// What the accesses to a buffer have relied on so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// From the lowest byte reached to the highest.
    pub range: Range<usize>,
    /// The largest alignment claimed.
    pub align: usize,
}

impl Footprint {
    fn include(&mut self, range: Range<usize>, align: usize) {
        let start = if self.range.is_empty() { range.start } else { self.range.start.min(range.start) };
        *self = Self { range: start..self.range.end.max(range.end), align: self.align.max(align) };
    }
}

struct Object {
    name: Cow<'static, str>,
    start: u64,
    bytes: Vec<Byte>,
    is_constant: bool,
    footprint: Footprint,
}

pub(crate) struct Memory {
    objects: FxHashMap<u32, Object>,
    last_id: u32,
    /// The addresses that belong to each symbol, its gaps included, and its object.
    symbols: Vec<(Range<u64>, u32)>,
    used: u64,
    limit: u64,
}

/// What keeping an object costs beside its bytes.
const OVERHEAD: u64 = 32;
const MIDDLE: u64 = 1 << 31;
const SYMBOL_GAP: u64 = 1 << 14;

impl Memory {
    /// No object has the number 0.
    fn id(&self, address: u64) -> u32 {
        let symbol = || self.symbols.get(self.symbols.partition_point(|(range, _)| range.end <= address));
        match address >> 32 {
            0 => symbol().filter(|(range, _)| range.contains(&address)).map_or(0, |&(_, id)| id),
            upper => upper as u32,
        }
    }

    pub fn new(limit: u64) -> Self {
        Self { objects: FxHashMap::default(), last_id: 0, symbols: Vec::new(), used: 0, limit: limit.min(MIDDLE / 2) }
    }

    pub fn check_room(&self, bytes: u64) -> Result<()> {
        if bytes > self.limit - self.used {
            let limit = self.limit;
            return Err(Fault::limit(format!("the run exceeds the interpreter's memory limit of {limit} bytes")));
        }
        Ok(())
    }

    pub fn reserve(&mut self, bytes: u64) -> Result<()> {
        self.check_room(bytes)?;
        self.used += bytes;
        Ok(())
    }

    pub fn release(&mut self, bytes: u64) {
        self.used -= bytes;
    }

    /// The object gets no more alignment than it asks for, so that a claim of more is caught.
    pub fn allocate(&mut self, name: Cow<'static, str>, size: u64, align: u64) -> Result<u64> {
        self.reserve(size.saturating_add(OVERHEAD))?;
        self.last_id =
            self.last_id.checked_add(1).ok_or_else(|| Fault::limit("the run exceeds the limit of 2^32 objects"))?;
        let start = (u64::from(self.last_id) << 32) + MIDDLE + align % (MIDDLE / 2);
        let bytes = vec![Byte::UNDEF; size as usize];
        let footprint = Footprint { range: 0..0, align: 1 };
        self.objects.insert(self.last_id, Object { name, start, bytes, is_constant: false, footprint });
        Ok(start)
    }

    pub fn allocate_symbol(&mut self, name: Cow<'static, str>, size: u64, align: u64) -> Result<u64> {
        let far = self.allocate(name, size, align)?;
        let first = self.symbols.last().map_or(MIDDLE, |(range, _)| range.end);
        let start = (first + SYMBOL_GAP).next_multiple_of(2 * align) + align;
        let end = start + size + SYMBOL_GAP;
        if end >> 32 != 0 {
            return Ok(far);
        }
        self.object_mut(far).start = start;
        self.symbols.push((first..end, self.last_id));
        Ok(start)
    }

    pub fn free(&mut self, address: u64) {
        if let Some(object) = self.objects.remove(&self.id(address)) {
            self.release(object.bytes.len() as u64 + OVERHEAD);
        }
    }

    fn object_mut(&mut self, address: u64) -> &mut Object {
        self.objects.get_mut(&self.id(address)).expect("an address that `allocate` gave")
    }

    pub fn make_constant(&mut self, address: u64) {
        self.object_mut(address).is_constant = true;
    }

    pub fn whole_mut(&mut self, address: u64) -> &mut [Byte] {
        &mut self.object_mut(address).bytes
    }

    pub fn snapshot(&self, address: u64) -> Snapshot {
        Snapshot(self.objects[&self.id(address)].bytes.clone())
    }

    pub fn footprint(&self, address: u64) -> Footprint {
        self.objects[&self.id(address)].footprint.clone()
    }

    /// Whether both addresses lie in one object or just past its end. Nothing is known of a freed object.
    pub fn is_in_bounds(&self, from: u64, to: u64) -> bool {
        self.objects.get(&self.id(from)).map_or(from != 0, |object| {
            [from, to].iter().all(|address| address.wrapping_sub(object.start) <= object.bytes.len() as u64)
        })
    }

    /// The bytes that an access reaches.
    pub fn reach(&mut self, address: Lane, size: u64, align: u64, is_write: bool) -> Result<&mut [Byte]> {
        if size == 0 {
            return Ok(&mut []);
        }
        let access = || format!("a {size}-byte {}", if is_write { "store" } else { "load" });
        let poisoned = || Fault::undefined(format!("the address of {} is poison", access()));
        let Some(object) = self.objects.get_mut(&self.id(address.bits)) else {
            if address.is_poison() {
                return Err(poisoned());
            }
            return Err(Fault::undefined(format!("{} at {:#x} is outside every live object", access(), address.bits)));
        };
        let offset = address.bits.wrapping_sub(object.start) as i64;
        let length = object.bytes.len() as u64;
        let complaint = if offset < 0 || size.saturating_add(offset as u64) > length {
            format!("is out of bounds: it has {length} bytes")
        } else if address.is_poison() {
            return Err(poisoned());
        } else if !address.bits.is_multiple_of(align) {
            format!("lacks the alignment of {align} that it claims")
        } else if is_write && object.is_constant {
            "writes to a constant".into()
        } else {
            let range = offset as usize..offset as usize + size as usize;
            object.footprint.include(range.clone(), align as usize);
            return Ok(&mut object.bytes[range]);
        };
        Err(Fault::undefined(format!("{} at offset {offset} of {} {complaint}", access(), object.name)))
    }
}

//! The one form of every rearrangement of lanes.

use smallvec::SmallVec;

/// Where a lane of a shuffle's result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pick {
    Any,
    Zero,
    /// `source` counts the instruction's arguments. The lane lies within that argument's own size.
    Lane {
        source: u8,
        lane: u8,
    },
}

/// A back end gets it at the widest lane size that fits, up to 8 bytes, with one to four distinct sources in order of
/// first use, and never as the identity. Sources may be narrower or wider than the result, or scalar floats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shuffle {
    pub lane_bytes: u8,
    pub picks: SmallVec<[Pick; 16]>,
}

impl Shuffle {
    /// Where one lane of another size comes from, if it is moved whole.
    pub fn pick(&self, lane_bytes: u8, index: u8) -> Option<Pick> {
        if lane_bytes == self.lane_bytes {
            return Some(self.picks.get(usize::from(index)).copied().unwrap_or(Pick::Any));
        }
        if lane_bytes > self.lane_bytes {
            let parts = lane_bytes / self.lane_bytes;
            return joined(self.picks.chunks(parts.into()).nth(index.into())?, parts);
        }
        let parts = self.lane_bytes / lane_bytes;
        Some(match self.picks.get(usize::from(index / parts)).copied().unwrap_or(Pick::Any) {
            Pick::Lane { source, lane } => Pick::Lane { source, lane: lane * parts + index % parts },
            other => other,
        })
    }

    /// The same shuffle on lanes of another size, if it moves such lanes whole.
    pub fn rescaled(&self, lane_bytes: u8) -> Option<Self> {
        let picks = if lane_bytes <= self.lane_bytes {
            let parts = self.lane_bytes / lane_bytes;
            let part = |pick, index| match pick {
                Pick::Lane { source, lane } => Pick::Lane { source, lane: lane * parts + index },
                other => other,
            };
            self.picks.iter().flat_map(|&pick| (0..parts).map(move |index| part(pick, index))).collect()
        } else {
            let parts = lane_bytes / self.lane_bytes;
            self.picks.chunks(parts.into()).map(|group| joined(group, parts)).collect::<Option<_>>()?
        };
        Some(Self { lane_bytes, picks })
    }
}

fn joined(group: &[Pick], parts: u8) -> Option<Pick> {
    let mut whole = Pick::Any;
    for (index, &pick) in (0..).zip(group) {
        let wanted = match pick {
            Pick::Any => continue,
            Pick::Zero => Pick::Zero,
            Pick::Lane { source, lane } => {
                (lane % parts == index).then_some(Pick::Lane { source, lane: lane / parts })?
            }
        };
        if whole != Pick::Any && whole != wanted {
            return None;
        }
        whole = wanted;
    }
    (group.len() == parts.into()).then_some(whole)
}

//! Interleaved loads and stores from AVX2's shuffles, which have no permute across two registers.
//!
//! Most of those shuffles stay within 16-byte blocks. So each block of a register works on its own stretch of memory,
//! and blocks change places only at the load or the store. The fields share the steps of the network.

use super::Place;
use crate::ops::Memory;
use crate::shape::Values;
use lanec_lir::{Builder, Origin, Pick, Planned, Shuffle, Ty, Value};
use lanec_target::Arch;
use smallvec::SmallVec;

const BLOCK: u32 = 16;

/// Moves lanes of one size within stretches of `span` bytes.
#[derive(Clone, Copy)]
struct Network<'a> {
    b: &'a Builder,
    ty: Ty,
    lane_bytes: u32,
    span: u32,
}

impl Memory<'_> {
    pub(super) fn prefers_networks(&self) -> bool {
        self.ops.arch == Arch::X86 && !self.ops.registers.has_masks
    }

    /// Three fields of wide lanes need one permute each anyway, and that may as well cross blocks.
    fn network(&self, ty: Ty, factor: u32) -> Network<'_> {
        let lane_bytes = ty.lane.bytes();
        Network {
            b: &self.ops.b,
            ty,
            lane_bytes,
            span: if factor == 3 && lane_bytes >= 4 { ty.bytes() } else { BLOCK },
        }
    }

    pub(super) fn load_through_network(&self, ty: Ty, factor: u32, place: Place) -> Values {
        let network = self.network(ty, factor);
        let (span, piece) = (network.span, Ty::vector(ty.lane, network.span));
        let load = |number: u32| self.load_piece(piece, place.at((number * span).into()), span);
        let register = |number: u32| {
            let pieces: Values = (0..ty.bytes() / span).map(|stretch| load(stretch * factor + number)).collect();
            network.gather_stretches(|stretch| (pieces[stretch as usize], 0))
        };
        let registers: Values = (0..factor).map(register).collect();
        let fields = if factor == 3 { network.deal_three(&registers) } else { network.unzip(registers) };
        fields.iter().for_each(|&field| self.ops.b.pin(field));
        fields
    }

    pub(super) fn store_through_network(&self, ty: Ty, fields: &[Value], place: Place) {
        let factor = fields.len() as u32;
        let network = self.network(ty, factor);
        let registers = if factor == 3 { network.merge_three(fields) } else { network.zip(fields) };
        for number in 0..factor {
            let whole = network.gather_stretches(|stretch| {
                let piece = number * (ty.bytes() / network.span) + stretch;
                (registers[(piece % factor) as usize], piece / factor)
            });
            self.store_piece(ty, whole, place.at((number * ty.bytes()).into()), ty.bytes());
        }
    }
}

impl Network<'_> {
    /// In each stretch.
    fn lanes(self) -> u32 {
        self.span / self.lane_bytes
    }

    /// `source` takes a stretch and a lane in it, and gives a register and a lane counted from its start.
    fn shuffle(self, source: impl Fn(u32, u32) -> (Value, u32)) -> Value {
        let origin = |lane: u32| {
            let (register, lane) = source(lane / self.lanes(), lane % self.lanes());
            Origin::Lane(register, lane as u8)
        };
        let origins: SmallVec<[Origin; 32]> = (0..self.ty.bytes() / self.lane_bytes).map(origin).collect();
        self.b.shuffle(self.ty, self.lane_bytes, &origins)
    }

    /// The same shuffle in each stretch.
    fn step(self, source: impl Fn(u32) -> (Value, u32)) -> Value {
        self.shuffle(|stretch, lane| (source(lane).0, stretch * self.lanes() + source(lane).1))
    }

    fn gather_stretches(self, source: impl Fn(u32) -> (Value, u32)) -> Value {
        self.shuffle(|stretch, lane| (source(stretch).0, source(stretch).1 * self.lanes() + lane))
    }

    /// Each lane from the register that `choice` names, by two blends.
    fn blend(self, registers: &[Value], choice: impl Fn(u32) -> u32) -> Value {
        let two = self.step(|lane| (registers[usize::from(choice(lane) == 1)], lane));
        self.step(|lane| (if choice(lane) == 2 { registers[2] } else { two }, lane))
    }

    /// Three is prime to the number of lanes, so no two lanes of a field have the same place in their registers.
    fn deal_three(self, registers: &[Value]) -> Values {
        let lanes = self.lanes();
        let field = |field: u32| {
            let holder = |lane| (0..3).find(|register| (register * lanes + lane) % 3 == field).unwrap_or_default();
            let mixed = self.blend(registers, holder);
            self.step(|lane| (mixed, (3 * lane + field) % lanes))
        };
        (0..3).map(field).collect()
    }

    fn merge_three(self, fields: &[Value]) -> Values {
        let lanes = self.lanes();
        let placed = |(number, &field): (u32, &Value)| {
            self.step(|place| (field, (0..lanes).find(|lane| (3 * lane + number) % lanes == place).unwrap_or_default()))
        };
        let placed: Values = (0..).zip(fields).map(placed).collect();
        (0..3).map(|register| self.blend(&placed, |lane| (register * lanes + lane) % 3)).collect()
    }

    /// Alternates the lanes of both from `first` on.
    fn zip_pair(self, pair: [Value; 2], first: u32) -> Value {
        let b = self.b;
        // The builder would move a constant's lanes to their places, and so make this no zip.
        if b.is_constant(pair[1]) && !b.is_constant(pair[0]) && pair.iter().all(|&side| b.def(side).ty == self.ty) {
            let lanes = self.lanes() as u8;
            let pick = |at: u8| Pick::Lane { source: at % 2, lane: at / lanes * lanes + first as u8 + at % lanes / 2 };
            let shuffle = Shuffle { lane_bytes: self.lane_bytes as u8, picks: (0..self.ty.count).map(pick).collect() };
            return b.planned(self.ty, Planned::Shuffle(shuffle, pair[..].into()));
        }
        self.step(|lane| (pair[lane as usize % 2], first + lane / 2))
    }

    /// For two or four fields.
    fn zip(self, fields: &[Value]) -> Values {
        let (mut registers, half) = (Values::from_slice(fields), fields.len() / 2);
        for _ in 0..fields.len().ilog2() {
            let zipped = |number: usize| {
                self.zip_pair(
                    [registers[number / 2], registers[number / 2 + half]],
                    number as u32 % 2 * self.lanes() / 2,
                )
            };
            registers = (0..fields.len()).map(zipped).collect();
        }
        registers
    }

    /// The reverse of [`Network::zip`]. No instruction unzips narrow lanes, so each register first sorts its own.
    fn unzip(mut self, mut registers: Values) -> Values {
        let (factor, half) = (registers.len() as u32, registers.len() / 2);
        if self.lane_bytes < 4 {
            let run = self.lanes() / factor;
            for register in &mut registers {
                *register = self.step(|lane| (*register, lane % run * factor + lane / run));
            }
            self.lane_bytes *= run;
        }
        for _ in 0..factor.ilog2() {
            let unzipped = |number: usize| {
                self.step(|lane| {
                    let from = 2 * lane + (number / half) as u32;
                    (registers[number % half * 2 + (from / self.lanes()) as usize], from % self.lanes())
                })
            };
            registers = (0..registers.len()).map(unzipped).collect();
        }
        registers
    }
}

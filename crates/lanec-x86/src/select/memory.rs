//! Loads and stores.

use super::address::Addressing;
use super::operand::{Operation, Source};
use super::{Selection, lane_bytes, width};
use crate::inst::{Base, Form, Inst, Masking, by_size, truncation, vector_load, vector_store};
use crate::table::Code::*;
use lanec_codegen::Operand;
use lanec_lir::{Class, Convert, Lane, Memory, Op, Pick, Ty, Value};
use smallvec::SmallVec;

impl Selection<'_, '_> {
    pub fn load(&mut self, ty: Ty, memory: Memory, address: Value) -> Operation {
        let address = self.address(address, memory.offset);
        match ty.class {
            Class::Int => int_load(address, memory.bytes),
            Class::Vector => self.vector_load(address, memory.bytes),
            Class::Mask => Operation::new(KmovqFromInt, 16, [self.make(int_load(address, memory.bytes))]),
        }
    }

    pub fn vector_load(&mut self, address: Addressing, bytes: u8) -> Operation {
        if bytes < 4 {
            return Operation::new(MovdFromInt, 16, [self.make(int_load(address, bytes))]);
        }
        let (code, width) = vector_load(bytes);
        Operation::new(code, width, [Source::Memory(address, bytes)])
    }

    pub fn store(&mut self, ty: Ty, memory: Memory, value: Value, address: Value) {
        if let Some(update) = self.update_in_place(memory, value, address) {
            return self.perform(update);
        }
        let (bytes, inst) = (memory.bytes, &self.function[value]);
        let place = Source::Memory(self.address(address, memory.offset), bytes);
        let number = match inst.op {
            Op::Int(number) => Some(number),
            _ => self.constant_lane(value, bytes.min(8), 0).filter(|_| bytes <= 8).map(|bits| bits as i64),
        };
        let number = number.map(|number| lanec_lir::sign_extended(number as u64, 8 * u32::from(bytes)));
        let piece = self.selector.can_fold(value).then(|| self.stored_piece(value, bytes, place)).flatten();
        let operation = match (number.map(i32::try_from), piece, ty.class) {
            (Some(Ok(number)), ..) => Operation::new(MovImm, bytes, [place]).immediate(number),
            (_, Some(operation), _) => operation,
            (.., Class::Int) => Operation::new(MovStore, bytes, [place, value.into()]),
            (.., Class::Vector) => {
                let (code, width) = vector_store(bytes);
                Operation::new(code, width, [place, value.into()])
            }
            (.., Class::Mask) => {
                let bits = self.make(Operation::new(KmovqToInt, 16, [value]));
                Operation::new(MovStore, bytes, [place, bits.into()])
            }
        };
        self.perform(operation);
    }

    /// One instruction that stores part of the vector that `value` is taken from.
    fn stored_piece(&self, value: Value, bytes: u8, place: Source) -> Option<Operation> {
        let inst = &self.function[value];
        let sources = [place, (*inst.args.first()?).into()];
        let start = match inst.op {
            Op::Extract(lane, index) if lane.bytes() >= bytes.into() => index * lane.bytes() as u8,
            Op::Convert { how: Convert::ToHalf, from } if from.bytes() == 2 * u32::from(bytes) && bytes >= 8 => {
                return Some(Operation::new(Cvtps2ph, width(from), sources).immediate(4));
            }
            Op::Shuffle(id) => {
                let shuffle = &self.function.shuffles[id.index()];
                let (size, picks) = (shuffle.lane_bytes, shuffle.picks.get(..usize::from(bytes / shuffle.lane_bytes))?);
                let is_strided = |first: u8, stride: u8| {
                    let lanes = (0..).map(|index: u32| u32::from(first) + index * u32::from(stride));
                    picks.iter().zip(lanes).all(|(pick, wanted)| match *pick {
                        Pick::Lane { source, lane } => source == 0 && u32::from(lane) == wanted,
                        other => other == Pick::Any,
                    })
                };
                let Some(&Pick::Lane { lane: first, .. }) = picks.first() else { return None };
                if !is_strided(first, 1) {
                    let fits = |factor: &u8| {
                        size * factor <= 8 && (16..=64).contains(&(u32::from(bytes) * u32::from(*factor)))
                    };
                    let factor =
                        [2, 4, 8].into_iter().filter(fits).find(|&factor| self.has_evex && is_strided(0, factor))?;
                    return Some(Operation::new(truncation(size * factor, size), bytes * factor, sources));
                }
                first * size
            }
            _ => return None,
        };
        let (code, width) = match bytes {
            _ if start % bytes != 0 => return None,
            _ if start == 0 => vector_store(bytes),
            16 => (Extract128, if start < 32 { 32 } else { 64 }),
            32 => (Extract256, 64),
            _ if start < 16 => (by_size(bytes, [Pextrb, PextrwStore, Pextrd, MovhpsStore]), 16),
            _ => return None,
        };
        Some(Operation::new(code, width, sources).immediate(start / bytes))
    }

    pub fn masked_load(&mut self, ty: Ty, offset: i32, args: &[Value]) -> Operation {
        let place = Source::Memory(self.address(args[0], offset), width(ty));
        if self.function[args[1]].ty.class == Class::Mask {
            let code = by_size(lane_bytes(ty), [Movdqu8, Movdqu16, Movups, Movupd]);
            return Operation::new(code, width(ty), [place]).masked(Masking::Zero, self.register(args[1]));
        }
        let mask = self.signs_of(args[1], ty).unwrap_or(args[1]);
        Operation::new(if lane_bytes(ty) == 4 { Maskmovps } else { Maskmovpd }, width(ty), [mask.into(), place])
    }

    pub fn masked_store(&mut self, ty: Ty, offset: i32, args: &[Value]) {
        let (data, mask) = (args[0].into(), args[2]);
        let place = Source::Memory(self.address(args[1], offset), width(ty));
        let operation = if self.function[mask].ty.class == Class::Mask {
            let code = by_size(lane_bytes(ty), [Movdqu8Store, Movdqu16Store, MovupsStore, MovupdStore]);
            Operation::new(code, width(ty), [place, data]).masked(Masking::Merge, self.register(mask))
        } else {
            let code = if lane_bytes(ty) == 4 { MaskmovpsStore } else { MaskmovpdStore };
            Operation::new(code, width(ty), [place, self.signs_of(mask, ty).unwrap_or(mask).into(), data])
        };
        self.perform(operation);
    }

    /// A gather or a scatter.
    pub fn indexed(&mut self, value: Value) {
        let (ty, all) = (self.function[value].ty, &self.function[value].args[..]);
        let (index, scale, codes, args) = match self.function[value].op {
            Op::Gather { index, scale } if self.has_evex => {
                (index, scale, [GatherdpsMasked, GatherdpdMasked, GatherqpsMasked, GatherqpdMasked], all)
            }
            Op::Gather { index, scale } => (index, scale, [Gatherdps, Gatherdpd, Gatherqps, Gatherqpd], all),
            Op::Scatter { index, scale } => (index, scale, [Scatterdps, Scatterdpd, Scatterqps, Scatterqpd], &all[1..]),
            _ => unreachable!("it is a gather or a scatter"),
        };
        let is_gather = args.len() == 4;
        let code = codes[2 * usize::from(index == Lane::I64) + usize::from(lane_bytes(ty) == 8)];
        let width = width(ty).max(ty.count * index.bytes() as u8);
        let all_on = lanec_lir::low_bits(ty.count.into()) as i64;
        let has_mask = self.function.int(args[2]).is_none_or(|bits| bits & all_on != all_on)
            && !self.is_splat_of(args[2], ty, lanec_lir::low_bits(ty.lane.bits()));
        let mut inst = Inst { memory_at: 2, ..Inst::formed(Form::Indexed { has_mask }, code, width) };
        let scratch = self.selector.temporary(if self.has_evex { Ty { class: Class::Mask, ..ty } } else { ty });
        let data = match is_gather {
            true => Operand::write_early(self.selector.result(value)),
            false => Operand::read(self.register(all[0])),
        };
        let mut operands = SmallVec::from_slice(&[data, Operand::write_early(scratch)]);
        let base = if self.function.int(args[0]) == Some(0) { Base::None } else { Base::Register };
        let address = Addressing { base, index: args[1], scale, ..Addressing::at(args[0], 0) };
        self.place_address(&address, &mut inst, &mut operands);
        for &arg in args[2..].iter().filter(|_| has_mask) {
            operands.push(Operand::read(self.register(arg)));
        }
        self.selector.emit(inst, &operands);
    }

    pub fn prefetch(&mut self, address: Value, locality: u8) {
        let code = [Prefetchnta, Prefetcht2, Prefetcht1, Prefetcht0][usize::from(locality.min(3))];
        self.perform(Operation::new(code, 8, [Source::Memory(self.address(address, 0), 8)]));
    }
}

/// Zero-extends to the whole register.
pub fn int_load(address: Addressing, bytes: u8) -> Operation {
    Operation::new(by_size(bytes, [Movzb, Movzw, Mov, Mov]), bytes.max(4), [Source::Memory(address, bytes)])
}

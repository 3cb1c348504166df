//! Shuffles, and lanes that move to or from general registers and memory.

use super::{Selection, VECTOR, size_of};
use crate::isa::{Code, Inst};
use crate::shuffle::{ANY, Input, Map, Plan, Request, ShuffleStep, ZERO, byte_map};
use lanec_codegen::VReg;
use lanec_lir::{Convert, Op as Lir, Pick, Register, Shuffle, Ty, Value};
use smallvec::SmallVec;

impl<'f> Selection<'_, 'f> {
    /// The bytes of a shuffle, and its sources.
    pub(super) fn shuffled(&self, value: Value) -> Option<(Map, &'f [Value])> {
        let inst = &self.function[value];
        let Lir::Shuffle(shuffle) = inst.op else { return None };
        Some((byte_map(&self.function.shuffles[shuffle.index()]), &inst.args))
    }

    /// The one lane, and its vector, that the first `count` lanes of `value` all hold.
    #[inline]
    pub(super) fn element(&self, value: Value, size: u8, count: u8) -> Option<(Value, u8)> {
        let inst = &self.function[value];
        let Lir::Shuffle(shuffle) = inst.op else { return None };
        let shuffle = &self.function.shuffles[shuffle.index()];
        let mut only = Pick::Any;
        for index in 0..count {
            let pick = if shuffle.lane_bytes == 1 << size {
                shuffle.picks.get(usize::from(index)).copied().unwrap_or(Pick::Any)
            } else {
                shuffle.pick(1 << size, index)?
            };
            match (only, pick) {
                (Pick::Any, _) => only = pick,
                _ if pick == Pick::Any || pick == only => {}
                _ => return None,
            }
        }
        let Pick::Lane { source, lane } = only else { return None };
        Some((inst.args[usize::from(source)], lane))
    }

    /// The vector whose upper eight bytes are the first eight of `value`.
    pub(super) fn upper_half(&self, value: Value) -> Option<Value> {
        self.element(value, 3, 1).filter(|&(_, lane)| lane == 1).map(|(vector, _)| vector)
    }

    pub(super) fn shuffle(&mut self, value: Value, shuffle: &Shuffle) -> VReg {
        let inst = &self.function[value];
        if let Some(splat) = self.splat_from_outside(value, shuffle) {
            return splat;
        }
        let (request, sources) = (self.request(value, shuffle), &inst.args[..]);
        match request.plan().0 {
            Plan::Steps(steps) => {
                if let [only] = steps[..]
                    && only.inst().code == Code::Uzp1
                    && only.inst().q
                    && only.inputs[0] == Input::Source(0)
                    && request.map[8..] == [ANY; 8]
                    && let Some(narrowing) = self.truncated(sources[0], only.inst().size)
                {
                    return self.narrow(None, narrowing);
                }
                let mut results = SmallVec::<[VReg; 4]>::new();
                for index in 0..steps.len() {
                    results.push(self.step(&request, &steps, index, sources, &results));
                }
                results[steps.len() - 1]
            }
            Plan::Masked(mask) => {
                let (mask, first) =
                    (self.vector_constant(&mask[..inst.ty.bytes() as usize]), self.register(sources[0]));
                match sources.get(1).map(|&second| self.register(second)) {
                    Some(second) => self.make(Code::Bsl.bytes(inst.ty), &[mask, first, second]),
                    None => self.make(Code::And.bytes(inst.ty), &[first, mask]),
                }
            }
            Plan::Table => self.look_up(inst.ty, request.map, sources),
        }
    }

    /// A splat straight from memory or from a general register.
    fn splat_from_outside(&mut self, value: Value, shuffle: &Shuffle) -> Option<VReg> {
        let size = shuffle.lane_bytes.ilog2() as u8;
        let (source, 0) = self.element(value, size, shuffle.picks.len() as u8)? else { return None };
        if let Some(number) = self.moved_integer(source, size) {
            return Some(self.apply(Code::DupGpr.at(size, true), [number]));
        }
        let address = self.take_load_in_place(source, size)?;
        Some(self.make(Code::Ld1r.at(size, true), &[address]))
    }

    fn request(&self, value: Value, shuffle: &Shuffle) -> Request {
        let in_loop = self.selector.loop_depth() > 0;
        let mut request = Request { in_loop, spare: 0, ..Request::new(shuffle) };
        let returned_in = self.selector.returned_in(value);
        for (index, &source) in (0..).zip(&self.function[value].args) {
            let is_fresh = !in_loop || self.selector.is_local(source);
            request.spare |= u8::from(is_fresh && self.selector.use_count(source) == 1) << index;
            match (self.function[source].op, returned_in) {
                (Lir::Param(register), Some(wanted)) if register == wanted => request.home = Some(index),
                (Lir::Param(_), Some(_)) => request.misplaced |= 1 << index,
                _ => {}
            }
        }
        request
    }

    /// Emits one step of a plan, with the instruction that made its source where the two have a joint form.
    fn step(
        &mut self,
        request: &Request,
        steps: &[ShuffleStep],
        index: usize,
        sources: &[Value],
        results: &[VReg],
    ) -> VReg {
        let (inst, [first, last]) = (steps[index].inst(), steps[index].inputs);
        let input = |this: &mut Self, input| match input {
            Input::Source(source) => this.register(sources[usize::from(source)]),
            Input::Zeros => this.pattern_constant(VECTOR, 0),
            Input::Step(step) => results[usize::from(step)],
        };
        let is_unary = inst.operand_count() == 2;
        let readers = steps.iter().filter(|step| step.inputs.contains(&last)).count();
        let own = match last {
            Input::Source(source) if readers == 1 && (is_unary || first != last) => Some(sources[usize::from(source)]),
            _ => None,
        };
        match (inst.code, own) {
            (Code::Ins, _) if last == Input::Zeros => {
                let old = input(self, first);
                return self.make(Code::InsGpr.sized(inst.size).aux(inst.aux), &[old, super::ZERO]);
            }
            (Code::Xtn, Some(source)) => {
                if let Some(narrowing) = self.truncated(source, inst.size) {
                    let lower = (!is_unary).then(|| input(self, first));
                    return self.narrow(lower, narrowing);
                }
            }
            (Code::Uzp1, Some(high)) if inst.q && steps.len() == 1 => {
                if let Input::Source(low) = first
                    && let Some(result) = self.truncate_both(inst.size, sources[usize::from(low)], high)
                {
                    return result;
                }
            }
            (Code::Ins | Code::Zip1, Some(source)) if fills_one_lane(inst, request) => {
                let (size, lane) = (inst.size, if inst.code == Code::Ins { inst.aux } else { 1 });
                if let (3, 1, Some(narrowing)) = (size, lane, self.narrowing(source)) {
                    let lower = input(self, first);
                    return self.narrow(Some(lower), narrowing);
                }
                if let Some(number) = self.moved_integer(source, size) {
                    let registers = [input(self, first), self.register(number)];
                    return self.make(Code::InsGpr.sized(size).aux(lane), &registers);
                }
                if let Some(address) = self.take_load_in_place(source, size) {
                    let old = input(self, first);
                    return self.make(Code::Ld1Lane.sized(size).aux(lane), &[old, address]);
                }
            }
            _ => {}
        }
        let registers = [input(self, first), input(self, last)];
        self.make(inst, &registers[usize::from(is_unary)..])
    }

    /// The integer that was moved to lane 0 of `value` for this use alone.
    fn moved_integer(&self, value: Value, size: u8) -> Option<Value> {
        let inst = &self.function[value];
        (inst.op == Lir::FromInt && size_of(inst.ty.lane) >= size && self.selector.can_fold(value))
            .then(|| inst.args[0])
    }

    /// As `take_load`, if the address needs no addition.
    fn take_load_in_place(&mut self, value: Value, size: u8) -> Option<VReg> {
        self.movable_load(value, size).filter(|&(_, offset)| offset == 0)?;
        self.take_load(value, size)
    }

    fn look_up(&mut self, ty: Ty, map: Map, sources: &[Value]) -> VReg {
        // Parameters and the results of one instruction lie in the order in which they were made.
        let age = |source: Value| match self.function[source].op {
            Lir::Param(Register { number, .. }) => u32::from(number),
            _ => source.0.saturating_add(32),
        };
        let place = |source: Value| sources.iter().filter(|&&other| age(other) < age(source)).count();
        let indices = map.map(|byte| match sources.get(usize::from(byte / 16)).filter(|_| byte < ZERO) {
            Some(&source) => 16 * place(source) as u8 + byte % 16,
            None => u8::MAX,
        });
        let mut order: SmallVec<[Value; 4]> = sources.into();
        sources.iter().for_each(|&source| order[place(source)] = source);
        let mut registers: SmallVec<[VReg; 5]> = order.iter().map(|&source| self.register(source)).collect();
        registers.push(self.vector_constant(&indices[..ty.bytes().max(8) as usize]));
        self.make([Code::Tbl1, Code::Tbl2, Code::Tbl3, Code::Tbl4][sources.len() - 1].bytes(ty), &registers)
    }

    /// The vector and lane, of this size, that the low bits of an integer were taken from.
    pub(super) fn extracted(&self, number: Value, size: u8) -> Option<(Value, u8)> {
        let inst = &self.function[number];
        match inst.op {
            Lir::Extract(lane, index) => Some((inst.args[0], index << size_of(lane).checked_sub(size)?)),
            Lir::Convert { how: Convert::SignExtend | Convert::ZeroExtend, from }
                if size_of(from.lane) >= size && matches!(self.function[inst.args[0]].op, Lir::Extract(..)) =>
            {
                self.extracted(inst.args[0], size)
            }
            _ => None,
        }
    }

    pub(super) fn splat(&mut self, ty: Ty, number: Value) -> VReg {
        let size = size_of(ty.lane);
        if let Some((vector, lane)) = self.extracted(number, size) {
            return self.apply(Code::Dup.lanes(ty).aux(lane), [vector]);
        }
        match self.take_load(number, size) {
            Some(address) => self.make(Code::Ld1r.lanes(ty), &[address]),
            None => self.apply(Code::DupGpr.lanes(ty), [number]),
        }
    }

    pub(super) fn first_lane(&mut self, size: u8, number: Value) -> VReg {
        match self.extracted(number, size) {
            Some((vector, 0)) => self.register(vector),
            Some((vector, lane)) => self.apply(Code::DupScalar.sized(size).aux(lane), [vector]),
            None => (self.load_as(number, Code::LdrVector.sized(size), VECTOR))
                .unwrap_or_else(|| self.apply(Code::FmovFromGpr.at(size.max(2), size == 3), [number])),
        }
    }

    pub(super) fn extract(&mut self, size: u8, vector: Value, lane: u8) -> VReg {
        let code = if lane == 0 && size >= 2 { Code::FmovToGpr } else { Code::Umov };
        self.apply(code.at(size, size == 3).aux(lane), [vector])
    }

    pub(super) fn insert(&mut self, size: u8, vector: Value, lane: u8, number: Value) -> VReg {
        if self.function[vector].op == Lir::Undefined && lane == 0 {
            return self.first_lane(size, number);
        }
        let old = self.register(vector);
        let (inst, new) = if let Some((source, from)) = self.extracted(number, size) {
            (Code::Ins.sized(size).imm(from.into()), self.register(source))
        } else if let Some(address) = self.take_load(number, size) {
            (Code::Ld1Lane.sized(size), address)
        } else {
            (Code::InsGpr.sized(size), self.register_or_zero(number))
        };
        self.make(inst.aux(lane), &[old, new])
    }
}

/// Whether an `ins` or a `zip1` fills one lane from the start of its second operand, and keeps the rest of the first.
fn fills_one_lane(inst: Inst, request: &Request) -> bool {
    match (inst.code, inst.q) {
        (Code::Ins, _) => inst.imm == 0,
        (_, true) => inst.size == 3,
        // It also clears the upper half, which the plan may count on.
        (_, false) => inst.size == 2 && !request.map.contains(&ZERO),
    }
}

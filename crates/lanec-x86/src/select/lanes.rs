//! Shuffles, and moves between lanes and general registers.

use super::memory::int_load;
use super::operand::{Operation, Source};
use super::{Selection, lane_bytes, width};
use crate::inst::{Form, Masking, broadcast, by_size};
use crate::shuffle::{Action, FIRST_STEP, Node, Setting, ShuffleStep, TABLE, ZERO};
use crate::table::Code::*;
use crate::table::Traits;
use lanec_lir::{Binary, Convert, Lane, Op, Pick, Shuffle, ShuffleId, Ty, Value};
use smallvec::SmallVec;

impl Selection<'_, '_> {
    pub fn shuffle(&mut self, value: Value, id: ShuffleId) {
        let (inst, shuffle) = (&self.function[value], &self.function.shuffles[id.index()]);
        let (to, size, width) = (self.selector.result(value), shuffle.lane_bytes, width(inst.ty));
        if let ([_], 2..) = (&inst.args[..], inst.ty.count)
            && let Some(address) = self.splat_from(value, size)
        {
            return self.read_into(to, broadcast(size, width), width, address);
        }
        let direct = match inst.args[..] {
            [first, second] => self.merged_scalar(shuffle, first, second).or_else(|| self.alternating(value, shuffle)),
            _ => None,
        };
        if let Some(operation) = direct {
            return self.write(to, operation);
        }
        let loaded = std::array::from_fn(|index| inst.args.get(index).map_or(0, |&arg| self.loaded_bytes(arg)));
        let is_in_loop = self.selector.loop_depth() > 0;
        let setting = Setting { features: self.features, is_float: inst.ty.lane.is_float(), is_in_loop, loaded };
        let plan = self.plans.get(&self.function.shuffles[id.index()], setting);
        let uses = |node: Node| plan.steps.iter().flat_map(|step| &step.args).filter(|&&arg| arg == node).count();
        let mut nodes: SmallVec<[Source; 12]> =
            (0..usize::from(FIRST_STEP)).map(|index| inst.args[index.min(inst.args.len() - 1)].into()).collect();
        for (node, step) in (FIRST_STEP..).zip(&plan.steps) {
            let made = match step.action {
                Action::Reread => {
                    let address = self.loaded_from(inst.args[usize::from(step.args[0])], step.immediate, step.width);
                    let piece = Source::Memory(address.expect("the plan knows what is loaded"), step.width);
                    let is_shared = step.width >= 16 && uses(node) > 1 && !plan.steps.iter().any(needs_memory);
                    if is_shared { self.register(piece).into() } else { piece }
                }
                Action::Run(code) => {
                    let mut operation = Operation::new::<Source>(code, step.width, []).immediate(step.immediate);
                    for &arg in &step.args {
                        operation.sources.push(match arg {
                            ZERO => self.zeros().into(),
                            TABLE => self.vector_constant(&step.table[..step.width.into()]).into(),
                            _ if arg < FIRST_STEP
                                && !needs_memory(step)
                                && loaded[usize::from(arg)] > 0
                                && uses(arg) > 1 =>
                            {
                                self.register(nodes[usize::from(arg)]).into()
                            }
                            _ => nodes[usize::from(arg)],
                        });
                    }
                    if step.masking != Masking::None {
                        operation = operation.masked(step.masking, self.mask_constant(step.mask));
                    }
                    if code.row().is(Traits::TIED) {
                        operation.inst.form = Form::PermuteTwo;
                    }
                    if node == plan.result {
                        return self.write(to, operation);
                    }
                    self.make(operation).into()
                }
            };
            nodes.push(made);
        }
        let result = if plan.result == ZERO { self.zeros() } else { self.register(nodes[usize::from(plan.result)]) };
        self.selector.alias(value, result);
    }

    /// A scalar operation whose result goes in lane 0 of `vector`, as the instruction puts it.
    fn merged_scalar(&mut self, shuffle: &Shuffle, scalar: Value, vector: Value) -> Option<Operation> {
        let ty = self.function[scalar].ty;
        let is_kept =
            |(lane, pick): (u8, &Pick)| *pick == Pick::Lane { source: u8::from(lane > 0), lane } || *pick == Pick::Any;
        if !ty.is_scalar_float()
            || shuffle.lane_bytes != lane_bytes(ty)
            || shuffle.picks.len() * usize::from(shuffle.lane_bytes) != 16
            || !self.selector.can_fold(scalar)
            || !(0..).zip(&shuffle.picks).all(is_kept)
        {
            return None;
        }
        let mut operation = self.single_operation(scalar).filter(|operation| operation.kept.is_none())?;
        let (row, kept) =
            (operation.inst.code.row(), operation.sources.iter().position(|&source| source == vector.into()));
        match self.function[scalar].op {
            // Packed instructions also serve for scalars.
            _ if row.widths & 32 != 0 => return None,
            _ if row.is(Traits::FMA) => return Some(Operation { kept: Some(kept?), ..operation }),
            Op::Binary(_) if kept == Some(0) => {}
            Op::Binary(_) if kept == Some(1) && row.is(Traits::COMMUTES) => operation.sources.reverse(),
            Op::Unary(_) | Op::Convert { .. } => {
                operation.sources = [vector.into(), *operation.sources.last()?][..].into()
            }
            _ => return None,
        }
        Some(operation.form(Form::Ordered))
    }

    /// A blend of the even lanes of a difference and the odd ones of the matching sum.
    fn alternating(&self, value: Value, shuffle: &Shuffle) -> Option<Operation> {
        let args = &self.function[value].args;
        let (even, odd) = (&self.function[args[0]], &self.function[args[1]]);
        let (ty, width) = (even.ty, width(self.function[value].ty));
        let alternates =
            |(lane, pick): (u8, &Pick)| *pick == Pick::Lane { source: lane & 1, lane } || *pick == Pick::Any;
        let is_match = (even.op, odd.op) == (Op::Binary(Binary::Sub), Op::Binary(Binary::Add))
            && (even.args == odd.args || *odd.args == [even.args[1], even.args[0]])
            && ty.lane.is_float()
            && odd.ty.lane == ty.lane
            && width < 64
            && shuffle.lane_bytes == lane_bytes(ty)
            && args.iter().all(|&arg| self.selector.can_fold(arg))
            && (0..).zip(&shuffle.picks).all(alternates);
        let code = if ty.lane == Lane::F32 { Addsubps } else { Addsubpd };
        is_match.then(|| Operation::new(code, width, even.args.iter().copied()))
    }

    pub fn splat(&mut self, ty: Ty, int: Value) -> Operation {
        let (size, width) = (lane_bytes(ty), width(ty));
        let int = match self.function[int].op {
            Op::Convert { how: Convert::ZeroExtend | Convert::SignExtend, from } if from.bytes() >= size.into() => {
                self.function[int].args[0]
            }
            _ => int,
        };
        let source = match self.loaded_from(int, 0, size) {
            Some(address) => Source::Memory(address, size),
            None if self.has_evex => {
                let code = by_size(size, [PbroadcastbInt, PbroadcastwInt, PbroadcastdInt, PbroadcastqInt]);
                return Operation::new(code, width, [int]);
            }
            None => {
                let in_lane = self.int_to_lane(ty.lane, int);
                self.make(in_lane).into()
            }
        };
        Operation::new(broadcast(size, width), width, [source])
    }

    pub fn int_to_lane(&self, lane: Lane, int: Value) -> Operation {
        Operation::new(if lane.bytes() == 8 { MovqFromInt } else { MovdFromInt }, 16, [int])
    }

    /// The block of 16 bytes that holds this byte of a vector.
    fn block_at(&mut self, vector: Value, byte: u8) -> Source {
        match byte / 16 {
            0 => vector.into(),
            block => self
                .make(Operation::new(Extract128, if block == 1 { 32 } else { 64 }, [vector]).immediate(block))
                .into(),
        }
    }

    pub fn extract(&mut self, lane: Lane, index: u8, vector: Value) -> Operation {
        let size = lane.bytes() as u8;
        if let Some(address) = self.loaded_from(vector, index * size, size) {
            return int_load(address, size);
        }
        let (block, index) = (self.block_at(vector, index * size), index % (16 / size));
        let codes = if index == 0 { [Pextrb, Pextrw, MovdToInt, MovqToInt] } else { [Pextrb, Pextrw, Pextrd, Pextrq] };
        Operation::new(by_size(size, codes), 16, [block]).immediate(index)
    }

    pub fn insert(&mut self, ty: Ty, index: u8, vector: Value, int: Value) -> Operation {
        let (size, width, old) = (lane_bytes(ty), width(ty), &self.function[vector]);
        let is_undefined = old.op == Op::Undefined;
        if index == 0 && (is_undefined || size >= 4 && self.is_zero(vector)) {
            return self.int_to_lane(ty.lane, int);
        }
        // An instruction on one block zeroes the others.
        let is_alone =
            index * size < 16 && (width == 16 || old.ty.bytes() <= 16 || is_undefined || self.is_zero(vector));
        if !is_alone && (self.has_evex || size >= 4 || is_undefined) {
            let splat = self.splat(ty, int);
            if is_undefined {
                return splat;
            } else if self.has_evex {
                let (background, mask) = (Some(self.register(vector)), self.mask_constant(1 << index));
                return Operation { background, ..splat.masked(Masking::Merge, mask) };
            }
            let words = if size == 4 { 1 << index } else { 3 << (2 * index) };
            return Operation::new(Pblendd, width, [Source::from(vector), self.make(splat).into()]).immediate(words);
        }
        let sources = [self.block_at(vector, index * size), int.into()];
        let block =
            Operation::new(by_size(size, [Pinsrb, Pinsrw, Pinsrd, Pinsrq]), 16, sources).immediate(index % (16 / size));
        if is_alone {
            return block;
        }
        let sources = [Source::from(vector), self.make(block).into()];
        match index * size / 16 {
            0 => Operation::new(Pblendd, width, sources).immediate(0x0F),
            _ => Operation::new(Insert128, width, sources).immediate(1),
        }
    }
}

fn needs_memory(step: &ShuffleStep) -> bool {
    matches!(step.action, Action::Run(code) if code.row().is(Traits::ONLY_MEMORY))
}

//! Checks what the back ends rely on. It runs in debug builds, where a fault is lanec's own.

use crate::{Block, Class, Function, Inst, Op, Pick, Ty, Value};

impl Function {
    /// Describes the first broken rule.
    pub fn verify(&self) -> Result<(), String> {
        let (cfg, uses) = (self.cfg(), self.needed_uses());
        if self.known_uses.as_ref().is_some_and(|known| *known != uses) {
            return Err("the counts of uses are out of date".into());
        }
        let mut places: Vec<Option<(Block, usize)>> = vec![None; self.values.len()];
        for &block in &cfg.order {
            for (position, value) in self.blocks[block.index()].insts.iter().enumerate() {
                if places[value.index()].replace((block, position)).is_some() {
                    return Err(format!("%{} is listed twice", value.0));
                }
            }
        }
        let is_ready = |arg: Value, block: Block, position: usize| match places[arg.index()] {
            Some((home, earlier)) if home == block => earlier < position,
            Some((home, _)) => cfg.dominates(home, block),
            None => matches!(self[arg].op, Op::Int(_) | Op::Constant(_) | Op::Undefined),
        };
        for &block in &cfg.order {
            let data = &self.blocks[block.index()];
            let successors = match data.insts.last().map(|&last| self[last].op) {
                Some(Op::Jump) => 1,
                Some(Op::Branch) => 2,
                Some(Op::Return | Op::Trap) => 0,
                _ => return Err(format!("block{} has no terminator", block.0)),
            };
            if data.successors.len() != successors || successors == 2 && data.successors[0] == data.successors[1] {
                return Err(format!("block{} has the wrong successors", block.0));
            }
            for (position, &value) in data.insts.iter().enumerate() {
                let inst = &self[value];
                if uses[value.index()] == 0 && !inst.op.has_effect() {
                    continue;
                }
                let fault = |what: &str| Err(format!("%{} = {:?} {what}", value.0, inst.op));
                if inst.op == Op::Phi {
                    let edges = || inst.args.iter().zip(&data.incoming).filter(|(_, from)| cfg.is_reachable(**from));
                    if inst.args.len() != data.incoming.len() || edges().count() != cfg.predecessors(block).len() {
                        return fault("does not have one argument for each predecessor");
                    }
                    if !edges().all(|(&arg, &from)| is_ready(arg, from, usize::MAX)) {
                        return fault("takes a value that is not defined on its edge");
                    }
                } else if !inst.args.iter().all(|&arg| is_ready(arg, block, position)) {
                    return fault("uses a value before its definition");
                }
                if !self.has_right_classes(inst) {
                    return fault("has an argument of the wrong class");
                }
                if !self.is_well_formed(inst) {
                    return fault("is malformed");
                }
            }
        }
        Ok(())
    }

    fn has_right_classes(&self, inst: &Inst) -> bool {
        use Class::{Int, Mask, Vector};
        let classes: Vec<Class> = inst.args.iter().map(|&arg| self[arg].ty.class).collect();
        let own = inst.ty.class;
        match inst.op {
            Op::Phi => classes.iter().all(|&class| class == own),
            Op::Unary(_) | Op::ShiftBy(..) => classes == [own],
            Op::CarryChain { .. } | Op::WideProduct | Op::Atomic { .. } => classes.iter().all(|&class| class == Int),
            Op::Dot { .. } | Op::BFloatDot => classes == [Vector; 3],
            Op::Compress | Op::Expand => classes == [Vector, Mask, Vector],
            Op::Binary(_) => classes == [own; 2],
            Op::Fma { .. } | Op::FmaAlternating { .. } => classes == [Vector; 3],
            Op::Convert { from, .. } | Op::MaskToBits(from) | Op::Reduce(_, from) => classes == [from.class],
            Op::ICmp(_, ty) | Op::FCmp(_, ty) => classes == [ty.class; 2],
            Op::Select => classes == [Int, own, own],
            Op::Blend => matches!(classes[..], [Mask | Vector, Vector, Vector]),
            Op::MaskToLanes | Op::MaskFrom(_) => classes == [Mask],
            Op::MaskJoin => classes == [Mask; 2],
            Op::LanesToMask | Op::Extract(..) => classes == [Vector],
            Op::Shuffle(_) => classes.iter().all(|&class| class == Vector),
            Op::BitsToMask | Op::Splat | Op::FromInt | Op::Load(_) | Op::LoadInterleaved(_) | Op::Branch => {
                classes == [Int]
            }
            Op::Insert(_) => classes == [Vector, Int],
            Op::Store(_) => classes == [own, Int],
            Op::MaskedLoad { .. } => matches!(classes[..], [Int, Mask | Vector]),
            Op::MaskedStore { .. } => matches!(classes[..], [Vector, Int, Mask | Vector]),
            Op::Return => classes.iter().eq(self.returned_in.iter().map(|(register, _)| &register.class)),
            Op::Call(id) => {
                let call = &self.calls[id.index()];
                let registers = call.arguments.iter().map(|(register, _)| register.class);
                classes.into_iter().eq(registers.chain(call.callee.is_none().then_some(Int)))
            }
            _ => true,
        }
    }

    fn is_well_formed(&self, inst: &Inst) -> bool {
        let is_register = match inst.ty.class {
            Class::Int => [Ty::VOID, Ty::I32, Ty::I64].contains(&inst.ty),
            Class::Vector => inst.ty.is_scalar_float() || [8, 16, 32, 64].contains(&inst.ty.bytes()),
            Class::Mask => inst.ty.count.is_power_of_two(),
        };
        is_register
            && match inst.op {
                Op::Load(memory) | Op::Store(memory) => {
                    memory.bytes.is_power_of_two() && u32::from(memory.bytes) <= inst.ty.bytes()
                }
                Op::ShiftBy(_, count) => (1..inst.ty.lane.bits()).contains(&count.into()),
                Op::Insert(lane) => lane < inst.ty.count,
                Op::Shuffle(id) => {
                    let shuffle = &self.shuffles[id.index()];
                    let size = u32::from(shuffle.lane_bytes);
                    let is_inside = |pick: &Pick| match *pick {
                        Pick::Lane { source, lane } => (inst.args.get(usize::from(source)))
                            .is_some_and(|&source| (u32::from(lane) + 1) * size <= self[source].ty.bytes()),
                        _ => true,
                    };
                    (1..=4).contains(&inst.args.len())
                        && shuffle.picks.len() as u32 * size == inst.ty.bytes()
                        && shuffle.picks.iter().all(is_inside)
                }
                _ => true,
            }
    }
}

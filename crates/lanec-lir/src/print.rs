//! The text form, for people to read. Nothing parses it.

use crate::{Class, Function, Op, Pick, Register, Shuffle, Ty, Value};
use std::fmt::{Display, Formatter, Result};

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let lane = format!("{:?}", self.lane).to_lowercase();
        match self.class {
            Class::Mask => write!(f, "mask.{lane}x{}", self.count),
            Class::Vector if !self.is_scalar_float() => write!(f, "{lane}x{}", self.count),
            _ => f.write_str(&lane),
        }
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{}", ["r", "v", "k"][self.class as usize], self.number)
    }
}

/// Sources are `a` to `d`.
impl Display for Shuffle {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let pick = |pick: &Pick| match *pick {
            Pick::Any => "_".to_string(),
            Pick::Zero => "0".to_string(),
            Pick::Lane { source, lane } => format!("{}{lane}", char::from(b'a' + source)),
        };
        write!(f, "{}-bit [{}]", self.lane_bytes * 8, self.picks.iter().map(pick).collect::<Vec<_>>().join(" "))
    }
}

impl Function {
    fn operand_text(&self, value: Value) -> String {
        let inst = &self[value];
        match inst.op {
            Op::Int(number) => number.to_string(),
            Op::Undefined => "undefined".to_string(),
            Op::Constant(id) => {
                let hex = |lane: &[u8]| lane.iter().rev().map(|byte| format!("{byte:02x}")).collect();
                let mut lanes: Vec<String> =
                    self.constants[id.index()].chunks(inst.ty.lane.bytes() as usize).map(hex).collect();
                if lanes.iter().all(|lane| *lane == lanes[0]) {
                    lanes.truncate(1);
                }
                format!("<{}>", lanes.join(" "))
            }
            _ => format!("%{}", value.0),
        }
    }

    fn op_text(&self, op: Op) -> String {
        match op {
            Op::Param(register) => format!("Param {register}"),
            Op::Unary(op) => format!("{op:?}"),
            Op::Binary(op) => format!("{op:?}"),
            Op::Convert { how, from } => format!("{how:?} from {from}"),
            Op::ICmp(predicate, ty) => format!("ICmp {} {ty}", predicate.name()),
            Op::FCmp(predicate, ty) => format!("FCmp {} {ty}", predicate.name()),
            Op::MaskToBits(ty) => format!("MaskToBits {ty}"),
            Op::Reduce(op, ty) => format!("Reduce {op:?} {ty}"),
            Op::Shuffle(id) => format!("Shuffle {}", self.shuffles[id.index()]),
            Op::SymbolAddress(id) => format!("Address {:?}", self.symbols[id.index()].name),
            Op::SlotAddress(id) => format!("Address slot{}", id.0),
            Op::Load(memory) | Op::Store(memory) => {
                let name = if matches!(op, Op::Load(_)) { "Load" } else { "Store" };
                let volatile = if memory.volatile { " volatile" } else { "" };
                format!("{name}{volatile} {} bytes at {:+}", memory.bytes, memory.offset)
            }
            Op::Call(id) => match self.calls[id.index()].callee {
                Some(symbol) => format!("Call {:?}", self.symbols[symbol.index()].name),
                None => "Call".to_string(),
            },
            _ => format!("{op:?}"),
        }
    }
}

/// Unused instructions are left out.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, slot) in self.slots.iter().enumerate() {
            writeln!(f, "slot{index}: {} bytes, align {}", slot.bytes, slot.align)?;
        }
        let uses = self.needed_uses();
        for block in self.cfg().order {
            let data = &self.blocks[block.index()];
            writeln!(f, "block{}:", block.0)?;
            for &value in &data.insts {
                let inst = &self[value];
                let mut operands: Vec<String> = inst.args.iter().map(|&arg| self.operand_text(arg)).collect();
                if inst.op == Op::Phi {
                    for (operand, from) in operands.iter_mut().zip(&data.incoming) {
                        *operand += &format!(" from block{}", from.0);
                    }
                } else if Some(&value) == data.insts.last() {
                    operands.extend(data.successors.iter().map(|to| format!("block{}", to.0)));
                }
                let text = format!("{} {}", self.op_text(inst.op), operands.join(", "));
                match uses[value.index()] {
                    0 if inst.op.has_effect() => writeln!(f, "  {}", text.trim_end())?,
                    0 => {}
                    _ if inst.ty == Ty::VOID => writeln!(f, "  %{} = {}", value.0, text.trim_end())?,
                    _ => writeln!(f, "  %{}: {} = {}", value.0, inst.ty, text.trim_end())?,
                }
            }
        }
        Ok(())
    }
}

//! Divides once, before a loop, and multiplies in it, where `arcp` allows that.

use crate::edit::{before_terminator, redefine};
use lanec_ir::{BinaryOp, Body, Flags, Op, Value};
use lanec_loops::Nest;

pub fn hoist_reciprocals(body: &mut Body, nest: &Nest) -> bool {
    let mut has_changed = false;
    for &block in &nest.cfg.order {
        let Some(id) = nest.innermost(block) else { continue };
        let Some(preheader) = nest[id].preheader else { continue };
        let is_chosen = |&value: &Value| {
            let inst = &body[value];
            inst.op == Op::Binary(BinaryOp::FDiv)
                && inst.flags.contains(Flags::ARCP)
                && nest.is_invariant(id, inst.args[1])
                && !nest.is_invariant(id, inst.args[0])
        };
        for division in body[block].insts.iter().copied().filter(is_chosen).collect::<Vec<_>>() {
            let (ty, flags, args) = (body[division].ty, body[division].flags, body[division].args.clone());
            let Some(one) = crate::rewrite::fold::from_float(1.0, ty) else { continue };
            let reciprocal = before_terminator(body, preheader, |builder| {
                let one = builder.bits(ty, one);
                builder.binary(BinaryOp::FDiv, flags & (Flags::ARCP | Flags::AFN), one, args[1])
            });
            redefine(&mut body[division], Op::Binary(BinaryOp::FMul), &[args[0], reciprocal]);
            has_changed = true;
        }
    }
    has_changed
}

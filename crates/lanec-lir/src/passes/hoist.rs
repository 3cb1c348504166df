//! Moves invariant arithmetic out of an innermost loop, for as long as its results find registers.

use super::inner_loop::InnerLoop;
use super::pressure::peak;
use super::{Editor, NOWHERE, may_run_elsewhere};
use crate::{Op, Value};

pub(super) fn hoist(code: &mut Editor, inner: &mut InnerLoop) {
    let is_movable = |code: &Editor, inner: &InnerLoop, value: Value| {
        code[value].args.iter().all(|&arg| inner.is_invariant(code, arg)) && may_run_elsewhere(&code[value])
    };
    if !inner.insts(code).any(|value| is_movable(code, inner, value)) {
        return;
    }
    let insts: Vec<Value> = inner.insts(code).collect();
    if insts.iter().any(|&value| matches!(code[value].op, Op::Call(_))) {
        return;
    }
    let mut needed = peak(code, &insts, true, |code, value| !inner.is_invariant(code, value));
    for value in insts {
        if !is_movable(code, inner, value) {
            continue;
        }
        let class = code[value].ty.class;
        let is_freed =
            |&arg: &Value| code.uses[arg.index()] == 1 && code[arg].ty.class == class && code.home(arg) != NOWHERE;
        if !matches!(code[value].op, Op::SlotAddress(_)) && !code[value].args.iter().any(is_freed) {
            if needed[class as usize] >= code.registers(class) {
                continue;
            }
            needed[class as usize] += 1;
        }
        inner.setup.adopt(code, value);
    }
    for &(block, _) in &inner.blocks {
        code.function.blocks[block.index()].insts.retain(|value| code.homes[value.index()] == block);
    }
}

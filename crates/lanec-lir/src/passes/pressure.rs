//! Estimates how many registers a stretch of code needs.

use super::Editor;
use crate::{Op, Value};

/// One number for each [`Class`](crate::Class).
pub(super) type PerClass = [u32; 3];

/// The most values that are live at once among `insts`. Arguments that `is_local` denies come from outside; with
/// `repeats` they stay to the end. Values that the stretch never touches don't count: they can wait in memory.
pub(super) fn peak(
    code: &mut Editor,
    insts: &[Value],
    repeats: bool,
    is_local: impl Fn(&Editor, Value) -> bool,
) -> PerClass {
    /// Added to the count of a value that outlives the stretch.
    const STAYS: u32 = 1 << 31;
    let mut counts = std::mem::take(&mut code.counts);
    counts.resize(code.function.values.len(), 0);
    // x86 reads a constant from memory as part of its user.
    let takes_register = |value: Value| match code[value].op {
        Op::Int(_) | Op::Undefined | Op::SlotAddress(_) => false,
        Op::Constant(_) => !code.is_x86(),
        _ => true,
    };
    let class = |value: Value| code[value].ty.class as usize;
    let operands = |inst: Value| if matches!(code[inst].op, Op::Phi) { &[][..] } else { code[inst].args.as_slice() };
    let mut live = PerClass::default();
    for &inst in insts {
        for &arg in operands(inst) {
            let count = &mut counts[arg.index()];
            if *count == 0 && !is_local(code, arg) {
                live[class(arg)] += u32::from(takes_register(arg));
                *count = if repeats { STAYS } else { 0 };
            }
            *count += 1;
        }
    }
    let mut peak = live;
    for &inst in insts {
        for &arg in operands(inst) {
            let count = &mut counts[arg.index()];
            *count -= 1;
            match *count {
                0 => live[class(arg)] -= u32::from(takes_register(arg)),
                STAYS => *count = 0,
                _ => {}
            }
        }
        let (uses, count) = (code.uses[inst.index()], &mut counts[inst.index()]);
        if uses > 0 || *count > 0 {
            *count += if uses > *count && *count > 0 { STAYS } else { 0 };
            let class = class(inst);
            live[class] += u32::from(takes_register(inst));
            peak[class] = peak[class].max(live[class]);
        }
    }
    code.counts = counts;
    peak
}

//! Moves the constants that are buried in addresses into offsets, so that `p[i + 1]` and `p[i + 2]` share one address.

use super::Editor;
use super::inner_loop::InnerLoop;
use super::sum::{Sum, SumBuilder};
use crate::{Binary, Block, Inst, Op, Value};

/// Which argument is the address.
#[inline]
pub(super) fn address_position(inst: &Inst) -> Option<usize> {
    match inst.op {
        Op::Load(_) | Op::MaskedLoad { .. } | Op::LoadInterleaved(_) | Op::Prefetch { .. } => Some(0),
        Op::Store(_) | Op::MaskedStore { .. } => Some(1),
        Op::StoreInterleaved => Some(inst.args.len() - 1),
        _ => None,
    }
}

/// The address of an access, if an addition makes it.
#[inline]
pub(super) fn summed_address(code: &Editor, access: Value) -> Option<Value> {
    let address = code[access].args[address_position(&code[access])?];
    matches!(code[address].op, Op::Binary(Binary::Add | Binary::Sub)).then_some(address)
}

/// Adds to the offset of an access, if it has one and the target's instructions reach that far.
fn absorb(code: &mut Editor, access: Value, constant: i64) -> bool {
    let reach = if code.is_x86() { -(1 << 30)..1 << 30 } else { -256..4096 };
    let offset = match &mut code.function[access].op {
        Op::Load(memory) | Op::Store(memory) => &mut memory.offset,
        Op::MaskedLoad { offset } | Op::MaskedStore { offset } => offset,
        _ => return false,
    };
    let total = constant.checked_add((*offset).into()).filter(|total| reach.contains(total));
    total.map(|total| *offset = total as i32).is_some()
}

/// Makes an access use `address + constant` in place of its address.
pub(super) fn redirect(code: &mut Editor, sums: &mut SumBuilder, access: Value, mut address: Value, constant: i64) {
    if !absorb(code, access, constant) {
        address = sums.offset(code, address, constant);
    }
    let position = address_position(&code[access]).expect("an access has an address");
    code.function[access].args[position] = address;
}

/// Rewrites the accesses of a block. `rewrite` emits what must go before one.
pub(super) fn rewrite_block(
    code: &mut Editor,
    block: Block,
    mut rewrite: impl FnMut(&mut Editor, &mut SumBuilder, Value),
) {
    let mut sums = SumBuilder::new(block);
    let old = std::mem::take(code.insts_mut(block));
    let mut insts = Vec::with_capacity(old.len() + 8);
    for value in old {
        let known = sums.insts.len();
        rewrite(code, &mut sums, value);
        insts.extend_from_slice(&sums.insts[known..]);
        insts.push(value);
    }
    *code.insts_mut(block) = insts;
}

pub(super) fn expose_offsets(code: &mut Editor, loops: &[InnerLoop]) {
    // Strength reduction has chosen these blocks' addresses.
    let mut settled: Vec<Block> =
        loops.iter().filter(|inner| !inner.derived.is_empty()).flat_map(|inner| &inner.blocks).map(|b| b.0).collect();
    settled.sort_unstable();
    for block in (0..code.function.blocks.len()).map(Block::new).filter(|block| settled.binary_search(block).is_err()) {
        let buried = |code: &Editor, access: Value| {
            let address = summed_address(code, access).filter(|&address| code.home(address) == block)?;
            // The legaliser has moved any constant at the top that should move.
            let is_deep = code[address].args.iter().all(|&arg| code.function.int(arg).is_none());
            let sum = is_deep.then(|| Sum::of(code, address, false, |value| code.home(value) == block))?;
            let is_simple = sum.terms.len() <= 2 && sum.terms.iter().any(|term| term.scale == 1);
            (is_simple && sum.constant != 0 && sum.constant.unsigned_abs() < 4096).then_some(sum)
        };
        // A tile's accesses come in runs with one address.
        let mut previous = None;
        let mut is_new =
            |access| summed_address(code, access).is_some_and(|address| previous.replace(address) != Some(address));
        if code.insts(block).iter().any(|&access| is_new(access) && buried(code, access).is_some()) {
            rewrite_block(code, block, |code, sums, access| {
                if let Some(sum) = buried(code, access) {
                    let address = sums.total(code, &sum.terms);
                    redirect(code, sums, access, address, sum.constant);
                    code.is_stale = true;
                }
            });
        }
    }
}

//! Moves a function's large temporaries from its stack to memory that its caller lends it.
//!
//! A function asks for this by marking a pointer parameter with [`WORKSPACE`]. Afterwards that parameter's
//! `dereferenceable` attribute says how many bytes the caller must lend, aligned to [`WORKSPACE_ALIGN`].

use lanec_ir::{Attribute, Block, Body, Constant, Flags, Module, Op, Result, Signature, Type, Types, Value};
use lanec_target::Machine;

/// The string attribute that marks the parameter.
pub const WORKSPACE: &str = "lanec-workspace";
pub const WORKSPACE_ALIGN: u64 = 64;
/// The stack is quicker to reach and needs no register, so the smallest temporaries stay there, up to this much.
const STACK_BYTES: u64 = 24 << 10;

/// The bytes that a compiled function with this signature needs.
pub fn workspace_bytes(signature: &Signature) -> u64 {
    let marked = signature.params.iter().find(|(_, attributes)| attributes.has(WORKSPACE));
    marked.and_then(|(_, attributes)| attributes.number("dereferenceable")).unwrap_or(0)
}

pub(crate) fn move_temporaries(module: &mut Module, _: &Machine) -> Result<()> {
    for function in &mut module.functions {
        let params = &mut function.signature.params;
        let marked = params.iter().position(|(ty, attributes)| *ty == Type::PTR && attributes.has(WORKSPACE));
        if let (Some(param), Some(body)) = (marked, &mut function.body) {
            let bytes = move_allocas(&module.types, body, Value::new(param));
            if bytes > 0 {
                params[param].1.0.push(Attribute::Number("dereferenceable".into(), bytes));
            }
        }
    }
    Ok(())
}

/// Gives the bytes of the workspace that are now in use.
fn move_allocas(types: &Types, body: &mut Body, workspace: Value) -> u64 {
    let entry = body[Block(0)].insts.iter();
    let mut allocas: Vec<_> = entry.filter_map(|&value| Some((movable_bytes(types, body, value)?, value))).collect();
    allocas.sort_unstable();
    let mut on_stack = 0;
    let mut used = 0;
    for (bytes, alloca) in allocas {
        if on_stack + bytes <= STACK_BYTES {
            on_stack += bytes;
            continue;
        }
        let offset = body.add_constant(Type::I64, Constant::Bits(used));
        let inst = &mut body[alloca];
        inst.op = Op::Gep(Type::I8);
        inst.flags = Flags::INBOUNDS | Flags::NUSW;
        inst.args = lanec_ir::argument_list(&[workspace, offset]);
        used = used.saturating_add(bytes);
    }
    used
}

fn movable_bytes(types: &Types, body: &Body, value: Value) -> Option<u64> {
    let Op::Alloca { allocated, align } = body[value].op else { return None };
    if align.map_or(types.align(allocated), u64::from) > WORKSPACE_ALIGN {
        return None;
    }
    let count = body[value].args.first().map_or(Some(1), |&count| body.splat(count))?;
    let bytes = types.size(allocated).checked_mul(count).filter(|&bytes| bytes <= i64::MAX as u64)?;
    Some(bytes.next_multiple_of(WORKSPACE_ALIGN))
}

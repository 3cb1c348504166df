//! Inlining. Callees are simplified first, so their size is known, and what was inlined is not looked at again.

use crate::edit::{duplicate, is_long, phi_count, redefine};
use lanec_ir::{
    Block, Body, Builder, Callee, Constant, Definition, Flags, Inst, Intrinsic, Linkage, Module, Op, Signature,
    SymbolId, Type, Value,
};

/// Callees up to this size are always inlined.
const SMALL: usize = 60;
/// The same for those that ask for it, that would pass matrices or short vectors, or that a loop calls.
const WORTHWHILE: usize = 300;
/// Inlining adds at most this many values to a module, and [`GROWTH_FACTOR`] times as many as it had.
const GROWTH_ALLOWANCE: usize = 20_000;
const GROWTH_FACTOR: usize = 4;
/// Each inlined copy gets its own stack slots.
const MAX_COPIED_FRAME_BYTES: u64 = 4096;

#[derive(Clone, Default)]
struct Node {
    /// The defined functions that it calls or names, once for each time.
    callees: Vec<u32>,
    callers: u32,
    /// What a copy takes from the budget, once the function is simplified and known to be worth inlining.
    cost: Option<usize>,
    /// Whether only a call in a loop is worth that.
    is_for_loops: bool,
}

pub struct Inliner {
    nodes: Vec<Node>,
    budget: usize,
}

fn defined_callee(module: &Module, inst: &Inst) -> Option<usize> {
    let Op::Call(Callee::Symbol(symbol)) = inst.op else { return None };
    defined_function(module, symbol)
}

fn defined_function(module: &Module, symbol: SymbolId) -> Option<usize> {
    let Definition::Function(index) = module[symbol].definition else { return None };
    module.functions[index].body.is_some().then_some(index)
}

/// Values, and the lanes that masks and constants spell out.
fn weight(inst: &Inst) -> usize {
    1 + match &inst.op {
        Op::Shuffle(mask) => mask.len() / 16,
        Op::Constant(Constant::Members(members)) => members.len() / 4,
        _ => inst.args.len() / 8,
    }
}

impl Inliner {
    pub fn new(module: &Module) -> Self {
        let mut nodes = vec![Node::default(); module.functions.len()];
        let mut values = 0;
        for (caller, function) in module.functions.iter().enumerate() {
            let Some(body) = &function.body else { continue };
            values += body.values.len();
            // A function that is passed to another may be called once that is inlined.
            let passed = body.values.iter().filter_map(|value| match value.op {
                Op::Constant(Constant::Symbol(symbol)) => defined_function(module, symbol),
                _ => None,
            });
            for callee in body.insts().filter_map(|inst| defined_callee(module, &body[inst])).chain(passed) {
                nodes[caller].callees.push(callee as u32);
                nodes[callee].callers += 1;
            }
        }
        Self { nodes, budget: GROWTH_ALLOWANCE + GROWTH_FACTOR * values }
    }

    /// Every function, each after those that it calls, as far as recursion allows.
    pub fn callees_first(&self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut seen = vec![false; self.nodes.len()];
        let mut stack = smallvec::SmallVec::<[(usize, usize); 8]>::new();
        for root in 0..self.nodes.len() {
            if !std::mem::replace(&mut seen[root], true) {
                stack.push((root, 0));
            }
            while let Some((function, position)) = stack.pop() {
                let Some(&callee) = self.nodes[function].callees.get(position) else {
                    order.push(function);
                    continue;
                };
                stack.push((function, position + 1));
                if !std::mem::replace(&mut seen[callee as usize], true) {
                    stack.push((callee as usize, 0));
                }
            }
        }
        order
    }

    pub fn has_callers(&self, index: usize) -> bool {
        self.nodes[index].callers > 0
    }

    /// Decides whether later callers will inline this simplified function.
    pub fn offer(&mut self, module: &Module, index: usize, body: &Body) {
        let callers = self.nodes[index].callers;
        let (signature, linkage) = (&module.functions[index].signature, module[module.functions[index].symbol].linkage);
        let has = |name| signature.attributes.has(name);
        if callers == 0
            || matches!(linkage, Linkage::Weak | Linkage::LinkOnce)
            || signature.variadic_after.is_some()
            || ["noinline", "naked", "returns_twice", "strictfp"].into_iter().any(has)
        {
            return;
        }
        let Some(frame) = frame_bytes(module, body) else { return };
        let size: usize = body.insts().map(|inst| weight(&body[inst])).sum();
        let passes_matrices = is_long(signature.result) || signature.params.iter().any(|param| is_long(param.0));
        let passes_vectors = linkage.is_local() && signature.params.iter().any(|param| param.0.is_vector());
        let limit = if has("inlinehint") || passes_matrices || passes_vectors { WORTHWHILE } else { SMALL };
        let is_only_use = callers == 1 && linkage.is_local();
        if has("alwaysinline") || !has("cold") && (is_only_use || size <= WORTHWHILE && frame <= MAX_COPIED_FRAME_BYTES)
        {
            self.nodes[index].cost = Some(body.values.iter().map(weight).sum());
            self.nodes[index].is_for_loops = size > limit && !is_only_use && !has("alwaysinline");
        }
    }

    /// Leaves chains of blocks, and phis of one value, for [`crate::flow::tidy`].
    pub fn inline_calls(&mut self, module: &Module, caller: usize, body: &mut Body) {
        if self.nodes[caller].callees.iter().all(|&callee| self.nodes[callee as usize].cost.is_none()) {
            return;
        }
        let loops = body.cfg().loops();
        let old_phis: Vec<Value> =
            body.block_ids().flat_map(|block| &body[block].insts[..phi_count(body, block)]).copied().collect();
        let mut last_parts = Vec::with_capacity(body.blocks.len());
        // The caller's own slots must stay in the entry block, though they may follow a call.
        let is_slot = |inst: &Inst| {
            matches!(inst.op, Op::Alloca { .. }) && inst.args.iter().all(|&count| body.constant(count).is_some())
        };
        let (mut allocas, rest): (Vec<_>, _) = body[Block(0)].insts.iter().partition(|&&inst| is_slot(&body[inst]));
        body[Block(0)].insts = rest;
        for mut block in body.block_ids() {
            let is_in_loop = loops.depth(block) > 0;
            for inst in std::mem::take(&mut body[block].insts) {
                match self.accept(module, caller, &body[inst], is_in_loop) {
                    Some(callee) => block = splice(module, callee, body, block, inst, &mut allocas),
                    None => body[block].insts.push(inst),
                }
            }
            last_parts.push(block);
        }
        for phi in old_phis {
            if let Op::Phi(blocks) = &mut body[phi].op {
                blocks.iter_mut().for_each(|block| *block = last_parts[block.index()]);
            }
        }
        body[Block(0)].insts.splice(..0, allocas);
    }

    fn accept(&mut self, module: &Module, caller: usize, call: &Inst, is_in_loop: bool) -> Option<usize> {
        let callee = defined_callee(module, call)?;
        let (signature, site) = (&module.functions[callee].signature, &call.call_site()?.signature);
        let types_agree = call.ty == signature.result
            && site.params.iter().map(|param| param.0).eq(signature.params.iter().map(|param| param.0));
        if !types_agree
            || self.nodes[callee].is_for_loops && !is_in_loop
            || site.attributes.has("noinline")
            || !has_features_of(&module.functions[caller].signature, signature)
        {
            return None;
        }
        self.budget = self.budget.checked_sub(self.nodes[callee].cost?)?;
        Some(callee)
    }
}

/// A callee that may use more of the CPU than its caller is probably behind a run-time check.
fn has_features_of(caller: &Signature, callee: &Signature) -> bool {
    let [ours, theirs] = [caller, callee].map(|signature| signature.attributes.text("target-features").unwrap_or(""));
    let has = |feature: &str| !feature.starts_with('+') || ours.split(',').any(|own| own == feature);
    callee.attributes.text("target-cpu").is_none_or(|cpu| caller.attributes.text("target-cpu") == Some(cpu))
        && (ours == theirs || theirs.split(',').all(has))
}

/// The size of a function's slots, unless it depends on its frame in a way that inlining would change.
fn frame_bytes(module: &Module, body: &Body) -> Option<u64> {
    let mut bytes = 0u64;
    for block in body.block_ids() {
        for inst in body[block].insts.iter().map(|&inst| &body[inst]) {
            match inst.op {
                Op::Alloca { allocated, .. } if block == Block(0) => {
                    let count = inst.args.first().map_or(Some(1), |&count| body.splat(count))?;
                    bytes = bytes.saturating_add(module.types.size(allocated).saturating_mul(count));
                }
                Op::Alloca { .. } | Op::LandingPad { .. } | Op::Resume => return None,
                Op::Call(Callee::Symbol(symbol)) => {
                    let name = &module[symbol].name;
                    let sees_frame = name.starts_with("llvm.") && name.contains("address");
                    if sees_frame
                        || module.function(symbol).is_some_and(|f| f.signature.attributes.has("returns_twice"))
                    {
                        return None;
                    }
                }
                _ => {}
            }
        }
    }
    Some(bytes)
}

/// Ends `block` with a copy of the callee, and gives the block that goes on after it. The call becomes a phi there.
fn splice(
    module: &Module,
    callee: usize,
    body: &mut Body,
    block: Block,
    call: Value,
    allocas: &mut Vec<Value>,
) -> Block {
    let function = &module.functions[callee];
    let source = function.body.as_ref().expect("only definitions are inlined");
    let mut copies: Vec<Option<Value>> = vec![None; source.values.len()];
    let mut builder = Builder { at: body[call].at, body, block };
    for (index, (_, attributes)) in function.signature.params.iter().enumerate() {
        let mut argument = builder.body[call].args[index];
        if let Some(allocated) = attributes.ty("byval") {
            let align = attributes.number("align").map(|align| align as u32);
            let slot = builder.body.add(Inst::new(Op::Alloca { allocated, align }, Type::PTR, &[]));
            let args =
                [slot, argument, builder.bits(Type::I64, module.types.size(allocated)), builder.bits(Type::I1, 0)];
            builder.intrinsic(Intrinsic::MemCpy, Type::Void, Flags::empty(), &args);
            allocas.push(slot);
            argument = slot;
        }
        copies[index] = Some(argument);
    }
    let first_block = builder.body.blocks.len();
    let moved = |block: Block| Block::new(first_block + block.index());
    let after = Block::new(first_block + source.blocks.len());
    builder.jump(moved(Block(0)));
    body.blocks.resize_with(after.index() + 1, Default::default);

    let mut copy_of = |body: &mut Body, value: Value| {
        *copies[value.index()].get_or_insert_with(|| body.add(duplicate(&source[value])))
    };
    let (mut returning, mut results) = (Vec::new(), Vec::new());
    for block in source.block_ids() {
        for &original in &source[block].insts {
            let copy = copy_of(body, original);
            body[copy].args = source[original].args.iter().map(|&arg| copy_of(body, arg)).collect();
            let inst = &mut body[copy];
            // Scopes hold within one call, and the caller may make many.
            inst.detach("noalias");
            match &mut inst.op {
                Op::Alloca { .. } => {
                    allocas.push(copy);
                    continue;
                }
                Op::Return => {
                    returning.push(moved(block));
                    results.extend_from_slice(&inst.args);
                    redefine(inst, Op::Jump(after), &[]);
                }
                Op::Phi(blocks) => blocks.iter_mut().for_each(|block| *block = moved(*block)),
                op => op.successors_mut().iter_mut().for_each(|block| *block = moved(*block)),
            }
            // `tail` promises that the callee sees none of this frame, which is now a larger one.
            if let Some(site) = inst.call_site_mut() {
                site.tail = None;
            }
            body[moved(block)].insts.push(copy);
        }
    }
    if body[call].ty != Type::Void {
        redefine(&mut body[call], Op::Phi(returning), &results);
        body[call].flags = Flags::empty();
        body[after].insts.push(call);
    }
    after
}

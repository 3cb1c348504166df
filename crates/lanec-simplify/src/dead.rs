//! Removes instructions and functions that nothing needs. Both mark from roots, so dead cycles go too.

use lanec_ir::{Body, Callee, Constant, Definition, Linkage, Module, SymbolId, Value};
use lanec_loops::alias::is_volatile;

fn must_run(body: &Body, value: Value) -> bool {
    body[value].op.properties().has_effect() || is_volatile(body, value)
}

pub fn sweep(body: &mut Body) {
    let mut live = vec![false; body.values.len()];
    let mut work = smallvec::SmallVec::<[Value; 32]>::new();
    for root in body.insts().filter(|&inst| must_run(body, inst)) {
        work.push(root);
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut live[value.index()], true) {
                work.extend_from_slice(&body[value].args);
            }
        }
    }
    for block in &mut body.blocks {
        block.insts.retain(|inst| live[inst.index()]);
    }
}

/// Turns local functions that nothing refers to, and those that another module defines, into declarations.
pub fn drop_unused_functions(module: &mut Module) {
    let is_optional = |linkage: Linkage| linkage.is_local() || linkage == Linkage::AvailableExternally;
    if !module.functions.iter().any(|function| is_optional(module[function.symbol].linkage)) {
        return;
    }
    let mut used = vec![false; module.symbols.len()];
    let is_root = |symbol: &SymbolId| module.function(*symbol).is_none() || !is_optional(module[*symbol].linkage);
    let mut symbols: Vec<SymbolId> = (0..used.len()).map(SymbolId::new).filter(is_root).collect();
    let mut constants: Vec<&Constant> = Vec::new();
    while let Some(symbol) = symbols.pop() {
        if module[symbol].linkage == Linkage::AvailableExternally || std::mem::replace(&mut used[symbol.index()], true)
        {
            continue;
        }
        constants.extend(&module[symbol].details().personality);
        constants.extend(module[symbol].details().prefix.iter().map(|(_, constant)| constant));
        match &module[symbol].definition {
            Definition::Alias(target) => constants.push(target),
            Definition::Global(index) => constants.extend(&module.globals[*index].initializer),
            Definition::Function(index) => {
                let Some(body) = &module.functions[*index].body else { continue };
                let mut seen = vec![false; body.values.len()];
                for inst in body.insts() {
                    if let Some(Callee::Symbol(callee)) = body[inst].op.callee() {
                        symbols.push(callee);
                    }
                    let fresh = body[inst].args.iter().filter(|arg| !std::mem::replace(&mut seen[arg.index()], true));
                    constants.extend(fresh.filter_map(|&arg| body.constant(arg)));
                }
            }
        }
        while let Some(constant) = constants.pop() {
            match constant {
                Constant::Symbol(symbol) => symbols.push(*symbol),
                Constant::Members(members) => constants.extend(members),
                Constant::Expr(expr) => constants.extend(expr.args.iter().map(|arg| &arg.1)),
                _ => {}
            }
        }
    }
    for function in module.functions.iter_mut().filter(|function| !used[function.symbol.index()]) {
        function.body = None;
        module.symbols[function.symbol.index()].linkage = Linkage::External;
    }
}

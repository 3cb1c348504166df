//! Makes a failing program small, by trying simpler ones and keeping each that still fails.

use lanec_ir::{Access, Block, Body, Constant, Flags, Inst, Module, Op, Type, Value};

/// The smallest text found for which `fails` holds. The comment lines at the top of `text` stay.
pub fn shrink(text: &str, mut fails: impl FnMut(&str) -> bool) -> String {
    let Ok(mut module) = lanec_ir::parse(text) else { return text.into() };
    let header: String = text.lines().take_while(|line| line.starts_with(';')).flat_map(|line| [line, "\n"]).collect();
    let mut best = text.to_owned();
    loop {
        let before = best.clone();
        for edit in EDITS {
            let mut position = 0;
            // From the end, where one deletion frees the most.
            while let Some((function, value)) = nth_last_instruction(&module, position) {
                let improved = (0..edit.variants).find_map(|variant| {
                    let mut candidate = module.clone();
                    let body = candidate.functions[function].body.as_mut()?;
                    (edit.apply)(body, value, variant)?;
                    tidy(body);
                    let text = header.clone() + &without_unused_symbols(&lanec_ir::print(&candidate));
                    let candidate = lanec_ir::parse(&text).ok().filter(|module| lanec_ir::verify(module).is_ok())?;
                    (size(&candidate) < size(&module) && fails(&text)).then_some((candidate, text))
                });
                match improved {
                    Some(smaller) => (module, best) = smaller,
                    None => position += 1,
                }
            }
        }
        if best == before {
            return best;
        }
    }
}

fn instructions(module: &Module) -> impl DoubleEndedIterator<Item = (usize, Value)> {
    let bodies =
        module.functions.iter().enumerate().filter_map(|(index, function)| Some((index, function.body.as_ref()?)));
    bodies.flat_map(|(index, body)| {
        body.blocks.iter().flat_map(move |block| block.insts.iter().map(move |&value| (index, value)))
    })
}

fn nth_last_instruction(module: &Module, position: usize) -> Option<(usize, Value)> {
    instructions(module).rev().nth(position)
}

/// Every accepted edit lowers this, so that shrinking ends.
fn size(module: &Module) -> usize {
    let cost = |(function, value): (usize, Value)| {
        let inst = &module.functions[function].body.as_ref().expect("a definition")[value];
        let own = if matches!(inst.op, Op::Load(Access { volatile: false, .. })) { 2 } else { 4 };
        own + inst.args.len() + inst.op.successors().len() + usize::from(!inst.flags.is_empty())
    };
    instructions(module).map(cost).sum()
}

struct Edit {
    variants: usize,
    apply: fn(&mut Body, Value, usize) -> Option<()>,
}

const EDITS: [Edit; 7] = [
    Edit { variants: 1, apply: delete },
    Edit { variants: 3, apply: take_one_successor },
    Edit { variants: 3, apply: store_an_operand },
    Edit { variants: 3, apply: replace_by_operand },
    Edit { variants: 6, apply: replace_by_load },
    Edit { variants: 2, apply: replace_by_constant },
    Edit { variants: 1, apply: |body, value, _| (!std::mem::take(&mut body[value].flags).is_empty()).then_some(()) },
];

fn replace(body: &mut Body, old: Value, new: Value) {
    body.values.iter_mut().flat_map(|inst| &mut inst.args).filter(|arg| **arg == old).for_each(|arg| *arg = new);
    remove(body, old);
}

fn remove(body: &mut Body, value: Value) {
    body.blocks.iter_mut().for_each(|block| block.insts.retain(|&other| other != value));
}

fn delete(body: &mut Body, value: Value, _: usize) -> Option<()> {
    (body.use_counts()[value.index()] == 0 && !body[value].op.is_terminator()).then(|| remove(body, value))
}

fn take_one_successor(body: &mut Body, value: Value, variant: usize) -> Option<()> {
    let successors = body[value].op.successors();
    body[value] = Inst::new(Op::Jump(*successors.get(variant).filter(|_| successors.len() > 1)?), Type::Void, &[]);
    Some(())
}

/// Stores an operand of the stored value in its place, whatever its type.
fn store_an_operand(body: &mut Body, value: Value, variant: usize) -> Option<()> {
    let Op::Store(_) = body[value].op else { return None };
    let operand = *body[body[value].args[0]].args.get(variant).filter(|&&operand| body[operand].ty != Type::PTR)?;
    (body[value].op, body[value].args[0]) = (Op::Store(Access::aligned(1)), operand);
    Some(())
}

fn replace_by_operand(body: &mut Body, value: Value, variant: usize) -> Option<()> {
    let operand =
        body[value].args.iter().copied().filter(|&arg| body[arg].ty == body[value].ty && arg != value).nth(variant)?;
    replace(body, value, operand);
    Some(())
}

fn is_number(ty: Type) -> bool {
    ty.element().is_some_and(|element| Some(element) != Type::PTR.element())
}

fn replace_by_load(body: &mut Body, value: Value, variant: usize) -> Option<()> {
    let is_pointer = |inst: &Inst| matches!(inst.op, Op::Param(_)) && inst.ty == Type::PTR;
    let pointers: Vec<_> = (0..body.values.len()).filter(|&index| is_pointer(&body.values[index])).collect();
    // The first is usually the output.
    let pointer = Value::new(*pointers.get((variant + 1) % pointers.len().max(variant + 1))?);
    let inst = Some(&mut body[value])
        .filter(|inst| is_number(inst.ty) && inst.ty.bits().is_multiple_of(8) && !matches!(inst.op, Op::Phi(_)))?;
    (inst.op, inst.flags, inst.args) = (Op::Load(Access::aligned(1)), Flags::empty(), [pointer][..].into());
    inst.notes_mut().call = None;
    Some(())
}

fn replace_by_constant(body: &mut Body, value: Value, variant: usize) -> Option<()> {
    let ty = Some(body[value].ty).filter(|&ty| is_number(ty))?;
    let one = lanec_interp::Lane::from_f64(ty.element()?, 1.0).map_or(1, |lane| lane.bits);
    let constant = body.add_constant(ty, Constant::Bits(one * variant as u64));
    replace(body, value, constant);
    Some(())
}

/// Drops what an edit has left dead: edges, blocks and values. Joins blocks that follow each other.
fn tidy(body: &mut Body) {
    let mut order = vec![Block(0)];
    let mut edges = Vec::new();
    for index in 0.. {
        let Some(&block) = order.get(index) else { break };
        for &successor in body.successors(block) {
            edges.push((block, successor));
            if !order.contains(&successor) {
                order.push(successor);
            }
        }
    }
    for &block in &order {
        for value in body[block].insts.clone() {
            let Op::Phi(listed) = &body[value].op else { break };
            let sources: Vec<_> = edges.iter().filter(|edge| edge.1 == block).map(|edge| edge.0).collect();
            let incoming =
                |source| body[value].args[listed.iter().position(|other| other == source).expect("an old edge")];
            let args: Vec<_> = sources.iter().map(incoming).collect();
            match args[..] {
                [only] => replace(body, value, only),
                _ => (body[value].op, body[value].args) = (Op::Phi(sources), args.into()),
            }
        }
    }
    // What each block is now part of.
    let mut homes: Vec<_> = body.block_ids().collect();
    for &block in &order {
        let mut entries = edges.iter().filter(|edge| edge.1 == block);
        if let (Some(&(source, _)), None) = (entries.next(), entries.next())
            && edges.iter().filter(|edge| edge.0 == source).count() == 1
        {
            let home = homes[source.index()];
            let insts = std::mem::take(&mut body[block].insts);
            body[home].insts.pop();
            body[home].insts.extend(insts);
            homes[block.index()] = home;
        }
    }
    order.retain(|block| homes[block.index()] == *block);
    order.sort();
    let renumber = |block: &mut Block| *block = Block::new(order.binary_search(&homes[block.index()]).unwrap_or(0));
    for inst in &mut body.values {
        inst.op.successors_mut().iter_mut().for_each(renumber);
        if let Op::Phi(sources) = &mut inst.op {
            sources.iter_mut().for_each(renumber);
        }
    }
    body.blocks = order.iter().map(|&block| std::mem::take(&mut body[block])).collect();
    keep_live_values(body);
}

fn keep_live_values(body: &mut Body) {
    let has_effect = |&value: &Value| body[value].ty == Type::Void || matches!(body[value].op, Op::Call(_));
    let mut pending = body.insts().filter(has_effect).collect::<Vec<_>>();
    let mut is_live = vec![false; body.values.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            pending.extend(&body[value].args);
        }
    }
    body.blocks.iter_mut().for_each(|block| block.insts.retain(|value| is_live[value.index()]));
}

/// Printed text without the declarations, globals and internal functions that nothing names, and without comments.
fn without_unused_symbols(text: &str) -> String {
    let is_name = |c: char| c.is_alphanumeric() || "._".contains(c);
    let names =
        |text| str::split(text, '@').skip(1).map(move |rest| rest.split(|c| !is_name(c)).next().unwrap_or_default());
    let all = names(text).collect::<Vec<_>>();
    let mut kept = String::new();
    let mut is_skipping = false;
    for line in text.lines() {
        let is_unused = ["declare", "@", "define internal"].iter().any(|start| line.starts_with(start))
            && names(line).next().is_some_and(|name| all.iter().filter(|&&other| other == name).count() == 1);
        let code = line.split(';').next().unwrap_or_default().trim_end();
        if !is_skipping && !is_unused && !code.is_empty() {
            kept.extend([code, "\n"]);
        }
        is_skipping = if is_skipping { line != "}" } else { is_unused && line.starts_with("define") };
    }
    kept
}

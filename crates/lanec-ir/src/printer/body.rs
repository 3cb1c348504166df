//! Blocks and instructions.

use super::{Printer, Quoted, put};
use crate::{
    Attribute, Attributes, Block, Body, Callee, CastOp, Flags, Inst, Intrinsic, Op, Other, Scalar, Type, Value,
};
use rustc_hash::FxHashSet;
use std::borrow::Cow;

#[derive(Clone)]
enum Label<'a> {
    /// Of a value that is in no block, or has no result.
    None,
    Number(u32),
    Text(Cow<'a, str>),
}

impl std::fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::None => f.write_str("<deleted>"),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => Quoted(text).fmt(f),
        }
    }
}

/// A body, with a distinct label for each of its values and blocks.
pub struct Names<'a> {
    body: &'a Body,
    values: Vec<Label<'a>>,
    blocks: Vec<Label<'a>>,
    /// Makes the name of a splat's first half differ from those of an earlier printing that was read back.
    fresh_suffix: String,
}

impl<'a> Names<'a> {
    pub fn new(body: &'a Body) -> Self {
        let params = (0..body.values.len()).map(Value::new).take_while(|&value| matches!(body[value].op, Op::Param(_)));
        let block_names = body.blocks.iter().filter_map(|block| block.name.as_deref());
        let all: FxHashSet<&str> =
            params.clone().chain(body.insts()).filter_map(|value| body[value].name()).chain(block_names).collect();
        let mut taken = FxHashSet::default();
        let mut next_number = 0;
        let mut next_suffix = 0u32;
        let mut label = |name: Option<&'a str>| match name.filter(|name| !name.is_empty()) {
            None => {
                next_number += 1;
                Label::Number(next_number - 1)
            }
            Some(name) if taken.insert(Cow::Borrowed(name)) => Label::Text(name.into()),
            Some(name) => loop {
                next_suffix += 1;
                let fresh = format!("{name}{next_suffix}");
                if !all.contains(&*fresh) && taken.insert(fresh.clone().into()) {
                    break Label::Text(fresh.into());
                }
            },
        };
        let mut values = vec![Label::None; body.values.len()];
        let mut blocks = Vec::new();
        for param in params {
            values[param.index()] = label(body[param].name());
        }
        for block in &body.blocks {
            blocks.push(label(block.name.as_deref()));
            for &value in block.insts.iter().filter(|&&value| body[value].ty != Type::Void) {
                values[value.index()] = label(body[value].name());
            }
        }
        let longest = all.iter().filter(|name| name.starts_with("splat.")).map(|name| name.len()).max();
        Self { body, values, blocks, fresh_suffix: "_".repeat(longest.unwrap_or(0).min(64)) }
    }
}

impl<'a> Printer<'a> {
    pub(super) fn body(&mut self, names: &Names<'a>) {
        let body = names.body;
        self.out += " {";
        for (index, (block, label)) in body.blocks.iter().zip(&names.blocks).enumerate() {
            self.out.push('\n');
            if index > 0 || block.name.is_some() {
                put!(self, "{label}:\n");
            }
            for &value in &block.insts {
                self.statement(names, value);
            }
        }
        self.out.push('}');
    }

    fn statement(&mut self, names: &Names<'a>, value: Value) {
        let inst = &names.body[value];
        for record in inst.notes.iter().flat_map(|notes| &notes.records) {
            self.out += "    ";
            self.template(names, &record.template, &record.values, &[]);
            self.out.push('\n');
        }
        if inst.op == Op::Splat {
            return self.splat(names, value);
        }
        self.out += "  ";
        if inst.ty != Type::Void {
            put!(self, "%{} = ", names.values[value.index()]);
        }
        self.instruction(names, inst);
        if let Some(notes) = &inst.notes {
            self.attachments(",", &notes.metadata);
        }
        self.out.push('\n');
    }

    fn splat(&mut self, names: &Names, value: Value) {
        let inst = &names.body[value];
        let ty = self.module.types.display(inst.ty);
        let lane = format!("%splat.{}.lane{}", value.0, names.fresh_suffix);
        put!(self, "  {lane} = insertelement {ty} poison, ");
        self.typed_values(names, &inst.args);
        put!(self, ", i64 0\n  %{} = shufflevector {ty} {lane}, {ty} poison", names.values[value.index()]);
        put!(self, ", <{} x i32> zeroinitializer\n", inst.ty.lanes());
    }

    pub(super) fn value(&mut self, names: &Names, value: Value) {
        match names.body.constant(value) {
            Some(constant) => self.constant(names.body[value].ty, constant),
            None => put!(self, "%{}", names.values[value.index()]),
        }
    }

    fn typed_values(&mut self, names: &Names, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.comma(index);
            self.ty(names.body[value].ty);
            self.out.push(' ');
            self.value(names, value);
        }
    }

    fn label(&mut self, names: &Names, before: &str, block: Block) {
        put!(self, "{before}label %{}", names.blocks[block.index()]);
    }

    /// A debug record may outlive its values, and then says `poison`.
    fn template(&mut self, names: &Names, template: &str, values: &[Value], blocks: &[Block]) {
        let is_present = |value: &&Value| match names.values.get(value.index()) {
            Some(Label::None) => names.body.constant(**value).is_some(),
            label => label.is_some(),
        };
        let (mut values, mut blocks) = (values.iter(), blocks.iter());
        for c in template.chars() {
            match c {
                Other::VALUE => match values.next().filter(is_present) {
                    Some(&value) => self.value(names, value),
                    None => self.out += "poison",
                },
                Other::BLOCK => blocks.next().iter().for_each(|block| put!(self, "%{}", names.blocks[block.index()])),
                _ => self.out.push(c),
            }
        }
    }

    fn instruction(&mut self, names: &Names<'a>, inst: &'a Inst) {
        let Inst { op, ty, args, .. } = inst;
        if let Op::Other(other) = op {
            return self.template(names, &other.template, args, &other.successors);
        }
        if let Some(tail) = inst.call_site().and_then(|site| site.tail) {
            self.word(tail);
        }
        let takes_fast_math = match op {
            Op::Cast(CastOp::SiToFp | CastOp::UiToFp) => self.module.flags_conversions,
            _ => ty.is_float() || matches!(op, Op::FCmp(_)) || matches!(ty, Type::Compound(_)),
        };
        self.opcode(op, if takes_fast_math { inst.flags } else { inst.flags - Flags::FAST });
        self.qualifiers(op);
        match (op, &args[..]) {
            (Op::Call(_) | Op::Intrinsic(_) | Op::Target(_) | Op::Barrier(_), _) => self.call(names, inst),
            (Op::Invoke(_, [normal, unwind]), _) => {
                self.call(names, inst);
                self.label(names, "\n          to ", *normal);
                self.label(names, " unwind ", *unwind);
            }
            (Op::LandingPad { is_cleanup, clauses }, _) => {
                self.ty(*ty);
                if *is_cleanup {
                    self.out += "\n          cleanup";
                }
                for (clause, &value) in clauses.iter().zip(args) {
                    put!(self, "\n          {} ", clause.name());
                    self.typed_values(names, &[value]);
                }
            }
            (Op::Fence(atomic), _) => {
                self.out.pop();
                self.ordering(atomic, None);
            }
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                self.typed_values(names, &[left]);
                self.out += ", ";
                self.value(names, right);
            }
            (Op::Load(_) | Op::AtomicLoad(_) | Op::Gep(_) | Op::Alloca { .. }, _) => {
                self.ty(if let Op::Gep(inner) | Op::Alloca { allocated: inner, .. } = op { *inner } else { *ty });
                self.comma(args.len());
                self.typed_values(names, args);
            }
            (Op::Phi(blocks), _) => {
                self.ty(*ty);
                for (index, (&value, block)) in args.iter().zip(blocks).enumerate() {
                    self.out += if index == 0 { " [ " } else { ", [ " };
                    self.value(names, value);
                    put!(self, ", %{} ]", names.blocks[block.index()]);
                }
            }
            (Op::Jump(block), _) => self.label(names, "", *block),
            (Op::Branch(blocks), _) => {
                self.typed_values(names, args);
                blocks.iter().for_each(|&block| self.label(names, ", ", block));
            }
            (Op::Switch(blocks), _) => {
                for (index, (&value, &block)) in args.iter().zip(blocks).enumerate() {
                    self.typed_values(names, &[value]);
                    self.label(names, ", ", block);
                    self.out += if index == 0 { " [\n    " } else { "\n    " };
                }
                self.out.truncate(self.out.trim_end().len());
                self.out += "\n  ]";
            }
            (Op::Return, []) => self.out += "void",
            (Op::Unreachable, _) => drop(self.out.pop()),
            _ => self.typed_values(names, args),
        }
        self.after_operands(op, *ty);
    }

    /// The words between the opcode of an access and its operands.
    fn qualifiers(&mut self, op: &Op) {
        let access = match op {
            Op::Load(access) | Op::Store(access) => access,
            Op::AtomicLoad(atomic) | Op::AtomicStore(atomic) | Op::AtomicRmw(_, atomic) => &atomic.access,
            Op::CmpXchg { atomic, is_weak, .. } => {
                self.word(if *is_weak { "weak" } else { "" });
                &atomic.access
            }
            _ => return,
        };
        self.word(if access.volatile { "volatile" } else { "" });
        if let Op::AtomicRmw(op, _) = op {
            self.word(op.name());
        }
    }

    fn call(&mut self, names: &Names<'a>, inst: &'a Inst) {
        let body = names.body;
        let signature = inst.call_site().map(|site| &site.signature);
        if let Some(signature) = signature {
            self.word(signature.convention.as_deref().unwrap_or(""));
            self.attributes(&signature.result_attributes);
        }
        self.ty(inst.ty);
        self.out.push(' ');
        if let Some((signature, count)) = signature.and_then(|signature| Some((signature, signature.variadic_after?))) {
            self.out.push('(');
            for (ty, _) in signature.params.iter().take(count as usize) {
                put!(self, "{}, ", self.module.types.display(*ty));
            }
            self.out += "...) ";
        }
        let bundles = inst.notes.as_ref().and_then(|notes| notes.bundles.as_deref());
        let count = match inst.op {
            Op::Call(Callee::Indirect) | Op::Invoke(Callee::Indirect, _) => inst.args.len().saturating_sub(1),
            _ if bundles.is_some() => inst.args.len().min(1),
            _ => inst.args.len(),
        };
        let (args, rest) = inst.args.split_at(count);
        // The address whose alignment is written as one more argument.
        let aligned = match inst.op {
            _ if !inst.notes.as_ref().is_some_and(|notes| notes.had_alignment_argument) => None,
            Op::Intrinsic(Intrinsic::MaskedLoad | Intrinsic::Gather) => Some(0),
            Op::Intrinsic(Intrinsic::MaskedStore | Intrinsic::Scatter) => Some(1),
            _ => None,
        };
        let types = || args.iter().map(|&arg| body[arg].ty).collect::<Vec<Type>>();
        match &inst.op {
            Op::Call(Callee::Symbol(symbol)) | Op::Invoke(Callee::Symbol(symbol), _) => {
                put!(self, "{}", self.module[*symbol].display())
            }
            Op::Intrinsic(intrinsic) => {
                let spelling = inst.notes.as_ref().and_then(|notes| notes.spelling.as_deref());
                let name = spelling.map_or_else(|| full_name(*intrinsic, inst.ty, &types()), String::from);
                self.intrinsic_name(&name, inst.ty, &types(), aligned);
            }
            Op::Target(intrinsic) => self.intrinsic_name(&intrinsic.name, inst.ty, &types(), None),
            Op::Barrier(barrier) => self.out += &barrier.spelling,
            _ => rest.iter().for_each(|&address| self.value(names, address)),
        }
        self.out.push('(');
        for (index, &arg) in args.iter().enumerate() {
            self.comma(index);
            put!(self, "{} ", self.module.types.display(body[arg].ty));
            match signature.and_then(|signature| signature.params.get(index)) {
                Some((_, Attributes(all))) if aligned == Some(index) => {
                    let is_kept = |attribute: &&Attribute| attribute.name() != "align";
                    self.attributes(&Attributes(all.iter().filter(is_kept).cloned().collect()));
                }
                Some((_, attributes)) => self.attributes(attributes),
                None => {}
            }
            self.value(names, arg);
            if aligned == Some(index) {
                put!(self, ", i32 {}", inst.argument_align(index).unwrap_or(body[arg].ty.is_vector() as u64 ^ 1));
            }
        }
        self.out.push(')');
        if let Some(signature) = signature {
            self.group(&signature.attributes);
        }
        if let Some(bundles) = bundles {
            self.out.push(' ');
            self.template(names, bundles, rest, &[]);
        }
    }

    /// Writes the name, and remembers to declare it.
    fn intrinsic_name(&mut self, name: &str, result: Type, args: &[Type], aligned: Option<usize>) {
        put!(self, "@{}", Quoted(name));
        if !self.declared.contains(name) {
            self.declared.insert(name.into());
            let mut params: Vec<String> = args.iter().map(|&ty| self.module.types.display(ty).to_string()).collect();
            if let Some(index) = aligned.filter(|&index| index < params.len()) {
                params.insert(index + 1, "i32".into());
            }
            if name == "llvm.fake.use" {
                params = vec!["...".into()];
            }
            let result = self.module.types.display(result);
            self.declarations += &format!("\ndeclare {result} @{}({})\n", Quoted(name), params.join(", "));
        }
    }
}

fn full_name(intrinsic: Intrinsic, result: Type, args: &[Type]) -> String {
    let mut name = format!("llvm.{}{}", if intrinsic.is_own() { "lanec." } else { "" }, intrinsic.name());
    for ty in intrinsic.overloaded_types(result, args) {
        name += &if let Type::Vector(_, lanes) = ty { format!(".v{lanes}") } else { ".".into() };
        name += &match ty.element() {
            Some(Scalar::Ptr(space)) => format!("p{space}"),
            Some(Scalar::Int(bits)) => format!("i{bits}"),
            Some(Scalar::BFloat) => "bf16".into(),
            Some(Scalar::PpcFp128) => "ppcf128".into(),
            other => format!("f{}", other.map_or(0, Scalar::bits)),
        };
    }
    name
}

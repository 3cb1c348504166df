//! Writes IR text in LLVM's layout. Where versions differ, it keeps to the spelling that the module was read in.

mod body;
mod spelling;

pub(crate) use spelling::Quoted;

use crate::{Attribute, Attributes, Compound, Definition, Details, Function, Global, Linkage, Module, Scalar, Symbol};
use crate::{Constant, Type, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};
use spelling::Escaped;

/// `write!` for a printer. Writing to a string can't fail.
macro_rules! put {
    ($printer:expr, $($arguments:tt)*) => {{
        use std::fmt::Write;
        let _ = write!($printer.out, $($arguments)*);
    }};
}
pub(crate) use put;

/// The text of a module.
pub fn print(module: &Module) -> String {
    let mut printer = Printer::new(module);
    printer.module();
    printer.out
}

/// The text of one function, without the attribute groups and metadata that it refers to.
pub fn print_function(module: &Module, function: &Function) -> String {
    let mut printer = Printer::new(module);
    printer.function(function);
    printer.out
}

struct Printer<'a> {
    module: &'a Module,
    out: String,
    groups: Vec<(u64, &'a Attributes)>,
    group_numbers: FxHashMap<&'a Attributes, u64>,
    /// The declarations of the intrinsics met so far, and their names.
    declarations: String,
    declared: FxHashSet<Box<str>>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module) -> Self {
        let groups: Vec<_> =
            module.attribute_groups.iter().map(|(number, group)| (u64::from(*number), group)).collect();
        let group_numbers = groups.iter().rev().map(|&(number, group)| (group, number)).collect();
        Self {
            module,
            out: String::new(),
            groups,
            group_numbers,
            declarations: String::new(),
            declared: FxHashSet::default(),
        }
    }

    fn paragraph(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with("\n\n") {
            self.out.push('\n');
        }
    }

    fn module(&mut self) {
        let module = self.module;
        self.header();
        let intrinsics = module.symbols.iter().filter(|symbol| symbol.name.starts_with("llvm."));
        self.declared.extend(intrinsics.map(|symbol| (*symbol.name).into()));
        // The text's order keeps numbered symbols rising.
        let mut symbols: Vec<&Symbol> = module.symbols.iter().collect();
        symbols.sort_by_key(|symbol| symbol.at);
        let mut after_function = true;
        for symbol in symbols {
            let is_function = matches!(symbol.definition, Definition::Function(_));
            if std::mem::replace(&mut after_function, is_function) || is_function {
                self.paragraph();
            }
            match &symbol.definition {
                Definition::Function(index) => self.function(&module.functions[*index]),
                Definition::Global(index) => self.global(symbol, &module.globals[*index]),
                Definition::Alias(target) => self.alias(symbol, target),
            }
        }
        self.out += &self.declarations;
        self.paragraph();
        for (number, group) in std::mem::take(&mut self.groups).into_iter().filter(|(_, group)| !group.0.is_empty()) {
            put!(self, "attributes #{number} = {{");
            for attribute in &group.0 {
                self.out.push(' ');
                match attribute {
                    Attribute::Number(name, number) if name.starts_with("align") => put!(self, "{name}={number}"),
                    _ => self.attribute(attribute),
                }
            }
            self.out += " }\n";
        }
        self.paragraph();
        for (name, node) in module.metadata.iter() {
            put!(self, "!{name} = {node}\n");
        }
        if self.out.ends_with("\n\n") {
            self.out.pop();
        }
    }

    fn header(&mut self) {
        let module = self.module;
        let settings = [
            ("source_filename", &module.source_filename),
            ("target datalayout", &module.data_layout),
            ("target triple", &module.triple),
        ];
        for (key, value) in settings {
            if let Some(value) = value {
                put!(self, "{key} = \"{}\"\n", Escaped(value.as_bytes()));
            }
        }
        self.paragraph();
        for line in &module.assembly {
            put!(self, "module asm \"{line}\"\n");
        }
        for line in &module.verbatim {
            put!(self, "{line}\n");
        }
        for compound in module.types.iter() {
            if let Compound::Struct { name: Some(name), fields, packed } = compound {
                put!(self, "%{name} = type {}\n", spelling::Fields(&module.types, fields, *packed));
            }
        }
    }

    /// Some text and a space after it, or nothing.
    fn word(&mut self, text: &str) {
        if !text.is_empty() {
            put!(self, "{text} ");
        }
    }

    fn binding(&mut self, symbol: &Symbol) {
        if symbol.linkage != Linkage::External {
            self.word(symbol.linkage.name());
        }
        if symbol.dso_local {
            self.word("dso_local");
        }
        if symbol.visibility != Visibility::Default {
            self.word(symbol.visibility.name());
        }
        self.word(&symbol.details().qualifiers);
    }

    fn global(&mut self, symbol: &Symbol, global: &Global) {
        let details = symbol.details();
        put!(self, "{} = ", symbol.display());
        if global.initializer.is_none() && symbol.linkage == Linkage::External {
            self.word("external");
        }
        self.binding(symbol);
        if global.is_thread_local && !details.qualifiers.contains("thread_local") {
            self.word("thread_local");
        }
        self.word(if global.is_constant { "constant" } else { "global" });
        match &global.initializer {
            Some(initializer) => self.typed_constant(global.ty, initializer),
            None => self.ty(global.ty),
        }
        self.clauses(",", details, global.section.as_deref(), global.align);
        self.attachments(",", &details.metadata);
        if !details.suffix.is_empty() {
            put!(self, " {}", details.suffix);
        }
        self.out.push('\n');
    }

    fn alias(&mut self, symbol: &Symbol, target: &Constant) {
        let details = symbol.details();
        put!(self, "{} = ", symbol.display());
        self.binding(symbol);
        if details.qualifiers.is_empty() {
            self.word("alias i8");
        }
        self.out.pop();
        self.out += ", ";
        let ty = Type::Scalar(Scalar::Ptr(details.address_space));
        // LLVM takes an expression here only without its type.
        if matches!(target, Constant::Expr(_)) {
            self.constant(ty, target)
        } else {
            self.typed_constant(ty, target)
        }
        self.clauses(",", details, None, None);
        self.attachments(",", &details.metadata);
        self.out.push('\n');
    }

    /// In the order that a function's head demands.
    fn clauses(&mut self, separator: &str, details: &Details, section: Option<&str>, align: Option<u32>) {
        if let Some(section) = section {
            put!(self, "{separator} section \"{}\"", Escaped(section.as_bytes()));
        }
        let is_early = |clause: &str| clause.starts_with("partition") || clause.starts_with("comdat");
        for clause in details.clauses.iter().filter(|clause| is_early(clause)) {
            put!(self, "{separator} {clause}");
        }
        if let Some(align) = align {
            put!(self, "{separator} align {align}");
        }
        for clause in details.clauses.iter().filter(|clause| !is_early(clause)) {
            put!(self, "{separator} {clause}");
        }
    }

    fn attachments(&mut self, separator: &str, attachments: &[(Box<str>, Box<str>)]) {
        for (kind, node) in attachments {
            put!(self, "{separator} !{kind} {node}");
        }
    }

    fn function(&mut self, function: &'a Function) {
        let symbol = &self.module[function.symbol];
        let signature = &function.signature;
        let details = symbol.details();
        let names = function.body.as_ref().map(body::Names::new);
        self.out += if names.is_some() { "define" } else { "declare" };
        if names.is_none() {
            self.attachments("", &details.metadata);
        }
        self.out.push(' ');
        self.binding(symbol);
        self.word(signature.convention.as_deref().unwrap_or(""));
        self.attributes(&signature.result_attributes);
        self.ty(signature.result);
        put!(self, " {}(", symbol.display());
        for (index, (ty, attributes)) in signature.params.iter().enumerate() {
            self.comma(index);
            self.ty(*ty);
            self.out.push(' ');
            self.attributes(attributes);
            match &names {
                Some(names) => self.value(names, crate::Value::new(index)),
                None => drop(self.out.pop()),
            }
        }
        if signature.variadic_after.is_some() {
            self.comma(signature.params.len());
            self.out += "...";
        }
        self.out.push(')');
        if !details.suffix.is_empty() {
            put!(self, " {}", details.suffix);
        }
        self.group(&signature.attributes);
        self.clauses("", details, details.section.as_deref(), details.align);
        if let Some(names) = &names {
            self.attachments("", &details.metadata);
            self.body(names);
        }
        self.out.push('\n');
    }

    fn comma(&mut self, index: usize) {
        if index > 0 {
            self.out += ", ";
        }
    }

    fn group(&mut self, attributes: &'a Attributes) {
        if attributes.0.is_empty() {
            return;
        }
        let number = *self.group_numbers.entry(attributes).or_insert_with(|| {
            let number = self.groups.last().map_or(0, |&(last, _)| last + 1);
            self.groups.push((number, attributes));
            number
        });
        put!(self, " #{number}");
    }

    /// Each with a space after it.
    fn attributes(&mut self, attributes: &Attributes) {
        for attribute in &attributes.0 {
            self.attribute(attribute);
            self.out.push(' ');
        }
    }

    fn attribute(&mut self, attribute: &Attribute) {
        match attribute {
            Attribute::Word(name) => self.out += name,
            Attribute::Number(name, number) if &**name == "align" => put!(self, "align {number}"),
            Attribute::Number(name, number) => put!(self, "{name}({number})"),
            Attribute::Typed(name, ty) => put!(self, "{name}({})", self.module.types.display(*ty)),
            Attribute::Detailed(name, details) => put!(self, "{name}({details})"),
            Attribute::Text(name, value) => {
                put!(self, "\"{}\"", Escaped(name.as_bytes()));
                if let Some(value) = value {
                    put!(self, "=\"{}\"", Escaped(value.as_bytes()));
                }
            }
        }
    }
}

//! Refuses what the table says that lanec can't honour. Declarations ask for nothing, so they are never refused.

mod table;

pub use table::{ENTRIES, Entry, Kind, Treatment};

use lanec_ir::{Attribute, Attributes, Callee, Definition, Error, Field, Linkage, Module, Position, Result, Symbol};

impl Entry {
    fn covers(&self, name: &str) -> bool {
        let is_same =
            |own: &str, name: &str| own.bytes().eq(name.bytes().map(|byte| if byte == b' ' { b'_' } else { byte }));
        self.names.split(' ').any(|own| match own.strip_suffix('*') {
            Some(stem) => name.starts_with(stem),
            None => own.len() == name.len() && is_same(own, name),
        })
    }
}

/// An entry that has the very name comes before one that has only its stem.
pub fn treatment(kind: Kind, name: &str) -> Option<Treatment> {
    let entries = || ENTRIES.iter().filter(|entry| entry.kind == kind);
    let exact = entries().find(|entry| entry.names.split(' ').any(|own| own == name));
    exact.or_else(|| entries().find(|entry| entry.covers(name))).map(|entry| entry.treatment)
}

/// Nearly every name is fine, and a look at its first bytes says so.
struct Refusals(Vec<(Kind, &'static str)>);

impl Refusals {
    fn get() -> &'static Self {
        static STEMS: std::sync::LazyLock<Refusals> = std::sync::LazyLock::new(|| {
            let refused = ENTRIES.iter().filter(|entry| matches!(entry.treatment, Treatment::Refused(_)));
            let stems = |entry: &'static Entry| entry.names.split(' ').map(|name| (entry.kind, &name[..4]));
            Refusals(refused.flat_map(stems).collect())
        });
        &STEMS
    }

    fn reason(&self, kind: Kind, name: &str) -> Option<&'static str> {
        let stem = name.get(..4)?;
        if !self.0.contains(&(kind, stem)) {
            return None;
        }
        if let Treatment::Refused(reason) = treatment(kind, name)? { Some(reason) } else { None }
    }
}

fn check(kind: Kind, name: &str, at: Position) -> Result<()> {
    let Some(reason) = Refusals::get().reason(kind, name) else { return Ok(()) };
    let what = match kind {
        Kind::FunctionAttribute | Kind::ValueAttribute => "the attribute ",
        Kind::Feature => "the target feature ",
        Kind::Entity => "",
        Kind::ModuleFlag => "the module flag ",
    };
    Err(Error::new(at, format!("{what}`{name}` is not supported: {reason}")))
}

pub fn check_input(module: &Module) -> Result<()> {
    for (name, value) in module.metadata.module_flags() {
        let is_default = *value == Field::Number(if name == "override-stack-alignment" { 16 } else { 0 });
        if !is_default {
            check(Kind::ModuleFlag, name, Position::NONE)?;
        }
    }
    for symbol in &module.symbols {
        let is_defined = match symbol.definition {
            Definition::Function(index) => module.functions[index].body.is_some(),
            Definition::Global(index) => module.globals[index].initializer.is_some(),
            Definition::Alias(_) => true,
        };
        if !is_defined || symbol.linkage == Linkage::AvailableExternally {
            continue;
        }
        check_details(symbol)?;
        if let Definition::Function(index) = symbol.definition {
            check_attributes(&module.functions[index].signature.attributes, symbol.at)?;
        }
    }
    Ok(())
}

fn check_details(symbol: &Symbol) -> Result<()> {
    let Some(details) = &symbol.details else { return Ok(()) };
    let clauses = details.clauses.iter().filter_map(|clause| clause.split([' ', '(', '"']).next());
    for word in details.qualifiers.split_whitespace().chain(clauses) {
        check(Kind::Entity, word, symbol.at)?;
    }
    details.metadata.iter().try_for_each(|(kind, _)| check(Kind::Entity, &format!("!{kind}"), symbol.at))
}

fn check_attributes(attributes: &Attributes, at: Position) -> Result<()> {
    for attribute in &attributes.0 {
        let value = if let Attribute::Text(_, Some(value)) = attribute { value } else { "" };
        if !matches!(value, "false" | "0" | "none" | "skip" | "xray-never") {
            check(Kind::FunctionAttribute, attribute.name(), at)?;
        }
    }
    let features = attributes.text("target-features").unwrap_or_default().split(',');
    features.filter(|feature| feature.starts_with('+')).try_for_each(|feature| check(Kind::Feature, feature, at))
}

/// For a simplified module: C libraries mark functions that a correct program's folding leaves no call of.
pub fn check_calls(module: &Module) -> Result<()> {
    if !module.functions.iter().any(|function| function.signature.attributes.has("dontcall-error")) {
        return Ok(());
    }
    for body in module.functions.iter().filter_map(|function| function.body.as_ref()) {
        for call in body.insts().map(|value| &body[value]) {
            if let Some(Callee::Symbol(symbol)) = call.op.callee()
                && let Some(attributes) = module.function(symbol).map(|callee| &callee.signature.attributes)
                && attributes.has("dontcall-error")
            {
                let name = module[symbol].display();
                let why = attributes.text("dontcall-error").unwrap_or_default();
                return Err(Error::new(call.at, format!("this calls {name}, which is marked `dontcall-error`: {why}")));
            }
        }
    }
    Ok(())
}

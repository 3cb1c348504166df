//! Globals, aliases, the heads of functions, and the comdats and sections that they name.

use crate::fields::Fields;
use crate::function::Names;
use crate::module::{Module, Value};
use crate::spelling::{self, Budget, address_space, alignment, list, quoted, set_bits, when, word};
use crate::stream::Record;
use crate::types::{Type, Types};
use crate::{damaged, entry, unknown, unsupported};
use lanec_ir::Result;
use std::rc::Rc;

const SECTION: u32 = 5;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const COLLECTOR: u32 = 11;
const COMDAT: u32 = 12;
const ALIAS: u32 = 14;
const IFUNC: u32 = 18;

#[derive(Clone)]
struct Symbol<'a> {
    code: u32,
    name: Option<Rc<str>>,
    value_type: Type,
    space: u64,
    /// Those after the type.
    fields: Fields<'a>,
}

pub struct Symbols<'a> {
    strings: &'a [u8],
    budget: &'a Budget,
    /// In the order of their numbers as values.
    symbols: Vec<Symbol<'a>>,
    sections: Vec<String>,
    collectors: Vec<String>,
    comdats: Vec<String>,
    comdat_definitions: String,
}

/// The fields that say how a symbol is bound.
#[derive(Default)]
struct Binding {
    linkage: u64,
    is_dso_local: bool,
    visibility: u64,
    dll_storage: u64,
    thread_model: u64,
}

impl Binding {
    fn spelled(&self, needs_linkage: bool) -> Result<String> {
        let linkage = match self.linkage {
            0 => when(needs_linkage, " external"),
            2 => " appending",
            3 => " internal",
            7 => " extern_weak",
            8 => " common",
            9 => " private",
            12 => " available_externally",
            16 => " weak",
            17 => " weak_odr",
            18 => " linkonce",
            19 => " linkonce_odr",
            code => return Err(unknown("linkage", code)),
        };
        let is_implied =
            matches!(linkage, " internal" | " private") || self.visibility != 0 && linkage != " extern_weak";
        let thread_models = [
            "",
            " thread_local",
            " thread_local(localdynamic)",
            " thread_local(initialexec)",
            " thread_local(localexec)",
        ];
        let words = [
            linkage,
            when(self.is_dso_local && !is_implied, " dso_local"),
            word(&["", " hidden", " protected"], self.visibility, "visibility")?,
            word(&["", " dllimport", " dllexport"], self.dll_storage, "storage class")?,
            word(&thread_models, self.thread_model, "model of thread-local storage")?,
        ];
        Ok(words.concat())
    }
}

fn unnamed_address(code: u64) -> Result<&'static str> {
    word(&["", " unnamed_addr", " local_unnamed_addr"], code, "kind of unnamed address")
}

impl<'a> Symbols<'a> {
    pub fn new(strings: &'a [u8], budget: &'a Budget) -> Self {
        let (sections, collectors, comdats) = Default::default();
        Self { strings, budget, symbols: Vec::new(), sections, collectors, comdats, comdat_definitions: String::new() }
    }

    /// An offset and a length in the string table.
    fn string(&self, fields: &mut Fields) -> Result<&'a [u8]> {
        let offset = fields.or_zero() as usize;
        let length = fields.or_zero() as usize;
        let string = self.strings.get(offset..).and_then(|rest| rest.get(..length));
        let string = string.ok_or_else(|| damaged("a name lies outside the string table"))?;
        self.budget.spend(string.len()).map(|()| string)
    }

    /// Says whether the record is one of this table's.
    pub fn add(&mut self, record: &'a Record, types: &Types) -> Result<bool> {
        let mut fields = record.fields();
        match record.code {
            SECTION => self.sections.push(format!("section {}", quoted(&fields.text()?))),
            COLLECTOR => self.collectors.push(format!("gc {}", quoted(&fields.text()?))),
            COMDAT => {
                let name = spelling::name('$', self.string(&mut fields)?);
                let kinds = ["any", "exactmatch", "largest", "nodeduplicate", "samesize"];
                let kind = word(&kinds, fields.next()?.wrapping_sub(1), "kind of comdat")?;
                self.comdat_definitions += &format!("{name} = comdat {kind}\n");
                self.comdats.push(name);
            }
            code @ (VARIABLE | FUNCTION | ALIAS | IFUNC) => {
                let name = self.string(&mut fields)?;
                let name = (!name.is_empty()).then(|| spelling::name('@', name).into());
                let value_type = types.get(fields.next()?)?;
                let mut ahead = fields;
                let space = match code {
                    VARIABLE if ahead.peek().is_some_and(|flags| flags & 2 == 0) => {
                        return Err(unsupported("a global in the layout of LLVM 3"));
                    }
                    VARIABLE => ahead.next()? >> 2,
                    FUNCTION => ahead.rest().get(15).copied().unwrap_or(0),
                    _ => ahead.next()?,
                };
                self.symbols.push(Symbol { code, name, value_type, space, fields });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn of_kind(&self, code: u32) -> impl Iterator<Item = u64> {
        (0..).zip(&self.symbols).filter(move |(_, symbol)| symbol.code == code).map(|(id, _)| id)
    }

    pub fn functions(&self) -> impl Iterator<Item = u64> {
        self.of_kind(FUNCTION)
    }

    pub fn value_type(&self, id: u64) -> &Type {
        &self.symbols[id as usize].value_type
    }

    /// In the order of their bodies.
    pub fn defined_functions(&self) -> Vec<(u64, Type)> {
        let has_body = |&id: &u64| self.symbols[id as usize].fields.clone().take(2).is_ok_and(|head| head[1] == 0);
        self.functions().filter(has_body).map(|id| (id, self.value_type(id).clone())).collect()
    }

    /// Each symbol's address. Those with no name are numbered in the order of the text.
    pub fn values(&self) -> Vec<Value> {
        let mut names: Vec<_> = self.symbols.iter().map(|symbol| symbol.name.clone()).collect();
        let in_order = [VARIABLE, ALIAS, IFUNC, FUNCTION].into_iter().flat_map(|code| self.of_kind(code));
        for (number, id) in in_order.filter(|&id| self.symbols[id as usize].name.is_none()).enumerate() {
            names[id as usize] = Some(format!("@{number}").into());
        }
        let named = self.symbols.iter().zip(names.into_iter().flatten());
        named.map(|(symbol, text)| Value { ty: Type::pointer(symbol.space), text }).collect()
    }

    /// Everything but the functions.
    pub fn write_data(&self, module: &Module, text: &mut String) -> Result<()> {
        *text += &self.comdat_definitions;
        for id in self.of_kind(VARIABLE) {
            *text += &self.variable(id, module)?;
        }
        for id in self.of_kind(ALIAS).chain(self.of_kind(IFUNC)) {
            *text += &self.alias(id, module)?;
        }
        Ok(())
    }

    /// The field is an index from 1, or zero for none.
    fn clause(&self, table: &[String], field: u64, separator: &str) -> Result<String> {
        let Some(index) = field.checked_sub(1) else { return Ok(String::new()) };
        Ok(format!("{separator}{}", self.budget.repeat(entry(table, index, "section or comdat")?)?))
    }

    fn comdat(&self, field: u64, symbol: &str, separator: &str) -> Result<String> {
        Ok(match self.clause(&self.comdats, field, "")? {
            name if name.is_empty() => name,
            name if name[1..] == symbol[1..] => format!("{separator}comdat"),
            name => format!("{separator}comdat({name})"),
        })
    }

    fn partition(&self, fields: &mut Fields, separator: &str) -> Result<String> {
        let name = self.string(fields)?;
        Ok(if name.is_empty() { String::new() } else { format!("{separator}partition {}", quoted(name)) })
    }

    fn variable(&self, id: u64, module: &Module) -> Result<String> {
        let Symbol { value_type, space, mut fields, .. } = self.symbols[id as usize].clone();
        let name = module.value(id)?.text;
        let kind = if fields.next()? & 1 == 1 { "constant" } else { "global" };
        let initializer = fields.next()?.checked_sub(1).map(|id| module.value(id)).transpose()?;
        let mut binding = Binding { linkage: fields.next()?, ..Binding::default() };
        let align = alignment(fields.next()?, ", ")?;
        let section = self.clause(&self.sections, fields.next()?, ", ")?;
        binding.visibility = fields.or_zero();
        binding.thread_model = fields.or_zero();
        let unnamed = unnamed_address(fields.or_zero())?;
        let external = when(fields.or_zero() != 0, " externally_initialized");
        binding.dll_storage = fields.or_zero();
        let comdat = self.comdat(fields.or_zero(), &name, ", ")?;
        let attributes = module.attributes.site(fields.or_zero())?.function()?;
        binding.is_dso_local = fields.or_zero() != 0;
        let partition = self.partition(&mut fields, ", ")?;
        let sanitizers =
            [", no_sanitize_address", ", no_sanitize_hwaddress", ", sanitize_memtag", ", sanitize_address_dyninit"];
        let sanitizers = set_bits(&sanitizers, fields.or_zero())?.concat();
        let model = match word(&["", "tiny", "small", "kernel", "medium", "large"], fields.or_zero(), "code model")? {
            "" => String::new(),
            model => format!(", code_model \"{model}\""),
        };

        let binding = binding.spelled(initializer.is_none())?;
        let space = address_space(space);
        let contents = initializer.map_or(value_type.to_string(), |value| format!("{value_type} {}", value.text));
        let attachments = module.metadata.of_symbol(id, ", ");
        Ok(format!(
            "{name} ={binding}{unnamed}{space}{external} {kind} {contents}\
             {section}{partition}{model}{sanitizers}{comdat}{align}{attachments}{attributes}\n"
        ))
    }

    fn alias(&self, id: u64, module: &Module) -> Result<String> {
        let Symbol { code, value_type, mut fields, .. } = self.symbols[id as usize].clone();
        let target = module.value(fields.take(2)?[1])?;
        let mut binding = Binding { linkage: fields.next()?, visibility: fields.or_zero(), ..Binding::default() };
        let mut unnamed = "";
        if code == ALIAS {
            binding.dll_storage = fields.or_zero();
            binding.thread_model = fields.or_zero();
            unnamed = unnamed_address(fields.or_zero())?;
        }
        binding.is_dso_local = fields.or_zero() != 0;
        let partition = self.partition(&mut fields, ", ")?;
        let kind = if code == ALIAS { "alias" } else { "ifunc" };
        // The grammar has no type before these expressions.
        let is_untyped =
            ["bitcast ", "getelementptr ", "addrspacecast ", "inttoptr "].iter().any(|op| target.text.starts_with(op));
        let target = if is_untyped { target.text.to_string() } else { target.to_string() };
        let name = module.value(id)?.text;
        let attachments = module.metadata.of_symbol(id, ", ");
        Ok(format!(
            "{name} ={}{unnamed} {kind} {value_type}, {target}{partition}{attachments}\n",
            binding.spelled(false)?
        ))
    }

    /// A declaration, or with the names of a body, a definition up to its brace.
    pub fn function_head(&self, id: u64, module: &Module, names: Option<&Names>) -> Result<String> {
        let Symbol { value_type, space, mut fields, .. } = self.symbols[id as usize].clone();
        let name = module.value(id)?.text;
        let constant = |keyword: &str, field: u64| match field.checked_sub(1) {
            Some(id) => module.value(id).map(|value| format!(" {keyword} {value}")),
            None => Ok(String::new()),
        };
        let convention = spelling::calling_convention(fields.take(2)?[0]);
        let mut binding = Binding { linkage: fields.next()?, ..Binding::default() };
        let site = module.attributes.site(fields.next()?)?;
        let align = alignment(fields.next()?, " ")?;
        let section = self.clause(&self.sections, fields.next()?, " ")?;
        binding.visibility = fields.next()?;
        let collector = self.clause(&self.collectors, fields.or_zero(), " ")?;
        let unnamed = unnamed_address(fields.or_zero())?;
        let prologue = constant("prologue", fields.or_zero())?;
        binding.dll_storage = fields.or_zero();
        let comdat = self.comdat(fields.or_zero(), &name, " ")?;
        let prefix = constant("prefix", fields.or_zero())?;
        let personality = constant("personality", fields.or_zero())?;
        binding.is_dso_local = fields.or_zero() != 0;
        let _space = fields.or_zero();
        let partition = self.partition(&mut fields, " ")?;

        let signature = value_type.signature()?;
        let params = signature.params.iter().enumerate().map(|(index, ty)| {
            let name = names.map_or(String::new(), |names| format!(" {}", names.params[index]));
            Ok(format!("{ty}{}{name}", site.param(index)?))
        });
        let params = list(params.chain(signature.is_variadic.then(|| Ok("...".into()))))?;
        let head = format!(
            "{}{convention}{} {} {name}({params}){unnamed}{}{}\
             {section}{partition}{comdat}{align}{collector}{prefix}{prologue}{personality}",
            binding.spelled(false)?,
            site.result()?,
            signature.result,
            address_space(space),
            site.function()?,
        );
        let attachments = module.metadata.of_symbol(id, " ");
        Ok(if names.is_some() {
            format!("\ndefine{head}{attachments} ")
        } else {
            format!("declare{attachments}{head}")
        })
    }
}

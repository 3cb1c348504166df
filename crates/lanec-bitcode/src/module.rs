//! A module's tables, and the order in which they are read and written.

use crate::attributes::Attributes;
use crate::function::{self, Names};
use crate::metadata::Metadata;
use crate::spelling::{Budget, quoted};
use crate::stream::{Block, BlockId, Record};
use crate::symbols::Symbols;
use crate::types::{Type, Types};
use crate::{constants, damaged, entry, unknown, unsupported};
use lanec_ir::Result;
use rustc_hash::FxHashMap;
use std::fmt::{self, Display};
use std::rc::Rc;

/// A symbol, a constant, a parameter or a result. It displays with its type.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub text: Rc<str>,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

/// What records refer to by number.
pub struct Module<'a> {
    pub budget: &'a Budget,
    pub types: Types<'a>,
    pub attributes: Attributes<'a>,
    /// The symbols and shared constants, then the values of the function that is being read.
    pub values: Vec<Value>,
    pub metadata: Metadata,
    /// For each defined function, by its number as a value.
    pub names: FxHashMap<u64, Rc<Names>>,
    pub bundle_tags: Vec<String>,
    pub sync_scopes: Vec<String>,
}

impl Module<'_> {
    pub fn value(&self, id: u64) -> Result<Value> {
        self.repeat(entry(&self.values, id, "value")?)
    }

    pub fn repeat(&self, value: &Value) -> Result<Value> {
        self.budget.spend(value.ty.text().len() + value.text.len())?;
        Ok(value.clone())
    }
}

const VERSION: u32 = 1;
const TRIPLE: u32 = 2;
const DATA_LAYOUT: u32 = 3;
const ASSEMBLY: u32 = 4;
const NAME_TABLE_OFFSET: u32 = 13;
const SOURCE_FILENAME: u32 = 16;
const HASH: u32 = 17;

pub fn translate(block: &Block, strings: &[u8], version: Option<u32>) -> Result<String> {
    let budget = Budget::default();
    let types = Types::read(block, &budget)?;
    let mut module = Module {
        budget: &budget,
        attributes: Attributes::read(block, &types, version, &budget)?,
        types,
        values: Vec::new(),
        metadata: Metadata::new(block)?,
        names: FxHashMap::default(),
        bundle_tags: quoted_records(block, BlockId::BUNDLE_TAGS)?,
        sync_scopes: quoted_records(block, BlockId::SYNC_SCOPES)?,
    };
    let mut headers = Vec::new();
    let mut symbols = Symbols::new(strings, &budget);
    for record in &block.records {
        if !symbols.add(record, &module.types)? {
            headers.push(record);
        }
    }
    // The grammar wants the name and the target first.
    headers.sort_by_key(|record| record.code == ASSEMBLY);
    let mut text: String = headers.into_iter().map(header).collect::<Result<_>>()?;
    module.values = symbols.values();

    // A `blockaddress` names a block of a function whose body comes later.
    let bodies: Vec<_> = block.children(BlockId::FUNCTION).collect();
    let defined = symbols.defined_functions();
    if bodies.len() != defined.len() {
        return Err(damaged("the functions and their bodies differ in number"));
    }
    let first_local = module.values.len() + constants::count(block);
    for (&body, (id, ty)) in bodies.iter().zip(&defined) {
        module.names.insert(*id, Rc::new(Names::read(body, ty.signature()?, first_local, &module.types)?));
    }
    constants::read(block, &mut module)?;
    module.read_metadata(block, None)?;

    text += &module.types.definitions;
    symbols.write_data(&module, &mut text)?;
    let mut bodies = bodies.into_iter();
    for id in symbols.functions() {
        let Some(names) = module.names.get(&id).cloned() else {
            text += &symbols.function_head(id, &module, None)?;
            text += "\n";
            continue;
        };
        let block = bodies.next().ok_or_else(|| damaged("a function has no body"))?;
        let body = function::translate(&mut module, block, id, symbols.value_type(id).signature()?, &names)?;
        text += &symbols.function_head(id, &module, Some(&names))?;
        text += &body;
    }
    text += &module.attributes.definitions;
    text += &module.metadata.definitions;
    Ok(text)
}

fn quoted_records(module: &Block, id: BlockId) -> Result<Vec<String>> {
    module.records_in(id).map(|record| Ok(quoted(&record.fields().text()?))).collect()
}

fn header(record: &Record) -> Result<String> {
    let mut fields = record.fields();
    Ok(match record.code {
        VERSION if fields.next()? != 2 => return Err(unsupported("a layout of modules other than version 2")),
        VERSION | NAME_TABLE_OFFSET | HASH => String::new(),
        SOURCE_FILENAME => format!("source_filename = {}\n", quoted(&fields.text()?)),
        TRIPLE => format!("target triple = {}\n", quoted(&fields.text()?)),
        DATA_LAYOUT => format!("target datalayout = {}\n", quoted(&fields.text()?)),
        ASSEMBLY => {
            let text = fields.text()?;
            let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&byte| byte == b'\n');
            lines.map(|line| format!("module asm {}\n", quoted(line))).collect()
        }
        code => return Err(unknown("record of a module", code)),
    })
}

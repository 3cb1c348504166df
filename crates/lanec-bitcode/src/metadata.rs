//! The table of metadata. A function's entries follow the module's, and the next function reuses their numbers, so
//! nodes get new numbers in the text.

use crate::fields::Fields;
use crate::function::Names;
use crate::module::Module;
use crate::spelling::{list, metadata_name, quoted, when};
use crate::stream::{Bits, Block, BlockId, Record};
use crate::{damaged, debug_info, entry};
use lanec_ir::Result;
use rustc_hash::FxHashMap;

const VALUE: u32 = 2;
const NODE: u32 = 3;
const NEXT_NAME: u32 = 4;
const DISTINCT_NODE: u32 = 5;
const NAMED_NODE: u32 = 10;
const EXPRESSION: u32 = 29;
const STRINGS: u32 = 35;
const SYMBOL_ATTACHMENTS: u32 = 36;
const INDEX_OFFSET: u32 = 38;
const INDEX: u32 = 39;
const ARGUMENT_LIST: u32 = 46;

#[derive(Default)]
pub struct Metadata {
    /// How each entry is spelled where it is used.
    pub entries: Vec<String>,
    pub definitions: String,
    node_count: u32,
    kinds: FxHashMap<u64, String>,
    /// By the symbol's number as a value, such as `!dbg !7`.
    pub attachments: FxHashMap<u64, Vec<String>>,
}

impl Metadata {
    pub fn new(module: &Block) -> Result<Self> {
        let kinds = module.records_in(BlockId::METADATA_KINDS).map(|record| {
            let mut fields = record.fields();
            Ok((fields.next()?, metadata_name(&fields.text()?)))
        });
        Ok(Self { kinds: kinds.collect::<Result<_>>()?, ..Self::default() })
    }

    pub fn of_symbol(&self, id: u64, separator: &str) -> String {
        self.attachments.get(&id).into_iter().flatten().flat_map(|attachment| [separator, attachment]).collect()
    }

    fn new_node(&mut self) -> String {
        self.node_count += 1;
        format!("!{}", self.node_count - 1)
    }

    /// Defines a node that is in no table, and gives its name.
    pub fn define(&mut self, text: &str) -> String {
        let name = self.new_node();
        self.definitions += &format!("{name} = {text}\n");
        name
    }
}

impl Module<'_> {
    pub fn metadata(&self, id: u64) -> Result<&str> {
        self.budget.repeat(entry(&self.metadata.entries, id, "metadata")?)
    }

    /// The field is a number from 1, or zero for none.
    pub fn optional_metadata(&self, field: u64) -> Result<&str> {
        field.checked_sub(1).map_or(Ok("null"), |id| self.metadata(id))
    }

    /// Pairs of a kind and a node.
    pub fn attachments(&self, mut fields: Fields) -> Result<Vec<String>> {
        let mut attachments = Vec::new();
        while !fields.is_empty() {
            let kind = self.metadata.kinds.get(&fields.next()?);
            let kind = self.budget.repeat(kind.ok_or_else(|| damaged("a kind of metadata doesn't exist"))?)?;
            attachments.push(format!("{kind} {}", self.metadata(fields.next()?)?));
        }
        Ok(attachments)
    }

    /// Reads the metadata of a module, or of a function with these names.
    pub fn read_metadata(&mut self, parent: &Block, names: Option<&Names>) -> Result<()> {
        // Nodes name later entries, so all get their spelling first.
        let mut nodes = Vec::new();
        let mut argument_lists = Vec::new();
        for record in parent.records_in(BlockId::METADATA) {
            let id = self.metadata.entries.len();
            let spelling = match record.code {
                NEXT_NAME | NAMED_NODE | SYMBOL_ATTACHMENTS | INDEX_OFFSET | INDEX => continue,
                STRINGS => {
                    self.metadata.entries.extend(strings(record)?);
                    continue;
                }
                VALUE => self.wrapped_value(record.fields(), names)?,
                EXPRESSION => {
                    let elements = record.numbers.iter().skip(1).map(|element| Ok(element.to_string()));
                    format!("!DIExpression({})", list(elements)?)
                }
                ARGUMENT_LIST => {
                    argument_lists.push((id, record));
                    String::new()
                }
                _ => {
                    nodes.push((id, record));
                    self.metadata.new_node()
                }
            };
            self.metadata.entries.push(spelling);
        }
        for (id, record) in argument_lists {
            let arguments = list(record.numbers.iter().map(|&argument| self.metadata(argument)))?;
            self.metadata.entries[id] = format!("!DIArgList({arguments})");
        }
        for (id, record) in nodes {
            let definition = format!("{} = {}\n", self.metadata.entries[id], self.node(record)?);
            self.metadata.definitions += &definition;
        }
        self.read_uses(parent)
    }

    fn wrapped_value(&self, mut fields: Fields, names: Option<&Names>) -> Result<String> {
        let ty = self.types.get(fields.next()?)?;
        let id = fields.next()?;
        Ok(match names.filter(|_| id >= self.values.len() as u64) {
            Some(names) => format!("{ty} {}", self.budget.repeat(names.result(id)?)?),
            None => self.value(id)?.to_string(),
        })
    }

    fn node(&self, record: &Record) -> Result<String> {
        if record.code != NODE && record.code != DISTINCT_NODE {
            return debug_info::node(self, record.code, record.fields());
        }
        let operands = list(record.numbers.iter().map(|&operand| self.optional_metadata(operand)))?;
        Ok(format!("{}!{{{operands}}}", when(record.code == DISTINCT_NODE, "distinct ")))
    }

    /// Named metadata, and the attachments of globals and declarations.
    fn read_uses(&mut self, parent: &Block) -> Result<()> {
        let mut name = Vec::new();
        for record in parent.records_in(BlockId::METADATA) {
            let mut fields = record.fields();
            match record.code {
                NEXT_NAME => name = fields.text()?,
                NAMED_NODE => {
                    let operands = list(fields.rest().iter().map(|&operand| self.metadata(operand)))?;
                    let name = metadata_name(&std::mem::take(&mut name));
                    self.metadata.definitions += &format!("{name} = !{{{operands}}}\n");
                }
                SYMBOL_ATTACHMENTS => {
                    let symbol = fields.next()?;
                    let attachments = self.attachments(fields)?;
                    self.metadata.attachments.insert(symbol, attachments);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The blob holds the lengths as a stream of bits, and then the characters.
fn strings(record: &Record) -> Result<Vec<String>> {
    let malformed = || damaged("the strings of the metadata are malformed");
    let mut fields = record.fields();
    let count = fields.next()?;
    let (lengths, mut characters) = record.blob.split_at_checked(fields.next()? as usize).ok_or_else(malformed)?;
    let mut lengths = Bits::new(lengths);
    let mut next = || {
        let string = characters.split_off(..lengths.variable(6)? as usize).ok_or_else(malformed)?;
        Ok(format!("!{}", quoted(string)))
    };
    (0..count).map(|_| next()).collect()
}

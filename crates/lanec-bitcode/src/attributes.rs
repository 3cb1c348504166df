//! Attributes. A group holds those of one place, such as a parameter, and a list holds the groups of a function or
//! call.

use crate::fields::Fields;
use crate::spelling::{Budget, list, quoted, set_bits};
use crate::stream::{Block, BlockId};
use crate::types::Types;
use crate::{damaged, entry, unknown};
use lanec_ir::Result;
use rustc_hash::FxHashMap;

/// In the order of their codes, which start at 1.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias", "nobuiltin",
    "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn", "nounwind",
    "optsize", "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
    "sspstrong", "sret", "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
    "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable", "dereferenceable_or_null", "convergent",
    "safestack", "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp", "sanitize_hwaddress",
    "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn", "nofree",
    "nosync", "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref",
    "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage",
    "elementtype", "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign", "allocptr", "allockind",
    "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes",
    "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison",
];

/// The places that a group can be for. Parameters count from 1.
const RESULT: u64 = 0;
const FUNCTION: u64 = u32::MAX as u64;

/// The text for each place, with a space before each attribute. A function's is a reference to its group.
#[derive(Default)]
struct List(FxHashMap<u64, String>);

pub struct Attributes<'a> {
    budget: &'a Budget,
    /// The first is empty.
    lists: Vec<List>,
    /// The lines that define the groups of functions.
    pub definitions: String,
}

/// The attributes of one function or call.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    budget: &'a Budget,
    list: &'a List,
}

impl<'a> Site<'a> {
    fn at(self, place: u64) -> Result<&'a str> {
        self.budget.repeat(self.list.0.get(&place).map_or("", String::as_str))
    }

    pub fn result(self) -> Result<&'a str> {
        self.at(RESULT)
    }

    pub fn function(self) -> Result<&'a str> {
        self.at(FUNCTION)
    }

    pub fn param(self, index: usize) -> Result<&'a str> {
        self.at(index as u64 + 1)
    }
}

impl<'a> Attributes<'a> {
    pub fn read(module: &Block, types: &Types, version: Option<u32>, budget: &'a Budget) -> Result<Self> {
        const LIST: u32 = 2;
        const GROUP: u32 = 3;
        let mut definitions = String::new();
        let mut groups = FxHashMap::default();
        for record in module.records_in(BlockId::ATTRIBUTE_GROUPS) {
            if record.code != GROUP {
                return Err(unknown("record of attributes", record.code));
            }
            let mut fields = record.fields();
            let id = fields.next()?;
            let place = fields.next()?;
            let mut text = String::new();
            while !fields.is_empty() {
                text += " ";
                text += &attribute(&mut fields, place, types, version)?;
            }
            if place == FUNCTION {
                definitions += &format!("attributes #{id} = {{{text} }}\n");
                text = format!(" #{id}");
            }
            groups.insert(id, (place, text));
        }
        let mut lists = vec![List::default()];
        for record in module.records_in(BlockId::ATTRIBUTE_LISTS) {
            if record.code != LIST {
                return Err(unknown("record of attributes", record.code));
            }
            let mut list = List::default();
            for id in &record.numbers {
                let (place, text) = groups.get(id).ok_or_else(|| damaged("a group of attributes doesn't exist"))?;
                *list.0.entry(*place).or_default() += budget.repeat(text)?;
            }
            lists.push(list);
        }
        Ok(Self { budget, lists, definitions })
    }

    pub fn site(&self, id: u64) -> Result<Site<'_>> {
        Ok(Site { budget: self.budget, list: entry(&self.lists, id, "list of attributes")? })
    }
}

fn attribute(fields: &mut Fields, place: u64, types: &Types, version: Option<u32>) -> Result<String> {
    const WORD: u64 = 0;
    const NUMBER: u64 = 1;
    const TEXT: u64 = 3;
    const TEXT_WITH_VALUE: u64 = 4;
    const TYPE: u64 = 6;
    const RANGE: u64 = 7;
    const RANGES: u64 = 8;
    let form = fields.next()?;
    if form == TEXT || form == TEXT_WITH_VALUE {
        let key = quoted(&fields.terminated_text()?);
        return Ok(if form == TEXT { key } else { format!("{key}={}", quoted(&fields.terminated_text()?)) });
    }
    let code = fields.next()?;
    let name = *NAMES.get(code.wrapping_sub(1) as usize).ok_or_else(|| unknown("attribute", code))?;
    Ok(match form {
        WORD => name.into(),
        NUMBER => with_number(name, fields.next()?, place, version)?,
        TYPE => format!("{name}({})", types.get(fields.next()?)?),
        RANGE => {
            let width = fields.next()?;
            format!("{name}(i{width} {})", fields.range(width)?)
        }
        RANGES => {
            let count = fields.next()?;
            let width = fields.next()?;
            format!("{name}({})", list((0..count).map(|_| Ok(format!("({})", fields.range(width)?))))?)
        }
        _ => return Err(unknown("form of attribute", form)),
    })
}

fn with_number(name: &str, number: u64, place: u64, version: Option<u32>) -> Result<String> {
    let (high, low) = (number >> 32, number as u32);
    let details = match name {
        "align" | "alignstack" if place == FUNCTION => return Ok(format!("{name}={number}")),
        "align" => return Ok(format!("align {number}")),
        "uwtable" if number == 1 => "sync".into(),
        "uwtable" => return Ok(name.into()),
        "allocsize" if low == u32::MAX => high.to_string(),
        "allocsize" | "vscale_range" => format!("{high},{low}"),
        "allockind" => {
            let kinds = set_bits(&["alloc", "realloc", "free", "uninitialized", "zeroed", "aligned"], number)?;
            format!("\"{}\"", kinds.join(","))
        }
        "nofpclass" => {
            let classes = ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];
            set_bits(&classes, number)?.join(" ")
        }
        "memory" => memory_effects(number, version)?,
        "captures" => {
            let (elsewhere, by_result) = (number >> 4, number & 15);
            match (elsewhere, by_result) {
                _ if elsewhere == by_result => captured(elsewhere)?,
                (0, _) => format!("ret: {}", captured(by_result)?),
                _ => format!("{}, ret: {}", captured(elsewhere)?, captured(by_result)?),
            }
        }
        _ => number.to_string(),
    };
    Ok(format!("{name}({details})"))
}

/// Two bits for each kind of memory, and the layout's number in the top byte.
fn memory_effects(number: u64, version: Option<u32>) -> Result<String> {
    const OTHER: &str = "";
    let kinds: &[&str] = match number >> 56 {
        0 => &["argmem", "inaccessiblemem", OTHER],
        1 if version.is_none_or(|version| version < 22) => &["argmem", "inaccessiblemem", "errnomem", OTHER],
        1 => &["argmem", "inaccessiblemem", "errnomem", OTHER, "target_mem0", "target_mem1"],
        layout => return Err(unknown("layout of memory effects", layout)),
    };
    let access = |index: usize| ["none", "read", "write", "readwrite"][(number >> (2 * index) & 3) as usize];
    let default = kinds.iter().position(|&kind| kind == OTHER).map_or("readwrite", access);
    let exceptions = kinds.iter().enumerate().filter(|&(index, _)| access(index) != default);
    let mut parts: Vec<_> = exceptions.map(|(index, kind)| format!("{kind}: {}", access(index))).collect();
    if default != "none" || parts.is_empty() {
        parts.insert(0, default.into());
    }
    Ok(parts.join(", "))
}

fn captured(bits: u64) -> Result<String> {
    // Each of the wider components includes the one below it.
    let implied = bits >> 1 & 0b0101;
    let parts = set_bits(&["address_is_null", "address", "read_provenance", "provenance"], bits & !implied)?;
    Ok(if parts.is_empty() { "none".into() } else { parts.join(", ") })
}

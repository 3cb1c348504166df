//! The nodes of debug information, as a table of their fields. Text takes DWARF's constants as plain numbers.

use crate::fields::Fields;
use crate::module::Module;
use crate::spelling::{list, when, word};
use crate::{unknown, unsupported};
use Field::*;
use lanec_ir::Result;

#[derive(Clone, Copy)]
enum Field {
    Number(&'static str),
    /// A number that is left out if it is zero.
    Nonzero(&'static str),
    Signed(&'static str),
    /// A number that is left out if it has this value.
    Unless(&'static str, u64),
    /// One more than a number, or zero for none.
    Successor(&'static str),
    Truth(&'static str),
    /// A truth that is left out if it is false.
    Mark(&'static str),
    /// A bit of the node's first field.
    HeadBit(&'static str, u64),
    Text(&'static str),
    Node(&'static str),
    /// A node that is spelled even if it is null.
    Required(&'static str),
    /// A node that can't be null, and so counts from zero.
    Scope,
    /// A number, or a node if this bit of the node's first field is set.
    Size(&'static str, u64),
    Checksum,
    Language,
    PointerAuthentication,
    Enumerator,
    /// A string, then any number of nodes.
    Operands,
    Unused,
}

const NAME: Field = Text("name");
const FILE: Field = Node("file");
const LINE: Field = Nonzero("line");
const SCOPE: Field = Node("scope");
const TAG: Field = Number("tag");
const TYPE: Field = Node("type");
const FLAGS: Field = Nonzero("flags");
const ALIGN: Field = Nonzero("align");
const ANNOTATIONS: Field = Node("annotations");
const BOUNDS: &[Field] = &[Node("count"), Node("lowerBound"), Node("upperBound"), Node("stride")];

/// The fields that follow the first, which says whether the node is distinct. Older LLVMs write fewer.
#[rustfmt::skip]
fn layout(code: u32) -> Result<(&'static str, &'static [Field])> {
    Ok(match code {
        7 => ("DILocation", &[
            Number("line"), Nonzero("column"), Scope, Node("inlinedAt"), Mark("isImplicitCode"), Nonzero("atomGroup"),
            Nonzero("atomRank"),
        ]),
        12 => ("GenericDINode", &[TAG, Unused, Operands]),
        13 => ("DISubrange", BOUNDS),
        14 => ("DIEnumerator", &[Enumerator, HeadBit("isUnsigned", 2)]),
        15 => ("DIBasicType", &[
            TAG, NAME, Size("size", 2), ALIGN, Nonzero("encoding"), FLAGS, Nonzero("num_extra_inhabitants"),
            Nonzero("dataSize"),
        ]),
        16 => ("DIFile", &[Required("filename"), Required("directory"), Checksum, Text("checksum"), Text("source")]),
        17 => ("DIDerivedType", &[
            TAG, NAME, FILE, LINE, SCOPE, Required("baseType"), Size("size", 2), ALIGN, Size("offset", 2), FLAGS,
            Node("extraData"), Successor("dwarfAddressSpace"), ANNOTATIONS, PointerAuthentication,
        ]),
        18 => ("DICompositeType", &[
            TAG, NAME, FILE, LINE, SCOPE, Node("baseType"), Size("size", 4), ALIGN, Size("offset", 4), FLAGS,
            Node("elements"), Nonzero("runtimeLang"), Node("vtableHolder"), Node("templateParams"), Text("identifier"),
            Node("discriminator"), Node("dataLocation"), Node("associated"), Node("allocated"), Node("rank"),
            ANNOTATIONS, Nonzero("num_extra_inhabitants"), Node("specification"), Unless("enumKind", 0xffff_ffff),
            Node("bitStride"),
        ]),
        19 => ("DISubroutineType", &[FLAGS, Required("types"), Nonzero("cc")]),
        20 => ("DICompileUnit", &[
            Language, FILE, Text("producer"), Truth("isOptimized"), Text("flags"), Number("runtimeVersion"),
            Text("splitDebugFilename"), Number("emissionKind"), Node("enums"), Node("retainedTypes"), Unused,
            Node("globals"), Node("imports"), Nonzero("dwoId"), Node("macros"), Truth("splitDebugInlining"),
            Mark("debugInfoForProfiling"), Nonzero("nameTableKind"), Mark("rangesBaseAddress"), Text("sysroot"),
            Text("sdk"), Nonzero("sourceLanguageVersion"),
        ]),
        21 => ("DISubprogram", &[
            SCOPE, NAME, Text("linkageName"), FILE, LINE, TYPE, Nonzero("scopeLine"), Node("containingType"),
            Number("spFlags"), Nonzero("virtualIndex"), FLAGS, Node("unit"), Node("templateParams"),
            Node("declaration"), Node("retainedNodes"), Signed("thisAdjustment"), Node("thrownTypes"), ANNOTATIONS,
            Text("targetFuncName"), Mark("keyInstructions"),
        ]),
        22 => ("DILexicalBlock", &[SCOPE, FILE, LINE, Nonzero("column")]),
        23 => ("DILexicalBlockFile", &[SCOPE, FILE, Number("discriminator")]),
        24 => ("DINamespace", &[Required("scope"), NAME, HeadBit("exportSymbols", 2)]),
        25 => ("DITemplateTypeParameter", &[NAME, Required("type"), Mark("defaulted")]),
        26 => ("DITemplateValueParameter", &[TAG, NAME, TYPE, Mark("defaulted"), Required("value")]),
        27 => ("DIGlobalVariable", &[
            SCOPE, NAME, Text("linkageName"), FILE, LINE, TYPE, Truth("isLocal"), Truth("isDefinition"),
            Node("declaration"), Node("templateParams"), ALIGN, ANNOTATIONS,
        ]),
        28 => ("DILocalVariable", &[SCOPE, NAME, FILE, LINE, TYPE, Nonzero("arg"), FLAGS, ALIGN, ANNOTATIONS]),
        30 => ("DIObjCProperty", &[NAME, FILE, LINE, Text("setter"), Text("getter"), Nonzero("attributes"), TYPE]),
        31 => ("DIImportedEntity", &[TAG, Required("scope"), Node("entity"), LINE, NAME, FILE, Node("elements")]),
        32 => ("DIModule", &[
            FILE, Required("scope"), NAME, Text("configMacros"), Text("includePath"), Text("apinotes"), LINE,
            Mark("isDecl"),
        ]),
        33 => ("DIMacro", &[Number("type"), LINE, NAME, Text("value")]),
        34 => ("DIMacroFile", &[Number("type"), LINE, Required("file"), Node("nodes")]),
        37 => ("DIGlobalVariableExpression", &[Node("var"), Node("expr")]),
        40 => ("DILabel", &[
            SCOPE, NAME, Required("file"), Number("line"), Nonzero("column"), Unless("coroSuspendIdx", u64::MAX),
            HeadBit("isArtificial", 2),
        ]),
        41 => ("DIStringType", &[
            TAG, NAME, Node("stringLength"), Node("stringLengthExpression"), Node("stringLocationExpression"),
            Size("size", 2), ALIGN, Nonzero("encoding"),
        ]),
        44 => ("DICommonBlock", &[Required("scope"), Node("declaration"), NAME, FILE, LINE]),
        45 => ("DIGenericSubrange", BOUNDS),
        47 => ("DIAssignID", &[]),
        48 => ("DISubrangeType", &[
            NAME, FILE, LINE, SCOPE, Size("size", 2), ALIGN, FLAGS, Node("baseType"), Node("lowerBound"),
            Node("upperBound"), Node("stride"), Node("bias"),
        ]),
        49 => return Err(unsupported("debug information for a fixed-point type")),
        _ => return Err(unknown("kind of metadata", code)),
    })
}

pub fn node(module: &Module, code: u32, mut fields: Fields) -> Result<String> {
    let (name, layout) = layout(code)?;
    let head = fields.next()?;
    let mut parts = Vec::new();
    for &field in layout {
        match field {
            HeadBit(name, bit) => parts.extend((head & bit != 0).then(|| format!("{name}: true"))),
            _ if fields.is_empty() => {}
            _ => parts.extend(spell(module, field, head, &mut fields)?),
        }
    }
    Ok(format!("{}!{name}({})", when(head & 1 == 1, "distinct "), parts.join(", ")))
}

/// A string in a field has no `!`.
fn string<'a>(module: &'a Module, field: u64) -> Result<&'a str> {
    if field == 0 { Ok("\"\"") } else { module.optional_metadata(field).map(|text| text.trim_start_matches('!')) }
}

fn spell(module: &Module, field: Field, head: u64, fields: &mut Fields) -> Result<Option<String>> {
    const NAMED_LANGUAGE: u64 = 1 << 63;
    let number = fields.next()?;
    Ok(Some(match field {
        Number(name) => format!("{name}: {number}"),
        Truth(name) => format!("{name}: {}", number != 0),
        Required(name @ ("filename" | "directory")) => format!("{name}: {}", string(module, number)?),
        Required(name) => format!("{name}: {}", module.optional_metadata(number)?),
        Scope => format!("scope: {}", module.metadata(number)?),
        Unless(_, absent) if number == absent => return Ok(None),
        Unless(name, _) => format!("{name}: {number}"),
        Language if number & NAMED_LANGUAGE == 0 => format!("language: {number}"),
        Language => format!("sourceLanguageName: {}", number ^ NAMED_LANGUAGE),
        Enumerator => {
            let name = string(module, fields.next()?)?;
            format!("name: {name}, value: {}", fields.wide_integer(fields.len() as u64, number, head & 2 == 0)?)
        }
        Operands => {
            let operands = list(fields.rest().iter().map(|&operand| module.optional_metadata(operand)))?;
            format!("header: {}, operands: {{{operands}}}", string(module, number)?)
        }
        Unused | HeadBit(..) => return Ok(None),
        _ if number == 0 => return Ok(None),
        Size(name, bit) if head & bit != 0 => {
            format!("{name}: {}", module.optional_metadata(number)?.trim_start_matches("i64 "))
        }
        Nonzero(name) | Size(name, _) => format!("{name}: {number}"),
        Signed(name) => format!("{name}: {}", number as i64),
        Successor(name) => format!("{name}: {}", number - 1),
        Mark(name) => format!("{name}: true"),
        Text(name) => format!("{name}: {}", string(module, number)?),
        Node(name) => format!("{name}: {}", module.optional_metadata(number)?),
        Checksum => format!("checksumkind: CSK_{}", word(&["MD5", "SHA1", "SHA256"], number - 1, "checksum")?),
        PointerAuthentication => format!(
            "ptrAuthKey: {}, ptrAuthIsAddressDiscriminated: {}, ptrAuthExtraDiscriminator: {}, \
             ptrAuthIsaPointer: {}, ptrAuthAuthenticatesNullValues: {}",
            number & 15,
            number >> 4 & 1 == 1,
            number >> 5 & 0xffff,
            number >> 21 & 1 == 1,
            number >> 22 & 1 == 1,
        ),
    }))
}

//! Reads LLVM bitcode. Internal to lanec.
//!
//! Bitcode is translated to IR text, so that one reader and one verifier give meaning to both forms. The translation
//! checks only what it needs to spell a module: an ill-typed module becomes ill-typed text. It skips nothing that has
//! meaning, and refuses a record that it doesn't know.

mod attributes;
mod constants;
mod debug_info;
mod fields;
mod function;
mod metadata;
mod module;
mod spelling;
mod stream;
mod symbols;
mod types;

use lanec_ir::{Error, Position, Result};
use std::fmt::Display;
use std::ops::RangeInclusive;
use stream::{Block, BlockId};

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// Starts the header that Apple's tools put before the stream.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";
/// The versions of LLVM that the tests have covered. Another may use the same records with another meaning.
const VERSIONS: RangeInclusive<u32> = 14..=22;

/// Whether the bytes start as bitcode does. No text does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// The module as text, with values numbered as `llvm-dis` numbers them.
pub fn to_text(bytes: &[u8]) -> Result<String> {
    let stream = unwrapped(bytes)?.strip_prefix(MAGIC).ok_or_else(|| damaged("its first bytes are wrong"))?;
    let file = stream::read(stream)?;
    let version = llvm_version(&file)?;
    let mut modules = file.children(BlockId::MODULE);
    let module = modules.next().ok_or_else(|| damaged("it holds no module"))?;
    if modules.next().is_some() {
        return Err(unsupported("several modules in one file; 'llvm-modextract' separates them"));
    }
    let strings = file.records_in(BlockId::STRING_TABLE).next().ok_or_else(|| damaged("it has no string table"))?;
    module::translate(module, strings.blob, version)
}

fn unwrapped(bytes: &[u8]) -> Result<&[u8]> {
    if !bytes.starts_with(WRAPPER_MAGIC) {
        return Ok(bytes);
    }
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.get(4 * index..)?.first_chunk()?) as usize);
    let stream = || bytes.get(word(2)?..)?.get(..word(3)?);
    stream().ok_or_else(|| damaged("it is shorter than its header says"))
}

/// The major version of the LLVM that wrote the file. Some vendors give only a number of their own.
fn llvm_version(file: &Block) -> Result<Option<u32>> {
    const PRODUCER: u32 = 1;
    const EPOCH: u32 = 2;
    let mut version = None;
    for record in file.records_in(BlockId::IDENTIFICATION) {
        match record.code {
            PRODUCER => {
                let producer = String::from_utf8_lossy(&record.fields().text()?).into_owned();
                version = producer.strip_prefix("LLVM").and_then(|rest| rest.split('.').next()?.parse().ok());
            }
            EPOCH if record.fields().next()? != 0 => return Err(unsupported("a later epoch of the format")),
            _ => {}
        }
    }
    match version {
        Some(version) if !VERSIONS.contains(&version) => {
            let (oldest, newest) = VERSIONS.into_inner();
            let message = format!(
                "this bitcode is from LLVM {version}, and lanec reads that of LLVM {oldest} to {newest}; \
                 'llvm-dis' turns it into text"
            );
            Err(Error::new(Position::NONE, message))
        }
        _ => Ok(version),
    }
}

fn damaged(how: impl Display) -> Error {
    Error::new(Position::NONE, format!("the bitcode is damaged: {how}"))
}

fn unknown(what: &str, code: impl Display) -> Error {
    let message = format!("the bitcode is damaged or too new: it has an unknown {what}, number {code}");
    Error::new(Position::NONE, message)
}

fn unsupported(what: impl Display) -> Error {
    Error::new(Position::NONE, format!("lanec can't read bitcode with {what}"))
}

/// The entry of a table that a field names.
fn entry<'a, T>(table: &'a [T], index: u64, what: &str) -> Result<&'a T> {
    table.get(index as usize).ok_or_else(|| damaged(format!("{what} {index} doesn't exist")))
}

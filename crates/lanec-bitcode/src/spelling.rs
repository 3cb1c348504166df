//! How IR text spells names, flags and the small enumerations of records.

use crate::{damaged, unknown};
use lanec_ir::{Error, FloatPredicate, IntPredicate, Position, Result, limits};
use std::cell::Cell;

/// A record names a type, a constant or a string in a few bits, and text repeats it in full. Every such use is
/// counted here, so that time and memory stay bounded.
#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.0.set(self.0.get() + bytes);
        if self.0.get() > limits::TEXT_BYTES {
            let message = format!("as text, the bitcode is larger than the limit of {} MB", limits::TEXT_BYTES >> 20);
            return Err(Error::new(Position::NONE, message));
        }
        Ok(())
    }

    pub fn repeat<'a>(&self, text: &'a str) -> Result<&'a str> {
        self.spend(text.len()).map(|()| text)
    }
}

fn escape(bytes: &[u8], is_plain: impl Fn(usize, u8) -> bool) -> String {
    let mut text = String::with_capacity(bytes.len());
    for (index, &byte) in bytes.iter().enumerate() {
        if is_plain(index, byte) {
            text.push(byte.into());
        } else {
            text += &format!("\\{byte:02X}");
        }
    }
    text
}

pub fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", escape(bytes, |_, byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')))
}

fn fits_bare_name(index: usize, byte: u8) -> bool {
    byte.is_ascii_alphabetic() || matches!(byte, b'-' | b'$' | b'.' | b'_') || index > 0 && byte.is_ascii_digit()
}

/// A name with its sigil, in quotes if it needs them.
pub fn name(sigil: char, bytes: &[u8]) -> String {
    let is_bare = !bytes.is_empty() && bytes.iter().enumerate().all(|(index, &byte)| fits_bare_name(index, byte));
    if is_bare { format!("{sigil}{}", String::from_utf8_lossy(bytes)) } else { format!("{sigil}{}", quoted(bytes)) }
}

/// Names of metadata take escapes and no quotes.
pub fn metadata_name(bytes: &[u8]) -> String {
    format!("!{}", escape(bytes, fits_bare_name))
}

pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = Result<T>>) -> Result<String> {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        text += if index == 0 { "" } else { ", " };
        text += item?.as_ref();
    }
    Ok(text)
}

pub fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

/// The word for a code. An empty word is a valid one.
pub fn word(words: &[&'static str], code: u64, what: &str) -> Result<&'static str> {
    words.get(code as usize).copied().ok_or_else(|| unknown(what, code))
}

/// The words of the bits that are set, the lowest first.
pub fn set_bits<'a>(words: &[&'a str], bits: u64) -> Result<Vec<&'a str>> {
    if bits >> words.len() != 0 {
        return Err(unknown("set of flags", bits));
    }
    Ok(words.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, &word)| word).collect())
}

fn flags(words: &[&str], bits: u64) -> Result<String> {
    Ok(set_bits(words, bits)?.concat())
}

pub fn fast_math_flags(bits: u64) -> Result<String> {
    flags(&[" fast", " nnan", " ninf", " nsz", " arcp", " contract", " afn", " reassoc"], bits)
}

pub fn address_flags(bits: u64) -> Result<String> {
    let implied = (bits & 1) << 1;
    flags(&[" inbounds", " nusw", " nuw"], bits & !implied)
}

/// The opcode with its flags.
pub fn binary_operation(code: u64, is_float: bool, bits: u64) -> Result<String> {
    const NAMES: &[&str] =
        &["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"];
    let name = word(NAMES, code, "operation")?;
    let (name, flags) = match (name, is_float) {
        ("add", true) => ("fadd", fast_math_flags(bits)),
        ("sub", true) => ("fsub", fast_math_flags(bits)),
        ("mul", true) => ("fmul", fast_math_flags(bits)),
        ("sdiv", true) => ("fdiv", fast_math_flags(bits)),
        ("srem", true) => ("frem", fast_math_flags(bits)),
        ("add" | "sub" | "mul" | "shl", _) => (name, flags(&[" nuw", " nsw"], bits)),
        ("udiv" | "sdiv" | "lshr" | "ashr", _) => (name, flags(&[" exact"], bits)),
        ("or", _) => (name, flags(&[" disjoint"], bits)),
        _ => (name, flags(&[], bits)),
    };
    Ok(format!("{name}{}", flags?))
}

/// The opcode with its flags.
pub fn cast(code: u64, bits: u64) -> Result<String> {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint", "inttoptr",
        "bitcast", "addrspacecast", "ptrtoaddr",
    ];
    let name = word(NAMES, code, "cast")?;
    let flags = match name {
        "trunc" => flags(&[" nuw", " nsw"], bits),
        "zext" | "uitofp" => flags(&[" nneg"], bits),
        "fptrunc" | "fpext" => fast_math_flags(bits),
        _ => flags(&[], bits),
    };
    Ok(format!("{name}{}", flags?))
}

/// The opcode with its flags and predicate.
pub fn comparison(predicate: u64, bits: u64) -> Result<String> {
    const FIRST_INTEGER: u64 = 32;
    if let Some(predicate) = FloatPredicate::ALL.get(predicate as usize) {
        return Ok(format!("fcmp{} {}", fast_math_flags(bits)?, predicate.name()));
    }
    let found = IntPredicate::ALL.get(predicate.wrapping_sub(FIRST_INTEGER) as usize);
    let predicate = found.ok_or_else(|| unknown("predicate", predicate))?;
    Ok(format!("icmp{} {}", flags(&[" samesign"], bits)?, predicate.name()))
}

/// The field is one more than the logarithm, or zero for none.
pub fn alignment(field: u64, separator: &str) -> Result<String> {
    match field {
        0 => Ok(String::new()),
        1..=33 => Ok(format!("{separator}align {}", 1u64 << (field - 1))),
        _ => Err(damaged("an alignment is too large")),
    }
}

pub fn address_space(space: u64) -> String {
    if space == 0 { String::new() } else { format!(" addrspace({space})") }
}

pub fn calling_convention(code: u64) -> String {
    let name = match code {
        0 => return String::new(),
        8 => "fastcc",
        9 => "coldcc",
        10 => "ghccc",
        13 => "anyregcc",
        14 => "preserve_mostcc",
        15 => "preserve_allcc",
        16 => "swiftcc",
        17 => "cxx_fast_tlscc",
        18 => "tailcc",
        19 => "cfguard_checkcc",
        20 => "swifttailcc",
        21 => "preserve_nonecc",
        64 => "x86_stdcallcc",
        65 => "x86_fastcallcc",
        66 => "arm_apcscc",
        67 => "arm_aapcscc",
        68 => "arm_aapcs_vfpcc",
        70 => "x86_thiscallcc",
        77 => "intel_ocl_bicc",
        78 => "x86_64_sysvcc",
        79 => "win64cc",
        80 => "x86_vectorcallcc",
        83 => "x86_intrcc",
        92 => "x86_regcallcc",
        97 => "aarch64_vector_pcs",
        98 => "aarch64_sve_vector_pcs",
        _ => return format!(" cc {code}"),
    };
    format!(" {name}")
}

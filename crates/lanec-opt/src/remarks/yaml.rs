//! A remark as a document of `-pass-remarks-output`, laid out as LLVM does it, since tests match the text.

use super::Remark;
use crate::PASS;

/// Quotes text that YAML would take for anything else.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain {
        return text.to_owned();
    }
    if !text.contains(is_unprintable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape = |c| match c {
        '\n' => "\\n".to_owned(),
        '"' | '\\' => format!("\\{c}"),
        _ if is_unprintable(c) => format!("\\u{:04X}", c as u32),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

fn entry(key: &str, value: &str) -> String {
    format!("{:16} {value}\n", format!("{key}:"))
}

impl Remark {
    pub fn yaml(&self) -> String {
        let mut text = format!("--- !Passed\n{}{}", entry("Pass", PASS), entry("Name", "matrix-lowered"));
        if let Some(location) = &self.location {
            let file = scalar(&location.file);
            let line = location.line;
            let column = location.column;
            text += &entry("DebugLoc", &format!("{{ File: {file}, Line: {line}, Column: {column} }}"));
        }
        text += &entry("Function", &scalar(&self.function));
        text += "Args:\n";
        for (key, value) in self.arguments() {
            let is_block = value.matches('\n').count() > 1 && !value.contains(|c| c != '\n' && is_unprintable(c));
            let value = if is_block {
                format!(" |\n{}", value.lines().map(|line| format!("      {line}\n")).collect::<String>())
            } else {
                scalar(&value)
            };
            text += &format!("  - {}", entry(key, &value));
        }
        text + "...\n"
    }
}

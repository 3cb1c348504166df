//! The table of attributes, entities and flags. `lanec-check` runs what the expansions write.

use lanec_expand::{ENTRIES, Kind, Treatment, check_calls, check_input, treatment};
use lanec_testing::needs;
use std::fs;

fn verdict(text: &str) -> Result<(), String> {
    let module = lanec_ir::parse(text).unwrap();
    check_input(&module).and_then(|()| check_calls(&module)).map_err(|error| error.message)
}

fn flag(name: &str, value: u32) -> String {
    format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{name}\", i32 {value}}}")
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let cases = [
        ("define void @f() safestack { ret void }", "the attribute `safestack`"),
        (r#"define void @f() "patchable-function-entry"="2" { ret void }"#, "`patchable-function-entry`"),
        (r#"define void @f() "target-features"="+avx,+retpoline-indirect-calls" { ret void }"#, "feature `+retpoline"),
        (r#"define void @f() "target-features"="+reserve-x19" { ret void }"#, "`+reserve-x19`"),
        ("define ptr @r() { ret ptr null }\n@f = ifunc void (), ptr @r", "`ifunc`"),
        (r#"@g = global i8 0, partition "p""#, "`partition`"),
        (&flag("kcfi", 1), "the module flag `kcfi`"),
        (&flag("override-stack-alignment", 8), "16 bytes"),
        (&flag("Objective-C Image Info Section", 1), "Objective-C"),
        ("declare void @g() \"dontcall-error\"=\"too long\"\ndefine void @f() { call void @g() ret void }", "too long"),
    ];
    for (text, words) in cases {
        assert!(verdict(text).is_err_and(|message| message.contains(words)), "{text}: {:?}", verdict(text));
    }
}

#[test]
fn what_is_off_or_only_declared_is_not_refused() {
    let cases = [
        "declare void @f() naked \"dontcall-error\"",
        r#"define void @f() "zero-call-used-regs"="skip" "patchable-function-entry"="0" "mine" { ret void }"#,
        r#"define void @f() "target-features"="-retpoline,+reserve-x18" { ret void }"#,
        &flag("kcfi", 0),
        &flag("override-stack-alignment", 16),
        &flag("some front end's own", 1),
    ];
    for text in cases {
        assert_eq!(verdict(text), Ok(()), "{text}");
    }
}

#[needs("/usr/share/doc/llvm-22-doc/html/_sources/LangRef.rst.txt")]
#[test]
fn every_attribute_of_the_language_reference_has_an_entry() {
    let reference = fs::read_to_string("/usr/share/doc/llvm-22-doc/html/_sources/LangRef.rst.txt").unwrap();
    let sections = [
        (Kind::ValueAttribute, "\n``zeroext``\n", "\nGarbage Collector Strategy Names\n"),
        (Kind::FunctionAttribute, "\nFunction Attributes\n", "\nCall Site Attributes\n"),
        (Kind::Entity, "\nGlobal Attributes\n", "\nOperand Bundles\n"),
    ];
    for (kind, start, end) in sections {
        let section = reference[reference.find(start).unwrap()..].split(end).next().unwrap();
        let terms = section.lines().filter_map(|line| line.strip_prefix("``"));
        let names: Vec<_> =
            terms.filter_map(|term| term.trim_matches('"').split(['`', '"', '(', '[', ' ']).next()).collect();
        let missing: Vec<_> = names.iter().filter(|name| treatment(kind, name).is_none()).collect();
        assert!(names.len() > 3 && missing.is_empty(), "{missing:?} of {names:?}");
    }
}

fn tables() -> String {
    let kinds = [
        (Kind::FunctionAttribute, "Function attributes"),
        (Kind::ValueAttribute, "Parameter attributes"),
        (Kind::Feature, "Target features"),
        (Kind::Entity, "Parts of a module"),
        (Kind::ModuleFlag, "Module flags"),
    ];
    let mut text = String::new();
    for (kind, title) in kinds {
        text += &format!("\n| {title} | Treatment |\n|---|---|\n");
        for entry in ENTRIES.iter().filter(|entry| entry.kind == kind) {
            let has_spaces = |name: &str| name == "module_asm" || name.starts_with(char::is_uppercase);
            let spelled = |name: &str| if has_spaces(name) { name.replace('_', " ") } else { name.into() };
            let names: Vec<_> = entry.names.split(' ').map(|name| format!("`{}`", spelled(name))).collect();
            let treatment = match entry.treatment {
                Treatment::Honoured => "Honoured".into(),
                Treatment::Harmless(why) => format!("Ignored. {why}."),
                Treatment::Refused(why) => format!("Refused: {why}."),
                Treatment::RefusedWhere(case) => format!("Refused if {}{}.", case[..1].to_lowercase(), &case[1..]),
            };
            text += &format!("| {} | {treatment} |\n", names.join(", "));
        }
    }
    text
}

/// `LANEC_BLESS=1` rewrites the page.
#[test]
fn the_manual_prints_the_table() {
    const MARK: &str = "<!-- From crates/lanec-expand/src/input/table.rs -->\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/support.md");
    let page = fs::read_to_string(path).unwrap().replace('\r', "");
    let wanted = format!("{}{MARK}{}", page.split_once(MARK).unwrap().0, tables());
    if std::env::var_os("LANEC_BLESS").is_some() {
        return fs::write(path, wanted).unwrap();
    }
    assert!(page == wanted, "docs/support.md is out of date; LANEC_BLESS=1 rewrites it");
}

//! Input past a limit is refused by the limit's name, on a small stack.

use lanec_ir::limits::{NESTING, VECTOR_LANES};

#[track_caller]
fn assert_past_limit(text: String) {
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(move || crate::read(&text).err());
    let error = thread.unwrap().join().unwrap().expect("a refusal");
    assert!(error.message.contains("limit of"), "{error}");
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inside, &close.repeat(depth)].concat()
}

#[test]
fn nesting() {
    let arrays = |depth| format!("@g = external global {}", nested("[1 x ", "i8", "]", depth));
    assert!(crate::read(&arrays(NESTING as usize)).is_ok());
    assert_past_limit(arrays(100_000));
    assert_past_limit(format!("@g = external global {}", nested("void (", "", ")*", 100_000)));
    assert_past_limit(format!("@g = global i64 {}", nested("add (i64 ", "1", ", i64 1)", 100_000)));
    let chain = |n: u32| format!("%t{n} = type {{ %t{} }}\n", n + 1);
    assert_past_limit((0..10_000).map(chain).collect::<String>() + "%t10000 = type {}");
    assert_past_limit("%t10000 = type {}\n".to_owned() + &(0..10_000).rev().map(chain).collect::<String>());
    assert!(crate::read(&format!("!0 = {}", nested("!{", "", "}", 100_000))).is_ok());
}

#[test]
fn sizes() {
    assert!(crate::read(&format!("@g = global <{VECTOR_LANES} x i8> splat (i8 1)")).is_ok());
    assert_past_limit(format!("@g = external global <{} x i8>", VECTOR_LANES + 1));
    assert_past_limit("@g = external global [4294967296 x [4294967296 x i64]]".into());
    assert_past_limit("@g = external global i8388608".into());
}

#[test]
fn short_forms_that_stand_for_much() {
    let mask = format!("shufflevector <1 x i8> undef, <1 x i8> undef, <{VECTOR_LANES} x i32> zeroinitializer\n");
    assert_past_limit(format!("define void @f() {{ {} ret void }}", mask.repeat(100)));
    assert_past_limit((0..1000).map(|n| format!("@g{n} = global i65535 -1\n")).collect());
    let doubling = |n: u32| format!("%t{} = type [0 x {{ %t{n}, %t{n} }}]\n", n + 1);
    assert_past_limit("%t0 = type i8\n".to_owned() + &(0..60).map(doubling).collect::<String>());
    let declarations: String = (0..1000).map(|n| format!("declare void @f{n}() #0\n")).collect();
    assert_past_limit(format!("{declarations} attributes #0 = {{ \"{}\" }}", "x".repeat(1 << 20)));
}

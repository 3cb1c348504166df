//! The plans of typical products, as `golden.txt` has them. `LANEC_BLESS=1` writes that file anew.

use crate::{planned, targets};
use lanec_ir::{Flags, Scalar, Value};
use lanec_matrix::{Extent, Factor, Gemm};
use lanec_target::Target;
use std::fmt::Write;

const FREE: &str = "reassoc contract";

/// The element or the extension to `i32`, the flags, and the rows, depth and columns.
const PRODUCTS: &[(&str, &str, [u32; 3])] = &[
    ("float", FREE, [3, 3, 3]),
    ("float", FREE, [4, 4, 4]),
    ("float", FREE, [8, 8, 8]),
    ("float", FREE, [5, 7, 13]),
    ("float", FREE, [23, 23, 23]),
    ("float", FREE, [32, 32, 32]),
    ("float", FREE, [9, 35, 56]),
    ("float", FREE, [64, 64, 1]),
    ("float", FREE, [1, 100, 1]),
    ("float", FREE, [256, 35, 101]),
    ("double", FREE, [64, 64, 64]),
    ("double", "", [12, 12, 12]),
    ("i16", "", [16, 16, 16]),
    ("sext i8", "", [64, 64, 64]),
    ("sext i16", "", [17, 33, 9]),
];

/// `c += a b`
fn product(element: &str, flags: &str, [rows, depth, columns]: [u32; 3]) -> String {
    let (extension, stored, sum) = match element.split_once(' ') {
        Some((extension, narrow)) => (extension, narrow, "i32"),
        None => ("", element, element),
    };
    let operand = |name: &str, count: u32| match extension {
        "" => format!("%{name}.wide = load <{count} x {sum}>, ptr %{name}"),
        _ => format!(
            "%{name}.narrow = load <{count} x {stored}>, ptr %{name}
             %{name}.wide = {extension} <{count} x {stored}> %{name}.narrow to <{count} x {sum}>"
        ),
    };
    let [left, right, result] =
        [rows * depth, depth * columns, rows * columns].map(|count| format!("<{count} x {sum}>"));
    format!(
        "define void @kernel(ptr noalias %a, ptr noalias %b, ptr noalias %c) {{
           {}
           {}
           %old = load {result}, ptr %c
           %product = call {flags} {result} @llvm.matrix.multiply({left} %a.wide, {right} %b.wide,
                                                                  i32 {rows}, i32 {depth}, i32 {columns})
           %sum = {} {flags} {result} %product, %old
           store {result} %sum, ptr %c
           ret void
         }}",
        operand("a", rows * depth),
        operand("b", depth * columns),
        if sum.starts_with('i') { "add" } else { "fadd" },
    )
}

/// Of column-major floats, with these sizes or with any.
fn blocked(target: &Target, sizes: Option<[i64; 3]>) -> Vec<String> {
    let any = Value::new(0);
    let [rows, depth, columns] = sizes.map_or([Extent::Given(any); 3], |sizes| sizes.map(Extent::Fixed));
    let element = Scalar::Float;
    let [a, b] = [rows, depth].map(|column_step| Factor {
        address: any,
        element,
        is_signed: true,
        row_step: Extent::Fixed(1),
        column_step,
    });
    let flags = Flags::REASSOC | Flags::CONTRACT;
    Gemm { element, flags, rows, columns, depth, a, b, c: any, c_column_step: rows, alpha: None, beta: None }
        .explain(target)
}

#[test]
fn plans_are_as_recorded() {
    let mut text = String::new();
    let mut record = |title: String, lines: &[String]| {
        writeln!(text, "{title}").unwrap();
        lines.iter().for_each(|line| writeln!(text, "  {line}").unwrap());
    };
    for (name, target) in targets() {
        for &(element, flags, shape @ [rows, depth, columns]) in PRODUCTS {
            let (_, explanations) = planned(&product(element, flags, shape), &target).unwrap();
            let title = format!("{name}: {rows}x{depth} by {depth}x{columns}, {element} {flags}");
            record(title.trim_end().to_owned(), &explanations[0].plan);
        }
        record(format!("{name}: blocked, 2048 a side"), &blocked(&target, Some([2048; 3])));
        record(format!("{name}: blocked, any size"), &blocked(&target, None));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plans/golden.txt");
    if std::env::var_os("LANEC_BLESS").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    let recorded = std::fs::read_to_string(path).unwrap();
    for (number, (recorded, now)) in (1..).zip(recorded.lines().zip(text.lines())) {
        assert_eq!(recorded, now, "line {number} of {path}; if the change is meant, run with LANEC_BLESS=1");
    }
    assert_eq!(recorded.lines().count(), text.lines().count());
}

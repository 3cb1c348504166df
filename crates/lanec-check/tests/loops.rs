//! Loops of the kinds that strength reduction and the regrouping of reductions rewrite, drawn at random.
//!
//! `LANEC_PROGRAMS` sets how many of each kind are tried.

use fastrand::Rng;
use lanec_check::{Platform, assert_correct, on_platforms};

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn check(platform: Platform, write: fn(&mut Rng) -> String) {
    for seed in 0..std::env::var("LANEC_PROGRAMS").map_or(40, |count| count.parse().unwrap()) {
        assert_correct(platform, &write(&mut Rng::with_seed(seed)));
    }
}

/// Reads several arrays by indices that are linear in a counter, and writes one.
fn walk(rng: &mut Rng) -> String {
    let (start, step, trips) = pick(rng, &[("0", 1, 5), ("3", 2, 4), ("%k", 1, 6), ("9", -1, 7), ("%k", 3, 1)]);
    let (ty, tested, lead) = (pick(rng, &["i32", "<4 x i32>", "<8 x i16>"]), pick(rng, &["%i", "%next"]), rng.bool());
    let distance = step * (trips - i64::from(tested == "%i"));
    let mut body = format!("%next = add i64 %i, {step}\n%sum0 = xor {ty} %carried, zeroinitializer\n");
    let mut address = |rng: &mut Rng, name: &str, base: &str| {
        let (counter, scale) = (pick(rng, &["%i", "%i", "%next"]), pick(rng, &["1", "1", "2", "3", "4", "%k"]));
        let (element, bias) =
            (pick(rng, &["i8", "i16", "i32", "i64", "[3 x i32]"]), pick(rng, &["0", "1", "9", "%k", "300"]));
        body += &format!(
            "%{name}.shifted = add i64 {counter}, {}\n%{name}.scaled = mul i64 %{name}.shifted, {scale}
            %{name}.index = add i64 %{name}.scaled, {bias}
            %{name} = getelementptr {element}, ptr {base}, i64 %{name}.index\n",
            rng.u8(..3)
        );
    };
    let reads = pick(rng, &[1, 2, 3, 5, 14]);
    for read in 0..reads {
        let base = pick(rng, &["%a", "%b"]);
        address(rng, &format!("from{read}"), base);
    }
    address(rng, "to", "%out");
    for read in 0..reads {
        body += &format!(
            "%x{read} = load {ty}, ptr %from{read}, align 1\n%sum{} = add {ty} %sum{read}, %x{read}\n",
            read + 1
        );
    }
    let (store, last) = (format!("store {ty} %sum{reads}, ptr %to, align 1"), pick(rng, &["%i", "%next", "0", "0"]));
    let predicate = if step > 0 { pick(rng, &["ne", "slt", "ult"]) } else { "ne" };
    let leave = |stay: &str| match lead {
        true => format!("%test = icmp eq i64 {tested}, %end\nbr i1 %test, label %exit, label %{stay}"),
        false => format!("%test = icmp {predicate} i64 {tested}, %end\nbr i1 %test, label %{stay}, label %exit"),
    };
    let ending = match rng.u8(..3) {
        0 => format!("{store}\nbr label %latch\nlatch:\n{}", leave("loop")),
        1 => format!("{}\nlatch:\n{store}\nbr label %loop", leave("latch")),
        _ => format!(
            "%odd = trunc i64 %k to i1\nbr i1 %odd, label %write, label %latch\nwrite:\n{store}\nbr label %latch\nlatch:\n{}",
            leave("loop")
        ),
    };
    format!(
        "; data: int k=0..5
        define {ty} @walk(ptr %out, ptr %a, ptr %b, ptr %count, i64 %k) {{
        entry:
          %end = add i64 {start}, {distance}
          br label %loop
        loop:
          %i = phi i64 [{start}, %entry], [%next, %latch]
          %carried = phi {ty} [zeroinitializer, %entry], [%sum{reads}, %latch]
          {body}{ending}
        exit:
          store i64 {last}, ptr %count
          ret {ty} %sum{reads}
        }}"
    )
}

/// The term that one accumulator takes in, as `%term{name}`.
fn term(kind: u8, name: &str, narrow: &str, wide: &str, [first, second]: [&str; 2], constant: &str) -> String {
    let widened =
        format!("%wx{name} = {first} {narrow} %x{name} to {wide}\n%wy{name} = {second} {narrow} %y{name} to {wide}\n");
    let truth = format!("{} x i1>", narrow.split(" x ").next().unwrap());
    widened
        + &match kind {
            0 => format!("%term{name} = {first} {narrow} %x{name} to {wide}\n"),
            1 => format!("%term{name} = mul {wide} %wx{name}, %wy{name}\n"),
            2 => format!("%term{name} = mul {wide} %wx{name}, {constant}\n"),
            3 => format!(
                "%d{name} = sub {wide} %wx{name}, %wy{name}\n%term{name} = call {wide} @llvm.abs({wide} %d{name}, i1 false)\n"
            ),
            4 => format!(
                "%c{name} = icmp ult {narrow} %x{name}, %y{name}\n%term{name} = {first} {truth} %c{name} to {wide}\n"
            ),
            5 => format!("%d{name} = sub {wide} %wx{name}, %wy{name}\n%term{name} = mul {wide} %d{name}, %d{name}\n"),
            6 => format!("%d{name} = add {wide} %wx{name}, {constant}\n%term{name} = mul {wide} %d{name}, %wy{name}\n"),
            _ => format!("%term{name} = xor {wide} %wx{name}, %wy{name}\n"),
        }
}

/// A vectorised reduction with several accumulators, now and then with a gap that forbids packing them.
fn reduction(rng: &mut Rng) -> String {
    let (from, to) = pick(rng, &[(8, 16), (8, 32), (8, 32), (8, 64), (16, 32), (16, 64), (32, 64)]);
    let (lanes, columns, rows) = (pick(rng, &[2, 4, 8, 16]), pick(rng, &[1, 2, 3, 4, 4]), rng.usize(1..3));
    let (narrow, wide) = (format!("<{lanes} x i{from}>"), format!("<{lanes} x i{to}>"));
    let (op, kind) = (pick(rng, &["add", "add", "add", "add", "xor", "and", "smin", "umax"]), rng.u8(..8));
    let extensions = pick(rng, &[["zext", "zext"], ["sext", "sext"], ["zext", "sext"]]);
    let constant = format!("splat (i{to} {})", pick(rng, &[3, 127, 128, 255, -128, -129, 32767, -32768]));
    let spacing = lanes * from / 8 + usize::from(rng.u8(..6) == 0);
    let step = |left: &str, right: &str| match op {
        "smin" | "umax" => format!("call {wide} @llvm.{op}({wide} {left}, {wide} {right})"),
        _ => format!("{op} {wide} {left}, {right}"),
    };
    let (mut phis, mut body, mut exit) = (String::new(), String::new(), String::new());
    for column in 0..columns {
        let start = pick(rng, &["zeroinitializer", &constant]);
        phis += &format!("%sum{column}.0 = phi {wide} [{start}, %entry], [%sum{column}.{rows}, %loop]\n");
    }
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        let (name, offset) = (format!("{column}.{row}"), (row * columns + column) * spacing);
        for side in ["x", "y"] {
            body += &format!("%p{side}{name} = getelementptr i8, ptr %p{side}, i64 {offset}\n");
            body += &format!("%{side}{name} = load {narrow}, ptr %p{side}{name}, align 1\n");
        }
        body += &term(kind, &name, &narrow, &wide, extensions, &constant);
        body += &format!("%sum{column}.{} = {}\n", row + 1, step(&format!("%sum{name}"), &format!("%term{name}")));
    }
    let mut total = format!("%sum0.{rows}");
    for column in 1..columns {
        exit += &format!("%total{column} = {}\n", step(&total, &format!("%sum{column}.{rows}")));
        total = format!("%total{column}");
    }
    if rng.u8(..6) == 0 {
        exit += &format!("store {wide} %sum0.{rows}, ptr %a, align 1\n");
    }
    let stride = rows * columns * spacing;
    format!(
        "; data: int
        define i{to} @reduce(ptr %a, ptr %b) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          {phis}%px = getelementptr i8, ptr %a, i64 %i
          %py = getelementptr i8, ptr %b, i64 %i
          {body}%next = add i64 %i, {stride}
          %done = icmp eq i64 %next, {}
          br i1 %done, label %exit, label %loop
        exit:
          {exit}%result = call i{to} @llvm.vector.reduce.{op}({wide} {total})
          ret i{to} %result
        }}",
        3 * stride
    )
}

on_platforms! {
    fn walks_reach_the_same_elements(platform in avx2 neon) { check(platform, walk) }
    fn reductions_have_the_same_totals(platform in avx2 avx512 neon neoverse) { check(platform, reduction) }
}

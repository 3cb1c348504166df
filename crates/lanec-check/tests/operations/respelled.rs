//! What lanec compiles and the interpreter can't run. The interpreter runs another spelling of the same function.

use lanec_check::{Case, Compiler, Platform};

/// Both bodies read `%in` and write `%out`.
fn check(platform: Platform, body: &str, declarations: &str, respelled: &str) {
    let kernel =
        |body: &str| format!("define void @kernel(ptr %out, ptr %in) {{\n{}\nret void\n}}\n", body.replace("; ", "\n"));
    let object = Compiler::Lanec.object(platform, &(kernel(body) + declarations)).unwrap();
    Case::new(&kernel(respelled))
        .unwrap()
        .run_objects(platform, &[object])
        .unwrap_or_else(|failure| panic!("{body}: {failure}"));
}

fn check_pair(platform: Platform, name: &str, operand: &str, [first, second]: [&str; 2]) {
    let type_of = |constant: &str| constant[..=constant.find('>').unwrap()].to_string();
    let (ty, pair) = (type_of(operand), format!("{{{}, {}}}", type_of(first), type_of(second)));
    let body = format!(
        "store volatile {operand}, ptr %out; %a = load volatile {ty}, ptr %out; %r = call {pair} @llvm.{name}({ty} %a); store {pair} %r, ptr %out"
    );
    check(
        platform,
        &body,
        &format!("declare {pair} @llvm.{name}({ty})"),
        &format!("store {pair} {{{first}, {second}}}, ptr %out"),
    );
}

/// `wide` makes `%r` from the `i128` `%x`, and `words` makes its halves `%low` and `%high`. Both have `%a` and `%b`,
/// the halves of `%x`.
fn check_wide(platform: Platform, wide: &str, words: &str) {
    let halves = "%a = load i64, ptr %in; %in8 = getelementptr i8, ptr %in, i64 8; %b = load i64, ptr %in8";
    let stores = "store i64 %low, ptr %out; %out8 = getelementptr i8, ptr %out, i64 8; store i64 %high, ptr %out8";
    let body = format!("{halves}; %x = load i128, ptr %in, align 8; {wide}; store i128 %r, ptr %out, align 8");
    check(platform, &body, "", &format!("{halves}; {words}; {stores}"));
}

/// The upper half of `%a * %b` as `%high`, from products of 32 bits. `shift` makes it signed or unsigned.
fn long_multiplication(shift: &str) -> String {
    let split = |name| format!("%{name}0 = and i64 %{name}, 4294967295; %{name}1 = {shift} i64 %{name}, 32");
    let products = "%p = mul i64 %a0, %b0; %q = mul i64 %a1, %b0; %s = mul i64 %a0, %b1; %t = mul i64 %a1, %b1";
    let middle =
        format!("%c = lshr i64 %p, 32; %m = add i64 %q, %c; {}; %n = add i64 %s, %m0; {}", split("m"), split("n"));
    let high = "%u = add i64 %t, %m1; %high = add i64 %u, %n1";
    format!("{}; {}; {products}; {middle}; {high}; %low = mul i64 %a, %b", split("a"), split("b"))
}

lanec_check::on_platforms! {
    fn intrinsics_with_two_results(platform in avx2 neon) {
        let floats = |lanes: [&str; 4]| format!("<4 x float> <float {}>", lanes.join(", float "));
        let infinity = "0xFFF0000000000000";
        let [fractions, wholes] = [floats(["0.5", "-0.25", "-0.0", "-0.0"]), floats(["2.0", "-0.0", "-7.0", infinity])];
        check_pair(platform, "modf.v4f32", &floats(["2.5", "-0.25", "-7.0", infinity]), [&fractions, &wholes]);
        let (fractions, exponents) = (floats(["0.625", "-0.5", "0.0", "0.5"]), "<4 x i32> <i32 2, i32 -1, i32 0, i32 11>");
        check_pair(platform, "frexp.v4f32.v4i32", &floats(["2.5", "-0.25", "0.0", "1024.0"]), [&fractions, exponents]);
        let zeros = floats(["0.0", "-0.0", "0.0", "0.0"]);
        check_pair(platform, "sincos.v4f32", &zeros, [&zeros, &floats(["1.0"; 4])]);
    }

    fn integers_over_64_bits(platform in avx2 neon) {
        let check = |wide: &str, words: &str| check_wide(platform, wide, words);
        check("%r = shl i128 %x, 67", "%low = add i64 0, 0; %high = shl i64 %a, 3");
        check("%r = ashr i128 %x, 13", "%low = call i64 @llvm.fshr.i64(i64 %b, i64 %a, i64 13); %high = ashr i64 %b, 13");
        check(
            "%t = trunc i128 %x to i100; %r = sext i100 %t to i128",
            "%low = add i64 %a, 0; %t = shl i64 %b, 28; %high = ashr i64 %t, 28",
        );
        check(
            "%y = sext i64 %a to i128; %z = or i128 %x, %y; %e = icmp eq i128 %z, %y; %r = zext i1 %e to i128",
            "%s = ashr i64 %a, 63; %z = or i64 %b, %s; %e = icmp eq i64 %z, %s; %low = zext i1 %e to i64; %high = add i64 0, 0",
        );
        for (cast, shift) in [("zext", "lshr"), ("sext", "ashr")] {
            let factors = format!("%y = {cast} i64 %a to i128; %z = {cast} i64 %b to i128");
            check(&format!("{factors}; %r = mul i128 %y, %z"), &long_multiplication(shift));
        }
    }
}

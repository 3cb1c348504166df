//! Each fault gets a message that names it, at its place.

/// `^` marks where the error must point.
#[track_caller]
fn assert_refused(marked: &str, words: &str) {
    let error = crate::read(&marked.replace('^', "")).err().unwrap_or_else(|| panic!("this is accepted: {marked}"));
    assert!(error.message.contains(words), "{marked}: {error}");
    assert_eq!(Some(error.at.0 as usize), marked.find('^'), "{marked}: {error}");
}

#[track_caller]
fn assert_bodies_refused(cases: &[(&str, &str)]) {
    for (body, words) in cases {
        assert_refused(&format!("define void @f(i32 %i, <4 x float> %v, ptr %p) {{\n{body}\nret void\n}}"), words);
    }
}

#[test]
fn faults_of_a_module() {
    let cases = [
        ("^int main() {}", "expected a function, a global or another top-level item, found 'int'"),
        ("@g = global ^\u{a0}i32 0", "found the character U+00A0"),
        ("@g = global i32 0\n^@g = global i32 1", "'@g' is defined twice"),
        ("@g = global ptr ^@h", "'@h' is never declared"),
        ("@g = global ^%t undef", "the type '%t' is never defined"),
        ("%t = type { ^%t }", "contains itself"),
        ("%t = type {}\n^%t = type {}", "defined twice"),
        ("@g = global [2 x i8] ^c\"abc\"", "has type '[3 x i8]'"),
        ("@g = global [2 x i8] c^\"ab", "never ends"),
        ("@g = global <2 x i8> ^<i8 1>", "has 1 lanes, but its type has 2"),
        ("@g = global float ^0x3FB999999999999A", "the nearest is 0x3FB99999A0000000"),
        ("@g = global float ^1.0e50", "outside the range of 'float'"),
        ("@g = global half ^1.0e-20", "outside the range of 'half'"),
        ("@g = global float ^f0x3C00", "expected a value of type 'float'"),
        ("@g = global float ^-nan", "expected a value of type 'float'"),
        ("define void @f(ptr %p) { ^fence monotonic ret void }", "an ordering that acquires or releases"),
        ("define void @f(ptr %p) { ^store atomic i3 0, ptr %p release, align 1 ret void }", "power of two bytes"),
        ("define void @f(ptr %p) { ^%r = atomicrmw fadd ptr %p, i32 1 monotonic ret void }", "suits the operation"),
        ("define void @f() { ^invoke void @f() to label %a unwind label %a a: ret void }", "unwind to a landing pad"),
        ("define void @f() { ^br label %a a: %e = landingpad i32 cleanup ret void }", "only unwinding"),
        (
            "define i8 @f() { %r = invoke i8 @f() to label %a unwind label %b a: ret i8 0 b: landingpad i8 cleanup ^ret i8 %r }",
            "no value where its call has unwound",
        ),
        ("@g = global float ^1", "expected a value of type 'float'"),
        ("@g = global i8 0, align ^3", "power of two"),
        ("@g = global i8 0, !dbg ^!3", "'!3' is never defined"),
        ("!0 = !^{ i32 1", "never closed"),
        ("^@a = alias i8, ptr @a", "circular"),
        ("define void ^@llvm.trap() { ret void }", "can't be defined"),
        ("define i32 @f() { ^ret i64 0 }", "returns 'i64', but the function returns 'i32'"),
        ("define void @f() { ret void ^", "found the end of the file"),
    ];
    cases.iter().for_each(|(text, words)| assert_refused(text, words));
}

#[test]
fn faults_of_syntax_and_names() {
    assert_bodies_refused(&[
        ("%x = ^addd i32 %i, 1", "expected an instruction, found 'addd'"),
        ("%x = add i32 %i ^1", "expected ','"),
        ("%x = add i32 ^%j, 1", "'%j' is never defined"),
        ("%x = add i64 ^%i, 1", "'%i' has type 'i32', but 'i64' is expected"),
        ("^%i = add i32 1, 1", "'%i' is defined twice"),
        ("%5 = add i32 1, 1\n^%2 = add i32 1, 1", "numbers must rise"),
        ("^%x = store i32 %i, ptr %p", "no result"),
        ("%x = add i32 1, 1\n^next:", "no terminator"),
        ("br label ^%i", "not a block"),
        ("%x = icmp ^olt i32 %i, 1", "a comparison"),
        ("%x = shufflevector <4 x float> %v, <4 x float> %v, ^<1 x i64> <i64 0>", "vector of i32"),
    ]);
}

#[test]
fn faults_of_types_and_flow() {
    assert_bodies_refused(&[
        ("^%x = add <4 x float> %v, %v", "'add' needs integers"),
        ("^%x = zext i32 %i to i8", "a wider result"),
        ("^%x = bitcast <4 x float> %v to i64", "types of one size"),
        ("^%x = shufflevector <4 x float> %v, <4 x float> %v, <1 x i32> <i32 8>", "names lane 8"),
        ("^%x = getelementptr { i8 }, ptr %p, i64 0, i32 1", "no field 1"),
        ("^%x = add i32 %y, 1\n%y = add i32 %i, 1", "'%y' is not defined on every path"),
        ("br i1 true, label %a, label %b\na: %x = add i32 1, 1\nbr label %b\nb: ^%y = add i32 %x, 1", "every path"),
        ("br i1 true, label %a, label %b\na: br label %b\nb: ^%y = phi i32 [1, %a]", "one entry for each edge"),
        ("top: ^br label %top", "entry block"),
        ("^switch i32 %i, label %a [i32 1, label %a i32 1, label %a]\na:", "same case twice"),
    ]);
}

#[test]
fn faults_of_matrix_calls() {
    let call = |name, args| format!("^%x = call <4 x float> @llvm.matrix.{name}({args})");
    assert_bodies_refused(&[
        (&call("transpose", "<4 x float> %v, i32 3, i32 2"), "the operand has 4 elements, which is not 3 x 2"),
        (&call("transpose", "<4 x float> %v, i32 0, i32 0"), "not 0 x 0"),
        (&call("transpose", "<4 x float> %v, i32 %i, i32 2"), "argument 2 must be a constant"),
        (&call("transpose", "<4 x i32> undef, i32 2, i32 2"), "of the result's type"),
        (&call("multiply", "<4 x float> %v, <4 x float> %v, i32 1, i32 4, i32 1"), "the result has 4 elements"),
        (&call("multiply", "<4 x float> %v, <4 x double> undef, i32 2, i32 2, i32 2"), "element"),
        (&call("column.major.load", "ptr %p, i64 1, i1 false, i32 2, i32 2"), "the stride, 1, is less than"),
        (&call("column.major.load", "i32 %i, i64 2, i1 false, i32 2, i32 2"), "a pointer"),
    ]);
}

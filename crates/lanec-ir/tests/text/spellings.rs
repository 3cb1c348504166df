//! What other LLVM versions, and people, write.

use crate::reprint;

#[track_caller]
fn assert_alike(other: &str, usual: &str) {
    assert_eq!(reprint(other), reprint(usual));
}

fn function(body: &str) -> String {
    format!("define void @f(ptr %p, <4 x float> %v, <4 x i1> %m) {{\n{body}\nret void\n}}")
}

#[test]
fn typed_pointers() {
    assert_alike(
        "%list = type { i32, %list* }
         @g = global i8* bitcast (void (%list*, i32 (i8*)**)* @f to i8*)
         define void @f(%list* byval %l, i32 (i8*)** %slot) {
           %callee = load i32 (i8*)*, i32 (i8*)** %slot, align 0
           %n = call i32 %callee(i8* null)
           %q = getelementptr %list, %list* %l, <2 x i64> zeroinitializer, i32 1
           store <2 x %list**> %q, <2 x %list**> addrspace(1)* undef
           ret void
         }",
        "%list = type { i32, ptr }
         @g = global ptr @f
         define void @f(ptr byval(%list) %l, ptr %slot) {
           %callee = load ptr, ptr %slot
           %n = call i32 %callee(ptr null)
           %q = getelementptr %list, ptr %l, <2 x i64> zeroinitializer, i32 1
           store <2 x ptr> %q, ptr addrspace(1) undef
           ret void
         }",
    );
}

#[test]
fn types_used_before_their_definition() {
    let (inner, outer, user) =
        ("%inner = type { i8 }\n", "%outer = type { %inner }\n", "@g = external global %outer\n");
    assert_alike(&[user, outer, inner].concat(), &[inner, outer, user].concat());
}

#[test]
fn names_of_intrinsics() {
    let pairs = [
        ("call <4 x float> @llvm.matrix.transpose#(<4 x float> %v, i32 2, i32 2)", ["", ".v4f32.v4f32", ".v9f64"]),
        (
            "call <4 x float> @llvm.matrix.column.major.load#(ptr %p, i64 2, i1 0, i32 2, i32 2)",
            [".v4f32.i64", ".v4f32.p0f32", ""],
        ),
        (
            "call float @llvm.#fadd.v4f32(float 0.0, <4 x float> %v)",
            ["vector.reduce.", "experimental.vector.reduce.v2.", "vector.reduce."],
        ),
        (
            "call <4 x float> @llvm.#.v4f32(<4 x float> %v)",
            ["vector.reverse", "experimental.vector.reverse", "vector.reverse"],
        ),
    ];
    for (call, spellings) in pairs {
        let [usual, first, second] = spellings.map(|spelling| function(&call.replace('#', spelling)));
        assert_alike(&first, &usual);
        assert_alike(&second, &usual);
    }
}

#[test]
fn splices_from_either_side() {
    let splice = |name, first, offset| {
        function(&format!(
            "call <4 x float> @llvm.vector.{name}.v4f32(<4 x float> {first}, <4 x float> %v, i32 {offset})"
        ))
    };
    assert_alike(&splice("splice.left", "undef", 1), &splice("splice", "undef", 1));
    assert_alike(&splice("splice.right", "undef", 4), &splice("splice", "undef", -4));
    assert_alike(&splice("splice.right", "undef", 0), &splice("splice", "%v", 0));
}

#[test]
fn alignment_as_an_argument() {
    assert_alike(
        &function("call void @llvm.memcpy.p0i8.p0i8.i64(i8* %p, i8* %p, i64 8, i32 4, i1 false)"),
        &function("call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 4 %p, i64 8, i1 false)"),
    );
    let old = "call void @llvm.masked.store.v4f32.p0(<4 x float> %v, ptr %p, i32 16, <4 x i1> %m)";
    let module = crate::read(&function(old)).unwrap();
    let body = module.functions[0].body.as_ref().unwrap();
    let store = &body[body.blocks[0].insts[0]];
    assert_eq!((store.args.len(), store.argument_align(1)), (3, Some(16)));
    assert!(lanec_ir::print(&module).contains(old));
}

#[test]
fn debug_intrinsics_become_records() {
    assert_alike(
        &(function("call void @llvm.dbg.value(metadata ptr %p, i64 0, metadata !0, metadata !0), !dbg !0")
            + "!0 = !{}"),
        &(function("#dbg_value(ptr %p, !0, !0, !0)") + "!0 = !{}"),
    );
}

#[test]
fn numbers() {
    let pairs = [
        ("i8 255", "i8 -1"),
        ("i16 u0x8000", "i16 -32768"),
        ("i64 18446744073709551615", "i64 -1"),
        ("i1 1", "i1 true"),
        ("half 1.0", "half 0xH3C00"),
        ("float +1.", "float 0x3FF0000000000000"),
        ("float 0x36A0000000000000", "float 1.401298464324817e-45"),
        ("<2 x i8> <i8 0, i8 0>", "<2 x i8> zeroinitializer"),
    ];
    for (other, usual) in pairs {
        assert_alike(&format!("@g = global {other}"), &format!("@g = global {usual}"));
    }
}

#[test]
fn numbered_values_may_skip_numbers() {
    assert_alike(
        "define i8 @f(i8) {\n br label %7\n7:\n %9 = add i8 %0, 1\n add i8 %9, 1\n ret i8 %10\n}",
        "define i8 @f(i8 %0) {\n br label %2\n2:\n %3 = add i8 %0, 1\n %4 = add i8 %3, 1\n ret i8 %4\n}",
    );
}

#[test]
fn floats_as_llvm_23_writes_them() {
    let pairs = [
        ("float 1.000000e-01", "float 0x3FB99999A0000000"),
        ("float f0x3DCCCCCD", "float 0x3FB99999A0000000"),
        ("float 1.401300e-45", "float 0x36A0000000000000"),
        ("float -0.0", "float 0x8000000000000000"),
        ("float -0x1.8p+1", "float -3.0"),
        ("float +inf", "float 0x7FF0000000000000"),
        ("float -qnan", "float 0xFFF8000000000000"),
        ("float +nan(0x1)", "float 0x7FF8000020000000"),
        ("double +snan(0x1)", "double 0x7FF0000000000001"),
        ("double f0x3FB999999999999A", "double 0.1"),
        ("half 1.000000e-01", "half 0xH2E66"),
        ("bfloat 3.000000e-01", "bfloat 0xR3E9A"),
        ("bfloat f0x3E9A", "bfloat 0xR3E9A"),
        ("x86_fp80 1.0", "x86_fp80 0xK3FFF8000000000000000"),
        ("fp128 -inf", "fp128 0xL0000000000000000FFFF000000000000"),
        ("fp128 f0x3FFF0000000000000000000000000001", "fp128 0xL00000000000000013FFF000000000000"),
        ("<2 x float> <float +inf, float f0x00000000>", "<2 x float> <float 0x7FF0000000000000, float 0.0>"),
    ];
    for (new, old) in pairs {
        assert_alike(&format!("@g = global {new}"), &format!("@g = global {old}"));
    }
}

#[test]
fn a_short_wide_float_fills_its_first_word_first() {
    let pairs = [
        ("fp128 0xL1", "fp128 0xL00000000000000000000000000000001"),
        ("fp128 0xL3FFF000000000000", "fp128 0xL3FFF0000000000000000000000000000"),
        ("fp128 0xL00000000000000013FFF", "fp128 0xL00000000000000010000000000003FFF"),
        ("x86_fp80 0xK3FFF8", "x86_fp80 0xK3FFF0000000000000008"),
    ];
    for (short, full) in pairs {
        assert_eq!(reprint(&format!("@g = global {short}")), format!("@g = global {full}\n"));
    }
}

#[test]
fn other_spellings_of_llvm_23() {
    assert_alike(
        &function("%b = load b64, ptr %p\n%q = bitcast b64 %b to ptr\n%c = bitcast ptr %q to b64"),
        &function("%b = load i64, ptr %p\n%q = inttoptr i64 %b to ptr\n%c = ptrtoint ptr %q to i64"),
    );
    assert_alike("module asm(target_features: \"+avx\")\n \"a\"\n \"b\"", "module asm \"a\"\nmodule asm \"b\"");
    let kept = reprint(
        "define float @f(i32 %x) flatten prefalign(16) {\n%r = uitofp fast nneg i32 %x to float\nret float %r\n}",
    );
    assert!(kept.contains("prefalign(16)") && kept.contains("uitofp fast nneg") && kept.contains("flatten"), "{kept}");
}

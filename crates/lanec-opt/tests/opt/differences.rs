//! One test for each difference from LLVM in `docs/opt.md`, and for the limits.

use crate::meaning::run_all;
use crate::{forced, lower, read};
use lanec_opt::Options;

/// Lowers the text, and checks that it still does the same.
#[track_caller]
fn lowered(text: &str, options: &Options) -> String {
    let after = lower(text, options);
    assert!(run_all(text, options) == run_all(&after, options), "the results differ\n{after}");
    after
}

/// A product of two loaded matrices of floats, with room for more instructions before the store.
fn chain([rows, depth, columns]: [u32; 3], align: u32, between: &str) -> String {
    let [a, b, c] = [rows * depth, depth * columns, rows * columns].map(|lanes| format!("<{lanes} x float>"));
    format!(
        "define void @f(ptr %a, ptr %b, ptr noalias %c) {{
           %x = load {a}, ptr %a, align {align}
           %y = load {b}, ptr %b, align {align}
           %z = call {c} @llvm.matrix.multiply({a} %x, {b} %y, i32 {rows}, i32 {depth}, i32 {columns})
           {between}
           store {c} %z, ptr %c, align {align}
           ret void
         }}"
    )
}

#[test]
fn an_overwritten_input_is_not_read_again() {
    assert!(lowered(&chain([2, 2, 2], 4, ""), &forced(2, true)).contains("inner.header"));
    let overwritten = chain([2, 2, 2], 4, "store float 9.0, ptr %a");
    assert!(!lowered(&overwritten, &forced(2, true)).contains("inner.header"));
}

#[test]
fn loops_store_where_the_store_was() {
    let reads_old_result = chain(
        [2, 2, 2],
        4,
        "%old = load float, ptr %c\n %far = getelementptr float, ptr %c, i64 9\n store float %old, ptr %far",
    );
    assert!(lowered(&reads_old_result, &forced(2, true)).contains("inner.header"));
}

#[test]
fn volatile_accesses_are_made_once() {
    for (plain, volatile) in [("%x = load", "%x = load volatile"), ("store", "store volatile")] {
        let text = chain([4, 4, 4], 4, "").replace(plain, volatile);
        assert_eq!(lowered(&text, &forced(2, true)).matches("volatile").count(), 4);
    }
}

#[test]
fn tile_loops_keep_a_negative_zero() {
    let text = chain([2, 2, 2], 4, "").replace(
        "%x = load",
        "store <4 x float> splat (float -0.0), ptr %a\n store <4 x float> splat (float 1.0), ptr %b\n %x = load",
    );
    assert!(lowered(&text, &forced(2, true)).contains("inner.header"));
}

#[test]
fn tiles_claim_only_the_alignment_that_they_have() {
    for options in [forced(2, false), forced(2, true), forced(3, false)] {
        // The interpreter refuses a misaligned access.
        lowered(&chain([6, 4, 6], 64, ""), &options);
        lowered(&chain([6, 4, 6], 64, "").replace("ptr %c, align", "ptr %a, align"), &options);
    }
}

#[test]
fn an_inner_dimension_that_no_tile_divides_gets_no_loops() {
    assert!(!lowered(&chain([8, 6, 8], 4, ""), &forced(4, true)).contains("inner.header"));
}

#[test]
fn the_copy_of_an_operand_is_allocated_outside_loops() {
    let text = chain([2, 2, 2], 4, "").replace("noalias ", "").replace("%x =", "br label %top\ntop:\n %x =");
    let after =
        lowered(&text.replace("ret void", "br i1 false, label %top, label %end\nend:\n ret void"), &forced(2, false));
    assert!(after.rfind("alloca").unwrap() < after.find("top:").unwrap(), "{after}");
}

#[test]
fn an_operand_stays_alive_until_the_store() {
    let text = "define void @f(ptr %a, ptr %c) {
          %slot = alloca <4 x float>
          call void @llvm.lifetime.start.p0(i64 -1, ptr %slot)
          call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %a, i64 16, i1 false)
          %x = load <4 x float>, ptr %slot
          call void @llvm.lifetime.end.p0(i64 -1, ptr %slot)
          %z = call <4 x float> @llvm.matrix.multiply(<4 x float> %x, <4 x float> %x, i32 2, i32 2, i32 2)
          store <4 x float> %z, ptr %c
          ret void
        }";
    let after = lowered(text, &forced(1, false));
    assert!(after.rfind("store").unwrap() < after.find("call void @llvm.lifetime.end").unwrap(), "{after}");
}

#[test]
fn transposes_of_different_shapes_stay_apart() {
    let transpose = |name, from, rows| {
        format!(
            "%{name} = call <6 x float> @llvm.matrix.transpose(<6 x float> %{from}, i32 {rows}, i32 {})\n",
            6 / rows
        )
    };
    let multiply = |a, b| {
        format!(
            "%p = call <9 x float> @llvm.matrix.multiply(<6 x float> %{a}, <6 x float> %{b}, i32 3, i32 2, i32 3)\n store <9 x float> %p, ptr %out\n"
        )
    };
    let bodies = [
        transpose("t", "a", 2) + &transpose("r", "t", 2),
        transpose("t", "a", 2) + &transpose("u", "b", 3) + "%r = fadd <6 x float> %t, %u",
        transpose("t", "a", 3) + &transpose("r", "b", 2) + &multiply("t", "r"),
        transpose("r", "b", 2) + &multiply("a", "r"),
    ];
    for body in bodies {
        let text = format!(
            "define <6 x float> @f(<6 x float> %a, <6 x float> %b, ptr %out) {{\n{body}\n ret <6 x float> %r\n}}"
        );
        lowered(&text, &Options::default());
        lowered(&text, &Options { row_major: true, ..Options::default() });
    }
}

#[test]
fn a_dot_product_loads_its_row_as_the_intrinsic_did() {
    let text = "define <1 x float> @f(ptr %p, <4 x float> %b) {
          %q = getelementptr float, ptr %p, i64 1
          %a = call <4 x float> @llvm.matrix.column.major.load(ptr %q, i64 1, i1 true, i32 1, i32 4)
          store float 9.0, ptr %q
          %c = call reassoc <1 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %b, i32 1, i32 4, i32 1)
          ret <1 x float> %c
        }";
    let after = lowered(text, &Options::default());
    assert!(after.contains("load volatile <4 x float>, ptr %q, align 4"), "{after}");
    assert!(after.contains("@llvm.vector.reduce.fadd.v4f32(float -0.000000e+00"), "{after}");
}

#[test]
fn a_narrow_stride_does_not_overflow() {
    for stride in ["%s", "100"] {
        let text = format!(
            "define <8 x float> @f(ptr %p, i8 %s) {{
               %a = call <8 x float> @llvm.matrix.column.major.load(ptr %p, i8 {stride}, i1 false, i32 2, i32 4)
               ret <8 x float> %a
             }}"
        );
        lowered(&text, &Options::default());
    }
}

#[test]
fn packed_vectors_are_loaded_whole() {
    let text = "define void @f(ptr %p, <2 x float> %unused) {
          %a = load <8 x i1>, ptr %p
          %t = call <8 x i1> @llvm.matrix.transpose(<8 x i1> %a, i32 2, i32 4)
          store <8 x i1> %t, ptr %p
          ret void
        }";
    let after = lowered(text, &Options::default());
    assert!(after.contains("load <8 x i1>") && after.contains("store <8 x i1>"), "{after}");
}

#[test]
fn a_huge_output_is_refused_but_loops_are_short() {
    let text = chain([512; 3], 4, "");
    let error = lanec_opt::lower(&mut read(&text), &Options::default()).unwrap_err();
    assert!(error.message.contains("limit of 2000000 instructions"), "{error}");
    assert!(lower(&text, &forced(4, true)).lines().count() < 1000);
}

#[test]
fn sinking_through_shared_sums_stays_linear() {
    let sums: String =
        (0..60).map(|level| format!("%v{} = fadd <4 x float> %v{level}, %v{level}\n", level + 1)).collect();
    let text = format!(
        "define <4 x float> @f(<4 x float> %v0) {{
           {sums} %t = call <4 x float> @llvm.matrix.transpose(<4 x float> %v60, i32 2, i32 2)
           ret <4 x float> %t
         }}"
    );
    assert!(lowered(&text, &Options::default()).lines().count() < 10_000);
}

#[test]
fn conflicting_shapes_are_refused_on_request() {
    let text = "define <6 x float> @f(<6 x float> %a) {
          %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 2, i32 3)
          %u = call <6 x float> @llvm.matrix.transpose(<6 x float> %t, i32 2, i32 3)
          ret <6 x float> %u
        }";
    let error = lanec_opt::lower(&mut read(text), &Options { verify_shapes: true, ..Options::default() }).unwrap_err();
    assert_eq!(error.message, "Conflicting shapes (3x2 vs 2x3) for %t");
    assert!(text[error.at.0 as usize..].starts_with("%t = call"));
}

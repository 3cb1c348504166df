//! What x86 code looks like where its speed depends on that.

use lanec_check::{Platform, assembly};

fn multiply(element: &str, suffix: &str, [m, n, k]: [u32; 3]) -> String {
    let [a, b, c] = [m * k, k * n, m * n].map(|lanes| format!("<{lanes} x {element}>"));
    let name = format!("llvm.matrix.multiply.v{}{suffix}.v{}{suffix}.v{}{suffix}", m * n, m * k, k * n);
    format!(
        "define void @f(ptr noalias %out, ptr noalias %p, ptr noalias %q) {{
           %a = load {a}, ptr %p, align 4
           %b = load {b}, ptr %q, align 4
           %c = call contract {c} @{name}({a} %a, {b} %b, i32 {m}, i32 {k}, i32 {n})
           store {c} %c, ptr %out, align 4
           ret void
         }}"
    )
}

/// The instructions of each aligned loop that has multiply-adds.
fn tile_loops(text: &str) -> Vec<Vec<&str>> {
    let bodies = text
        .split("\t.p2align 5\n")
        .skip(1)
        .map(|rest| rest.lines().skip(1).map(str::trim).take_while(|line| !line.starts_with('j')).collect::<Vec<_>>());
    bodies.filter(|body| body.iter().any(|line| line.contains("vfmadd"))).collect()
}

/// Whether an instruction spills, reloads or reads a spilled operand. A copied panel is read with an index.
fn touches_frame(line: &str) -> bool {
    line.contains("(%rsp)")
}

#[test]
fn spills_and_reloads_are_both_seen() {
    let each = |line: &str| (0..20).map(|sum| line.replace('#', &sum.to_string())).collect::<String>();
    let phis = each("%sum# = phi <8 x float> [ zeroinitializer, %entry ], [ %added#, %loop ]\n");
    let terms = each(
        "%x# = load volatile <8 x float>, ptr %p
         %added# = call <8 x float> @llvm.fma(<8 x float> %x#, <8 x float> %x#, <8 x float> %sum#)\n",
    );
    let stores = each("store volatile <8 x float> %added#, ptr %p\n");
    let text = format!(
        "define void @f(ptr %p) {{
         entry:
           br label %loop
         loop:
           {phis}{terms}
           %done = load volatile i1, ptr %p
           br i1 %done, label %exit, label %loop
         exit:
           {stores}
           ret void
         }}"
    );
    let text = assembly(Platform::Avx2, &text);
    let (stores, reads): (Vec<&str>, Vec<&str>) =
        tile_loops(&text).concat().into_iter().filter(|line| touches_frame(line)).partition(|line| line.ends_with(')'));
    assert!(!stores.is_empty() && !reads.is_empty(), "20 sums can't stay in 16 registers:\n{text}");
}

#[test]
fn tile_loops_have_no_copy_spill_or_address_arithmetic() {
    for platform in [Platform::Avx2, Platform::Avx512] {
        for (element, suffix) in [("float", "f32"), ("double", "f64")] {
            for shape in [[32, 32, 32], [64, 48, 40], [23, 23, 47], [56, 9, 56]] {
                let text = assembly(platform, &multiply(element, suffix, shape));
                let loops = tile_loops(&text);
                assert!(!loops.is_empty(), "{platform} {element} {shape:?} has no aligned loop");
                for body in loops {
                    // A permute of two registers overwrites one of its operands, and a loop needs all of them again.
                    let is_needed_copy = |line: &str| {
                        line.starts_with("vmovaps")
                            && body.iter().any(|line| line.contains("vpermt2") || line.contains("vpermi2"))
                    };
                    let is_waste = |line: &&&str| {
                        let is_overhead =
                            ["vmovaps", "mov", "lea", "imul", "shl"].iter().any(|name| line.starts_with(name));
                        is_overhead && !is_needed_copy(line) || touches_frame(line)
                    };
                    assert_eq!(body.iter().find(is_waste), None, "{platform} {element} {shape:?}");
                }
            }
        }
    }
}

/// The interpreter doesn't run these, so they are held to the instruction that defines them.
#[test]
fn avx512_intrinsics_are_their_instructions() {
    let (floats, ints) = ("<16 x float>", "<16 x i32>");
    let cases = [
        ("div.ps.512", [floats; 3], 2, ", i32 10", "vdivps {ru-sae}, %zmm1, %zmm0, %zmm0"),
        ("sqrt.ps.512", [floats; 3], 1, ", i32 11", "vsqrtps {rz-sae}, %zmm0, %zmm0"),
        ("max.ps.512", [floats; 3], 2, ", i32 4", "vmaxps %zmm1, %zmm0, %zmm0"),
        ("rcp14.ps.512", [floats; 3], 2, ", i16 -1", "vrcp14ps %zmm0, %zmm0"),
        ("vpermi2var.ps.512", [floats, ints, floats], 3, "", "vpermt2ps %zmm2, %zmm1, %zmm0"),
        ("pternlog.d.512", [ints; 3], 3, ", i32 202", "vpternlogd $202, %zmm2, %zmm1, %zmm0"),
    ];
    for (name, types, count, rest, wanted) in cases {
        let args: Vec<_> =
            types.iter().zip(["a", "b", "c"]).take(count).map(|(ty, name)| format!("{ty} %{name}")).collect();
        let (ty, args) = (types[0], args.join(", "));
        let text =
            format!("define {ty} @f({args}) {{\n%r = call {ty} @llvm.x86.avx512.{name}({args}{rest})\nret {ty} %r\n}}");
        let code = assembly(Platform::Avx512, &text);
        assert!(code.contains(&format!("\t{wanted}\n\tretq")), "{name}:\n{code}");
    }
}

//! The register allocator's treatment of cold code.

use lanec_check::{Platform, assembly, assert_correct, on_platforms};

/// A loop that keeps four sums and four constants. Now and then it makes a call, which destroys every vector register.
fn rare_call(is_diamond: bool) -> String {
    let each = |line: &dyn Fn(u32) -> String| (0..4).map(line).collect::<String>();
    let phis = each(&|n| format!("%sum{n} = phi <4 x i32> [zeroinitializer, %entry], [%next{n}, %join]\n"));
    let before = each(&|n| format!("%early{n} = xor <4 x i32> %x, splat (i32 {})\n", 123_457 * (n + 1)));
    let after =
        each(&|n| format!("%term{n} = mul <4 x i32> %early{n}, %y\n%next{n} = add <4 x i32> %sum{n}, %term{n}\n"));
    let stores = each(&|n| {
        format!("%to{n} = getelementptr <4 x i32>, ptr %out, i64 {n}\nstore <4 x i32> %next{n}, ptr %to{n}\n")
    });
    let (usual, from) = if is_diamond { ("usual", "usual") } else { ("join", "loop") };
    let other_arm = if is_diamond { "usual:\nstore volatile i8 1, ptr %out\nbr label %join" } else { "" };
    format!(
        "define internal <4 x i32> @slow(<4 x i32> %x) noinline {{
          %r = udiv <4 x i32> %x, splat (i32 7)
          ret <4 x i32> %r
        }}
        define void @f(ptr noalias %out, ptr noalias %in) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%step, %join]
          {phis}
          %at = getelementptr <4 x i32>, ptr %in, i64 %i
          %x = load <4 x i32>, ptr %at
          {before}
          %first = load volatile i8, ptr %at
          %is_usual = icmp ugt i8 %first, 40
          br i1 %is_usual, label %{usual}, label %rare, !prof !0
        rare:
          %fixed = call <4 x i32> @slow(<4 x i32> %x)
          br label %join
        {other_arm}
        join:
          %y = phi <4 x i32> [%x, %{from}], [%fixed, %rare]
          {after}
          %step = add i64 %i, 1
          %is_done = icmp eq i64 %step, 100
          br i1 %is_done, label %done, label %loop
        done:
          {stores}
          ret void
        }}
        !0 = !{{!\"branch_weights\", i32 2000, i32 1}}"
    )
}

on_platforms! {
    fn a_cold_call_costs_the_warm_path_nothing(platform in avx2 neon) {
        for text in [false, true].map(rare_call) {
            assert_correct(platform, &text);
            let code = assembly(platform, &text);
            let function = &code[code.find("\nf:").unwrap()..];
            let from_loop = &function[function.find(".p2align").unwrap()..];
            let (warm, cold) = from_loop.split_once("\tret").unwrap();
            let uses_stack = |part: &str| part.contains(if platform == Platform::Neon { "[sp" } else { "(%rsp)" });
            let is_frame = |line: &&str| line.contains("x29, x30");
            let warm: String = warm.lines().filter(|line| !is_frame(line)).collect();
            assert!(!uses_stack(&warm) && uses_stack(cold), "{function}");
        }
    }
}

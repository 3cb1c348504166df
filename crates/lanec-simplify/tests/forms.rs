//! What must be gone after simplifying, and what must stay. `meaning` checks that the results are right.

#[track_caller]
fn check(text: &str, has: &[&str], lacks: &[&str]) {
    let mut module = lanec_ir::parse(text).unwrap();
    lanec_ir::verify(&module).unwrap();
    lanec_simplify::simplify(&mut module).unwrap();
    for index in 0..module.functions.len() {
        let Some(mut body) = module.functions[index].body.take() else { continue };
        lanec_simplify::finish(
            &module,
            &module.functions[index].signature,
            &mut body,
            &lanec_target::Target::X86_64_V3,
        );
        module.functions[index].body = Some(body);
    }
    let printed = lanec_ir::print(&module);
    let code: String =
        printed.lines().filter(|line| !line.starts_with("declare")).flat_map(|line| [line, "\n"]).collect();
    has.iter().for_each(|wanted| assert!(code.contains(wanted), "no `{wanted}` in\n{code}"));
    lacks.iter().for_each(|unwanted| assert!(!code.contains(unwanted), "`{unwanted}` in\n{code}"));
}

#[test]
fn a_matrix_passed_through_array_slots_stays_a_value() {
    let text = "
        define internal <36 x double> @twice(<36 x double> %m) {
          %slot = alloca [36 x double]
          store <36 x double> %m, ptr %slot
          %x = load <36 x double>, ptr %slot
          %sum = fadd <36 x double> %x, %x
          ret <36 x double> %sum
        }
        define <36 x double> @f(<36 x double> %m) {
          %result = call <36 x double> @twice(<36 x double> %m)
          ret <36 x double> %result
        }";
    check(text, &["fadd <36 x double> %m, %m"], &["alloca", "@twice", "load"]);
}

#[test]
fn one_element_is_copied_without_its_matrices() {
    let text = "
        define void @f(ptr %to, ptr %from, i64 %i) {
          %source = load <64 x float>, ptr %from
          %element = extractelement <64 x float> %source, i64 %i
          %old = load <64 x float>, ptr %to
          %new = insertelement <64 x float> %old, float %element, i64 %i
          store <64 x float> %new, ptr %to
          ret void
        }";
    check(text, &["load float", "store float"], &["<64 x float>"]);
}

#[test]
fn a_local_that_a_short_loop_fills_leaves_memory() {
    let text = "
        define <4 x i32> @f() {
          %array = alloca [4 x i32]
          %counter = alloca i32
          store i32 0, ptr %counter
          br label %test
        test:
          %i = load i32, ptr %counter
          %more = icmp slt i32 %i, 4
          br i1 %more, label %body, label %done
        body:
          %place = getelementptr i32, ptr %array, i32 %i
          store i32 %i, ptr %place
          %next = add nsw i32 %i, 1
          store i32 %next, ptr %counter
          br label %test
        done:
          %all = load <4 x i32>, ptr %array, align 4
          ret <4 x i32> %all
        }";
    check(text, &["ret <4 x i32> <i32 0, i32 1, i32 2, i32 3>"], &["alloca", "br "]);
}

#[test]
fn only_contract_on_both_operations_allows_fusing() {
    let text = |on_product: &str, on_sum: &str| {
        format!(
            "define float @f(float %a, float %b, float %c) {{
              %product = fmul {on_product} float %a, %b
              %sum = fadd {on_sum} float %product, %c
              ret float %sum
            }}"
        )
    };
    check(&text("contract", "contract"), &["llvm.fma"], &["fmul"]);
    check(&text("", "contract"), &["fmul", "fadd"], &["llvm.fma"]);
    check(&text("contract", "reassoc"), &["fmul", "fadd"], &["llvm.fma"]);
}

#[test]
fn a_sum_with_a_matrix_product_is_left_to_the_planner() {
    let text = "
        define <4 x float> @f(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
          %product = call contract <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %b, i32 2, i32 2, i32 2)
          %scaled = fmul contract <4 x float> %c, %c
          %sum = fadd contract <4 x float> %product, %scaled
          ret <4 x float> %sum
        }";
    check(text, &["fadd"], &["llvm.fma"]);
}

#[test]
fn a_load_leaves_a_loop_only_if_no_store_there_can_reach_it() {
    let text = |attribute: &str, volatility: &str| {
        format!(
            "define void @f(ptr {attribute} %out, ptr %in, i64 %n) {{
            entry:
              br label %loop
            loop:
              %i = phi i64 [0, %entry], [%next, %loop]
              %x = load {volatility} i32, ptr %in, align 4
              %place = getelementptr i32, ptr %out, i64 %i
              store i32 %x, ptr %place
              %next = add i64 %i, 1
              %done = icmp eq i64 %next, %n
              br i1 %done, label %exit, label %loop
            exit:
              ret void
            }}"
        )
    };
    let hoisted = "entry:\n  %x = load";
    check(&text("noalias", ""), &[hoisted], &[]);
    check(&text("", ""), &["%x = load"], &[hoisted]);
    check(&text("noalias", "volatile"), &["%x = load"], &[hoisted]);
}

#[test]
fn only_a_table_that_cannot_change_gives_constants() {
    let text = |kind: &str| {
        format!(
            "@taps = {kind} [3 x float] [float 1.0, float 6.0, float 4.0]
             define float @f() {{
               %at = getelementptr [3 x float], ptr @taps, i64 0, i64 1
               %tap = load float, ptr %at
               ret float %tap
             }}"
        )
    };
    check(&text("internal constant"), &["ret float 6.0"], &["load"]);
    for kind in ["internal global", "weak constant", "externally_initialized constant"] {
        check(&text(kind), &["load"], &[]);
    }
}

#[test]
fn a_function_that_is_passed_to_an_inlined_one_is_inlined_too() {
    let text = "
        define i32 @f(i32 %x) {
          %result = call i32 @apply(ptr @square, i32 %x)
          ret i32 %result
        }
        define internal i32 @apply(ptr %function, i32 %x) {
          %result = call i32 %function(i32 %x)
          ret i32 %result
        }
        define internal i32 @square(i32 %x) {
          %product = mul i32 %x, %x
          ret i32 %product
        }";
    check(text, &["mul i32 %x, %x"], &["call"]);
}

#[test]
fn a_call_through_an_address_of_another_type_stays_indirect() {
    let text = "
        define i32 @f(i32 %x) {
          %result = call i32 @other(i32 %x)
          ret i32 %result
        }
        define internal i64 @other(i64 %x, i64 %y) {
          %product = mul i64 %x, %y
          ret i64 %product
        }";
    check(text, &["call i32 @other"], &[]);
}

//! Products and transposes of every kind of edge, as machine code between guard pages.

use lanec_check::{Platform, assembly, assert_correct, on_platforms};

/// `out = a b`, or `out += a b`.
fn product(element: &str, flags: &str, shape: [u32; 3], adds: bool) -> String {
    product_and_sum(element, [flags; 2], shape, adds)
}

fn product_and_sum(element: &str, [flags, sum_flags]: [&str; 2], [m, k, n]: [u32; 3], adds: bool) -> String {
    let ty = |count: u32| format!("<{count} x {element}>");
    let (a, b, out) = (ty(m * k), ty(k * n), ty(m * n));
    let add = if element.starts_with('i') { "add" } else { "fadd" };
    format!(
        "define void @product_{m}_{k}_{n}(ptr noalias %out, ptr noalias %a, ptr noalias %b) {{
           %x = load {a}, ptr %a, align 1
           %y = load {b}, ptr %b, align 1
           %old = load {out}, ptr %out, align 1
           %product = call {flags} {out} @llvm.matrix.multiply({a} %x, {b} %y, i32 {m}, i32 {k}, i32 {n})
           %sum = {add} {sum_flags} {out} %product, %old
           store {out} %{}, ptr %out, align 1
           ret void
         }}\n",
        if adds { "sum" } else { "product" }
    )
}

fn transpose(element: &str, rows: u32, columns: u32) -> String {
    let ty = format!("<{} x {element}>", rows * columns);
    format!(
        "define void @transpose_{rows}_{columns}(ptr noalias %out, ptr noalias %a) {{
           %x = load {ty}, ptr %a, align 1
           %t = call {ty} @llvm.matrix.transpose({ty} %x, i32 {rows}, i32 {columns})
           store {ty} %t, ptr %out, align 1
           ret void
         }}\n"
    )
}

fn check_products(platform: Platform, element: &str, flags: &str, data: &str) {
    let mut random = fastrand::Rng::with_seed(element.len() as u64 + flags.len() as u64);
    let mut text = format!("; data: {data}\n");
    for rows in (1..=19).chain([33, 70]) {
        text += &product(element, flags, [rows, random.u32(1..20), random.u32(1..16)], random.bool());
    }
    // Shallow enough for the left operand to stay in registers, with and without a loop over the columns.
    for shape in [[3, 3, 40], [4, 3, 11], [7, 2, 9], [8, 4, 50], [12, 3, 4], [13, 2, 40], [21, 2, 30], [64, 5, 33]] {
        text += &product(element, flags, shape, random.bool());
    }
    assert_correct(platform, &text);
}

on_platforms! {
    fn strict_products_are_exact(platform in avx2 avx512 native neon) {
        check_products(platform, "float", "", "f32");
        check_products(platform, "double", "", "f64");
    }

    fn relaxed_products_are_exact_on_whole_numbers(platform in avx2 avx512 native neon) {
        check_products(platform, "float", "reassoc contract", "small-f32");
        check_products(platform, "double", "reassoc contract", "small-f64");
    }

    fn integer_products_wrap(platform in avx2 avx512 neon) {
        for element in ["i8", "i16", "i32", "i64"] {
            check_products(platform, element, "", "int");
        }
    }

    fn products_of_copied_panels_are_exact(platform in avx2 avx512 neon) {
        assert_correct(platform, &format!("; data: f64\n{}", product("double", "", [203, 50, 210], true)));
    }

    fn products_of_panels_that_crowd_the_first_cache_are_exact(platform in avx2) {
        assert_correct(platform, &format!("; data: f32\n{}", product("float", "", [256, 35, 101], true)));
    }

    fn transposes_move_every_element(platform in avx2 avx512 neon) {
        let mut random = fastrand::Rng::with_seed(1);
        for element in ["i8", "i16", "float", "double"] {
            let shapes = (2..=10).chain([16, 19, 37]).map(|rows| transpose(element, rows, random.u32(2..40)));
            assert_correct(platform, &shapes.collect::<String>());
        }
    }
}

#[test]
fn code_follows_the_tile_and_not_the_matrix() {
    for platform in ["avx2", "avx512", "neon"].map(|name| name.parse().unwrap()) {
        for size in [128, 512, 1000] {
            let lines = assembly(platform, &product("float", "contract", [size; 3], true)).lines().count();
            assert!((50..1200).contains(&lines), "{lines} lines for {size} on {platform}");
        }
    }
}

#[test]
fn only_contract_fuses() {
    for (platform, fused) in [("avx2", "vfmadd"), ("avx512", "vfmadd"), ("neon", "fmla")] {
        let fuses =
            |flags| assembly(platform.parse().unwrap(), &product("double", flags, [12; 3], true)).contains(fused);
        assert_eq!(["", "reassoc", "contract"].map(fuses), [false, false, true], "on {platform}");
    }
}

#[test]
fn sums_start_from_the_addend_only_if_both_may_be_reordered_and_fused() {
    let free = "reassoc contract";
    for (platform, addition) in [("avx2", "vaddps"), ("avx512", "vaddps"), ("neon", "fadd")] {
        // The loop is long: a short one starts from its first terms, whatever the flags.
        let adds = |flags| {
            assembly(platform.parse().unwrap(), &product_and_sum("float", flags, [64; 3], true)).contains(addition)
        };
        assert!(!adds([free; 2]), "on {platform}");
        for flags in [[free, "contract"], [free, "reassoc"], ["contract", free]] {
            assert!(adds(flags), "{flags:?} on {platform}");
        }
    }
}

#[test]
fn a_load_that_crosses_cache_lines_serves_more_than_two_columns() {
    for shape in [[53, 39, 72], [79, 77, 58], [41, 76, 94]] {
        let code = assembly(Platform::Avx512, &product("double", "reassoc contract", shape, false));
        let count = |test: fn(&str) -> bool| code.lines().filter(|line| test(line)).count();
        let multiplies = count(|line| line.contains("vfmadd") || line.contains("vmulpd"));
        let loads = count(|line| line.contains("vmovups") && line.contains("), %zmm") && !line.contains("%rip"));
        assert!(loads > 0 && multiplies * 2 > loads * 5, "{multiplies} multiplies for {loads} loads:\n{code}");
    }
}

#[test]
fn a_panel_is_copied_only_if_it_crowds_a_cache_and_many_tiles_read_it() {
    let copies = |platform, element, shape| {
        let code = assembly(platform, &product(element, "", shape, true));
        code.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == "rsp" || word == "sp")
    };
    let near = [[256, 35, 101], [256, 35, 30], [248, 35, 101]].map(|shape| copies(Platform::Avx2, "float", shape));
    assert_eq!(near, [true, false, false]);
    for platform in ["avx2", "avx512", "neon"].map(|name| name.parse().unwrap()) {
        let far = [[203, 50, 210], [203, 50, 6]].map(|shape| copies(platform, "double", shape));
        assert_eq!(far, [true, false], "on {platform}");
    }
}

#[test]
fn a_wider_tile_is_preferred_to_a_narrow_one_with_partial_sums() {
    for shape in [[8, 40, 8], [40, 32, 9], [24, 50, 15]] {
        let code = assembly(Platform::Avx2, &product("double", "reassoc contract", shape, false));
        assert!(code.contains("vfmadd") && !code.contains("vaddpd"), "{shape:?}:\n{code}");
    }
}

#[test]
fn brief_tiles_update_their_result_without_masks() {
    let code = assembly(Platform::Avx512, &product("float", "reassoc contract", [13, 2, 60], true));
    let stores: Vec<_> = code.lines().filter(|line| line.contains("vmovups %")).collect();
    assert!(!stores.is_empty() && stores.iter().all(|line| !line.contains("{%k")), "{code}");
}

/// `out += a b`, on operands that are extended from `narrow` in this way.
fn narrow_product([narrow, extension, wide]: [&str; 3], flags: &str, [m, k, n]: [u32; 3]) -> String {
    let load = |name: &str, pointer: &str, count: u32| {
        let plain = format!("%{name} = load <{count} x {wide}>, ptr %{pointer}, align 1");
        let extended = format!(
            "%{name}.narrow = load <{count} x {narrow}>, ptr %{pointer}, align 1
             %{name} = {extension} <{count} x {narrow}> %{name}.narrow to <{count} x {wide}>"
        );
        (plain, extended)
    };
    let loads = [load("x", "a", m * k), load("y", "b", k * n)];
    loads.iter().fold(product(wide, flags, [m, k, n], true), |text, (plain, extended)| text.replace(plain, extended))
}

on_platforms! {
    fn large_products_of_like_bytes(platform in native neoverse) {
        for (extension, shape) in [("sext", [49, 50, 48]), ("zext", [48, 51, 53])] {
            assert_correct(platform, &narrow_product(["i8", extension, "i32"], "", shape));
        }
    }

    fn bfloat_products(platform in avx2 native neoverse) {
        for shape in [[16, 16, 16], [1, 9, 7], [3, 5, 2], [37, 21, 9], [5, 40, 1], [4, 1, 4]] {
            let text = narrow_product(["bfloat", "fpext", "float"], "reassoc contract afn", shape);
            assert_correct(platform, &format!("; data: out=small-f32 a=small-bf16 b=small-bf16\n{text}"));
        }
    }
}

#[test]
fn bfloat_dot_instructions_need_afn_since_they_lose_subnormals() {
    for (flags, may_lose) in [("reassoc contract afn", true), ("reassoc contract", false)] {
        let code = assembly(Platform::Neoverse, &narrow_product(["bfloat", "fpext", "float"], flags, [16; 3]));
        assert_eq!(code.contains("bfdot"), may_lose, "{code}");
    }
}

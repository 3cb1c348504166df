//! Loads that are dealt out to two, three or four fields, and the stores that put such fields back together.

use lanec_check::{assembly, assert_correct, on_platforms};

fn mask(lanes: impl Iterator<Item = usize>) -> String {
    let lanes: Vec<String> = lanes.map(|lane| format!("i32 {lane}")).collect();
    format!("<{} x i32> <{}>", lanes.len(), lanes.join(", "))
}

/// `@split…` turns records into planes, and `@join…` planes into records.
fn functions(bits: usize, lanes: usize, factor: usize) -> String {
    let (field, whole) = (format!("<{lanes} x i{bits}>"), format!("<{} x i{bits}>", lanes * factor));
    let name = format!("{factor}x{lanes}x{bits}(ptr %out, ptr %in)");
    let mut split = format!("define void @split{name} {{\n%all = load {whole}, ptr %in, align 1\n");
    let mut join = format!("define void @join{name} {{\n");
    for plane in 0..factor {
        split += &format!(
            "%f{plane} = shufflevector {whole} %all, {whole} poison, {}
            %p{plane} = getelementptr {field}, ptr %out, i64 {plane}
            store {field} %f{plane}, ptr %p{plane}, align 1\n",
            mask((0..lanes).map(|lane| lane * factor + plane))
        );
        join += &format!("%p{plane} = getelementptr {field}, ptr %in, i64 {plane}\n");
        join += &format!("%f{plane} = load {field}, ptr %p{plane}, align 1\n");
    }
    let (pair, both) = (format!("<{} x i{bits}>", 2 * lanes), mask(0..2 * lanes));
    let [third, fourth] = [2, 3].map(|plane| if plane < factor { format!("%f{plane}") } else { "poison".into() });
    format!(
        "{split}ret void\n}}
        {join}%low = shufflevector {field} %f0, {field} %f1, {both}
        %high = shufflevector {field} {third}, {field} {fourth}, {both}
        %all = shufflevector {pair} %low, {pair} %high, {}
        store {whole} %all, ptr %out, align 1
        ret void\n}}\n",
        mask((0..lanes * factor).map(|lane| lane % factor * lanes + lane / factor))
    )
}

on_platforms! {
    fn every_lane_reaches_its_place(platform in avx2 avx512 neon) {
        for bits in [8, 16, 32, 64] {
            let shapes = [128, 256, 384, 512].into_iter().flat_map(|size| [2, 3, 4].map(|factor| (size / bits, factor)));
            let text: String = shapes.map(|(lanes, factor)| functions(bits, lanes, factor)).collect();
            assert_correct(platform, &format!("; data: int\n{text}"));
        }
    }

    fn four_planes_of_bytes_share_their_steps(platform in avx2) {
        let code = assembly(platform, &functions(8, 32, 4));
        let join = &code[code.find("join4x32x8:").unwrap()..];
        let is_move = |line: &&str| line.contains("vmov") || line.contains("vzeroupper");
        let shuffles = join.lines().filter(|line| line.trim_start().starts_with('v') && !is_move(line));
        assert_eq!(shuffles.count(), 12, "{join}");
    }
}

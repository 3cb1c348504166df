//! Runs what the legaliser spells out of several instructions, on a range of types, beside the interpreter.

use lanec_check::{Platform, assert_correct, on_platforms};

/// Functions that each load their operands, compute `%r` from `%a`, `%b` and `%c`, and store it.
#[derive(Default)]
struct Functions {
    text: String,
    count: usize,
}

impl Functions {
    fn add(&mut self, result: &str, operands: &[&str], body: &str) {
        let load = |(ty, name): (&&str, char)| format!("%{name} = load {ty}, ptr %p{name}, align 1\n");
        let loads: String = operands.iter().zip('a'..).map(load).collect();
        self.count += 1;
        self.text += &format!(
            "define void @f{}(ptr %out, ptr %pa, ptr %pb, ptr %pc) {{\n{loads}{body}\n\
             store {result} %r, ptr %out, align 1\nret void\n}}\n",
            self.count
        );
    }

    fn call(&mut self, result: &str, name: &str, operands: &[&str]) {
        let args: Vec<String> = operands.iter().zip('a'..).map(|(ty, name)| format!("{ty} %{name}")).collect();
        self.add(result, operands, &format!("%r = call {result} @llvm.{name}({})", args.join(", ")));
    }

    fn check(self, platform: Platform) {
        assert_correct(platform, &format!("; data: int\n; bytes: 512\n{}", self.text));
    }
}

fn vector(lanes: u32, bits: u32) -> String {
    format!("<{lanes} x i{bits}>")
}

fn wide_integers(bits: u32) -> Functions {
    let (mut all, ty) = (Functions::default(), &*format!("i{bits}"));
    for op in ["add", "sub", "mul"] {
        all.add(ty, &[ty, ty], &format!("%r = {op} {ty} %a, %b"));
        all.add(ty, &[ty, "i64"], &format!("%w = zext i64 %b to {ty}\n%r = {op} {ty} %a, %w"));
        all.add(ty, &[ty], &format!("%r = {op} {ty} -18446744073709551616, %a"));
    }
    let count = format!("%m = urem i16 %b, {bits}\n%n = zext i16 %m to {ty}");
    for op in ["shl", "lshr", "ashr"] {
        all.add(ty, &[ty, "i16"], &format!("{count}\n%r = {op} {ty} %a, %n"));
    }
    for name in ["sshl.sat", "ushl.sat"] {
        let body = format!("{count}\n%s = ashr {ty} %a, 50\n%r = call {ty} @llvm.{name}({ty} %s, {ty} %n)");
        all.add(ty, &[ty, "i16"], &body);
    }
    for predicate in ["eq", "ult", "ule", "ugt", "slt", "sge", "sgt"] {
        // Numbers that differ only in their low word make the borrow count.
        let near = format!("%w = zext i64 %b to {ty}\n%n = xor {ty} %a, %w");
        all.add("i1", &[ty, "i64"], &format!("{near}\n%r = icmp {predicate} {ty} %a, %n"));
        all.add("i1", &[ty, ty], &format!("%r = icmp {predicate} {ty} %a, %b"));
    }
    for name in ["smin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
        all.call(ty, name, &[ty, ty]);
    }
    for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
        let shortened = format!(
            "%x = ashr {ty} %a, {0}\n%y = lshr {ty} %b, {0}",
            if name.ends_with("mul") { bits / 2 - 1 } else { 0 }
        );
        let pair = format!("{{ {ty}, i1 }}");
        all.add(
            &pair,
            &[ty, ty],
            &format!("{shortened}\n%r = call {pair} @llvm.{name}.with.overflow({ty} %x, {ty} %y)"),
        );
    }
    for (name, shift) in [("ctlz", "lshr"), ("cttz", "shl"), ("abs", "shl")] {
        let body = format!("{count}\n%s = {shift} {ty} %a, %n\n%r = call {ty} @llvm.{name}({ty} %s, i1 false)");
        all.add(ty, &[ty, "i16"], &body);
    }
    all.call(ty, "ctpop", &[ty]);
    all.call(ty, "bitreverse", &[ty]);
    all.call(ty, "fshl", &[ty; 3]);
    all.call(ty, "fshr", &[ty; 3]);
    all.call("i8", "scmp", &[ty; 2]);
    all
}

fn groups() -> Functions {
    let mut all = Functions::default();
    for (narrow, wide) in [(8, 16), (8, 32), (8, 64), (16, 32), (16, 64), (32, 64)] {
        for bytes in [8, 16, 72] {
            let (terms, sums) = (&*vector(8 * bytes / narrow, narrow), &*vector(8 * bytes / wide, wide));
            for name in ["lanec.sdot", "lanec.udot", "lanec.usdot"] {
                all.call(sums, name, &[sums, terms, terms]);
            }
            all.call(sums, "lanec.ssum.groups", &[terms]);
            all.call(sums, "lanec.usum.groups", &[terms]);
            if narrow == 8 {
                all.call(sums, "lanec.sum.of.distances", &[terms; 2]);
            }
        }
    }
    all
}

fn lanewise() -> Functions {
    let mut all = Functions::default();
    for bits in [7, 8, 16, 24, 32, 64] {
        for ty in [format!("i{bits}"), vector(3, bits), vector(40, bits)] {
            for name in ["lanec.smul.high", "lanec.umul.high", "lanec.saverage", "lanec.uaverage", "clmul"] {
                all.call(&ty, name, &[&ty, &ty]);
            }
        }
    }
    for (lanes, bits) in [(5, 8), (32, 8), (16, 16), (20, 13), (8, 32), (4, 31)] {
        let ty = &*vector(lanes, bits);
        for op in ["udiv", "urem", "sdiv", "srem"] {
            // Small divisors come often, and none is 0 or -1.
            let divisor = format!(
                "%n = and {ty} %c, splat (i{bits} 7)\n%s = ashr {ty} %b, %n\n%e = and {ty} %s, splat (i{bits} -3)"
            );
            let nonzero = format!("%d = call {ty} @llvm.umax({ty} %e, {ty} splat (i{bits} 3))");
            all.add(ty, &[ty; 3], &format!("{divisor}\n{nonzero}\n%r = {op} {ty} %a, %d"));
        }
    }
    for (lanes, bits) in [(4, 2), (24, 2), (128, 2), (6, 4), (32, 4), (100, 4)] {
        let (packed, bytes) = (&*vector(lanes, bits), &*vector(lanes, 8));
        all.add(bytes, &[packed], &format!("%r = sext {packed} %a to {bytes}"));
        all.add(packed, &[bytes], &format!("%r = trunc {bytes} %a to {packed}"));
    }
    for lanes in [5, 16, 100] {
        let ty = &*vector(lanes, 8);
        let body =
            format!("%i = and {ty} %b, splat (i8 143)\n%r = call {ty} @llvm.lanec.byte.lookup(<16 x i8> %a, {ty} %i)");
        all.add(ty, &["<16 x i8>", ty], &body);
    }
    all
}

fn packing() -> Functions {
    let mut all = Functions::default();
    for (lanes, bits) in [(16, 8), (9, 16), (4, 32), (8, 32), (19, 32), (2, 64), (7, 64)] {
        let (ty, mask) = (&*vector(lanes, bits), vector(lanes, 1));
        let test = format!("%m = icmp slt {ty} %b, zeroinitializer");
        let compress = format!("call {ty} @llvm.experimental.vector.compress({ty} %a, {mask} %m, {ty} %c)");
        all.add(ty, &[ty; 3], &format!("{test}\n%r = {compress}"));
        all.add(ty, &[ty; 2], &format!("{test}\n%r = call {ty} @llvm.masked.expandload(ptr %pc, {mask} %m, {ty} %a)"));
        let store = format!("call void @llvm.masked.compressstore({ty} %a, ptr %pc, {mask} %m)");
        all.add(ty, &[ty; 2], &format!("{test}\n{store}\n%r = freeze {ty} %a"));
    }
    all
}

fn updates() -> Functions {
    let mut all = Functions::default();
    for ty in ["i8", "i16", "i32", "i64"] {
        let ops = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
        for op in ops.split(' ') {
            all.add(ty, &[ty], &format!("%r = atomicrmw {op} ptr %pb, {ty} %a seq_cst"));
        }
        for op in ["add", "sub", "and", "or", "xor"] {
            all.add(ty, &[ty], &format!("atomicrmw {op} ptr %pb, {ty} %a monotonic\n%r = freeze {ty} %a"));
            for operand in ["%a", "-77"] {
                let update = format!("%n = {op} {ty} %b, {operand}\nstore {ty} %n, ptr %pb");
                all.add(ty, &[ty; 2], &format!("{update}\n%r = freeze {ty} %a"));
            }
        }
        let pair = format!("{{ {ty}, i1 }}");
        for expected in ["%a", "%b"] {
            all.add(&pair, &[ty; 2], &format!("%r = cmpxchg ptr %pb, {ty} {expected}, {ty} %a acq_rel acquire"));
        }
        let align = ty[1..].parse::<u32>().unwrap() / 8;
        for (load, store) in [("monotonic", "monotonic"), ("acquire", "release"), ("seq_cst", "seq_cst")] {
            let stored = format!("store atomic {ty} %a, ptr %pc {store}, align {align}\nfence acq_rel\nfence seq_cst");
            all.add(ty, &[ty], &format!("{stored}\n%r = load atomic {ty}, ptr %pb {load}, align {align}"));
        }
    }
    for ty in ["half", "float", "double"] {
        for op in ["xchg", "fadd", "fsub", "fmaximum", "fminimum"] {
            let floats = format!("%x = sitofp i8 %a to {ty}\n%y = sitofp i8 %b to {ty}\nstore {ty} %y, ptr %pc");
            all.add(ty, &["i8"; 2], &format!("{floats}\n%r = atomicrmw {op} ptr %pc, {ty} %x acq_rel"));
        }
    }
    all
}

on_platforms! {
    fn integers_of_several_words(platform in avx2 neon) {
        [72, 128, 200].into_iter().for_each(|bits| wide_integers(bits).check(platform));
    }

    fn sums_of_groups(platform in avx2 avx512 native neon neoverse) {
        groups().check(platform);
    }

    fn high_products_averages_and_lookups(platform in avx2 avx512 neon) {
        lanewise().check(platform);
    }

    fn compressed_lanes(platform in avx2 avx512 neon) {
        packing().check(platform);
    }

    fn updates_of_memory(platform in avx2 neon) {
        updates().check(platform);
    }
}

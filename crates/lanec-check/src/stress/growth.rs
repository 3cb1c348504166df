//! Programs that are large in one way each, to show that cost grows in step with size.

use super::{Cost, loops, measure};
use crate::{Compiler, Failure, Platform};

/// How much more a program that is ten times the size may cost.
pub const GROWTH_BOUND: f64 = 15.0;

pub struct Shape {
    pub name: &'static str,
    pub text: fn(usize) -> String,
}

impl Shape {
    pub fn cost(&self, size: usize, platform: Platform) -> Result<Cost, Failure> {
        let text = (self.text)(size);
        let (object, cost) = measure(|| Compiler::Lanec.object(platform, &text));
        object.map(|_| cost)
    }
}

/// A copy of `lines` for each number below `count`, with it in place of `#` and the next one in place of `^`.
pub(super) fn repeated(count: usize, lines: &str) -> String {
    (0..count)
        .map(|index| lines.replace('#', &index.to_string()).replace('^', &(index + 1).to_string()) + "\n")
        .collect()
}

pub(super) fn kernel(body: String) -> String {
    format!("define void @kernel(ptr %out, ptr %in, i64 %n) {{\nentry:\n{body}\nret void\n}}\n")
}

/// All are loaded before the first is stored, and the pointers may alias.
fn live(count: usize, ty: &str, between: &str) -> String {
    let loads =
        repeated(count, &format!("%p# = getelementptr {ty}, ptr %in, i64 #\n%v# = load {ty}, ptr %p#, align 4"));
    let stores = format!("%q# = getelementptr {ty}, ptr %out, i64 #\nstore {ty} %v#, ptr %q#, align 4");
    kernel(loads + between + &repeated(count, &stores))
}

/// `lines` make `%v^` from `%v#`.
fn chain(count: usize, ty: &str, lines: &str) -> String {
    let steps = repeated(count, &lines.replace('T', ty));
    kernel(format!("%v0 = load {ty}, ptr %in\nbr label %b0\nb0:\n{steps}store {ty} %v{count}, ptr %out"))
}

const LOOP: &str = "br label %loop\nloop:\n%i = phi i64 [0, %entry], [%j, %loop]\nstore volatile i64 %i, ptr %out
    %j = add i64 %i, 1\n%more = icmp ult i64 %j, %n\nbr i1 %more, label %loop, label %done\ndone:\n";

pub const SHAPES: &[Shape] = &[
    Shape { name: "live-vectors", text: |count| live(count, "<8 x float>", "") },
    Shape { name: "live-integers", text: |count| live(count, "i64", "") },
    Shape { name: "live-across-loop", text: |count| live(count, "<4 x i32>", LOOP) },
    Shape {
        name: "live-across-call",
        text: |count| live(count, "double", "call void @other()\n") + "declare void @other()",
    },
    Shape {
        name: "phis",
        text: |count| {
            let phis = repeated(count, "%v# = phi float [#.0, %entry], [%w^, %loop]");
            let sums = repeated(count, "%w^ = fadd float %v#, %w#");
            let end = format!("store volatile float %w{count}, ptr %out\n%j =");
            kernel(
                LOOP.replace("store volatile i64 %i, ptr %out", &(phis + "%w0 = load float, ptr %in\n" + &sums))
                    .replace("%j =", &end),
            )
        },
    },
    Shape {
        name: "branches",
        text: |count| {
            let lines = "%c# = icmp ult T %v#, %n\nbr i1 %c#, label %t#, label %b^\nt#:\n%x# = load volatile T, ptr %in
                br label %b^\nb^:\n%v^ = phi T [%v#, %b#], [%x#, %t#]";
            chain(count / 2, "i64", lines)
        },
    },
    Shape {
        name: "early-exits",
        text: |count| {
            let lines =
                "%v^ = load volatile T, ptr %in\n%c# = icmp ult T %v#, %v^\nbr i1 %c#, label %exit, label %b^\nb^:";
            chain(count, "i64", lines).replace("ret void", "ret void\nexit:\nret void")
        },
    },
    Shape {
        name: "loops",
        text: |count| {
            let lines = "br label %l#\nl#:\n%i# = phi i64 [0, %b#], [%j#, %l#]\n%s# = phi T [%v#, %b#], [%v^, %l#]
                %p# = getelementptr T, ptr %in, i64 %i#\n%x# = load T, ptr %p#\n%v^ = fadd T %s#, %x#
                %j# = add i64 %i#, 1\n%c# = icmp ult i64 %j#, %n\nbr i1 %c#, label %l#, label %b^\nb^:";
            chain(count / 2, "<4 x float>", lines)
        },
    },
    Shape {
        name: "nested-loops",
        text: |count| {
            let heads = repeated(count / 2, "h#:\nstore volatile i64 %n, ptr %out\nbr label %h^");
            let latches = repeated(count / 2, "l^:\n%c# = load volatile i1, ptr %in\nbr i1 %c#, label %h#, label %l#");
            kernel(format!("br label %h0\n{heads}h{0}:\nbr label %l{0}\n{latches}l0:", count / 2))
        },
    },
    Shape {
        name: "switch",
        text: |count| {
            let cases = repeated(count, "i64 #, label %c#");
            let blocks = repeated(count, "c#:\nbr label %join");
            let values = repeated(count, ", [#7, %c#]");
            let join = format!("join:\n%v = phi i64 [0, %entry]{values}store i64 %v, ptr %out");
            kernel(format!("switch i64 %n, label %join [{cases}]\n{blocks}{join}"))
        },
    },
    Shape {
        name: "functions",
        text: |count| {
            let lines = "define <4 x float> @f#(<4 x float> %x) {\n%y = fmul <4 x float> %x, splat (float #.0)
                ret <4 x float> %y\n}";
            repeated(count, lines)
        },
    },
    Shape {
        name: "nested-calls",
        text: |count| {
            let lines =
                "define internal void @f#(ptr %p) {\nstore volatile i32 #, ptr %p\ncall void @f^(ptr %p)\nret void\n}";
            repeated(count, lines) + &kernel("call void @f0(ptr %out)".into()) + &format!("declare void @f{count}(ptr)")
        },
    },
    Shape {
        name: "globals",
        text: |count| {
            let uses = chain(count, "i32", "%x# = load T, ptr @g#\n%v^ = xor T %v#, %x#");
            repeated(count, "@g# = global i32 #") + &uses
        },
    },
    Shape {
        name: "constants",
        text: |count| chain(count, "<2 x double>", "%v^ = fmul T %v#, <double #.5, double ^.0>"),
    },
    Shape {
        name: "shuffles",
        text: |count| chain(count, "<4 x i32>", "%v^ = shufflevector T %v#, T %v0, T <i32 3, i32 0, i32 5, i32 1>"),
    },
    Shape {
        name: "allocas",
        text: |count| {
            chain(count, "i64", "%a# = alloca T\nstore T %v#, ptr %a#\n%x# = load T, ptr %a#\n%v^ = mul T %x#, %n")
        },
    },
    Shape {
        name: "stores-and-loads",
        text: |count| {
            let lines = "%p# = getelementptr T, ptr %out, i64 #\n%x# = load T, ptr %p#\n%v^ = add T %v#, %x#\nstore T %v^, ptr %p#";
            chain(count, "i32", lines)
        },
    },
    Shape {
        name: "small-products",
        text: |count| {
            chain(count, "<4 x float>", "%v^ = call T @llvm.matrix.multiply(T %v#, T %v0, i32 2, i32 2, i32 2)")
        },
    },
    Shape {
        name: "large-products",
        text: |count| {
            let lines = "%v^ = call T @llvm.matrix.multiply(T %v#, T %v0, i32 24, i32 24, i32 24)";
            chain(count / 10, "<576 x float>", lines)
        },
    },
    Shape { name: "plain-loops", text: loops::plain_loops },
    Shape { name: "unswitched-loops", text: loops::unswitched_loops },
    Shape { name: "nests", text: loops::nests },
    Shape { name: "arithmetic-in-loop", text: loops::arithmetic_in_loop },
    Shape { name: "stores-in-loop", text: loops::stores_in_loop },
    Shape { name: "branches-in-loop", text: loops::branches_in_loop },
    Shape { name: "totals-in-loop", text: loops::totals_in_loop },
    Shape { name: "straight-line", text: loops::straight_line },
    Shape { name: "matrix-sums", text: |count| chain(count / 10, "<1024 x float>", "%v^ = fadd T %v#, %v0") },
];

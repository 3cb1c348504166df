//! Scalar loops and straight lines that are large in one way each, for the loop optimiser and the vectoriser.

use super::growth::repeated;

const HEAD: &str = "define void @kernel(ptr %out, ptr %in, i64 %n) {\nentry:\nbr label %b0\nb0:\n";

/// One loop after another, each of which has `lines` between `%x#`, an element, and `%y#`, which is stored.
fn in_a_row(count: usize, lines: &str) -> String {
    let each = format!(
        "br label %l#\nl#:\n%i# = phi i64 [0, %b#], [%j#, %e#]\n%p# = getelementptr i32, ptr %in, i64 %i#
        %x# = load i32, ptr %p#\n{lines}\nbr label %e#\ne#:\n%q# = getelementptr i32, ptr %out, i64 %i#
        store i32 %y#, ptr %q#\n%j# = add i64 %i#, 1\n%c# = icmp ult i64 %j#, %n\nbr i1 %c#, label %l#, label %b^\nb^:"
    );
    format!("{HEAD}{}ret void\n}}\n", repeated(count, &each))
}

/// One loop over `%i`, with `phis` and then `lines` repeated in it, and `after` repeated after it.
fn statements(count: usize, [phis, lines, after]: [&str; 3]) -> String {
    let [phis, lines, after] = [phis, lines, after].map(|text| repeated(count, text));
    format!(
        "{HEAD}br label %loop\nloop:\n%i = phi i64 [0, %b0], [%j, %latch]\n{phis}
        %from = getelementptr i32, ptr %in, i64 %i\n%to = getelementptr i32, ptr %out, i64 %i\n%v0 = load i32, ptr %from
        {lines}br label %latch\nlatch:\n%j = add i64 %i, 1\n%more = icmp ult i64 %j, %n
        br i1 %more, label %loop, label %done\ndone:\n{after}ret void\n}}\n"
    )
}

pub fn plain_loops(count: usize) -> String {
    in_a_row(count / 20, "%y# = mul i32 %x#, %x#")
}

pub fn unswitched_loops(count: usize) -> String {
    let lines = "%s# = icmp eq i64 %n, #\nbr i1 %s#, label %t#, label %u#\nt#:\nstore i32 0, ptr %p#\nbr label %u#
        u#:\n%y# = add i32 %x#, 1";
    in_a_row(count / 20, lines)
}

pub fn nests(count: usize) -> String {
    let lines = "br label %m#\nm#:\n%k# = phi i64 [0, %l#], [%h#, %m#]\n%s# = phi i32 [%x#, %l#], [%y#, %m#]
        %r# = getelementptr i32, ptr %p#, i64 %k#\n%z# = load i32, ptr %r#\n%y# = add i32 %s#, %z#
        %h# = add i64 %k#, 1\n%d# = icmp ult i64 %h#, %n\nbr i1 %d#, label %m#, label %f#\nf#:";
    in_a_row(count / 40, lines)
}

pub fn arithmetic_in_loop(count: usize) -> String {
    let chain = statements(count / 4, ["", "%w# = mul i32 %v#, %v#\n%v^ = xor i32 %w#, #", ""]);
    chain.replace("latch:", &format!("latch:\nstore i32 %v{}, ptr %to", count / 4))
}

pub fn stores_in_loop(count: usize) -> String {
    let lines = "%p# = getelementptr [1000 x i32], ptr %from, i64 #\n%x# = load i32, ptr %p#\n%v^ = add i32 %v#, %x#
        %q# = getelementptr [1000 x i32], ptr %to, i64 #\nstore i32 %v^, ptr %q#";
    statements(count / 10, ["", lines, ""])
}

pub fn branches_in_loop(count: usize) -> String {
    let lines = "%c# = icmp ult i32 %v0, ^000\nbr i1 %c#, label %t#, label %u#
        t#:\n%p# = getelementptr [1000 x i32], ptr %from, i64 ^\n%x# = load i32, ptr %p#\nstore i32 %x#, ptr %to
        br label %u#\nu#:";
    statements(count / 40, ["", lines, ""])
}

pub fn totals_in_loop(count: usize) -> String {
    let phis = "%s# = phi i32 [#, %b0], [%t#, %latch]";
    let after = "%q# = getelementptr i32, ptr %out, i64 #\nstore i32 %t#, ptr %q#";
    statements(count / 10, [phis, "%x# = xor i32 %v0, #\n%t# = add i32 %s#, %x#", after])
}

pub fn straight_line(count: usize) -> String {
    let lines = "%p# = getelementptr float, ptr %in, i64 #0\n%x# = load float, ptr %p#\n%y# = fmul float %x#, %x#
        %q# = getelementptr float, ptr %out, i64 #\nstore float %y#, ptr %q#";
    format!("{}{}ret void\n}}\n", HEAD.replace("ptr %out", "ptr noalias %out"), repeated(count, lines))
}

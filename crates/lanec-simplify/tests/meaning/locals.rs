//! Functions as a front end writes them: every variable in a slot, loops tested at the top, and small calls.

use crate::Writer;

/// Each can be added to itself. The second is its size.
const TYPES: [(&str, usize); 8] =
    [("i8", 1), ("i16", 2), ("i32", 4), ("i32", 4), ("i64", 8), ("<4 x i32>", 16), ("<8 x i16>", 16), ("<2 x i32>", 8)];
/// Each of 128 bytes.
const SLOT_TYPES: [&str; 4] = ["[32 x i32]", "<32 x i32>", "{ i64, [14 x i64], i32, i32 }", "[128 x i8]"];
const SLOT_BYTES: usize = 128;
const MAX_DEPTH: usize = 3;

struct Locals<'a> {
    writer: &'a mut Writer,
    places: &'static [&'static str],
    /// The loops around this point.
    loops: usize,
    calls: bool,
}

pub fn write(writer: &mut Writer) {
    let (by_value, exclusive) = (writer.pick(&["", "byval([128 x i8])"]), writer.pick(&["", "noalias"]));
    function(writer, &format!("internal void @helper(ptr %out, ptr {by_value} %in)"), false);
    function(writer, &format!("void @f(ptr {exclusive} %out, ptr %in)"), true);
}

fn function(writer: &mut Writer, head: &str, calls: bool) {
    writer.line(format!("define {head} {{"));
    for name in ["%a", "%b"] {
        let ty = writer.pick(&SLOT_TYPES);
        writer.line(format!("{name} = alloca {ty}"));
    }
    (0..MAX_DEPTH).for_each(|depth| writer.line(format!("%i{depth} = alloca i32")));
    writer.line(format!("call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %in, i64 {SLOT_BYTES}, i1 false)"));
    writer.line(format!("call void @llvm.memset.p0.i64(ptr %b, i8 3, i64 {SLOT_BYTES}, i1 false)"));
    Locals { writer, places: &["%a", "%a", "%b", "%out", "%in"], loops: 0, calls }.statements(0);
    for (name, offset) in [("%a", SLOT_BYTES), ("%b", 2 * SLOT_BYTES)].into_iter().filter(|_| calls) {
        let copy = writer.address("%out", offset);
        writer.line(format!("call void @llvm.memcpy.p0.p0.i64(ptr {copy}, ptr {name}, i64 {SLOT_BYTES}, i1 false)"));
    }
    writer.line("ret void\n}".into());
}

impl Locals<'_> {
    fn index(&mut self) -> String {
        if self.loops == 0 || self.writer.rng.bool() {
            return self.writer.rng.u8(..4).to_string();
        }
        let depth = self.writer.rng.usize(..self.loops);
        let counter = self.writer.value(format!("load i32, ptr %i{depth}"));
        let change = self.writer.pick(&["add nsw", "add", "mul nsw", "shl nsw", "xor"]);
        let index = self.writer.value(format!("{change} i32 {counter}, 1"));
        let index = self.writer.pick(&[&counter, &index]);
        self.writer.value(format!("sext i32 {index} to i64"))
    }

    fn place(&mut self, bytes: usize) -> String {
        let (base, index) = (self.writer.pick(self.places), self.index());
        self.writer.value(format!("getelementptr [{bytes} x i8], ptr {base}, i64 {index}"))
    }

    fn load(&mut self, (ty, bytes): (&str, usize)) -> String {
        let address = self.place(bytes);
        self.writer.value(format!("load {ty}, ptr {address}, align 1"))
    }

    fn store(&mut self, (ty, bytes): (&str, usize), value: &str) {
        let address = self.place(bytes);
        self.writer.line(format!("store {ty} {value}, ptr {address}, align 1"));
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.writer.rng.usize(1..4) {
            match self.writer.rng.u8(..12) {
                0..=2 if depth < MAX_DEPTH => self.counted_loop(depth),
                3 | 4 if depth < MAX_DEPTH => self.choice(depth),
                5 => {
                    let bytes = self.writer.pick(&[4, 12, 16]);
                    let [to, from] = [0, 1].map(|_| self.place(bytes));
                    self.writer.line(format!(
                        "call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {from}, i64 {bytes}, i1 false)"
                    ));
                }
                6 if self.calls => {
                    let [first, second] = [0, 1].map(|_| self.writer.pick(self.places));
                    self.writer.line(format!("call void @helper(ptr {first}, ptr {second})"));
                }
                7 => self.element(),
                8 => {
                    let value = self.load(("{ i32, i16, i64 }", 16));
                    self.store(("{ i32, i16, i64 }", 16), &value);
                }
                _ => {
                    let (ty, op) = (self.writer.pick(&TYPES), self.writer.pick(&["add", "sub", "xor"]));
                    let [left, right] = [0, 1].map(|_| self.load(ty));
                    let result = self.writer.value(format!("{op} {} {left}, {right}", ty.0));
                    self.store(ty, &result);
                }
            }
        }
    }

    /// `m[i] = n[j]` on matrices, perhaps with a store in between.
    fn element(&mut self) {
        let [to, from] = [0, 1].map(|_| self.writer.pick(self.places));
        let [old, source] = [to, from].map(|base| self.writer.value(format!("load <32 x i32>, ptr {base}, align 1")));
        if self.writer.rng.u8(..3) == 0 {
            self.store(("i32", 4), "77");
        }
        let (read, written) = (self.index(), self.index());
        let lane = self.writer.value(format!("extractelement <32 x i32> {source}, i64 {read}"));
        let new = self.writer.value(format!("insertelement <32 x i32> {old}, i32 {lane}, i64 {written}"));
        self.writer.line(format!("store <32 x i32> {new}, ptr {to}, align 1"));
    }

    fn condition(&mut self) -> String {
        let [left, right] = [0, 1].map(|_| self.load(("i16", 2)));
        self.writer.value(format!("icmp slt i16 {left}, {right}"))
    }

    fn choice(&mut self, depth: usize) {
        let (test, label) = (self.condition(), self.writer.fresh());
        self.writer.line(format!("br i1 {test}, label %{label}.yes, label %{label}.no"));
        for arm in ["yes", "no"] {
            self.writer.line(format!("{label}.{arm}:"));
            if self.writer.rng.u8(..4) > 0 {
                self.statements(depth + 1);
            }
            self.writer.line(format!("br label %{label}.end"));
        }
        self.writer.line(format!("{label}.end:"));
    }

    fn counted_loop(&mut self, depth: usize) {
        let (counter, label) = (format!("%i{}", self.loops), self.writer.fresh());
        let (start, step, predicate) = self.writer.pick(&[(0, 1, "slt"), (1, 2, "ule"), (5, -1, "sgt"), (0, 1, "ne")]);
        let mut bound = self.writer.rng.u8(..6).to_string();
        if self.writer.rng.u8(..3) == 0 {
            let loaded = self.load(("i32", 4));
            bound = self.writer.value(format!("and i32 {loaded}, 3"));
        }
        self.writer.line(format!("store i32 {start}, ptr {counter}\nbr label %{label}.test\n{label}.test:"));
        let current = self.writer.value(format!("load i32, ptr {counter}"));
        let test = self.writer.value(format!("icmp {predicate} i32 {current}, {bound}"));
        self.writer.line(format!("br i1 {test}, label %{label}.body, label %{label}.end\n{label}.body:"));
        self.loops += 1;
        if self.writer.rng.u8(..5) == 0 {
            let (test, to) = (self.condition(), self.writer.pick(&["end", "next"]));
            self.writer.line(format!("br i1 {test}, label %{label}.{to}, label %{label}.rest\n{label}.rest:"));
        }
        self.statements(depth + 1);
        self.loops -= 1;
        self.writer.line(format!("br label %{label}.next\n{label}.next:"));
        let current = self.writer.value(format!("load i32, ptr {counter}"));
        let next = self.writer.value(format!("add nsw i32 {current}, {step}"));
        self.writer.line(format!("store i32 {next}, ptr {counter}\nbr label %{label}.test\n{label}.end:"));
    }
}

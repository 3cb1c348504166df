//! Expressions that are near misses of the idioms that the rewriter knows, as often as they are hits.

use crate::Writer;

const INT_PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const FLOAT_PREDICATES: [&str; 8] = ["oeq", "olt", "oge", "one", "ord", "ule", "ugt", "une"];
const FLOATS: [&str; 8] = ["0.0", "-0.0", "1.0", "-1.0", "2.0", "3.0", "0.25", "0x7FF0000000000000"];
/// Stands for `float` among the widths of integers.
const FLOAT: u32 = 0;

struct Expressions<'a> {
    writer: &'a mut Writer,
    lanes: usize,
    known: Vec<(u32, String)>,
}

pub fn write(writer: &mut Writer) {
    writer.line("define void @f(ptr noalias %out, ptr %in) {".into());
    let lanes = writer.pick(&[1, 8, 8, 16]);
    let mut expressions = Expressions { writer, lanes, known: Vec::new() };
    for place in 0..3 {
        let bits = expressions.writer.pick(&[FLOAT, 8, 16, 32, 32, 64]);
        let value =
            if lanes > 1 && place == 2 && bits != FLOAT { expressions.ladder(bits) } else { expressions.any(bits, 3) };
        let (ty, address) = (expressions.ty(bits), expressions.writer.address("%out", 128 * place));
        expressions.writer.line(format!("store {ty} {value}, ptr {address}, align 1"));
    }
    writer.line("ret void\n}".into());
}

fn element(bits: u32) -> String {
    if bits == FLOAT { "float".into() } else { format!("i{bits}") }
}

impl Expressions<'_> {
    fn ty(&self, bits: u32) -> String {
        if self.lanes == 1 { element(bits) } else { format!("<{} x {}>", self.lanes, element(bits)) }
    }

    fn splat(&self, bits: u32, number: impl std::fmt::Display) -> String {
        if self.lanes == 1 { number.to_string() } else { format!("splat ({} {number})", element(bits)) }
    }

    fn number(&self, bits: u32, number: i64) -> String {
        self.splat(bits, number << (64 - bits) >> (64 - bits))
    }

    fn edge(&mut self) -> i64 {
        self.writer.pick(&[0, 0, 0, 128, -128, 256, 32768, -32768, 65536, 1 << 31, 8])
            + self.writer.pick(&[0, 0, -1, -1, 1])
    }

    fn constant(&mut self, bits: u32) -> String {
        let (float, int) = (self.writer.pick(&FLOATS), self.edge());
        if bits == FLOAT { self.splat(bits, float) } else { self.number(bits, int) }
    }

    fn binary(&mut self, op: &str, bits: u32, left: &str, right: &str) -> String {
        self.writer.value(format!("{op} {} {left}, {right}", self.ty(bits)))
    }

    fn cast(&mut self, op: &str, from: u32, value: &str, to: u32) -> String {
        self.writer.value(format!("{op} {} {value} to {}", self.ty(from), self.ty(to)))
    }

    fn call(&mut self, name: &str, bits: u32, args: &[&str]) -> String {
        let ty = self.ty(bits);
        let lane = if bits == FLOAT { "f32".into() } else { element(bits) };
        let suffix = if self.lanes == 1 { lane } else { format!("v{}{lane}", self.lanes) };
        let args: Vec<String> = args.iter().map(|arg| format!("{ty} {arg}")).collect();
        let flag = if name == "abs" { ", i1 false" } else { "" };
        self.writer.value(format!("call {ty} @llvm.{name}.{suffix}({}{flag})", args.join(", ")))
    }

    fn select(&mut self, bits: u32, compared: [&str; 2], choices: [&str; 2]) -> String {
        let op = match bits {
            FLOAT => format!("fcmp {}", self.writer.pick(&FLOAT_PREDICATES)),
            _ => format!("icmp {}", self.writer.pick(&INT_PREDICATES)),
        };
        let side = self.writer.rng.usize(..2);
        let mut test = self.binary(&op, bits, compared[side], compared[1 - side]);
        if self.writer.rng.u8(..4) == 0 {
            test = self.binary("xor", 1, &test, &self.splat(1, true));
        }
        let (ty, side) = (self.ty(bits), self.writer.rng.usize(..2));
        self.writer.value(format!("select {} {test}, {ty} {}, {ty} {}", self.ty(1), choices[side], choices[1 - side]))
    }

    fn load(&mut self, bits: u32) -> String {
        let offset = 8 * self.writer.rng.usize(..64);
        let address = self.writer.address("%in", offset);
        self.writer.value(format!("load {}, ptr {address}, align 1", self.ty(bits)))
    }

    fn any(&mut self, bits: u32, depth: u32) -> String {
        let earlier = self.known.iter().rev().filter(|known| known.0 == bits).nth(self.writer.rng.usize(..3));
        let value = match (self.writer.rng.u8(..12), earlier) {
            (0, Some(earlier)) => return earlier.1.clone(),
            (1 | 2, _) if depth < 3 => return self.constant(bits),
            (3, _) => self.load(bits),
            _ if depth == 0 => self.load(bits),
            _ if bits == FLOAT => self.float(depth - 1),
            _ => self.integer(bits, depth - 1),
        };
        self.known.push((bits, value.clone()));
        value
    }

    fn float(&mut self, depth: u32) -> String {
        let (a, kind) = (self.any(FLOAT, depth), self.writer.rng.usize(..9));
        if kind < 2 {
            return self.writer.value(format!("fneg {} {a}", self.ty(FLOAT)));
        }
        if kind == 2 {
            let (bits, mask) = (self.cast("bitcast", FLOAT, &a, 32), self.writer.pick(&[1 << 31, 1 << 31, 1 << 30]));
            let flipped = self.binary("xor", 32, &bits, &self.number(32, mask));
            return self.cast("bitcast", 32, &flipped, FLOAT);
        }
        let b = self.any(FLOAT, depth);
        match kind {
            3 => {
                let c = self.any(FLOAT, depth);
                self.call("fma", FLOAT, &[&a, &b, &c])
            }
            4 => self.select(FLOAT, [&a, &b], [&a, &b]),
            _ => self.binary(["fadd", "fsub", "fmul", "fdiv"][kind - 5], FLOAT, &a, &b),
        }
    }

    /// Two operands, which are often widened alike.
    fn pair(&mut self, bits: u32, depth: u32) -> [String; 2] {
        let (narrow, extension) = (self.writer.pick(&[8, 8, 16, 32, 64]), self.writer.pick(&["zext", "sext"]));
        [0, 1].map(|side| {
            if narrow >= bits || side == 1 && self.writer.rng.u8(..4) == 0 {
                return self.any(bits, depth);
            }
            let (value, extension) =
                (self.any(narrow, 0), self.writer.pick(&[extension, extension, extension, "sext"]));
            self.cast(extension, narrow, &value, bits)
        })
    }

    fn bounded(&mut self, bits: u32, value: &str, bound: i64, names: [&str; 2]) -> String {
        let (slack, name) = (self.writer.pick(&[0, 0, 1, -1]), self.writer.pick(&[names[0], names[0], names[1]]));
        let (tested, bound) = (self.number(bits, bound + slack), self.number(bits, bound));
        if self.writer.rng.bool() {
            self.call(name, bits, &[value, &bound])
        } else {
            self.select(bits, [value, &tested], [value, &bound])
        }
    }

    fn integer(&mut self, bits: u32, depth: u32) -> String {
        let kind = self.writer.rng.u8(..14);
        if kind < 3 {
            let from = self.writer.pick(&[8, 16, 32, 32, 64]);
            let (value, extension) =
                (self.any(from, depth + u32::from(depth < 2)), self.writer.pick(&["zext", "sext"]));
            return if from == bits {
                value
            } else {
                self.cast(if from > bits { "trunc" } else { extension }, from, &value, bits)
            };
        }
        let [a, b] = self.pair(bits, depth);
        let (op, extreme) = (self.writer.pick(&["add", "sub"]), self.writer.pick(&["smin", "smax", "umin", "umax"]));
        match kind {
            3 => {
                let shift = self.writer.pick(&["shl", "lshr", "ashr"]);
                let (inner, count) =
                    (self.binary(op, bits, &a, &b), self.writer.pick(&[0, 1, 7, 8, 9, 16]) % i64::from(bits));
                self.binary(shift, bits, &inner, &self.number(bits, count))
            }
            4 => self.call(extreme, bits, &[&a, &b]),
            5 => self.select(bits, [&a, &b], [&a, &b]),
            6 => {
                let (low, high) = self.writer.pick(&[(-128, 127), (0, 255), (-32768, 32767), (0, 65535), (0, 127)]);
                let mut value = self.binary(op, bits, &a, &b);
                for _ in 0..2 {
                    let (bound, names) = self.writer.pick(&[(low, ["smax", "umax"]), (high, ["smin", "umin"])]);
                    value = self.bounded(bits, &value, bound, names);
                }
                value
            }
            7 => {
                let difference = self.binary("sub", bits, &a, &b);
                self.call("abs", bits, &[&difference])
            }
            8 => {
                let (zero, near) = (self.number(bits, 0), self.writer.rng.i64(-2..=2));
                let negation = self.binary("sub", bits, &zero, &a);
                self.select(bits, [&a, &self.number(bits, near)], [&a, &negation])
            }
            9 => {
                let (result, reverse) = (self.binary(op, bits, &a, &b), self.binary("sub", bits, &b, &a));
                let others = [self.number(bits, 0), self.number(bits, -1), reverse];
                let (other, left) = (self.writer.rng.usize(..3), self.writer.pick(&[&a, &result]));
                self.select(bits, [left, &b], [&result, &others[other]])
            }
            10 => {
                let (larger, either) = (self.call(extreme, bits, &[&a, &b]), self.writer.pick(&[&a, &b]));
                self.binary("sub", bits, &larger, either)
            }
            _ => {
                let op = self.writer.pick(&["add", "sub", "mul", "mul", "and", "or", "xor"]);
                self.binary(op, bits, &a, &b)
            }
        }
    }

    /// A reduction by halving, which now and then takes a wrong lane or mixes its operations.
    fn ladder(&mut self, bits: u32) -> String {
        let lanes = self.lanes;
        let (ty, mut value, op) = (self.ty(bits), self.any(bits, 1), self.writer.pick(&["add", "xor", "mul"]));
        for half in (0..lanes.ilog2()).rev().map(|power| 1 << power) {
            let mut mask: Vec<usize> = (0..lanes).map(|lane| (lane + half) % lanes).collect();
            if self.writer.rng.u8(..8) == 0 {
                mask[0] = self.writer.rng.usize(..lanes);
            }
            let mask: Vec<String> = mask.iter().map(|lane| format!("i32 {lane}")).collect();
            let mask = format!("<{lanes} x i32> <{}>", mask.join(", "));
            let moved = self.writer.value(format!("shufflevector {ty} {value}, {ty} poison, {mask}"));
            let op = if self.writer.rng.u8(..12) == 0 { "or" } else { op };
            value = self.binary(op, bits, &value, &moved);
        }
        let total = self.writer.value(format!("extractelement {ty} {value}, i32 0"));
        self.writer.value(format!("insertelement {ty} zeroinitializer, i{bits} {total}, i32 1"))
    }
}

//! Expressions and conditions, in mixed widths.

use super::code::{BOOL, I8, I16, I32, I64, PTR, Ty, Value, constant};
use super::{Interval, Writer};
use crate::data;

/// Beyond this many parameters, expressions use the old ones again.
const MAX_PARAMETERS: usize = 12;
pub const INTEGER_PREDICATES: [&str; 10] = ["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "eq", "ne"];
pub const FLOAT_PREDICATES: [&str; 11] = ["olt", "ole", "ogt", "oge", "ult", "ule", "ugt", "uge", "oeq", "une", "uno"];

impl Writer {
    /// Narrow integers are often computed as C does it, in 32 bits.
    pub(super) fn value(&mut self, ty: Ty) -> Value {
        let depth = self.rng.u32(self.style.depth - 1..=self.style.depth);
        let value = if matches!(ty, I8 | I16) && self.rng.bool() || ty == I32 && self.chance(10) {
            let mut wide = self.expression(if ty == I32 { I64 } else { I32 }, depth);
            if self.chance(35) {
                wide = self.saturate(&wide, ty);
            }
            self.code.cast("trunc", &wide, ty)
        } else {
            self.expression(ty, depth)
        };
        if self.lane.is_none() {
            self.scope.push(value.clone());
        }
        value
    }

    fn saturate(&mut self, wide: &Value, ty: Ty) -> Value {
        let least = self.pick(&[0, -1i64 << (ty.bits() - 1)]);
        let most = least + (1 << ty.bits()) - self.pick(&[1, 1, 1, 1, 0, 2]);
        let raised = self.extreme("smax", wide, &constant(wide.ty, least));
        self.extreme("smin", &raised, &constant(wide.ty, most))
    }

    /// As an intrinsic, or as a choice.
    pub(super) fn extreme(&mut self, name: &str, left: &Value, right: &Value) -> Value {
        if self.chance(60) {
            return self.code.intrinsic(name, left.ty, &[left, right]);
        }
        let predicate = format!("{}{}", &name[..1], if name.ends_with("min") { "lt" } else { "gt" });
        let wins = self.code.compare(&predicate, left, right);
        self.code.select(&wins, left, right)
    }

    pub(super) fn expression(&mut self, ty: Ty, depth: u32) -> Value {
        if depth == 0 {
            return self.leaf(ty);
        }
        let below = |own: &mut Self, ty: Ty| {
            let depth = if own.chance(70) { depth - 1 } else { 0 };
            own.expression(ty, depth)
        };
        if self.chance(8) {
            let source = if self.rng.bool() { self.some_element() } else { self.pick(&[I8, I16, I32, I64]) };
            let value = self.expression(source, depth);
            return self.convert(&value, ty);
        }
        let left = below(self, ty);
        if self.chance(8) {
            let (condition, right) = (self.condition(), below(self, ty));
            return self.code.select(&condition, &left, &right);
        }
        if self.chance(25) {
            return if ty.is_float() { self.float_function(&left) } else { self.integer_function(&left) };
        }
        let right = below(self, ty);
        let [left, right] =
            if self.lane.is_some() && self.lane_rng.u8(..8) == 0 { [right, left] } else { [left, right] };
        if ty.is_float() { self.float_operation(&left, &right) } else { self.integer_operation(&left, &right) }
    }

    /// The lanes of a run may alternate between the two.
    fn add_or_subtract(&mut self) -> &'static str {
        let alternates = self.chance(30) && self.lane.is_some_and(|(lane, _)| lane % 2 == 1);
        if self.chance(65) != alternates { "add" } else { "sub" }
    }

    fn integer_operation(&mut self, left: &Value, right: &Value) -> Value {
        let ty = left.ty;
        match self.rng.u8(..22) {
            0..6 => {
                let op = self.add_or_subtract();
                self.code.binary(op, left, right)
            }
            6..11 => {
                let op = self.pick(&["mul", "mul", "and", "or", "xor"]);
                self.code.binary(op, left, right)
            }
            11 | 12 => {
                let (op, mask) = (self.pick(&["shl", "lshr", "ashr"]), self.pick(&[3, 7, 15, ty.bits() - 1]));
                let count = self.code.with_constant("and", right, mask.min(ty.bits() - 1));
                self.code.binary(op, left, &count)
            }
            13 | 14 => {
                let name = self.pick(&["smin", "smax", "umin", "umax"]);
                self.extreme(name, left, right)
            }
            15 => {
                let name = self.pick(&["sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]);
                self.code.intrinsic(name, ty, &[left, right])
            }
            16 => {
                let sum = self.code.binary("add", left, right);
                let rounded = self.code.with_constant("add", &sum, 1);
                let shift = self.pick(&["lshr", "ashr"]);
                self.code.with_constant(shift, &rounded, 1)
            }
            17 => self.distance(left, right),
            19 if self.chance(30) => self.checked(left, right),
            20 if ty != I8 => self.blend(left, right),
            21 if ty != I8 => self.bit_field(left),
            18 => {
                let (op, shift) = (self.pick(&["udiv", "urem", "sdiv", "srem"]), self.pick(&[1, -127]));
                let small = self.code.with_constant("and", right, 63);
                let divisor = self.code.with_constant("add", &small, shift);
                self.code.binary(op, left, &divisor)
            }
            _ => {
                let predicate = self.pick(&INTEGER_PREDICATES);
                let (holds, is_signed) = (self.code.compare(predicate, left, right), self.rng.bool());
                self.code.resize(&holds, ty, is_signed)
            }
        }
    }

    /// Zero where it overflows, which operands of few bits may rule out.
    fn checked(&mut self, left: &Value, right: &Value) -> Value {
        let ty = left.ty;
        let [left, right] = [left, right].map(|operand| {
            let (shift, count) = (self.pick(&["lshr", "ashr"]), self.pick(&[1, 2, ty.bits() / 2, ty.bits() / 2 + 1]));
            self.code.with_constant(shift, operand, count)
        });
        let name = format!("@llvm.{}.with.overflow.{ty}", self.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]));
        self.code.declarations.insert(format!("declare {{{ty}, i1}} {name}({ty}, {ty})\n"));
        let both = self.code.emit(ty, format_args!("call {{{ty}, i1}} {name}({left}, {right})")).name;
        let [result, overflows] = [(ty, 0), (BOOL, 1)]
            .map(|(own, member)| self.code.emit(own, format_args!("extractvalue {{{ty}, i1}} {both}, {member}")));
        self.code.select(&overflows, &constant(ty, 0), &result)
    }

    /// A few bits from the middle of a number whose range is known, though its bits are not.
    fn bit_field(&mut self, number: &Value) -> Value {
        let width = self.rng.u32(6..number.ty.bits().min(26));
        let least = self.pick(&[0, 0, -1i64 << width]);
        let raised = self.extreme("smax", number, &constant(number.ty, least));
        let clamped = self.extreme("smin", &raised, &constant(number.ty, (1i64 << width) - 2));
        let (shift, kept) = (self.pick(&["ashr", "lshr"]), self.rng.u32(1..=8));
        let count = self.pick(&[16 - kept, 8 - kept, width - 3]);
        let shifted = self.code.with_constant(shift, &clamped, count);
        self.code.with_constant("and", &shifted, (1 << kept) - 1)
    }

    /// `x * w + y * (255 - w)` of bytes, whose range is narrower than those of its products add up to.
    fn blend(&mut self, left: &Value, right: &Value) -> Value {
        let weight = self.leaf(left.ty);
        let [left, right, weight] = [left, right, &weight].map(|side| self.code.with_constant("and", side, 255));
        let whole = constant(weight.ty, self.pick(&[255, 255, 256, 300]));
        let rest = self.code.binary("sub", &whole, &weight);
        let [first, second] = [(left, weight), (right, rest)].map(|(x, w)| self.code.binary("mul", &x, &w));
        let sum = self.code.binary("add", &first, &second);
        self.code.with_constant("lshr", &sum, 8)
    }

    pub(super) fn distance(&mut self, left: &Value, right: &Value) -> Value {
        let difference = self.code.binary("sub", left, right);
        self.code.intrinsic("abs", left.ty, &[&difference, &constant(BOOL, 0)])
    }

    fn integer_function(&mut self, operand: &Value) -> Value {
        let ty = operand.ty;
        let (op, amount) = match self.rng.u8(..11) {
            0..5 => (
                self.pick(&["shl", "lshr", "lshr", "ashr"]),
                self.pick(&[1, 4, 7, 8, 9, 15, 16, 23]) % ty.bits() as i64,
            ),
            5 | 6 => (self.pick(&["udiv", "sdiv", "urem", "srem"]), self.pick(&[2, 3, 7, 10, 100, -3])),
            7 => ("and", self.pick(&[1, 15, 127, 255, 0x7fff, 0xffff])),
            8 => return self.code.intrinsic("abs", ty, &[operand, &constant(BOOL, 0)]),
            9 => return self.code.intrinsic("ctpop", ty, &[operand]),
            _ => return self.rotation(operand),
        };
        self.code.with_constant(op, operand, amount)
    }

    /// As C spells it; or nearly one, with counts that don't add up.
    fn rotation(&mut self, number: &Value) -> Value {
        let (ty, bits) = (number.ty, i64::from(number.ty.bits()));
        let excess = self.pick(&[0, 0, 0, 1, bits / 2]);
        let mut counts = if self.rng.bool() {
            let count = self.pick(&[1, 3, 8, 16, 24]);
            [count, excess - count].map(|count| constant(ty, count.rem_euclid(bits)))
        } else {
            let count = self.leaf(ty);
            let rest = self.code.binary("sub", &constant(ty, excess), &count);
            [count, rest].map(|count| self.code.with_constant("and", &count, bits - 1))
        };
        self.rng.shuffle(&mut counts);
        let [raised, lowered] = [("shl", 0), ("lshr", 1)].map(|(op, side)| self.code.binary(op, number, &counts[side]));
        self.code.binary("or", &raised, &lowered)
    }

    fn float_operation(&mut self, left: &Value, right: &Value) -> Value {
        match self.rng.u8(..10) {
            0..4 => {
                let op = format!("f{}", self.add_or_subtract());
                self.code.binary(&op, left, right)
            }
            4 if !self.style.is_whole => self.code.binary("fdiv", left, right),
            5 => {
                let name = self.pick(&["minnum", "maxnum", "minimum", "maximum"]);
                self.code.intrinsic(name, left.ty, &[left, right])
            }
            6 => {
                let addend = self.leaf(left.ty);
                self.code.intrinsic(
                    if self.style.is_whole { "fmuladd" } else { "fma" },
                    left.ty,
                    &[left, right, &addend],
                )
            }
            _ => self.code.binary("fmul", left, right),
        }
    }

    fn float_function(&mut self, operand: &Value) -> Value {
        if operand.ty == Ty::Float && self.chance(20) {
            return self.by_way_of_double(operand);
        }
        match self.pick(&["fneg", "fneg", "fabs", "floor", if self.style.is_whole { "rint" } else { "sqrt" }]) {
            "fneg" if self.lane.is_some() && self.lane_rng.u8(..3) == 0 => operand.clone(),
            "fneg" => self.code.emit(operand.ty, format_args!("fneg {operand}")),
            name => self.code.intrinsic(name, operand.ty, &[operand]),
        }
    }

    /// With another `float`, or with a constant that may be none.
    fn by_way_of_double(&mut self, operand: &Value) -> Value {
        let [mut wide, mut other] = [operand.clone(), self.leaf(Ty::Float)].map(|own| self.convert(&own, Ty::Double));
        if self.rng.bool() {
            other.name = self.pick(&["0.5", "3.0", "0.1", "1.0e-50"]).into();
        }
        if self.rng.bool() {
            wide = self.float_function(&wide);
        }
        let result = if self.style.is_whole { wide } else { self.float_operation(&wide, &other) };
        self.convert(&result, Ty::Float)
    }

    pub(super) fn convert(&mut self, value: &Value, to: Ty) -> Value {
        let is_signed = self.rng.bool();
        match (value.ty.is_float(), to.is_float()) {
            _ if value.ty == to => value.clone(),
            (false, false) => self.code.resize(value, to, is_signed),
            (false, true) => {
                let number = if self.style.is_whole { self.code.with_constant("and", value, 7) } else { value.clone() };
                self.code.cast(if is_signed { "sitofp" } else { "uitofp" }, &number, to)
            }
            (true, false) => self.code.intrinsic(if is_signed { "fptosi.sat" } else { "fptoui.sat" }, to, &[value]),
            (true, true) => self.code.cast(if to == Ty::Double { "fpext" } else { "fptrunc" }, value, to),
        }
    }

    pub(super) fn leaf(&mut self, ty: Ty) -> Value {
        let value = match self.rng.u8(..20) {
            0..2 => self.invariant(ty),
            2 | 3 if !self.scope.is_empty() => self.scope[self.rng.usize(..self.scope.len())].clone(),
            4 if !self.levels.is_empty() => self.some_counter(),
            11 if ty.is_float() && !self.style.is_whole && !self.levels.is_empty() && self.chance(40) => {
                self.far_count()
            }
            10 if self.chance(self.style.irregularity) => self.table_entry(ty),
            5..10 => self.carried_value().or_else(|| self.private_element()).unwrap_or_else(|| self.load(ty)),
            _ => self.load(ty),
        };
        self.convert(&value, ty)
    }

    /// One that may start near an end of the numbers of 32 bits, and pass it.
    fn far_count(&mut self) -> Value {
        let counter = self.some_counter();
        let counter = self.code.resize(&counter, I64, true);
        let scaled = self.code.binary("mul", &counter, &constant(I64, [1, 1, -1, 100][self.rng.usize(..4)]));
        let end = self.pick(&[0, 1i64 << 31, -1 << 31]);
        let start = self.parameter(I64, Some(Interval::new(end - 50, end + 50)));
        self.code.binary("add", &scaled, &start)
    }

    /// Of a constant table, which may be just long enough for the index.
    fn table_entry(&mut self, ty: Ty) -> Value {
        let mask = self.pick(&[1, 5, 7, 11, 15, 31, 47, 63, 127]);
        let (index, lead) = (self.small_datum(&[mask]), self.pick(&[0, 0, 3]));
        let mut rng = self.rng.fork();
        let mut entry = || if ty.is_float() { constant(ty, rng.i8(-3..=3)) } else { constant(ty, rng.i64(..)) };
        let entries: Vec<String> = (0..=mask + lead).map(|_| entry().to_string()).collect();
        let (name, array) = (format!("@table{}", rng.u64(..)), format!("[{} x {ty}]", entries.len()));
        self.code.declarations.insert(format!("{name} = internal constant {array} [{}]\n", entries.join(", ")));
        let start = self.code.emit(PTR, format_args!("getelementptr {ty}, ptr {name}, i64 {lead}"));
        let address = self.code.emit(PTR, format_args!("getelementptr inbounds {ty}, {start}, {}", index.value));
        self.code.emit(ty, format_args!("load {ty}, {address}"))
    }

    pub(super) fn some_counter(&mut self) -> Value {
        let level = self.levels[self.rng.usize(..self.levels.len())].clone();
        let counter = level.ring.filter(|_| self.rng.bool()).unwrap_or(level.counter);
        self.code.read(counter.variable)
    }

    pub(super) fn invariant(&mut self, ty: Ty) -> Value {
        if self.chance(40) && self.parameters.len() < MAX_PARAMETERS {
            return self.parameter(ty, None);
        }
        // The lanes of a run have the same constant, or each its own.
        let mut rng = self.rng.fork();
        if self.rng.bool() {
            rng = self.lane_rng.fork();
        }
        if ty.is_float() || rng.bool() {
            constant(ty, rng.i8(-2..=3))
        } else {
            constant(ty, data::integer(&mut rng, ty.bits()))
        }
    }

    pub(super) fn condition(&mut self) -> Value {
        match self.rng.u8(..16) {
            0 | 1 if !self.levels.is_empty() => {
                // It keeps some trips from memory, which then lies beyond the guard page.
                let level = self.levels[self.rng.usize(..self.levels.len())].clone();
                let position = self.position(&level.counter);
                let bound =
                    if self.rng.bool() { self.unknown(position.range.low, position.range.high) } else { level.count };
                let predicate = self.pick(&INTEGER_PREDICATES);
                self.code.compare(predicate, &position.value, &bound.value)
            }
            2 => {
                let switch = self.unknown(0, 1);
                self.code.compare("ne", &switch.value, &self.known(0).value)
            }
            4 if self.chance(40) => {
                let ty = self.pick(&[I16, I32]);
                let ([left, right], name) = ([(); 2].map(|()| self.leaf(ty)), self.pick(&["scmp", "ucmp"]));
                let (order, number) = (self.code.intrinsic(name, I8, &[&left, &right]), self.rng.i8(-2..=2));
                let predicate = self.pick(&INTEGER_PREDICATES);
                self.code.compare(predicate, &order, &constant(I8, number))
            }
            3 => {
                let [first, second] = [(); 2].map(|()| self.comparison());
                match self.pick(&["and", "or", "xor", "&&", "||"]) {
                    "&&" => self.code.select(&first, &second, &constant(BOOL, 0)),
                    "||" => self.code.select(&first, &constant(BOOL, 1), &second),
                    op => self.code.binary(op, &first, &second),
                }
            }
            _ => self.comparison(),
        }
    }

    fn comparison(&mut self) -> Value {
        let own = self.some_element();
        let ty = if matches!(own, I8 | I16) && self.rng.bool() { I32 } else { own };
        let depth = u32::from(self.chance(20));
        let left = self.expression(ty, depth);
        let right = if self.rng.bool() { self.leaf(ty) } else { self.invariant(ty) };
        let predicate = if ty.is_float() { self.pick(&FLOAT_PREDICATES) } else { self.pick(&INTEGER_PREDICATES) };
        self.code.compare(predicate, &left, &right)
    }
}

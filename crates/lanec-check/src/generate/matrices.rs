//! Matrix expressions. A vector has no shape of its own, so one value may well be used in two shapes.

use super::memory::{bytes, is_plain};
use super::values::{Value, integers_like, scalar, spell, width, with_lanes};
use super::{Generator, Maker, floats, integers, shuffles};
use lanec_ir::Type;

pub(super) const MAKERS: &[(u32, Maker)] = &[
    (14, multiply),
    (6, multiply_add),
    (10, multiply_narrow),
    (7, transpose),
    (6, elementwise),
    (2, scale),
    (2, activation),
    (1, integers::select),
    (1, shuffles::insert),
    (1, |g, ty| if ty.is_float() { floats::conversion(g, ty) } else { integers::widened_terms(g, ty) }),
    (1, |g, ty| Some(g.constant(ty))),
];

impl Generator {
    /// Most are small or just past a multiple of a register's lanes. Large ones are slow to interpret, and so rare.
    pub(super) fn choose_dimensions(&mut self) {
        for _ in 0..self.rng.u8(1..=3) {
            let size = match self.rng.u8(0..100) {
                0..10 => 1,
                10..45 => self.rng.u32(2..=9),
                45..60 => self.pick(&[2, 4, 4, 8, 8, 16]),
                60..90 => self.rng.u32(10..=20),
                90..99 => self.rng.u32(21..=36),
                _ => self.rng.u32(37..=if self.lengths.len() == 1 { 140 } else { 70 }),
            };
            self.budget = self.budget.min(600 / size as i32);
            self.lengths.push(size);
        }
    }

    /// Rows and columns, from the program's dimensions if they fit.
    fn shape(&mut self, ty: Type) -> Option<[u32; 2]> {
        let lanes = (ty.is_vector() && is_plain(ty)).then(|| ty.lanes())?;
        let fits = |rows: &u32| lanes.is_multiple_of(*rows) && self.lengths.contains(&(lanes / rows));
        let mut rows: Vec<_> = self.lengths.iter().copied().filter(fits).collect();
        if rows.is_empty() || lanes <= 256 && self.chance(5) {
            rows = (1..=lanes).filter(|&rows| lanes.is_multiple_of(rows)).collect();
        }
        let rows = self.pick(&rows);
        Some([rows, lanes / rows])
    }

    /// A stride, and the bytes that a matrix with it may span.
    fn stride(&mut self, ty: Type, [rows, columns]: [u32; 2]) -> (Value, u32) {
        let index = self.pick(&[Type::I64, Type::I64, Type::I64, Type::I32]);
        let (stride, largest) = if self.chance(35) {
            let outer = std::mem::take(&mut self.depth);
            let extra = self.below(index, 8);
            self.depth = outer;
            (self.with_splat("add", &extra, rows.into()), rows + 7)
        } else {
            let stride = self.pick(&[rows, rows + 1, rows + 3, rows.next_multiple_of(8), rows * 2]);
            (Value::new(index, stride), stride)
        };
        (stride, (largest * (columns - 1) + rows) * bytes(scalar(ty)))
    }

    /// Most programs put the same flags on everything, as a front end does.
    fn matrix_flags(&mut self, ty: Type) -> &'static str {
        match self.salt % 4 {
            _ if !ty.is_float() || !self.is_whole || self.chance(8) => "",
            // No buffer holds small numbers of any other type, and only their sums are the same in any order.
            _ if ty.element() != Some(self.elements[0]) => " contract",
            0 | 1 => " contract",
            // A chain of products may still overflow, which under `fast` is poison.
            2 if self.loosens(100) => " fast",
            _ => " reassoc contract",
        }
    }

    fn matrix_binary(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        let prefix = if a.ty.is_float() { "f" } else { "" };
        let flags = self.matrix_flags(a.ty);
        self.binary(&format!("{prefix}{op}{flags}"), a, b)
    }
}

fn numbers<const N: usize>(numbers: [u32; N]) -> [Value; N] {
    numbers.map(|number| Value::new(Type::I32, number))
}

pub(super) fn strided_load(g: &mut Generator, ty: Type) -> Option<Value> {
    let shape = g.shape(ty)?;
    let (stride, span) = g.stride(ty, shape);
    let head = [g.input_address(ty, span, false).pointer, stride, Value::new(Type::I1, g.chance(3))];
    Some(g.intrinsic("matrix.column.major.load", ty, &[&head[..], &numbers(shape)].concat()))
}

pub(super) fn strided_store(g: &mut Generator, matrix: &Value) -> Option<()> {
    let shape = g.shape(matrix.ty)?;
    let (stride, span) = g.stride(matrix.ty, shape);
    let address = g.store_address(matrix.ty, span, !matrix.is_loose);
    let head = [matrix.clone(), address.pointer, stride, Value::new(Type::I1, g.chance(3))];
    g.effect("matrix.column.major.store", &[&head[..], &numbers(shape)].concat());
    Some(())
}

fn multiply(g: &mut Generator, ty: Type) -> Option<Value> {
    let [rows, columns] = g.shape(ty).filter(|_| !ty.is_float() || width(ty) > 16)?;
    let depth = g.some_length();
    let operands = [rows * depth, depth * columns].map(|lanes| g.variable(with_lanes(ty, lanes)));
    let flags = g.matrix_flags(ty);
    Some(g.flagged_intrinsic(flags, "matrix.multiply", ty, &[&operands[..], &numbers([rows, depth, columns])].concat()))
}

/// Of extended integers, one of which may be a constant.
fn multiply_narrow(g: &mut Generator, ty: Type) -> Option<Value> {
    let [rows, columns] = g.shape(ty).filter(|_| scalar(ty) == Type::I32)?;
    let depth = g.some_length();
    let constant_side = g.rng.usize(0..8);
    let operands = [(0, rows * depth), (1, depth * columns)].map(|(side, lanes)| {
        let wide = with_lanes(ty, lanes);
        let narrow = integers_like(wide, g.pick(&[8, 8, 16]));
        let operand = if side == constant_side { g.constant(narrow) } else { g.variable(narrow) };
        let extension = g.word("sext sext zext");
        g.cast(extension, &operand, wide)
    });
    Some(g.intrinsic("matrix.multiply", ty, &[&operands[..], &numbers([rows, depth, columns])].concat()))
}

fn multiply_add(g: &mut Generator, ty: Type) -> Option<Value> {
    let mut product = multiply(g, ty)?;
    if g.chance(25) {
        let factor = shuffles::splat(g, ty)?;
        product = g.matrix_binary("mul", &product, &factor);
    }
    let mut terms = [product, g.variable(ty)];
    let op = g.word("add add sub");
    g.rng.shuffle(&mut terms);
    Some(g.matrix_binary(op, &terms[0], &terms[1]))
}

fn transpose(g: &mut Generator, ty: Type) -> Option<Value> {
    let shape = g.shape(ty)?;
    let matrix = g.variable(ty);
    Some(g.intrinsic("matrix.transpose", ty, &[&[matrix], &numbers(shape)[..]].concat()))
}

fn elementwise(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.word("add sub mul");
    let [a, b] = g.operands(ty);
    Some(g.matrix_binary(op, &a, &b))
}

/// By one number, or by one for each row or column.
fn scale(g: &mut Generator, ty: Type) -> Option<Value> {
    let [rows, columns] = g.shape(ty)?;
    let matrix = g.variable(ty);
    let op = g.word("mul mul add");
    let other = match g.rng.u8(0..5) {
        0 => {
            let column = g.leaf(with_lanes(ty, rows));
            g.permute(&column, (0..ty.lanes()).map(|lane| lane % rows))
        }
        1 => {
            let row = g.leaf(with_lanes(ty, columns));
            g.permute(&row, (0..ty.lanes()).map(|lane| lane / rows))
        }
        2 => Value::splat(ty, g.some_bits(ty)),
        _ => shuffles::splat(g, ty)?,
    };
    Some(g.matrix_binary(op, &matrix, &other))
}

fn activation(g: &mut Generator, ty: Type) -> Option<Value> {
    if ty.is_float() && g.chance(40) {
        return floats::extremum(g, ty);
    }
    let matrix = g.variable(ty);
    Some(match if ty.is_float() { g.word("maxnum maximum fabs fneg") } else { g.word("smax umin") } {
        "fneg" => g.emit(ty, format_args!("fneg {} {}", spell(ty), matrix.name)),
        "fabs" => g.intrinsic("fabs", ty, &[matrix]),
        name => g.intrinsic(name, ty, &[matrix, Value::splat(ty, if name == "umin" { 100 } else { 0 })]),
    })
}

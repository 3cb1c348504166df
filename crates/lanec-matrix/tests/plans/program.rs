//! Random matrix programs on three buffers, whose results don't depend on the order of any sum.

use fastrand::Rng;
use std::fmt::Write;

/// The elements in each buffer. Accesses stay clear of neither end, so that a stray one is caught.
pub const BUFFER: u32 = 6000;

#[derive(Clone)]
struct Matrix {
    name: String,
    rows: u32,
    columns: u32,
    /// No element is larger than this.
    bound: f64,
}

impl Matrix {
    fn count(&self) -> u32 {
        self.rows * self.columns
    }
}

pub struct Program {
    pub text: String,
    pub element: &'static str,
    flags: &'static str,
    random: Rng,
    values: Vec<Matrix>,
    largest: u32,
    block: String,
    names: u32,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let element = random.choice(["float", "double", "float", "double", "i8", "i16", "i32", "i64"]).unwrap();
        let mut program = Self::begin(random, element);
        for _ in 0..program.random.u32(1..6) {
            program.statement(true);
        }
        program.end()
    }

    /// A product of extended integers, and perhaps some work on it.
    pub fn narrow(seed: u64) -> Self {
        let mut program = Self::begin(Rng::with_seed(seed), "i32");
        let [rows, depth, columns] = [(); 3].map(|()| program.size());
        let left = program.extended(rows, depth);
        let right = program.extended(depth, columns);
        program.multiply(&left, &right);
        for _ in 0..program.random.u32(0..2) {
            program.statement(true);
        }
        program.end()
    }

    fn begin(mut random: Rng, element: &'static str) -> Self {
        let flags =
            if element.starts_with('i') { "" } else { random.choice(["", "contract", "reassoc contract"]).unwrap() };
        let (largest, noalias) = (random.choice([4, 9, 20, 40]).unwrap(), random.choice(["", "noalias"]).unwrap());
        let mut text =
            format!("define void @kernel(ptr {noalias} %a, ptr {noalias} %b, ptr {noalias} %c, i32 %zero) {{\n");
        text += "entry:\n  %wide = zext i32 %zero to i64\n";
        Self { text, element, flags, random, values: Vec::new(), largest, block: "entry".into(), names: 0 }
    }

    fn end(mut self) -> Self {
        self.store(&self.values[self.values.len() - 1].clone());
        self.text += "  ret void\n}\n";
        self
    }

    /// A narrow matrix as `i32`, transposed before or after it is extended, if at all.
    fn extended(&mut self, rows: u32, columns: u32) -> Matrix {
        if self.random.u32(0..5) == 0 {
            let turned = self.extended(columns, rows);
            return self.transpose(&turned);
        }
        let earlier = std::mem::take(&mut self.values);
        self.element = self.random.choice(["i8", "i8", "i8", "i16"]).unwrap();
        let narrow = self.shaped(rows, columns);
        let narrow = self.typed(&narrow);
        self.element = "i32";
        self.values = earlier;
        let extension = self.random.choice(["sext", "sext", "zext"]).unwrap();
        self.define(format!("{extension} {narrow} to {}", self.ty(rows * columns)), (rows, columns), 8.0)
    }

    pub fn is_float(&self) -> bool {
        !self.element.starts_with('i')
    }

    fn ty(&self, count: u32) -> String {
        format!("<{count} x {}>", self.element)
    }

    fn typed(&self, matrix: &Matrix) -> String {
        format!("{} {}", self.ty(matrix.count()), matrix.name)
    }

    fn emit(&mut self, instruction: String) -> String {
        self.names += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn define(&mut self, instruction: String, (rows, columns): (u32, u32), bound: f64) -> Matrix {
        let matrix = Matrix { name: self.emit(instruction), rows, columns, bound };
        self.values.push(matrix.clone());
        matrix
    }

    fn size(&mut self) -> u32 {
        match self.random.u32(0..8) {
            0 => 1,
            1 => 1 << self.random.u32(0..=self.largest.ilog2()),
            _ => self.random.u32(1..=self.largest),
        }
    }

    /// An address with room for this shape, and the arguments of a strided access if it is one.
    fn place(&mut self, rows: u32, columns: u32) -> (String, Option<String>) {
        let is_strided = self.random.u32(0..3) == 0 && rows * columns < 1000;
        let stride = if is_strided { rows + self.random.u32(0..3) } else { rows };
        let room = BUFFER - stride * (columns - 1) - rows;
        let start = [0, 0, room, self.random.u32(0..=room.min(9))][self.random.usize(0..4)];
        let buffer = self.random.choice(['a', 'b', 'c']).unwrap();
        let address = self.emit(format!("getelementptr {}, ptr %{buffer}, i64 {start}", self.element));
        let stride =
            if self.random.bool() { self.emit(format!("add i64 %wide, {stride}")) } else { stride.to_string() };
        let volatile = self.random.u32(0..8) == 0;
        (address, is_strided.then(|| format!("i64 {stride}, i1 {volatile}, i32 {rows}, i32 {columns}")))
    }

    fn load(&mut self, rows: u32, columns: u32) -> Matrix {
        let ty = self.ty(rows * columns);
        let instruction = match self.place(rows, columns) {
            (address, Some(rest)) => format!("call {ty} @llvm.matrix.column.major.load(ptr {address}, {rest})"),
            (address, None) => format!("load {ty}, ptr {address}, align 1"),
        };
        self.define(instruction, (rows, columns), 8.0)
    }

    /// Stores a matrix after bringing it back to small numbers, which any load may then assume.
    fn store(&mut self, matrix: &Matrix) {
        let mut value = self.typed(matrix);
        if !self.flags.is_empty() && matrix.bound > 8.0 {
            let name = self.emit(format!("frem {value}, splat ({} 7.0)", self.element));
            value = format!("{} {name}", self.ty(matrix.count()));
        }
        let (rows, columns) =
            if self.random.u32(0..6) == 0 { (matrix.columns, matrix.rows) } else { (matrix.rows, matrix.columns) };
        match self.place(rows, columns) {
            (address, Some(rest)) => {
                writeln!(self.text, "  call void @llvm.matrix.column.major.store({value}, ptr {address}, {rest})")
            }
            (address, None) => writeln!(self.text, "  store {value}, ptr {address}, align 1"),
        }
        .unwrap();
    }

    fn any(&mut self) -> Matrix {
        let (rows, columns) = (self.size(), self.size());
        match self.values.len() {
            count @ 1.. if self.random.u32(0..5) > 0 => {
                let back = self.random.usize(0..count) * self.random.usize(0..2);
                let matrix = self.values[count - 1 - back].clone();
                if matrix.bound < 1000.0 || self.flags.is_empty() {
                    matrix
                } else {
                    self.load(matrix.rows, matrix.columns)
                }
            }
            _ => self.shaped(rows, columns),
        }
    }

    fn shaped(&mut self, rows: u32, columns: u32) -> Matrix {
        let old = self.values.iter().filter(|old| old.count() == rows * columns && old.bound < 100.0);
        let old = self.random.choice(old.cloned().collect::<Vec<_>>());
        match (self.random.u32(0..10), old) {
            (0..4, Some(old)) => Matrix { rows, columns, ..old },
            (4 | 5, _) => {
                let turned = self.shaped(columns, rows);
                self.transpose(&turned)
            }
            (6, _) => self.window(rows, columns),
            _ => self.load(rows, columns),
        }
    }

    fn transpose(&mut self, matrix: &Matrix) -> Matrix {
        let (ty, value, Matrix { rows, columns, .. }) = (self.ty(matrix.count()), self.typed(matrix), matrix);
        let instruction = format!("call {ty} @llvm.matrix.transpose({value}, i32 {rows}, i32 {columns})");
        self.define(instruction, (*columns, *rows), matrix.bound)
    }

    /// A block, a repeated row or column, a splat or a reversal.
    fn window(&mut self, rows: u32, columns: u32) -> Matrix {
        let (down, across) = self.random.choice([(1, rows + 1), (1, 0), (0, 1), (0, 0), (1, rows)]).unwrap();
        let mut from = self.shaped_plainly(rows + 1, columns);
        let start = self.random.u32(0..2);
        if (down, across, start) == (0, 0, 0) {
            let scalar = self.extract(&from);
            from.name =
                self.emit(format!("insertelement {} poison, {} {scalar}, i32 0", self.ty(from.count()), self.element));
        }
        let mut mask: Vec<_> = (0..rows * columns)
            .map(|lane| format!("i32 {}", start + lane % rows * down + lane / rows * across))
            .collect();
        if self.random.u32(0..6) == 0 {
            mask.reverse();
        }
        let (value, ty, count) = (self.typed(&from), self.ty(from.count()), mask.len());
        self.define(
            format!("shufflevector {value}, {ty} poison, <{count} x i32> <{}>", mask.join(", ")),
            (rows, columns),
            from.bound,
        )
    }

    fn shaped_plainly(&mut self, rows: u32, columns: u32) -> Matrix {
        if self.random.bool() {
            return self.load(rows, columns);
        }
        let turned = self.load(columns, rows);
        self.transpose(&turned)
    }

    fn index(&mut self, count: u32) -> String {
        let index = self.random.u32(0..count);
        if self.random.bool() { index.to_string() } else { self.emit(format!("add i32 %zero, {index}")) }
    }

    fn extract(&mut self, matrix: &Matrix) -> String {
        let index = self.index(matrix.count());
        self.emit(format!("extractelement {}, i32 {index}", self.typed(matrix)))
    }

    fn insert(&mut self, matrix: &Matrix, scalar: &str, bound: f64) -> Matrix {
        let index = self.index(matrix.count());
        let instruction = format!("insertelement {}, {} {scalar}, i32 {index}", self.typed(matrix), self.element);
        self.define(instruction, (matrix.rows, matrix.columns), matrix.bound.max(bound))
    }

    fn multiply(&mut self, left: &Matrix, right: &Matrix) -> Matrix {
        let (rows, depth, columns) = (left.rows, left.columns, right.columns);
        let (ty, operands) = (self.ty(rows * columns), format!("{}, {}", self.typed(left), self.typed(right)));
        let instruction = format!(
            "call {} {ty} @llvm.matrix.multiply({operands}, i32 {rows}, i32 {depth}, i32 {columns})",
            self.flags
        );
        self.define(instruction, (rows, columns), left.bound * right.bound * f64::from(depth))
    }

    fn combine(&mut self, left: &Matrix) -> Matrix {
        let (right, shape) = (self.shaped(left.rows, left.columns), (left.rows, left.columns));
        let (value, float) = (self.typed(left), if self.is_float() { "f" } else { "" });
        let instruction = match self.random.u32(0..4) {
            0 => {
                let compare = if self.is_float() { "fcmp ogt" } else { "icmp sgt" };
                let mask = self.emit(format!("{compare} {value}, {}", right.name));
                if self.random.bool() {
                    let other = format!("select <{} x i1> {mask}, {}, {value}", left.count(), self.typed(&right));
                    let other = self.define(other, shape, left.bound.max(right.bound));
                    self.store(&other);
                }
                format!("select <{} x i1> {mask}, {value}, {}", left.count(), self.typed(&right))
            }
            1 => format!("{float}sub {value}, {}", right.name),
            _ => format!("{float}add {value}, {}", right.name),
        };
        self.define(instruction, shape, left.bound + right.bound)
    }

    fn statement(&mut self, may_loop: bool) {
        let (matrix, size) = (self.any(), self.size());
        match self.random.u32(0..14) {
            0..3 => {
                let right = self.shaped(matrix.columns, size);
                self.multiply(&matrix, &right);
            }
            3 | 4 => {
                let left = self.shaped(size, matrix.rows);
                self.multiply(&left, &matrix);
            }
            5..8 => _ = self.combine(&matrix),
            8 => _ = self.transpose(&matrix),
            9 => {
                let other = self.any();
                let scalar = self.extract(&other);
                let once = self.insert(&matrix, &scalar, other.bound);
                self.insert(&once, &scalar, other.bound);
            }
            10 => {
                let (element, value) = (self.element, self.typed(&matrix));
                let sum = self.emit(match self.is_float() {
                    true => format!("call {} {element} @llvm.vector.reduce.fadd({element} 1.0, {value})", self.flags),
                    false => format!("call {element} @llvm.vector.reduce.add({value})"),
                });
                self.insert(&matrix, &sum, matrix.bound * f64::from(matrix.count()) + 1.0);
            }
            11 if may_loop => self.repeat(&matrix),
            _ => self.store(&matrix),
        }
    }

    /// Three trips, in which two matrices change places.
    fn repeat(&mut self, first: &Matrix) {
        let second = self.shaped(first.rows, first.columns);
        let (id, ty, before) = (self.names + 1, self.ty(first.count()), self.block.clone());
        self.block = format!("after{id}");
        writeln!(self.text, "  br label %loop{id}\nloop{id}:").unwrap();
        let trip = self.emit(format!("phi i32 [0, %{before}], [%next{id}, %loop{id}]"));
        let (shape, bound) = ((first.rows, first.columns), first.bound + second.bound + 300.0);
        let one =
            self.define(format!("phi {ty} [{}, %{before}], [%changed{id}, %loop{id}]", second.name), shape, bound);
        let other =
            self.define(format!("phi {ty} [{}, %{before}], [{}, %loop{id}]", first.name, one.name), shape, bound);
        for _ in 0..self.random.u32(0..3) {
            self.statement(false);
        }
        let changed = self.combine(&other);
        writeln!(self.text, "  %changed{id} = freeze {}\n  %next{id} = add i32 {trip}, 1", self.typed(&changed))
            .unwrap();
        let goes_on = self.emit(format!("icmp ult i32 %next{id}, 3"));
        writeln!(self.text, "  br i1 {goes_on}, label %loop{id}, label %after{id}\nafter{id}:").unwrap();
    }
}

//! Random matrix programs. Each is a function of three buffers, a condition and a stride.

use fastrand::Rng;

/// The elements in each buffer that a program may touch.
pub const ELEMENTS: u32 = 160;
/// What is passed as the stride. No side of a matrix is longer.
pub const STRIDE: u32 = 7;
/// No input is larger in magnitude.
pub const LARGEST_INPUT: i32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Flags that allow no other result, and everything that could trip the pass.
    Strict,
    /// Also `contract` and `reassoc`, on whole numbers that never grow past exactness.
    Whole,
    /// Nothing that `docs/opt.md` lists as a difference from LLVM.
    Agreeable,
}

#[derive(Clone)]
struct Matrix {
    name: String,
    rows: u32,
    columns: u32,
    /// A bound on its elements' magnitude.
    largest: f64,
}

struct Generator {
    rng: Rng,
    style: Style,
    element: &'static str,
    text: String,
    pool: Vec<Matrix>,
    count: u32,
    block: String,
    largest_in_memory: f64,
}

/// Gives the function and its element type.
pub fn function(name: &str, seed: u64, style: Style) -> (String, &'static str) {
    let mut rng = Rng::with_seed(seed);
    let element = ["double", "float", "double", "float", "i32", "i64", "i8"][rng.usize(..7)];
    let text =
        format!("define void @{name}(ptr %a, ptr %b, ptr noalias %c, i1 %flag, i64 %stride, i8 %narrow) {{\nentry:\n");
    let largest_in_memory = LARGEST_INPUT.into();
    let mut generator =
        Generator { rng, style, element, text, pool: vec![], count: 0, block: "entry".into(), largest_in_memory };
    (0..generator.rng.u32(1..4)).for_each(|_| generator.statement(2));
    (generator.text + "  ret void\n}\n", element)
}

impl Generator {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn is_tricky(&mut self, odds: u32) -> bool {
        self.style != Style::Agreeable && self.one_in(odds)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn side(&mut self) -> u32 {
        self.pick(&[1, 1, 2, 2, 2, 3, 4, 4, 5, 6])
    }

    fn is_float(&self) -> bool {
        !self.element.starts_with('i')
    }

    fn bytes(&self) -> u32 {
        match self.element {
            "i8" => 1,
            "float" | "i32" => 4,
            _ => 8,
        }
    }

    fn ty(&self, lanes: u32) -> String {
        format!("<{lanes} x {}>", self.element)
    }

    fn typed(&self, matrix: &Matrix) -> String {
        format!("{} {}", self.ty(matrix.rows * matrix.columns), matrix.name)
    }

    /// The suffix of an intrinsic's name for this many lanes.
    fn suffix(&self, lanes: u32) -> String {
        format!("v{lanes}{}{}", if self.is_float() { 'f' } else { 'i' }, self.bytes() * 8)
    }

    fn line(&mut self, text: &str) {
        self.text += &format!("  {text}\n");
    }

    fn define(&mut self, text: &str) -> String {
        self.count += 1;
        self.line(&format!("%v{} = {text}", self.count));
        format!("%v{}", self.count)
    }

    fn matrix(&mut self, text: &str, rows: u32, columns: u32, largest: f64) -> Matrix {
        let matrix = Matrix { name: self.define(text), rows, columns, largest };
        self.pool.push(matrix.clone());
        matrix
    }

    fn flags(&mut self) -> &'static str {
        match self.style {
            _ if !self.is_float() => "",
            Style::Strict => self.pick(&["", "", "arcp"]),
            Style::Whole => self.pick(&["", "contract", "reassoc", "reassoc contract"]),
            Style::Agreeable => self.pick(&["nsz", "nsz contract", "fast"]),
        }
    }

    fn is_exact(&self, largest: f64) -> bool {
        self.style != Style::Whole || !self.is_float() || largest < f64::from(1 << 22)
    }

    /// An address, and an alignment that it has.
    fn address(&mut self) -> (String, u32) {
        let (base, offset) = (self.pick(&["%a", "%b", "%c"]), self.pick(&[0, 0, 1, 4, 16, 48, 96]));
        let align = if offset % 4 == 0 && self.is_tricky(2) { 4 * self.bytes() } else { self.bytes() };
        let address = self.define(&format!("getelementptr {}, ptr {base}, i64 {offset}", self.element));
        (address, align)
    }

    /// The last arguments of a strided access, and the stride's type.
    fn strided(&mut self, rows: u32, columns: u32) -> (String, &'static str) {
        let constant = self.rng.u32(rows.max(columns).max(2)..=STRIDE).to_string();
        let (ty, stride) =
            if self.is_tricky(4) { ("i8", "%narrow") } else { ("i64", self.pick(&["%stride", &constant])) };
        (format!("{ty} {stride}, i1 {}, i32 {rows}, i32 {columns}", self.one_in(6)), ty)
    }

    fn plain_load(&mut self, rows: u32, columns: u32) -> Matrix {
        let ((address, align), volatile) = (self.address(), if self.is_tricky(12) { "volatile " } else { "" });
        let text = format!("load {volatile}{}, ptr {address}, align {align}", self.ty(rows * columns));
        self.matrix(&text, rows, columns, self.largest_in_memory)
    }

    fn leaf(&mut self, rows: u32, columns: u32) -> Matrix {
        let (lanes, ty) = (rows * columns, self.ty(rows * columns));
        let fits = |matrix: &&Matrix| match self.style {
            Style::Agreeable => (matrix.rows, matrix.columns) == (rows, columns),
            _ => matrix.rows * matrix.columns == lanes,
        };
        let known: Vec<Matrix> = self.pool.iter().filter(fits).cloned().collect();
        match self.rng.u32(..10) {
            0..3 if !known.is_empty() => Matrix { rows, columns, ..known[self.rng.usize(..known.len())].clone() },
            3 => {
                let point = if self.is_float() { ".0" } else { "" };
                let lanes: Vec<_> =
                    (0..lanes).map(|_| format!("{} {}{point}", self.element, self.rng.i32(-2..=2))).collect();
                Matrix { name: format!("<{}>", lanes.join(", ")), rows, columns, largest: 2.0 }
            }
            4 => {
                let source = self.plain_load(rows, columns);
                let text =
                    format!("shufflevector {}, {ty} poison, <{lanes} x i32> zeroinitializer", self.typed(&source));
                self.matrix(&text, rows, columns, source.largest)
            }
            5 | 6 => {
                let ((address, align), (rest, stride)) = (self.address(), self.strided(rows, columns));
                let name = format!("llvm.matrix.column.major.load.{}.{stride}", self.suffix(lanes));
                self.matrix(
                    &format!("call {ty} @{name}(ptr align {align} {address}, {rest})"),
                    rows,
                    columns,
                    self.largest_in_memory,
                )
            }
            _ => self.plain_load(rows, columns),
        }
    }

    fn multiply(&mut self, left: Matrix, right: Matrix) -> Matrix {
        let (rows, depth, columns) = (left.rows, left.columns, right.columns);
        let largest = left.largest * right.largest * f64::from(depth);
        if !self.is_exact(largest) {
            return self.plain_load(rows, columns);
        }
        let suffixes = [rows * columns, rows * depth, depth * columns].map(|lanes| self.suffix(lanes)).join(".");
        let args = format!("{}, {}, i32 {rows}, i32 {depth}, i32 {columns}", self.typed(&left), self.typed(&right));
        let text =
            format!("call {} {} @llvm.matrix.multiply.{suffixes}({args})", self.flags(), self.ty(rows * columns));
        self.matrix(&text, rows, columns, largest)
    }

    fn expression(&mut self, rows: u32, columns: u32, depth: u32) -> Matrix {
        let lanes = rows * columns;
        if self.is_tricky(8) {
            let sides: Vec<u32> = (1..=6).filter(|side| lanes.is_multiple_of(*side) && lanes / side <= 6).collect();
            let other = self.pick(&sides);
            return Matrix { rows, columns, ..self.expression(other, lanes / other, depth) };
        }
        match self.rng.u32(..if depth == 0 { 1 } else { 10 }) {
            0 => self.leaf(rows, columns),
            1..4 => {
                let operand = self.expression(columns, rows, depth - 1);
                let call = format!("call {} @llvm.matrix.transpose.{}", self.ty(lanes), self.suffix(lanes));
                self.matrix(
                    &format!("{call}({}, i32 {columns}, i32 {rows})", self.typed(&operand)),
                    rows,
                    columns,
                    operand.largest,
                )
            }
            4 | 5 => {
                let inner = self.side();
                let (left, right) =
                    (self.expression(rows, inner, depth - 1), self.expression(inner, columns, depth - 1));
                self.multiply(left, right)
            }
            6 => {
                let operand = self.expression(rows, columns, depth - 1);
                let op = if self.is_float() { self.pick(&["fneg", "fneg", "freeze"]) } else { "freeze" };
                self.matrix(&format!("{op} {}", self.typed(&operand)), rows, columns, operand.largest)
            }
            _ => {
                let [left, right] = [(); 2].map(|()| self.expression(rows, columns, depth - 1));
                let op = self.pick(&["add", "add", "sub", "mul"]);
                let largest = if op == "mul" { left.largest * right.largest } else { left.largest + right.largest };
                if !self.is_exact(largest) {
                    return left;
                }
                let (kind, flags) = (if self.is_float() { "f" } else { "" }, self.flags());
                self.matrix(
                    &format!("{kind}{op} {flags} {}, {}", self.typed(&left), right.name),
                    rows,
                    columns,
                    largest,
                )
            }
        }
    }

    fn store(&mut self, matrix: &Matrix, is_strided: bool) {
        self.largest_in_memory = self.largest_in_memory.max(matrix.largest);
        let (value, (address, align)) = (self.typed(matrix), self.address());
        if is_strided {
            let (rest, stride) = self.strided(matrix.rows, matrix.columns);
            let name = format!("llvm.matrix.column.major.store.{}.{stride}", self.suffix(matrix.rows * matrix.columns));
            self.line(&format!("call void @{name}({value}, ptr align {align} {address}, {rest})"));
        } else {
            let volatile = if self.is_tricky(12) { "volatile " } else { "" };
            self.line(&format!("store {volatile}{value}, ptr {address}, align {align}"));
        }
    }

    fn label(&mut self, name: String) {
        self.text += &format!("{name}:\n");
        self.block = name;
    }

    /// Runs `inside` only if the flag is set, and gives a phi of its result and `otherwise`.
    fn conditional(&mut self, otherwise: &Matrix, inside: impl FnOnce(&mut Self) -> Matrix) -> Matrix {
        self.count += 1;
        let (number, before, known) = (self.count, self.block.clone(), self.pool.len());
        self.line(&format!("br i1 %flag, label %then{number}, label %join{number}"));
        self.label(format!("then{number}"));
        let (result, last) = (inside(self), self.block.clone());
        self.line(&format!("br label %join{number}"));
        self.label(format!("join{number}"));
        self.pool.truncate(known);
        let ty = self.ty(result.rows * result.columns);
        let text = format!("phi {ty} [{}, %{before}], [{}, %{last}]", otherwise.name, result.name);
        self.matrix(&text, result.rows, result.columns, result.largest.max(otherwise.largest))
    }

    /// Runs `inside` twice, or once where the numbers must stay bounded.
    fn repeated(&mut self, inside: impl FnOnce(&mut Self)) {
        self.count += 1;
        let (n, before) = (self.count, self.block.clone());
        self.line(&format!("br label %loop{n}"));
        self.label(format!("loop{n}"));
        self.line(&format!("%again{n} = phi i1 [{}, %{before}], [false, %latch{n}]", self.style != Style::Whole));
        inside(self);
        self.line(&format!("br label %latch{n}"));
        self.label(format!("latch{n}"));
        self.line(&format!("br i1 %again{n}, label %loop{n}, label %done{n}"));
        self.label(format!("done{n}"));
    }

    /// Loads, a multiply and a store, perhaps with other things between them.
    fn chain(&mut self, rows: u32, columns: u32, depth: u32) {
        let inner = self.side();
        let (left, right) = (self.plain_load(rows, inner), self.plain_load(inner, columns));
        if depth > 0 && self.is_tricky(4) {
            self.statement(depth - 1);
        }
        let product = self.multiply(left, right);
        self.pool.pop();
        if depth > 0 && self.is_tricky(4) {
            self.statement(depth - 1);
        }
        if self.is_tricky(6) {
            self.repeated(|this| this.store(&product, false));
        } else if self.is_tricky(6) {
            let unrelated = self.leaf(1, 1);
            self.conditional(&unrelated, |this| {
                this.store(&product, false);
                unrelated.clone()
            });
        } else {
            self.store(&product, false);
        }
    }

    fn statement(&mut self, depth: u32) {
        let (rows, columns) = (self.side(), self.side());
        let result = match self.rng.u32(..10) {
            0..3 => return self.chain(rows, columns, depth),
            3 if depth > 0 && self.style != Style::Agreeable => return self.repeated(|this| this.statement(depth - 1)),
            4 => {
                let otherwise = self.expression(rows, columns, 1);
                self.conditional(&otherwise, |this| this.expression(rows, columns, 2))
            }
            5 => {
                let inner = self.side();
                let (row, column) = (self.expression(1, inner, 2), self.expression(inner, 1, 1));
                self.multiply(row, column)
            }
            _ => self.expression(rows, columns, 3),
        };
        let is_strided = self.one_in(3);
        self.store(&result, is_strided);
    }
}

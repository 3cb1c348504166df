//! The text of one function, with variables that become either phis or, as a front end writes them, stack slots.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

#[derive(Clone, Copy, PartialEq)]
pub enum Ty {
    Int(u32),
    Float,
    Double,
    Ptr,
}

impl Ty {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float => 32,
            Self::Double | Self::Ptr => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Ptr => f.write_str("ptr"),
        }
    }
}

pub const BOOL: Ty = Ty::Int(1);
pub const I8: Ty = Ty::Int(8);
pub const I16: Ty = Ty::Int(16);
pub const I32: Ty = Ty::Int(32);
pub const I64: Ty = Ty::Int(64);
pub const PTR: Ty = Ty::Ptr;

/// It prints with its type.
#[derive(Clone, PartialEq)]
pub struct Value {
    pub ty: Ty,
    pub name: String,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// An integer keeps only its low bits.
pub fn constant(ty: Ty, number: impl Into<i128>) -> Value {
    let (number, spare) = (number.into(), 128 - ty.bits());
    let name = match ty {
        BOOL => (number != 0).to_string(),
        Ty::Float | Ty::Double => format!("{number}.0"),
        _ => (number << spare >> spare).to_string(),
    };
    Value { ty, name }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Variable(usize);

#[derive(Clone, Copy)]
pub struct Label(usize);

/// A block, and the edges to it so far.
#[derive(Default)]
struct Target {
    /// The variables that are declared later end before it.
    variables: usize,
    arrivals: Vec<(Label, Vec<Value>)>,
    /// For a loop's header, the line of each variable's phi.
    phis: Vec<(Variable, usize)>,
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

pub struct Code {
    has_slots: bool,
    allocas: String,
    lines: Vec<String>,
    names: u32,
    block: Label,
    targets: Vec<Target>,
    /// The value of each here, or else the name of its slot.
    variables: Vec<Value>,
    pub declarations: BTreeSet<String>,
}

impl Code {
    pub fn new(has_slots: bool) -> Self {
        Self {
            has_slots,
            allocas: String::new(),
            lines: Vec::new(),
            names: 0,
            block: Label(0),
            targets: vec![Target::default()],
            variables: Vec::new(),
            declarations: BTreeSet::new(),
        }
    }

    /// The function's body, which starts with `prologue`.
    pub fn body(&self, prologue: &str) -> String {
        format!("b0:\n{}{prologue}{}\n  ret void\n", self.allocas, self.lines.join("\n"))
    }

    pub fn line(&mut self, text: impl Display) {
        self.lines.push(format!("  {text}"));
    }

    fn fresh(&mut self, ty: Ty) -> Value {
        self.names += 1;
        Value { ty, name: format!("%v{}", self.names) }
    }

    pub fn emit(&mut self, ty: Ty, text: impl Display) -> Value {
        let value = self.fresh(ty);
        self.lines.push(format!("  {} = {text}", value.name));
        value
    }

    pub fn alloca(&mut self, ty: impl Display) -> Value {
        let slot = self.fresh(PTR);
        self.allocas += &format!("  {} = alloca {ty}\n", slot.name);
        slot
    }

    /// `op` may have flags after it.
    pub fn binary(&mut self, op: &str, left: &Value, right: &Value) -> Value {
        self.emit(left.ty, format_args!("{op} {left}, {}", right.name))
    }

    pub fn with_constant(&mut self, op: &str, left: &Value, right: impl Into<i128>) -> Value {
        self.binary(op, left, &constant(left.ty, right))
    }

    pub fn compare(&mut self, predicate: &str, left: &Value, right: &Value) -> Value {
        let op = if left.ty.is_float() { "fcmp" } else { "icmp" };
        self.emit(BOOL, format_args!("{op} {predicate} {left}, {}", right.name))
    }

    pub fn select(&mut self, condition: &Value, yes: &Value, no: &Value) -> Value {
        self.emit(yes.ty, format_args!("select {condition}, {yes}, {no}"))
    }

    pub fn cast(&mut self, op: &str, value: &Value, to: Ty) -> Value {
        self.emit(to, format_args!("{op} {value} to {to}"))
    }

    /// From one integer type to another.
    pub fn resize(&mut self, value: &Value, to: Ty, is_signed: bool) -> Value {
        match value.ty.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.cast(if is_signed { "sext" } else { "zext" }, value, to),
            std::cmp::Ordering::Equal => value.clone(),
            std::cmp::Ordering::Greater => self.cast("trunc", value, to),
        }
    }

    /// An intrinsic whose name ends in its result's type and, if that is another, in its first argument's.
    pub fn intrinsic(&mut self, name: &str, ty: Ty, args: &[&Value]) -> Value {
        let suffix = |ty: Ty| format!(".{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits());
        let source = if args[0].ty == ty { String::new() } else { suffix(args[0].ty) };
        let callee = format!("{ty} @llvm.{name}{}{source}", suffix(ty));
        let list = |show: fn(&&Value) -> String| args.iter().map(show).collect::<Vec<_>>().join(", ");
        self.declarations.insert(format!("declare {callee}({})\n", list(|arg| arg.ty.to_string())));
        self.emit(ty, format_args!("call {callee}({})", list(|arg| arg.to_string())))
    }

    pub fn declare(&mut self, start: &Value) -> Variable {
        let name = if self.has_slots { self.alloca(start.ty).name } else { String::new() };
        self.variables.push(Value { ty: start.ty, name });
        let variable = Variable(self.variables.len() - 1);
        self.assign(variable, start);
        variable
    }

    pub fn read(&mut self, variable: Variable) -> Value {
        let own = self.variables[variable.0].clone();
        if self.has_slots { self.emit(own.ty, format_args!("load {}, ptr {}", own.ty, own.name)) } else { own }
    }

    pub fn assign(&mut self, variable: Variable, value: &Value) {
        if self.has_slots {
            self.line(format!("store {value}, ptr {}", self.variables[variable.0].name));
        } else {
            self.variables[variable.0] = value.clone();
        }
    }

    pub fn label(&mut self) -> Label {
        self.targets.push(Target { variables: self.variables.len(), ..Target::default() });
        Label(self.targets.len() - 1)
    }

    /// Notes an edge from the current block, and gives the operand for it.
    fn edge(&mut self, to: Label) -> String {
        let target = &mut self.targets[to.0];
        for &(variable, line) in &target.phis {
            self.lines[line] += &format!(", [ {}, {} ]", self.variables[variable.0].name, self.block);
        }
        target.arrivals.push((self.block, self.variables[..target.variables].to_vec()));
        format!("label {to}")
    }

    pub fn jump(&mut self, to: Label) {
        let to = self.edge(to);
        self.line(format_args!("br {to}"));
    }

    pub fn branch(&mut self, condition: &Value, yes: Label, no: Label) {
        let [yes, no] = [yes, no].map(|to| self.edge(to));
        self.line(format_args!("br {condition}, {yes}, {no}"));
    }

    /// The cases are the numbers from zero up.
    pub fn switch(&mut self, selector: &Value, default: Label, cases: &[Label]) {
        let default = self.edge(default);
        let case = |(number, &to): (usize, &Label)| format!(" {} {number}, {}", selector.ty, self.edge(to));
        let cases: String = cases.iter().enumerate().map(case).collect();
        self.line(format_args!("switch {selector}, {default} [{cases} ]"));
    }

    /// Adds metadata to the last instruction.
    pub fn attach(&mut self, attachment: &str) {
        *self.lines.last_mut().expect("an instruction") += attachment;
    }

    /// Goes on in a block that has all its edges.
    pub fn place(&mut self, label: Label) {
        self.lines.push(format!("b{}:", label.0));
        self.block = label;
        let arrivals = std::mem::take(&mut self.targets[label.0].arrivals);
        self.variables.clone_from(&arrivals[0].1);
        for index in 0..self.variables.len() {
            if arrivals.iter().any(|(_, values)| values[index] != self.variables[index]) {
                let ty = self.variables[index].ty;
                let edges = arrivals.iter().map(|(from, values)| format!("[ {}, {from} ]", values[index].name));
                self.variables[index] =
                    self.emit(ty, format_args!("phi {ty} {}", edges.collect::<Vec<_>>().join(", ")));
            }
        }
    }

    /// Goes on in the header of a loop that may assign these variables.
    pub fn open_loop(&mut self, changing: &[Variable]) -> Label {
        let (header, from) = (self.label(), self.block);
        self.jump(header);
        self.place(header);
        for &variable in if self.has_slots { &[] } else { changing } {
            let Value { ty, name } = self.variables[variable.0].clone();
            self.targets[header.0].phis.push((variable, self.lines.len()));
            self.variables[variable.0] = self.emit(ty, format_args!("phi {ty} [ {name}, {from} ]"));
        }
        header
    }
}

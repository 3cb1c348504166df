//! A small function for each operation on a type.

use fastrand::Rng;

#[derive(Clone, Copy)]
pub struct Type {
    pub element: &'static str,
    /// Zero for a scalar.
    pub lanes: u32,
}

pub const INTS: [&str; 9] = ["i1", "i5", "i8", "i12", "i16", "i24", "i32", "i48", "i64"];
pub const FLOATS: [&str; 3] = ["half", "float", "double"];

impl Type {
    pub fn with(self, element: &'static str) -> Self {
        Self { element, ..self }
    }

    pub fn bits(self) -> u32 {
        FLOATS
            .iter()
            .position(|&float| float == self.element)
            .map_or_else(|| self.element[1..].parse().unwrap(), |at| 16 << at)
    }

    pub fn is_float(self) -> bool {
        FLOATS.contains(&self.element)
    }

    /// As it ends an intrinsic's name.
    fn suffix(self) -> String {
        let element = format!("{}{}", if self.is_float() { "f" } else { "i" }, self.bits());
        if self.lanes == 0 { element } else { format!("v{}{element}", self.lanes) }
    }

    fn constant(self, mut lane: impl FnMut() -> i64) -> String {
        let spare = 64 - self.bits();
        let mut text = || (lane() << spare >> spare).to_string();
        if self.lanes == 0 {
            return text();
        }
        format!("<{}>", (0..self.lanes).map(|_| format!("{} {}", self.element, text())).collect::<Vec<_>>().join(", "))
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.lanes == 0 { f.write_str(self.element) } else { write!(f, "<{} x {}>", self.lanes, self.element) }
    }
}

pub struct Functions {
    ty: Type,
    rng: Rng,
    pub texts: Vec<String>,
}

impl Functions {
    pub fn on(ty: Type) -> Self {
        let mut functions = Self { ty, rng: Rng::with_seed((ty.lanes * 100 + ty.bits()).into()), texts: Vec::new() };
        if ty.is_float() {
            functions.floats();
        } else {
            functions.integers();
            functions.divisions();
        }
        functions.casts();
        if ty.lanes > 0 {
            functions.reductions();
            functions.lanes();
        }
        functions
    }

    /// `body` reads `%a`, `%b`, `%c`, `%mask`, `%index` and `%memory`, and defines `%r`. `$` is the type.
    fn add(&mut self, result: impl std::fmt::Display, body: &str) {
        let (ty, number) = (self.ty, self.texts.len());
        // A sum leaves carries above an integer that is narrower than its lane.
        let operand = |name| match ty.is_float() {
            true => format!("%{name} = bitcast $ %{name}0 to $"),
            false => format!("%{name} = add $ %{name}0, %c"),
        };
        let text = format!(
            "define {result} @f{number}($ %a0, $ %b0, $ %c, {} %mask, i16 %index, ptr %memory) {{\n{}\n{}\n{}\nret {result} %r\n}}\n",
            ty.with("i1"),
            operand("a"),
            operand("b"),
            body.replace("; ", "\n")
        );
        self.texts.push(text.replace('$', &ty.to_string()));
    }

    fn call(&mut self, name: &str, args: &str) {
        self.add(self.ty, &format!("%r = call $ @llvm.{name}.{}({args})", self.ty.suffix()));
    }

    fn integers(&mut self) {
        let (ty, suffix, tests) = (self.ty, self.ty.suffix(), self.ty.with("i1"));
        for op in ["add", "sub", "mul", "and", "or", "xor"] {
            self.add(ty, &format!("%r = {op} $ %a, %b"));
        }
        let counts = format!("%n = urem $ %b, {}", ty.constant(|| ty.bits().into()));
        for op in ["shl", "lshr", "ashr"] {
            self.add(ty, &format!("{counts}; %r = {op} $ %a, %n"));
            if ty.lanes > 0 {
                let splat = format!("%s = shufflevector $ %n, $ poison, {} zeroinitializer", ty.with("i32"));
                self.add(ty, &format!("{counts}; {splat}; %r = {op} $ %a, %s"));
            }
            let (same, mut rng) = (self.rng.i64(0..ty.bits().into()), self.rng.fork());
            self.add(ty, &format!("%r = {op} $ %a, {}", ty.constant(|| same)));
            self.add(ty, &format!("%r = {op} $ %a, {}", ty.constant(|| rng.i64(0..ty.bits().into()))));
        }
        for predicate in ["eq", "ne", "ugt", "ule", "slt", "sge"] {
            self.add(tests, &format!("%r = icmp {predicate} $ %a, %b"));
        }
        for name in ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
            self.call(name, "$ %a, $ %b");
        }
        for name in ["sshl.sat", "ushl.sat"] {
            self.add(ty, &format!("{counts}; %r = call $ @llvm.{name}.{suffix}($ %a, $ %n)"));
        }
        ["abs", "ctlz", "cttz"].iter().for_each(|name| self.call(name, "$ %a, i1 false"));
        ["ctpop", "bitreverse", "bswap"]
            .iter()
            .take(2 + usize::from(ty.bits() % 16 == 0))
            .for_each(|name| self.call(name, "$ %a"));
        for name in ["fshl", "fshr"] {
            self.call(name, "$ %a, $ %b, $ %c");
            self.call(name, "$ %a, $ %a, $ %c");
            self.call(name, &format!("$ %a, $ %a, $ {}", ty.constant(|| 5)));
            self.call(name, &format!("$ %a, $ %b, $ {}", ty.constant(|| 3)));
        }
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let pair = format!("{{$, {tests}}}");
            let call = format!("%p = call {pair} @llvm.{name}.with.overflow.{suffix}($ %a, $ %b)");
            let members = format!("%v = extractvalue {pair} %p, 0; %o = extractvalue {pair} %p, 1");
            self.add(ty, &format!("{call}; {members}; %r = select {tests} %o, $ %c, $ %v"));
        }
        for name in ["scmp", "ucmp"] {
            let order = ty.with("i8");
            self.add(order, &format!("%r = call {order} @llvm.{name}.{}.{suffix}($ %a, $ %b)", order.suffix()));
        }
    }

    fn divisions(&mut self) {
        let (ty, mut rng) = (self.ty, self.rng.fork());
        if ty.bits() == 1 {
            return;
        }
        // Neither zero nor minus one.
        let divisor = format!("%e = and $ %b, {}; %d = or $ %e, {}", ty.constant(|| -2), ty.constant(|| 2));
        let mut any = move || (rng.i64(..) >> rng.u32(0..64)) & !2 | 1;
        for op in ["udiv", "sdiv", "urem", "srem", "mul"] {
            self.add(ty, &format!("{divisor}; %r = {op} $ %a, %d"));
            for same in [2, -4, 7, 10, any(), 1 << (ty.bits() - 1)] {
                self.add(ty, &format!("%r = {op} $ %a, {}", ty.constant(|| same)));
            }
            self.add(ty, &format!("%r = {op} $ %a, {}", ty.constant(&mut any)));
        }
    }

    fn floats(&mut self) {
        let (ty, tests) = (self.ty, self.ty.with("i1"));
        for op in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
            self.add(ty, &format!("%r = {op} $ %a, %b"));
        }
        self.add(ty, "%r = fneg $ %a");
        for predicate in "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split(' ') {
            self.add(ty, &format!("%t = fcmp {predicate} $ %a, %b; %r = select {tests} %t, $ %a, $ %b"));
        }
        for name in ["sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round", "roundeven"] {
            self.call(name, "$ %a");
        }
        for name in ["copysign", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"] {
            self.call(name, "$ %a, $ %b");
        }
        self.call("fma", "$ %a, $ %b, $ %c");
        for classes in [3, 0x204, 0x1F8, self.rng.u32(0..1024), self.rng.u32(0..1024)] {
            self.add(tests, &format!("%r = call {tests} @llvm.is.fpclass.{}($ %a, i32 {classes})", ty.suffix()));
        }
    }

    fn casts(&mut self) {
        let ty = self.ty;
        for to in INTS.into_iter().chain(FLOATS).map(|element| ty.with(element)) {
            let ops: &[&str] = match (ty.is_float(), to.is_float(), to.bits().cmp(&ty.bits()) as i8) {
                (false, false, 1) => &["zext", "sext"],
                (false, false, -1) => &["trunc"],
                (true, true, 1) => &["fpext"],
                (true, true, -1) => &["fptrunc"],
                (false, true, _) => &["sitofp", "uitofp"],
                (true, false, _) => &["fptosi", "fptoui"],
                _ => &[],
            };
            for op in ops {
                self.add(to, &format!("%r = {op} $ %a to {to}"));
                if op.starts_with("fpto") {
                    self.add(to, &format!("%r = call {to} @llvm.{op}.sat.{}.{}($ %a)", to.suffix(), ty.suffix()));
                }
            }
            let bits = ty.bits() * ty.lanes.max(1);
            if bits.is_multiple_of(to.bits()) && bits / to.bits() <= 128 {
                let to = Type { lanes: Some(bits / to.bits()).filter(|&lanes| lanes > 1).unwrap_or(0), ..to };
                self.add(to, &format!("%r = bitcast $ %a to {to}"));
            }
        }
    }

    fn reductions(&mut self) {
        let (element, suffix) = (self.ty.element, self.ty.suffix());
        let names = if self.ty.is_float() {
            "fadd fmul fmin fmax fminimum fmaximum"
        } else {
            "add mul and or xor smin smax umin umax"
        };
        for name in names.split(' ') {
            let start = if matches!(name, "fadd" | "fmul") { format!("{element} %s, ") } else { String::new() };
            let call = format!("%r = call {element} @llvm.vector.reduce.{name}.{suffix}({start}$ %a)");
            self.add(element, &format!("%s = extractelement $ %b, i32 0; {call}"));
        }
        let can_widen = !self.ty.is_float() && self.ty.bits() < 64;
        for cast in ["zext", "sext"].into_iter().filter(|_| can_widen) {
            let wide = self.ty.with("i64");
            self.add(
                "i64",
                &format!(
                    "%w = {cast} $ %a to {wide}; %r = call i64 @llvm.vector.reduce.add.{}({wide} %w)",
                    wide.suffix()
                ),
            );
        }
    }

    fn lanes(&mut self) {
        let (ty, element, suffix, tests) = (self.ty, self.ty.element, self.ty.suffix(), self.ty.with("i1"));
        let (lanes, mut rng) = (ty.lanes, self.rng.fork());
        let index = format!("%i = urem i16 %index, {lanes}; %e = extractelement $ %b, i16 %i");
        self.add(ty, &format!("{index}; %r = insertelement $ %a, {element} %e, i32 {}", lanes - 1));
        self.add(
            ty,
            &format!("{index}; %j = sub i16 {}, %i; %r = insertelement $ %a, {element} %e, i16 %j", lanes - 1),
        );
        self.add(ty, &format!("{index}; %v = insertelement $ poison, {element} %e, i32 0; %r = shufflevector $ %v, $ poison, {} zeroinitializer", ty.with("i32")));
        self.add(
            ty,
            &format!(
                "%r = shufflevector $ %a, $ %b, {} {}",
                ty.with("i32"),
                ty.with("i32").constant(|| rng.i64(0..(2 * lanes).into()))
            ),
        );
        self.call("vector.reverse", "$ %a");
        self.add(ty, &format!("%r = select {tests} %mask, $ %a, $ %b"));
        self.add(ty, "%t = trunc i16 %index to i1; %r = select i1 %t, $ %a, $ %b");
        if ty.bits() < 8 || !ty.bits().is_power_of_two() {
            return;
        }
        let (addresses, offsets) = (ty.with("ptr"), ty.with("i32").constant(|| rng.i64(0..100)));
        let scattered = format!("%p = getelementptr {element}, ptr %memory, {} {offsets}", ty.with("i32"));
        let names = format!("{suffix}.v{lanes}p0");
        self.add(ty, &format!("%r = call $ @llvm.masked.load.{suffix}.p0(ptr %memory, {tests} %mask, $ %a)"));
        self.add(
            ty,
            &format!("call void @llvm.masked.store.{suffix}.p0($ %a, ptr %memory, {tests} %mask); %r = freeze $ %c"),
        );
        self.add(
            ty,
            &format!("{scattered}; %r = call $ @llvm.masked.gather.{names}({addresses} %p, {tests} %mask, $ %a)"),
        );
        self.add(ty, &format!("{scattered}; call void @llvm.masked.scatter.{names}($ %a, {addresses} %p, {tests} %mask); %r = freeze $ %c"));
    }
}

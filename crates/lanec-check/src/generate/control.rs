//! Statements: stores, branches, loops, and values that stay alive across them.

use super::values::{Value, list, scalar, spell, width};
use super::{Generator, Theme, integers};
use lanec_ir::Type;

type Statement = fn(&mut Generator);

const MAX_NESTING: u32 = 3;

pub(super) const WEIGHTS: &str =
    "!900 = !{!\"branch_weights\", i32 1, i32 2000}\n!901 = !{!\"branch_weights\", i32 2000, i32 1}\n";

impl Generator {
    /// Two branches in five say that one of their sides is rare, whether or not it is.
    fn weights(&self) -> &'static str {
        [", !prof !900", ", !prof !901"].get(self.body.lines.len() % 5).copied().unwrap_or_default()
    }

    pub(super) fn statements(&mut self, most: u8) {
        for _ in 0..self.rng.u8(1..=most) {
            let nested = u32::from(self.body.nesting < MAX_NESTING && self.budget > 0);
            let flow = nested * if self.theme == Theme::Control { 4 } else { 1 };
            let plain = u32::from(self.theme != Theme::Matrices);
            let statement = self.weighted::<Statement>(&[
                (20, Self::compute),
                (3 * plain, Self::unusual_store),
                (2 * flow, Self::branch),
                (flow * plain, Self::switch),
                (3 * flow, Self::repeat),
                (flow * 2, Self::call),
                (nested * 2, Self::hold_values),
                (10 * nested * u32::from(self.theme == Theme::Rare), Self::rare_statement),
                (30 * u32::from(self.theme == Theme::X86), Self::x86_intrinsic),
                (30 * u32::from(self.theme == Theme::Neon), Self::neon_intrinsic),
            ]);
            self.is_loose = false;
            self.body.nesting += 1;
            statement(self);
            self.body.nesting -= 1;
        }
    }

    pub(super) fn compute(&mut self) {
        let mut ty = self.some_type();
        if self.theme != Theme::Matrices && self.chance(12) {
            ty = scalar(ty);
        }
        let value = self.fresh(ty);
        self.store(&value);
    }

    /// Makes values, runs other statements, and only then stores them.
    pub(super) fn hold_values(&mut self) {
        let count = if self.theme == Theme::Pressure && self.body.nesting == 0 { self.rng.u8(12..=48) } else { 2 };
        let outer = self.depth;
        self.budget += i32::from(count) * 2;
        self.depth = outer.min(1);
        let mut held: Vec<_> = (0..count).map(|_| self.some_value()).collect();
        self.depth = outer;
        // It keeps the loads from sinking to their users.
        let clobbered = self.input_address(Type::I8, 1, true);
        self.line(format_args!("store volatile i8 1, {clobbered}"));
        self.statements(2);
        if count > 2 {
            self.repeat();
        }
        self.rng.shuffle(&mut held);
        held.iter().for_each(|value| self.store(value));
    }

    fn some_value(&mut self) -> Value {
        let ty = self.some_type();
        self.fresh(ty)
    }

    fn start_block(&mut self, label: &str) {
        self.body.lines.push(format!("{label}:"));
        self.body.block = label.into();
    }

    /// An operand, marked with whether it is loose.
    pub(super) fn marked(&mut self, ty: Type) -> Value {
        self.is_loose = false;
        let value = self.operand(ty);
        Value { is_loose: self.is_loose, ..value }
    }

    fn some_types(&mut self, most: u8) -> Vec<Type> {
        (0..self.rng.u8(0..=most)).map(|_| self.some_type()).collect()
    }

    /// Fills each of the blocks, which all lead to `join`. `direct` edges lead there from the present block too.
    fn join(&mut self, terminator: String, labels: &[String], join: &str, direct: usize) {
        let types = self.some_types(3);
        let mut edges = Vec::new();
        if direct > 0 {
            let values: Vec<_> = types.iter().map(|&ty| self.marked(ty)).collect();
            edges.extend(vec![(self.body.block.clone(), values); direct]);
        }
        self.line(terminator);
        for label in labels {
            let listed = self.body.scope.len();
            self.start_block(label);
            if self.chance(70) {
                self.statements(2);
            }
            let values = types.iter().map(|&ty| self.marked(ty)).collect();
            edges.push((self.body.block.clone(), values));
            self.line(format_args!("br label %{join}"));
            self.body.scope.truncate(listed);
        }
        self.start_block(join);
        let phis = types.iter().enumerate().map(|(index, &ty)| {
            self.is_loose = edges.iter().any(|(_, values)| values[index].is_loose);
            let incoming = list(edges.iter().map(|(block, values)| format!("[ {}, %{block} ]", values[index].name)));
            self.emit(ty, format_args!("phi {} {incoming}", spell(ty)))
        });
        phis.collect::<Vec<_>>().iter().for_each(|phi| self.store(phi));
    }

    fn branch(&mut self) {
        let condition = self.firm(Type::I1);
        let labels = ["then", "else", "join"].map(|stem| self.name(stem));
        let arms = self.rng.usize(1..=2);
        let terminator = format!("br {condition}, label %{}, label %{}{}", labels[0], labels[3 - arms], self.weights());
        self.join(terminator, &labels[..arms], &labels[2], 2 - arms);
    }

    fn switch(&mut self) {
        let ty = self.some_integers(Type::I8);
        let ty = if width(ty) < 8 { Type::I32 } else { ty };
        let labels = (0..self.rng.u8(1..=4)).map(|_| self.name("case")).collect::<Vec<_>>();
        let join = self.name("join");
        let scale = self.pick(&[1, 1, 1, 7]);
        let first = if self.chance(50) { 0 } else { self.some_bits(ty) };
        let selector = self.below(ty, 16);
        let selector = self.with_splat("mul", &selector, scale);
        let selector = self.with_splat("add", &selector, first);
        let mut targets = labels.clone();
        targets
            .extend((0..self.rng.u8(0..12)).map(|_| if self.chance(20) { join.clone() } else { self.pick(&labels) }));
        self.rng.shuffle(&mut targets);
        let mut numbers: Vec<u64> = (0..16).collect();
        self.rng.shuffle(&mut numbers);
        let case = |(label, number): (&String, u64)| {
            format!("{}, label %{label} ", Value::splat(ty, first.wrapping_add(number * scale)))
        };
        let cases: String = targets[1..].iter().zip(numbers).map(case).collect();
        let direct = targets.iter().filter(|&label| *label == join).count();
        self.join(format!("switch {selector}, label %{} [ {cases}]", targets[0]), &labels, &join, direct);
    }

    /// A counted loop with values carried around it. It tests at the top or the bottom, and may have a second exit.
    fn repeat(&mut self) {
        let index = self.pick(&[Type::I64, Type::I64, Type::I64, Type::I32, Type::I32, Type::I8]);
        let most = self.pick(&[2, 3, 4, 4, 8]).min(if self.theme == Theme::Matrices { 3 } else { 8 });
        let step = self.pick(&[1, 1, 1, 2]);
        let trips = match self.chance(50) {
            true => Value::new(index, most * step),
            false => {
                let fewer = self.below(index, most.into());
                let trips = self.with_splat("add", &fewer, 1);
                self.with_splat("mul", &trips, step.into())
            }
        };
        let types = self.some_types(if self.theme == Theme::Pressure { 20 } else { 3 });
        let starts: Vec<_> = types.iter().map(|&ty| self.firmly(|g| g.operand(ty))).collect();
        let (counts_down, tests_first) = (self.chance(20), self.chance(25));
        let (from, to) = if counts_down { (trips, Value::new(index, 0)) } else { (Value::new(index, 0), trips) };
        let [head, exit] = ["loop", "exit"].map(|stem| self.name(stem));
        let before = self.body.block.clone();
        self.line(format_args!("br label %{head}"));
        self.start_block(&head);

        let first_phi = self.body.lines.len();
        self.is_loose = false;
        let counter = self.emit(index, "");
        let phis: Vec<_> = types.iter().map(|&ty| self.emit(ty, "")).collect();
        let in_head = self.body.scope.len();
        let test = if self.chance(50) {
            "icmp ne"
        } else if counts_down {
            self.pick(&["icmp sgt", "icmp ugt"])
        } else {
            self.pick(&["icmp slt", "icmp ult"])
        };
        let has_second_exit = self.chance(15);
        if tests_first {
            let stays = self.binary(test, &counter, &to);
            self.stay_if(&stays, &exit);
        }
        self.body.counters.push((counter.clone(), most * step + 1));
        if has_second_exit {
            let stays = self.firm(Type::I1);
            self.stay_if(&stays, &exit);
        }
        if types.is_empty() || self.chance(60) {
            self.statements(2);
        }
        let nexts: Vec<_> = phis.iter().map(|phi| self.firmly(|g| g.carried(phi, &phis))).collect();
        self.body.counters.pop();
        let op =
            if counts_down { self.pick(&["add", "add nsw"]) } else { self.pick(&["add", "add nuw", "add nuw nsw"]) };
        let next = self.with_splat(op, &counter, if counts_down { -i64::from(step) as u64 } else { step.into() });
        if tests_first {
            self.line(format_args!("br label %{head}"));
        } else {
            let stays = self.binary(test, &next, &to);
            self.line(format_args!("br {stays}, label %{head}, label %{exit}"));
        }

        let carried = [((&counter, &from), &next)].into_iter().chain(phis.iter().zip(&starts).zip(&nexts));
        for (line, ((phi, start), next)) in self.body.lines[first_phi..].iter_mut().zip(carried) {
            *line += &format!(
                "phi {} [ {}, %{before} ], [ {}, %{} ]",
                spell(phi.ty),
                start.name,
                next.name,
                self.body.block
            );
        }
        self.start_block(&exit);
        let leaves_early = tests_first || has_second_exit;
        if leaves_early {
            self.body.scope.truncate(in_head);
        }
        let results = if leaves_early || self.chance(20) { &phis } else { &nexts };
        results.iter().for_each(|value| self.store(value));
    }

    fn stay_if(&mut self, condition: &Value, exit: &str) {
        let label = self.name("body");
        self.line(format_args!("br {condition}, label %{label}, label %{exit}"));
        self.start_block(&label);
    }

    /// The next value of a loop's phi: an accumulation, another phi, or anything.
    fn carried(&mut self, phi: &Value, phis: &[Value]) -> Value {
        let ty = phi.ty;
        match self.rng.u8(0..10) {
            0 | 1 => self.pick(&phis.iter().filter(|other| other.ty == ty).collect::<Vec<_>>()).clone(),
            2 | 3 => self.fresh(ty),
            4 | 5 if ty.is_float() && self.theme != Theme::Matrices => {
                let mut args = [phi.clone(), self.variable(ty), self.variable(ty)];
                self.rng.shuffle(&mut args);
                self.intrinsic("fma", ty, &args)
            }
            kind => {
                let term = (kind < 7).then(|| integers::widened_terms(self, ty)).flatten();
                let term = term.unwrap_or_else(|| self.fresh(ty));
                self.binary(if ty.is_float() { "fadd" } else { "add" }, phi, &term)
            }
        }
    }
}

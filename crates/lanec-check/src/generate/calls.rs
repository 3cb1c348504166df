//! Functions with many mixed parameters, and calls of them.

use super::values::{Value, list, spell, width};
use super::{Draft, Generator, Theme};
use lanec_ir::{Scalar, Type};

/// A parameter or an argument, with the attributes that stand between its type and its name.
#[derive(Clone)]
struct Passed(Value, &'static str);

impl std::fmt::Display for Passed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{} {}", spell(self.0.ty), self.1, self.0.name)
    }
}

/// What a function returns: nothing, one value or a struct.
fn spell_results(types: &[Type]) -> String {
    match types {
        [] => "void".into(),
        [ty] => spell(*ty),
        _ => format!("{{ {} }}", list(types.iter().map(|&ty| spell(ty)))),
    }
}

impl Generator {
    /// One of the program's types, or one of C's.
    fn passed_type(&mut self) -> Type {
        const OF_C: [Type; 8] = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::I64, Type::F32, Type::F64];
        let ty = if self.theme != Theme::Matrices && self.chance(40) { self.pick(&OF_C) } else { self.some_type() };
        // Random bytes are no value of a scalar with bits to spare.
        let is_loaded = self.theme == Theme::Convention && self.body.block.is_empty();
        if is_loaded && !ty.bits().is_multiple_of(8) { ty.with_element(Scalar::Int(8)) } else { ty }
    }

    fn parameters(&mut self, count: u8) -> Vec<Passed> {
        let each = |_| {
            let ty = self.passed_type();
            let is_small = !ty.is_vector() && !ty.is_float() && width(ty) < 32;
            let extension = if is_small { self.pick(&["", " zeroext", " signext"]) } else { "" };
            Passed(Value::new(ty, self.name("%p")), extension)
        };
        (0..count).map(each).collect()
    }

    fn result_types(&mut self) -> Vec<Type> {
        let mut types: Vec<_> = (0..self.pick(&[0, 1, 1, 1, 2, 2, 3, 5])).map(|_| self.passed_type()).collect();
        // LLVM returns a float that comes after two other vector registers on the x87 stack, which lanec refuses.
        let first = types.iter().position(|ty| ty.is_float() || ty.is_vector()).unwrap_or(0);
        let room = if types.get(first).is_some_and(|ty| ty.is_vector()) { 1 } else { 2 };
        for ty in types.iter_mut().skip(first + room).filter(|ty| ty.is_float() && ty.lanes() == 1) {
            *ty = Type::I64;
        }
        types
    }

    /// The body of a function that sees only these values and the buffers. Its results are firm.
    fn function_body(&mut self, scope: Vec<Value>, results: &[Type], fill: impl FnOnce(&mut Self)) -> String {
        let nesting = self.body.nesting;
        let outer =
            std::mem::replace(&mut self.body, Draft { block: "entry".into(), scope, nesting, ..Draft::default() });
        let kept = self.buffers.iter().take_while(|buffer| buffer.is_parameter).count();
        let locals = self.buffers.split_off(kept);
        while self.chance(20) {
            self.add_local_buffer();
        }
        fill(self);
        let whole = spell_results(results);
        let values = results.iter().map(|&ty| self.firm(ty)).collect::<Vec<_>>();
        let returned = match &values[..] {
            [] => String::new(),
            [value] => value.name.clone(),
            _ => values.iter().enumerate().fold("poison".into(), |name, (index, value)| {
                self.named(format_args!("insertvalue {whole} {name}, {value}, {index}"))
            }),
        };
        self.line(format!("ret {whole} {returned}").trim_end());
        self.buffers.splice(kept.., locals);
        format!("{{\nentry:\n{}\n}}\n", std::mem::replace(&mut self.body, outer).lines.join("\n"))
    }

    fn buffer_parameters(&self, attribute: &'static str) -> Vec<Passed> {
        let buffers = self.buffers.iter().filter(|buffer| buffer.is_parameter);
        buffers.map(|buffer| Passed(Value::new(Type::PTR, &buffer.pointer), attribute)).collect()
    }

    pub(super) fn entry(&mut self) -> String {
        self.targets = match self.theme {
            Theme::X86 => "x86",
            Theme::Neon => "arm",
            _ => "all",
        };
        let attribute = self.pick(&["", " noalias"]);
        let mut parameters = self.buffer_parameters(attribute);
        let (mut values, mut results) = (Vec::new(), Vec::new());
        if self.theme == Theme::Convention {
            let count = self.rng.u8(1..=24);
            parameters.extend(self.parameters(count));
            values.extend(parameters.iter().filter(|passed| passed.0.ty != Type::PTR).map(|passed| passed.0.clone()));
            self.rng.shuffle(&mut parameters);
            results = self.result_types();
        }
        let body = self.function_body(values.clone(), &results, |g| {
            let overlaps = g.chance(25);
            match g.theme {
                Theme::Pressure => g.hold_values(),
                Theme::Matrices if overlaps => g.call_with_overlap(),
                Theme::Matrices | Theme::Convention => g.statements(2),
                _ => g.statements(5),
            }
            values.iter().for_each(|value| g.store(value));
            if g.buffers[0].size == 0 {
                g.compute();
            }
        });
        format!("define {} @kernel({}) {body}", spell_results(&results), list(parameters))
    }

    /// Writes a new function, and calls it directly or through a pointer.
    pub(super) fn call(&mut self) {
        let count = if self.theme == Theme::Matrices { self.rng.u8(0..=2) } else { self.pick(&[1, 2, 4, 9, 12, 20]) };
        let own = self.parameters(count);
        let results = self.result_types();
        let name = self.name("@f");
        let mut pairs: Vec<_> =
            self.buffer_parameters("").into_iter().map(|pointer| (pointer.clone(), pointer)).collect();
        let outer = self.depth;
        self.depth = outer.min(1);
        for parameter in &own {
            let argument = self.firmly(|g| g.operand(parameter.0.ty));
            pairs.push((parameter.clone(), Passed(argument, parameter.1)));
        }
        self.depth = outer;
        self.rng.shuffle(&mut pairs);
        let values: Vec<_> = own.into_iter().map(|passed| passed.0).collect();
        let body = self.function_body(values.clone(), &results, |g| {
            g.statements(1);
            values.iter().for_each(|value| g.store(value));
        });
        let whole = spell_results(&results);
        let convention = self.pick(&["", "", "", " fastcc"]);
        let inlining = self.pick(&["noinline ", "noinline ", "noinline ", "", "alwaysinline "]);
        let parameters = list(pairs.iter().map(|pair| &pair.0));
        self.functions += &format!("define internal{convention} {whole} {name}({parameters}) {inlining}{body}");

        let mut callee = name;
        if self.chance(10) {
            let slot = self.name("@g");
            self.globals += &format!("{slot} = global ptr {callee}\n");
            callee = self.named(format_args!("load ptr, ptr {slot}"));
        }
        let call = format!("call{convention} {whole} {callee}({})", list(pairs.iter().map(|pair| &pair.1)));
        self.is_loose = false;
        let values = match results[..] {
            [] => return self.line(call),
            [ty] => vec![self.emit(ty, call)],
            _ => {
                let all = self.named(call);
                let each = |(index, &ty)| self.emit(ty, format_args!("extractvalue {whole} {all}, {index}"));
                results.iter().enumerate().map(each).collect()
            }
        };
        values.iter().for_each(|value| self.store(value));
    }

    /// Calls a function whose three matrix buffers overlap in a way that only shows at run time.
    fn call_with_overlap(&mut self) {
        let body = self.function_body(Vec::new(), &[], |g| g.statements(2));
        let parameters = self.buffer_parameters("");
        let name = self.name("@f");
        self.functions += &format!("define internal void {name}({}) noinline {body}", list(&parameters));
        let mut arguments = parameters.clone();
        let first = parameters.len() - 3;
        let sizes: Vec<_> = self.buffers.iter().map(|buffer| buffer.size).collect();
        for index in first..parameters.len() {
            let host = self.rng.usize(first..=index);
            // Far enough to clear the other, to meet it in its last bytes, or anywhere between.
            let end = sizes[host] / 64 * 64;
            let any = self.rng.u32(0..=sizes[host] / 64) * 64;
            let offset = self.pick(&[0, end, end + 64, any, any]);
            self.buffers[host].size = self.buffers[host].size.max(offset + sizes[index]);
            arguments[index].0.name = self.named(format_args!("getelementptr i8, {}, i64 {offset}", parameters[host]));
        }
        self.line(format_args!("call void {name}({})", list(arguments)));
    }
}

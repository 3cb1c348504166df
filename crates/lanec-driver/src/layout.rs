//! Refuses a module whose data layout would put its data elsewhere than lanec does.
//!
//! Every target has little-endian data, 64-bit pointers and naturally aligned numbers. Files often carry a stale
//! layout that nothing in them depends on, so a difference counts only where the module uses it.

use lanec_ir::{CastOp, Compound, Error, Inst, Module, Op, Position, Result, Scalar, Type};

/// What a layout says that lanec's doesn't.
#[derive(Default)]
struct Differences {
    is_big_endian: bool,
    /// Their size or their alignment.
    pointers: bool,
    aggregates: bool,
    /// Each type with another alignment, as its letter and its bits.
    numbers: Vec<(char, u64)>,
}

impl Differences {
    fn of(layout: &str) -> Self {
        let mut differences = Self::default();
        let mut states_i64 = false;
        for entry in layout.split('-') {
            let mut characters = entry.chars();
            let letter = characters.next().unwrap_or_default();
            let numbers: Vec<u64> = characters.as_str().split(':').map(|field| field.parse().unwrap_or(0)).collect();
            states_i64 |= entry.starts_with("i64:");
            match (letter, &numbers[..]) {
                ('E', _) => differences.is_big_endian = true,
                ('p', &[0, size, align, ..]) => differences.pointers = size != 64 || align != 64,
                ('a', &[_, align, ..]) => differences.aggregates = align > 8,
                ('i' | 'f' | 'v', &[bits, align, ..]) if align != bits.next_power_of_two().max(8) => {
                    differences.numbers.push((letter, bits));
                }
                _ => {}
            }
        }
        // LLVM's default for `i64` is four bytes, and the layouts of 32-bit machines rely on that.
        if differences.pointers && !states_i64 {
            differences.numbers.push(('i', 64));
        }
        differences
    }

    fn aligns_otherwise(&self, ty: Type) -> bool {
        let letter = match ty {
            _ if ty.is_pointer() => return self.pointers,
            Type::Vector(..) => 'v',
            Type::Scalar(Scalar::Int(_)) => 'i',
            Type::Scalar(_) => 'f',
            _ => return false,
        };
        self.numbers.contains(&(letter, ty.bits()))
    }

    fn sizes_otherwise(&self, ty: Type) -> bool {
        self.pointers && ty.is_pointer()
    }

    fn changes_compound(&self, compound: &Compound) -> bool {
        match compound {
            Compound::Array { element, .. } => self.sizes_otherwise(*element),
            Compound::Struct { fields, .. } => self.aggregates || fields.iter().any(|&ty| self.aligns_otherwise(ty)),
            Compound::Opaque(_) => false,
        }
    }

    /// `first` is the type of its first argument.
    fn changes_inst(&self, inst: &Inst, first: Option<Type>) -> bool {
        match inst.op {
            Op::Load(_) | Op::Cast(CastOp::IntToPtr) => self.sizes_otherwise(inst.ty),
            Op::Store(_) => first.is_some_and(|ty| self.sizes_otherwise(ty)),
            Op::Gep(ty) => self.sizes_otherwise(ty),
            _ => false,
        }
    }

    /// What in the module depends on a difference.
    fn first_use(&self, module: &Module) -> Option<(Position, &'static str)> {
        if self.is_big_endian {
            return Some((Position::NONE, "is big-endian"));
        }
        if module.types.iter().any(|compound| self.changes_compound(compound)) {
            return Some((Position::NONE, "lays out one of the module's structs or arrays in another way"));
        }
        let globals = module.globals.iter().filter(|global| self.sizes_otherwise(global.ty));
        let insts = module.functions.iter().filter_map(|function| function.body.as_ref()).flat_map(|body| {
            let is_changed = |inst: &&Inst| self.changes_inst(inst, inst.args.first().map(|&arg| body[arg].ty));
            body.insts().map(|value| &body[value]).find(is_changed)
        });
        let at = globals.map(|global| module[global.symbol].at).chain(insts.map(|inst| inst.at)).next()?;
        Some((at, "gives this pointer another size or alignment"))
    }
}

pub fn check_data_layout(module: &Module) -> Result<()> {
    let Some(layout) = &module.data_layout else { return Ok(()) };
    let Some((at, fault)) = Differences::of(layout).first_use(module) else { return Ok(()) };
    let own = "lanec's targets are little-endian, with 64-bit pointers and naturally aligned numbers";
    Err(Error::new(at, format!("the data layout \"{layout}\" {fault}; {own}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const I686: &str = "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128";
    const STRUCT: &str = "@g = global { i8, i16, i64, double, ptr, <4 x float> } zeroinitializer";

    fn is_taken(layout: &str, text: &str) -> bool {
        check_data_layout(&lanec_ir::parse(&format!("target datalayout = \"{layout}\"\n{text}")).unwrap()).is_ok()
    }

    #[test]
    fn the_layouts_of_the_targets_are_taken() {
        for layout in [
            "",
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
            "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-v128:128:128-a0:0:64-s0:64:64",
        ] {
            assert!(is_taken(layout, STRUCT), "{layout}");
        }
    }

    #[test]
    fn a_foreign_layout_is_refused_where_it_matters() {
        assert!(is_taken(I686, "define double @f(ptr %p) { %x = load double, ptr %p  ret double %x }"));
        assert!(is_taken(I686, "@g = global { i8, i32, [2 x float] } zeroinitializer"));
        assert!(!is_taken(I686, "define ptr @f(ptr %p) { %x = load ptr, ptr %p  ret ptr %x }"));
        for ty in ["{ i32, double }", "{ i32, i64 }", "{ ptr }", "[2 x ptr]", "ptr"] {
            assert!(!is_taken(I686, &format!("@g = global {ty} zeroinitializer")), "{ty}");
        }
        assert!(!is_taken("E-m:e-i64:64", ""));
        assert!(!is_taken("e-i64:64-v128:64", STRUCT));
        assert!(!is_taken("e-i64:64-a:32", STRUCT));
    }
}

//! Calls of the x86 and NEON intrinsics.

use super::memory::bytes;
use super::values::{Value, integers_like, list, mangled, scalar, spell, width, with_lanes};
use super::{Generator, Maker};
use lanec_interp::{X86Intrinsic, x86_intrinsics};
use lanec_ir::{Scalar, Type};

pub(super) const X86_MAKERS: &[(u32, Maker)] = &[(1, |g, ty| g.x86_among(|intrinsic| intrinsic.result == ty))];

/// One of the 32 that every target has.
pub(super) fn portable_fma(g: &mut Generator, ty: Type) -> Option<Value> {
    g.x86_among(|intrinsic| intrinsic.result == ty && intrinsic.name.starts_with("llvm.x86.fma."))
}

/// The interpreter takes every combination of masking and signs, and LLVM only these.
fn exists(name: &str) -> bool {
    let mut words = name.split('.').skip(2);
    match (words.next(), words.next(), words.next(), words.next()) {
        (Some("avx512"), Some(stem), ..) if stem.starts_with("vf") => matches!(stem, "vfmadd" | "vfmaddsub"),
        (Some("avx512"), Some(masking), Some(stem), Some(shape)) if masking.starts_with("mask") => match stem {
            "vfmadd" | "vfmaddsub" => true,
            "vfnmadd" => masking == "mask" && shape.starts_with('p'),
            "vfnmsub" => masking == "mask3" || masking == "mask" && shape.starts_with('p'),
            _ => masking == "mask3",
        },
        _ => true,
    }
}

impl Generator {
    pub(super) fn x86_intrinsic(&mut self) {
        // The many forms of FMA would crowd out the rest.
        let wants_fma = self.chance(15);
        if let Some(result) = self.x86_among(|intrinsic| intrinsic.name.contains(".vf") == wants_fma) {
            self.store(&Value { is_loose: self.is_loose, ..result });
        }
    }

    fn x86_among(&mut self, fits: impl Fn(&X86Intrinsic) -> bool) -> Option<Value> {
        let has_avx512 = self.salt.is_multiple_of(3);
        let is_allowed = |name: &str| {
            let is_approximate = name.contains(".rcp") || name.contains(".rsqrt");
            (has_avx512 || !name.contains("avx512"))
                && !(is_approximate && self.must_be_firm)
                && exists(name)
                && !name.contains(".bmi.")
        };
        let fitting: Vec<_> = x86_intrinsics().iter().filter(|each| fits(each) && is_allowed(&each.name)).collect();
        let intrinsic = self.rng.choice(fitting)?;
        let name = &*intrinsic.name;
        if name.contains("avx512") {
            self.targets = "avx512";
        }
        self.is_loose |= name.contains(".rcp") || name.contains(".rsqrt");
        let args: Vec<_> = (0..intrinsic.params.len()).map(|index| self.x86_argument(intrinsic, index)).collect();
        let call = self.call_text("", &spell(intrinsic.result), name, &args);
        if intrinsic.result == Type::Void {
            self.line(call);
            return None;
        }
        Some(self.emit(intrinsic.result, call))
    }

    fn x86_argument(&mut self, intrinsic: &X86Intrinsic, index: usize) -> Value {
        let (ty, immediate) = intrinsic.params[index].clone();
        let name = &*intrinsic.name;
        let is_gather = name.contains("gather");
        let is_shift = [".psll", ".psrl", ".psra"].iter().any(|stem| name.contains(stem));
        match immediate {
            Some(_) if is_gather => Value::new(ty, self.pick(&[8, width(intrinsic.result) / 8])),
            Some(_) if name.contains(".vf") => Value::new(ty, self.pick(&[4, 4, 8, 9, 10, 11])),
            Some(range) => Value::splat(ty, self.rng.u64(range)),
            None if ty == Type::PTR && intrinsic.result == Type::Void => self.output_address(Type::I8, 32).pointer,
            None if ty == Type::PTR => self.input_address(intrinsic.result, 128, false).pointer,
            None if is_gather && index == 2 => self.below(ty, 16),
            None if is_shift && index == 1 && self.chance(85) => {
                let is_one_count = ty.is_vector() && !name.contains("v.");
                let counts = if is_one_count { with_lanes(Type::I64, 2) } else { ty };
                let bound = u64::from(width(intrinsic.result)) + 8;
                let count = if self.chance(50) {
                    self.constant_from(counts, |g| g.rng.u64(0..bound))
                } else {
                    self.below(counts, bound)
                };
                self.cast("bitcast", &count, ty)
            }
            // LLVM doesn't say how poison spreads through these.
            None => self.firmly(|g| if g.chance(15) { g.constant(ty) } else { g.variable(ty) }),
        }
    }

    fn neon_vector(&mut self, elements: &[Scalar]) -> Type {
        let element = self.pick(elements);
        Type::Vector(element, (self.pick(&[64, 128]) / element.bits()).max(2))
    }

    fn neon_call(&mut self, name: &str, overloads: &[Type], result: &str, args: &[Value]) -> String {
        let suffix: String = overloads.iter().map(|&ty| mangled(ty)).collect();
        self.call_text("", result, &format!("llvm.aarch64.neon.{name}{suffix}"), args)
    }

    fn firm_values(&mut self, ty: Type, count: u32) -> Vec<Value> {
        (0..count).map(|_| self.firm(ty)).collect()
    }

    pub(super) fn neon_intrinsic(&mut self) {
        use Scalar::{Double, Float, Int};
        let ints = self.neon_vector(&[Int(8), Int(16), Int(32)]);
        let floats = self.neon_vector(&[Float, Double]);
        let sign = self.word("s u");
        let (name, result, is_overloaded_twice, args) = match self.rng.u8(0..9) {
            0..3 => return self.neon_structured(),
            3 | 4 => {
                let indices = self.neon_vector(&[Int(8)]);
                let count = self.rng.u32(1..=4);
                let extends = self.chance(40);
                let bound = u64::from(count) * 16 + 8;
                let mut args = self.firm_values(indices, extends.into());
                args.extend(self.firm_values(with_lanes(Type::I8, 16), count));
                args.push(if self.chance(40) {
                    self.constant_from(indices, |g| g.rng.u64(0..bound))
                } else {
                    self.below(indices, bound)
                });
                (format!("tb{}{count}", if extends { 'x' } else { 'l' }), indices, false, args)
            }
            5 => (
                self.word("faddv fmaxv fminv fmaxnmv fminnmv").into(),
                scalar(floats),
                true,
                self.firm_values(floats, 1),
            ),
            6 | 7 => {
                let stem = self.word("addv addlv maxv minv");
                let result = if stem == "addlv" && width(ints) == 32 { Type::I64 } else { Type::I32 };
                (format!("{sign}{stem}"), result, true, self.firm_values(ints, 1))
            }
            _ => {
                let result = with_lanes(integers_like(ints, width(ints) * 2), ints.lanes() / 2);
                (format!("{sign}addlp"), result, true, self.firm_values(ints, 1))
            }
        };
        let overloads = &[result, args[0].ty][..1 + usize::from(is_overloaded_twice)];
        let call = self.neon_call(&name, overloads, &spell(result), &args);
        let mut value = self.emit(result, call);
        // Only the bits of the instruction's own result are defined.
        if !result.is_vector() && !result.is_float() {
            let whole = value.name.clone();
            value =
                self.cast("trunc", &value, Type::int((width(ints) * if name.ends_with("lv") { 2 } else { 1 }) as u16));
            self.body
                .scope
                .iter_mut()
                .filter(|other| other.name == whole)
                .for_each(|other| other.is_loose = value.ty != result);
        }
        self.store(&value);
    }

    fn neon_structured(&mut self) {
        use Scalar::{Double, Float, Int};
        let ty = self.neon_vector(&[Int(8), Int(16), Int(32), Int(64), Float, Double]);
        let count = self.rng.u32(2..=4);
        let is_store = self.chance(50);
        let form = if is_store { self.word("N N 1xN Nlane") } else { self.word("N N 1xN Nlane Nr") };
        let name = format!("{}{}", if is_store { "st" } else { "ld" }, form.replace('N', &count.to_string()));
        let size = count * bytes(if form.ends_with('N') { ty } else { scalar(ty) });
        let mut args = self.firm_values(ty, if is_store || form == "Nlane" { count } else { 0 });
        args.extend((form == "Nlane").then(|| Value::new(Type::I64, self.rng.u32(0..ty.lanes()))));
        args.push(
            if is_store { self.store_address(ty, size, true) } else { self.input_address(ty, size, false) }.pointer,
        );
        let all = if is_store { "void".into() } else { format!("{{ {} }}", list(vec![spell(ty); count as usize])) };
        let call = self.neon_call(&name, &[ty, Type::PTR], &all, &args);
        if is_store {
            return self.line(call);
        }
        let loaded = self.named(call);
        for index in 0..count {
            let part = self.emit(ty, format_args!("extractvalue {all} {loaded}, {index}"));
            self.store(&part);
        }
    }
}

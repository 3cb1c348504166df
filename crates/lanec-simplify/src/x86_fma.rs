//! Spells x86's FMA intrinsics in portable IR.
//!
//! That gives them the same bits on every target, and one form for back ends to match. Only an explicit rounding
//! mode has no portable spelling: those calls are reduced to the few intrinsics that LLVM 22 still has.

use crate::edit::{Replacements, call_intrinsic};
use lanec_ir::{Body, Builder, Callee, CastOp, Error, Flags, Intrinsic, Module, Op, Result, Scalar, Type, Value};

/// `_MM_FROUND_CUR_DIRECTION`
const CURRENT_ROUNDING: u64 = 4;

/// What a lane gets where the mask is off.
#[derive(Clone, Copy, PartialEq)]
enum Masking {
    None,
    First,
    Zero,
    Addend,
}

#[derive(Clone, Copy)]
struct Form {
    negate_product: bool,
    /// In odd lanes, if it alternates.
    negate_addend: bool,
    alternates: bool,
    masking: Masking,
    /// Of the operands and the result.
    ty: Type,
    lane_zero_only: bool,
    takes_rounding: bool,
}

impl Form {
    fn parse(name: &str) -> Option<Self> {
        let mut words = name.strip_prefix("llvm.x86.")?.split('.').peekable();
        let is_avx512 = words.next().filter(|&family| family == "fma" || family == "avx512")? == "avx512";
        let masking = match words.next_if(|word| is_avx512 && word.starts_with("mask")) {
            None => Masking::None,
            Some("mask") => Masking::First,
            Some("maskz") => Masking::Zero,
            Some("mask3") => Masking::Addend,
            Some(_) => return None,
        };
        let (negate_product, negate_addend, alternates) = match words.next()? {
            "vfmadd" => (false, false, false),
            "vfmsub" => (false, true, false),
            "vfnmadd" => (true, false, false),
            "vfnmsub" => (true, true, false),
            "vfmaddsub" => (false, false, true),
            "vfmsubadd" => (false, true, true),
            _ => return None,
        };
        let shape = words.next()?;
        let bits: u32 = words.next().map_or(Some(128), |bits| bits.parse().ok())?;
        let ty = match (shape, bits) {
            ("ps", 128 | 256 | 512) | ("ss", 128) => Type::Vector(Scalar::Float, bits / 32),
            ("pd", 128 | 256 | 512) | ("sd", 128) => Type::Vector(Scalar::Double, bits / 64),
            ("f32", 128) => Type::F32,
            ("f64", 128) => Type::F64,
            _ => return None,
        };
        let is_packed = shape.starts_with('p');
        let (lane_zero_only, takes_rounding) = (shape.starts_with('s'), is_avx512 && (bits == 512 || !is_packed));
        let form = Self { negate_product, negate_addend, alternates, masking, ty, lane_zero_only, takes_rounding };
        (words.next().is_none() && (is_packed || !alternates)).then_some(form)
    }

    fn mask_type(&self) -> Type {
        Type::int(self.ty.lanes().max(8) as u16)
    }

    fn param_types(&self) -> impl Iterator<Item = Type> {
        let mask = (self.masking != Masking::None).then(|| self.mask_type());
        [self.ty; 3].into_iter().chain(mask).chain(self.takes_rounding.then_some(Type::I32))
    }
}

pub fn make_portable(module: &mut Module) -> Result<()> {
    if !module.symbols.iter().any(|symbol| Form::parse(&symbol.name).is_some()) {
        return Ok(());
    }
    let forms: Vec<Option<Form>> = module.symbols.iter().map(|symbol| Form::parse(&symbol.name)).collect();
    for index in 0..module.functions.len() {
        let Some(mut body) = module.functions[index].body.take() else { continue };
        let outcome = expand_calls(module, &mut body, &forms);
        module.functions[index].body = Some(body);
        outcome?;
    }
    Ok(())
}

fn expand_calls(module: &mut Module, body: &mut Body, forms: &[Option<Form>]) -> Result<()> {
    let mut replacements = Replacements::default();
    for block in body.block_ids() {
        for value in std::mem::take(&mut body[block].insts) {
            let inst = &body[value];
            let callee = if let Op::Call(Callee::Symbol(symbol)) = inst.op { Some(symbol) } else { None };
            let Some((symbol, form)) = callee.and_then(|symbol| Some((symbol, forms[symbol.index()]?))) else {
                body[block].insts.push(value);
                continue;
            };
            if inst.ty != form.ty || !inst.args.iter().map(|&arg| body[arg].ty).eq(form.param_types()) {
                let name = &module[symbol].name;
                return Err(Error::new(inst.at, format!("`{name}` is called with the wrong types")));
            }
            let (args, flags, at) = (inst.args.clone(), inst.flags, inst.at);
            let mut expansion = Expansion { builder: Builder { body, block, at }, module, form, flags };
            replacements.set(value, expansion.expand(&args));
        }
    }
    replacements.apply(body);
    Ok(())
}

struct Expansion<'a> {
    builder: Builder<'a>,
    module: &'a mut Module,
    form: Form,
    flags: Flags,
}

impl Expansion<'_> {
    fn expand(&mut self, args: &[Value]) -> Value {
        let form = self.form;
        let operands = [0, 1, 2].map(|i| if form.lane_zero_only { self.builder.extract(args[i], 0) } else { args[i] });
        let rounding = args.last().copied().filter(|_| form.takes_rounding);
        let rounding = rounding.filter(|&mode| self.builder.body.splat(mode) != Some(CURRENT_ROUNDING));
        let (a, b) = (self.negated_if(form.negate_product, operands[0]), operands[1]);
        let c = self.negated_if(form.negate_addend, operands[2]);
        let mut result = match rounding {
            Some(mode) => self.rounded([a, b, c, mode]),
            None if form.alternates => {
                let opposite = self.negated_if(!form.negate_addend, operands[2]);
                let (even, odd, lanes) = (self.fma([a, b, opposite]), self.fma([a, b, c]), form.ty.lanes() as i32);
                self.builder.shuffle(even, odd, (0..lanes).map(|lane| lane + lane % 2 * lanes))
            }
            None => self.fma([a, b, c]),
        };
        let kept = if form.masking == Masking::Addend { 2 } else { 0 };
        if form.masking != Masking::None {
            let ty = self.builder.ty(result);
            let off = if form.masking == Masking::Zero { self.builder.bits(ty, 0) } else { operands[kept] };
            let mask = self.lane_mask(args[3], ty);
            result = self.builder.select(mask, result, off);
        }
        if form.lane_zero_only { self.builder.insert(args[kept], result, 0) } else { result }
    }

    fn negated_if(&mut self, negate: bool, value: Value) -> Value {
        if negate { self.builder.emit(Op::FNeg, self.builder.ty(value), Flags::empty(), &[value]) } else { value }
    }

    fn fma(&mut self, args: [Value; 3]) -> Value {
        self.builder.intrinsic(Intrinsic::Fma, self.builder.ty(args[0]), self.flags, &args)
    }

    /// The low bits of an integer, one for each lane of `ty`.
    fn lane_mask(&mut self, bits: Value, ty: Type) -> Value {
        if !ty.is_vector() {
            return self.builder.cast(CastOp::Trunc, bits, Type::I1);
        }
        let all = self.form.mask_type().bits() as u32;
        let mask = self.builder.cast(CastOp::Bitcast, bits, Type::Vector(Scalar::Int(1), all));
        if ty.lanes() == all { mask } else { self.builder.permute(mask, 0..ty.lanes() as i32) }
    }

    fn rounded(&mut self, args: [Value; 4]) -> Value {
        let ty = self.builder.ty(args[0]);
        let suffix = match ty {
            Type::F32 => "f32",
            Type::F64 => "f64",
            Type::Vector(Scalar::Float, _) => "ps.512",
            _ => "pd.512",
        };
        let name = format!("llvm.x86.avx512.{}.{suffix}", if self.form.alternates { "vfmaddsub" } else { "vfmadd" });
        call_intrinsic(self.module, &mut self.builder, &name, ty, &args)
    }
}

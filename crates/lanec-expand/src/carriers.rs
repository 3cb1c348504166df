//! Makes each vector of wide lanes one long integer, its carrier, which has the same bits in memory and in registers.

use crate::writer::lane_bits;
use lanec_ir::{Body, Callee, Compound, Constant, Error, Module, Op, Result, Scalar, Signature, SymbolId, Type, Types};

/// The widest integer that the legaliser carries.
pub const MAX_BITS: u64 = 8192;

pub fn carrier(ty: Type) -> Type {
    Type::int(ty.bits() as u16)
}

/// Gives every value and every signature the carriers of its wide vectors.
pub fn retype(module: &mut Module) -> Result<()> {
    let Module { types, functions, symbols, .. } = module;
    for function in functions {
        let symbol = &symbols[function.symbol.index()];
        if let Some(ty) = retype_signature(types, &mut function.signature)
            && function.body.is_some()
            && !symbol.linkage.is_local()
        {
            return Err(Error::new(symbol.at, unpassable(types, ty)));
        }
        if let Some(body) = &mut function.body {
            retype_body(types, body, |callee| symbols[callee.index()].linkage.is_local())?;
        }
    }
    Ok(())
}

fn unpassable(types: &Types, ty: Type) -> String {
    format!("passing `{}` to or from another module is not supported", types.display(ty))
}

/// Gives a type that other compilers would not pass as its carrier.
fn retype_signature(types: &mut Types, signature: &mut Signature) -> Option<Type> {
    let mut misfit = None;
    for ty in signature.params.iter_mut().map(|param| &mut param.0).chain([&mut signature.result]) {
        let new = retyped(types, *ty);
        if new != *ty && lane_bits(*ty) != 128 {
            misfit = Some(*ty);
        }
        *ty = new;
    }
    misfit
}

fn retype_body(types: &mut Types, body: &mut Body, is_local: impl Fn(SymbolId) -> bool) -> Result<()> {
    if !body.values.iter().any(|value| retyped(types, value.ty) != value.ty) {
        return Ok(());
    }
    for value in body.insts() {
        let inst = &body[value];
        // A carrier is aligned otherwise, so the members after it would move.
        let accessed = match inst.op {
            Op::Load(_) => inst.ty,
            Op::Store(_) => body[inst.args[0]].ty,
            _ => continue,
        };
        if matches!(accessed, Type::Compound(_)) && retyped(types, accessed) != accessed {
            let message = format!(
                "`{}` of `{}`, which holds a vector of wide lanes, is not supported",
                inst.op.name(),
                types.display(accessed)
            );
            return Err(Error::new(inst.at, message));
        }
    }
    for inst in &mut body.values {
        if let Op::Constant(constant) = &mut inst.op {
            retype_constant(types, inst.ty, constant).map_err(|message| Error::new(inst.at, message))?;
        }
        inst.ty = retyped(types, inst.ty);
        let callee = inst.op.callee();
        let at = inst.at;
        let misfit = inst.call_site_mut().and_then(|site| retype_signature(types, &mut site.signature));
        match (misfit, callee) {
            (Some(_), Some(Callee::Symbol(callee))) if is_local(callee) => {}
            (Some(ty), Some(_)) => return Err(Error::new(at, unpassable(types, ty))),
            _ => {}
        }
    }
    Ok(())
}

#[inline]
fn retyped(types: &mut Types, ty: Type) -> Type {
    match ty {
        Type::Vector(Scalar::Int(65..), _) if ty.bits() <= MAX_BITS => carrier(ty),
        Type::Compound(id) if types.has_wide_vector(id) => {
            let compound = match types.get(id).clone() {
                Compound::Array { element, len } => Compound::Array { element: retyped(types, element), len },
                Compound::Struct { fields, packed, .. } => {
                    let fields = fields.iter().map(|&field| retyped(types, field)).collect();
                    Compound::Struct { name: None, fields, packed }
                }
                opaque @ Compound::Opaque(_) => opaque,
            };
            types.intern(compound)
        }
        _ => ty,
    }
}

fn retype_constant(types: &mut Types, ty: Type, constant: &mut Constant) -> std::result::Result<(), String> {
    if retyped(types, ty) == ty || matches!(constant, Constant::Zero | Constant::Undef | Constant::Poison) {
        return Ok(());
    }
    if let (Constant::Members(members), Type::Compound(_)) = (&mut *constant, ty) {
        for (index, member) in (0..).zip(members) {
            let member_type = types.member_at(ty, &[index]).expect("a verified constant");
            retype_constant(types, member_type, member)?;
        }
        return Ok(());
    }
    let mut packed = vec![0u64; ty.bits().div_ceil(64) as usize];
    for lane in 0..ty.lanes() as usize {
        let words = match constant.lane(lane) {
            Constant::Bits(word) => std::slice::from_ref(word),
            Constant::Wide(words) => words,
            Constant::Undef | Constant::Poison => &[],
            _ => return Err(format!("a constant expression in a `{}` is not supported", types.display(ty))),
        };
        for bit in (0..64 * words.len()).filter(|bit| words[bit / 64] >> (bit % 64) & 1 == 1) {
            let at = lane * lane_bits(ty) as usize + bit;
            packed[at / 64] |= 1 << (at % 64);
        }
    }
    *constant = Constant::Wide(packed.into());
    Ok(())
}

//! Whether two accesses can touch the same bytes.

use super::Lowering;
use lanec_ir::{CastOp, Compound, Constant, Definition, Intrinsic, Op, SymbolId, Type, Value};

/// How many steps of address arithmetic are followed.
const DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Object {
    Global(SymbolId),
    /// A stack slot, or a `noalias` parameter.
    Private(Value),
    Parameter(Value),
    Unknown(Value),
}

/// Some bytes of an object.
#[derive(Clone, Copy)]
pub struct ByteRange {
    object: Object,
    /// From the object's start.
    range: Option<(i64, i64)>,
}

impl ByteRange {
    pub fn may_overlap(self, other: Self) -> bool {
        use Object::*;
        match (self.object, other.object) {
            (a, b) if a == b => self.range.zip(other.range).is_none_or(|(a, b)| a.0 < b.1 && b.0 < a.1),
            (Unknown(_), _) | (_, Unknown(_)) => true,
            (Private(_), _) | (_, Private(_)) | (Global(_), Global(_)) => false,
            _ => true,
        }
    }
}

impl Lowering<'_> {
    /// `None` for the size stands for all that can be reached from the address.
    pub(super) fn span(&self, mut address: Value, size: Option<u64>) -> ByteRange {
        let editor = &self.editor;
        let mut offset = Some(0i64);
        for _ in 0..DEPTH {
            match editor[address].op {
                Op::Gep(source) => {
                    let indices =
                        editor.args(address).skip(1).map(|index| (editor.ty(index), editor.body.constant(index)));
                    offset = offset.and_then(|offset| offset.checked_add(self.offset(source, indices)?));
                }
                Op::Cast(CastOp::Bitcast) => {}
                _ => break,
            }
            address = editor.arg(address, 0);
        }
        let module = &*self.context.module;
        let object = match &editor[address].op {
            Op::Alloca { .. } => Object::Private(address),
            &Op::Param(index) => {
                let attributes = &module.functions[self.context.index].signature.params[index as usize].1;
                let is_private = attributes.has("noalias") || attributes.has("byval");
                if is_private { Object::Private(address) } else { Object::Parameter(address) }
            }
            Op::Constant(constant) => {
                let mut constant = constant;
                while let Constant::Expr(expression) = constant
                    && let Op::Gep(source) = expression.op
                {
                    let indices = expression.args[1..].iter().map(|(ty, index)| (*ty, Some(index)));
                    offset = offset.and_then(|offset| offset.checked_add(self.offset(source, indices)?));
                    constant = &expression.args[0].1;
                }
                match *constant {
                    Constant::Symbol(id) if matches!(module[id].definition, Definition::Global(_)) => {
                        Object::Global(id)
                    }
                    _ => Object::Unknown(address),
                }
            }
            _ => Object::Unknown(address),
        };
        ByteRange {
            object,
            range: offset.zip(size).and_then(|(start, size)| Some((start, start.checked_add_unsigned(size)?))),
        }
    }

    /// The bytes that a `getelementptr` adds. Data layouts differ on padding, so only types without any are known.
    fn offset<'c>(&self, mut ty: Type, indices: impl Iterator<Item = (Type, Option<&'c Constant>)>) -> Option<i64> {
        let types = &self.context.module.types;
        let mut total = 0i64;
        let inner = |ty| match ty {
            Type::Compound(id) => match types.get(id) {
                Compound::Array { element, .. } => Some(*element),
                _ => None,
            },
            _ => None,
        };
        let innermost = std::iter::successors(Some(ty), |&ty| inner(ty)).last()?;
        if !innermost.bits().is_power_of_two()
            || innermost.bits() < 8
            || innermost.element()? == lanec_ir::Scalar::Ptr(0)
        {
            return None;
        }
        for (position, (index_type, index)) in indices.enumerate() {
            if position > 0 {
                ty = inner(ty)?;
            }
            let spare = 64u64.checked_sub(index_type.bits())?;
            let index = (index?.splat()? as i64) << spare >> spare;
            total = total.checked_add(index.checked_mul(types.size(ty) as i64)?)?;
        }
        Some(total)
    }

    /// What a plain load or store touches.
    pub(super) fn accessed(&self, access: Value) -> ByteRange {
        let editor = &self.editor;
        let (data, address) = if editor.ty(access) == Type::Void { (editor.arg(access, 0), 1) } else { (access, 0) };
        let size = self.context.module.types.store_size(editor.ty(data));
        self.span(editor.arg(access, address), Some(size))
    }

    pub(super) fn may_write(&self, inst: Value, span: ByteRange) -> bool {
        let through = |index: usize| self.span(self.editor.arg(inst, index), None).may_overlap(span);
        match self.editor[inst].op {
            Op::Store(_) => self.accessed(inst).may_overlap(span),
            Op::Intrinsic(Intrinsic::MatrixStore | Intrinsic::MaskedStore | Intrinsic::CompressStore) => through(1),
            Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                through(self.editor[inst].args.len() - 1)
            }
            Op::Intrinsic(intrinsic) if intrinsic.class() == lanec_ir::Class::Bulk => through(0),
            Op::Call(_) => self.context.module.call_effects(&self.editor[inst]).anywhere().writes,
            ref op => op.properties().writes_memory(),
        }
    }
}

//! Which accesses can touch the same bytes.
//!
//! Each pointer is traced to the object that it points into. Allocas, globals and `noalias` parameters are told
//! apart from each other, and from pointers of unknown origin as long as their address has not escaped. Within one
//! object, constant offsets from the same base decide. Otherwise, the accesses' `!tbaa` and scopes may.
//!
//! Answers hold for two accesses whose bases have the same values, so not from one trip of a loop to the next
//! unless the base is invariant. [`Location::anywhere_in_object`] gives a location that holds across trips.

mod constants;
mod tags;

pub use tags::Tag;

use lanec_ir::bits::sign_extended;
use lanec_ir::{
    Body, CastOp, Compound, Constant, Definition, Intrinsic, Linkage, MemoryEffects, Module, Op, Reach, Signature,
    SymbolId, Type, Value,
};

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Alloca(Value),
    NoAliasParam(Value),
    /// A parameter that may overlap other plain parameters and globals.
    Param(Value),
    Global(SymbolId),
    /// Any object whose address has escaped.
    Unknown,
    /// Any object at all: the pointer is a choice that was made after the analysis.
    Untraced,
}

/// Some bytes of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub object: Object,
    /// The address, less the constant `offset`.
    pub base: Value,
    pub offset: i64,
    /// `None` for any part of the object, before the address too.
    pub size: Option<u64>,
    pub tag: Tag,
}

impl Location {
    pub fn anywhere_in_object(self) -> Self {
        Self { size: None, ..self }
    }

    /// Whether both start at the same byte.
    pub fn same_start(&self, other: &Self) -> bool {
        self.base == other.base && self.offset == other.offset
    }
}

/// What an instruction reads, or what it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Footprint {
    Nothing,
    At(Location),
    /// All memory that a callee could reach.
    Escaped,
}

/// Facts about the pointers of one function. They hold for pointers that are later derived from those too.
pub struct Aliases<'a> {
    module: &'a Module,
    objects: Vec<Option<Object>>,
    escaped: Vec<bool>,
    tags: tags::Tags,
}

/// How many `getelementptr`s one query looks through.
const MAX_STEPS: usize = 16;
const NO_EDGE: u32 = u32::MAX;

impl<'a> Aliases<'a> {
    /// `signature` is that of the function whose `body` this is. Takes time linear in the body.
    pub fn new(module: &'a Module, signature: &Signature, body: &Body) -> Self {
        let count = body.values.len();
        let mut aliases =
            Self { module, objects: vec![None; count], escaped: vec![false; count], tags: tags::Tags::default() };
        for (index, (_, attributes)) in signature.params.iter().enumerate() {
            let exclusive = attributes.has("noalias") || attributes.has("byval");
            let object = if exclusive { Object::NoAliasParam } else { Object::Param };
            aliases.objects[index] = Some(object(Value::new(index)));
        }
        aliases.trace_objects(body);
        aliases.find_escapes(body);
        aliases
    }

    /// Spreads each root along the pointers derived from it. A value changes at most twice: from nothing to one
    /// object, and from there to unknown.
    fn trace_objects(&mut self, body: &Body) {
        // The edges from each source, as a list through `edges`.
        let mut latest = vec![NO_EDGE; body.values.len()];
        let mut edges: Vec<(Value, u32)> = Vec::new();
        let mut work = Vec::new();
        for value in body.insts() {
            for &source in sources(body, value) {
                let earlier = std::mem::replace(&mut latest[source.index()], edges.len() as u32);
                edges.push((value, earlier));
                if earlier == NO_EDGE && sources(body, source).is_empty() {
                    self.objects[source.index()] = Some(self.object(body, source));
                    work.push(source);
                }
            }
        }
        while let Some(source) = work.pop() {
            let object = self.objects[source.index()];
            let mut edge = latest[source.index()];
            while let Some(&(derived, earlier)) = edges.get(edge as usize) {
                edge = earlier;
                let known = &mut self.objects[derived.index()];
                if *known != object && *known != Some(Object::Unknown) {
                    *known = if known.is_none() { object } else { Some(Object::Unknown) };
                    work.push(derived);
                }
            }
        }
    }

    fn find_escapes(&mut self, body: &Body) {
        use Intrinsic::*;
        for value in body.insts() {
            let inst = &body[value];
            let leaked = match inst.op {
                Op::Load(_) | Op::ICmp(_) => continue,
                Op::Store(_) | Op::Intrinsic(MatrixStore | MaskedStore) => &inst.args[..1],
                Op::Intrinsic(
                    MatrixLoad | MaskedLoad | MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline | Prefetch
                    | LifetimeStart | LifetimeEnd | Assume,
                ) => continue,
                _ if self.objects[value.index()].is_some_and(|object| object != Object::Unknown) => continue,
                _ => &inst.args[..],
            };
            for &arg in leaked.iter().filter(|&&arg| body[arg].ty.is_pointer()) {
                if let Object::Alloca(root) | Object::NoAliasParam(root) = self.object(body, arg) {
                    self.escaped[root.index()] = true;
                }
            }
        }
    }

    pub fn object(&self, body: &Body, mut address: Value) -> Object {
        loop {
            if let Some(&Some(object)) = self.objects.get(address.index()) {
                return object;
            }
            match &body[address].op {
                Op::Alloca { .. } => return Object::Alloca(address),
                Op::Constant(constant) => return self.constant_object(constant),
                _ if address.index() < self.objects.len() => return Object::Unknown,
                _ => match *sources(body, address) {
                    [] => return Object::Unknown,
                    [only] => address = only,
                    _ => return Object::Untraced,
                },
            }
        }
    }

    fn constant_object(&self, mut constant: &Constant) -> Object {
        loop {
            match constant {
                Constant::Expr(expr) if matches!(expr.op, Op::Gep(_)) => constant = &expr.args[0].1,
                Constant::Symbol(symbol) if matches!(self.module[*symbol].definition, Definition::Global(_)) => {
                    return Object::Global(*symbol);
                }
                _ => return Object::Unknown,
            }
        }
    }

    /// Whether a callee, or a pointer of unknown origin, can reach the object.
    pub fn has_escaped(&self, object: Object) -> bool {
        match object {
            Object::Alloca(root) | Object::NoAliasParam(root) => self.escaped.get(root.index()) == Some(&true),
            _ => true,
        }
    }

    /// Whether the object is a constant global.
    pub fn is_read_only(&self, object: Object) -> bool {
        let Object::Global(symbol) = object else { return false };
        matches!(self.module[symbol].definition, Definition::Global(index) if self.module.globals[index].is_constant)
    }

    pub fn location(&self, body: &Body, address: Value, size: Option<u64>) -> Location {
        let (mut base, mut offset) = (address, 0i64);
        for _ in 0..MAX_STEPS {
            let Some(step) = constant_offset(self.module, body, base) else { break };
            (base, offset) = (body[base].args[0], offset.wrapping_add(step));
        }
        Location { object: self.object(body, address), base, offset, size, tag: Tag::NONE }
    }

    fn typed(&self, body: &Body, access: Value, address: Value, ty: Type) -> Footprint {
        let location = self.location(body, address, Some(self.module.types.store_size(ty)));
        Footprint::At(Location { tag: self.tags.of(&body[access]), ..location })
    }

    /// `args` are the address, stride, volatility, rows and columns.
    fn strided(&self, body: &Body, ty: Type, args: &[Value]) -> Footprint {
        let size = || {
            let (stride, rows, columns) = (body.splat(args[1])?, body.splat(args[3])?, body.splat(args[4])?);
            let lanes = stride.checked_mul(columns.checked_sub(1)?)?.checked_add(rows)?;
            lanes.checked_mul(self.module.types.size(Type::Scalar(ty.element()?))).filter(|&size| size < 1 << 62)
        };
        Footprint::At(self.location(body, args[0], size()))
    }

    pub fn reads(&self, body: &Body, value: Value) -> Footprint {
        use Intrinsic::*;
        let (inst, args) = (&body[value], &body[value].args);
        match inst.op {
            Op::Load(_) | Op::Intrinsic(MaskedLoad) => self.typed(body, value, args[0], inst.ty),
            Op::Intrinsic(MatrixLoad) => self.strided(body, inst.ty, args),
            Op::Intrinsic(MemCpy | MemCpyInline | MemMove) => {
                Footprint::At(self.location(body, args[1], body.splat(args[2])))
            }
            Op::Call(_) | Op::Invoke(..) if !self.reach_of_call(body, value).reads => Footprint::Nothing,
            ref op if op.properties().reads_memory() => Footprint::Escaped,
            _ => Footprint::Nothing,
        }
    }

    fn reach_of_call(&self, body: &Body, call: Value) -> Reach {
        MemoryEffects { inaccessible: Reach::NONE, ..self.module.call_effects(&body[call]) }.anywhere()
    }

    /// Whether a load of these bytes can't fault, wherever its address is at hand.
    pub fn is_readable(&self, signature: &Signature, body: &Body, location: &Location) -> bool {
        let types = &self.module.types;
        let bytes = match body[location.base].op {
            Op::Param(index) => signature.params[index as usize].1.dereferenceable_bytes(),
            Op::Alloca { allocated, .. } if body[location.base].args.is_empty() => types.size(allocated),
            Op::Constant(Constant::Symbol(symbol)) => match self.module[symbol].definition {
                Definition::Global(index) if self.module[symbol].linkage != Linkage::ExternWeak => {
                    types.size(self.module.globals[index].ty)
                }
                _ => 0,
            },
            _ => 0,
        };
        let end =
            u64::try_from(location.offset).ok().zip(location.size).and_then(|(start, size)| start.checked_add(size));
        end.is_some_and(|end| end <= bytes)
    }

    /// Lifetime markers count as writing nothing: what was there is as good as anything.
    pub fn writes(&self, body: &Body, value: Value) -> Footprint {
        use Intrinsic::*;
        let (inst, args) = (&body[value], &body[value].args);
        match inst.op {
            Op::Store(_) | Op::Intrinsic(MaskedStore) => self.typed(body, value, args[1], body[args[0]].ty),
            Op::Intrinsic(MatrixStore) => self.strided(body, body[args[0]].ty, &args[1..]),
            Op::Intrinsic(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => {
                Footprint::At(self.location(body, args[0], body.splat(args[2])))
            }
            Op::Intrinsic(LifetimeStart | LifetimeEnd) => Footprint::Nothing,
            Op::Call(_) | Op::Invoke(..) if !self.reach_of_call(body, value).writes => Footprint::Nothing,
            ref op if op.properties().writes_memory() => Footprint::Escaped,
            _ => Footprint::Nothing,
        }
    }

    /// Whether the two can share a byte, given that one of them is written.
    pub fn may_overlap(&self, a: &Location, b: &Location) -> bool {
        use Object::*;
        if let (true, Some(a_size), Some(b_size)) = (a.base == b.base, a.size, b.size) {
            let distance = b.offset.wrapping_sub(a.offset);
            return distance.unsigned_abs() < if distance >= 0 { a_size } else { b_size };
        }
        let may_share_object = match (a.object, b.object) {
            (a, b) if self.is_read_only(a) || self.is_read_only(b) => false,
            (a, b) if a == b => true,
            (Untraced, _) | (_, Untraced) => true,
            (Unknown, known) | (known, Unknown) => self.has_escaped(known),
            (Param(_), Param(_) | Global(_)) | (Global(_), Param(_)) => true,
            _ => false,
        };
        may_share_object && !self.tags.differ(&self.module.metadata, a.tag, b.tag)
    }

    /// Whether a footprint can share a byte with a location, given that one of them is written.
    pub fn may_touch(&self, footprint: &Footprint, location: &Location) -> bool {
        match footprint {
            Footprint::Nothing => false,
            Footprint::At(other) => self.may_overlap(other, location),
            Footprint::Escaped => self.has_escaped(location.object) && !self.is_read_only(location.object),
        }
    }
}

/// The pointers that a scalar pointer is derived from.
fn sources(body: &Body, value: Value) -> &[Value] {
    let inst = &body[value];
    match inst.op {
        _ if !inst.ty.is_pointer() || inst.ty.is_vector() => &[],
        Op::Gep(_) | Op::Freeze | Op::Cast(CastOp::Bitcast) => &inst.args[..1],
        Op::Select => &inst.args[1..],
        Op::Phi(_) => &inst.args,
        _ => &[],
    }
}

/// The bytes that a scalar `getelementptr` with constant indices adds to its base.
pub fn constant_offset(module: &Module, body: &Body, gep: Value) -> Option<i64> {
    let inst = &body[gep];
    let (&Op::Gep(mut ty), false) = (&inst.op, inst.ty.is_vector()) else { return None };
    let mut offset = 0i64;
    for (position, &index) in inst.args[1..].iter().enumerate() {
        let width = Some(body[index].ty.bits()).filter(|&width| width <= 64)?;
        let index = sign_extended(body.splat(index)?, width as u32);
        if position > 0 {
            match ty {
                Type::Vector(element, _) => ty = Type::Scalar(element),
                Type::Compound(id) => match module.types.get(id) {
                    Compound::Array { element, .. } => ty = *element,
                    _ => {
                        let (field, at) = module.types.member(ty, index as u64)?;
                        (ty, offset) = (field, offset.wrapping_add(at as i64));
                        continue;
                    }
                },
                _ => return None,
            }
        }
        offset = offset.wrapping_add(index.wrapping_mul(module.types.size(ty) as i64));
    }
    Some(offset)
}

/// Whether an access is volatile, and so must stay as and where it is.
pub fn is_volatile(body: &Body, value: Value) -> bool {
    use Intrinsic::*;
    let inst = &body[value];
    match inst.op {
        Op::Load(access) | Op::Store(access) => access.volatile,
        Op::Intrinsic(MatrixLoad) => body.splat(inst.args[2]) != Some(0),
        Op::Intrinsic(MatrixStore | MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => {
            body.splat(inst.args[3]) != Some(0)
        }
        _ => false,
    }
}

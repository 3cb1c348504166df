//! Appends instructions, and knows nothing of arrays. A scalar stands for a vector with it in every lane.

use crate::Poly;
use crate::poly::Symbol;
use lanec_ir::{
    Access, BinaryOp, Block, Body, Builder, Constant, Flags, Inst, IntPredicate, Intrinsic, Op, Scalar, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) const INDEX: Scalar = Scalar::Int(64);

/// What has been computed before, and needn't be again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Known {
    Integer(Poly),
    Address {
        base: Value,
        offset: Poly,
        bytes: usize,
    },
    Splat(Value, u32),
    /// `stage` tells apart loads between which memory may have changed.
    Load {
        stage: usize,
        base: Value,
        offset: Poly,
        lanes: u32,
    },
}

pub(super) struct Writer {
    pub body: Body,
    pub block: Block,
    /// The parameter that is the first given number.
    first_given: usize,
    allocas: Vec<Value>,
    /// The last instruction of each loop.
    pub latches: Vec<Value>,
    constants: FxHashMap<(Type, u64), Value>,
    known: FxHashMap<Known, Value>,
    /// In the order of learning, so that what a loop or a branch learnt can be forgotten after it.
    learnt: Vec<Known>,
}

/// A region of code that may be skipped or repeated, while it is being written.
pub(super) struct Region {
    learnt: usize,
    before: Block,
    first: Block,
    exit: Block,
    is_guarded: bool,
}

pub(super) fn vector(element: Scalar, lanes: u32) -> Type {
    if lanes == 1 { Type::Scalar(element) } else { Type::Vector(element, lanes) }
}

impl From<Value> for Poly {
    fn from(value: Value) -> Self {
        Symbol::Value(value).into()
    }
}

impl Writer {
    pub fn new(body: Body, first_given: usize) -> Self {
        let (constants, known) = Default::default();
        Self { body, block: Block(0), first_given, allocas: vec![], latches: vec![], constants, known, learnt: vec![] }
    }

    pub fn finish(mut self) -> Body {
        self.body[Block(0)].insts.splice(0..0, self.allocas);
        self.body
    }

    pub fn raw(&mut self) -> Builder<'_> {
        Builder::new(&mut self.body, self.block)
    }

    pub fn lanes(&self, value: Value) -> u32 {
        self.body[value].ty.lanes()
    }

    pub fn element(&self, value: Value) -> Scalar {
        self.body[value].ty.element().expect("a scalar or a vector")
    }

    pub fn recall(&self, key: &Known) -> Option<Value> {
        self.known.get(key).copied()
    }

    pub fn learn(&mut self, key: Known, value: Value) -> Value {
        self.learnt.push(key.clone());
        self.known.insert(key, value);
        value
    }

    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        *self.constants.entry((ty, bits)).or_insert_with(|| Builder::new(&mut self.body, self.block).bits(ty, bits))
    }

    pub fn constant_lanes(&mut self, element: Scalar, lanes: impl IntoIterator<Item = u64>) -> Value {
        let lanes: Box<[_]> = lanes.into_iter().map(Constant::Bits).collect();
        self.body.add_constant(Type::Vector(element, lanes.len() as u32), Constant::Members(lanes))
    }

    pub fn alloca(&mut self, bytes: i64) -> Value {
        let count = self.bits(Type::I64, bytes as u64);
        let alloca = self.body.add(Inst::new(Op::Alloca { allocated: Type::I8, align: Some(64) }, Type::PTR, &[count]));
        self.allocas.push(alloca);
        alloca
    }

    pub fn splat(&mut self, value: Value, lanes: u32) -> Value {
        if self.lanes(value) == lanes {
            return value;
        }
        if let Some(bits) = self.body.splat(value) {
            return self.bits(vector(self.element(value), lanes), bits);
        }
        let key = Known::Splat(value, lanes);
        self.recall(&key).unwrap_or_else(|| {
            let splat = self.raw().splat(value, lanes);
            self.learn(key, splat)
        })
    }

    /// An instruction that works lane by lane.
    pub fn lanewise(&mut self, op: Op, flags: Flags, args: &[Value], result: Scalar) -> Value {
        let lanes = args.iter().map(|&arg| self.lanes(arg)).max().unwrap_or(1);
        let args: SmallVec<[Value; 3]> = args.iter().map(|&arg| self.splat(arg, lanes)).collect();
        self.raw().emit(op, vector(result, lanes), flags, &args)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.lanewise(Op::Binary(op), Flags::empty(), &[left, right], self.element(left))
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.lanewise(Op::Intrinsic(intrinsic), Flags::empty(), args, self.element(args[0]))
    }

    pub fn compare(&mut self, op: Op, left: Value, right: Value) -> Value {
        if let (Op::ICmp(predicate), Some(a), Some(b)) = (&op, self.body.splat(left), self.body.splat(right)) {
            return self.bits(Type::I1, predicate.holds(a, b, self.element(left).bits()).into());
        }
        self.lanewise(op, Flags::empty(), &[left, right], Scalar::Int(1))
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.body.splat(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None => self.lanewise(Op::Select, Flags::empty(), &[condition, if_true, if_false], self.element(if_true)),
        }
    }

    /// Whether any lane is true.
    pub fn any(&mut self, mask: Value) -> Value {
        if self.lanes(mask) == 1 {
            return mask;
        }
        self.raw().intrinsic(Intrinsic::ReduceOr, Type::I1, Flags::empty(), &[mask])
    }

    /// The value's lanes, and then `filler` up to this many.
    pub fn widened(&mut self, value: Value, lanes: u32, filler: u64) -> Value {
        let (own, element) = (self.lanes(value), self.element(value));
        if own == lanes {
            return value;
        }
        if own == 1 {
            let filler = self.bits(vector(element, lanes), filler);
            return self.raw().insert(filler, value, 0);
        }
        let filler = self.bits(vector(element, own), filler);
        self.raw().shuffle(value, filler, (0..lanes).map(|lane| lane.min(own) as i32))
    }

    /// These of the value's lanes.
    pub fn part(&mut self, value: Value, first: u32, lanes: u32) -> Value {
        match lanes {
            _ if self.lanes(value) == lanes || self.lanes(value) == 1 => value,
            1 => self.raw().extract(value, first),
            _ => self.raw().permute(value, (first..first + lanes).map(|lane| lane as i32)),
        }
    }

    /// The lanes of one vector after another's. All have one length.
    pub fn concatenate(&mut self, parts: &[Value]) -> Value {
        if let [only] = parts {
            return *only;
        }
        let (first, second) = parts.split_at(parts.len().next_power_of_two() / 2);
        let [first, second] = [first, second].map(|half| self.concatenate(half));
        let [long, short] = [first, second].map(|half| self.lanes(half) as i32);
        let padded = (0..long).map(|lane| if lane < short { lane } else { -1 });
        let second = if short < long { self.raw().permute(second, padded) } else { second };
        self.raw().shuffle(first, second, 0..long + short)
    }

    /// A polynomial in given numbers and values, as an `i64`.
    pub fn integer(&mut self, poly: &Poly) -> Value {
        match (poly.fixed(), poly.as_symbol()) {
            (Some(fixed), _) => return self.bits(Type::I64, fixed as u64),
            (_, Some(Symbol::Value(value))) => return value,
            (_, Some(Symbol::Given(number))) => return Value::new(self.first_given + number as usize),
            (_, Some(other)) => unreachable!("{other:?} has no value"),
            _ => {}
        }
        let key = Known::Integer(poly.clone());
        if let Some(known) = self.recall(&key) {
            return known;
        }
        // The newest value comes last, so that all the rest can be computed outside its loop.
        let newest = poly.symbols().max().expect("it isn't fixed");
        let step = poly.step(newest);
        let moving = &step * &newest.into();
        let (op, left, right) = match &poly.terms[..] {
            _ if poly.constant != 0 => (BinaryOp::Add, poly + -poly.constant, Poly::new(poly.constant)),
            [term] => {
                let mut rest = Poly::new(term.factor);
                term.symbols[..term.symbols.len() - 1].iter().for_each(|&symbol| rest = &rest * &symbol.into());
                (BinaryOp::Mul, newest.into(), rest)
            }
            _ if moving == *poly => (BinaryOp::Mul, newest.into(), step),
            [first, rest @ ..] if poly.terms.iter().any(|x| x.symbols.iter().filter(|&&x| x == newest).count() > 1) => {
                let [first, rest] = [vec![first.clone()], rest.to_vec()].map(|terms| Poly { constant: 0, terms });
                (BinaryOp::Add, first, rest)
            }
            _ => (BinaryOp::Add, poly - &moving, moving),
        };
        let [left, right] = [left, right].map(|part| self.integer(&part));
        let value = self.binary(op, left, right);
        self.learn(key, value)
    }

    pub fn least(&mut self, first: &Poly, second: &Poly) -> Poly {
        if let Some(difference) = (first - second).fixed() {
            return if difference < 0 { first.clone() } else { second.clone() };
        }
        let args = [first, second].map(|poly| self.integer(poly));
        self.intrinsic(Intrinsic::SMin, &args).into()
    }

    /// Of a number that isn't negative, rounded down.
    pub fn quotient(&mut self, dividend: &Poly, divisor: i64) -> Poly {
        match dividend.fixed() {
            Some(fixed) => Poly::new(fixed / divisor),
            None if divisor == 1 => dividend.clone(),
            None => {
                let [dividend, divisor] = [dividend, &Poly::new(divisor)].map(|poly| self.integer(poly));
                self.binary(BinaryOp::UDiv, dividend, divisor).into()
            }
        }
    }

    /// `offset` elements of this size past `base`.
    pub fn address(&mut self, base: Value, offset: &Poly, bytes: usize) -> Value {
        let mut address = base;
        if offset.fixed().is_none() {
            let varying = offset + -offset.constant;
            let key = Known::Address { base, offset: varying.clone(), bytes };
            address = self.recall(&key).unwrap_or_else(|| {
                let index = self.integer(&varying);
                let element = Type::int(8 * bytes as u16);
                let address = self.raw().emit(Op::Gep(element), Type::PTR, Flags::empty(), &[base, index]);
                self.learn(key, address)
            });
        }
        if offset.constant == 0 {
            return address;
        }
        let distance = self.bits(Type::I64, offset.constant.wrapping_mul(bytes as i64) as u64);
        self.raw().advance(address, distance)
    }

    pub fn load(&mut self, base: Value, offset: &Poly, element: Scalar, lanes: u32) -> Value {
        let bytes = element.bits() / 8;
        let address = self.address(base, offset, bytes as usize);
        self.raw().load(vector(element, lanes), address, Access::aligned(bytes))
    }

    pub fn store(&mut self, base: Value, offset: &Poly, value: Value) {
        let bytes = self.element(value).bits() / 8;
        let address = self.address(base, offset, bytes as usize);
        self.raw().store(value, address, Access::aligned(bytes));
    }

    /// Starts a region that runs if `condition` holds, or always.
    pub fn open(&mut self, condition: Option<Value>) -> Region {
        let [first, exit] = [(); 2].map(|()| self.body.add_block());
        match condition {
            Some(condition) => self.raw().branch(condition, first, exit),
            None => self.raw().jump(first),
        }
        let before = std::mem::replace(&mut self.block, first);
        Region { learnt: self.learnt.len(), before, first, exit, is_guarded: condition.is_some() }
    }

    /// For a region that is a loop: values that are `initial` in its first trip.
    pub fn carry(&mut self, region: &Region, initial: &[Value]) -> Vec<Value> {
        initial.iter().map(|&value| self.phi(&[(region.before, value)])).collect()
    }

    fn phi(&mut self, incoming: &[(Block, Value)]) -> Value {
        let mut ir = self.raw();
        let phi = ir.phi(ir.ty(incoming[0].1));
        incoming.iter().for_each(|&(from, value)| ir.add_incoming(phi, from, value));
        phi
    }

    /// Ends a region. Gives `last`, or `initial` if it was skipped.
    pub fn close(&mut self, region: Region, initial: &[Value], last: &[Value]) -> Vec<Value> {
        self.raw().jump(region.exit);
        self.leave(region, initial, last)
    }

    /// Ends a region that runs again while `again` holds, with `carried` at the values `last`.
    pub fn close_loop(
        &mut self,
        region: Region,
        again: Value,
        carried: &[Value],
        initial: &[Value],
        last: &[Value],
    ) -> Vec<Value> {
        let block = self.block;
        for (&phi, &value) in carried.iter().zip(last) {
            self.raw().add_incoming(phi, block, value);
        }
        self.raw().branch(again, region.first, region.exit);
        self.latches.extend(self.body[block].insts.last());
        self.leave(region, initial, last)
    }

    fn leave(&mut self, region: Region, initial: &[Value], last: &[Value]) -> Vec<Value> {
        for key in self.learnt.drain(region.learnt..) {
            self.known.remove(&key);
        }
        let end = std::mem::replace(&mut self.block, region.exit);
        let merge = |(&initial, &last): (&Value, &Value)| match region.is_guarded {
            true => self.phi(&[(region.before, initial), (end, last)]),
            false => last,
        };
        initial.iter().zip(last).map(merge).collect()
    }

    /// A counter's next value.
    pub fn step(&mut self, counter: Value, step: i64) -> Value {
        let step = self.bits(Type::I64, step as u64);
        self.raw().binary(BinaryOp::Add, Flags::NSW, counter, step)
    }

    pub fn is_less(&mut self, left: &Poly, right: &Poly) -> Value {
        let [left, right] = [left, right].map(|poly| self.integer(poly));
        self.compare(Op::ICmp(IntPredicate::Slt), left, right)
    }
}

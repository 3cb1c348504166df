//! Small phrases of IR that every emitter here writes: moves of lanes, counts, and forks of control.

use lanec_ir::{
    BinaryOp, Block, Builder, CastOp, Constant, Flags, Inst, IntPredicate, Intrinsic, Op, Scalar, Type, Value,
};
use smallvec::SmallVec;

pub type Values = SmallVec<[Value; 4]>;

/// So many values of a scalar or a vector type, side by side.
pub fn widened(ty: Type, count: u32) -> Type {
    Type::Vector(ty.element().expect("a scalar or a vector"), ty.lanes() * count)
}

pub trait Phrases {
    /// Copies of a scalar or of a whole vector, one after another.
    fn repeat(&mut self, value: Value, count: u32) -> Value;
    /// Each lane so many times over.
    fn stretch(&mut self, vector: Value, factor: u32) -> Value;
    fn slice(&mut self, vector: Value, first: u32, count: u32) -> Value;
    fn reverse(&mut self, vector: Value) -> Value;
    /// The vector of these scalars, or of the lanes of these vectors.
    fn assemble(&mut self, parts: &[Value]) -> Value;
    /// 0, `step`, twice that, and so on.
    fn ramp(&mut self, ty: Type, step: u64) -> Value;
    /// Truncates, or extends in the given way, unless the lanes have that width already.
    fn resize(&mut self, value: Value, bits: u32, extension: CastOp) -> Value;
    fn reinterpret(&mut self, value: Value, element: Scalar) -> Value;
    /// Of two conditions, each a scalar or a mask. The second may be poison where the first is off.
    fn both(&mut self, first: Option<Value>, second: Option<Value>) -> Option<Value>;
    fn either(&mut self, first: Value, second: Value) -> Value;
    fn not(&mut self, condition: Value) -> Value;
    /// Whether a scalar condition, or any lane of a mask, is on.
    fn any(&mut self, mask: Value) -> Value;
    fn plus(&mut self, number: Value, amount: i64) -> Value;
    fn at_least(&mut self, number: Value, bound: u32) -> Value;
    fn least(&mut self, first: Value, second: Value) -> Value;
    /// Goes on in a new block if the condition holds. Gives the block that leads to `otherwise` if it doesn't.
    fn require(&mut self, condition: Value, otherwise: Block) -> Block;
    /// Goes on in `block`, and gives a phi for each of the values that its predecessors bring.
    fn join(&mut self, block: Block, arrivals: &[(Block, Values)]) -> Values;
    /// Starts a loop's header, with phis that begin with these values.
    fn open_loop(&mut self, starts: &[Value]) -> (Block, Values);
    /// Ends a trip, and goes on after the loop.
    fn close_loop(&mut self, header: Block, phis: &[Value], nexts: &[Value], again: Value);
}

impl Phrases for Builder<'_> {
    fn repeat(&mut self, value: Value, count: u32) -> Value {
        let ty = self.ty(value);
        match self.body.constant(value) {
            Some(constant @ (Constant::Bits(_) | Constant::Undef | Constant::Poison)) => {
                self.body.add_constant(widened(ty, count), constant.clone())
            }
            _ if ty.is_vector() => self.permute(value, (0..ty.lanes() * count).map(|lane| (lane % ty.lanes()) as i32)),
            _ => self.splat(value, count),
        }
    }

    fn stretch(&mut self, vector: Value, factor: u32) -> Value {
        let lanes = self.ty(vector).lanes() * factor;
        match self.body[vector].clone() {
            _ if factor == 1 => vector,
            // A field of a record is spread over that record straight from where it is.
            Inst { op: Op::Shuffle(mask), args, .. } => {
                self.shuffle(args[0], args[1], (0..lanes).map(|lane| mask[(lane / factor) as usize]))
            }
            _ => self.permute(vector, (0..lanes).map(|lane| (lane / factor) as i32)),
        }
    }

    fn slice(&mut self, vector: Value, first: u32, count: u32) -> Value {
        if count == self.ty(vector).lanes() {
            vector
        } else {
            self.permute(vector, first as i32..(first + count) as i32)
        }
    }

    fn reverse(&mut self, vector: Value) -> Value {
        self.permute(vector, (0..self.ty(vector).lanes() as i32).rev())
    }

    fn assemble(&mut self, parts: &[Value]) -> Value {
        let ty = self.ty(parts[0]);
        if !ty.is_vector() {
            let empty = self.poison(widened(ty, parts.len() as u32));
            return (0..).zip(parts).fold(empty, |vector, (lane, &part)| self.insert(vector, part, lane));
        }
        if parts.len() == 1 {
            return parts[0];
        }
        let (low, high) = parts.split_at(parts.len().next_power_of_two() / 2);
        let low = self.assemble(low);
        let mut high = self.assemble(high);
        let [length, rest] = [low, high].map(|half| self.ty(half).lanes() as i32);
        if rest < length {
            high = self.permute(high, (0..length).map(|lane| if lane < rest { lane } else { -1 }));
        }
        self.shuffle(low, high, 0..length + rest)
    }

    fn ramp(&mut self, ty: Type, step: u64) -> Value {
        let kept = lanec_ir::bits::low_bits(crate::facts::lane_bits(ty));
        let lanes = (0..u64::from(ty.lanes())).map(|lane| Constant::Bits(lane.wrapping_mul(step) & kept));
        self.body.add_constant(ty, Constant::Members(lanes.collect()))
    }

    fn resize(&mut self, value: Value, bits: u32, extension: CastOp) -> Value {
        let ty = self.ty(value);
        let resized = ty.with_element(Scalar::Int(bits as u16));
        match crate::facts::lane_bits(ty).cmp(&bits) {
            std::cmp::Ordering::Less => self.cast(extension, value, resized),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.cast(CastOp::Trunc, value, resized),
        }
    }

    fn reinterpret(&mut self, value: Value, element: Scalar) -> Value {
        let ty = self.ty(value).with_element(element);
        if ty == self.ty(value) { value } else { self.cast(CastOp::Bitcast, value, ty) }
    }

    fn both(&mut self, first: Option<Value>, second: Option<Value>) -> Option<Value> {
        let (Some(first), Some(second)) = (first, second) else { return first.or(second) };
        let [first, second] = alike(self, [first, second]);
        let off = self.bits(self.ty(first), 0);
        Some(self.select(first, second, off))
    }

    fn either(&mut self, first: Value, second: Value) -> Value {
        let [first, second] = alike(self, [first, second]);
        self.binary(BinaryOp::Or, Flags::empty(), first, second)
    }

    fn not(&mut self, condition: Value) -> Value {
        let on = self.bits(self.ty(condition), 1);
        self.binary(BinaryOp::Xor, Flags::empty(), condition, on)
    }

    fn any(&mut self, mask: Value) -> Value {
        if self.ty(mask).is_vector() {
            self.intrinsic(Intrinsic::ReduceOr, Type::I1, Flags::empty(), &[mask])
        } else {
            mask
        }
    }

    fn plus(&mut self, number: Value, amount: i64) -> Value {
        let amount = self.bits(self.ty(number), amount as u64);
        self.binary(BinaryOp::Add, Flags::empty(), number, amount)
    }

    fn at_least(&mut self, number: Value, bound: u32) -> Value {
        let bound = self.bits(Type::I64, bound.into());
        self.icmp(IntPredicate::Uge, number, bound)
    }

    fn least(&mut self, first: Value, second: Value) -> Value {
        self.intrinsic(Intrinsic::UMin, Type::I64, Flags::empty(), &[first, second])
    }

    fn require(&mut self, condition: Value, otherwise: Block) -> Block {
        let next = self.body.add_block();
        self.branch(condition, next, otherwise);
        std::mem::replace(&mut self.block, next)
    }

    fn join(&mut self, block: Block, arrivals: &[(Block, Values)]) -> Values {
        self.block = block;
        let phi_for = |(index, &first): (usize, &Value)| {
            let phi = self.phi(self.ty(first));
            arrivals.iter().for_each(|(from, values)| self.add_incoming(phi, *from, values[index]));
            phi
        };
        arrivals[0].1.iter().enumerate().map(phi_for).collect()
    }

    fn open_loop(&mut self, starts: &[Value]) -> (Block, Values) {
        let header = self.body.add_block();
        self.jump(header);
        (header, self.join(header, &[(self.block, starts.into())]))
    }

    fn close_loop(&mut self, header: Block, phis: &[Value], nexts: &[Value], again: Value) {
        phis.iter().zip(nexts).for_each(|(&phi, &next)| self.add_incoming(phi, self.block, next));
        let after = self.body.add_block();
        self.branch(again, header, after);
        self.block = after;
    }
}

/// Makes a mask of a scalar condition, if the other is one.
fn alike(builder: &mut Builder, conditions: [Value; 2]) -> [Value; 2] {
    let mask = conditions.into_iter().map(|condition| builder.ty(condition)).find(|ty| ty.is_vector());
    conditions.map(|condition| match mask {
        Some(ty) if !builder.ty(condition).is_vector() => builder.repeat(condition, ty.lanes()),
        _ => condition,
    })
}

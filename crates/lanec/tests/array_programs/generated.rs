//! Generated programs against the plain evaluator. They work on small whole numbers, so every result is exact.

use crate::harness::{Case, encode};
use crate::tensor::{Random, Tensor};
use lanec::Compiler;
use lanec::graph::{Binary, DType, Extent, Mode, Node, Program, Reduction, Slice, Unary};

const MOST_ELEMENTS: usize = 6000;
/// Products of two such numbers, summed over the longest axis, are exact in an `f32`.
const LARGEST: f64 = 200.0;

#[derive(Clone)]
struct Value {
    node: Node,
    tensor: Tensor,
}

struct Generator {
    random: Random,
    case: Case,
    dtype: DType,
    /// The few sizes that the program's axes have, so that they often agree.
    sizes: Vec<Extent>,
    values: Vec<Value>,
    /// Each with its argument's number.
    inputs: Vec<(usize, Value)>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut case = Case::default();
        case.graph.set_mode(random.pick(&[Mode::Fused, Mode::Fused, Mode::Fused, Mode::Strict, Mode::Reordered]));
        let mut sizes = Vec::new();
        for choices in [&[0, 1, 5, 16, 33, 70, 131, 300][..], &[1, 2, 3, 3, 4, 4], &[2, 3, 5, 6, 8, 9, 17, 40]] {
            let size = random.pick(choices);
            let is_named = random.one_in(if sizes.is_empty() { 3 } else { 8 });
            sizes.push(if is_named { case.named(size) } else { size.into() });
        }
        let dtype = random.pick(&[DType::F32, DType::F32, DType::F64, DType::F64, DType::I32, DType::I64]);
        Self { random, case, dtype, sizes, values: Vec::new(), inputs: Vec::new() }
    }

    fn shape(&self, value: &Value) -> Vec<Extent> {
        self.case.graph.shape(value.node).to_vec()
    }

    fn numbers(&self, shape: &[Extent]) -> Vec<usize> {
        shape.iter().map(|size| self.case.value(size)).collect()
    }

    fn fits(&self, shape: &[Extent]) -> Option<()> {
        (self.numbers(shape).iter().product::<usize>() <= MOST_ELEMENTS).then_some(())
    }

    /// An input, perhaps of another type, or a constant with many zeros and ones.
    fn fresh(&mut self, shape: &[Extent]) -> Value {
        let sizes = self.numbers(shape);
        if self.random.one_in(5) && shape.iter().all(|size| size.fixed().is_some()) {
            let tensor = Tensor::new(&sizes, |_| self.random.pick(&[0.0, 0.0, 0.0, 0.0, 1.0, -2.0, 3.0]));
            let bytes: Vec<_> = tensor.data.iter().flat_map(|&number| encode(self.dtype, number)).collect();
            return Value { node: self.case.graph.constant(self.dtype, &sizes, &bytes).unwrap(), tensor };
        }
        let others = [DType::Bool, DType::I8, DType::U8, DType::I16, DType::F32, DType::F64];
        let dtype = if self.random.one_in(5) { self.random.pick(&others) } else { self.dtype };
        let (least, count) = if dtype.is_signed() { (-3.0, 7) } else { (0.0, 2) };
        let tensor = Tensor::new(&sizes, |_| least + self.random.below(count) as f64);
        let layout = self.case.layout(&mut self.random, shape);
        let number = self.case.graph.interface().arguments.len();
        let node = self.case.input(dtype, shape, layout, &tensor);
        if dtype == self.dtype {
            self.inputs.push((number, Value { node, tensor: tensor.clone() }));
        }
        Value { node: self.case.graph.cast(node, self.dtype), tensor }
    }

    fn any(&mut self) -> Value {
        if !self.values.is_empty() && !self.random.one_in(10) {
            let back = if self.random.one_in(3) { self.random.below(self.values.len()) } else { 0 };
            return self.values[self.values.len() - 1 - back].clone();
        }
        loop {
            let mut shape = vec![self.sizes[0].clone(); usize::from(!self.random.one_in(4))];
            shape.extend((0..self.random.pick(&[0, 1, 1, 2, 2, 2, 3])).map(|_| self.random.pick(&self.sizes[1..])));
            if self.fits(&shape).is_some() {
                return self.fresh(&shape);
            }
        }
    }

    /// A value of this shape, an earlier one if possible.
    fn with_shape(&mut self, shape: &[Extent]) -> Value {
        let known: Vec<_> = self.values.iter().filter(|value| self.shape(value) == shape).cloned().collect();
        if known.is_empty() || self.random.one_in(3) { self.fresh(shape) } else { self.random.pick(&known) }
    }

    fn broadcasting_to(&mut self, shape: &[Extent]) -> Value {
        let mut shape = shape.to_vec();
        if self.random.one_in(2) {
            shape.drain(..self.random.below(shape.len() + 1));
            shape.iter_mut().filter(|_| self.random.one_in(3)).for_each(|size| *size = Extent::ONE);
        }
        self.with_shape(&shape)
    }

    fn made(&self, node: Node, element: impl FnMut(&[usize]) -> f64) -> Option<Value> {
        self.fits(self.case.graph.shape(node))?;
        Some(Value { node, tensor: Tensor::new(&self.numbers(self.case.graph.shape(node)), element) })
    }

    fn axis(&mut self, value: &Value) -> Option<usize> {
        let rank = value.tensor.shape.len();
        (rank > 0).then(|| if self.random.one_in(2) { rank - 1 } else { self.random.below(rank) })
    }

    fn step(&mut self) -> Option<Value> {
        let x = self.any();
        match self.random.below(20) {
            0..5 => self.arithmetic(&x),
            5..8 => self.product(&x),
            8..11 => self.reduce(&x),
            11 => self.scan(&x),
            12 => self.permute(&x),
            13..15 => self.slice(&x),
            15 => self.reshape(&x),
            16 => self.join(&x),
            17 => self.gather(&x),
            18 => self.repeat(&x),
            _ => self.positions(&x),
        }
    }

    fn arithmetic(&mut self, x: &Value) -> Option<Value> {
        let y = self.broadcasting_to(&self.shape(x));
        type Plain = fn(f64, f64) -> f64;
        let choices: [(Binary, Plain); 6] = [
            (Binary::Add, |x, y| x + y),
            (Binary::Subtract, |x, y| x - y),
            (Binary::Multiply, |x, y| x * y),
            (Binary::Maximum, f64::max),
            (Binary::Minimum, f64::min),
            (Binary::Less, |x, y| if x < y { -x } else { y.abs() }),
        ];
        let (operation, plain) = self.random.pick(&choices);
        let graph = &mut self.case.graph;
        let mut node = graph.binary(operation, x.node, y.node).unwrap();
        if operation == Binary::Less {
            let [negated, size] =
                [(Unary::Negate, x), (Unary::Abs, &y)].map(|(op, of)| graph.unary(op, of.node).unwrap());
            node = graph.select(node, negated, size).unwrap();
        }
        self.made(node, |index| plain(x.tensor.at(index), y.tensor.at(index)))
    }

    fn product(&mut self, x: &Value) -> Option<Value> {
        let own = self.shape(x);
        let [batch @ .., rows, columns] = &own[..] else { return None };
        let batch = if self.random.one_in(2) { batch } else { &[] };
        let side = self.random.pick(&self.sizes);
        let is_left = self.random.one_in(2);
        let shape = [batch, &if is_left { [columns.clone(), side] } else { [side, rows.clone()] }].concat();
        self.fits(&shape)?;
        let other = self.with_shape(&shape);
        let (a, b) = if is_left { (x, &other) } else { (&other, x) };
        let node = self.case.graph.matmul(a.node, b.node).unwrap();
        let rank = own.len();
        let depth = a.tensor.shape[a.tensor.shape.len() - 1];
        self.made(node, |index| {
            let (mut left, mut right) = (index.to_vec(), index.to_vec());
            let term = |k| {
                (left[rank - 1], right[rank - 2]) = (k, k);
                a.tensor.at(&left) * b.tensor.at(&right)
            };
            (0..depth).map(term).sum()
        })
    }

    fn reduce(&mut self, x: &Value) -> Option<Value> {
        let first = self.axis(x)?;
        let mut axes = vec![first];
        axes.extend(self.axis(x).filter(|&second| second != first && self.random.one_in(2)));
        let is_empty = axes.iter().any(|&axis| x.tensor.shape[axis] == 0);
        let reduction = if is_empty {
            Reduction::Sum
        } else {
            self.random.pick(&[Reduction::Sum, Reduction::Sum, Reduction::Min, Reduction::Max])
        };
        let plain = |line: Vec<f64>| match reduction {
            Reduction::Min => line.into_iter().fold(f64::MAX, f64::min),
            Reduction::Max => line.into_iter().fold(f64::MIN, f64::max),
            _ => line.into_iter().sum(),
        };
        if reduction != Reduction::Sum && self.random.one_in(3) {
            let node = self.case.graph.arg_reduce(reduction, x.node, &[first], true).unwrap();
            let node = self.case.graph.cast(node, self.dtype);
            return self.made(node, |index| {
                let line = x.tensor.line(index, first);
                let best = plain(line.clone());
                line.iter().position(|&element| element == best).unwrap() as f64
            });
        }
        let mut tensor = x.tensor.clone();
        for &axis in &axes {
            let mut shape = tensor.shape.clone();
            shape[axis] = 1;
            tensor = Tensor::new(&shape, |index| plain(tensor.line(index, axis)));
        }
        let node = self.case.graph.reduce(reduction, x.node, &axes, self.random.one_in(2)).unwrap();
        let mut elements = tensor.data.into_iter();
        self.made(node, |_| elements.next().unwrap())
    }

    fn scan(&mut self, x: &Value) -> Option<Value> {
        let axis = self.axis(x)?;
        let node = self.case.graph.scan(Reduction::Sum, x.node, axis).unwrap();
        self.made(node, |index| x.tensor.line(index, axis)[..=index[axis]].iter().sum())
    }

    fn permute(&mut self, x: &Value) -> Option<Value> {
        let order = self.random.order(x.tensor.shape.len());
        let node = self.case.graph.permute(x.node, &order).unwrap();
        self.made(node, |index| {
            let mut old = index.to_vec();
            order.iter().zip(index).for_each(|(&axis, &position)| old[axis] = position);
            x.tensor.at(&old)
        })
    }

    /// Takes a slice, or replaces it.
    fn slice(&mut self, x: &Value) -> Option<Value> {
        let axis = self.axis(x)?;
        let mut slices: Vec<_> = self.shape(x).iter().map(Slice::all).collect();
        let size = slices[axis].len.clone();
        let dropped = self.random.below(x.tensor.shape[axis].min(2) + 1) as i64;
        slices[axis] = match (self.random.below(4), size.fixed()) {
            (0, _) => Slice { start: &size + -1, len: &size + -dropped, step: -1 },
            (1, Some(size)) => {
                Slice { start: Extent::new(dropped), len: Extent::new((size - dropped + 1) / 2), step: 2 }
            }
            (2, _) if dropped > 0 => Slice { start: Extent::new(dropped - 1), len: Extent::ONE, step: 1 },
            _ => Slice { start: Extent::new(dropped), len: &size + -dropped, step: 1 },
        };
        let Slice { start, len, step } = &slices[axis];
        let start = start.evaluate(&self.case.given).unwrap();
        let positions: Vec<_> =
            (0..self.case.value(len) as i64).map(|number| (start + number * step) as usize).collect();
        let moved = |index: &[usize], position: usize| [&index[..axis], &[position], &index[axis + 1..]].concat();
        let part = self.case.graph.slice(x.node, &slices).unwrap();
        if self.random.one_in(2) {
            return self.made(part, |index| x.tensor.at(&moved(index, positions[index[axis]])));
        }
        let shape = self.case.graph.shape(part).to_vec();
        let new = self.broadcasting_to(&shape);
        let node = self.case.graph.assign(x.node, &slices, new.node).unwrap();
        self.made(node, |index| match positions.iter().position(|&position| position == index[axis]) {
            Some(number) => new.tensor.at(&moved(index, number)),
            None => x.tensor.at(index),
        })
    }

    fn reshape(&mut self, x: &Value) -> Option<Value> {
        let axis = self.axis(x)?.checked_sub(1)?;
        let mut shape = self.shape(x);
        if self.random.one_in(2) {
            shape.swap(axis, axis + 1);
        } else {
            shape[axis] = &shape.remove(axis + 1) * &shape[axis];
        }
        let node = self.case.graph.reshape(x.node, &shape).unwrap();
        let mut elements = x.tensor.data.iter();
        self.made(node, |_| *elements.next().unwrap())
    }

    fn join(&mut self, x: &Value) -> Option<Value> {
        let axis = self.axis(x)?;
        let y = self.with_shape(&self.shape(x));
        if self.random.one_in(2) {
            let node = self.case.graph.stack(&[x.node, y.node], axis + 1).unwrap();
            return self.made(node, |index| {
                [x, &y][index[axis + 1]].tensor.at(&[&index[..=axis], &index[axis + 2..]].concat())
            });
        }
        let node = self.case.graph.concatenate(&[x.node, y.node], axis).unwrap();
        self.made(node, |index| [x, &y].map(|part| part.tensor.line(index, axis)).concat()[index[axis]])
    }

    fn gather(&mut self, x: &Value) -> Option<Value> {
        let axis = self.axis(x).filter(|&axis| x.tensor.shape[axis] > 0)?;
        let size = x.tensor.shape[axis];
        let is_along = self.random.one_in(2);
        let mut shape = if is_along { self.shape(x) } else { vec![Extent::ONE] };
        shape[if is_along { axis } else { 0 }] = self.random.pick(&self.sizes);
        self.fits(&shape)?;
        let chosen = Tensor::new(&self.numbers(&shape), |_| self.random.below(2 * size) as f64 - size as f64);
        let layout = self.case.layout(&mut self.random, &shape);
        let indices = self.case.input(DType::I32, &shape, layout, &chosen);
        let graph = &mut self.case.graph;
        let node = if is_along { graph.take_along(x.node, indices, axis) } else { graph.take(x.node, indices, axis) };
        self.made(node.unwrap(), |index| {
            let position = chosen.at(if is_along { index } else { &index[axis..=axis] });
            x.tensor.line(index, axis)[(position + size as f64) as usize % size]
        })
    }

    /// Two arrays that trade places on each trip.
    fn repeat(&mut self, x: &Value) -> Option<Value> {
        let y = self.with_shape(&self.shape(x));
        let trips = self.random.below(4);
        let graph = &mut self.case.graph;
        let count = graph.literal(DType::I64, trips as u64);
        let (trip, state) = graph.begin_repeat(count, &[x.node, y.node]).unwrap();
        let trip = graph.cast(trip, self.dtype);
        let sum = graph.binary(Binary::Subtract, state[0], state[1]).unwrap();
        let sum = graph.binary(Binary::Add, sum, trip).unwrap();
        let last = graph.end_repeat(&[state[1], sum]).unwrap();
        self.made(last[1], |index| {
            (0..trips).fold((x.tensor.at(index), y.tensor.at(index)), |(x, y), trip| (y, x - y + trip as f64)).1
        })
    }

    fn positions(&mut self, x: &Value) -> Option<Value> {
        let axis = self.axis(x)?;
        let mut shape = self.shape(x).split_off(axis);
        shape[1..].fill(Extent::ONE);
        let graph = &mut self.case.graph;
        let positions = graph.arange(&shape[0]).and_then(|line| graph.reshape(line, &shape)).unwrap();
        let positions = graph.cast(positions, self.dtype);
        let node = graph.binary(Binary::Subtract, x.node, positions).unwrap();
        self.made(node, |index| x.tensor.at(index) - index[axis] as f64)
    }

    fn clamped(&mut self, value: Value) -> Value {
        if value.tensor.largest() <= LARGEST {
            return value;
        }
        let graph = &mut self.case.graph;
        let [low, high] = [-9.0, 9.0].map(|bound| graph.literal(self.dtype, self.dtype.bits_of(bound)));
        let node = graph.binary(Binary::Maximum, value.node, low).and_then(|x| graph.binary(Binary::Minimum, x, high));
        self.made(node.unwrap(), |index| value.tensor.at(index).clamp(-9.0, 9.0)).unwrap()
    }
}

fn check(seed: u64, compiler: &Compiler) {
    let mut generator = Generator::new(seed);
    let steps = 1 + generator.random.below(8);
    while generator.values.len() < steps {
        if let Some(value) = generator.step() {
            let value = generator.clamped(value);
            generator.values.push(value);
        }
    }
    let mut expected = Vec::new();
    for (number, value) in generator.values.clone().into_iter().enumerate() {
        let shape = generator.shape(&value);
        if number + 1 < steps && !generator.random.one_in(4) {
            continue;
        }
        let updated = generator.inputs.iter().position(|(_, input)| generator.shape(input) == shape);
        if let Some(updated) = updated.filter(|_| generator.random.one_in(2)) {
            let (argument, input) = generator.inputs.swap_remove(updated);
            generator.case.graph.update(input.node, value.node).unwrap();
            expected.push((argument, value.tensor));
        } else {
            expected.push((generator.case.graph.interface().arguments.len(), value.tensor));
            let layout = generator.case.layout(&mut generator.random, &shape);
            generator.case.output(value.node, layout);
        }
    }
    let results = generator.case.run(compiler).unwrap();
    for (argument, tensor) in expected {
        let wrong = results[argument].data.iter().zip(&tensor.data).position(|(found, wanted)| found != wanted);
        let plan = || Program::explain(compiler, &generator.case.graph).unwrap();
        assert!(wrong.is_none(), "element {wrong:?} of argument {argument} is wrong:\n{}", plan());
    }
}

/// `LANEC_ARRAY_SEEDS=FIRST..END` runs others.
#[test]
fn generated_programs_match_the_plain_evaluator() {
    let seeds = std::env::var("LANEC_ARRAY_SEEDS").unwrap_or("0..120".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let fails = |&seed: &u64| {
        let compiler = if seed % 4 == 0 { Compiler::new().features("-avx512f") } else { Compiler::new() };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(seed, &compiler))).is_err()
    };
    let failed: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

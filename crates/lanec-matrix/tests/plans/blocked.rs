//! Blocked products, run by the interpreter in buffers with no byte to spare, against plain loops.

use crate::{count, targets};
use fastrand::Rng;
use lanec_interp::{Lane, Machine, Options};
use lanec_ir::{Block, Builder, Flags, Module, Scalar, Type, Value};
use lanec_matrix::{Extent, Factor, Gemm, emit_gemm};
use lanec_target::{Target, Tuning};

const I8: Scalar = Scalar::Int(8);
const I16: Scalar = Scalar::Int(16);
const I32: Scalar = Scalar::Int(32);

/// A matrix in a buffer of its own.
#[derive(Debug)]
struct Stored {
    element: Scalar,
    is_signed: bool,
    steps: [i64; 2],
    /// Where its first element is.
    start: i64,
    length: usize,
}

impl Stored {
    fn new(random: &mut Rng, element: Scalar, [rows, columns]: [i64; 2], is_column_major: bool) -> Self {
        let gap = random.i64(0..3);
        let steps = match if is_column_major { 0 } else { random.u32(0..10) } {
            0..4 => [1, rows + gap],
            4..8 => [columns + gap, 1],
            8 => [-2, 2 * rows + gap],
            _ => [[0, 1], [1, 0], [1, -rows]][random.usize(0..3)],
        };
        let reaches = [steps[0] * (rows - 1).max(0), steps[1] * (columns - 1).max(0)];
        let start = -reaches.iter().map(|&reach| reach.min(0)).sum::<i64>();
        let length = if rows * columns == 0 { 0 } else { 1 + reaches[0].abs() + reaches[1].abs() };
        Self { element, is_signed: random.bool(), steps, start, length: length as usize }
    }

    fn index(&self, row: i64, column: i64) -> usize {
        (self.start + row * self.steps[0] + column * self.steps[1]) as usize
    }

    /// Integers take any value, their extremes often. Floats that may be reordered are small and whole.
    fn draw(&self, random: &mut Rng, is_strict: bool) -> u64 {
        let float = if is_strict { random.f64() - 0.5 } else { random.i8(-4..=4).into() };
        let bits = match self.element {
            Scalar::Float => (float as f32).to_bits().into(),
            Scalar::Double => float.to_bits(),
            Scalar::Half => [0, 0x3c00, 0xc000, 0x4200][random.usize(0..4)],
            Scalar::BFloat => ((float as f32).to_bits() >> 16).into(),
            _ => [random.u64(..), u64::MAX, 1 << (self.element.bits() - 1)][random.usize(0..3)],
        };
        bits & (u64::MAX >> (64 - self.element.bits()))
    }

    /// As the bits of a sum.
    fn extended(&self, bits: u64, sum: Scalar) -> u64 {
        let unused = 64 - self.element.bits();
        match self.element {
            element if element == sum => bits,
            Scalar::Half if bits == 0 => 0,
            Scalar::Half => (bits >> 15 << 31) | (((bits & 0x7fff) << 13) + (112 << 23)),
            Scalar::BFloat => bits << 16,
            _ if self.is_signed => ((bits << unused) as i64 >> unused) as u64,
            _ => bits,
        }
    }
}

/// `sum + left * right`, rounded twice.
fn add_product(element: Scalar, sum: Option<u64>, left: u64, right: u64) -> u64 {
    let float = |bits: u64| f32::from_bits(bits as u32);
    match element {
        Scalar::Float => (sum.map_or(-0.0, float) + float(left) * float(right)).to_bits().into(),
        Scalar::Double => (sum.map_or(-0.0, f64::from_bits) + f64::from_bits(left) * f64::from_bits(right)).to_bits(),
        _ => sum.unwrap_or(0).wrapping_add(left.wrapping_mul(right)) & (u64::MAX >> (64 - element.bits())),
    }
}

#[derive(Debug)]
struct Product {
    sizes: [i64; 3],
    flags: Flags,
    matrices: [Stored; 3],
    /// Alpha and beta.
    scales: [Option<u64>; 2],
    /// A bit for each number that comes with the call.
    given: u32,
}

impl Product {
    fn new(random: &mut Rng) -> Self {
        let plain = |element| [element; 3];
        let elements = match random.u32(0..12) {
            0..4 => plain(Scalar::Float),
            4 | 5 => plain(Scalar::Double),
            6 => plain([I8, I16, I32, Scalar::Int(64)][random.usize(0..4)]),
            7..10 => [I8, I8, I32],
            10 => [[I8, I16, I32][random.usize(0..3)], I16, I32],
            _ => [Scalar::Half, [Scalar::BFloat, Scalar::Float][random.usize(0..2)], Scalar::Float],
        };
        let mut size = |most: i64| match random.u32(0..30) {
            0 => 0,
            1..5 => 1,
            5..14 => random.i64(1..12),
            _ => random.i64(1..most),
        };
        let sizes @ [rows, columns, depth] = [size(110), size(24), size(150)];
        let matrices = [
            Stored::new(random, elements[0], [rows, depth], false),
            Stored::new(random, elements[1], [depth, columns], false),
            Stored::new(random, elements[2], [rows, columns], true),
        ];
        let flags = if random.u32(0..3) == 0 { Flags::empty() } else { Flags::REASSOC | Flags::CONTRACT };
        let scales = [(); 2].map(|()| random.bool().then(|| matrices[2].draw(random, false)));
        Self { sizes, flags, matrices, scales, given: [0, u32::MAX, 7, random.u32(..)][random.usize(0..4)] }
    }

    fn element(&self) -> Scalar {
        self.matrices[2].element
    }

    /// The arguments that follow the three addresses.
    fn numbers(&self) -> Vec<u64> {
        let [a, b, c] = &self.matrices;
        let extents = [&self.sizes[..], &a.steps, &b.steps, &c.steps[1..]].concat();
        extents.into_iter().map(|number| number as u64).chain(self.scales.map(|scale| scale.unwrap_or(0))).collect()
    }

    fn module(&self, target: &Target) -> Module {
        let scalar = match self.element() {
            Scalar::Float => "float".to_owned(),
            Scalar::Double => "double".to_owned(),
            integer => format!("i{}", integer.bits()),
        };
        let text = format!("define void @gemm(ptr, ptr, ptr, {}{scalar}, {scalar}) {{ ret void }}", "i64, ".repeat(8));
        let mut module = lanec_ir::parse(&text).unwrap();
        let body = module.functions[0].body.as_mut().unwrap();
        body[Block::new(0)].insts.clear();
        let mut ir = Builder::new(body, Block::new(0));
        let numbers = self.numbers();
        let given = |index: usize| (self.given >> index & 1 == 1).then(|| Value::new(3 + index));
        let extent = |index: usize| given(index).map_or(Extent::Fixed(numbers[index] as i64), Extent::Given);
        let factor = |index: usize| Factor {
            address: Value::new(index),
            element: self.matrices[index].element,
            is_signed: self.matrices[index].is_signed,
            row_step: extent(3 + 2 * index),
            column_step: extent(4 + 2 * index),
        };
        let [alpha, beta] = [0, 1].map(|index| {
            let bits = self.scales[index]?;
            Some(given(8 + index).unwrap_or_else(|| ir.bits(Type::Scalar(self.element()), bits)))
        });
        let gemm = Gemm {
            element: self.element(),
            flags: self.flags,
            rows: extent(0),
            columns: extent(1),
            depth: extent(2),
            a: factor(0),
            b: factor(1),
            c: Value::new(2),
            c_column_step: extent(7),
            alpha,
            beta,
        };
        emit_gemm(&mut ir, target, &gemm);
        ir.ret(None);
        module
    }

    fn expected(&self, [a, b, c]: &[Vec<u64>; 3]) -> Vec<u64> {
        let [rows, columns, depth] = self.sizes;
        let [left, right, result] = &self.matrices;
        let element = self.element();
        let mut expected = c.clone();
        for (row, column) in (0..columns).flat_map(|column| (0..rows).map(move |row| (row, column))) {
            let mut sum = None;
            for term in (0..depth).filter(|_| self.scales[0] != Some(0)) {
                let factors = (a[left.index(row, term)], b[right.index(term, column)]);
                sum = Some(add_product(
                    element,
                    sum,
                    left.extended(factors.0, element),
                    right.extended(factors.1, element),
                ));
            }
            if let Some(alpha) = self.scales[0] {
                sum = sum.map(|sum| add_product(element, None, sum, alpha));
            }
            if let Some(beta) = self.scales[1].filter(|&beta| beta != 0) {
                sum = Some(add_product(element, sum, c[result.index(row, column)], beta));
            }
            expected[result.index(row, column)] = sum.unwrap_or(0);
        }
        expected
    }

    fn check(&self, target: &Target, random: &mut Rng) -> Result<(), Box<dyn std::error::Error>> {
        let module = self.module(target);
        lanec_ir::verify(&module)?;
        let element = self.element();
        let is_strict = self.flags.is_empty();
        let mut contents = self
            .matrices
            .each_ref()
            .map(|matrix| (0..matrix.length).map(|_| matrix.draw(random, is_strict)).collect::<Vec<_>>());
        if element.is_float() && self.scales[1].is_none_or(|beta| beta == 0) {
            // A NaN, which would show if C were read.
            contents[2].fill(u64::MAX >> (65 - element.bits()));
        }
        let mut machine = Machine::new(&module, Options::default())?;
        let mut addresses = Vec::new();
        for (matrix, elements) in self.matrices.iter().zip(&contents) {
            let size = matrix.element.bits() as usize / 8;
            let bytes: Vec<u8> = elements.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
            addresses.push(machine.allocate("matrix", &bytes)? + matrix.start as u64 * size as u64);
        }
        let arguments: Vec<_> =
            addresses.iter().copied().chain(self.numbers()).map(|bits| vec![Lane::exact(bits)]).collect();
        machine.call("gemm", &arguments)?;
        // Another order of sums may give the other zero.
        let minus_zero = 1 << (element.bits() - 1);
        let settled = |bits: u64| if element.is_float() && !is_strict && bits == minus_zero { 0 } else { bits };
        for (index, expected) in (0..).zip(self.expected(&contents)) {
            let actual = machine.read(addresses[2] + index * u64::from(element.bits() / 8), Type::Scalar(element))?[0];
            if actual.is_poison() || settled(actual.bits) != settled(expected) {
                return Err(format!("element {index} is {actual:x?}, not {expected:x}").into());
            }
        }
        Ok(())
    }
}

#[test]
fn blocked_products_agree_with_plain_loops() {
    let targets = targets();
    for seed in 0..count(100) {
        let mut random = Rng::with_seed(seed);
        let (name, target) = targets[seed as usize % targets.len()];
        // With such caches, small matrices already take several blocks.
        let tuning = Tuning { l1_data_kib: 1, l2_kib: 2, l3_kib: 1, ..target.tuning };
        let product = Product::new(&mut random);
        if let Err(error) = product.check(&Target { tuning, ..target }, &mut random) {
            panic!("seed {seed} on {name}: {error}\n{product:?}");
        }
    }
}

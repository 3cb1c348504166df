//! Lays tensors out in memory, runs a graph on them, and reads them back.

#![allow(unsafe_code)]

use crate::tensor::{Random, Tensor, indices};
use lanec::Compiler;
use lanec::graph::{DType, Extent, Failure, Graph, Layout, Node, Program, Role};

/// Fills what lies between and around the elements. As a float it is a NaN.
const FILLER: u8 = 0xff;
const MARGIN: usize = 32;

pub fn encode(dtype: DType, number: f64) -> Vec<u8> {
    dtype.bits_of(number).to_le_bytes()[..dtype.bytes()].to_vec()
}

fn decode(dtype: DType, bytes: &[u8]) -> f64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    let bits = u64::from_le_bytes(word);
    let spare = 64 - 8 * dtype.bytes();
    match dtype {
        DType::F32 => f32::from_bits(bits as u32).into(),
        DType::F64 => f64::from_bits(bits),
        _ if dtype.is_signed() => ((bits << spare) as i64 >> spare) as f64,
        _ => bits as f64,
    }
}

/// A graph, and the data of one call.
#[derive(Default)]
pub struct Case {
    pub graph: Graph,
    pub given: Vec<i64>,
    /// By argument, for inputs.
    contents: Vec<Option<Tensor>>,
}

impl Case {
    /// A size that comes with the call. Equal sizes get one name.
    pub fn named(&mut self, size: usize) -> Extent {
        let extent = self.graph.size(&format!("n{size}"));
        self.given.resize(self.graph.interface().given.len(), size as i64);
        extent
    }

    pub fn value(&self, extent: &Extent) -> usize {
        extent.evaluate(&self.given).unwrap() as usize
    }

    /// Often dense; otherwise with its axes in any order, with gaps, backwards, or with strides given in the call.
    pub fn layout(&mut self, random: &mut Random, shape: &[Extent]) -> Layout {
        match random.below(8) {
            0..5 => return Layout::RowMajor,
            5 => return Layout::ColumnMajor,
            _ => {}
        }
        let mut strides = vec![Extent::ZERO; shape.len()];
        let mut span = random.pick(&[1, 1, 1, 2, 3]);
        for axis in random.order(shape.len()) {
            let stride = if random.one_in(4) { -span } else { span };
            strides[axis] = if random.one_in(4) { self.graph.stride() } else { Extent::new(stride) };
            self.given.resize(self.graph.interface().given.len(), stride);
            span = span * self.value(&shape[axis]).max(1) as i64 + random.pick(&[0, 0, 1, 5]);
        }
        Layout::Strides(strides)
    }

    pub fn input(&mut self, dtype: DType, shape: &[Extent], layout: Layout, contents: &Tensor) -> Node {
        self.contents.push(Some(contents.clone()));
        self.graph.input(dtype, shape, layout).unwrap()
    }

    pub fn output(&mut self, node: Node, layout: Layout) {
        self.contents.push(None);
        self.graph.output(node, layout).unwrap();
    }

    /// Every argument after the call. Nothing else may have changed.
    pub fn run(&self, compiler: &Compiler) -> Result<Vec<Tensor>, Box<Failure>> {
        let program = Program::new(compiler, &self.graph).unwrap();
        let mut buffers = Vec::new();
        for (argument, contents) in program.interface().arguments.iter().zip(&self.contents) {
            let shape: Vec<_> = argument.shape.iter().map(|size| self.value(size)).collect();
            let strides: Vec<_> = argument.strides.iter().map(|stride| stride.evaluate(&self.given).unwrap()).collect();
            let offset = |index: Vec<usize>| index.iter().zip(&strides).map(|(&at, stride)| at as i64 * stride).sum();
            let offsets: Vec<i64> = indices(&shape).map(offset).collect();
            let first = MARGIN + offsets.iter().min().map_or(0, |least| -least) as usize;
            let size = argument.dtype.bytes();
            let places: Vec<_> = offsets.iter().map(|offset| (first as i64 + offset) as usize * size).collect();
            let mut bytes = vec![FILLER; places.iter().max().unwrap_or(&(first * size)) + MARGIN * size];
            for (&place, &number) in places.iter().zip(contents.iter().flat_map(|tensor| &tensor.data)) {
                bytes[place..place + size].copy_from_slice(&encode(argument.dtype, number));
            }
            buffers.push((bytes, first * size, places, shape));
        }
        let addresses: Vec<_> =
            buffers.iter_mut().map(|(bytes, first, ..)| bytes.as_mut_ptr().wrapping_add(*first)).collect();
        // SAFETY: each argument has a buffer of its own, which holds all its elements. The allocator aligns it.
        unsafe { program.call(&addresses, &self.given)? };

        let mut results = Vec::new();
        for ((mut bytes, _, places, shape), number) in buffers.into_iter().zip(0..) {
            let argument = &program.interface().arguments[number];
            let take = |place: usize| {
                let element = &mut bytes[place..place + argument.dtype.bytes()];
                let number = decode(argument.dtype, element);
                element.fill(FILLER);
                number
            };
            let tensor = Tensor { shape, data: places.into_iter().map(take).collect() };
            assert!(bytes.iter().all(|&byte| byte == FILLER), "argument {number} is written between its elements");
            if let (Role::Input, Some(before)) = (argument.role, &self.contents[number]) {
                let is_same = |(&old, new): (&f64, &f64)| encode(argument.dtype, old) == encode(argument.dtype, *new);
                assert!(before.data.iter().zip(&tensor.data).all(is_same), "input {number} has changed");
            }
            results.push(tensor);
        }
        Ok(results)
    }
}

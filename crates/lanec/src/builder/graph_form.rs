//! A kernel's values, as nodes of the array layer's graph. A matrix has two axes, and a scalar none.

use super::node::{Built, Elementwise, Form, Outcome, Shape};
use lanec_array::{DType, Extent, Graph, Mode, Node, Reduction, Slice};
use std::panic::Location;

/// The kernel so far.
#[derive(Default)]
pub struct GraphForm {
    pub graph: Graph,
    /// The places in the user's code that the graph's origins stand for.
    pub origins: Vec<&'static Location<'static>>,
    /// What each `Size` stands for.
    pub sizes: Vec<Extent>,
}

impl Built {
    pub fn node(self) -> Node {
        Node(self.id)
    }
}

impl Shape {
    /// Of a scalar or a matrix.
    pub fn extents(self) -> Vec<Extent> {
        if let Self::Matrix(rows, columns) = self { vec![rows.into(), columns.into()] } else { Vec::new() }
    }
}

impl GraphForm {
    pub fn set_origin(&mut self, at: &'static Location<'static>) {
        self.graph.set_origin(self.origins.len() as u32);
        self.origins.push(at);
    }

    /// From elements in row-major order.
    pub fn constant_array(&mut self, dtype: DType, shape: &[usize], bits: impl Iterator<Item = u64>) -> Outcome<Node> {
        let bytes: Vec<_> = bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(dtype.bytes())).collect();
        self.graph.constant(dtype, shape, &bytes)
    }
}

/// The slice that has these positions, or of which they repeat the one.
fn as_slice(positions: impl ExactSizeIterator<Item = usize>) -> Option<Slice> {
    let positions: Vec<_> = positions.map(|position| position as i64).collect();
    let step = positions.get(1).map_or(0, |second| second - positions[0]);
    let len = if step == 0 { 1 } else { positions.len() };
    let slice = Slice { start: Extent::new(positions[0]), len: len.into(), step: if step == 0 { 1 } else { step } };
    positions.windows(2).all(|pair| pair[1] - pair[0] == step).then_some(slice)
}

impl Form for GraphForm {
    fn set_mode(&mut self, mode: Mode) {
        self.graph.set_mode(mode);
    }

    fn literal(&mut self, dtype: DType, bits: u64) -> u32 {
        self.graph.literal(dtype, bits).0
    }

    fn constant(&mut self, dtype: DType, shape: Shape, bits: &[u64]) -> Outcome<u32> {
        let (rows, columns) = shape.size();
        let transposed = self.constant_array(dtype, &[columns, rows], bits.iter().copied())?;
        Ok(self.graph.transpose(transposed)?.0)
    }

    fn elementwise(&mut self, operation: Elementwise, args: &[Built], shape: Shape, dtype: DType) -> Outcome<u32> {
        let arg = |number: usize| args[number].node();
        let node = match operation {
            Elementwise::Unary(unary) => self.graph.unary(unary, arg(0))?,
            Elementwise::Binary(binary) => self.graph.binary(binary, arg(0), arg(1))?,
            Elementwise::Select => self.graph.select(arg(0), arg(1), arg(2))?,
            Elementwise::Cast => self.graph.cast(arg(0), dtype),
            Elementwise::Fill => self.graph.broadcast_to(arg(0), &shape.extents())?,
        };
        Ok(node.0)
    }

    fn multiply(&mut self, left: Built, right: Built, _: Shape) -> Outcome<u32> {
        Ok(self.graph.matmul(left.node(), right.node())?.0)
    }

    fn transpose(&mut self, matrix: Built) -> Outcome<u32> {
        Ok(self.graph.transpose(matrix.node())?.0)
    }

    fn shuffle(&mut self, matrix: Built, shape: Shape, sources: &[(usize, usize)]) -> Outcome<u32> {
        let (rows, columns) = shape.size();
        let is_grid = (0..sources.len()).all(|at| sources[at] == (sources[at % rows].0, sources[at - at % rows].1));
        let down = as_slice(sources[..rows].iter().map(|source| source.0));
        let along = as_slice(sources.iter().step_by(rows).map(|source| source.1));
        if let (true, Some(down), Some(along)) = (is_grid, down, along) {
            let block = self.graph.slice(matrix.node(), &[down, along])?;
            return Ok(self.graph.broadcast_to(block, &shape.extents())?.0);
        }
        let positions = sources.iter().map(|(row, column)| (column * matrix.shape.size().0 + row) as u64);
        let positions = self.constant_array(DType::I64, &[columns, rows], positions)?;
        let by_columns = self.graph.transpose(matrix.node())?;
        let elements = self.graph.reshape(by_columns, &[matrix.shape.len().into()])?;
        let taken = self.graph.take(elements, positions, 0)?;
        Ok(self.graph.transpose(taken)?.0)
    }

    fn broadcast(&mut self, matrix: Built, shape: Shape) -> Outcome<u32> {
        Ok(self.graph.broadcast_to(matrix.node(), &shape.extents())?.0)
    }

    fn beside(&mut self, left: Built, right: Built, _: Shape) -> Outcome<u32> {
        Ok(self.graph.concatenate(&[left.node(), right.node()], 1)?.0)
    }

    fn get(&mut self, matrix: Built, row: usize, column: usize) -> Outcome<u32> {
        let slices = [row, column].map(|start| Slice { start: start.into(), len: Extent::ONE, step: 1 });
        let element = self.graph.slice(matrix.node(), &slices)?;
        Ok(self.graph.reshape(element, &[])?.0)
    }

    fn sum(&mut self, matrix: Built) -> Outcome<u32> {
        // So that the written order is column after column.
        let by_columns = self.graph.transpose(matrix.node())?;
        Ok(self.graph.reduce(Reduction::Sum, by_columns, &[0, 1], false)?.0)
    }

    fn begin_repeat(&mut self, count: Built, first: &[Built]) -> Outcome<Vec<u32>> {
        let first: Vec<_> = first.iter().map(|part| part.node()).collect();
        let (trip, state) = self.graph.begin_repeat(count.node(), &first)?;
        Ok([trip].iter().chain(&state).map(|node| node.0).collect())
    }

    fn end_repeat(&mut self, next: &[Built]) -> Outcome<Vec<u32>> {
        let next: Vec<_> = next.iter().map(|part| part.node()).collect();
        Ok(self.graph.end_repeat(&next)?.iter().map(|node| node.0).collect())
    }

    fn is_in_scope(&self, id: u32) -> bool {
        self.graph.is_in_scope(Node(id))
    }
}

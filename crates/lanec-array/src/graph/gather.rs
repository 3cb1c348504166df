//! Elements chosen by arrays of indices.

use super::views::own_axes;
use super::{Binary, Graph, Node, Operation, Outcome, element_bits};
use crate::{DType, Extent, FailureKind, Poly};

impl Graph {
    /// NumPy's `take`: the axes of `indices` stand in place of `axis`. A negative index counts from the end.
    pub fn take(&mut self, node: Node, indices: Node, axis: usize) -> Outcome {
        self.check_axis(node, axis)?;
        let indices = self.checked_indices(indices, node, axis)?;
        let own = self.shape(node).to_vec();
        let added = self.rank(indices);
        let shape = [&own[..axis], self.shape(indices), &own[axis + 1..]].concat();
        self.check_shape(&shape)?;
        let indices = self.view(indices, &shape, (axis..axis + added).map(Poly::axis).collect());
        let mut index: Vec<_> = (0..axis).chain(axis + added..shape.len()).map(Poly::axis).collect();
        index.insert(axis, Poly::axis(shape.len()));
        Ok(self.gather(node, axis, index, indices))
    }

    /// NumPy's `take_along_axis`: both have one rank, and broadcast along all other axes.
    pub fn take_along(&mut self, node: Node, indices: Node, axis: usize) -> Outcome {
        self.check_axis(node, axis)?;
        if self.rank(indices) != self.rank(node) {
            return Err(format!("{} can't index along an axis of {}", self.describe(indices), self.describe(node)));
        }
        let indices = self.checked_indices(indices, node, axis)?;
        let mut others = self.shape(node).to_vec();
        others[axis] = Poly::ONE;
        let shape = self.common_shape(&[&others, self.shape(indices)])?;
        let indices = self.broadcast_to(indices, &shape)?;
        let mut index = own_axes(shape.len());
        for (position, _) in index.iter_mut().zip(&others).filter(|(_, size)| size.is(1)) {
            *position = Poly::ZERO;
        }
        index[axis] = Poly::axis(shape.len());
        Ok(self.gather(node, axis, index, indices))
    }

    /// `index` views the node with the shape of `indices`, and then the axis that they choose along.
    fn gather(&mut self, node: Node, axis: usize, index: Vec<Poly>, indices: Node) -> Node {
        let shape = self.shape(indices).to_vec();
        let source = self.view(node, &[&shape[..], &self.shape(node)[axis..=axis]].concat(), index);
        self.add(Operation::Gather, &[source, indices], self.dtype(node), &shape)
    }

    /// The indices as `i64` positions inside the axis. One that is outside fails the call, and reads the first.
    fn checked_indices(&mut self, indices: Node, node: Node, axis: usize) -> Outcome {
        if !self.dtype(indices).is_integer() {
            return Err(format!("indices must be integers, not {}", self.dtype(indices)));
        }
        let size = self.shape(node)[axis].clone();
        if let Some(known) = self.constant_indices(indices, &size)? {
            return Ok(known);
        }
        let count = Poly::product(self.shape(indices));
        if !count.is(0) {
            self.require(&size + -1, |graph| format!("axis {axis} of {} has nothing to take", graph.describe(node)))?;
        }
        let size = self.size_value(&size);
        let mut position = self.cast(indices, DType::I64);
        let zero = self.like(position, 0.0);
        if self.dtype(indices).is_signed() {
            let is_negative = self.binary(Binary::Less, position, zero)?;
            let from_end = self.binary(Binary::Add, position, size)?;
            position = self.select(is_negative, from_end, position)?;
        }
        let [unsigned, size] = [position, size].map(|number| self.cast(number, DType::U64));
        let is_outside = self.binary(Binary::GreaterEqual, unsigned, size)?;
        self.fail_where(is_outside, FailureKind::IndexOutOfBounds);
        self.select(is_outside, zero, position)
    }

    /// Constant indices into a fixed axis are checked now.
    fn constant_indices(&mut self, indices: Node, size: &Extent) -> Outcome<Option<Node>> {
        let data = self.nodes[indices.index()].clone();
        let (&Operation::Constant(number), Some(size)) = (&data.operation, size.fixed()) else { return Ok(None) };
        let bytes = self.constants[number].clone();
        let mut positions = Vec::new();
        for element in 0..bytes.len() / data.dtype.bytes() {
            let index = data.dtype.number_of(element_bits(data.dtype, &bytes, element)) as i64;
            if !(-size..size).contains(&index) {
                return Err(format!("the index {index} is out of bounds for an axis of size {size}"));
            }
            positions.extend(index.rem_euclid(size).to_ne_bytes());
        }
        let shape: Vec<_> = data.shape.iter().map(|size| size.constant as usize).collect();
        self.constant(DType::I64, &shape, &positions).map(Some)
    }
}

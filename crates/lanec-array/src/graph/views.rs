//! Operations that move elements and compute nothing.

use super::{Graph, Node, Operation, Outcome};
use crate::poly::row_major;
use crate::{Extent, Poly};

/// An array that is joined to others is first made whole if it has more parts than this.
const MAX_NESTED_PARTS: usize = 8;

/// The positions `start`, `start + step` and so on, `len` of them. All must be inside their axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice {
    pub start: Extent,
    pub len: Extent,
    pub step: i64,
}

impl Slice {
    /// The whole of an axis of this size.
    pub fn all(size: &Extent) -> Self {
        Self { start: Poly::ZERO, len: size.clone(), step: 1 }
    }
}

pub(super) fn own_axes(rank: usize) -> Vec<Poly> {
    (0..rank).map(Poly::axis).collect()
}

impl Graph {
    /// `index` gives the position along each of the source's axes, in terms of the new ones.
    pub(super) fn view(&mut self, source: Node, shape: &[Extent], index: Vec<Poly>) -> Node {
        let data = self.nodes[source.index()].clone();
        if data.shape == shape && index == own_axes(shape.len()) {
            return source;
        }
        match &data.operation {
            Operation::Literal(_) => self.add(data.operation.clone(), &[], data.dtype, shape),
            Operation::Index(value) => self.add(Operation::Index(value.at(&index)), &[], data.dtype, shape),
            Operation::View(inner) => self.view(data.args[0], shape, inner.iter().map(|at| at.at(&index)).collect()),
            _ => self.add(Operation::View(index), &[source], data.dtype, shape),
        }
    }

    pub fn broadcast_to(&mut self, node: Node, shape: &[Extent]) -> Outcome {
        let own = self.shape(node);
        if own == shape {
            return Ok(node);
        }
        let added = shape.len().checked_sub(own.len());
        let fits = |&added: &usize| own.iter().zip(&shape[added..]).all(|(own, new)| own == new || own.is(1));
        let Some(added) = added.filter(fits) else {
            return Err(format!("can't broadcast {} to {}", self.describe(node), self.interface.spell_shape(shape)));
        };
        let position = |(axis, own): (usize, &Extent)| if own.is(1) { Poly::ZERO } else { Poly::axis(added + axis) };
        let index = own.iter().enumerate().map(position).collect();
        self.check_shape(shape)?;
        Ok(self.view(node, shape, index))
    }

    /// The shape that these broadcast to.
    pub fn common_shape(&self, shapes: &[&[Extent]]) -> Outcome<Vec<Extent>> {
        let mut common = vec![Poly::ONE; shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
        for shape in shapes {
            for (common, own) in common.iter_mut().rev().zip(shape.iter().rev()) {
                if common.is(1) {
                    common.clone_from(own);
                } else if common != own && !own.is(1) {
                    let shapes: Vec<_> = shapes.iter().map(|shape| self.interface.spell_shape(shape)).collect();
                    return Err(format!("the shapes {} don't broadcast together", shapes.join(" and ")));
                }
            }
        }
        Ok(common)
    }

    pub(super) fn alike<const N: usize>(&mut self, mut nodes: [Node; N]) -> Outcome<[Node; N]> {
        let shape = self.common_shape(&nodes.map(|node| self.shape(node)))?;
        for node in &mut nodes {
            *node = self.broadcast_to(*node, &shape)?;
        }
        Ok(nodes)
    }

    /// The result's axis `i` is the node's axis `order[i]`.
    pub fn permute(&mut self, node: Node, order: &[usize]) -> Outcome {
        let rank = self.rank(node);
        let index: Option<Vec<_>> = (0..rank).map(|old| order.iter().position(|&x| x == old).map(Poly::axis)).collect();
        let Some(index) = index.filter(|_| order.len() == rank) else {
            return Err(format!("{order:?} isn't an order of the axes of {}", self.describe(node)));
        };
        let shape: Vec<_> = order.iter().map(|&old| self.shape(node)[old].clone()).collect();
        Ok(self.view(node, &shape, index))
    }

    /// Exchanges the last two axes.
    pub fn transpose(&mut self, node: Node) -> Outcome {
        let mut order: Vec<_> = (0..self.rank(node)).collect();
        let [.., rows, columns] = &mut order[..] else {
            return Err(format!("{} has no two axes to exchange", self.describe(node)));
        };
        std::mem::swap(rows, columns);
        self.permute(node, &order)
    }

    /// With a slice for each axis.
    pub fn slice(&mut self, node: Node, slices: &[Slice]) -> Outcome {
        let (shape, index) = self.region(node, slices)?;
        Ok(self.view(node, &shape, index))
    }

    /// The array with the slices replaced by `value`, which is broadcast to them.
    pub fn assign(&mut self, node: Node, slices: &[Slice], value: Node) -> Outcome {
        let dtype = self.common_dtype(&[node, value])?;
        let (region, index) = self.region(node, slices)?;
        let value = self.broadcast_to(value, &region)?;
        let data = self.nodes[node.index()].clone();
        if region == data.shape && index == own_axes(region.len()) {
            return Ok(value);
        }
        // Joining the list makes a run of assignments fill one array.
        let (mut parts, mut places) = match &data.operation {
            Operation::Assemble(places) if places.len() < 256 => (data.args.clone(), places.clone()),
            _ => (vec![node], vec![own_axes(region.len())]),
        };
        parts.push(value);
        places.push(index);
        Ok(self.add(Operation::Assemble(places), &parts, dtype, &data.shape))
    }

    fn region(&mut self, node: Node, slices: &[Slice]) -> Outcome<(Vec<Extent>, Vec<Poly>)> {
        if slices.len() != self.rank(node) {
            return Err(format!("{} needs a slice for each axis, not {}", self.describe(node), slices.len()));
        }
        let mut index = Vec::new();
        for (axis, Slice { start, len, step }) in slices.iter().enumerate() {
            if *step == 0 {
                return Err("a slice's step can't be 0".into());
            }
            let last = start + &(&(len + -1) * *step);
            let (low, high) = if *step > 0 { (start, &last) } else { (&last, start) };
            let room = &(&self.shape(node)[axis] + -1) - high;
            for not_negative in [len.clone(), low.clone(), room].into_iter().filter(|_| !len.is(0)) {
                self.require(not_negative, |graph| {
                    let [first, last] = [start, &last].map(|position| graph.interface.spell(position));
                    format!("axis {axis} of {} has no positions from {first} to {last}", graph.describe(node))
                })?;
            }
            index.push(if len.is(1) { start.clone() } else { start + &(&Poly::axis(axis) * *step) });
        }
        Ok((slices.iter().map(|slice| slice.len.clone()).collect(), index))
    }

    /// The same elements in row-major order. It also adds and removes axes of size 1.
    pub fn reshape(&mut self, node: Node, shape: &[Extent]) -> Outcome {
        self.check_shape(shape)?;
        let data = self.nodes[node.index()].clone();
        let count = Poly::product(shape);
        if Poly::product(&data.shape) != count {
            return Err(format!("can't reshape {} to {}", self.describe(node), self.interface.spell_shape(shape)));
        }
        match data.operation {
            Operation::Literal(bits) => return Ok(self.add(Operation::Literal(bits), &[], data.dtype, shape)),
            _ if count.is(0) => return Ok(self.add(Operation::Literal(0), &[], data.dtype, shape)),
            _ if data.shape == shape => return Ok(node),
            _ => {}
        }
        let (squeezed, old) = self.squeezed(node);

        // Where the sizes so far have one product on both sides, a run of old axes becomes a run of new ones.
        let (mut runs, mut merged, mut index) = (Vec::new(), Vec::new(), Vec::new());
        let (mut old_start, mut new_start) = (0, 0);
        for old_end in 1..=old.len() {
            let size = Poly::product(&old[old_start..old_end]);
            let ends_here = |&new_end: &usize| Poly::product(&shape[new_start..new_end]) == size;
            let Some(new_end) = (new_start..=shape.len()).find(ends_here) else { continue };
            let run = &shape[new_start..new_end];
            let axes =
                (new_start..).zip(run).map(|(axis, size)| if size.is(1) { Poly::ZERO } else { Poly::axis(axis) });
            index.push(Poly::dot(&axes.collect::<Vec<_>>(), &row_major(run)));
            runs.push(old_end - old_start);
            merged.push(size);
            (old_start, new_start) = (old_end, new_end);
        }
        let is_merged = runs.len() < old.len();
        let source =
            if is_merged { self.add(Operation::Merge(runs), &[squeezed], data.dtype, &merged) } else { squeezed };
        Ok(self.view(source, shape, index))
    }

    /// Without its axes of size 1.
    fn squeezed(&mut self, node: Node) -> (Node, Vec<Extent>) {
        let (mut shape, mut index) = (Vec::new(), Vec::new());
        for size in self.shape(node) {
            index.push(if size.is(1) { Poly::ZERO } else { Poly::axis(shape.len()) });
            shape.extend((!size.is(1)).then(|| size.clone()));
        }
        (self.view(node, &shape, index), shape)
    }

    /// With a new axis of size 1 at this place.
    pub fn insert_axis(&mut self, node: Node, axis: usize) -> Outcome {
        let mut shape = self.shape(node).to_vec();
        if axis > shape.len() {
            return Err(format!("{} has no place for an axis {axis}", self.describe(node)));
        }
        let index = (0..shape.len()).map(|old| Poly::axis(old + usize::from(old >= axis))).collect();
        shape.insert(axis, Poly::ONE);
        self.check_shape(&shape)?;
        Ok(self.view(node, &shape, index))
    }

    /// The diagonal of the last two axes, which must have one size, as one last axis.
    pub fn diagonal(&mut self, node: Node) -> Outcome {
        let (batch, size) = self.square_matrices(node, "take the diagonal of")?;
        let mut index = own_axes(batch.len() + 1);
        index.push(Poly::axis(batch.len()));
        Ok(self.view(node, &[batch, vec![size]].concat(), index))
    }

    pub fn concatenate(&mut self, parts: &[Node], axis: usize) -> Outcome {
        let &first = parts.first().ok_or("there are no arrays to join")?;
        let dtype = self.common_dtype(parts)?;
        self.check_axis(first, axis)?;
        let mut shape = self.shape(first).to_vec();
        shape[axis] = Poly::ZERO;
        let mut pieces = Vec::new();
        let mut places = Vec::new();
        for &part in parts {
            let own = self.shape(part);
            if own.len() != shape.len() || (0..own.len()).any(|other| other != axis && own[other] != shape[other]) {
                return Err(format!(
                    "can't join {} and {} along axis {axis}",
                    self.describe(first),
                    self.describe(part)
                ));
            }
            let mut place = own_axes(own.len());
            place[axis] = &place[axis] + &shape[axis];
            let data = self.data(part);
            match &data.operation {
                // Its own parts go straight to their places, as when an array is padded on several axes.
                Operation::Assemble(inner) if (2..=MAX_NESTED_PARTS).contains(&inner.len()) => {
                    pieces.extend(&data.args);
                    places.extend(inner.iter().map(|inner| place.iter().map(|position| position.at(inner)).collect()));
                }
                _ => {
                    pieces.push(part);
                    places.push(place);
                }
            }
            shape[axis] = &shape[axis] + &own[axis];
        }
        self.check_shape(&shape)?;
        Ok(if parts.len() == 1 { first } else { self.add(Operation::Assemble(places), &pieces, dtype, &shape) })
    }

    /// Joins arrays of one shape along a new axis.
    pub fn stack(&mut self, parts: &[Node], axis: usize) -> Outcome {
        let parts: Outcome<Vec<_>> = parts.iter().map(|&part| self.insert_axis(part, axis)).collect();
        self.concatenate(&parts?, axis)
    }

    /// The same value, computed once and kept in memory.
    pub(super) fn stored(&mut self, node: Node) -> Node {
        let data = self.nodes[node.index()].clone();
        match data.operation {
            Operation::View(ref index) => {
                let source = self.stored(data.args[0]);
                self.view(source, &data.shape, index.clone())
            }
            Operation::Map(..) | Operation::Reduce(..) => {
                self.add(Operation::Assemble(vec![own_axes(data.shape.len())]), &[node], data.dtype, &data.shape)
            }
            _ => node,
        }
    }
}

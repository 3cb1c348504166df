//! The end of every kernel: element-wise work on each finished register, and its store.

use super::indexable;
use crate::data::{Backing, Cell, Held, Matrix, Offset, Reader, scatter};
use crate::emitter::Emitter;
use crate::plan::Arithmetic;
use lanec_ir::{BinaryOp, Flags, Op, Scalar, Type, Value};
use smallvec::SmallVec;

/// Element-wise operations on what a kernel makes and on other matrices of its shape.
#[derive(Default)]
pub struct Formula {
    pub leaves: Vec<Matrix>,
    /// The last one gives the result. With none, the result is the kernel's.
    pub operations: Vec<Operation>,
}

impl Formula {
    /// How many of its widest element a register holds.
    pub fn lanes(&self, out: &Emitter) -> u32 {
        let results = self.operations.iter().map(|operation| operation.element);
        let elements = self.leaves.iter().map(|leaf| leaf.element).chain(results);
        elements.map(|element| out.lanes(element)).min().unwrap_or(u32::MAX)
    }

    /// Whether it first adds a leaf to a product, whose sums are allowed to start from that leaf instead.
    pub fn has_addend(&self, product: Arithmetic) -> bool {
        let Some((first, rest)) = self.operations.split_first() else { return false };
        let own = Arithmetic::new(first.element, first.flags);
        let is_free = own.may_reorder && product.may_reorder && (own.may_fuse || !product.may_fuse);
        let is_shared = rest.iter().flat_map(|later| &later.operands).any(|operand| matches!(operand, Operand::Kernel));
        first.added_leaf().is_some() && is_free && !is_shared
    }

    /// Removes the addition that [`Formula::has_addend`] found, and gives its leaf.
    pub fn take_addend(&mut self) -> Matrix {
        let leaf = self.operations.remove(0).added_leaf().expect("the addition of a leaf");
        for operand in self.operations.iter_mut().flat_map(|later| &mut later.operands) {
            if let Operand::Operation(index) = *operand {
                *operand = index.checked_sub(1).map_or(Operand::Kernel, Operand::Operation);
            }
        }
        self.leaves[leaf].clone()
    }
}

pub struct Operation {
    pub op: Op,
    pub element: Scalar,
    pub flags: Flags,
    pub operands: SmallVec<[Operand; 3]>,
}

impl Operation {
    fn added_leaf(&self) -> Option<usize> {
        match self.operands[..] {
            _ if !matches!(self.op, Op::Binary(BinaryOp::FAdd | BinaryOp::Add)) => None,
            [Operand::Kernel, Operand::Leaf(leaf)] | [Operand::Leaf(leaf), Operand::Kernel] => Some(leaf),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    Kernel,
    Leaf(usize),
    Operation(usize),
    /// A scalar, as it is.
    Fixed(Value),
}

pub struct Output {
    pub shape: (u32, u32),
    pub formula: Formula,
    /// In memory. With none, the registers are kept in `held`, and the kernel must have no loop around them.
    pub destination: Option<Matrix>,
    pub held: Vec<(Cell, Value)>,
    /// See [`crate::plan::Storing`].
    pub in_pieces: bool,
}

impl Output {
    pub fn plain(shape: (u32, u32), destination: Option<Matrix>) -> Self {
        Self { shape, formula: Formula::default(), destination, held: Vec::new(), in_pieces: false }
    }

    pub fn matrices(&mut self) -> impl Iterator<Item = &mut Matrix> {
        self.formula.leaves.iter_mut().chain(&mut self.destination)
    }

    /// Moves to the stack the leaves that a loop could not index.
    pub fn prepare_for_loops(&mut self, out: &mut Emitter) {
        debug_assert!(self.destination.is_some());
        for leaf in &mut self.formula.leaves {
            *leaf = indexable(out, leaf);
        }
    }

    /// Finishes some cells, placed from `corner`, each with the kernel's vector if it has one. All loads come before
    /// all stores, so cells that share rows may update a matrix in place, and no load waits for a masked store beside
    /// it.
    pub fn put(&mut self, out: &mut Emitter, corner: [Offset; 2], cells: &[(Cell, Option<Value>)]) {
        if !self.in_pieces {
            return self.finish(out, corner, cells);
        }
        // Columns share no piece, and one at a time they need few registers.
        for column in cells.chunk_by(|a, b| a.0.column == b.0.column) {
            let pieces = self.pieces(out, column);
            self.finish(out, corner, &pieces);
        }
    }

    fn finish(&mut self, out: &mut Emitter, corner: [Offset; 2], cells: &[(Cell, Option<Value>)]) {
        let origin = corner.map(|offset| Offset { fixed: 0, ..offset });
        let placed = |cell: Cell| cell.moved(corner[0].fixed, corner[1].fixed);
        let leaves: SmallVec<[Matrix; 2]> =
            self.formula.leaves.iter().map(|leaf| leaf.part(out, origin, self.shape)).collect();
        let results: SmallVec<[Value; 8]> =
            cells.iter().map(|&(cell, made)| self.evaluate(out, &leaves, placed(cell), made)).collect();
        let finished = cells.iter().map(|&(cell, _)| placed(cell)).zip(results);
        match &self.destination {
            Some(destination) => {
                let destination = destination.part(out, origin, self.shape);
                finished.for_each(|(cell, vector)| scatter(out, &destination, cell, vector));
            }
            None => self.held.extend(finished),
        }
    }

    /// Cuts a tile's cells into runs whose lengths are powers of two, with each element in just one of them.
    fn pieces(&self, out: &mut Emitter, cells: &[(Cell, Option<Value>)]) -> Vec<(Cell, Option<Value>)> {
        let is_dense = self.formula.leaves.iter().chain(&self.destination).all(Matrix::is_dense);
        let (mut pieces, mut before) = (Vec::with_capacity(2 * cells.len()), None::<Cell>);
        for &(cell, vector) in cells {
            // In a dense matrix, a run may go on into the next column.
            let is_one_run = is_dense && cell.rows == self.shape.0 && !cell.in_halves;
            let (length, columns) = if is_one_run { (cell.lanes(), 1) } else { (cell.rows, cell.columns) };
            let above = before.replace(cell).filter(|above| above.column == cell.column);
            for column in 0..columns {
                let mut row = above.map_or(0, |above| (above.row + above.rows).saturating_sub(cell.row));
                while row < length {
                    let rows = 1 << (length - row).ilog2();
                    let lane =
                        if cell.in_halves && row > 0 { row + cell.lanes() - length } else { column * length + row };
                    let piece = Cell::strip(cell.row + row, rows, cell.column + column);
                    pieces.push((piece, vector.map(|vector| out.slice(vector, lane, rows))));
                    row += rows;
                }
            }
        }
        pieces
    }

    /// Works on exactly the cell's lanes, since a padding lane could trap in a division.
    fn evaluate(&self, out: &mut Emitter, leaves: &[Matrix], cell: Cell, made: Option<Value>) -> Value {
        let lanes = cell.lanes();
        let made = made.map(|vector| out.slice(vector, 0, lanes));
        let mut read: SmallVec<[Option<Value>; 4]> = smallvec::smallvec![None; leaves.len()];
        let mut leaf = |out: &mut Emitter, index: usize| {
            *read[index].get_or_insert_with(|| Reader::exact(&leaves[index]).cell(out, cell, lanes))
        };
        let mut results: SmallVec<[Value; 8]> = SmallVec::new();
        for operation in &self.formula.operations {
            let operand = |operand: &Operand| match *operand {
                Operand::Kernel => made.expect("a kernel's vector"),
                Operand::Leaf(index) => leaf(out, index),
                Operand::Operation(index) => results[index],
                Operand::Fixed(scalar) => scalar,
            };
            let args: SmallVec<[Value; 4]> = operation.operands.iter().map(operand).collect();
            let ty = Type::Vector(operation.element, lanes);
            results.push(out.ir.emit(operation.op.clone(), ty, operation.flags, &args));
        }
        results.pop().or(made).expect("an operation or a kernel")
    }

    /// The finished result of an output with no destination.
    pub fn into_held(self, element: Scalar) -> Matrix {
        let (rows, columns) = self.shape;
        let mut table = vec![(self.held[0].1, 0); (rows * columns) as usize];
        // An element that two registers have is taken from the first, where a reader's cells begin too.
        for &(cell, vector) in self.held.iter().rev() {
            for (lane, (row, column)) in cell.positions().into_iter().enumerate().rev() {
                table[(column * rows + row) as usize] = (vector, lane as u32);
            }
        }
        let cells = self.held.into_boxed_slice();
        Matrix::dense(
            Backing::Registers(std::rc::Rc::new(Held { lanes: table.into(), cells, rows })),
            element,
            rows,
            columns,
        )
    }
}

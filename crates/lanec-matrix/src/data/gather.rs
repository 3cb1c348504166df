//! Brings any elements of a matrix into one vector, and puts a vector's lanes back. No access reaches past the
//! matrix or into the gaps between its columns.

use super::{Backing, Cell, Extent, Matrix, stored_element};
use crate::emitter::Emitter;
use lanec_ir::{Access, CastOp, Type, Value};
use smallvec::SmallVec;

type Slot = (u32, i64);
type Lanes = SmallVec<[(Value, u32); 16]>;

/// Reads one matrix in straight-line code, and loads nothing twice.
pub struct Reader<'a> {
    matrix: &'a Matrix,
    /// A load may take in neighbours that are not asked for. It would wait for recent stores, so not of those.
    may_widen: bool,
    loaded: SmallVec<[(Slot, u32, Value); 8]>,
}

impl<'a> Reader<'a> {
    pub fn exact(matrix: &'a Matrix) -> Self {
        Self { matrix, may_widen: false, loaded: SmallVec::new() }
    }

    pub fn widening(matrix: &'a Matrix) -> Self {
        let is_solid = matrix.is_dense() || matrix.transposed().is_dense();
        Self { may_widen: is_solid && matrix.location.is_some(), ..Self::exact(matrix) }
    }

    pub fn cell(&mut self, out: &mut Emitter, cell: Cell, width: u32) -> Value {
        let matrix = self.matrix;
        let is_one_run = cell.columns == 1 && !cell.in_halves && matrix.has_contiguous_columns();
        if is_one_run && matrix.is_in_memory() && cell.rows == width {
            return self.load(out, matrix.slot((cell.row, cell.column)), width);
        }
        if let Backing::Registers(held) = &matrix.backing
            && matrix.steps == [Extent::Fixed(1), Extent::Fixed(held.rows.into())]
        {
            let wanted = cell.moved(matrix.start as u32 % held.rows, matrix.start as u32 / held.rows);
            if let Some(&(_, vector)) = held.cells.iter().find(|(cell, _)| *cell == wanted) {
                return out.slice(vector, 0, width);
            }
        }
        self.gather(out, &cell.positions(), width)
    }

    /// A vector of `width` lanes that begins with the elements at these rows and columns.
    pub fn gather(&mut self, out: &mut Emitter, positions: &[(u32, u32)], width: u32) -> Value {
        let matrix = self.matrix;
        let index = |&position| matrix.slot(position).1;
        let lanes: Lanes = match &matrix.backing {
            Backing::Splat(scalar) => return out.splat(*scalar, width),
            Backing::Flat(vector) => positions.iter().map(|position| (*vector, index(position) as u32)).collect(),
            Backing::Registers(held) => positions.iter().map(|position| held.lanes[index(position) as usize]).collect(),
            Backing::Memory(_) => {
                let slots: SmallVec<[Slot; 16]> = positions.iter().map(|&position| matrix.slot(position)).collect();
                self.load_windows(out, &slots).unwrap_or_else(|| self.load_runs(out, &slots))
            }
        };
        combine(out, &lanes, width)
    }

    /// One element in every lane.
    pub fn broadcast(&mut self, out: &mut Emitter, position: (u32, u32), width: u32) -> Value {
        let matrix = self.matrix;
        let slot = matrix.slot(position);
        let (vector, lane) = match &matrix.backing {
            Backing::Splat(scalar) => return out.splat(*scalar, width),
            Backing::Flat(vector) => (*vector, slot.1 as u32),
            Backing::Registers(held) => held.lanes[slot.1 as usize],
            Backing::Memory(_) if out.target.multiplies_by_lane() => self.load_neighbours(out, position),
            Backing::Memory(_) => {
                let scalar = load(out, matrix, slot, Type::Scalar(matrix.element));
                return out.splat(scalar, width);
            }
        };
        out.permute(vector, (0..width).map(|_| lane as i32))
    }

    /// NEON multiplies by any lane of a register, so one load serves several broadcasts.
    fn load_neighbours(&mut self, out: &mut Emitter, (row, column): (u32, u32)) -> (Value, u32) {
        let matrix = self.matrix;
        let is_down = matrix.rows > 1 && matrix.has_contiguous_columns();
        let (at, extent) = match is_down {
            true => (row, matrix.rows),
            false if matrix.has_contiguous_rows() => (column, matrix.columns),
            false => (0, 1),
        };
        let length = out.lanes(matrix.element).min(1 << extent.ilog2());
        let lane = at - (at / length * length).min(extent - length);
        let first = if is_down { (row - lane, column) } else { (row, column - lane) };
        (self.load(out, matrix.slot(first), length), lane)
    }

    /// Scattered elements that lie close together come from whole registers of the matrix.
    fn load_windows(&mut self, out: &mut Emitter, slots: &[Slot]) -> Option<Lanes> {
        let matrix = self.matrix;
        let mut firsts: SmallVec<[Slot; 16]> = runs(slots).map(|run| run[0]).collect();
        firsts.dedup();
        if !self.may_widen || firsts.len() <= 2 {
            return None;
        }
        let length = i64::from(out.lanes(matrix.element).min(matrix.count()));
        let last_window = matrix.start + i64::from(matrix.count()) - length;
        let (lowest, highest) = (slots.iter().min()?.1, slots.iter().max()?.1);
        let aligned = |slot: i64| (slot - (slot - matrix.start) % length).min(last_window);
        let (low, high) = (aligned(lowest), aligned(highest));
        let windows = if highest < low + length {
            [low; 2]
        } else if out.target.permutes_two_registers() && high <= low + length {
            [low, high]
        } else if highest < lowest + length {
            [lowest.min(last_window); 2]
        } else {
            return None;
        };
        let lane = |&(_, slot): &Slot| {
            let window = windows[usize::from(slot >= windows[0] + length)];
            (self.load(out, (0, window), length as u32), (slot - window) as u32)
        };
        Some(slots.iter().map(lane).collect())
    }

    fn load_runs(&mut self, out: &mut Emitter, slots: &[Slot]) -> Lanes {
        let end = self.matrix.start.wrapping_add(self.matrix.count().into());
        let mut lanes = Lanes::new();
        for run in runs(slots) {
            let (length, rounded) = (run.len() as u32, run.len().next_power_of_two() as u32);
            let fits = self.may_widen && run[0].1 + i64::from(rounded) <= end;
            let vector = self.load(out, run[0], if fits { rounded } else { length });
            lanes.extend((0..length).map(|lane| (vector, lane)));
        }
        lanes
    }

    fn load(&mut self, out: &mut Emitter, slot: Slot, lanes: u32) -> Value {
        let recent = self.loaded.iter().rev().take(64);
        if let Some(known) = recent.into_iter().find(|known| (known.0, known.1) == (slot, lanes)) {
            return known.2;
        }
        let vector = load(out, self.matrix, slot, Type::Vector(self.matrix.element, lanes));
        self.loaded.push((slot, lanes, vector));
        vector
    }
}

fn runs(slots: &[Slot]) -> impl Iterator<Item = &[Slot]> {
    slots.chunk_by(|a, b| a.0 == b.0 && a.1.wrapping_add(1) == b.1)
}

fn access(matrix: &Matrix) -> Access {
    Access { align: Some(1), volatile: matrix.volatile }
}

fn load(out: &mut Emitter, matrix: &Matrix, slot: Slot, ty: Type) -> Value {
    let address = matrix.address(out, slot);
    let stored = ty.with_element(stored_element(matrix.element));
    let value = out.ir.load(stored, address, access(matrix));
    if stored == ty { value } else { out.ir.cast(CastOp::Trunc, value, ty) }
}

fn store(out: &mut Emitter, matrix: &Matrix, slot: Slot, value: Value) {
    let address = matrix.address(out, slot);
    let stored = out.ir.ty(value).with_element(stored_element(matrix.element));
    let value = if stored == out.ir.ty(value) { value } else { out.ir.cast(CastOp::ZExt, value, stored) };
    out.ir.store(value, address, access(matrix));
}

/// Stores a cell's vector in a matrix in memory.
pub fn scatter(out: &mut Emitter, matrix: &Matrix, cell: Cell, vector: Value) {
    if cell.columns == 1 && !cell.in_halves && matrix.has_contiguous_columns() {
        return store(out, matrix, matrix.slot((cell.row, cell.column)), vector);
    }
    let slots: SmallVec<[Slot; 16]> = cell.positions().iter().map(|&position| matrix.slot(position)).collect();
    let mut first = 0;
    for run in runs(&slots) {
        let lanes = out.slice(vector, first, run.len() as u32);
        store(out, matrix, run[0], lanes);
        first += run.len() as u32;
    }
}

/// A dense matrix as one vector.
pub fn flatten(out: &mut Emitter, matrix: &Matrix) -> Value {
    let count = matrix.count();
    let column = matrix.reshaped((count, 1)).expect("a dense matrix");
    let mut reader = Reader::exact(&column);
    if !matches!(matrix.backing, Backing::Registers(_)) {
        return reader.cell(out, Cell::strip(0, count, 0), count);
    }
    let (length, mut lanes) = (out.lanes(matrix.element), Lanes::new());
    for first in (0..count).step_by(length as usize) {
        let rows = length.min(count - first);
        let vector = reader.cell(out, Cell::strip(first, rows, 0), rows);
        lanes.extend((0..rows).map(|lane| (vector, lane)));
    }
    combine(out, &lanes, count)
}

/// A vector of `width` lanes that begins with these lanes of other vectors, by a tree of two-source shuffles.
fn combine(out: &mut Emitter, lanes: &[(Value, u32)], width: u32) -> Value {
    let mut sources: SmallVec<[Value; 8]> = SmallVec::new();
    for &(vector, _) in lanes {
        if !sources.contains(&vector) {
            sources.push(vector);
        }
    }
    let padding = (lanes.len() as u32..width).map(|_| -1);
    match *sources {
        [only] if out.ir.ty(only).lanes() == width && (0..).zip(lanes).all(|(lane, from)| from.1 == lane) => only,
        [only] => out.permute(only, lanes.iter().map(|from| from.1 as i32).chain(padding)),
        [first, second] => {
            let length = out.ir.ty(first).lanes().max(out.ir.ty(second).lanes());
            let mask = lanes.iter().map(|&(vector, lane)| (lane + if vector == first { 0 } else { length }) as i32);
            let (low, high) = (out.slice(first, 0, length), out.slice(second, 0, length));
            out.ir.shuffle(low, high, mask.chain(padding))
        }
        _ => {
            let (low, high) = sources.split_at(sources.len().next_power_of_two() / 2);
            let mut halved = Lanes::from_slice(lanes);
            for half in [low, high].into_iter().filter(|half| half.len() > 1) {
                let taken: Lanes = lanes.iter().filter(|from| half.contains(&from.0)).copied().collect();
                let merged = combine(out, &taken, taken.len() as u32);
                let moved = halved.iter_mut().zip(lanes).filter(|(_, from)| half.contains(&from.0));
                (0..).zip(moved).for_each(|(lane, (to, _))| *to = (merged, lane));
            }
            combine(out, &halved, width)
        }
    }
}

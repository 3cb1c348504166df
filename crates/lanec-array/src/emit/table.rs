//! The matrices that a factorisation works on, as rows of cells.
//!
//! With a batch across the lanes, a cell is one element of each matrix. Otherwise it is a few neighbouring elements
//! of the one matrix. Operations on whole rows are the same either way, so each algorithm is written once.

use super::Emitter;
use super::elements::{Context, Point};
use super::writer::vector;
use crate::Poly;
use crate::stages::{Access, ExprId, Grid};
use lanec_ir::{Scalar, Value};
use std::ops::Range;

/// The cells that are worked on side by side.
const STRIP: usize = 8;
/// A longer row is walked by a loop.
const UNROLLED_CELLS: i64 = 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Table(usize);

/// A table's cell in some row.
pub(super) type Column = (Table, Poly);

pub(super) struct TableData {
    element: Scalar,
    rows: Poly,
    columns: Poly,
    /// The columns in a cell.
    width: u32,
    /// The cells in a row.
    cells: Poly,
    /// In columns.
    stride: Poly,
    home: Cells,
}

enum Cells {
    Held(Vec<Option<Value>>),
    At(Value),
}

/// How a table is kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Keeping {
    pub element: Scalar,
    /// All loops over it are written out, so it needs no memory.
    pub is_held: bool,
    /// A cell may hold several columns.
    pub is_wide: bool,
}

impl Emitter<'_> {
    pub(super) fn table(&mut self, rows: &Poly, columns: &Poly, keeping: Keeping) -> Table {
        let bytes = keeping.element.bits() / 8;
        let most = if keeping.is_wide && !self.batch.has_records { self.target.vector_bytes() / bytes } else { 1 };
        let width = columns.fixed().map_or(most, |columns| (columns.min(most.into()) as u32).next_power_of_two());
        let padded = columns + (i64::from(width) - 1);
        let cells = self.ir.quotient(&padded, width.into());
        let stride = if columns.fixed().is_some() { &cells * i64::from(width) } else { padded };
        let home = match keeping.is_held {
            true => Cells::Held(vec![None; (rows.constant * cells.constant) as usize]),
            false => Cells::At(self.allocate(&(&(rows * &stride) * i64::from(bytes * self.batch.lanes)))),
        };
        let (rows, columns) = (rows.clone(), columns.clone());
        self.tables.push(TableData { element: keeping.element, rows, columns, width, cells, stride, home });
        Table(self.tables.len() - 1)
    }

    pub(super) fn free_tables(&mut self) {
        for table in std::mem::take(&mut self.tables) {
            if let Cells::At(address) = table.home {
                self.free(address);
            }
        }
    }

    /// In elements of memory.
    fn offset(&self, table: Table, row: &Poly, column: &Poly) -> Poly {
        &(&(row * &self.tables[table.0].stride) + column) * i64::from(self.batch.lanes)
    }

    pub(super) fn cell_lanes(&self, table: Table) -> u32 {
        self.tables[table.0].width * self.batch.lanes
    }

    pub(super) fn cell(&mut self, row: &Poly, (table, cell): &Column) -> Value {
        let data = &self.tables[table.0];
        match &data.home {
            Cells::Held(cells) => {
                cells[(row.constant * data.cells.constant + cell.constant) as usize].expect("it is set")
            }
            &Cells::At(base) => {
                let offset = self.offset(*table, row, &(cell * i64::from(data.width)));
                self.ir.load(base, &offset, data.element, self.cell_lanes(*table))
            }
        }
    }

    pub(super) fn cells(&mut self, row: &Poly, strip: &[Column]) -> Vec<Value> {
        strip.iter().map(|column| self.cell(row, column)).collect()
    }

    pub(super) fn set_cell(&mut self, row: &Poly, (table, cell): &Column, value: Value) {
        let value = self.ir.splat(value, self.cell_lanes(*table));
        let offset = self.offset(*table, row, &(cell * i64::from(self.tables[table.0].width)));
        let data = &mut self.tables[table.0];
        match &mut data.home {
            Cells::Held(cells) => cells[(row.constant * data.cells.constant + cell.constant) as usize] = Some(value),
            &mut Cells::At(base) => self.ir.store(base, &offset, value),
        }
    }

    pub(super) fn set_cells(&mut self, row: &Poly, strip: &[Column], values: &[Value]) {
        strip.iter().zip(values).for_each(|(column, &value)| self.set_cell(row, column, value));
    }

    /// One element of each matrix.
    pub(super) fn entry(&mut self, table: Table, row: &Poly, column: &Poly) -> Value {
        let data = &self.tables[table.0];
        let width = i64::from(data.width);
        match data.home {
            Cells::At(base) => self.ir.load(base, &self.offset(table, row, column), data.element, self.batch.lanes),
            Cells::Held(_) => {
                let cell = self.cell(row, &(table, Poly::new(column.constant / width)));
                if width == 1 { cell } else { self.ir.part(cell, (column.constant % width) as u32, 1) }
            }
        }
    }

    /// For a table that is in memory, or has narrow cells.
    pub(super) fn set_entry(&mut self, table: Table, row: &Poly, column: &Poly, value: Value) {
        let Cells::At(base) = self.tables[table.0].home else {
            return self.set_cell(row, &(table, column.clone()), value);
        };
        let value = self.ir.splat(value, self.batch.lanes);
        self.ir.store(base, &self.offset(table, row, column), value);
    }

    /// Gives `work` the cells of each table from that with this column to the end of a row, a few at a time.
    pub(super) fn strips(&mut self, tables: &[(Table, &Poly)], work: &mut dyn FnMut(&mut Self, &[Column])) {
        let mut written_out = Vec::new();
        for &(table, column) in tables {
            let first = self.ir.quotient(column, self.tables[table.0].width.into());
            let count = &self.tables[table.0].cells - &first;
            match count.fixed().filter(|&count| count <= UNROLLED_CELLS) {
                Some(count) => written_out.extend((0..count).map(|cell| (table, &first + cell))),
                None => self.pieces(&count, &[4, 1], &mut |this, start, len| {
                    work(this, &(0..len).map(|cell| (table, &(&first + start) + cell)).collect::<Vec<_>>());
                }),
            }
        }
        let strips = written_out.len().div_ceil(STRIP).max(1);
        written_out.chunks(written_out.len().div_ceil(strips).max(1)).for_each(|strip| work(self, strip));
    }

    /// Runs `step` for each of `steps`, with a column that is at most the step's number.
    ///
    /// A step needs only the columns from its own on. Loops over those are short and uneven, so the steps come in a
    /// few phases, and each takes the columns from its first step's on, written out.
    pub(super) fn phases(&mut self, table: Table, steps: &Poly, step: &mut dyn FnMut(&mut Self, &Poly, &Poly)) {
        let data = &self.tables[table.0];
        let (Some(count), Some(..=UNROLLED_CELLS)) = (steps.fixed(), data.cells.fixed()) else {
            return self.each(&Poly::ZERO..steps, false, &mut |this, number| step(this, number, number));
        };
        let len = match data.home {
            Cells::Held(_) => 1,
            Cells::At(_) => {
                (count as usize).div_ceil(if count > 12 { 3 } else { 2 }).max(3).next_multiple_of(data.width as usize)
            }
        };
        for first in (0..count).step_by(len) {
            let [first, end] = [first, count.min(first + len as i64)].map(Poly::new);
            self.each(&first..&end, false, &mut |this, number| step(this, number, &first));
        }
    }

    /// Gives `work` each row, and each run of up to a cell's columns in it.
    fn runs(&mut self, table: Table, work: &mut dyn FnMut(&mut Self, &Poly, Range<&Poly>)) {
        let data = &self.tables[table.0];
        let (rows, columns, width) = (data.rows.clone(), data.columns.clone(), i64::from(data.width));
        let is_held = matches!(data.home, Cells::Held(_));
        let is_short = data.cells.fixed().is_some_and(|cells| is_held || cells <= STRIP as i64);
        self.each(&Poly::ZERO..&rows, is_held, &mut |this, row| {
            if !is_short {
                return this
                    .pieces(&columns, &[width, 1], &mut |this, first, len| work(this, row, first..&(first + len)));
            }
            for first in (0..columns.constant).step_by(width as usize) {
                work(this, row, &Poly::new(first)..&Poly::new(columns.constant.min(first + width)));
            }
        });
    }

    /// Sets each element to what `element` gives for a row and some columns. A cell's spare columns are zeros.
    pub(super) fn fill(&mut self, table: Table, element: &mut dyn FnMut(&mut Self, &Poly, &Poly, u32) -> Value) {
        let data = &self.tables[table.0];
        let (rows, width, is_even) = (data.rows.clone(), data.width, data.columns.fixed().is_some() || data.width == 1);
        if !is_even {
            let zero = self.ir.bits(vector(data.element, 1), 0);
            let whole_cells = self.ir.quotient(&data.columns.clone(), width.into());
            let is_ragged = self.ir.is_less(&whole_cells, &self.tables[table.0].cells.clone());
            self.only_if(is_ragged, &mut |this| {
                this.each(&Poly::ZERO..&rows, false, &mut |this, row| {
                    this.set_cell(row, &(table, whole_cells.clone()), zero)
                });
            });
        }
        self.runs(table, &mut |this, row, columns| {
            let len = (columns.end - columns.start).constant as u32;
            let value = element(this, row, columns.start, len);
            let mut value = this.ir.splat(value, len * this.batch.lanes);
            if is_even {
                value = this.ir.widened(value, width * this.batch.lanes, 0);
            }
            match this.tables[table.0].home {
                Cells::At(base) => this.ir.store(base, &this.offset(table, row, columns.start), value),
                Cells::Held(_) => {
                    this.set_cell(row, &(table, Poly::new(columns.start.constant / i64::from(width))), value)
                }
            }
        });
    }

    fn grid_point<T>(&self, grid: &Grid<T>, row: &Poly, column: &Poly, len: u32) -> Point {
        let point = Point::single(self.batch.lanes).moved(grid.row, row.clone());
        if len == 1 { point.moved(grid.column, column.clone()) } else { point.spread(grid.column, column, len) }
    }

    /// A new table with an operand in it.
    pub(super) fn read(&mut self, context: &mut Context, grid: &Grid<ExprId>, keeping: Keeping) -> Table {
        let table = self.table(&self.program[grid.row].clone(), &self.program[grid.column].clone(), keeping);
        self.fill(table, &mut |this, row, column, len| {
            this.element(context, grid.element, &this.grid_point(grid, row, column, len))
        });
        table
    }

    /// Stores a table as a result, which may have fewer rows. With `is_upper`, zeros go below its diagonal.
    pub(super) fn write(&mut self, table: Table, grid: &Grid<Access>, is_upper: bool) {
        self.tables[table.0].rows = self.program[grid.row].clone();
        let address = self.program.address(&grid.element);
        self.runs(table, &mut |this, row, columns| {
            let len = (columns.end - columns.start).constant as u32;
            let data = &this.tables[table.0];
            let (element, width) = (data.element, data.width);
            let zero = this.ir.bits(vector(element, 1), 0);
            let mut value = match data.home {
                _ if is_upper && (row - columns.end).fixed().is_some_and(|excess| excess >= 0) => zero,
                Cells::At(base) => {
                    this.ir.load(base, &this.offset(table, row, columns.start), element, len * this.batch.lanes)
                }
                Cells::Held(_) => {
                    let cell = this.cell(row, &(table, Poly::new(columns.start.constant / i64::from(width))));
                    if width == 1 { cell } else { this.ir.part(cell, 0, len) }
                }
            };
            if is_upper {
                let is_below = this.compare_columns(lanec_ir::IntPredicate::Slt, columns.start, len, row, element);
                value = this.ir.select(is_below, zero, value);
            }
            let point = this.grid_point(grid, row, columns.start, len);
            this.store(grid.element.buffer, &this.resolve(&address, &point), value, point.lanes);
        });
    }

    /// Compares each of `len` columns with a row, for a mask that suits this element.
    pub(super) fn compare_columns(
        &mut self,
        predicate: lanec_ir::IntPredicate,
        first: &Poly,
        len: u32,
        row: &Poly,
        element: Scalar,
    ) -> Value {
        let integer = Scalar::Int(element.bits() as u16);
        let columns = self.index(&(first + &crate::poly::Symbol::Lane.into()), integer, len);
        let row = self.index(row, integer, 1);
        self.ir.compare(lanec_ir::Op::ICmp(predicate), columns, row)
    }
}

impl<T: Clone> Grid<T> {
    pub(super) fn transposed(&self) -> Self {
        Self { element: self.element.clone(), row: self.column, column: self.row }
    }
}

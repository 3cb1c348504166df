//! The elements that one register holds.

use smallvec::SmallVec;

pub type Positions = SmallVec<[(u32, u32); 16]>;

/// Some rows of one column, or of several columns one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub row: u32,
    pub rows: u32,
    pub column: u32,
    pub columns: u32,
    /// The register's low half has the first rows and its high half the last, so that the middle ones are there
    /// twice. Two plain accesses then reach a number of rows that is no power of two. Only for one column.
    pub in_halves: bool,
}

impl Cell {
    pub const fn strip(row: u32, rows: u32, column: u32) -> Self {
        Self { row, rows, column, columns: 1, in_halves: false }
    }

    pub fn lanes(self) -> u32 {
        if self.in_halves { self.rows.next_power_of_two() } else { self.rows * self.columns }
    }

    /// The row and the column of each lane.
    pub fn positions(self) -> Positions {
        let lanes = self.lanes();
        if self.in_halves {
            let row = |lane| if lane < lanes / 2 { lane } else { lane + self.rows - lanes };
            return (0..lanes).map(|lane| (self.row + row(lane), self.column)).collect();
        }
        let mut positions = Positions::new();
        for column in self.column..self.column + self.columns {
            positions.extend((self.row..self.row + self.rows).map(|row| (row, column)));
        }
        positions
    }

    pub fn moved(self, rows: u32, columns: u32) -> Self {
        Self { row: self.row + rows, column: self.column + columns, ..self }
    }
}

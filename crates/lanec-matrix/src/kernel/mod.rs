//! The loops and the straight-line code that compute a matrix, register by register, into an [`Output`].

mod copy;
mod dots;
pub mod groups;
mod output;
mod product;
pub mod reduce;
mod sweep;
pub mod terms;
mod tile;
mod transpose;

pub use copy::{copy, densified, indexable};
pub use output::{Formula, Operand, Operation, Output};
pub use transpose::transpose_squares;

use crate::data::Matrix;
use crate::emitter::Emitter;
use crate::plan::{Move, Plan, Sweep};

pub enum Kernel {
    /// If it is flipped, `left` times `right` is the transpose of the result, which is one row.
    Product { left: Matrix, right: Matrix, plan: Box<Plan>, is_flipped: bool },
    /// The elements of a matrix, however it is laid out.
    Copy(Matrix),
    /// Nothing but the output's formula.
    Sweep,
}

impl Kernel {
    /// How many registers the result fills, if the kernel can leave it in them. `lanes` is the formula's width.
    pub fn registers(&self, out: &Emitter, shape: (u32, u32), lanes: u32) -> Option<u32> {
        match self {
            Self::Product { plan, .. } => plan.registers(),
            Self::Copy(from) => Move::registers(out.target, from, lanes),
            Self::Sweep => Sweep::registers(out.target, shape, lanes),
        }
    }

    pub fn run(&self, out: &mut Emitter, output: &mut Output) {
        match self {
            Self::Product { left, right, plan, is_flipped } => {
                if *is_flipped {
                    output.matrices().for_each(|matrix| *matrix = matrix.transposed());
                    output.shape = (left.rows, 1);
                }
                product::run(out, plan, left, right, output);
            }
            Self::Copy(from) => copy::run(out, from, output),
            Self::Sweep => sweep::run(out, None, output),
        }
    }
}

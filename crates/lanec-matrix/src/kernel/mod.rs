//! The loops and the straight-line code that compute a matrix, register by register, into an [`Output`].

mod copy;
mod dots;
mod output;
mod product;
pub mod reduce;
mod sweep;
mod terms;
mod tile;
mod transpose;

pub use copy::{can_hold, copy, densified, indexable};
pub use output::{Formula, Operand, Operation, Output};

use crate::data::Matrix;
use crate::emitter::Emitter;
use crate::plan::Plan;

pub enum Kernel {
    /// If it is flipped, `left` times `right` is the transpose of the result, which is one row.
    Product { left: Matrix, right: Matrix, plan: Box<Plan>, is_flipped: bool },
    /// The elements of a matrix, however it is laid out.
    Copy(Matrix),
    /// Nothing but the output's formula.
    Sweep,
}

impl Kernel {
    pub fn shape(&self) -> Option<(u32, u32)> {
        match self {
            Self::Product { left, is_flipped: true, .. } => Some((1, left.rows)),
            Self::Product { left, right, .. } => Some((left.rows, right.columns)),
            Self::Copy(from) => Some(from.shape()),
            Self::Sweep => None,
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Matrix> {
        let inputs = match self {
            Self::Product { left, right, .. } => [Some(left), Some(right)],
            Self::Copy(from) => [Some(from), None],
            Self::Sweep => [None, None],
        };
        inputs.into_iter().flatten()
    }

    /// Whether no element is read by the output's formula after it was stored. A transpose's blocks overlap.
    pub fn puts_each_element_once(&self) -> bool {
        !matches!(self, Self::Copy(_))
    }

    /// How many registers the result fills, if the kernel can leave it in them. `lanes` is the formula's width.
    pub fn registers(&self, out: &Emitter, shape: (u32, u32), lanes: u32) -> Option<u32> {
        match self {
            Self::Product { plan, .. } => plan.registers(),
            Self::Copy(from) => copy::registers(out, from, lanes),
            Self::Sweep => sweep::registers(out, shape, lanes),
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

//! Computes one expression: a kernel, the formula that is fused into it, and a place for the result.

use super::Rewriter;
use super::overlap::Detour;
use super::product::Operands;
use crate::data::Matrix;
use crate::explain;
use crate::expression::{Role, dimensions, is_long};
use crate::kernel::{Formula, Kernel, Operand, Operation, Output, copy};
use crate::plan::Storage;
use lanec_ir::{Scalar, Value};
use rustc_hash::FxHashMap;

struct Expression {
    source: Source,
    formula: Formula,
    shape: (u32, u32),
    element: Scalar,
}

/// What an expression's kernel is to do, before that is planned.
enum Source {
    Product(Operands),
    Copy(Matrix),
    Formula,
}

/// An expression whose kernel is planned.
struct Planned {
    kernel: Kernel,
    formula: Formula,
    shape: (u32, u32),
    element: Scalar,
}

impl Source {
    fn shape(&self) -> Option<(u32, u32)> {
        match self {
            Self::Product(operands) => Some((operands.left.rows, operands.right.columns)),
            Self::Copy(from) => Some(from.shape()),
            Self::Formula => None,
        }
    }

    fn inputs(&self) -> impl Iterator<Item = &Matrix> {
        let inputs = match self {
            Self::Product(operands) => [Some(&operands.left), Some(&operands.right)],
            Self::Copy(from) => [Some(from), None],
            Self::Formula => [None, None],
        };
        inputs.into_iter().flatten()
    }

    /// Whether no element is read by the formula after it was stored. A transpose's blocks overlap.
    fn puts_each_element_once(&self) -> bool {
        !matches!(self, Self::Copy(_))
    }
}

impl Rewriter<'_> {
    /// Gives a root's value a home.
    pub(super) fn compute(&mut self, root: Value) -> Matrix {
        let expression = self.expression(root, None);
        let planned = self.plan(expression, None);
        let (rows, columns) = planned.shape;
        let registers = self.registers(&planned).filter(|_| !is_long(self.out.target, self.body()[root].ty));
        // Where each column starts a register, no store crosses a cache line on its way to the next product's load.
        let feeds_product = self.graph[root].is_left_factor() && matches!(planned.kernel, Kernel::Product { .. });
        let padding = if feeds_product { self.out.lanes(planned.element) } else { 1 };
        let storage = Storage::of_value(self.out.target, registers, rows, padding);
        self.explain(root, &planned, storage);
        let Storage::Stack { column_step } = storage else { return self.hold(planned) };
        let padded = self.out.temporary(planned.element, (column_step, columns), self.graph[root].read_until);
        let home = Matrix { rows, ..padded };
        self.write(planned, home.clone());
        home
    }

    pub(super) fn store(&mut self, root: Value) {
        let destination = self.memory(root);
        let expression = self.expression(root, (!destination.is_dense()).then(|| destination.shape()));
        let destination = destination.reshaped(expression.shape).expect("the store's own shape, or a dense store");
        let hazards = self.hazards(&expression, &destination);
        let planned = self.plan(expression, hazards.is_empty().then_some(&destination));
        let storage = Storage::of_store(self.out.target, self.registers(&planned), !hazards.is_empty());
        self.explain(root, &planned, storage);
        match storage {
            Storage::AfterAllLoads => {
                let held = self.hold(planned);
                copy(&mut self.out, &held, &destination);
            }
            Storage::Checked => {
                let (detour, chosen) = Detour::begin(&mut self.out, destination, &hazards);
                self.write(planned, chosen);
                detour.end(&mut self.out);
            }
            _ => self.write(planned, destination),
        }
    }

    /// `destination` is the program's memory, if the result goes straight there.
    fn plan(&mut self, expression: Expression, destination: Option<&Matrix>) -> Planned {
        let Expression { source, formula, shape, element } = expression;
        let kernel = match source {
            Source::Product(operands) => self.plan_product(operands, &formula, destination),
            Source::Copy(from) => Kernel::Copy(from),
            Source::Formula => Kernel::Sweep,
        };
        Planned { kernel, formula, shape, element }
    }

    /// The inputs that writing the destination could change before they are read.
    fn hazards(&self, expression: &Expression, destination: &Matrix) -> Vec<Matrix> {
        let written = destination.location.expect("the program's memory");
        let may_overlap =
            |input: &&Matrix| input.location.is_some_and(|read| self.graph.aliases.may_overlap(&read, &written));
        let is_in_place = |leaf: &Matrix| {
            let is_same_layout = leaf.steps == destination.steps || leaf.is_dense() && destination.is_dense();
            let is_same_start = leaf.start == 0 && leaf.location.is_some_and(|read| read.same_start(&written));
            is_same_layout
                && is_same_start
                && leaf.element == destination.element
                && expression.source.puts_each_element_once()
        };
        let leaves = expression.formula.leaves.iter().filter(|leaf| !is_in_place(leaf));
        leaves.chain(expression.source.inputs()).filter(may_overlap).cloned().collect()
    }

    fn registers(&self, expression: &Planned) -> Option<u32> {
        let lanes = expression.formula.lanes(&self.out).min(self.out.lanes(expression.element));
        expression.kernel.registers(&self.out, expression.shape, lanes)
    }

    fn hold(&mut self, Planned { kernel, formula, shape, element }: Planned) -> Matrix {
        let mut output = Output { formula, ..Output::plain(shape, None) };
        kernel.run(&mut self.out, &mut output);
        output.into_held(element).reshaped(shape).expect("a dense matrix")
    }

    fn write(&mut self, Planned { kernel, formula, shape, .. }: Planned, destination: Matrix) {
        kernel.run(&mut self.out, &mut Output { formula, ..Output::plain(shape, Some(destination)) });
    }

    fn expression(&mut self, root: Value, stored_shape: Option<(u32, u32)>) -> Expression {
        let graph = self.graph;
        let is_store = matches!(graph[root].role, Role::Store | Role::StridedStore);
        let result = if is_store { self.body()[root].args[0] } else { root };
        let ty = self.body()[result].ty;
        let element = ty.element().expect("a vector");
        let mut formula = self.formula(root);
        let source = match graph[root].kernel {
            Some(product) if graph[product].role == Role::Product => Source::Product(self.operands(product)),
            Some(transpose) => {
                let [rows, columns] = dimensions(self.body(), transpose);
                Source::Copy(self.shaped(self.body()[transpose].args[0], (rows, columns), 0).transposed())
            }
            None if matches!(graph[root].role, Role::Load | Role::StridedLoad) => Source::Copy(self.memory(root)),
            None if formula.operations.is_empty() => {
                let home = self.home(result);
                Source::Copy(self.reshaped(home.clone(), stored_shape.unwrap_or(home.shape()), 0))
            }
            None => Source::Formula,
        };
        let leaves = &formula.leaves;
        let preferred = leaves.iter().find(|leaf| !leaf.is_dense()).map(Matrix::shape);
        let shape = source.shape().or(stored_shape).or(preferred).unwrap_or((ty.lanes(), 1));
        for leaf in &mut formula.leaves {
            *leaf = self.reshaped(leaf.clone(), shape, 0);
        }
        Expression { source, formula, shape, element }
    }

    fn formula(&mut self, root: Value) -> Formula {
        let graph = self.graph;
        let mut operands: FxHashMap<Value, Operand> = FxHashMap::default();
        let mut formula = Formula::default();
        for member in graph.members(root).chain([root]).filter(|&member| graph[member].role == Role::Lanewise) {
            let inst = self.body()[member].clone();
            let operand = |arg: Value| match self.body()[arg].ty.is_vector() {
                false => Operand::Fixed(arg),
                true if graph[root].kernel == Some(arg) => Operand::Kernel,
                true => *operands.entry(arg).or_insert_with(|| {
                    formula.leaves.push(self.home(arg));
                    Operand::Leaf(formula.leaves.len() - 1)
                }),
            };
            let (element, args) = (inst.ty.element().expect("a vector"), inst.args.into_iter().map(operand).collect());
            operands.insert(member, Operand::Operation(formula.operations.len()));
            formula.operations.push(Operation { op: inst.op, element, flags: inst.flags, operands: args });
        }
        formula
    }

    fn explain(&mut self, root: Value, expression: &Planned, storage: Storage) {
        let Some(explanations) = &mut self.explanations else { return };
        let subject = self.graph[root].kernel.unwrap_or(root);
        let facts = explain::Facts {
            kernel: &expression.kernel,
            formula: &expression.formula,
            shape: expression.shape,
            element: expression.element,
            storage,
            depth: (self.graph[subject].role == Role::Product).then(|| dimensions::<3>(self.out.ir.body, subject)[1]),
            is_reordered: self.reordered.contains(&subject),
        };
        explanations.push(facts.explanation(self.out.ir.body[subject].at, self.out.target));
    }
}

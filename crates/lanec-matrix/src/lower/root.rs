//! Computes one expression: a kernel, the formula that is fused into it, and a place for the result.

use super::Lowering;
use super::overlap::Detour;
use crate::data::Matrix;
use crate::explain::{self, Storage};
use crate::expression::{Role, dimensions, is_long};
use crate::kernel::{Formula, Kernel, Operand, Operation, Output, can_hold, copy};
use crate::plan::{Problem, choose};
use lanec_ir::{Scalar, Value};
use rustc_hash::FxHashMap;

struct Expression {
    kernel: Kernel,
    formula: Formula,
    shape: (u32, u32),
    element: Scalar,
}

impl Lowering<'_> {
    /// Gives a root's value a home.
    pub(super) fn compute(&mut self, root: Value) -> Matrix {
        let expression = self.expression(root, None);
        let registers = self.registers(&expression).filter(|_| !is_long(self.out.target, self.body()[root].ty));
        if registers.is_some_and(|count| can_hold(&self.out, count)) {
            self.explain(root, &expression, Storage::Registers);
            return self.hold(expression);
        }
        self.explain(root, &expression, Storage::Stack);
        let ((rows, columns), lanes) = (expression.shape, self.out.lanes(expression.element));
        // Where each column starts a register, no store crosses a cache line on its way to the next product's load.
        let is_padded =
            rows > lanes && self.graph[root].is_left_factor() && matches!(expression.kernel, Kernel::Product { .. });
        let step = if is_padded { rows.next_multiple_of(lanes) } else { rows };
        let home =
            Matrix { rows, ..self.out.temporary(expression.element, (step, columns), self.graph[root].read_until) };
        self.write(expression, home.clone());
        home
    }

    pub(super) fn store(&mut self, root: Value) {
        let destination = self.memory(root);
        let expression = self.expression(root, (!destination.is_dense()).then(|| destination.shape()));
        let destination = destination.reshaped(expression.shape).expect("the store's own shape, or a dense store");
        let hazards = self.hazards(&expression, &destination);
        if hazards.is_empty() {
            self.explain(root, &expression, Storage::Direct);
            self.write(expression, destination);
        } else if self.registers(&expression).is_some_and(|count| count <= self.out.target.vector_registers()) {
            self.explain(root, &expression, Storage::AfterAllLoads);
            let held = self.hold(expression);
            copy(&mut self.out, &held, &destination);
        } else {
            self.explain(root, &expression, Storage::Checked);
            let (detour, chosen) = Detour::begin(&mut self.out, destination, &hazards);
            self.write(expression, chosen);
            detour.end(&mut self.out);
        }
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
                && expression.kernel.puts_each_element_once()
        };
        let leaves = expression.formula.leaves.iter().filter(|leaf| !is_in_place(leaf));
        leaves.chain(expression.kernel.inputs()).filter(may_overlap).cloned().collect()
    }

    fn registers(&self, expression: &Expression) -> Option<u32> {
        let lanes = expression.formula.lanes(&self.out).min(self.out.lanes(expression.element));
        expression.kernel.registers(&self.out, expression.shape, lanes)
    }

    fn hold(&mut self, Expression { kernel, formula, shape, element }: Expression) -> Matrix {
        let mut output = Output { formula, ..Output::plain(shape, None) };
        kernel.run(&mut self.out, &mut output);
        output.into_held(element).reshaped(shape).expect("a dense matrix")
    }

    fn write(&mut self, Expression { kernel, formula, shape, .. }: Expression, destination: Matrix) {
        kernel.run(&mut self.out, &mut Output { formula, ..Output::plain(shape, Some(destination)) });
    }

    fn expression(&mut self, root: Value, stored_shape: Option<(u32, u32)>) -> Expression {
        let graph = self.graph;
        let is_store = matches!(graph[root].role, Role::Store | Role::StridedStore);
        let result = if is_store { self.body()[root].args[0] } else { root };
        let ty = self.body()[result].ty;
        let element = ty.element().expect("a vector");
        let mut formula = self.formula(root);
        let kernel = match graph[root].kernel {
            Some(kernel) => self.kernel(kernel),
            None if matches!(graph[root].role, Role::Load | Role::StridedLoad) => Kernel::Copy(self.memory(root)),
            None if formula.operations.is_empty() => {
                let home = self.home(result);
                Kernel::Copy(self.reshaped(home.clone(), stored_shape.unwrap_or(home.shape()), 0))
            }
            None => Kernel::Sweep,
        };
        let leaves = &formula.leaves;
        let preferred = leaves.iter().find(|leaf| !leaf.is_dense()).map(Matrix::shape);
        let shape = kernel.shape().or(stored_shape).or(preferred).unwrap_or((ty.lanes(), 1));
        for leaf in &mut formula.leaves {
            *leaf = self.reshaped(leaf.clone(), shape, 0);
        }
        Expression { kernel, formula, shape, element }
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

    fn kernel(&mut self, value: Value) -> Kernel {
        let (args, flags) = (self.body()[value].args.clone(), self.body()[value].flags);
        if self.graph[value].role == Role::Transpose {
            let [rows, columns] = dimensions(self.body(), value);
            return Kernel::Copy(self.shaped(args[0], (rows, columns), 0).transposed());
        }
        let [rows, depth, columns] = dimensions(self.body(), value);
        let (left, right) = (self.shaped(args[0], (rows, depth), 0), self.shaped(args[1], (depth, columns), 0));
        let plan = choose(self.out.target, &Problem::new(&left, &right, flags));
        // A row is laid out like a column, so its transpose may be computed in its place.
        if rows == 1 && columns > 1 {
            let (left, right) = (right.transposed(), left.transposed());
            let flipped = choose(self.out.target, &Problem::new(&left, &right, flags));
            if flipped.cycles < plan.cycles {
                return Kernel::Product { left, right, plan: Box::new(flipped), is_flipped: true };
            }
        }
        let left = self.held_across_loop(value, &left, &plan).unwrap_or(left);
        Kernel::Product { left, right, plan: Box::new(plan), is_flipped: false }
    }

    fn explain(&mut self, root: Value, expression: &Expression, storage: Storage) {
        let Some(explanations) = &mut self.explanations else { return };
        let subject = self.graph[root].kernel.unwrap_or(root);
        let facts = explain::Facts {
            kernel: &expression.kernel,
            formula: &expression.formula,
            shape: expression.shape,
            element: expression.element,
            storage,
            is_reordered: self.reordered.contains(&subject),
        };
        explanations.push(facts.explanation(self.out.ir.body[subject].at, self.out.target));
    }
}

//! Gives each stored node a buffer, and the stages that fill it.

use super::expression::Draft;
use super::placement::{Fate, is_computed, place};
use super::{Access, BufferId, Factor, Formula, Grid, Program, Stage, Storage, Var, Work, dense_strides};
use crate::graph::{Factorisation, Operation};
use crate::poly::row_major;
use crate::{Graph, Mode, Node, Poly, Role};
use rustc_hash::FxHashMap;

pub(super) struct Builder<'a> {
    pub graph: &'a Graph,
    pub program: Program,
    /// By node: the buffer that holds it, once its stages are written.
    pub stored: Vec<Option<BufferId>>,
    /// By loop.
    pub trips: Vec<Var>,
    /// The stages outside all loops, and then those of each loop's body.
    lists: Vec<Vec<Stage>>,
    /// The nodes that are computed straight into an output.
    outputs: FxHashMap<Node, BufferId>,
    /// The results of each factorisation, and the state of each loop.
    parts: FxHashMap<Node, Vec<BufferId>>,
    is_column_major: bool,
}

pub(crate) fn build(graph: &Graph) -> (Program, Vec<Stage>) {
    let mut program = Program { constants: graph.constants.clone(), ..Program::default() };
    let arguments = &graph.interface.arguments;
    for (number, argument) in arguments.iter().enumerate() {
        program.add_buffer(argument.dtype, &argument.shape, Storage::Argument(number), argument.strides.clone());
    }
    let first_matrix = arguments.iter().find(|argument| argument.shape.iter().filter(|x| !x.is(1)).count() > 1);
    let mut builder = Builder {
        graph,
        stored: vec![None; graph.nodes.len()],
        trips: graph.loops.iter().map(|_| program.add_var(&Poly::ONE)).collect(),
        lists: (0..=graph.loops.len()).map(|_| Vec::new()).collect(),
        outputs: FxHashMap::default(),
        parts: FxHashMap::default(),
        is_column_major: first_matrix.is_some_and(|argument| argument.strides[0].is(1) && !argument.shape[0].is(1)),
        program,
    };
    let results = graph.results.iter().map(|&(argument, value)| (BufferId::new(argument), value));
    let (updates, outputs): (Vec<_>, Vec<_>) =
        results.partition(|(buffer, _)| arguments[buffer.index()].role == Role::Update);
    builder.outputs.extend(outputs.iter().map(|&(buffer, value)| (value, buffer)));

    let fates = place(graph);
    for node in (0..graph.nodes.len()).map(Node::new).filter(|node| fates[node.index()] == Fate::Stored) {
        builder.stored[node.index()] = builder.store(node);
    }
    for (buffer, value) in outputs {
        if builder.stored[value.index()] != Some(buffer) {
            builder.fill(None, value, Some(buffer));
        }
    }
    builder.write_back(None, &updates);
    let stages = std::mem::take(&mut builder.lists[0]);
    (builder.program, stages)
}

impl Builder<'_> {
    pub(super) fn list(&mut self, scope: Option<usize>) -> &mut Vec<Stage> {
        &mut self.lists[scope.map_or(0, |repeat| repeat + 1)]
    }

    pub(super) fn push(&mut self, scope: Option<usize>, stage: Stage) {
        if !stage.vars.iter().any(|&var| self.program[var].is(0)) {
            self.list(scope).push(stage);
        }
    }

    /// A stage that visits each element of a node, and that element.
    fn visit(&mut self, node: Node) -> (Draft, Vec<Poly>, super::ExprId) {
        let mut draft = Draft::default();
        let index = self.program.visit(self.graph.shape(node), &mut draft.vars);
        let value = self.element(&mut draft, node, &index);
        (draft, index, value)
    }

    /// Writes a node to this buffer, or to a new one.
    pub(super) fn fill(&mut self, scope: Option<usize>, node: Node, buffer: Option<BufferId>) -> BufferId {
        let (draft, index, value) = self.visit(node);
        let buffer = buffer.unwrap_or_else(|| self.temporary(node, self.fastest_axis(&draft, &index)));
        self.push(scope, draft.finish(Work::Assign { target: Access { buffer, index }, value }));
        buffer
    }

    /// The axis along which most of a stage's loads are contiguous, if one stands out.
    fn fastest_axis(&self, draft: &Draft, index: &[Poly]) -> Option<usize> {
        let mut votes = vec![0; index.len()];
        for expr in &draft.exprs {
            let Formula::Load(access) = &expr.formula else { continue };
            let address = self.program.address(access);
            // An operand that lacks some axes, such as a bias, is small enough to be read in any order.
            let weight = address.vars().count().pow(2);
            for (votes, position) in votes.iter_mut().zip(index) {
                *votes += weight * usize::from(position.as_symbol().is_some_and(|var| address.step(var).is(1)));
            }
        }
        let most = *votes.iter().max()?;
        let mut best = (0..index.len()).filter(|&axis| most > 0 && votes[axis] == most);
        if self.is_column_major { best.next() } else { best.next_back() }
    }

    fn temporary(&mut self, node: Node, fastest: Option<usize>) -> BufferId {
        let data = self.graph.data(node);
        let mut order: Vec<_> = (0..data.shape.len()).collect();
        if self.is_column_major {
            order.reverse();
        }
        order.sort_by_key(|&axis| Some(axis) == fastest);
        let strides = dense_strides(&data.shape, &order);
        self.program.add_buffer(data.dtype, &data.shape, Storage::Temporary(order), strides)
    }

    fn destination(&mut self, node: Node, fastest: Option<usize>) -> BufferId {
        self.outputs.get(&node).copied().unwrap_or_else(|| self.temporary(node, fastest))
    }

    fn store(&mut self, node: Node) -> Option<BufferId> {
        let graph = self.graph;
        let data = graph.data(node);
        Some(match &data.operation {
            operation if is_computed(operation) => self.fill(data.scope, node, self.outputs.get(&node).copied()),
            &Operation::Input(argument) => BufferId::new(argument),
            &Operation::Constant(number) => {
                self.program.add_buffer(data.dtype, &data.shape, Storage::Constant(number), row_major(&data.shape))
            }
            Operation::Assemble(places) => self.assemble(node, places),
            Operation::Merge(runs) => self.merge(node, runs),
            &Operation::Scan(reduction, axis) => {
                let (mut draft, index, value) = self.visit(data.args[0]);
                let along = index[axis].vars().next().expect("the axis is longer than 1");
                let buffer = self.destination(node, self.fastest_axis(&draft, &index));
                draft.vars.retain(|&var| var != along);
                let target = Access { buffer, index };
                self.push(data.scope, draft.finish(Work::Scan { target, value, along, reduction }));
                buffer
            }
            &Operation::Check(number) => {
                let (draft, index, is_wrong) = self.visit(data.args[0]);
                let position = Poly::dot(&index, &row_major(&data.shape));
                self.push(data.scope, draft.finish(Work::Check { number, is_wrong, position }));
                return None;
            }
            &Operation::Factor(kind, mode) => {
                self.factor(node, kind, mode);
                return None;
            }
            &Operation::Part(part) => self.parts[&data.args[0]][part],
            &Operation::State { repeat, .. } => self.fill(graph.loops[repeat].parent, data.args[0], None),
            &Operation::Repeat(repeat) => {
                self.repeat(node, repeat);
                return None;
            }
            other => unreachable!("{other:?} is never stored"),
        })
    }

    fn assemble(&mut self, node: Node, places: &[Vec<Poly>]) -> BufferId {
        let data = self.graph.data(node);
        let mut buffer = None;
        for (&part, place) in data.args.iter().zip(places) {
            let (draft, index, value) = self.visit(part);
            let fastest = self.fastest_axis(&draft, &index).filter(|_| places.len() == 1);
            let buffer = *buffer.get_or_insert_with(|| self.destination(node, fastest));
            let target = Access { buffer, index: place.iter().map(|position| position.at(&index)).collect() };
            self.push(data.scope, draft.finish(Work::Assign { target, value }));
        }
        buffer.expect("there is a part")
    }

    /// Reads an argument or a constant in the new shape if its strides allow that, and otherwise copies.
    fn merge(&mut self, node: Node, runs: &[usize]) -> BufferId {
        let graph = self.graph;
        let data = graph.data(node);
        let (draft, index, value) = self.visit(data.args[0]);
        let mut rest = 0..index.len();
        let runs: Vec<_> = runs.iter().map(|&len| rest.by_ref().take(len).collect::<Vec<_>>()).collect();
        let old_shape = graph.shape(data.args[0]);
        let position = |run: &Vec<usize>| {
            let axes = run[0]..run[0] + run.len();
            Poly::dot(&index[axes.clone()], &row_major(&old_shape[axes]))
        };
        let merged: Vec<_> = runs.iter().map(position).collect();

        if let Formula::Load(access) = &draft.exprs[value.index()].formula {
            let storage = self.program[access.buffer].storage.clone();
            let never_changes = match storage {
                Storage::Argument(number) => graph.interface.arguments[number].role == Role::Input,
                _ => matches!(storage, Storage::Constant(_)),
            };
            let address = self.program.address(access);
            let strides: Vec<_> =
                runs.iter().map(|run| address.step(draft.vars[run[run.len() - 1]].symbol())).collect();
            let offset = &address - &Poly::dot(&merged, &strides);
            if never_changes && offset.vars().next().is_none() {
                let buffer = self.program.add_buffer(data.dtype, &data.shape, storage, strides);
                self.program.buffers[buffer.index()].offset = offset;
                return buffer;
            }
        }
        let buffer = self.destination(node, Some(merged.len() - 1));
        self.push(data.scope, draft.finish(Work::Assign { target: Access { buffer, index: merged }, value }));
        buffer
    }

    fn factor(&mut self, node: Node, kind: Factorisation, mode: Mode) {
        let graph = self.graph;
        let data = graph.data(node);
        let mut draft = Draft::default();
        let batch = self.program.visit(&data.shape, &mut draft.vars);
        let grid = |program: &mut Program, matrices: Node| {
            let shape = &graph.shape(matrices)[batch.len()..];
            let [row, column] = [&shape[0], shape.get(1).unwrap_or(&Poly::ONE)].map(|size| program.add_var(size));
            let index = [&batch[..], &[row.poly(), column.poly()][..shape.len()]].concat();
            Grid { element: index, row, column }
        };
        let mut operands = Vec::new();
        for &arg in &data.args {
            let Grid { element: index, row, column } = grid(&mut self.program, arg);
            operands.push(Grid { element: self.element(&mut draft, arg, &index), row, column });
        }
        // The parts follow at once, in order.
        let is_part = |&part: &Node| part.index() < graph.nodes.len() && graph.data(part).args == [node];
        let mut results = Vec::new();
        for part in (node.0 + 1..).map(Node).take_while(is_part) {
            let Grid { element: index, row, column } = grid(&mut self.program, part);
            let buffer = self.destination(part, Some(index.len() - 1));
            results.push(Grid { element: Access { buffer, index }, row, column });
        }
        self.parts.insert(node, results.iter().map(|result| result.element.buffer).collect());
        let position = Poly::dot(&batch, &row_major(&data.shape));
        self.push(data.scope, draft.finish(Work::Factor(Factor { kind, mode, operands, results, position })));
    }

    fn repeat(&mut self, node: Node, repeat: usize) {
        let data = self.graph.data(node);
        let (state, next) = data.args[1..].split_at(data.args.len() / 2);
        let buffers: Vec<_> = state.iter().map(|part| self.stored[part.index()].expect("a state is stored")).collect();
        self.write_back(Some(repeat), &buffers.iter().copied().zip(next.iter().copied()).collect::<Vec<_>>());
        self.parts.insert(node, buffers);
        let (draft, _, count) = self.visit(data.args[0]);
        let body = std::mem::take(self.list(Some(repeat)));
        self.push(data.scope, draft.finish(Work::Repeat { count, trip: self.trips[repeat], body }));
    }
}

//! Decides which values are stored, and which are computed where they are used.
//!
//! A value is stored if it would otherwise be computed more than once, unless that costs less than a load. One
//! backward pass finds how each is used.

use super::{SHARED_OPERAND_BYTES, is_broadcast};
use crate::graph::{Factorisation, Operation};
use crate::{Graph, Node, Poly};
use lanec_ir::{BinaryOp, CastOp, Intrinsic, Op};

/// Bounds the recursion over an expression.
const MAX_DEPTH: u32 = 48;
/// A reduction of so few terms is written out, and costs no more than other arithmetic.
const FEW_TERMS: i64 = 4;
/// Instructions that are cheaper than a pass through memory.
const CHEAP: u32 = 2;

#[derive(Clone, Copy)]
struct Use {
    /// Stands for the stage. `None` if there are several, or several positions in one.
    stage: Option<u32>,
    /// The views between the stage and the value, hashed.
    path: u64,
    scope: Option<usize>,
    depth: u32,
    /// Each element is wanted more than once.
    is_broadcast: bool,
    is_in_reduction: bool,
    /// Only what can follow a product in its registers lies between the stage and the value.
    is_light: bool,
}

impl Use {
    fn joined(self, other: Self) -> Self {
        Self {
            stage: self.stage.filter(|_| (self.stage, self.path) == (other.stage, other.path)),
            depth: self.depth.max(other.depth),
            is_broadcast: self.is_broadcast || other.is_broadcast || self.scope != other.scope,
            is_in_reduction: self.is_in_reduction || other.is_in_reduction,
            is_light: self.is_light && other.is_light,
            ..self
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Unused,
    Inlined,
    Stored,
}

/// What computing a value in place would cost, where nothing that it needs is stored without cause.
#[derive(Clone, Copy, Default)]
struct Cost {
    instructions: u32,
    reads_memory: bool,
}

struct Placement<'a> {
    graph: &'a Graph,
    costs: Vec<Cost>,
    uses: Vec<Option<Use>>,
    must_be_stored: Vec<bool>,
    /// By stage: whether it has its one long reduction.
    has_reduction: Vec<bool>,
}

/// By node.
pub(super) fn place(graph: &Graph) -> Vec<Fate> {
    let count = graph.nodes.len();
    let mut placement = Placement {
        graph,
        costs: costs(graph),
        uses: vec![None; count],
        must_be_stored: vec![false; count],
        has_reduction: Vec::new(),
    };
    for &(_, value) in &graph.results {
        placement.want_whole(value, None);
    }
    let mut fates = vec![Fate::Unused; count];
    for index in (0..count).rev() {
        fates[index] = placement.decide(Node::new(index));
    }
    fates
}

fn is_light(op: &Op) -> bool {
    use Intrinsic::*;
    match op {
        Op::Binary(op) => !matches!(op, BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::FRem),
        Op::Intrinsic(op) => matches!(op, FAbs | Minimum | Maximum | MinNum | MaxNum | SMin | SMax | UMin | UMax),
        _ => matches!(op, Op::FNeg | Op::Cast(_)),
    }
}

fn costs(graph: &Graph) -> Vec<Cost> {
    const DEAR: u32 = 1000;
    let mut costs: Vec<Cost> = Vec::with_capacity(graph.nodes.len());
    for data in &graph.nodes {
        let arg = |number: usize| costs[data.args[number].index()];
        costs.push(match &data.operation {
            Operation::Literal(_) | Operation::Index(_) | Operation::Trip(_) => Cost::default(),
            Operation::View(index) if is_broadcast(index, &data.shape) && arg(0).reads_memory => {
                Cost { instructions: 0, ..arg(0) }
            }
            Operation::View(_) => arg(0),
            Operation::Map(op, _) => {
                let is_quick = matches!(op, Op::ICmp(_) | Op::FCmp(_) | Op::Select)
                    || is_light(op) && *op != Op::Binary(BinaryOp::FDiv);
                let own = Cost { instructions: if is_quick { 1 } else { DEAR }, reads_memory: false };
                (0..data.args.len()).map(arg).fold(own, |sum, arg| Cost {
                    instructions: (sum.instructions + arg.instructions).min(DEAR),
                    reads_memory: sum.reads_memory || arg.reads_memory,
                })
            }
            Operation::Reduce(..) | Operation::Gather => Cost { instructions: DEAR, reads_memory: true },
            _ => Cost { instructions: 0, reads_memory: true },
        });
    }
    costs
}

impl Placement<'_> {
    fn new_stage(&mut self, scope: Option<usize>) -> Use {
        self.has_reduction.push(false);
        let stage = Some(self.has_reduction.len() as u32 - 1);
        Use { stage, path: 0, scope, depth: 0, is_broadcast: false, is_in_reduction: false, is_light: true }
    }

    fn want(&mut self, node: Node, new: Use) {
        let known = &mut self.uses[node.index()];
        *known = Some(known.map_or(new, |known| known.joined(new)));
    }

    /// The value is to fill a buffer, which its other users can then read.
    fn want_whole(&mut self, node: Node, scope: Option<usize>) {
        self.must_be_stored[node.index()] |= is_computed(&self.graph.data(node).operation);
        let stage = self.new_stage(scope);
        self.want(node, stage);
    }

    fn decide(&mut self, node: Node) -> Fate {
        let data = self.graph.data(node);
        let is_check = match data.operation {
            Operation::Factor(kind, _) => !matches!(kind, Factorisation::Pivots | Factorisation::Qr),
            _ => matches!(data.operation, Operation::Check(_)),
        };
        let used = match self.uses[node.index()] {
            Some(used) => used,
            // A check in a loop counts only if the loop runs, and its end has been seen by now.
            None if is_check && self.is_live(data.scope) => self.new_stage(data.scope),
            None => return Fate::Unused,
        };
        let is_inlined = match &data.operation {
            Operation::Literal(_) | Operation::Index(_) | Operation::Trip(_) | Operation::View(_) => true,
            operation => is_computed(operation) && !self.must_be_stored[node.index()] && self.may_inline(node, used),
        };
        let used = if is_inlined { Use { depth: used.depth + 1, ..used } } else { self.new_stage(data.scope) };
        self.pass_on(node, used);
        if is_inlined { Fate::Inlined } else { Fate::Stored }
    }

    fn is_live(&self, scope: Option<usize>) -> bool {
        let ends_loop = |(data, used): (&std::rc::Rc<crate::graph::NodeData>, &Option<Use>)| {
            used.is_some() && scope.is_some_and(|repeat| data.operation == Operation::Repeat(repeat))
        };
        scope.is_none() || self.graph.nodes.iter().zip(&self.uses).any(ends_loop)
    }

    fn may_inline(&mut self, node: Node, used: Use) -> bool {
        let data = self.graph.data(node);
        let cost = self.costs[node.index()];
        let is_repeated = used.is_broadcast || used.scope != data.scope;
        let is_widened = matches!(data.operation, Operation::Map(Op::Cast(CastOp::SExt | CastOp::ZExt), _));
        if is_widened && cost.instructions == 1 || !cost.reads_memory && cost.instructions <= 8 && !used.is_in_reduction
        {
            return true;
        }
        if is_repeated || used.depth >= MAX_DEPTH {
            return false;
        }
        let Some(stage) = used.stage else { return cost.instructions <= CHEAP };
        let Operation::Reduce(..) = data.operation else { return true };
        let terms = Poly::product(&self.graph.shape(data.args[0])[data.shape.len()..]);
        if terms.fixed().is_some_and(|terms| terms <= FEW_TERMS) && (used.is_light || !self.is_product(node)) {
            return true;
        }
        let suits = used.is_light && !used.is_in_reduction && !self.is_large_product(node, &terms);
        suits && !std::mem::replace(&mut self.has_reduction[stage as usize], true)
    }

    /// Whether it sums the products of two broadcast operands.
    fn is_product(&self, node: Node) -> bool {
        let term = self.graph.data(self.graph.data(node).args[0]);
        let is_shared = |&arg: &Node| matches!(&self.graph.data(arg).operation, Operation::View(index) if is_broadcast(index, &term.shape));
        matches!(term.operation, Operation::Map(Op::Binary(BinaryOp::FMul | BinaryOp::Mul), _))
            && term.args.iter().all(is_shared)
    }

    fn is_large_product(&self, node: Node, terms: &Poly) -> bool {
        let data = self.graph.data(node);
        let size = |extent: &Poly| extent.fixed().map_or(f64::INFINITY, |fixed| fixed as f64);
        let shorter_side = data.shape.iter().rev().take(2).map(size).fold(f64::INFINITY, f64::min);
        self.is_product(node) && size(terms) * shorter_side * data.dtype.bytes() as f64 > SHARED_OPERAND_BYTES
    }

    /// Tells a node's arguments how they are used, given how it is.
    fn pass_on(&mut self, node: Node, used: Use) {
        let graph = self.graph;
        let data = graph.data(node);
        let path = (used.path ^ u64::from(node.0 + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
        let inside = Use { path, is_in_reduction: true, is_light: false, ..used };
        match &data.operation {
            Operation::View(index) => {
                let is_broadcast = used.is_broadcast || is_broadcast(index, &data.shape);
                self.want(data.args[0], Use { path, is_broadcast, ..used });
            }
            Operation::Map(op, _) => {
                let used = Use { is_light: used.is_light && is_light(op), ..used };
                data.args.iter().for_each(|&arg| self.want(arg, used));
            }
            Operation::Reduce(..) => {
                if let Some(stage) = used.stage.filter(|_| used.depth == 0) {
                    self.has_reduction[stage as usize] = true;
                }
                self.want(data.args[0], inside);
            }
            Operation::Gather => {
                let viewed = graph.data(data.args[0]);
                let source = if let Operation::View(_) = viewed.operation { viewed.args[0] } else { data.args[0] };
                self.must_be_stored[source.index()] = true;
                self.want(data.args[0], inside);
                self.want(data.args[1], Use { is_light: false, ..used });
            }
            Operation::Factor(..) | Operation::Scan(..) | Operation::Check(_) => {
                for &arg in &data.args {
                    let stage = self.new_stage(data.scope).stage;
                    self.want(arg, Use { stage, is_in_reduction: false, ..inside });
                }
            }
            Operation::Repeat(repeat) => {
                let (state, next) = data.args[1..].split_at(data.args.len() / 2);
                self.want(data.args[0], inside);
                for (&state, &next) in state.iter().zip(next) {
                    self.want_whole(state, Some(*repeat));
                    self.want_whole(next, Some(*repeat));
                }
            }
            &Operation::State { repeat, .. } => {
                let stage = self.new_stage(graph.loops[repeat].parent);
                self.want(data.args[0], stage);
            }
            _ => {
                for &arg in &data.args {
                    let stage = self.new_stage(data.scope);
                    self.want(arg, stage);
                }
            }
        }
    }
}

/// Whether it is one of the operations that an expression can hold.
pub(super) fn is_computed(operation: &Operation) -> bool {
    matches!(operation, Operation::Map(..) | Operation::Reduce(..) | Operation::Gather)
}

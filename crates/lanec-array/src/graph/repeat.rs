//! Loops that carry arrays from one trip to the next.

use super::{Graph, Node, Operation, Outcome};
use crate::DType;

pub(crate) struct Loop {
    pub parent: Option<usize>,
    count: Node,
    state: Vec<Node>,
}

impl Graph {
    /// Starts a loop of `count` trips, an `i64` with no axes. Gives the trip's number and its state.
    pub fn begin_repeat(&mut self, count: Node, first: &[Node]) -> Outcome<(Node, Vec<Node>)> {
        if self.rank(count) != 0 || self.dtype(count) != DType::I64 {
            return Err(format!("a loop's count can't be {}", self.describe(count)));
        }
        let repeat = self.loops.len();
        let mut state = Vec::new();
        for (part, &first) in first.iter().enumerate() {
            let data = self.nodes[first.index()].clone();
            state.push(self.add_in(Some(repeat), Operation::State { repeat, part }, &[first], data.dtype, &data.shape));
        }
        self.loops.push(Loop { parent: self.open_loop, count, state: state.clone() });
        self.open_loop = Some(repeat);
        Ok((self.add_in(Some(repeat), Operation::Trip(repeat), &[], DType::I64, &[]), state))
    }

    /// Ends the innermost loop with the state for the next trip, and gives that after the last.
    pub fn end_repeat(&mut self, next: &[Node]) -> Outcome<Vec<Node>> {
        let repeat = self.open_loop.ok_or("no loop is open")?;
        let Loop { parent, count, ref state } = self.loops[repeat];
        let state = state.clone();
        if state.len() != next.len() {
            return Err(format!("a loop's state has {} parts, not {}", state.len(), next.len()));
        }
        for (&first, &next) in state.iter().zip(next) {
            if (self.shape(first), self.dtype(first)) != (self.shape(next), self.dtype(next)) {
                let [first, next] = [first, next].map(|node| self.describe(node));
                return Err(format!("a loop's state starts as {first} and can't become {next}"));
            }
        }
        self.open_loop = parent;
        let whole =
            self.add_in(parent, Operation::Repeat(repeat), &[&[count], &*state, next].concat(), DType::I64, &[]);
        let last = |(part, &state): (usize, &Node)| {
            let data = self.nodes[state.index()].clone();
            self.add(Operation::Part(part), &[whole], data.dtype, &data.shape)
        };
        Ok(state.iter().enumerate().map(last).collect())
    }

    /// Whether a node may be used here: not if it depends on a trip of a loop that has ended.
    pub fn is_in_scope(&self, node: Node) -> bool {
        let mut open = std::iter::successors(self.open_loop, |&repeat| self.loops[repeat].parent);
        self.data(node).scope.is_none_or(|scope| open.any(|repeat| repeat == scope))
    }

    pub(crate) fn check_outside_loops(&self, method: &str) -> Outcome<()> {
        if self.open_loop.is_some() {
            return Err(format!(
                "`{method}` can't stand in the body of `repeat`; return the value in the loop's state"
            ));
        }
        Ok(())
    }
}

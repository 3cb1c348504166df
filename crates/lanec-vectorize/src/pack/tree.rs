//! The vector operations that would compute a list of scalars, and what they would cost.

use super::Purpose;
use super::accesses::Accesses;
use super::seeds::Seed;
use crate::facts::{is_lane_type, lane_bits};
use crate::lanes::{Values, widened};
use crate::plan::work::{Work, registers};
use crate::survey::groups::{CHUNK_BYTES, PAGE_BYTES};
use lanec_ir::{BinaryOp, Block, Body, Flags, Inst, Intrinsic, Op, Type, Value, handle};
use lanec_loops::Nest;
use lanec_target::Target;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

const MAX_DEPTH: u32 = 24;
/// The most nodes that one attempt at a tree may add.
const MAX_NODES: usize = 400;

handle!(
    /// A node comes after its operands.
    NodeId
);

pub enum Operand {
    Node(NodeId),
    Scalar(Value),
}

pub enum Kind {
    /// A run of memory, which is read in the place of a scalar load and at an offset from that one's address.
    Load { anchor: Value, offset: i64, length: u32, picks: Vec<i32> },
    /// Lanes of a vector that is there already.
    Picked { vector: Value, picks: Vec<i32> },
    /// Phis of the loop that the block is.
    Carried,
    /// Constants, a splat, or any scalars at all.
    Assembled,
    /// The lanes that `other` marks do its operation instead. For a negation, the others do nothing.
    Operation { op: Op, flags: Flags, operands: SmallVec<[Operand; 3]>, other: Option<(Op, Vec<bool>)> },
}

pub struct Node {
    pub lanes: Vec<Value>,
    pub kind: Kind,
    cost: f32,
    /// What its scalars cost.
    saving: f32,
}

pub struct Forest<'a> {
    pub target: &'a Target,
    pub body: &'a Body,
    nest: &'a Nest,
    pub block: Block,
    pub accesses: Accesses<'a>,
    pub purpose: Purpose,
    /// Whether phis may be packed.
    pub carries: bool,
    pub nodes: Vec<Node>,
    known: FxHashMap<Vec<Value>, NodeId>,
    first_new: usize,
}

/// Roughly in instructions.
fn weight(work: Work) -> f32 {
    work.operations() + 1.5 * work.divider_cycles + 3.0 * work.stalls
}

pub fn scalar_cost(target: &Target, body: &Body, value: Value) -> f32 {
    let mut work = Work::default();
    work.add_scalar(target, body, value);
    weight(work)
}

impl<'a> Forest<'a> {
    pub fn new(
        target: &'a Target,
        body: &'a Body,
        nest: &'a Nest,
        block: Block,
        accesses: Accesses<'a>,
        purpose: Purpose,
    ) -> Self {
        let (nodes, known) = Default::default();
        Self { target, body, nest, block, accesses, purpose, carries: false, nodes, known, first_new: 0 }
    }

    pub fn force_tree(&mut self, lanes: &[Value]) -> NodeId {
        self.first_new = self.nodes.len();
        self.node(lanes, 0)
    }

    /// Keeps the tree if it would pay, supposing that its scalars go. `saved` is what its seed saves.
    pub fn try_tree(&mut self, lanes: &[Value], saved: f32) -> Option<NodeId> {
        let root = self.force_tree(lanes);
        let gain: f32 = self.nodes[self.first_new..].iter().map(|node| node.saving - node.cost).sum();
        let is_idle = matches!(self.nodes[root.index()].kind, Kind::Assembled) && self.nodes[root.index()].cost > 1.0;
        if gain + saved > 0.0 && !is_idle {
            return Some(root);
        }
        for node in self.nodes.drain(self.first_new..) {
            self.known.remove(&node.lanes);
        }
        None
    }

    /// What all the trees together save beyond their cost, counting only the scalars that really go.
    pub fn gain(&self, trees: &[(Seed, NodeId)], uses: &[u32]) -> f32 {
        let body = self.body;
        let (phis, mut left) = self.carried_uses(trees);
        let carried: Vec<Value> = left.keys().copied().collect();
        let mut keep = |value: Value| *left.entry(value).or_insert(uses[value.index()]) += 1;
        let mut dead = Vec::new();
        let mut gain = -self.nodes.iter().map(|node| node.cost).sum::<f32>();
        for node in &self.nodes {
            match node.kind {
                Kind::Assembled => node.lanes.iter().copied().for_each(&mut keep),
                Kind::Picked { vector, .. } => keep(vector),
                _ => {}
            }
        }
        for (seed, node) in trees {
            match seed {
                Seed::Stores { stores, .. } => {
                    dead.extend(stores);
                    gain -= 1.0;
                }
                Seed::Inserts(root) => dead.push(*root),
                Seed::Carried { .. } => {}
                Seed::Sum { root, others, .. } => {
                    dead.push(*root);
                    others.iter().copied().for_each(&mut keep);
                    gain -= others.len() as f32 + 2.0 * self.nodes[node.index()].lanes.len().ilog2() as f32;
                }
            }
        }
        dead.extend(carried.into_iter().filter(|value| left[value] == 0 && !matches!(body[*value].op, Op::Phi(_))));
        while let Some(value) = dead.pop() {
            gain += scalar_cost(self.target, body, value);
            for &arg in body[value].args.iter().filter(|arg| self.accesses.positions.contains_key(arg)) {
                let count = left.entry(arg).or_insert(uses[arg.index()]);
                *count = count.wrapping_sub(1);
                dead.extend((*count == 0 && !matches!(body[arg].op, Op::Phi(_))).then_some(arg));
            }
        }
        // A phi that scalars still need is taken out of its vector, which a loop across the lanes can't do for a total.
        let taking_out = if self.purpose == Purpose::Speed { 2.0 } else { f32::INFINITY };
        phis.iter().filter(|phi| left[phi] > 0).fold(gain, |gain, _| gain - taking_out)
    }

    /// The packed phis; and for those and their next values, the uses that don't pass to the vectors by themselves.
    fn carried_uses(&self, trees: &[(Seed, NodeId)]) -> (FxHashSet<Value>, FxHashMap<Value, u32>) {
        let (mut packed, mut uses) = (FxHashSet::default(), FxHashMap::default());
        for (seed, nexts) in trees {
            let Seed::Carried { phis, .. } = seed else { continue };
            packed.extend(&self.nodes[phis.index()].lanes);
            let scalars = [phis, nexts].into_iter().flat_map(|node| &self.nodes[node.index()].lanes);
            uses.extend(scalars.map(|&value| (value, 0)));
        }
        for user in self.body[self.block].insts.iter().filter(|user| self.carries && !packed.contains(*user)) {
            for &arg in &self.body[*user].args {
                uses.entry(arg).and_modify(|count| *count += 1);
            }
        }
        (packed, uses)
    }

    fn node(&mut self, lanes: &[Value], depth: u32) -> NodeId {
        if let Some(&known) = self.known.get(lanes) {
            return known;
        }
        let is_splat = lanes.iter().all(|&lane| lane == lanes[0]);
        let may_grow = (!is_splat || self.purpose == Purpose::WholeTrips && self.stems_from_load(lanes[0], 3))
            && depth < MAX_DEPTH
            && self.nodes.len() - self.first_new < MAX_NODES;
        let found = may_grow
            .then(|| {
                self.load(lanes)
                    .or_else(|| self.picked(lanes))
                    .or_else(|| self.carried(lanes))
                    .or_else(|| self.operation(lanes, depth))
            })
            .flatten();
        let mut distinct = lanes.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let saving = if found.is_some() {
            distinct.iter().map(|&lane| scalar_cost(self.target, self.body, lane)).sum()
        } else {
            0.0
        };
        let (kind, cost) = found.unwrap_or_else(|| (Kind::Assembled, self.assembling_cost(lanes, is_splat)));
        self.nodes.push(Node { lanes: lanes.into(), kind, cost, saving });
        self.known.insert(lanes.into(), NodeId::new(self.nodes.len() - 1));
        NodeId::new(self.nodes.len() - 1)
    }

    /// Whether a few cheap steps make a value from one load. Spreading that over a record takes only one shuffle.
    fn stems_from_load(&self, value: Value, depth: u32) -> bool {
        let inst = &self.body[value];
        let mut operands = inst.args.iter().filter(|&&arg| self.body.constant(arg).is_none());
        let is_cheap =
            matches!(inst.op, Op::Cast(_) | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor | BinaryOp::FSub));
        self.origin(value).is_some()
            || depth > 0
                && is_cheap
                && operands.next().is_some_and(|&arg| self.stems_from_load(arg, depth - 1))
                && operands.next().is_none()
    }

    fn assembling_cost(&self, lanes: &[Value], is_splat: bool) -> f32 {
        let id = self.nest.innermost(self.block);
        let is_free =
            |lane: Value| self.body.constant(lane).is_some() || id.is_some_and(|id| self.nest.is_invariant(id, lane));
        let each = if self.body[lanes[0]].ty.is_float() { 1.0 } else { 1.5 };
        match lanes.iter().filter(|&&lane| !is_free(lane)).count() {
            0 => 0.0,
            // A load can broadcast.
            _ if is_splat && matches!(self.body[lanes[0]].op, Op::Load(_)) => 0.3,
            // What it is made of would still have to be taken from the records.
            _ if is_splat && self.carries && self.purpose == Purpose::WholeTrips => f32::INFINITY,
            _ if is_splat => 1.0,
            _ if self.purpose == Purpose::WholeTrips => f32::INFINITY,
            count => each * count as f32 + 0.5,
        }
    }

    /// The load that a scalar comes from, and the offset of its bytes in that load's family.
    fn origin(&self, value: Value) -> Option<(usize, i64)> {
        let inst = &self.body[value];
        let (load, lane) = match inst.op {
            Op::ExtractElement => (
                inst.args[0],
                self.body.splat(inst.args[1]).filter(|&lane| lane < self.body[inst.args[0]].ty.lanes().into())?,
            ),
            _ => (value, 0),
        };
        let number = self.accesses.number(load).filter(|_| lane_bits(inst.ty) >= 8)?;
        Some((number, self.accesses.list[number].offset + (lane * inst.ty.bits() / 8) as i64))
    }

    fn load(&self, lanes: &[Value]) -> Option<(Kind, f32)> {
        let list = &self.accesses.list;
        let origins: Vec<(usize, i64)> = lanes.iter().map(|&lane| self.origin(lane)).collect::<Option<_>>()?;
        let bytes = self.body[lanes[0]].ty.bits() as i64 / 8;
        let last = origins.iter().map(|&(number, _)| number).max()?;
        let low = origins.iter().map(|&(_, offset)| offset).min()?;
        let end = origins.iter().map(|&(_, offset)| offset).max()? + bytes;
        let family = list[last].family;
        let fits = |&(number, offset): &(usize, i64)| {
            list[number].family == family && (offset - low) % bytes == 0 && self.accesses.may_sink(number, last)
        };
        let (step, members) = &self.accesses.families[family];
        let size = match self.purpose {
            Purpose::WholeTrips => step.filter(|&step| step == lanes.len() as i64 * bytes && step >= end - low)?,
            Purpose::Speed => Some(((end - low) as u64).next_power_of_two() as i64)
                .filter(|&size| size <= 2 * lanes.len() as i64 * bytes)?,
        };
        // Bytes that the lanes don't need must lie between two that the stretch touches anyway.
        let near = members
            .iter()
            .map(|&member| &list[member])
            .filter(|access| access.ty.bits() > 0 && (access.offset - low).abs() < PAGE_BYTES / 4);
        let (first, beyond) = if size == end - low {
            (low, end)
        } else {
            near.fold((low, end), |all, access| (all.0.min(access.offset), all.1.max(access.end())))
        };
        let aligned = first + (low - first) / size * size;
        let start = [aligned, low, end - size].into_iter().find(|&start| {
            first <= start && start + size <= beyond && end <= start + size && (low - start) % bytes == 0
        })?;
        if !origins.iter().all(fits) {
            return None;
        }
        let picks: Vec<i32> = origins.iter().map(|&(_, offset)| ((offset - start) / bytes) as i32).collect();
        let length = (size / bytes) as u32;
        let is_moved = !picks.iter().copied().eq(0..length as i32);
        // Moves within a record are cheap for a whole vector of them only if none crosses 16 bytes.
        if is_moved && self.purpose == Purpose::WholeTrips && CHUNK_BYTES % size != 0 {
            return None;
        }
        // A loop's vectors would otherwise be taken apart by shuffles, which costs as much as this.
        let shuffles = f32::from(is_moved) - f32::from(self.purpose == Purpose::WholeTrips);
        let cost = registers(self.target, 8, size as u32) * (1.0 + shuffles);
        Some((Kind::Load { anchor: list[last].inst, offset: start - list[last].offset, length, picks }, cost))
    }

    fn carried(&self, lanes: &[Value]) -> Option<(Kind, f32)> {
        let is_own =
            |phi: &Value| self.accesses.positions.contains_key(phi) && matches!(self.body[*phi].op, Op::Phi(_));
        (self.carries && lanes.len() > 1 && lanes.iter().all(is_own)).then_some((Kind::Carried, 0.0))
    }

    fn picked(&self, lanes: &[Value]) -> Option<(Kind, f32)> {
        let vector = *self.body[lanes[0]].args.first().filter(|&&vector| self.body[vector].ty.bits() <= 512)?;
        let pick = |&lane: &Value| {
            let inst = &self.body[lane];
            let index =
                (inst.op == Op::ExtractElement && inst.args[0] == vector).then(|| self.body.splat(inst.args[1]))??;
            (index < self.body[vector].ty.lanes().into()).then_some(index as i32)
        };
        Some((Kind::Picked { vector, picks: lanes.iter().map(pick).collect::<Option<_>>()? }, 1.0))
    }

    fn operation(&mut self, lanes: &[Value], depth: u32) -> Option<(Kind, f32)> {
        use BinaryOp::*;
        let body = self.body;
        let ty = widened(body[lanes[0]].ty, lanes.len() as u32);
        let negated: Vec<bool> = lanes.iter().map(|&lane| body[lane].op == Op::FNeg).collect();
        if negated.contains(&true) && negated.contains(&false) {
            let plain: Vec<Value> =
                lanes.iter().map(|&lane| if body[lane].op == Op::FNeg { body[lane].args[0] } else { lane }).collect();
            let operands = [Operand::Node(self.node(&plain, depth + 1))].into_iter().collect();
            return Some((
                Kind::Operation { op: Op::Freeze, flags: Flags::empty(), operands, other: Some((Op::FNeg, negated)) },
                1.0 + lanes.len() as f32 / 2.0,
            ));
        }
        let model = &body[lanes[0]];
        let properties = model.op.properties();
        let twin = match model.op {
            Op::Binary(op @ (FAdd | FSub)) => Op::Binary(if op == FAdd { FSub } else { FAdd }),
            Op::Binary(op @ (Add | Sub)) => Op::Binary(if op == Add { Sub } else { Add }),
            ref op => op.clone(),
        };
        let is_alike = |&lane: &Value| {
            let inst = &body[lane];
            let matches = |(position, (&own, &first)): (usize, (&Value, &Value))| {
                matches!(body[own].ty, Type::Scalar(_))
                    && is_lane_type(body[own].ty)
                    && body[own].ty == body[first].ty
                    && (own == first || !properties.stays_scalar(position))
            };
            (inst.op == model.op || inst.op == twin)
                && self.accesses.positions.contains_key(&lane)
                && inst.args.iter().zip(&model.args).enumerate().all(matches)
        };
        if !properties.is_lanewise() || !is_lane_type(ty) || !lanes.iter().all(is_alike) {
            return None;
        }
        let rows = self.matched_operands(lanes);
        let operand = |position: usize| match properties.stays_scalar(position) {
            true => Operand::Scalar(model.args[position]),
            false => Operand::Node(self.node(&rows.iter().map(|row| row[position]).collect::<Vec<_>>(), depth + 1)),
        };
        let operands = (0..model.args.len()).map(operand).collect();
        let flags = lanes.iter().fold(Flags::all(), |flags, &lane| flags & body[lane].flags);
        let differs: Vec<bool> = lanes.iter().map(|&lane| body[lane].op != model.op).collect();
        let other = differs.contains(&true).then_some((twin, differs));
        let mut work = Work::default();
        work.add_vector(self.target, body, model, lane_bits(ty), ty.lanes());
        let cost = weight(work).max(1.0) * if other.is_some() { 2.5 } else { 1.0 };
        let flags = if other.is_some() { flags & Flags::FAST } else { flags };
        Some((Kind::Operation { op: model.op.clone(), flags, operands, other }, cost))
    }

    /// Each lane's operands, turned where that is allowed so that they are most like the lane's before.
    fn matched_operands(&self, lanes: &[Value]) -> Vec<Values> {
        let mut rows: Vec<Values> = Vec::with_capacity(lanes.len());
        for &lane in lanes {
            let mut row: Values = self.body[lane].args.clone();
            if let Some(before) = rows.last().filter(|_| commutes(&self.body[lane])) {
                let fit = |first: Value, second: Value| {
                    self.likeness(before[0], first, 2) + self.likeness(before[1], second, 2)
                };
                if fit(row[1], row[0]) > fit(row[0], row[1]) {
                    row.swap(0, 1);
                }
            }
            rows.push(row);
        }
        rows
    }

    fn likeness(&self, first: Value, second: Value, depth: u32) -> u32 {
        let (left, right) = (&self.body[first], &self.body[second]);
        let family = |(number, _): (usize, i64)| self.accesses.list[number].family;
        match (self.origin(first), self.origin(second)) {
            _ if first == second => 4,
            (Some(before), Some(after)) if family(before) == family(after) => {
                3 + u32::from(after.1 - before.1 == left.ty.bits() as i64 / 8)
            }
            _ if matches!((&left.op, &right.op), (Op::Constant(_), Op::Constant(_))) => 3,
            _ if left.op != right.op => 0,
            _ if depth == 0 || left.args.len() < 2 || !left.op.properties().is_lanewise() => 1,
            _ => {
                let fit = |a: usize, b: usize| {
                    self.likeness(left.args[0], right.args[a], depth - 1)
                        + self.likeness(left.args[1], right.args[b], depth - 1)
                };
                1 + fit(0, 1).max(if commutes(right) { fit(1, 0) } else { 0 }) / 2
            }
        }
    }
}

/// In its first two operands.
fn commutes(inst: &Inst) -> bool {
    use Intrinsic::*;
    match inst.op {
        Op::Binary(op) => op.is_commutative(),
        _ => matches!(inst.op, Op::Intrinsic(Fma | FMulAdd | SMin | SMax | UMin | UMax)),
    }
}

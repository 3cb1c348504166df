//! Where trees start.

use super::Purpose;
use super::carried;
use super::tree::{Forest, Kind, NodeId};
use crate::facts::{is_lane_type, lane_bits};
use crate::survey::groups::CHUNK_BYTES;
use lanec_ir::{Block, Body, Flags, Op, Type, Value};
use lanec_loops::carried::Fold;
use rustc_hash::FxHashSet;

/// The most lanes of a record that is packed whole.
const MAX_FIELDS: usize = 16;
/// A sum with fewer terms is as quick without the shuffles that end it.
const LEAST_TERMS: usize = 8;
const MAX_TERMS: usize = 256;

pub type Trees = Vec<(Seed, NodeId)>;

pub enum Seed {
    /// The vector is stored in the place of the last of these, at an offset from that one's address.
    Stores { stores: Vec<Value>, offset: i64 },
    /// It stands for the last of a chain of inserts.
    Inserts(Value),
    /// Its lanes and the other terms are folded, and stand for the root of a sum.
    Sum { root: Value, fold: Fold, flags: Flags, others: Vec<Value> },
    /// It is the next value of this node of phis, and is written at the end of their loop.
    Carried { phis: NodeId, end: Value },
}

impl Seed {
    /// The instruction in whose place the tree is written.
    pub fn anchor(&self) -> Value {
        match self {
            Self::Stores { stores, .. } => stores[stores.len() - 1],
            Self::Inserts(last) | Self::Sum { root: last, .. } | Self::Carried { end: last, .. } => *last,
        }
    }
}

pub fn may_have_seeds(body: &Body, block: Block) -> bool {
    let count = |test: fn(&Body, Value) -> bool| body[block].insts.iter().filter(|&&inst| test(body, inst)).count();
    count(|body, inst| {
        matches!(body[inst].op, Op::Store(_)) && !body[body[inst].args[0]].ty.is_vector()
            || body[inst].op == Op::InsertElement && body.splat(body[inst].args[2]) != Some(0)
    }) > 1
        || count(|body, inst| {
            body[inst].op == Op::InsertElement
                && body[inst].ty.lanes() == 2
                && body.splat(body[inst].args[2]) == Some(1)
        }) > 0
        || count(|body, inst| sum_step(body, inst).is_some()) >= LEAST_TERMS - 1
        || !carried::like_phis(body, block).is_empty()
}

/// The trees of a loop's stores, and those for the next values of all the phis that these reach or that are alike.
pub fn grow_with_phis(forest: &mut Forest, like_phis: &[Vec<Value>]) -> Option<Trees> {
    let (body, block) = (forest.body, forest.block);
    forest.carries = true;
    let (mut trees, _) = grow_from_all_stores(forest)?;
    let mut packed = FxHashSet::default();
    let mut groups = like_phis.iter();
    for number in 0.. {
        if number == forest.nodes.len() {
            let Some(group) = groups.find(|group| !group.iter().any(|phi| packed.contains(phi))) else { break };
            let most = forest.target.vector_bytes() * 8 / lane_bits(body[group[0]].ty);
            let lanes = match forest.purpose {
                Purpose::Speed => 1 << group.len().ilog2().min(most.ilog2()),
                Purpose::WholeTrips => group.len().min(MAX_FIELDS),
            };
            for phis in group.chunks_exact(lanes) {
                forest.force_tree(phis);
            }
        }
        let node = forest.nodes.get(number)?;
        if !matches!(node.kind, Kind::Carried) {
            continue;
        }
        let nexts: Vec<Value> = node.lanes.iter().filter_map(|&phi| carried::next(body, block, phi)).collect();
        let is_wanted = forest.purpose == Purpose::Speed || suits_whole_trips(forest, &node.lanes, &nexts);
        let is_own = nexts.iter().all(|next| forest.accesses.positions.contains_key(next));
        if !is_wanted || !is_own || !node.lanes.iter().all(|&phi| packed.insert(phi)) {
            return None;
        }
        let seed = Seed::Carried { phis: NodeId::new(number), end: *body[block].insts.last()? };
        trees.push((seed, forest.force_tree(&nexts)));
    }
    Some(trees)
}

/// A record of totals can go across the lanes, though narrow terms do better apart, where their sums have instructions
/// of their own. Any other record keeps its loop from being vectorised, so it must be a fair vector by itself.
fn suits_whole_trips(forest: &Forest, phis: &[Value], nexts: &[Value]) -> bool {
    let body = forest.body;
    let bits = body[phis[0]].ty.bits();
    let position = body[nexts[0]].args.iter().position(|&arg| arg == phis[0]);
    if position.is_some_and(|position| Fold::of(&body[nexts[0]], position).is_some()) {
        return body[phis[0]].ty.is_float() || forest.accesses.list.iter().all(|access| access.ty.bits() >= bits);
    }
    phis.len().is_power_of_two() && phis.len() as u64 * bits >= 8 * CHUNK_BYTES as u64
}

/// With the stores that they replace. `None` if whole trips are wanted and a store is left.
fn grow_from_all_stores(forest: &mut Forest) -> Option<(Trees, FxHashSet<Value>)> {
    let mut trees = Vec::new();
    for family in 0..forest.accesses.families.len() {
        grow_from_stores(forest, family, &mut trees);
    }
    let stored: FxHashSet<Value> = (trees.iter())
        .flat_map(|(seed, _)| if let Seed::Stores { stores, .. } = seed { &stores[..] } else { &[] })
        .copied()
        .collect();
    let is_whole = || forest.accesses.list.iter().all(|access| !access.is_write || stored.contains(&access.inst));
    (forest.purpose == Purpose::Speed || is_whole()).then_some((trees, stored))
}

pub fn grow(forest: &mut Forest, uses: &[u32], stretch: &[Value]) -> Trees {
    let Some((mut trees, stored)) = grow_from_all_stores(forest) else { return Vec::new() };
    if forest.purpose == Purpose::WholeTrips {
        return trees;
    }
    let body = forest.body;
    let mut taken: FxHashSet<Value> = stored.iter().map(|&store| body[store].args[0]).collect();
    for &root in stretch.iter().rev() {
        if body[root].op == Op::InsertElement {
            let is_last = !taken.contains(&root);
            taken.insert(body[root].args[0]);
            let lanes = scalars_of(body, root)
                .filter(|_| is_last && body[root].ty.bits() <= u64::from(forest.target.vector_bytes() * 8));
            trees.extend(
                lanes
                    .and_then(|lanes| forest.try_tree(&lanes, 0.5 * lanes.len() as f32))
                    .map(|node| (Seed::Inserts(root), node)),
            );
        } else if !taken.contains(&root) {
            trees.extend(grow_from_sum(forest, uses, root, &mut taken));
        }
    }
    trees
}

/// A scalar itself, or the lanes of a short vector that is built from scalars.
fn scalars_of(body: &Body, mut value: Value) -> Option<Vec<Value>> {
    let ty = body[value].ty;
    if !is_lane_type(ty) || lane_bits(ty) < 8 || ty.is_pointer() || ty.lanes() as usize > MAX_FIELDS {
        return None;
    }
    if !ty.is_vector() {
        return Some(vec![value]);
    }
    let mut lanes = vec![None; ty.lanes() as usize];
    for _ in 0..lanes.len() {
        let (Op::InsertElement, &[rest, scalar, index]) = (&body[value].op, &body[value].args[..]) else { return None };
        lanes.get_mut(body.splat(index)? as usize)?.get_or_insert(scalar);
        value = rest;
    }
    lanes.into_iter().collect()
}

/// A store, by its number among the accesses, and the scalars that it writes.
type Piece = (usize, Vec<Value>);

fn grow_from_stores(forest: &mut Forest, family: usize, trees: &mut Trees) {
    let (body, list) = (forest.body, &forest.accesses.list);
    let (step, members) = &forest.accesses.families[family];
    let step = *step;
    let stores = members.iter().copied().filter(|&number| list[number].is_write);
    let mut pieces: Vec<Piece> =
        stores.filter_map(|number| Some((number, scalars_of(body, body[list[number].inst].args[0])?))).collect();
    pieces.sort_by_key(|&(number, _)| list[number].offset);
    let follows = |before: &Piece, after: &Piece| {
        list[before.0].end() == list[after.0].offset && list[before.0].ty.element() == list[after.0].ty.element()
    };
    let runs: Vec<&[Piece]> = pieces.chunk_by(follows).collect();
    for mut run in runs {
        let bits = lane_bits(forest.accesses.list[run[0].0].ty) as usize;
        if forest.purpose == Purpose::WholeTrips {
            let lanes: usize = run.iter().map(|piece| piece.1.len()).sum();
            let is_record = step == Some((lanes * bits / 8) as i64) && (2..=MAX_FIELDS).contains(&lanes);
            trees.extend(is_record.then(|| try_stores(forest, run)).flatten());
            continue;
        }
        let most = forest.target.vector_bytes() as usize * 8 / bits;
        while run.len() > 1 {
            let lengths = run.iter().scan(0, |lanes, piece| {
                *lanes += piece.1.len();
                Some(*lanes)
            });
            let is_vector =
                |&(count, lanes): &(usize, usize)| count > 1 && lanes.is_power_of_two() && lanes * bits >= 32;
            let counts: Vec<_> = (1..).zip(lengths).take_while(|&(_, lanes)| lanes <= most).filter(is_vector).collect();
            let found =
                counts.into_iter().rev().find_map(|(count, _)| Some((count, try_stores(forest, &run[..count])?)));
            run = &run[found.as_ref().map_or(1, |&(count, _)| count)..];
            trees.extend(found.map(|(_, tree)| tree));
        }
    }
}

fn try_stores(forest: &mut Forest, pieces: &[Piece]) -> Option<(Seed, NodeId)> {
    let mut numbers: Vec<usize> = pieces.iter().map(|piece| piece.0).collect();
    numbers.sort_unstable();
    let last = *numbers.last()?;
    if !numbers.iter().all(|&number| forest.accesses.may_sink(number, last)) {
        return None;
    }
    numbers.iter().for_each(|&number| forest.accesses.list[number].turn = last);
    let lanes: Vec<Value> = pieces.iter().flat_map(|piece| &piece.1).copied().collect();
    let Some(node) = forest.try_tree(&lanes, lanes.len() as f32 - 1.0) else {
        numbers.iter().for_each(|&number| forest.accesses.list[number].turn = number);
        return None;
    };
    let list = &forest.accesses.list;
    let offset = list[pieces[0].0].offset - list[last].offset;
    Some((Seed::Stores { stores: numbers.iter().map(|&number| list[number].inst).collect(), offset }, node))
}

fn sum_step(body: &Body, value: Value) -> Option<Fold> {
    let inst = &body[value];
    let is_scalar = matches!(inst.ty, Type::Scalar(_)) && is_lane_type(inst.ty) && lane_bits(inst.ty) >= 8;
    Fold::of(inst, 1).filter(|fold| is_scalar && fold.op() == inst.op)
}

/// `taken` gets the steps of the sum.
fn grow_from_sum(
    forest: &mut Forest,
    uses: &[u32],
    root: Value,
    taken: &mut FxHashSet<Value>,
) -> Option<(Seed, NodeId)> {
    let body = forest.body;
    let fold = sum_step(body, root)?;
    let mut flags = body[root].flags;
    let mut terms = Vec::new();
    let mut work = vec![root];
    while let Some(value) = work.pop() {
        let is_step = sum_step(body, value) == Some(fold)
            && uses[value.index()] == 1
            && forest.accesses.positions.contains_key(&value);
        if value == root || is_step && terms.len() + work.len() < MAX_TERMS {
            taken.insert(value);
            flags &= body[value].flags;
            work.extend(body[value].args.iter().rev());
        } else {
            terms.push(value);
        }
    }
    let model = &body[*terms.last()?].op;
    let (mut alike, mut others): (Vec<Value>, Vec<Value>) =
        terms.iter().partition(|&&term| std::mem::discriminant(&body[term].op) == std::mem::discriminant(model));
    if alike.len() < LEAST_TERMS {
        return None;
    }
    alike.sort_by_key(|term| forest.accesses.positions.get(term).copied());
    others.extend(alike.drain(1 << alike.len().ilog2()..));
    let saved = alike.len() as f32 - 2.0 * alike.len().ilog2() as f32;
    Some((Seed::Sum { root, fold, flags: flags & Flags::FAST, others }, forest.try_tree(&alike, saved)?))
}

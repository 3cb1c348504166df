//! Decides the fate of each value. Users are visited before what they use, so each value knows all its uses.

use super::role::{Role, is_long, is_slow};
use super::timeline::Timeline;
use super::{Inputs, dimensions};
use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Op, Result, Value};
use lanec_loops::alias::{Aliases, Footprint, Location, is_volatile};
use lanec_target::Target;

/// How many writes may stand between a load and its last use before it is copied without a look at them.
const MAX_WRITES: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    /// It stays as it is.
    #[default]
    Kept,
    Dead,
    /// It is computed where it stands, with all that is fused into it.
    Root,
    /// It is computed inside this root, and never exists as a whole.
    Fused(Value),
    /// It takes no code: its users read its operand's place, or the memory that it loads.
    View,
}

/// The root that could compute a value, given its uses so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Claim {
    #[default]
    Unused,
    By(Value),
    Shared,
}

#[derive(Clone, Default)]
pub struct Node {
    pub role: Role,
    pub fate: Fate,
    pub time: u32,
    /// The last time at which its place must still hold it.
    pub read_until: u32,
    /// An instruction that is kept needs it as one vector.
    pub has_flat_use: bool,
    /// A root's first member, or a member's next.
    next_member: Option<Value>,
    /// The product or transpose that a root's formula is fused into.
    pub kernel: Option<Value>,
    /// It is long, or comes from a matrix intrinsic.
    is_matrix: bool,
    has_slow_member: bool,
    claim: Claim,
    /// Each use is worth this much if it could be a view: nothing where any layout serves, one where the user would
    /// lay it out for itself, and more where a view is no use.
    layout_demand: u32,
    /// Nothing for a parameter or a constant.
    pub block: Option<Block>,
}

impl Node {
    /// Whether a product or a transpose is the one user that minds its layout.
    pub fn is_left_factor(&self) -> bool {
        self.layout_demand == 1
    }
}

pub struct Graph<'a> {
    pub nodes: Vec<Node>,
    pub aliases: Aliases<'a>,
    pub timeline: Timeline,
    /// Each long phi's predecessors in order, with the phi and the value that it takes.
    pub phi_inputs: Vec<(Block, Value, Value)>,
    writes: Vec<(u32, Footprint)>,
}

impl std::ops::Index<Value> for Graph<'_> {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl<'a> Graph<'a> {
    pub fn new(body: &Body, cfg: &Cfg, aliases: Aliases<'a>, target: &Target) -> Result<Self> {
        let (nodes, timeline) = (vec![Node::default(); body.values.len()], Timeline::new(body, cfg));
        let mut graph = Self { nodes, aliases, timeline, phi_inputs: Vec::new(), writes: Vec::new() };
        for &block in &cfg.order {
            for (time, &value) in (graph.timeline.start(block)..).zip(&body[block].insts) {
                graph.describe(body, target, value, time, block)?;
            }
        }
        let in_order = || cfg.order.iter().flat_map(|&block| &body[block].insts).copied();
        for value in in_order() {
            graph.use_phi_inputs(body, cfg, value);
        }
        graph.phi_inputs.sort_unstable();
        graph.phi_inputs.dedup();
        for value in in_order().rev() {
            let node = &mut graph.nodes[value.index()];
            node.read_until = graph.timeline.reach(node.time, node.read_until);
            graph.nodes[value.index()].fate = graph.decide(body, target, value);
            graph.use_arguments(body, target, value);
        }
        Ok(graph)
    }

    /// What is fused into a root, in order.
    pub fn members(&self, root: Value) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self[root].next_member, |&member| self[member].next_member)
    }

    /// The memory that a load or a store reaches.
    pub fn location(&self, body: &Body, access: Value) -> Location {
        match (self.aliases.reads(body, access), self.aliases.writes(body, access)) {
            (Footprint::At(location), _) | (_, Footprint::At(location)) => location,
            _ => unreachable!("not a load or a store"),
        }
    }

    fn describe(&mut self, body: &Body, target: &Target, value: Value, time: u32, block: Block) -> Result<()> {
        let (inst, role) = (&body[value], Role::of(body, target, value)?);
        let is_matrix = match role {
            Role::None => false,
            Role::StridedLoad | Role::StridedStore | Role::Product | Role::Transpose => true,
            Role::Lanewise | Role::Store => {
                is_long(target, inst.ty)
                    || inst.args.iter().any(|&arg| self[arg].is_matrix || is_long(target, body[arg].ty))
            }
            _ => is_long(target, inst.ty),
        };
        self.nodes[value.index()] = Node { role, time, is_matrix, block: Some(block), ..Node::default() };
        let written = self.aliases.writes(body, value);
        if written != Footprint::Nothing {
            self.writes.push((time, written));
        }
        Ok(())
    }

    fn use_phi_inputs(&mut self, body: &Body, cfg: &Cfg, phi: Value) {
        let Op::Phi(blocks) = &body[phi].op else { return };
        for (&from, &input) in blocks.iter().zip(&body[phi].args) {
            if self[phi].role != Role::Phi {
                self.use_flat(input);
            } else if cfg.is_reachable(from) {
                self.use_place(input, self.timeline.end(from), Claim::Shared, 2);
                self.phi_inputs.push((from, phi, input));
            }
        }
    }

    fn decide(&mut self, body: &Body, target: &Target, value: Value) -> Fate {
        let (inst, node) = (&body[value], &self[value]);
        let is_volatile = is_volatile(body, value);
        let has_effect = is_volatile || matches!(node.role, Role::None | Role::Store | Role::StridedStore | Role::Phi);
        if node.claim == Claim::Unused && !has_effect {
            return Fate::Dead;
        }
        let root_here = match node.claim {
            Claim::By(root) if self[root].block == node.block => Some(root),
            _ => None,
        };
        let own_root = if node.is_matrix { Fate::Root } else { Fate::Kept };
        match node.role {
            Role::None => Fate::Kept,
            Role::Load | Role::StridedLoad if !is_volatile && self.stays_unchanged(body, value) => Fate::View,
            Role::Load if node.has_flat_use => Fate::Kept,
            Role::Load | Role::StridedLoad | Role::Store | Role::StridedStore | Role::Phi => own_root,
            Role::Splat(_) => Fate::View,
            Role::Window(_) if node.has_flat_use && !node.is_matrix && !is_long(target, body[inst.args[0]].ty) => {
                Fate::Kept
            }
            Role::Window(_) => Fate::View,
            Role::Lanewise => root_here.map_or(own_root, Fate::Fused),
            Role::Transpose if node.layout_demand <= 1 => Fate::View,
            Role::Product | Role::Transpose => {
                root_here.filter(|&root| self.can_take_kernel(body, root, value)).map_or(Fate::Root, Fate::Fused)
            }
            // The first step of a splat.
            Role::Insert if node.has_flat_use && body.constant(inst.args[0]).is_some() => Fate::Kept,
            Role::Extract | Role::Reduce(_) if self.is_flat_already(body, value) => Fate::Kept,
            Role::Insert | Role::Extract | Role::Reduce(_) => Fate::Root,
        }
    }

    fn is_flat_already(&self, body: &Body, reader: Value) -> bool {
        body[reader].args.iter().all(|&arg| !body[arg].ty.is_vector() || self[arg].role == Role::None)
    }

    fn can_take_kernel(&self, body: &Body, root: Value, kernel: Value) -> bool {
        let shape = if self[kernel].role == Role::Product {
            let [rows, _, columns] = dimensions(body, kernel);
            [rows, columns]
        } else {
            let [columns, rows] = dimensions(body, kernel);
            [rows, columns]
        };
        let fits = self[root].role != Role::StridedStore || dimensions(body, root) == shape;
        fits && self[root].kernel.is_none() && !self[root].has_slow_member
    }

    fn stays_unchanged(&self, body: &Body, load: Value) -> bool {
        let (node, location) = (&self[load], self.location(body, load));
        let later = &self.writes[self.writes.partition_point(|write| write.0 < node.time)..];
        let between = &later[..later.partition_point(|write| write.0 < node.read_until)];
        between.len() <= MAX_WRITES && !between.iter().any(|(_, written)| self.aliases.may_touch(written, &location))
    }

    /// Whether an insert may write into the temporary of its vector operand, which nothing else reads.
    pub fn inserts_in_place(&self, body: &Body, insert: Value) -> bool {
        let before = &self[body[insert].args[0]];
        (before.role, before.fate) == (Role::Insert, Fate::Root)
            && before.claim == Claim::By(insert)
            && before.block == self[insert].block
    }

    fn use_arguments(&mut self, body: &Body, target: &Target, value: Value) {
        let (inst, Node { role, fate, time, read_until, has_flat_use, layout_demand, .. }) =
            (&body[value], self[value].clone());
        let root = if let Fate::Fused(root) = fate { root } else { value };
        if root != value {
            self.nodes[value.index()].next_member = self.nodes[root.index()].next_member.replace(value);
        }
        let now = self[root].time;
        let owner = &mut self.nodes[root.index()];
        owner.has_slow_member |= is_slow(inst);
        if matches!(role, Role::Product | Role::Transpose) && fate != Fate::View {
            owner.kernel = Some(value);
        }
        let factors = (role == Role::Product).then(|| Inputs::of(body, target, value).values);
        let args = factors.as_ref().map_or(&inst.args[..], |factors| &factors[..]);
        for (index, &arg) in args.iter().enumerate() {
            let (until, claim, demand) = match (fate, role) {
                (Fate::Dead, _) => continue,
                _ if matches!(inst.op, Op::Phi(_)) => continue,
                (Fate::View, Role::Splat(scalar)) if !has_flat_use => return self.use_flat(scalar),
                (Fate::Kept, _) | (_, Role::Splat(_)) => {
                    self.use_flat(arg);
                    continue;
                }
                _ if !body[arg].ty.is_vector() => {
                    self.use_flat(arg);
                    continue;
                }
                (_, Role::Window(_)) if index > 0 => continue,
                (Fate::View, Role::Transpose) => (read_until.max(time), Claim::Shared, layout_demand),
                (Fate::View, _) => (read_until.max(time), Claim::Shared, 2),
                (_, Role::Product) if index == 1 => (now, Claim::Shared, 0),
                (_, Role::Product | Role::Transpose) => {
                    let is_near = self[arg].block == self[value].block;
                    (now, Claim::Shared, if is_near { 1 } else { 2 })
                }
                (_, Role::Insert) if self[arg].role == Role::Insert => (read_until.max(time), Claim::By(value), 2),
                (_, Role::Lanewise | Role::Store | Role::StridedStore) if !is_volatile(body, value) => {
                    (now, Claim::By(root), 2)
                }
                _ => (now, Claim::Shared, 2),
            };
            self.use_place(arg, until, claim, demand);
        }
    }

    fn use_place(&mut self, value: Value, until: u32, claim: Claim, layout_demand: u32) {
        let node = &mut self.nodes[value.index()];
        node.read_until = node.read_until.max(until);
        node.claim = if node.claim == Claim::Unused || node.claim == claim { claim } else { Claim::Shared };
        node.layout_demand = node.layout_demand.saturating_add(layout_demand);
    }

    fn use_flat(&mut self, value: Value) {
        self.use_place(value, 0, Claim::Shared, 2);
        self.nodes[value.index()].has_flat_use = true;
    }
}

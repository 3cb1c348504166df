//! Inner loops, which all lanes go through together.
//!
//! One that lanes leave at different times runs while any is left in it, and keeps each lane's last results.

use super::trip::Trip;
use crate::lanes::{Phrases, Values, widened};
use crate::survey::Step;
use crate::survey::masks::{Mask, MaskId};
use lanec_ir::{Block, IntPredicate, Op, Type, Value};
use lanec_loops::LoopId;
use rustc_hash::FxHashMap;

/// What a phi of an inner loop's new header stands for.
#[derive(Clone, Copy)]
enum Role {
    TripNumber,
    Original(Value),
    Active,
    /// What each lane last computed for a value.
    Result(Value),
    /// The lanes that have left by an edge.
    Left {
        mask: MaskId,
        edge: MaskId,
    },
}

pub struct OpenLoop {
    header: Block,
    roles: Vec<Role>,
    phis: Values,
    /// The block after the loop and the one that skips to it, if no lane may enter.
    bypass: Option<(Block, Block)>,
    /// The masks that were known before it.
    masks: FxHashMap<MaskId, Option<Value>>,
}

impl Trip<'_, '_> {
    /// `ahead` has the steps that follow.
    pub fn enter(&mut self, id: LoopId, ahead: &[Step]) {
        let (nest, anatomy) = (self.scene.nest, self.anatomy);
        let repetition = anatomy.masks.of_loop(id);
        let any = self.any_live(repetition.entry);
        let masks = self.masks.clone();
        let bypass = any.map(|any| {
            let after = self.builder.body.add_block();
            (after, self.builder.require(any, after))
        });

        let inside = ahead.iter().take_while(|&&step| step != Step::Leave(id));
        let values = inside.filter_map(|&step| if let Step::Value(value) = step { Some(value) } else { None });
        let is_own_phi =
            |&value: &Value| nest.home(value) == nest[id].header && matches!(self.builder.body[value].op, Op::Phi(_));
        let mut roles: Vec<Role> =
            [Role::TripNumber].into_iter().chain(values.filter(is_own_phi).map(Role::Original)).collect();
        if anatomy.variance.diverges(id) {
            roles.push(Role::Active);
            roles.extend(self.plan.live_outs[&id].iter().copied().map(Role::Result));
            roles.extend(anatomy.masks.iter().filter_map(|(mask, own)| match *own {
                Mask::Left { id: left, edge } if left == id => Some(Role::Left { mask, edge }),
                _ => None,
            }));
        }
        let starts: Values = roles.iter().map(|&role| self.start_of(id, role)).collect();
        let (header, phis) = self.builder.open_loop(&starts);
        for (&role, &phi) in roles.iter().zip(&phis) {
            match role {
                Role::TripNumber => self.trips.set(id, phi),
                Role::Original(value) => self.bind(value, phi),
                Role::Active => drop(self.masks.insert(repetition.active, Some(phi))),
                Role::Result(_) | Role::Left { .. } => {}
            }
        }
        self.unchanged.clear();
        self.open.push(OpenLoop { header, roles, phis, bypass, masks });
    }

    fn bind(&mut self, original: Value, value: Value) {
        if self.anatomy.variance.varies(original) {
            self.vectors.insert(original, value)
        } else {
            self.scalars.insert(original, value)
        };
    }

    /// A value in the form that this phi has.
    fn like(&mut self, phi: Value, value: Value) -> Value {
        if self.anatomy.variance.varies(phi) { self.vector(value) } else { self.scalar(value) }
    }

    fn start_and_next(&self, id: LoopId, phi: Value) -> (Value, Value) {
        self.scene.nest[id].start_and_next(self.builder.body, phi).expect("an inner loop has one latch")
    }

    fn start_of(&mut self, id: LoopId, role: Role) -> Value {
        let mask = widened(Type::I1, self.lanes);
        match role {
            Role::TripNumber => self.builder.bits(Type::I64, 0),
            Role::Original(phi) => self.like(phi, self.start_and_next(id, phi).0),
            Role::Active => {
                self.live_lanes(self.anatomy.masks.of_loop(id).entry).unwrap_or_else(|| self.builder.bits(mask, 1))
            }
            Role::Result(value) => self.builder.bits(widened(self.ty(value), self.lanes), 0),
            Role::Left { .. } => self.builder.bits(mask, 0),
        }
    }

    fn next_of(&mut self, id: LoopId, role: Role, phi: Value) -> Value {
        let masks = &self.anatomy.masks;
        let lanes_of = |trip: &mut Self, mask: MaskId| trip.mask(mask).expect("only the active lanes are in the loop");
        match role {
            Role::TripNumber => self.builder.plus(phi, 1),
            Role::Original(original) => self.like(original, self.start_and_next(id, original).1),
            Role::Active => lanes_of(self, masks.of_loop(id).again),
            Role::Result(value) if !self.vectors.contains_key(&value) => phi,
            Role::Result(value) => {
                let computed = lanes_of(self, masks.of_result(self.scene.nest, id, value));
                let new = self.vector(value);
                self.choose(computed, new, phi)
            }
            Role::Left { edge, .. } => {
                let leaving = lanes_of(self, edge);
                self.builder.either(phi, leaving)
            }
        }
    }

    pub fn leave(&mut self, id: LoopId) {
        let OpenLoop { header, roles, phis, bypass, masks } =
            self.open.pop().expect("a loop is entered before it is left");
        let nexts: Values = roles.iter().zip(&phis).map(|(&role, &phi)| self.next_of(id, role, phi)).collect();
        let active = roles.iter().position(|role| matches!(role, Role::Active));
        let again = match (active, self.anatomy.inner_trips.get(&id)) {
            (Some(active), _) => self.builder.any(nexts[active]),
            (None, Some(trips)) => {
                let trips = self.number(trips, Type::I64);
                self.builder.icmp(IntPredicate::Ne, nexts[0], trips)
            }
            (None, None) => self.goes_on(id),
        };
        self.builder.close_loop(header, &phis, &nexts, again);
        self.masks = masks;

        let is_result = |(role, _): &(Role, Value)| matches!(role, Role::Result(_) | Role::Left { .. });
        let mut results: Vec<(Role, Value)> = roles.into_iter().zip(nexts).filter(is_result).collect();
        if active.is_none() {
            let computed =
                |value: &Value| Some((Role::Result(*value), *self.vectors.get(value).or(self.scalars.get(value))?));
            results.extend(self.plan.live_outs[&id].iter().filter_map(computed));
        }
        let mut values: Values = results.iter().map(|&(_, value)| value).collect();
        if let Some((after, skipping)) = bypass {
            let nothing = |&value: &Value| {
                let ty = self.ty(value);
                self.builder.body.add_constant(
                    ty,
                    if ty.element().is_some() { lanec_ir::Constant::Bits(0) } else { lanec_ir::Constant::Zero },
                )
            };
            let skipped = values.iter().map(nothing).collect();
            self.builder.jump(after);
            values = self.builder.join(after, &[(self.builder.block, values), (skipping, skipped)]);
        }
        for (&(role, _), value) in results.iter().zip(values) {
            match role {
                Role::Result(original) => self.bind(original, value),
                Role::Left { mask, .. } => drop(self.masks.insert(mask, Some(value))),
                _ => {}
            }
        }
    }

    /// The test of a loop that all lanes leave together.
    fn goes_on(&mut self, id: LoopId) -> Value {
        let branch =
            crate::facts::back_branch(self.builder.body, self.scene.nest, id).expect("an inner loop has one latch");
        let branch = &self.builder.body[branch];
        let (condition, stays_if_true) =
            (self.scalar(branch.args[0]), branch.op.successors()[0] == self.scene.nest[id].header);
        if stays_if_true { condition } else { self.builder.not(condition) }
    }
}

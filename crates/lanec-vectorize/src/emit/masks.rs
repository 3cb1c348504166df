//! Computes masks. `None` stands for all lanes, and a scalar for all or none.

use super::trip::Trip;
use crate::lanes::Phrases;
use crate::survey::masks::{Mask, MaskId};
use lanec_ir::{Block, IntPredicate, Op, Value};

impl Trip<'_, '_> {
    /// It says nothing of whether a lane is fresh.
    pub fn mask(&mut self, id: MaskId) -> Option<Value> {
        if let Some(&known) = self.masks.get(&id) {
            return known;
        }
        let mask = match self.anatomy.masks.get(id) {
            &Mask::Edge { within, from, to } => {
                let within = self.mask(within);
                let leads = self.leads_to(from, to);
                self.builder.both(within, Some(leads))
            }
            Mask::Either(parts) => {
                let parts: Option<Vec<Value>> = parts.iter().map(|&part| self.mask(part)).collect();
                parts?.into_iter().reduce(|all, part| self.builder.either(all, part))
            }
            Mask::All => None,
            Mask::Active { .. } | Mask::Left { .. } | Mask::Same(_) => {
                let resolved = self.anatomy.masks.resolved(id);
                assert!(resolved != id, "an inner loop sets its own masks");
                self.mask(resolved)
            }
        };
        self.masks.insert(id, mask);
        mask
    }

    /// The fresh lanes, if the others could do harm. Those that only repeat what they did before can't.
    pub fn guarded_lanes(&self) -> Option<Value> {
        self.fresh.filter(|_| self.is_cut_short || self.plan.survey.dependences.revisits)
    }

    /// The lanes of a mask that may do what the program does there.
    pub fn live(&mut self, id: MaskId) -> Option<Value> {
        let mask = self.mask(id);
        self.builder.both(self.guarded_lanes(), mask)
    }

    /// The same, as a vector.
    pub fn live_lanes(&mut self, id: MaskId) -> Option<Value> {
        let live = self.live(id)?;
        Some(if self.ty(live).is_vector() { live } else { self.builder.repeat(live, self.lanes) })
    }

    /// Whether there is any such lane. One lane is always fresh.
    pub fn any_live(&mut self, id: MaskId) -> Option<Value> {
        let mask = self.mask(id)?;
        let live = if self.ty(mask).is_vector() { self.live(id)? } else { mask };
        Some(self.builder.any(live))
    }

    fn leads_to(&mut self, from: Block, to: Block) -> Value {
        let last = *self.builder.body[from].insts.last().expect("a block ends in a terminator");
        let branch = self.builder.body[last].clone();
        let selector = self.either_form(branch.args[0]);
        let Op::Switch(targets) = &branch.op else {
            return if branch.op.successors()[0] == to { selector } else { self.builder.not(selector) };
        };
        // The default's lanes are those that go nowhere else.
        let is_default = targets[0] == to;
        let cases = targets[1..].iter().zip(&branch.args[1..]).filter(|(target, _)| (**target == to) != is_default);
        let mut any = None;
        for (_, &case) in cases {
            let case = if self.ty(selector).is_vector() { self.vector(case) } else { case };
            let matches = self.builder.icmp(IntPredicate::Eq, selector, case);
            any = Some(any.map_or(matches, |any| self.builder.either(any, matches)));
        }
        let any = any.expect("a choice has two targets");
        if is_default { self.builder.not(any) } else { any }
    }
}

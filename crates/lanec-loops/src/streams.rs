//! The loads and stores of a loop, sorted into families whose addresses differ only by constants.

use crate::alias::{Aliases, Footprint, Location};
use crate::{Assumptions, Atom, Condition, Conditions, Evolution, LoopId, Polynomial, Term};
use lanec_ir::{Op, Type, Value};
use rustc_hash::FxHashMap;

/// One load or store, over all the trips of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub inst: Value,
    pub is_write: bool,
    pub ty: Type,
    pub bytes: i64,
    pub family: usize,
    /// From its family's address.
    pub offset: i64,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct Family {
    pub address: Polynomial,
    /// What each trip adds, apart from values that the loop computes. `None` if that is no invariant amount.
    pub step: Option<Polynomial>,
    /// The innermost loop around its members.
    pub home: LoopId,
    pub members: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Streams {
    /// In the order of the loop's blocks.
    pub list: Vec<Stream>,
    pub families: Vec<Family>,
    /// The addresses are right only where these hold.
    pub assumptions: Assumptions,
}

/// Larger constants stay in a family's address, so that sums of offsets can't overflow.
const MAX_OFFSET: i64 = 1 << 40;

impl Family {
    pub fn constant_step(&self) -> Option<i64> {
        self.step.as_ref()?.as_constant().filter(|step| step.unsigned_abs() < MAX_OFFSET as u64)
    }
}

impl Streams {
    pub fn members(&self, family: usize) -> impl Iterator<Item = &Stream> + Clone {
        self.families[family].members.iter().map(|&member| &self.list[member])
    }

    /// Takes each value that counts a step in elements to be one, and adds the conditions for that. Gives whether there
    /// was any.
    pub fn assume_unit_strides(&mut self, conditions: &mut Conditions) -> bool {
        let mut has_assumed = false;
        for index in 0..self.families.len() {
            let Some(step) = self.families[index].step.as_ref().filter(|step| step.constant == 0) else { continue };
            let [Term { factors, scale }] = step.terms() else { continue };
            let &[stride @ Atom::Value(..)] = &factors[..] else { continue };
            if self.members(index).any(|stream| stream.bytes != *scale) {
                continue;
            }
            has_assumed |= conditions.require(Condition::unsigned(0.into(), Polynomial::from(stride).plus(-1)));
            for family in &mut self.families {
                for polynomial in [&mut family.address].into_iter().chain(&mut family.step) {
                    let (rest, slope) = polynomial.split(stride);
                    *polynomial = rest + &slope;
                }
            }
        }
        has_assumed
    }

    /// The same, but only these are members of their families.
    pub fn filtered(&self, is_kept: impl Fn(usize, &Stream) -> bool) -> Self {
        let mut kept = self.clone();
        kept.families
            .iter_mut()
            .for_each(|family| family.members.retain(|&member| is_kept(member, &self.list[member])));
        kept
    }

    pub fn address(&self, stream: &Stream) -> Polynomial {
        self.families[stream.family].address.clone().plus(stream.offset)
    }

    /// The first offset of a family, and the one after its last byte.
    pub fn span(&self, family: usize) -> (i64, i64) {
        let ends = self.members(family).map(|stream| (stream.offset, stream.offset + stream.bytes));
        ends.reduce(|all, own| (all.0.min(own.0), all.1.max(own.1))).unwrap_or_default()
    }
}

impl Evolution<'_> {
    /// The plain loads and stores of a loop and of those inside it.
    pub fn streams(&mut self, id: LoopId, aliases: &Aliases) -> Streams {
        let (body, nest) = (self.body, self.nest);
        let mut streams = Streams::default();
        let mut numbers = FxHashMap::default();
        for inst in nest[id].insts(body) {
            let (address, ty, footprint) = match body[inst].op {
                Op::Load(_) => (body[inst].args[0], body[inst].ty, aliases.reads(body, inst)),
                Op::Store(_) => (body[inst].args[1], body[body[inst].args[0]].ty, aliases.writes(body, inst)),
                _ => continue,
            };
            let Footprint::At(location) = footprint else { continue };
            let home = nest.loop_of(inst).unwrap_or(id);
            let mut address = self.of(address, nest.home(inst));
            let mut assumptions = Assumptions::new();
            let mut step = None;
            if let Some(linear) = self.linear(id, &address, &mut assumptions) {
                address = linear.step.times(&Atom::Trip(id).into()) + &linear.start;
                step = Some(linear.step);
                assumptions.retain(|assumption| !streams.assumptions.contains(assumption));
                streams.assumptions.append(&mut assumptions);
            }
            let is_near = address.constant.unsigned_abs() < MAX_OFFSET as u64;
            let offset = if is_near { std::mem::take(&mut address.constant) } else { 0 };
            let family = *numbers.entry((address, home)).or_insert_with_key(|(address, _)| {
                streams.families.push(Family { address: address.clone(), step, home, members: Vec::new() });
                streams.families.len() - 1
            });
            streams.families[family].members.push(streams.list.len());
            streams.list.push(Stream {
                inst,
                is_write: matches!(body[inst].op, Op::Store(_)),
                ty,
                bytes: self.types.store_size(ty) as i64,
                family,
                offset,
                location: location.anywhere_in_object(),
            });
        }
        streams
    }
}

//! Phis whose trips can be shared out and joined afterwards: totals, and choices of one trip's values.

use crate::{LoopId, Nest, Users};
use lanec_ir::{BinaryOp, Body, Flags, FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Scalar, Value};
use rustc_hash::FxHashSet;

/// An operation that is associative and commutative, or that its flags let us treat so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Binary(BinaryOp),
    /// A minimum or a maximum.
    Extreme(Intrinsic),
}

impl Fold {
    /// How the instruction takes in more, if its argument number `position` is the total so far.
    pub fn of(inst: &Inst, position: usize) -> Option<Self> {
        use {BinaryOp::*, Intrinsic::*};
        let may_reorder =
            inst.flags.contains(Flags::REASSOC) && matches!(inst.ty.element()?, Scalar::Float | Scalar::Double);
        Some(match inst.op {
            Op::Binary(op @ (Add | Mul | And | Or | Xor)) => Self::Binary(op),
            Op::Binary(Sub) if position == 0 => Self::Binary(Add),
            Op::Binary(op @ (FAdd | FMul)) if may_reorder => Self::Binary(op),
            Op::Binary(FSub) if may_reorder && position == 0 => Self::Binary(FAdd),
            Op::Intrinsic(Fma | FMulAdd) if may_reorder && position == 2 => Self::Binary(FAdd),
            Op::Intrinsic(extreme @ (SMin | SMax | UMin | UMax | MinNum | MaxNum | Minimum | Maximum)) => {
                Self::Extreme(extreme)
            }
            _ => return None,
        })
    }

    pub fn op(self) -> Op {
        match self {
            Self::Binary(op) => Op::Binary(op),
            Self::Extreme(intrinsic) => Op::Intrinsic(intrinsic),
        }
    }

    /// The intrinsic that folds the lanes of a vector.
    pub fn across_lanes(self) -> Intrinsic {
        use {BinaryOp::*, Intrinsic::*};
        match self {
            Self::Binary(Add) => ReduceAdd,
            Self::Binary(Mul) => ReduceMul,
            Self::Binary(And) => ReduceAnd,
            Self::Binary(Or) => ReduceOr,
            Self::Binary(Xor) => ReduceXor,
            Self::Binary(FMul) => ReduceFMul,
            Self::Binary(_) => ReduceFAdd,
            Self::Extreme(SMin) => ReduceSMin,
            Self::Extreme(SMax) => ReduceSMax,
            Self::Extreme(UMin) => ReduceUMin,
            Self::Extreme(UMax) => ReduceUMax,
            Self::Extreme(MinNum) => ReduceFMin,
            Self::Extreme(MaxNum) => ReduceFMax,
            Self::Extreme(Minimum) => ReduceFMinimum,
            Self::Extreme(_) => ReduceFMaximum,
        }
    }

    /// The bits that change nothing. `None` for a fold that may just as well take in the same value twice.
    pub fn identity(self, element: Scalar) -> Option<u64> {
        use BinaryOp::*;
        match (self, element) {
            (Self::Binary(Add | Xor), _) => Some(0),
            (Self::Binary(Mul), _) => Some(1),
            (Self::Binary(FAdd), _) => Some(1 << (element.bits() - 1)),
            (Self::Binary(FMul), Scalar::Float) => Some(1f32.to_bits().into()),
            (Self::Binary(FMul), _) => Some(1f64.to_bits()),
            _ => None,
        }
    }
}

/// A total that nothing else in the loop looks at.
#[derive(Clone, Debug)]
pub struct Reduction {
    pub phi: Value,
    pub fold: Fold,
    /// What all its steps allow.
    pub flags: Flags,
    /// The values that hold it on the way from the phi back to the phi, without that.
    pub links: Vec<Value>,
}

/// Phis that are all replaced in the same trips, and that nothing else in the loop looks at.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The values of the last such trip are kept.
    pub members: Vec<Member>,
    /// The members are replaced where this has the value `when`.
    pub condition: Value,
    pub when: bool,
    /// Present if a trip must beat the first member to replace it.
    pub contest: Option<Contest>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub phi: Value,
    pub next: Value,
    /// What replaces it.
    pub offer: Value,
}

/// The comparison by which an offer, on its left, beats the value so far. No NaN wins or loses it.
#[derive(Clone, Debug)]
pub struct Contest {
    /// In its strict form.
    pub beats: Op,
    pub later_wins_ties: bool,
}

pub struct Finder<'a> {
    pub body: &'a Body,
    pub nest: &'a Nest,
    pub users: &'a Users,
    pub id: LoopId,
}

impl Finder<'_> {
    fn users_inside(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        self.users.of(value).iter().copied().filter(|&user| !self.nest.is_invariant(self.id, user))
    }

    pub fn reduction(&self, phi: Value) -> Option<Reduction> {
        let (_, next) = self.nest[self.id].start_and_next(self.body, phi)?;
        let mut chain = vec![phi];
        let mut members = FxHashSet::from_iter([phi]);
        let mut visited = 0;
        while let Some(&link) = chain.get(visited) {
            visited += 1;
            for user in self.users_inside(link) {
                let is_other_phi =
                    user != phi && self.nest.home(user) == self.nest[self.id].header && self.is_phi(user);
                if is_other_phi || self.body[user].ty != self.body[phi].ty {
                    return None;
                }
                chain.extend(members.insert(user).then_some(user));
            }
        }
        let mut fold = None;
        let mut flags = Flags::FAST;
        for &link in &chain[1..] {
            let inst = &self.body[link];
            let mut positions = (0..inst.args.len()).filter(|&position| members.contains(&inst.args[position]));
            let is_sound = match inst.op {
                Op::Phi(_) => positions.count() == inst.args.len(),
                Op::Select => positions.eq([1, 2]),
                _ => {
                    let own = Fold::of(inst, positions.next()?)?;
                    flags &= inst.flags;
                    positions.next().is_none() && *fold.get_or_insert(own) == own
                }
            };
            if !is_sound {
                return None;
            }
        }
        members.contains(&next).then_some(Reduction { phi, fold: fold?, flags, links: chain.split_off(1) })
    }

    fn is_phi(&self, value: Value) -> bool {
        matches!(self.body[value].op, Op::Phi(_))
    }

    /// A phi that a select replaces, with the select's condition and the value of that which does so.
    fn member(&self, phi: Value) -> Option<(Member, Value, bool)> {
        let is_own = self.is_phi(phi) && self.nest.home(phi) == self.nest[self.id].header;
        let (_, next) = self.nest[self.id].start_and_next(self.body, phi).filter(|_| is_own)?;
        let (Op::Select, &[condition, yes, no]) = (&self.body[next].op, &self.body[next].args[..]) else { return None };
        let offer = if no == phi { yes } else { no };
        let is_private = self.users_inside(next).eq([phi]) && self.nest.loop_of(next) == Some(self.id);
        (is_private && (yes == phi) != (no == phi) && !self.body[phi].ty.is_vector()).then_some((
            Member { phi, next, offer },
            condition,
            no == phi,
        ))
    }

    /// A member that only its own select looks at.
    fn follower(&self, phi: Value) -> Option<(Member, Value, bool)> {
        self.member(phi).filter(|(member, ..)| self.users_inside(phi).eq([member.next]))
    }

    /// The value of the last trip that passes a test. The caller sees to it that no [`Finder::contest`] claims it.
    pub fn last_match(&self, phi: Value) -> Option<Selection> {
        let (member, condition, when) = self.follower(phi)?;
        Some(Selection { members: vec![member], condition, when, contest: None })
    }

    /// The least or greatest value, and whatever else is noted when that changes.
    pub fn contest(&self, phi: Value) -> Option<Selection> {
        let body = self.body;
        let (_, next) = self.nest[self.id].start_and_next(body, phi)?;
        let mut others = self.users_inside(phi).filter(|&user| user != next);
        let test = others.next().filter(|_| others.next().is_none())?;
        let (offer, test_op) = match (&body[test].op, &body[test].args[..]) {
            (&Op::ICmp(predicate), &[left, right]) if left == phi => (right, Op::ICmp(predicate.swapped())),
            (&Op::FCmp(predicate), &[left, right]) if left == phi => (right, Op::FCmp(predicate.swapped())),
            (op @ (Op::ICmp(_) | Op::FCmp(_)), &[left, _]) => (left, op.clone()),
            _ => return None,
        };
        let condition = self.narrowed_by_other_tests(test);
        let (mut members, mut when) = (vec![Member { phi, next, offer }], None);
        for select in self.users_inside(condition) {
            let owner = self.users_inside(select).next()?;
            let (member, own_condition, own_when) =
                if owner == phi { self.member(phi)? } else { self.follower(owner)? };
            let is_offer_apart = if owner == phi { member.offer == offer } else { member.offer != condition };
            if member.next != select
                || own_condition != condition
                || *when.get_or_insert(own_when) != own_when
                || !is_offer_apart
            {
                return None;
            }
            members.extend((owner != phi).then_some(member));
        }
        let when = when.filter(|&when| when || condition == test)?;
        let contest = Contest::of(&test_op, when, body[test].flags)?;
        let is_replaced_alike = if body[next].op == Op::Select {
            body[next].args[0] == condition
        } else {
            condition == test && self.is_winner_of(next, [phi, offer], &contest, body[test].flags)
        };
        let is_sound =
            is_replaced_alike && offer != phi && !body[phi].ty.is_vector() && self.nest.loop_of(test) == Some(self.id);
        is_sound.then_some(Selection { members, condition, when, contest: Some(contest) })
    }

    /// The conjunction that is a test's only user, or else the test.
    fn narrowed_by_other_tests(&self, test: Value) -> Value {
        let mut users = self.users_inside(test);
        let only = users.next().filter(|_| users.next().is_none());
        let is_conjunction = |user: &Value| match (&self.body[*user].op, &self.body[*user].args[..]) {
            (Op::Select, &[_, _, no]) => self.body[no].ty.bits() == 1 && self.body.splat(no) == Some(0),
            (op, _) => *op == Op::Binary(BinaryOp::And),
        };
        only.filter(is_conjunction).unwrap_or(test)
    }

    /// Whether `next` is the minimum or the maximum that the contest between the two would give.
    fn is_winner_of(&self, next: Value, [phi, offer]: [Value; 2], contest: &Contest, test_flags: Flags) -> bool {
        let inst = &self.body[next];
        let is_plain = (inst.flags & test_flags).contains(Flags::NNAN) && inst.flags.contains(Flags::NSZ);
        let extreme = match contest.beats {
            Op::ICmp(IntPredicate::Sgt) => Intrinsic::SMax,
            Op::ICmp(IntPredicate::Slt) => Intrinsic::SMin,
            Op::ICmp(IntPredicate::Ugt) => Intrinsic::UMax,
            Op::ICmp(_) => Intrinsic::UMin,
            Op::FCmp(FloatPredicate::Ogt) if is_plain => Intrinsic::MaxNum,
            Op::FCmp(_) if is_plain => Intrinsic::MinNum,
            _ => return false,
        };
        inst.op == Op::Intrinsic(extreme)
            && (inst.args[..] == [phi, offer] || inst.args[..] == [offer, phi])
            && self.users_inside(next).eq([phi])
    }
}

impl Contest {
    /// For a test with the offer on its left, whose outcome `when` makes that win.
    fn of(test: &Op, when: bool, flags: Flags) -> Option<Self> {
        let (beats, later_wins_ties) = match *test {
            Op::ICmp(predicate) => {
                use IntPredicate::*;
                match if when { predicate } else { predicate.negated() } {
                    own @ (Sgt | Sge) => (Op::ICmp(Sgt), own == Sge),
                    own @ (Slt | Sle) => (Op::ICmp(Slt), own == Sle),
                    own @ (Ugt | Uge) => (Op::ICmp(Ugt), own == Uge),
                    own @ (Ult | Ule) => (Op::ICmp(Ult), own == Ule),
                    Eq | Ne => return None,
                }
            }
            Op::FCmp(predicate) => {
                use FloatPredicate::*;
                match if when { predicate } else { predicate.negated() } {
                    Ugt | Uge | Ult | Ule if !flags.contains(Flags::NNAN) => return None,
                    own @ (Ogt | Oge | Ugt | Uge) => (Op::FCmp(Ogt), matches!(own, Oge | Uge)),
                    own @ (Olt | Ole | Ult | Ule) => (Op::FCmp(Olt), matches!(own, Ole | Ule)),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(Self { beats, later_wins_ties })
    }
}

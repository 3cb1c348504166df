//! Addresses as sums of scaled values, and the way back to instructions. All arithmetic is modulo 2⁶⁴.

use super::Editor;
use crate::{Binary, Block, Op, Shift, Ty, Unary, Value};
use smallvec::SmallVec;

/// How many instructions one address is read through.
const MAX_STEPS: u32 = 16;
/// How far back a builder looks for an equal instruction.
const SHARING_WINDOW: usize = 24;

/// `value * factor * scale`
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    pub value: Value,
    pub factor: Option<Value>,
    pub scale: i64,
}

pub(super) type Terms = SmallVec<[Term; 3]>;

pub(super) struct Sum {
    /// Sorted, so that equal sums compare equal.
    pub terms: Terms,
    pub constant: i64,
}

impl Sum {
    /// Reads through the instructions that `is_inside` accepts, and through any addition of a constant. With
    /// `distributes`, a value from outside may be a factor.
    pub fn of(code: &Editor, root: Value, distributes: bool, is_inside: impl Fn(Value) -> bool) -> Self {
        let mut sum = Self { terms: Terms::new(), constant: 0 };
        let mut work = SmallVec::<[Term; 8]>::new();
        work.push(Term { value: root, factor: None, scale: 1 });
        let mut steps = 0;
        while let Some(term @ Term { value, factor, scale }) = work.pop() {
            let inst = &code[value];
            let part = |index: usize, by: i64| Term { value: inst.args[index], factor, scale: scale.wrapping_mul(by) };
            let constant = inst.args.get(1).and_then(|&arg| code.function.int(arg));
            steps += u32::from(!inst.args.is_empty());
            match inst.op {
                Op::Int(number) => match factor {
                    Some(value) => sum.add(Term { value, factor: None, scale: scale.wrapping_mul(number) }),
                    None => sum.constant = sum.constant.wrapping_add(scale.wrapping_mul(number)),
                },
                _ if inst.ty != Ty::I64 || steps > MAX_STEPS => sum.add(term),
                Op::Binary(Binary::Add) if constant.is_some() || is_inside(value) => {
                    work.extend([part(0, 1), part(1, 1)]);
                }
                _ if !is_inside(value) => sum.add(term),
                Op::Binary(Binary::Sub) => work.extend([part(0, 1), part(1, -1)]),
                Op::Unary(Unary::Neg) => work.push(part(0, -1)),
                Op::Unary(Unary::Not) if factor.is_none() => {
                    sum.constant = sum.constant.wrapping_sub(scale);
                    work.push(part(0, -1));
                }
                Op::ShiftBy(Shift::Left, count) => work.push(part(0, 1 << count)),
                Op::Binary(Binary::Mul) => match (constant, inst.args.iter().position(|&arg| !is_inside(arg))) {
                    (Some(number), _) => work.push(part(0, number)),
                    (None, Some(side)) if distributes && factor.is_none() => {
                        work.push(Term { factor: Some(inst.args[side]), ..part(1 - side, 1) });
                    }
                    _ => sum.add(term),
                },
                _ => sum.add(term),
            }
        }
        sum.terms.retain(|term| term.scale != 0);
        sum.terms.sort_unstable();
        sum
    }

    fn add(&mut self, term: Term) {
        match self.terms.iter_mut().find(|known| (known.value, known.factor) == (term.value, term.factor)) {
            Some(known) => known.scale = known.scale.wrapping_add(term.scale),
            None => self.terms.push(term),
        }
    }
}

/// Makes 64-bit arithmetic for one block, folding constants and sharing what it made lately.
pub(super) struct SumBuilder {
    block: Block,
    pub insts: Vec<Value>,
}

impl SumBuilder {
    pub fn new(block: Block) -> Self {
        Self { block, insts: Vec::new() }
    }

    /// Takes over an instruction, which the caller removes from its old block.
    pub fn adopt(&mut self, code: &mut Editor, value: Value) {
        code.homes[value.index()] = self.block;
        self.insts.push(value);
    }

    fn emit(&mut self, code: &mut Editor, op: Op, args: &[Value]) -> Value {
        let is_same = |a: Value, b: Value| a == b || matches!(code[a].op, Op::Int(_)) && code[a].op == code[b].op;
        let is_equal = |&&old: &&Value| {
            code[old].op == op
                && code[old].ty == Ty::I64
                && code[old].args.iter().zip(args).all(|(&a, &b)| is_same(a, b))
        };
        if let Some(&old) = self.insts.iter().rev().take(SHARING_WINDOW).find(is_equal) {
            return old;
        }
        let value = code.add(self.block, op, Ty::I64, args);
        self.insts.push(value);
        value
    }

    pub fn add(&mut self, code: &mut Editor, left: Value, right: Value) -> Value {
        match (code.function.int(left), code.function.int(right)) {
            (Some(left), Some(right)) => code.int(left.wrapping_add(right)),
            (Some(_), None) => self.add(code, right, left),
            (None, Some(0)) => left,
            _ => self.emit(code, Op::Binary(Binary::Add), &[left, right]),
        }
    }

    pub fn offset(&mut self, code: &mut Editor, value: Value, by: i64) -> Value {
        if by == 0 {
            return value;
        }
        let by = code.int(by);
        self.add(code, value, by)
    }

    pub fn scaled(&mut self, code: &mut Editor, value: Value, scale: i64) -> Value {
        match code.function.int(value) {
            _ if scale == 1 => value,
            Some(number) => code.int(number.wrapping_mul(scale)),
            None if scale == 0 => code.int(0),
            None if scale == -1 => self.emit(code, Op::Unary(Unary::Neg), &[value]),
            None if scale.count_ones() == 1 => {
                self.emit(code, Op::ShiftBy(Shift::Left, scale.trailing_zeros() as u8), &[value])
            }
            None => {
                let scale = code.int(scale);
                self.emit(code, Op::Binary(Binary::Mul), &[value, scale])
            }
        }
    }

    pub fn term(&mut self, code: &mut Editor, Term { value, factor, scale }: Term) -> Value {
        match (factor, code.function.int(value)) {
            (None, _) => self.scaled(code, value, scale),
            (Some(factor), Some(number)) => self.scaled(code, factor, number.wrapping_mul(scale)),
            (Some(factor), None) => {
                let product = self.emit(code, Op::Binary(Binary::Mul), &[value, factor]);
                self.scaled(code, product, scale)
            }
        }
    }

    /// Unscaled terms go first, so that the last addition has the shape of an addressing mode.
    pub fn total(&mut self, code: &mut Editor, terms: &[Term]) -> Value {
        let mut total = None;
        for &term in terms.iter().filter(|term| term.scale == 1).chain(terms.iter().filter(|term| term.scale != 1)) {
            let value = self.term(code, term);
            total = Some(total.map_or(value, |total| self.add(code, total, value)));
        }
        total.unwrap_or_else(|| code.int(0))
    }
}

//! Atomic accesses and fences. One with a scope that only a GPU has is passed through.

use super::Reader;
use super::instructions::Reading;
use crate::{Access, Atomic, Compound, Op, Ordering, Result, RmwOp, Type};

impl Reader<'_> {
    /// The scope and the orderings, of which only `cmpxchg` has a second, and the alignment.
    /// `make` gets that second ordering.
    pub(super) fn atomic(
        &mut self,
        volatile: bool,
        ty: Type,
        make: impl FnOnce(Atomic, Option<Ordering>) -> Op,
    ) -> Result<Reading> {
        let scope = if self.cursor.eat_word("syncscope") { self.cursor.parenthesized()?.map(str::trim) } else { None };
        let is_single_thread = scope == Some("\"singlethread\"") || self.cursor.eat_word("singlethread");
        let ordering =
            self.cursor.eat_as(Ordering::from_name).ok_or_else(|| self.cursor.expected("a memory ordering"))?;
        let second = self.cursor.eat_as(Ordering::from_name);
        let access = Access { align: self.optional_alignment()?, volatile };
        let op = make(Atomic { ordering, is_single_thread, access }, second);
        Ok(if is_single_thread || scope.is_none_or(|scope| scope == "\"\"") {
            Reading::Known(op, ty)
        } else {
            Reading::Other("a `syncscope` other than \"singlethread\"", ty)
        })
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Reading> {
        let start = self.cursor;
        let is_weak = self.cursor.eat_word("weak");
        let volatile = self.cursor.eat_word("volatile");
        let [_, value, _] = self.typed_values()?;
        let pair = Compound::Struct { name: None, fields: [value, Type::I1].into(), packed: false };
        let pair = self.intern(pair, start)?;
        self.atomic(volatile, pair, |atomic, failure| Op::CmpXchg {
            atomic,
            failure: failure.unwrap_or(Ordering::Monotonic),
            is_weak,
        })
    }

    pub(super) fn read_modify_write(&mut self) -> Result<Reading> {
        let volatile = self.cursor.eat_word("volatile");
        let op = RmwOp::from_name(self.cursor.take_word());
        let [_, value] = self.typed_values()?;
        let reading = self.atomic(volatile, value, |atomic, _| Op::AtomicRmw(op.unwrap_or(RmwOp::Xchg), atomic))?;
        Ok(if op.is_some() { reading } else { Reading::Other("this kind of `atomicrmw`", value) })
    }
}

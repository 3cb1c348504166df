//! `invoke`, landing pads and `resume`.
//!
//! An `invoke` becomes a call that returns either way and says whether an exception stopped it, and then a branch. A
//! landing pad is two phis of what those calls gave.

use crate::Lowering;
use crate::shape::Values;
use lanec_ir::{self as ir, Callee, Constant, Inst, Result};
use lanec_lir::{Block, Clause, IntPredicate, Landing, Op, Ty};

impl Lowering<'_> {
    pub(crate) fn invoke(&self, callee: Callee, inst: &Inst, [normal, pad]: [Block; 2]) -> Result<Values> {
        let returned = self.call_instruction(callee, inst, Some(self.landing(self.landing_pad_of(pad))?))?;
        let exception = returned.exception.expect("the call has a landing pad");
        self.exceptions.borrow_mut().insert(self.ops.b.block(), exception);
        let returns = self.ops.compare(IntPredicate::Eq, Ty::I64, exception[0], self.ops.number(Ty::I64, 0));
        self.ops.branch(returns, [normal, pad]);
        Ok(returned.values)
    }

    fn landing_pad_of(&self, block: Block) -> &Inst {
        let mut insts = self.body[block].insts.iter().map(|&value| &self.body[value]);
        insts.find(|inst| !matches!(inst.op, ir::Op::Phi(_))).expect("a block has a terminator")
    }

    fn landing(&self, pad: &Inst) -> Result<Landing> {
        let ir::Op::LandingPad { is_cleanup, clauses } = &pad.op else {
            return self.ops.refuse(format_args!("an `invoke` that unwinds to a `{}`", pad.op.name()));
        };
        let clause = |(clause, &arg): (&ir::Clause, &ir::Value)| match (clause, self.body.constant(arg)) {
            (ir::Clause::Catch, Some(constant)) => self.type_number(constant).map(Clause::Catch),
            (ir::Clause::Filter, Some(Constant::Members(types))) => {
                types.iter().map(|ty| self.type_number(ty)).collect::<Result<_>>().map(Clause::Filter)
            }
            (ir::Clause::Filter, Some(Constant::Zero)) => {
                let nulls =
                    self.layout.leaves(self.body[arg].ty).into_iter().map(|_| self.type_number(&Constant::Bits(0)));
                nulls.collect::<Result<_>>().map(Clause::Filter)
            }
            _ => self.ops.refuse("a `landingpad` clause that is no constant list of types"),
        };
        Ok(Landing {
            is_cleanup: *is_cleanup,
            clauses: clauses.iter().zip(&pad.args).map(clause).collect::<Result<_>>()?,
        })
    }

    /// The number by which the personality routine names a type of exception.
    pub(crate) fn type_number(&self, type_info: &Constant) -> Result<u32> {
        let symbol = match *type_info {
            Constant::Bits(0) => None,
            Constant::Symbol(symbol) => Some(self.symbol(symbol)?),
            _ => return self.ops.refuse("a type of exception that is neither a symbol nor null"),
        };
        let type_infos = &mut self.ops.b.function_mut().type_infos;
        if !type_infos.contains(&symbol) {
            type_infos.push(symbol);
        }
        Ok(type_infos.iter().take_while(|&&known| known != symbol).count() as u32 + 1)
    }

    /// The phis get their arguments from [`Self::connect_landing_pad`].
    pub(crate) fn landing_pad(&self, inst: &Inst) -> Result<Values> {
        let is_usual = self.layout.leaves(inst.ty).iter().map(|leaf| leaf.shape.full).eq([Ty::I64, Ty::I32]);
        if !is_usual || self.layout.register_count(inst.ty) != 2 {
            return self.ops.refuse("a `landingpad` whose type is not `{ ptr, i32 }`");
        }
        Ok(self.aggregate_phi(inst.ty))
    }

    pub(crate) fn connect_landing_pad(&self, pad: ir::Value, block: Block) {
        let phis = &self.parts[self.facts[pad.index()].start as usize..][..2];
        let (mut function, exceptions) = (self.ops.b.function_mut(), self.exceptions.borrow());
        for (index, &phi) in phis.iter().enumerate() {
            let args = function.blocks[block.index()].incoming.iter().map(|from| exceptions[from][index]).collect();
            function[phi].args = args;
        }
    }

    pub(crate) fn resume(&self, landed: ir::Value) -> Result<()> {
        let is_pointer = |&exception: &_| self.ops.b.def(exception).ty.class == lanec_lir::Class::Int;
        let Some(exception) = self.flattened(landed).first().copied().filter(is_pointer) else {
            return self.ops.refuse("a `resume` of something other than what a `landingpad` gives");
        };
        self.ops.passing().call_library("_Unwind_Resume", &[(exception, Ty::I64)], &[]);
        self.ops.b.terminate(Op::Trap, &[], &[]);
        Ok(())
    }
}

//! Blocks, calls and frames. Frames are kept on the heap, so deep recursion can't overflow the host's stack.

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::lane::{Lane, Lanes};
use crate::operation::Operand;
use lanec_ir::{Block, Body, Callee, Function, Inst, Intrinsic, Op, Value};

struct Frame<'m> {
    body: &'m Body,
    block: Block,
    /// The instruction in progress, as an index into the block.
    index: usize,
    values: Vec<Option<Lanes>>,
    allocas: Vec<u64>,
    /// What the values count towards the memory limit.
    reserved: u64,
}

impl Frame<'_> {
    fn current(&self) -> Value {
        self.body[self.block].insts[self.index]
    }
}

enum Next<'m> {
    Result(Lanes),
    Jump(Block),
    Call(&'m Function),
    Return(Lanes),
}

impl<'m> Machine<'m> {
    pub(crate) fn run(&mut self, function: &'m Function, arguments: Vec<Lanes>) -> Result<Lanes> {
        let mut frames = Vec::new();
        let result = self.enter(&mut frames, function, arguments).and_then(|()| self.run_frames(&mut frames));
        let at = frames.last().map_or(self.module[function.symbol].at, |frame| frame.body[frame.current()].at);
        frames.into_iter().for_each(|frame| self.leave(frame));
        result.map_err(|fault| fault.placed(at))
    }

    fn run_frames(&mut self, frames: &mut Vec<Frame<'m>>) -> Result<Lanes> {
        let mut args = Vec::new();
        while let Some(frame) = frames.last_mut() {
            let inst = &frame.body[frame.current()];
            args.clear();
            let mut work = inst.ty.lanes() as usize;
            for &arg in &inst.args {
                let lanes = self.value(frame, arg)?;
                work = work.max(if inst.op == Op::ExtractElement { 0 } else { lanes.len() });
                args.push(Operand { ty: frame.body[arg].ty, lanes });
            }
            self.spend(1 + (2 * work + args.len()) as u64 / 4)?;
            self.memory.check_room(u64::from(inst.ty.lanes()) * 8)?;
            match self.execute(frame, inst, &mut args)? {
                Next::Result(lanes) => self.finish(frame, lanes)?,
                Next::Jump(block) => self.jump(frame, block)?,
                Next::Call(callee) => self.enter(frames, callee, args.drain(..).map(|arg| arg.lanes).collect())?,
                Next::Return(lanes) => {
                    frames.pop().into_iter().for_each(|frame| self.leave(frame));
                    match frames.last_mut() {
                        Some(caller) => self.finish(caller, lanes)?,
                        None => return Ok(lanes),
                    }
                }
            }
        }
        Ok(Lanes::default())
    }

    fn execute(&mut self, frame: &mut Frame<'m>, inst: &Inst, args: &mut Vec<Operand>) -> Result<Next<'m>> {
        let types = &self.module.types;
        Ok(match &inst.op {
            Op::Jump(block) => Next::Jump(*block),
            Op::Branch(blocks) => Next::Jump(blocks[1 - self.decide(args[0][0], "a branch's condition")? as usize]),
            Op::Switch(blocks) => {
                for &word in args[0].iter() {
                    self.decide(word, "a switch's selector")?;
                }
                let matches = |case: &Operand| case.iter().zip(args[0].iter()).all(|(a, b)| a.bits == b.bits);
                Next::Jump(blocks[args[1..].iter().position(matches).map_or(0, |case| case + 1)])
            }
            Op::Return => Next::Return(args.pop().map(|arg| arg.lanes).unwrap_or_default()),
            Op::Unreachable => return Err(Fault::undefined("the run reached `unreachable`")),
            Op::Alloca { allocated, align } => {
                let count = args.first().map_or(Ok(1), |count| self.decide(count[0], "an alloca's count"))?;
                let size = types.size(*allocated).saturating_mul(count);
                let align = align.map_or(types.align(*allocated), u64::from);
                let address = self.memory.allocate("an alloca".into(), size, align)?;
                frame.allocas.push(address);
                self.spend(size / 32)?;
                Next::Result([Lane::exact(address)].into())
            }
            Op::Intrinsic(Intrinsic::StackSave) => Next::Result([Lane::exact(frame.allocas.len() as u64)].into()),
            Op::Intrinsic(Intrinsic::StackRestore) => {
                let kept = (self.decide(args[0][0], "a saved stack")? as usize).min(frame.allocas.len());
                frame.allocas.drain(kept..).for_each(|address| self.memory.free(address));
                Next::Result(Lanes::default())
            }
            Op::Target(intrinsic) => Next::Result(match self.scalar_intrinsic(intrinsic.operation, args)? {
                Some(lanes) if lanes.len() == self.lane_count(inst.ty)? => lanes.into(),
                _ => self.external(&intrinsic.name, inst, args)?.into(),
            }),
            // Nothing that the interpreter runs can throw, so no landing pad is ever reached.
            Op::Call(callee) | Op::Invoke(callee, _) => self.dispatch(*callee, inst, args)?,
            Op::Intrinsic(intrinsic) => Next::Result(self.intrinsic(*intrinsic, inst, args)?.into()),
            op => Next::Result(self.operate(op, inst.ty, inst.flags, args)?),
        })
    }

    fn dispatch(&mut self, callee: Callee, inst: &Inst, args: &mut Vec<Operand>) -> Result<Next<'m>> {
        let module = self.module;
        let direct = if let Callee::Symbol(symbol) = callee { module.function(symbol) } else { None };
        let function = match direct {
            Some(function) => function,
            None => {
                let address = match callee {
                    Callee::Symbol(alias) => self.addresses[alias.index()],
                    Callee::Indirect => self.decide(args.pop().map_or(Lane::POISON, |arg| arg[0]), "a callee")?,
                };
                self.spend(module.functions.len() as u64 / 32)?;
                let found = module.functions.iter().find(|function| self.addresses[function.symbol.index()] == address);
                found.ok_or_else(|| Fault::undefined("the callee is not a function"))?
            }
        };
        let name = &module[function.symbol].name;
        let signature = &function.signature;
        if function.body.is_none() {
            return Ok(Next::Result(self.external(name, inst, args)?.into()));
        }
        if signature.variadic_after.is_some() {
            args.truncate(signature.params.len());
        }
        if inst.ty != signature.result
            || !args.iter().map(|arg| arg.ty).eq(signature.params.iter().map(|param| param.0))
        {
            return Err(Fault::undefined(format!("the call's types are not those of @{name}")));
        }
        Ok(Next::Call(function))
    }

    fn enter(&mut self, frames: &mut Vec<Frame<'m>>, function: &'m Function, arguments: Vec<Lanes>) -> Result<()> {
        let depth = self.options.limits.depth;
        if frames.len() >= depth {
            return Err(Fault::limit(format!("the run exceeds the interpreter's limit of {depth} nested calls")));
        }
        let body = function.body.as_ref().expect("callers look for a body");
        let reserved = body.values.len() as u64 * 8;
        self.spend(reserved / 128)?;
        self.memory.reserve(reserved)?;
        let values = vec![None; body.values.len()];
        let frame = Frame { body, block: Block(0), index: 0, values, allocas: Vec::new(), reserved };
        frames.push(frame);
        let frame = frames.last_mut().expect("just pushed");
        for (index, (mut lanes, (_, attributes))) in arguments.into_iter().zip(&function.signature.params).enumerate() {
            if let Some(ty) = attributes.ty("byval") {
                let types = &self.module.types;
                let size = types.size(ty);
                let align = attributes.number("align").unwrap_or(types.align(ty));
                let copy = self.memory.allocate("a byval argument".into(), size, align)?;
                frame.allocas.push(copy);
                self.copy(Lane::exact(copy), lanes[0], Lane::exact(size), false)?;
                lanes = [Lane::exact(copy)].into();
            }
            self.define(frame, Value::new(index), lanes)?;
        }
        Ok(())
    }

    fn leave(&mut self, frame: Frame) {
        self.memory.release(frame.reserved);
        frame.allocas.into_iter().for_each(|address| self.memory.free(address));
    }

    fn value(&mut self, frame: &mut Frame, value: Value) -> Result<Lanes> {
        if let Some(lanes) = &frame.values[value.index()] {
            return Ok(lanes.clone());
        }
        let constant = frame.body.constant(value);
        let constant = constant.ok_or_else(|| Fault::undefined("a value is used before it is defined"))?;
        let lanes = self.constant(frame.body[value].ty, constant)?;
        self.define(frame, value, lanes.clone())?;
        Ok(lanes)
    }

    fn define(&mut self, frame: &mut Frame, value: Value, lanes: Lanes) -> Result<()> {
        let bytes = lanes.len() as u64 * 8;
        if frame.values[value.index()].replace(lanes).is_none() {
            self.memory.reserve(bytes)?;
            frame.reserved += bytes;
        }
        Ok(())
    }

    fn finish(&mut self, frame: &mut Frame, result: Lanes) -> Result<()> {
        self.define(frame, frame.current(), result)?;
        if let Op::Invoke(_, [normal, _]) = frame.body[frame.current()].op {
            return self.jump(frame, normal);
        }
        frame.index += 1;
        Ok(())
    }

    /// All phis read their inputs before any takes its new value.
    fn jump(&mut self, frame: &mut Frame, to: Block) -> Result<()> {
        let body = frame.body;
        let mut moves = Vec::new();
        for &phi in &body[to].insts {
            let Op::Phi(predecessors) = &body[phi].op else { break };
            let edge = predecessors.iter().position(|&from| from == frame.block);
            let edge = edge.ok_or_else(|| Fault::undefined("a phi has no value for this edge"))?;
            self.spend(1 + edge as u64 / 32)?;
            moves.push((phi, self.value(frame, body[phi].args[edge])?));
        }
        (frame.block, frame.index) = (to, moves.len());
        moves.into_iter().try_for_each(|(phi, lanes)| self.define(frame, phi, lanes))
    }
}

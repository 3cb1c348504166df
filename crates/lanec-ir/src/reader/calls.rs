//! Calls, and the step from any LLVM's spelling of an intrinsic to today's.

use super::body::Local;
use super::{Name, Reader};
use crate::{
    Attribute, Attributes, Barrier, Block, CallSite, Callee, Constant, Error, Flags, Function, Inst, Intrinsic, Op,
    Position, Result, Scalar, Signature, SymbolId, TargetIntrinsic, TargetOp, Type,
};

/// What stands between a call's type and its arguments.
enum CallTarget<'a> {
    /// A name that starts with `llvm.`.
    Intrinsic(&'a str, Position),
    Symbol(SymbolId),
    Address,
    /// Inline assembly, which lanec understands only if it is empty.
    Assembly(Option<Barrier>),
}

/// Whether calls of this name normally become something that has no declaration.
pub fn needs_no_declaration(name: &str) -> bool {
    intrinsic_named(name).is_some() || TargetOp::named(name).is_some() || debug_kind(name).is_some()
}

fn debug_kind(name: &str) -> Option<&str> {
    name.strip_prefix("llvm.dbg.").filter(|kind| matches!(*kind, "value" | "declare" | "assign" | "label"))
}

/// The type suffixes say nothing that the call doesn't, and have changed often, so any will do.
fn intrinsic_named(name: &str) -> Option<Intrinsic> {
    let mut name = name.strip_prefix("llvm.")?;
    let is_own = name.starts_with("lanec.");
    name = name.strip_prefix("lanec.").unwrap_or(name);
    if let Some(rest) = name.strip_prefix("experimental.") {
        match rest.strip_prefix("vector.reduce.").and_then(|rest| rest.get(..4)) {
            Some("v2.f") if rest.contains("v2.fadd.") => return Some(Intrinsic::ReduceFAdd),
            Some("v2.f") if rest.contains("v2.fmul.") => return Some(Intrinsic::ReduceFMul),
            // The first version of these treated its start value differently.
            Some("fadd" | "fmul") => return None,
            _ if rest.starts_with("vector.compress") || rest.starts_with("vector.extract.last") => {}
            _ if rest.starts_with("vector.") || rest.starts_with("stepvector") => name = rest,
            _ => {}
        }
    }
    if name.starts_with("vector.splice.left.") || name.starts_with("vector.splice.right.") {
        return Some(Intrinsic::Splice);
    }
    loop {
        if let Some(intrinsic) = Intrinsic::from_name(name) {
            return (intrinsic.is_own() == is_own).then_some(intrinsic);
        }
        name = name.rsplit_once('.').filter(|(_, suffix)| suffix.bytes().any(|byte| byte.is_ascii_digit()))?.0;
    }
}

/// Whether an older LLVM would not know today's name.
fn was_renamed(op: &Op) -> bool {
    use Intrinsic::*;
    matches!(op, Op::Intrinsic(StackSave | StackRestore | PartialReduceAdd | EhTypeIdFor | Frexp | ObjectSize))
        || matches!(op, Op::Intrinsic(VarAnnotation | Annotation | PtrAnnotation))
}

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, opcode: &str, start: usize) -> Result<Option<Inst>> {
        let tail = ["tail", "musttail", "notail"].into_iter().find(|&tail| tail == opcode);
        if tail.is_some() {
            self.cursor.expect_word("call")?;
        }
        let flags = self.flags(Flags::FAST);
        let convention = self.convention()?;
        let result_attributes = self.value_attributes()?;
        let space = self.address_space()?.unwrap_or(0);
        let (result, declared) = self.type_or_function()?;
        let at = self.cursor.position();
        let target = self.call_target(space)?;
        if let CallTarget::Intrinsic(name, _) = target
            && let Some(kind) = debug_kind(name)
        {
            return self.debug_call(kind).map(|()| None);
        }

        let mut signature = Signature { convention, result_attributes, ..Signature::new(result, []) };
        let forwards = self.arguments(&mut signature)?;
        if let Some(declared) = declared {
            let count = if declared.is_variadic { declared.fixed.len() } else { usize::MAX };
            if !signature.params.iter().take(count).map(|param| param.0).eq(declared.fixed.iter().copied()) {
                return Err(Error::new(at, "the arguments don't match the function type of this call"));
            }
            signature.variadic_after = declared.is_variadic.then_some(count as u32);
        }
        signature.attributes = self.attributes()?;
        let bundles = self.bundles()?;
        let successors = self.call_successors(opcode)?;
        let unusual = match &target {
            _ if opcode == "callbr" => Some("callbr"),
            CallTarget::Assembly(Some(barrier)) if !self.repeats_inputs(barrier, &signature) => Some("inline assembly"),
            CallTarget::Assembly(None) => Some("inline assembly"),
            CallTarget::Assembly(_) | CallTarget::Intrinsic(..) if successors.is_some() => {
                Some("an `invoke` of assembly or of an intrinsic")
            }
            _ if forwards => Some("a call that forwards its caller's variadic arguments"),
            _ if space != 0 => Some("a call in another address space"),
            _ if self.needs_missing_layout(&Op::Freeze, result) => Some(super::passthrough::UNSIZED),
            _ => None,
        };

        let call = |callee| successors.map_or(Op::Call(callee), |blocks| Op::Invoke(callee, blocks));
        let op = match &target {
            &CallTarget::Intrinsic(name, at) => {
                let known = intrinsic_named(name).map(Op::Intrinsic);
                let known = known.or_else(|| Some(Op::Target(Box::new(TargetIntrinsic::named(name)?))));
                let takes_bundles = |op: &Op| bundles.is_none() || *op == Op::Intrinsic(Intrinsic::Assume);
                match known.filter(|op| unusual.is_none() && takes_bundles(op)) {
                    Some(op) => op,
                    None => call(Callee::Symbol(self.declare_intrinsic(name, &signature, at))),
                }
            }
            &CallTarget::Symbol(symbol) => call(Callee::Symbol(symbol)),
            CallTarget::Assembly(Some(barrier)) => Op::Barrier(Box::new(barrier.clone())),
            CallTarget::Address | CallTarget::Assembly(None) => call(Callee::Indirect),
        };
        let has_bundles = bundles.is_some() && !matches!(op, Op::Intrinsic(_));
        if let Some(name) = unusual.or(has_bundles.then_some("a call with operand bundles")) {
            return Ok(Some(self.other(name, result, start)));
        }
        let mut inst = Inst { flags, ..self.with_operands(op, result) };
        match target {
            CallTarget::Address => inst.args.rotate_left(1),
            CallTarget::Symbol(_) => drop(inst.args.remove(0)),
            CallTarget::Intrinsic(name, _) if name.starts_with("llvm.vector.splice.right.") => {
                self.splice_from_right(&mut inst)
            }
            CallTarget::Intrinsic(name, _) if was_renamed(&inst.op) => inst.notes_mut().spelling = Some(name.into()),
            _ => {}
        }
        if let Op::Intrinsic(intrinsic) = inst.op {
            self.move_alignment_to_attributes(intrinsic, &mut inst, &mut signature)?;
            if bundles.is_some() {
                inst.notes_mut().bundles = bundles;
            }
            let mut all = signature.params.iter().map(|param| &param.1);
            let is_bare = all.all(|attributes| attributes.0.is_empty());
            if is_bare
                && tail.is_none()
                && signature.variadic_after.is_none()
                && signature.attributes.0.is_empty()
                && signature.result_attributes.0.is_empty()
            {
                return Ok(Some(inst));
            }
        }
        inst.notes_mut().call = Some(Box::new(CallSite { signature, tail }));
        Ok(Some(inst))
    }

    /// An output that is tied to an input of another type would reinterpret a register.
    fn repeats_inputs(&self, barrier: &Barrier, call: &Signature) -> bool {
        let output = |index| match barrier.outputs.len() {
            1 => Some(call.result),
            _ => self.module.types.member_at(call.result, &[index]),
        };
        (0..)
            .zip(&barrier.outputs)
            .all(|(index, &input)| call.params.get(input as usize).map(|param| param.0) == output(index))
    }

    fn call_target(&mut self, space: u16) -> Result<CallTarget<'a>> {
        let at = self.cursor.position();
        let name = self.cursor.word_at(1);
        if self.cursor.peek() == b'@' && name.starts_with("llvm.") {
            self.cursor.advance(1 + name.len());
            return Ok(CallTarget::Intrinsic(name, at));
        }
        let mut quoted = self.cursor;
        if quoted.eat(b'@')
            && quoted.peek() == b'"'
            && let Some(name) =
                quoted.raw_string().ok().filter(|name| name.starts_with("llvm.") && !name.contains('\\'))
        {
            self.cursor = quoted;
            return Ok(CallTarget::Intrinsic(name, at));
        }
        let start = self.cursor.at;
        if self.cursor.eat_word("asm") {
            for word in ["sideeffect", "alignstack", "inteldialect", "unwind"] {
                self.cursor.eat_word(word);
            }
            let code = super::cursor::unescape(self.cursor.raw_string()?);
            self.cursor.expect(b',')?;
            let constraints = self.cursor.raw_string()?;
            return Ok(CallTarget::Assembly(Barrier::new(self.cursor.since(start), &code, constraints)));
        }
        let address = self.value(Type::Scalar(Scalar::Ptr(space)))?;
        Ok(match self.local.get(address).op {
            Op::Constant(Constant::Symbol(symbol)) => CallTarget::Symbol(symbol),
            _ => CallTarget::Address,
        })
    }

    /// Says whether the list ends in `...`, which forwards the caller's variadic arguments.
    fn arguments(&mut self, signature: &mut Signature) -> Result<bool> {
        let mut forwards = false;
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            if this.cursor.eat_word("...") {
                forwards = true;
                return Ok(());
            }
            this.pointee = None;
            let ty = this.ty()?;
            signature.params.push((ty, this.value_attributes()?));
            this.argument(ty)
        })?;
        Ok(forwards)
    }

    fn argument(&mut self, ty: Type) -> Result<()> {
        if ty != Type::Metadata {
            return self.value(ty).map(drop);
        }
        let start = self.cursor.at;
        if self.cursor.peek() == b'!' {
            self.metadata()?;
        } else {
            self.typed_constant()?;
        }
        let text = Constant::Opaque(self.cursor.since(start).into());
        let value = self.local.add(Inst::new(Op::Constant(text), ty, &[]));
        self.note_operand(start, Local::Value(value));
        Ok(())
    }

    fn bundles(&mut self) -> Result<Option<Box<str>>> {
        let start = self.cursor.at;
        if !self.cursor.eat(b'[') {
            return Ok(None);
        }
        self.list(b']', |this| {
            this.cursor.raw_string()?;
            this.cursor.expect(b'(')?;
            this.list(b')', |this| this.ty().and_then(|ty| this.argument(ty)))
        })?;
        Ok(Some(self.template(start).into()))
    }

    /// Gives those of an `invoke`.
    fn call_successors(&mut self, opcode: &str) -> Result<Option<[Block; 2]>> {
        if opcode != "invoke" && opcode != "callbr" {
            return Ok(None);
        }
        self.cursor.expect_word("to")?;
        let normal = self.label()?;
        if opcode == "callbr" {
            return self.labels().map(|()| None);
        }
        self.cursor.expect_word("unwind")?;
        Ok(Some([normal, self.label()?]))
    }

    /// An intrinsic needs no declaration: its first call says all there is to say.
    fn declare_intrinsic(&mut self, name: &'a str, call: &Signature, at: Position) -> SymbolId {
        let symbol = self.symbol(Name::Text(name.into()), at);
        if !std::mem::replace(&mut self.is_defined[symbol.index()], true) {
            let fixed = call.params.iter().take(call.variadic_after.map_or(usize::MAX, |count| count as usize));
            let plain = Signature::new(call.result, fixed.map(|param| param.0));
            let signature = Signature { variadic_after: call.variadic_after, ..plain };
            self.module.symbols[symbol.index()].at = Position::NONE;
            self.local.implied_declarations.push(Function { symbol, signature, body: None });
        }
        symbol
    }

    /// LLVM 22 has a second intrinsic for what was a negative offset.
    fn splice_from_right(&mut self, inst: &mut Inst) {
        if let [first, second, offset] = &mut inst.args[..]
            && let Inst { op: Op::Constant(Constant::Bits(lanes)), ty: Type::I32, .. } = *self.local.get(*offset)
        {
            let negated = Constant::Bits((lanes as u32).wrapping_neg().into());
            *offset = self.local.add(Inst::new(Op::Constant(negated), Type::I32, &[]));
            if lanes == 0 {
                *first = *second;
            }
        }
    }

    /// Older LLVMs pass the alignment of a masked access or a `memcpy` as an argument.
    fn move_alignment_to_attributes(&self, intrinsic: Intrinsic, inst: &mut Inst, call: &mut Signature) -> Result<()> {
        let (index, addresses) = match (intrinsic, inst.args.len()) {
            (Intrinsic::MaskedLoad | Intrinsic::Gather, 4) => (1, 0..1),
            (Intrinsic::MaskedStore | Intrinsic::Scatter, 4) => (2, 1..2),
            (Intrinsic::MemCpy | Intrinsic::MemMove, 5) => (3, 0..2),
            (Intrinsic::MemSet, 5) => (3, 0..1),
            _ => return Ok(()),
        };
        let argument = self.local.get(inst.args.remove(index));
        let align = match argument.op {
            Op::Constant(Constant::Bits(align)) if align == 0 || align.is_power_of_two() && align < 1 << 32 => align,
            _ => {
                return Err(Error::new(
                    Position(self.cursor.end as u32 - 1),
                    "the alignment must be a constant power of two",
                ));
            }
        };
        call.params.remove(index);
        for (_, Attributes(attributes)) in call.params[addresses].iter_mut().filter(|_| align != 0) {
            attributes.retain(|attribute| attribute.name() != "align");
            attributes.push(Attribute::Number("align".into(), align));
        }
        inst.notes_mut().had_alignment_argument = index < 3;
        Ok(())
    }

    /// LLVM lets a call name anything, under any type. Only a call that fits its function stays direct.
    pub(super) fn settle_callees(&mut self) -> Result<()> {
        for &(function, call) in &self.calls {
            let Some(inst) = self.module.functions[function].body.as_ref().map(|body| &body[call]) else { continue };
            let (Some(Callee::Symbol(symbol)), Some(site)) = (inst.op.callee(), inst.call_site()) else { continue };
            if self.module.function(symbol).is_some_and(|callee| callee.signature.accepts(&site.signature)) {
                continue;
            }
            if self.module[symbol].name.starts_with("llvm.") {
                let name = self.module[symbol].display();
                return Err(Error::new(inst.at, format!("this call doesn't match the declaration of '{name}'")));
            }
            if let Some(body) = &mut self.module.functions[function].body {
                let address = body.add_constant(Type::PTR, Constant::Symbol(symbol));
                if let Op::Call(callee) | Op::Invoke(callee, _) = &mut body[call].op {
                    *callee = Callee::Indirect;
                }
                body[call].args.push(address);
            }
        }
        Ok(())
    }
}

//! From LLVM IR to the low-level IR. Internal to lanec.
//!
//! One forward walk splits each value into registers (see `shape`) and each instruction into operations that the
//! back end has. Idioms are matched on the way, and what they bypass is left behind unused: selection skips it.

mod abi;
mod aggregate;
mod arithmetic;
mod constant;
mod control;
mod facts;
mod instruction;
mod intrinsic;
mod lanes;
mod likelihood;
mod memory;
mod ops;
mod quick;
mod shape;
mod target_intrinsic;
mod unwind;

use aggregate::Layout;
use facts::Facts;
use lanec_ir::{self as ir, Body, Error, Function, Module, Result};
use lanec_lir::{Block, Builder, Capabilities, ShuffleId, Value};
use lanec_target::{Machine, Target};
use lanes::Permutation;
use ops::Ops;
use rustc_hash::FxHashMap;
use shape::{Parts, Registers};
use std::cell::{OnceCell, RefCell};

/// The lanes of a vector, or the scalars of an aggregate, that one instruction may work on in registers.
pub const MAX_LANES: u32 = 1 << 18;
/// The operations that one function may become.
pub const MAX_OPERATIONS: usize = 1 << 21;

/// Lowers `body`, which has been taken out of `function`.
pub fn legalize(
    module: &Module,
    function: &Function,
    body: &Body,
    machine: &Machine,
    target: &Target,
    backend: &dyn Capabilities,
) -> Result<lanec_lir::Function> {
    lower_function(module, function, body, machine, target, backend, true)
}

fn lower_function(
    module: &Module,
    function: &Function,
    body: &Body,
    machine: &Machine,
    target: &Target,
    backend: &dyn Capabilities,
    takes_short_cuts: bool,
) -> Result<lanec_lir::Function> {
    let convention = abi::Convention::of(target, &function.signature.attributes);
    let builder = Builder::new(body.blocks.len(), body.values.len() + 16);
    let (facts, survey) = facts::gather(body);
    let mut lowering = Lowering {
        module,
        function,
        body,
        machine,
        layout: Layout { types: &module.types, registers: Registers::of(target) },
        ops: Ops::new(builder, target, backend, convention, module[function.symbol].at),
        facts,
        parts: Vec::with_capacity(body.values.len()),
        own_convention: convention,
        result_address: None,
        returns_in_memory: false,
        moving_allocas: Vec::new(),
        exceptions: RefCell::default(),
        permutations: RefCell::default(),
        refusal: OnceCell::new(),
    };
    lowering.lower_body(survey, takes_short_cuts)?;
    Ok(lowering.ops.b.finish())
}

/// The half of the legaliser that reads the IR. It finds each operand's registers, matches what spans several
/// instructions, and leaves the work on registers to [`Ops`].
struct Lowering<'a> {
    module: &'a Module,
    function: &'a Function,
    body: &'a Body,
    machine: &'a Machine,
    layout: Layout<'a>,
    ops: Ops<'a>,
    /// For each IR value.
    facts: Vec<Facts>,
    /// The registers of all IR values, end to end.
    parts: Vec<Value>,
    own_convention: abi::Convention,
    /// Where the caller wants the result, if that is in memory.
    result_address: Option<Value>,
    /// Whether that is for want of registers, so that `ret` does the storing.
    returns_in_memory: bool,
    /// Sorted.
    moving_allocas: Vec<ir::Value>,
    /// For each block that ends in an `invoke`, the exception and the selector.
    exceptions: RefCell<FxHashMap<Block, [Value; 2]>>,
    permutations: RefCell<FxHashMap<Permutation<'a>, ShuffleId>>,
    /// An operand that can't be compiled is noted here, and reported after its instruction.
    refusal: OnceCell<Error>,
}

impl Lowering<'_> {
    /// The registers of a scalar or a vector. A mask has whichever lanes it was made with.
    fn get(&self, value: ir::Value) -> Parts {
        let (inst, facts) = (&self.body[value], &self.facts[value.index()]);
        let shape = self.ops.registers.shape_with_mask_lane(inst.ty, facts.mask_lane);
        match &inst.op {
            ir::Op::Constant(constant) => self.constant(shape, constant),
            _ => Parts::new(shape, &self.parts[facts.start as usize..][..shape.parts as usize]),
        }
    }

    /// The first register of a value, which is the only one of most scalars.
    #[inline(always)]
    fn scalar(&self, value: ir::Value) -> Value {
        match self.parts.get(self.facts[value.index()].start as usize) {
            Some(&part) => part,
            None => self.constant_register(value),
        }
    }

    fn define(&mut self, value: ir::Value, parts: &[Value]) {
        self.facts[value.index()].start = self.parts.len() as u32;
        parts.iter().for_each(|&part| self.add_part(value, part));
    }

    #[inline(always)]
    fn add_part(&mut self, value: ir::Value, part: Value) {
        let facts = &self.facts[value.index()];
        self.parts.push(part);
        if facts.feeds_phi {
            self.ops.b.pin(part);
        }
        if facts.uses > 1 {
            if self.ops.shared.len() <= part.index() {
                self.ops.shared.resize((2 * part.index()).max(self.facts.len()) + 16, false);
            }
            self.ops.shared[part.index()] = true;
        }
    }

    /// The arguments of `value`, if `op` makes it.
    fn made_by<const N: usize>(&self, op: ir::Op, value: ir::Value) -> Option<[ir::Value; N]> {
        let inst = &self.body[value];
        (inst.op == op).then(|| inst.args[..].try_into().ok())?
    }

    fn has_one_use(&self, value: ir::Value) -> bool {
        self.facts[value.index()].uses == 1
    }
}

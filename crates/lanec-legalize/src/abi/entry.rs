//! The callee's side of a convention: receiving arguments and giving the result back.

use super::Interface;
use super::assign::{Location, Placement};
use crate::Lowering;
use crate::memory::Place;
use crate::ops::Passing;
use crate::shape::Values;
use lanec_ir::{self as ir, Constant, Definition, Result, Type};
use lanec_lir::{Class, Op, Register, Ty, Value};
use smallvec::SmallVec;

impl Lowering<'_> {
    pub(crate) fn receive_arguments(&mut self) -> Result<()> {
        let signature = &self.function.signature;
        let Interface { convention, results, arguments, .. } =
            self.interface(self.ops.usual_convention, signature, self.is_only_called_here())?;
        let placements = &arguments.placements;
        let received = self.ops.passing().receive_pieces(placements);
        let mut pieces = &received[usize::from(results.is_none())..];
        let mut result_address = results.is_none().then(|| received[0]);
        for (index, (ty, attributes)) in signature.params.iter().enumerate() {
            if attributes.has("sret") {
                result_address = pieces.first().copied();
            }
            let param = ir::Value::new(index);
            if self.ops.passing().direct(convention, *ty).is_some() {
                let piece = match placements[received.len() - pieces.len()].location {
                    Location::Stack(offset) if attributes.has("byval") && !convention.rules.passes_copies => {
                        self.ops.memory().address(self.ops.passing().incoming(offset))
                    }
                    _ => pieces[0],
                };
                pieces = &pieces[1..];
                self.define(param, &[piece]);
            } else if let Type::Compound(_) = ty {
                let values = self.join_flattened(convention, *ty, &mut pieces);
                self.define(param, &values);
            } else {
                let parts = self.join_leaves(convention, *ty, &mut pieces).remove(0);
                self.facts[index].mask_lane = Some(parts.shape.lane());
                self.define(param, &parts.values);
            }
        }
        self.own_convention = convention;
        self.result_address = result_address;
        self.returns_in_memory = results.is_none();
        let mut registers = results.unwrap_or_default();
        if convention.rules.result_address.is_none() && result_address.is_some() && registers.is_empty() {
            registers.push((Register { class: Class::Int, number: convention.rules.int_results[0] }, Ty::I64));
        }
        let mut function = self.ops.b.function_mut();
        function.returned_in = registers;
        function.preserved = convention.rules.preserved;
        Ok(())
    }

    /// Whether no other module can reach the function. Code that takes its address is refused where that matters.
    fn is_only_called_here(&self) -> bool {
        let symbol = self.function.symbol;
        let is_in_data = || {
            let aliased = self.module.symbols.iter().filter_map(|other| match &other.definition {
                Definition::Alias(constant) => Some(constant),
                _ => None,
            });
            let initializers = self.module.globals.iter().filter_map(|global| global.initializer.as_ref());
            initializers.chain(aliased).any(|constant| mentions(constant, symbol))
        };
        self.module[symbol].linkage.is_local()
            && (self.ops.passing().has_known_convention(self.function) || !is_in_data())
    }

    pub(crate) fn return_instruction(&self, value: Option<ir::Value>) {
        let mut pieces = Values::new();
        match (value, self.result_address) {
            (Some(value), Some(address)) if self.returns_in_memory => {
                self.store_instruction(value, Place::new(address))
            }
            (Some(value), _) => {
                self.split_value(self.own_convention, value, &self.function.signature.result_attributes, &mut pieces)
            }
            (None, _) => {}
        }
        if pieces.len() < self.ops.b.function().returned_in.len() {
            pieces.extend(self.result_address);
        }
        self.ops.b.terminate(Op::Return, &pieces, &[]);
    }
}

impl Passing<'_> {
    pub(crate) fn has_known_convention(&self, function: &ir::Function) -> bool {
        self.ops.usual_convention.named(function.signature.convention.as_deref()).is_some()
    }

    fn incoming(&self, offset: i64) -> Place {
        Place::new(self.ops.b.pure(Op::IncomingArguments, Ty::I64, &[])).at(offset)
    }

    fn receive_pieces(&self, placements: &[Placement]) -> SmallVec<[Value; 8]> {
        let held = |placement: &Placement| if placement.is_indirect { Ty::I64 } else { placement.piece.ty };
        // All the registers come first in the entry block.
        let in_register = |placement: &Placement| match placement.location {
            Location::Register(register) => self.ops.b.emit(Op::Param(register), held(placement), &[]),
            Location::Stack(_) => Value(u32::MAX),
        };
        let mut pieces: SmallVec<[Value; 8]> = placements.iter().map(in_register).collect();
        for (value, placement @ &Placement { piece, location, is_indirect }) in pieces.iter_mut().zip(placements) {
            if let Location::Stack(offset) = location {
                let bytes = if is_indirect { 8 } else { piece.bytes };
                *value = self.ops.memory().load_piece(held(placement), self.incoming(offset), bytes);
            }
            if is_indirect {
                *value = self.ops.memory().load_piece(piece.ty, Place::new(*value), piece.bytes);
            }
        }
        pieces
    }
}

fn mentions(constant: &Constant, symbol: ir::SymbolId) -> bool {
    match constant {
        Constant::Symbol(other) => *other == symbol,
        Constant::Members(members) => members.iter().any(|member| mentions(member, symbol)),
        Constant::Expr(expr) => expr.args.iter().any(|(_, arg)| mentions(arg, symbol)),
        _ => false,
    }
}

//! Packs the constant operand of a narrow product once, while compiling.
//!
//! The operand becomes a load from a new global, which has its terms as wide as the dot instruction takes them, and in
//! the order in which tiles read them. For a left operand, a shuffle puts them back in the product's order. The planner
//! knows that shuffle, and reads the groups behind it.

use crate::expression::{dimensions, extended};
use crate::plan::{Grouping, Narrow};
use crate::signs;
use lanec_ir::{
    Access, Block, Body, Builder, CastOp, Constant, Intrinsic, Module, Op, Scalar, SymbolId, Type, Value, limits,
};
use lanec_loops::alias::Aliases;
use lanec_target::{Machine, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Past this many in a module, constants are packed with each call like any other operand.
const MAX_ELEMENTS: u64 = 1 << 26;

/// A product's operand that is to be replaced.
struct Weights {
    block: Block,
    product: Value,
    side: usize,
    grouping: Grouping,
    bytes: Vec<u8>,
}

pub fn pack_weights(module: &mut Module, machine: &Machine) {
    let mut globals = Globals::default();
    let mut budget = MAX_ELEMENTS;
    for index in 0..module.functions.len() {
        let function = &module.functions[index];
        if !function.body.as_ref().is_some_and(|body| body.values.iter().any(is_integer_product)) {
            continue;
        }
        let attributes = &function.signature.attributes;
        let target = machine.for_function(attributes.text("target-cpu"), attributes.text("target-features"));
        flip_signs(module, index, &target);
        let function = &module.functions[index];
        let body = function.body.as_ref().expect("it has a product");
        let constants = Constants { body, aliases: Aliases::new(module, &function.signature, body) };
        let mut found = Vec::new();
        for block in body.block_ids() {
            let products = body[block].insts.iter().filter(|&&value| is_integer_product(&body[value]));
            found.extend(products.filter_map(|&product| constants.weights(&target, block, product, &mut budget)));
        }
        let mut body = module.functions[index].body.take().expect("it was there");
        for in_block in found.chunk_by(|first, second| first.block == second.block) {
            let block = in_block[0].block;
            let mut waiting = in_block.iter().peekable();
            for value in std::mem::take(&mut body[block].insts) {
                if let Some(weights) = waiting.next_if(|weights| weights.product == value) {
                    let symbol = globals.with_bytes(module, &weights.bytes);
                    weights.load(&mut Builder::new(&mut body, block), symbol);
                }
                body[block].insts.push(value);
            }
        }
        module.functions[index].body = Some(body);
    }
}

/// Constant weights stay as they are, so that they can be packed.
fn flip_signs(module: &mut Module, index: usize, target: &Target) {
    let mut body = module.functions[index].body.take().expect("it has a product");
    let aliases = Aliases::new(module, &module.functions[index].signature, &body);
    let constants = Constants { body: &body, aliases };
    let products =
        body.insts().filter(|&value| is_integer_product(&body[value]) && signs::gains_from_flip(&body, target, value));
    let sides: FxHashMap<Value, usize> =
        products.map(|product| (product, usize::from(constants.lanes(body[product].args[1]).is_none()))).collect();
    for block in body.block_ids().filter(|_| !sides.is_empty()) {
        for value in std::mem::take(&mut body[block].insts) {
            if let Some(&side) = sides.get(&value) {
                signs::flip(&mut body, block, value, side);
            }
            body[block].insts.push(value);
        }
    }
    module.functions[index].body = Some(body);
}

fn is_integer_product(inst: &lanec_ir::Inst) -> bool {
    matches!((&inst.op, inst.ty), (Op::Intrinsic(Intrinsic::MatrixMultiply), Type::Vector(Scalar::Int(32), _)))
}

impl Weights {
    fn load(&self, ir: &mut Builder, symbol: SymbolId) {
        let Grouping { term, operands, .. } = self.grouping;
        let [rows, depth, _] = dimensions(ir.body, self.product);
        ir.at = ir.body[self.product].at;
        let address = ir.body.add_constant(Type::PTR, Constant::Symbol(symbol));
        let mut terms =
            ir.load(Type::Vector(term, self.bytes.len() as u32 * 8 / term.bits()), address, Access::aligned(64));
        if self.side == 0 {
            terms = ir.permute(terms, self.grouping.places(rows, depth).map(|place| place as i32));
        }
        let is_signed = operands[self.side].is_signed || operands[self.side].element != term;
        let wide = ir.ty(terms).with_element(Scalar::Int(32));
        ir.body[self.product].args[self.side] =
            ir.cast(if is_signed { CastOp::SExt } else { CastOp::ZExt }, terms, wide);
    }
}

/// Works out the values that a function's constants have.
struct Constants<'a> {
    body: &'a Body,
    aliases: Aliases<'a>,
}

impl Constants<'_> {
    fn weights(&self, target: &Target, block: Block, product: Value, budget: &mut u64) -> Option<Weights> {
        let args = &self.body[product].args;
        let [rows, depth, _] = dimensions(self.body, product);
        (0..2).find_map(|side| {
            let (_, other) = extended(self.body, args[1 - side])?;
            let count = self.body[args[side]].ty.lanes();
            if u64::from(count) > *budget {
                return None;
            }
            let lanes = self.lanes(args[side])?;
            *budget -= u64::from(count);
            let grouping = best_grouping(target, &lanes, side, other)?;
            let size = grouping.term.bits() as usize / 8;
            let (padded, places): (u32, Vec<u32>) = match side {
                0 => (rows * depth.next_multiple_of(grouping.terms()), grouping.places(rows, depth).collect()),
                _ => (count, (0..count).collect()),
            };
            if padded > limits::VECTOR_LANES {
                return None;
            }
            let mut bytes = vec![0; padded as usize * size];
            for (lane, place) in lanes.into_iter().zip(places) {
                bytes[place as usize * size..][..size].copy_from_slice(&lane.to_le_bytes()[..size]);
            }
            Some(Weights { block, product, side, grouping, bytes })
        })
    }

    /// Of a literal or a load from a constant global, extended and transposed at most once each. Lanes are
    /// sign-extended.
    fn lanes(&self, value: Value) -> Option<Vec<i64>> {
        self.lanes_within(value, 2)
    }

    fn lanes_within(&self, value: Value, steps: u32) -> Option<Vec<i64>> {
        let inst = &self.body[value];
        let Type::Vector(Scalar::Int(bits @ (8 | 16 | 32)), count) = inst.ty else { return None };
        let signed = |lane: u64| (lane << (64 - bits)) as i64 >> (64 - bits);
        let operand = || self.lanes_within(inst.args[0], steps.checked_sub(1)?);
        match &inst.op {
            Op::Constant(Constant::Members(lanes)) => lanes.iter().map(|lane| lane.splat().map(signed)).collect(),
            Op::Cast(CastOp::SExt) => operand(),
            Op::Cast(CastOp::ZExt) => {
                let lanes = operand()?;
                let mask = (1 << self.body[inst.args[0]].ty.element()?.bits()) - 1;
                Some(lanes.into_iter().map(|lane| lane & mask).collect())
            }
            Op::Intrinsic(Intrinsic::MatrixTranspose) => {
                let [rows, columns] = dimensions(self.body, value);
                let lanes = operand()?;
                Some((0..count).map(|lane| lanes[(lane % columns * rows + lane / columns) as usize]).collect())
            }
            Op::Load(_) => {
                let size = usize::from(bits / 8);
                let bytes = self.aliases.constant_bytes(self.body, value)?;
                let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |lane, &byte| lane << 8 | u64::from(byte));
                Some(bytes.chunks(size).map(lane).map(signed).collect())
            }
            _ => None,
        }
    }
}

/// The one with the most terms, of those whose type holds every weight.
fn best_grouping(target: &Target, lanes: &[i64], side: usize, other: Narrow) -> Option<Grouping> {
    let types = [(8, true, -128..128), (8, false, 0..256), (16, true, -32768..32768)];
    let fitting = types.into_iter().filter(|(.., range)| lanes.iter().all(|lane| range.contains(lane)));
    let groupings = fitting.filter_map(|(bits, is_signed, _)| {
        let mut operands = [other; 2];
        operands[side] = Narrow { element: Scalar::Int(bits), is_signed };
        Grouping::choose(target, Scalar::Int(32), operands)
    });
    groupings.max_by_key(|grouping| grouping.terms())
}

/// The packed copies so far.
#[derive(Default)]
struct Globals {
    by_contents: FxHashMap<Vec<u8>, SymbolId>,
    taken_names: Option<FxHashSet<Arc<str>>>,
    next_number: u32,
}

impl Globals {
    fn with_bytes(&mut self, module: &mut Module, bytes: &[u8]) -> SymbolId {
        if let Some(&symbol) = self.by_contents.get(bytes) {
            return symbol;
        }
        let taken =
            self.taken_names.get_or_insert_with(|| module.symbols.iter().map(|symbol| symbol.name.clone()).collect());
        let name = loop {
            self.next_number += 1;
            let name = format!("packed.weights.{}", self.next_number);
            if !taken.contains(&*name) {
                break name;
            }
        };
        let symbol = module.add_table(&name, bytes);
        self.by_contents.insert(bytes.to_vec(), symbol);
        symbol
    }
}

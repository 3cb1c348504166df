//! Constants, and the globals that they initialise.

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::lane::{Lane, Lanes, mask};
use crate::layout::widths;
use crate::memory::Byte;
use crate::operation::Operand;
use lanec_ir::{Constant, Definition, Type};

impl Machine<'_> {
    pub(crate) fn place_symbols(&mut self) -> Result<()> {
        let module = self.module;
        for symbol in &module.symbols {
            let (mut size, mut align) = (0, 16);
            if let Definition::Global(index) = symbol.definition {
                let global = &module.globals[index];
                size = if global.initializer.is_some() { module.types.size(global.ty) } else { 0 };
                align = global.align.map_or(module.types.align(global.ty).max(16), u64::from);
            }
            let address = self.memory.allocate_symbol(format!("@{}", symbol.name).into(), size, align);
            self.addresses.push(address.map_err(|fault| fault.placed(symbol.at))?);
        }
        self.resolve_aliases()?;
        for global in &module.globals {
            let Some(initializer) = &global.initializer else { continue };
            let address = self.addresses[global.symbol.index()];
            self.memory.whole_mut(address).fill(Byte::exact(0));
            self.initialise(address, global.ty, initializer).map_err(|fault| fault.placed(module[global.symbol].at))?;
            if global.is_constant {
                self.memory.make_constant(address);
            }
        }
        Ok(())
    }

    /// An alias may name a later one, so this repeats until nothing moves.
    fn resolve_aliases(&mut self) -> Result<()> {
        loop {
            let mut moved = false;
            for (index, symbol) in self.module.symbols.iter().enumerate() {
                if let Definition::Alias(target) = &symbol.definition {
                    self.spend(1)?;
                    let address = self.constant(Type::PTR, target).map_err(|fault| fault.placed(symbol.at))?[0].bits;
                    moved |= std::mem::replace(&mut self.addresses[index], address) != address;
                }
            }
            if !moved {
                return Ok(());
            }
        }
    }

    /// Writes a constant over zeros.
    fn initialise(&mut self, address: u64, ty: Type, constant: &Constant) -> Result<()> {
        let types = &self.module.types;
        let start = Lane::exact(address);
        match constant {
            Constant::Zero => {}
            Constant::Undef | Constant::Poison => self.reach(start, types.size(ty), 1, true)?.fill(Byte::UNDEF),
            Constant::Bytes(text) => {
                for (byte, &bits) in self.reach(start, text.len() as u64, 1, true)?.iter_mut().zip(text) {
                    *byte = Byte::exact(bits);
                }
            }
            Constant::Members(members) if !ty.is_vector() => {
                for (index, member) in (0..).zip(members) {
                    if let Some((member_ty, offset)) = types.member(ty, index) {
                        self.initialise(address + offset, member_ty, member)?;
                    }
                }
            }
            _ => {
                let lanes = self.constant(ty, constant)?;
                self.store(&lanes, start, ty, 1)?;
            }
        }
        Ok(())
    }

    pub(crate) fn constant(&mut self, ty: Type, constant: &Constant) -> Result<Lanes> {
        let count = self.lane_count(ty)?;
        self.memory.check_room(count as u64 * 8)?;
        let all = |lane| std::iter::repeat_n(lane, count).collect();
        let from_words = |words: &[u64]| {
            let each = count / ty.lanes() as usize;
            let word = |index| words.get(index % each).copied().unwrap_or(0);
            widths(ty).enumerate().map(|(index, width)| Lane::exact(word(index) & mask(width))).collect()
        };
        Ok(match constant {
            _ if count == 0 => Lanes::default(),
            Constant::Zero | Constant::Bits(0) => all(Lane::exact(0)),
            Constant::Bits(bits) => from_words(&[*bits]),
            Constant::Wide(words) => from_words(words),
            Constant::Undef => all(Lane::UNDEF),
            Constant::Poison => all(Lane::POISON),
            Constant::Bytes(text) => text.iter().map(|&byte| Lane::exact(byte.into())).collect(),
            Constant::Symbol(symbol) => all(Lane::exact(self.addresses[symbol.index()])),
            Constant::Members(members) => {
                let mut lanes = Vec::with_capacity(count);
                for (index, member) in (0..).zip(members) {
                    let member_ty = ty.element().map(Type::Scalar);
                    let member_ty = member_ty.or_else(|| Some(self.module.types.member(ty, index)?.0));
                    lanes.extend_from_slice(&self.constant(member_ty.unwrap_or(Type::Void), member)?);
                }
                lanes.into()
            }
            Constant::Expr(expr) => {
                let mut args = Vec::new();
                for (ty, arg) in &expr.args {
                    args.push(Operand { ty: *ty, lanes: self.constant(*ty, arg)? });
                }
                let lanes = self.operate(&expr.op, ty, expr.flags, &args)?;
                if lanes.len() == count { lanes } else { all(lanes[0]) }
            }
            Constant::Opaque(spelling) => return Err(Fault::cannot_run(format_args!("`{spelling}`"))),
        })
    }
}

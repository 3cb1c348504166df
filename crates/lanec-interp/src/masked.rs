//! Loads and stores of the lanes that a mask picks.

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::lane::Lane;
use crate::operation::Operand;
use crate::wide::words;
use lanec_ir::Type;

/// The type and the address of an element, through one pointer or a vector of them.
fn element_at(addresses: &Operand, vector: Type, index: usize) -> Result<(Type, Lane)> {
    let element = vector.element().map_or(vector, Type::Scalar);
    if addresses.ty.is_vector() {
        return Ok((element, addresses[index]));
    }
    if !element.bits().is_multiple_of(8) {
        return Err(Fault::cannot_run("a masked access to lanes that are not whole bytes"));
    }
    Ok((element, Lane::derived(addresses[0].bits.wrapping_add(index as u64 * element.bits() / 8), addresses)))
}

impl Machine<'_> {
    pub(crate) fn active_lanes(&mut self, mask: &[Lane]) -> Result<Vec<usize>> {
        mask.iter().try_for_each(|&lane| self.decide(lane, "a lane of a mask").map(drop))?;
        Ok((0..mask.len()).filter(|&at| mask[at].bits == 1).collect())
    }

    pub(crate) fn masked_load(&mut self, addresses: &Operand, mask: &[Lane], off: &Operand) -> Result<Vec<Lane>> {
        self.load_lanes(addresses, mask, off, false)
    }

    pub(crate) fn masked_store(&mut self, value: &Operand, addresses: &Operand, mask: &[Lane]) -> Result<()> {
        self.store_lanes(value, addresses, mask, false)
    }

    /// If `is_packed`, the active lanes are neighbours in memory.
    pub(crate) fn load_lanes(
        &mut self,
        from: &Operand,
        mask: &[Lane],
        off: &Operand,
        is_packed: bool,
    ) -> Result<Vec<Lane>> {
        let mut lanes = off.to_vec();
        let words = words(off.ty);
        for (rank, at) in self.active_lanes(mask)?.into_iter().enumerate() {
            let (element, address) = element_at(from, off.ty, if is_packed { rank } else { at })?;
            lanes[at * words..][..words].copy_from_slice(&self.load(address, element, 1)?);
        }
        Ok(lanes)
    }

    pub(crate) fn store_lanes(&mut self, value: &Operand, to: &Operand, mask: &[Lane], is_packed: bool) -> Result<()> {
        let words = words(value.ty);
        for (rank, at) in self.active_lanes(mask)?.into_iter().enumerate() {
            let (element, address) = element_at(to, value.ty, if is_packed { rank } else { at })?;
            self.store(&value[at * words..][..words], address, element, 1)?;
        }
        Ok(())
    }
}

//! What a load from a constant global is sure to give.

use super::{Aliases, Footprint, Object, is_volatile};
use lanec_ir::{Body, Compound, Constant, Definition, Linkage, Type, Types, Value};

impl Aliases<'_> {
    /// The bytes that a load reads, if they are plain numbers that nothing can change.
    pub fn constant_bytes(&self, body: &Body, load: Value) -> Option<Vec<u8>> {
        let Footprint::At(location) = self.reads(body, load) else { return None };
        let Object::Global(symbol) = location.object else { return None };
        let Definition::Global(index) = self.module[symbol].definition else { return None };
        let global = &self.module.globals[index];
        // The linker may put another module's definition in the place of a weak one.
        let is_final = !matches!(self.module[symbol].linkage, Linkage::Weak | Linkage::LinkOnce | Linkage::Common)
            && !self.module[symbol].details().qualifiers.contains("externally_initialized");
        let is_at_symbol = body.constant(location.base) == Some(&Constant::Symbol(symbol));
        let end = u64::try_from(location.offset).ok()?.checked_add(location.size?)?;
        let is_inside = end <= self.module.types.size(global.ty);
        if !global.is_constant || !is_final || !is_at_symbol || !is_inside || is_volatile(body, load) {
            return None;
        }
        let mut bytes = vec![0; location.size? as usize];
        copy_bytes(&self.module.types, global.ty, global.initializer.as_ref()?, -location.offset, &mut bytes)?;
        Some(bytes)
    }
}

/// Copies what `window` shows of a constant that starts `at` bytes into it. Nothing if that is not all plain numbers.
fn copy_bytes(types: &Types, ty: Type, constant: &Constant, at: i64, window: &mut [u8]) -> Option<()> {
    let shown = at.max(0)..(at + types.store_size(ty) as i64).min(window.len() as i64);
    let mut fill =
        |byte: &dyn Fn(usize) -> u8| shown.clone().for_each(|to| window[to as usize] = byte((to - at) as usize));
    let lane_bytes = ty.element().map(|lane| lane.bits() as usize).filter(|bits| [8, 16, 32, 64].contains(bits));
    let lane_bytes = lane_bytes.map(|bits| bits / 8);
    match (constant, ty) {
        _ if shown.is_empty() => {}
        (Constant::Zero, _) => {}
        (Constant::Bytes(bytes), _) => fill(&|index| bytes[index]),
        (Constant::Bits(bits), _) => {
            let size = lane_bytes?;
            fill(&|index| bits.to_le_bytes()[index % size]);
        }
        (Constant::Members(lanes), Type::Vector(element, _)) => {
            for (lane_at, lane) in (at..).step_by(lane_bytes?).zip(lanes) {
                copy_bytes(types, Type::Scalar(element), lane, lane_at, window)?;
            }
        }
        (Constant::Members(members), Type::Compound(id)) => {
            let first = match *types.get(id) {
                Compound::Array { element, .. } => (shown.start - at) as u64 / types.size(element).max(1),
                _ => 0,
            };
            for (index, member) in (first..).zip(members.get(first as usize..)?) {
                let (ty, offset) = types.member(ty, index)?;
                if at + offset as i64 >= shown.end {
                    break;
                }
                copy_bytes(types, ty, member, at + offset as i64, window)?;
            }
        }
        _ => return None,
    }
    Some(())
}

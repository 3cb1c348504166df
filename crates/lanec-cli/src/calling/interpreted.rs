//! Calls in the reference interpreter.

use super::array::Array;
use lanec_interp::{Fault, Lane, Limits, Machine, Options};
use lanec_ir::{Module, SymbolId, Type};

/// The size of a buffer whose real extent is being looked for.
const TRIAL_BYTES: usize = 4 << 20;

/// Calls the wrapper once, and gives the machine with the address of each buffer.
fn run<'m>(
    module: &'m Module,
    wrapper: SymbolId,
    buffers: &[(&str, &[u8])],
    steps: Option<u64>,
) -> Result<(Machine<'m>, Vec<u64>), Fault> {
    let limits = Limits { steps: steps.unwrap_or(Limits::default().steps), ..Limits::default() };
    let mut machine = Machine::new(module, Options { limits, ..Options::default() })?;
    let addresses = buffers.iter().map(|(name, bytes)| machine.allocate(name, bytes)).collect::<Result<Vec<_>, _>>()?;
    let table: Vec<_> = addresses.iter().flat_map(|address| address.to_le_bytes()).collect();
    let table = machine.allocate("the arguments", &table)?;
    machine.call(&module[wrapper].name, &[vec![Lane::exact(table)], vec![Lane::exact(1)]])?;
    Ok((machine, addresses))
}

/// Calls the wrapper once, and leaves in the arrays what it left in memory.
pub fn call(
    module: &Module,
    wrapper: SymbolId,
    arrays: &mut [(&str, &mut Array)],
    steps: Option<u64>,
) -> Result<(), Fault> {
    let buffers: Vec<_> = arrays.iter().map(|(name, array)| (*name, &array.bytes[..])).collect();
    let (mut machine, addresses) = run(module, wrapper, &buffers, steps)?;
    for ((_, array), address) in arrays.iter_mut().zip(addresses).filter(|((_, array), _)| array.len() > 0) {
        let lanes = machine.read(address, Type::Vector(array.element.scalar, array.len() as u32))?;
        array.is_poison = lanes.iter().map(|lane| lane.is_poison()).collect();
        array.bytes = machine.snapshot(address).bytes();
    }
    Ok(())
}

/// How many bytes of each buffer a call reaches. A buffer with no contents is given ample zeros.
pub fn extents(module: &Module, wrapper: SymbolId, buffers: &[(&str, Option<&[u8]>)]) -> Result<Vec<usize>, Fault> {
    let ample = vec![0; TRIAL_BYTES];
    let buffers: Vec<_> = buffers.iter().map(|&(name, bytes)| (name, bytes.unwrap_or(&ample))).collect();
    let (machine, addresses) = run(module, wrapper, &buffers, None)?;
    Ok(addresses.into_iter().map(|address| machine.footprint(address).range.end).collect())
}

//! What the interpreter says that a case's functions do, on random data.

use crate::entry::Entry;
use crate::failure::{FailureKind, Result};
use fastrand::Rng;
use lanec_interp::{Fault, FaultKind, Footprint, Lane, Limits, Machine, Options, Snapshot};
use lanec_ir::{Module, Type};

/// Buffers grow from the first size to the last while the program reaches past their ends.
const BUFFER_SIZES: [usize; 5] = [1 << 9, 1 << 12, 1 << 15, 1 << 19, 1 << 23];
const LIMITS: Limits = Limits { steps: 50_000_000, depth: 10_000, memory: 512 << 20 };

pub(crate) struct Memory {
    pub before: Vec<u8>,
    pub after: Snapshot,
    pub footprint: Footprint,
}

/// One call of one function.
pub(crate) struct Trial {
    pub entry: usize,
    pub number: usize,
    /// See [`Call::placement`](crate::runner::Call::placement).
    pub placement: usize,
    pub buffers: Vec<Memory>,
}

impl Trial {
    /// Whether code that did nothing would be found out.
    fn is_telling(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.after.first_mismatch(&buffer.before).is_some())
    }
}

struct Inputs<'a> {
    module: &'a Module,
    entry: &'a Entry,
    seed: u64,
    number: usize,
}

impl Inputs<'_> {
    /// A longer buffer starts with the bytes of a shorter one.
    fn contents(&self, pointer_bytes: usize) -> Vec<Vec<u8>> {
        let mut seeds = Rng::with_seed(self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.number as u64);
        let arguments = self.entry.parameters.len() - usize::from(self.entry.has_result);
        let each = self.entry.parameters.iter().enumerate().map(|(index, parameter)| {
            let is_pointer = parameter.ty == Type::PTR && index < arguments;
            let size = if is_pointer {
                parameter.bytes.unwrap_or(pointer_bytes)
            } else {
                self.module.types.store_size(parameter.ty) as usize
            };
            parameter.data.bytes(&mut seeds.fork(), size.max(parameter.dereferenceable), self.number % 2 == 1)
        });
        each.collect()
    }

    fn run(&self, pointer_bytes: usize) -> std::result::Result<Option<Vec<Memory>>, Fault> {
        let mut machine = Machine::new(self.module, Options { limits: LIMITS, row_major: false })?;
        let contents = self.contents(pointer_bytes);
        let parameters = &self.entry.parameters;
        let (mut addresses, mut arguments) = (Vec::new(), Vec::new());
        for (parameter, bytes) in parameters.iter().zip(&contents) {
            addresses.push(machine.allocate(&parameter.name, bytes)?);
        }
        for (parameter, &address) in
            parameters[..parameters.len() - usize::from(self.entry.has_result)].iter().zip(&addresses)
        {
            arguments.push(match parameter.ty {
                Type::PTR => vec![Lane::exact(address)],
                ty => machine.read(address, ty)?,
            });
        }
        let result = machine.call(&self.entry.name, &arguments)?;
        if self.entry.has_result {
            machine.write(addresses[arguments.len()], parameters[arguments.len()].ty, &result)?;
        }
        let memory = contents.into_iter().zip(addresses).zip(parameters).map(|((before, address), parameter)| {
            let mut footprint = machine.footprint(address);
            footprint.align = footprint.align.max(parameter.align).min(4096);
            if parameter.dereferenceable > 0 {
                footprint.range = 0..footprint.range.end.max(parameter.dereferenceable);
            }
            Memory { before, after: machine.snapshot(address), footprint }
        });
        Ok((!machine.has_guessed()).then(|| memory.collect()))
    }
}

/// Draws data until each function has `count` calls with a defined outcome, or gives up on it.
pub(crate) fn trials(text: &str, module: &Module, entries: &[Entry], seed: u64, count: usize) -> Result<Vec<Trial>> {
    let mut all = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let has_open_size = entry.parameters.iter().any(|each| each.ty == Type::PTR && each.bytes.is_none());
        let sizes = &BUFFER_SIZES[..if has_open_size { BUFFER_SIZES.len() } else { 1 }];
        let mut own = Vec::<Trial>::new();
        let mut size = 0;
        let mut last_fault = None;
        for number in 0..count * 3 {
            let inputs = Inputs { module, entry, seed, number };
            let mut outcome = inputs.run(sizes[size]);
            while let Err(fault) = &outcome
                && fault.message.contains("of %")
                && fault.message.contains("out of bounds")
                && size + 1 < sizes.len()
            {
                size += 1;
                outcome = inputs.run(sizes[size]);
            }
            match outcome {
                Ok(None) => {}
                Ok(Some(buffers)) => {
                    let placement = (own.len() + own.len() / 2).wrapping_add((seed >> 4) as usize);
                    own.push(Trial { entry: index, number, placement, buffers });
                }
                Err(fault) if matches!(fault.kind, FaultKind::Undefined | FaultKind::Trap) => last_fault = Some(fault),
                Err(fault) => return Err(FailureKind::Invalid.at(text, fault.into())),
            }
            // Large buffers are slow to interpret, and one call that starts and one that ends at a guard will do.
            let enough = if sizes[size] > 1 << 15 { 2 } else { count };
            if own.len() >= enough && own.iter().any(Trial::is_telling) || size == BUFFER_SIZES.len() - 1 && number > 0
            {
                break;
            }
        }
        if !own.iter().any(Trial::is_telling) {
            return Err(match last_fault {
                Some(fault) => FailureKind::Invalid.at(text, fault.into()),
                None => {
                    FailureKind::Vacuous.because(format_args!("@{} leaves no result that the IR fixes", entry.name))
                }
            });
        }
        all.append(&mut own);
    }
    Ok(all)
}

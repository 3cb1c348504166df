//! Calls in the reference interpreter.

use super::{Entry, Lane};
use crate::{Error, ErrorKind, Result};
use lanec_interp::{Fault, Limits, Machine, Options};
use lanec_ir::Type;

/// The size of a buffer whose real extent is being looked for.
const TRIAL_BYTES: usize = 4 << 20;

/// One entry of an interpreted call's table.
#[derive(Debug)]
pub struct Buffer<'a> {
    /// What it is called in errors.
    pub name: &'a str,
    /// The type of its numbers.
    pub lane: Lane,
    /// Its contents, before the call and after it.
    pub bytes: &'a mut [u8],
    /// Is given one entry for each number: whether the call left poison there.
    pub is_poison: &'a mut Vec<bool>,
}

impl Entry {
    /// Calls the function in the reference interpreter. Undefined behaviour is an error with its place, and so is a run
    /// of more than `steps` steps, or of more than the interpreter's own limit without that.
    ///
    /// ```
    /// use lanec::dynamic::{Buffer, Entry, Lane};
    ///
    /// let entry = Entry::new(lanec::Module::parse("define void @f(ptr %p) { store i16 1, ptr %p  ret void }")?, None)?;
    /// let short = Buffer { name: "p", lane: Lane::Int(8), bytes: &mut [0], is_poison: &mut Vec::new() };
    /// assert_eq!(entry.interpret(&mut [short], None).unwrap_err().span().unwrap().column, 26);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn interpret(&self, table: &mut [Buffer], steps: Option<u64>) -> Result<()> {
        let contents: Vec<_> = table.iter().map(|buffer| (buffer.name, &*buffer.bytes)).collect();
        let (mut machine, addresses) = self.run(&contents, steps)?;
        for (buffer, address) in table.iter_mut().zip(addresses) {
            let len = buffer.bytes.len() / buffer.lane.size();
            buffer.is_poison.clear();
            if len > 0 {
                let lanes = machine.read(address, Type::Vector(buffer.lane.stored(), len as u32));
                buffer.is_poison.extend(lanes.map_err(|fault| self.error(fault))?.iter().map(|lane| lane.is_poison()));
            }
            buffer.bytes.copy_from_slice(&machine.snapshot(address).bytes());
        }
        Ok(())
    }

    /// How many bytes of each buffer a call reaches, by a trial in the interpreter. The table has each buffer's name
    /// and contents, and one with no contents is given 4 MiB of zeros.
    pub fn extents(&self, table: &[(&str, Option<&[u8]>)]) -> Result<Vec<usize>> {
        let ample = vec![0; TRIAL_BYTES];
        let contents: Vec<_> = table.iter().map(|&(name, bytes)| (name, bytes.unwrap_or(&ample))).collect();
        let (machine, addresses) = self.run(&contents, None)?;
        Ok(addresses.into_iter().map(|address| machine.footprint(address).range.end).collect())
    }

    /// Calls the wrapper once, and gives the machine with the address of each buffer.
    fn run(&self, table: &[(&str, &[u8])], steps: Option<u64>) -> Result<(Machine<'_>, Vec<u64>)> {
        let needed = self.params.len() + self.results.len();
        if table.len() != needed {
            return Err(Error::new(ErrorKind::Call, format!("the call takes {needed} buffers, not {}", table.len())));
        }
        let run = || {
            let limits = Limits { steps: steps.unwrap_or(Limits::default().steps), ..Limits::default() };
            let mut machine = Machine::new(&self.module.ir, Options { limits, ..Options::default() })?;
            let mut addresses = Vec::new();
            for (name, bytes) in table {
                addresses.push(machine.allocate(name, bytes)?);
            }
            let table: Vec<_> = addresses.iter().flat_map(|address| address.to_le_bytes()).collect();
            let table = machine.allocate("the arguments", &table)?;
            let arguments = [table, 1].map(|bits| vec![lanec_interp::Lane::exact(bits)]);
            machine.call(&self.module.ir[self.wrapper].name, &arguments)?;
            Ok((machine, addresses))
        };
        run().map_err(|fault| self.error(fault))
    }

    fn error(&self, fault: Fault) -> Error {
        Error::in_text(ErrorKind::Call, fault.into(), &self.module.text)
    }
}

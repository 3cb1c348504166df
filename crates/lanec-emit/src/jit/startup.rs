//! Runs a loaded module's constructors and destructors, as a loader would.

#![allow(unsafe_code)]

use crate::image::{FixupKind, Image};
use crate::startup::{Moment, schedule};
use lanec_ir::{Error, Position, Result};
use std::ffi::{c_char, c_int};

/// Their addresses, in the order of their calls. They run on drop.
pub(super) struct Destructors(Vec<usize>);

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.iter().copied().for_each(call);
    }
}

fn call(address: usize) {
    let nothing = [std::ptr::null::<c_char>()];
    // SAFETY: the module lists this function to be called so, and is linked and still mapped. Whoever compiles a
    // module answers for what its constructors do. As from glibc, they get arguments and an environment, here empty.
    unsafe {
        let function: extern "C-unwind" fn(c_int, *const *const c_char, *const *const c_char) =
            std::mem::transmute(std::ptr::with_exposed_provenance::<()>(address));
        function(0, nothing.as_ptr(), nothing.as_ptr());
    }
}

pub(super) fn run_constructors(image: &Image, address_of: impl Fn(usize) -> usize) -> Result<Destructors> {
    let mut constructors = Vec::new();
    let mut destructors = Vec::new();
    for section in image.sections.iter() {
        let Some(schedule) = schedule(&section.key.name) else { continue };
        let mut functions = Vec::new();
        for fixup in &section.fixups {
            if fixup.kind != FixupKind::Pointer || fixup.addend != 0 {
                let message = format!("the section {:?} may hold only the addresses of functions", section.key.name);
                return Err(Error::new(Position::NONE, message));
            }
            functions.extend(Some(address_of(fixup.target)).filter(|&address| address != 0));
        }
        if schedule.is_backward {
            functions.reverse();
        }
        if schedule.moment == Moment::Load { &mut constructors } else { &mut destructors }
            .push((schedule.rank, functions));
    }
    constructors.sort_by_key(|(rank, _)| *rank);
    destructors.sort_by_key(|&((priority, name), _)| (-priority, name));
    constructors.into_iter().flat_map(|(_, functions)| functions).for_each(call);
    Ok(Destructors(destructors.into_iter().flat_map(|(_, functions)| functions).collect()))
}

//! The two back ends behind one interface.

use lanec_codegen::{Compiled, FrameOptions};
use lanec_ir::Result;
use lanec_lir::{Capabilities, Function};
use lanec_target::{Arch, Target};

pub(crate) trait Backend: Capabilities {
    fn compile(&mut self, function: &Function, options: &FrameOptions) -> Result<Compiled>;
}

impl Backend for lanec_x86::Backend {
    fn compile(&mut self, function: &Function, options: &FrameOptions) -> Result<Compiled> {
        Self::compile(self, function, options)
    }
}

impl Backend for lanec_aarch64::Backend {
    fn compile(&mut self, function: &Function, options: &FrameOptions) -> Result<Compiled> {
        Self::compile(self, function, options)
    }
}

pub(crate) type MakeBackend = fn(Target) -> Box<dyn Backend>;

pub(crate) const fn maker(arch: Arch) -> MakeBackend {
    match arch {
        Arch::X86 => |target| Box::new(lanec_x86::Backend::new(target)),
        Arch::AArch64 => |target| Box::new(lanec_aarch64::Backend::new(target)),
    }
}

/// A constant, so that a program that only uses the JIT doesn't link the other back end.
pub(crate) const FOR_HOST: MakeBackend = maker(Arch::HOST);

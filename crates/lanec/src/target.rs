//! What a compiler's settings come to.

use lanec_target::{Arch, ObjectFormat};

/// The CPU and the system that code is for.
///
/// ```
/// let compiler = lanec::Compiler::new().triple("aarch64-unknown-linux-gnu");
/// let target = compiler.target(&lanec::Module::new())?;
/// assert_eq!((target.name(), target.vector_bytes(), target.vector_registers()), ("NEON", 16, 32));
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target(pub(crate) lanec_target::Target);

impl Target {
    /// Each architecture's name, with the names that [`Compiler::cpu`](crate::Compiler::cpu) takes for it.
    pub fn cpu_names() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
        [Arch::X86, Arch::AArch64].into_iter().map(|arch| (arch.name(), lanec_target::cpu_names(arch).collect()))
    }

    /// `x86-64` or `AArch64`.
    pub fn architecture(&self) -> &'static str {
        self.0.arch.name()
    }

    /// The vector instructions: `AVX2`, `AVX-512` or `NEON`.
    pub fn name(&self) -> &'static str {
        match self.vector_bytes() {
            64 => "AVX-512",
            32 => "AVX2",
            _ => "NEON",
        }
    }

    /// The size of the widest vector register.
    pub fn vector_bytes(&self) -> usize {
        self.0.vector_bytes() as usize
    }

    /// How many vector registers there are.
    pub fn vector_registers(&self) -> usize {
        self.0.vector_registers() as usize
    }

    /// The usual extension of an object file on this system: `o` or `obj`.
    pub fn object_extension(&self) -> &'static str {
        if self.0.system.object_format() == ObjectFormat::Coff { "obj" } else { "o" }
    }

    /// The entries of a list of features that change nothing in lanec's code, and so may be misspelled.
    pub fn unused_features(&self, features: &str) -> Vec<String> {
        let request = lanec_target::Request { features, ..Default::default() };
        request.unused_features(self.0.arch).map(str::to_owned).collect()
    }
}

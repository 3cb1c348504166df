//! Turns workloads into runners, by lanec and by the peers that need a C compiler. What clang makes is kept on disk.

use crate::number::Number;
use crate::race::{self, Kernel, Runner};
use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// LLVM spells out every multiply-add, and needs most of a minute for 64 cubed.
pub const LLVM_MULTIPLY_ADDS: usize = 32 * 32 * 32;

type Generate = unsafe extern "C" fn(i32, i32, i32, i32, i32) -> *const ();
type Repeat = unsafe extern "C" fn(*const (), *mut u8, *mut u8, *mut u8, u64);

pub struct Tools {
    pub cpu: String,
    pub compiler: lanec::Compiler,
    xsmm: Option<(Generate, Repeat)>,
}

pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?} did not start"))?;
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{messages}");
    Ok(messages)
}

/// A symbol of a shared library, which stays loaded.
///
/// # Safety
/// The symbol has the type `T`.
pub unsafe fn symbol<T: Copy>(library: &Path, name: &str) -> Result<T> {
    // SAFETY: the library is one that this program had built; the type is the caller's promise.
    unsafe { Ok(*Box::leak(Box::new(Library::new(library)?)).get::<T>(name.as_bytes())?) }
}

impl Tools {
    pub fn new(cpu: String) -> Result<Self> {
        ensure!(["native", "x86-64-v3"].contains(&&*cpu), "the CPU is `native` or `x86-64-v3`");
        let mut tools = Self { compiler: lanec::Compiler::new().cpu(&cpu), cpu, xsmm: None };
        let shim = tools.xsmm_library(include_str!("../peers/xsmm.c"), &[])?;
        // SAFETY: these are the types in xsmm.c.
        unsafe {
            if tools.cpu != "native" {
                symbol::<unsafe extern "C" fn()>(&shim, "choose_avx2")?();
            }
            tools.xsmm = Some((symbol(&shim, "generate")?, symbol(&shim, "repeat")?));
        }
        Ok(tools)
    }

    /// A file with this text. `key` tells apart files that will be built differently.
    pub fn file(&self, extension: &str, text: &str, key: &[&str]) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        (&self.cpu, text, key).hash(&mut hasher);
        let folder = Path::new(ROOT).join("target/peers");
        std::fs::create_dir_all(&folder)?;
        let path = folder.join(format!("{:016x}.{extension}", hasher.finish()));
        std::fs::write(&path, text)?;
        Ok(path)
    }

    /// What clang makes of a text in the language that `extension` names.
    pub fn clang(&self, extension: &str, text: &str, flags: &[&str]) -> Result<PathBuf> {
        let source = self.file(extension, text, flags)?;
        let output = source.with_extension("out");
        if !output.exists() {
            let mut command = Command::new(if extension == "cpp" { "clang++-22" } else { "clang-22" });
            run(command
                .args(["-fPIC", "-w", &format!("-march={}", self.cpu)])
                .arg(source)
                .args(flags)
                .arg("-o")
                .arg(&output))?;
        }
        Ok(output)
    }

    pub fn library(&self, extension: &str, text: &str, flags: &[&str]) -> Result<PathBuf> {
        self.clang(extension, text, &[&["-O3", "-shared"], flags].concat())
    }

    /// From C that calls libxsmm.
    pub fn xsmm_library(&self, text: &str, flags: &[&str]) -> Result<PathBuf> {
        let prefix = std::env::var("LIBXSMM_PREFIX").context("start this with benchmark/run")?;
        let [include, lib, path] =
            ["-I{}/include", "-L{}/lib", "-Wl,-rpath,{}/lib"].map(|flag| flag.replace("{}", &prefix));
        self.library("c", text, &[&[&*include, &lib, &path, "-lxsmm"], flags].concat())
    }

    pub fn load(library: &Path, name: &str) -> Result<Runner<'static>> {
        // SAFETY: every workload takes three buffers, and stays within them.
        unsafe { Ok(race::runner(symbol(library, name)?)) }
    }

    pub fn lanec(&self, module: lanec::Module) -> Result<Runner<'static>> {
        let address = Box::leak(Box::new(self.compiler.jit(module)?)).address("kernel").context("no `kernel`")?;
        // SAFETY: as for `load`, and the code is never freed.
        unsafe { Ok(race::runner(std::mem::transmute::<*const (), Kernel>(address))) }
    }

    pub fn llvm(&self, ir: &str) -> Result<Runner<'static>> {
        Self::load(&self.library("ll", ir, &["-fenable-matrix"])?, "kernel")
    }

    /// One runner for each set of three shapes.
    pub fn eigen<T: Number>(&self, formula: &str, sets: &[[(usize, usize); 3]]) -> Result<Vec<Runner<'static>>> {
        let mut text = include_str!("../peers/eigen.cpp").to_string();
        for (number, shapes) in sets.iter().enumerate() {
            let sizes = shapes.map(|(rows, columns)| format!("{rows}, {columns}")).join(", ");
            text += &format!("KERNEL(kernel{number}, {}, {sizes}, {formula})\n", T::C_NAME);
        }
        let library = self.library("cpp", &text, &["-I/usr/include/eigen3", "-DNDEBUG", "-ffp-contract=fast"])?;
        (0..sets.len()).map(|number| Self::load(&library, &format!("kernel{number}"))).collect()
    }

    /// libxsmm generates code the first time that it sees these arguments.
    pub fn xsmm<T>(&self, [m, n, k]: [usize; 3], ldc: usize) -> Result<Runner<'static>> {
        let (generate, repeat) = self.xsmm.context("libxsmm is not loaded")?;
        // SAFETY: it takes plain numbers.
        let kernel = unsafe { generate(size_of::<T>() as i32, m as i32, n as i32, k as i32, ldc as i32) };
        ensure!(!kernel.is_null(), "libxsmm has no kernel for {m} x {n} x {k}");
        // SAFETY: the buffers hold matrices of these sizes.
        Ok(Box::new(move |[a, b, c], calls| unsafe { repeat(kernel, a, b, c, calls) }))
    }
}

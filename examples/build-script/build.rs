//! Compiles the 8x8 discrete cosine transform, D X Dᵀ, into an object that Cargo links into the program.

use std::env;
use std::f32::consts::PI;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let basis: [f32; 64] = std::array::from_fn(|index| {
        let (frequency, sample) = ((index % 8) as f32, (index / 8) as f32);
        let scale = if frequency == 0.0 { 0.125f32.sqrt() } else { 0.5 };
        scale * (PI / 8.0 * (sample + 0.5) * frequency).cos()
    });
    let mut module = lanec::Module::new();
    module.define("dct_blocks", |f| {
        let (blocks, count) = (f.noalias_param::<f32>(), f.scalar_param::<i64>());
        let d = f.matrix(8, 8, &basis);
        f.repeat(count, (), |i, ()| {
            let block = blocks.offset(i * 64);
            block.store(d * block.load(8, 8) * d.t());
        });
    })?;

    // The system that the program is for decides the object's format and the calling convention.
    let compiler = lanec::Compiler::new().triple(&env::var("TARGET")?);
    let object =
        PathBuf::from(env::var("OUT_DIR")?).join("dct").with_extension(compiler.target(&module)?.object_extension());
    std::fs::write(&object, compiler.object(module)?)?;
    println!("cargo::rustc-link-arg={}", object.display());
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

//! Starting the process takes longer than compiling most kernels, so the loader is left as little as possible.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has =
        |key: &str, word: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|own| own.contains(word));
    if has("OS", "linux") && has("ENV", "gnu") && !has("FEATURE", "crt-static") {
        // A fixed address saves relocating the tables, and a static unwinder saves loading libgcc_s.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}

//! Gives the shared library a name of its own, so that programs don't record the path that they were linked by.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/liblanec_capi.dylib"),
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,liblanec_capi.so"),
    }
}

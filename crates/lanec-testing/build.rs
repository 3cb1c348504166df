//! Has the tests built again when the answer to "is this tool installed?" may have changed.

fn main() {
    println!("cargo::rerun-if-env-changed=CI");
    println!("cargo::rerun-if-env-changed=PATH");
    let path = std::env::var_os("PATH").unwrap_or_default();
    // Cargo walks a watched folder to its full depth, so only folders of programs are watched.
    for folder in std::env::split_paths(&path).filter(|folder| folder.ends_with("bin") && folder.is_dir()) {
        println!("cargo::rerun-if-changed={}", folder.display());
    }
}

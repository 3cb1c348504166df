//! Runs each `.ll` file under `cases/` on each platform that it is meant for, as the test `area/name::platform`.

use lanec_check::Case;
use libtest_mimic::{Arguments, Completion, Trial};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{fs, io};

fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "ll") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let mut tests = Vec::new();
    for path in files(&root)? {
        let name = path.strip_prefix(&root).expect("a file under the root").with_extension("");
        let text = fs::read_to_string(&path)?;
        let platforms = Case::platforms_of(&text);
        let shared = Arc::new(LazyLock::new(move || Case::new(&text)));
        tests.extend(platforms.into_iter().map(|platform| {
            let case = shared.clone();
            Trial::ignorable_test(format!("{}::{platform}", name.display()), move || {
                if let Some(obstacle) = platform.obstacle() {
                    return Ok(Completion::ignored_with(obstacle));
                }
                (**case).as_ref().map_err(Clone::clone)?.check(platform)?;
                Ok(Completion::Completed)
            })
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), tests).exit()
}

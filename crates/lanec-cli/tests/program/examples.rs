//! The commands that the README and the examples give.

use crate::Folder;
use lanec_testing::needs;

#[test]
fn the_readme_multiplies() {
    let output = Folder::new().run(r#"lanec run "$EXAMPLES/multiply.ll" '[[1,2],[3,4]]' '[[5,6],[7,8]]'"#);
    assert_eq!(output, "[[19, 22],\n [43, 50]]\n");
}

#[test]
fn compiled_examples_agree_with_the_interpreter() {
    let folder = Folder::new();
    for call in [r#""$EXAMPLES/kalman.ll" random random random"#, r#""$EXAMPLES/gemm.ll" random random random"#] {
        let expected = folder.run(&format!("lanec run {call} --interpret"));
        assert!(expected.lines().count() > 6);
        assert_eq!(folder.run(&format!("lanec run {call}")), expected);
        assert_eq!(folder.run(&format!("lanec run {call} -mcpu=x86-64-v3")), expected);
    }
}

#[needs("clang-22", "cc")]
#[test]
fn the_matrix_type_program_matches_plain_loops() {
    for level in ["-O0", "-O2"] {
        let output = Folder::new().run(&format!(
            r#"clang-22 {level} -fenable-matrix -ffp-contract=fast -Xclang -disable-llvm-passes -S -emit-llvm \
                 "$EXAMPLES/matrix-type/transform.c"
               lanec llc transform.ll -o transform.o --header transform.h
               cc -Wall -Werror -I. "$EXAMPLES/matrix-type/main.c" transform.o -o transform
               ./transform"#
        ));
        assert_eq!(output, "80 points, 0 results differ from plain loops\n");
    }
}

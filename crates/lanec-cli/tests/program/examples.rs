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

#[needs("/usr/lib/python3/dist-packages/numpy")]
#[test]
fn the_commands_of_the_first_manual_still_work() {
    let output = Folder::new().run(
        r#"ln -s "$EXAMPLES" examples
           lanec llc -mcpu=native examples/gemm.ll -o gemm.o --header gemm.h
           lanec bench examples/gemm.ll --seconds=0 | grep -q 'for 65536 operations'
           lanec explain examples/kalman.ll -mcpu=native | grep -q 'examples/kalman.ll:'
           lanec opt -passes=lower-matrix-intrinsics -S examples/multiply.ll | grep -q shufflevector
           python() { /usr/bin/python3 -c "import numpy as np; a = np.arange(1024, dtype='f4').reshape(32, 32) % 7; $1"; }
           python "np.save('a.npy', a); np.save('b.npy', a.T + 1)"
           lanec run examples/gemm.ll a=a.npy b=b.npy --save c=c.npy
           python "print(np.array_equal(np.load('c.npy'), a @ (a.T + 1)))""#,
    );
    assert_eq!(output, "True\n");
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

//! `lanec run` takes a matrix only in a shape that the function reads rightly.

use crate::Folder;

const KERNELS: &str = "
define <4 x float> @value(<4 x float> %m) {
  %t = call <4 x float> @llvm.matrix.transpose.v4f32(<4 x float> %m, i32 2, i32 2)
  ret <4 x float> %t
}
define <6 x float> @dense(ptr %m) {
  %a = load <6 x float>, ptr %m, align 4
  %t = call <6 x float> @llvm.matrix.transpose.v6f32(<6 x float> %a, i32 2, i32 3)
  ret <6 x float> %t
}
define <4 x float> @block(ptr %m) {
  %a = call <4 x float> @llvm.matrix.column.major.load.v4f32.i64(ptr %m, i64 3, i1 false, i32 2, i32 2)
  ret <4 x float> %a
}
define <4 x float> @nth(ptr %m, i64 %n) {
  %at = getelementptr [4 x float], ptr %m, i64 %n
  %a = call <4 x float> @llvm.matrix.column.major.load.v4f32.i64(ptr %at, i64 2, i1 false, i32 2, i32 2)
  ret <4 x float> %a
}
declare <4 x float> @llvm.matrix.transpose.v4f32(<4 x float>, i32, i32)
declare <6 x float> @llvm.matrix.transpose.v6f32(<6 x float>, i32, i32)
declare <4 x float> @llvm.matrix.column.major.load.v4f32.i64(ptr, i64, i1, i32, i32)
";

#[test]
fn a_matrix_of_another_shape_is_an_error() {
    let folder = Folder::with("k.ll", KERNELS);
    let calls = [
        ("value [[1,2,3,4]]", "it is 1x4, but the function takes it as 2x2"),
        ("value random:3x3", "it is 3x3, but the function takes it as 2x2"),
        ("dense random:3x2", "it is 3x2, but the function takes it as 2x3"),
        ("dense random:2x4", "it is 2x4, but the function takes it as 2x3"),
        ("dense random:5x3x4", "it is 3x4, but the function takes it as 2x3"),
        ("dense random:2x3 --row-major", "it is 2x3, but the function takes it as 3x2"),
        ("block random:4x4", "it is 4x4, but the function takes it as 3x2"),
        ("nth random:3x8 1", "it is 3x8, but the function takes it as 2x2"),
    ];
    for (call, words) in calls {
        folder.refuses(&format!("lanec run k.ll --entry {call}"), words);
        folder.refuses(&format!("lanec bench k.ll --entry {call}"), words);
    }
}

#[test]
fn blocks_and_batches_are_taken() {
    let folder = Folder::with("k.ll", KERNELS);
    let calls = [
        "block [[1,2,0],[3,4,0],[0,0,0]]",
        "nth [[0,0,1,2],[0,0,3,4]] 1",
        "nth [[[0,0],[0,0]],[[1,2],[3,4]]] 1",
        "nth [[0,0,0,0],[1,3,2,4]] 1 --row-major",
    ];
    for call in calls {
        assert_eq!(folder.run(&format!("lanec run k.ll --entry {call}")), "[[1, 2],\n [3, 4]]\n", "{call}");
    }
}

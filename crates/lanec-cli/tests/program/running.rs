//! `lanec run`: its arguments, its output, and what it does when the function goes wrong.

use crate::Folder;
use lanec_testing::needs;

const KERNELS: &str = "
define i8 @half(i8 %x) {
  %y = lshr i8 %x, 1
  ret i8 %y
}
define i32 @divide(i32 %x, i32 %y) {
  %z = sdiv i32 %x, %y
  ret i32 %z
}
define { <3 x i1>, double } @pair(<3 x i5> %x, double %y) {
  %negative = icmp slt <3 x i5> %x, zeroinitializer
  %first = insertvalue { <3 x i1>, double } poison, <3 x i1> %negative, 0
  %both = insertvalue { <3 x i1>, double } %first, double %y, 1
  ret { <3 x i1>, double } %both
}
define <2 x i32> @partial(<2 x i32> %x) {
  %y = shufflevector <2 x i32> %x, <2 x i32> poison, <2 x i32> <i32 1, i32 poison>
  ret <2 x i32> %y
}
define void @transpose(ptr %in, ptr %out) {
  %m = load <6 x float>, ptr %in, align 4
  %t = call <6 x float> @llvm.matrix.transpose.v6f32(<6 x float> %m, i32 2, i32 3)
  store <6 x float> %t, ptr %out, align 4
  ret void
}
define void @count(ptr %data, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr i64, ptr %data, i64 %i
  store i64 %i, ptr %at
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}
define void @panics() {
  call void @missing()
  unreachable
}
declare void @missing() noreturn
declare <6 x float> @llvm.matrix.transpose.v6f32(<6 x float>, i32, i32)
";

fn kernels() -> Folder {
    Folder::with("k.ll", KERNELS)
}

#[test]
fn arguments_and_results_have_one_spelling_compiled_or_interpreted() {
    let (folder, transposed) = (kernels(), "%out =\n[[1, 4],\n [2, 5],\n [3, 6]]\n");
    let calls = [
        ("half 200", "100\n"),
        ("half -0x38", "100\n"),
        ("divide y=-2 7", "-3\n"),
        ("pair '[-16, 15, 31]' -0", "result.0 = [1, 0, 1]\nresult.1 = -0\n"),
        ("pair zeros 1e300", "result.0 = [0, 0, 0]\nresult.1 = 1e300\n"),
        ("transpose '[[1, 2, 3], [4, 5, 6]]'", transposed),
        ("transpose [1,4,2,5,3,6] _", transposed),
        ("transpose [[1,4],[2,5],[3,6]] --row-major", "%out =\n[[1, 2, 3],\n [4, 5, 6]]\n"),
        ("count n=3", "%data = [0, 1, 2]\n"),
        ("count [9,9,9] 2", "%data = [0, 1, 9]\n"),
        ("count n=2000", "%data = [0, 1, 2, 3, ..., 1996, 1997, 1998, 1999]\n"),
    ];
    for (call, expected) in calls {
        assert_eq!(folder.run(&format!("lanec run k.ll --entry {call}")), expected, "{call}");
        assert_eq!(folder.run(&format!("lanec run k.ll --interpret --entry {call}")), expected, "{call}");
    }
    assert_eq!(folder.run("lanec run k.ll --interpret --entry partial [1,2]"), "[2, poison]\n");
}

#[test]
fn a_bad_call_says_what_is_wrong() {
    let folder = kernels();
    let calls = [
        ("", "name the function to call; the module has half, divide"),
        ("--entry half", "%x needs a value"),
        ("--entry half 1 2", "`2` is one argument too many: @half takes (i8 %x)"),
        ("--entry half y=1", "there is no parameter `y`"),
        ("--entry half x=1 x=2", "`x` is given twice"),
        ("--entry transpose --save in=x.npy --save out=./x.npy", "--save and --save both name"),
        ("--entry transpose --save out=k.ll", "`k.ll` is the input"),
        ("--entry half 256", "256 isn't an integer of 8 bits"),
        ("--entry half 1.5", "1.5 isn't an integer"),
        ("--entry half one", "`one` isn't a number"),
        ("--entry partial [1,2,3]", "it takes 2 numbers, not 3"),
        ("--entry transpose [[1,2],[3]]", "rows differ"),
        ("--entry transpose [[1],2]", "rows differ"),
        ("--entry transpose [1,2", "brackets"),
        ("--entry transpose 3", "a pointer takes a buffer"),
        ("--entry transpose zeros:99999999x99999999", "past the limit"),
        ("--entry transpose absent.npy", "can't read `absent.npy`"),
        ("--entry transpose --save frob=x.npy", "the names are in, out"),
    ];
    for (call, words) in calls {
        folder.refuses(&format!("lanec run k.ll {call}"), words);
    }
}

#[test]
fn a_fault_is_an_error_and_not_a_crash() {
    let folder = kernels();
    let short = "k.ll:21:3: error: the buffer for %in has 5 elements, but this access needs 6";
    folder.refuses("lanec run k.ll --entry transpose zeros:5", short);
    folder.refuses("lanec run k.ll --entry count zeros:3 4", "outside the buffer for %data, which has 24 bytes");
    folder.refuses("lanec run k.ll --entry count zeros:3 4 --interpret", "k.ll:32:3: error: a 8-byte store");
    folder.refuses("lanec run k.ll --entry divide 1 0", "by zero");
    folder.refuses("lanec run k.ll --entry panics", "never returns");
}

#[needs("/usr/lib/python3/dist-packages/numpy")]
#[test]
fn numpy_files_of_either_order_and_any_number_type_go_both_ways() {
    let folder = kernels();
    folder.write(
        "test.py",
        "import io, os, subprocess, numpy as np
m = np.arange(12).reshape(2, 2, 3)
for kind in ['<f4', '>f4', '<f8', '<f2', '<i8', '>i2', 'u1']:
    for order in 'CF':
        for source in [m[0], m]:
            np.save('in.npy', np.array(source, dtype=kind, order=order))
            flags = ['--fortran-order'] * (order == 'F')
            command = ['run', 'k.ll', '--entry', 'transpose', 'in.npy', '--save', 'out=out.npy', '--save', 'in=back.npy']
            assert subprocess.check_output([os.environ['LANEC'], *command, *flags]) == b''
            out = np.load('out.npy')
            assert out.dtype == np.float32 and np.array_equal(out, m[0].T) and np.isfortran(out) == (order == 'F')
            assert np.array_equal(np.load('back.npy'), source)
np.save('complex.npy', np.zeros(6, dtype=complex))
open('cut.npy', 'wb').write(open('in.npy', 'rb').read()[:-1])
",
    );
    folder.run("/usr/bin/python3 test.py");
    folder.refuses("lanec run k.ll --entry transpose complex.npy", "its type is `<c16`");
    folder.refuses("lanec run k.ll --entry transpose cut.npy", "promises 12 bytes of data, but it has 11");
}

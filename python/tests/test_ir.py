"""`lanec.compile`."""

import pickle
from pathlib import Path

import lanec
import numpy as np
import pytest
from support import LAYOUTS, assert_same, laid_out

EXAMPLES = Path(__file__).parents[2] / "examples"
SCALE = """
define { i8, double } @scale(ptr %data, i8 %count, double %factor) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %loop]
  %at = getelementptr double, ptr %data, i8 %i
  %old = load double, ptr %at
  %new = fmul double %old, %factor
  store double %new, ptr %at
  %next = add i8 %i, 1
  %again = icmp ult i8 %next, %count
  br i1 %again, label %loop, label %done
done:
  %first = insertvalue { i8, double } poison, i8 %next, 0
  %both = insertvalue { i8, double } %first, double %new, 1
  ret { i8, double } %both
}"""


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout not in ("broadcast", "read-only")])
def test_arrays_of_any_layout_are_written_in_place(layout):
    values = np.arange(6.0).reshape(2, 3)
    data = laid_out(values, layout)
    assert_same(lanec.compile(SCALE)(data, factor=2, count=4), (np.int8(4), np.float64(6)))
    assert data.tolist() == [[0, 2, 4], [6, 4, 5]]

    a = np.arange(1024, dtype="f4").reshape(32, 32) % 7
    c = laid_out(np.ones_like(a), layout)
    lanec.compile((EXAMPLES / "gemm.ll").read_bytes())(laid_out(a, layout), a.T + 1, c)
    assert_same(c, a @ (a.T + 1) + 1)


def test_matrices_by_value_and_pickling():
    multiply = pickle.loads(pickle.dumps(lanec.compile((EXAMPLES / "multiply.ll").read_text())))
    assert multiply([[1, 2], [3, 4]], [[5, 6], [7, 8]]).tolist() == [[19, 22], [43, 50]]


def test_a_mistake_is_an_error():
    scale, gemm = lanec.compile(SCALE), lanec.compile((EXAMPLES / "gemm.ll").read_text())
    a = np.zeros((32, 32), "f4")
    mistakes = [
        (lambda: lanec.compile("define void @f() {\n  frob\n}"), lanec.CompileError, "2:3"),
        (lambda: lanec.compile(SCALE, "other"), lanec.CompileError, "the module has scale"),
        (lambda: scale(np.ones(3), 3), TypeError, r"takes \(ptr %data"),
        (lambda: scale(np.ones(3, "f4"), 3, 1), TypeError, "as double"),
        (lambda: scale([1.0], 1, 1), TypeError, "not a list"),
        (lambda: scale(np.ones(3), 256, 1), OverflowError, "8 bits"),
        (lambda: scale(np.ones(3), 1.5, 1), TypeError, "integer"),
        (lambda: scale(np.broadcast_to(1.0, 3), 3, 1), ValueError, "read-only"),
        (lambda: gemm(a, a, np.zeros((33, 33), "f4")), ValueError, "32x32"),
        (lambda: gemm(a, a, np.zeros(5, "f4")), ValueError, "needs 1024"),
        (lambda: gemm(a, a, a), ValueError, "overlap"),
    ]
    for mistake, kind, words in mistakes:
        with pytest.raises(kind, match=words):
            mistake()

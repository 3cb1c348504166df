"""Compiles what Numba emits with lanec, calls it through Numba's own wrapper, and compares the results."""

import ctypes
import math

import llvmlite.binding
import numba
import numpy as np
import pytest
from common import build


def axpy(a, x, y):
    return a * x + y


def dot(x, y):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


def matmul(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def softmax(x):
    powers = np.exp(x - x.max())
    return powers / powers.sum()


def histogram(n):
    return np.bincount(n)


def ordered(x):
    return np.sort(x)


def positives(x):
    return [value for value in x if value > 0]


def moduli(z):
    return np.abs(z * z + 1j)


def distinct(n):
    seen = {}
    for value in n:
        seen[value] = 1
    return len(seen)


def residues(n):
    return n**3 // 7 % 5


def stencil(m):
    return m[1:-1, 1:-1] * 4 - m[:-2, 1:-1] - m[2:, 1:-1] - m[1:-1, :-2] - m[1:-1, 2:]


def escape_time(z):
    w = 0j
    for step in range(100):
        w = w * w + z
        if math.hypot(w.real, w.imag) > 2:
            return step
    return -1


def checked_root(x):
    if x < 0:
        raise ValueError("negative")
    return math.sqrt(x)


RANDOM = np.random.default_rng(1)
X, Y = RANDOM.normal(size=(2, 203))
M = RANDOM.normal(size=(37, 37))
N = RANDOM.integers(0, 50, 203)
KERNELS = [
    (axpy, (2.0, X, Y)),
    (dot, (X.astype("f"), Y.astype("f"))),
    (matmul, (M, M)),
    (softmax, (X.astype("f"),)),
    (histogram, (N,)),
    (ordered, (X,)),
    (positives, (X,)),
    (moduli, (X + 1j * Y,)),
    (distinct, (N,)),
    (residues, (N,)),
    (stencil, (M,)),
    (escape_time, (0.3 + 0.6j,)),
]


def by_lanec(function, args, folder):
    """Numba's function, and one with the same IR."""
    original = numba.njit(function, fastmath=function is dot)
    original(*args)
    [(signature, compiled)] = original.overloads.items()
    source = folder / "module.ll"
    source.write_text(original.inspect_llvm(signature))
    library = ctypes.PyDLL(build(source, llvmlite.binding.address_of_symbol))
    ctypes.c_void_p.in_dll(library, compiled.fndesc.env_name).value = id(compiled.environment)
    wrapper = library[compiled.fndesc.llvm_cpython_wrapper_name]
    wrapper.argtypes = [ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p]
    wrapper.restype = ctypes.py_object
    return original, lambda *args: wrapper(None, args, None)


@pytest.mark.parametrize(("function", "args"), KERNELS, ids=[function.__name__ for function, _ in KERNELS])
def test_results_agree(function, args, tmp_path):
    original, ours = by_lanec(function, args, tmp_path)
    np.testing.assert_allclose(ours(*args), original(*args), rtol=1e-5 if function is dot else 0)


def test_an_exception_reaches_python(tmp_path):
    _, ours = by_lanec(checked_root, (4.0,), tmp_path)
    assert ours(4.0) == 2
    with pytest.raises(ValueError, match="negative"):
        ours(-1.0)

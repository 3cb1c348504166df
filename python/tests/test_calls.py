"""What goes in and out, when code is made, and what is refused."""

import collections
import doctest
import gc
import math
import multiprocessing
import os
import pickle
import platform
import re
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lanec
import numpy as np
import pytest
from support import Watched, assert_same, check

ROOT = Path(__file__).parents[2]
X = np.arange(6.0).reshape(2, 3)
Point = collections.namedtuple("Point", "x y")


@lanec.jit
def doubled(x):
    """Twice as much."""
    return x * 2


def test_trees_keywords_and_numbers_go_in_and_out():
    def function(point, options, *, scale=1.0, mode=None):
        total = point.x * scale + options["shifts"][1] if mode == "add" else -point.x
        return {"point": Point(total, point.y), "list": [total.sum(), scale * 2, None], "shape": total.shape}

    compiled = lanec.jit(function)
    for keywords in ({}, {"scale": 3.0, "mode": "add"}, {"mode": "add", "scale": np.float32(2)}, {"scale": 2}):
        args = Point(X, 4), {"shifts": (0, X[0])}
        assert_same(compiled(*args, **keywords), function(*args, **keywords))


def test_the_function_sees_numpys_types():
    check(lambda x, k: (isinstance(x, np.ndarray), isinstance(k, float), np.isscalar(x[0, 0]), np.isscalar(k)), X, 1.5)


FLOAT_USES = [
    lambda x, dt: x * dt + dt**2 / 2,
    lambda x, dt: (x.astype("f4") * dt, x.astype("i1") * dt, np.float32(2) * dt, np.sqrt(dt)),
    lambda x, dt: x * math.exp(-dt) if dt > 0 else x,
    lambda x, dt: np.array([[1, dt], [0, 1]]) @ x * max(dt, 0.1),
]


@pytest.mark.parametrize("function", FLOAT_USES)
def test_a_float_that_changes_needs_no_new_code(function):
    compiled = Watched(function)
    for dt in (0.25, 0.5, 3.0, 7.5):
        check(function, X, dt, compiled=compiled)
    assert compiled.traces == 1


@pytest.mark.parametrize("function", [*FLOAT_USES, lambda x, k: x / (1 / k), lambda x, k: x[: int(k)] * float(k)])
def test_a_float_takes_pythons_path_for_each_value(function):
    compiled = Watched(function)
    for value in (1.0, -2.0, 0.0, -0.0, 2.0, math.inf):
        check(function, X, value, compiled=compiled)


SIZE_USES = [
    lambda x, y: (x * y[:, None]).sum(axis=0),
    lambda x, y: (x.mean(0), x.var(0, ddof=1), y.sum() / len(y), x.shape[0]),
    lambda x, y: (x[1:] - x[:-1], np.diff(y), y[::-1], y[-1], y[::2], x[:3], np.cumsum(y)),
    lambda x, y: (x.reshape(-1), x.reshape(x.shape[0], -1, 1), np.concatenate([y, y]), np.roll(y, 1), x.T @ x),
    lambda x, y: np.zeros((len(x), 3)) + np.arange(len(x))[:, None] * x,
    lambda x, y: np.linalg.solve(np.eye(3) * 9 + x[:, None, :], x[..., None]),
    lambda x, y: (x.__imul__(2), y.argmax(), x[1:]),
]


@pytest.mark.parametrize("function", SIZE_USES)
def test_a_leading_size_that_keeps_changing_needs_no_new_code(function):
    compiled, rng = Watched(function), np.random.default_rng(1)
    for size in (*range(10, 40, 3), 1000):
        check(function, rng.random((size, 3)), rng.random(size), compiled=compiled, slack=64, is_scaled=True)
    assert compiled.traces == 3
    for size, other in ((0, 0), (1, 1), (2, 2), (3, 3), (5, 1), (5, 6)):
        check(function, rng.random((size, 3)), rng.random(other), compiled=compiled, slack=64, is_scaled=True)


def test_sizes_that_change_together_or_apart():
    together, apart = Watched(lambda x, y: np.diff(x) * y), Watched(lambda x, y: x[:, None] + y)
    for size in range(4, 12):
        check(together.__wrapped__, np.arange(size + 1.0), np.ones(size), compiled=together)
        check(apart.__wrapped__, np.arange(size * 2.0), np.ones(size), compiled=apart)
    assert together.traces == apart.traces == 3


def test_a_size_or_an_int_that_the_function_needs_to_know_is_given_to_it():
    looping, scaling = (
        Watched(lambda x, n: sum(x[i] for i in range(n)) + sum(x)),
        Watched(lambda x, n: x * n + x[n % 2]),
    )
    for n in (*range(1, 7), 127, 128, -3):
        check(looping.__wrapped__, np.arange(n % 9 + 2), n % 9, compiled=looping)
        check(scaling.__wrapped__, np.arange(3, dtype="i1"), n, compiled=scaling)
    assert scaling.traces == 4


def test_memory_is_bounded_and_given_back():
    class Owner:
        def __init__(self):
            self.function = lanec.jit(lambda x: x + self.step)
            self.step = 1

    owner = Owner()
    for columns in range(40):
        owner.function(np.ones((1, columns), np.int8))
    assert len(owner.function._specialisations) == 32
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


REFUSED = [
    (lambda x: 1 if x[0, 0] > 0 else 2, "np.where"),
    (lambda x: max(x[0, 0], 0), "np.maximum"),
    (lambda x: math.sqrt(x[0, 0]), "np.sqrt"),
    (lambda x: x.sum().item(), "leave out"),
    (lambda x: x[x > 0], "np.where"),
    (lambda x: np.nonzero(x), "depends on the data"),
    (lambda x: [1, 2][x.argmax()], "np.take"),
    (lambda x: X[x.argmax()], "np.take"),
    (lambda x: np.fft.fft(x), "can't compile fft"),
    (lambda x: x * 1j, "complex128"),
    (lambda x: np.sum(x, 0, None, x[0]), "by name"),
    (lambda x: np.linspace(0, 1, 3).__iadd__(x[0]), "a = a \\+ b"),
]


@pytest.mark.parametrize(("function", "advice"), REFUSED)
def test_a_refusal_has_the_users_line_and_advice(function, advice):
    with pytest.raises(
        lanec.TraceError, match=rf"test_calls.py:{function.__code__.co_firstlineno}: .*{advice}"
    ) as caught:
        lanec.jit(function)(X)
    assert caught.traceback[-1].frame.code.raw is function.__code__


def test_a_refusal_cant_be_caught_inside():
    def function(x):
        try:
            return float(x[0, 0])
        except TypeError:
            return 0.0

    with pytest.raises(lanec.TraceError):
        lanec.jit(function)(X)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_arrays_with_a_meaning_of_their_own_are_refused():
    doubled(X)
    for array in (np.ma.masked_less(X, 2), np.matrix(X), X.astype(complex), X.astype("f2"), X.astype(object)):
        with pytest.raises(lanec.TraceError):
            doubled(array)
        with pytest.raises(lanec.TraceError):
            lanec.jit(lambda x, array=array: x + array)(X)


def test_explain_and_ir_run_nothing():
    x = X.copy()
    function = lanec.jit(lambda x: np.exp(x, out=x))
    assert "bytes of code" in function.explain(x) and "define " in function.ir(x)
    assert "scalar:" not in function.explain(np.ones(1000))
    assert_same(x, X)


def test_threads_share_a_function():
    function = lanec.jit(lambda a, k: (a @ a * k).sum(axis=1))
    arrays = [np.full((size, size), 0.5) for size in (3, 64, 200)] * 8
    with ThreadPoolExecutor(6) as pool:
        for array, result in zip(arrays, pool.map(lambda array: function(array, 2.0), arrays), strict=True):
            assert_same(result, np.full(len(array), len(array) ** 2 / 2))


def test_a_long_call_lets_other_threads_run():
    function, a = lanec.jit(lambda a: a @ a), np.ones((400, 400))
    function(a)
    ticks, interval = [], sys.getswitchinterval()
    # No thread is now made to give up the interpreter, so the other runs only where this one lets go of it.
    sys.setswitchinterval(1000)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(int).result()
            pool.submit(ticks.append, 1)
            assert any(function(a) is not None and ticks for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_other_processes(method):
    assert pickle.loads(pickle.dumps(doubled)) is doubled and doubled.__doc__ == "Twice as much."
    assert_same(pickle.loads(pickle.dumps(lanec.jit(np.negative)))(X), -X)
    doubled(X)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_same(pool.map(doubled, [X, X[0]]), [X * 2, X[0] * 2])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 Python")
@pytest.mark.skipif(not shutil.which("qemu-x86_64") and "CI" not in os.environ, reason="needs qemu-x86_64")
def test_a_cpu_without_avx2_gets_an_error():
    script = "import lanec, numpy; lanec.jit(lambda x: x + 1)(numpy.ones(1))"
    command = ["qemu-x86_64", "-cpu", "SandyBridge", sys.executable, "-c", script]
    assert re.search("CompileError: .*AVX2", subprocess.run(command, capture_output=True, text=True).stderr)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_in_the_docs_run(page):
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL):
        exec(example, {"__name__": "example"})
    assert doctest.testmod(lanec) == (0, 3)

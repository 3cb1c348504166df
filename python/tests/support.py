"""Arrays of every type and layout, and the comparison of a compiled function with NumPy."""

import warnings

import lanec
import numpy as np
import pytest
from hypothesis import strategies as st

FLOATS = ["f4", "f8"]
INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
ALL = FLOATS * 3 + INTEGERS + ["?"]
LAYOUTS = ["C", "F", "sliced", "reversed", "permuted", "broadcast", "read-only", "unaligned", "swapped"]


class Watched(lanec.Function):
    """Counts its traces, and the calls that it leaves to NumPy."""

    traces = 0
    left_to_numpy = 0

    def _trace_and_call(self, *call):
        self.traces += 1
        return super()._trace_and_call(*call)

    def _call_in_numpy(self, *call):
        self.left_to_numpy += 1
        return super()._call_in_numpy(*call)


def laid_out(values, layout):
    """A new array with these values; for "broadcast", with those of the first row."""
    array = np.array(values, order="F" if layout == "F" else "C")
    if layout == "sliced":
        array = np.zeros([2 * size + 1 for size in values.shape], values.dtype)[
            (*[slice(1, None, 2)] * values.ndim, ...)
        ]
    elif layout == "reversed":
        array = array[(*[slice(None, None, -1)] * values.ndim, ...)]
    elif layout == "permuted" and values.ndim > 1:
        array = np.array(values.swapaxes(0, 1), order="C").swapaxes(0, 1)
    elif layout == "unaligned":
        array = np.ndarray(values.shape, values.dtype, bytearray(values.nbytes + 1), 1)
    elif layout == "swapped":
        array = array.astype(values.dtype.newbyteorder())
    array[...] = values
    if layout == "broadcast" and values.ndim:
        return np.broadcast_to(array[:1], values.shape)
    array.flags.writeable = layout != "read-only"
    return array


class Sample:
    """Values with a layout, from which NumPy and lanec each get their own array."""

    def __init__(self, values, layout="C"):
        self.values, self.layout = np.asarray(values), layout

    def __repr__(self):
        return f"Sample({self.values!r}, {self.layout!r})"


class Draws:
    """What a test draws. Everything follows from one seed, which Hypothesis chooses and reports."""

    def __init__(self, seed):
        self.seed, self.rng = seed, np.random.default_rng(seed)

    def __repr__(self):
        return f"Draws({self.seed})"

    def one_of(self, options):
        options = list(options)
        return options[self.rng.integers(len(options))]

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def size(self, least=0):
        return max(self.one_of([0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 7, 8, 9, 17, 35]), least)

    def shape(self, low=0, high=3, least=0):
        return tuple(self.size(least) for _ in range(self.int(low, high)))

    def broadcasting_to(self, shape):
        return tuple(self.one_of([size, size, 1]) for size in shape[self.int(0, len(shape)) :])

    def axis(self, rank):
        return self.int(-rank, rank - 1)

    def array(self, shape=None, dtypes=ALL, extremes=False):
        """Without `extremes`, sums and short products are exact in any order."""
        shape, dtype = self.shape() if shape is None else shape, np.dtype(self.one_of(dtypes))
        values = self.rng.integers(0 if dtype.kind in "ub" else -6, 2 if dtype.kind == "b" else 7, shape)
        values = np.asarray(values / 4 if dtype.kind == "f" else values).astype(dtype)
        if extremes and dtype.kind == "f":
            bounds = np.finfo(dtype)
            rare = [np.nan, np.inf, -np.inf, -0.0, bounds.max, bounds.tiny, 1e-10, -1e10, 0.1, -0.7, 2.5, 33.3, 1.001]
        elif extremes and dtype.kind != "b":
            rare = [np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize, 100]
        else:
            return self.lay_out(values)
        return self.lay_out(
            np.where(self.rng.random(shape) < 0.4, self.rng.choice(np.array(rare, dtype), shape), values)
        )

    def lay_out(self, values, layouts=LAYOUTS):
        return Sample(values, self.one_of(["C", "C", *layouts]))


draws = st.integers(0, 2**32).map(Draws)


def _made(value):
    if isinstance(value, Sample):
        return laid_out(value.values, value.layout)
    return value.copy("K") if isinstance(value, np.ndarray) else value


def assert_same(got, want, slack=1.0, is_scaled=False):
    """With `is_scaled`, an error counts against the largest element, and not against its own."""
    assert type(got) is type(want) or isinstance(want, np.generic) and isinstance(got, np.generic)
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = list(got.values()), list(want.values())
    if isinstance(want, tuple | list):
        for own, other in zip(got, want, strict=True):
            assert_same(own, other, slack, is_scaled)
    elif isinstance(want, np.ndarray | np.generic):
        assert (got.shape, got.dtype.newbyteorder("=")) == (want.shape, want.dtype.newbyteorder("="))
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want)
            return
        error = 8 * slack * np.finfo(want.dtype).eps
        scale = np.abs(want[np.isfinite(want)]).max(initial=1) if is_scaled else 0
        np.testing.assert_allclose(got, want, rtol=error, atol=error * scale + np.finfo(want.dtype).tiny)
    else:
        assert got == want


def _outcome(function, args):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*args)


def check(function, *args, slack=1.0, is_scaled=False, may_leave=False, compiled=None):
    """The function must give NumPy's result or its error, and do the same to its arguments."""
    compiled = compiled or Watched(function)
    theirs, ours = [_made(each) for each in args], [_made(each) for each in args]
    try:
        want = _outcome(function, theirs)
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ in ("builtins", "numpy.linalg"))
        with pytest.raises((kind, lanec.TraceError)):
            _outcome(compiled, ours)
        return
    if any(getattr(part, "dtype", None) == np.float16 for part in (want if isinstance(want, tuple) else [want])):
        with pytest.raises(lanec.TraceError, match="float16"):
            _outcome(compiled, ours)
        return
    assert_same(_outcome(compiled, ours), want, slack, is_scaled)
    assert may_leave or not compiled.left_to_numpy
    for own, other in zip(ours, theirs, strict=True):
        if isinstance(other, np.ndarray):
            assert_same(own, other, slack, is_scaled)

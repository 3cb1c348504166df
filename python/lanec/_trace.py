"""The state of one trace: its graph, the prologue, and the program's inputs."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._errors import TraceError, at_users_line
from ._native import Graph, Size
from ._prologue import Prologue

if TYPE_CHECKING:
    from ._number import Number

# How the native half gets a value on each call. `recipe.rs` has the kinds.
Recipe = tuple[str, Any]

# In the order of `DTYPES` in `arrays.rs`.
DTYPES = {np.dtype(name): place for place, name in enumerate("? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split())}
BOOL, INT64, FLOAT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)

# A larger constant is passed with each call, and doesn't become part of the code.
_MAX_EMBEDDED_BYTES = 64 << 10

_ESCAPED = "this value belongs to a trace that has ended or is another thread's; return it from its function instead"


class _Active(threading.local):
    trace: Trace | None = None


active = _Active()


def current() -> Trace:
    if active.trace is None:
        raise at_users_line(_ESCAPED)
    return active.trace


def refuse(message: str) -> NoReturn:
    """Ends the trace with an error, even if the function or NumPy catches it."""
    error = at_users_line(message)
    if active.trace is not None and active.trace.refusal is None:
        active.trace.refusal = error
    raise error


def dtype_number(dtype: np.dtype[Any]) -> int:
    number = DTYPES.get(dtype)
    if number is None:
        advice = "cast the operand with .astype(np.float32)" if dtype == np.float16 else "keep that part outside"
        refuse(f"lanec has bools, integers, float32 and float64, but this needs {dtype}; {advice}")
    return number


class Trace:
    def __init__(self) -> None:
        self._graph: Graph | None = Graph()
        self.prologue = Prologue()
        self.refusal: TraceError | None = None
        # One for each input of the graph.
        self.inputs: list[Recipe] = []
        # The sizes that come with each call, in the graph's order.
        self.given: list[Number] = []
        self.sizes: dict[Size, Number] = {}
        # Whether an int that was meant to vary had to be given its value.
        self.has_pinned_int = False
        self._large_constants: dict[tuple[int, tuple[int, ...], bytes], int] = {}

    def check_active(self) -> None:
        if active.trace is not self:
            refuse(_ESCAPED)

    @property
    def graph(self) -> Graph:
        if self._graph is None:
            refuse(_ESCAPED)
        return self._graph

    @property
    def is_open(self) -> bool:
        return self._graph is not None

    def __enter__(self) -> Trace:
        active.trace = self
        return self

    def __exit__(self, *_: object) -> None:
        # The graph must be dropped on its own thread, which the garbage collector wouldn't promise.
        active.trace = self._graph = None
        self._large_constants.clear()

    def add_input(self, recipe: Recipe, dtype: np.dtype[Any], shape: tuple[int, ...] = ()) -> int:
        node = self.graph.input(dtype_number(dtype), shape, None, False)
        self.inputs.append(recipe)
        return node

    def constant(self, array: NDArray[Any]) -> int:
        if 0 in array.strides and array.size > 1:
            core = array[tuple(slice(None if stride else 1) for stride in array.strides)]
            if core.size < array.size:
                return self.graph.broadcast_to(self.constant(core), array.shape)
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder())
        key = dtype_number(array.dtype), array.shape, array.tobytes()
        if array.nbytes <= _MAX_EMBEDDED_BYTES:
            return self.graph.constant(*key)
        if key not in self._large_constants:
            self._large_constants[key] = self.add_input(("object", np.array(array, order="C")), array.dtype, key[1])
        return self._large_constants[key]

"""Python's numbers that may differ between calls: floats, and ints and sizes that keep changing."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from ._native import Size
from ._trace import FLOAT64, INT64, Recipe, Trace, current, dtype_number

PLAIN = (bool, int, float)

_bits = struct.Struct("d").pack


def _is_between(number: int, low: int, high: int) -> bool:
    return low <= number <= high


class Number:
    """Stands for a number, and has its value in the call that is traced.

    Arithmetic is done by Python, now and in the prologue of each later call, so it means just what it does without
    lanec. A branch on the number makes the prologue check that later calls take the same one. Anything else pins the
    number: the code then serves only this value. `_methods.py` gives it NumPy's protocols.
    """

    __slots__ = ("owner", "value", "_name", "extent", "_leaf", "_node")

    def __init__(
        self, owner: Trace, value: Any, name: str | None, extent: Size | None = None, leaf: int | None = None
    ) -> None:
        self.owner = owner
        self.value = value
        self._name = name
        self.extent = extent
        self._leaf = leaf
        self._node: int | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance` answer as it would for the value."""
        return type(self.value)

    @property
    def name(self) -> str:
        """What the prologue calls it."""
        if self._name is None:
            given = ", ".join(size.name for size in self.owner.given)
            self._name = self.owner.prologue.compute(f"{self.owner.prologue.bind(self.extent)}.evaluate([{given}])")
        return self._name

    def recipe(self) -> Recipe:
        return ("number", self.owner.prologue.result(self.name)) if self._leaf is None else ("leaf", self._leaf)

    def pin(self) -> Any:
        prologue = self.owner.prologue
        if type(self.value) is float:
            prologue.check(f"{prologue.bind(_bits)}({self.name}) == {prologue.bind(_bits(self.value))}")
        else:
            prologue.check(f"{self.name} == {prologue.bind(self.value)}")
            self.owner.has_pinned_int |= type(self.value) is int
        return self.value

    def node(self, dtype: np.dtype[Any]) -> int:
        """The number as an array of this type, converted as NumPy converts Python's."""
        graph = self.owner.graph
        is_float = type(self.value) is float
        if is_float and dtype.kind in "iu":
            return computed(int, self).node(dtype)  # type: ignore[no-any-return]
        if not is_float and (self.extent is None or dtype.kind in "iu" and dtype != INT64):
            bounds = np.iinfo(dtype if dtype.kind in "iu" else INT64)
            if not computed(_is_between, self, bounds.min, min(bounds.max, np.iinfo(INT64).max)):
                return self.owner.constant(np.array(self.pin(), dtype))
        if self._node is None and self.extent is not None:
            self._node = graph.size_value(self.extent)
        elif self._node is None:
            self._node = self.owner.add_input(self.recipe(), FLOAT64 if is_float else INT64)
        return graph.cast(self._node, dtype_number(dtype))

    def __bool__(self) -> bool:
        self.owner.prologue.check(self.name if self.value else f"not {self.name}")
        return bool(self.value)

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> Any:
        return other // self, other % self

    def __copy__(self) -> Number:
        return self

    def __deepcopy__(self, memo: object) -> Number:
        return self

    def __index__(self) -> int:
        operator.index(self.value)
        return int(self.pin())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.pin(), dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.value, name):
            raise AttributeError(f"'{type(self.value).__name__}' object has no attribute '{name}'")
        return getattr(self.pin(), name)


def computed(function: Callable[..., Any], *operands: Any, spelling: str | None = None) -> Any:
    """Calls a function without effects on numbers, now and in the prologue. `spelling` has a `{}` for each."""
    value = function(*(each.value if type(each) is Number else each for each in operands))
    owner = next(each.owner for each in operands if type(each) is Number)
    if not owner.is_open:
        return value
    if type(value) not in PLAIN:
        return function(*map(pinned, operands))
    prologue = owner.prologue
    names = [each.name if type(each) is Number else prologue.bind(each) for each in operands]
    name = prologue.compute(spelling.format(*names) if spelling else f"{prologue.bind(function)}({', '.join(names)})")
    if function is operator.pow:
        # It alone gives a type that depends on the values.
        prologue.check(f"type({name}) is {type(value).__name__}")
    return Number(owner, value, name)


def pinned(value: Any) -> Any:
    return value.pin() if type(value) is Number else value


def integer(value: Any) -> Any:
    """As `operator.index`, but an int that varies stays a `Number`."""
    return value if type(value) is Number and type(value.value) is int else operator.index(value)


def from_extent(extent: int | Size) -> Any:
    """One of the graph's sizes as an int, or a `Number`."""
    if isinstance(extent, int):
        return extent
    trace = current()
    if extent not in trace.sizes:
        trace.sizes[extent] = Number(trace, extent.evaluate([size.value for size in trace.given]), None, extent)
    return trace.sizes[extent]


def to_extent(size: Any) -> int | Size:
    """An int, or a `Number` that isn't negative, for the graph. If the graph can't work it out, the prologue does."""
    if type(size) is not Number:
        return operator.index(size)
    if size.extent is None:
        trace = size.owner
        known = next((given for given in trace.given if given.name == size.name), None)
        if known is not None:
            return to_extent(known)
        size.extent = trace.graph.size(f"n{len(trace.given)}")
        trace.given.append(size)
        trace.sizes[size.extent] = size
    return size.extent


def _on_extents(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """The result, if both are sizes and the graph's own arithmetic gives it."""
    extents = [each.extent if type(each) is Number else each for each in (left, right)]
    if not all(type(each) is Size or type(each) is int and abs(each) < 1 << 16 for each in extents):
        return None
    if function in (operator.add, operator.sub, operator.mul):
        return from_extent(function(*extents))
    difference = operator.sub(*extents)
    is_comparison = function in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    return function(difference, 0) if is_comparison and type(difference) is int else None


def _operator(function: Callable[[Any, Any], Any], symbol: str, ufunc: np.ufunc, is_reflected: bool) -> Any:
    def method(self: Number, other: Any) -> Any:
        left, right = (other, self) if is_reflected else (self, other)
        if not self.owner.is_open:
            return function(pinned(left), pinned(right))
        if type(other) is Number or type(other) in PLAIN:
            result = _on_extents(function, left, right)
            return computed(function, left, right, spelling=f"{{}} {symbol} {{}}") if result is None else result
        if isinstance(other, np.ndarray | np.generic):
            return ufunc(left, right)
        return function(other, self.pin()) if is_reflected else function(self.pin(), other)

    return method


# The name of each operator's method, with its symbol and NumPy's function.
ARITHMETIC: dict[str, tuple[str, np.ufunc]] = {
    "add": ("+", np.add),
    "sub": ("-", np.subtract),
    "mul": ("*", np.multiply),
    "truediv": ("/", np.true_divide),
    "floordiv": ("//", np.floor_divide),
    "mod": ("%", np.remainder),
    "pow": ("**", np.power),
    "and": ("&", np.bitwise_and),
    "or": ("|", np.bitwise_or),
    "xor": ("^", np.bitwise_xor),
    "lshift": ("<<", np.left_shift),
    "rshift": (">>", np.right_shift),
}
COMPARISONS: dict[str, tuple[str, np.ufunc]] = {
    "eq": ("==", np.equal),
    "ne": ("!=", np.not_equal),
    "lt": ("<", np.less),
    "le": ("<=", np.less_equal),
    "gt": (">", np.greater),
    "ge": (">=", np.greater_equal),
}


def _add_methods() -> None:
    def computing(function: Callable[..., Any]) -> Any:
        return lambda self, *rest: computed(function, self, *rest)

    def pinning(function: Callable[..., Any]) -> Any:
        return lambda self, *rest: function(self.pin(), *rest)

    for name, (symbol, ufunc) in (ARITHMETIC | COMPARISONS).items():
        function = getattr(operator, f"__{name}__")
        setattr(Number, f"__{name}__", _operator(function, symbol, ufunc, False))
        if name in ARITHMETIC:
            setattr(Number, f"__r{name}__", _operator(function, symbol, ufunc, True))
    for function in (operator.neg, operator.pos, operator.invert, abs, round, math.floor, math.ceil, math.trunc):
        setattr(Number, f"__{function.__name__}__", computing(function))
    for function in (float, int, complex, hash, str, repr, format):
        setattr(Number, f"__{function.__name__}__", pinning(function))


_add_methods()

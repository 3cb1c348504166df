"""Gives `Tracer` the operators, methods and protocols of an array."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._dispatch import RULES, SHARED, Rule, assign, call, call_function, call_ufunc
from ._number import ARITHMETIC, COMPARISONS, Number
from ._rules import indexing
from ._rules.creation import astype, duplicate
from ._rules.shaping import matrix_transpose, ravel, reshape, transpose
from ._trace import refuse
from ._tracer import C_CONTIGUOUS, Tracer, unwrapped

_BRANCH = (
    "`if`, `while`, `and`, `or`, `not`, `min` and `max` can't depend on array data, which comes with each call; write "
    "np.where(condition, a, b), & | ~, np.minimum or np.maximum, and give a loop a fixed count"
)
_NUMBER = (
    "array data comes with each call, so it can't become a Python number; leave out float() or .item(), write np.sqrt "
    "for math.sqrt, and make an array that is to hold it with np.zeros_like(x, shape=...)"
)
_INDEX = (
    "array data comes with each call, so it can't be a size, a count, or an index into a list or a captured array; "
    "write np.take(table, index), or pass a Python int"
)
_ARRAY = (
    "array data comes with each call, so it can't enter an array that NumPy made, or be an index into one; write "
    "np.stack([a, b]), np.zeros_like(x, shape=...), np.take(table, index) or np.dot(a, b)"
)

# Those that take the arguments of NumPy's function of the same name.
_AS_FUNCTIONS = (
    "all any argmax argmin cumprod cumsum diagonal dot max mean min prod ravel repeat round squeeze std sum swapaxes "
    "take trace var"
).split()


def _one_or_many(values: tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else values


_METHODS: dict[str, Rule] = {name: RULES[getattr(np, name)] for name in _AS_FUNCTIONS} | {
    "astype": Rule(astype, "own"),
    "clip": RULES[np.clip],
    "conj": RULES[np.real],
    "conjugate": RULES[np.real],
    "copy": Rule(lambda x, order="C": duplicate(x, order), "own"),
    "fill": Rule(assign, "own"),
    "flatten": Rule(lambda x, order="C": ravel(duplicate(x, "C"), order), "array", C_CONTIGUOUS),
    "reshape": Rule(lambda x, *shape, **options: reshape(x, _one_or_many(shape), **options), "own"),
    "transpose": Rule(lambda x, *axes: transpose(x, _one_or_many(axes) if axes else None), "own"),
}


def _method(name: str) -> Callable[..., Any]:
    def real(array: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(array, name)(*args, **kwargs)

    real.__name__ = name
    return lambda *args, **kwargs: call(real, _METHODS.get(name), args, kwargs)


def _other_attribute(self: Tracer, name: str) -> Any:
    if name.startswith("_") or not hasattr(np.ndarray, name):
        raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
    if callable(getattr(np.ndarray, name)):
        if name in ("item", "tolist") and not self.is_known:
            refuse(_NUMBER)
        return _method(name).__get__(self)
    if not self.is_known:
        refuse(f"a traced array has no place in memory yet, and so no .{name}; use its shape, or reshape it")
    return getattr(_as_array(self), name)


def _conversion(function: Callable[..., Any], message: str) -> Callable[..., Any]:
    def convert(self: Tracer) -> Any:
        return function(self.known_value()) if self.is_known else refuse(message)

    return convert


def _as_index(self: Tracer) -> int:
    if self.shape or self.dtype.kind not in "iu":
        raise TypeError("only integer scalar arrays can be converted to a scalar index")
    return operator.index(self.known_value()) if self.is_known else refuse(_INDEX)


def _as_array(self: Tracer, dtype: Any = None, copy: bool | None = None) -> Any:
    if not self.is_known:
        refuse(_ARRAY)
    array = np.array(unwrapped(self), dtype, copy=copy)
    if array is self.known_value():
        self.storage.refusal = SHARED
    return array


def length(self: Tracer) -> Any:
    if not self.shape:
        raise TypeError("len() of unsized object")
    return self.shape[0]


def _iterate(self: Tracer) -> Iterator[Any]:
    return (_get_item(self, index) for index in range(length(self)))


def _get_item(self: Tracer, key: Any) -> Any:
    return call(operator.getitem, Rule(indexing.get_item, "own"), (self, key), {})


def _set_item(self: Tracer, key: Any, value: Any) -> None:
    call(operator.setitem, Rule(indexing.set_item, "own"), (self, key, value), {})


def _power(self: Tracer, exponent: Any) -> Any:
    # NumPy's operator squares bools to another type than its function does.
    if type(exponent) is int and exponent == 2 and not self.is_scalar:
        return call_function(np.square, (self,), {})
    return call_function(np.power, (self, exponent), {})


def _operators(name: str, ufunc: Any) -> dict[str, Any]:
    found = RULES[ufunc]

    def in_place(self: Tracer, other: Any) -> Any:
        if ufunc is np.matmul and np.ndim(other) < 2:
            raise ValueError(
                "inplace matrix multiplication requires the second operand to have at least two dimensions"
            )
        return call(ufunc, found, (self, other), {} if self.is_scalar else {"out": self})

    return {
        f"__{name}__": lambda self, other: call(ufunc, found, (self, other), {}),
        f"__r{name}__": lambda self, other: call(ufunc, found, (other, self), {}),
        f"__i{name}__": in_place,
    }


def _unary(ufunc: np.ufunc) -> Callable[[Tracer], Any]:
    return lambda self: call_function(ufunc, (self,), {})


def _attributes() -> dict[str, Any]:
    attributes: dict[str, Any] = {name: _method(name) for name in _METHODS}
    for name, (_, ufunc) in (ARITHMETIC | {"matmul": ("@", np.matmul), "divmod": ("", np.divmod)}).items():
        attributes |= _operators(name, ufunc)
    for name, (_, ufunc) in COMPARISONS.items():
        attributes[f"__{name}__"] = _operators(name, ufunc)[f"__{name}__"]
    return attributes | {
        "T": property(transpose),
        "mT": property(matrix_transpose),
        "real": property(lambda self: self),
        "imag": property(np.imag),
        "itemsize": property(lambda self: self.dtype.itemsize),
        "nbytes": property(lambda self: self.size * self.dtype.itemsize),
        "__pow__": _power,
        "__neg__": _unary(np.negative),
        "__pos__": _unary(np.positive),
        "__abs__": _unary(np.absolute),
        "__invert__": _unary(np.invert),
        "__getattr__": _other_attribute,
        "__getitem__": _get_item,
        "__setitem__": _set_item,
        "__len__": lambda self: operator.index(length(self)),
        "__iter__": _iterate,
        "__contains__": lambda self, value: bool(np.any(self == value)),
        "__hash__": None,
        "__copy__": lambda self: self.copy("K"),
        "__deepcopy__": lambda self, memo: self.copy("K"),
        "__bool__": _conversion(bool, _BRANCH),
        "__float__": _conversion(float, _NUMBER),
        "__int__": _conversion(int, _NUMBER),
        "__complex__": _conversion(complex, _NUMBER),
        "__round__": lambda self, digits=None: refuse(_NUMBER) if digits is None else np.round(self, digits),
        "__format__": lambda self, spec: format(self.known_value(), spec) if self.is_known else repr(self),
        "__index__": _as_index,
        "__array__": _as_array,
    }


_PROTOCOLS = {
    "__array_ufunc__": lambda _, ufunc, method, *inputs, **kwargs: call_ufunc(ufunc, method, inputs, kwargs),
    "__array_function__": lambda _, function, types, args, kwargs: call_function(function, args, dict(kwargs)),
}

for _kind, _members in ((Tracer, _attributes() | _PROTOCOLS), (Number, _PROTOCOLS)):
    for _name, _member in _members.items():
        setattr(_kind, _name, _member)

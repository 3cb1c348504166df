"""New arrays.

NumPy doesn't ask the arguments of `np.zeros` or `np.array` how to make the array, unless it is given `like=`.
`_shadow.py` brings the function's own calls of those here.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._dispatch import rule
from .._number import integer
from .._trace import FLOAT64, current, dtype_number
from .._tracer import C_CONTIGUOUS, UNKNOWN, cast, is_weak, lift, node_as, traced, unwrapped
from .indexing import positions
from .shaping import as_shape, diagonal, expand_dims, extents, reshaped


def _order(order: str | None, source: Any = None) -> int:
    """Of a new array, for NumPy's `order=`."""
    is_kept = order in ("K", "A", None) and source is not None and source.ndim > 1
    return UNKNOWN if order == "F" or is_kept and source.order == UNKNOWN else C_CONTIGUOUS


def duplicate(x: Any, order: str | None = "K", dtype: Any = None) -> Any:
    x = lift(x)
    dtype = x.dtype if dtype is None else np.dtype(dtype)
    result = traced(node_as(x, dtype), dtype, _order(order, x))
    result.decays = x.is_scalar
    return result


@rule(np.astype, gives="own")
def astype(x: Any, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True) -> Any:
    if not np.can_cast(x.dtype, dtype, casting):
        raise TypeError(f"Cannot cast array data from {x.dtype!r} to {np.dtype(dtype)!r} with the rule {casting!r}")
    return duplicate(x, order, dtype) if copy or x.is_scalar else array(x, dtype, copy=None, order=order)


@rule(np.array, gives="own")
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    source = cast(object, dtype) if is_weak(object) and dtype is not None else lift(object)
    source = expand_dims(source, list(range(ndmin - source.ndim))) if source.ndim < ndmin else source
    if copy or source.is_scalar or dtype is not None and np.dtype(dtype) != source.dtype:
        result = duplicate(source, order, dtype)
        result.decays = False
        return result
    if order == "F" and source.ndim > 1 or order in ("C", "F") and source.order != C_CONTIGUOUS:
        result = duplicate(source, order)
        result.storage.refusal = source.storage.refusal = (
            f"order={order!r} gives this array itself or a copy, depending on its order in memory; write .copy()"
        )
        return result
    return source


@rule(np.asarray, np.asanyarray, gives="own")
def asarray(a: Any, dtype: Any = None, order: str | None = None, *, copy: bool | None = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


rule(np.ascontiguousarray, gives="own")(lambda a, dtype=None: array(a, dtype, copy=None, order="C", ndmin=1))
rule(np.copy, gives="own")(lambda a, order="K": array(a, order=order))


@rule(np.full, gives="own")
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    dtype = lift(fill_value).dtype if dtype is None else np.dtype(dtype)
    dtype_number(dtype)
    return traced(current().graph.broadcast_to(node_as(fill_value, dtype), extents(shape)), dtype, _order(order))


@rule(np.full_like, gives="own")
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
) -> Any:
    a = lift(a)
    result = full(a.shape if shape is None else as_shape(shape), fill_value, a.dtype if dtype is None else dtype)
    result.order = _order(order, a)
    return result


def _filled_with(number: int, plain: tuple[Any, ...], like: tuple[Any, ...]) -> None:
    def make(shape: Any, dtype: Any = None, order: str = "C") -> Any:
        return full(shape, number, FLOAT64 if dtype is None else dtype, order)

    def make_like(a: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> Any:
        return full_like(a, number, dtype, order, subok, shape)

    rule(*plain, gives="own")(make)
    rule(*like, gives="own")(make_like)


_filled_with(0, (np.zeros, np.empty), (np.zeros_like, np.empty_like))
_filled_with(1, (np.ones,), (np.ones_like,))


@rule(np.arange, gives="array")
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    if not all(is_weak(each) and isinstance(each, int) for each in (start, stop, step)) or step != 1:
        # Any other range needs its numbers.
        bounds: Any = [unwrapped(each) if is_weak(each) else np.asarray(each)[()] for each in (start, stop, step)]
        return np.arange(*bounds, dtype=dtype)
    numbers = positions(max(stop - start, 0)) + start
    return numbers if dtype is None else cast(numbers, dtype)


def _distance_from_diagonal(rows: Any, columns: Any) -> Any:
    """How far each element of a matrix lies to the right of the diagonal."""
    if type(rows) is int and type(columns) is int and rows * columns <= 4096:
        return np.arange(columns) - np.arange(rows)[:, None]
    return positions(columns) - positions(rows)[:, None]


@rule(np.eye, gives="array")
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    return cast(_distance_from_diagonal(integer(N), integer(N if M is None else M)) == k, dtype)


rule(np.identity, gives="array")(lambda n, dtype=float: eye(n, dtype=dtype))


def _triangle(m: Any, keeps: Any, k: Any) -> Any:
    m = lift(m)
    return np.where(keeps(_distance_from_diagonal(*(m.shape * 2)[-2:]), k), m, m.dtype.type(0))


rule(np.tril, gives="array", order=UNKNOWN)(lambda m, k=0: _triangle(m, np.less_equal, k))
rule(np.triu, gives="array", order=UNKNOWN)(lambda m, k=0: _triangle(m, np.greater_equal, k))


@rule(np.diag, gives="own")
def diag(v: Any, k: int = 0) -> Any:
    v, k = lift(v), int(k)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    row = np.pad(v, (max(k, 0), max(-k, 0))) if k else v
    return np.where(eye(row.size, k=k, dtype=bool), row, v.dtype.type(0))


@rule(np.meshgrid, gives="array", order=C_CONTIGUOUS)
def meshgrid(*xi: Any, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [
        reshaped(x, [lift(x).size if axis == own else 1 for axis in range(len(xi))])
        for x, own in zip(xi, axes, strict=True)
    ]
    return tuple(grids) if sparse else np.broadcast_arrays(*grids)

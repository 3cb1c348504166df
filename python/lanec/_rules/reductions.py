"""Reductions, and running ones."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._dispatch import UFUNC_METHODS, rule
from .._trace import BOOL, FLOAT64, INT64, current, refuse
from .._tracer import cast, lift, node_as, product, traced
from .creation import full
from .elementwise import floating
from .shaping import along, atleast_1d, broadcast_to, reshaped

# The graph's reduction for each ufunc that has one.
_REDUCTIONS: dict[np.ufunc, str] = {
    np.add: "Sum",
    np.multiply: "Product",
    np.minimum: "Min",
    np.maximum: "Max",
    np.logical_and: "Min",
    np.logical_or: "Max",
}


def _axes(a: Any, axis: Any) -> tuple[int, ...]:
    if axis is None or a.ndim == 0 and axis in (0, -1):
        return tuple(range(a.ndim))
    return normalize_axis_tuple(axis, a.ndim)


def _accumulator(ufunc: np.ufunc, a: Any, dtype: Any) -> Any:
    if ufunc not in _REDUCTIONS:
        refuse(f"lanec can't reduce with {ufunc.__name__}; it has add, multiply, minimum, maximum and logical_and/or")
    if ufunc in (np.logical_and, np.logical_or):
        return BOOL
    if dtype is None and ufunc in (np.add, np.multiply) and a.dtype.kind != "f":
        return np.dtype(np.uint64) if a.dtype.kind == "u" else INT64
    return np.dtype(a.dtype if dtype is None else dtype)


def reduce(
    ufunc: np.ufunc,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    a = lift(a)
    axes, dtype = _axes(a, axis), _accumulator(ufunc, a, dtype)
    neutral = ufunc.identity if ufunc.identity is not None else initial
    a = cast(a, dtype)
    is_empty = product(a.shape[place] for place in axes) == 0
    if is_empty or where is not True:
        if neutral is None:
            raise ValueError(f"the reduction {ufunc.__name__} has no identity: an empty axis or where= needs initial=")
        if is_empty:
            a = full([1 if place in axes else size for place, size in enumerate(a.shape)], neutral, dtype)
        else:
            a = np.where(broadcast_to(where, a.shape), a, cast(neutral, dtype))
    result = traced(current().graph.reduce(_REDUCTIONS[ufunc], lift(a).node, axes, bool(keepdims)), dtype)
    return result if initial is None else ufunc(result, cast(initial, dtype))


def accumulate(ufunc: np.ufunc, a: Any, axis: int | None = 0, dtype: Any = None) -> Any:
    a = reshaped(a, lift(a).size) if axis is None else atleast_1d(a)
    dtype, axis = _accumulator(ufunc, a, dtype), normalize_axis_index(axis or 0, a.ndim)
    return traced(current().graph.scan(_REDUCTIONS[ufunc], node_as(a, dtype), axis), dtype)


UFUNC_METHODS.update(reduce=reduce, accumulate=accumulate)


def _with_dtype(ufunc: np.ufunc) -> Any:
    return lambda a, axis=None, dtype=None, **options: reduce(ufunc, a, axis, dtype, **options)


def _without_dtype(ufunc: np.ufunc) -> Any:
    return lambda a, axis=None, **options: reduce(ufunc, a, axis, **options)


sum_ = rule(np.sum)(_with_dtype(np.add))
prod = rule(np.prod)(_with_dtype(np.multiply))
min_ = rule(np.min, np.amin)(_without_dtype(np.minimum))
max_ = rule(np.max, np.amax)(_without_dtype(np.maximum))
rule(np.all)(_without_dtype(np.logical_and))
rule(np.any)(_without_dtype(np.logical_or))
rule(np.cumsum, gives="array")(lambda a, axis=None, dtype=None: accumulate(np.add, a, axis, dtype))
rule(np.cumprod, gives="array")(lambda a, axis=None, dtype=None: accumulate(np.multiply, a, axis, dtype))
rule(np.ptp)(
    lambda a, axis=None, *, keepdims=False: max_(a, axis, keepdims=keepdims) - min_(a, axis, keepdims=keepdims)
)
rule(np.count_nonzero)(lambda a, axis=None, *, keepdims=False: sum_(cast(a, BOOL), axis, keepdims=keepdims))


def _position_of(name: str, a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    a = lift(a)
    axes = _axes(a, None if axis is None else int(axis))
    return traced(current().graph.arg_reduce(name, a.node, axes, bool(keepdims)), INT64)


rule(np.argmin)(partial(_position_of, "Min"))
rule(np.argmax)(partial(_position_of, "Max"))


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return product(
            a.shape[place] for place in normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
        )
    return sum_(broadcast_to(where, a.shape), axis, keepdims=keepdims)


def _quotient(total: Any, count: Any) -> Any:
    """It has the total's type."""
    return cast(total / (cast(count, total.dtype) if total.dtype.kind == "f" else count), total.dtype)


@rule(np.mean)
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
    a = floating(a) if dtype is None else lift(a)
    return _quotient(sum_(a, axis, dtype, keepdims=keepdims, where=where), _count(a, axis, keepdims, where))


@rule(np.var)
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Any = 0,
    keepdims: bool = False,
    where: Any = True,
    correction: Any = None,
) -> Any:
    a = floating(a) if dtype is None else lift(a)
    squares = np.square(a - mean(a, axis, dtype, keepdims=True, where=where))
    freedom = _count(a, axis, keepdims, where) - (ddof if correction is None else correction)
    return _quotient(sum_(squares, axis, dtype, keepdims=keepdims, where=where), np.maximum(freedom, 0))


@rule(np.std)
def std(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    variance = var(a, axis, dtype, **options)
    return cast(np.sqrt(floating(variance)), variance.dtype)


def _skipping_nan(reduction: Any) -> Any:
    return lambda a, *args, where=True, **options: reduction(a, *args, where=~np.isnan(a) & where, **options)


def _extreme_number(ufunc: np.ufunc, neutral: float, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = lift(a)
    if a.dtype.kind != "f":
        return reduce(ufunc, a, axis, keepdims=keepdims)
    is_nan = np.isnan(a)
    extreme = reduce(ufunc, np.where(is_nan, neutral, a), axis, keepdims=keepdims)
    return np.where(np.all(is_nan, axis, keepdims=keepdims), np.nan, extreme)


for _function, _plain in (
    (np.nansum, sum_),
    (np.nanprod, prod),
    (np.nanmean, mean),
    (np.nanvar, var),
    (np.nanstd, std),
):
    rule(_function)(_skipping_nan(_plain))
rule(np.nanmin)(partial(_extreme_number, np.minimum, np.inf))
rule(np.nanmax)(partial(_extreme_number, np.maximum, -np.inf))


def leave_to_numpy(condition: Any) -> None:
    """Makes NumPy run each call in which this holds anywhere, by way of an index that is then out of bounds."""
    trace = current()
    trace.graph.take(trace.constant(np.zeros(1, bool)), node_as(condition, INT64), 0)


@rule(np.average)
def average(a: Any, axis: int | None = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    a, weights = lift(a), lift(weights)
    dtype = np.result_type(a.dtype, weights.dtype, *([] if a.dtype.kind == "f" else [FLOAT64]))
    if weights.shape != a.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        if weights.shape != (a.shape[axis],):
            raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
        weights = reshaped(weights, [-1] + [1] * (a.ndim - 1 - normalize_axis_index(axis, a.ndim)))
    weights = broadcast_to(cast(weights, dtype), a.shape)
    total = sum_(weights, axis, keepdims=keepdims)
    # NumPy raises ZeroDivisionError.
    leave_to_numpy(total == 0)
    return sum_(cast(a, dtype) * weights, axis, keepdims=keepdims) / total


@rule(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = lift(y)
    axis = normalize_axis_index(axis, y.ndim)
    if x is not None:
        x = lift(x)
        dx = np.diff(x, axis=axis) if x.ndim > 1 else np.diff(x)[(..., *[None] * (y.ndim - 1 - axis))]
    return sum_(dx * (y[along(axis, slice(1, None))] + y[along(axis, slice(-1))]) / 2.0, axis)


@rule(np.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return sum_(np.diagonal(a, offset, axis1, axis2), -1, dtype)


rule(np.linalg.trace)(lambda x, *, offset=0, dtype=None: trace(x, offset, -2, -1, dtype))

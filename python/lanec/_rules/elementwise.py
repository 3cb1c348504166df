"""Functions on each element that aren't ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._dispatch import assign, destination, rule
from .._trace import BOOL, FLOAT64, current, refuse
from .._tracer import cast, is_weak, lift, node_as, result_type, traced


def floating(x: Any) -> Any:
    """An array of floats, as it is, or of integers as float64."""
    x = lift(x)
    return x if x.dtype.kind == "f" else cast(x, FLOAT64)


@rule(np.where, gives="array")
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None or y is None:
        refuse("the shape of np.where(mask) depends on the data; write np.where(mask, a, b)")
    dtype = result_type(x, y)
    return traced(current().graph.select(node_as(condition, BOOL), node_as(x, dtype), node_as(y, dtype)), dtype)


@rule(np.select, gives="array")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("there must be as many cases as conditions, and at least one")
    dtype = result_type(*choicelist, default)
    result = cast(default, dtype)
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = where(condition, cast(choice, dtype), result)
    return result


@rule(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    a = lift(a)
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    if a.dtype.kind in "iu":
        # A Python int beyond the type's range bounds nothing.
        low = None if isinstance(low, int) and low <= np.iinfo(a.dtype).min else low
        high = None if isinstance(high, int) and high >= np.iinfo(a.dtype).max else high
    a = cast(a, result_type(a, *(bound for bound in (low, high) if bound is not None)))
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


@rule(np.round, np.around)
def round_(a: Any, decimals: int = 0) -> Any:
    a, decimals = lift(a), int(decimals)
    if a.dtype.kind in "iu" and decimals >= 0:
        return a
    if decimals == 0:
        return np.rint(a)
    scale = 10.0 ** abs(decimals)
    return cast(np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale, a.dtype)


@rule(np.nan_to_num)
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = lift(x)
    if x.dtype.kind != "f":
        return x
    bounds = np.finfo(x.dtype)
    stand_ins = [nan, bounds.max if posinf is None else posinf, bounds.min if neginf is None else neginf]
    return select([np.isnan(x), x == np.inf, x == -np.inf], [cast(each, x.dtype) for each in stand_ins], x)


@rule(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    b = b * 1.0 if is_weak(b) else floating(b)
    a = a if is_weak(a) else lift(a)
    is_close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return is_close | np.isnan(a) & np.isnan(b) if equal_nan else is_close


@rule(np.sinc)
def sinc(x: Any) -> Any:
    angle = math.pi * lift(x)
    return where(angle == 0, 1, np.sin(angle) / angle)


@rule(np.polyval, gives="own")
def polyval(p: Any, x: Any) -> Any:
    x = lift(x)
    result = np.zeros_like(x)
    for coefficient in lift(p):
        result = result * x + coefficient
    return result


@rule(np.real, gives="own")
def real(val: Any) -> Any:
    return val


@rule(np.imag, gives="array")
def imag(val: Any) -> Any:
    return np.zeros_like(val)


@rule(np.iscomplexobj, gives="own")
def iscomplexobj(x: Any) -> bool:
    return False


@rule(np.copyto, gives="own")
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not destination(dst).is_writable:
        raise ValueError("assignment destination is read-only")
    own = result_type(dst, src) if is_weak(src) else lift(src).dtype
    if not np.can_cast(own, dst.dtype, casting):
        raise TypeError(f"Cannot cast array data from {own!r} to {dst.dtype!r} according to the rule {casting!r}")
    assign(dst, src, where)

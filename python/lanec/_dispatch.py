"""From a call of NumPy's to the rule that traces it. The rules are in `_rules`.

A rule only computes. Whether its result is a scalar, what its order in memory would be, and `out=` are settled here.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _tree
from ._number import to_extent
from ._trace import DTYPES, current, refuse
from ._tracer import (
    C_CONTIGUOUS,
    CAPTURED,
    UNKNOWN,
    Tracer,
    is_constant,
    known,
    lift,
    node_as,
    order_of,
    traced,
    unwrapped,
)

SHARED = "NumPy may have made a view of this array that lanec can't follow; write into a .copy()"

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Rule(NamedTuple):
    function: Callable[..., Any]
    # "new" for arrays that are scalars if they have no axes, "array" for those that aren't, and "own" if the result is
    # to stay as the rule made it: a view, or no array at all.
    gives: str = "new"
    # By default it is C order if the operands have that.
    order: int | None = None


RULES: dict[Any, Rule] = {}
# The rules of a ufunc's `reduce` and the like, which take the ufunc first.
UFUNC_METHODS: dict[str, Callable[..., Any]] = {}

_BY_DATA = "its result's shape depends on the data; keep the shape, and use np.where(mask, a, b) or where=mask"
_ADVICE = {
    **dict.fromkeys(["nonzero", "flatnonzero", "argwhere", "unique", "compress", "extract", "bincount"], _BY_DATA),
    "allclose": "write np.isclose(a, b).all()",
    "array_equal": "write (a == b).all()",
    "svd": "np.linalg.svdvals, pinv, lstsq and eigh are covered",
    "eig": "np.linalg.eigh is covered, for symmetric matrices",
    "eigvals": "np.linalg.eigvalsh is covered, for symmetric matrices",
    "apply_along_axis": "write the function on whole arrays, with axis=",
    "piecewise": "write np.select or np.where",
    "put": "write a[indices] = values",
}


def rule(*functions: Any, gives: str = "new", order: int | None = None) -> Callable[[_Function], _Function]:
    """Makes the decorated function the way to trace these of NumPy's."""

    def register(function: _Function) -> _Function:
        RULES.update(dict.fromkeys(functions, Rule(function, gives, order)))
        return function

    return register


def call_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return call(function, RULES.get(function), args, kwargs)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if method == "__call__":
        return call(ufunc, RULES.get(ufunc), inputs, kwargs)
    own = UFUNC_METHODS.get(method)
    found = None if own is None else Rule(lambda *args, **kwargs: own(ufunc, *args, **kwargs))
    return call(getattr(ufunc, method), found, inputs, kwargs)


def call(real: Callable[..., Any], found: Rule | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`real` does the same to real arrays."""
    operands = (*args, *kwargs.values()) if kwargs else args
    if is_constant(operands) or found is None and all(map(_can_be_pinned, _tree.leaves(operands))):
        return _call_on_values(real, found, args, kwargs)
    if found is None:
        name = _name_of(real)
        refuse(f"lanec can't compile {name}; {_ADVICE.get(name, 'call it outside the function, and pass its result')}")
    out = kwargs.pop("out", None)
    if out is not None:
        return _call_with_out(real, found, args, kwargs, out)
    result = _follow(real, found, args, kwargs)
    if found.gives == "own":
        return result
    order = found.order
    if order is None:
        order = C_CONTIGUOUS if all(map(_has_descending_strides, operands)) else UNKNOWN
    decays = found.gives == "new"
    if type(result) is Tracer:
        return _new(result, order, decays)
    return _tree.mapped(lambda part: _new(part, order, decays), result)


def _name_of(real: Any) -> str:
    owner = getattr(real, "__self__", None)
    return f"{owner.__name__}.{real.__name__}" if isinstance(owner, np.ufunc) else str(real.__name__)


def _can_be_pinned(value: Any) -> bool:
    return type(value) is not Tracer or value.is_known


def _has_descending_strides(value: Any) -> bool:
    if type(value) is Tracer:
        return value.order != UNKNOWN or len(value.shape) < 2
    if type(value) in (tuple, list):
        return all(map(_has_descending_strides, value))
    return type(value) is not np.ndarray or order_of(value) != UNKNOWN


def _new(value: Any, order: int, decays: bool) -> Any:
    value = lift(value)
    result = traced(value.node, value.dtype, order if len(value.shape) > 1 else C_CONTIGUOUS)
    result.decays = decays
    return result


def _follow(real: Any, found: Rule, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return found.function(*args, **kwargs)
    except TypeError as error:
        # Only an error of the call itself has no frame below this one.
        if error.__traceback__ is None or error.__traceback__.tb_next is not None:
            raise
        reason = str(error).partition("() ")[2]
    refuse(f"lanec can't compile {_name_of(real)} with these arguments: it {reason}; give out= by name")


def _call_with_out(real: Any, found: Rule, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
    is_ufunc = isinstance(real, np.ufunc)
    mask = kwargs.pop("where", True) if is_ufunc else True
    outs = out if type(out) is tuple else (out,)
    if not all(destination(target).is_writable for target in outs if target is not None):
        raise ValueError("output array is read-only")
    results = _follow(real, found, args, kwargs)
    written = []
    for target, result in zip(outs, results if type(results) is tuple else (results,), strict=True):
        result = lift(result)
        if target is None:
            written.append(_new(result, UNKNOWN, True))
            continue
        casting = kwargs.get("casting", "same_kind")
        if not np.can_cast(result.dtype, target.dtype, casting):
            raise TypeError(
                f"Cannot cast the output from {result.dtype!r} to {target.dtype!r} with the rule {casting!r}"
            )
        if not is_ufunc and result.shape != target.shape:
            raise ValueError(f"out has the shape {target.shape}, but the result has {result.shape}")
        assign(target, result, mask)
        written.append(target)
    return written[0] if len(written) == 1 else tuple(written)


def destination(target: Any) -> Tracer:
    if type(target) is not Tracer:
        refuse(
            "traced values can't be written into an array that NumPy made or that the function captured; write "
            "a = a + b for a += b, make the array with np.zeros_like(x, shape=...), or pass it as an argument"
        )
    if target.is_scalar:
        raise TypeError(f"'numpy.{target.dtype}' object does not support item assignment")
    return target


def assign(target: Tracer, value: Any, mask: Any = True) -> None:
    """Converts and broadcasts a value, and writes it where the mask holds."""
    graph = current().graph
    shape = [to_extent(size) for size in target.shape]
    node = graph.broadcast_to(node_as(value, target.dtype), shape)
    if mask is not True:
        node = graph.select(graph.broadcast_to(lift(mask).node, shape), node, target.node)
    target.write(node)


def _call_on_values(real: Any, found: Rule | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Leaves a call on constants to NumPy. Its arrays become tracers, so that traced values can be written there."""
    operands = list(_tree.leaves((args, kwargs)))
    result = real(*unwrapped(args), **{name: unwrapped(value) for name, value in kwargs.items()})
    tracers = [operand for operand in operands if type(operand) is Tracer]

    def sharers(array: Any) -> list[Tracer]:
        return [tracer for tracer in tracers if np.may_share_memory(array, tracer.known_value())]

    def wrap(part: Any) -> Any:
        if type(part) is not np.ndarray or part.dtype not in DTYPES:
            return part
        for tracer in tracers:
            if part is tracer.known_value():
                return tracer
        for tracer in sharers(part):
            tracer.storage.refusal = SHARED
        is_own = part.base is None and not any(part is operand for operand in operands)
        is_captured = not is_own and any(
            type(each) is np.ndarray and np.may_share_memory(part, each) for each in operands
        )
        return known(part, CAPTURED if is_captured else SHARED if not is_own and sharers(part) else None)

    views = [part for part in _tree.leaves(result) if type(part) is np.ndarray and part.base is not None]
    if found is not None and found.gives == "own" and any(map(sharers, views)):
        return found.function(*args, **kwargs)
    return _tree.mapped(wrap, result)

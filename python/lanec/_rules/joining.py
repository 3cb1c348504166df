"""New arrays that are put together from pieces of others."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from .._dispatch import rule
from .._number import integer
from .._trace import current, refuse
from .._tracer import C_CONTIGUOUS, UNKNOWN, cast, is_constant, lift, node_as, result_type, traced, unwrapped
from .creation import full
from .indexing import take
from .shaping import along, as_shape, atleast_1d, atleast_2d, broadcast_to, expand_dims, reshaped

# A window up to this long is a few slices, and a longer one is gathered.
_MAX_SLICED_WINDOW = 32


def _flat(x: Any) -> Any:
    return reshaped(x, lift(x).size)


@rule(np.concatenate, gives="array")
def concatenate(arrays: Any, axis: int | None = 0, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    parts = [_flat(each) if axis is None else lift(each) for each in arrays]
    if parts[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    dtype = result_type(*parts) if dtype is None else np.dtype(dtype)
    for part in parts:
        if not np.can_cast(part.dtype, dtype, casting):
            raise TypeError(f"Cannot cast array data from {part.dtype!r} to {dtype!r} with the rule {casting!r}")
    nodes = [node_as(part, dtype) for part in parts]
    return traced(current().graph.concatenate(nodes, normalize_axis_index(axis or 0, parts[0].ndim)), dtype)


@rule(np.stack, gives="array")
def stack(arrays: Any, axis: int = 0, **options: Any) -> Any:
    return concatenate([expand_dims(each, axis) for each in arrays], axis, **options)


@rule(np.vstack, gives="array")
def vstack(tup: Any, **options: Any) -> Any:
    return concatenate([atleast_2d(each) for each in tup], 0, **options)


@rule(np.hstack, gives="array")
def hstack(tup: Any, **options: Any) -> Any:
    parts = [atleast_1d(each) for each in tup]
    return concatenate(parts, min(parts[0].ndim - 1, 1), **options)


@rule(np.dstack, gives="array")
def dstack(tup: Any) -> Any:
    return concatenate([part if part.ndim > 2 else expand_dims(part, 2) for part in map(atleast_2d, tup)], 2)


@rule(np.column_stack, gives="array")
def column_stack(tup: Any) -> Any:
    return concatenate([part if part.ndim > 1 else expand_dims(part, 1) for part in map(atleast_1d, tup)], 1)


@rule(np.block, gives="array", order=UNKNOWN)
def block(arrays: Any) -> Any:
    def depth(part: Any) -> int:
        if type(part) is not list:
            return 0
        depths = {depth(item) for item in part}
        if len(depths) != 1:
            raise ValueError("List depths are mismatched, or a list is empty")
        return 1 + depths.pop()

    def rank(part: Any) -> int:
        return max(map(rank, part)) if type(part) is list else int(lift(part).ndim)

    def joined(part: Any) -> Any:
        if type(part) is list:
            return concatenate([joined(item) for item in part], -depth(part))
        return expand_dims(part, list(range(whole_rank - rank(part))))

    whole_rank = max(depth(arrays), rank(arrays))
    return joined(arrays)


rule(np.append, gives="array")(lambda arr, values, axis=None: concatenate([arr, values], axis))


@rule(np.roll, gives="array")
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = lift(a)
    if axis is None:
        return reshaped(roll(_flat(a), shift, 0), a.shape)
    shifts, axes = as_shape(shift), normalize_axis_tuple(axis, a.ndim, allow_duplicate=True)
    for own, place in zip(
        shifts * (len(axes) if len(shifts) == 1 else 1), axes * (len(shifts) if len(axes) == 1 else 1), strict=True
    ):
        size = a.shape[place]
        if size != 0:
            cut = -own if -size < own and own < size else -(own % size)
            a = concatenate([a[along(place, slice(cut, None))], a[along(place, slice(cut))]], place)
    return a


@rule(np.tile, gives="array", order=UNKNOWN)
def tile(A: Any, reps: Any) -> Any:
    A, counts = lift(A), as_shape(reps)
    counts = (1,) * (A.ndim - len(counts)) + counts
    pairs = list(zip(counts, (1,) * (len(counts) - A.ndim) + A.shape, strict=True))
    spread = broadcast_to(
        reshaped(A, [each for _, size in pairs for each in (1, size)]), [each for pair in pairs for each in pair]
    )
    return reshaped(spread, [count * size for count, size in pairs])


@rule(np.repeat, gives="array", order=C_CONTIGUOUS)
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a = _flat(a) if axis is None else atleast_1d(a)
    axis = normalize_axis_index(axis or 0, a.ndim)
    if np.ndim(repeats) > 0:
        if not is_constant(repeats):
            refuse("the shape of np.repeat's result depends on its counts; give Python ints or a captured array")
        return take(a, np.repeat(np.arange(int(a.shape[axis])), unwrapped(repeats)), axis)
    before, size, after, count = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :], integer(repeats)
    return reshaped(
        broadcast_to(expand_dims(a, axis + 1), (*before, size, count, *after)), (*before, size * count, *after)
    )


@rule(np.pad, gives="array")
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    array = lift(array)
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        refuse(f"lanec can't pad with mode={mode!r}; it has 'constant', 'edge', 'wrap', 'reflect' and 'symmetric'")
    widths = np.broadcast_to(np.asarray(unwrapped(pad_width)), (array.ndim, 2)).tolist()
    values = broadcast_to(cast(constant_values, array.dtype), (array.ndim, 2))
    for axis, (before, after) in enumerate(widths):
        if min(before, after) < 0:
            raise ValueError("index can't contain negative values")
        if mode == "constant":
            shapes = [(*array.shape[:axis], width, *array.shape[axis + 1 :]) for width in (before, after)]
            sides = [full(shape, values[axis, side], array.dtype) for side, shape in enumerate(shapes)]
        else:
            sources = np.pad(np.arange(int(array.shape[axis])), (before, after), mode)  # type: ignore[call-overload]
            sides = [take(array, part, axis) for part in (sources[:before], sources[len(sources) - after :])]
        array = concatenate(
            [part for part, width in zip((sides[0], array, sides[1]), (before, 1, after), strict=True) if width], axis
        )
    return array


@rule(np.diff, gives="array")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = lift(a)
    if n < 0 or a.ndim == 0:
        raise ValueError("diff needs an order that isn't negative, and input that is at least one dimensional")
    axis = normalize_axis_index(axis, a.ndim)
    end_shape = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    parts = [lift(part) for part in (prepend, a, append) if part is not None]
    a = concatenate([part if part.ndim else broadcast_to(part, end_shape) for part in parts], axis) if n else a
    for _ in range(n):
        later, earlier = a[along(axis, slice(1, None))], a[along(axis, slice(-1))]
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


@rule(np.gradient, gives="array")
def gradient(f: Any, *spacings: Any, axis: Any = None) -> Any:
    f = lift(f)
    f = f if f.dtype.kind == "f" else cast(f, np.float64)
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if any(np.ndim(spacing) for spacing in spacings):
        refuse("lanec's np.gradient takes one even spacing for each axis; divide by np.gradient(coordinates)")
    results = []
    for place, spacing in zip(axes, spacings if len(spacings) > 1 else (spacings or (1.0,)) * len(axes), strict=True):
        if f.shape[place] < 2:
            raise ValueError("Shape of array too small to calculate a numerical gradient")
        first, last = (diff(f[along(place, ends)], axis=place) / spacing for ends in (slice(2), slice(-2, None)))
        inner = (f[along(place, slice(2, None))] - f[along(place, slice(-2))]) / (2.0 * spacing)
        results.append(cast(concatenate([first, inner, last], place), f.dtype))
    return results[0] if len(results) == 1 else tuple(results)


def windows(x: Any, length: int, axis: int) -> Any:
    """Each run of `length` elements along an axis, as a new last axis."""
    if not 0 < length <= x.shape[axis]:
        raise ValueError("a window must have at least one element, and no more than its axis")
    count = x.shape[axis] - length + 1
    if length <= _MAX_SLICED_WINDOW:
        return stack([x[along(axis, slice(start, start + count))] for start in range(length)], -1)
    return np.moveaxis(take(x, np.arange(int(count))[:, None] + np.arange(length), axis), axis + 1, -1)


@rule(sliding_window_view, gives="own")
def _sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Any:
    result = x = lift(x)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    for length, place in zip(as_shape(window_shape), axes, strict=True):
        result = windows(result, int(length), place)
    result = traced(result.node, result.dtype, UNKNOWN)
    result.is_writable = False
    x.storage.refusal = "lanec can't write into an array that has a sliding window; slide it over a .copy()"
    return result

"""Reading and writing through indices."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._dispatch import assign, destination, rule
from .._number import integer, to_extent
from .._trace import BOOL, INT64, current, refuse
from .._tracer import (
    C_CONTIGUOUS,
    DESCENDING_STRIDES,
    UNKNOWN,
    Link,
    Tracer,
    cast,
    is_constant,
    is_weak,
    lift,
    product,
    traced,
    unwrapped,
)
from .shaping import extents, moveaxis, reshaped

_MASK = (
    "the shape of x[mask] depends on the data; write np.where(mask, a, b), x[mask] = number, or where=mask in a "
    "reduction or a ufunc"
)
_SCATTER = "lanec can't write through an array of traced indices; write np.where(np.arange(n) == index, value, x)"


class _Key(NamedTuple):
    """An index, split into a view and the arrays of indices that choose from that."""

    # An int, a slice or None for each step. Axes that arrays index are whole slices here.
    basic: tuple[Any, ...]
    # Each array, by its axis in the view.
    arrays: dict[int, Any]
    # Where in the result the arrays' own axes go.
    place: int
    has_ellipsis: bool


def _item(item: Any) -> Any:
    """An int or `Number`, a slice, None, `...` or a `Tracer`."""
    if item is None or item is Ellipsis or type(item) is slice:
        return item
    if type(item) is not Tracer and isinstance(item, int | np.integer) and not isinstance(item, bool):
        return integer(item)
    array = lift(np.empty(0, INT64) if type(item) is list and not item else item)
    if array.dtype.kind == "f":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    if array.dtype == BOOL and not (array.is_known and array.ndim):
        refuse(_MASK)
    return array


def _parse(x: Tracer, key: Any) -> _Key:
    items = [_item(item) for item in (key if type(key) is tuple else (key,))]
    ellipses = sum(item is Ellipsis for item in items)
    is_mask = [type(item) is Tracer and item.dtype == BOOL for item in items]
    widths = [
        item.ndim if mask else item is not None and item is not Ellipsis
        for item, mask in zip(items, is_mask, strict=True)
    ]
    spare = x.ndim - sum(widths)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if spare < 0:
        raise IndexError(f"too many indices for array: array is {x.ndim}-dimensional, but {sum(widths)} were indexed")

    basic: list[Any] = []
    arrays: dict[int, Any] = {}
    # Beside an array, an int counts as one too. Each has its place in the key and in the view.
    choosers: list[tuple[int, int]] = []
    source_axis = view_axis = 0
    for position, item in enumerate(items if ellipses else [*items, ...]):
        width = spare if item is Ellipsis else widths[position]
        if item is None or type(item) is slice:
            basic.append(item)
            view_axis += 1
        elif item is not Ellipsis and type(item) is not Tracer:
            choosers.append((position, view_axis))
            basic.append(item)
        else:
            if item is not Ellipsis:
                choosers.append((position, view_axis))
                parts = _chosen(item, x.shape[source_axis : source_axis + width]) if is_mask[position] else [item]
                arrays.update(enumerate(parts, view_axis))
            basic += [slice(None)] * width
            view_axis += width
        source_axis += width
    are_neighbours = bool(choosers) and choosers[-1][0] - choosers[0][0] == len(choosers) - 1
    return _Key(tuple(basic), arrays, choosers[0][1] if are_neighbours else 0, ellipses > 0)


def _chosen(mask: Tracer, shape: tuple[Any, ...]) -> list[Any]:
    if mask.shape != shape:
        raise IndexError(f"boolean index of shape {mask.shape} did not match the indexed axes of shape {shape}")
    return [lift(positions) for positions in np.nonzero(mask.known_value())]


def _run(bounds: slice, size: Any) -> tuple[Any, Any, int]:
    """A slice's start, length and step."""
    if type(size) is int and is_constant(bounds):
        run = range(*bounds.indices(size))
        return run.start if run else 0, len(run), run.step
    step = 1 if bounds.step is None else operator.index(bounds.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    if bounds.start is None and bounds.stop is None and abs(step) == 1:
        return 0 if step > 0 else size - 1, size, step
    low, high = (0, size) if step > 0 else (-1, size - 1)

    def clamped(bound: Any, default: Any) -> Any:
        if bound is None:
            return default
        bound = integer(bound)
        return max(bound + size, low) if bound < 0 else high if bound > high else bound

    start, stop = clamped(bounds.start, low if step > 0 else high), clamped(bounds.stop, high if step > 0 else low)
    distance = stop - start if step > 0 else start - stop
    if distance <= 0:
        return 0, 0, step
    return start, distance if abs(step) == 1 else (distance + abs(step) - 1) // abs(step), step


def _view(x: Tracer, basic: tuple[Any, ...]) -> Any:
    runs: list[tuple[Any, Any, int]] = []
    shape: list[Any] = []
    is_contiguous = is_still_whole = True
    for item in basic:
        if item is None:
            shape.append(1)
            continue
        size = x.shape[len(runs)]
        if type(item) is slice:
            start, length, step = _run(item, size)
            is_contiguous &= step == 1 and (is_still_whole or to_extent(length) == to_extent(size))
            is_still_whole = False
            shape.append(length)
        elif item < -size or item >= size:
            raise IndexError(f"index {item} is out of bounds for axis {len(runs)} with size {size}")
        else:
            start, length, step = item + size if item < 0 else item, 1, 1
            is_contiguous &= is_still_whole
        runs.append((to_extent(start), to_extent(length), step))
    graph, region, sizes = current().graph, [length for _, length, _ in runs], extents(shape)
    link = Link(
        lambda node: graph.reshape(graph.slice(node, runs), sizes),
        lambda whole, node: graph.assign(whole, runs, graph.reshape(node, region)),
        (operator.getitem, (*basic, ...)),
    )
    return x.viewed(link, x.order if is_contiguous else min(x.order, DESCENDING_STRIDES))


def _positions(indices: Any, size: Any) -> Any:
    """Indices as positions inside an axis. One that is outside is an error."""
    if indices.is_known and type(size) is int:
        values = indices.known_value()
        outside = values[(values < -size) | (values >= size)]
        if outside.size:
            raise IndexError(f"index {outside[0]} is out of bounds for an axis with size {size}")
        return lift(np.asarray(values.astype(INT64) % max(size, 1)))
    graph = current().graph
    return traced(graph.take(graph.arange(to_extent(size)), indices.node, 0), INT64)


def _taken(x: Any, indices: Any, axis: int) -> Any:
    if indices.is_known and type(x.shape[axis]) is int:
        indices = _positions(indices, x.shape[axis])
    elif type(x.shape[axis]) is int and x.shape[axis] == 0 and indices.size != 0:
        raise IndexError("cannot take from an empty axis")
    return traced(current().graph.take(x.node, indices.node, axis), x.dtype)


def _gathered(view: Any, key: _Key) -> Any:
    axes = list(key.arrays)
    if len(axes) == 1:
        first, indices = axes[0], key.arrays[axes[0]]
    else:
        first, indices = 0, 0
        for axis, array in key.arrays.items():
            try:
                indices = indices * view.shape[axis] + _positions(array, view.shape[axis])
            except ValueError as error:
                raise IndexError(f"shape mismatch: indexing arrays could not be broadcast together: {error}") from None
        view = moveaxis(view, axes, range(len(axes)))
        view, indices = reshaped(view, (product(view.shape[: len(axes)]), *view.shape[len(axes) :])), lift(indices)
    own_axes = range(first, first + indices.ndim)
    result = moveaxis(_taken(view, indices, first), own_axes, range(key.place, key.place + indices.ndim))
    is_in_order = result.ndim < 2 or axes == [0] and view.order != UNKNOWN and indices.order != UNKNOWN
    return traced(result.node, result.dtype, C_CONTIGUOUS if is_in_order else UNKNOWN)


def _chosen_by_scalars(view: Any, key: _Key) -> Any:
    """A traced scalar picks a view, as an int does."""
    graph = current().graph
    for axis, index in reversed(key.arrays.items()):
        size = view.shape[axis]
        kept = extents([*view.shape[:axis], 1, *view.shape[axis + 1 :]])
        position = _positions(index, size).node
        everywhere = graph.reshape(graph.arange(to_extent(size)), extents([size] + [1] * (view.ndim - axis - 1)))
        is_chosen = graph.binary("Equal", everywhere, position)

        def forward(node: int, axis: int = axis, index: int = index.node) -> int:
            return graph.take(node, index, axis)

        def backward(whole: int, node: int, is_chosen: int = is_chosen, kept: Any = kept) -> int:
            return graph.select(is_chosen, graph.reshape(node, kept), whole)

        view = view.viewed(
            Link(forward, backward, None), view.order if axis == 0 else min(view.order, DESCENDING_STRIDES)
        )
    return view


def get_item(x: Tracer, index: Any) -> Any:
    key = _parse(x, index)
    result = _view(x, key.basic)
    if all(array.is_scalar for array in key.arrays.values()):
        result = _chosen_by_scalars(result, key)
    else:
        result = _gathered(result, key)
    if not result.shape and not key.has_ellipsis:
        result = traced(result.node, result.dtype)
        result.decays = True
    return result


def _fitted(value: Any, rank: int) -> Any:
    """A value may have more axes than its destination, if they have size 1."""
    if is_weak(value):
        return value
    value = lift(value)
    return reshaped(value, value.shape[value.ndim - rank :]) if value.ndim > rank else value


def _set_where(x: Tracer, mask: Tracer, value: Any) -> None:
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"boolean index of shape {mask.shape} did not match the array's shape {x.shape}")
    rank = x.ndim - mask.ndim
    if not is_weak(value) and any(size != 1 for size in lift(value).shape[: max(lift(value).ndim - rank, 0)]):
        refuse(_MASK)
    assign(x, _fitted(value, rank), reshaped(mask, mask.shape + (1,) * rank))


def _scatter(view: Any, key: _Key, value: Any) -> None:
    """Constant indices say for each element which of the values it gets, if any. The last one counts."""
    numbers = np.arange(int(view.size)).reshape(unwrapped(view.shape))
    chosen = numbers[tuple(unwrapped(key.arrays.get(axis, slice(None))) for axis in range(view.ndim))]
    axes = list(key.arrays)
    own_place = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    rank = chosen.ndim - (view.ndim - len(axes))
    chosen = np.moveaxis(chosen, range(own_place, own_place + rank), range(key.place, key.place + rank))
    values = cast(_fitted(value, chosen.ndim), view.dtype)
    sources = np.full(numbers.size, -1)
    sources[chosen] = np.broadcast_to(np.arange(int(values.size)).reshape(unwrapped(values.shape)), chosen.shape)
    sources = sources.reshape(numbers.shape)
    if chosen.size:
        flat = reshaped(values, -1)
        assign(view, flat[0] if flat.size == 1 else _taken(flat, lift(np.maximum(sources, 0)), 0), sources >= 0)


def set_item(x: Tracer, index: Any, value: Any) -> None:
    destination(x)
    if type(index) is Tracer and index.dtype == BOOL and not index.is_known:
        return _set_where(x, index, value)
    key = _parse(x, index)
    view = _view(x, key.basic)
    if key.arrays and all(array.is_known for array in key.arrays.values()):
        return _scatter(view, key, value)
    if any(array.ndim for array in key.arrays.values()):
        refuse(_SCATTER)
    view = _chosen_by_scalars(view, key)
    assign(view, _fitted(value, view.ndim))


@rule(np.take, order=C_CONTIGUOUS)
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    a, indices = reshaped(a, lift(a).size) if axis is None else lift(a), lift(indices)
    axis = normalize_axis_index(axis or 0, a.ndim)
    if indices.dtype.kind == "f" and indices.size != 0:
        raise TypeError(f"Cannot cast array data from {indices.dtype!r} to an index")
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    if mode != "raise" or indices.dtype.kind not in "iu":
        indices, size = cast(indices, INT64), a.shape[axis]
        indices = indices % size if mode == "wrap" else np.clip(indices, 0, size - 1) if mode == "clip" else indices
    return _taken(a, lift(indices), axis)


@rule(np.take_along_axis, order=UNKNOWN)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, indices = reshaped(arr, lift(arr).size) if axis is None else lift(arr), lift(indices)
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    return traced(
        current().graph.take_along(arr.node, indices.node, normalize_axis_index(axis or 0, arr.ndim)), arr.dtype
    )


@rule(np.fill_diagonal, gives="own")
def fill_diagonal(a: Any, val: Any) -> None:
    if destination(a).ndim != 2:
        refuse("lanec fills the diagonal of a matrix only; write np.where(np.eye(n, dtype=bool), value, a)")
    rows, columns = a.shape
    if not is_weak(val) and lift(val).ndim:
        values = reshaped(val, -1)
        val = take(values, np.arange(int(columns)) % int(values.size))
    assign(a, val, positions(rows)[:, None] == positions(columns))


def positions(size: Any) -> Any:
    """As `np.arange(size)`."""
    return traced(current().graph.arange(to_extent(size)), INT64)

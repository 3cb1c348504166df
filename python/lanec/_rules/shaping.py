"""Views: the functions that move no data."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._dispatch import rule
from .._native import Size
from .._number import Number, from_extent, integer, to_extent
from .._trace import current, refuse
from .._tracer import (
    C_CONTIGUOUS,
    DESCENDING_STRIDES,
    UNKNOWN,
    Link,
    Tracer,
    is_weak,
    lift,
    product,
    result_type,
    traced,
)

_MAYBE_A_VIEW = (
    "a reshape of this array is a view or a copy, depending on its order in memory, so neither can be written into; "
    "reshape a .copy(), or write .flatten()"
)


def as_shape(shape: Any) -> tuple[Any, ...]:
    is_sequence = isinstance(shape, tuple | list) or np.ndim(shape) > 0
    return tuple(map(integer, shape)) if is_sequence else (integer(shape),)


def extents(shape: Any) -> list[int | Size]:
    sizes = as_shape(shape)
    if any((type(size) is not Number or size.extent is None) and size < 0 for size in sizes):
        raise ValueError("negative dimensions are not allowed")
    return [to_extent(size) for size in sizes]


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that applies an index to one axis."""
    return (*[slice(None)] * axis, index)


def _is(size: Any, number: int) -> bool:
    """A size that varies is never taken for a given number."""
    return type(size) is int and size == number


def _completed(x: Tracer, shape: Any) -> tuple[Any, ...]:
    """The shape, with a size in place of -1."""
    sizes = as_shape(shape)
    others = [size for size in sizes if not _is(size, -1)]
    if len(others) == len(sizes):
        return sizes
    if len(others) < len(sizes) - 1:
        raise ValueError("can only specify one unknown dimension")
    # Cancelling the sizes that vary keeps the rest in a form that the graph can compare.
    own = list(x.shape)
    for size in [size for size in others if type(size) is Number]:
        if any(size is each for each in own):
            own.pop([size is each for each in own].index(True))
            others.pop([size is each for each in others].index(True))
    varying = [size for size in own if type(size) is Number]
    fixed, divisor = product(size for size in own if type(size) is not Number), product(others)
    if divisor == 0 or fixed % divisor != 0:
        raise ValueError(f"cannot reshape array of size {x.size} into shape {sizes}")
    missing = fixed // divisor * product(varying)
    return tuple(missing if _is(size, -1) else size for size in sizes)


def reshaped(x: Any, shape: Any) -> Any:
    """A new array, for rules to work with."""
    x = lift(x)
    return traced(current().graph.reshape(x.node, extents(_completed(x, shape))), x.dtype)


@rule(np.reshape, gives="own")
def reshape(a: Any, shape: Any, order: str = "C") -> Any:
    a = lift(a)
    sizes = _completed(a, shape)
    if order == "F":
        return transpose(reshape(transpose(a), sizes[::-1]))
    if order != "C":
        refuse(f"order={order!r} depends on the order in memory; write 'C' or 'F'")
    graph, old, new = current().graph, extents(a.shape), extents(sizes)
    link = Link(lambda node: graph.reshape(node, new), lambda _, node: graph.reshape(node, old), (np.reshape, sizes))
    view = a.viewed(link, a.order)
    long_axes = [size for size in old if size != 1]
    if a.order != C_CONTIGUOUS and len(long_axes) > 1 and long_axes != [size for size in new if size != 1]:
        view.storage.refusal, view.order = _MAYBE_A_VIEW, min(a.order, DESCENDING_STRIDES)
    return view


@rule(np.ravel, gives="own")
def ravel(a: Any, order: str = "C") -> Any:
    a = lift(a)
    if order == "F":
        return ravel(transpose(a))
    flat = reshape(a, -1 if a.size != 0 else 0, order)
    if a.order != C_CONTIGUOUS:
        # NumPy copies unless the array is contiguous, even where a reshape wouldn't.
        flat.storage.refusal = _MAYBE_A_VIEW
        flat.links = (*flat.links[:-1], flat.links[-1]._replace(replay=(np.ravel,)))
    return flat


@rule(np.transpose, gives="own")
def transpose(a: Any, axes: Any = None) -> Any:
    a = lift(a)
    order = tuple(reversed(range(a.ndim))) if axes is None else normalize_axis_tuple(axes, a.ndim)
    if a.is_scalar and not order:
        return a
    graph, back = current().graph, sorted(range(len(order)), key=order.__getitem__)
    link = Link(
        lambda node: graph.permute(node, order), lambda _, node: graph.permute(node, back), (np.transpose, order)
    )
    return a.viewed(link, a.order if order == tuple(range(a.ndim)) else UNKNOWN)


@rule(np.swapaxes, gives="own")
def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(lift(a).ndim))
    first, second = (normalize_axis_index(axis, len(order)) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return transpose(a, order)


@rule(np.matrix_transpose, np.linalg.matrix_transpose, gives="own")
def matrix_transpose(x: Any) -> Any:
    if lift(x).ndim < 2:
        raise ValueError("matrix transpose with ndim < 2 is undefined")
    return swapaxes(x, -1, -2)


@rule(np.moveaxis, gives="own")
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    rank = lift(a).ndim
    source, destination = normalize_axis_tuple(source, rank), normalize_axis_tuple(destination, rank)
    order = [axis for axis in range(rank) if axis not in source]
    for place, axis in sorted(zip(destination, source, strict=True)):
        order.insert(place, axis)
    return transpose(a, order)


@rule(np.expand_dims, gives="own")
def expand_dims(a: Any, axis: Any) -> Any:
    a = lift(a)
    rank = a.ndim + (len(axis) if isinstance(axis, tuple | list) else 1)
    added, sizes = normalize_axis_tuple(axis, rank), iter(a.shape)
    return reshape(a, [1 if place in added else next(sizes) for place in range(rank)])


@rule(np.squeeze, gives="own")
def squeeze(a: Any, axis: Any = None) -> Any:
    a = lift(a)
    dropped = (
        [place for place in range(a.ndim) if a.shape[place] == 1]
        if axis is None
        else normalize_axis_tuple(axis, a.ndim)
    )
    if any(a.shape[place] != 1 for place in dropped):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return a if a.is_scalar else reshape(a, [size for place, size in enumerate(a.shape) if place not in dropped])


def _at_least(rank: int, arrays: tuple[Any, ...]) -> Any:
    results = [
        each if each.ndim >= rank else expand_dims(each, list(range(rank - each.ndim))) for each in map(lift, arrays)
    ]
    return results[0] if len(results) == 1 else tuple(results)


@rule(np.atleast_1d, gives="own")
def atleast_1d(*arrays: Any) -> Any:
    return _at_least(1, arrays)


@rule(np.atleast_2d, gives="own")
def atleast_2d(*arrays: Any) -> Any:
    return _at_least(2, arrays)


@rule(np.broadcast_to, gives="own")
def broadcast_to(array: Any, shape: Any) -> Any:
    array, graph, sizes = lift(array), current().graph, extents(shape)
    link = Link(lambda node: graph.broadcast_to(node, sizes), None, (np.broadcast_to, as_shape(shape)))
    return array.viewed(link, min(array.order, DESCENDING_STRIDES))


def common_shape(*shapes: Any) -> tuple[Any, ...]:
    trace = current()
    graph = trace.graph
    common = zero = trace.constant(np.array(False))
    for shape in shapes:
        common = graph.binary("Or", common, graph.broadcast_to(zero, extents(shape)))
    return tuple(map(from_extent, graph.shape(common)))


@rule(np.broadcast_arrays, gives="own")
def broadcast_arrays(*args: Any) -> Any:
    arrays = [lift(each) for each in args]
    shape = common_shape(*(each.shape for each in arrays))
    return tuple(each if each.shape == shape else broadcast_to(each, shape) for each in arrays)


@rule(np.flip, gives="own")
def flip(m: Any, axis: Any = None) -> Any:
    m = lift(m)
    flipped = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if place in flipped else 1) for place in range(m.ndim))]


rule(np.flipud, gives="own")(lambda m: flip(m, 0))
rule(np.fliplr, gives="own")(lambda m: flip(m, 1))


@rule(np.diagonal, gives="own")
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    if lift(a).ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    matrices, offset = moveaxis(a, (axis1, axis2), (-2, -1)), int(offset)
    block = matrices[..., max(-offset, 0) :, max(offset, 0) :]
    size = min(block.shape[-2:])
    return block[..., :size, :size].viewed(Link(current().graph.diagonal, None, (np.diagonal, 0, -2, -1)), UNKNOWN)


rule(np.linalg.diagonal, gives="own")(lambda x, *, offset=0: diagonal(x, offset, -2, -1))


@rule(np.array_split, gives="own")
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    ary = lift(ary)
    axis = normalize_axis_index(axis, ary.ndim)
    if isinstance(indices_or_sections, tuple | list) or np.ndim(indices_or_sections) > 0:
        ends = list(indices_or_sections)
    elif indices_or_sections <= 0:
        raise ValueError("number sections must be larger than 0.")
    else:
        each, extra = divmod(ary.shape[axis], int(indices_or_sections))
        ends = [count * each + min(count, extra) for count in range(1, indices_or_sections)]
    return [ary[along(axis, slice(start, end))] for start, end in zip([0, *ends], [*ends, None], strict=True)]


@rule(np.split, gives="own")
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    if isinstance(indices_or_sections, int | np.integer) and lift(ary).shape[axis] % indices_or_sections != 0:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


rule(np.vsplit, gives="own")(lambda ary, indices_or_sections: split(ary, indices_or_sections, 0))
rule(np.hsplit, gives="own")(lambda ary, indices_or_sections: split(ary, indices_or_sections, min(ary.ndim - 1, 1)))
rule(np.unstack, gives="own")(lambda x, *, axis=0: tuple(moveaxis(x, axis, 0)))

rule(np.shape, gives="own")(lambda a: () if is_weak(a) else lift(a).shape)
rule(np.ndim, gives="own")(lambda a: 0 if is_weak(a) else lift(a).ndim)
rule(np.size, gives="own")(lambda a, axis=None: lift(a).size if axis is None else lift(a).shape[axis])


@rule(np.result_type, gives="own")
def _result_type(*arrays_and_dtypes: Any) -> Any:
    def stand_in(value: Any) -> Any:
        return value.value if type(value) is Number else result_type(value) if type(value) is Tracer else value

    return np.result_type(*map(stand_in, arrays_and_dtypes))

"""Matrix products and their kin."""

from __future__ import annotations

from string import ascii_letters
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._dispatch import SHARED, rule
from .._trace import current, refuse
from .._tracer import C_CONTIGUOUS, UNKNOWN, Tracer, cast, lift, node_as, result_type, traced
from .joining import stack, windows
from .reductions import leave_to_numpy
from .shaping import atleast_1d, expand_dims, moveaxis, reshaped

# A convolution with up to this many weights is a sum of shifted slices.
_MAX_UNROLLED_WEIGHTS = 32


def _product(subscripts: str | None, operands: Any, dtype: Any = None) -> Any:
    arrays = [lift(each) for each in operands]
    dtype = result_type(*arrays) if dtype is None else np.dtype(dtype)
    return traced(current().graph.product(subscripts, [node_as(each, dtype) for each in arrays]), dtype)


@rule(np.matmul, np.linalg.matmul, gives="own")
def matmul(x1: Any, x2: Any, *, dtype: Any = None) -> Any:
    result = _product(None, (x1, x2), dtype)
    # Only the axes of a batch follow the operands' order.
    result.order = C_CONTIGUOUS if result.ndim < 3 or UNKNOWN not in (lift(x1).order, lift(x2).order) else UNKNOWN
    result.decays = True
    return result


def _check_lengths(first: Any, second: Any) -> None:
    """The graph would broadcast a length of 1."""
    if first != second:
        raise ValueError(
            f"shapes not aligned: a sum runs over {first} elements of one operand and {second} of the other"
        )


@rule(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, *, axis: int = -1) -> Any:
    x1, x2 = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    _check_lengths(x1.shape[-1], x2.shape[-1])
    return _product("...k,...k->...", (x1, x2))


if hasattr(np, "matvec"):
    rule(np.matvec)(lambda x1, x2: matmul(x1, expand_dims(x2, -1))[..., 0])
    rule(np.vecmat)(lambda x1, x2: matmul(expand_dims(x1, -2), x2)[..., 0, :])


def _letters(labels: Any) -> str:
    return "".join("..." if label is Ellipsis else ascii_letters.swapcase()[label] for label in labels)


@rule(np.einsum, gives="own")
def einsum(*operands: Any, dtype: Any = None, optimize: Any = False) -> Any:
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        arrays = operands[: len(operands) // 2 * 2 : 2]
        subscripts = ",".join(map(_letters, operands[1::2])) + (
            "->" + _letters(operands[-1]) if len(operands) % 2 else ""
        )
    result = _product(subscripts, arrays, dtype)
    result.order, result.decays = UNKNOWN if result.ndim > 1 else C_CONTIGUOUS, True
    inputs, _, output = subscripts.replace(" ", "").partition("->")
    is_summed = any(
        label not in output if "->" in subscripts else inputs.count(label) > 1 for label in inputs.replace(".", "")
    )
    if len(arrays) == 1 and type(arrays[0]) is Tracer and not is_summed:
        # NumPy gives a view.
        result.storage.refusal = arrays[0].storage.refusal = SHARED
    return result


@rule(np.tensordot, np.linalg.tensordot, gives="array", order=C_CONTIGUOUS)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = lift(a), lift(b)
    summed = axes if isinstance(axes, tuple | list) else (range(-axes, 0), range(axes))
    a_axes, b_axes = normalize_axis_tuple(summed[0], a.ndim), normalize_axis_tuple(summed[1], b.ndim)
    a_labels, b_labels = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for a_axis, b_axis in zip(a_axes, b_axes, strict=True):
        _check_lengths(a.shape[a_axis], b.shape[b_axis])
        b_labels[b_axis] = a_axis
    kept = [label for label in a_labels + b_labels if label not in a_axes]
    return _product(f"{_letters(a_labels)},{_letters(b_labels)}->{_letters(kept)}", (a, b))


@rule(np.dot, order=C_CONTIGUOUS)
def dot(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    return tensordot(a, b, (-1, -min(b.ndim, 2))) if a.ndim and b.ndim else a * b


@rule(np.inner, order=C_CONTIGUOUS)
def inner(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@rule(np.vdot)
def vdot(a: Any, b: Any) -> Any:
    return inner(reshaped(a, lift(a).size), reshaped(b, lift(b).size))


@rule(np.outer, np.linalg.outer, order=C_CONTIGUOUS)
def outer(a: Any, b: Any) -> Any:
    return reshaped(a, (lift(a).size, 1)) * reshaped(b, (1, lift(b).size))


@rule(np.kron, order=UNKNOWN)
def kron(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    rank = max(a.ndim, b.ndim)
    a_shape, b_shape = ((1,) * (rank - each.ndim) + each.shape for each in (a, b))
    spread = reshaped(a, [each for size in a_shape for each in (size, 1)]) * reshaped(
        b, [each for size in b_shape for each in (1, size)]
    )
    return reshaped(spread, [outer * inner for outer, inner in zip(a_shape, b_shape, strict=True)])


@rule(np.cross, order=UNKNOWN)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = moveaxis(a, axisa, -1), moveaxis(b, axisb, -1)
    if a.shape[-1] not in (2, 3) or b.shape[-1] not in (2, 3):
        raise ValueError("incompatible dimensions for cross product (dimension must be 2 or 3)")
    if a.shape[-1] == 2 or b.shape[-1] == 2:
        refuse("np.cross of 2-vectors is deprecated; write a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]")
    u, v = ([each[..., component] for component in range(3)] for each in (a, b))
    return moveaxis(stack([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], -1), -1, axisc)


rule(np.linalg.cross, order=UNKNOWN)(lambda x1, x2, *, axis=-1: cross(x1, x2, axis=axis))


@rule(np.linalg.multi_dot, order=C_CONTIGUOUS)
def multi_dot(arrays: Any) -> Any:
    parts = [lift(each) for each in arrays]
    if len(parts) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(parts) == 2 or len(parts) >= len(ascii_letters):
        return dot(parts[0], multi_dot(parts[1:]) if len(parts) > 2 else parts[1])
    labels = [[index, index + 1] for index in range(len(parts))]
    # A vector at either end lacks its outer axis.
    labels[0], labels[-1] = labels[0][-parts[0].ndim :], labels[-1][: parts[-1].ndim]
    ends = labels[0][:-1] + labels[-1][1:]
    for left, right in zip(parts, parts[1:], strict=False):
        _check_lengths(left.shape[-1], right.shape[0])
    return _product(",".join(map(_letters, labels)) + "->" + _letters(ends), parts)


def _slide(signal: Any, weights: Any, mode: str, is_flipped: bool) -> Any:
    """The sum of products at each shift. `signal` is the longer."""
    length = int(weights.size)
    if signal.ndim != 1 or weights.ndim != 1 or length == 0:
        raise ValueError("both operands must have one axis, and can't be empty")
    half = (length // 2, length - 1 - length // 2)
    widths = {"valid": (0, 0), "same": half[::-1] if is_flipped else half, "full": (length - 1, length - 1)}.get(mode)
    if widths is None:
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full' (got {mode!r})")
    dtype = result_type(signal, weights)
    padded, weights = np.pad(cast(signal, dtype), widths), cast(weights, dtype)
    if widths != (0, 0) and dtype.kind == "f":
        # NumPy multiplies no padding, and zero times these would be NaN.
        leave_to_numpy(~np.isfinite(weights))
    if length > _MAX_UNROLLED_WEIGHTS:
        return matmul(windows(lift(padded), length, 0), weights)
    count = padded.size - length + 1
    total = padded[:count] * weights[0]
    for shift in range(1, length):
        total = total + padded[shift : shift + count] * weights[shift]
    return total


@rule(np.correlate, gives="array")
def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = lift(a), lift(v)
    return _slide(a, v, mode, False) if a.size >= v.size else _slide(v[::-1], a[::-1], mode, True)


@rule(np.convolve, gives="array")
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    a, v = atleast_1d(a), atleast_1d(v)
    return _slide(a, v[::-1], mode, False) if a.size >= v.size else _slide(v, a[::-1], mode, False)

"""`np.linalg`. Where a matrix is singular or near the edge of its rank, the call is left to NumPy."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import EighResult, QRResult, SlogdetResult

from .._dispatch import rule
from .._trace import FLOAT64, current, refuse
from .._tracer import C_CONTIGUOUS, UNKNOWN, cast, lift, node_as, traced
from .creation import eye, full
from .elementwise import floating
from .joining import concatenate
from .reductions import leave_to_numpy, max_, min_, prod, sum_
from .shaping import broadcast_to, expand_dims, matrix_transpose, moveaxis, reshaped


def _matrices(a: Any, is_square: bool = True) -> Any:
    a = lift(a)
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    if is_square and a.shape[-2] != a.shape[-1]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _factor(name: str, *operands: Any) -> list[Any]:
    dtype = np.result_type(*(floating(each).dtype for each in operands))
    nodes = current().graph.factor(name, *(node_as(lift(each), dtype) for each in operands))
    return [traced(node, dtype) for node in nodes]


@rule(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    return _factor("solve", _matrices(a), b)[0]


@rule(np.linalg.inv)
def inv(a: Any) -> Any:
    return _factor("inverse", _matrices(a))[0]


@rule(np.linalg.det)
def det(a: Any) -> Any:
    return _factor("determinant", _matrices(a))[0]


@rule(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    [pivots] = _factor("pivots", _matrices(a))
    is_singular = np.any(pivots == 0, -1)
    sign, logarithm = prod(np.sign(pivots), -1), sum_(np.log(abs(pivots)), -1)
    return SlogdetResult(np.where(is_singular, 0, sign), np.where(is_singular, -np.inf, logarithm))


@rule(np.linalg.cholesky)
def cholesky(a: Any, *, upper: bool = False) -> Any:
    return matrix_transpose(cholesky(matrix_transpose(_matrices(a)))) if upper else _factor("cholesky", _matrices(a))[0]


@rule(np.linalg.qr, order=UNKNOWN)
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        refuse(f"lanec's np.linalg.qr has the modes 'reduced', 'complete' and 'r', and not {mode!r}")
    q, r = _factor("complete_qr" if mode == "complete" else "qr", _matrices(a, False))
    return r if mode == "r" else QRResult(q, r)


def _lower(a: Any, triangle: str) -> Any:
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return _matrices(a) if triangle.upper() == "L" else matrix_transpose(_matrices(a))


rule(np.linalg.eigh, order=UNKNOWN)(lambda a, UPLO="L": EighResult(*_factor("eigh", _lower(a, UPLO))))
rule(np.linalg.eigvalsh)(lambda a, UPLO="L": _factor("eigvalsh", _lower(a, UPLO))[0])


@rule(np.linalg.svdvals)
def svdvals(x: Any) -> Any:
    """They are the eigenvalues of [[0, Rᵀ], [R, 0]] that aren't negative, with no squaring to lose the small ones."""
    x = floating(_matrices(x, False))
    if x.shape[-2] != x.shape[-1]:
        x = qr(x if x.shape[-2] > x.shape[-1] else matrix_transpose(x), "r")
    zeros, size = full(x.shape, 0, x.dtype), x.shape[-1]
    [values] = _factor("eigvalsh", concatenate([concatenate([zeros, zeros], -1), concatenate([x, zeros], -1)], -2))
    return abs(values[..., size:][..., ::-1])


@rule(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    if compute_uv or hermitian:
        refuse("lanec has no singular vectors; np.linalg.svdvals, pinv, lstsq and eigh are covered")
    return svdvals(a)


def _well_conditioned(a: Any, cutoff: Any) -> Any:
    """The singular values. NumPy gets the call if it might drop one of them."""
    values = svdvals(a)
    bound = np.maximum(2 * cutoff, 64 * np.finfo(values.dtype).eps) * values[..., :1]
    leave_to_numpy(~(values[..., -1:] > bound))
    return values


@rule(np.linalg.lstsq, order=UNKNOWN)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = lift(a), lift(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise LinAlgError("Incompatible dimensions")
    rows, columns = a.shape
    dtype = np.result_type(floating(a).dtype, floating(b).dtype)
    a, b = cast(a, dtype), cast(b, dtype)
    values = _well_conditioned(a, np.finfo(FLOAT64).eps * max(rows, columns) if rcond is None else rcond)
    [x] = _factor("least_squares", a, b)
    residuals = reshaped(sum_(np.square(b - a @ x), 0), -1) if rows > columns else full(0, 0, dtype)
    return x, residuals, cast(min(rows, columns), np.int32), values


@rule(np.linalg.pinv, order=UNKNOWN)
def pinv(a: Any, rcond: Any = 1e-15) -> Any:
    a = floating(_matrices(a, False))
    _well_conditioned(a, expand_dims(1e-15 if rcond is None else rcond, -1))
    if a.shape[-2] < a.shape[-1]:
        return matrix_transpose(_full_rank_inverse(matrix_transpose(a)))
    return _full_rank_inverse(a)


def _full_rank_inverse(tall: Any) -> Any:
    q, r = qr(tall)
    return solve(r, matrix_transpose(q))


@rule(np.linalg.matrix_power, gives="own")
def matrix_power(a: Any, n: int) -> Any:
    a, n = _matrices(a), operator.index(n)
    if n == 0:
        return broadcast_to(eye(a.shape[-1], dtype=a.dtype), a.shape).copy()
    if n < 0:
        return matrix_power(inv(a), -n)
    if n == 1:
        return a
    root = matrix_power(a, n // 2)
    return root @ root @ a if n % 2 else root @ root


def _vector_norm(x: Any, order: Any, axes: Any, keepdims: bool) -> Any:
    if order is None or order == 2:
        return np.sqrt(sum_(x * x, axes, keepdims=keepdims))
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order == np.inf:
        return max_(abs(x), axes, keepdims=keepdims, initial=0)
    if order == -np.inf:
        return min_(abs(x), axes, keepdims=keepdims)
    if order == 0 or order == 1:
        return sum_(cast(x != 0, x.dtype) if order == 0 else abs(x), axes, keepdims=keepdims)
    return cast(sum_(abs(x) ** order, axes, keepdims=keepdims) ** (1 / order), x.dtype)


def _matrix_norm(x: Any, order: Any) -> Any:
    if order is None or order in ("fro", "f"):
        return _vector_norm(x, 2, (-2, -1), False)
    if order == "nuc":
        return sum_(svdvals(x), -1)
    if isinstance(order, str) or abs(order) not in (1, 2, np.inf):
        raise ValueError("Invalid norm order for matrices.")
    candidates = svdvals(x) if abs(order) == 2 else sum_(abs(x), -2 if abs(order) == 1 else -1)
    return max_(candidates, -1, initial=0) if order > 0 else min_(candidates, -1)


@rule(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = floating(x)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if len(axes) == 1 or ord is None and axis is None:
        return _vector_norm(x, ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    result = _matrix_norm(moveaxis(x, axes, (-2, -1)), ord)
    return expand_dims(result, axes) if keepdims else result


rule(np.linalg.matrix_norm)(lambda x, *, keepdims=False, ord="fro": norm(x, ord, (-2, -1), keepdims))
rule(np.linalg.vector_norm)(
    lambda x, *, axis=None, keepdims=False, ord=2: _vector_norm(floating(x), ord, axis, keepdims)
)


@rule(np.linalg.cond, order=C_CONTIGUOUS)
def cond(x: Any, p: Any = None) -> Any:
    if p is None or p == 2 or p == -2:
        values = _well_conditioned(x, 0)
        return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    return _matrix_norm(floating(x), p) * _matrix_norm(inv(x), p)


@rule(np.linalg.matrix_rank, order=C_CONTIGUOUS)
def matrix_rank(A: Any, tol: Any = None) -> Any:
    A = _matrices(A, False)
    values = svdvals(A)
    if tol is None:
        bound = values[..., :1] * (max(A.shape[-2:]) * np.finfo(values.dtype).eps)
    else:
        bound = expand_dims(tol, -1)
    # Whether a value this near the bound counts is a matter of rounding.
    leave_to_numpy(abs(values - bound) <= 64 * np.finfo(values.dtype).eps * values[..., :1])
    return sum_(values > bound, -1)

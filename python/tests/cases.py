"""For each function that lanec covers, how to draw a call of it: its arrays, and a function that takes them."""

import numpy as np
from numpy import linalg
from numpy.lib.stride_tricks import sliding_window_view
from support import ALL, FLOATS, INTEGERS, LAYOUTS, Sample

CASES = {}
NUMBERS = FLOATS * 3 + INTEGERS


def case(*functions, **tolerance):
    """The decorated function gets the draws and one of NumPy's functions, and gives a function and its arguments."""

    def register(draw):
        CASES.update({function: (draw, tolerance) for function in functions})
        return draw

    return register


def with_options(function, *arrays, **options):
    return (lambda *arrays: function(*arrays, **options)), *arrays


def some_axes(d, rank):
    return d.one_of([None, d.axis(max(rank, 1)), tuple(axis for axis in range(rank) if d.int(0, 1))])


def pair(d, dtypes=ALL, extremes=False):
    shape = d.shape()
    arrays = [d.array(shape, dtypes, extremes), d.array(d.broadcasting_to(shape), dtypes, extremes)]
    return arrays[:: d.one_of([1, -1])]


@case(
    np.sum,
    np.min,
    np.max,
    np.amin,
    np.amax,
    np.all,
    np.any,
    np.ptp,
    np.count_nonzero,
    np.mean,
    np.var,
    np.std,
    slack=64,
)
def _(d, function):
    x = d.array(extremes=function in (np.min, np.max, np.all, np.any))
    options = {"axis": some_axes(d, x.values.ndim), "keepdims": d.one_of([False, True])}
    if function in (np.var, np.std):
        options["ddof"] = d.int(0, 1)
    if function in (np.sum, np.min, np.max) and d.int(0, 1):
        return lambda x: function(x, where=x > 0, initial=1, **options), x
    return with_options(function, x, **options)


@case(np.prod, np.cumprod, np.cumsum, np.argmin, np.argmax, slack=16)
def _(d, function):
    x = d.array(d.shape(0, 1 if "prod" in function.__name__ else 3), extremes="arg" in function.__name__)
    return with_options(function, x, axis=d.one_of([None, d.axis(max(x.values.ndim, 1))]))


@case(np.nansum, np.nanprod, np.nanmean, np.nanvar, np.nanstd, np.nanmin, np.nanmax, slack=64)
def _(d, function):
    values = d.array(d.shape(1, 1 if function is np.nanprod else 3)).values
    x = d.lay_out(np.where(values == 1, np.nan, values) if values.dtype.kind == "f" else values)
    return with_options(function, x, axis=d.one_of([None, d.axis(values.ndim)]))


@case(np.average, slack=16, is_scaled=True, may_leave=True)
def _(d, function):
    shape = d.shape(1, least=1)
    axis = d.axis(len(shape))
    return lambda x, w: function(x, axis, w), d.array(shape), d.array(d.one_of([shape, (shape[axis],)]))


@case(np.trapezoid, np.gradient, np.diff, slack=16, is_scaled=True)
def _(d, function):
    x = d.array(d.shape(1, least=1), NUMBERS)
    axis = d.axis(x.values.ndim)
    if function is np.diff:
        return with_options(function, x, n=d.int(0, 3), axis=axis, **d.one_of([{}, {"prepend": 0}, {"append": 1.5}]))
    if function is np.gradient:
        return lambda x, step: function(x, step, axis=axis), x, 0.5
    return lambda y, x: function(y, x, axis=axis), x, d.array((x.values.shape[axis],), FLOATS)


@case(np.where, np.clip, np.select, np.isclose)
def _(d, function):
    x, y = pair(d, extremes=True)
    calls = {
        np.where: lambda x, y: (np.where(x > 1, x, y), np.where(x, y, 2)),
        np.clip: lambda x, y: (np.clip(x, y, 3), np.clip(x, -1, None), x.clip(max=y)),
        np.select: lambda x, y: np.select([x > 2, x > y], [x, y], 1),
        np.isclose: lambda x, y: (np.isclose(x, y, atol=0.3), np.isclose(x, 1, equal_nan=True)),
    }
    return calls[function], x, y


@case(np.round, np.around, slack=2)
def _(d, function):
    return with_options(function, d.array(dtypes=NUMBERS), decimals=d.int(-1, 2))


@case(np.nan_to_num, np.real, np.imag, np.iscomplexobj, np.shape, np.ndim, np.size, np.result_type, np.copy)
@case(np.zeros_like, np.ones_like, np.ravel, np.squeeze, np.atleast_1d, np.atleast_2d, np.transpose, np.flip)
@case(np.flipud, np.fliplr, np.matrix_transpose, linalg.matrix_transpose, linalg.diagonal, linalg.trace)
def _(d, function):
    return lambda x: function(x), d.array(extremes=function is np.nan_to_num)


@case(np.sinc, is_scaled=True)
def _(d, function):
    return lambda x: function(x), d.array(dtypes=NUMBERS)


@case(np.polyval, slack=4, is_scaled=True)
def _(d, function):
    return lambda p, x: function(p, x), d.array((d.int(0, 4),), NUMBERS), d.array(dtypes=NUMBERS)


@case(np.astype)
def _(d, function):
    dtype = d.one_of(ALL)
    return lambda x: (function(x, dtype), x.astype(dtype, copy=False)), d.array(d.shape(1))


@case(np.array, np.asarray, np.asanyarray, np.ascontiguousarray)
def _(d, function):
    shape, dtype = d.shape(), d.one_of([None, "f4", "i8"])
    return lambda x, y: (function([x, y], dtype), function(x, dtype) + 1), d.array(shape), d.array(shape)


@case(np.zeros, np.ones, np.empty, np.empty_like, np.full, np.full_like, np.eye, np.identity, np.arange)
def _(d, function):
    makers = {
        "zeros": lambda x: np.zeros(x.shape, x.dtype),
        "ones": lambda x: np.ones(x.shape),
        "empty": lambda x: np.empty((1, *x.shape[1:])),
        "empty_like": lambda x: np.empty_like(x, shape=(1, *x.shape[1:])),
        "full": lambda x: np.full(x.shape, x.max()),
        "full_like": lambda x: np.full_like(x, 3),
        "eye": lambda x: np.eye(*x.shape, 1),
        "identity": lambda x: np.identity(x.shape[1]),
        "arange": lambda x: np.arange(x.size).reshape(x.shape),
    }
    make = makers[function.__name__]

    def fill(x):
        made = make(x)
        made[0] = x[-1]
        return made

    return fill, d.array(d.shape(2, 2, least=1))


@case(np.copyto, np.fill_diagonal)
def _(d, function):
    def write(x, y):
        if function is np.copyto:
            np.copyto(x, y, where=y > 0)
        else:
            np.fill_diagonal(x, y.ravel()[: x.shape[0]])

    shape = d.shape(2, 2, least=1)
    return write, d.array(shape), d.array(d.broadcasting_to(shape))


@case(np.reshape)
def _(d, function):
    x = d.array()
    sizes = [int(size) for size in d.rng.permutation(x.values.shape)]
    shape, order = d.one_of([sizes, -1, (-1, *sizes[1:]), (1, *sizes), (2, -1)]), d.one_of("CF")
    return lambda x: (function(x, shape, order=order), x.reshape(shape), x.flatten(order)), x


@case(np.swapaxes, np.moveaxis, np.expand_dims, np.diagonal, np.trace, np.unstack, np.roll, np.repeat, np.tile)
def _(d, function):
    x = d.array(d.shape(1))
    first, second = d.axis(x.values.ndim), d.axis(x.values.ndim)
    if function is np.unstack:
        return with_options(function, x, axis=first)
    arguments = {
        np.expand_dims: [d.one_of([first, (0, -1)])],
        np.diagonal: [d.int(-2, 2), first, second],
        np.trace: [d.int(-2, 2), first, second],
        np.roll: [d.int(-9, 9), d.one_of([None, first, (first, second)])],
        np.repeat: [d.one_of([d.int(0, 3), d.rng.integers(0, 3, x.values.shape[first])]), first],
        np.tile: [d.one_of([2, (2, 1), (1, 0, 2, 2)])],
    }.get(function, [first, second])
    return lambda x: function(x, *arguments), x


@case(np.broadcast_to, np.broadcast_arrays)
def _(d, function):
    return lambda x, y: function(x, y.shape if function is np.broadcast_to else y), *pair(d)


@case(np.split, np.array_split, np.hsplit, np.vsplit)
def _(d, function):
    sections = d.one_of([1, 2, 3, [1], [2, 3], [3, 1, 50]])
    return lambda x: function(x, sections), d.array(d.shape(2))


@case(np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack, np.append, np.block)
def _(d, function):
    shape = d.shape()
    axis = d.axis(max(len(shape), 1))
    calls = {
        np.append: lambda x, y: (np.append(x, y), np.append(x, y, axis)),
        np.block: lambda x, y: np.block([[x, y], [y, x]]),
        np.concatenate: lambda x, y: np.concatenate((x, y, x), axis),
        np.stack: lambda x, y: np.stack([x, y], axis),
    }
    return calls.get(function, lambda x, y: function([x, y, x])), d.array(shape), d.array(shape)


@case(np.pad)
def _(d, function):
    mode, width = d.one_of(["constant", "edge", "wrap", "reflect", "symmetric"]), d.one_of([1, (0, 2), (3, 1)])
    options = d.one_of([{}, {"constant_values": (1, 0)}]) if mode == "constant" else {}
    return with_options(function, d.array(d.shape(1, 2, least=1)), pad_width=width, mode=mode, **options)


@case(sliding_window_view)
def _(d, function):
    x = d.array(d.shape(1, 2, least=2))
    return with_options(function, x, window_shape=d.one_of([1, 2, max(x.values.shape)]), axis=d.axis(x.values.ndim))


@case(np.tril, np.triu, np.diag)
def _(d, function):
    return with_options(function, d.array(d.shape(1, 2 if function is np.diag else 3)), k=d.int(-2, 2))


@case(np.meshgrid)
def _(d, function):
    return with_options(
        function, *(d.array(d.shape(1, 1)) for _ in range(d.int(1, 3))), indexing=d.one_of(["xy", "ij"])
    )


@case(np.take, np.take_along_axis)
def _(d, function):
    x = d.array(d.shape(1, least=1))
    axis = d.axis(x.values.ndim)
    size, shape = x.values.shape[axis], list(x.values.shape)
    shape[axis] = d.size()
    indices = d.rng.integers(-size, size + d.int(0, 3) // 3, d.shape(0, 2) if function is np.take else shape)
    options = {"mode": d.one_of(["raise", "wrap", "clip"])} if function is np.take else {}
    return with_options(function, x, d.lay_out(indices), axis=axis, **options)


@case(np.matmul, linalg.matmul, np.dot, np.inner, np.tensordot, linalg.tensordot)
def _(d, function):
    batch, (m, k, n) = d.shape(0, 2 if function is np.matmul else 1), d.shape(3, 3)
    left = d.one_of([(k,), (m, k), (*batch, m, k)])
    right = d.one_of([(k,), (k, n), (*d.broadcasting_to(batch), k, n), (k + 1, n)])
    options = {"axes": ([-1], [-min(len(right), 2)])} if "tensordot" in function.__name__ else {}
    return with_options(function, d.array(left), d.array(right[::-1] if function is np.inner else right), **options)


@case(np.vecdot, linalg.vecdot, np.vdot, np.cross, linalg.cross)
def _(d, function):
    batch, size = d.shape(0, 2), 3 if "cross" in function.__name__ else d.size()
    other = batch if function is np.vdot else d.broadcasting_to(batch)
    return lambda x, y: function(x, y), d.array((*batch, size), NUMBERS), d.array((*other, size), NUMBERS)


@case(*(getattr(np, name) for name in ("matvec", "vecmat") if hasattr(np, name)))
def _(d, function):
    batch, size = d.shape(0, 1), d.size()
    operands = [d.array((*batch, size, size)), d.array((*d.broadcasting_to(batch), size))]
    return lambda x, y: function(x, y), *operands[:: 1 if function is np.matvec else -1]


@case(np.outer, linalg.outer, np.kron, np.convolve, np.correlate)
def _(d, function):
    rank = 2 if function in (np.outer, np.kron) else 1
    options = {"mode": d.one_of(["full", "same", "valid"])} if function in (np.convolve, np.correlate) else {}
    return with_options(function, d.array(d.shape(1, rank)), d.array(d.shape(1, rank)), **options)


@case(np.einsum)
def _(d, function):
    sizes = dict(zip("ijkl", d.shape(4, 4), strict=True))
    terms = ["".join(d.one_of("ijkl") for _ in range(d.int(0, 3))) for _ in range(d.int(1, 3))]
    kept = [str(letter) for letter in d.rng.permutation(sorted(set("".join(terms)))) if d.int(0, 1)]
    subscripts, dtypes = ",".join(terms) + d.one_of(["", "->" + "".join(kept)]), [d.one_of(["f8", "i4", "u1", "?"])]
    return lambda *arrays: function(subscripts, *arrays), *(
        d.array([sizes[each] for each in term], dtypes) for term in terms
    )


@case(linalg.multi_dot, is_scaled=True, slack=4)
def _(d, function):
    i, j, k, n = d.shape(4, 4, least=1)
    shapes = [d.one_of([(j,), (i, j)]), (j, k), d.one_of([(k,), (k, n)])]
    return lambda *arrays: function(arrays), *(d.array(shape, FLOATS) for shape in shapes)


def matrices(d, batch=None, rows=None, columns=None, is_positive=False):
    """Well conditioned, but only with pivoting."""
    rows = rows or d.one_of([1, 2, 3, 3, 4, 5, 6, 9, 17])
    batch, columns = d.one_of([(), (), (1,), (0,), (11,), (2, 3)]) if batch is None else batch, columns or rows
    values = d.rng.uniform(-1, 1, (*batch, rows, columns))
    if is_positive:
        values = values @ values.mT / rows + np.eye(rows)
    else:
        values += 3 * max(rows, columns) ** 0.5 * np.eye(rows, columns)[::-1]
    return d.lay_out(values.astype(d.one_of(FLOATS)), [layout for layout in LAYOUTS if layout != "broadcast"])


def rectangles(d, batch=None):
    return matrices(d, batch, d.int(1, 7), d.int(1, 7))


@case(linalg.inv, linalg.det, linalg.slogdet, linalg.matrix_power, linalg.cond, slack=8, is_scaled=True)
def _(d, function):
    a = matrices(d, (2,) if function is linalg.cond else None)
    options = {linalg.matrix_power: {"n": d.int(-2, 5)}, linalg.cond: {"p": d.one_of([None, 1, "fro", -2])}}
    return with_options(function, a, **options.get(function, {}))


@case(linalg.solve, slack=8, is_scaled=True)
def _(d, function):
    a = matrices(d)
    *batch, size, _ = a.values.shape
    shape = d.one_of([(size,), (size, 2), (*batch, size, 1), (*batch, size, 5)])
    return lambda a, b: function(a, b), a, d.array(shape)


@case(linalg.cholesky, linalg.eigvalsh, linalg.eigh, slack=8, is_scaled=True)
def _(d, function):
    def rebuilt(a):
        """The signs of the vectors are anyone's choice."""
        result = linalg.eigh(a)
        return result.eigenvalues, result.eigenvectors * result.eigenvalues[..., None, :] @ result.eigenvectors.mT

    a = matrices(d, is_positive=True)
    a = Sample(a.values + np.triu(a.values, 1) / 16, a.layout)
    options = {"upper": d.one_of([False, True])} if function is linalg.cholesky else {"UPLO": d.one_of("LU")}
    return (rebuilt, a) if function is linalg.eigh else with_options(function, a, **options)


@case(linalg.qr, linalg.svdvals, linalg.svd, linalg.pinv, linalg.matrix_rank, slack=8, is_scaled=True, may_leave=True)
def _(d, function):
    options = {linalg.qr: {"mode": d.one_of(["reduced", "complete", "r"])}, linalg.svd: {"compute_uv": False}}
    return with_options(function, rectangles(d, d.one_of([(), (5,)])), **options.get(function, {}))


@case(linalg.lstsq, slack=16, is_scaled=True)
def _(d, function):
    a = rectangles(d, ())
    return lambda a, b: function(a, b), a, d.array((len(a.values), *d.shape(0, 1, least=1)), [a.values.dtype])


@case(linalg.norm, linalg.vector_norm, linalg.matrix_norm, slack=8, is_scaled=True)
def _(d, function):
    x = d.array((*d.shape(0, 1), d.int(1, 5), d.int(1, 5)), NUMBERS)
    of_vectors = {"ord": d.one_of([2, 1, 0, 3, np.inf, -np.inf]), "axis": d.axis(x.values.ndim)}
    of_matrices = {"ord": d.one_of(["fro", "nuc", 1, -1, 2, np.inf, -np.inf])}
    options = {linalg.vector_norm: of_vectors, linalg.matrix_norm: of_matrices}
    options = options.get(function) or d.one_of([{}, of_vectors, of_matrices | {"axis": (-1, 0)}])
    return with_options(function, x, keepdims=d.one_of([False, True]), **options)

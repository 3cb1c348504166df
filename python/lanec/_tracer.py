"""What a function gets in place of an array while it is traced.

The graph's values never change, but NumPy's arrays do, and share memory. So a `Storage` stands for one block of memory
and holds the graph's node for its present contents, and a `Tracer` is a chain of views of a storage.

An array that doesn't depend on the arguments, such as one from `np.zeros`, also has its value. NumPy itself works on
that until something traced is written into it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._number import PLAIN, Number, from_extent
from ._trace import DTYPES, INT64, Trace, current, dtype_number, refuse
from ._tree import leaves

# What is known of the order that NumPy would give an array in memory. It decides whether `reshape` gives a view.
UNKNOWN, DESCENDING_STRIDES, C_CONTIGUOUS = range(3)

CAPTURED = "this array belongs to the code around the function; pass it as an argument, or write into a .copy()"


class Storage:
    __slots__ = ("node", "value", "refusal", "leaf")

    def __init__(self, node: int | None, value: NDArray[Any] | None = None, refusal: str | None = None) -> None:
        # It may be missing while there is a value.
        self.node = node
        self.value = value
        # Why nothing traced may be written into it.
        self.refusal = refusal
        # Which of the call's leaves it is.
        self.leaf: int | None = None


class Link(NamedTuple):
    """One step from an array to a view of it."""

    forward: Callable[[int], int]
    # From the array and the view's new contents to the array's. A read-only view has none.
    backward: Callable[[int, int], int] | None
    # A function and its further arguments, which make the same view of a real array.
    replay: tuple[Any, ...] | None


class Tracer:
    """`_methods.py` gives it the operators and the methods of an array."""

    __slots__ = ("owner", "storage", "links", "dtype", "shape", "order", "decays", "is_writable", "_value", "_cached")

    def __init__(self, storage: Storage, dtype: np.dtype[Any], shape: tuple[Any, ...], order: int) -> None:
        self.owner: Trace = current()
        self.storage = storage
        self.links: tuple[Link, ...] = ()
        self.dtype = dtype
        self.shape = shape
        self.order = order
        # Whether it is one of NumPy's scalars if it has no axes.
        self.decays = False
        self.is_writable = True
        self._value = storage.value
        # The storage's node, and this view's node for it.
        self._cached = (-1, -1)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance` answer as it would without lanec."""
        return self.dtype.type if self.is_scalar else np.ndarray

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return product(self.shape)

    @property
    def is_scalar(self) -> bool:
        return self.decays and not self.shape

    @property
    def is_known(self) -> bool:
        return self._value is not None and self.storage.value is not None

    def known_value(self) -> NDArray[Any]:
        """For NumPy, which may write into it."""
        assert self._value is not None
        self.storage.node = None
        return self._value

    def root(self) -> int:
        if self.storage.node is not None:
            return self.storage.node
        assert self.storage.value is not None
        return self.owner.constant(self.storage.value)

    @property
    def node(self) -> int:
        """The graph's node for its present contents."""
        self.owner.check_active()
        if self.storage.node is None and self._value is not None:
            return self.owner.constant(self._value)
        root = node = self.root()
        if self._cached[0] != root:
            for link in self.links:
                node = link.forward(node)
            self._cached = (root, node)
        return self._cached[1]

    def viewed(self, link: Link, order: int) -> Any:
        """One of NumPy's scalars shares its memory with nothing."""
        node = link.forward(self.node)
        if self.is_scalar:
            return traced(node, self.dtype)
        view = Tracer(self.storage, self.dtype, shape_of(node), order)
        view.links = (*self.links, link)
        view.is_writable = self.is_writable and link.backward is not None
        view._value = None
        if self.is_known and link.replay is not None and not any(map(_varies, leaves(link.replay))):
            view._value = link.replay[0](self._value, *link.replay[1:])
        if self.storage.node is not None:
            view._cached = (self.storage.node, node)
        return view

    def write(self, node: int) -> None:
        """Gives it new contents, of its own type and shape."""
        if not self.is_writable:
            raise ValueError("assignment destination is read-only")
        if self.storage.refusal is not None:
            refuse(self.storage.refusal)
        if node == self.node:
            return
        parents = [self.root()]
        for link in self.links[:-1]:
            parents.append(link.forward(parents[-1]))
        for link, parent in reversed(list(zip(self.links, parents, strict=False))):
            assert link.backward is not None
            node = link.backward(parent, node)
        self.storage.node, self.storage.value = node, None

    def __repr__(self) -> str:
        if self.is_known:
            return repr(self._value)
        sizes = ", ".join("n" if type(size) is Number else str(size) for size in self.shape)
        return f"<traced {self.dtype} ({sizes})>"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _varies(index: Any) -> bool:
    parts = (index.start, index.stop, index.step) if type(index) is slice else (index,)
    return any(type(part) is Number for part in parts)


def product(sizes: Any) -> Any:
    result = 1
    for size in sizes:
        result = result * size
    return result


def shape_of(node: int) -> tuple[Any, ...]:
    trace = current()
    shape = trace.graph.shape(node)
    return tuple(map(from_extent, shape)) if trace.given else shape


def traced(node: int, dtype: np.dtype[Any], order: int = C_CONTIGUOUS) -> Any:
    """A new array."""
    return Tracer(Storage(node), dtype, shape_of(node), order)


def order_of(array: NDArray[Any]) -> int:
    if array.flags.c_contiguous:
        return C_CONTIGUOUS
    strides = [abs(stride) for stride, size in zip(array.strides, array.shape, strict=True) if stride and size > 1]
    return DESCENDING_STRIDES if strides == sorted(strides, reverse=True) else UNKNOWN


def known(array: NDArray[Any], refusal: str | None = None) -> Any:
    """An array whose value doesn't depend on the call."""
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    dtype_number(dtype)
    tracer = Tracer(Storage(None, array, refusal), dtype, array.shape, order_of(array))
    tracer.is_writable = array.flags.writeable
    return tracer


def check_plain(array: object) -> None:
    if type(array) is not np.ndarray and type(array) is not np.memmap:
        refuse(f"a {type(array).__name__} has a meaning of its own, which lanec would lose; use plain arrays")


def is_weak(value: Any) -> bool:
    """Whether it is one of Python's numbers, which take the type of the array that they meet."""
    return type(value) is Number or type(value) in PLAIN


def is_constant(value: Any) -> bool:
    """Whether it holds nothing that depends on the call."""
    kind = type(value)
    if kind is Tracer:
        return bool(value.is_known)
    if kind is tuple or kind is list:
        return all(map(is_constant, value))
    return kind is not Number and not (kind is slice and _varies(value))


def lift(value: Any) -> Any:
    """As `np.asarray`."""
    if type(value) is Tracer:
        return value
    if type(value) is Number:
        dtype = INT64 if type(value.value) is int else np.dtype(type(value.value))
        return traced(value.node(dtype), dtype)
    if isinstance(value, tuple | list) and not is_constant(list(value)):
        return np.stack([lift(item) for item in value])
    if hasattr(value, "__array_ufunc__"):
        check_plain(value)
    elif isinstance(value, tuple | list):
        return known(np.array(unwrapped(list(value))))
    return known(np.asarray(value), CAPTURED if isinstance(value, np.ndarray) else None)


def unwrapped(value: Any) -> Any:
    """A constant, with real arrays in place of tracers. Numbers are pinned."""
    kind = type(value)
    if kind is Tracer:
        return value.known_value()
    if kind is tuple or kind is list:
        return kind(map(unwrapped, value))
    if kind is slice:
        return slice(*unwrapped((value.start, value.stop, value.step)))
    return value.pin() if kind is Number else value


def node_as(value: Any, dtype: np.dtype[Any]) -> int:
    """Converts as `astype` does, except that a Python int must fit."""
    trace = current()
    if type(value) is Number:
        return value.node(dtype)
    if type(value) in PLAIN:
        return trace.constant(np.array(value, dtype))
    value = lift(value)
    if value.dtype == dtype:
        return value.node  # type: ignore[no-any-return]
    if value.is_known and value.storage.node is None:
        return trace.constant(value.known_value().astype(dtype))
    graph, node = trace.graph, value.node
    if value.dtype.kind == "f" and (dtype.kind == "u" or dtype.kind == "i" and dtype.itemsize < 4):
        # The graph saturates, where NumPy converts to a wider signed integer and then wraps.
        wide = graph.cast(node, DTYPES[np.dtype(np.int32) if dtype.itemsize < 4 else INT64])
        wrapped = graph.cast(wide, DTYPES[dtype])
        if dtype.itemsize < 8:
            return wrapped
        is_negative = graph.binary("Less", node, node_as(0, value.dtype))
        return graph.select(is_negative, wrapped, graph.cast(node, DTYPES[dtype]))
    return graph.cast(node, dtype_number(dtype))


def cast(value: Any, dtype: Any) -> Any:
    """The value itself if it has that type, or a new array."""
    dtype = np.dtype(dtype)
    return value if type(value) is Tracer and value.dtype == dtype else traced(node_as(value, dtype), dtype)


def result_type(*values: Any) -> np.dtype[Any]:
    """Of arrays and numbers."""
    kinds = [
        type(each.value)() if type(each) is Number else each if is_weak(each) else lift(each).dtype for each in values
    ]
    return np.result_type(*kinds)

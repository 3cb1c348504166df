"""Traces one call: from its arguments to tracers, and from its result to a plan for the native half."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _tree
from ._captures import Captures
from ._errors import TraceError
from ._native import Guards, describe
from ._number import Number, to_extent
from ._shadow import shadowed
from ._trace import Recipe, Trace, dtype_number, refuse
from ._tracer import DESCENDING_STRIDES, Storage, Tracer, check_plain, order_of, shape_of

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, type(...), np.generic, np.dtype, type)


class Call:
    """A call's arguments, as the native half reads them."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.tree = args, kwargs
        self.key, self.fixed, described = describe(args, kwargs)
        self.leaves = list(_tree.leaves(self.tree))
        # For each leaf, the array that compiled code gets, and where its leading size or its value is in the key.
        self.arrays = [array for array, _ in described]
        self.positions = [position for _, position in described]


class Freedom(NamedTuple):
    """Which positions of the key may differ between the calls that one program serves."""

    # Each leading size's position, the number of the size that it follows, and how much larger than that it is.
    sizes: tuple[tuple[int, int, int], ...] = ()
    ints: tuple[int, ...] = ()


class Plan(NamedTuple):
    # None stands for any number.
    key: list[int | None]
    fixed: list[Any]
    sizes: tuple[tuple[int, int, int], ...]
    guards: Guards
    # It takes the leaves in `number_leaves`, and then the sizes.
    prologue: Callable[..., Any] | None
    number_leaves: list[int]
    # Which of the prologue's results are the graph's further sizes.
    derived_sizes: list[int]
    inputs: list[Recipe]
    scalar_outputs: list[bool]
    result: Recipe


class _Inputs:
    """Makes what the function gets for each leaf."""

    def __init__(self, trace: Trace, call: Call, freedom: Freedom) -> None:
        self._trace, self._call, self._freedom = trace, call, freedom
        self._leading: dict[int, Any] = {}
        for position, number, offset in freedom.sizes:
            if number == len(trace.given):
                extent = trace.graph.size(f"n{number}" if number else "n")
                trace.sizes[extent] = Number(trace, call.key[position] - offset, f"size{number}", extent)
                trace.given.append(trace.sizes[extent])
            self._leading[position] = operator.add(trace.given[number], offset)
        self.size_names = [size.name for size in trace.given]
        self.number_leaves: list[int] = []
        # Each array's storage, and the node of what it held at first.
        self.storages: list[tuple[Storage, int]] = []
        indices = iter(range(len(call.leaves)))
        self.args, self.kwargs = _tree.mapped(lambda leaf: self._stand_in(next(indices), leaf), call.tree)

    def _stand_in(self, index: int, leaf: Any) -> Any:
        array, position = self._call.arrays[index], self._call.positions[index]
        if array is not None:
            return self._array(index, leaf, array, self._leading.get(position or 0))
        if type(leaf) is float or position in self._freedom.ints:
            self.number_leaves.append(index)
            return Number(self._trace, leaf, f"leaf{index}", leaf=index)
        return leaf

    def _array(self, index: int, leaf: Any, array: NDArray[Any], leading: Any) -> Tracer:
        shape = array.shape if leading is None else (to_extent(leading), *array.shape[1:])
        is_contiguous = array.flags.c_contiguous or array.flags.f_contiguous
        strides = None if is_contiguous else [stride // array.itemsize for stride in array.strides]
        dtype = array.dtype
        node = self._trace.graph.input(dtype_number(dtype), shape, strides, not array.flags.c_contiguous)
        self._trace.inputs.append(("leaf", index))
        # Of an array that had to be copied, the key says only whether it was in C order.
        order = (
            order_of(array) if array is leaf or leaf.flags.c_contiguous else int(array.ndim < 2) * DESCENDING_STRIDES
        )
        tracer = Tracer(Storage(node), dtype, shape_of(node), order)
        tracer.storage.leaf = index
        tracer.decays = isinstance(leaf, np.generic)
        tracer.is_writable = leaf.flags.writeable
        self.storages.append((tracer.storage, node))
        return tracer


class _Result:
    """Turns what the function returned into a recipe, and the graph's outputs."""

    def __init__(self, trace: Trace, captures: Captures, result: Any) -> None:
        self._trace, self._captures = trace, captures
        tracers = {id(leaf): leaf for leaf in _tree.leaves(result) if type(leaf) is Tracer}
        self._sharers = Counter(id(tracer.storage) for tracer in tracers.values())
        self._outputs: dict[int, Recipe] = {}
        self.scalar_outputs: list[bool] = []
        self.recipe = self._of(result)

    def _of(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is Tracer:
            return self._of_tracer(value)
        if kind is Number:
            return value.recipe()  # type: ignore[no-any-return]
        if kind is tuple:
            return "tuple", [self._of(item) for item in value]
        if kind is list or kind is dict:
            return "call", (kind, [self._of(tuple(value.items() if kind is dict else value))])
        if _tree.is_named_tuple(value):
            return "call", (tuple.__new__, [("object", kind), self._of(tuple(value))])
        if kind is slice:
            return "call", (slice, [self._of(each) for each in (value.start, value.stop, value.step)])
        if isinstance(value, np.ndarray):
            if any(np.may_share_memory(value, captured) for captured in self._captures.arrays):
                return "object", value
            return "call", (operator.methodcaller("copy", "K"), [("object", value)])
        if not isinstance(value, _CONSTANTS):
            raise TraceError(
                f"the function returns a {kind.__name__}; return arrays and numbers, alone or in tuples, lists and dicts"
            )
        return "object", value

    def _output(self, identity: int, node: int, is_scalar: bool) -> Recipe:
        if identity not in self._outputs:
            self._trace.graph.output(node)
            self._outputs[identity] = "output", len(self.scalar_outputs)
            self.scalar_outputs.append(is_scalar)
        return self._outputs[identity]

    def _of_tracer(self, tracer: Tracer) -> Recipe:
        """A view of an argument, or of another result, is a view of the real array too."""
        storage = tracer.storage
        tracer.owner.check_active()
        is_view = storage.leaf is not None or self._sharers[id(storage)] > 1
        if not is_view or any(link.replay is None for link in tracer.links):
            return self._output(id(tracer), tracer.node, tracer.is_scalar)
        recipe = ("leaf", storage.leaf) if storage.leaf is not None else self._output(id(storage), tracer.root(), False)
        for link in tracer.links:
            assert link.replay is not None
            recipe = "call", (link.replay[0], [recipe, *map(self._of, link.replay[1:])])
        return recipe


def check_leaves(call: Call) -> list[Any]:
    """Refuses the arrays that lanec can't take, and gives the objects that must be checked for changes."""
    for leaf, array in zip(call.leaves, call.arrays, strict=True):
        if array is None and isinstance(leaf, np.ndarray | np.generic):
            if isinstance(leaf, np.ndarray):
                check_plain(leaf)
            refuse(f"an argument holds {leaf.dtype}, but lanec has bools, integers, float32 and float64; convert it")
        elif array is None and hasattr(leaf, "__array_ufunc__") and not isinstance(leaf, type):
            check_plain(leaf)
    return [each for each in call.fixed if type(each) not in (str, bool, type(None))]


def _run(trace: Trace, function: Any, inputs: _Inputs, captures: Captures) -> Any:
    before = _tree.outline((inputs.args, inputs.kwargs))[1:]
    try:
        result = shadowed(function, {})(*inputs.args, **inputs.kwargs)
    except Exception as error:
        if trace.refusal is None or type(error) is TraceError:
            raise
    finally:
        has_leaked = captures.take_back_traced_values()
    if trace.refusal is not None:
        raise trace.refusal from None
    if has_leaked:
        raise TraceError("the function stores a traced value outside itself; return the value, and store it outside")
    after = _tree.outline((inputs.args, inputs.kwargs))[1:]
    if len(after) != len(before) or any(map(operator.is_not, before, after)):
        raise TraceError(
            "the function changes a list or a dict that it was given; return a new one, or write x[...] = y"
        )
    return result


def plan(trace: Trace, function: Any, call: Call, freedom: Freedom, captures: Captures) -> Plan:
    """Fills the trace's graph."""
    inputs = _Inputs(trace, call, freedom)
    try:
        result = _Result(trace, captures, _run(trace, function, inputs, captures))
    except TraceError as error:
        code = getattr(function, "__code__", None)
        if str(error).startswith("the function") and code is not None:
            error.args = (f"{code.co_filename}:{code.co_firstlineno}: {error}",)
        raise
    for storage, node in inputs.storages:
        if storage.node is not None and storage.node != node:
            trace.graph.update(node, storage.node)
    free = {position for position, _, _ in freedom.sizes} | set(freedom.ints)
    derived_sizes = [trace.prologue.result(size.name) for size in trace.given[len(inputs.size_names) :]]
    return Plan(
        key=[None if position in free else word for position, word in enumerate(call.key)],
        fixed=call.fixed,
        sizes=freedom.sizes,
        guards=captures.guards,
        prologue=trace.prologue.function([f"leaf{index}" for index in inputs.number_leaves] + inputs.size_names),
        number_leaves=inputs.number_leaves,
        derived_sizes=derived_sizes,
        inputs=trace.inputs,
        scalar_outputs=result.scalar_outputs,
        result=result.recipe,
    )

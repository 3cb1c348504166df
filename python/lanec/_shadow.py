"""A copy of a function that sees tracing forms of the few names that no protocol reaches.

NumPy asks nobody before it makes the array for `np.zeros(3)` or `np.array([a, b])`, and `len` and `math.sqrt` insist on
plain numbers. So the trace runs a copy of the function whose globals have stand-ins for `np`, `math` and `len`, and the
same for the functions that it finds there. Nothing that other code can see is changed.
"""

from __future__ import annotations

import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ._bytecode import references
from ._captures import is_pure_library
from ._dispatch import call_function
from ._methods import length
from ._native import Dispatcher
from ._number import PLAIN, Number, computed
from ._trace import active
from ._tracer import Tracer

_UNDISPATCHED = "arange array asanyarray asarray ascontiguousarray empty eye full identity ones take zeros".split()


def _through_rules(function: Callable[..., Any]) -> Callable[..., Any]:
    def stand_in(*args: Any, like: Any = None, **kwargs: Any) -> Any:
        return function(*args, **kwargs) if active.trace is None else call_function(function, args, kwargs)

    return stand_in


def _through_prologue(function: Callable[..., Any]) -> Callable[..., Any]:
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        kinds = set(map(type, args))
        is_computed = Number in kinds and kinds <= {Number, *PLAIN} and not kwargs
        return computed(function, *args) if is_computed else function(*args, **kwargs)

    return stand_in


def _len(sized: Any) -> Any:
    return length(sized) if type(sized) is Tracer else len(sized)


def _stand_ins() -> dict[int, Any]:
    """By the identity of what they stand for."""
    stand_ins: dict[int, Any] = {id(len): _len}
    math_names = [name for name, value in vars(math).items() if type(value) is types.BuiltinFunctionType]
    for module, names, make in ((np, _UNDISPATCHED, _through_rules), (math, math_names, _through_prologue)):
        copy = stand_ins[id(module)] = types.ModuleType(module.__name__)
        vars(copy)["__getattr__"] = lambda name, module=module: getattr(module, name)
        for name in names:
            vars(copy)[name] = stand_ins[id(getattr(module, name))] = make(getattr(module, name))
    return stand_ins


_STAND_INS = _stand_ins()


class _Globals(dict[str, Any]):
    """Looks each name up in the real globals when it is used."""

    def __init__(self, function: types.FunctionType, copies: dict[int, Any]) -> None:
        real = function.__globals__
        super().__init__({name: real[name] for name in ("__name__", "__builtins__", "__package__") if name in real})
        self._real = real
        self._copies = copies

    def __missing__(self, name: str) -> Any:
        return shadowed(len if name == "len" and name not in self._real else self._real[name], self._copies)


def shadowed(value: Any, copies: dict[int, Any]) -> Any:
    """`copies` holds the functions of this trace, each with its copy, by identity."""
    if id(value) in _STAND_INS:
        return _STAND_INS[id(value)]
    if issubclass(type(value), Dispatcher):
        return shadowed(value.__wrapped__, copies)
    if type(value) is types.MethodType:
        return types.MethodType(shadowed(value.__func__, copies), value.__self__)
    if type(value) is not types.FunctionType or type(value.__globals__) is _Globals:
        return value
    found = references(value.__code__)
    # A copy would write to its own globals.
    if found.stored_globals or is_pure_library(value.__globals__.get("__name__")):
        return value
    if id(value) not in copies:
        names = value.__code__.co_freevars
        cells = dict(zip(names, value.__closure__ or (), strict=True))
        own_cells = {
            name: types.CellType()
            for name, cell in cells.items()
            if name not in found.stored_cells and _is_shadowed(cell)
        }
        closure = tuple((cells | own_cells).values())
        copy = types.FunctionType(value.__code__, _Globals(value, copies), value.__name__, value.__defaults__, closure)
        copy.__kwdefaults__, copy.__dict__ = value.__kwdefaults__, value.__dict__
        copies[id(value)] = value, copy
        for name, cell in own_cells.items():
            cell.cell_contents = shadowed(cells[name].cell_contents, copies)
    return copies[id(value)][1]


def _is_shadowed(cell: types.CellType) -> bool:
    try:
        value = cell.cell_contents
    except ValueError:
        return False
    return id(value) in _STAND_INS or issubclass(type(value), types.FunctionType | Dispatcher)

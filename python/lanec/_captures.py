"""Finds everything outside its arguments that a function could read, so that each call can check it for changes.

The search follows the names in the code: globals, captured variables and defaults, and from those the items of
containers, the attributes whose names appear anywhere in the code, and further functions. What may change out of its
sight, such as a random generator or the clock, is refused.
"""

from __future__ import annotations

import functools
import sys
import types
from collections import deque, namedtuple
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._bytecode import is_only_tallied, place_of, references
from ._errors import TraceError
from ._native import Dispatcher, Guards
from ._number import Number
from ._tracer import Tracer
from ._tree import leaves

_MISSING = object()
_MAX_OBJECTS = 100_000

_VALUES = (
    types.NoneType,
    bool,
    int,
    float,
    complex,
    str,
    bytes,
    range,
    types.EllipsisType,
    np.dtype,
    np.number,
    np.bool,
)
_FIELD = type(vars(namedtuple("Sample", "field"))["field"])
_DESCRIPTORS = (types.MemberDescriptorType, types.GetSetDescriptorType, types.WrapperDescriptorType, _FIELD)
# The attributes through which each of these types holds other objects, and can't be changed.
_HOLDERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__self__", "__func__"),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    slice: ("start", "stop", "step"),
}
# Their functions give the same results for the same arguments, apart from those in `_CHANGING`.
_PURE_PACKAGES = frozenset(
    "abc bisect builtins cmath collections contextlib copy dataclasses decimal enum fractions functools heapq itertools "
    "lanec logging math numbers numpy operator re scipy statistics string types typing warnings".split()
)
_CHANGING = {
    "builtins": {"open", "input", "eval", "exec", "globals", "__import__"},
    "numpy": {"random", "load", "loadtxt", "genfromtxt", "fromfile", "memmap"},
    "scipy": {"stats", "io"},
}
# Code with one of these names may reach any attribute.
_REFLECTIVE = frozenset("getattr hasattr vars __dict__ attrgetter methodcaller asdict astuple __match_args__".split())
# Methods that no result depends on, and whose library code would only bring refusals.
_IDLE_METHODS = frozenset("__repr__ __str__ __del__ __reduce__ __reduce_ex__ __getstate__ __setstate__".split())
# Those that matter only if the code can make an object. They often draw its random weights.
_CONSTRUCTORS = frozenset("__init__ __new__ __post_init__".split())
_WAYS_TO_A_CLASS = frozenset("type __class__ replace".split())


class _Origin(NamedTuple):
    """The name by which a function reaches a value."""

    code: types.CodeType | None
    name: str

    def refuse(self, problem: str) -> NoReturn:
        place = "" if self.code is None else f"{place_of(self.code, self.name)}: "
        raise TraceError(f"{place}`{self.name}` {problem}")


class _Namespace(NamedTuple):
    """A module's, a class's or an instance's attributes."""

    mapping: Any
    origin: _Origin
    is_class: bool
    watched: set[str]


def _package(module: object) -> str:
    return module.lstrip("_").partition(".")[0] if isinstance(module, str) else ""


def is_pure_library(module: object) -> bool:
    package = _package(module)
    return package in _PURE_PACKAGES and _CHANGING.get(package, set()).isdisjoint(str(module).split("."))


def _is_traced(value: Any) -> bool:
    return any(type(leaf) is Tracer or type(leaf) is Number for leaf in leaves(value))


def _attribute(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name, _MISSING)
    except ValueError:
        # The cell is empty.
        return _MISSING


def _has_leaked(now: Any, before: Any) -> bool:
    return now is not before and _is_traced(now)


def _contents(container: Any) -> list[Any]:
    return [each for pair in container.items() for each in pair] if isinstance(container, dict) else list(container)


class Captures:
    """What a function and its other arguments can reach, as it is now."""

    def __init__(self, function: Any, objects: list[Any]) -> None:
        self._items: list[tuple[Any, str, Any]] = []
        self._attributes: list[tuple[Any, str, Any]] = []
        self._containers: list[tuple[Any, list[Any]]] = []
        self.arrays: list[NDArray[Any]] = []
        # Lists that are only appended to.
        self._logs: list[list[Any]] = []
        self._names: set[str] = set()
        self._namespaces: list[_Namespace] = []
        self._libraries: dict[str, _Origin] = {}
        self._seen: dict[int, Any] = {}
        self._classes: dict[type, _Namespace] = {}
        self._waiting = [(function, _Origin(None, "the function"))] + [
            (each, _Origin(None, "an argument")) for each in objects
        ]
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.pop())
            for namespace in self._namespaces:
                self._watch_names(namespace)
        for package, origin in self._libraries.items():
            for name in _CHANGING.get(package, set()) & self._names:
                self._refuse_changing(origin._replace(name=name))
        self.guards = Guards(_MISSING, self._items, self._attributes, self._containers, self.arrays)
        del self._seen, self._namespaces, self._classes

    def _refuse_changing(self, origin: _Origin) -> NoReturn:
        origin.refuse("may give another answer each time, which lanec can't see; get its result outside, and pass that")

    def _watch_item(self, mapping: Any, name: str, origin: _Origin) -> None:
        value = mapping.get(name, _MISSING)
        self._items.append((mapping, name, value))
        self._waiting.append((value, origin))

    def _watch_attribute(self, owner: Any, name: str, origin: _Origin | None = None) -> None:
        value = _attribute(owner, name)
        self._attributes.append((owner, name, value))
        if origin is not None:
            self._waiting.append((value, origin))

    def _watch_names(self, namespace: _Namespace) -> None:
        mapping, origin, is_class, watched = namespace
        names = set(mapping) if not _REFLECTIVE.isdisjoint(self._names) else self._names
        if names is not self._names and not is_class and "" not in watched:
            # It may also ask for attributes that aren't there yet.
            watched.add("")
            self._containers.append((mapping, _contents(mapping)))
        names = {name for name in names if not name.startswith("__") and (name in mapping or not is_class)}
        if is_class:
            is_method = (types.FunctionType, staticmethod, classmethod)
            names |= {name for name, value in mapping.items() if name.startswith("__") and isinstance(value, is_method)}
        if is_class and _WAYS_TO_A_CLASS.isdisjoint(self._names):
            names -= _CONSTRUCTORS
        for name in names - watched - _IDLE_METHODS:
            watched.add(name)
            self._watch_item(mapping, name, origin)

    def _visit(self, value: Any, origin: _Origin) -> None:
        kind = type(value)
        if issubclass(kind, _VALUES + _DESCRIPTORS) or kind is object or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if len(self._seen) + len(self._items) > _MAX_OBJECTS:
            origin.refuse(f"reaches more than {_MAX_OBJECTS} objects, too many to check on each call; use arrays")
        if kind is Tracer or kind is Number:
            origin.refuse("holds a value from an earlier trace; return that from its function instead")
        elif isinstance(value, np.ndarray):
            if kind not in (np.ndarray, np.memmap) or value.dtype.hasobject:
                origin.refuse(
                    f"holds a {kind.__name__} of {value.dtype}, whose meaning lanec would lose; use plain arrays"
                )
            self.arrays.append(value)
        elif kind is types.FunctionType:
            self._visit_function(value, origin)
        elif isinstance(value, Dispatcher):
            self._waiting.append((value.__wrapped__, origin))  # type: ignore[attr-defined]
        elif isinstance(value, types.ModuleType):
            self._visit_module(value, origin)
        elif isinstance(value, type):
            self._visit_class(value, origin, is_named=True)
        elif kind in _HOLDERS:
            self._waiting += [(getattr(value, name), origin) for name in _HOLDERS[kind]]
        elif kind is types.BuiltinFunctionType and not isinstance(value.__self__, types.ModuleType | types.NoneType):
            self._waiting.append((value.__self__, origin))
        elif isinstance(value, tuple | frozenset | list | set | dict | deque):
            self._visit_container(value, origin)
        else:
            self._visit_object(value, origin)

    def _visit_function(self, function: types.FunctionType, origin: _Origin) -> None:
        module = function.__globals__.get("__name__")
        if is_pure_library(module):
            self._visit_library_function(function, origin)
            return
        if _package(module) in sys.stdlib_module_names | _PURE_PACKAGES:
            self._refuse_changing(origin)
        code, found = function.__code__, references(function.__code__)
        # The methods that `dataclass` writes only compare `__class__`.
        self._names |= found.names - {"__class__"} if code.co_filename == "<string>" else found.names
        self._watch_attribute(function, "__code__")
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self._watch_attribute(function, name, _Origin(code, "a default argument"))
        if function.__dict__:
            self._namespaces.append(_Namespace(function.__dict__, origin, False, set()))
        for name in found.globals | found.stored_globals:
            if name in _CHANGING["builtins"] and name not in function.__globals__:
                self._refuse_changing(_Origin(code, name))
            if name not in found.globals or not self._is_tally(code, name, function.__globals__.get(name)):
                self._watch_item(function.__globals__, name, _Origin(code, name))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            # `super()` uses the cell `__class__`, whose methods are found through the object.
            if name != "__class__" and not self._is_tally(code, name, _attribute(cell, "cell_contents")):
                self._watch_attribute(cell, "cell_contents", _Origin(code, name))
        for name in found.imports:
            # A relative import, or one of a module that isn't loaded yet, can't be followed.
            if name not in sys.modules and not is_pure_library(name):
                _Origin(code, name).refuse("is imported inside the function; import it at the top of the file")
            self._waiting += [(sys.modules.get(each), _Origin(code, name)) for each in (name, _package(name))]

    def _is_tally(self, code: types.CodeType, name: str, value: Any) -> bool:
        is_tally = type(value) in (int, list, dict) and is_only_tallied(code, name)
        if is_tally and type(value) is list:
            self._logs.append(value)
        return is_tally

    def _visit_library_function(self, function: Any, origin: _Origin) -> None:
        if getattr(function, "__name__", None) in _CHANGING.get(_package(getattr(function, "__module__", None)), ()):
            self._refuse_changing(origin)
        self._waiting.append((getattr(function, "__wrapped__", None), origin))

    def _visit_module(self, module: types.ModuleType, origin: _Origin) -> None:
        if is_pure_library(module.__name__):
            self._libraries.setdefault(_package(module.__name__), origin)
        else:
            self._namespaces.append(_Namespace(vars(module), origin, False, set()))

    def _visit_class(self, kind: type, origin: _Origin, is_named: bool) -> None:
        for base in (base for base in kind.__mro__ if not is_pure_library(base.__module__)):
            is_immutable = base.__flags__ & 1 << 8
            if is_immutable or _package(base.__module__) in sys.stdlib_module_names | _PURE_PACKAGES:
                # Only compiled code makes an immutable class, and its objects may hold anything.
                self._refuse_changing(origin)
            if base not in self._classes:
                self._classes[base] = _Namespace(vars(base), origin, True, set())
                self._namespaces.append(self._classes[base])
            for name in _CONSTRUCTORS & set(vars(base)) if is_named else ():
                self._watch_item(vars(base), name, origin)

    def _visit_container(self, container: Any, origin: _Origin) -> None:
        contents = _contents(container)
        if not isinstance(container, tuple | frozenset):
            self._containers.append((container, contents))
        self._waiting += [(each, origin) for each in contents]
        if _package(type(container).__module__) not in sys.stdlib_module_names:
            self._visit_instance(container, origin)

    def _visit_object(self, value: Any, origin: _Origin) -> None:
        module = type(value).__module__
        if (
            callable(value)
            and is_pure_library(getattr(value, "__module__", None) or module)
            and hasattr(value, "__qualname__")
        ):
            self._visit_library_function(value, origin)
        elif isinstance(value, np.ufunc) or _package(module) in ("logging", "typing", "re", "decimal", "operator"):
            return
        elif hasattr(value, "__next__") or not hasattr(value, "__dict__") and not hasattr(value, "__slots__"):
            self._refuse_changing(origin)
        elif is_pure_library(module) and type(value) is not types.SimpleNamespace and hasattr(value, "__dict__"):
            # The library's code may use any of its attributes.
            self._waiting.append((vars(value), origin))
        else:
            self._visit_instance(value, origin)

    def _visit_instance(self, value: Any, origin: _Origin) -> None:
        self._watch_attribute(value, "__class__")
        self._visit_class(type(value), origin, is_named=False)
        if hasattr(value, "__dict__"):
            self._watch_attribute(value, "__dict__")
            self._namespaces.append(_Namespace(vars(value), origin, False, set()))
        for kind in type(value).__mro__:
            for name, member in vars(kind).items():
                if type(member) is types.MemberDescriptorType and not name.startswith("__"):
                    self._watch_attribute(value, name, origin)

    def take_back_traced_values(self) -> bool:
        """Undoes each change that left a tracer outside the function, and says whether there was one."""
        logs = [log for log in self._logs if any(type(leaf) is Tracer for leaf in leaves(log))]
        for log in logs:
            log[:] = [entry for entry in log if not _is_traced(entry)]
        if self.guards.hold():
            return bool(logs)
        items = [entry for entry in self._items if _has_leaked(entry[0].get(entry[1]), entry[2])]
        attributes = [entry for entry in self._attributes if _has_leaked(_attribute(*entry[:2]), entry[2])]
        containers = [entry for entry in self._containers if _is_traced(_contents(entry[0]))]
        for mapping, name, before in items:
            if type(mapping) is dict:
                mapping.pop(name) if before is _MISSING else mapping.update({name: before})
        for owner, name, before in attributes:
            delattr(owner, name) if before is _MISSING else setattr(owner, name, before)
        for container, contents in containers:
            container.clear()
            refill = container.update if isinstance(container, dict | set) else container.extend
            refill(zip(contents[::2], contents[1::2], strict=True) if isinstance(container, dict) else contents)
        return bool(logs or items or attributes or containers)

"""The decorator."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Self, TypeVar, overload

from ._captures import Captures
from ._errors import TraceError, ending_at_users_line
from ._history import History
from ._native import Dispatcher, Graph, Specialisation
from ._plan import Call, Plan, check_leaves, plan
from ._shadow import shadowed
from ._trace import Trace, active

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Made = TypeVar("_Made")

_MAX_SPECIALISATIONS = 32


class Function(Dispatcher, Generic[_P, _R]):
    """A NumPy function that is compiled when it is first called with each kind of arguments. `jit` makes one."""

    __module__ = "lanec"
    __wrapped__: Callable[_P, _R]

    def __init__(self, function: Callable[_P, _R]) -> None:
        if not callable(function):
            raise TypeError(f"lanec.jit takes a function, not a {type(function).__name__}")
        functools.update_wrapper(self, function)
        self._history = History()
        # Shared by all code for which the arguments bring no objects of their own.
        self._captures: Captures | None = None

    if TYPE_CHECKING:

        def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

    def explain(self, *args: _P.args, **kwargs: _P.kwargs) -> str:
        """Says how a call with these arguments is compiled: its loops, temporaries and tiles. Nothing is run."""
        return self._trace(Call(args, kwargs), lambda graph, _: graph.explain())

    def ir(self, *args: _P.args, **kwargs: _P.kwargs) -> str:
        """The LLVM IR for a call with these arguments. Nothing is run."""
        return self._trace(Call(args, kwargs), lambda graph, _: graph.ir())

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., _R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A decorated function is pickled by name, as a plain one is. Its code is compiled again where it arrives."""
        name: str = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (jit, (self.__wrapped__,))

    def __repr__(self) -> str:
        return f"lanec.jit({self.__wrapped__!r})"

    def _captures_for(self, call: Call) -> Captures:
        objects = check_leaves(call)
        if objects:
            return Captures(self.__wrapped__, objects)
        captures = self._captures
        if captures is None or not captures.guards.hold():
            captures = self._captures = Captures(self.__wrapped__, [])
        return captures

    def _trace(self, call: Call, make: Callable[[Graph, Plan], _Made]) -> _Made:
        if active.trace is not None:
            raise TraceError("explain and ir can't be called from a function that is being traced")
        captures = self._captures_for(call)
        *wider, narrowest = self._history.freedoms(call)
        for freedom in wider:
            with Trace() as trace:
                try:
                    made = plan(trace, self.__wrapped__, call, freedom, captures)
                except Exception:
                    # The function needs to know a size. If the fault is its own, the last trace meets it again.
                    made = None
                # What it changed in the code around it, a second trace would change again.
                if made is not None and not (trace.has_pinned_int and captures.guards.hold()):
                    return make(trace.graph, made)
        with Trace() as trace:
            try:
                made = plan(trace, self.__wrapped__, call, narrowest, captures)
            except TraceError as error:
                raise ending_at_users_line(error) from None
            return make(trace.graph, made)

    def _trace_and_call(self, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> Any:
        """The native half calls this when it has no code for the arguments."""
        kwargs = kwargs or {}
        if active.trace is not None:
            return shadowed(self.__wrapped__, {})(*args, **kwargs)
        call = Call(args, kwargs)
        specialisation = self._trace(call, Specialisation)
        # A function that changes what it reads is traced for each call, which must then run it exactly once.
        if specialisation.guards.hold():
            self._history.add(call)
            kept = [each for each in self._specialisations if each.guards.hold()]
            kept.sort(key=lambda each: each.last_use, reverse=True)
            self._specialisations[:] = [specialisation, *kept][:_MAX_SPECIALISATIONS]
        return self._call_with(specialisation, args, kwargs)

    def _call_in_numpy(self, args: tuple[Any, ...], kwargs: dict[str, Any] | None, note: str | None) -> Any:
        """The native half calls this for what only NumPy can answer: a failure, or a write into shared memory."""
        function: Callable[..., Any] = self.__wrapped__
        try:
            return function(*args, **(kwargs or {}))
        except Exception as error:
            if note is not None:
                error.add_note(f"lanec: {note}")
            raise


def jit(function: Callable[_P, _R]) -> Function[_P, _R]:
    """Compiles a NumPy function, for each set of types and shapes that it is called with.

    The function stays plain NumPy, and its results have NumPy's shapes and types, and its values to within rounding.
    Arrays and numbers go in and out, alone or in tuples, lists and dicts. A change to a global or a captured value is
    seen. What can't be compiled, such as an `if` on array data, raises `TraceError` and says what to write instead.
    """
    return Function(function)

"""The Python code that runs before a compiled call: its arithmetic on Python's numbers, and the checks on that."""

from collections.abc import Callable
from typing import Any


class Prologue:
    """Straight-line code that returns its results, or None if the call would take another path than the trace did.

    Only names that are made here reach its text. The user's values and functions are bound to such names.
    """

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._names: dict[str, str] = {}
        self._checks: set[str] = set()
        self._bound: dict[str, Any] = {}
        self._results: dict[str, int] = {}

    def bind(self, value: object) -> str:
        """How the code refers to this object."""
        if type(value) is int and abs(value) < 1 << 64:
            return f"({value})"
        name = f"bound{id(value)}"
        self._bound[name] = value
        return name

    def compute(self, expression: str) -> str:
        """The name of the expression's value."""
        if expression not in self._names:
            self._names[expression] = f"value{len(self._names)}"
            self._lines.append(f"{self._names[expression]} = {expression}")
        return self._names[expression]

    def check(self, condition: str) -> None:
        if condition not in self._checks:
            self._checks.add(condition)
            self._lines.append(f"if not ({condition}): return None")

    def result(self, name: str) -> int:
        """The place of this value among the results."""
        return self._results.setdefault(name, len(self._results))

    def function(self, parameters: list[str]) -> Callable[..., Any] | None:
        """None if the call needs nothing from it."""
        if not self._results and not self._checks:
            return None
        body = [*self._lines, f"return ({''.join(name + ', ' for name in self._results)})"]
        namespace = dict(self._bound)
        exec(f"def prologue({', '.join(parameters)}):" + "".join("\n " + line for line in body), namespace)
        function: Callable[..., Any] = namespace.pop("prologue")
        return function

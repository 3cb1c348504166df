"""A value from outside the function is never stale."""

import dataclasses
import functools
import random
import time
import types

import lanec
import numpy as np
import pytest
from support import Watched, assert_same

X = np.arange(3.0)
SCALE = 2.0


def helper(x, offset=1):
    return x * SCALE + offset


def stays_right(function, *changes):
    """Each change must show in the next call, and cost one trace."""
    compiled, before = Watched(function), None
    for count, change in enumerate([lambda: None, *changes], 1):
        change()
        want = function(X)
        assert before is None or not np.array_equal(before, want)
        for _ in range(2):
            assert_same(compiled(X), want)
        assert compiled.traces == count
        before = want


def test_globals_and_the_functions_that_use_them(monkeypatch):
    stays_right(
        lambda x: helper(x) + abs(-1),
        lambda: monkeypatch.setitem(globals(), "SCALE", 3.0),
        lambda: monkeypatch.setattr(helper, "__defaults__", (5,)),
        lambda: monkeypatch.setattr(helper, "__code__", (lambda x, offset: x - offset).__code__),
        lambda: monkeypatch.setitem(globals(), "helper", lanec.jit(lambda x: x * SCALE)),
        lambda: monkeypatch.setitem(globals(), "SCALE", 4.0),
        lambda: monkeypatch.setitem(globals(), "abs", lambda number: 9),
    )


@pytest.mark.parametrize("size", [3, 30_000])
def test_captured_arrays(size):
    table = np.arange(3.0 * size).reshape(size, 3)

    def rebind():
        nonlocal table
        table = table[::-2] + 1

    stays_right(lambda x: table * x + table.sum(), lambda: table.__setitem__((-1, 1), -7), rebind)


def test_containers():
    options = {"weights": [1.0, 2.0], "nested": ({"a": np.ones(3)},)}
    stays_right(
        lambda x: x * sum(options["weights"]) + options["nested"][0]["a"] + options.get("extra", 0),
        lambda: options["weights"].append(4.0),
        lambda: options["weights"].__setitem__(0, 0.5),
        lambda: options["nested"][0]["a"].fill(3),
        lambda: options.update(extra=1),
    )


def test_attributes_of_objects_classes_and_modules():
    @dataclasses.dataclass(slots=True)
    class Slotted:
        rate: float

    class Model:
        bias = 1

        def __init__(self):
            self.inner, self.unrelated = Slotted(0.5), random.Random()

        @property
        def gain(self):
            return self.inner.rate * settings.factor

        def __call__(self, x):
            return x * self.gain + self.bias

    settings = types.ModuleType("settings")
    settings.factor, model = 2, Model()
    stays_right(
        functools.partial(lambda model, x: model(x), model),
        lambda: setattr(model.inner, "rate", 4.0),
        lambda: setattr(settings, "factor", 3),
        lambda: setattr(Model, "bias", 2),
        lambda: setattr(model, "bias", 7),
    )
    space = types.SimpleNamespace()
    stays_right(lambda x: x + getattr(space, "late", 0), lambda: setattr(space, "late", 1))


def test_methods_see_their_own_object():
    class Layer:
        def __init__(self, weight):
            self.weight = np.full(3, weight)

        @lanec.jit
        def forward(self, x):
            return self.weight * x

    first, second = Layer(1.0), Layer(2.0)
    assert [first.forward(X)[1], second.forward(X)[1]] == [1, 2]
    first.weight += 4
    assert first.forward(X)[1] == 5


def test_a_function_that_changes_what_it_reads_runs_each_time():
    state = {"step": 0}

    @lanec.jit
    def advance(x):
        state["step"] += 1
        return x[1] * state["step"]

    assert [advance(np.arange(size + 2.0)) for size in range(5)] == [1, 2, 3, 4, 5]


def test_counting_traces_causes_none():
    log, count = [], 0

    @lanec.jit
    def function(x):
        nonlocal count
        count += 1
        log.append(x.shape)
        return -x

    for _ in range(3):
        function(X)
    assert (log, count) == ([(3,)], 1)


def test_what_changes_out_of_sight_is_refused_at_its_line():
    generator, ticks, rand = np.random.default_rng(), iter(range(9)), np.random.rand
    functions = [
        lambda x: x + np.random.rand(),
        lambda x: x + generator.random(),
        lambda x: x + rand(),
        lambda x: x + random.random(),
        lambda x: x + time.time(),
        lambda x: x + next(ticks),
        lambda x: x + np.load("weights.npy"),
    ]
    for function in functions:
        with pytest.raises(lanec.TraceError, match=rf"test_captures.py:{function.__code__.co_firstlineno}: .*outside"):
            lanec.jit(function)(X)


def test_a_traced_value_cant_be_stored_outside():
    holder, log, table = types.SimpleNamespace(last=1), [], np.zeros(3)

    def store(x):
        holder.last = x + 1

    def write(x):
        table[:] = x

    for function in (store, write, lambda x: log.append(x), lambda x: np.add(x, 1, out=table)):
        with pytest.raises(lanec.TraceError):
            lanec.jit(function)(X)
    assert (holder.last, log, table.tolist()) == (1, [], [0, 0, 0])
    with pytest.raises(lanec.TraceError, match="changes a list or a dict"):
        lanec.jit(lambda state: state.update(x=state["x"] + 1))({"x": X})

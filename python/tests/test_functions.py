"""Every covered function against NumPy, over types, shapes and layouts."""

import re
from pathlib import Path

import numpy as np
import pytest
from cases import CASES, pair
from hypothesis import given
from lanec._dispatch import RULES
from support import ALL, check, draws

UFUNCS = [each for each in RULES if isinstance(each, np.ufunc) and each.signature is None]


def name_of(function):
    return ("linalg." if "linalg" in (getattr(function, "__module__", None) or "") else "") + function.__name__


def test_every_rule_has_a_case_and_a_place_in_the_manual():
    assert {name_of(each) for each in RULES if each not in CASES and each not in UFUNCS} == set()
    manual = set(re.findall(r"\w+", (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")))
    assert {each.__name__ for each in RULES} - manual == set()


@pytest.mark.parametrize("function", CASES, ids=name_of)
@given(draws)
def test_function(function, d):
    draw, tolerance = CASES[function]
    check(*draw(d, function), **tolerance)


@pytest.mark.parametrize("ufunc", UFUNCS, ids=name_of)
@given(draws)
def test_ufunc(ufunc, d):
    # NumPy leaves an integer's reciprocal of zero to the machine.
    operands = pair(d, ["f4", "f8"] if ufunc is np.reciprocal else ALL, extremes=True)[: ufunc.nin]
    if ufunc.nin == 2 and d.int(0, 1):
        number = d.one_of([0, 1, -1, 2, 3, 300, 0.5, -2.5, True, np.float32(2), np.int8(-3)])
        place = d.int(0, 1)
        if d.int(0, 1):
            return check(lambda x: ufunc(x, number) if place else ufunc(number, x), operands[0], slack=2)
        operands[place] = number
    check(lambda *operands: ufunc(*operands), *operands, slack=2)


@given(draws)
def test_ufunc_methods_and_options(d):
    def function(x, y):
        total = np.ones_like(x + y)
        np.multiply(x, y, out=total, where=x > 0)
        wide = np.add(x, y, dtype=np.float64)
        return total, wide, np.maximum.accumulate(x), np.add.reduce(x), np.multiply.outer(x, y)

    shape = d.shape(1, 2, least=1)
    check(function, d.array(shape), d.array(d.broadcasting_to(shape)))


@pytest.mark.parametrize("symbol", "+ - * / // % ** & | ^ << >> @ < <= == != >= >".split())
@given(draws)
def test_operator(symbol, d):
    x, y = pair(d)
    for expression in (f"x {symbol} y", f"2 {symbol} x", f"x {symbol} 2"):
        check(eval(f"lambda x, y: {expression}"), x, y, slack=2)
    if symbol not in "< <= == != >= >".split():
        names = {}
        exec(f"def update(x, y):\n x {symbol}= y\n return x", names)
        check(names["update"], x, x if symbol == "@" else y, slack=2, may_leave=symbol == "**")


def index_for(d, shape, is_advanced):
    def bound(size):
        return d.one_of([None, None, d.int(-size - 1, size + 1)])

    def item(size):
        options = [slice(None), slice(bound(size), bound(size), d.one_of([None, 2, -1, -3])), d.int(-size, size)]
        arrays = [d.rng.integers(-size, max(size, 1), d.one_of([(2,), (3, 1), ()])), d.rng.random(size) < 0.5]
        return d.one_of(options + arrays * is_advanced)

    key = [item(size) for size in shape]
    if d.int(0, 1):
        start = d.int(0, len(key))
        key[start : start + d.int(0, 2)] = [...]
    for _ in range(d.int(0, 2)):
        key.insert(d.int(0, len(key)), None)
    return tuple(key)


@pytest.mark.parametrize("is_advanced", [False, True])
@pytest.mark.parametrize("round_", range(6))
@given(draws)
def test_reading_and_writing_through_indices(is_advanced, round_, d):
    d.rng = d.rng.spawn(6)[round_]
    x = d.array(d.shape(0, 4))
    key = index_for(d, x.values.shape, is_advanced)
    check(lambda x: x[key], x)

    def traced_key(x, *indices):
        given = iter(indices)
        return x[tuple(next(given) if is_traced else item for item, is_traced in zip(key, are_traced, strict=True))]

    are_traced = [getattr(item, "dtype", None) == np.int64 for item in key]
    check(traced_key, x, *(item for item, is_traced in zip(key, are_traced, strict=True) if is_traced))

    def write(x, y):
        x[key] = y
        x[key] += x[key]

    try:
        shape = x.values[key].shape
    except IndexError:
        return
    check(write, x, d.array(d.broadcasting_to(shape), [x.values.dtype]))

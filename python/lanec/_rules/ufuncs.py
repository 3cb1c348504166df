"""The ufuncs. NumPy itself says which types each takes and gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .._dispatch import RULES, UFUNC_METHODS, Rule
from .._number import Number
from .._trace import BOOL, current, dtype_number, refuse
from .._tracer import cast, is_weak, lift, node_as, traced

_UNARY = {
    np.negative: "Negate",
    np.absolute: "Abs",
    np.fabs: "Abs",
    np.sign: "Sign",
    np.invert: "Not",
    np.isnan: "IsNan",
    np.isinf: "IsInfinite",
    np.isfinite: "IsFinite",
    np.arcsin: "Asin",
    np.arccos: "Acos",
    np.arctan: "Atan",
} | {
    getattr(np, name): name.capitalize()
    for name in "floor ceil trunc rint sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh".split()
}
_BINARY = {
    np.add: "Add",
    np.subtract: "Subtract",
    np.multiply: "Multiply",
    np.true_divide: "Divide",
    np.floor_divide: "FloorDivide",
    np.remainder: "Modulo",
    np.fmod: "Remainder",
    np.float_power: "Power",
    np.minimum: "Minimum",
    np.maximum: "Maximum",
    np.fmin: "MinNumber",
    np.fmax: "MaxNumber",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.bitwise_xor: "Xor",
    np.left_shift: "ShiftLeft",
    np.right_shift: "ShiftRight",
    np.copysign: "CopySign",
    np.arctan2: "Atan2",
    np.hypot: "Hypot",
}
_COMPARISONS: dict[np.ufunc, str] = {
    np.equal: "Equal",
    np.not_equal: "NotEqual",
    np.less: "Less",
    np.less_equal: "LessEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterEqual",
}
_LOGICAL = {np.logical_and: "And", np.logical_or: "Or", np.logical_xor: "Xor"}


def _kind(value: Any) -> Any:
    """An operand, as `resolve_dtypes` wants to hear of it."""
    if not is_weak(value):
        return value.dtype
    kind = type(value.value if type(value) is Number else value)
    return BOOL if kind is bool else kind


@lru_cache(maxsize=4096, typed=True)
def _resolve(ufunc: Any, dtype: Any, casting: str, *kinds: Any) -> Any:
    options = {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,) * ufunc.nout}
    dtypes = ufunc.resolve_dtypes(kinds + (None,) * ufunc.nout, casting=casting, **options)
    for each in dtypes:
        dtype_number(each)
    return dtypes


def loop_types(ufunc: np.ufunc, operands: list[Any], dtype: Any = None, casting: str = "same_kind") -> Any:
    """The types that NumPy would convert the operands to, and then those of the results."""
    return _resolve(ufunc, None if dtype is None else np.dtype(dtype), casting, *map(_kind, operands))


def _register(ufunc: np.ufunc, compute: Callable[..., Any]) -> None:
    """`compute` gets the operands, and then the types of NumPy's loop."""

    def trace(
        *inputs: Any, dtype: Any = None, casting: str = "same_kind", where: Any = True, subok: bool = True
    ) -> Any:
        if where is not True:
            refuse(f"{ufunc.__name__} leaves its result undefined outside where=; give out= too, or write np.where")
        operands = [each if is_weak(each) else lift(each) for each in inputs]
        return compute(*operands, loop_types(ufunc, operands, dtype, casting))

    RULES[ufunc] = Rule(trace)


def _unary(name: str, x: Any, dtypes: Any) -> Any:
    return traced(current().graph.unary(name, node_as(x, dtypes[0])), dtypes[1])


def _binary(name: str, x: Any, y: Any, dtypes: Any) -> Any:
    return traced(current().graph.binary(name, node_as(x, dtypes[0]), node_as(y, dtypes[1])), dtypes[2])


def _power(x: Any, y: Any, dtypes: Any) -> Any:
    if type(y) is float and y == 0.5:
        return _unary("Sqrt", x, (dtypes[0], dtypes[2]))
    return _binary("Power", x, y, dtypes)


def _is_int(value: Any) -> bool:
    return _kind(value) is int


def _compare(ufunc: np.ufunc, x: Any, y: Any) -> Any:
    """Integers compare by value, whatever their types."""
    x, y = (each if is_weak(each) else lift(each) for each in (x, y))
    name = _COMPARISONS[ufunc]
    for array, number, sides in ((x, y, (0, 1)), (y, x, (1, 0))):
        if _is_int(number) and not is_weak(array) and array.dtype.kind in "iu":
            bounds = np.iinfo(array.dtype)
            if bounds.min <= number and number <= bounds.max:
                return _binary(name, x, y, (array.dtype, array.dtype, BOOL))
            return np.full_like(array, ufunc(*(sides if number > bounds.max else sides[::-1])), BOOL)
    if is_weak(x) and is_weak(y):
        x, y = lift(x), lift(y)
    dtypes = loop_types(ufunc, [x, y])
    if dtypes[0] == dtypes[1]:
        return _binary(name, x, y, dtypes)
    signed, if_negative = (x, ufunc(0, 1)) if dtypes[0].kind == "i" else (y, ufunc(1, 0))
    return np.where(signed < 0, if_negative, _binary(name, x, y, (np.dtype(np.uint64), np.dtype(np.uint64), BOOL)))


def _composed(ufunc: np.ufunc, function: Callable[..., Any]) -> None:
    """`function` gets arrays of the loop's types."""
    _register(ufunc, lambda *operands: function(*map(cast, operands[:-1], operands[-1])))


def _reciprocal(x: Any) -> Any:
    return _binary("Divide", 1, x, (x.dtype,) * 3)


def _is_huge(x: Any) -> Any:
    """Whether adding one to its square changes nothing."""
    return x > 2 / math.sqrt(np.finfo(x.dtype).eps)


def _arcsinh(x: Any) -> Any:
    size = abs(x)
    is_huge = _is_huge(size)
    argument = np.where(is_huge, size - 1, size + size * size / (1 + np.sqrt(1 + size * size)))
    return np.copysign(np.log1p(argument) + np.where(is_huge, x.dtype.type(math.log(2)), 0), x)


def _arccosh(x: Any) -> Any:
    is_huge, above_one = _is_huge(x), x - 1
    argument = np.where(is_huge, above_one, above_one + np.sqrt(above_one * (x + 1)))
    return np.where(x < 1, np.nan, np.log1p(argument) + np.where(is_huge, x.dtype.type(math.log(2)), 0))


def _arctanh(x: Any) -> Any:
    size = abs(x)
    return np.copysign(0.5 * np.log1p(2 * size / (1 - size)), x)


def _log_of_sum(x: Any, y: Any, exp: np.ufunc, per_unit: float) -> Any:
    # Equal infinities have no difference.
    distance = np.where(x == y, 0, abs(x - y))
    return np.maximum(x, y) + np.log1p(exp(-distance)) * per_unit


def _modf(x: Any) -> Any:
    whole = np.trunc(x)
    return np.copysign(np.where(np.isinf(x), 0, x - whole), x), whole


def _outer(ufunc: np.ufunc, x: Any, y: Any, **options: Any) -> Any:
    x, y = lift(x), lift(y)
    return ufunc(x[(..., *[None] * y.ndim)], y, **options)


def _logical(name: str, x: Any, y: Any) -> Any:
    return _binary(name, x, y, (BOOL,) * 3)


for _ufunc, _name in _UNARY.items():
    _register(_ufunc, partial(_unary, _name))
for _ufunc, _name in _BINARY.items():
    _register(_ufunc, partial(_binary, _name))
for _ufunc in _COMPARISONS:
    RULES[_ufunc] = Rule(partial(_compare, _ufunc))
for _ufunc, _name in _LOGICAL.items():
    RULES[_ufunc] = Rule(partial(_logical, _name))
RULES[np.logical_not] = Rule(lambda x: _unary("Not", x, (BOOL, BOOL)))
RULES[np.signbit] = Rule(lambda x: _unary("SignBit", x, (lift(x).dtype, BOOL)))
UFUNC_METHODS["outer"] = _outer

_register(np.power, _power)
_register(np.square, lambda x, dtypes: _binary("Multiply", x, x, (dtypes[0],) * 3))
_composed(np.positive, lambda x: x)
_composed(np.conjugate, lambda x: x)
_composed(np.reciprocal, _reciprocal)
_composed(np.arcsinh, _arcsinh)
_composed(np.arccosh, _arccosh)
_composed(np.arctanh, _arctanh)
_composed(np.logaddexp, lambda x, y: _log_of_sum(x, y, np.exp, 1.0))
_composed(np.logaddexp2, lambda x, y: _log_of_sum(x, y, np.exp2, math.log2(math.e)))
_composed(np.heaviside, lambda x, at_zero: np.where(x == 0, at_zero, np.maximum(np.sign(x), 0)))
_composed(np.divmod, lambda x, y: (x // y, x % y))
_composed(np.modf, _modf)
for _ufunc in (np.deg2rad, np.radians):
    _composed(_ufunc, lambda x: x * (math.pi / 180))
for _ufunc in (np.rad2deg, np.degrees):
    _composed(_ufunc, lambda x: x * (180 / math.pi))

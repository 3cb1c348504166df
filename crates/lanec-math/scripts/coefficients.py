#!/usr/bin/env python3
"""Derives the polynomials and constants of lanec's math functions, and prints `src/coefficients.rs`.

Needs mpmath. Each fit minimises the greatest relative error of the function's result, by least squares whose weights
move towards the worst points (Lawson's method). Coefficients are rounded one at a time, the lowest first, and the
higher ones are fitted again to make up for each rounding.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import mpmath  # type: ignore[import-untyped,import-not-found,unused-ignore]

mp = mpmath.mp
mp.prec = 400

Real = Any
Curve = Callable[[Real], Real]
FLOAT, DOUBLE = 24, 53
REWEIGHTINGS = 12
SETTLING_STEPS = 4
POINTS_PER_TERM = 8


@dataclass(frozen=True)
class Fit:
    """`exact(x)` is close to `lead(x) + factor(x) * P(z) / (1 + z Q(z))`, where `z` is `variable(x)`."""

    name: str
    formula: str
    # Those of P, for float and for double.
    terms: tuple[int, int]
    low: Real
    high: Real | tuple[Real, Real]
    exact: Curve
    lead: Curve
    factor: Curve
    variable: Curve = lambda x: x
    # The error in `exact` that changes the result by its own size, at a precision. By default, `exact` itself.
    scale: Callable[[Real, int], Real] | None = None
    # Those of Q.
    divisor_terms: tuple[int, int] = (0, 0)
    # Whether the form is `(lead + factor P) / (1 + z Q)` instead.
    divides_lead: bool = False


@dataclass(frozen=True)
class Point:
    """The fit should make `(extra + P) / (1 + z Q)` equal to `wanted`."""

    z: Real
    extra: Real
    wanted: Real
    weight: Real


@dataclass(frozen=True)
class Quotient:
    above: list[Real]
    below: list[Real]

    def divisor(self, point: Point) -> Real:
        return mp.polyval([*reversed(self.below), 1], point.z)

    def error(self, point: Point) -> Real:
        found = (point.extra + mp.polyval(self.above[::-1], point.z)) / self.divisor(point)
        return abs(point.weight * (found - point.wanted))


def rounded(value: Real, bits: int, rounding: str = "n") -> Real:
    return mp.fadd(value, 0, prec=bits, rounding=rounding)


def nodes(low: Real, high: Real, count: int) -> list[Real]:
    """Chebyshev's nodes, which crowd at the ends as the error's extremes do."""
    return [(low + high) / 2 + (high - low) / 2 * mp.cospi(mp.mpf(2 * k + 1) / (2 * count)) for k in range(count)]


class Equations:
    """The normal equations of a weighted fit, which is linear once both sides are multiplied by the divisor."""

    def __init__(self, points: list[Point], weights: list[Real], above: int, below: int) -> None:
        powers = [weights]
        for _ in range(max(above - 1, below)):
            powers.append([entry * point.z for entry, point in zip(powers[-1], points, strict=True)])
        columns = powers[:above] + [
            [-entry * point.wanted for entry, point in zip(power, points, strict=True)]
            for power in powers[1 : below + 1]
        ]
        side = [weight * (point.wanted - point.extra) for weight, point in zip(weights, points, strict=True)]
        self.products = [[mp.fdot(row, column) for column in columns] for row in columns]
        self.sides = [mp.fdot(row, side) for row in columns]

    def solve(self, fixed: dict[int, Real]) -> list[Real]:
        """The best coefficients of P and then Q, given some of them."""
        free = [index for index in range(len(self.sides)) if index not in fixed]
        matrix = mp.matrix([[self.products[row][column] for column in free] for row in free])
        sides = [self.sides[row] - mp.fdot((self.products[row][k], value) for k, value in fixed.items()) for row in free]
        found = fixed | dict(zip(free, mp.lu_solve(matrix, sides), strict=True))
        return [found[index] for index in range(len(self.sides))]


def points_of(fit: Fit, bits: int, count: int) -> Iterator[Point]:
    high = fit.high[bits == DOUBLE] if isinstance(fit.high, tuple) else fit.high
    for x in nodes(mp.mpf(fit.low), mp.mpf(high), count):
        exact, factor = fit.exact(x), fit.factor(x)
        lead = fit.lead(x) / factor
        weight = factor / (fit.scale(x, bits) if fit.scale else exact)
        extra = lead if fit.divides_lead else 0
        yield Point(fit.variable(x), extra, exact / factor - lead + extra, weight)


def fitted(fit: Fit, bits: int) -> tuple[Quotient, float]:
    """The coefficients, and their greatest relative error in units of 2^-bits."""
    above, below = fit.terms[bits == DOUBLE], fit.divisor_terms[bits == DOUBLE]
    points = list(points_of(fit, bits, POINTS_PER_TERM * (above + below)))
    emphases = [mp.one] * len(points)
    quotient = Quotient([], [])
    attempts = []
    for step in range(REWEIGHTINGS):
        weights = [mp.sqrt(e) * p.weight / quotient.divisor(p) for e, p in zip(emphases, points, strict=True)]
        equations = Equations(points, weights, above, below)
        found = equations.solve({})
        quotient = Quotient(found[:above], found[above:])
        errors = [quotient.error(point) for point in points]
        attempts.append((max(errors), equations))
        # The first errors say more about the divisor that the weights lacked than about the points.
        if step >= SETTLING_STEPS or not below:
            emphases = [emphasis * error for emphasis, error in zip(emphases, errors, strict=True)]
            total = mp.fsum(emphases)
            emphases = [emphasis / total + mp.mpf(0.01) / len(points) for emphasis in emphases]
    # With a divisor, the steps need not converge.
    _, equations = min(attempts, key=lambda attempt: attempt[0])
    fixed: dict[int, Real] = {}
    for index in sorted(range(above + below), key=lambda index: index if index < above else index - above + 0.5):
        fixed[index] = rounded(equations.solve(fixed)[index], bits)
    found = [fixed[index] for index in range(above + below)]
    quotient = Quotient(found[:above], found[above:])
    return quotient, float(max(map(quotient.error, points)) * 2**bits)


def zero(_: Real) -> Real:
    return mp.zero


def one(_: Real) -> Real:
    return mp.one


def same(x: Real) -> Real:
    return x


def square(x: Real) -> Real:
    return x**2


def cube(x: Real) -> Real:
    return x**3


# A reduction rounds a product with an inexact constant, so its remainder can pass the ideal bound a little.
SLACK = mp.mpf(1.0001)
HALF_LN_2 = mp.ln2 / 2 * SLACK
HALF_LOG10_2 = mp.log10(2) / 2 * SLACK
QUARTER_PI = mp.pi / 4 * 1.004
ROOT_2 = mp.sqrt(2) * (1 + mp.mpf(2) ** -20)
# The greatest s = (m - 1) / (m + 1) for a significand m within a factor of the root of 2 from 1.
LOG_RATIO = (ROOT_2 - 1) / (ROOT_2 + 1)
TWO_LOG2_E = 2 / mp.ln2
# Past where erf rounds to 1, and where erfc rounds to 0.
ERF_END = (4.125, 5.9375)
ERFC_END = (10.125, 27.25)


def erfc_argument(t: Real) -> Real:
    return 4 / (1 - t) - 2


def half_erf(x: Real) -> Real:
    """The t for which erf x = 2t / (1 + t^2)."""
    return mp.erf(x) / (1 + mp.sqrt(mp.erfc(x) * (1 + mp.erf(x))))


def half_erf_scale(x: Real, bits: int) -> Real:
    """Near 1, an error in t reaches erf only by its square."""
    t = half_erf(x)
    return 2 * t / ((1 - t**2) / (1 + t**2) + mp.ldexp(1, -bits // 2))


# fmt: off
FITS = [
    Fit("EXP", "e^r = 1 + r + r^2 P(r)", (5, 10), -HALF_LN_2, HALF_LN_2, mp.exp, lambda r: 1 + r, square),
    Fit("EXP2", "2^r = 1 + r P(r)", (6, 11), -SLACK / 2, SLACK / 2, lambda r: 2**r, one, same),
    Fit("EXP10", "10^r = 1 + r P(r)", (6, 11), -HALF_LOG10_2, HALF_LOG10_2, lambda r: 10**r, one, same),
    Fit("EXPM1", "e^r - 1 = r + r^2 P(r)", (5, 10), -HALF_LN_2, HALF_LN_2, mp.expm1, same, square),
    Fit("SINH", "sinh r = r + r^3 P(r^2)", (3, 5), 0, HALF_LN_2, mp.sinh, same, cube, square),
    Fit("COSH", "cosh r = 1 + r^2 P(r^2)", (3, 5), 0, HALF_LN_2, mp.cosh, one, square, square),
    Fit("LOG", "ln(1 + f) = f + f^2 P(f)", (8, 0), 1 / ROOT_2 - 1, ROOT_2 - 1, mp.log1p, same, square),
    Fit("LOG_OF_RATIO", "ln((1 + s) / (1 - s)) = 2s + s^3 P(s^2)", (0, 7), 0, LOG_RATIO,
        lambda s: 2 * mp.atanh(s), lambda s: 2 * s, cube, square),
    Fit("POW_LOG", "log2((1 + s) / (1 - s)) = (2s + 2s^3 / 3) / ln 2 + s^5 P(s^2)", (3, 7), 0, LOG_RATIO,
        lambda s: TWO_LOG2_E * mp.atanh(s), lambda s: TWO_LOG2_E * (s + s**3 / 3), lambda s: s**5, square),
    Fit("SIN", "sin r = r + r^3 P(r^2)", (3, 6), 0, QUARTER_PI, mp.sin, same, cube, square),
    Fit("COS", "cos r = 1 + r^2 P(r^2)", (3, 6), 0, QUARTER_PI, mp.cos, one, square, square),
    Fit("TAN", "tan r = (r + r^3 P(r^2)) / (1 + r^2 Q(r^2))", (1, 3), 0, QUARTER_PI, mp.tan, same, cube, square,
        divisor_terms=(2, 4), divides_lead=True),
    Fit("ASIN", "asin s = s + s^3 P(s^2), up to 1 / 2", (5, 12), 0, 0.5, mp.asin, same, cube, square),
    Fit("ATAN", "atan q = q + q^3 P(q^2), up to 1", (8, 20), 0, 1, mp.atan, same, cube, square),
    Fit("NARROW_ATAN", "atan q = q + q^3 P(q^2), up to 1 / 2", (0, 12), 0, 0.5, mp.atan, same, cube, square),
    Fit("HALF_ERF", "erf x = v / (1 + v^2 / 4), for v = x + x P(x^2) / (1 + x^2 Q(x^2))", (5, 12), 0, ERF_END,
        lambda x: 2 * half_erf(x), same, same, square, scale=half_erf_scale, divisor_terms=(4, 11)),
    Fit("ERFC", "erfc a = e^(P(t) - a^2) / (a + 2), for t = (a - 2) / (a + 2)", (11, 26), -1,
        tuple(1 - 4 / mp.mpf(end + 2) for end in ERFC_END),
        lambda t: mp.ln((erfc_argument(t) + 2) * mp.erfc(erfc_argument(t))) + erfc_argument(t) ** 2, zero, one,
        scale=lambda _t, _bits: mp.one),
]
# fmt: on


def parts(value: Real, widths: list[int]) -> list[Real]:
    """Numbers of these widths that sum to the value. All are positive, so that zero times them keeps its sign."""
    found: list[Real] = []
    for index, width in enumerate(widths):
        found.append(rounded(value - mp.fsum(found), width, "n" if index == len(widths) - 1 else "d"))
    return found


def literals(values: list[Real], bits: int) -> str:
    def shortest(value: Real) -> str:
        if bits == DOUBLE:
            return repr(float(value))
        texts = (repr(float(f"{float(value):.{digits}e}")) for digits in range(9))
        return next(text for text in texts if rounded(mp.mpf(text), bits) == value)

    return ", ".join(map(shortest, values))


def indented(text: str, depth: int) -> str:
    return textwrap.fill(text, 119, initial_indent=" " * depth, subsequent_indent=" " * depth, break_on_hyphens=False)


def table(name: str, comment: str, floats: list[Real], doubles: list[Real]) -> str:
    def field(label: str, values: list[Real], bits: int) -> str:
        line = f"    {label}: &[{literals(values, bits)}],"
        return line if len(line) <= 120 else f"    {label}: &[\n{indented(literals(values, bits), 8)},\n    ],"

    fields = f"{field('float', floats, FLOAT)}\n{field('double', doubles, DOUBLE)}"
    return f"/// {comment}\npub const {name}: Numbers = Numbers {{\n{fields}\n}};\n"


def split(name: str, comment: str, value: Real, widths: Callable[[int], list[int]]) -> str:
    return table(name, comment, parts(value, widths(FLOAT)), parts(value, widths(DOUBLE)))


def tables_of(fit: Fit) -> Iterator[str]:
    formats = zip((FLOAT, DOUBLE), fit.terms, strict=True)
    found = [fitted(fit, bits) if terms else (Quotient([], []), None) for bits, terms in formats]
    floats, doubles = (quotient for quotient, _ in found)
    comment = f"`{fit.formula}`, within {' and '.join(f'{miss:.2g}' for _, miss in found if miss is not None)}."
    yield table(fit.name, comment, floats.above, doubles.above)
    if doubles.below:
        yield table(f"{fit.name}_DIVISOR", "Its `Q`.", floats.below, doubles.below)


def items() -> Iterator[str]:
    for fit in FITS:
        yield from tables_of(fit)
    yield table("ERF_END", "Where the fit of `erf` ends.", [mp.mpf(ERF_END[0])], [mp.mpf(ERF_END[1])])
    yield table("ERFC_END", "Where the fit of `erfc` ends.", [mp.mpf(ERFC_END[0])], [mp.mpf(ERFC_END[1])])
    yield split("LN_2_PARTS", "An exponent times the first is exact.", mp.ln2, lambda bits: [bits - 11, bits])
    yield split("LOG10_2_PARTS", "`log10 2`.", mp.log10(2), lambda bits: [bits] * 2)
    yield split("PI_PARTS", "`pi`.", mp.pi, lambda bits: [bits] * 3)
    yield split("POW_LOG_LINEAR_PARTS", "`2 / ln 2`.", TWO_LOG2_E, lambda bits: [bits] * 2)
    yield split("POW_LOG_CUBIC_PARTS", "`2 / (3 ln 2)`.", TWO_LOG2_E / 3, lambda bits: [bits] * 2)

    with mp.workprec(1400):
        digits = [int(mp.ldexp(1 / (2 * mp.pi), 48 * place)) % 2**48 for place in range(26)]
    listed = indented(", ".join(f"0x{digit:012x}" for digit in digits), 4)
    comment = "`1 / (2 pi)` in base 2^48, from the digit before the point."
    yield f"/// {comment}\npub const TURNS_PER_RADIAN: &[u64] = &[\n{listed},\n];\n"


HEAD = """\
//! Printed by `scripts/coefficients.py`. Coefficients start with the lowest power.
//!
//! "Within" gives the relative error that a fit adds to a result, in units of 2^-24 for `float` and 2^-53 for `double`.
#![allow(clippy::approx_constant)]

use crate::numbers::Numbers;
"""

if __name__ == "__main__":
    print(HEAD, *items(), sep="\n", end="")

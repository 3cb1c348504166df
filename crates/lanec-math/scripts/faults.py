#!/usr/bin/env python3
"""Plants faults in a copy of the math functions, one at a time, and checks that the tests notice each.

Usage: crates/lanec-math/scripts/faults.py [PART OF A NAME]...
"""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[3]
COPY = ROOT / "target" / "math-faults"
GENERATED = "generated"


class Fault(NamedTuple):
    name: str
    # The function whose accuracy check must fail, or GENERATED for the generated programs.
    witness: str
    file: str
    right: str
    wrong: str


EXPONENTIAL = "functions/exponential.rs"
LOGARITHM = "functions/logarithm.rs"
CIRCULAR = "functions/circular.rs"
INVERSE = "functions/inverse.rs"
# fmt: off
FAULTS = [
    Fault("exponentials leave the hot path too late", "exp2", EXPONENTIAL, "format.bias() - 3", "format.bias()"),
    Fault("expm1 loses the sign of zero", "expm1", EXPONENTIAL, "-(1.0 - power)", "power - 1.0"),
    Fault("cosh is doubled near overflow", "cosh", EXPONENTIAL, "fma(0.5, 0.5)", "fma(1.0, 1.0)"),
    Fault("tanh saturates too early", "tanh", EXPONENTIAL, "choose(10.0, 20.0)", "choose(10.0, 17.0)"),
    Fault("log misreads subnormals", "log2", LOGARITHM, "f64::from(precision)", "f64::from(precision - 1)"),
    Fault("log1p rounds its sum", "log1p", LOGARITHM, "x.fma(inverse_power, inverse_power - 1.0)", "significand - 1.0"),
    Fault("pow drops a low part", "pow-", "functions/power.rs", ".plus_tiny(linear_low)", ""),
    Fault("a constant root keeps minus zero", "power_0_5", "functions/power.rs", "x + 0.0", "x"),
    Fault("cbrt stops a step early", "cbrt", "functions/roots.rs", "choose(1, 2)", "choose(1, 1)"),
    Fault("hypot lets NaN outweigh infinity", "hypot", "functions/roots.rs", "INFINITY) | y", "INFINITY) & y"),
    Fault("three parts of pi serve too long", "tan-", CIRCULAR, "choose(16, 36)", "choose(22, 36)"),
    Fault("huge angles drop a term", "cos-", "functions/huge_angle.rs", ", fourth.0]", "]"),
    Fault("acos mistakes its side", "acos", INVERSE, "x.below(0.0).select(PI, 0.0)", "x.below(-0.6).select(PI, 0.0)"),
    Fault("atan2 takes minus zero as positive", "atan2", INVERSE, "x.bits().is_negative()", "x.below(0.0)"),
    Fault("erf runs past its fit", "erf-", "functions/error.rs", "array(&ERF_END)", "array(&ERFC_END)"),
    Fault("erfc rounds its square", "erfc", "functions/error.rs", "(-a).fma(a, exponent.n * -high)",
          "exponent.n * -high - a * a"),
    Fault("a huge angle changes its neighbours", GENERATED, CIRCULAR, "is_huge.select(remainder, r)", "remainder"),
    Fault("a short piece is joined askew", GENERATED, "expand.rs", "if lane < short { lane }", "if lane < short { 0 }"),
    Fault("a shared cosine is the sine", GENERATED, "expand.rs", "usize::from(intrinsic == Intrinsic::Cos)", "0"),
]
# fmt: on


def passes(witness: str) -> bool:
    target = ["--test", GENERATED] if witness == GENERATED else ["--example", "accuracy"]
    options = ["-q", "-p", "lanec-math", "--target-dir", "target", *target]
    subprocess.run(["cargo", "build", *options], cwd=COPY, capture_output=True, check=True)
    command = ["test", *options] if witness == GENERATED else ["run", *options, "--", "50000", witness]
    return subprocess.run(["cargo", *command], cwd=COPY, capture_output=True, check=False).returncode == 0


def is_caught(fault: Fault) -> bool:
    path = COPY / "crates/lanec-math/src" / fault.file
    text = path.read_text()
    if text.count(fault.right) != 1:
        sys.exit(f"{fault.name}: {fault.file} no longer has `{fault.right}` once")
    path.write_text(text.replace(fault.right, fault.wrong))
    caught = not passes(fault.witness)
    path.write_text(text)
    print(f"{fault.name}: {'caught' if caught else 'MISSED'}", flush=True)
    return caught


def main(parts: list[str]) -> int:
    for name in ["crates", "examples"]:
        shutil.rmtree(COPY / name, ignore_errors=True)
        shutil.copytree(ROOT / name, COPY / name, copy_function=shutil.copy)
    for name in ["Cargo.toml", "Cargo.lock"]:
        shutil.copy(ROOT / name, COPY)
    if not passes("exp2") or not passes(GENERATED):
        sys.exit("the tests fail with no fault")
    chosen = [fault for fault in FAULTS if not parts or any(part in fault.name for part in parts)]
    caught = sum(map(is_caught, chosen))
    print(f"{caught} of {len(chosen)} caught")
    return int(caught < len(chosen))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""What the checks of Numba and JAX share: compiling a module with lanec, and linking it."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

LANEC = os.environ.get("LANEC", "lanec")


def build(source: Path, address_of: Callable[[str], int | None] = lambda _: None) -> str:
    """Makes a shared library of IR as it was emitted. `address_of` places the symbols that no library exports."""
    code, library = source.with_suffix(".o"), source.with_suffix(".so")
    subprocess.run([LANEC, "llc", "-mcpu=native", "-filetype=obj", source, "-o", code], check=True)
    undefined = subprocess.run(["nm", "-uj", code], check=True, capture_output=True, text=True).stdout.split()
    placed = [f"-Wl,--defsym,{name}={address:#x}" for name in undefined if (address := address_of(name))]
    subprocess.run(["cc", "-shared", code, *placed, "-lm", "-o", library], check=True)
    return str(library)

"""What the checks of Numba and JAX share: compiling a module with lanec, and loading it."""

import ctypes
import os
import subprocess
from pathlib import Path

LANEC = os.environ.get("LANEC", "lanec")


def load(ir: str, stem: Path, addresses: dict[str, int] | None = None) -> ctypes.CDLL:
    """Compiles IR exactly as it was emitted. `addresses` places symbols that no library exports."""
    source, code, library = (stem.with_suffix(suffix) for suffix in (".ll", ".o", ".so"))
    source.write_text(ir)
    subprocess.run([LANEC, "llc", "-mcpu=native", "-filetype=obj", "-relocation-model=pic", source, "-o", code], check=True)
    placed = [f"-Wl,--defsym,{name}={address:#x}" for name, address in (addresses or {}).items()]
    subprocess.run(["cc", "-shared", "-Wl,-Bsymbolic-functions", code, *placed, "-lm", "-o", library], check=True)
    return ctypes.CDLL(str(library))

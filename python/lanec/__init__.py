"""One decorator compiles a NumPy function to SIMD code, in milliseconds and without LLVM.

>>> import lanec, numpy as np
>>> @lanec.jit
... def normalise(rows):
...     return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
>>> normalise(np.array([[3.0, 4.0]]))
array([[0.6, 0.8]])
"""

from ._errors import TraceError
from ._function import Function, jit
from ._ir import Compiled, compile
from ._native import CompileError, __version__

__all__ = ["CompileError", "Compiled", "Function", "TraceError", "__version__", "compile", "jit"]

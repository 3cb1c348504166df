"""How each of NumPy's functions is traced. Importing a module here registers its rules."""

from . import creation, elementwise, indexing, joining, linalg, products, reductions, shaping, ufuncs

__all__ = ["creation", "elementwise", "indexing", "joining", "linalg", "products", "reductions", "shaping", "ufuncs"]

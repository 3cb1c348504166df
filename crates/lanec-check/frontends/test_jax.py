"""Compiles what XLA emits for JAX with lanec, before and after LLVM's optimiser, and runs the kernels."""

import ctypes
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from common import build

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(24, 30)).astype("f")
N = RANDOM.integers(-1000, 1000, 203).astype("i")

ONE_KERNEL = {
    "gelu": (jax.nn.gelu, X),
    "logistic": (lambda x: 1 / (1 + jnp.exp(-x)), X),
    "transposed": (lambda x: x.T * 2 + 1, X),
    "differences": (lambda x: x[1:] - x[:-1] * x[0], X),
    "steps": (lambda x: jnp.where(x > 0, jnp.floor(x * 9), jax.lax.rsqrt(-x)), X),
    "special": (lambda x: jnp.log1p(x * x) ** x + jnp.sin(x) + jax.scipy.special.erf(x), X),
    "bfloat": (lambda x: (x.astype(jnp.bfloat16) * 3 + 1).astype("f"), X),
    "half": (lambda x: (x.astype(jnp.float16) ** 2 - 1).astype("f"), X),
    "quantised": (lambda x: jnp.clip(jnp.round(x * 50), -128, 127).astype("b"), X),
    "padded": (lambda x: jnp.pad(x[::-1, 2:], 3, constant_values=-jnp.inf), X),
    "complex": (lambda x: jnp.abs(jax.lax.complex(x, x * x) ** 2), X),
    "hashed": (lambda n: (n * 31 ^ n >> 3) % 7 + n // 5, N),
}
SEVERAL_KERNELS = {
    "softmax": (jax.nn.softmax, X),
    "row_maxima": (lambda x: x.max(1), X),
    "standardised": (lambda x: (x - x.mean(0)) / x.std(0), X),
    "argmax": (lambda x: jnp.argmax(jnp.cumsum(x, 1), 1), X),
    "scatter": (lambda n: jnp.zeros(10).at[n % 10].add(1.0), N),
    "random": (lambda x: jax.random.normal(jax.random.key(0), x.shape) + x, X),
    "scan": (lambda x: jax.lax.scan(lambda carried, row: (carried / 2 + row, carried), x[0], x)[1], X),
}


def emitted(function, argument, folder):
    """JAX's result, and the modules behind it."""
    compiled = jax.jit(function).lower(argument).compile({"xla_dump_to": str(folder)})
    return np.asarray(compiled(argument)), sorted(folder.glob("*.ll"))


def call(kernel, *buffers):
    """XLA's frame holds the number of work groups, this group, and a table of addresses and sizes."""
    groups, group = np.ones(3, "u8"), np.zeros(3, "u8")
    table = np.array([(buffer.ctypes.data, buffer.nbytes) for buffer in buffers], "u8")
    frame = np.array([groups.ctypes.data, group.ctypes.data, len(buffers), table.ctypes.data], "u8")
    kernel(ctypes.c_void_p(frame.ctypes.data))


def aligned(array):
    room = np.zeros(array.nbytes + 64, "B")
    copy = room[-room.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_results_agree(name, tmp_path):
    function, argument = ONE_KERNEL[name]
    wanted, modules = emitted(function, argument, tmp_path)
    [raw, optimised] = modules
    # Before the optimiser, a module may call functions that XLA adds later.
    build(raw)
    [kernel] = re.findall(r"^define [a-z ]*ptr @([\w.]+)\(", optimised.read_text(), re.MULTILINE)
    found = aligned(np.zeros_like(wanted))
    call(ctypes.CDLL(build(optimised))[kernel], aligned(argument), found)
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", SEVERAL_KERNELS)
def test_every_module_compiles(name, tmp_path):
    _, modules = emitted(*SEVERAL_KERNELS[name], tmp_path)
    assert modules
    for module in modules:
        build(module)

"""Times NumPy functions as they are, and under lanec, Numba and JAX, on one core. Results are checked first.

    pip install . numba jax && python benchmark/python/programs.py

lanec and JAX get the NumPy function itself. Numba gets the loops that its users would write.
"""

import importlib
import math
import os
import time
import types
from collections.abc import Callable
from typing import Any

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ.update(OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")
# They read those settings as they load.
np, lanec, numba, jax = (importlib.import_module(name) for name in ("numpy", "lanec", "numba", "jax"))


def rotate(q: Any, v: Any) -> Any:
    twist = 2 * np.cross(q[:, 1:], v)
    return v + q[:, :1] * twist + np.cross(q[:, 1:], twist)


def rotate_loops(q: Any, v: Any) -> Any:
    out = np.empty_like(v)
    for n in range(len(v)):
        w, x, y, z = q[n, 0], q[n, 1], q[n, 2], q[n, 3]
        a, b, c = 2 * (y * v[n, 2] - z * v[n, 1]), 2 * (z * v[n, 0] - x * v[n, 2]), 2 * (x * v[n, 1] - y * v[n, 0])
        out[n, 0] = v[n, 0] + w * a + y * c - z * b
        out[n, 1] = v[n, 1] + w * b + z * a - x * c
        out[n, 2] = v[n, 2] + w * c + x * b - y * a
    return out


def mahalanobis(factor: Any, x: Any) -> Any:
    covariance = factor @ factor.mT + np.eye(4)
    return (x * np.linalg.solve(covariance, x[..., None])[..., 0]).sum(axis=1)


def mahalanobis_loops(factor: Any, x: Any) -> Any:
    out, identity = np.empty(len(x)), np.eye(4)
    for n in range(len(x)):
        out[n] = x[n] @ np.linalg.solve(factor[n] @ factor[n].T + identity, x[n])
    return out


def kernel_density(points: Any, samples: Any) -> Any:
    return np.exp(-8 * (points[:, None] - samples) ** 2).mean(axis=1)


def kernel_density_loops(points: Any, samples: Any) -> Any:
    out = np.empty_like(points)
    for n in range(len(points)):
        total = 0.0
        for sample in samples:
            total += math.exp(-8 * (points[n] - sample) ** 2)
        out[n] = total / len(samples)
    return out


def edges(image: Any) -> Any:
    return np.sqrt((image[2:, 1:-1] - image[:-2, 1:-1]) ** 2 + (image[1:-1, 2:] - image[1:-1, :-2]) ** 2)


def edges_loops(image: Any) -> Any:
    out = np.empty((image.shape[0] - 2, image.shape[1] - 2), image.dtype)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            down, across = image[i + 2, j + 1] - image[i, j + 1], image[i + 1, j + 2] - image[i + 1, j]
            out[i, j] = math.sqrt(down * down + across * across)
    return out


def small_step(a: Any, state: Any) -> Any:
    return np.tanh(a @ state) + state


PROGRAMS: list[tuple[Any, Any, str, list[tuple[int, ...]]]] = [
    (rotate, rotate_loops, "f8", [(10_000, 4), (10_000, 3)]),
    (mahalanobis, mahalanobis_loops, "f8", [(3000, 4, 4), (3000, 4)]),
    (kernel_density, kernel_density_loops, "f8", [(200,), (500,)]),
    (edges, edges_loops, "f4", [(200, 200)]),
    (small_step, small_step, "f8", [(8, 8), (8,)]),
]


def seconds(call: Callable[[], object], count: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def measure(function: Any, loops: Any, arguments: list[Any]) -> None:
    on_device = [jax.numpy.asarray(each) for each in arguments]
    ours, numbas = lanec.jit(function), numba.njit(loops, fastmath=True)
    jaxs = jax.jit(types.FunctionType(function.__code__, {"np": jax.numpy}))
    calls: list[Callable[[], object]] = [
        lambda: ours(*arguments),
        lambda: function(*arguments),
        lambda: numbas(*arguments),
        lambda: jaxs(*on_device).block_until_ready(),
    ]
    firsts = [seconds(call) for call in calls]
    want, tolerance = function(*arguments), 100 * np.finfo(arguments[0].dtype).eps
    for call in calls:
        np.testing.assert_allclose(call(), want, rtol=0, atol=tolerance * abs(want).max())
    counts = [math.ceil(2e-3 / seconds(call, 3)) for call in calls]
    rounds = [[seconds(call, count) for call, count in zip(calls, counts, strict=True)] for _ in range(15)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    cells = [f"{each * 1e6:.1f}" for each in best] + [f"{firsts[index] * 1e3:.1f}" for index in (0, 2, 3)]
    print(f"| `{function.__name__}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    # What each loads once for all functions isn't counted.
    for jit in (lanec.jit, numba.njit, jax.jit):
        jit(lambda x: x + 1)(np.ones(1))
    print(
        "| Program | lanec, µs | NumPy | Numba | JAX | lanec's first call, ms | Numba's | JAX's |\n" + "|---" * 8 + "|"
    )
    rng = np.random.default_rng(1)
    for function, loops, dtype, shapes in PROGRAMS:
        measure(function, loops, [rng.uniform(-1, 1, shape).astype(dtype) for shape in shapes])


if __name__ == "__main__":
    main()

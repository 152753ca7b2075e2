"""Times a call from each host, and a diffrax solve under `hlolift.jit` beside `jax.jit`. It needs the Python package."""

import subprocess
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from command import Hlolift, check_agreement

NEGATE = "ENTRY main { x = f32[] parameter(0)  ROOT y = negate(x) }"
SOLVE_ARGUMENTS = np.array([1.0, 1.0]), np.array([1.5, 1.0, 1.0, 3.0])


@dataclass(frozen=True)
class Result:
    title: str
    ours_s: float
    jax_s: float | None = None


def solve(start: jax.Array, rates: jax.Array) -> Any:
    """Lotka-Volterra, by Tsit5 with adaptive steps."""
    import diffrax

    def change(_: Any, y: jax.Array, rates: jax.Array) -> jax.Array:
        return jnp.array([rates[0] - rates[1] * y[1], rates[2] * y[0] - rates[3]]) * y

    saved, controller = diffrax.SaveAt(ts=jnp.linspace(0, 10, 20)), diffrax.PIDController(rtol=1e-8, atol=1e-8)
    term: Any = diffrax.ODETerm(change)
    return diffrax.diffeqsolve(
        term, diffrax.Tsit5(), 0, 10, 0.1, start, rates, saveat=saved, stepsize_controller=controller
    ).ys


def best(repeats: int, *calls: Callable[[], object]) -> list[float]:
    """The least time of each call. They take turns, so that a slow spell of the machine does not fall on one alone."""
    rounds = [[timeit.timeit(call, number=repeats) / repeats for call in calls] for _ in range(100)]
    return list(map(min, zip(*rounds, strict=True)))


def first_result(compiler: str) -> float:
    """The least time in a new process, where JAX has traced nothing yet."""
    return min(float(subprocess.check_output([sys.executable, __file__, compiler])) for _ in range(3))


def measure(command: Hlolift) -> list[Result]:
    import hlolift

    warnings.filterwarnings("ignore", ".*Python callback")
    x = np.ones((), np.float32)
    on_device = jax.device_put(x)
    compiled, ours, theirs = hlolift.compile(NEGATE), hlolift.jit(lambda x: -x), jax.jit(lambda x: -x)
    compiled_s, jit_s, jax_s = best(
        2000, lambda: compiled(x), lambda: ours(x), lambda: theirs(on_device).block_until_ready()
    )
    results = [
        Result("`-x` from Rust, by `run_into`", command.cost(NEGATE, [x]).run_s),
        Result("`-x` from Python, by `hlolift.compile`", compiled_s, jax_s),
        Result("`-x` from Python, by `hlolift.jit`", jit_s, jax_s),
    ]
    with jax.enable_x64():
        ours, theirs = hlolift.jit(solve), jax.jit(solve)
        check_agreement([ours(*SOLVE_ARGUMENTS)], [np.asarray(theirs(*SOLVE_ARGUMENTS))])
        on_device = jax.device_put(SOLVE_ARGUMENTS)
        times = best(50, lambda: ours(*SOLVE_ARGUMENTS), lambda: theirs(*on_device).block_until_ready())
    return [
        *results,
        Result("A diffrax solve, each call", *times),
        Result("A diffrax solve, to the first result with tracing", first_result("hlolift"), first_result("jax")),
    ]


if __name__ == "__main__":
    __import__("diffrax")
    warnings.filterwarnings("ignore", ".*Python callback")
    jax.config.update("jax_enable_x64", True)
    jax.block_until_ready(jnp.zeros(()))
    jitted, start = __import__(sys.argv[1]).jit(solve), time.perf_counter()
    np.asarray(jitted(*SOLVE_ARGUMENTS))
    print(time.perf_counter() - start)

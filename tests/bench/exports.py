"""Times JAX functions that are exported with symbolic sizes against the same functions exported with fixed ones."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from command import Hlolift, check_agreement, random_arguments
from jax import Array, export, lax

ROUNDS = 4


@dataclass(frozen=True)
class Case:
    title: str
    function: Callable[..., Any]
    # The sizes of each argument, as `jax.export.symbolic_shape` reads them.
    shapes: list[str]
    sizes: dict[str, int]

    def fixed(self, shape: str) -> list[int]:
        return [self.sizes.get(size) or int(size) for size in shape.split(",")]


@dataclass(frozen=True)
class Result:
    title: str
    fixed_s: float
    symbolic_s: float
    compile_s: float
    xla_compile_s: float


def perceptron_gradient(x: Array, y: Array, hidden: Array, last: Array) -> Any:
    def loss(hidden: Array, last: Array) -> Array:
        return jnp.mean((jax.nn.gelu(x @ hidden) @ last - y) ** 2)

    return jax.grad(loss, (0, 1))(hidden, last)


def attention(queries: Array, keys: Array, values: Array) -> Array:
    scores = jnp.einsum("hqd,hkd->hqk", queries, keys) / 8
    positions = jnp.arange(scores.shape[-1])
    return jax.nn.softmax(jnp.where(positions[:, None] >= positions, scores, -jnp.inf)) @ values


def layer_norm(x: Array, scale: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * scale


def convolve_and_pool(images: Array, kernel: Array) -> Array:
    features = lax.conv_general_dilated(images, kernel, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    pooled: Array = lax.reduce_window(jax.nn.relu(features), -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
    return pooled


def diffusion(field: Array) -> Array:
    def step(_: Array, u: Array) -> Array:
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        return u + jnp.pad(0.1 * (around - 4 * u[1:-1, 1:-1]), 1)

    last: Array = lax.fori_loop(0, 20, step, field)
    return last


def kalman_filter(readings: Array) -> Array:
    def step(state: tuple[Array, Array], reading: Array) -> tuple[tuple[Array, Array], Array]:
        mean, variance = state
        gain = variance / (variance + 1)
        mean += gain * (reading - mean)
        return (mean, (1 - gain) * variance + 0.1), mean

    return lax.scan(step, (jnp.zeros(4), jnp.ones(4)), readings)[1]


def drawdown(returns: Array) -> Array:
    wealth = jnp.cumsum(returns, 0)
    return jnp.max(lax.cummax(wealth, 0) - wealth, 0)


def gravity(positions: Array) -> Array:
    apart = positions[None] - positions[:, None]
    return jnp.sum(apart * (jnp.sum(apart**2, -1, keepdims=True) + 0.1) ** -1.5, 1)


CASES = [
    Case("Perceptron gradient", perceptron_gradient, ["n,64", "n,8", "64,128", "128,8"], {"n": 256}),
    Case("Causal attention", attention, ["4,t,64"] * 3, {"t": 128}),
    Case("Layer norm", layer_norm, ["n,d", "d"], {"n": 256, "d": 512}),
    Case("Convolution and pooling", convolve_and_pool, ["n,h,w,8", "3,3,8,16"], {"n": 4, "h": 64, "w": 64}),
    Case("Diffusion, 20 steps", diffusion, ["h,w"], {"h": 128, "w": 128}),
    Case("Kalman filter", kalman_filter, ["t,4"], {"t": 2000}),
    Case("Running totals", drawdown, ["t,16"], {"t": 2000}),
    Case("Gravity", gravity, ["n,3"], {"n": 200}),
]


def measure(hlolift: Hlolift, case: Case) -> Result:
    # Slices that leave out both ends need to know that there are two.
    scope = export.SymbolicScope([f"{name} >= 2" for name in case.sizes])
    open_shapes = [jax.ShapeDtypeStruct(export.symbolic_shape(shape, scope=scope), np.float32) for shape in case.shapes]
    arguments = random_arguments([(case.fixed(shape), "float32") for shape in case.shapes])
    fixed, symbolic = (
        export.export(jax.jit(case.function))(*given).mlir_module() for given in (arguments, open_shapes)
    )

    xla_compile_s = float("inf")
    for _ in range(ROUNDS):
        jax.clear_caches()
        lowered = jax.jit(case.function).lower(*arguments)
        start = time.perf_counter()
        compiled = lowered.compile()
        xla_compile_s = min(xla_compile_s, time.perf_counter() - start)
    wanted = [np.asarray(leaf) for leaf in jax.tree.leaves(compiled(*arguments))]
    for text in (fixed, symbolic):
        check_agreement(hlolift.run(text, arguments), wanted)

    # They take turns, so that a slow spell of the machine does not fall on one alone.
    rounds = [[hlolift.cost(text, arguments) for text in (fixed, symbolic)] for _ in range(ROUNDS)]
    fixed_s, symbolic_s = (min(cost.run_s for cost in costs) for costs in zip(*rounds, strict=True))
    title = f"{case.title}, {', '.join(f'{name} = {size}' for name, size in case.sizes.items())}"
    return Result(title, fixed_s, symbolic_s, min(cost.compile_s for _, cost in rounds), xla_compile_s)

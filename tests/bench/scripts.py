"""Times whole JAX scripts, imports and tracing included, on hlolift's backend and on XLA's. It needs the Python package."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from command import Failure

ROUNDS = 2


@dataclass(frozen=True)
class Case:
    title: str
    script: Callable[[], jax.Array]
    """It gives a few figures, which rounding and sampling move by less than 5%."""


@dataclass(frozen=True)
class Result:
    title: str
    ours_s: float
    xla_s: float


def notebook() -> jax.Array:
    figures = []
    for rows in (50, 200, 1000):
        x = jax.random.normal(jax.random.key(rows), (rows, 6)) * jnp.arange(1, 7)
        centred = x - x.mean(axis=0)
        slopes = jnp.linalg.lstsq(centred, jnp.tanh(centred[:, 0]) + centred[:, 1])[0]
        counts = jnp.histogram(x[:, 2], bins=12)[0]
        spread, peak = jnp.linalg.eigvalsh(jnp.cov(x.T))[-1], jnp.abs(jnp.fft.rfft(jnp.cumsum(x[:, 0]))).max()
        figures += [slopes[1], counts.max(), spread, peak, jnp.percentile(x, 90), jnp.unique(x.round()).size]
    return jnp.array(figures)


def classifier() -> jax.Array:
    import optax
    from flax import linen

    layers: list[Any] = [linen.Conv(16, (3, 3)), linen.relu, linen.Conv(16, (3, 3), 2), linen.GroupNorm(4), linen.gelu]
    network = linen.Sequential([*layers, lambda x: x.mean(axis=(1, 2)), linen.Dense(4)])
    labels = jnp.arange(64) % 4
    images = jax.random.normal(jax.random.key(0), (64, 16, 16, 3)) + labels[:, None, None, None] / 8
    weights, optimizer = network.init(jax.random.key(1), images), optax.adam(1e-3)

    def loss(weights: Any) -> jax.Array:
        logits: Any = network.apply(weights, images)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    @jax.jit
    def step(weights: Any, state: Any) -> tuple[Any, Any]:
        updates, state = optimizer.update(jax.grad(loss)(weights), state)
        return optax.apply_updates(weights, updates), state

    state = optimizer.init(weights)
    for _ in range(100):
        weights, state = step(weights, state)
    return loss(weights)[None]


def regression() -> jax.Array:
    import numpyro
    from numpyro.distributions import HalfNormal, Normal
    from numpyro.infer import MCMC, NUTS

    x, noise = jnp.split(jax.random.normal(jax.random.key(0), (400, 6)), [5], axis=1)
    y = x @ jnp.arange(1.0, 6.0) + noise[:, 0]

    def model() -> None:
        slopes = numpyro.sample("slopes", Normal(0, 5).expand([5]))
        numpyro.sample("y", Normal(x @ slopes, numpyro.sample("noise", HalfNormal(2))), obs=y)

    chain = MCMC(NUTS(model), num_warmup=1000, num_samples=2000, progress_bar=False)
    chain.run(jax.random.key(1))
    return chain.get_samples()["slopes"].mean(axis=0)


def calibration() -> jax.Array:
    from calls import solve

    jax.config.update("jax_enable_x64", True)
    start, true = jnp.ones(2), jnp.array([1.5, 1.0, 1.0, 3.0])
    seen = solve(start, true)
    slope = jax.jit(jax.grad(lambda rates: jnp.mean((solve(start, rates) - seen) ** 2)))
    rates = true * 1.03
    for _ in range(100):
        rates -= 1e-4 * slope(rates)
    return rates


CASES = [
    Case("Statistics in a notebook, without `jit`", notebook),
    Case("Training a Flax classifier", classifier),
    Case("A NumPyro regression by NUTS", regression),
    Case("Fitting a diffrax model", calibration),
]


def run(case: Case, platform: str) -> tuple[float, list[float]]:
    environment, start = os.environ | {"JAX_PLATFORMS": platform}, time.perf_counter()
    printed = subprocess.check_output([sys.executable, __file__, case.title], env=environment)
    return time.perf_counter() - start, json.loads(printed)


def measure(_: object, case: Case) -> Result:
    rounds = [(run(case, "hlolift"), run(case, "cpu")) for _ in range(ROUNDS)]
    (ours_s, ours), (xla_s, theirs) = map(min, zip(*rounds, strict=True))
    if not np.allclose(ours, theirs, rtol=0.05, atol=0):
        raise Failure(f"it gives {ours}, and XLA {theirs}")
    return Result(case.title, ours_s, xla_s)


if __name__ == "__main__":
    print(json.dumps(next(case for case in CASES if case.title == sys.argv[1]).script().tolist()))

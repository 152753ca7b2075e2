"""Libraries that call `jax.jit` themselves."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import optax
from comparison import agrees
from flax import linen
from numpyro.distributions import Normal
from numpyro.infer import MCMC, NUTS


def test_flax_trains_as_on_xla():
    network = linen.Sequential([linen.Conv(4, (3, 3)), linen.gelu, linen.LayerNorm(), linen.Dense(1)])
    optimizer = optax.sgd(0.01, momentum=0.9)

    def train(images):
        weights = network.init(jax.random.key(0), images)
        loss = jax.jit(jax.value_and_grad(lambda weights: jnp.mean((network.apply(weights, images) - images) ** 2)))
        state, losses = optimizer.init(weights), []
        for _ in range(10):
            value, slopes = loss(weights)
            updates, state = optimizer.update(slopes, state)
            weights, losses = optax.apply_updates(weights, updates), [*losses, value]
        assert losses[-1] < losses[0]
        return weights, losses

    agrees(train, np.random.default_rng(0).normal(size=(8, 6, 6, 1)).astype(np.float32), tolerance=1e-4)


def test_numpyro_finds_a_posterior_that_is_known():
    readings = np.linspace(1, 3, 24, dtype=np.float32)

    def model():
        numpyro.sample("readings", Normal(numpyro.sample("mean", Normal(0, 1)), 1), obs=readings)

    chain = MCMC(NUTS(model), num_warmup=500, num_samples=4000)
    chain.run(jax.random.key(0))
    means = chain.get_samples()["mean"]
    np.testing.assert_allclose([means.mean(), means.std()], [48 / 25, 1 / 5], atol=0.02)

"""Comparing the backend with XLA's, which the same process has as `xla`."""

import jax
import numpy as np


def on_xla(function, *args):
    with jax.default_device(jax.devices("xla")[0]):
        return jax.tree.map(np.asarray, function(*jax.tree.map(np.asarray, args)))


def agrees(function, *args, tolerance=1e-5):
    ours, theirs = jax.tree.leaves(function(*args)), jax.tree.leaves(on_xla(function, *args))
    for got, want in zip(ours, theirs, strict=True):
        assert all("hlolift" in device.client.platform_version for device in got.devices())
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(np.asarray(got).astype(complex), want.astype(complex), tolerance, tolerance)

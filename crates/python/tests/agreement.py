"""Comparing `hlolift.jit` with `jax.jit`."""

import hlolift
import jax
import numpy as np

TOLERANCES = {"float32": 2e-5, "complex64": 2e-5, "float64": 1e-11, "complex128": 1e-11, "bfloat16": 2e-2}


def agree(function, /, *args, **kwargs):
    """Trees, types and integers are equal, and floats are within a tolerance of their array's largest."""
    ours, our_tree = jax.tree.flatten(hlolift.jit(function)(*args, **kwargs))
    theirs, their_tree = jax.tree.flatten(jax.jit(function)(*args, **kwargs))
    assert our_tree == their_tree
    for got, want in zip(ours, map(np.asarray, theirs), strict=True):
        assert (type(got), got.dtype, got.shape) == (np.ndarray, want.dtype, want.shape)
        if want.dtype.kind in "biu":
            np.testing.assert_array_equal(got, want)
        else:
            wide = want.astype(complex)
            assert np.isfinite(wide).all(), "a program that diverges shows nothing"
            tolerance = TOLERANCES[want.dtype.name] * np.abs(wide).max(initial=0)
            np.testing.assert_allclose(got.astype(complex), wide, rtol=0, atol=tolerance)

"""`hlolift.jit`, where `jax.jit` stood."""

import dataclasses
import pickle
import subprocess
import sys
from typing import NamedTuple

import hlolift
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from agreement import agree
from numpy.testing import assert_array_equal

X = np.linspace(-1, 1, 6, dtype=np.float32)


class Pair(NamedTuple):
    left: object
    right: object


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    weight: object
    power: int = dataclasses.field(metadata={"static": True})


@hlolift.jit
def double(x):
    """Twice as much."""
    return 2 * x


def test_pytrees_and_keywords():
    def function(state, *, layer, unused=None):
        total = state["pair"].left + state["list"][0] * layer.weight**layer.power
        return {"pair": Pair(total, None), "layer": Layer(total.sum(), 7), "constant": 3, "empty": ()}

    state = {"pair": Pair(X, None), "list": [jnp.asarray(X), 1]}
    agree(function, state, layer=Layer(X, 2))
    agree(function, unused=X, layer=Layer(2.0, 3), state=state)


def test_one_function_sees_every_kind_of_leaf_as_jax_does():
    def function(x):
        return x * jnp.ones(2, jnp.float16), x

    leaves = [True, 2, 2.5, 1j, np.float32(2), np.float64(2), np.int64(2), np.array(2.0), np.arange(2)]
    leaves += [jnp.asarray(2.0), jnp.float32(2), jnp.ones(2, jnp.bfloat16), np.arange(4.0)[::2], np.zeros((0, 2))]
    jitted = hlolift.jit(function)
    for leaf in leaves * 2:
        for got, want in zip(jitted(leaf), jax.jit(function)(leaf), strict=True):
            assert_array_equal(got, np.asarray(want), strict=True)


def test_it_compiles_once_for_each_signature():
    jitted = hlolift.jit(lambda x: x + 1)
    for x in [X, -X, X[:3], 1.0, 2.0, X, jnp.asarray(X), jnp.asarray(-X)]:
        assert_array_equal(jitted(x), x + 1)
    assert jitted.cache_size() == 4
    jitted.clear_cache()
    assert jitted.cache_size() == 0


@pytest.mark.parametrize(
    "static", [{"static_argnums": 1}, {"static_argnames": "count"}, {"static_argnames": ["count"]}]
)
def test_static_arguments_by_position_or_by_name(static):
    @hlolift.jit(**static)
    def head(x, count=1):
        return x[:count]

    assert [head(X, 2).size, head(X, count=3).size, head(X).size, head(X, 4).size] == [2, 3, 1, 4]
    with pytest.raises(ValueError, match="hashable"):
        head(X, [2])


def test_equal_static_arguments_of_different_types_are_told_apart():
    fill = hlolift.jit(lambda value: jnp.full(2, value), static_argnums=-1)
    assert [fill(value).dtype for value in (1, 1.0, True)] == [np.int32, np.float32, bool]


@pytest.mark.parametrize("make", [jax.random.key, jax.random.PRNGKey, lambda seed: jax.random.key(seed, impl="rbg")])
def test_keys_go_in_and_come_out(make):
    def draw(key):
        key, used = jax.random.split(key)
        return key, jax.random.bits(used, (3,))

    jitted, ours, theirs = hlolift.jit(draw), make(0), make(0)
    for _ in range(2):
        (ours, got), (theirs, want) = jitted(ours), jax.jit(draw)(theirs)
        assert_array_equal(got, want)
        assert ours.dtype == theirs.dtype


def test_x64_is_part_of_the_signature():
    third = hlolift.jit(lambda x: x / 3)
    assert third(np.ones(())).dtype == np.float32
    with jax.enable_x64():
        assert third(np.ones(())) == third(1.0) == 1 / 3
    assert third(1.0).dtype == np.float32


def test_a_user_context_is_part_of_the_signature():
    gain = jax.make_user_context(1)
    scale = hlolift.jit(lambda x: gain.value * x)
    assert scale(2) == 2
    with gain(5):
        assert scale(2) == 10
    assert (scale(2), scale.cache_size()) == (2, 2)


def test_the_precision_of_products_is_part_of_the_signature():
    is_highest = hlolift.jit(lambda: jax.config.jax_default_matmul_precision == "highest")
    assert not is_highest()
    with jax.default_matmul_precision("highest"):
        assert is_highest()


def test_the_seed_offset_is_part_of_the_signature():
    key = hlolift.jit(jax.random.PRNGKey)
    assert key(1).tolist() == [0, 1]
    jax.config.update("jax_random_seed_offset", 7)
    try:
        assert key(1).tolist() == [0, 8]
    finally:
        jax.config.update("jax_random_seed_offset", 0)


def test_rank_promotion_is_part_of_the_signature():
    add = hlolift.jit(lambda x, y: x + y)
    assert_array_equal(add(X, X[None]), 2 * X[None])
    with jax.numpy_rank_promotion("raise"), pytest.raises(ValueError, match="rank_promotion"):
        add(X, X[None])


@pytest.mark.parametrize(("debug", "bad", "word"), [(jax.debug_nans, -1.0, "nan"), (jax.debug_infs, 0.0, "inf")])
def test_invalid_values_are_errors_if_jax_is_told_so(debug, bad, word):
    log = hlolift.jit(lambda x: (jax.random.key(0), 1, jnp.log(x)))
    assert not np.isfinite(log(bad)[2])
    with debug(True):
        assert log(1.0)[2] == 0
        with pytest.raises(FloatingPointError, match=rf"\({word}\) encountered in log"):
            log(bad)


def test_clearing_the_caches_of_jax_traces_again():
    gains = [2]
    scale = hlolift.jit(lambda x: gains[0] * x)
    assert scale(1) == 2
    gains[0] = 3
    jax.clear_caches()
    assert scale(1) == 3


def test_callbacks_run_once_and_in_order():
    seen = []

    @hlolift.jit
    def function(x):
        for step in range(3):
            jax.debug.callback(lambda x: seen.append(int(x)), x + step, ordered=True)
        return jax.pure_callback(np.negative, x, x)

    assert (function(np.int32(5)), seen) == (-5, [5, 6, 7])


def test_functions_that_do_the_same_share_their_code():
    jax.clear_caches()
    assert [hlolift.jit(lambda x: x * 7)(n) for n in range(3)] == [0, 7, 14]
    assert hlolift._native.cache_size() == 1


def test_transformations_trace_through():
    cube = hlolift.jit(lambda x: x**3)
    assert cube(2.0) == 8
    assert jax.grad(cube)(2.0) == 12
    assert_array_equal(jax.vmap(cube)(jnp.arange(3)), [0, 1, 8])
    assert jax.jit(cube)(2.0) == hlolift.jit(lambda x: cube(x) + cube(0.0))(2.0) == 8
    assert jax.eval_shape(cube, X).shape == X.shape
    assert jax.grad(lambda a: hlolift.jit(lambda x: a * x)(5.0))(1.0) == 5
    with jax.disable_jit():
        assert hlolift.jit(lambda x: x if x > 0 else -x)(-1) == 1
    assert cube.cache_size() == 1


def test_the_first_use_may_be_inside_a_transformation():
    script = """
import hlolift, jax
print(jax.jit(jax.grad(lambda x: hlolift.jit(lambda y: y * y)(x)))(3.0), type(hlolift.jit(abs)(1)).__name__)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "6.0 ndarray\n"


def test_bad_arguments_get_the_errors_of_jax():
    with pytest.raises(TypeError, match="str"):
        double("x")
    with pytest.raises(jax.errors.TracerBoolConversionError):
        hlolift.jit(lambda x: x if x > 0 else -x)(1)
    assert double(1) == 2
    with pytest.raises(OverflowError):
        double(2**40)


def test_it_wraps_functions_and_methods():
    class Model:
        gain = 3

        @hlolift.jit(static_argnums=0, donate_argnums=1)
        def apply(self, x):
            return self.gain * x

    assert Model().apply(2) == 6
    assert (double.__name__, double.__doc__) == ("double", "Twice as much.")


def test_it_pickles():
    assert pickle.loads(pickle.dumps(double)) is double
    assert pickle.loads(pickle.dumps(hlolift.jit(pow, static_argnums=1)))(2, 5) == 32

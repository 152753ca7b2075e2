"""Programs of four devices."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

X = np.arange(64, dtype=np.float32).reshape(8, 8)
SPECS = [P(), P("a"), P(None, "a"), P("b", "a"), P(("a", "b")), P(None, ("b", "a"))]


def mesh(backend="cpu"):
    return Mesh(np.array(jax.devices(backend)).reshape(2, 2), ("a", "b"))


@pytest.mark.parametrize("given", SPECS, ids=str)
def test_each_device_gets_its_shard_of_a_result(given):
    x = jax.device_put(X, NamedSharding(mesh(), given))
    for wanted in SPECS:
        y = jax.jit(lambda x: x.T + 1, out_shardings=NamedSharding(mesh(), wanted))(x)
        assert y.sharding.spec == wanted
        for shard in y.addressable_shards:
            assert_array_equal(shard.data, (X.T + 1)[shard.index])


def test_a_result_is_sharded_like_what_it_is_made_from():
    x = jax.device_put(X, NamedSharding(mesh(), P("b", "a")))
    assert jnp.sin(x * 2).sharding.is_equivalent_to(x.sharding, 2)
    assert x.sum() == X.sum()
    rows = NamedSharding(mesh(), P("a"))
    assert jax.jit(lambda x: lax.with_sharding_constraint(x + 1, rows))(x).sharding.is_equivalent_to(rows, 2)


def test_a_sharded_array_is_donated():
    x = jax.device_put(X, NamedSharding(mesh(), P("a"))) + 0
    assert_array_equal(jax.jit(lambda x: x.at[3].set(0), donate_argnums=0)(x), X * (np.arange(8) != 3)[:, None])
    assert x.is_deleted()


def ring(x):
    return lax.ppermute(x, ("a", "b"), [(n, (n + 1) % 4) for n in range(4)])


BODIES = {
    "psum": lambda x: x + lax.psum(x, "a") + lax.pmax(x, ("a", "b")) + lax.pmean(x, "b"),
    "groups": lambda x: lax.psum(x, ("a", "b"), axis_index_groups=[[0, 3], [1, 2]]),
    "index": lambda x: x * lax.axis_index("a") + lax.axis_index(("b", "a")),
    "gather": lambda x: lax.all_gather(x, ("b", "a"), axis=1, tiled=True) + lax.all_gather(x, "a")[1, 0, 0],
    "scatter": lambda x: lax.psum_scatter(x, "b", scatter_dimension=1, tiled=True),
    "all to all": lambda x: lax.all_to_all(x, "a", 1, 0, tiled=True),
    "permute": lambda x: ring(x) + lax.ppermute(x, "a", [(0, 1)]),
    "loop": lambda x: lax.fori_loop(0, 3, lambda _, x: 2 * ring(x) + 1, x),
    "gradient": jax.grad(lambda x: (lax.psum(x * x, "a") * ring(x)).sum()),
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("spec", [P("a", "b"), P(("b", "a"))], ids=str)
def test_collectives_agree_with_xla(name, spec):
    def run(backend):
        mapped = jax.shard_map(BODIES[name], mesh=mesh(backend), in_specs=spec, out_specs=spec, check_vma=False)
        return jax.jit(mapped)(jax.device_put(X, NamedSharding(mesh(backend), spec)))

    assert_array_equal(run("cpu"), run("xla"))


def test_maps_over_some_axes_nest():
    def outer(x):
        inner = jax.shard_map(lambda y: lax.psum(y, "b"), in_specs=P(None, "b"), out_specs=P(), axis_names={"b"})
        return lax.psum(inner(x), "a")

    with jax.set_mesh(mesh()):
        total = jax.jit(jax.shard_map(outer, in_specs=P("a"), out_specs=P(), axis_names={"a"}))(X)
    assert_array_equal(total, X.reshape(2, 4, 2, 4).sum((0, 2)))


def test_pmap_runs_a_loop_of_its_own_length_on_each_device():
    def chain(steps):
        total = lax.fori_loop(0, steps, lambda step, total: total + step, 0)
        return total, lax.psum(total, "chains")

    assert_array_equal(jax.pmap(chain, "chains")(np.array([1, 10, 100, 0])), [[0, 45, 4950, 0], [4995] * 4])


def test_each_device_calls_back_and_one_may_fail():
    seen = []

    def note(x):
        if x == 13:
            raise ValueError("unlucky")
        seen.append(int(x))

    noting = jax.pmap(lambda x: (jax.debug.callback(note, x), lax.psum(x, "i"))[1], "i")
    assert_array_equal(noting(np.arange(4)), [6] * 4)
    assert sorted(seen) == [0, 1, 2, 3]
    with pytest.raises(jax.errors.JaxRuntimeError, match="unlucky"):
        noting(np.arange(11, 15))

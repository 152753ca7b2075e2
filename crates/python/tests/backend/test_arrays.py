"""Arrays on their way in and out."""

import pickle
import weakref

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
SMALL = ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float4_e2m1fn", "int4", "uint4", "uint2"]
TYPES = [np.dtype(code) for code in "?bhiqBHIQefdFD"] + [np.dtype(getattr(ml_dtypes, name)) for name in SMALL]


def aligned(values):
    memory = np.zeros(values.nbytes + 64, np.uint8)
    array = memory[-memory.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_type_goes_in_and_comes_out(dtype):
    x = np.array([0, 1, 2, 3, 1]).astype(dtype)
    with jax.enable_x64():
        assert_array_equal(np.asarray(jnp.flip(jax.device_put(x))), x[::-1], strict=True)


def test_any_strides_give_the_same_array():
    for x in [X.T, X[::-1, :, ::2], np.broadcast_to(X[0, 0], (5, 4)), X[:0], X[1, 1, 1], X.transpose(1, 0, 2)]:
        assert_array_equal(jax.device_put(x) + 0, x)


def test_any_byte_but_zero_is_true():
    flags = aligned(np.array([0, 2, 255], np.uint8)).view(bool)
    assert jax.jit(lambda x: x.astype(int))(flags).tolist() == [0, 1, 1]


def test_numpy_shares_memory_both_ways():
    x = aligned(X)
    array = jax.device_put(x)
    assert array.unsafe_buffer_pointer() == x.ctypes.data == np.asarray(array).ctypes.data
    alive = weakref.ref(x)
    del x
    assert_array_equal(array, X)
    del array
    jax.device_put(X).block_until_ready()  # jaxlib lets go of such arrays at its next transfer.
    assert alive() is None


def test_a_view_outlives_its_array():
    array = jnp.arange(100_000.0)
    view = np.asarray(array)
    array.delete()
    jnp.zeros(100_000)
    assert_array_equal(view, np.arange(100_000))
    with pytest.raises(RuntimeError, match="deleted"):
        array + 1


def test_dlpack_shares_memory_both_ways():
    x = aligned(X)
    assert jnp.from_dlpack(x).unsafe_buffer_pointer() == x.ctypes.data
    array = jnp.asarray(X) + 1
    assert np.from_dlpack(array).ctypes.data == array.unsafe_buffer_pointer()
    assert_array_equal(jnp.from_dlpack(X.T) + 1, X.T + 1)


@pytest.mark.skipif(jax.__version_info__ < (0, 12), reason="an older jaxlib lets no plugin make this copy")
def test_dlpack_copies_if_it_is_told_to():
    x = aligned(X)
    copy = jnp.from_dlpack(x, copy=True)
    x[...] = 0
    assert_array_equal(copy, X)


def test_arrays_pickle():
    assert_array_equal(pickle.loads(pickle.dumps(jnp.asarray(X) * 2)), 2 * X)


def test_arrays_move_between_devices_memories_and_backends():
    pinned = jax.sharding.SingleDeviceSharding(jax.devices()[2], memory_kind="pinned_host")
    for place in [jax.devices()[1], pinned, jax.devices("xla")[0]]:
        moved = jax.device_put(jnp.asarray(X), place)
        assert place in (moved.sharding, moved.device)
        assert_array_equal(jax.device_put(moved, jax.devices()[0]) + 1, X + 1)
    assert jax.jit(jnp.negative, out_shardings=pinned)(X).sharding == pinned
    assert (jax.device_put(X, jax.devices()[3]) + 1).device == jax.devices()[3]


def test_a_donated_array_is_updated_in_place():
    write = jax.jit(lambda cache, at: cache.at[at].set(at), donate_argnums=0)
    cache = jnp.zeros((100, 8), int)
    address = cache.unsafe_buffer_pointer()
    for at in range(100):
        old, cache = cache, write(cache, at)
        assert old.is_deleted() and cache.unsafe_buffer_pointer() == address
    assert_array_equal(cache[:, 0], np.arange(100))


def test_donation_never_writes_memory_that_something_else_shows():
    double = jax.jit(lambda x: 2 * x, donate_argnums=0)
    x, array = aligned(X), jnp.asarray(X) + 0
    view = np.asarray(array)
    for donated in [jax.device_put(x), array]:
        assert_array_equal(double(donated), 2 * X)
    assert_array_equal([x, view], [X, X])
    twice = jnp.arange(300.0)
    assert_array_equal(jax.jit(lambda x, y: x + y[::-1], donate_argnums=0)(twice, twice), np.full(300, 299))


def test_refs_are_updated():
    ref = jax.new_ref(jnp.zeros(3))

    @jax.jit
    def add(at):
        ref[at] += 1

    for at in [0, 2, 2]:
        add(at)
    assert ref[...].tolist() == [1, 0, 2]


def test_an_array_that_no_memory_holds_is_an_exception():
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        jnp.zeros((1 << 24, 1 << 22))

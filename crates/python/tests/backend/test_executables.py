"""Compiling and calling."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparison import agrees
from hlolift import _native
from jax import export, lax
from jax.experimental import serialize_executable

X = np.random.default_rng(0).normal(size=(6, 6)).astype(np.float32)

PROGRAMS = {
    "eager": lambda x: (jnp.tanh(x)[1:, ::2].sum(0), jnp.argsort(x), jnp.where(x > 0, 1, 2)),
    "grad": jax.grad(lambda x: jax.nn.logsumexp(x @ x)),
    "vmap": jax.vmap(lambda row: lax.cond(row[0] > 0, jnp.sin, jnp.cumsum, row)),
    "scan": lambda x: lax.scan(lambda total, row: (total / 2 + row, total.max()), x[0], x),
    "random": lambda x: x + jax.random.normal(jax.random.key(1), x.shape),
    "linear algebra": lambda x: (jnp.linalg.solve(x + 6 * jnp.eye(6), x), jnp.linalg.eigvalsh(x + x.T), jnp.fft.fft(x)),
    "no results": lambda x: jax.jit(lambda x: ())(x),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_agree_with_xla(name):
    agrees(PROGRAMS[name], X)


def test_x64():
    with jax.enable_x64():
        agrees(jax.jit(lambda x: jnp.exp(x).sum(0)), X.astype(float), tolerance=1e-13)


def test_subnormals_are_flushed_in_programs_only():
    tiny = np.float32(1e-20)
    square = jax.jit(lambda x: (x * x, jax.pure_callback(lambda _: (tiny * tiny).view(np.int32), jnp.int32(0), x)))
    ours, pythons = square(tiny)
    assert ours == 0 and pythons == (tiny * tiny).view(np.int32) != 0


def test_an_export_is_called():
    spec = jax.ShapeDtypeStruct(export.symbolic_shape("b, 6"), np.float32)
    saved = export.deserialize(export.export(jax.jit(lambda x: x.mean(0)))(spec).serialize())
    np.testing.assert_allclose(saved.call(X), X.mean(0), atol=1e-6)


def test_a_compiled_function_describes_itself():
    compiled = jax.jit(lambda x, y: jnp.exp(x @ y), donate_argnums=0).lower(X, X).compile()
    assert "dot(" in compiled.as_text()
    cost, memory = compiled.cost_analysis(), compiled.memory_analysis()
    assert (cost["flops"], cost["transcendentals"]) == (2 * 6**3, 36)
    assert (memory.argument_size_in_bytes, memory.output_size_in_bytes, memory.alias_size_in_bytes) == (288, 144, 144)


def test_a_compiled_function_is_serialised():
    stored = serialize_executable.serialize(jax.jit(lambda x: x + 1).lower(X).compile())
    loaded = serialize_executable.deserialize_and_load(*stored, execution_devices=jax.devices()[:1])
    np.testing.assert_array_equal(loaded(X), X + 1)


def test_programs_that_do_the_same_share_their_code():
    x = jnp.asarray(X)
    jax.clear_caches()
    assert _native.cache_size() == 0
    first = jax.jit(lambda x: x * 3)(x)
    second = jax.jit(lambda other: other * 3)(x)
    assert _native.cache_size() == 1
    different = [jax.jit(lambda x, k=k: x * k)(x) for k in (4, 0.0, -0.0)]
    assert _native.cache_size() == 4
    np.testing.assert_array_equal([first, second, different[0]], [3 * X, 3 * X, 4 * X])


def test_an_error_names_the_op_and_the_line():
    def function(x):
        return jax.ffi.ffi_call("missing", x)(x)

    line = function.__code__.co_firstlineno + 1
    with pytest.raises(jax.errors.JaxRuntimeError, match=rf"(?s)`missing`.*test_executables.py:{line}"):
        jax.jit(function)(X)


def test_another_layout_is_refused():
    from jax.experimental.layout import Format, Layout

    columns = Format(Layout((1, 0)), jax.sharding.SingleDeviceSharding(jax.devices()[0]))
    with pytest.raises(jax.errors.JaxRuntimeError, match="not row-major"):
        jax.jit(jnp.negative, out_shardings=columns)(X)


def test_eight_threads_compile_and_call():
    shared = jax.jit(lambda x, k: (k * x).sum())

    def work(k):
        own = jax.jit(lambda x: x + k % 8)
        return int(shared(jnp.ones(50_000), k) + own(0))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == [50_000 * k + k % 8 for k in range(64)]


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="it reads the memory of the process from Linux")
def test_compiling_and_dropping_leaves_memory_flat():
    table = np.arange(1 << 18, dtype=np.float32)

    def resident_after(cycles):
        for cycle in range(cycles):
            assert jax.jit(lambda at, shifted=table + cycle: jnp.asarray(shifted)[at])(1) == cycle + 1
            _native.clear_cache()
            gc.collect(1)
        jax.clear_caches()
        gc.collect()
        return int(Path("/proc/self/statm").read_text(encoding="ascii").split()[1]) * os.sysconf("SC_PAGE_SIZE")

    # A leak of any copy of the program would add a megabyte each time.
    before = resident_after(60)
    assert resident_after(60) - before < 30 << 20

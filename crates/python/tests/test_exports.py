"""Programs that JAX exports, in each form."""

import pickle
import re
import shlex
import subprocess
from pathlib import Path

import hlolift
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax

ROOT = Path(__file__).parents[3]
BACKENDS = ["jit", "interpreter"]


def exported(function, *shapes, constraints=(), **options):
    scope = export.SymbolicScope(constraints)
    specs = [jax.ShapeDtypeStruct(export.symbolic_shape(shape, scope=scope), np.float32) for shape in shapes]
    return export.export(jax.jit(function), **options)(*specs)


def arrays(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype(np.float32) for shape in shapes]


def test_the_recipe_of_the_readme(tmp_path, monkeypatch):
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    script, command = re.search(r"```python\n(.*?)```\s*```sh\n(hlolift run .*?)```", page, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(script, names)  # noqa: S102
    subprocess.run([ROOT / "target/release/hlolift", *shlex.split(command)[1:]], check=True)
    np.testing.assert_allclose(np.load("out.npz")["out0"], names["predict"](*np.load("in.npz").values()), rtol=1e-6)

    executable = hlolift.compile(Path("predict.jaxexport").read_bytes())
    for rows in [1, 7, 300]:
        x, w = arrays((rows, 3), (3, 2))
        np.testing.assert_allclose(executable(x, w), names["predict"](x, w), rtol=1e-5)


@pytest.mark.parametrize("form", ["export", "bytecode", "text"])
def test_each_form_compiles_and_pickles(form):
    saved = exported(lambda x, y: x * y[:, None], "b, 2", "b")
    forms = {"export": saved.serialize(), "bytecode": saved.mlir_module_serialized, "text": saved.mlir_module()}
    executable = pickle.loads(pickle.dumps(hlolift.compile(forms[form])))
    assert repr(executable).startswith("<hlolift.Executable (x: f32[b,2], y: f32[b])")
    x, y = arrays((5, 2), 5)
    np.testing.assert_array_equal(executable(x, y), x * y[:, None])
    assert hlolift.compile(forms[form], sizes={"b": 5}).results[0].shape == (5, 2)


def test_dropped_arguments_are_still_passed():
    def function(key, x, count, y):
        return x - y

    x, y = arrays(3, 3)
    key, count = jax.random.key(0), np.uint8([1, 2])
    executable = hlolift.compile(export.export(jax.jit(function))(key, x, count, y).serialize())
    np.testing.assert_array_equal(executable(jax.random.key_data(key), x, count, y), x - y)


@pytest.mark.parametrize("platforms", [["cpu", "tpu"], ["tpu", "cuda", "cpu"]])
def test_only_the_branches_for_the_cpu_are_read(platforms):
    def function(x):
        step = jax.jit(lambda x: lax.platform_dependent(x, cpu=jnp.sin, default=jnp.cos))
        return lax.fori_loop(0, 2, lambda _, x: step(x), jnp.linalg.eigvalsh(x @ x.T))

    (x,) = arrays((3, 5))
    executable = hlolift.compile(exported(function, "3, n", platforms=platforms).serialize())
    np.testing.assert_allclose(executable(x), function(x), atol=1e-5)


def test_an_export_without_the_cpu_is_refused():
    with pytest.raises(hlolift.Error, match="exported for tpu, and not for the CPU"):
        hlolift.compile(exported(jnp.sin, "b", platforms=["tpu"]).serialize())


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("shapes", "sizes"),
    [
        (["b", "b"], [0, 0]),
        (["b", "b"], [4, 5]),
        (["2*b", "b"], [5, 2]),
        (["b", "b + 1"], [4, 4]),
        (["b", "c"], [9, 1]),
    ],
)
def test_a_broken_assertion_gives_the_message_of_jax(shapes, sizes, backend):
    saved = exported(lambda x, y: x[:1] + y.sum(), *shapes, constraints=["b <= 8"])
    with pytest.raises(ValueError, match="Input shapes do not match") as theirs:
        saved.call(*arrays(*sizes))
    with pytest.raises(hlolift.Error) as ours:
        hlolift.compile(saved.serialize(), backend=backend)(*arrays(*sizes))
    assert re.search(r"Input shapes do not match.*details\.", str(theirs.value)).group() in str(ours.value)


def test_an_error_cites_the_line_of_python():
    def function(x):
        return jax.ffi.ffi_call("missing", x)(x)

    saved = exported(function, "3", disabled_checks=[export.DisabledSafetyCheck.custom_call("missing")])
    with pytest.raises(
        hlolift.Error, match=rf"`missing` \(from .*test_exports.py:{function.__code__.co_firstlineno + 1}\)"
    ):
        hlolift.compile(saved.serialize())


def random_bits(algorithm, dtype):
    return lambda x: lax.rng_bit_generator(np.uint32([1, 2, 3, 4]), (x.shape[0], 3, x.shape[1]), dtype, algorithm)


SIZED = {
    "rows": lambda x: x[jnp.array([[1, 0], [9, 1]])],
    "columns": lambda x: jnp.take_along_axis(x, jnp.argsort(x, axis=1), axis=1),
    "windows": lambda x: jax.vmap(lambda at: lax.dynamic_slice(x, (at, 1), (x.shape[0] - 1, 1)))(jnp.arange(4)),
    "batched windows": lambda x: jax.vmap(lambda row, at: lax.dynamic_slice(row, [at], [x.shape[1] - 1]))(
        x, jnp.arange(x.shape[0])
    ),
    "top_k": lambda x: lax.top_k(jnp.round(x), x.shape[1] - 1),
    "approx_max_k": lambda x: lax.approx_max_k(x, x.shape[1] - 1),
    "dilated window": lambda x: lax.reduce_window(x, 0.0, lax.add, (1, x.shape[1] - 1), (1, 1), "SAME", None, (1, 2)),
    "philox": random_bits(lax.RandomAlgorithm.RNG_DEFAULT, np.uint32),
    "threefry": random_bits(lax.RandomAlgorithm.RNG_THREE_FRY, np.uint16),
    "normal": lambda x: jax.random.normal(jax.random.key(1), x.shape),
    "scan": lambda x: lax.scan(lambda total, row: (total + row, total * x[0]), x[1], x),
    "cond": lambda x: lax.cond(x[0, 0] > x[1, 1], lambda: jnp.pad(x, 1), lambda: jnp.pad(-x, [(2, 0), (0, 2)])),
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", SIZED)
def test_ops_at_symbolic_sizes(name, backend):
    saved = exported(SIZED[name], "m, n", constraints=["m >= 2", "n >= 2"])
    executable = hlolift.compile(saved.serialize(), backend=backend)
    for (x,) in map(arrays, [(2, 2), (3, 4), (5, 7), (7, 3)]):
        ours, theirs = jax.tree.leaves(executable(x)), jax.tree.leaves(jax.jit(SIZED[name])(x))
        for our, their in zip(ours, theirs, strict=True):
            tolerance = 1e-5 if our.dtype.kind == "f" else 0
            np.testing.assert_allclose(our, their, rtol=tolerance, atol=tolerance, strict=True)

"""Handlers that are registered for the CPU with `jax.ffi`."""

import ctypes
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest
from comparison import agrees

X = np.linspace(0, 1, 24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture(scope="module", autouse=True)
def handlers(tmp_path_factory):
    source, library = Path(__file__).with_name("handlers.cc"), tmp_path_factory.mktemp("ffi") / "handlers.so"
    flags = ["-std=c++17", "-shared", "-fPIC", "-pthread", "-w", "-I", jax.ffi.include_dir()]
    subprocess.run(["c++", *flags, source, "-o", library], check=True)
    loaded = ctypes.CDLL(library)
    for name in ["affine", "number"]:
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(getattr(loaded, name)))
    jax.ffi.register_ffi_target("untyped", jax.ffi.pycapsule(loaded.affine), api_version=0)


def affine(x, complaint=""):
    numbers = {"gain": np.float32(0.1), "offsets": np.int32([-1, 2, 3]), "rest": {"extra": np.uint8(200)}}
    return jax.ffi.ffi_call("affine", x)(x, negate=True, complaint=complaint, **numbers)


def test_a_handler_gets_each_kind_of_attribute():
    agrees(jax.jit(affine), X)


def test_its_error_is_an_exception():
    with pytest.raises(jax.errors.JaxRuntimeError, match='`affine` failed: a "b" \\\\ é'):
        affine(X, 'a "b" \\ é')


@pytest.mark.parametrize("layout", [(0, 1, 2), (2, 0, 1)])
def test_it_gets_the_layouts_and_the_aliases_that_it_asks_for(layout):
    number = jax.ffi.ffi_call("number", X, input_layouts=[layout], output_layouts=layout, input_output_aliases={0: 0})
    agrees(jax.jit(lambda x: (number(x), x + 1)), X)


def test_the_untyped_api_is_refused():
    with pytest.raises(jax.errors.JaxRuntimeError, match="untyped API"):
        jax.ffi.ffi_call("untyped", X)(X)

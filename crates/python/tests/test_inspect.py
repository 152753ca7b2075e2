"""Profiles, and the search for a NaN."""

import inspect
import json
import pickle
import re
import subprocess
import sys
import time

import hlolift
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen


def line_of(function, words):
    lines, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(number for number, line in enumerate(lines) if words in line)}"


class Network(linen.Module):
    @linen.compact
    def __call__(self, x):
        hidden = linen.tanh(linen.Dense(8)(x))
        # Its NaNs are thrown away, and it has no gradient.
        gate = jax.lax.stop_gradient(jnp.where(hidden > 0, jnp.sqrt(hidden), 1))
        scale = jnp.log(x[:, :1] + 2)
        return linen.Dense(1)(hidden * gate * scale)


def train(weights, batches):
    def step(weights, batch):
        loss, slopes = jax.value_and_grad(lambda weights: jnp.mean(Network().apply(weights, batch) ** 2))(weights)
        return jax.tree.map(lambda weight, slope: weight - 0.1 * slope, weights, slopes), loss

    return jax.lax.scan(step, weights, batches)


def test_a_nan_in_a_training_step_has_its_line_and_trip():
    batches = np.random.default_rng(0).uniform(-1, 1, (10, 4, 3)).astype(np.float32)
    weights = Network().init(jax.random.key(0), batches[0])
    assert hlolift.find_nan(train, weights, batches) is None

    batches[6, 2, 0] = -5
    fault = hlolift.find_nan(train, weights, batches)
    assert fault.origin.line == line_of(Network, "jnp.log")
    assert [(loop.line, trip) for loop, trip in fault.trips] == [(line_of(train, "lax.scan"), 6)]
    assert fault.operands[0][fault.index] == -3
    assert np.isnan(fault.result[fault.index])
    assert "in trip 6 of" in str(fault)


def test_a_nan_that_is_passed_in_is_no_fault():
    executable = hlolift.compile("ENTRY main { x = f32[2] parameter(0)  y = log(x) }")
    assert hlolift.find_nan(executable, np.float32([1, np.nan])) is None
    assert hlolift.find_nan(executable, np.float32([1, 0])).index == (1,)


def layers(x, small, large):
    hidden = jnp.tanh(x @ small)
    return hidden @ large


def test_each_product_has_its_line_and_the_rows_sum_to_the_calls(tmp_path):
    arguments = [np.ones(shape, np.float32) for shape in [(512, 64), (64, 1024), (1024, 2048)]]
    with hlolift.profile(tmp_path / "trace.json") as profile:
        fast = hlolift.jit(layers)
        fast(*arguments)
    assert profile.calls == 1

    products = {
        kernel.origin.line: kernel for kernel in profile.kernels if "dot_general" in (kernel.origin.op_name or "")
    }
    first = products[line_of(layers, "x @ small")]
    assert "f32[512,64]" in first.shapes
    assert first.operations == pytest.approx(2 * 512 * 64 * 1024, rel=0.1)
    assert line_of(layers, "hidden @ large") in profile.lines
    assert sum(profile.lines.values()) == pytest.approx(sum(kernel.seconds for kernel in profile.kernels), rel=1e-3)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {event["name"] for event in events} >= {kernel.origin.name for kernel in profile.kernels}


def test_the_rows_are_the_whole_call():
    text = "ENTRY main { x = f32[1024,1024] parameter(0)  y = dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}  z = tanh(y) }"
    x = np.ones((1024, 1024), np.float32)

    def share():
        with hlolift.profile() as profile:
            executable = hlolift.compile(text, threads=1)
            start = time.perf_counter()
            executable(x)
            whole = time.perf_counter() - start
        return sum(kernel.seconds for kernel in profile.kernels) / whole

    # The system may stop this thread between the two clocks, which can only lower the share.
    assert 0.95 < max(share() for _ in range(10)) <= 1


def test_a_whole_script_is_profiled(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, jax, jax.numpy as jnp\n\nprint(jax.jit(lambda x: x @ x)(jnp.ones((300, 300)))[0, 0], sys.argv[1:])"
    )
    outcome = subprocess.run(
        [sys.executable, "-m", "hlolift", script, "--own"], capture_output=True, text=True, check=True
    )
    assert outcome.stdout == "300.0 ['--own']\n"
    assert re.search(r"dot_general.*script\.py:3", outcome.stderr)


def test_unpickling_reuses_the_code_of_the_same_program():
    saved = pickle.dumps(hlolift.compile("ENTRY main { x = f32[n] parameter(0)  y = sine(x) }"))
    hlolift._native.clear_cache()
    copies = [pickle.loads(saved) for _ in range(3)]
    assert hlolift._native.cache_size() == 1
    assert all(copy(np.zeros(2, np.float32)).tolist() == [0, 0] for copy in copies)

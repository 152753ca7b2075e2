"""The manual's controller, from its JAX source to a C loop on static memory."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES, BUILT = ROOT / "docs/examples", ROOT / "target/release"


def run(*words, cwd):
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it uses options of Linux's linkers")
def test_it_flies_as_in_jax_without_a_heap(tmp_path):
    run("cargo", "build", "--release", "-p", "hlolift-cli", "-p", "hlolift-standalone", cwd=ROOT)
    run(sys.executable, EXAMPLES / "quadrotor.py", "control.jax", cwd=tmp_path)
    run(BUILT / "hlolift", "compile", "control.jax", "--emit", "obj", "-o", "control.o", cwd=tmp_path)
    sources = [EXAMPLES / "fly.c", ROOT / "crates/runtime/standalone/tests/no_heap.c", "control.o"]
    link = "-Wl,--gc-sections,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign"
    libraries = [BUILT / "libhlolift_rt.a", "-lm", "-lpthread", "-ldl"]
    run("cc", "-Wall", "-Werror", "-I.", *sources, *libraries, link, "-s", "-o", "fly", cwd=tmp_path)
    assert (tmp_path / "fly").stat().st_size < 600_000
    flown = np.array(run("./fly", cwd=tmp_path).replace("with thrusts", "").split(), float).reshape(3, 4)

    control = runpy.run_path(str(EXAMPLES / "quadrotor.py"))["control"]
    goal, mass = np.float32([1, 0.5, 0, 0, 0, 0]), np.float32(0.8)
    period = {"state": np.zeros(6, np.float32), "plan": np.full((20, 2), mass * 9.81 / 2, np.float32)}
    for printed in flown:
        for _ in range(20):
            period = control(period["state"], goal, period["plan"], mass)
        np.testing.assert_allclose(printed, [*period["state"][:2], *period["thrusts"]], atol=1e-3)
    np.testing.assert_allclose(flown[-1, :2], goal[:2], atol=0.02)

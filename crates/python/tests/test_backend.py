"""The JAX backend. A process has one `cpu` backend, so the tests in `backend/` run in a process of their own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest


def python(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "JAX_PLATFORMS"} | variables
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800, check=False)


def printed(script, **variables):
    outcome = python("-c", f"import jax, jax.numpy as jnp\n{script}", **variables)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout.strip()


def test_jax_programs_run_on_it():
    folder = str(Path(__file__).with_name("backend"))
    outcome = python("-m", "pytest", "--quiet", folder, JAX_PLATFORMS="hlolift,xla", JAX_NUM_CPU_DEVICES="4")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr


WHO = "print('hlolift' in jax.devices()[0].client.platform_version, jax.default_backend(), jnp.arange(4).sum())"


@pytest.mark.parametrize(
    ("setup", "variables", "is_ours"),
    [
        ("import hlolift", {}, False),
        ("", {"JAX_PLATFORMS": "hlolift"}, True),
        ("jax.config.update('jax_platforms', 'cpu')", {"JAX_PLATFORMS": "hlolift"}, True),
        ("jax.config.update('jax_platforms', 'hlolift')", {}, True),
        ("import hlolift; hlolift.use(); hlolift.use()", {}, True),
    ],
)
def test_it_is_used_only_if_it_is_asked_for(setup, variables, is_ours):
    assert printed(f"{setup}\n{WHO}", **variables) == f"{is_ours} cpu 6"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("jax.devices(); hlolift.use()", "already started"),
        ("jax.__version_info__ = (0, 99, 0); hlolift.use(); jax.devices()", "a backend for JAX 0.10 to 0.12"),
    ],
)
def test_it_says_why_it_cannot_be_used(script, words):
    assert words in python("-c", f"import hlolift, jax; {script}").stderr


def test_devices_are_counted_by_the_flag_of_xla_too():
    flags = "--xla_force_host_platform_device_count=3"
    assert printed("print(jax.device_count())", JAX_PLATFORMS="hlolift", XLA_FLAGS=flags) == "3"


def test_the_persistent_cache_is_written_and_read(tmp_path):
    script = """
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith('cache_hits')))
print(jax.jit(lambda x: jax.pure_callback(abs, x, x) * 2)(-4.0), any(hits), end=' ')
print(jax.jit(lambda x: x * 3)(2.0), any(hits))"""
    variables = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    assert printed(script, JAX_PLATFORMS="hlolift", **variables) == "8.0 False 6.0 False"
    assert printed(script, JAX_PLATFORMS="hlolift", **variables).endswith("6.0 True")


ENDLESS = """
import os, signal, threading
def endless(x):
    jax.debug.callback(lambda: print('started', flush=True) or threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start())
    return jax.lax.while_loop(jnp.isfinite, jnp.sin, x)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="only Unix can interrupt a call, or fork")
class TestProcess:
    def test_ctrl_c_stops_an_endless_loop(self):
        script = ENDLESS + "try: jax.jit(endless)(1.0)\nexcept KeyboardInterrupt: print(jnp.ones(3).sum())"
        assert printed(script, JAX_PLATFORMS="hlolift") == "started\n3.0"

    def test_a_handler_that_returns_repeats_no_callback(self):
        script = """
def first(*_):
    signal.signal(signal.SIGINT, lambda *_: exit(7))
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
signal.signal(signal.SIGINT, first)
jax.jit(endless)(1.0)"""
        outcome = python("-c", f"import jax, jax.numpy as jnp\n{ENDLESS}{script}", JAX_PLATFORMS="hlolift")
        assert (outcome.stdout, outcome.returncode) == ("started\n", 7)

    def test_ctrl_c_that_nothing_catches_ends_the_process(self):
        outcome = python("-c", f"import jax, jax.numpy as jnp\n{ENDLESS}jax.jit(endless)(1.0)", JAX_PLATFORMS="hlolift")
        assert outcome.returncode == -signal.SIGINT

    def test_the_child_of_a_fork_goes_on(self):
        script = """
import os
x = jnp.ones((300, 300))
total = jax.jit(lambda x: (x @ x).sum())
before = float(total(x))
if os.fork() == 0:
    os._exit(0 if float(total(x)) == before else 1)
print(os.wait()[1])"""
        assert printed(script, JAX_PLATFORMS="hlolift") == "0"

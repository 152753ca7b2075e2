"""Times each program on XLA and on hlolift, and checks that they agree."""

import os
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch

import everyday
import jax
import numpy as np
from command import Arrays, Cost, Failure, Hlolift, check_agreement, random_arguments
from programs import PROGRAMS, Program

# Freed memory stays mapped, so that XLA does not pay for page faults in every call.
KIND_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 << 30), "MALLOC_ARENA_MAX": "1"}


@dataclass(frozen=True)
class Setting:
    """A limit that both compilers work under."""

    title: str
    cores: int | None = None
    flags: tuple[str, ...] = ()
    xla_flags: str = ""
    compilations: int = 1


SETTINGS = {
    "all": Setting("all cores", compilations=2),
    "one": Setting("one core", cores=1, flags=("--threads", "1")),
    "avx2": Setting("AVX2 only", flags=("--cpu", "avx2"), xla_flags="--xla_cpu_max_isa=AVX2"),
}


@dataclass(frozen=True)
class Result:
    group: str
    name: str
    xla: Cost
    ours: Cost
    serial_share: float

    @property
    def run_ratio(self) -> float:
        return self.xla.run_s / self.ours.run_s

    @property
    def compile_ratio(self) -> float:
        return self.xla.compile_s / self.ours.compile_s


def race(hlolift: Hlolift, setting: Setting, only: str) -> tuple[list[Result], list[str]]:
    """The results and the failures. XLA reads its flags and counts the cores once, so this takes a new process."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[: setting.cores])
    try:
        with (
            patch.dict(os.environ, KIND_ALLOCATOR, XLA_FLAGS=setting.xla_flags, JAX_PLATFORMS="cpu"),
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            return process.submit(race_here, hlolift.using(setting.flags), setting, only).result()
    finally:
        os.sched_setaffinity(0, cores)


def race_here(hlolift: Hlolift, setting: Setting, only: str) -> tuple[list[Result], list[str]]:
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jax.config.update("jax_enable_compilation_cache", False)
    scalar = np.zeros((), np.float32)
    call_s = best_time(jax.jit(lambda x: -x).lower(scalar).compile(), [scalar], hlolift.seconds)
    results, failures = [], []
    for program in sorted(PROGRAMS, key=lambda program: program.function.__module__ != everyday.__name__):
        name = f"{program.group}/{program.function.__name__}"
        if not re.search(only, name):
            continue
        try:
            results.append(race_one(hlolift, program, setting.compilations, call_s))
            print(f"{name}, {setting.title}: {results[-1].run_ratio:.2f}x", file=sys.stderr)
        except Failure as failure:
            failures.append(f"{name}, {setting.title}: {failure}")
            print(failures[-1], file=sys.stderr)
    return results, failures


def race_one(hlolift: Hlolift, program: Program, compilations: int, call_s: float) -> Result:
    jax.config.update("jax_enable_x64", any(parameter.dtype == "float64" for parameter in program.parameters))
    compile_s = float("inf")
    for _ in range(compilations):
        jax.clear_caches()
        lowered = jax.jit(program.function, keep_unused=True).lower(*program.parameters)
        start = time.perf_counter()
        compiled = lowered.compile()
        compile_s = min(compile_s, time.perf_counter() - start)

    text = lowered.as_text("hlo")
    arguments = random_arguments([(parameter.shape, parameter.dtype) for parameter in program.parameters])
    check_agreement(hlolift.run(text, arguments), [np.asarray(leaf) for leaf in jax.tree.leaves(compiled(*arguments))])
    gross = best_time(compiled, arguments, hlolift.seconds)
    memory: Any = compiled.memory_analysis()
    xla = Cost(compile_s, max(gross - call_s, gross / 4), memory.temp_size_in_bytes)
    ours, serial_share = hlolift.cost(text, arguments), hlolift.serial_share(text, arguments)
    return Result(program.group, program.function.__name__, xla, ours, serial_share)


def best_time(compiled: jax.stages.Compiled, arguments: Arrays, seconds: float) -> float:
    """The fastest call seen in about `seconds`, with the arguments already on the device."""
    on_device = jax.block_until_ready(jax.device_put(list(arguments)))
    best, calls, end = float("inf"), 0, time.perf_counter() + seconds
    while calls < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        results = compiled(*on_device)
        (results[0] if isinstance(results, tuple) else results).block_until_ready()
        best, calls = min(best, time.perf_counter() - start), calls + 1
        del results
    return best

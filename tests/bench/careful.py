"""Times hlolift on one core beside the C of `careful.c`, and checks that they agree."""

import ctypes
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import everyday
import jax
import numpy as np
from command import Hlolift, call, check_agreement, random_arguments
from programs import PROGRAMS, Program

FLAGS = ["-O3", "-march=native", "-mprefer-vector-width=512", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math"]
CACHE_LINE = 64


@dataclass(frozen=True)
class Case:
    title: str
    program: Program


@dataclass(frozen=True)
class Result:
    title: str
    c_s: float
    ours_s: float


CASES = [Case(it.function.__name__, it) for it in PROGRAMS if it.function.__module__ == everyday.__name__]


@cache
def library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "careful.so")
        call("cc", *FLAGS, "-shared", "-fPIC", Path(__file__).with_suffix(".c"), "-o", built, "-lm")
        return ctypes.CDLL(str(built))


def aligned(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A copy that starts a cache line, as hlolift's arrays do."""
    room = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def measure(hlolift: Hlolift, case: Case) -> Result:
    hlolift, parameters = hlolift.using(("--threads", "1")), case.program.parameters
    jax.config.update("jax_enable_x64", any(parameter.dtype == "float64" for parameter in parameters))
    text = jax.jit(case.program.function).lower(*parameters).as_text("hlo")
    arguments = random_arguments([(parameter.shape, parameter.dtype) for parameter in parameters])
    [ours] = hlolift.run(text, arguments)
    arrays = [aligned(array) for array in [*arguments, np.zeros_like(ours)]]
    function, pointers = library()[case.title], [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    best, end = float("inf"), time.perf_counter() + hlolift.seconds
    while (start := time.perf_counter()) < end:
        for _ in range(10):
            function(*pointers)
        best = min(best, (time.perf_counter() - start) / 10)
    check_agreement([ours], arrays[-1:])
    return Result(case.title, best, hlolift.cost(text, arguments).run_s)

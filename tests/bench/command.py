"""The `hlolift` command, and the rule by which two results agree."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

Arrays = Sequence[np.ndarray[Any, Any]]

TIME_LIMIT_S = 120
# Programs sum thousands of terms, or take thousands of steps, and each compiler rounds in its own order.
TOLERANCE = {"float32": 2e-3, "float64": 1e-7}
# A process starts with its parent's peak of memory, so a small one stands between this script and the compiler.
PEAK_MEMORY = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * 1024)
sys.exit(status != 0)"""


class Failure(Exception):
    """A program did not run, or gave a wrong result."""


@dataclass(frozen=True)
class Cost:
    """What one compiler needs for one program."""

    compile_s: float
    run_s: float
    scratch_bytes: int


@dataclass(frozen=True)
class Hlolift:
    binary: Path
    seconds: float
    flags: tuple[str, ...] = ()

    def using(self, flags: tuple[str, ...]) -> "Hlolift":
        return replace(self, flags=flags)

    def version(self) -> str:
        return call(self.binary, "--version").strip()

    def run(self, text: str, arguments: Arrays) -> Arrays:
        with saved(text, arguments) as (program, inputs):
            output = inputs.with_name("out.npz")
            call(self.binary, "run", program, "--inputs", inputs, "--output", output, *self.flags)
            with np.load(output) as results:
                return [results[f"out{index}"] for index in range(len(results.files))]

    def cost(self, text: str, arguments: Arrays) -> Cost:
        figures = self.bench(text, arguments)
        return Cost(figures["compile_s"], figures["run_s"], figures["scratch_bytes"])

    def serial_share(self, text: str, arguments: Arrays) -> float:
        return float(replace(self, seconds=self.seconds / 4).bench(text, arguments, "--profile")["serial_share"])

    def bench(self, text: str, arguments: Arrays, *more: str) -> Any:
        with saved(text, arguments) as (program, inputs):
            flags = ("--inputs", str(inputs), "--seconds", str(self.seconds), "--json", *self.flags, *more)
            return json.loads(call(self.binary, "bench", program, *flags))

    def peak_bytes(self, text: str) -> int:
        """The most resident memory of a process that compiles the text."""
        with saved(text, []) as (program, _):
            return int(call(sys.executable, "-IS", "-c", PEAK_MEMORY, self.binary, "compile", program).split()[-1])


@contextmanager
def saved(text: str, arguments: Arrays) -> Iterator[tuple[Path, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        program, inputs = Path(folder, "program.hlo"), Path(folder, "in.npz")
        program.write_text(text)
        np.savez(inputs, *arguments)
        yield program, inputs


def call(*words: str | Path) -> str:
    # The settings of the allocator are there for XLA's sake.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    try:
        done = subprocess.run(words, capture_output=True, text=True, env=plain, timeout=TIME_LIMIT_S, check=False)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"no answer in {TIME_LIMIT_S} s") from error
    if done.returncode:
        raise Failure(f"exit status {done.returncode}: {' '.join(done.stderr.split())[:200]}")
    return done.stdout


def random_arguments(shapes: Sequence[tuple[Sequence[int], Any]]) -> Arrays:
    """The same numbers each time, for the given sizes and types."""
    random = np.random.default_rng(0)

    def fill(sizes: Sequence[int], dtype: Any) -> np.ndarray[Any, Any]:
        if np.dtype(dtype).kind in "iu":
            return np.asarray(random.integers(0, 2**15, sizes)).astype(dtype)
        return np.asarray(random.standard_normal(sizes, np.float32) / 2, dtype)

    return [fill(*shape) for shape in shapes]


def check_agreement(got: Arrays, want: Arrays) -> None:
    """Integers are equal. A float is off by at most the tolerance times its own size plus the median size."""
    if [(array.dtype, array.shape) for array in got] != [(array.dtype, array.shape) for array in want]:
        raise Failure("the results have other types or sizes")
    for index, (actual, expected) in enumerate(zip(got, want)):
        wrong = actual != expected
        if tolerance := TOLERANCE.get(expected.dtype.name):
            sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
            floor = tolerance * float(np.median(sizes)) if sizes.size else tolerance
            wrong = ~np.isclose(actual, expected, tolerance, floor, equal_nan=True)
        if wrong.any():
            raise Failure(f"result {index} differs in {wrong.sum()} of {wrong.size} elements")

"""Looking inside calls: where their time goes, and where a NaN comes from."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from hlolift import _native


class Origin(NamedTuple):
    """Where an instruction came from: its name, JAX's name for it, and `file:line` in Python or else in the text."""

    name: str
    op_name: str | None
    line: str


class Kernel(NamedTuple):
    """One loop nest or library call. The figures are totals over all calls."""

    origin: Origin
    shapes: str
    seconds: float
    bytes: float
    operations: float


@dataclass
class Profile:
    """The calls of a `with hlolift.profile()` block, once that has ended. It prints as a table."""

    calls: int = 0
    kernels: list[Kernel] = field(default_factory=list)
    lines: dict[str, float] = field(default_factory=dict)
    """The seconds of each line of Python."""
    _table: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self._table


@dataclass(frozen=True)
class Fault:
    """The instruction that makes a NaN or an infinity. It prints as a report."""

    origin: Origin
    trips: list[tuple[Origin, int]]
    """Each loop around it, from the outermost, with its trip, from 0."""
    operands: list[NDArray[Any]]
    result: NDArray[Any]
    index: tuple[int, ...]
    _report: str = field(repr=False)

    def __str__(self) -> str:
        return self._report


def _compile_anew() -> None:
    if jax := sys.modules.get("jax"):
        jax.clear_caches()


@contextlib.contextmanager
def profile(trace: str | os.PathLike[str] | None = None) -> Iterator[Profile]:
    """Time each kernel of the programs that are compiled in the block, by `compile`, `jit` or JAX's backend.

    JAX's caches are cleared on the way in and out, so a function that has run before is compiled again.

    Args:
        trace: a file for a trace of the calls, which Perfetto opens.
    """
    gathered = Profile()
    _compile_anew()
    _native.start_profile()
    try:
        yield gathered
    finally:
        gathered.calls, kernels, lines, gathered._table, events = _native.stop_profile(trace is not None)
        gathered.kernels = [Kernel(Origin(*origin), *figures) for origin, *figures in kernels]
        gathered.lines = dict(lines)
        _compile_anew()
        if trace is not None:
            Path(trace).write_text(events, encoding="utf-8")


def find_nan(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Fault | None:
    """Find the first instruction that makes a NaN or an infinity which reaches a result of `function(*args, **kwargs)`.

    There is none if the results are finite, or only hand on what an argument or a constant holds. The program runs
    several times in the interpreter, and may not have callbacks.

    Args:
        function: an executable, a function that `hlolift.jit` has wrapped, or one that JAX can trace.
    """
    if isinstance(function, _native.Executable):
        found = function._find_nan(list(args), True)
    else:
        from hlolift._jit import Jitted

        jitted = function if isinstance(function, Jitted) else Jitted(function, None, None, None)
        executable, arguments = jitted._program(args, kwargs)
        found = executable._find_nan(arguments, False)
    if found is None:
        return None
    origin, trips, operands, result, index, report = found
    return Fault(
        Origin(*origin), [(Origin(*loop), trip) for loop, trip in trips], operands, result, tuple(index), report
    )

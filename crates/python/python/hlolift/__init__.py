"""A compiler from XLA's HLO and StableHLO to native CPU code, and a one-line jit for JAX."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np

from hlolift._inspect import Fault, Kernel, Origin, Profile, find_nan, profile
from hlolift._native import Error, Executable, __version__

if TYPE_CHECKING:
    from hlolift._jit import Jitted

__all__ = [
    "ArraySpec",
    "Error",
    "Executable",
    "Fault",
    "Kernel",
    "Origin",
    "Profile",
    "__version__",
    "compile",
    "find_nan",
    "jit",
    "profile",
    "use",
]


class ArraySpec(NamedTuple):
    """An array that an executable takes or gives. A dynamic size is `None`."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]


def use() -> None:
    """Make hlolift JAX's CPU backend, as `JAX_PLATFORMS=hlolift` does. Call it before JAX runs anything."""
    from hlolift._backend import install

    install()


def compile(
    text: str | bytes | bytearray,
    *,
    threads: int | None = None,
    memory_limit: int | None = None,
    sizes: Mapping[str, int] | None = None,
    backend: Literal["jit", "interpreter"] = "jit",
    flush_subnormals: bool = False,
) -> Executable:
    """Compile a program to a function on NumPy arrays.

    The function gives an array, or a flat tuple of them if the program's root is a tuple.

    Args:
        text: the program: HLO text, StableHLO text or bytecode, or what `jax.export(...).serialize()` gives.
        threads: how many threads share a large kernel; by default, one for each core.
        memory_limit: the most bytes that a call may hold for intermediate values, workspace and dynamic results.
        sizes: named sizes to fix now.
        backend: what runs the program.
        flush_subnormals: whether arithmetic takes subnormal numbers as zero, as under `jax.jit`.
    """
    executable = Executable(
        text,
        threads=threads,
        memory_limit=memory_limit,
        sizes=sizes,
        backend=backend,
        flush_subnormals=flush_subnormals,
    )
    for message in executable.warnings:
        warnings.warn(message, stacklevel=2)
    return executable


@overload
def jit(
    function: Callable[..., Any],
    /,
    *,
    static_argnums: int | Iterable[int] | None = None,
    static_argnames: str | Iterable[str] | None = None,
    donate_argnums: int | Iterable[int] | None = None,
    donate_argnames: str | Iterable[str] | None = None,
    threads: int | None = None,
) -> Jitted: ...
@overload
def jit(
    *,
    static_argnums: int | Iterable[int] | None = None,
    static_argnames: str | Iterable[str] | None = None,
    donate_argnums: int | Iterable[int] | None = None,
    donate_argnames: str | Iterable[str] | None = None,
    threads: int | None = None,
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] | None = None,
    static_argnames: str | Iterable[str] | None = None,
    donate_argnums: int | Iterable[int] | None = None,
    donate_argnames: str | Iterable[str] | None = None,
    threads: int | None = None,
) -> Jitted | Callable[[Callable[..., Any]], Jitted]:
    """Like `jax.jit`, but hlolift compiles the function, and its results are NumPy arrays. It needs JAX.

    Args:
        function: what to compile, once for each signature that it is called with. Without it, this is a decorator.
        static_argnums: as for `jax.jit`.
        static_argnames: as for `jax.jit`.
        donate_argnums: accepted and not used, since arguments are never overwritten.
        donate_argnames: likewise.
        threads: as for `compile`.
    """
    from hlolift._jit import Jitted

    wrap = functools.partial(Jitted, static_argnums=static_argnums, static_argnames=static_argnames, threads=threads)
    return wrap if function is None else wrap(function)

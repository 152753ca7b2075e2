"""`hlolift.jit`: JAX traces a function, and hlolift compiles and calls it."""

import functools
import inspect
import sys
import types
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import jax
import numpy as np
from jax._src.config import trace_context
from jax._src.core import eval_trace
from jax._src.lib import _jax
from jax._src.lib.mlir.dialects import hlo
from jax.extend.core import find_top_trace

from hlolift._caches import FUNCTIONS
from hlolift._native import STABLEHLO_VERSION, Executable

_flatten = jax.tree_util.default_registry.flatten
_config: Any = jax.config
_debug_nans, _debug_infs = jax.debug_nans, jax.debug_infs
_ndarray = np.ndarray
_VERSION = hlo.get_smaller_version(STABLEHLO_VERSION, hlo.get_current_version())


def _is_key(dtype: Any) -> bool:
    return bool(jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key))


@functools.cache
def _describer(kind: type) -> Callable[[Any], Hashable]:
    """The quickest way to all that tracing can see of a leaf of this class."""
    if kind in (bool, int, float, complex) or issubclass(kind, np.generic):
        return type
    if isinstance(getattr(kind, "aval", None), property) and hasattr(kind, "weak_type"):
        return lambda array: array.aval
    if issubclass(kind, jax.Array):
        return lambda keys: (keys.dtype, keys.shape)
    return jax.typeof


class _Specialization:
    """The function, compiled for one signature."""

    def __init__(self, lowered: Any, leaves: list[Any], threads: int | None) -> None:
        lowering = lowered._lowering
        program = _jax.mlir.serialize_portable_artifact(lowering.stablehlo(), _VERSION, True)
        callbacks = list(lowering.compile_args["host_callbacks"])
        flushes_subnormals = getattr(_config, "jax_cpu_flush_subnormals", True)
        self.call: Callable[[list[Any]], list[Any]]
        self.executable = Executable._of_jax(program, callbacks, threads, flushes_subnormals)
        self.call = call = self.executable._call_casting
        # JAX may pass the arrays that a function closes over as its first arguments.
        self.constants = constants = list(lowering.const_args)
        if constants:
            self.call = lambda leaves: call(constants + leaves)
        self.unflatten = lowered.out_tree.unflatten
        # A program sees a PRNG key as its integers.
        self._key_arguments = [n for n, leaf in enumerate(leaves) if _is_key(jax.typeof(leaf).dtype)]
        results = enumerate(jax.tree.leaves(lowered.out_info))
        self._key_results = [(n, result.dtype) for n, result in results if _is_key(result.dtype)]
        self.has_keys = bool(self._key_arguments or self._key_results)

    def call_with_keys(self, leaves: list[Any]) -> list[Any]:
        for number in self._key_arguments:
            leaves[number] = jax.random.key_data(leaves[number])
        results: list[Any] = self.call(leaves)
        for number, dtype in self._key_results:
            results[number] = jax.random.wrap_key_data(results[number], dtype=dtype)
        return results


def _invalid_value(results: list[Any]) -> str | None:
    """What `jax_debug_nans` or `jax_debug_infs` objects to among the results."""
    for result in results:
        if jax.dtypes.issubdtype(result.dtype, np.inexact):
            if _debug_nans.value and np.isnan(result).any():
                return "nan"
            if _debug_infs.value and np.isinf(result).any():
                return "inf"
    return None


def _static_arguments(
    function: Callable[..., Any], numbers: int | Iterable[int] | None, names: str | Iterable[str] | None
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """As in JAX, if only numbers or only names are given, the function's signature supplies the others."""
    given_numbers = (numbers,) if isinstance(numbers, int) else tuple(numbers or ())
    given_names = (names,) if isinstance(names, str) else tuple(names or ())
    if (numbers is None) == (names is None):
        return given_numbers, given_names
    parameters = enumerate(inspect.signature(function).parameters.values())
    either_way = [(n, it.name) for n, it in parameters if it.kind == it.POSITIONAL_OR_KEYWORD]
    if names is None:
        return given_numbers, tuple(name for n, name in either_way if n in given_numbers)
    return tuple(n for n, name in either_way if name in given_names), given_names


class Jitted:
    """A function that `hlolift.jit` has wrapped."""

    def __init__(
        self,
        function: Callable[..., Any],
        static_argnums: int | Iterable[int] | None,
        static_argnames: str | Iterable[str] | None,
        threads: int | None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._numbers, self._names = _static_arguments(function, static_argnums, static_argnames)
        self._threads = threads
        self._traced: Any = jax.jit(
            function, static_argnums=self._numbers, static_argnames=self._names, keep_unused=True
        )
        self._cache: dict[Hashable, _Specialization] = {}
        FUNCTIONS.add(self)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if find_top_trace(()) is not eval_trace or _config.jax_disable_jit:
            return self._traced(*args, **kwargs)
        # Most calls have only positional arguments, and flattening an empty dict is slow.
        static, dynamic = self._split(args, kwargs) if kwargs or self._numbers else ((), args)
        leaves, tree = _flatten(dynamic)
        # The context holds each setting on which JAX keys its own caches, those of `make_user_context` among them.
        signature = [tree, static, trace_context()]
        for leaf in leaves:
            kind: Any = type(leaf)
            signature.append((leaf.dtype, leaf.shape) if kind is _ndarray else _describer(kind)(leaf))
        key = tuple(signature)
        try:
            specialization = self._cache[key]
        except (KeyError, TypeError):
            specialization = None
        if specialization is None:
            # If a static argument has no hash, JAX says so here.
            lowered = self._traced.trace(*args, **kwargs).lower(lowering_platforms=("cpu",))
            specialization = self._cache[key] = _Specialization(lowered, leaves, self._threads)
        results = specialization.call_with_keys(leaves) if specialization.has_keys else specialization.call(leaves)
        if (_debug_nans.value or _debug_infs.value) and (invalid := _invalid_value(results)):
            # JAX's own error names the op, which it finds by running the function again.
            self._traced(*args, **kwargs)
            raise FloatingPointError(f"invalid value ({invalid}) encountered in {self!r}")
        return specialization.unflatten(results)

    def _program(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Executable, list[Any]]:
        """The executable for a call, and its arguments."""
        leaves, _ = _flatten(self._split(args, kwargs)[1])
        lowered = self._traced.trace(*args, **kwargs).lower(lowering_platforms=("cpu",))
        specialization = _Specialization(lowered, leaves, self._threads)
        leaves = [jax.random.key_data(leaf) if _is_key(jax.typeof(leaf).dtype) else leaf for leaf in leaves]
        return specialization.executable, specialization.constants + leaves

    def _split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], Any]:
        """The static arguments, with their types since `1 == 1.0`, and the others."""
        positional, named, static = list(args), dict(kwargs), []
        places: list[tuple[Any, Any]] = [(positional, n) for n in self._numbers if -len(args) <= n < len(args)]
        places += [(named, name) for name in self._names if name in named]
        for values, place in places:
            static.append((place, type(values[place]), values[place]))
            values[place] = None
        # A list, so that its tree is never that of a tuple of positional arguments.
        return tuple(static), [positional, named]

    def cache_size(self) -> int:
        """How many signatures it has been compiled for."""
        return len(self._cache)

    def clear_cache(self) -> None:
        """Forget what has been traced and compiled."""
        self._traced.clear_cache()
        self._cache.clear()

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # As a decorator, it has taken the name by which pickle would find its function.
        name = getattr(self, "__qualname__", "")
        if self.__module__ != "__main__" and getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return Jitted, (self._function, self._numbers, self._names, self._threads)

    def __repr__(self) -> str:
        return f"<hlolift.jit of {self._function!r}>"

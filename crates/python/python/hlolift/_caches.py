"""Importing this has `jax.clear_caches` clear hlolift's caches too."""

import weakref
from typing import Any, NamedTuple

from jax._src.util import register_cache

from hlolift import _native

FUNCTIONS: weakref.WeakSet[Any] = weakref.WeakSet()
"""Each function that `hlolift.jit` has wrapped."""


class _Info(NamedTuple):
    currsize: int


class _Caches:
    """What those functions have traced, and the code of recent programs, as one cache of the kind that JAX takes."""

    def cache_clear(self) -> None:
        for function in list(FUNCTIONS):
            function.clear_cache()
        _native.clear_cache()

    def cache_keys(self) -> list[Any]:
        return [key for function in list(FUNCTIONS) for key in function._cache]

    def cache_info(self) -> _Info:
        return _Info(_native.cache_size())


_CACHES = _Caches()
register_cache(_CACHES, "hlolift")

from collections.abc import Mapping
from typing import Any, Literal, Self, final

from numpy.typing import ArrayLike, NDArray

from hlolift import ArraySpec

__all__ = [
    "STABLEHLO_VERSION",
    "Error",
    "Executable",
    "__version__",
    "cache_size",
    "clear_cache",
    "pjrt_api",
    "start_profile",
    "stop_profile",
]
__version__: str
STABLEHLO_VERSION: str

def command(words: list[str]) -> int: ...
def pjrt_api() -> object: ...
def cache_size() -> int: ...
def clear_cache() -> None: ...
def start_profile() -> None: ...
def stop_profile(wants_trace: bool) -> tuple[int, list[Any], list[tuple[str, float]], str, str]: ...

class Error(ValueError): ...

@final
class Executable:
    def __new__(
        cls,
        text: str | bytes | bytearray,
        *,
        threads: int | None = None,
        memory_limit: int | None = None,
        sizes: Mapping[str, int] | None = None,
        backend: Literal["jit", "interpreter"] = "jit",
        flush_subnormals: bool = False,
    ) -> Self: ...
    @staticmethod
    def _of_jax(source: bytes, callbacks: list[Any], threads: int | None, flushes_subnormals: bool) -> Executable: ...
    def __call__(self, *arguments: ArrayLike) -> Any: ...
    def _call_casting(self, arguments: list[Any]) -> list[NDArray[Any]]: ...
    def _find_nan(self, arguments: list[Any], checks_types: bool) -> Any: ...
    @property
    def parameters(self) -> list[ArraySpec]: ...
    @property
    def results(self) -> list[ArraySpec]: ...
    @property
    def warnings(self) -> list[str]: ...
    def __getnewargs_ex__(self) -> tuple[tuple[str | bytes], dict[str, Any]]: ...

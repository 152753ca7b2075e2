from collections.abc import Mapping
from typing import Any, Literal, Self, final

from numpy.typing import ArrayLike, NDArray

from hlolift import ArraySpec

__all__ = ["Error", "Executable", "__version__"]
__version__: str

class Error(ValueError): ...

@final
class Executable:
    def __new__(
        cls,
        text: str,
        *,
        threads: int | None = None,
        memory_limit: int | None = None,
        sizes: Mapping[str, int] | None = None,
        backend: Literal["jit", "interpreter"] = "jit",
    ) -> Self: ...
    def __call__(self, *arguments: ArrayLike) -> Any: ...
    def _call_casting(self, arguments: list[Any]) -> list[NDArray[Any]]: ...
    @property
    def parameters(self) -> list[ArraySpec]: ...
    @property
    def results(self) -> list[ArraySpec]: ...
    @property
    def warnings(self) -> list[str]: ...
    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]: ...

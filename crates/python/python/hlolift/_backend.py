"""hlolift as JAX's CPU backend. JAX imports this module, as a plugin, whenever it starts its backends."""

from __future__ import annotations

import functools
import importlib
import os
import re
from collections.abc import Callable
from typing import Any

from hlolift import _native

NAME = "hlolift"
"""What `JAX_PLATFORMS` calls it. The backend calls itself `cpu`, since JAX and libraries pick their code by that."""
XLA = "xla"
"""The name under which XLA's own CPU client stays reachable."""
OLDEST, NEWEST = (0, 10), (0, 12)


def initialize() -> None:
    """Take the CPU's place if the user has asked for that. Some libraries set JAX's own setting to `cpu`."""
    import jax

    config: Any = jax.config
    if NAME in _listed(config.jax_platforms) + _listed(os.environ.get("JAX_PLATFORMS")):
        install()


def install() -> None:
    """Make hlolift the backend that JAX starts as `cpu`."""
    import jax
    from jax._src import xla_bridge

    factories = xla_bridge._backend_factories
    if factories["cpu"].factory is not _make_client:
        if xla_bridge.backends_are_initialized():
            raise RuntimeError("JAX has already started its backends: call hlolift.use() before anything else of JAX's")
        xla_bridge.register_backend_factory(XLA, _unless_unlisted(factories["cpu"].factory), priority=-1)
        xla_bridge.register_backend_factory("cpu", _make_client, priority=0, fail_quietly=False)
    config: Any = jax.config
    if platforms := _listed(config.jax_platforms):
        config.update("jax_platforms", ",".join(dict.fromkeys("cpu" if name == NAME else name for name in platforms)))


def _listed(platforms: str | None) -> list[str]:
    return [name.strip() for name in platforms.split(",")] if platforms else []


def _unless_unlisted(factory: Callable[[], Any]) -> Callable[[], Any]:
    """Without a list of platforms JAX starts them all, and XLA's client would start threads that nothing uses."""
    import jax

    config: Any = jax.config
    return lambda: factory() if XLA in _listed(config.jax_platforms) else None


def _make_client() -> Any:
    """JAX only logs the errors of `initialize`, so whatever can fail is here, where it raises them."""
    import jax
    from jax._src import distributed
    from jax._src.lib import xla_client

    if not OLDEST <= jax.__version_info__[:2] <= NEWEST:
        oldest, newest = (".".join(map(str, version)) for version in (OLDEST, NEWEST))
        raise RuntimeError(
            f"hlolift {_native.__version__} is a backend for JAX {oldest} to {newest}, not {jax.__version__}"
        )
    if (distributed.global_state.num_processes or 1) > 1:
        raise RuntimeError("hlolift runs in one process, and does not support jax.distributed")
    _load()
    return xla_client.make_c_api_client(NAME, {"devices": _device_count()}, None)


@functools.cache
def _load() -> None:
    from jax._src.lib import xla_client

    xla_client.load_pjrt_plugin_with_c_api(NAME, _native.pjrt_api())
    xla_client.initialize_pjrt_plugin(NAME)
    importlib.import_module("hlolift._caches")


def _device_count() -> int:
    """As XLA:CPU counts them: by JAX's setting, or else by the flag that NumPyro and older programs set."""
    import jax

    config: Any = jax.config
    flags = re.findall(r"--xla_force_host_platform_device_count=(\d+)", os.environ.get("XLA_FLAGS", ""))
    return config.jax_num_cpu_devices if config.jax_num_cpu_devices >= 0 else int(flags[-1]) if flags else 1


def find_handler(target: str) -> object | None:
    """The capsule of the function that is registered for a custom call. jaxlib's own are XLA's kernels, and left out."""
    from jax._src.lib import xla_client

    stages = (
        None if target.startswith(("lapack_", "xla_", "__")) else xla_client.custom_call_targets("Host").get(target)
    )
    if stages is None:
        return None
    if not isinstance(stages, dict):
        raise TypeError("its handler is of the untyped API, `api_version=0`, which is not supported")
    if list(stages) != ["execute"]:
        raise TypeError(f"its handler has the stages {', '.join(stages)}, and only `execute` is supported")
    return stages["execute"]

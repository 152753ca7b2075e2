"""Runs programs on XLA:CPU for `random-programs --xla`; `src/peer.rs` describes the messages.

A question is HLO text and then the bytes of each argument. The answer is the bytes of each
result, or nothing if XLA refuses the program.
"""

import os
import resource
import signal
import sys
from typing import Any, BinaryIO

import jax
import numpy as np
from jax._src import compiler
from jax._src.lib import _jax, xla_client
from jaxlib.cpu import _lapack

# XLA never finishes some programs, and grows without end on others. Past these, the process dies and is started again.
SECONDS = 20
BYTES = 4 << 30


def receive(stream: BinaryIO) -> list[bytes]:
    def number() -> int:
        return int.from_bytes(stream.read(8), "little")

    return [stream.read(number()) for _ in range(number())]


def send(stream: BinaryIO, frames: list[bytes]) -> None:
    stream.write(len(frames).to_bytes(8, "little"))
    stream.writelines(len(frame).to_bytes(8, "little") + frame for frame in frames)
    stream.flush()


def run(text: str, arguments: list[bytes]) -> list[bytes]:
    module = xla_client.hlo.hlo_module_from_text(text)
    computation = xla_client.hlo.XlaComputation(module.as_serialized_hlo_module_proto())
    shapes = computation.program_shape().parameter_shapes()
    arrays = [
        np.frombuffer(data, shape.numpy_dtype()).reshape(shape.dimensions())
        for data, shape in zip(arguments, shapes, strict=True)
    ]
    # Unless told otherwise, XLA drops a conversion to a narrower type and back.
    overrides: dict[str, Any] = {"xla_allow_excess_precision": False}
    options = compiler.get_compile_options(num_replicas=1, num_partitions=1, env_options_overrides=overrides)
    device = jax.devices("cpu")[0]
    mlir = _jax.mlir.xla_computation_to_mlir_module(computation)
    executable = device.client.compile_and_load(mlir, [device], options)
    return [np.asarray(result).tobytes() for result in executable.execute([jax.device_put(a) for a in arrays])]


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    jax.config.update("jax_enable_x64", True)
    _lapack.initialize()
    # LAPACK prints its complaints to the standard output.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while question := receive(sys.stdin.buffer):
        signal.alarm(SECONDS)
        try:
            send(answers, run(question[0].decode(), question[1:]))
        except (RuntimeError, ValueError) as error:
            print("XLA:", str(error).partition("\n")[0][:200], file=sys.stderr)
            send(answers, [])
        signal.alarm(0)


if __name__ == "__main__":
    main()

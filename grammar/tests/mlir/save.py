"""Save the programs in `programs/` in each form that MLIR writes, and two exports, to `saved/`.

Run it with the newest JAX, and with `--exports-only` with the oldest.
"""

import argparse
import dataclasses
from pathlib import Path

import jax
import jax.numpy as jnp
from jax._src import effects
from jax._src.interpreters import mlir
from jax.extend.core import Primitive
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

HERE = Path(__file__).parent

# Between them these have each version of the bytecode format that VHLO has used, and each version of `dot_general`.
VERSIONS = {"oldest": ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.12.0", "1.27.4"], "newest": ["1.27.4"]}


def save_program(name: str) -> None:
    text = (HERE / "programs" / f"{name}.mlir").read_text()
    with mlir.make_ir_context():
        generic = ir.Module.parse(text).operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
        (HERE / "saved" / f"{name}.mlir").write_text(generic)
        for version in VERSIONS[name]:
            bytecode = stablehlo.serialize_portable_artifact(ir.Module.parse(text), version, name == "newest")
            (HERE / "saved" / f"{name}-{version}.mlirbc").write_bytes(bytecode)


@dataclasses.dataclass(frozen=True)
class Tick(effects.Effect):
    """An ordered effect, which is all that `tick` has."""


tick = Primitive("tick")
tick.multiple_results = True
tick.def_effectful_abstract_eval(lambda: ([], {Tick()}))
mlir.register_lowering(tick, lambda context: context.set_tokens_out(context.tokens_in) or [])
effects.ordered_effects.add_type(Tick)
effects.lowerable_effects.add_type(Tick)


def symbolic(x: jax.Array, counts: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jnp.sin(x), jnp.concatenate([counts, counts]) > 0


def fixed(unused: jax.Array, x: jax.Array) -> jax.Array:
    tick.bind()
    return -x


def save_exports() -> None:
    # Locations name this file alone, and not its folder.
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    (b,) = jax.export.symbolic_shape("b")
    array, any_platform = jax.ShapeDtypeStruct, jax.export.DisabledSafetyCheck.platform()
    for exported in [
        jax.export.export(jax.jit(symbolic), platforms=["cuda", "cpu"])(array((b, 3), "f4"), array((b + 1,), "u1")),
        jax.export.export(jax.jit(fixed), disabled_checks=[any_platform])(array((), jnp.bfloat16), array((2,), "i4")),
    ]:
        (HERE / "saved" / f"{exported.fun_name}-{jax.__version__}.jaxexport").write_bytes(exported.serialize())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exports-only", action="store_true")
    if not parser.parse_args().exports_only:
        for name in VERSIONS:
            save_program(name)
    save_exports()


if __name__ == "__main__":
    main()

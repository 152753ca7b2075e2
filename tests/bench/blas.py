"""Times large matrix products beside OpenBLAS, which NumPy's wheels for Linux hold."""

import time
from dataclasses import dataclass

import numpy as np
from command import Failure, Hlolift, check_agreement, random_arguments

# OpenBLAS's threads spin for a while after a call, and would take the cores.
SETTLING_S = 0.3


@dataclass(frozen=True)
class Case:
    bits: int
    rows: int
    depth: int
    columns: int

    @property
    def title(self) -> str:
        return f"`f{self.bits}[{self.rows},{self.depth}]` by `[{self.depth},{self.columns}]`"


@dataclass(frozen=True)
class Result:
    title: str
    operations: int
    blas_s: float
    ours_s: float


CASES = [Case(32, 1024, 1024, 1024), Case(64, 1024, 1024, 1024), Case(32, 128, 768, 3072), Case(32, 4096, 256, 64)]


def measure(hlolift: Hlolift, case: Case) -> Result:
    if "openblas" not in np.show_config("dicts")["Build Dependencies"]["blas"]["name"]:
        raise Failure("this NumPy has another BLAS")
    text = f"""ENTRY main {{
        a = f{case.bits}[{case.rows},{case.depth}] parameter(0)
        b = f{case.bits}[{case.depth},{case.columns}] parameter(1)
        ROOT c = dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
    }}"""
    dtype = f"float{case.bits}"
    a, b = random_arguments([((case.rows, case.depth), dtype), ((case.depth, case.columns), dtype)])
    product, best, end = a @ b, float("inf"), time.perf_counter() + hlolift.seconds
    while (start := time.perf_counter()) < end:
        np.matmul(a, b, out=product)
        best = min(best, time.perf_counter() - start)
    time.sleep(SETTLING_S)
    check_agreement(hlolift.run(text, [a, b]), [product])
    return Result(case.title, 2 * case.rows * case.depth * case.columns, best, hlolift.cost(text, [a, b]).run_s)

"""Short idioms of JAX whose cost is easy to get wrong by a factor that grows with their size.

`python tests/bench/idioms.py FOLDER` writes each as HLO: as it stands, under `grad` and under `vmap`.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import logsumexp

Idiom = Callable[[Array, Array], Any]
IDIOMS: list[tuple[Idiom, tuple[int, ...]]] = []
PICKS = 200
MEMBERS = 4


def idiom(*shape: int) -> Callable[[Idiom], Idiom]:
    """Registers a function of an array of this shape, and of some indices along its first axis."""

    def register(function: Idiom) -> Idiom:
        IDIOMS.append((function, shape))
        return function

    return register


def fold(step: Callable[[Any, Array], Any], state: Any, picks: Array) -> Any:
    return lax.scan(lambda state, i: (step(state, i), None), state, picks)[0]


# A little of a large array is read on each trip.


@idiom(20000)
def element(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: s / 2 + jnp.sin(x[i]), 0.0, picks)


@idiom(20000)
def neighbours(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: s / 2 + x[i - 1] * x[i] - x[(i + 1) % len(x)], 0.0, picks)


@idiom(20000)
def window(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jnp.tanh(s + lax.dynamic_slice(x, (i,), (16,))), jnp.zeros(16), picks)


@idiom(2000, 32)
def row(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jnp.tanh(s + x[i]), jnp.zeros(32), picks)


@idiom(32, 2000)
def column(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jnp.tanh(s + x[:, i * 50]), jnp.zeros(32), picks)


@idiom(300, 300)
def entry_of_a_matrix(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: s / 2 + x[i, (7 * i) % 300] ** 2, 0.0, picks)


@idiom(32, 2000)
def row_of_a_transpose(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jnp.tanh((x + s[0]).T[i]), jnp.zeros(32), picks)


@idiom(20000)
def row_of_a_reshape(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jnp.tanh(s + x.reshape(-1, 20)[i % 1000]), jnp.zeros(20), picks)


@idiom(20000)
def element_of_a_roll(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: s / 2 + jnp.roll(x, i)[3], 0.0, picks)


@idiom(20000)
def element_of_a_flip(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jnp.sin(x + s)[::-1][i], 0.0, picks)


@idiom(20000)
def window_of_a_pad(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: lax.dynamic_slice(jnp.pad(x / 2 + s[0] / 2, 4), (i,), (8,)), jnp.zeros(8), picks)


@idiom(20000)
def element_of_a_difference(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jnp.diff(jnp.tanh(x + s))[i], 0.0, picks)


@idiom(2000, 32)
def row_of_a_product(x: Array, picks: Array) -> Any:
    return fold(lambda w, i: w + jnp.tanh(x @ w)[i] / 100, x[:32] / 8, picks[:50])


@idiom(2000, 32)
def row_of_a_softmax(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: jax.nn.softmax(x + s)[i], jnp.zeros(32), picks[:50])


@idiom(20000)
def one_hot_lookup(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: s / 2 + jax.nn.one_hot(i, len(x)) @ x, 0.0, picks)


@idiom(20000)
def masked_lookup(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: s / 2 + jnp.where(jnp.arange(len(x)) == i, x, 0).sum(), 0.0, picks)


@idiom(20000)
def interpolation(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: s / 2 + jnp.interp(i + 0.5, jnp.arange(len(x)) * 1.0, x), 0.0, picks)


@idiom(20000)
def lookup_in_a_branch(x: Array, picks: Array) -> Any:
    return fold(lambda s, i: lax.cond(i % 2 == 0, lambda: s / 2 + x[i], lambda: s / 3), 0.0, picks)


@idiom(20000)
def lookup_in_two_loops(x: Array, picks: Array) -> Any:
    return fold(lambda s, some: fold(lambda s, i: s / 2 + x[i] ** 2, s, some), 0.0, picks.reshape(10, -1))


# A little of a large array is changed on each trip.


@idiom(20000)
def set_element(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: b.at[i].set(b[i - 1] / 2), x, picks)


@idiom(20000)
def swap_elements(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: b.at[i].set(b[i // 2]).at[i // 2].set(b[i]), x, picks)


@idiom(2000, 32)
def add_to_row(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: b.at[i].add(jnp.tanh(b[i // 2])), x, picks)


@idiom(32, 2000)
def set_column(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: b.at[:, i * 50].set(jnp.sin(b[:, i])), x, picks)


@idiom(20000)
def maximum_at(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: b.at[i].max(b[i // 2] + 0.25), x, picks)


@idiom(20000)
def update_in_a_branch(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: lax.cond(b[i] > 0, lambda b: b.at[i].set(b[i] / 2), lambda b: b, b), x, picks)


@idiom(20000)
def update_by_where(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: jnp.where(i % 3 == 0, b.at[i].set(b[i] / 2), b), x, picks)


@idiom(20000)
def update_by_a_mask(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: jnp.where(jnp.arange(len(b)) == i, b[i // 2] / 2, b), x, picks)


@idiom(20000)
def add_one_hot(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: b + jax.nn.one_hot(i, len(b)) * b[i // 2], x, picks)


@idiom(20000)
def update_through_a_reshape(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: b.reshape(-1, 20).at[i % 1000].multiply(0.5).ravel(), x, picks)


@idiom(2000, 32)
def sparse_descent(x: Array, picks: Array) -> Any:
    return fold(lambda w, i: w - 0.1 * jax.grad(lambda w: (w[i] @ w[i // 2]) ** 2 / 1e3)(w), x, picks)


@idiom(20000)
def count_bins(x: Array, picks: Array) -> Any:
    return fold(lambda b, some: b + jnp.bincount(some, x[some], length=len(b)), x, picks.reshape(-1, 4))


@idiom(2000, 32)
def ring_buffer(x: Array, picks: Array) -> Any:
    return fold(lambda b, i: lax.dynamic_update_slice(b, jnp.tanh(b[i - 1])[None], (i, 0)), x, picks)


# No loop.


@idiom(500, 500)
def trace_of_a_product(x: Array, picks: Array) -> Any:
    return jnp.trace(x @ x.T)


@idiom(500, 500)
def diagonal_of_a_product(x: Array, picks: Array) -> Any:
    return jnp.diag(x @ x)


@idiom(1000)
def product_with_a_diagonal(x: Array, picks: Array) -> Any:
    return jnp.diag(x) @ x


@idiom(1000)
def rows_of_distances(x: Array, picks: Array) -> Any:
    return jnp.exp(-((x[:, None] - x) ** 2))[picks[:4]]


@idiom(500)
def diagonal_of_a_hessian(x: Array, picks: Array) -> Any:
    return jnp.diag(jax.hessian(lambda x: (jnp.sin(x) * x).sum())(x))


@idiom(1000)
def sum_of_an_outer_product(x: Array, picks: Array) -> Any:
    return jnp.outer(x, x).sum(1)


@idiom(1000)
def mean_of_tiles(x: Array, picks: Array) -> Any:
    return jnp.tile(x, (1000, 1)).mean(0)


@idiom(1000)
def rows_of_an_identity(x: Array, picks: Array) -> Any:
    return jnp.eye(len(x))[picks[:8]] * x


@idiom(2000, 32)
def last_of_a_scan(x: Array, picks: Array) -> Any:
    return lax.scan(lambda s, v: (s / 2 + v, jnp.outer(s, v)), jnp.zeros(32), x)[1][-1]


@idiom(1000, 1000)
def labelled_entries(x: Array, picks: Array) -> Any:
    return jnp.take_along_axis(jnp.tanh(x), jnp.tile(picks, 5)[:, None], 1)


@idiom(100000)
def smallest_by_sorting(x: Array, picks: Array) -> Any:
    return jnp.sort(x)[:5]


@idiom(100000)
def first_of_a_running_sum(x: Array, picks: Array) -> Any:
    return jnp.cumsum(x * x)[:10]


@idiom(5000)
def running_log_sum_backwards(x: Array, picks: Array) -> Any:
    return lax.cumlogsumexp(x, reverse=True)


@idiom(200, 200)
def running_maximum(x: Array, picks: Array) -> Any:
    return lax.cummax(x, 0) + lax.cummin(x, 1, reverse=True)


@idiom(20000)
def moving_average(x: Array, picks: Array) -> Any:
    return lax.reduce_window(x, 0.0, lax.add, (500,), (1,), "SAME") / 500


@idiom(20000)
def repeated_elements(x: Array, picks: Array) -> Any:
    return jnp.repeat(x[:PICKS], picks % 50, total_repeat_length=5000)


@idiom(20000)
def log_sum_of_segments(x: Array, picks: Array) -> Any:
    return logsumexp(jax.ops.segment_sum(x, jnp.tile(picks % 100, 100), 100))


def forms(function: Idiom, shape: tuple[int, ...]) -> dict[str, Any]:
    """The lowered programs of an idiom, by the ends of their names."""

    def plain(x: Array, picks: Array) -> Any:
        return function(x, picks * 7919 % len(x))

    def lowered(function: Idiom, *batch: int) -> Any:
        arguments = jax.ShapeDtypeStruct(batch + shape, "float32"), jax.ShapeDtypeStruct((*batch, PICKS), "int32")
        return jax.jit(function, keep_unused=True).lower(*arguments)

    gradient = jax.grad(lambda x, picks: jnp.log1p(plain(x, picks) ** 2).sum())
    return {"": lowered(plain), "_grad": lowered(gradient), "_vmap": lowered(jax.vmap(plain), MEMBERS)}


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for function, shape in IDIOMS:
        for ending, program in forms(function, shape).items():
            Path(sys.argv[1], f"{function.__name__}{ending}.hlo").write_text(program.as_text("hlo"))

"""Short programs of many kinds. Each has a function of the same name in `careful.c`."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from programs import Pair, program


@program("everyday", "f32[10]", "f32[100000]")
def chebyshev_series(weights: Array, x: Array) -> Array:
    later = last = jnp.zeros_like(x)
    for k in range(9, 0, -1):
        later, last = last, weights[k] + x * last - later
    return weights[0] + x / 2 * last - later


@program("everyday", "f32[200,500]")
def log_sum_exp_of_rows(x: Array) -> Array:
    return jax.nn.logsumexp(x, axis=1)


@program("everyday", "f32[400,400]")
def edge_strength(x: Array) -> Array:
    across, down = x[1:-1, 2:] - x[1:-1, :-2], x[2:, 1:-1] - x[:-2, 1:-1]
    return jnp.sqrt(across * across + down * down)


@program("everyday", "f64[200,200]")
def periodic_laplacian(x: Array) -> Array:
    return jnp.roll(x, 1, 0) + jnp.roll(x, -1, 0) + jnp.roll(x, 1, 1) + jnp.roll(x, -1, 1) - 4 * x


@program("everyday", "u8[100000,3]")
def luminance(pixels: Array) -> Array:
    red, green, blue = pixels.astype(jnp.uint32).T
    return ((77 * red + 150 * green + 29 * blue) >> 8).astype(jnp.uint8)


@program("everyday", "f32[3,3]", "f32[3]", "f32[30000,3]")
def move_points(turn: Array, shift: Array, points: Array) -> Array:
    return points @ turn + shift


@program("everyday", "f32[30000,2]", "f32[30000,2]")
def cross_spectrum(a: Array, b: Array) -> Array:
    z = lax.complex(a[:, 0], a[:, 1]) * lax.complex(b[:, 0], -b[:, 1])
    return jnp.stack([z.real, z.imag], axis=1)


@program("everyday", "f32[1000,128]", "f32[128]")
def distances_to_a_query(rows: Array, query: Array) -> Array:
    return ((rows - query) ** 2).sum(1)


@program("everyday", "f32[500,256]")
def range_of_columns(x: Array) -> Array:
    return x.max(0) - x.min(0)


@program("everyday", "f32[1024]", "s32[100000]")
def look_up(table: Array, keys: Array) -> Array:
    return 2 * table[keys & 1023] + 1


@program("everyday", "s32[200000]", "f32[200000]")
def weighted_histogram(keys: Array, weights: Array) -> Array:
    return jnp.zeros(1024).at[keys & 1023].add(abs(weights))


@program("everyday", "u32[100000]")
def hash_to_buckets(x: Array) -> Array:
    x = (x ^ x >> 15) * jnp.uint32(0x2C1B3C6D)
    return ((x ^ x >> 13) >> 1) % 1009


@program("batched", "f32[4096]", "f32[4096]")
def oscillators(position: Array, stiffness: Array) -> Array:
    def simulate(x: Array, k: Array) -> Array:
        def step(_: int, state: Pair) -> Pair:
            x, v = state
            v = v - 0.01 * ((1 + k * k) * x + x * x * x + 0.1 * v)
            return x + 0.01 * v, v

        return lax.fori_loop(0, 200, step, (x, 0 * x))[0] + 2

    return jax.vmap(simulate)(position, stiffness)


@program("batched", "f32[10000,3,3]", "f32[10000,3]")
def small_solves(a: Array, b: Array) -> Array:
    factor = lax.linalg.cholesky(a + 8 * jnp.eye(3), symmetrize_input=False)
    return jax.scipy.linalg.cho_solve((factor, True), b[..., None])[..., 0]

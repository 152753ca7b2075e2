"""The JAX functions that both compilers run. Their arguments are random numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

Function = Callable[..., Any]
Pair = tuple[Array, Array]
TYPES = {"f32": "float32", "f64": "float64", "s32": "int32", "u32": "uint32", "u8": "uint8"}


@dataclass(frozen=True)
class Program:
    group: str
    function: Function
    parameters: list[jax.ShapeDtypeStruct]


PROGRAMS: list[Program] = []


def program(group: str, *shapes: str) -> Callable[[Function], Function]:
    """Registers a function whose parameters have these HLO shapes, such as "f32[8,3]"."""

    def parse(shape: str) -> jax.ShapeDtypeStruct:
        element, sizes = shape.removesuffix("]").split("[")
        return jax.ShapeDtypeStruct([int(size) for size in sizes.split(",") if size], TYPES[element])

    def register(function: Function) -> Function:
        PROGRAMS.append(Program(group, function, [parse(shape) for shape in shapes]))
        return function

    return register


def pool(x: Array, init: float, op: Function, size: int, stride: int, padding: str) -> Array:
    return lax.reduce_window(x, init, op, (1, size, size, 1), (1, stride, stride, 1), padding)


def conv(x: Array, k: Array, stride: int = 1, groups: int = 1) -> Array:
    return lax.conv_general_dilated(x, k, (stride, stride), "SAME", None, None, ("NHWC", "HWIO", "NHWC"), groups)


def norm(x: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


def attend(q: Array, k: Array, v: Array) -> Array:
    return jax.nn.softmax(q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5) @ v


# Loops over small arrays: simulation, control, filtering, sampling.


@program("loops", "f64[2]", "f64[2000]")
def pendulum_rk4(state: Array, torques: Array) -> Array:
    def step(s: Array, u: Array) -> Pair:
        def f(s: Array) -> Array:
            return jnp.stack([s[1], u - 9.8 * jnp.sin(s[0]) - 0.5 * s[1]])

        k1 = f(s)
        k2 = f(s + 0.005 * k1)
        k3 = f(s + 0.005 * k2)
        s = s + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + f(s + 0.01 * k3))
        return s, s

    return lax.scan(step, state, torques)[1]


@program("loops", "f64[2]", "f64[2000]")
def pendulum_gradient(state: Array, torques: Array) -> Array:
    return jax.grad(lambda u: (pendulum_rk4(state, u) ** 2).sum())(torques)


@program("loops", "f64[4,4]", "f64[2,4]", "f64[1000,2]")
def kalman_filter(a: Array, h: Array, observations: Array) -> Array:
    a = 0.9 * jnp.eye(4) + 0.05 * a

    def step(belief: Pair, z: Array) -> tuple[Pair, Array]:
        x, p = a @ belief[0], a @ belief[1] @ a.T + 0.01 * jnp.eye(4)
        s = h @ p @ h.T + 0.1 * jnp.eye(2)
        inverse = jnp.array([[s[1, 1], -s[0, 1]], [-s[1, 0], s[0, 0]]]) / (s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0])
        gain = p @ h.T @ inverse
        x, p = x + gain @ (z - h @ x), p - gain @ h @ p
        return (x, (p + p.T) / 2), x

    return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), observations)[1]


@program("loops", "f64[5,3]", "f64[5,3]")
def planets(positions: Array, velocities: Array) -> tuple[Array, ...]:
    def energy(q: Array) -> Array:
        return -lax.rsqrt(((q[:, None] - q[None]) ** 2).sum(-1) + 0.5).sum() / 2

    def step(_: int, state: Pair) -> Pair:
        p = state[1] - 1e-3 * jax.grad(energy)(state[0])
        return state[0] + 1e-3 * p, p

    return lax.fori_loop(0, 2000, step, (positions, velocities))


@program("loops", "f64[200,7]", "f64[7,3]")
def robot_arm(path: Array, links: Array) -> tuple[Array, ...]:
    def tip(angles: Array) -> Array:
        frame, place = jnp.eye(3), jnp.zeros(3)
        for joint in range(7):
            c, s = jnp.cos(angles[joint]), jnp.sin(angles[joint])
            turn = jnp.roll(jnp.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]), joint % 3, (0, 1))
            frame = frame @ turn
            place = place + frame @ links[joint]
        return place

    return lax.map(lambda angles: (tip(angles), jax.jacfwd(tip)(angles)), path)


@program("loops", "u32[2]", "f64[6]")
def metropolis(seed: Array, start: Array) -> Array:
    def density(x: Array) -> Array:
        return -(x**2).sum() / 2 - (jnp.diff(x) ** 4).sum()

    def step(x: Array, key: Array) -> Pair:
        move, accept = jax.random.split(key)
        y = x + 0.3 * jax.random.normal(move, x.shape)
        x = jnp.where(jnp.log(jax.random.uniform(accept)) < density(y) - density(x), y, x)
        return x, x

    return lax.scan(step, start, jax.random.split(seed, 1000))[1]


@program("loops", "f32[8,8]", "f32[2000,8]")
def viterbi(transition: Array, emissions: Array) -> Array:
    def forward(score: Array, emission: Array) -> Pair:
        options = score[:, None] + transition
        return options.max(0) + emission, options.argmax(0)

    score, pointers = lax.scan(forward, jnp.zeros(8), emissions)
    return lax.scan(lambda s, back: (back[s], s), score.argmax(), pointers, reverse=True)[1]


@program("loops", "f32[24,64]", "f32[500,8]")
def small_lstm(w: Array, inputs: Array) -> Array:
    def step(state: Pair, x: Array) -> tuple[Pair, Array]:
        i, f, g, o = jnp.split(jnp.concatenate([state[0], x]) @ w / 2, 4)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    return lax.scan(step, (jnp.zeros(16), jnp.zeros(16)), inputs)[1]


@program("loops", "f64[2000]")
def kepler_newton(anomalies: Array) -> Array:
    def solve(m: Array) -> Array:
        def residual(e: Array) -> Array:
            return e - 0.6 * jnp.sin(e) - m

        return lax.while_loop(lambda e: abs(residual(e)) > 1e-12, lambda e: e - residual(e) / (1 - 0.6 * jnp.cos(e)), m)

    return lax.map(solve, anomalies)


@program("loops", "f32[600]", "f32[24]")
def many_carries_gradient(rain: Array, rates: Array) -> tuple[Array, ...]:
    def runoff(rates: Array) -> Array:
        def step(stores: list[Array], inflow: Array) -> tuple[list[Array], Array]:
            after = []
            for i, store in enumerate(stores):
                outflow = jax.nn.sigmoid(rates[i]) * store
                after.append(store + inflow - outflow)
                inflow = outflow
            return after, inflow

        return (lax.scan(step, [jnp.float32(1)] * 24, abs(rain))[1] ** 2).mean()

    return jax.value_and_grad(runoff)(rates)


# Large arrays: elementwise work, reductions and data movement.


@program("fused", "f32[1024,1024]", "f32[1024]")
def bias_gelu(x: Array, bias: Array) -> Array:
    return jax.nn.gelu(x + bias)


@program("fused", "f32[1024,1024]")
def softmax(x: Array) -> Array:
    return jax.nn.softmax(x)


@program("fused", "f32[2048,768]", "f32[768]", "f32[2048,768]")
def layer_norm_gradient(x: Array, scale: Array, dy: Array) -> tuple[Array, ...]:
    return jax.vjp(lambda x, scale: norm(x) * scale, x, scale)[1](dy)


@program("fused", *["f32[2000000]"] * 4)
def adam_update(w: Array, g: Array, m: Array, v: Array) -> tuple[Array, ...]:
    m, v = 0.9 * m + 0.1 * g, 0.999 * abs(v) + 0.001 * g * g
    return w - 1e-3 * m / (jnp.sqrt(v) + 1e-3), m, v


@program("fused", "f32[512,512]")
def heat_stencil(u: Array) -> Array:
    def step(_: int, u: Array) -> Array:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u.at[1:-1, 1:-1].add(0.2 * (around - 4 * u[1:-1, 1:-1]))

    return lax.fori_loop(0, 20, step, u)


@program("fused", "f32[1024,3]")
def pairwise_forces(q: Array) -> Array:
    d = q[:, None] - q[None]
    return (d * lax.rsqrt((d**2).sum(-1, keepdims=True) + 0.1) ** 3).sum(1)


@program("fused", "f32[128,128,128]")
def roughness_gradient(x: Array) -> Array:
    return jax.grad(lambda x: sum((jnp.diff(x, axis=a) ** 2).sum() for a in range(3)))(x)


@program("fused", "u32[2]", "f32[]")
def random_normal(seed: Array, scale: Array) -> Array:
    return scale * jax.random.normal(seed, (1000, 1000))


@program("fused", "f32[20000,64]", "s32[50000]")
def embedding_and_gradient(table: Array, ids: Array) -> tuple[Array, ...]:
    rows = table[ids % 20000]
    return rows.mean(0), jnp.zeros_like(table).at[ids % 20000].add(rows)


@program("fused", "f32[1500,1500]")
def transpose_add(x: Array) -> tuple[Array, ...]:
    return x + x.T, x.sum(0)


@program("fused", "f32[64,4096]")
def sort_and_top_k(x: Array) -> tuple[Array, ...]:
    return jnp.sort(x), lax.top_k(x, 8)[0]


@program("fused", "f64[500000]", "f64[500000]")
def option_prices(spot: Array, time: Array) -> Array:
    s, t = jnp.exp(spot), abs(time) + 0.1
    d = (spot + 0.07 * t) / (0.3 * jnp.sqrt(t))
    cdf = jax.scipy.special.ndtr
    return s * cdf(d) - jnp.exp(-0.025 * t) * cdf(d - 0.3 * jnp.sqrt(t))


# Tiles, grids, broadcasts and windows, with their gradients.


@program("windows", "f32[16,56,56,32]", "f32[16,28,28,32]")
def max_pool_gradient(x: Array, dy: Array) -> tuple[Array, ...]:
    y, pull = jax.vjp(lambda x: pool(x, -jnp.inf, lax.max, 2, 2, "VALID"), x)
    return y, pull(dy)[0]


@program("windows", "f32[4,112,112,32]", "f32[4,56,56,32]")
def overlapping_pool_gradient(x: Array, dy: Array) -> tuple[Array, ...]:
    return jax.vjp(lambda x: pool(x, -jnp.inf, lax.max, 3, 2, "SAME"), x)[1](dy)


@program("windows", "f32[8,64,64,32]")
def average_pool(x: Array) -> Array:
    return pool(x, 0.0, lax.add, 3, 1, "SAME") / 9


@program("windows", "f32[256,4096]")
def cumulative_sum(x: Array) -> Array:
    return lax.reduce_window(abs(x), 0.0, lax.add, (1, 4096), (1, 1), ((0, 0), (4095, 0)))


@program("windows", "f32[8,24,40]", "f32[32,192,320]")
def tile_gradient(x: Array, dy: Array) -> tuple[Array, ...]:
    y, pull = jax.vjp(lambda x: jnp.tile(x, (4, 8, 8)), x)
    return y, pull(dy)[0]


@program("windows", "f32[128]", "f32[128]", "f32[128]", "f32[128,128,128]")
def meshgrid_gradient(x: Array, y: Array, z: Array, target: Array) -> tuple[Array, ...]:
    def loss(x: Array, y: Array, z: Array) -> Array:
        a, b, c = jnp.meshgrid(x, y, z, indexing="ij")
        return ((a * b + c - target) ** 2).mean()

    return jax.grad(loss, (0, 1, 2))(x, y, z)


@program("windows", "f32[64,1,256]", "f32[128,1]", "f32[64,128,256]")
def broadcast_gradient(a: Array, b: Array, dy: Array) -> tuple[Array, ...]:
    return jax.vjp(jnp.multiply, a, b)[1](dy)


# Matrix products and convolutions.


@program("dense", "f32[1024,1024]", "f32[1024,1024]")
def matmul(a: Array, b: Array) -> Array:
    return a @ b


@program("dense", "f32[1,768]", "f32[768,3072]", "f32[3072,768]")
def decode_step(x: Array, up: Array, down: Array) -> Array:
    return jax.nn.gelu(x @ up / 14) @ down


@program("dense", "f32[128,784]", "f32[784,256]", "f32[256,256]", "f32[256,10]", "s32[128]")
def mlp_gradient(x: Array, w1: Array, w2: Array, w3: Array, labels: Array) -> tuple[Array, ...]:
    def loss(w1: Array, w2: Array, w3: Array) -> Array:
        logits = jnp.tanh(jnp.tanh(x @ w1 / 7) @ w2 / 8) @ w3 / 8
        return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels % 10, 10)).mean()

    return jax.grad(loss, (0, 1, 2))(w1, w2, w3)


@program("dense", *["f32[12,256,64]"] * 3)
def attention(q: Array, k: Array, v: Array) -> Array:
    return attend(q, k, v)


@program("dense", "f32[128,384]", "f32[384,1152]", "f32[384,384]", "f32[384,1536]", "f32[1536,384]")
def transformer_block(x: Array, qkv: Array, out: Array, up: Array, down: Array) -> Array:
    q, k, v = (norm(x) @ qkv / 10).reshape(128, 3, 6, 64).transpose(1, 2, 0, 3)
    x = x + attend(q, k, v).transpose(1, 0, 2).reshape(128, 384) @ out / 10
    return x + jax.nn.gelu(norm(x) @ up / 10) @ down / 20


@program("dense", "f32[4,56,56,64]", "f32[3,3,64,64]", "f32[3,3,1,64]")
def conv_block(x: Array, k: Array, depthwise: Array) -> Array:
    return conv(jax.nn.relu(conv(x, k) / 12), depthwise, groups=64)


@program("dense", "f32[32,28,28,1]", "f32[3,3,1,16]", "f32[3,3,16,32]", "f32[1568,10]")
def cnn_gradient(x: Array, k1: Array, k2: Array, w: Array) -> tuple[Array, ...]:
    def loss(k1: Array, k2: Array, w: Array) -> Array:
        h = pool(jnp.tanh(conv(x, k1)), 0.0, lax.add, 2, 2, "VALID") / 4
        return ((jnp.tanh(conv(h, k2, 2) / 4).reshape(32, -1) @ w) ** 2).mean()

    return jax.grad(loss, (0, 1, 2))(k1, k2, w)


@program("dense", "f64[4096,6,6]", "f64[4096,6,6]")
def batched_small_matmul(a: Array, b: Array) -> Array:
    return a @ b @ a.swapaxes(1, 2)

"""Whole programs as people write them in JAX, under `hlolift.jit` and under `jax.jit`."""

import diffrax
import hlolift
import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
import pytest
from agreement import agree
from jax import lax


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x64():
    with jax.enable_x64():
        yield


def test_edit_distances_and_a_checksum(rng):
    def distance(a, b):
        def next_row(row, letter):
            candidates = jnp.minimum(row[1:] + 1, row[:-1] + (b != letter))
            candidates = jnp.concatenate([row[:1] + 1, candidates])
            steps = jnp.arange(len(row), dtype=jnp.int16)
            return lax.cummin(candidates - steps) + steps, None

        return lax.scan(next_row, jnp.arange(len(b) + 1, dtype=jnp.int16), a)[0][-1]

    def crc32(message):
        def shift(_, crc):
            return (crc >> 1) ^ jnp.where(crc & 1, jnp.uint32(0xEDB88320), 0)

        table = lax.fori_loop(0, 8, shift, jnp.arange(256, dtype=jnp.uint32))
        crc, _ = lax.scan(lambda crc, byte: (table[(crc ^ byte) & 255] ^ (crc >> 8), None), ~jnp.uint32(0), message)
        return jnp.unpackbits(lax.bitcast_convert_type(~crc, jnp.uint8)), lax.population_count(crc)

    def program(words, target):
        return jax.vmap(distance, (0, None))(words, target), jax.vmap(crc32)(words)

    agree(program, rng.integers(97, 101, (7, 19), np.uint8), rng.integers(97, 101, 23, np.uint8))


def test_life_and_its_connected_components(rng):
    def program(board):
        def generation(_, board):
            around = sum(jnp.roll(board, (i, j), (0, 1)).astype(jnp.int8) for i in (-1, 0, 1) for j in (-1, 0, 1))
            return (around == 3) | (board & (around == 4))

        def spread(state):
            largest = lax.reduce_window(state[0], 0, lax.max, (3, 3), (1, 1), "SAME")
            return jnp.where(board, largest, 0), state[0]

        board = lax.fori_loop(0, 9, generation, board)
        labels = jnp.where(board, jnp.arange(1, board.size + 1).reshape(board.shape), 0)
        labels, _ = lax.while_loop(lambda state: jnp.any(state[0] != state[1]), spread, (labels, -labels))
        return jnp.packbits(board, axis=1), jnp.unique(labels, size=40, return_counts=True), jnp.argwhere(board, size=9)

    agree(program, rng.random((29, 37)) < 0.35)


def test_a_ray_marcher_with_normals_from_gradients(x64):
    def scene(point, radius):
        box = jnp.abs(point - jnp.array([0.9, 0, 0])) - 0.4
        box = jnp.sqrt(jnp.sum(jnp.maximum(box, 0) ** 2) + 1e-12) - 0.1
        return -jnp.logaddexp(-16 * (jnp.linalg.norm(point) - radius), -16 * box) / 16

    def shade(direction, radius):
        eye = jnp.array([0.3, 0.2, -3])

        def is_travelling(state):
            return (state[1] < 40) & (state[0] < 6) & (scene(eye + state[0] * direction, radius) > 1e-3)

        def march(state):
            return state[0] + scene(eye + state[0] * direction, radius), state[1] + 1

        depth, steps = lax.while_loop(is_travelling, march, (0.0, 0))
        normal = jax.grad(scene)(eye + depth * direction, radius)
        lit = jnp.clip(jnp.cross(normal, direction) @ jnp.array([0.5, 0.7, 0.1]), 0.05, 1) ** (1 / 2.2)
        return lax.cond(depth < 6, lambda: lit, lambda: jnp.arctan2(direction[1], direction[0])), steps

    def program(radius):
        rays = jnp.stack([*jnp.mgrid[-0.4:0.4:13j, -0.3:0.3:11j], jnp.ones((13, 11))], -1)
        rays /= jnp.linalg.norm(rays, axis=-1, keepdims=True)
        return jnp.vectorize(shade, signature="(3),()->(),()")(rays, radius)

    agree(program, 0.7)


def test_the_gradient_of_a_quantum_circuit(rng):
    def energy(angles):
        state = jnp.zeros((2,) * 7, jnp.complex64).at[(0,) * 7].set(1)
        for layer in angles:
            for qubit, (theta, phi) in enumerate(layer):
                cos, sin, phase = jnp.cos(theta), jnp.sin(theta), jnp.exp(1j * phi)
                gate = jnp.array([[cos, -sin * phase], [sin * phase.conj(), cos]])
                state = jnp.moveaxis(jnp.tensordot(gate, state, (1, qubit)), 0, qubit)
            for _ in range(7):
                state = jnp.moveaxis(state.at[1].set(jnp.flip(state[1], 0)), 0, -1)
        density = jnp.einsum("ai,bi->ab", state.reshape(4, -1), state.reshape(4, -1).conj())
        return jnp.trace(density @ jnp.kron(jnp.diag(jnp.array([1, -1])), jnp.eye(2)[::-1])).real, density

    agree(jax.value_and_grad(energy, has_aux=True), rng.normal(size=(2, 7, 2)))


def test_the_gradient_of_an_image_warp(rng):
    def mismatch(motion, image):
        large = jax.image.resize(image, (30, 34), "cubic")
        blurred = jsp.signal.convolve2d(jnp.pad(large, 2, "reflect"), jnp.outer(*[jnp.hanning(5)] * 2), "valid")
        grid = jnp.einsum("ij,jhw->ihw", motion[:, :2], jnp.indices(large.shape)) + motion[:, 2, None, None]
        warped = jsp.ndimage.map_coordinates(blurred, list(grid), order=1, mode="mirror")
        small = jax.image.resize(jnp.rot90(warped), image.shape, "lanczos3")
        return jnp.mean(jnp.hypot(*jnp.gradient(small - image))), jnp.percentile(small, jnp.array([5, 50]), axis=0)

    motion = np.array([[0.9317, 0.2113, 1.31737], [-0.1709, 1.0731, -2.41319]])
    agree(jax.grad(mismatch, (0, 1), has_aux=True), motion, rng.random((13, 16)))


def test_a_regulator_from_matrix_functions(rng, x64):
    def cost(a, b):
        block = jsp.linalg.expm(0.1 * jnp.block([[a, b], [jnp.zeros((2, 7))]]))
        a, b = block[:5, :5], block[:5, 5:]

        def backward(value, _):
            gain = jsp.linalg.solve(jnp.eye(2) + b.T @ value @ b, b.T @ value @ a, assume_a="pos")
            value = jnp.eye(5) + a.T @ value @ (a - b @ gain)
            return (value + value.T) / 2, gain

        value, gains = lax.scan(backward, jnp.eye(5), length=15, reverse=True)
        closed = jnp.linalg.matrix_power(a - b @ gains[0], 5)
        return jnp.linalg.slogdet(value)[1], (jnp.linalg.pinv(b), jnp.linalg.cond(closed), jnp.poly(jnp.diag(closed)))

    agree(jax.value_and_grad(cost, (0, 1), has_aux=True), rng.normal(size=(5, 5)), rng.normal(size=(5, 2)))


def test_a_stack_machine():
    def program(code, inputs):
        def binary(operation):
            return lambda stack, top, _: (stack.at[top - 2].set(operation(stack[top - 2], stack[top - 1])), top - 1)

        operations = [lambda stack, top, value: (stack.at[top].set(value), top + 1)]
        operations += [lambda stack, top, value: (stack.at[top].set(stack[top - value]), top + 1)]
        operations += map(binary, [jnp.add, jnp.multiply, jnp.floor_divide, jnp.mod, jnp.gcd, jnp.left_shift])

        def run(first):
            def step(state, instruction):
                stack, top = lax.switch(instruction[0], operations, *state, instruction[1])
                return (stack, top), stack[top - 1]

            return lax.scan(step, (jnp.zeros(6, int).at[0].set(first), 1), code)

        return run(inputs[0]), lax.map(run, inputs, batch_size=3)

    code = [[1, 1], [0, -7], [3, 0], [0, 3], [4, 0], [1, 2], [0, 60], [6, 0], [5, 0], [0, 4], [7, 0], [2, 0], [9, 0]]
    agree(program, np.array(code), np.array([12, -45, 0, 7, 1 << 28, 90, -1]))


def test_shortest_paths_and_page_rank(rng):
    def program(sources, targets, lengths):
        table = jnp.full((21, 21), 1e3).at[sources, targets].min(lengths)
        table = jnp.fill_diagonal(table, 0, inplace=False)
        table = lax.fori_loop(0, 21, lambda k, table: jnp.minimum(table, table[:, k, None] + table[k]), table)
        degrees = jnp.bincount(sources, length=21)

        def vote(_, rank):
            return 0.15 / 21 + 0.85 * jax.ops.segment_sum((rank / degrees.clip(1))[sources], targets, 21)

        order = jnp.lexsort((targets, sources))
        rows = jnp.repeat(jnp.arange(21), degrees, total_repeat_length=len(sources))
        farthest = jnp.nanargmax(jnp.where(table < 1e3, table, jnp.nan), axis=1)
        starts = jnp.searchsorted(sources[order], jnp.arange(22))
        return table, lax.fori_loop(0, 20, vote, jnp.ones(21) / 21), order, rows, farthest, starts

    agree(program, *rng.integers(0, 21, (2, 70)), rng.integers(1, 30, 70).astype(float))


def test_an_audio_front_end_with_a_parallel_filter(rng):
    def program(samples):
        def compose(first, second):
            return first[0] * second[0], second[0] * first[1] + second[1]

        signal = samples / 32768
        _, smooth = lax.associative_scan(compose, (jnp.full_like(signal, 0.6), signal), axis=1)
        _, _, spectrum = jsp.signal.stft(smooth, nperseg=60, noverlap=45, detrend="linear")
        edges = jnp.geomspace(1, 30, 10)
        bands = jax.vmap(lambda k: jnp.interp(jnp.arange(31), edges, jnp.arange(10) == k))(jnp.arange(1, 9))
        cepstrum = jsp.fft.dct(jnp.log10(bands @ jnp.abs(spectrum) ** 2 + 1e-3), axis=1, norm="ortho")
        _, restored = jsp.signal.istft(spectrum, nperseg=60, noverlap=45)
        return cepstrum, restored, jnp.correlate(signal[0], signal[1, :50], "same"), jnp.histogram(samples, 9)[0]

    agree(program, rng.integers(-20000, 20000, (2, 701), np.int16))


def test_the_laplacian_of_a_quantised_mixture_of_experts(rng, x64):
    def field(point, router, experts, scales):
        scores, chosen = lax.top_k(jax.nn.log_sigmoid(router @ point), 2)
        hidden = jax.nn.mish(jnp.einsum("eij,j->ei", experts[chosen] * scales[chosen, None, None], point))
        return jax.nn.softmax(scores) @ jnp.prod(1 + jnp.sinc(hidden), axis=1)

    def program(points, router, weights):
        scales = jnp.abs(weights).max((1, 2)) / 127
        experts = jnp.round(weights / scales[:, None, None]).astype(jnp.int8)
        overlaps = jnp.einsum("eij,fij->ef", experts, experts, preferred_element_type=jnp.int32)

        def residual(router):
            hessians = jax.vmap(jax.hessian(field), (0, None, None, None))(points, router, experts, scales)
            return jnp.var(jnp.trace(hessians, axis1=1, axis2=2))

        return overlaps, jax.value_and_grad(residual)(router)

    agree(program, rng.normal(size=(9, 3)), rng.normal(size=(5, 3)), rng.normal(size=(5, 6, 3)))


def test_a_diffrax_solve(x64):
    def solve(start, rates, most_steps=4096):
        def change(_, y, rates):
            return jnp.array([rates[0] - rates[1] * y[1], rates[2] * y[0] - rates[3]]) * y

        settings = {"saveat": diffrax.SaveAt(ts=jnp.linspace(0, 10, 20)), "max_steps": most_steps}
        settings["stepsize_controller"] = diffrax.PIDController(rtol=1e-8, atol=1e-8)
        solution = diffrax.diffeqsolve(diffrax.ODETerm(change), diffrax.Tsit5(), 0, 10, 0.1, start, rates, **settings)
        return solution.ys, solution.stats["num_steps"]

    arguments = np.array([1.0, 1.0]), np.array([1.5, 1.0, 1.0, 3.0])
    agree(solve, *arguments)
    # diffrax reports a failure through a Python callback.
    with pytest.raises(hlolift.Error, match="maximum number of solver steps"):
        hlolift.jit(solve, static_argnums=2)(*arguments, 3)

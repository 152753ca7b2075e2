"""Programs that call Python."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import checkify, io_callback
from numpy.testing import assert_array_equal

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_a_pure_callback_takes_and_gives_any_arrays():
    def host(x, flag):
        return np.asarray(x).T, {"count": np.int32(flag), "none": np.zeros(0, bool)}

    transposed, rest = jax.jit(lambda x: jax.pure_callback(host, host(X, True), x + 1, x[0, 0] == 0))(X)
    assert_array_equal(transposed, X.T + 1)
    assert (rest["count"], rest["none"].shape) == (1, (0,))


@pytest.mark.parametrize("ordered", [True, False])
def test_each_callback_runs_once_and_in_order(ordered):
    seen = []

    def note(x):
        io_callback(lambda x: seen.append(x), None, x, ordered=ordered)

    @jax.jit
    def count(start):
        note(start)
        note(start)
        lax.fori_loop(1, 4, lambda step, _: lax.cond(step != 2, note, lambda _: None, start + step), None)

    count(10)
    count(20)
    jax.effects_barrier()
    assert [int(x) for x in seen] == [10, 10, 11, 13, 20, 20, 21, 23]


def test_debug_print(capsys):
    jax.jit(lambda x: jax.debug.print("sum {}", x.sum(), ordered=True))(X)
    assert capsys.readouterr().out == "sum 15.0\n"


def test_programs_that_share_code_keep_their_own_callbacks():
    functions = [jax.jit(lambda x, host=host: jax.pure_callback(host, x, x)) for host in (np.negative, np.square)]
    assert_array_equal([function(X) for function in functions], [-X, X * X])


def test_a_callback_may_call_jax_and_be_called_back_in_turn():
    def nested(depth):
        inner = nested(depth - 1) if depth else jnp.negative
        return jax.jit(lambda x: 2 * jax.pure_callback(inner, x, x + 1))

    assert nested(2)(np.int32(5)) == -64
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(nested(2), np.int32(5)).result() == -64


def test_callbacks_run_from_eight_threads():
    double = jax.jit(lambda x: jax.pure_callback(lambda x: 2 * x, x, x))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda x: int(double(np.int32(x))), range(64))) == list(range(0, 128, 2))


def test_an_exception_reaches_the_caller():
    def host(x):
        if x < 0:
            raise KeyError("below zero")
        return x

    checked = jax.jit(lambda x: io_callback(host, x, x, ordered=True))
    with pytest.raises(jax.errors.JaxRuntimeError, match="(?s)in host.*KeyError: 'below zero'"):
        checked(np.float32(-1))
    assert checked(np.float32(1)) == 1


def test_a_result_of_the_wrong_shape_is_an_exception():
    with pytest.raises(jax.errors.JaxRuntimeError, match="shape"):
        jax.jit(lambda x: jax.pure_callback(np.ravel, x, x))(X)


def test_checkify():
    def function(x):
        checkify.check(x > 0, "{} is not positive", x)
        return x

    checked = jax.jit(checkify.checkify(function))
    assert checked(1)[0].get() is None
    assert "-1 is not positive" in checked(-1)[0].get()


def test_an_error_of_equinox_is_raised_only_if_it_holds():
    import equinox

    checked = equinox.filter_jit(lambda x: equinox.error_if(x, x < 0, "below zero"))
    assert checked(jnp.array(1.0)) == 1
    with pytest.raises(equinox.EquinoxRuntimeError, match="below zero"):
        checked(jnp.array(-1.0))


def test_a_solve_of_diffrax():
    import diffrax

    decay = diffrax.ODETerm(lambda t, y, rate: -rate * y)

    def end(rate):
        return diffrax.diffeqsolve(decay, diffrax.Tsit5(), 0, 1, 0.1, 1.0, rate).ys[0]

    np.testing.assert_allclose(jax.value_and_grad(end)(2.0), [np.exp(-2), -np.exp(-2)], rtol=1e-4)

"""`hlolift.compile`, which needs no JAX."""

import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import hlolift
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SCALE = "main { x = f32[rows,2] parameter(0)  factor = f32[] parameter(1)  y = multiply(x, factor) }"
ENDLESS = """
finite { x = f32[] parameter(0)  go = is-finite(x) }
step { x = f32[] parameter(0)  y = sine(x) }
main { x = f32[] parameter(0)  y = while(x), condition=finite, body=step }
"""
X = np.arange(6, dtype=np.float32).reshape(3, 2)
TYPES = {"pred": bool, "bf16": ml_dtypes.bfloat16, "c64": np.complex64, "c128": np.complex128}
TYPES |= {f"{hlo}{bits}": f"{name}{bits}" for hlo, name in [("s", "int"), ("u", "uint")] for bits in (8, 16, 32, 64)}
TYPES |= {f"f{bits}": f"float{bits}" for bits in (16, 32, 64)}


def python(script):
    """What a script prints in a process of its own."""
    script = f"import hlolift, os, signal, threading\nENDLESS = {ENDLESS!r}\n{script}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize("backend", ["jit", "interpreter"])
@pytest.mark.parametrize("size", ["3", "?"])
@pytest.mark.parametrize("name", TYPES)
def test_every_type_goes_in_and_comes_out(name, size, backend):
    text = f"main {{ x = {name}[{size}] parameter(0)  y = reverse(x), dimensions={{0}} }}"
    x = np.array([0, 1, 2]).astype(TYPES[name])
    y = hlolift.compile(text, backend=backend)(x)
    assert_array_equal(y, x[::-1], strict=True)
    assert y.flags.writeable


def test_tuples_are_flat_and_an_array_is_itself():
    text = "main { p = (s32[], (f32[2])) parameter(0)  nothing = tuple()  all = tuple(p, nothing) }"
    count, values = hlolift.compile(text)(1, [2, 3.5])
    assert (count.shape, count, values.tolist()) == ((), 1, [2, 3.5])
    assert hlolift.compile("main { nothing = tuple() }")() == ()


def test_the_signature_can_be_read():
    scale = hlolift.compile(SCALE)
    assert scale.parameters == [("x", np.float32, (None, 2)), ("factor", np.float32, ())]
    assert scale.results == [hlolift.ArraySpec("out0", np.dtype(np.float32), (None, 2))]
    assert repr(hlolift.compile(SCALE, sizes={"rows": 5})).endswith("(x: f32[5,2], factor: f32[]) -> (f32[5,2])>")


def test_text_may_be_saved_by_windows():
    assert_array_equal(hlolift.compile("\ufeff" + SCALE.replace("  ", "\r\n"))(X, 2), 2 * X)


def test_any_layout_gives_the_same_result():
    scale = hlolift.compile(SCALE)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(3, 2)
    for x in [np.asfortranarray(X), X[::-1], X.astype(">f4"), np.broadcast_to(X[0], (4, 2)), unaligned, X[:0]]:
        assert_array_equal(scale(x, np.float32(2)), 2 * x)


def test_a_contiguous_argument_is_not_copied():
    first = hlolift.compile("main { x = f32[1000000] parameter(0)  y = slice(x), slice={[0:1]} }")

    def peak(x):
        tracemalloc.start()
        first(x)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(np.zeros(1_000_000, np.float32)) < 1000
    assert peak(np.zeros(2_000_000, np.float32)[::2]) > 4_000_000


@pytest.mark.parametrize("backend", ["jit", "interpreter"])
def test_any_byte_but_zero_is_true(backend):
    count = hlolift.compile("main { x = pred[4] parameter(0)  y = s32[4] convert(x) }", backend=backend)
    assert count(np.array([0, 1, 2, 255], np.uint8).view(bool)).tolist() == [0, 1, 1, 1]


def test_bools_that_change_during_a_call_are_still_0_or_1():
    count = hlolift.compile("main { x = pred[4000000] parameter(0)  y = u8[4000000] convert(x) }", threads=1)
    raw, done = np.ones(4_000_000, np.uint8), threading.Event()

    def scribble():
        while not done.is_set():
            raw[-1] = 255
            raw[-1] = 1

    with ThreadPoolExecutor(1) as pool:
        pool.submit(scribble)
        try:
            assert [count(raw.view(bool))[-1] for _ in range(20)] == [1] * 20
        finally:
            done.set()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_array_that_changes_its_type_after_its_check_is_refused():
    x = X.copy()

    class Factor:
        def __array__(self, dtype=None, copy=None):
            x.dtype = np.uint8
            return np.array(2, np.float32)

    with pytest.raises(TypeError, match=r"argument 0 \(`x`\) changed its type"):
        hlolift.compile(SCALE.replace("rows,2", "rows,columns"))(x, Factor())


def test_results_outlive_the_executable_and_later_calls():
    scale = hlolift.compile(SCALE)
    first, second = scale(X, 2), scale(X, 3)
    del scale
    assert_array_equal(second - first, X)


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ((X,), TypeError, "the call has 1"),
        ((X.astype(float), 1), TypeError, r"argument 0 \(`x`\) must be float32, but it is float64"),
        ((X, 1j), TypeError, "`factor`.* complex128"),
        ((X, "1"), TypeError, "`factor`"),
        ((X, None), TypeError, "`factor`"),
        ((X.T, 1), hlolift.Error, r"must be f32\[rows,2\], but it is f32\[2,3\]"),
    ],
)
def test_wrong_arguments_are_named(arguments, kind, words):
    with pytest.raises(kind, match=words):
        hlolift.compile(SCALE)(*arguments)


def test_python_numbers_are_not_truncated():
    same = hlolift.compile("main { x = s8[] parameter(0) }")
    with pytest.raises(TypeError, match="int8"):
        same(1.5)
    with pytest.raises(OverflowError):
        same(300)


def test_a_bad_program_has_a_place_and_a_suggestion():
    with pytest.raises(hlolift.Error, match=r"(?s)<text>:1:\d+: .*`multiply`"):
        hlolift.compile(SCALE.replace("multiply", "multiplu"))
    with pytest.raises(ValueError, match="'jit' or 'interpreter'"):
        hlolift.compile(SCALE, backend="xla")


def test_memory_is_capped():
    with pytest.raises(MemoryError):
        hlolift.compile(SCALE, memory_limit=1000)(np.zeros((1000, 2), np.float32), 1)


def test_a_python_callback_is_a_warning_and_then_an_error():
    with pytest.warns(UserWarning, match="Python callback"):
        calls = hlolift.compile('main { y = f32[] custom-call(), custom_call_target="xla_ffi_python_cpu_callback" }')
    with pytest.raises(hlolift.Error, match="reached"):
        calls()


def test_a_pickle_keeps_the_options():
    copy = pickle.loads(pickle.dumps(hlolift.compile(SCALE, sizes={"rows": 3}, threads=1)))
    assert copy.parameters[0].shape == (3, 2)
    assert_array_equal(copy(X, 2), 2 * X)


def test_eight_threads_share_an_executable():
    scale, x = hlolift.compile(SCALE), np.ones((50_000, 2), np.float32)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda factor: scale(x, factor).mean(), range(64))) == list(range(64))


def test_jax_is_not_imported():
    assert python("import sys; hlolift.compile(ENDLESS); print('jax' in sys.modules)").stdout == "False\n"


# The timer's thread can send its signal only if the call has released the GIL.
INTERRUPT = "endless = hlolift.compile(ENDLESS)\nthreading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()\n"


@pytest.mark.skipif(sys.platform == "win32", reason="only Unix can interrupt a call")
class TestCtrlC:
    def test_it_stops_an_endless_loop(self):
        script = "try: endless(1)\nexcept KeyboardInterrupt: print(endless(float('inf')))"
        assert python(INTERRUPT + script).stdout == "inf\n"

    def test_a_handler_that_returns_lets_the_call_go_on(self):
        script = """
def first(*_):
    print("first")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
signal.signal(signal.SIGINT, first)
"""
        outcome = python(script + INTERRUPT + "endless(1)")
        assert (outcome.stdout, outcome.stderr.split()[-1]) == ("first\n", "KeyboardInterrupt")

    def test_a_handler_that_returns_does_not_restart_the_call(self):
        # The loop takes a good part of a second, so a call that started again at each signal would never end.
        script = """
count = hlolift.compile('''
below { i = f64[] parameter(0)  end = f64[] constant(2e8)  go = compare(i, end), direction=LT }
step { i = f64[] parameter(0)  one = f64[] constant(1)  next = add(i, one) }
main { i = f64[] parameter(0)  last = while(i), condition=below, body=step }
''')
def again(*_):
    timer = threading.Timer(0.005, os.kill, [os.getpid(), signal.SIGINT])
    timer.daemon = True
    timer.start()
signal.signal(signal.SIGINT, again)
again()
print(count(0.0), flush=True)
os._exit(0)
"""
        assert python(script).stdout == "200000000.0\n"

    def test_a_handler_that_raises_stops_the_call(self):
        outcome = python(f"signal.signal(signal.SIGINT, lambda *_: exit(7))\n{INTERRUPT}endless(1)")
        assert outcome.returncode == 7

    def test_the_default_action_is_kept(self):
        outcome = python(f"signal.signal(signal.SIGINT, signal.SIG_DFL)\n{INTERRUPT}endless(1)")
        assert (outcome.returncode, outcome.stderr) == (-signal.SIGINT, "")

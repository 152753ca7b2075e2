//! Ctrl-C during a call.
//!
//! Python runs a signal's handler on the main thread, which a call keeps busy, and a cancelled call cannot go on. So a
//! call is cancelled only once it is certain that the handler raises. Python's default handler always does, and then
//! `SIGINT` sets the cancel flag itself. Any other has to be asked, so the call leaves the main thread free for it.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use hlolift_pjrt::Length;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

/// How long a signal waits for a handler of the user's.
const PATIENCE: Duration = Duration::from_millis(10);
const SIGINT: c_int = 2;

static MAIN_THREAD: AtomicU64 = AtomicU64::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static NEVER: AtomicBool = AtomicBool::new(false);

/// Notes which thread runs Python's signal handlers, now and in the child of each fork.
pub fn initialize(py: Python) -> PyResult<()> {
    #[pyfunction]
    fn find_main_thread(py: Python) -> PyResult<()> {
        MAIN_THREAD.store(py.import("threading")?.call_method0("main_thread")?.getattr("ident")?.extract()?, Relaxed);
        Ok(())
    }
    if cfg!(unix) {
        let hook = PyDict::new(py);
        hook.set_item("after_in_child", wrap_pyfunction!(find_main_thread, py)?)?;
        py.import("os")?.call_method("register_at_fork", (), Some(&hook))?;
    }
    find_main_thread(py)
}

/// Makes a call exactly once, and without the GIL unless it is brief. The error is what a signal's handler raised.
pub fn watch<T: Send>(py: Python, length: Length, call: impl FnOnce(&AtomicBool) -> T + Send) -> PyResult<T> {
    static HANDLER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static DEFAULT_HANDLER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if length == Length::Brief {
        return Ok(call(&NEVER));
    }
    if is_main_thread() {
        // The wrappers in `signal` take microseconds.
        let handler = HANDLER.import(py, "_signal", "getsignal")?.call1((SIGINT,))?;
        if handler.is(DEFAULT_HANDLER.import(py, "_signal", "default_int_handler")?) {
            return until_interrupted(py, call);
        }
        if handler.is_callable() && length == Length::Unbounded {
            return beside_handlers(py, call);
        }
    }
    Ok(py.detach(|| call(&NEVER)))
}

fn until_interrupted<T: Send>(py: Python, call: impl FnOnce(&AtomicBool) -> T + Send) -> PyResult<T> {
    let diversion = Diversion::start();
    py.check_signals()?;
    let outcome = py.detach(|| call(&INTERRUPTED));
    if diversion.end() {
        // A callback may have taken Python's exception already.
        py.check_signals()?;
        return Err(PyKeyboardInterrupt::new_err(()));
    }
    Ok(outcome)
}

fn beside_handlers<T: Send>(py: Python, call: impl FnOnce(&AtomicBool) -> T + Send) -> PyResult<T> {
    let cancelled = &AtomicBool::new(false);
    py.detach(|| {
        thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let runner = thread::Builder::new().name("hlolift-call".into()).stack_size(8 << 20);
            let runner = runner.spawn_scoped(scope, move || {
                let _running = running;
                call(cancelled)
            })?;
            while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals()).inspect_err(|_| cancelled.store(true, Relaxed))?;
            }
            Ok(runner.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
        })
    })
}

/// Off Unix no thread counts as the main one, so an interrupt takes effect when the call returns.
pub fn is_main_thread() -> bool {
    #[cfg(unix)]
    // SAFETY: the query has no precondition.
    return unsafe { libc::pthread_self() } as u64 == MAIN_THREAD.load(Relaxed);
    #[cfg(not(unix))]
    false
}

/// While this lives, `SIGINT` also sets [`INTERRUPTED`]. It holds the action to put back.
struct Diversion(#[cfg(unix)] libc::sigaction);

impl Diversion {
    #[cfg(unix)]
    fn start() -> Self {
        extern "C" fn interrupt(signal: c_int) {
            INTERRUPTED.store(true, Relaxed);
            // SAFETY: this does what Python's own C handler does, and is documented as safe in one.
            unsafe { pyo3::ffi::PyErr_SetInterruptEx(signal) };
        }
        // SAFETY: zeros are a valid action, and the handler does only what one may.
        unsafe {
            let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = interrupt as *const () as usize;
            libc::sigaction(SIGINT, &action, &mut earlier);
            Self(earlier)
        }
    }

    #[cfg(not(unix))]
    fn start() -> Self {
        Self()
    }

    /// Says whether the signal came.
    fn end(self) -> bool {
        INTERRUPTED.load(Relaxed)
    }
}

#[cfg(unix)]
impl Drop for Diversion {
    fn drop(&mut self) {
        // SAFETY: this is the action that was in place.
        unsafe { libc::sigaction(SIGINT, &self.0, std::ptr::null_mut()) };
        // In a call from a callback this clears the flag of the outer call too, which the exception then ends.
        INTERRUPTED.store(false, Relaxed);
    }
}

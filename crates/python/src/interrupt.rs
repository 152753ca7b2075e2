//! Ctrl-C during a call.
//!
//! Python's handler only leaves a note for the main thread, which is busy in generated code. So for the length of a
//! call on that thread, `SIGINT` sets the call's cancel flag instead, and is then passed on to its real handler.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use hlolift::ErrorKind;
use pyo3::prelude::*;

use crate::exception;

static MAIN_THREAD: AtomicU64 = AtomicU64::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Notes which thread runs Python's signal handlers.
pub fn find_main_thread(py: Python) -> PyResult<()> {
    MAIN_THREAD.store(py.import("threading")?.call_method0("main_thread")?.getattr("ident")?.extract()?, Relaxed);
    Ok(())
}

/// Makes a call without the GIL. If Python's handler of an interrupt raises nothing, the call starts again.
pub fn detached(py: Python, mut call: impl FnMut(&AtomicBool) -> hlolift::Result<()> + Send) -> PyResult<()> {
    static NEVER: AtomicBool = AtomicBool::new(false);
    loop {
        py.check_signals()?;
        let diversion = Diversion::start();
        let cancelled = if diversion.is_some() { &INTERRUPTED } else { &NEVER };
        match py.detach(|| call(cancelled)) {
            Err(error) if error.kind() == ErrorKind::Cancelled => {}
            outcome => return outcome.map_err(exception),
        }
    }
}

/// While this lives, `SIGINT` sets [`INTERRUPTED`]. It holds the action to put back.
#[cfg(unix)]
struct Diversion(libc::sigaction);

#[cfg(unix)]
impl Diversion {
    /// Does nothing on another thread than the main one, or if the signal has no handler.
    fn start() -> Option<Self> {
        extern "C" fn interrupt(_: libc::c_int) {
            INTERRUPTED.store(true, Relaxed);
        }
        // SAFETY: zeros are a valid action, and the handler only stores to an atomic.
        let diversion = unsafe {
            if libc::pthread_self() as u64 != MAIN_THREAD.load(Relaxed) {
                return None;
            }
            let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = interrupt as *const () as usize;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(libc::SIGINT, &action, &mut earlier);
            Self(earlier)
        };
        (![libc::SIG_DFL, libc::SIG_IGN].contains(&diversion.0.sa_sigaction)).then_some(diversion)
    }
}

#[cfg(unix)]
impl Drop for Diversion {
    fn drop(&mut self) {
        // SAFETY: this is the action that was in place, and it gets the signal that was meant for it.
        unsafe {
            libc::sigaction(libc::SIGINT, &self.0, std::ptr::null_mut());
            if INTERRUPTED.swap(false, Relaxed) {
                libc::raise(libc::SIGINT);
            }
        }
    }
}

/// Elsewhere an interrupt takes effect when the call returns.
#[cfg(not(unix))]
struct Diversion;

#[cfg(not(unix))]
impl Diversion {
    fn start() -> Option<Self> {
        None
    }
}

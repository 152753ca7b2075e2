//! Python as the host of the PJRT plugin.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;

use hlolift::{Call, HostError};
use hlolift_pjrt::{Ending, Handler, Length, Tokens};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::{callback, interrupt};

pub struct Interpreter;

/// Makes Python the plugin's host, and gives the plugin's table of functions in the capsule that jaxlib takes.
#[pyfunction]
pub fn pjrt_api(py: Python) -> PyResult<Bound<PyAny>> {
    let api = hlolift_pjrt::api(&Interpreter);
    // SAFETY: the table and the name are never freed.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(api.as_ptr(), c"pjrt_c_api".as_ptr(), None)) }
}

/// How many programs' code is kept for JAX to compile again.
#[pyfunction]
pub fn cache_size() -> usize {
    hlolift_pjrt::cache_size()
}

/// Lets go of that code.
#[pyfunction]
pub fn clear_cache(py: Python) {
    py.detach(hlolift_pjrt::clear_cache);
}

impl hlolift_pjrt::Host for Interpreter {
    fn supervise(&self, call: &mut (dyn FnMut(&AtomicBool) + Send)) -> Ending {
        if !interrupt::is_main_thread() {
            call(&AtomicBool::new(false));
            return Ending::Finished;
        }
        attach(|py| match interrupt::watch(py, Length::Unbounded, call) {
            Ok(()) => Ending::Finished,
            Err(error) => {
                raise_soon(error);
                Ending::Interrupted
            }
        })
    }

    fn handler(&self, target: &str) -> Result<Option<Handler>, String> {
        let find = |py: Python| {
            let capsule = py.import("hlolift._backend")?.call_method1("find_handler", (target,))?;
            if capsule.is_none() {
                return Ok(None);
            }
            // SAFETY: jaxlib's capsules have no name, and hold the handlers that libraries have registered for good.
            let function = NonNull::new(unsafe { ffi::PyCapsule_GetPointer(capsule.as_ptr(), std::ptr::null()) });
            // SAFETY: as above.
            function.map(|function| Some(unsafe { Handler::new(function) })).ok_or_else(|| PyErr::fetch(py))
        };
        attach(|py| find(py).map_err(|error| error.value(py).to_string()))
    }

    unsafe fn callback(&self, function: *mut c_void, tokens: &Tokens, call: &mut Call) -> Result<(), HostError> {
        let outcome = attach(|py| {
            // SAFETY: the caller vouches that it is a Python object.
            let function = unsafe { Bound::from_borrowed_ptr(py, function.cast()) };
            callback::run(&function, tokens, call).map_err(|error| callback::Raised::new(py, error))
        });
        Ok(outcome?)
    }
}

/// Takes the GIL. Inside a callback PyO3 believes that it has it, though jaxlib may have released it since.
fn attach<T>(body: impl FnOnce(Python) -> T) -> T {
    struct Held(ffi::PyGILState_STATE);

    impl Drop for Held {
        fn drop(&mut self) {
            // SAFETY: this is the state from below, on the same thread.
            unsafe { ffi::PyGILState_Release(self.0) }
        }
    }
    // SAFETY: Python has called jaxlib, which has called the plugin, so it is running.
    let _held = Held(unsafe { ffi::PyGILState_Ensure() });
    Python::attach(body)
}

/// Has the main thread raise an exception once it is back in Python code. jaxlib would turn an error of the plugin's
/// into a `JaxRuntimeError`, which `except KeyboardInterrupt` does not catch, and `except Exception` does.
fn raise_soon(error: PyErr) {
    extern "C" fn raise(error: *mut c_void) -> c_int {
        // SAFETY: this is the box from below, and Python makes the call once, with the GIL.
        unsafe { Box::from_raw(error.cast::<PyErr>()).restore(Python::assume_attached()) };
        -1
    }
    // SAFETY: the function suits its argument. If Python's queue is full, the results still carry an error.
    unsafe { ffi::Py_AddPendingCall(Some(raise), Box::into_raw(Box::new(error)).cast()) };
}

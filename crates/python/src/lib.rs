//! `hlolift._native`: executables that take and give NumPy arrays, and the backend of JAX. `_native.pyi` has its types.

mod arrays;
mod backend;
mod callback;
mod executable;
mod inspect;
mod interrupt;

use std::ffi::OsString;

use hlolift::{ErrorKind, Mismatch};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(hlolift, Error, PyValueError, "hlolift refused a program, or the sizes of a call.");

fn exception(error: hlolift::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Argument(Mismatch::Count | Mismatch::Element) => PyTypeError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        _ => Error::new_err(message),
    }
}

/// Runs the `hlolift` command on the words of its line, and gives its exit status.
#[pyfunction]
fn command(words: Vec<OsString>) -> u8 {
    hlolift_cli::run(words)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    interrupt::initialize(module.py())?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("STABLEHLO_VERSION", hlolift_pjrt::STABLEHLO_VERSION.map(|number| number.to_string()).join("."))?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(backend::pjrt_api, module)?)?;
    module.add_function(wrap_pyfunction!(backend::cache_size, module)?)?;
    module.add_function(wrap_pyfunction!(backend::clear_cache, module)?)?;
    module.add_function(wrap_pyfunction!(inspect::start_profile, module)?)?;
    module.add_function(wrap_pyfunction!(inspect::stop_profile, module)?)?;
    module.add_class::<executable::Executable>()
}

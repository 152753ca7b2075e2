//! `hlolift._native`: executables that take and give NumPy arrays. `_native.pyi` has its types.

mod arrays;
mod executable;
mod interrupt;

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

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    interrupt::initialize(module.py())?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<executable::Executable>()
}

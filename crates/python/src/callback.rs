//! JAX's callbacks: Python functions that take and give NumPy arrays, and `None` for each token.

use std::fmt;

use hlolift::{Call, RawResult, TensorView};
use hlolift_pjrt::Tokens;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::Type;

pub fn run(function: &Bound<PyAny>, tokens: &Tokens, call: &mut Call) -> PyResult<()> {
    let py = function.py();
    call.with_bytes(|operands, results| {
        // The function may keep its arguments, so they are copies.
        let copy = |view: &TensorView| Type::new(py, view.element())?.copy_of(py, view);
        let mut operands = operands.iter();
        let arguments = tokens.operands.iter().map(|&is_token| if is_token { None } else { operands.next().map(copy) });
        let arguments = arguments.map(Option::transpose).collect::<PyResult<Vec<_>>>()?;
        let values = function.call1(PyTuple::new(py, arguments)?)?;
        let positions = (0..tokens.results.len()).filter(|&position| !tokens.results[position]);
        positions.zip(results).try_for_each(|(position, result)| store(&values.get_item(position)?, position, result))
    })
}

fn store(value: &Bound<PyAny>, position: usize, result: &mut RawResult) -> PyResult<()> {
    let (ty, describe) = (Type::new(value.py(), result.element)?, || format!("result {position} of the callback"));
    ty.check(value, describe)?;
    let array = ty.convert(value)?;
    let lent = ty.lend(&array, describe)?;
    let view = lent.view()?;
    if *view.sizes() != *result.sizes {
        let (wanted, given) = (&result.sizes, view.sizes());
        return Err(PyTypeError::new_err(format!("{} must have the sizes {wanted:?}, but has {given:?}", describe())));
    }
    result.bytes.copy_from_slice(view.bytes());
    Ok(())
}

/// An exception of a callback. It prints with its traceback, in which libraries look for their own errors.
#[derive(Debug)]
pub struct Raised(String);

impl Raised {
    pub fn new(py: Python, error: PyErr) -> Self {
        let traceback = error.traceback(py).and_then(|traceback| traceback.format().ok());
        Self(format!("{}{error}", traceback.unwrap_or_default()))
    }
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Raised {}

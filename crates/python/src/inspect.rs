//! Profiles and faults as plain tuples, which `_inspect.py` gives their classes.

use hlolift::{Fault, Provenance, Tensor};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::arrays::Type;

type Origin = (String, Option<String>, String);
type Kernel = (Origin, String, f64, f64, f64);
type Profile = (u64, Vec<Kernel>, Vec<(String, f64)>, String, String);

fn origin(it: &Provenance) -> Origin {
    (it.name.clone(), it.op_name.as_deref().map(Into::into), it.place())
}

#[pyfunction]
pub fn start_profile() -> PyResult<()> {
    hlolift_pjrt::start_profile()
        .then_some(())
        .ok_or_else(|| PyRuntimeError::new_err("a profile is being taken already"))
}

/// The calls, the kernels, the lines, the table, and the trace if that is wanted.
#[pyfunction]
pub fn stop_profile(wants_trace: bool) -> Profile {
    let profiler = hlolift_pjrt::stop_profile().unwrap_or_default();
    let profile = profiler.profile();
    let kernels = profile
        .kernels
        .iter()
        .map(|it| (origin(&it.origin), it.shapes.clone(), it.time.as_secs_f64(), it.bytes, it.operations));
    let lines = profile.lines.iter().map(|(line, time)| (line.clone(), time.as_secs_f64()));
    (
        profile.calls,
        kernels.collect(),
        lines.collect(),
        profile.to_string(),
        if wants_trace { profiler.trace() } else { String::new() },
    )
}

pub fn fault<'py>(py: Python<'py>, fault: Fault) -> PyResult<Bound<'py, PyAny>> {
    let (report, mut seen) = (fault.to_string(), fault.observation);
    let array = |tensor: Tensor| Type::new(py, tensor.element())?.adopt(py, tensor);
    let trips: Vec<_> = seen.trips.iter().map(|(looped, trip)| (origin(looped), *trip)).collect();
    let (operands, result) = (
        seen.operands.into_iter().map(array).collect::<PyResult<Vec<_>>>()?,
        array(seen.results.swap_remove(fault.result))?,
    );
    Ok((origin(&seen.origin), trips, operands, result, fault.index, report).into_pyobject(py)?.into_any())
}

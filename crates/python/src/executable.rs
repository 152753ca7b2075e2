//! The `Executable` class.

use std::collections::BTreeMap;

use hlolift::ir::Axes;
use hlolift::{ArrayShape, Backend, Options, Output, Program, Tensor};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use smallvec::SmallVec;

use crate::arrays::{Argument, Array, Type};
use crate::exception;
use crate::interrupt::{self, Length};

type List<T> = SmallVec<[T; 8]>;

/// A compiled program. Call it with one array for each of its parameters, from any number of threads.
#[pyclass(frozen, module = "hlolift")]
pub struct Executable {
    executable: hlolift::Executable,
    parameters: Vec<Type>,
    /// Each result's type, and its sizes if they are static.
    results: Vec<(Type, Option<Axes>)>,
    gives_tuple: bool,
    length: Length,
    /// The text and the options, which are what a pickle holds.
    text: Py<PyString>,
    options: Py<PyDict>,
}

/// The memory that a result is written to.
enum Destination<'py> {
    Static(Array<'py>),
    Dynamic(Tensor),
}

#[pymethods]
impl Executable {
    #[new]
    #[pyo3(signature = (text, *, threads = None, memory_limit = None, sizes = None, backend = "jit"))]
    fn new(
        text: Bound<PyString>,
        threads: Option<usize>,
        memory_limit: Option<usize>,
        sizes: Option<Bound<PyAny>>,
        backend: &str,
    ) -> PyResult<Self> {
        let py = text.py();
        let sizes: BTreeMap<String, usize> = match sizes {
            Some(sizes) => py.get_type::<PyDict>().call1((sizes,))?.extract()?,
            None => BTreeMap::new(),
        };
        let engine: Backend = backend
            .parse()
            .map_err(|_| PyValueError::new_err(format!("the backend is 'jit' or 'interpreter', not '{backend}'")))?;
        let options = threads.into_iter().fold(Options::new().backend(engine), Options::threads);
        let options = memory_limit.into_iter().fold(options, Options::memory_limit);
        let options = sizes.iter().fold(options, |options, (name, &size)| options.size(name, size));

        let source = text.to_str()?;
        let compile = || {
            let program = Program::parse(source)?;
            let module = program.module();
            let gives_tuple = module[module.entry()].result_shape().as_array().is_none();
            Ok((gives_tuple, Length::of(module), program.compile(&options)?))
        };
        let (gives_tuple, length, executable) = py.detach(compile).map_err(exception)?;

        let options = PyDict::new(py);
        options.set_item("threads", threads)?;
        options.set_item("memory_limit", memory_limit)?;
        options.set_item("sizes", sizes)?;
        options.set_item("backend", backend)?;
        let signature = executable.signature();
        let parameters = signature.parameters().iter().map(|parameter| Type::new(py, parameter.shape.element));
        let results = signature.results().iter().map(|shape| Ok((Type::new(py, shape.element)?, shape.sizes())));
        Ok(Self {
            parameters: parameters.collect::<PyResult<_>>()?,
            results: results.collect::<PyResult<_>>()?,
            executable,
            gives_tuple,
            length,
            text: text.unbind(),
            options: options.unbind(),
        })
    }

    #[pyo3(signature = (*arguments))]
    fn __call__<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let mut results = self.call(arguments.py(), arguments.iter(), true)?;
        match self.gives_tuple {
            true => Ok(PyTuple::new(arguments.py(), results)?.into_any()),
            false => Ok(results.remove(0).into_any()),
        }
    }

    /// The call that `jit` makes: it casts each argument to its parameter's type, and always gives a list.
    fn _call_casting<'py>(&self, arguments: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(arguments.py(), self.call(arguments.py(), arguments.iter(), false)?)
    }

    /// The name, the type and the sizes of each array that it takes.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let parameters = self.executable.signature().parameters().iter().zip(&self.parameters);
        parameters.map(|(parameter, ty)| spec(py, &parameter.name, &parameter.shape, ty)).collect()
    }

    /// The same for each array that it gives. They are named `out0`, `out1`, ...
    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let results = self.executable.signature().results().iter().zip(&self.results).enumerate();
        results.map(|(number, (shape, (ty, _)))| spec(py, &format!("out{number}"), shape, ty)).collect()
    }

    /// What the program may not be meant to do.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.executable.warnings().iter().map(ToString::to_string).collect()
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<((&Py<PyString>,), Bound<'py, PyDict>)> {
        Ok(((&self.text,), self.options.bind(py).copy()?))
    }

    fn __repr__(&self) -> String {
        format!("<hlolift.Executable {}>", self.executable.signature())
    }
}

impl Executable {
    fn call<'py>(
        &self,
        py: Python<'py>,
        values: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        checks_types: bool,
    ) -> PyResult<List<Array<'py>>> {
        let signature = self.executable.signature();
        if values.len() != self.parameters.len() {
            let given = values.len();
            return Err(PyTypeError::new_err(format!(
                "the program is {signature}, but the call has {given} arguments"
            )));
        }
        let describe = |number: usize| format!("argument {number} (`{}`)", signature.parameters()[number].name);
        let mut arrays = List::new();
        for (number, (value, ty)) in values.zip(&self.parameters).enumerate() {
            let convert = || {
                if checks_types {
                    ty.check(&value, || describe(number))?;
                }
                ty.convert(&value)
            };
            arrays.push(ty.borrow(&value).map_or_else(convert, Ok)?);
        }
        let lent = self.parameters.iter().zip(&arrays).enumerate();
        let lent: List<_> =
            lent.map(|(number, (ty, array))| ty.lend(array, || describe(number))).collect::<PyResult<_>>()?;
        let arguments: List<_> = lent.iter().map(Argument::view).collect::<PyResult<_>>()?;

        let mut destinations = List::new();
        for (ty, sizes) in &self.results {
            destinations.push(match sizes {
                Some(sizes) => Destination::Static(ty.empty(py, sizes)?),
                None => Destination::Dynamic(Tensor::default()),
            });
        }
        let mut outputs = List::new();
        for (destination, (ty, _)) in destinations.iter_mut().zip(&self.results) {
            outputs.push(match destination {
                // SAFETY: the array is new.
                Destination::Static(array) => unsafe { ty.output(array) }?,
                Destination::Dynamic(tensor) => Output::tensor(tensor),
            });
        }

        let call = |cancelled: &_| self.executable.run_cancellable(&arguments, &mut outputs, cancelled);
        interrupt::watch(py, self.length, call)?.map_err(exception)?;
        drop(outputs);
        let finish = |(destination, (ty, _)): (_, &(Type, _))| match destination {
            Destination::Static(array) => Ok(array),
            Destination::Dynamic(tensor) => ty.adopt(py, tensor),
        };
        destinations.into_iter().zip(&self.results).map(finish).collect()
    }
}

/// An `hlolift.ArraySpec`.
fn spec<'py>(py: Python<'py>, name: &str, shape: &ArrayShape, ty: &Type) -> PyResult<Bound<'py, PyAny>> {
    let sizes = PyTuple::new(py, shape.dims.iter().map(|dim| dim.fixed()))?;
    py.import("hlolift")?.getattr("ArraySpec")?.call1((name, ty.dtype(py), sizes))
}

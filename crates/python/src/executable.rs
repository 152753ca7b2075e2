//! The `Executable` class.

use std::collections::BTreeMap;
use std::sync::Arc;

use hlolift::ir::Axes;
use hlolift::{ArrayShape, Backend, Control, Options, Output, Program, Tensor, TensorView};
use hlolift_pjrt::{Callbacks, CompileError, Compiled, Recipe};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyDict, PyList, PyTuple};
use smallvec::SmallVec;

use crate::arrays::{Argument, Array, Type};
use crate::backend::Interpreter;
use crate::{exception, inspect, interrupt};

type List<T> = SmallVec<[T; 8]>;

/// A compiled program. Call it with one array for each of its parameters, from any number of threads.
#[pyclass(frozen, module = "hlolift")]
pub struct Executable {
    compiled: Arc<Compiled>,
    /// The Python functions that a program of JAX's calls back.
    callbacks: Vec<Py<PyAny>>,
    parameters: Vec<Type>,
    /// Each result's type, and its sizes if they are static.
    results: Vec<(Type, Option<Axes>)>,
    /// The options with which the interpreter looks inside it.
    search: Options,
    /// The program and the options, which are what a pickle holds.
    source: Source,
    options: Py<PyDict>,
}

/// A program in any form. A `bytearray`, which is what JAX serialises an export to, is copied, since it can change.
#[derive(FromPyObject, IntoPyObjectRef)]
enum Source {
    #[pyo3(annotation = "str")]
    Text(PyBackedStr),
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
}

impl Source {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// The memory that a result is written to.
enum Destination<'py> {
    Static(Array<'py>),
    Dynamic(Tensor),
}

#[pymethods]
impl Executable {
    #[new]
    #[pyo3(signature = (text, *, threads = None, memory_limit = None, sizes = None, backend = "jit", flush_subnormals = false))]
    fn new(
        py: Python,
        text: Source,
        threads: Option<usize>,
        memory_limit: Option<usize>,
        sizes: Option<Bound<PyAny>>,
        backend: &str,
        flush_subnormals: bool,
    ) -> PyResult<Self> {
        let sizes: BTreeMap<String, usize> = match sizes {
            Some(sizes) => py.get_type::<PyDict>().call1((sizes,))?.extract()?,
            None => BTreeMap::new(),
        };
        let engine: Backend = backend
            .parse()
            .map_err(|_| PyValueError::new_err(format!("the backend is 'jit' or 'interpreter', not '{backend}'")))?;
        let configure = |options: Options| {
            let options = options.backend(engine).flush_subnormals(flush_subnormals);
            let options = threads.into_iter().fold(options, Options::threads);
            let options = memory_limit.into_iter().fold(options, Options::memory_limit);
            sizes.iter().fold(options, |options, (name, &size)| options.size(name, size))
        };
        let (source, settings) =
            (text.bytes(), format!("{:?}", (engine, flush_subnormals, threads, memory_limit, &sizes)));
        let compiled = py.detach(|| hlolift_pjrt::compile_file(source, settings, configure)).map_err(exception)?;
        let search = configure(Options::new());

        let options = PyDict::new(py);
        options.set_item("threads", threads)?;
        options.set_item("memory_limit", memory_limit)?;
        options.set_item("sizes", sizes)?;
        options.set_item("backend", backend)?;
        options.set_item("flush_subnormals", flush_subnormals)?;
        Self::wrap(compiled, search, text, options)
    }

    /// What `jit` calls: a program of JAX's, compiled as the backend compiles it, and from the same cache.
    #[staticmethod]
    fn _of_jax(
        py: Python,
        source: Source,
        callbacks: Vec<Py<PyAny>>,
        threads: Option<usize>,
        flushes_subnormals: bool,
    ) -> PyResult<Self> {
        hlolift_pjrt::api(&Interpreter);
        let recipe = Recipe { aliases: Vec::new(), flushes_subnormals, threads };
        let bytes = source.bytes();
        let compiled =
            py.detach(|| hlolift_pjrt::compile(&Program::from_bytes(bytes)?, recipe)).map_err(|error| match error {
                CompileError::Program(error) => exception(error),
                CompileError::CustomCall(message) => crate::Error::new_err(message),
            })?;
        Ok(Self {
            callbacks,
            ..Self::wrap(compiled, Options::new().flush_subnormals(flushes_subnormals), source, PyDict::new(py))?
        })
    }

    #[pyo3(signature = (*arguments))]
    fn __call__<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let mut results = self.call(arguments.py(), arguments.iter(), true)?;
        match self.compiled.gives_tuple {
            true => Ok(PyTuple::new(arguments.py(), results)?.into_any()),
            false => Ok(results.remove(0).into_any()),
        }
    }

    /// The call that `jit` makes: it casts each argument to its parameter's type, and always gives a list.
    fn _call_casting<'py>(&self, arguments: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(arguments.py(), self.call(arguments.py(), arguments.iter(), false)?)
    }

    /// See `hlolift.find_nan`.
    fn _find_nan<'py>(
        &self,
        arguments: &Bound<'py, PyList>,
        checks_types: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, source) = (arguments.py(), self.source.bytes());
        let search = |arguments: &[TensorView]| {
            py.detach(|| Program::from_bytes(source)?.find_nan(&self.search, arguments)).map_err(exception)
        };
        self.with_arguments(arguments.iter(), checks_types, search)?.map(|fault| inspect::fault(py, fault)).transpose()
    }

    /// The name, the type and the sizes of each array that it takes.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let parameters = self.compiled.executable.signature().parameters().iter().zip(&self.parameters);
        parameters.map(|(parameter, ty)| spec(py, &parameter.name, &parameter.shape, ty)).collect()
    }

    /// The same for each array that it gives. They are named `out0`, `out1`, ...
    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let results = self.compiled.executable.signature().results().iter().zip(&self.results).enumerate();
        results.map(|(number, (shape, (ty, _)))| spec(py, &format!("out{number}"), shape, ty)).collect()
    }

    /// What the program may not be meant to do.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.compiled.executable.warnings().iter().map(ToString::to_string).collect()
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<((&Source,), Bound<'py, PyDict>)> {
        Ok(((&self.source,), self.options.bind(py).copy()?))
    }

    fn __repr__(&self) -> String {
        format!("<hlolift.Executable {}>", self.compiled.executable.signature())
    }
}

impl Executable {
    fn wrap(compiled: Arc<Compiled>, search: Options, source: Source, options: Bound<PyDict>) -> PyResult<Self> {
        let (py, signature) = (options.py(), compiled.executable.signature());
        let parameters = signature.parameters().iter().map(|parameter| Type::new(py, parameter.shape.element));
        let results = signature.results().iter().map(|shape| Ok((Type::new(py, shape.element)?, shape.sizes())));
        Ok(Self {
            parameters: parameters.collect::<PyResult<_>>()?,
            results: results.collect::<PyResult<_>>()?,
            compiled,
            callbacks: Vec::new(),
            search,
            source,
            options: options.unbind(),
        })
    }

    fn call<'py>(
        &self,
        py: Python<'py>,
        values: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        checks_types: bool,
    ) -> PyResult<List<Array<'py>>> {
        self.with_arguments(values, checks_types, |arguments| self.run(py, arguments))
    }

    fn with_arguments<'py, T>(
        &self,
        values: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        checks_types: bool,
        call: impl FnOnce(&[TensorView]) -> PyResult<T>,
    ) -> PyResult<T> {
        let signature = self.compiled.executable.signature();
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
        call(&arguments)
    }

    fn run<'py>(&self, py: Python<'py>, arguments: &[TensorView]) -> PyResult<List<Array<'py>>> {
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

        // SAFETY: they are Python's functions, and this executable keeps them alive.
        let callbacks = unsafe { Callbacks::new(self.callbacks.iter().map(|it| it.as_ptr().cast()).collect()) };
        let Compiled { executable, length, .. } = &*self.compiled;
        let call =
            |flag: &_| executable.run_with(arguments, &mut outputs, Control::new().context(&callbacks).cancelled(flag));
        interrupt::watch(py, *length, call)?.map_err(exception)?;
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

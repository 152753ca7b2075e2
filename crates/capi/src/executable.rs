//! Compiling a program, and reading its signature.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use hlolift::{ArrayShape, Program};

use crate::error::{Result, boundary, c_string, extent, required, utf8};
use crate::types::code_of;
use crate::{Code, Error, Options, Type};

/// A compiled program. Any number of threads may call it at once.
pub struct Executable {
    pub(crate) compiled: hlolift::Executable,
    parameters: Vec<Array>,
    results: Vec<Array>,
    warnings: CString,
}

/// What a [`Shape`] points to.
struct Array {
    name: CString,
    element: Type,
    sizes: Vec<i64>,
}

/// An array that a program takes or gives. Its pointers live as long as the executable.
#[repr(C)]
pub struct Shape {
    /// The name of the parameter, or `out0`, `out1`, ... for the results.
    pub name: *const c_char,
    /// The type of the elements.
    pub element: Type,
    /// The number of axes.
    pub rank: usize,
    /// The size of each axis, or -1 where it is dynamic.
    pub sizes: *const i64,
}

impl Array {
    fn new(name: &str, shape: &ArrayShape) -> Self {
        let sizes = shape.dims.iter().map(|dim| dim.fixed().map_or(-1, |size| size as i64)).collect();
        Self { name: c_string(name), element: code_of(shape.element), sizes }
    }
}

/// Compiles a program of `length` bytes: HLO or StableHLO text in UTF-8, MLIR bytecode, or a serialised JAX export.
/// `options` may be NULL. On failure, `*executable` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_compile(
    text: *const c_char,
    length: usize,
    options: Option<&Options>,
    executable: Option<&mut MaybeUninit<Option<Box<Executable>>>>,
) -> Option<Box<Error>> {
    boundary(|| {
        let executable = required(executable, "the place for the executable")?.write(None);
        let bytes = extent(text.cast::<u8>(), length, "the text")?;
        // SAFETY: the host passes that many bytes.
        let bytes = unsafe { &*bytes };
        let program = match Program::is_binary(bytes) {
            true => Program::from_bytes(bytes)?,
            false => Program::parse(utf8(bytes, "the text")?)?,
        };
        let compiled = program.compile(options.map_or(&hlolift::Options::new(), |options| &options.0))?;
        let signature = compiled.signature();
        let results = signature.results().iter().enumerate();
        *executable = Some(Box::new(Executable {
            parameters: signature.parameters().iter().map(|it| Array::new(&it.name, &it.shape)).collect(),
            results: results.map(|(number, shape)| Array::new(&format!("out{number}"), shape)).collect(),
            warnings: c_string(compiled.warnings().iter().map(|warning| format!("{warning}\n")).collect::<String>()),
            compiled,
        }));
        Ok(())
    })
}

/// Frees an executable and its code, unless it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_executable_free(executable: Option<Box<Executable>>) {
    drop(executable);
}

/// What the program may not be meant to do, one thing a line. The text lives as long as the executable.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_warnings(executable: Option<&Executable>) -> *const c_char {
    executable.map_or(c"", |executable| &executable.warnings).as_ptr()
}

/// How many arrays it takes, with tuples flattened depth first; 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_parameter_count(executable: Option<&Executable>) -> usize {
    executable.map_or(0, |executable| executable.parameters.len())
}

/// How many arrays it gives, with tuples flattened depth first; 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_result_count(executable: Option<&Executable>) -> usize {
    executable.map_or(0, |executable| executable.results.len())
}

/// Describes one of the arrays that it takes.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_parameter(
    executable: Option<&Executable>,
    number: usize,
    shape: Option<&mut MaybeUninit<Shape>>,
) -> Option<Box<Error>> {
    boundary(|| describe(&required(executable, "the executable")?.parameters, "parameter", number, shape))
}

/// Describes one of the arrays that it gives.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_result(
    executable: Option<&Executable>,
    number: usize,
    shape: Option<&mut MaybeUninit<Shape>>,
) -> Option<Box<Error>> {
    boundary(|| describe(&required(executable, "the executable")?.results, "result", number, shape))
}

fn describe(arrays: &[Array], noun: &str, number: usize, shape: Option<&mut MaybeUninit<Shape>>) -> Result {
    let Array { name, element, sizes } =
        arrays.get(number).ok_or_else(|| Error::new(Code::Usage, format_args!("there is no {noun} {number}")))?;
    let description = Shape { name: name.as_ptr(), element: *element, rank: sizes.len(), sizes: sizes.as_ptr() };
    required(shape, "the place for the shape")?.write(description);
    Ok(())
}

//! The public API, used as a host uses it.

mod calls;
mod custom_calls;
mod devices;
mod donation;
mod stablehlo;
mod subnormals;
mod threads;

use hlolift::{Backend, Executable, Options, Program};

/// The program, compiled for each backend.
fn executables(text: &str, options: &Options) -> [Executable; 2] {
    let compile = |backend| Program::parse(text).unwrap().compile(&options.clone().backend(backend)).unwrap();
    [Backend::Jit, Backend::Interpreter].map(compile)
}

//! How a program is compiled and run.

use std::ffi::c_char;

use hlolift::Backend;

use crate::Error;
use crate::error::{Result, boundary, required, string};

/// How a program is compiled and run. The default is native code, on all cores, with no memory limit.
pub struct Options(pub(crate) hlolift::Options);

/// Makes the default options.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_options_new() -> Box<Options> {
    Box::new(Options(hlolift::Options::new()))
}

/// Frees options, unless they are NULL. An executable does not need its options.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_options_free(options: Option<Box<Options>>) {
    drop(options);
}

/// Sets how many threads share a large kernel, the calling one included. With 0 or 1 no thread is ever started.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_options_threads(options: Option<&mut Options>, threads: usize) -> Option<Box<Error>> {
    boundary(|| change(options, |options| options.threads(threads)))
}

/// Caps the bytes that one call may hold for its intermediate values.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_options_memory_limit(options: Option<&mut Options>, bytes: usize) -> Option<Box<Error>> {
    boundary(|| change(options, |options| options.memory_limit(bytes)))
}

/// Fixes a named size at compile time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_options_size(
    options: Option<&mut Options>,
    name: *const c_char,
    size: usize,
) -> Option<Box<Error>> {
    boundary(|| {
        // SAFETY: the host passes a C string.
        let name = unsafe { string(name, "the name") }?;
        change(options, |options| options.size(name, size))
    })
}

/// Chooses the slow reference interpreter, which needs no executable memory, in place of native code.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_options_interpret(options: Option<&mut Options>, interpret: bool) -> Option<Box<Error>> {
    boundary(|| change(options, |options| options.backend(if interpret { Backend::Interpreter } else { Backend::Jit })))
}

/// Has the program's arithmetic take subnormal numbers as zero, as XLA does. Your own functions keep your mode.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_options_flush_subnormals(options: Option<&mut Options>, flush: bool) -> Option<Box<Error>> {
    boundary(|| change(options, |options| options.flush_subnormals(flush)))
}

/// Lets a result take the place of an argument of the same static shape. A call then updates the argument in place, if
/// the output of that result has the same `data`.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_options_donate(
    options: Option<&mut Options>,
    parameter: usize,
    result: usize,
) -> Option<Box<Error>> {
    boundary(|| change(options, |options| options.donate(parameter, result)))
}

pub(crate) fn change(options: Option<&mut Options>, edit: impl FnOnce(hlolift::Options) -> hlolift::Options) -> Result {
    let Options(options) = required(options, "the handle of the options")?;
    *options = edit(std::mem::take(options));
    Ok(())
}

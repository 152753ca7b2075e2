//! Calls into generated code. This is the one place where the crate deals in raw memory.
#![expect(unsafe_code, reason = "a call of generated code is sound only after this crate's checks")]

use std::sync::atomic::AtomicBool;

use crate::executable::Timings;
use crate::source::Source;
use crate::{Element, Emit, Options, Output, Result, Signature, TensorView, ir};

#[derive(Debug)]
pub(crate) struct Native {
    pub arena_bytes: usize,
}

fn no_code_generator() -> ir::Error {
    ir::Error::unsupported("this build has no code generator").with_help("use the interpreter backend")
}

impl Native {
    pub fn compile(_: &ir::Module, _: &Source, _: &Options, _: &mut Timings) -> Result<Self> {
        Err(no_code_generator().into())
    }

    pub fn call(&self, _: &Signature, _: &[TensorView], _: &mut [Output], _: Option<&AtomicBool>) -> Result<()> {
        Err(no_code_generator().into())
    }
}

/// The memory of some elements. Whoever writes it leaves valid ones: each `pred` is 0 or 1.
#[inline]
pub(crate) fn bytes_mut<T: Element>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: elements have no padding, and only whole results of type `T` are written through the bytes.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// One of the forms that come after the passes.
pub(crate) fn emit(_: &ir::Module, _: Emit, _: &Options) -> ir::Result<Vec<u8>> {
    Err(no_code_generator())
}

//! `libhlolift_rt.a`: the runtime, and the C functions through which a host calls an object file. It holds no compiler.
//!
//! The header of each object declares these functions, and says what they ask of their caller.
#![expect(clippy::missing_safety_doc, reason = "the header states the contract")]

mod call;

use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::ffi::{CString, c_char, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hlolift_runtime::abi::Entry;
use hlolift_runtime::description::Description;
use hlolift_runtime::{Settings, default_threads};

use crate::call::Frame;

/// `hlolift_rt`: the memory of one call at a time.
pub struct Runtime {
    /// The only part that another thread may touch during a call.
    cancelled: AtomicBool,
    frame: UnsafeCell<Frame>,
    error: UnsafeCell<Option<CString>>,
}

/// `hlolift_rt_status`.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Status {
    /// The results are written.
    Ok,
    /// The sizes do not fit the program, or it reached something that it cannot run.
    Refused,
    /// Memory was refused, or a dynamic result is larger than its capacity.
    OutOfMemory,
    /// [`hlolift_rt_cancel`] stopped the call.
    Cancelled,
    /// The object is for another release or a newer processor.
    Incompatible,
}

/// `hlolift_rt_result`: the host's memory for one result.
#[repr(C)]
pub struct Output {
    data: *mut u8,
    capacity_bytes: usize,
    sizes: *mut i64,
}

/// Makes a runtime, unless there is no memory for it. 0 stands for the default of either setting.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_rt_new(threads: usize, memory_limit: usize) -> Option<Box<Runtime>> {
    let settings = Settings {
        threads: if threads == 0 { default_threads() } else { threads },
        memory_limit: if memory_limit == 0 { usize::MAX } else { memory_limit },
        ..Settings::default()
    };
    // SAFETY: a runtime is not empty, and a box may own what the global allocator gave for its layout.
    unsafe {
        let runtime = NonNull::new(alloc::alloc(Layout::new::<Runtime>()))?.cast();
        runtime.write(Runtime { cancelled: false.into(), frame: Frame::new(settings).into(), error: None.into() });
        Some(Box::from_raw(runtime.as_ptr()))
    }
}

/// Frees a runtime, unless it is null.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_rt_free(_: Option<Box<Runtime>>) {}

/// Stops the running call, or else the next one, at its next iteration of a `while` loop.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_rt_cancel(runtime: Option<&Runtime>) {
    if let Some(runtime) = runtime {
        runtime.cancelled.store(true, Relaxed);
    }
}

/// The message of the last call that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_rt_error(runtime: Option<&Runtime>) -> *const c_char {
    let Some(runtime) = runtime else { return c"the runtime is null; hlolift_rt_new makes one".as_ptr() };
    // SAFETY: no call is running.
    unsafe { &*runtime.error.get() }.as_deref().unwrap_or_default().as_ptr()
}

/// Calls the program of an object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_rt_call(
    runtime: Option<&Runtime>,
    entry: Entry,
    description: *const Description,
    arguments: *const *const c_void,
    sizes: *const i64,
    results: *const Output,
) -> Status {
    let Some(runtime) = runtime else { return Status::Refused };
    // SAFETY: no other call is using the runtime, and the header passes what the description lists.
    let (outcome, error) = unsafe {
        let outcome = (*runtime.frame.get()).call(entry, description, arguments, sizes, results, &runtime.cancelled);
        (outcome, &mut *runtime.error.get())
    };
    runtime.cancelled.store(false, Relaxed);
    let Err((status, message)) = outcome else { return Status::Ok };
    *error = CString::new(message.replace('\0', "\\0")).ok();
    status
}

//! `libhlolift_rt.a`: the runtime, and the C functions through which a host calls an object file. It holds no compiler.
//!
//! The header of each object declares these functions, and says what they ask of their caller.
#![expect(clippy::missing_safety_doc, reason = "the header states the contract")]

mod call;
mod region;

use std::alloc::{self, Layout};
use std::cell::{Cell, UnsafeCell};
use std::ffi::{CString, c_char, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hlolift_runtime::abi::Entry;
use hlolift_runtime::description::{Description, LENT_OVERHEAD};
use hlolift_runtime::{Cpu, Settings, default_threads};

use crate::call::Frame;
use crate::region::{BLOCK_ALIGNMENT, Region, Stretch};

/// `hlolift_rt`: the memory of one call at a time.
pub struct Runtime {
    /// The only part that another thread may touch during a call.
    cancelled: AtomicBool,
    frame: UnsafeCell<Frame>,
    error: UnsafeCell<Option<CString>>,
    /// The host's memory, if the runtime is in that.
    region: Option<Region>,
    /// The program that the region has all the memory of, after a call that succeeded.
    settled: Cell<*const Description>,
}

impl Runtime {
    fn new(settings: Settings, region: Option<Region>) -> Self {
        Self {
            cancelled: false.into(),
            frame: Frame::new(settings).into(),
            error: None.into(),
            region,
            settled: Cell::default(),
        }
    }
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
        runtime.write(Runtime::new(settings, None));
        Some(Box::from_raw(runtime.as_ptr()))
    }
}

/// Makes a runtime of one thread in the host's memory, unless that is null, too short or not aligned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_rt_init(memory: *mut u8, bytes: usize) -> Option<NonNull<Runtime>> {
    let runtime =
        NonNull::new(memory).filter(|it| bytes >= LENT_OVERHEAD && it.addr().get() % BLOCK_ALIGNMENT == 0)?.cast();
    let stretch = |start: usize, end: usize| Stretch::new(memory.wrapping_add(start), end - start);
    let region = Region { tables: stretch(size_of::<Runtime>(), LENT_OVERHEAD), blocks: stretch(LENT_OVERHEAD, bytes) };
    let settings =
        Settings { cpu: Cpu::detect(), threads: 1, memory_limit: usize::MAX, guard_pages: false, huge_pages: false };
    // SAFETY: the host vouches for the memory, which has room for a runtime before the tables.
    unsafe { runtime.write(Runtime::new(settings, Some(region))) };
    Some(runtime)
}

/// The bytes of the host's memory that the last call took. It is 0 for a runtime that is not in such memory.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_rt_memory_used(runtime: Option<&Runtime>) -> usize {
    runtime.and_then(|it| it.region.as_ref()).map_or(0, |region| LENT_OVERHEAD + region.blocks.taken.get())
}

/// Frees a runtime, unless it is null or in the host's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_rt_free(runtime: Option<NonNull<Runtime>>) {
    // SAFETY: no call is using it, and one without a region came from a box.
    unsafe { drop(runtime.filter(|it| it.as_ref().region.is_none()).map(|it| Box::from_raw(it.as_ptr()))) }
}

/// Takes back a cancellation that no call has met.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_rt_clear_cancel(runtime: Option<&Runtime>) {
    if let Some(runtime) = runtime {
        runtime.cancelled.store(false, Relaxed);
    }
}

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
    // SAFETY: no other call is using the runtime.
    let (frame, error) = unsafe { (&mut *runtime.frame.get(), &mut *runtime.error.get()) };
    let mut call = || {
        if let Some(region) = runtime.region.as_ref().filter(|_| runtime.settled.take() != description) {
            (*frame, *error) = (Frame::new(frame.settings()), None);
            [&region.tables, &region.blocks].iter().for_each(|stretch| stretch.taken.set(0));
        }
        // SAFETY: the header passes what the description lists.
        let outcome = unsafe { frame.call(entry, description, arguments, sizes, results, &runtime.cancelled) };
        runtime.cancelled.store(false, Relaxed);
        let Err((status, message)) = outcome else {
            // SAFETY: the call has checked that the description is of this release.
            runtime.settled.set(if unsafe { (*description).is_planned } == 1 { description } else { std::ptr::null() });
            return Status::Ok;
        };
        *error = CString::new(message.replace('\0', "\\0")).ok();
        status
    };
    match &runtime.region {
        Some(region) => region.serve(call),
        None => call(),
    }
}

//! The routines through which generated code gets threads, memory and the host's functions.

use crate::abi::{Context, HostCall, Parallel, Reserve, Status, status};
use crate::call::Call;

/// A size from generated code. A negative one has overflowed, and no allocation satisfies it.
fn size(bytes: i64) -> usize {
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

impl Reserve {
    fn answer(&mut self, data: Option<*mut u8>) -> Status {
        data.map(|data| self.data = data).map_or(status::OUT_OF_MEMORY, |()| status::OK)
    }
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_parallel(context: *const Context, arguments: *const Parallel) -> Status {
    // SAFETY: generated code passes its context and a filled struct.
    let (call, &Parallel { task, arena, tasks, scratch_bytes }) = unsafe { (Call::of(context), &*arguments) };
    let arena = arena.expose_provenance();
    call.parallel(tasks.max(0) as usize, size(scratch_bytes), &|call, index, scratch| {
        let arena = std::ptr::with_exposed_provenance_mut(arena);
        // SAFETY: generated code makes tasks that may run side by side.
        unsafe { task(std::ptr::from_ref(call).cast(), arena, index as i64, scratch) }
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_reserve(context: *const Context, arguments: *mut Reserve) -> Status {
    // SAFETY: generated code passes its context and a struct to complete.
    let (call, request) = unsafe { (Call::of(context), &mut *arguments) };
    request.answer(call.slot(request.slot as usize, size(request.bytes)))
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_reserve_result(context: *const Context, arguments: *mut Reserve) -> Status {
    // SAFETY: generated code passes its context and a struct to complete.
    let (call, request) = unsafe { (Call::of(context), &mut *arguments) };
    request.answer(call.result(request.slot as usize, size(request.bytes)))
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_host(context: *const Context, arguments: *const HostCall) -> Status {
    // SAFETY: generated code passes its context, and the arrays of the entry that it names.
    unsafe {
        let (index, arrays) = ((*arguments).index as usize, (&raw const (*arguments).arrays).cast());
        Call::of(context).with_host(|host| host.call(index, arrays)).map_or(status::HOST_ERROR, |()| status::OK)
    }
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_copy(to: *mut u8, from: *const u8, bytes: i64) {
    // SAFETY: generated code passes disjoint ranges of its own buffers.
    unsafe { to.copy_from_nonoverlapping(from, bytes.max(0) as usize) }
}

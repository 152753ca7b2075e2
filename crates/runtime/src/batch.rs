//! Batches of dense arrays whose members are worked on one by one.

use std::ops::Range;

use crate::abi::{Status, status};
use crate::call::Call;

/// About how many arithmetic operations make a task worth another thread's while.
const TASK_WORK: usize = 50_000;

/// Into how many tasks [`share`] cuts a batch.
#[inline]
pub(crate) fn tasks(batch: usize, work: usize) -> usize {
    if batch == 1 || batch.saturating_mul(work) < 2 * TASK_WORK { 1 } else { batch.div_ceil(TASK_WORK.div_ceil(work)) }
}

/// Runs `body(call, range, scratch)` on ranges that cover a batch, each of whose members takes about `work`
/// operations. The scratch is as for [`Call::parallel`].
#[inline]
pub(crate) fn share(
    call: &Call,
    batch: usize,
    work: usize,
    scratch_bytes: usize,
    body: impl Fn(&Call, Range<usize>, *mut u8) + Sync,
) -> Status {
    if batch == 0 {
        return status::OK;
    }
    let tasks = tasks(batch, work);
    if tasks == 1 {
        call.lend(scratch_bytes, |scratch| body(call, 0..batch, scratch));
        return call.status();
    }
    let each = TASK_WORK.div_ceil(work);
    call.parallel(tasks, scratch_bytes, &|call, task, scratch| {
        body(call, task * each..batch.min((task + 1) * each), scratch);
    })
}

/// Some members, of `length` elements each, of a batch. An empty batch may have any address.
///
/// # Safety
/// They are readable, and nothing writes them meanwhile.
#[inline]
pub(crate) unsafe fn members<'a, T>(data: *const u8, length: usize, range: Range<usize>) -> &'a [T] {
    match range.len() * length {
        0 => &[],
        // SAFETY: the contract is the caller's.
        count => unsafe { std::slice::from_raw_parts(data.cast::<T>().add(range.start * length), count) },
    }
}

/// Like [`members`], for a result.
///
/// # Safety
/// They are writable, and nothing else refers to them meanwhile.
#[inline]
pub(crate) unsafe fn members_mut<'a, T>(data: *mut u8, length: usize, range: Range<usize>) -> &'a mut [T] {
    match range.len() * length {
        0 => &mut [],
        // SAFETY: the contract is the caller's.
        count => unsafe { std::slice::from_raw_parts_mut(data.cast::<T>().add(range.start * length), count) },
    }
}

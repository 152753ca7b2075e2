//! The threads and memory that the caller lends, and the ways in which work is shared between them.

use hlolift_math::simd::Float;

/// Success, or the code with which the [`Machine`] stopped the work.
pub type Outcome = Result<(), std::num::NonZeroU32>;

/// Threads and scratch memory. Scratch is aligned to 64 bytes.
pub trait Machine {
    /// How many threads [`Machine::parallel`] may use.
    fn threads(&self) -> usize;

    /// Runs `body(task, scratch)` for each task below `tasks`, in any order and on any threads.
    /// The scratch is private to the running thread.
    fn parallel(&self, tasks: usize, scratch_bytes: usize, body: &(dyn Fn(usize, *mut u8) + Sync)) -> Outcome;

    /// Runs `borrower` with scratch, on the calling thread. Loans may nest.
    fn lend(&self, bytes: usize, borrower: &mut dyn FnMut(*mut u8) -> Outcome) -> Outcome;
}

/// What a product borrows from its [`Machine`], with any number of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Need {
    /// The bytes of an outer loan.
    pub partials: usize,
    /// The bytes of each thread, inside that.
    pub scratch: usize,
    /// The most threads that borrow them.
    pub tasks: usize,
}

impl Need {
    /// For so much work, on a sum in so many slices, each of which takes `bytes`.
    pub(crate) fn new(work: usize, slices: usize, bytes: usize, scratch: usize) -> Self {
        let partials = if slices > 1 { slices * bytes } else { 0 };
        Self { partials, scratch, tasks: if work < PARALLEL_WORK { 1 } else { usize::MAX } }
    }
}

/// The most results of all the slices of a sum together.
pub(crate) const PARTIAL_RESULTS: usize = 32 << 10;

/// The number of vector multiply-adds, about 15 microseconds' worth, from which threads pay.
pub(crate) const PARALLEL_WORK: usize = 100_000;

/// The most times that a kernel adds to the same results before they are [carried](hlolift_math::simd::carry). With
/// the additions within a kernel and those of the slices, that stays within the bound on long sums.
pub(crate) const ACCUMULATIONS: usize = 20;

/// Runs tasks that take `work` vector multiply-adds in all, on threads if that pays.
pub(crate) fn share(
    machine: &dyn Machine,
    work: usize,
    tasks: usize,
    scratch_bytes: usize,
    body: &(dyn Fn(usize, *mut u8) + Sync),
) -> Outcome {
    if work >= PARALLEL_WORK {
        return machine.parallel(tasks, scratch_bytes, body);
    }
    machine.lend(scratch_bytes, &mut |scratch| {
        (0..tasks).for_each(|task| body(task, scratch));
        Ok(())
    })
}

/// Into how many slices to cut a sum of `blocks` blocks for each of `results` results.
///
/// Few results leave nothing else to share between threads. Slicing changes the rounding, so it does
/// not depend on how many threads there are.
pub(crate) fn slices(work: usize, results: usize, blocks: usize) -> usize {
    1 << (work / (PARALLEL_WORK / 2)).min(PARTIAL_RESULTS / results).min(blocks).clamp(1, 16).ilog2()
}

/// Adds `slices` consecutive arrays of `length` elements into the first, in pairs. `slices` is a power of two.
///
/// # Safety
/// They are initialised, and nothing else refers to them.
pub(crate) unsafe fn add_slices<T: Float>(partials: *mut T, slices: usize, length: usize) {
    // SAFETY: the contract is the caller's.
    let mut partials = unsafe { std::slice::from_raw_parts_mut(partials, slices * length) };
    while partials.len() > length {
        let (low, high) = partials.split_at_mut(partials.len() / 2);
        low.iter_mut().zip(high).for_each(|(total, x)| *total = *total + *x);
        partials = low;
    }
}

/// The size of the blocks when `size` is cut evenly into as few blocks of at most `limit` as possible.
#[inline]
pub(crate) fn even_block(size: usize, limit: usize) -> usize {
    if size <= limit { size } else { size.div_ceil(size.div_ceil(limit)) }
}

//! The state of a running call, and the routines that manage its threads and memory.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hlolift_math::Cpu;

use crate::abi::{Context, HostCall, Parallel, Reserve, Status, status};
use crate::memory::{Block, with_scratch};
use crate::pool;
use crate::workspace::{Host, Stop, Workspace};

/// What a routine finds behind its [`Context`].
#[repr(C)]
pub(crate) struct Call<'a> {
    pub context: Context,
    /// A level that the machine has.
    pub cpu: Cpu,
    pub threads: usize,
    /// Whether tasks are running. It changes only while the calling thread is alone.
    pub in_task: Cell<bool>,
    /// Whether a routine found no memory. A task has no status by which to say so.
    pub starved: AtomicBool,
    pub exclusive: RefCell<Exclusive<'a>>,
}

/// The part of a call that tasks never touch.
pub(crate) struct Exclusive<'a> {
    pub workspace: &'a mut Workspace,
    pub host: &'a mut dyn Host,
}

// SAFETY: other threads see a call only while `in_task` is set. It is not written then, and `exclusive` is not used.
unsafe impl Sync for Call<'_> {}

impl Call<'_> {
    /// The call that a routine's first argument stands for.
    ///
    /// # Safety
    /// `context` comes from [`Workspace::run`], which has not returned.
    #[inline]
    pub unsafe fn of<'a>(context: *const Context) -> &'a Self {
        // SAFETY: `run` passes a pointer to a whole `Call`.
        unsafe { &*context.cast() }
    }

    /// How many threads [`Call::parallel`] can use: 1 inside a task.
    #[inline]
    pub fn threads(&self) -> usize {
        if self.in_task.get() { 1 } else { self.threads }
    }

    /// Runs `body(task, scratch)` for each task below `tasks`, in any order and on any threads, unless the call is
    /// cancelled. `scratch` is aligned to 64, `scratch_bytes` long and private to the running thread.
    pub fn parallel(&self, tasks: usize, scratch_bytes: usize, body: &(dyn Fn(usize, *mut u8) + Sync)) -> Status {
        let step = |task, scratch| {
            if !self.is_cancelled() {
                body(task, scratch);
            }
        };
        if self.in_task.get() {
            self.lend(scratch_bytes, |scratch| (0..tasks).for_each(|task| step(task, scratch)));
        } else {
            let workspace = &mut *self.exclusive.borrow_mut().workspace;
            let threads = match workspace.reserve_scratch(self.threads.min(tasks), scratch_bytes) {
                Ok(threads) => threads,
                Err(stop) => return workspace.fail(stop, status::OUT_OF_MEMORY),
            };
            let scratch = &workspace.scratch[..];
            self.in_task.set(true);
            pool::run(threads, tasks, &|task, thread| step(task, scratch[thread].data()));
            self.in_task.set(false);
        }
        match (self.starved.load(Relaxed), self.is_cancelled()) {
            (true, _) => status::OUT_OF_MEMORY,
            (_, true) => status::CANCELLED,
            _ => status::OK,
        }
    }

    /// Lends the running thread's own memory, as [`with_scratch`] does. A failure inside a task fails its loop.
    pub fn lend<R>(&self, bytes: usize, borrower: impl FnOnce(*mut u8) -> R) -> Option<R> {
        let result = with_scratch(bytes, borrower);
        if result.is_none() {
            self.starved.store(true, Relaxed);
        }
        result
    }

    fn is_cancelled(&self) -> bool {
        // SAFETY: the flag outlives the call.
        unsafe { &*self.context.cancelled }.load(Relaxed)
    }

    /// Serves a request that only the calling thread may make, and keeps the reason if it fails.
    fn serve(&self, failure: Status, request: impl FnOnce(&mut Exclusive) -> Result<(), Stop>) -> Status {
        assert!(!self.in_task.get(), "a task cannot reserve memory or call the host");
        let exclusive = &mut *self.exclusive.borrow_mut();
        match catch_unwind(AssertUnwindSafe(|| request(exclusive))) {
            Ok(Ok(())) => status::OK,
            Ok(Err(stop)) => exclusive.workspace.fail(stop, failure),
            Err(panic) => exclusive.workspace.fail(panicked(&*panic), status::HOST_ERROR),
        }
    }
}

impl Workspace {
    /// Finds scratch for as many of `threads` as memory allows, and says how many that is.
    fn reserve_scratch(&mut self, threads: usize, bytes: usize) -> Result<usize, Stop> {
        if self.settings.guard_pages {
            // A block from an earlier loop would leave room before its guard.
            self.budget.left += self.scratch.drain(..).map(|block| block.bytes()).sum::<usize>();
        }
        if self.scratch.len() < threads {
            self.scratch.resize_with(threads, Block::default);
        }
        for (thread, block) in self.scratch[..threads].iter_mut().enumerate() {
            if let Err(stop) = self.budget.fit(block, bytes) {
                return if thread == 0 { Err(stop) } else { Ok(thread) };
            }
        }
        Ok(threads)
    }

    #[cold]
    fn fail(&mut self, stop: Stop, status: Status) -> Status {
        self.stop = Some(stop);
        status
    }
}

fn panicked(payload: &(dyn Any + Send)) -> Stop {
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    Stop::Host(format!("a function of the host panicked: {}", message.unwrap_or("no message")).into())
}

/// A size from generated code. A negative one has overflowed, and no allocation satisfies it.
fn size(bytes: i64) -> usize {
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_parallel(context: *const Context, arguments: *const Parallel) -> Status {
    // SAFETY: generated code passes its context and a filled struct.
    let (call, &Parallel { task, arena, tasks, scratch_bytes }) = unsafe { (Call::of(context), &*arguments) };
    let arena = arena.expose_provenance();
    call.parallel(tasks.max(0) as usize, size(scratch_bytes), &|index, scratch| {
        let arena = std::ptr::with_exposed_provenance_mut(arena);
        // SAFETY: generated code makes tasks that may run side by side.
        unsafe { task(std::ptr::from_ref(call).cast(), arena, index as i64, scratch) }
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_reserve(context: *const Context, arguments: *mut Reserve) -> Status {
    // SAFETY: generated code passes its context and a struct to complete.
    let (call, request) = unsafe { (Call::of(context), &mut *arguments) };
    call.serve(status::OUT_OF_MEMORY, |Exclusive { workspace, .. }| {
        let slot = request.slot as usize;
        if workspace.slots.len() <= slot {
            workspace.slots.resize_with(slot + 1, Block::default);
        }
        request.data = workspace.budget.fit(&mut workspace.slots[slot], size(request.bytes))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_reserve_result(context: *const Context, arguments: *mut Reserve) -> Status {
    // SAFETY: generated code passes its context and a struct to complete.
    let (call, request) = unsafe { (Call::of(context), &mut *arguments) };
    call.serve(status::OUT_OF_MEMORY, |Exclusive { workspace, host }| {
        let bytes = size(request.bytes);
        let data = host.reserve_result(request.slot as usize, bytes, workspace.budget.left);
        request.data = data.ok_or(Stop::OutOfMemory { bytes: Some(bytes) })?.as_ptr();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_host(context: *const Context, arguments: *const HostCall) -> Status {
    // SAFETY: generated code passes its context, and the arrays of the entry that it names.
    unsafe {
        let (index, arrays) = ((*arguments).index as usize, (&raw const (*arguments).arrays).cast());
        Call::of(context).serve(status::HOST_ERROR, |exclusive| exclusive.host.call(index, arrays).map_err(Stop::Host))
    }
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_copy(to: *mut u8, from: *const u8, bytes: i64) {
    // SAFETY: generated code passes disjoint ranges of its own buffers.
    unsafe { to.copy_from_nonoverlapping(from, bytes.max(0) as usize) }
}

//! The process's worker threads.
//!
//! A job is a range of tasks, dealt out in equal contiguous shares. Each thread works through its own share from
//! the front, so that consecutive kernels find their data in the same core's cache, and then steals from the backs
//! of the others. The caller is thread 0 and can finish the job alone: it waits only for workers that have joined.

mod worker;

use std::cell::UnsafeCell;
use std::hint::spin_loop;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use self::worker::Worker;
use crate::FloatMode;

/// The most threads that share a job.
pub const MAX_THREADS: usize = 256;

/// How long a worker looks for the next job before it parks. Waking it costs tens of microseconds.
const WORKER_PATIENCE: Duration = Duration::from_micros(300);
/// How long the caller watches the last tasks before it frees its core for a worker that may have lost one.
const CALLER_PATIENCE: Duration = Duration::from_micros(200);
/// Tasks are claimed in batches, so that a thread makes about this many claims at most.
const BATCHES_PER_THREAD: usize = 64;

/// The number of threads that the CPU affinity and quota of the process allowed when first asked.
pub fn default_threads() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS.get_or_init(|| thread::available_parallelism().map_or(1, |count| count.get().min(MAX_THREADS)))
}

/// Calls `body(task, thread)` for each task below `tasks`. No two calls overlap with the same `thread`, which is
/// below `threads`. If the pool is in use, the calling thread does everything. Every call sees that thread's
/// floating-point mode. Nothing here allocates.
///
/// A panic in `body` aborts, since other threads may still hold the job.
pub(crate) fn run(threads: usize, tasks: usize, body: &(dyn Fn(usize, usize) + Sync)) {
    let threads = threads.min(tasks).min(MAX_THREADS);
    if threads > 1 {
        let pool = Pool::global();
        if !pool.busy.0.swap(true, Acquire) {
            let batch = tasks.div_ceil(threads * BATCHES_PER_THREAD);
            pool.lead(&Job { body, threads, tasks, batch, mode: FloatMode::current() });
            pool.busy.0.store(false, Release);
            return;
        }
    }
    (0..tasks).for_each(|task| body(task, 0));
}

struct Job<'a> {
    body: &'a (dyn Fn(usize, usize) + Sync),
    threads: usize,
    tasks: usize,
    batch: usize,
    mode: FloatMode,
}

/// Keeps a value on cache lines of its own.
#[repr(align(128))]
struct Padded<T>(T);

/// The batches that are left of a thread's share: the first in the low half, and the end in the high half.
struct Share(AtomicU32);

impl Share {
    fn set(&self, first: usize, end: usize) {
        const { assert!(MAX_THREADS * BATCHES_PER_THREAD < 1 << 16) };
        self.0.store((end << 16 | first) as u32, Relaxed);
    }

    fn claim(&self, front: bool) -> Option<usize> {
        let shrink =
            |range: u32| (range & 0xffff < range >> 16).then(|| if front { range + 1 } else { range - (1 << 16) });
        let range = self.0.fetch_update(Relaxed, Relaxed, shrink).ok()?;
        Some(if front { range & 0xffff } else { (range >> 16) - 1 } as usize)
    }
}

/// The fields of [`Board::state`], from the lowest: how many workers are inside the job, whether more may join,
/// whether the caller sleeps, how many threads the job is for, and the job's serial number.
mod state {
    pub const INSIDE: u64 = 0xfff;
    pub const OPEN: u64 = 1 << 12;
    pub const ASLEEP: u64 = 1 << 13;
    pub const THREADS_SHIFT: u32 = 16;
    pub const SERIAL_SHIFT: u32 = 32;
}

/// Where the caller posts a job.
struct Board {
    state: AtomicU64,
    job: AtomicPtr<Job<'static>>,
}

struct Pool {
    busy: Padded<AtomicBool>,
    board: Padded<Board>,
    shares: [Padded<Share>; MAX_THREADS],
    /// Indexed by thread, so the first is unused.
    workers: [Worker; MAX_THREADS],
    started: AtomicUsize,
    bed: Mutex<()>,
    last_left: Condvar,
}

struct Global(UnsafeCell<Pool>);

// SAFETY: a pool is `Sync`, and is replaced only while the process has one thread.
unsafe impl Sync for Global {}

static POOL: Global = Global(UnsafeCell::new(Pool::new()));

impl Pool {
    const fn new() -> Self {
        Self {
            busy: Padded(AtomicBool::new(false)),
            board: Padded(Board { state: AtomicU64::new(0), job: AtomicPtr::new(ptr::null_mut()) }),
            shares: [const { Padded(Share(AtomicU32::new(0))) }; MAX_THREADS],
            workers: [const { Worker::new() }; MAX_THREADS],
            started: AtomicUsize::new(0),
            bed: Mutex::new(()),
            last_left: Condvar::new(),
        }
    }

    fn global() -> &'static Self {
        #[cfg(unix)]
        {
            /// The child of a fork has none of the workers, so it starts a pool of its own.
            extern "C" fn forget() {
                // SAFETY: the child's only thread is not in a job, since no task forks.
                unsafe { POOL.0.get().write(Pool::new()) }
            }
            // A `Once` could be left locked in the child.
            static WATCHES_FORKS: AtomicBool = AtomicBool::new(false);
            if !WATCHES_FORKS.load(Acquire) {
                // SAFETY: running the handler twice is harmless.
                WATCHES_FORKS.store(unsafe { libc::pthread_atfork(None, None, Some(forget)) } == 0, Release);
            }
        }
        // SAFETY: only `forget` writes it.
        unsafe { &*POOL.0.get() }
    }

    /// Posts a job, works on it, and returns once no worker holds it.
    fn lead(&'static self, job: &Job) {
        let batches = job.tasks.div_ceil(job.batch);
        for (thread, share) in self.shares[..job.threads].iter().enumerate() {
            share.0.set((batches * thread).div_ceil(job.threads), (batches * (thread + 1)).div_ceil(job.threads));
        }
        let board = &self.board.0;
        board.job.store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
        let serial = (board.state.load(Relaxed) >> state::SERIAL_SHIFT) + 1;
        let posted = serial << state::SERIAL_SHIFT | (job.threads as u64) << state::THREADS_SHIFT | state::OPEN;
        board.state.store(posted, SeqCst);
        self.rouse(job.threads);

        self.work(job, 0);

        let is_empty = |state: u64| state & state::INSIDE == 0;
        if is_empty(board.state.fetch_and(!state::OPEN, AcqRel)) {
            return;
        }
        if !spin(CALLER_PATIENCE, || is_empty(board.state.load(Acquire))) {
            let bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
            drop(self.last_left.wait_while(bed, |()| !is_empty(board.state.fetch_or(state::ASLEEP, AcqRel))));
        }
    }

    /// Starts or wakes the workers that a job for `threads` can use.
    fn rouse(&'static self, threads: usize) {
        // If the system refuses a thread, the others take its share, and the next job asks again.
        for thread in (self.started.load(Relaxed) + 1..threads).take_while(|&thread| worker::start(thread)) {
            self.started.store(thread, Relaxed);
        }
        self.workers[1..threads].iter().for_each(Worker::wake);
    }

    /// The life of a worker.
    fn serve(&self, thread: usize) -> ! {
        let (board, worker) = (&self.board.0, &self.workers[thread]);
        let mut seen = 0;
        loop {
            let is_news = |state: u64| {
                state >> state::SERIAL_SHIFT != seen && thread < usize::from((state >> state::THREADS_SHIFT) as u16)
            };
            if !spin(WORKER_PATIENCE, || is_news(board.state.load(Relaxed))) {
                worker.park_unless(|| is_news(board.state.load(SeqCst)));
                continue;
            }
            let join = |state| (is_news(state) && state & state::OPEN != 0).then(|| state + 1);
            let joined = board.state.fetch_update(Acquire, Relaxed, join);
            let (Ok(state) | Err(state)) = joined;
            seen = state >> state::SERIAL_SHIFT;
            if joined.is_ok() {
                // SAFETY: the caller keeps the job alive while a worker is inside it.
                let job = unsafe { &*board.job.load(Relaxed) };
                job.mode.during(|| self.work(job, thread));
                if board.state.fetch_sub(1, AcqRel) & (state::ASLEEP | state::INSIDE) == state::ASLEEP | 1 {
                    drop(self.bed.lock());
                    self.last_left.notify_one();
                }
            }
        }
    }

    /// Runs tasks until none is left to claim. The C ABI turns a panic into an abort.
    extern "C" fn work(&self, job: &Job, thread: usize) {
        for owner in (thread..job.threads).chain(0..thread) {
            while let Some(batch) = self.shares[owner].0.claim(owner == thread) {
                let first = batch * job.batch;
                (first..job.tasks.min(first + job.batch)).for_each(|task| (job.body)(task, thread));
            }
        }
    }
}

/// Polls until `is_done` or the patience runs out, and says which. Every few microseconds it offers the core to
/// any thread that waits for it, which may be the very one that it waits for.
fn spin(patience: Duration, is_done: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..256 {
            if is_done() {
                return true;
            }
            spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > patience {
            return false;
        }
        thread::yield_now();
    }
}

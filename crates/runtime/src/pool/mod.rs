//! The process's worker threads.
//!
//! A job is a range of tasks, dealt out in equal contiguous shares. Each thread works through its own share from
//! the front, so that consecutive kernels find their data in the same core's cache, and then steals from the backs
//! of the others. The caller is thread 0 and can finish the job alone: it waits only for workers that have joined.
//!
//! Each caller posts its job on a board of its own, and a worker takes any job that is open.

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

/// The most callers that have help at once. A further one works alone, as the cores are then busy anyway.
const BOARDS: usize = 8;

/// The number of threads that the CPU affinity and quota of the process allowed when first asked.
pub fn default_threads() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS.get_or_init(|| thread::available_parallelism().map_or(1, |count| count.get().min(MAX_THREADS)))
}

/// Calls `body(task, thread)` for each task below `tasks`. No two calls overlap with the same `thread`, which is
/// below `threads`. Every call sees the calling thread's
/// floating-point mode. Nothing here allocates.
///
/// A panic in `body` aborts, since other threads may still hold the job.
pub(crate) fn run(threads: usize, tasks: usize, body: &(dyn Fn(usize, usize) + Sync)) {
    let threads = threads.min(tasks).min(MAX_THREADS);
    if threads > 1 {
        let pool = Pool::global();
        if let Some(board) = pool.boards.iter().find(|board| !board.busy.0.swap(true, Acquire)) {
            let batch = tasks.div_ceil(threads * BATCHES_PER_THREAD);
            pool.lead(board, &Job { body, threads, tasks, batch, mode: FloatMode::current() });
            board.busy.0.store(false, Release);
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

/// The fields of [`Notice::state`], from the lowest: how many workers are inside the job, whether more may join,
/// whether the caller sleeps, how many threads the job is for, and the job's serial number.
mod state {
    pub const INSIDE: u64 = 0xfff;
    pub const OPEN: u64 = 1 << 12;
    pub const ASLEEP: u64 = 1 << 13;
    pub const THREADS_SHIFT: u32 = 16;
    pub const SERIAL_SHIFT: u32 = 32;
}

/// What workers watch.
struct Notice {
    state: AtomicU64,
    job: AtomicPtr<Job<'static>>,
}

/// Where a caller posts a job.
struct Board {
    busy: Padded<AtomicBool>,
    notice: Padded<Notice>,
    shares: [Padded<Share>; MAX_THREADS],
    bed: Mutex<()>,
    last_left: Condvar,
}

struct Pool {
    boards: [Board; BOARDS],
    /// Indexed by thread, so the first is unused.
    workers: [Worker; MAX_THREADS],
    started: AtomicUsize,
    /// Held while workers are started.
    hiring: Mutex<()>,
}

struct Global(UnsafeCell<Pool>);

// SAFETY: a pool is `Sync`, and is replaced only while the process has one thread.
unsafe impl Sync for Global {}

static POOL: Global = Global(UnsafeCell::new(Pool::new()));

impl Pool {
    const fn new() -> Self {
        Self {
            boards: [const { Board::new() }; BOARDS],
            workers: [const { Worker::new() }; MAX_THREADS],
            started: AtomicUsize::new(0),
            hiring: Mutex::new(()),
        }
    }

    /// Starts afresh, a part at a time, since the whole is too large for a small stack.
    #[cfg(unix)]
    fn forget(&mut self) {
        for board in &mut self.boards {
            (board.busy.0, board.notice.0.state, board.bed, board.last_left) = Default::default();
        }
        self.workers.fill_with(Worker::new);
        (self.started, self.hiring) = Default::default();
    }

    fn global() -> &'static Self {
        #[cfg(unix)]
        {
            /// The child of a fork has none of the workers, so it starts a pool of its own.
            extern "C" fn forget() {
                // SAFETY: the child's only thread is not in a job, since no task forks.
                unsafe { (*POOL.0.get()).forget() }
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
    fn lead(&'static self, board: &Board, job: &Job) {
        board.post(job);
        self.rouse(job.threads);
        board.work(job, 0);
        board.close();
    }

    /// Starts or wakes the workers that a job for `threads` can use.
    fn rouse(&'static self, threads: usize) {
        if self.started.load(Relaxed) + 1 < threads
            && let Ok(_hiring) = self.hiring.try_lock()
        {
            // If the system refuses a thread, the others take its share, and the next job asks again.
            for thread in (self.started.load(Relaxed) + 1..threads).take_while(|&thread| worker::start(thread)) {
                self.started.store(thread, Relaxed);
            }
        }
        self.workers[1..threads].iter().for_each(Worker::wake);
    }

    /// The life of a worker. It looks at the boards in turn, so that every caller gets help.
    fn serve(&self, thread: usize) -> ! {
        let (mut seen, mut last) = ([0; BOARDS], thread);
        loop {
            let news = |ordering| {
                let mut turns = (1..=BOARDS).map(|step| (last + step) % BOARDS);
                turns.find(|&at| is_news(self.boards[at].notice.0.state.load(ordering), seen[at], thread))
            };
            match news(Relaxed) {
                Some(at) => (seen[at], last) = (self.boards[at].help(seen[at], thread), at),
                None if spin(WORKER_PATIENCE, || news(Relaxed).is_some()) => {}
                None => self.workers[thread].park_unless(|| news(SeqCst).is_some()),
            }
        }
    }
}

/// Whether a board's state tells of another job than that of a serial number, and one that a thread may join.
fn is_news(state: u64, seen: u64, thread: usize) -> bool {
    state >> state::SERIAL_SHIFT != seen && thread < usize::from((state >> state::THREADS_SHIFT) as u16)
}

impl Board {
    const fn new() -> Self {
        Self {
            busy: Padded(AtomicBool::new(false)),
            notice: Padded(Notice { state: AtomicU64::new(0), job: AtomicPtr::new(ptr::null_mut()) }),
            shares: [const { Padded(Share(AtomicU32::new(0))) }; MAX_THREADS],
            bed: Mutex::new(()),
            last_left: Condvar::new(),
        }
    }

    fn post(&self, job: &Job) {
        let (batches, notice) = (job.tasks.div_ceil(job.batch), &self.notice.0);
        for (thread, share) in self.shares[..job.threads].iter().enumerate() {
            share.0.set((batches * thread).div_ceil(job.threads), (batches * (thread + 1)).div_ceil(job.threads));
        }
        notice.job.store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
        let serial = (notice.state.load(Relaxed) >> state::SERIAL_SHIFT) + 1;
        let posted = serial << state::SERIAL_SHIFT | (job.threads as u64) << state::THREADS_SHIFT | state::OPEN;
        notice.state.store(posted, SeqCst);
    }

    /// Lets no more workers join, and waits for those that have.
    fn close(&self) {
        let (is_empty, notice) = (|state: u64| state & state::INSIDE == 0, &self.notice.0);
        if !is_empty(notice.state.fetch_and(!state::OPEN, AcqRel))
            && !spin(CALLER_PATIENCE, || is_empty(notice.state.load(Acquire)))
        {
            let bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
            drop(self.last_left.wait_while(bed, |()| !is_empty(notice.state.fetch_or(state::ASLEEP, AcqRel))));
        }
    }

    /// Has a worker join the job if that is news and still open, and gives its serial number.
    fn help(&self, seen: u64, thread: usize) -> u64 {
        let notice = &self.notice.0;
        let join = |state| (is_news(state, seen, thread) && state & state::OPEN != 0).then(|| state + 1);
        let joined = notice.state.fetch_update(Acquire, Relaxed, join);
        if joined.is_ok() {
            // SAFETY: the caller keeps the job alive while a worker is inside it.
            let job = unsafe { &*notice.job.load(Relaxed) };
            job.mode.during(|| self.work(job, thread));
            if notice.state.fetch_sub(1, AcqRel) & (state::ASLEEP | state::INSIDE) == state::ASLEEP | 1 {
                drop(self.bed.lock());
                self.last_left.notify_one();
            }
        }
        let (Ok(state) | Err(state)) = joined;
        state >> state::SERIAL_SHIFT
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

//! Starting, parking and waking one worker. The standard library's threads allocate in ways that cannot fail.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Condvar, Mutex, PoisonError};

use super::Pool;

/// Where a worker sleeps between jobs.
pub(super) struct Worker {
    parked: AtomicBool,
    bed: Mutex<()>,
    alarm: Condvar,
}

impl Worker {
    pub const fn new() -> Self {
        Self { parked: AtomicBool::new(false), bed: Mutex::new(()), alarm: Condvar::new() }
    }

    /// Sleeps until [`Worker::wake`]. Either `has_work` sees a new job, or its caller sees the flag.
    pub fn park_unless(&self, has_work: impl FnOnce() -> bool) {
        self.parked.store(true, SeqCst);
        if !has_work() {
            let bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
            drop(self.alarm.wait_while(bed, |()| self.parked.load(SeqCst)));
        }
        self.parked.store(false, Relaxed);
    }

    pub fn wake(&self) {
        if self.parked.load(SeqCst) && self.parked.swap(false, SeqCst) {
            drop(self.bed.lock());
            self.alarm.notify_one();
        }
    }
}

const STACK_BYTES: usize = 2 << 20;

/// Starts the worker with the given number, unless the system refuses.
#[cfg(unix)]
pub(super) fn start(thread: usize) -> bool {
    use std::ffi::c_void;
    use std::mem::MaybeUninit;

    extern "C" fn serve(thread: *mut c_void) -> *mut c_void {
        #[cfg(target_os = "linux")]
        // SAFETY: the name ends in a zero, and is shorter than the 16 bytes allowed.
        unsafe {
            libc::pthread_setname_np(libc::pthread_self(), c"hlolift".as_ptr());
        }
        Pool::global().serve(thread.addr())
    }

    let (mut attributes, mut id) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (attributes, argument) = (attributes.as_mut_ptr(), std::ptr::without_provenance_mut(thread));
    // SAFETY: the attributes are used between their making and their destruction.
    unsafe {
        if libc::pthread_attr_init(attributes) != 0 {
            return false;
        }
        libc::pthread_attr_setstacksize(attributes, STACK_BYTES);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        let outcome = libc::pthread_create(id.as_mut_ptr(), attributes, serve, argument);
        libc::pthread_attr_destroy(attributes);
        outcome == 0
    }
}

#[cfg(not(unix))]
pub(super) fn start(thread: usize) -> bool {
    let builder = std::thread::Builder::new().name("hlolift".into()).stack_size(STACK_BYTES);
    builder.spawn(move || Pool::global().serve(thread)).is_ok()
}

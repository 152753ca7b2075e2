//! When each kernel runs. Code that is compiled for a profile says so as it goes, and the calling thread notes it.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// What one call has done.
#[derive(Debug)]
pub struct Record {
    /// For each kernel, its time without that of the kernels inside it, and the elements that it has computed.
    pub totals: Vec<(Duration, u64)>,
    /// The first stretches of time in one kernel: its number, the start and the length.
    pub stretches: Vec<(usize, Instant, Duration)>,
    /// The time in loops of several tasks, and the same for all their threads together.
    pub shared: [Duration; 2],
    room: usize,
    running: (usize, Instant),
}

thread_local!(static RECORD: RefCell<Option<Record>> = const { RefCell::new(None) });

// Every parallel loop looks at this, so unlike the record it has no destructor, which a thread would allocate for.
thread_local!(static SHARED: Cell<Option<[Duration; 2]>> = const { Cell::new(None) });

impl Record {
    /// Runs a call of a program with so many kernels, and keeps at most so many stretches. It starts in kernel 0.
    pub fn of<T>(kernels: usize, stretches: usize, call: impl FnOnce() -> T) -> (T, Self) {
        let (totals, running) = (vec![Default::default(); kernels], (0, Instant::now()));
        // A function of the host may make a call of its own.
        let outer = RECORD.replace(Some(Self {
            totals,
            stretches: Vec::new(),
            shared: Default::default(),
            room: stretches,
            running,
        }));
        let (outer_shared, outcome) = (SHARED.replace(Some(Default::default())), call());
        hlolift_mark(0, 0);
        let (record, shared) =
            RECORD.replace(outer).zip(SHARED.replace(outer_shared)).expect("they were put there above");
        (outcome, Self { shared, ..record })
    }
}

/// Runs a loop of several tasks on so many threads.
#[inline]
pub(crate) fn sharing(threads: usize, run: impl FnOnce()) {
    let Some([own, all]) = SHARED.get() else { return run() };
    let start = Instant::now();
    run();
    let time = start.elapsed();
    SHARED.set(Some([own + time, all + time * threads as u32]));
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn hlolift_mark(kernel: i64, elements: i64) {
    RECORD.with_borrow_mut(|record| {
        let Some(record) = record else { return };
        let now = Instant::now();
        let (last, since) = std::mem::replace(&mut record.running, (kernel as usize, now));
        record.totals[last].0 += now - since;
        record.totals[kernel as usize].1 += elements as u64;
        if record.stretches.len() < record.room {
            record.stretches.push((last, since, now - since));
        }
    });
}

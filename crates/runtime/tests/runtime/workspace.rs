//! Memory, the host, and the ways a call ends.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, NonNull};

use hlolift_runtime::abi::{Fft, Number, Order, Reserve, Routine, status};
use hlolift_runtime::{Host, HostError, Settings, Shortage, Stop, Workspace};

use crate::harness::{Running, run, run_with, with_threads};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the conditions are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, data: *mut u8, layout: Layout) {
        // SAFETY: the conditions are the same.
        unsafe { System.dealloc(data, layout) }
    }
}

fn reserve(running: Running, routine: Routine, slot: i64, bytes: i64) -> u32 {
    let mut request = Reserve { slot, bytes, data: ptr::null_mut() };
    let status = running.call(routine, &mut request);
    assert!(status != status::OK || !request.data.is_null());
    assert!(routine != Routine::Reserve || request.data.addr().is_multiple_of(64));
    status
}

fn with_limit(memory_limit: usize) -> Workspace {
    Workspace::new(Settings { memory_limit, threads: 4, ..Settings::default() })
}

#[test]
fn a_repeated_call_allocates_nothing() {
    let mut workspace = with_threads(1);
    let mut allocations = |bytes| {
        let before = ALLOCATIONS.get();
        let sort = |running: Running, _, scratch: *mut u8| {
            let keys = &mut [7u32; 300];
            let mut order =
                Order { rows: 1, count: 300, keep: 8, keys: keys.as_mut_ptr().cast(), positions: scratch.cast() };
            running.call(Routine::Order32, &mut order);
        };
        let program = |running, _| reserve(running, Routine::Reserve, 2, bytes) | running.parallel(3, 32, &sort);
        run_with(&mut workspace, 3 << 20, None, &mut (), program).unwrap();
        ALLOCATIONS.get() - before
    };
    assert!(allocations(1000) > 0);
    assert_eq!([allocations(1000), allocations(0), allocations(1001)], [0, 0, 1]);
}

#[cfg(feature = "lapack")]
#[test]
fn a_repeated_decomposition_allocates_nothing() {
    use hlolift_runtime::abi::{Lapack, Matrices, Matrix};

    // Each routine with its flags, and whether each of its arrays is a matrix (m), a vector (v) or a scalar (s).
    let routines = [
        (Lapack::Getrf, 0, "mmvs"),
        (Lapack::Potrf, 1, "mms"),
        (Lapack::Trsm, 3, "mmm"),
        (Lapack::Geqrf, 0, "mmv"),
        (Lapack::Orgqr, 0, "mvm"),
        (Lapack::Ormqr, 1, "mvmm"),
        (Lapack::Syevd, 3, "mmvs"),
        (Lapack::Gesdd, 1, "mmvmms"),
        (Lapack::Geev, 3, "mvvmms"),
        (Lapack::Gtsv, 0, "vvvmvvvms"),
    ];
    let mut workspace = with_threads(1);
    let entry = |at: usize| if at.is_multiple_of(7) { 9.0 } else { 1.0 / (at + 1) as f64 };
    let mut arrays: [[f64; 72]; 9] = [std::array::from_fn(entry); 9];
    for (routine, flags, kinds) in routines {
        let mut call = Matrices { batch: 1, flags, arrays: [std::mem::MaybeUninit::uninit(); 9] };
        for ((place, array), kind) in call.arrays.iter_mut().zip(&mut arrays).zip(kinds.chars()) {
            let (rows, columns) = (if kind == 's' { 1 } else { 6 }, if kind == 'm' { 6 } else { 1 });
            place.write(Matrix { data: array.as_mut_ptr().cast(), rows, columns });
        }
        let [.., last] = [(); 2].map(|()| {
            let before = ALLOCATIONS.get();
            run(&mut workspace, |running| running.call(Routine::Lapack(routine, Number::F64), &mut call)).unwrap();
            ALLOCATIONS.get() - before
        });
        assert_eq!(last, 0, "{routine}");
    }
}

#[test]
fn plans_of_lengths_that_vary_neither_pile_up_nor_stand_in_the_way() {
    let (input, mut output) = (vec![1.0_f32; 2 * 600], vec![0.0_f32; 2 * 600]);
    let mut transform = |workspace: &mut Workspace, length: i64| {
        let (input, data, lengths) = (input.as_ptr().cast(), output.as_mut_ptr().cast(), [length, 1, 1]);
        let mut fft = Fft { input, output: data, batch: 1, inverse: 0, real: 0, rank: 1, lengths };
        run(workspace, |running| running.call(Routine::Fft(Number::C64), &mut fft)).unwrap();
        assert!((output[0] - length as f32).abs() < 0.01, "{} for {length}", output[0]);
        workspace.bytes()
    };
    let most = (560..600).map(|length| transform(&mut with_threads(1), length)).max().unwrap();
    let (mut free, mut limited) = (with_threads(1), with_limit(2 * most));
    for length in 560..600 {
        assert!(transform(&mut free, length) <= 9 * most && transform(&mut limited, length) <= 2 * most);
    }
    let before = ALLOCATIONS.get();
    (592..600).for_each(|length| _ = transform(&mut free, length));
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
fn a_slot_that_is_large_enough_stays_where_it_is() {
    for guard_pages in [false, true] {
        let program = |running: Running| {
            let [first, rest @ ..] = [1000, 1000, 8, 0].map(|bytes| {
                let mut request = Reserve { slot: 1, bytes, data: ptr::null_mut() };
                assert_eq!(running.call(Routine::Reserve, &mut request), status::OK);
                request.data
            });
            assert_eq!(rest, [first; 3]);
            status::OK
        };
        run(&mut Workspace::new(Settings { guard_pages, ..Settings::default() }), program).unwrap();
    }
}

#[test]
fn the_limit_covers_the_arena_the_slots_and_the_scratch() {
    let attempt = |arena, slot, scratch| {
        let program = |running, _| match reserve(running, Routine::Reserve, 0, slot) {
            status::OK => running.parallel(4, scratch, &|_, _, _| {}),
            failure => failure,
        };
        run_with(&mut with_limit(1000), arena, None, &mut (), program).map_err(|stop| stop.to_string())
    };
    let refusal = "out of memory: the call needs at least 1001 bytes, but the limit is 1000";
    assert_eq!(attempt(400, 400, 200), Ok(()));
    assert_eq!(attempt(1001, 0, 0).unwrap_err(), refusal);
    assert_eq!(attempt(400, 601, 0).unwrap_err(), refusal);
    assert_eq!(attempt(400, 400, 201).unwrap_err(), refusal);
}

#[test]
fn an_impossible_request_leaves_the_workspace_usable() {
    let mut workspace = Workspace::default();
    for bytes in [-1, i64::MAX, 1 << 60] {
        let result = run(&mut workspace, |running| reserve(running, Routine::Reserve, 0, bytes));
        assert!(matches!(result, Err(Stop::OutOfMemory(Shortage::System { .. }))));
    }
    run(&mut workspace, |running| reserve(running, Routine::Reserve, 0, 64)).unwrap();
    assert_eq!(workspace.bytes(), 64);
}

#[test]
fn a_failed_check_brings_its_numbers() {
    let result = run(&mut with_threads(1), |running| {
        // SAFETY: the context has room for the numbers.
        unsafe { (*running.0).failure.add(1).write(42) };
        status::FAILED + 3
    });
    assert!(matches!(result, Err(Stop::Failed { index: 3, values }) if values[1] == 42));
}

#[derive(Default)]
struct Growable([Vec<u8>; 2]);

impl Host for Growable {
    fn reserve_result(&mut self, index: usize, bytes: usize, allowance: usize) -> Option<NonNull<u8>> {
        self.0[index] = (bytes <= allowance).then(|| vec![0; bytes])?;
        NonNull::new(self.0[index].as_mut_ptr())
    }

    fn result_bytes(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    unsafe fn call(&mut self, index: usize, arrays: *const *mut u8) -> Result<(), HostError> {
        match index {
            // SAFETY: the test passes an operand and a result of one byte each.
            0 => unsafe { **arrays.add(1) = **arrays + 1 },
            1 => return Err("no such sensor".into()),
            _ => std::panic::resume_unwind(Box::new("broken")),
        }
        Ok(())
    }
}

#[test]
fn results_grow_within_the_limit() {
    let (mut workspace, mut host) = (with_limit(100), Growable::default());
    for (second, fits) in [(40, true), (41, false), (0, true)] {
        host = Growable::default();
        let program = |running, _| {
            reserve(running, Routine::ReserveResult, 0, 50) | reserve(running, Routine::ReserveResult, 1, second)
        };
        assert_eq!(run_with(&mut workspace, 10, None, &mut host, program).is_ok(), fits);
    }
    assert_eq!(host.0.map(|result| result.len()), [50, 0]);
}

#[test]
fn a_host_function_returns_fails_or_panics() {
    let mut workspace = with_threads(1);
    let mut call = |index: usize| {
        let (mut operand, mut result) = (6u8, 0u8);
        let mut words = [ptr::without_provenance_mut(index), &raw mut operand, &raw mut result];
        let program = |running: Running, _| running.call(Routine::Host, &mut words);
        let outcome = run_with(&mut workspace, 0, None, &mut Growable::default(), program);
        outcome.map(|()| result).map_err(|stop| stop.to_string())
    };
    assert_eq!(call(1).unwrap_err(), "no such sensor");
    assert_eq!(call(2).unwrap_err(), "a function of the host panicked: broken");
    assert_eq!(call(0), Ok(7));
}

/// The wait status of a forked child that succeeds if `test` holds.
#[cfg(unix)]
pub fn in_child(test: impl FnOnce() -> bool) -> i32 {
    let mut status = 0;
    // SAFETY: the child leaves without running the harness's code, and writes no core file.
    unsafe {
        match libc::fork() {
            0 => {
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                libc::_exit(i32::from(!test()))
            }
            child => assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child),
        }
    }
    status
}

#[cfg(unix)]
#[test]
fn a_guarded_arena_ends_at_a_page_that_faults() {
    let read_at = |offset| {
        in_child(|| {
            let mut workspace = Workspace::new(Settings { guard_pages: true, ..Settings::default() });
            // SAFETY: the byte is in the arena or in its guard page, where the fault only ends the child.
            let program = |_, arena: *mut u8| u32::from(unsafe { arena.add(offset).read_volatile() } != 0xff);
            run_with(&mut workspace, 128, None, &mut (), program).is_ok()
        })
    };
    assert_eq!(read_at(127), 0);
    assert!(libc::WIFSIGNALED(read_at(128)));
}

//! Parallel loops.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use hlolift_runtime::abi::status;
use hlolift_runtime::{FloatMode, Stop, Workspace};

use crate::harness::{run, run_with, with_threads};

/// Whether a loop runs each task once, with scratch that no other task touches meanwhile.
fn runs_each_task_once(workspace: &mut Workspace, tasks: usize) -> bool {
    let counts: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
    let body = |_, task: i64, scratch: *mut u8| {
        // SAFETY: the scratch has room for the number.
        let is_private = unsafe {
            scratch.cast::<i64>().write_volatile(task);
            std::hint::spin_loop();
            scratch.cast::<i64>().read_volatile() == task
        };
        counts[task as usize].fetch_add(usize::from(is_private && scratch.addr().is_multiple_of(64)), Relaxed);
    };
    run(workspace, |running| running.parallel(tasks as i64, 8, &body)).is_ok()
        && counts.iter().all(|count| count.load(Relaxed) == 1)
}

fn a_worker_helps() -> bool {
    a_worker_finds(|| true)
}

/// Whether another thread takes a task, and `holds` is true there. It tries again while other tests keep the worker busy.
fn a_worker_finds(holds: impl Fn() -> bool + Sync) -> bool {
    let held = AtomicBool::new(true);
    let (caller, helped) = (thread::current().id(), AtomicBool::new(false));
    let body = |_, _, _| {
        // The worker takes so long that the caller falls asleep.
        let is_worker = thread::current().id() != caller;
        thread::sleep(Duration::from_millis(if is_worker { 5 } else { 2 }));
        helped.fetch_or(is_worker, Relaxed);
        held.fetch_and(holds(), Relaxed);
    };
    (0..5000)
        .any(|_| run(&mut with_threads(2), |running| running.parallel(2, 0, &body)).is_ok() && helped.load(Relaxed))
        && held.load(Relaxed)
}

#[test]
fn callers_with_any_thread_count_share_the_pool() {
    thread::scope(|scope| {
        for threads in [0, 1, 2, 2, 5] {
            scope.spawn(move || {
                let mut workspace = with_threads(threads);
                for tasks in (0..40).chain([129, 1000, 20_011]).cycle().take(430) {
                    assert!(runs_each_task_once(&mut workspace, tasks), "{tasks} tasks on {threads} threads");
                }
            });
        }
    });
}

#[test]
fn a_second_caller_gets_help_too() {
    let (is_inside, may_leave) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            let caller = thread::current().id();
            let stay = |_, _, _| {
                // A worker dawdles, so that the caller gets a task.
                thread::sleep(Duration::from_millis(1));
                while thread::current().id() == caller && !may_leave.load(Relaxed) {
                    is_inside.store(true, Relaxed);
                    thread::sleep(Duration::from_millis(1));
                }
            };
            run(&mut with_threads(2), |running| running.parallel(100, 0, &stay)).unwrap();
            is_inside.store(true, Relaxed);
        });
        while !is_inside.load(Relaxed) {
            thread::yield_now();
        }
        let is_helped = a_worker_helps();
        may_leave.store(true, Relaxed);
        assert!(is_helped);
    });
}

#[test]
fn a_parked_worker_wakes() {
    for _ in 0..3 {
        assert!(a_worker_helps());
        thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn workers_take_the_floating_point_mode_of_each_caller() {
    let flushes = || (black_box(f32::MIN_POSITIVE) / black_box(2.0)).to_bits() == 0;
    for _ in 0..2 {
        assert!(a_worker_finds(|| !flushes()));
        assert!(FloatMode::current().flushing_subnormals().during(|| a_worker_finds(flushes)));
    }
}

#[test]
fn a_nested_loop_stays_on_its_thread_with_other_scratch() {
    let right = AtomicUsize::new(0);
    run(&mut with_threads(3), |running| {
        running.parallel(6, 64, &|running, _, outer| {
            let (owner, outer) = (thread::current().id(), outer.addr());
            running.parallel(5, 64, &|_, _, inner| {
                right.fetch_add(usize::from(thread::current().id() == owner && inner.addr() != outer), Relaxed);
            });
        })
    })
    .unwrap();
    assert_eq!(right.into_inner(), 30);
}

#[test]
fn a_task_without_memory_fails_its_loop() {
    let result = run(&mut with_threads(2), |running| {
        running.parallel(2, 0, &|running, _, _| {
            assert_eq!(running.parallel(1, i64::MAX, &|_, _, _| {}), status::OUT_OF_MEMORY);
        })
    });
    assert!(matches!(result, Err(Stop::OutOfMemory(_))));
}

#[test]
fn cancelling_skips_the_remaining_tasks() {
    let (cancelled, done) = (AtomicBool::new(false), AtomicUsize::new(0));
    let result = run_with(&mut with_threads(1), 0, Some(&cancelled), &mut (), |running, _| {
        running.parallel(100, 0, &|_, _, _| cancelled.store(done.fetch_add(1, Relaxed) == 2, Relaxed))
    });
    assert!(matches!(result, Err(Stop::Cancelled)));
    assert_eq!(done.into_inner(), 3);
}

#[cfg(unix)]
#[test]
fn the_child_of_a_fork_gets_workers_of_its_own() {
    assert!(a_worker_helps());
    assert_eq!(crate::workspace::in_child(|| a_worker_helps() && runs_each_task_once(&mut with_threads(3), 100)), 0);
}

//! A source of workspace that gives no more than it is asked for, and nothing clean.

use std::mem::MaybeUninit;

use hlolift_lapack::{Bytes, Task, Threads, Workspace};
use hlolift_products::{Cpu, Machine, Outcome};

/// Runs a routine with a workspace of `bytes`.
pub fn run<R>(bytes: Bytes, routine: impl FnOnce(Workspace) -> R) -> R {
    let mut result = None;
    let outcome = with_memory(bytes.0, |memory| {
        Workspace::with(memory, Cpu::detect(), &Backwards, |workspace| result = Some(routine(workspace)))
    });
    assert_eq!(outcome, Ok(()));
    result.unwrap()
}

fn with_memory<R>(bytes: usize, borrower: impl FnOnce(&mut [MaybeUninit<u8>]) -> R) -> R {
    let mut memory = vec![MaybeUninit::new(0xff); bytes + 64];
    let start = memory.as_ptr().align_offset(64);
    borrower(&mut memory[start..][..bytes])
}

/// Takes the last task first.
struct Backwards;

impl Machine for Backwards {
    fn threads(&self) -> usize {
        1
    }

    fn parallel(&self, tasks: usize, scratch_bytes: usize, body: &(dyn Fn(usize, *mut u8) + Sync)) -> Outcome {
        self.lend(scratch_bytes, &mut |scratch| {
            (0..tasks).rev().for_each(|task| body(task, scratch));
            Ok(())
        })
    }

    fn lend(&self, bytes: usize, borrower: &mut dyn FnMut(*mut u8) -> Outcome) -> Outcome {
        with_memory(bytes, |memory| borrower(memory.as_mut_ptr().cast()))
    }
}

impl Threads for Backwards {
    fn share(&self, tasks: usize, scratch_bytes: usize, body: &Task) -> Outcome {
        self.parallel(tasks, scratch_bytes, &|task, scratch| body(self, task, scratch))
    }
}

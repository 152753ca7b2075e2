//! The memory and the threads that a caller lends to a routine.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::num::Saturating;

use hlolift_products::{Cpu, Machine, Outcome};
use num_traits::Zero;

/// An amount of workspace. A sum that would overflow stays at a figure that no allocation satisfies.
pub type Bytes = Saturating<usize>;

/// Each loan starts a cache line.
const LINE: usize = 64;

/// What [`Workspace::take`] uses up for these lengths.
#[inline]
pub(crate) fn bytes<T>(lengths: impl IntoIterator<Item = usize>) -> Bytes {
    let total = lengths.into_iter().fold(0, usize::saturating_add).saturating_mul(size_of::<T>());
    Saturating(total.checked_next_multiple_of(LINE).unwrap_or(usize::MAX))
}

/// A [`Machine`] whose tasks can borrow memory too.
pub trait Threads: Machine {
    /// Like [`Machine::parallel`], but each task is also given the machine of the thread that runs it.
    fn share(&self, tasks: usize, scratch_bytes: usize, body: &Task) -> Outcome;
}

/// Takes the running thread's machine, the number of a task, and scratch.
pub type Task<'a> = dyn Fn(&dyn Machine, usize, *mut u8) + Sync + 'a;

/// Who computes matrix products.
pub(crate) struct Team<'a> {
    pub cpu: Cpu,
    pub machine: &'a dyn Threads,
    pub outcome: Cell<Outcome>,
}

/// Memory that is handed out like a stack: what a [nested](Workspace::nested) workspace takes is free once it is gone.
pub struct Workspace<'a> {
    free: &'a mut [MaybeUninit<u8>],
    pub(crate) team: &'a Team<'a>,
}

impl<'a> Workspace<'a> {
    /// Runs `routines` on `memory`, which is aligned to 64 bytes and as long as any of them asks.
    ///
    /// Products run on `machine`. If that stops one, its code is returned, and the results mean nothing.
    #[inline]
    pub fn with(
        memory: &mut [MaybeUninit<u8>],
        cpu: Cpu,
        machine: &dyn Threads,
        routines: impl FnOnce(Workspace),
    ) -> Outcome {
        assert!(memory.is_empty() || memory.as_ptr().addr().is_multiple_of(LINE), "the workspace is aligned");
        let team = Team { cpu, machine, outcome: Cell::new(Ok(())) };
        routines(Workspace { free: memory, team: &team });
        team.outcome.get()
    }

    /// The memory that is free now, for one routine.
    #[inline]
    pub fn nested(&mut self) -> Workspace<'_> {
        Workspace { free: self.free, team: self.team }
    }

    /// Buffers full of zeros.
    #[inline]
    pub(crate) fn take<T: Zero + Copy, const N: usize>(&mut self, lengths: [usize; N]) -> [&'a mut [T]; N] {
        const { assert!(align_of::<T>() <= LINE) };
        let total: usize = lengths.iter().sum();
        let memory = self.free.split_off_mut(..bytes::<T>(lengths).0).expect("a routine states its workspace");
        let mut rest: &mut [T] = &mut [];
        if total > 0 {
            let start = memory.as_mut_ptr().cast::<T>();
            // SAFETY: the memory is ours alone, starts a line and holds `total` elements, each of which is written.
            rest = unsafe {
                (0..total).for_each(|index| start.add(index).write(T::zero()));
                std::slice::from_raw_parts_mut(start, total)
            };
        }
        lengths.map(|length| rest.split_off_mut(..length).expect("the lengths sum to the total"))
    }
}

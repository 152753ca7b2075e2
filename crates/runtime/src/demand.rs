//! The memory that a program will take from its [`Workspace`](crate::Workspace), worked out before it runs.
//!
//! Each routine says here what it borrows, beside the code that borrows it. A test holds the two together.

use std::collections::BTreeMap;

use hlolift_math::InstructionSet;

use crate::abi::{Number, Routine};
use crate::loans::DEPTH;
use crate::pool::MAX_THREADS;
use crate::store::PlanKey;
use crate::{fft, order, products};

/// What a program takes at most.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    /// The bytes on one thread, on two, and so on, for as many as take more.
    pub by_threads: Vec<usize>,
    /// The longest loan at each depth on the calling thread, which those include.
    pub loans: Vec<usize>,
    /// The number of plans that it keeps.
    pub plans: usize,
    /// Whether that is all. Otherwise some of it depends on sizes that only a call gives.
    pub is_whole: bool,
}

/// The bytes on so many threads, by [`Demand::by_threads`].
pub fn bytes_on(by_threads: &[usize], threads: usize) -> usize {
    by_threads[threads.clamp(1, by_threads.len()) - 1]
}

/// The most threads that take no more than `bytes`, or else 1. A worker that is refused memory in the middle of a task
/// fails the call, so none is started that might be.
#[inline]
pub fn threads_within(by_threads: &[usize], bytes: usize) -> usize {
    match by_threads.last() {
        Some(&most) if most > bytes => by_threads.partition_point(|&taken| taken <= bytes).max(1),
        _ => MAX_THREADS,
    }
}

/// Adds up a [`Demand`], as a workspace would if the program ran.
#[derive(Debug, Default)]
pub struct Tally {
    /// The longest loan at each depth, of the calling thread.
    caller: [usize; DEPTH],
    /// Likewise, of each worker of a loop with so many threads.
    workers: BTreeMap<usize, [usize; DEPTH]>,
    plans: BTreeMap<PlanKey, usize>,
    is_partial: bool,
}

/// Where in a program memory is borrowed. The default is outside every loan and task.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    depth: usize,
    /// Inside a task: the threads of its loop, and the depth at which that was started.
    team: Option<(usize, usize)>,
}

impl Tally {
    /// Counts a parallel loop, and gives the place of its tasks.
    pub fn parallel(&mut self, place: Place, tasks: usize, scratch_bytes: usize) -> Place {
        let team = place.team.or(Some((tasks.min(MAX_THREADS), place.depth)));
        self.lend(Place { team, ..place }, scratch_bytes)
    }

    /// Counts a call of a routine in an instruction set. Each word of its arguments is `None` if only the call gives it, and
    /// anything if it is a pointer.
    pub fn routine(&mut self, place: Place, routine: Routine, words: &[Option<i64>], set: InstructionSet) {
        let words = Words(words);
        let counted = match routine {
            Routine::Product(Number::F32) => products::tally_product::<f32>(self, place, words, set),
            Routine::Product(_) => products::tally_product::<f64>(self, place, words, set),
            Routine::ByteProduct { .. } => products::tally_byte_product(self, place),
            Routine::Convolution(Number::F32) => products::tally_convolution::<f32>(self, place, words, set),
            Routine::Convolution(_) => products::tally_convolution::<f64>(self, place, words, set),
            Routine::Order32 | Routine::Order64 => order::tally(self, place, words),
            Routine::Fft(Number::C64) => fft::tally::<f32>(self, place, words, set.level()),
            Routine::Fft(_) => fft::tally::<f64>(self, place, words, set.level()),
            #[cfg(feature = "lapack")]
            Routine::Lapack(routine, number) => crate::lapack::needs::tally(self, place, routine, number, words),
            #[cfg(not(feature = "lapack"))]
            Routine::Lapack(..) => None,
            Routine::Parallel | Routine::Reserve | Routine::ReserveResult => None,
            Routine::Scalar { .. } | Routine::Complex(_) => Some(()),
            Routine::Fma(_) | Routine::Copy | Routine::RandomState | Routine::Mark | Routine::Host => Some(()),
        };
        self.is_partial |= counted.is_none();
    }

    /// Notes memory whose size only a call gives.
    pub fn unknown(&mut self) {
        self.is_partial = true;
    }

    /// The sum, with the arena.
    pub fn finish(self, arena_bytes: usize) -> Demand {
        let sum = |bytes: &mut dyn Iterator<Item = &usize>| bytes.fold(0, |sum: usize, &more| sum.saturating_add(more));
        let mut by_threads = vec![sum(&mut self.caller.iter().chain(self.plans.values()).chain([&arena_bytes]))];
        for worker in 1..self.workers.last_key_value().map_or(0, |(&threads, _)| threads) {
            let longest =
                |depth| self.workers.range(worker + 1..).map(|(_, loans): (_, &[_; DEPTH])| loans[depth]).max();
            let loans: [_; DEPTH] = std::array::from_fn(|depth| longest(depth).unwrap_or(0));
            by_threads.push(sum(&mut loans.iter().chain(by_threads.last())));
        }
        Demand { by_threads, loans: self.caller.into(), plans: self.plans.len(), is_whole: !self.is_partial }
    }

    /// Counts a loan, and gives the place inside it.
    pub(crate) fn lend(&mut self, place: Place, bytes: usize) -> Place {
        if bytes == 0 {
            return place;
        }
        let raise = |longest: &mut usize| *longest = bytes.max(*longest);
        raise(&mut self.caller[place.depth]);
        if let Some((threads @ 2.., start)) = place.team {
            raise(&mut self.workers.entry(threads).or_default()[place.depth - start]);
        }
        Place { depth: place.depth + 1, ..place }
    }

    /// Counts work that is shared between threads if it has more than one task, and is otherwise done in a loan.
    pub(crate) fn share(&mut self, place: Place, tasks: usize, scratch_bytes: usize) -> Place {
        if tasks > 1 { self.parallel(place, tasks, scratch_bytes) } else { self.lend(place, scratch_bytes) }
    }

    pub(crate) fn plan(&mut self, key: PlanKey, bytes: usize) {
        let longest = self.plans.entry(key).or_default();
        *longest = bytes.max(*longest);
    }
}

/// The words of a routine's struct, as far as they are known before the call.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a>(&'a [Option<i64>]);

impl Words<'_> {
    /// The size at an offset in bytes.
    pub fn size(self, offset: usize) -> Option<usize> {
        self.0.get(offset / 8).copied()?.map(|size| size.max(0) as usize)
    }

    /// The whole struct.
    ///
    /// # Safety
    /// Any words make an `A`.
    pub unsafe fn all<A>(self) -> Option<A> {
        let words: Vec<i64> = self.0.iter().copied().collect::<Option<_>>()?;
        // SAFETY: the sizes are the same, and the caller vouches for the contents.
        (size_of_val(&*words) == size_of::<A>()).then(|| unsafe { words.as_ptr().cast::<A>().read() })
    }
}

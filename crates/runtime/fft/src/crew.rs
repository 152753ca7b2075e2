//! Who does the work of a transform.

use std::ops::Range;

/// `task(number, scratch)`.
pub type Task<'a> = &'a (dyn Fn(usize, *mut u8) + Sync);

/// The threads of a transform, each with the scratch that its [`Need`](crate::Need) names, aligned to 64.
#[derive(Clone, Copy)]
pub enum Crew<'a> {
    /// The calling thread, with this scratch.
    Alone(*mut u8),
    /// `run(count, task)` runs each task below `count` on any thread, or gives up. There are `tasks` at most.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    Team { tasks: usize, run: &'a dyn Fn(usize, Task) -> Option<()> },
}

impl Crew<'_> {
    /// Runs `body(range, scratch)` on ranges that cover some independent pieces of work.
    #[inline]
    pub(crate) fn share(self, pieces: usize, body: impl Fn(Range<usize>, *mut u8) + Sync) -> Option<()> {
        match self {
            Self::Alone(scratch) => {
                body(0..pieces, scratch);
                Some(())
            }
            Self::Team { tasks, run } => {
                let each = pieces.div_ceil(tasks);
                run(pieces.div_ceil(each), &|task, scratch| body(task * each..pieces.min((task + 1) * each), scratch))
            }
        }
    }
}

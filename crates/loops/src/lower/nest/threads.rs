//! Shares a nest between threads. The tasks depend on sizes alone, so results do not depend on the threads.

use super::schedule::Schedule;
use super::{Body, Span, State};
use crate::build::Affine;
use crate::lower::Lowerer;

/// The operations that make a task.
const TASK_WORK: f64 = 40_000.0;

/// Tasks come in multiples of this, which threads share evenly. Work for fewer stays on one thread.
const FEWEST_TASKS: i64 = 8;

pub(super) const MOST_TASKS: i64 = 64;

/// A span in equal pieces, of which the last may be shorter.
pub(in crate::lower) struct Cut {
    span: Span,
    step: Affine,
    pub count: Affine,
}

impl Lowerer {
    pub(super) fn emit_on_threads(&mut self, mut schedule: Schedule, body: Body) {
        let pieces = |at: &usize| (schedule.levels[*at].trips / f64::from(schedule.levels[*at].lanes)).min(8.0) as i64;
        let is_free = |at: &usize| schedule.walk.ordered >> schedule.levels[*at].axis & 1 == 0 && pieces(at) > 1;
        let level = (0..schedule.levels.len()).rev().filter(is_free).max_by_key(pieces);
        let extents: Vec<_> = schedule.levels.iter().map(|level| level.span.extent.clone()).collect();
        let Some((at, tasks)) = level.and_then(|at| Some((at, self.tasks(schedule.size, &extents, MOST_TASKS)?)))
        else {
            return self.emit(&schedule, &mut State::new(), body);
        };
        let level = &schedule.levels[at];
        let cut = self.cut_into(&level.span, &tasks, level.lanes.into());
        self.on_threads(&cut, |this, _, piece| {
            schedule.levels[at].span = piece;
            this.emit(&schedule, &mut State::new(), body);
        });
    }

    /// How many tasks the elements of an array make at `work` operations each, if they can make several.
    pub(super) fn tasks(&mut self, work: f64, extents: &[Affine], most: i64) -> Option<Affine> {
        let per_task = (TASK_WORK / work.max(1.0)).ceil() as i64;
        let bound: f64 = extents.iter().map(|extent| self.code.bounds(extent).high as f64).product();
        if self.code.in_task() || bound < (FEWEST_TASKS * per_task) as f64 {
            return None;
        }
        let elements = self.code.product_of(extents);
        let tasks = self.code.quotient(&elements, &(FEWEST_TASKS * per_task).into()) * FEWEST_TASKS;
        let tasks = self.code.min(&tasks, &most.into());
        Some(self.code.max(&tasks, &1.into()))
    }

    /// Emits `body` as a task for each piece of a cut. It gets the number of the task.
    pub(super) fn on_threads(&mut self, cut: &Cut, body: impl FnOnce(&mut Self, Affine, Span)) {
        let task = self.code.open_task(&cut.count);
        let piece = self.piece(cut, &Affine::atom(task));
        self.heated(self.estimate(&cut.count), |this| body(this, Affine::atom(task), piece));
        let scratch = std::mem::take(&mut self.dynamic_scratch);
        self.code.close_task(task, &cut.count, &scratch);
    }

    /// Cuts a span into at most `pieces` multiples of `granule`.
    pub(super) fn cut_into(&mut self, span: &Span, pieces: &Affine, granule: i64) -> Cut {
        let granules = self.code.quotient_up(&span.extent, &granule.into());
        let mut step = self.code.quotient_up(&granules, pieces) * granule;
        if let (Some(extent), Some(pieces)) = (span.extent.as_constant(), pieces.as_constant()) {
            // Equal pieces have static sizes; and an even number of them keeps a pair of threads equally busy.
            let is_even = |count: &i64| extent % (count * granule) == 0 && (count % 2 == 0 || *count > 16);
            step = (pieces / 2 + 1..=pieces).rev().find(is_even).map_or(step, |count| (extent / count).into());
        }
        self.cut(span, step)
    }

    /// Cuts a span into pieces of `step` indices.
    pub(super) fn cut(&mut self, span: &Span, step: Affine) -> Cut {
        Cut { count: self.code.quotient_up(&span.extent, &step), span: span.clone(), step }
    }

    /// Cuts a span into pieces of at most `step` indices, all the same if that takes fewer than twice as many.
    pub(in crate::lower) fn cut_evenly(&mut self, span: &Span, step: i64) -> Cut {
        let is_even = |step: &i64| span.extent.as_constant().is_some_and(|extent| extent % step == 0);
        self.cut(span, (step / 2 + 1..=step).rev().find(is_even).unwrap_or(step).into())
    }

    pub(in crate::lower) fn piece(&mut self, Cut { span, step, count }: &Cut, number: &Affine) -> Span {
        let before = self.code.product(number, step);
        let is_even = self.code.product(count, step) == span.extent;
        // The last piece is found by its number, which must then not run on into an outer axis.
        self.code.note(|probe| probe.is_warped |= !is_even);
        let extent = if is_even { step.clone() } else { self.code.min(step, &(&span.extent - &before)) };
        Span { start: &span.start + before, extent, most: step.clone() }
    }
}

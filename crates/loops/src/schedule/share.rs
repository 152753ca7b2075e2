//! Cuts a nest into tasks for threads, or into the blocks of a long sum.
//!
//! Both depend on sizes alone, so results do not depend on the threads.

use super::{Blocks, Level, Schedule};
use crate::Kind;
use crate::build::{Affine, Builder};
use crate::cost::{FEWEST_TASKS, TASK_WORK};

/// The most additions between two carries. The bound in `docs/limits.md` allows 167 roundings in a row, and combining
/// the lanes, the tiles and the tasks of a sum takes the rest.
pub(crate) const BLOCK: i64 = 128;

impl Schedule {
    /// Gives threads the outermost level that has enough pieces, if there is work for them.
    pub fn share(&mut self, code: &mut Builder) {
        let pieces = |level: &Level| ((level.trips / f64::from(level.lanes)) as i64).min(FEWEST_TASKS);
        let is_free = |(_, level): &(usize, &Level)| self.walk.ordered >> level.axis & 1 == 0 && pieces(level) > 1;
        let best = self.levels.iter().enumerate().rev().filter(is_free).max_by_key(|(_, level)| pieces(level));
        let extents: Vec<_> = self.levels.iter().map(|level| level.span.extent.clone()).collect();
        // Small lanes take less time each.
        let work = self.size / f64::from(self.register.div_ceil(code.target().lanes(Kind::I32)));
        self.shared =
            best.and_then(|(depth, _)| Some((depth, tasks(code, work, &extents, code.target().most_tasks())?)));
    }

    /// Carries at the innermost level at which an accumulator may have had more than a block of additions.
    pub fn carry_in_blocks(&mut self, code: &mut Builder) {
        // At a border, vectors may be narrower than their level says.
        let is_plain = self.preconditions.is_empty() && self.levels.iter().all(|it| it.conditions.is_empty());
        let mut additions = 1_i64;
        for (depth, level) in self.levels.iter().enumerate().rev() {
            let (most, lanes) = (code.bounds(&level.span.extent).high, if is_plain { level.lanes.into() } else { 1 });
            let tail = level.span.extent.as_constant().map_or(most.min(lanes - 1), |extent| extent % lanes);
            let trips = (most / lanes).max(tail).max(1);
            if additions.saturating_mul(trips) > BLOCK {
                let terms = code.product_of(self.levels.iter().map(|level| &level.span.extent));
                self.blocks = Some(Blocks { depth, trips: BLOCK / additions, terms });
                return;
            }
            additions *= trips;
        }
    }
}

/// How many tasks the elements of an array make at `work` operations each, if they can make several.
pub(crate) fn tasks(code: &mut Builder, work: f64, extents: &[Affine], most: i64) -> Option<Affine> {
    let per_task = (TASK_WORK / work.max(1.0)).ceil() as i64;
    let bound: f64 = extents.iter().map(|extent| code.bounds(extent).high as f64).product();
    if code.in_task() || bound < (FEWEST_TASKS * per_task) as f64 {
        return None;
    }
    let elements = code.product_of(extents);
    let tasks = code.quotient(&elements, &(FEWEST_TASKS * per_task).into()) * FEWEST_TASKS;
    let tasks = code.min(&tasks, &most.into());
    Some(code.max(&tasks, &1.into())).filter(|tasks| !tasks.is(1))
}

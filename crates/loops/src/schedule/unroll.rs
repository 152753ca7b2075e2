//! Spends a budget of code on a schedule: on wider vectors, and on unrolling from the innermost level outwards.

use super::{Level, Schedule};
use crate::Target;
use crate::build::Builder;
use crate::cost::{LARGEST_UNROLLED_BODY, MOST_COPIES, MOST_INTERLEAVED, interleaving_budget, unrolling_budget};

impl Schedule {
    pub(super) fn unroll(&mut self, code: &Builder) {
        let (frequency, budget) = (code.frequency, |frequency| unrolling_budget(frequency, code.subject.neighbours));
        let narrowest = f64::from(self.narrowest);
        let copies = |it: &Level| {
            let rest = it.trips % f64::from(it.lanes);
            (it.trips / f64::from(it.lanes)).floor()
                + f64::from(((rest / narrowest) as u32).count_ones())
                + rest % narrowest
        };
        let whole = self.size * self.levels.iter().map(copies).product::<f64>();
        let is_short = |level: &Level| level.is_unrolled && copies(level) <= 4.0 * MOST_COPIES;
        let is_whole = self.levels.iter().all(is_short) && whole <= budget(frequency);
        let (mut size, mut frequency, mut is_inside) = (self.size, frequency * self.trips(), true);
        for at in (0..self.levels.len()).rev() {
            let level = &self.levels[at];
            frequency /= level.trips.max(1.0);
            let room = (budget(frequency) / 2.0).min(LARGEST_UNROLLED_BODY);
            let fits = at > 0 && copies(level) <= MOST_COPIES && size * copies(level) <= room;
            is_inside &= level.is_unrolled && (is_whole || fits);
            let lanes = match level.lanes {
                2.. if self.is_fold || !is_inside => self.widest(code.target(), level, size, frequency),
                lanes => lanes,
            };
            size = match is_inside {
                true => size * copies(level),
                false if level.lanes > 1 => size,
                false => f64::INFINITY,
            };
            (self.levels[at].lanes, self.levels[at].is_unrolled) = (lanes, is_inside);
        }
    }

    /// The lanes for a vector level. Several registers at once hide the latency of a long formula or of an
    /// accumulator, and the cost of the loop.
    fn widest(&self, target: Target, level: &Level, size: f64, frequency: f64) -> u8 {
        let affordable = interleaving_budget(frequency * level.trips) / size;
        let wanted = match self.transposed {
            // Each row of a block takes one cache line, or else rows that are a page apart would evict one another.
            Some(_) => target.line_elements() as f64 / f64::from(self.register),
            None if self.has_shuffles => 1.0,
            None => MOST_INTERLEAVED,
        };
        let registers = wanted.min(if self.has_loop {
            f64::INFINITY
        } else {
            affordable.min(target.free_registers() / self.pressure)
        });
        // A fold pays for its accumulators at its end.
        let trips = if self.is_fold { level.trips / 4.0 } else { level.trips * frequency.min(4.0) / 4.0 };
        let most = (registers * f64::from(self.register)).min(trips);
        level.lanes.max(1 << (most as u8).max(1).ilog2())
    }
}

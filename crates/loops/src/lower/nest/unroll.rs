//! Spends a budget of code on a schedule: on wider vectors, and on unrolling from the innermost level outwards.

use super::schedule::{Level, Schedule};

/// The most operations that unrolling gives the inside of a loop.
const LARGEST_UNROLLED_BODY: f64 = 128.0;

/// The most copies of its body that a level inside a loop is unrolled to.
const MOST_COPIES: f64 = 16.0;

/// The vector registers of the smallest machine, less two for constants.
const REGISTERS: f64 = 14.0;

/// The operations that code is worth if it runs `heat` times, among `crowd` instructions.
fn budget(heat: f64, crowd: usize) -> f64 {
    let worth: f64 = match heat {
        ..8.0 => 24.0,
        ..512.0 => 96.0,
        _ => 600.0,
    };
    worth.min((40_000.0 / crowd as f64).max(24.0))
}

impl Schedule {
    /// `heat` is how often the whole nest runs.
    pub(super) fn unroll(&mut self, heat: f64, crowd: usize) {
        let copies = |it: &Level| (it.trips / f64::from(it.lanes)).floor() + it.trips % f64::from(it.lanes);
        let whole = self.size * self.levels.iter().map(copies).product::<f64>();
        let is_short = |level: &Level| level.is_unrolled && copies(level) <= 4.0 * MOST_COPIES;
        let is_whole = self.levels.iter().all(is_short) && whole <= budget(heat, crowd);
        let (mut size, mut heat, mut is_inside) = (self.size, heat * self.trips(), true);
        for at in (0..self.levels.len()).rev() {
            let level = &self.levels[at];
            heat /= level.trips.max(1.0);
            let room = (budget(heat, crowd) / 2.0).min(LARGEST_UNROLLED_BODY);
            let fits = at > 0 && copies(level) <= MOST_COPIES && size * copies(level) <= room;
            is_inside &= level.is_unrolled && (is_whole || fits);
            let lanes = match level.lanes {
                2.. if self.is_fold || !is_inside => self.widest(level, size, heat),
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
    fn widest(&self, level: &Level, size: f64, heat: f64) -> u8 {
        let affordable = if heat * level.trips < 2048.0 { 96.0 } else { 400.0 } / size;
        let registers = if self.has_loop { 4.0 } else { affordable.min(REGISTERS / self.pressure).min(4.0) };
        // A fold pays for its accumulators at its end.
        let trips = if self.is_fold { level.trips / 4.0 } else { level.trips * heat.min(4.0) / 4.0 };
        let most = (registers * f64::from(self.register)).min(trips);
        level.lanes.max(1 << (most as u8).max(1).ilog2())
    }
}

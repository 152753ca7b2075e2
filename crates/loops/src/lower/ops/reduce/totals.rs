//! Reductions whose results so far are in memory: those down long columns, and those that tiles and tasks share.

use std::rc::Rc;

use super::{Reducer, Reduction, pick};
use crate::build::{Affine, Builder};
use crate::cost::STREAMS;
use crate::lower::array::{Array, Source};
use crate::lower::dense::Dense;
use crate::lower::nest;
use crate::lower::nest::sums::is_float_sum;
use crate::schedule::{BLOCK, Cut, Span, Walk};
use crate::{Unary, Value};

/// The most additions between two carries, where each adds what may be a whole block.
const SUMS_BETWEEN_CARRIES: i64 = 8;

/// The results so far.
pub(in crate::lower) struct Totals {
    high: Dense,
    /// Of a long sum of floats, what has not been carried yet.
    low: Option<Dense>,
}

impl Totals {
    /// Those of one task.
    fn row(&self, code: &mut Builder, task: &Affine) -> Self {
        Self { high: self.high.row(code, task), low: self.low.as_ref().map(|low| low.row(code, task)) }
    }

    fn carry(&self, code: &mut Builder, region: &[Span]) {
        let Self { high, low: Some(low) } = self else { return };
        nest::each(code, region, Walk::ONCE, &mut |code, index| {
            let places = [high, low].map(|part| (part, part.place(code, index)));
            let [total, rest] = places.each_ref().map(|(part, place)| part.reload(code, place));
            code.note_work(8.0);
            for (number, (part, place)) in places.iter().enumerate() {
                let carried = total.zip(rest, |total, rest| code.carry(total, rest)[number]);
                part.store_at(code, place, carried);
            }
        });
    }
}

impl Reduction {
    /// Computes a region of the result, whose terms are a region of the input, a few rows at a time.
    pub(super) fn write_by_rows(&self, code: &mut Builder, input: &[Span], target: &Dense) {
        let region = pick(input, &self.kept);
        let low = self.is_long_sum(code).then(|| Dense::allocate_region(code, target.ty, &target.extents, &region));
        Array::from(self.reducer.initial[0]).transfer(code, &region, target);
        low.iter().for_each(|low| self.clear(code, &region, low));
        self.accumulate(code, input, &Totals { high: target.clone(), low });
    }

    /// The last reduced axis, if a region of the input has many long rows along it, to be combined in any order.
    pub(super) fn rows(&self, code: &Builder, region: &[Span]) -> Option<usize> {
        let &axis = self.reduced.iter().rfind(|&&axis| !region[axis].extent.is(1))?;
        let row: f64 = region[axis + 1..].iter().map(|span| code.estimate(&span.extent)).product();
        let rows = code.estimate(&region[axis].extent);
        (self.reducer.monoid.is_some() && row >= code.target().long_row() && rows > 2.0 * STREAMS as f64)
            .then_some(axis)
    }

    /// Takes a region of the input into the results so far. Going down whole columns would defeat the caches, so
    /// long rows are taken a few at a time.
    fn accumulate(&self, code: &mut Builder, region: &[Span], totals: &Totals) {
        let Some(rows) = self.rows(code, region) else { return self.accumulate_columns(code, region, totals) };
        let blocks = Cut::evenly(code, &region[rows], STREAMS);
        let mut outer = region[..=rows].to_vec();
        outer[rows] = Span::new(0.into(), blocks.count.clone());
        let ordered = self.reduced.iter().fold(0, |mask, axis| mask | 1 << axis);
        nest::each(code, &outer, Walk { ordered, ..Walk::SERIAL }, &mut |code, index| {
            let mut block = region.to_vec();
            block.iter_mut().zip(index).for_each(|(span, at)| *span = Span::new(at.lane(0), 1.into()));
            block[rows] = blocks.piece(code, &index[rows].lane(0));
            self.accumulate_columns(code, &block, totals);
        });
    }

    fn accumulate_columns(&self, code: &mut Builder, region: &[Span], totals: &Totals) {
        let (identity, results) = (self.identity(code), pick(region, &self.kept));
        let running = totals.low.as_ref().unwrap_or(&totals.high);
        nest::each(code, &results, Walk::ONCE, &mut |code, index| {
            let part = self.fold(code, index, &pick(region, &self.reduced), &[identity])[0];
            let place = running.place(code, index);
            let earlier = running.reload(code, &place);
            let total = code.combine(self.monoid(), earlier, part);
            running.store_at(code, &place, total);
        });
        if totals.low.is_some() {
            // Carries are too rare to count.
            code.opaque(
                |_| (),
                (),
                |code| {
                    let is_due = self.is_due(code, region);
                    code.when(is_due, |code| totals.carry(code, &results));
                },
            );
        }
    }

    /// Whether a carry follows a region of the input: at intervals along the last reduced axis that is cut, and at its end.
    fn is_due(&self, code: &mut Builder, region: &[Span]) -> Value {
        let Some(&axis) = self.reduced.iter().rfind(|&&axis| region[axis].extent != self.extents[axis]) else {
            return code.boolean(true);
        };
        let has_single_terms = self.reduced.iter().all(|&inner| inner <= axis || self.extents[inner].is(1));
        let interval = if has_single_terms { BLOCK } else { SUMS_BETWEEN_CARRIES };
        let Span { start, extent, .. } = &region[axis];
        let (_, since) = code.divide(start, &interval.into());
        let is_crossing = code.is_non_negative(&(since + extent - interval));
        let has_more = code.is_non_negative(&(&self.extents[axis] - start - extent - 1));
        let is_last = code.unary(Unary::Not, has_more);
        code.or(is_crossing, is_last)
    }

    fn is_long_sum(&self, code: &Builder) -> bool {
        let most = |&axis: &usize| code.bounds(&self.extents[axis]).high;
        is_float_sum(self.reducer.monoid, self.reducer.initial[0])
            && self.reduced.iter().map(most).fold(1, i64::saturating_mul) > BLOCK
    }

    fn clear(&self, code: &mut Builder, region: &[Span], totals: &Dense) {
        let identity = self.identity(code);
        Array::from(identity).transfer(code, region, totals);
    }

    /// Memory for the results that each task comes to, from the terms that it has.
    pub fn allocate_partials(&self, code: &mut Builder, tasks: &Affine) -> Totals {
        let (ty, extents) =
            (self.reducer.initial[0].ty, [vec![tasks.clone()], pick(&self.extents, &self.kept)].concat());
        Totals {
            high: Dense::allocate(code, ty, &extents),
            low: self.is_long_sum(code).then(|| Dense::allocate(code, ty, &extents)),
        }
    }

    pub fn open_partials(&self, code: &mut Builder, partials: &Totals, task: &Affine) {
        let Totals { high, low } = partials.row(code, task);
        [high].iter().chain(&low).for_each(|part| self.clear(code, &Span::whole(&part.extents), part));
    }

    /// Takes a region of the input into the partial results of a task.
    pub fn add_to_partials(&self, code: &mut Builder, region: &[Span], partials: &Totals, task: &Affine) {
        let own = partials.row(code, task);
        self.accumulate(code, region, &own);
    }

    /// Follows the last region of a task.
    pub fn close_partials(&self, code: &mut Builder, partials: &Totals, task: &Affine) {
        let own = partials.row(code, task);
        own.carry(code, &Span::whole(&own.high.extents));
    }

    /// The reduction of the partial results of all the tasks.
    pub fn total(&self, Totals { high, .. }: &Totals) -> Source {
        let extents = high.extents.to_vec();
        let inputs = smallvec::smallvec![Array::new(high.ty, extents.clone(), Source::Dense(high.clone()))];
        let (reduced, kept) = (0..extents.len()).partition(|&axis| axis == 0);
        let reducer = Reducer { inputs, has_products: false, ..self.reducer.clone() };
        Source::Reduction(Rc::new(Self { reducer, extents, reduced, kept }))
    }
}

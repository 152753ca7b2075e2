//! Loop nests that hand an accumulator from each index to the next.

use hlolift_ir::BinaryOp;

use super::{Body, Span, State, Walk, is_float_sum};
use crate::build::{Index, lanes_of};
use crate::lower::Lowerer;
use crate::lower::scalar::{Element, Elements};

/// Gives the accumulators after an index, from those before it.
type Step<'a> = &'a mut dyn FnMut(&mut Lowerer, &[Index], &[Element]) -> Elements;

impl Lowerer {
    /// Folds `step` over a region in row-major order, for each of `lanes` results at once.
    ///
    /// If `step` combines a term with one accumulator by `monoid`, the order is free. A single result then
    /// keeps a vector of partial ones for each width that the loops use, and combines them at the end. A long sum
    /// of floats is taken [in blocks](super::sums).
    pub(in crate::lower) fn fold(
        &mut self,
        region: &[Span],
        initial: &[Element],
        lanes: u8,
        monoid: Option<BinaryOp>,
        step: Step,
    ) -> Elements {
        if region.iter().any(|span| span.extent.is(0)) {
            return initial.into();
        }
        let (is_sum, monoid) = (is_float_sum(monoid, initial[0]), monoid.filter(|_| lanes == 1));
        let walk = Walk { scalar: if monoid.is_some() { 0 } else { u64::MAX }, ..Walk::SERIAL };
        let mut state: State =
            initial.iter().flat_map(|it| it.parts()).map(|part| self.code.splat(part, lanes)).collect();
        let parts = state.len();
        let body: Body = &mut |this, index, state| {
            let width = lanes_of(index);
            let own = &mut state[parts * width.ilog2() as usize..][..parts];
            let next = step(this, index, &Element::like(initial, own));
            for (slot, part) in own.iter_mut().zip(next.iter().flat_map(|it| it.parts())) {
                *slot = this.code.splat(part, width.max(lanes));
            }
        };
        if self.code.is_probing() {
            self.probe_nest(region, walk, &mut state, body);
            return Element::like(initial, &state);
        }

        let mut schedule = self.schedule(region, walk, lanes, &state, body);
        let widest = schedule.levels.iter().map(|level| level.lanes).max().unwrap_or(1);
        let op = monoid.filter(|_| widest > 1);
        if let Some(op) = op {
            let identity = self.code.identity(op, initial[0].ty);
            for power in 1..=widest.ilog2() {
                state.extend(identity.parts().map(|part| self.code.splat(part, 1 << power)));
            }
        }
        schedule.blocks = if is_sum { self.blocks(&schedule) } else { None };
        match schedule.blocks {
            Some(_) => self.with_high_parts(&mut state, |this, state| this.emit(&schedule, state, body)),
            None => self.emit(&schedule, &mut state, body),
        }
        let Some(op) = op else { return Element::like(initial, &state) };
        let partials = state.chunks(parts).map(|parts| Element::like(initial, parts)[0]);
        smallvec::smallvec![self.combine_partials(op, schedule.register, partials.collect())]
    }

    /// Combines all the lanes of vectors of 1, 2, 4, ... lanes.
    fn combine_partials(&mut self, op: BinaryOp, register: u8, mut partials: Vec<Element>) -> Element {
        let combine = |this: &mut Self, a: Element, b: Element| this.code.combine(op, a, b);
        while let [_, .., vector] = partials[..] {
            let width = 1_u8 << (partials.len() - 1);
            partials.pop();
            if width > register {
                let [low, high] =
                    [0, width / 2].map(|from| vector.map(|it| self.code.shuffle(it, from..from + width / 2)));
                let halves = combine(self, low, high);
                let narrower = partials.last_mut().expect("the scalar is left");
                *narrower = combine(self, *narrower, halves);
            } else {
                let lanes: Vec<_> = (0..width).map(|lane| vector.map(|it| self.code.extract(it, lane))).collect();
                let total = itertools::Itertools::tree_reduce(lanes.into_iter(), |a, b| combine(self, a, b));
                partials[0] = combine(self, partials[0], total.expect("a vector has lanes"));
            }
        }
        partials[0]
    }
}

//! Long sums of floats, whose error must not grow with their length.
//!
//! A sum has two parts. Terms are added to the *low* one, and after each block of them it is *carried* into the high
//! one, which leaves in the low one exactly what that addition rounded away. So the error is that of one block.

use hlolift_ir::BinaryOp;

use super::schedule::Schedule;
use super::{Span, State};
use crate::Value;
use crate::build::{Affine, Builder, Hoist};
use crate::lower::Lowerer;
use crate::lower::scalar::{Element, kind};

/// The most additions between two carries. The bound in `docs/limits.md` allows 167 roundings in a row, and combining
/// the lanes, the tiles and the tasks of a sum takes the rest.
pub(in crate::lower) const BLOCK: i64 = 128;

/// The level of a nest whose iterations are taken in blocks.
#[derive(Clone)]
pub(super) struct Blocks {
    pub depth: usize,
    /// The most iterations in a block.
    pub trips: i64,
    /// The number of indices in the whole nest.
    pub terms: Affine,
}

/// Whether a monoid on accumulators like this one is a sum that rounds.
pub(in crate::lower) fn is_float_sum(monoid: Option<BinaryOp>, accumulator: Element) -> bool {
    monoid == Some(BinaryOp::Add) && kind(accumulator.ty).is_float()
}

impl Builder {
    /// `high + low`, and its rounding error by Knuth's two-sum. A sum that is not finite has none.
    pub(in crate::lower) fn carry(&mut self, high: Value, low: Value) -> [Value; 2] {
        let sum = self.add(high, low);
        let from_low = self.subtract(sum, high);
        let from_high = self.subtract(sum, from_low);
        let [high_error, low_error] = [(high, from_high), (low, from_low)].map(|(a, b)| self.subtract(a, b));
        let (error, zero) = (self.add(high_error, low_error), self.float(self.kind(sum), 0.0));
        let is_number = self.equal(error, error);
        [sum, self.select(is_number, error, zero)]
    }
}

impl Lowerer {
    /// The innermost level at which an accumulator may have had more than a block of additions.
    pub(super) fn blocks(&mut self, schedule: &Schedule) -> Option<Blocks> {
        // At a border, vectors may be narrower than their level says.
        let is_plain = schedule.preconditions.is_empty() && schedule.levels.iter().all(|it| it.conditions.is_empty());
        let mut additions = 1_i64;
        for (depth, level) in schedule.levels.iter().enumerate().rev() {
            let (most, lanes) =
                (self.code.bounds(&level.span.extent).high, if is_plain { level.lanes.into() } else { 1 });
            let tail = level.span.extent.as_constant().map_or(most.min(lanes - 1), |extent| extent % lanes);
            let trips = (most / lanes).max(tail).max(1);
            if additions.saturating_mul(trips) > BLOCK {
                let terms = self.code.product_of(schedule.levels.iter().map(|level| &level.span.extent));
                return Some(Blocks { depth, trips: BLOCK / additions, terms });
            }
            additions *= trips;
        }
        None
    }

    /// Gives each sum of a state a high part for `body` to carry into, and adds the two parts afterwards.
    pub(in crate::lower) fn with_high_parts(&mut self, state: &mut State, body: impl FnOnce(&mut Self, &mut State)) {
        let zero = |&low: &Value| {
            let zero = self.code.float(self.code.kind(low), 0.0);
            self.code.splat(zero, self.code.ty(low).lanes)
        };
        let zeros: State = state.iter().map(zero).collect();
        state.extend(&zeros);
        body(self, state);
        let highs = state.split_off(zeros.len());
        for (low, high, _) in itertools::izip!(state, highs, zeros).filter(|(_, high, zero)| high != zero) {
            *low = self.code.add(high, *low);
        }
    }

    /// Gives `body` the numbers below `count` in blocks of at most `trips`, and carries after each if `is_long` holds.
    /// The state is the low parts and then the high ones.
    pub(in crate::lower) fn in_blocks(
        &mut self,
        (count, trips): (&Affine, i64),
        is_long: Value,
        state: &mut State,
        mut body: impl FnMut(&mut Self, Span, &mut State),
    ) {
        let mut block = |this: &mut Self, span: Span, state: &mut State| {
            let before = state.clone();
            body(this, span, state);
            *state = this.either(is_long, Hoist::Nothing, |this, is_long| {
                let (mut next, parts) = (state.clone(), state.len() / 2);
                for low in (0..parts).filter(|&low| is_long && state[low] != before[low]) {
                    // Where all lanes are alike the builder gives a scalar, but the state keeps its types.
                    let (lanes, carried) =
                        (this.code.ty(before[low]).lanes, this.code.carry(state[parts + low], state[low]));
                    [next[parts + low], next[low]] = carried.map(|part| this.code.splat(part, lanes));
                }
                next
            });
        };
        let whole = Span::new(0.into(), count.clone());
        if self.code.bounds(count).high <= trips || self.code.is_probing() {
            return block(self, whole, state);
        }
        let blocks = self.cut_evenly(&whole, trips);
        self.repeat(&blocks.count, Hoist::Everything, state, |this, number, state| {
            let span = this.piece(&blocks, &number);
            this.code.assume(&span.extent - 1);
            block(this, span, state);
        });
    }
}

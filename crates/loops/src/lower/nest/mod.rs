//! Loop nests over regions of arrays.
//!
//! A nest is given its body as a function of an index. [`schedule`] runs the body once to see what it
//! does, and chooses the loops. [`emit`] then runs it once for each copy that those loops need.

mod emit;
mod fold;
mod schedule;
mod sums;
mod threads;
mod tiles;
mod transpose;
mod unroll;

pub(super) use self::sums::{BLOCK, is_float_sum};
use super::Lowerer;
use crate::Value;
use crate::build::{Affine, Hoist, Index, Indices};

/// A range of indices along one axis.
#[derive(Clone)]
pub(super) struct Span {
    pub start: Affine,
    pub extent: Affine,
    /// A bound on the extent that is the same for every tile.
    pub most: Affine,
}

impl Span {
    pub fn new(start: Affine, extent: Affine) -> Self {
        Self { start, most: extent.clone(), extent }
    }

    /// The region that is all of an array.
    pub fn whole(extents: &[Affine]) -> Vec<Self> {
        extents.iter().map(|extent| Self::new(0.into(), extent.clone())).collect()
    }

    /// The first index of a region.
    pub fn origin(region: &[Self]) -> Indices {
        region.iter().map(|span| (&span.start).into()).collect()
    }
}

/// What a body allows the order of its indices to be. Each mask has a bit for each axis.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    /// The axes that may not be vectorised.
    pub scalar: u64,
    /// The axes that may not be shared between threads.
    pub ordered: u64,
    /// Whether an index may be visited twice.
    pub is_repeatable: bool,
}

impl Walk {
    pub const FREE: Self = Self { scalar: 0, ordered: 0, is_repeatable: true };
    /// Each index once, in any order.
    pub const ONCE: Self = Self { is_repeatable: false, ..Self::FREE };
    /// Each index once, in row-major order.
    pub const SERIAL: Self = Self { scalar: u64::MAX, ordered: u64::MAX, is_repeatable: false };
}

/// The values that one iteration hands to the next.
pub(super) type State = Vec<Value>;

type Body<'a> = &'a mut dyn FnMut(&mut Lowerer, &[Index], &mut State);

impl Lowerer {
    /// Emits `body` for every index of a region.
    pub(super) fn each(&mut self, region: &[Span], walk: Walk, body: &mut dyn FnMut(&mut Self, &[Index])) {
        let body: Body = &mut |this, index, _| body(this, index);
        if region.iter().any(|span| span.extent.is(0)) {
            return;
        }
        if self.code.is_probing() {
            return self.probe_nest(region, walk, &mut State::new(), body);
        }
        let schedule = self.schedule(region, walk, 1, &State::new(), body);
        match schedule.transposed {
            Some(rows) => self.emit_transposing(schedule, rows, body),
            None => self.emit_on_threads(schedule, body),
        }
    }

    /// Emits one loop. Its body does not write what it loads, unless it says so by reloading.
    pub(super) fn repeat(
        &mut self,
        count: &Affine,
        hoist: Hoist,
        state: &mut State,
        body: impl FnOnce(&mut Self, Affine, &mut State),
    ) {
        if self.code.bounds(count).high <= 0 {
            return;
        }
        if count.is(1) {
            return body(self, 0.into(), state);
        }
        let open = self.code.open_loop(Some(count), state, hoist);
        let mut next = open.state.clone();
        self.heated(self.estimate(count), |this| body(this, open.iteration.clone(), &mut next));
        *state = self.code.close_loop(open, &next);
    }

    /// Emits `arm` for each value that a scalar condition may have, and returns what the one that runs gives.
    pub(super) fn either(
        &mut self,
        condition: Value,
        hoist: Hoist,
        mut arm: impl FnMut(&mut Self, bool) -> State,
    ) -> State {
        if let Some(known) = self.code.bits(condition) {
            return arm(self, known != 0);
        }
        let arms = [true, false].map(|holds| {
            self.code.open_arm(hoist);
            let yielded = arm(self, holds);
            self.code.close_arm(yielded)
        });
        self.code.branch(condition, arms)
    }

    /// Emits code that changes a state only if a count is at least 1, and that knows so.
    fn if_positive(
        &mut self,
        count: &Affine,
        hoist: Hoist,
        state: &mut State,
        mut body: impl FnMut(&mut Self, &mut State),
    ) {
        let is_positive = self.code.is_non_negative(&(count - 1));
        let is_open = self.code.bits(is_positive).is_none();
        *state = self.either(is_positive, hoist, |this, is_positive| {
            let mut state = state.clone();
            if is_positive {
                if is_open {
                    this.code.assume(count - 1);
                }
                body(this, &mut state);
            }
            state
        });
    }

    /// Emits code that runs only if a scalar condition holds.
    pub(super) fn when(&mut self, condition: Value, mut body: impl FnMut(&mut Self)) {
        self.either(condition, Hoist::Arithmetic, |this, holds| {
            if holds {
                body(this);
            }
            State::new()
        });
    }
}

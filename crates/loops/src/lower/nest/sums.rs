//! Long sums of floats, whose error must not grow with their length.
//!
//! A sum has two parts. Terms are added to the *low* one, and after each block of them it is *carried* into the high
//! one, which leaves in the low one exactly what that addition rounded away. So the error is that of one block.

use hlolift_ir::BinaryOp;

use crate::Value;
use crate::build::{Affine, Builder, Hoist, State};
use crate::lower::scalar::{Element, kind};
use crate::schedule::{Cut, Span};

/// Whether a monoid on accumulators like this one is a sum that rounds.
pub(in crate::lower) fn is_float_sum(monoid: Option<BinaryOp>, accumulator: Element) -> bool {
    monoid == Some(BinaryOp::Add) && kind(accumulator.ty).is_float()
}

impl Builder {
    /// `high + low`, and its rounding error. A sum that is not finite has none.
    pub(in crate::lower) fn carry(&mut self, high: Value, low: Value) -> [Value; 2] {
        let ([sum, error], zero) = (self.two_sum(high, low), self.float(self.kind(high), 0.0));
        let is_number = self.equal(error, error);
        [sum, self.select(is_number, error, zero)]
    }
}

/// Gives each sum of a state a high part for `body` to carry into, and adds the two parts afterwards.
pub(in crate::lower) fn with_high_parts(
    code: &mut Builder,
    state: &mut State,
    body: impl FnOnce(&mut Builder, &mut State),
) {
    let zero = |&low: &Value| {
        let zero = code.float(code.kind(low), 0.0);
        code.splat(zero, code.ty(low).lanes)
    };
    let zeros: State = state.iter().map(zero).collect();
    state.extend(&zeros);
    body(code, state);
    let highs = state.split_off(zeros.len());
    for (low, high, _) in itertools::izip!(state, highs, zeros).filter(|(_, high, zero)| high != zero) {
        *low = code.add(high, *low);
    }
}

/// Gives `body` the numbers below `count` in blocks of at most `trips`, and carries after each if `is_long` holds.
/// The state is the low parts and then the high ones.
pub(in crate::lower) fn in_blocks(
    code: &mut Builder,
    (count, trips): (&Affine, i64),
    is_long: Value,
    state: &mut State,
    mut body: impl FnMut(&mut Builder, Span, &mut State),
) {
    let mut block = |code: &mut Builder, span: Span, state: &mut State| {
        let before = state.clone();
        body(code, span, state);
        *state = code.either(is_long, Hoist::Nothing, |code, is_long| {
            let (mut next, parts) = (state.clone(), state.len() / 2);
            for low in (0..parts).filter(|&low| is_long && state[low] != before[low]) {
                // Where all lanes are alike the builder gives a scalar, but the state keeps its types.
                let (lanes, carried) = (code.ty(before[low]).lanes, code.carry(state[parts + low], state[low]));
                [next[parts + low], next[low]] = carried.map(|part| code.splat(part, lanes));
            }
            next
        });
    };
    let whole = Span::new(0.into(), count.clone());
    if code.bounds(count).high <= trips || code.is_sketching() {
        return block(code, whole, state);
    }
    let blocks = Cut::evenly(code, &whole, trips);
    code.repeat(&blocks.count, Hoist::Everything, state, |code, number, state| {
        let span = blocks.piece(code, &number);
        code.assume(&span.extent - 1);
        block(code, span, state);
    });
}

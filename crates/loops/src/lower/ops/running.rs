//! Cumulative windows, in which each result is one step from the one before.

use hlolift_ir::BinaryOp;

use super::reduce::Reducer;
use crate::build::{Builder, Index, Indices, lanes_of};
use crate::lower::dense::Dense;
use crate::lower::nest::{self, sums};
use crate::lower::scalar::{Element, Elements};
use crate::schedule::{BLOCK, Span, Walk};

pub(super) struct Running {
    pub reducer: Reducer,
    pub axis: usize,
    /// Whether a window holds what comes after its place, and not what comes before.
    pub is_reversed: bool,
}

impl Running {
    /// A region is whole along the axis.
    pub fn write(&self, code: &mut Builder, region: &[Span], targets: &[Dense]) {
        let (Reducer { initial, monoid, .. }, mut lines) = (&self.reducer, region.to_vec());
        let line = std::mem::replace(&mut lines[self.axis], Span::new(0.into(), 1.into()));
        let is_long = sums::is_float_sum(*monoid, initial[0]) && code.bounds(&line.extent).high > BLOCK;
        nest::each(code, &lines, Walk::FREE, &mut |code, index| {
            let (mut at, lanes): (Indices, _) = (index.into(), lanes_of(index));
            // Takes in some steps of the line, and stores each total with what has been carried.
            let mut advance = |code: &mut Builder, steps: Span, totals: &[Element], carried: Option<Element>| {
                nest::fold(code, &[steps], totals, lanes, None, &mut |code, step, totals| {
                    at[self.axis] =
                        if self.is_reversed { step[0].times(-1).plus(&line.extent - 1) } else { step[0].clone() };
                    let [totals, results] = self.step(code, &at, &step[0], totals);
                    for (target, result) in targets.iter().zip(results) {
                        let whole = carried.map_or(result, |high| code.combine(BinaryOp::Add, high, result));
                        let element = code.convert(whole, target.ty);
                        target.store(code, &at, element);
                    }
                    totals
                })
            };
            if !is_long {
                advance(code, line.clone(), initial, None);
                return;
            }
            let mut state = initial[0].parts().map(|part| code.splat(part, lanes)).collect();
            let always = code.boolean(true);
            sums::with_high_parts(code, &mut state, |code, state| {
                sums::in_blocks(code, (&line.extent, BLOCK), always, state, |code, steps, state| {
                    let [low, high] = Element::like(&[initial[0]; 2], state)[..] else {
                        unreachable!("a sum has two parts")
                    };
                    let low = advance(code, Span::new(&line.start + steps.start, steps.extent), &[low], Some(high))[0];
                    *state = low.parts().chain(high.parts()).collect();
                });
            });
        });
    }

    /// The totals after a step, and the results there. Going backwards, a reducer that may not commute still gets its
    /// terms in their order, as `f(initial, f(x[i], f(x[i + 1], ...)))`.
    fn step(&self, code: &mut Builder, index: &[Index], step: &Index, totals: &[Element]) -> [Elements; 2] {
        let Reducer { inputs, initial, computation, monoid, .. } = &self.reducer;
        if !self.is_reversed || monoid.is_some() {
            let totals = self.reducer.step(code, index, totals);
            return [totals.clone(), totals];
        }
        let terms: Elements = inputs.iter().map(|input| input.at(code, index)).collect();
        let (joined, is_first) =
            (computation.apply(code, &[&terms, totals].concat()), code.are_equal(&step.lane(0), &0.into()));
        let totals: Elements =
            terms.iter().zip(joined).map(|(&term, joined)| code.choose(is_first, term, joined)).collect();
        [totals.clone(), computation.apply(code, &[&initial[..], &totals].concat())]
    }
}

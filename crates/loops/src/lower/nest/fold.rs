//! Loop nests that hand an accumulator from each index to the next.

use hlolift_ir::BinaryOp;

use super::{Body, levels, schedule, sums};
use crate::Value;
use crate::build::{Builder, Index, Range, State, lanes_of};
use crate::lower::scalar::{Element, Elements};
use crate::schedule::{Span, Walk};

/// Gives the accumulators after an index, from those before it.
type Step<'a> = &'a mut dyn FnMut(&mut Builder, &[Index], &[Element]) -> Elements;

/// Folds `step` over a region in row-major order, for each of `lanes` results at once.
///
/// If `step` combines a term with one accumulator by `monoid`, the order is free. A single result then
/// keeps a vector of partial ones for each width that the loops use, and combines them at the end. A long sum
/// of floats is taken [in blocks](super::sums).
pub(in crate::lower) fn fold(
    code: &mut Builder,
    region: &[Span],
    initial: &[Element],
    lanes: u8,
    monoid: Option<BinaryOp>,
    step: Step,
) -> Elements {
    if region.iter().any(|span| span.extent.is(0)) {
        return initial.into();
    }
    let (is_sum, monoid) = (sums::is_float_sum(monoid, initial[0]), monoid.filter(|_| lanes == 1));
    let walk = Walk { scalar: if monoid.is_some() { 0 } else { u64::MAX }, ..Walk::SERIAL };
    let mut state: State = initial.iter().flat_map(|it| it.parts()).map(|part| code.splat(part, lanes)).collect();
    let parts = state.len();
    let body: Body = &mut |code, index, state| {
        let width = lanes_of(index);
        let own = &mut state[parts * width.ilog2() as usize..][..parts];
        let accumulators = accumulators(code, initial, own);
        let next = step(code, index, &accumulators);
        for (slot, part) in own.iter_mut().zip(next.iter().flat_map(|it| it.parts())) {
            *slot = code.splat(part, width.max(lanes));
        }
    };
    let Some(mut schedule) = schedule(code, region, walk, lanes, &mut state, body) else {
        return Element::like(initial, &state);
    };
    let widest = schedule.levels.iter().map(|level| level.lanes).max().unwrap_or(1);
    let op = monoid.filter(|_| widest > 1);
    if let Some(op) = op {
        let identity = code.identity(op, initial[0].ty);
        for power in 1..=widest.ilog2() {
            state.extend(identity.parts().map(|part| code.splat(part, 1 << power)));
        }
    }
    if is_sum {
        schedule.carry_in_blocks(code);
    }
    schedule.record(code);
    match schedule.blocks {
        Some(_) => sums::with_high_parts(code, &mut state, |code, state| levels::emit(code, &schedule, state, body)),
        None => levels::emit(code, &schedule, &mut state, body),
    }
    let Some(op) = op else { return accumulators(code, initial, &state) };
    let partials = state.chunks(parts).map(|parts| accumulators(code, initial, parts)[0]).collect();
    smallvec::smallvec![combine_partials(code, op, schedule.narrowest, partials)]
}

/// The elements of a loop's state. A narrow integer is still within its type, which the loop does not show.
fn accumulators(code: &mut Builder, models: &[Element], parts: &[Value]) -> Elements {
    let refine = |it: Element| match it.ty.is_integer() && it.ty.bits() < 32 {
        true => it.map(|value| code.refine(value, Range::of_bits(it.ty.bits(), it.ty.is_signed()))),
        false => it,
    };
    Element::like(models, parts).into_iter().map(refine).collect()
}

/// Combines all the lanes of vectors of 1, 2, 4, ... lanes.
fn combine_partials(code: &mut Builder, op: BinaryOp, narrowest: u8, mut partials: Vec<Element>) -> Element {
    let combine = |code: &mut Builder, a: Element, b: Element| code.combine(op, a, b);
    while let [_, .., vector] = partials[..] {
        let width = 1_u8 << (partials.len() - 1);
        partials.pop();
        if width > narrowest {
            let [low, high] = [0, width / 2].map(|from| vector.map(|it| code.shuffle(it, from..from + width / 2)));
            let halves = combine(code, low, high);
            let narrower = partials.last_mut().expect("the scalar is left");
            *narrower = combine(code, *narrower, halves);
        } else {
            let lanes: Vec<_> = (0..width).map(|lane| vector.map(|it| code.extract(it, lane))).collect();
            let total = itertools::Itertools::tree_reduce(lanes.into_iter(), |a, b| combine(code, a, b));
            partials[0] = combine(code, partials[0], total.expect("a vector has lanes"));
        }
    }
    partials[0]
}

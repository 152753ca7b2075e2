//! Reductions over axes and over windows.

use hlolift_ir::analysis::{monoid, separate_ops};
use hlolift_ir::{BinaryOp, ComputationId, Result};
use smallvec::SmallVec;

use super::window::Sliding;
use crate::array::Array;
use crate::index::{each_index, origin, other_axes, pick, place, position};
use crate::machine::{Machine, Scalars};
use crate::scalar::{Scalar, Total};
use crate::sizes::{self, agree};

/// Takes the position of the next element of the inputs.
type Feed<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

pub fn reduce(machine: &Machine, reducer: ComputationId, axes: &[usize], operands: &[&Array]) -> Result<Vec<Array>> {
    let sizes = &operands[0].sizes;
    let kept = other_axes(sizes.len(), &[axes]);
    let reduced = other_axes(sizes.len(), &[&kept]);
    let (reduced_sizes, mut index) = (pick(sizes, &reduced), origin(sizes.len()));
    fold(machine, reducer, operands, &pick(sizes, &kept), |output, feed| {
        place(&mut index, &kept, output);
        each_index(&reduced_sizes, |inner| {
            place(&mut index, &reduced, inner);
            feed(position(sizes, &index))
        })
    })
}

/// Padding and the holes of a dilation are skipped, not filled with the initial value, which enters
/// once. XLA:CPU does the same: with `add`, an initial 100 and `size=2 pad=1_1 lhs_dilate=3`, it turns
/// `{1, 2, 4}` into `{101, 101, 100, 102, 102, 100, 104, 104}`.
pub fn reduce_window(
    machine: &Machine,
    reducer: ComputationId,
    sliding: &Sliding,
    operands: &[&Array],
) -> Result<Vec<Array>> {
    fold(machine, reducer, operands, &sliding.outputs, |output, feed| {
        sliding.each_tap(&machine.meter, output, |_, input| feed(position(&operands[0].sizes, input)))
    })
}

/// For each index of `sizes`, folds from the left the elements that `members` feeds. The operands
/// are the inputs and then their initial values.
fn fold(
    machine: &Machine,
    reducer: ComputationId,
    operands: &[&Array],
    sizes: &[usize],
    mut members: impl FnMut(&[usize], Feed) -> Result<()>,
) -> Result<Vec<Array>> {
    let (meter, computation) = (&machine.meter, &machine.module[reducer]);
    let (inputs, initial) = operands.split_at(operands.len() / 2);
    sizes::common(inputs)?;
    // A running total in the element's own type would stall long before the end of a large array.
    let ops = monoid(computation).map(|op| vec![op]).or_else(|| separate_ops(computation)).unwrap_or_default();
    let is_sum = |&number: &usize| ops[number] == BinaryOp::Add && inputs[number].element.real().is_float();
    let (sums, mut reducer) = (Vec::from_iter((0..ops.len()).filter(is_sum)), machine.function(reducer));
    let mut results = inputs.iter().map(|x| Array::zeros(meter, x.element, sizes)).collect::<Result<Vec<_>>>()?;
    each_index(sizes, |output| {
        let mut state: Scalars = initial.iter().map(|value| value.get(0)).collect();
        let mut totals: SmallVec<[_; 2]> =
            sums.iter().map(|&number| (number, Total::of(state[number].complex()))).collect();
        members(output, &mut |position| {
            totals.iter_mut().for_each(|(number, total)| *total += inputs[*number].get(position).complex());
            if sums.len() < inputs.len() {
                state.extend(inputs.iter().map(|input| input.get(position)));
                state = reducer.apply(&state)?;
            }
            meter.spend(sums.len())
        })?;
        for (number, total) in totals {
            state[number] = Scalar::from_complex(inputs[number].element, total.value());
        }
        results.iter_mut().zip(state).for_each(|(result, value)| result.set_at(output, value));
        Ok(())
    })?;
    Ok(results)
}

/// The operands are the input, the source and the initial value.
pub fn select_and_scatter(
    machine: &Machine,
    select: ComputationId,
    scatter: ComputationId,
    sliding: &Sliding,
    operands: &[&Array],
) -> Result<Array> {
    let (x, source) = (operands[0], operands[1]);
    agree("the sizes of the source and of the window's output", &source.sizes, &sliding.outputs)?;
    let (mut select, mut scatter) = (machine.function(select), machine.function(scatter));
    let mut result = Array::filled(&machine.meter, &x.sizes, operands[2].get(0))?;
    each_index(&source.sizes, |output| {
        let mut selected = None;
        sliding.each_tap(&machine.meter, output, |_, input| {
            let next = position(&x.sizes, input);
            match selected {
                Some(current) if select.holds(&[x.get(current), x.get(next)])? => {}
                _ => selected = Some(next),
            }
            Ok(())
        })?;
        if let Some(at) = selected {
            result.set(at, scatter.apply(&[result.get(at), source.at(output)])?[0]);
        }
        Ok(())
    })?;
    Ok(result)
}

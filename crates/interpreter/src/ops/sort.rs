//! Sorting.

use hlolift_ir::{ComputationId, ElementType, Result};

use super::movement::check_fit;
use crate::array::Array;
use crate::index::{self, each_index, position, replaced};
use crate::machine::{Machine, Scalars};
use crate::meter::{Held, Meter};
use crate::scalar::Scalar;
use crate::sizes;

/// Always stable.
pub fn sort(machine: &Machine, comparator: ComputationId, axis: usize, operands: &[&Array]) -> Result<Vec<Array>> {
    let (meter, mut comparator) = (&machine.meter, machine.function(comparator));
    let sizes = sizes::common(operands)?;
    let mut results = operands.iter().map(|x| Array::zeros(meter, x.element, sizes)).collect::<Result<Vec<_>>>()?;
    let stride = index::stride(sizes, axis);
    each_index(&replaced(sizes, axis, sizes[axis].min(1)), |first| {
        let first = position(sizes, first);
        let order = stable_order(meter, sizes[axis], |a, b| {
            let pairs = operands.iter().flat_map(|x| [x.get(first + a * stride), x.get(first + b * stride)]);
            comparator.holds(&pairs.collect::<Scalars>())
        })?;
        for (result, x) in results.iter_mut().zip(operands) {
            for (to, from) in order.iter().enumerate() {
                result.set(first + to * stride, x.get(first + from * stride));
            }
        }
        Ok(())
    })?;
    Ok(results)
}

/// Floats are in their total order, and of equal elements the earlier comes first.
pub fn top_k(meter: &Meter, x: &Array, k: usize, largest: bool) -> Result<Vec<Array>> {
    let last = x.rank() - 1;
    let (length, sizes) = (x.sizes[last], replaced(&x.sizes, last, k));
    check_fit(x, &sizes)?;
    let mut values = Array::zeros(meter, x.element, &sizes)?;
    let mut places = Array::zeros(meter, ElementType::S32, &sizes)?;
    for row in 0..values.count().checked_div(k).unwrap_or(0) {
        let element = |at: usize| x.get(row * length + at);
        let order = stable_order(meter, length, |a, b| {
            let order = element(a).total_order(element(b));
            meter.spend(1).map(|()| if largest { order.is_gt() } else { order.is_lt() })
        })?;
        for (to, &from) in order[..k].iter().enumerate() {
            values.set(row * k + to, element(from));
            places.set(row * k + to, Scalar::from_integer(ElementType::S32, from as i128));
        }
    }
    Ok(vec![values, places])
}

/// A merge sort of `0..length`. The library's sorts take no comparator that can fail, and may panic
/// on one that is not an order, which a program is free to write.
fn stable_order(
    meter: &Meter,
    length: usize,
    mut less: impl FnMut(usize, usize) -> Result<bool>,
) -> Result<Held<usize>> {
    let (mut order, mut merged) = (meter.vector(length, 0)?, meter.vector(length, 0)?);
    order.iter_mut().enumerate().for_each(|(at, entry)| *entry = at);
    let mut run = 1;
    while run < length {
        for (pair, merged) in order.chunks(2 * run).zip(merged.chunks_mut(2 * run)) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            for entry in merged {
                let from_right = left.is_empty() || (!right.is_empty() && less(right[0], left[0])?);
                let side = if from_right { &mut right } else { &mut left };
                (*entry, *side) = (side[0], &side[1..]);
            }
        }
        std::mem::swap(&mut order, &mut merged);
        run *= 2;
    }
    Ok(order)
}

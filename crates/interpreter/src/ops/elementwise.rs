//! Ops that work on each element alone.

use hlolift_ir::{Axes, ComputationId, ElementType, Error, Op, Result};
use smallvec::smallvec;

use crate::array::Array;
use crate::machine::{Machine, Scalars};
use crate::meter::Meter;
use crate::scalar::{self, Scalar};
use crate::sizes;

/// The operands broadcast as in NumPy.
pub fn apply(meter: &Meter, op: &Op, element: ElementType, operands: &[&Array]) -> Result<Array> {
    if operands.iter().all(|operand| operand.rank() == 0) {
        return scalar::apply(op, element, |operand| operands[operand].get(0)).map(Array::from);
    }
    let sizes = broadcast_sizes(operands)?;
    if operands.iter().all(|operand| operand.sizes == sizes) {
        return Array::from_positions(meter, element, &sizes, |position| {
            scalar::apply(op, element, |operand| operands[operand].get(position))
        });
    }
    Array::from_indices(meter, element, &sizes, |index| {
        scalar::apply(op, element, |operand| operands[operand].get(broadcast_source(&operands[operand].sizes, index)))
    })
}

fn broadcast_sizes(operands: &[&Array]) -> Result<Axes> {
    let mut result: Axes = smallvec![1; operands.iter().map(|operand| operand.rank()).max().unwrap_or(0)];
    for operand in operands {
        for (common, &size) in result.iter_mut().rev().zip(operand.sizes.iter().rev()) {
            if *common == 1 {
                *common = size;
            } else if size != 1 && size != *common {
                let shapes: Vec<_> = operands.iter().map(|operand| operand.shape().to_string()).collect();
                return Err(Error::invalid(format!("the operands do not broadcast: {}", shapes.join(" and "))));
            }
        }
    }
    Ok(result)
}

/// The position in an array of `sizes` that NumPy's broadcasting repeats at `index`.
pub fn broadcast_source(sizes: &[usize], index: &[usize]) -> usize {
    let aligned = &index[index.len() - sizes.len()..];
    sizes.iter().zip(aligned).fold(0, |position, (&size, &at)| position * size + if size == 1 { 0 } else { at })
}

pub fn map(machine: &Machine, function: ComputationId, element: ElementType, operands: &[&Array]) -> Result<Array> {
    let mut function = machine.function(function);
    Array::from_positions(&machine.meter, element, sizes::common(operands)?, |position| {
        let arguments: Scalars = operands.iter().map(|operand| operand.get(position)).collect();
        Ok(if machine.disturbance.is_some() { function.call(&arguments) } else { function.apply(&arguments) }?[0])
    })
}

/// A wider type is split along a new last axis, and a narrower one is joined along its last axis.
pub fn bitcast_convert(meter: &Meter, x: &Array, element: ElementType) -> Result<Array> {
    let (from, to, mut sizes) = (x.element.bits() as usize, element.bits() as usize, x.sizes.clone());
    if from > to {
        sizes.push(from / to);
    } else if from < to {
        sizes.pop();
    }
    if from.min(to) >= 8 || from == to {
        return x.reinterpret(element, &sizes);
    }
    // In memory each small piece has a byte to itself. The first is the lowest bits of the whole.
    Array::from_positions(meter, element, &sizes, |at| {
        let bits = match from > to {
            true => x.get(at * to / from).bits() >> (at * to % from),
            false => (0..to / from).map(|piece| x.get(at * to / from + piece).bits() << (piece * from)).sum(),
        };
        Ok(Scalar::from_bits(element, bits))
    })
}

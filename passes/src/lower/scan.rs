//! `scan`.

use hlolift_ir::{ArrayShape, Module, Op, Result, Shape};
use itertools::izip;

use super::emit::{Emitter, Size, Value, lower};

/// Writes `scan` as a `while` that carries an index, the inputs, the outputs so far and the carries.
///
/// Each trip reads one layer of each input with `dynamic-slice`, runs a copy of the step, and writes
/// one layer of each output with `dynamic-update-slice`.
#[derive(Clone, Copy, Debug)]
pub struct ExpandScan;

pass!(ExpandScan, "expand-scan", "writes scan as a while loop", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::Scan { .. }),
        |emitter, it, operands| {
            let Op::Scan { dimension, num_carries, is_reverse, to_apply } = it.op else { return Ok(None) };
            let (inputs, carries) = operands.split_at(operands.len() - num_carries);
            let length = inputs[0].size(dimension);
            let is_tuple = it.shape.as_tuple().is_some();
            let results = it.shape.as_tuple().unwrap_or(std::slice::from_ref(&it.shape));
            let outputs = results[..results.len() - num_carries].iter().filter_map(Shape::as_array);

            let mut state = Vec::new();
            for input in inputs {
                let mut sizes = input.sizes();
                sizes[dimension] = length;
                state.push(input.expect("each input, as long as the first,", &sizes)?);
            }
            for output in outputs {
                state.push(blank(emitter, output, dimension, length)?);
            }
            state.extend(carries);

            let input_count = inputs.len();
            // The call checks that the lengths are equal. The one with the least bound says most about the trips.
            let lengths = inputs.iter().map(|input| input.size(dimension));
            let trips = lengths.min_by_key(|length| length.range().1).unwrap_or(length);
            let state = emitter.repeat(trips, &state, |index, state| {
                let (inputs, results) = state.split_at(input_count);
                let (outputs, carries) = results.split_at(results.len() - num_carries);
                let at = if is_reverse { inputs[0].size(dimension) - 1 - index } else { index };
                let layers = inputs.iter().map(|input| input.layer(dimension, at));
                let arguments = layers.chain(carries.iter().copied().map(Ok)).collect::<Result<Vec<_>>>()?;
                let step = inputs[0].emitter.inline(to_apply, &arguments)?;
                let mut results = if is_tuple { step.elements()? } else { vec![step] };
                for (result, output) in izip!(&mut results, outputs) {
                    *result = output.with_layer(dimension, at, *result)?;
                }
                Ok([inputs, &results].concat())
            })?;
            let results = &state[input_count..];
            if is_tuple { emitter.add(Op::Tuple, results).map(Some) } else { Ok(Some(results[0])) }
        },
    )
}

/// Zeros for the loop to overwrite. The sizes of a layer must be known before the first step has made one.
fn blank<'e>(emitter: &'e Emitter<'e>, output: &ArrayShape, dimension: usize, length: Size<'e>) -> Result<Value<'e>> {
    let mut layer = output.clone();
    layer.dims.remove(dimension);
    let mut sizes = emitter.declared_sizes(&layer)?;
    sizes.insert(dimension, length);
    emitter.zeros(output.element, &sizes)
}

//! `scan`.

use hlolift_ir::{Op, Shape};
use itertools::{Itertools, izip};

use crate::rewriter::{Value, replace_each};

pass! {
    /// Writes `scan` as a `while` that carries an index, the inputs, the outputs so far and the carries.
    ///
    /// Each trip reads one layer of each input with `dynamic-slice`, runs a copy of the step, and writes
    /// one layer of each output with `dynamic-update-slice`.
    pub ExpandScan, "expand-scan", "writes scan as a while loop",
    |module| replace_each(module, |_, it| matches!(it.op, Op::Scan { .. }), expand)
}

fn expand(node: Value) -> Option<Value> {
    let (&Op::Scan { dimension, num_carries, is_reverse, to_apply }, graph) = (node.op, node.graph) else {
        return None;
    };
    let (inputs, carries) = node.operands.split_at(node.operands.len() - num_carries);
    let (length, is_tuple) = (inputs[0].size(dimension), node.shape.as_tuple().is_some());
    let results = node.shape.as_tuple().unwrap_or(std::slice::from_ref(node.shape));

    let mut state = Vec::new();
    for input in inputs {
        let mut sizes = input.sizes();
        sizes[dimension] = length;
        state.push(input.expect("each input, as long as the first,", &sizes));
    }
    // The loop overwrites zeros, so the sizes of a layer must be known before the first step has made one.
    for output in results[..results.len() - num_carries].iter().filter_map(Shape::as_array) {
        let mut layer = output.clone();
        layer.dims.remove(dimension);
        let mut sizes = graph.declared_sizes(&layer)?;
        sizes.insert(dimension, length);
        state.push(graph.splat(output.element, 0, &sizes));
    }
    state.extend(carries);

    // The call checks that the lengths are equal. The one with the least bound says most about the trips.
    let trips = inputs.iter().map(|input| input.size(dimension)).min_by_key(|length| length.range().1)?;
    let state = graph.repeat(trips, &state, |index, state| {
        let (inputs, results) = state.split_at(inputs.len());
        let (outputs, carries) = results.split_at(results.len() - num_carries);
        let at = if is_reverse { inputs[0].size(dimension) - 1 - index } else { index };
        let arguments =
            inputs.iter().map(|input| input.layer(dimension, at)).chain(carries.iter().copied()).collect_vec();
        let step = inputs[0].graph.splice(graph.rewriter.computation(to_apply), &arguments);
        let mut results = if is_tuple { step.elements() } else { vec![step] };
        izip!(&mut results, outputs).for_each(|(result, output)| *result = output.with_layer(dimension, at, *result));
        [inputs, &results].concat()
    });
    Some(if is_tuple { graph.tuple(&state[inputs.len()..]) } else { state[inputs.len()] })
}

//! Reductions across a few stacked arrays, such as those of `jnp.select`.

use hlolift_ir::analysis::is_lanewise;
use hlolift_ir::{Computation, Dim, Instruction, Op};
use itertools::Itertools;

use crate::rewriter::{Size, Value, replace_sole_users};

/// The most copies of a reducer that take the place of one reduction.
const MOST_LAYERS: usize = 16;

pass! {
    /// Applies a reducer to the layers of a stack in turn. That fuses with what makes them, so no stack is stored.
    ///
    /// ```text
    /// s = f32[2,8] concatenate(a, b), dimensions={0}
    /// ROOT y = reduce(s, zero), dimensions={0}, to_apply=add    =>    ROOT y = add(add(zero, a), b)
    /// ```
    ///
    /// The reduction must be the stack's only user, or the layers would be needed twice.
    pub UnstackReductions, "unstack-reductions", "writes a reduction across a few stacked arrays as elementwise ops",
    |module| replace_sole_users(module, reduces_a_stack, layer_by_layer)
}

fn reduces_a_stack(computation: &Computation, Instruction { op, operands, .. }: &Instruction) -> bool {
    let Op::Reduce { dimensions, .. } = op else { return false };
    let Instruction { op: Op::Concatenate { dimension }, operands: layers, .. } = &computation[operands[0]] else {
        return false;
    };
    let is_layer = |&id: &_| computation[id].shape.as_array().is_some_and(|it| it.dims[*dimension] == Dim::Fixed(1));
    dimensions[..] == [*dimension] && layers.len() <= MOST_LAYERS && layers.iter().all(is_layer)
}

fn layer_by_layer(node: Value) -> Option<Value> {
    let Op::Reduce { dimensions, to_apply } = node.op else { return None };
    let ((inputs, initial), axis) = (node.operands.split_at(node.operands.len() / 2), dimensions[0]);
    let (reducer, layers) = (node.graph.rewriter.computation(*to_apply), inputs[0].producer()?.1);
    // A sum of narrow floats is rounded only at its end.
    let is_narrow = |input: &Value| input.element().is_float() && input.element().bits() < 32;
    let is_plain = |input: &Value| input.array().dims == inputs[0].array().dims && !is_narrow(input);
    (is_lanewise(reducer) && inputs.iter().all(is_plain)).then_some(())?;

    let mut sizes = inputs[0].sizes();
    sizes.remove(axis);
    let totals = (0..layers.len()).fold(initial.iter().map(|it| it.fill(&sizes)).collect_vec(), |totals, number| {
        let terms = inputs.iter().map(|input| input.layer(axis, Size::from(number)));
        node.graph.map(reducer, &totals.into_iter().chain(terms).collect_vec())
    });
    Some(if node.shape.as_array().is_some() { totals[0] } else { node.graph.tuple(&totals) })
}

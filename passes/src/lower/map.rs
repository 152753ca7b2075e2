//! `map`.

use hlolift_ir::analysis::is_lanewise;
use hlolift_ir::{Computation, ElementType, Op};
use itertools::Itertools;

use crate::rewriter::{Value, replace_each};

pass! {
    /// Applies the scalar computation of a `map` to whole arrays, or, if it holds more than elementwise
    /// ops, to one element after another in a `while`.
    ///
    /// ```text
    /// f(a, b) { ROOT c = atan2(a, b) }
    ///
    /// z = f32[4] map(x, y), to_apply=f    =>    z = f32[4] atan2(x, y)
    /// ```
    pub ExpandMap, "expand-map", "writes map as elementwise ops, or as a loop",
    |module| replace_each(module, |_, it| matches!(it.op, Op::Map { .. }), expand)
}

fn expand(node: Value) -> Option<Value> {
    let &Op::Map { to_apply } = node.op else { return None };
    let (function, sizes) = (node.graph.rewriter.computation(to_apply), node.operands[0].sizes());
    let operands =
        node.operands.iter().map(|operand| operand.expect("each operand, like the first,", &sizes)).collect_vec();
    Some(match is_lanewise(function) {
        true => node.graph.map(function, &operands)[0],
        false => one_by_one(function, &operands, node.element()).reshape(&sizes),
    })
}

fn one_by_one<'r>(function: &'r Computation, operands: &[Value<'r>], element: ElementType) -> Value<'r> {
    let (graph, mut state) = (operands[0].graph, operands.iter().map(|operand| operand.flatten()).collect_vec());
    let count = state[0].size(0);
    state.insert(0, graph.splat(element, 0, &[count]));
    graph.repeat(count, &state, |index, state| {
        let (results, inputs) = (state[0], &state[1..]);
        let result = results.graph.splice(function, &inputs.iter().map(|input| input.layer(0, index)).collect_vec());
        [&[results.with_layer(0, index, result)], inputs].concat()
    })[0]
}

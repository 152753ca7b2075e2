//! `map`.

use hlolift_ir::{Computation, ElementType, Instruction, Op};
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
    if !function.iter().all(|(_, instruction)| is_scalar_op(instruction)) {
        return Some(one_by_one(function, &operands, node.element()).reshape(&sizes));
    }
    // What does not depend on the operands stays a scalar until it meets something that does.
    let result = node.graph.splice_with(function, &[], |_, scalar| match *scalar.op {
        Op::Parameter(number) => Some(operands[number]),
        Op::Constant(_) => None,
        ref op => Some(node.graph.elementwise(op.clone(), scalar.operands, scalar.element())),
    });
    Some(if result.rank() == 0 { result.fill(&sizes) } else { result })
}

fn is_scalar_op(Instruction { op, shape, .. }: &Instruction) -> bool {
    let is_scalar = shape.as_array().is_some_and(|array| array.rank() == 0);
    is_scalar && (op.is_elementwise() || matches!(op, Op::Parameter(_) | Op::Constant(_) | Op::BitcastConvert))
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

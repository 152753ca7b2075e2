//! Reductions of several arrays that have nothing to do with each other.

use hlolift_ir::analysis::separate_ops;
use hlolift_ir::{ComputationId, Op};
use itertools::{Itertools, izip};

use crate::rewriter::{Value, replace_each};

pass! {
    /// Gives each array of a `reduce` or a `reduce-window` one of its own, if the reducer is one op for each. The back end
    /// then sees sums and extremes, which get vectors, threads and blocks.
    ///
    /// ```text
    /// f(a, b, c, d) { ROOT t = tuple(add(a, c), maximum(b, d)) }
    ///                                                           s = reduce(x, zero), to_apply=add
    /// t = reduce(x, y, zero, least), to_apply=f           =>    m = reduce(y, least), to_apply=maximum
    ///                                                           t = tuple(s, m)
    /// ```
    pub SplitReductions, "split-reductions", "reduces arrays apart where their reducer keeps them apart",
    |module| {
        let separable = module.iter().filter(|(_, it)| separate_ops(it).is_some()).map(|(id, _)| id).collect_vec();
        replace_each(module, |_, it| reducer(&it.op).is_some_and(|id| separable.contains(&id)), split)
    }
}

fn split(node: Value) -> Option<Value> {
    let (graph, sizes) = (node.graph, node.operands[0].sizes());
    let ops = separate_ops(graph.rewriter.computation(reducer(node.op)?))?;
    let results = izip!(&ops, node.operands, &node.operands[ops.len()..]).map(|(&combiner, input, &initial)| {
        let mut op = node.op.clone();
        op.remap_computations(|_| graph.reducer("reducer", combiner, input.element()));
        graph.add(op, &[input.expect("each input, like the first,", &sizes), initial])
    });
    Some(graph.tuple(&results.collect_vec()))
}

fn reducer(op: &Op) -> Option<ComputationId> {
    if let Op::Reduce { to_apply, .. } | Op::ReduceWindow { to_apply, .. } = *op { Some(to_apply) } else { None }
}

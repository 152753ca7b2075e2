//! `argmax` and `argmin`.

use hlolift_ir::{BinaryOp, Computation, ElementType, InstructionId, Op};
use itertools::Itertools;

use crate::rewriter::{Value, replace_each};

/// Shorter rows are quicker in one pass, with a row in each lane.
const SHORTEST_ROW: i64 = 48;

pass! {
    /// Finds the extreme of each long row, and then the first place that holds it. Both are reductions in any order, which get
    /// vectors and threads. A NaN is beyond every number, as it is for the reducer that JAX writes.
    ///
    /// ```text
    ///                                                        m = reduce(x, least), to_apply=maximum
    /// t = reduce(x, iota, least, 0), to_apply=argmax   =>    i = reduce(x == m || x != x ? iota : n, n), to_apply=minimum
    ///                                                        t = tuple(m, m == least ? 0 : i)
    /// ```
    pub LocateExtremes, "locate-extremes", "writes the argmax of long rows as a maximum and a search for it",
    |module| {
        let reducers = module.iter().filter(|(_, it)| extreme(it).is_some()).map(|(id, _)| id).collect_vec();
        replace_each(module, |_, it| matches!(it.op, Op::Reduce { to_apply, .. } if reducers.contains(&to_apply)), locate)
    }
}

fn locate(node: Value) -> Option<Value> {
    let (Op::Reduce { dimensions, to_apply }, &[x, places, initial, first]) = (node.op, node.operands) else {
        return None;
    };
    let (graph, sizes, axis) = (node.graph, x.sizes(), x.rank().checked_sub(1)?);
    let (length, op) = (sizes[axis], extreme(graph.rewriter.computation(*to_apply))?);
    let is_long = (SHORTEST_ROW.into()..=i32::MAX.into()).contains(&length.range().1);
    let is_plain = dimensions[..] == [axis] && places.sizes() == sizes && counts_along(places) == Some(axis);
    let starts_plainly = first.is_zero() && initial.as_number().is_some_and(|number| !number.is_nan());
    (is_long && is_plain && starts_plainly && places.element().is_integer() && places.element().bytes() >= 4)
        .then_some(())?;

    let best = x.reduce(op, initial, [axis]);
    let is_best = x.equals(best.broadcast(&sizes, &(0..axis).collect_vec())) | !x.equals(x);
    let none = graph.splat(ElementType::S32, i32::MAX.into(), &[]);
    let found = is_best.select(graph.iota(ElementType::S32, &sizes, axis), none);
    let place = found.reduce(BinaryOp::Minimum, none, [axis]).convert(places.element());
    Some(graph.tuple(&[best, best.equals(initial).select(first, place)]))
}

/// The axis along which an array is an `iota`.
fn counts_along(places: Value) -> Option<usize> {
    match *places.producer()?.0 {
        Op::Iota { dimension } | Op::DynamicIota { dimension } => Some(dimension),
        _ => places.as_broadcast().and_then(|(source, axes)| Some(axes[counts_along(source)?])),
    }
}

/// The extreme that a reducer keeps, with its first place, if it is exactly that of `argmax` or `argmin`.
fn extreme(reducer: &Computation) -> Option<BinaryOp> {
    let text = (reducer.order().len() == 14).then(|| spelt(reducer, reducer.root()))?;
    let matches = |&(order, _): &(&str, _)| {
        let keeps = format!("or({order}(0, 2), Ne(0, 0))");
        text == format!("tuple(select({keeps}, 0, 2), select(or({keeps}, and(Eq(0, 2), Lt(1, 3))), 1, 3))")
    };
    [("Gt", BinaryOp::Maximum), ("Lt", BinaryOp::Minimum)].into_iter().find(matches).map(|(_, op)| op)
}

/// An instruction as a formula in the numbers of the parameters.
fn spelt(reducer: &Computation, id: InstructionId) -> String {
    let operands = || reducer[id].operands.iter().map(|&operand| spelt(reducer, operand)).join(", ");
    match &reducer[id].op {
        Op::Parameter(number) => number.to_string(),
        Op::Compare { direction, total_order: false } => format!("{direction:?}({})", operands()),
        op @ (Op::Tuple | Op::Select | Op::Binary(_)) if reducer[id].operands.len() <= 3 => {
            format!("{}({})", op.opcode(), operands())
        }
        _ => String::new(),
    }
}

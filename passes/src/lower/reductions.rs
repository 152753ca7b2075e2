//! Reductions of several arrays that have nothing to do with each other.

use hlolift_ir::{ArrayShape, BinaryOp, Computation, ComputationId, Module, Op, Result, Shape};
use itertools::izip;

use super::emit::lower;

/// Gives each array of a `reduce` or a `reduce-window` one of its own, if the reducer is one op for each. The back end
/// then sees sums and extremes, which get vectors, threads and blocks.
///
/// ```text
/// f(a, b, c, d) { ROOT t = tuple(add(a, c), maximum(b, d)) }
///                                                           s = reduce(x, zero), to_apply=add
/// t = reduce(x, y, zero, least), to_apply=f           =>    m = reduce(y, least), to_apply=maximum
///                                                           t = tuple(s, m)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SplitReductions;

pass!(SplitReductions, "split-reductions", "reduces arrays apart where their reducer keeps them apart", run);

fn run(module: &mut Module) -> Result<bool> {
    let separable: Vec<_> = module.iter().filter(|(_, it)| separate_ops(it).is_some()).map(|(id, _)| id).collect();
    lower(
        module,
        |_, it| reducer(&mut it.op.clone()).is_some_and(|id| separable.contains(id)),
        |emitter, it, operands| {
            let mut op = it.op.clone();
            let Some(ops) = reducer(&mut op).and_then(|id| separate_ops(&emitter.callee(*id))) else { return Ok(None) };
            let ((inputs, initial), sizes) = (operands.split_at(ops.len()), operands[0].sizes());
            let results = izip!(ops, inputs, initial).map(|(combiner, input, &initial)| {
                let scalar = Shape::from(ArrayShape::scalar(input.element()));
                *reducer(&mut op).expect("the op has a reducer") =
                    emitter.computation("reducer", &[scalar.clone(), scalar], |emitter, operands| {
                        emitter.add(Op::Binary(combiner), operands)
                    })?;
                emitter.add(op.clone(), &[input.expect("each input, like the first,", &sizes)?, initial])
            });
            emitter.add(Op::Tuple, &results.collect::<Result<Vec<_>>>()?).map(Some)
        },
    )
}

fn reducer(op: &mut Op) -> Option<&mut ComputationId> {
    match op {
        Op::Reduce { to_apply, .. } | Op::ReduceWindow { to_apply, .. } => Some(to_apply),
        _ => None,
    }
}

/// The op for each of several results, if each combines its own accumulator and term and nothing else is computed.
fn separate_ops(reducer: &Computation) -> Option<Vec<BinaryOp>> {
    use BinaryOp::*;
    let (root, parameters) = (&reducer[reducer.root()], reducer.parameters());
    let count = root.operands.len();
    if root.op != Op::Tuple || count < 2 || parameters.len() != 2 * count || reducer.order().len() != 3 * count + 1 {
        return None;
    }
    let op = |(result, &total, &term): (&_, _, _)| match (&reducer[*result].op, &reducer[*result].operands[..]) {
        (&Op::Binary(op @ (Add | Multiply | Maximum | Minimum | And | Or | Xor)), operands) => {
            (operands == [total, term] || operands == [term, total]).then_some(op)
        }
        _ => None,
    };
    izip!(&root.operands, parameters, &parameters[count..]).map(op).collect()
}

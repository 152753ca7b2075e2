//! Implicit broadcasting and its gradient.

use hlolift_ir::{ArrayShape, Broadcast, Computation, Instruction, Module, Op, Result, Stretch};
use itertools::{Itertools, izip};

use super::emit::{Emitter, Size, Value, lower};

/// Gives the operands of each elementwise op the sizes of its result, and writes `broadcast-grad` as a sum.
///
/// ```text
/// x = f32[2,1] parameter(0)          column = f32[2] reshape(x)
/// y = f32[3] parameter(1)      =>    xs = f32[2,3] broadcast(column), dimensions={0}
/// z = add(x, y)                      ys = f32[2,3] broadcast(y), dimensions={1}
///                                    z = add(xs, ys)
/// ```
///
/// A dynamic size may turn out to be 1, so it takes a `dynamic-broadcast`, unless it is provably the
/// size of the result. Beside a dynamic array a scalar stays a scalar.
#[derive(Clone, Copy, Debug)]
pub struct InferBroadcast;

pass!(InferBroadcast, "infer-broadcast", "makes NumPy broadcasting explicit, and lowers broadcast-grad", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |computation, it| matches!(it.op, Op::BroadcastGrad) || may_broadcast(computation, it),
        |emitter, it, operands| match (&it.op, operands) {
            (Op::BroadcastGrad, &[dy, x]) => sum_back(dy, x).map(Some),
            _ => make_explicit(emitter, it, operands),
        },
    )
}

fn may_broadcast(computation: &Computation, instruction: &Instruction) -> bool {
    let is_candidate = instruction.operands.len() > 1 && instruction.op.is_elementwise();
    let Some(result) = instruction.shape.as_array().filter(|_| is_candidate) else { return false };
    let fits = |operand: &ArrayShape| {
        operand.rank() == result.rank() && izip!(&operand.dims, &result.dims).all(|(a, &b)| a.is_same(b))
    };
    !instruction.operands.iter().all(|&operand| computation[operand].shape.as_array().is_some_and(fits))
}

fn make_explicit<'e>(
    emitter: &'e Emitter<'e>,
    instruction: &Instruction,
    operands: &[Value<'e>],
) -> Result<Option<Value<'e>>> {
    let rank = operands.iter().map(|operand| operand.rank()).fold(0, usize::max);
    let mut sizes = vec![emitter.size(1); rank];
    for &operand in operands {
        izip!(&mut sizes, padded_sizes(operand, rank)).for_each(|(size, own)| *size = size.join(own));
    }
    let own = operands.iter().flat_map(|&operand| izip!(padded_sizes(operand, rank), sizes.clone()));
    let pairs = own.filter(|(own, size)| own != size).map(|(own, size)| [own.if_one(size, own), size]).collect_vec();
    let arrays = operands.iter().filter(|it| it.rank() > 0).map(|it| (it.element(), it.sizes())).collect_vec();
    let message = format!("cannot broadcast {}", vec!["{}"; arrays.len()].join(" with "));
    emitter.require(&pairs, &message, &arrays.iter().map(|(element, sizes)| (*element, &sizes[..])).collect_vec())?;

    let is_static = sizes.iter().all(|size| size.constant().is_some());
    let stretch = |operand: &Value<'e>| match operand.rank() {
        0 if !is_static => Ok(*operand),
        own => operand.broadcast(&sizes, &(rank - own..rank).collect_vec()),
    };
    let stretched = operands.iter().map(stretch).collect::<Result<Vec<_>>>()?;
    if stretched == operands {
        return Ok(None);
    }
    emitter.add_shaped(instruction.op.clone(), &stretched, instruction.shape.clone()).map(Some)
}

fn sum_back<'e>(dy: Value<'e>, x: Value<'e>) -> Result<Value<'e>> {
    let analysis = Broadcast::of(&x.array().dims, &dy.array().dims).expect("the verifier found that they broadcast");
    let Stretch { summed_axes, undecided_axes, .. } = &analysis.operands[0];
    let (mut expected, mut split, mut summed) = (Vec::new(), Vec::new(), Vec::new());
    for (axis, (size, stretched)) in izip!(padded_sizes(x, dy.rank()), dy.sizes()).enumerate() {
        if summed_axes.contains(&axis) {
            expected.push(stretched);
            summed.push(split.len());
            split.push(stretched);
        } else if undecided_axes.contains(&axis) && size != stretched {
            // The axis becomes `[repeats, size]`, where the call makes one of the two 1.
            expected.push(size.if_one(stretched, size));
            summed.push(split.len());
            split.extend([size.if_one(stretched, 1), size]);
        } else {
            expected.push(size);
            split.push(size);
        }
    }
    let (sizes, element) = (dy.sizes(), dy.element());
    let pairs = izip!(expected, &sizes).map(|(a, &b)| [a, b]).collect_vec();
    let message = "cannot sum {} back to {}, which does not broadcast to it";
    dy.emitter.require(&pairs, message, &[(element, &sizes), (element, &x.sizes())])?;
    dy.reshape(&split)?.sum(summed)?.reshape(&x.sizes())
}

/// The sizes of an array, with 1s in front to make up a rank.
fn padded_sizes(array: Value<'_>, rank: usize) -> impl Iterator<Item = Size<'_>> {
    std::iter::repeat_n(array.emitter.size(1), rank - array.rank()).chain(array.sizes())
}

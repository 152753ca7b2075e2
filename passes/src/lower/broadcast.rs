//! Implicit broadcasting and its gradient.

use hlolift_ir::{ArrayShape, Broadcast, Computation, Instruction, Op, Stretch};
use itertools::{Itertools, izip};

use crate::rewriter::{Size, Value, replace_each};

pass! {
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
    /// size of the result. Beside an array of open sizes a scalar stays a scalar.
    pub InferBroadcast, "infer-broadcast", "makes NumPy broadcasting explicit, and lowers broadcast-grad",
    |module| replace_each(module, |computation, it| it.op == Op::BroadcastGrad || may_broadcast(computation, it), lower)
}

fn lower(node: Value) -> Option<Value> {
    if let (Op::BroadcastGrad, &[dy, x]) = (node.op, node.operands) {
        Some(sum_back(dy, x))
    } else {
        make_explicit(node)
    }
}

fn may_broadcast(computation: &Computation, instruction: &Instruction) -> bool {
    let is_candidate = instruction.operands.len() > 1 && instruction.op.is_elementwise();
    let Some(result) = instruction.shape.as_array().filter(|_| is_candidate) else { return false };
    let fits = |operand: &ArrayShape| {
        operand.rank() == result.rank() && izip!(&operand.dims, &result.dims).all(|(a, &b)| a.is_same(b))
    };
    !instruction.operands.iter().all(|&operand| computation[operand].shape.as_array().is_some_and(fits))
}

fn make_explicit<'r>(node: Value<'r>) -> Option<Value<'r>> {
    let (graph, operands, rank) = (node.graph, node.operands, node.rank());
    let mut sizes = vec![Size::ONE; rank];
    for &operand in operands {
        izip!(&mut sizes, padded_sizes(operand, rank)).for_each(|(size, own)| *size = graph.join(*size, own));
    }
    let own = operands.iter().flat_map(|&operand| izip!(padded_sizes(operand, rank), sizes.clone()));
    let pairs =
        own.filter(|(own, size)| own != size).map(|(own, size)| [graph.if_one(own, size, own), size]).collect_vec();
    let arrays = operands.iter().filter(|it| it.rank() > 0).map(|it| (it.element(), it.sizes())).collect_vec();
    graph.require(&pairs, &format!("cannot broadcast {}", vec!["{}"; arrays.len()].join(" with ")), &arrays);

    let is_exact = sizes.iter().all(|size| size.dim().is_exact());
    let stretch = |&operand: &Value<'r>| match operand.rank() {
        0 if !is_exact => operand,
        own => operand.broadcast(&sizes, &(rank - own..rank).collect_vec()),
    };
    let stretched = operands.iter().map(stretch).collect_vec();
    (stretched != operands).then(|| node.with(node.op.clone(), &stretched))
}

fn sum_back<'r>(dy: Value<'r>, x: Value<'r>) -> Value<'r> {
    let analysis = Broadcast::of(&x.array().dims, &dy.array().dims).expect("the verifier found that they broadcast");
    let (Stretch { summed_axes, undecided_axes, .. }, graph) = (&analysis.operands[0], dy.graph);
    let (mut pairs, mut split, mut summed) = (Vec::new(), Vec::new(), Vec::new());
    for (axis, (size, stretched)) in izip!(padded_sizes(x, dy.rank()), dy.sizes()).enumerate() {
        if summed_axes.contains(&axis) {
            summed.push(split.len());
            split.push(stretched);
        } else if undecided_axes.contains(&axis) && size != stretched {
            // The axis becomes `[repeats, size]`, where the call makes one of the two 1.
            pairs.push([graph.if_one(size, stretched, size), stretched]);
            summed.push(split.len());
            split.extend([graph.if_one(size, stretched, 1), size]);
        } else {
            pairs.push([size, stretched]);
            split.push(size);
        }
    }
    let message = "cannot sum {} back to {}, which does not broadcast to it";
    graph.require(&pairs, message, &[dy, x].map(|it| (it.element(), it.sizes())));
    dy.reshape(&split).sum(summed).reshape(&x.sizes())
}

/// The sizes of an array, with 1s in front to make up a rank.
fn padded_sizes(array: Value<'_>, rank: usize) -> impl Iterator<Item = Size<'_>> {
    std::iter::repeat_n(Size::ONE, rank - array.rank()).chain(array.sizes())
}

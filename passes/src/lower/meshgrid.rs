//! `meshgrid` and its gradient.

use hlolift_ir::{GridIndexing, Op};
use itertools::{Itertools, izip};

use crate::rewriter::{Size, Sizes, Value, replace_each};

pass! {
    /// Writes each grid of a `meshgrid` as a `broadcast`, and each result of `meshgrid-grad` as a `reduce`.
    ///
    /// ```text
    /// x = f32[2] parameter(0)          xs = f32[2,3] broadcast(x), dimensions={0}
    /// y = f32[3] parameter(1)    =>    ys = f32[2,3] broadcast(y), dimensions={1}
    /// grids = meshgrid(x, y)           grids = tuple(xs, ys)
    /// ```
    pub LowerMeshgrid, "lower-meshgrid", "writes meshgrid and meshgrid-grad as broadcasts and sums",
    |module| replace_each(module, |_, it| matches!(it.op, Op::Meshgrid(_) | Op::MeshgridGrad(_)), lower)
}

fn lower(node: Value) -> Option<Value> {
    let (indexing, (gradients, inputs)) = match *node.op {
        Op::Meshgrid(indexing) => (indexing, node.operands.split_at(0)),
        Op::MeshgridGrad(indexing) => (indexing, node.operands.split_at(node.operands.len() / 2)),
        _ => return None,
    };
    // The axis of the grids that each input runs along, and the other way round.
    let mut axes = (0..inputs.len()).collect_vec();
    if indexing == GridIndexing::Xy && axes.len() >= 2 {
        axes.swap(0, 1);
    }
    let sizes: Sizes = axes.iter().map(|&input| inputs[input].sizes().pop().unwrap_or(Size::ONE)).collect();
    let results = izip!(0.., inputs, axes).map(|(number, x, axis)| {
        let own = &[axis][..x.rank()];
        match gradients.get(number) {
            Some(dy) => {
                dy.expect("each dy, like the grids,", &sizes).sum((0..sizes.len()).filter(|it| !own.contains(it)))
            }
            None => x.broadcast(&sizes, own),
        }
    });
    Some(node.graph.tuple(&results.collect_vec()))
}

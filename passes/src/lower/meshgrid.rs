//! `meshgrid` and its gradient.

use hlolift_ir::{GridIndexing, Module, Op, Result};

use super::emit::{Size, Value, grid_axis, lower};

/// Writes each grid of a `meshgrid` as a `broadcast`, and each result of `meshgrid-grad` as a `reduce`.
///
/// ```text
/// x = f32[2] parameter(0)          xs = f32[2,3] broadcast(x), dimensions={0}
/// y = f32[3] parameter(1)    =>    ys = f32[2,3] broadcast(y), dimensions={1}
/// grids = meshgrid(x, y)           grids = tuple(xs, ys)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LowerMeshgrid;

pass!(LowerMeshgrid, "lower-meshgrid", "writes meshgrid and meshgrid-grad as broadcasts and sums", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::Meshgrid(_) | Op::MeshgridGrad(_)),
        |emitter, it, operands| {
            let results = match it.op {
                Op::Meshgrid(indexing) => grids(operands, indexing)?,
                Op::MeshgridGrad(indexing) => {
                    let (gradients, inputs) = operands.split_at(operands.len() / 2);
                    sum_grids(gradients, inputs, indexing)?
                }
                _ => return Ok(None),
            };
            emitter.add(Op::Tuple, &results).map(Some)
        },
    )
}

fn grids<'e>(inputs: &[Value<'e>], indexing: GridIndexing) -> Result<Vec<Value<'e>>> {
    let sizes = grid_sizes(inputs, indexing);
    let grid = |(number, x): (usize, &Value<'e>)| {
        x.broadcast(&sizes, &[grid_axis(indexing, inputs.len(), number)][..x.rank()])
    };
    inputs.iter().enumerate().map(grid).collect()
}

fn sum_grids<'e>(gradients: &[Value<'e>], inputs: &[Value<'e>], indexing: GridIndexing) -> Result<Vec<Value<'e>>> {
    let sizes = grid_sizes(inputs, indexing);
    let sum = |(number, dy): (usize, &Value<'e>)| {
        let kept = (inputs[number].rank() == 1).then(|| grid_axis(indexing, inputs.len(), number));
        dy.expect("each dy, like the grids,", &sizes)?.sum((0..sizes.len()).filter(|&axis| Some(axis) != kept))
    };
    gradients.iter().enumerate().map(sum).collect()
}

fn grid_sizes<'e>(inputs: &[Value<'e>], indexing: GridIndexing) -> Vec<Size<'e>> {
    let length = |x: Value<'e>| if x.rank() == 0 { x.emitter.size(1) } else { x.size(0) };
    (0..inputs.len()).map(|axis| length(inputs[grid_axis(indexing, inputs.len(), axis)])).collect()
}

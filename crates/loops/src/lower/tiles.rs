//! Runs a group of stages tile by tile.

use std::rc::Rc;

use hlolift_ir::{Computation, InstructionId};

use super::array::{Array, Arrays, Source};
use super::dense::Dense;
use super::ops::{Reduction, Totals};
use super::{Values, kernel, nest, stage};
use crate::build::{Affine, Builder, Hoist, SIBLINGS, State};
use crate::cost::MOST_PARTIALS;
use crate::plan::{Group, first_array, long_axes};
use crate::schedule::{Cut, Span, tasks};

/// How a group's arrays are cut. A tile has one index on each cut axis but the last, so it is contiguous.
struct Tiling {
    /// The number of tiles along each cut axis.
    counts: Vec<Affine>,
    last: Cut,
}

/// A stage, with the memory that outlives its tiles.
struct Part {
    id: InstructionId,
    arrays: Arrays,
    /// `None` for an array of which only a tile is ever stored.
    targets: Vec<Option<Dense>>,
    /// For a reduction whose tiles each hold only some of the terms, the results of each task.
    partials: Option<(Rc<Reduction>, Totals)>,
    /// The sizes of the array that it walks, and the axes of that array that are cut.
    extents: Vec<Affine>,
    axes: Vec<usize>,
}

pub(super) fn store(code: &mut Builder, computation: &Computation, group: &Group, values: &Values) {
    let widest = values[group.widest].arrays().swap_remove(0);
    let tiling = tiling(code, &widest, &cut_axes(computation, group.widest, group.depth), group);
    let tiles = Span::new(0.into(), code.product_of(&tiling.counts));
    let most = group.split.iter().fold(code.target().most_tasks(), |most, &id| {
        let elements = |array: &Array| array.extents.iter().map(|it| code.estimate(it)).product::<f64>();
        let terms = elements(&widest) / elements(values[id].array()).max(1.0);
        most.min((terms as i64 / MOST_PARTIALS).clamp(2, MOST_PARTIALS))
    });
    let shares = tasks(code, group.work, &widest.extents, most).map(|tasks| Cut::at_most(code, &tiles, &tasks, 1));
    let tasks = shares.as_ref().map_or(1.into(), |shares| shares.count.clone());
    let parts: Vec<_> =
        group.stages.iter().map(|stage| part(code, computation, group, stage, values, &tasks)).collect();

    // The threads go from one stage to the next many times, so all the elements of each are counted here.
    let kernels: Vec<_> = parts.iter().map(|part| kernel::announce(code, computation, part.id, values)).collect();

    let run = |code: &mut Builder, task: Affine, share: Span| {
        for (reduction, partials) in parts.iter().flat_map(|part| &part.partials) {
            reduction.open_partials(code, partials, &task);
        }
        code.repeat(&share.extent, Hoist::Arithmetic, &mut State::new(), |code, step, _| {
            let tile = tile(code, &tiling, &(&share.start + step));
            for (part, kernel) in parts.iter().zip(&kernels) {
                kernel.inspect(|&kernel| kernel::mark(code, kernel, &0.into()));
                code.subject.origin = computation[part.id].origin.clone();
                write_tile(code, part, &tile, &task);
            }
        });
        for (reduction, partials) in parts.iter().flat_map(|part| &part.partials) {
            reduction.close_partials(code, partials, &task);
        }
    };
    match &shares {
        Some(shares) => nest::on_threads(code, shares, run),
        None => run(code, 0.into(), tiles),
    }
    for Part { arrays, targets, partials, .. } in &parts {
        // If there is certainly no tile, no code has been emitted for one.
        for (array, target) in arrays.iter().zip(targets) {
            target.iter().for_each(|target| array.set_source(Source::Dense(target.clone())));
        }
        if let Some((reduction, partials)) = partials {
            arrays[0].set_source(reduction.total(partials));
            stage::store(code, arrays);
        }
    }
    if kernels.iter().any(Option::is_some) {
        kernel::mark(code, code.subject.kernel, &0.into());
    }
}

fn tiling(code: &mut Builder, widest: &Array, axes: &[usize], group: &Group) -> Tiling {
    let (&last, outer) = axes.split_last().expect("a group cuts at least one axis");
    let (extent, row) = (&widest.extents[last], code.product_of(&widest.extents[last + 1..]));
    let fitting = code.quotient(&group.tile_elements.into(), &row);
    let mut step = code.max(&fitting, &1.into());
    if let (Some(extent), Some(row), Some(wanted)) = (extent.as_constant(), row.as_constant(), step.as_constant()) {
        // Tiles that are all the same have static sizes. They should hold whole vectors, and whole blocks of a transpose.
        let granule = if row < 16 {
            16
        } else if group.transposes && wanted >= SIBLINGS {
            SIBLINGS
        } else {
            1
        };
        let is_even = |step: &i64| extent % step == 0 && step % granule == 0;
        let even = (wanted / 2 + 1..=wanted).rev().find(is_even);
        step = if extent <= 2 * wanted { extent.max(1) } else { even.unwrap_or(wanted) }.into();
    }
    let last = Cut::new(code, &Span::new(0.into(), extent.clone()), step);
    let counts = outer.iter().map(|&axis| widest.extents[axis].clone()).chain([last.count.clone()]).collect();
    Tiling { counts, last }
}

/// The span of a tile on each cut axis.
fn tile(code: &mut Builder, tiling: &Tiling, number: &Affine) -> Vec<Span> {
    let index = code.unflatten(&number.into(), &tiling.counts);
    let mut index: Vec<_> =
        index.iter().zip(&tiling.counts).map(|(at, count)| code.index_below(&at.lane(0), count)).collect();
    let last = tiling.last.piece(code, &index.pop().expect("a group cuts at least one axis"));
    index.into_iter().map(|start| Span::new(start, 1.into())).chain([last]).collect()
}

fn part(
    code: &mut Builder,
    computation: &Computation,
    group: &Group,
    stage: &[InstructionId],
    values: &Values,
    tasks: &Affine,
) -> Part {
    let (id, arrays) = (stage[0], stage::arrays(stage, values));
    if let (Source::Reduction(reduction), true) = (arrays[0].source(), group.split.contains(&id)) {
        let input = computation[id].operands[0];
        let partials = reduction.allocate_partials(code, tasks);
        let (extents, axes) = (values[input].array().extents.clone(), cut_axes(computation, input, group.depth));
        return Part { id, arrays, targets: Vec::new(), partials: Some((reduction, partials)), extents, axes };
    }
    let stored = stage.iter().flat_map(|id| values[*id].arrays().into_iter().map(|it| (group.local.contains(id), it)));
    let targets = stored.map(|(is_local, it)| (!is_local).then(|| it.target(code))).collect();
    let (extents, axes) = (arrays[0].extents.clone(), cut_axes(computation, id, group.depth));
    Part { id, arrays, targets, partials: None, extents, axes }
}

fn write_tile(code: &mut Builder, part: &Part, tile: &[Span], task: &Affine) {
    let mut region = Span::whole(&part.extents);
    part.axes.iter().zip(tile).for_each(|(&axis, span)| region[axis] = span.clone());
    if let Some((reduction, partials)) = &part.partials {
        return reduction.add_to_partials(code, &region, partials, task);
    }
    let target = |(array, target): (&Array, &Option<Dense>)| {
        target.clone().unwrap_or_else(|| Dense::allocate_region(code, array.ty, &part.extents, &region))
    };
    let targets: Vec<_> = part.arrays.iter().zip(&part.targets).map(target).collect();
    stage::write(code, &part.arrays, &region, &targets);
    part.arrays.iter().zip(targets).for_each(|(array, target)| array.set_source(Source::Dense(target)));
}

fn cut_axes(computation: &Computation, id: InstructionId, depth: usize) -> Vec<usize> {
    first_array(&computation[id].shape).map_or(Vec::new(), |shape| long_axes(&shape.dims).take(depth).collect())
}

//! Where `f32[4]` meets `f32[<=4]`, the fixed operand stands for the padded array, and takes the dynamic size.

use hlolift_ir::{BatchNormKind, Builder, Dim, Indexing, InstructionId, Op, Operands, Result, Shape};
use itertools::{Itertools, izip};

use crate::emit::Emit;

/// An operand by its position, and one of its axes. Inference has yet to check that there is such a one.
type Place = (usize, usize);

/// The operands, each cut to the size of every bounded axis that it meets at the bound.
pub fn cropped(
    builder: &mut Builder,
    op: &Op,
    operands: &[InstructionId],
    declared: Option<&Shape>,
) -> Result<Operands> {
    let (count, mut operands) = (operands.len(), Operands::from_slice(operands));
    operands.extend(stand_in(builder, op, &operands));
    let ranks = operands.iter().map(|&operand| builder.array(operand).map_or(0, |array| array.rank())).collect_vec();
    for places in meetings(op, &ranks) {
        let dim = |(operand, axis): Place| builder.array(*operands.get(operand)?).ok()?.dims.get(axis).copied();
        let bounded = |&place: &Place| if let Dim::Bounded(bound) = dim(place)? { Some((place, bound)) } else { None };
        let Some(((source, axis), bound)) = places.iter().find_map(bounded) else { continue };
        let is_cut = |&place: &Place| dim(place) == Some(Dim::Fixed(bound)) && !stays_whole(op, count, place, declared);
        for (operand, dimension) in places.into_iter().filter(is_cut).collect_vec() {
            let size = builder.size(operands[source], axis)?;
            operands[operand] = builder.emit(Op::SetDimensionSize { dimension }, &[operands[operand], size])?;
        }
    }
    operands.truncate(count);
    Ok(operands)
}

/// An array may be larger than what is written into it, so it is cut only where its result is declared bounded.
fn stays_whole(op: &Op, operands: usize, (operand, axis): Place, declared: Option<&Shape>) -> bool {
    let is_written = match op {
        Op::DynamicUpdateSlice => operand == 0,
        Op::Scatter { dimensions, .. } => operand < operands / 2 && !dimensions.operand_batching_dims.contains(&axis),
        _ => false,
    };
    let result = || declared?.arrays().get(operand)?.dims.get(axis).copied();
    is_written && !matches!(result(), Some(Dim::Bounded(_)))
}

/// For an op that takes a value for each window, the forward op, which has those sizes. Nothing reads its elements.
fn stand_in(builder: &mut Builder, op: &Op, operands: &[InstructionId]) -> Option<InstructionId> {
    let (forward, operands) = match (op, operands) {
        (Op::SelectAndScatter { window, scatter, .. }, &[x, dy, initial]) => {
            (Op::ReduceWindow { window: window.clone(), to_apply: *scatter }, [x, initial, dy])
        }
        (Op::ConvolutionInputGrad(forward) | Op::ConvolutionKernelGrad(forward), &[x, kernel, dy]) => {
            (Op::Convolution(forward.clone()), [x, kernel, dy])
        }
        _ => return None,
    };
    let shapes = operands.map(|operand| &builder[operand].shape);
    let windows = hlolift_ir::infer(builder.module(), &forward, &shapes[..2], None).ok()?;
    let is_padded = |pair| matches!(pair, (&Dim::Bounded(bound), &Dim::Fixed(size)) if size == bound);
    let is_needed = izip!(&windows.as_array()?.dims, &shapes[2].as_array()?.dims).any(is_padded);
    is_needed.then(|| builder.emit(forward, &operands[..2]).ok())?
}

/// The sets of axes that have one size. A stand-in counts as a last operand.
fn meetings(op: &Op, ranks: &[usize]) -> Vec<Vec<Place>> {
    let count = ranks.len();
    // Axes align at the right, as they do in broadcasting.
    let alike = |operands: &[usize]| -> Vec<Vec<Place>> {
        let rank = |operand: usize| ranks.get(operand).copied().unwrap_or(0);
        let at = |back: usize| operands.iter().filter_map(|&it| Some((it, rank(it).checked_sub(back)?))).collect();
        (1..=operands.iter().map(|&it| rank(it)).max().unwrap_or(0)).rev().map(at).collect()
    };
    let paired = |(a, ours): (usize, &[usize]), (b, theirs): (usize, &[usize])| {
        izip!(ours, theirs).map(|(&ours, &theirs)| vec![(a, ours), (b, theirs)]).collect_vec()
    };
    match op {
        _ if op.is_elementwise() => alike(&Vec::from_iter(0..count)),
        Op::Map { .. } | Op::Sort { .. } => alike(&Vec::from_iter(0..count)),
        Op::Reduce { .. } | Op::ReduceWindow { .. } => alike(&Vec::from_iter(0..count / 2)),
        Op::Concatenate { dimension } => {
            let axes = alike(&Vec::from_iter(0..count)).into_iter().enumerate();
            axes.filter(|(axis, _)| axis != dimension).map(|(_, places)| places).collect()
        }
        Op::DynamicUpdateSlice => alike(&[0, 1]),
        Op::Dot(dot) => [
            paired((0, &dot.lhs_batch), (1, &dot.rhs_batch)),
            paired((0, &dot.lhs_contracting), (1, &dot.rhs_contracting)),
        ]
        .concat(),
        Op::Convolution(it) if it.feature_group_count == 1 => {
            paired((0, &[it.input.feature]), (1, &[it.kernel.input_feature]))
        }
        Op::ConvolutionInputGrad(_) | Op::ConvolutionKernelGrad(_) => alike(&[2, 3]),
        Op::SelectAndScatter { .. } => alike(&[1, 3]),
        Op::Gather(it) => paired((0, &it.dimensions.operand_batching_dims), (1, &it.dimensions.indices_batching_dims)),
        Op::Scatter { dimensions, .. } if count >= 3 => scatter(dimensions, ranks),
        &Op::BatchNorm { kind, feature_index, .. } => {
            let vectors = if kind == BatchNormKind::Grad { 1..4 } else { 1..count };
            let features = vectors.map(|operand| (operand, 0)).chain([(0, feature_index)]).collect();
            [vec![features], alike(if kind == BatchNormKind::Grad { &[0, 4] } else { &[] })].concat()
        }
        Op::TriangularSolve(solve) if let Some(batch) = ranks[0].checked_sub(2) => {
            let order = vec![(0, batch), (0, batch + 1), (1, batch + usize::from(!solve.left_side))];
            (0..batch).map(|axis| vec![(0, axis), (1, axis)]).chain([order]).collect()
        }
        _ => Vec::new(),
    }
}

/// The updates meet the indices on the axes that number the windows, and the arrays along a window.
fn scatter(dimensions: &Indexing, ranks: &[usize]) -> Vec<Vec<Place>> {
    let Indexing { window_dims, collapsed_dims, operand_batching_dims, indices_batching_dims, .. } = dimensions;
    let indices = ranks.len() / 2;
    let arrays = |axis: usize| (0..indices).map(move |operand| (operand, axis));
    let updates = |axis: usize| (indices + 1..ranks.len()).map(move |operand| (operand, axis));

    let along_windows =
        (0..ranks[0]).filter(|axis| !collapsed_dims.contains(axis) && !operand_batching_dims.contains(axis));
    let windows = izip!(along_windows, window_dims).map(|(from, &to)| arrays(from).chain(updates(to)).collect());
    let numbering = (0..ranks[indices]).filter(|&axis| axis != dimensions.index_vector_dim);
    let batch = izip!(numbering, (0..).filter(|axis| !window_dims.contains(axis))).map(|(from, to)| {
        let batching = izip!(indices_batching_dims, operand_batching_dims).filter(|&(&theirs, _)| theirs == from);
        updates(to).chain([(indices, from)]).chain(batching.flat_map(|(_, &ours)| arrays(ours))).collect()
    });
    windows.chain(batch).chain(collapsed_dims.iter().map(|&axis| arrays(axis).collect())).collect()
}

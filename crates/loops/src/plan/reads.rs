//! How an instruction reads each of its operands.
//!
//! Two arrays are *aligned* on `n` axes if an element of one needs only elements of the other that have
//! the same index on the first `n` axes. Axes of size 1 are not counted.

use hlolift_ir::analysis::monoid;
use hlolift_ir::{Computation, Dim, Instruction, InstructionId, Module, Op, Target};

use super::role::{Role, dims, estimate};
use super::windows::{self, is_single, overlap};
use crate::cost::{COSTLY_COPY, FUSED_UPDATE};

/// Aligned on every axis.
pub(super) const ALL: usize = usize::MAX;

/// The most instructions that a search looks at.
const SEARCHED: usize = 64;

/// Enough reuse to have anything but a view stored.
const OFTEN: f64 = 1e3;

#[derive(Clone, Copy)]
pub(super) enum Read {
    /// Only its sizes.
    Nothing,
    /// All of it, from memory, where the instruction stands.
    Whole,
    /// At the instruction's own index.
    Same,
    /// At other indices, each element about `reuse` times.
    Moved { reuse: f64, aligned: usize },
}

pub(super) fn read(computation: &Computation, instruction: &Instruction, role: Role, number: usize) -> Read {
    let id = instruction.operands[number];
    let (result, operand) = (dims(&instruction.shape), dims(&computation[id].shape));
    let ratio = || estimate(result) / estimate(operand).max(1.0);
    let moved = |reuse, aligned| Read::Moved { reuse, aligned };
    let untouched =
        |is_untouched: &dyn Fn(usize) -> bool| aligned(result, operand, |axis| is_untouched(axis).then_some(axis));
    match (&instruction.op, number) {
        (Op::GetDimensionSize { .. }, _) => Read::Nothing,
        (Op::CustomCall(call), _) if call.target == Target::Scratch => Read::Nothing,
        _ if operand.is_empty() => Read::Whole,
        (op, _) if op.is_elementwise() && long_axes(result).eq(long_axes(operand)) => Read::Same,
        (op, _) if op.is_elementwise() => moved(1.0, untouched(&|_| true)),
        (Op::Broadcast { dimensions }, _) => moved(ratio(), aligned(result, operand, |axis| Some(dimensions[axis]))),
        (Op::DynamicBroadcast { dimensions }, 0) => {
            // An axis whose size turns out to be 1 is repeated, so only sizes that are known to be equal align.
            let to = |axis: usize| Some(dimensions[axis]).filter(|&to| result[to].is_same(operand[axis]));
            moved(if result.len() > operand.len() { ratio() } else { ratio().max(2.0) }, aligned(result, operand, to))
        }
        // Finding a place in a transpose from one on a merged axis takes a division, which vectors do lane by lane.
        (Op::Reshape, _)
            if matches!(computation[id].op, Op::Transpose { .. })
                && estimate(result.last()) > estimate(operand.last())
                && estimate(result) >= COSTLY_COPY =>
        {
            Read::Whole
        }
        (Op::Reshape | Op::DynamicReshape, 0) => moved(
            1.0,
            long_axes(result).zip(long_axes(operand)).take_while(|&(a, b)| result[a].is_same(operand[b])).count(),
        ),
        (Op::Transpose { permutation }, _) => {
            moved(1.0, aligned(result, operand, |axis| permutation.iter().position(|&from| from == axis)))
        }
        (Op::Reverse { dimensions }, _) => moved(1.0, untouched(&|axis| !dimensions.contains(&axis))),
        (Op::Slice(_) | Op::DynamicSlice { .. } | Op::RealDynamicSlice, 0) => {
            moved(ratio().min(1.0), untouched(&|axis| result[axis].is_same(operand[axis])))
        }
        (Op::Pad(axes), 0) => {
            moved(1.0, untouched(&|axis| (axes[axis].low, axes[axis].high, axes[axis].interior) == (0, 0, 0)))
        }
        (Op::Concatenate { dimension }, _) => moved(1.0, untouched(&|axis| axis != *dimension)),
        (Op::SetDimensionSize { dimension }, 0) => moved(1.0, untouched(&|axis| axis != *dimension)),
        (Op::DynamicPad, 0) => moved(1.0, 0),
        (Op::BitcastConvert, _) if result.len() == operand.len() => Read::Same,
        (Op::BitcastConvert, _) => moved(ratio().max(1.0), untouched(&|axis| axis < result.len())),
        (Op::Gather(_), 0) | (Op::Convolution(_) | Op::DynamicConvolution(_), 0 | 1) | (Op::Sort { .. }, _) => {
            moved(OFTEN, 0)
        }
        (Op::Gather(_), _) => moved(ratio().max(1.0), 0),
        (Op::Reduce { dimensions, .. }, _) => moved(1.0, kept_axes(result, operand, dimensions)),
        (Op::ReduceWindow { .. }, _) if matches!(role, Role::Written { .. }) => {
            moved(1.0, tile_limit(computation, instruction, role).min(untouched(&|_| true)))
        }
        (Op::ReduceWindow { window, .. }, _) => moved(overlap(window), untouched(&|axis| is_single(window, axis))),
        (Op::SelectAndScatter { .. } | Op::DynamicSelectAndScatter { .. }, 0 | 1) => {
            let window = &windows::of(computation, instruction);
            moved(if number == 0 { overlap(window) } else { 1.0 }, untouched(&|axis| is_single(window, axis)))
        }
        (Op::Dot(dot), _) => {
            let (batch, contracting) = if number == 0 {
                (&dot.lhs_batch, &dot.lhs_contracting)
            } else {
                (&dot.rhs_batch, &dot.rhs_contracting)
            };
            let terms = estimate(contracting.iter().map(|&axis| &operand[axis]));
            let free = |axis| (0..axis).filter(|axis| !batch.contains(axis) && !contracting.contains(axis)).count();
            let to = |axis| match batch.iter().position(|&it| it == axis) {
                None if number == 0 && !contracting.contains(&axis) => Some(batch.len() + free(axis)),
                position => position,
            };
            moved(
                if matches!(role, Role::Written { .. }) { OFTEN } else { ratio() * terms },
                aligned(result, operand, to),
            )
        }
        (Op::Scatter { .. }, 1 | 2)
            if scatters_a_list(computation, instruction) && !may_reach(computation, id, instruction.operands[0]) =>
        {
            moved(1.0, 0)
        }
        // Other single elements are scattered by scalar code, which should have nothing else to do.
        (Op::Scatter { dimensions, .. }, 2)
            if instruction.shape.as_array().is_some()
                && dimensions.window_dims.iter().all(|&axis| operand[axis] == Dim::Fixed(1))
                && computation[id].op != (Op::Broadcast { dimensions: Default::default() }) =>
        {
            Read::Whole
        }
        (Op::DynamicUpdateSlice, 1) | (Op::Scatter { .. }, 2) if instruction.shape.as_array().is_some() => {
            // An update that is computed from its target is finished before the target changes, unless it is in step.
            let is_apart = estimate(operand) > FUSED_UPDATE && !may_reach(computation, id, instruction.operands[0]);
            if is_apart || rows_in_step(computation, instruction).is_some() { moved(1.0, 0) } else { Read::Whole }
        }
        (Op::DynamicUpdateSlice | Op::Scatter { .. }, 0) => moved(1.0, 0),
        _ => Read::Whole,
    }
}

/// Whether a scatter has a long, static list of single elements for one array.
pub(crate) fn scatters_a_list(computation: &Computation, scatter: &Instruction) -> bool {
    let (Op::Scatter { dimensions, .. }, &[_, indices, updates]) = (&scatter.op, &scatter.operands[..]) else {
        return false;
    };
    let [indices, updates] = [indices, updates].map(|id| dims(&computation[id].shape));
    let is_long = updates.first().is_some_and(|dim| dim.fixed().is_some_and(|count| count as f64 >= COSTLY_COPY));
    is_long
        && long_axes(updates).eq([0])
        && !dimensions.window_dims.contains(&0)
        && dimensions.index_vector_dim + 1 >= indices.len()
        && indices.iter().all(|dim| dim.fixed().is_some())
}

/// On how many leading axes a stage can be cut into tiles.
pub(super) fn tile_limit(computation: &Computation, instruction: &Instruction, role: Role) -> usize {
    let result = dims(&instruction.shape);
    let limit = |can_cut: &dyn Fn(usize) -> bool| long_axes(result).take_while(|&axis| can_cut(axis)).count();
    match (&instruction.op, role) {
        (Op::Concatenate { dimension }, _) => limit(&|axis| axis != *dimension),
        (
            Op::ReduceWindow { .. } | Op::SelectAndScatter { .. } | Op::DynamicSelectAndScatter { .. },
            Role::Written { .. },
        ) => {
            let window = windows::of(computation, instruction);
            limit(&|axis| is_single(&window, axis))
        }
        // Cutting the rows of a product would pack its right operand once for each tile.
        (Op::Dot(dot), Role::Written { .. }) => limit(&|axis| axis < dot.lhs_batch.len()),
        _ => limit(&|_| true),
    }
}

/// Whether a reduction may be cut along the axes that it reduces, each thread keeping partial results.
pub(super) fn is_splittable(module: &Module, computation: &Computation, instruction: &Instruction) -> bool {
    let Op::Reduce { to_apply, .. } = instruction.op else { return false };
    let (outputs, inputs) =
        (estimate(dims(&instruction.shape)), estimate(dims(&computation[instruction.operands[0]].shape)));
    monoid(&module[to_apply]).is_some() && outputs <= 65536.0 && inputs >= 64.0 * outputs
}

/// The axes whose size is not 1.
pub(crate) fn long_axes(dims: &[Dim]) -> impl Iterator<Item = usize> {
    (0..dims.len()).filter(|&axis| dims[axis] != Dim::Fixed(1))
}

/// On how many axes the result of a reduction is aligned with its input.
pub(super) fn kept_axes(result: &[Dim], input: &[Dim], reduced: &[usize]) -> usize {
    aligned(result, input, |axis| {
        (!reduced.contains(&axis)).then(|| (0..axis).filter(|it| !reduced.contains(it)).count())
    })
}

/// `to` gives the axis of the result that an axis of the operand runs along.
fn aligned(result: &[Dim], operand: &[Dim], to: impl Fn(usize) -> Option<usize>) -> usize {
    long_axes(result).zip(long_axes(operand)).take_while(|&(axis, from)| to(from) == Some(axis)).count()
}

/// The slices of its target that a `dynamic-update-slice` of whole rows is computed from, if each element needs only
/// those in its own column. It may then be written while they are read.
pub(crate) fn rows_in_step(computation: &Computation, update: &Instruction) -> Option<Vec<InstructionId>> {
    let (Op::DynamicUpdateSlice, &[target, row, ..]) = (&update.op, &update.operands[..]) else { return None };
    let (whole, part) = (dims(&update.shape), dims(&computation[row].shape));
    (estimate(part) > FUSED_UPDATE && long_axes(part).all(|axis| part[axis].is_same(whole[axis]))).then_some(())?;
    let long = |dims: &[Dim]| long_axes(dims).map(|axis| dims[axis]).collect::<Vec<_>>();
    let (mut found, mut slices, mut next) = (vec![row], Vec::new(), 0);
    while let Some(&id) = found.get(next) {
        let Instruction { op, operands, shape, .. } = &computation[id];
        let is_aligned = |&id: &InstructionId| long(dims(&computation[id].shape)) == long(part);
        let arrays: Vec<_> = operands.iter().copied().filter(|&id| !dims(&computation[id].shape).is_empty()).collect();
        match op {
            _ if found.len() > SEARCHED => return None,
            Op::DynamicSlice { .. } if operands[0] == target && dims(shape) == part => slices.push(id),
            _ if (op.is_elementwise() || *op == Op::Reshape) && arrays.iter().all(is_aligned) => {
                found.extend(arrays.into_iter().filter(|id| !found.contains(id)).collect::<Vec<_>>());
            }
            _ if may_reach(computation, id, target) => return None,
            _ => {}
        }
        next += 1;
    }
    Some(slices).filter(|slices| !slices.is_empty() && part.iter().all(|dim| dim.is_exact()))
}

/// Whether `from` is computed from `target`; a short search gives up with a yes.
fn may_reach(computation: &Computation, from: InstructionId, target: InstructionId) -> bool {
    let mut found = vec![from];
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        if id == target || found.len() > SEARCHED {
            return true;
        }
        for &operand in &computation[id].operands {
            let is_array = computation[operand].shape.as_array().is_some_and(|array| array.rank() > 0);
            if is_array && !found.contains(&operand) {
                found.push(operand);
            }
        }
        next += 1;
    }
    false
}

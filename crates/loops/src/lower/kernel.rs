//! The marks by which a profiled program says which of its kernels runs, and what each of those computes.

use hlolift_ir::{Computation, InstructionId, Op};
use hlolift_runtime::abi::Routine;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Values;
use super::array::Datum;
use crate::build::{Affine, Builder};
use crate::plan::{estimate, first_array};
use crate::{Kernel, cost};

/// Emits the code of an instruction as a kernel of its own, if the program is profiled and that repays two marks.
pub(super) fn around<T>(
    code: &mut Builder,
    computation: &Computation,
    id: InstructionId,
    values: &Values,
    emit: impl FnOnce(&mut Builder) -> T,
) -> T {
    let Some(kernel) = announce(code, computation, id, values) else { return emit(code) };
    let outer = std::mem::replace(&mut code.subject.kernel, kernel);
    let emitted = emit(code);
    code.subject.kernel = outer;
    mark(code, outer, &0.into());
    emitted
}

/// Describes the kernel of an instruction, and marks that it starts on all its elements.
pub(super) fn announce(
    code: &mut Builder,
    computation: &Computation,
    id: InstructionId,
    values: &Values,
) -> Option<usize> {
    (!code.program.kernels.is_empty() && !code.is_sketching()).then_some(())?;
    let (kernel, op) = (describe(computation, id, values), &computation[id].op);
    let is_control =
        matches!(op, Op::While { .. } | Op::Scan { .. }) || matches!(op, Op::CustomCall(call) if call.has_side_effect);
    (is_control || kernel.operations >= cost::LEAST_KERNEL || code.frequency <= 1.0 && kernel.operations > 1.0)
        .then_some(())?;
    let elements = match values.get(id).map(Datum::arrays).as_deref() {
        Some([first, ..]) => code.product_of(&first.extents),
        _ => (kernel.elements as i64).into(),
    };
    code.program.kernels.push(kernel);
    mark(code, code.program.kernels.len() - 1, &elements);
    Some(code.program.kernels.len() - 1)
}

pub(super) fn mark(code: &mut Builder, kernel: usize, elements: &Affine) {
    let words = code.words([&(kernel as i64).into(), elements]);
    code.call(Routine::Mark, words);
}

/// Walks back from an instruction through all that is fused into it, to the arrays that are in memory.
fn describe(computation: &Computation, root: InstructionId, values: &Values) -> Kernel {
    let is_fused =
        |id: InstructionId| matches!(&values[id], Datum::Array(it) if it.rank() > 0 && it.as_dense().is_none());
    let (mut pending, mut seen, mut parts, mut inputs) = (vec![root], FxHashSet::default(), Vec::new(), Vec::new());
    let (result, mut bytes) = (&computation[root], 0.0);
    while let Some(id) = pending.pop() {
        let instruction = &computation[id];
        parts.push((instruction.origin.clone(), operations(computation, id)));
        for &operand in instruction.operands.iter().filter(|&&it| count(computation, it) > 1.0 && seen.insert(it)) {
            if is_fused(operand) {
                pending.push(operand);
                continue;
            }
            let is_part = matches!(instruction.op, Op::Slice(_) | Op::DynamicSlice { .. } | Op::Gather(_));
            bytes += size(computation, operand, if is_part { id } else { operand });
            inputs.push(&computation[operand].shape);
        }
    }
    let (operations, elements) = (parts.iter().map(|part| part.1).sum(), count(computation, root));
    let shapes = match (&result.op, result.operands.get(1)) {
        (Op::While { .. } | Op::Conditional(_) | Op::Scan { .. }, _) => {
            return Kernel { elements, ..Kernel::new(result.origin.clone()) };
        }
        (Op::DynamicUpdateSlice, Some(&update)) => {
            bytes = 2.0 * size(computation, update, update);
            format!("{} -> {}", computation[update].shape, result.shape)
        }
        _ => {
            bytes += size(computation, root, root);
            format!("{} -> {}", inputs.iter().format(", "), result.shape)
        }
    };
    Kernel { origin: result.origin.clone(), shapes, elements, bytes, operations, parts }
}

fn count(computation: &Computation, id: InstructionId) -> f64 {
    first_array(&computation[id].shape).map_or(1.0, |array| estimate(&array.dims))
}

/// The bytes of as many elements of one value as another has.
fn size(computation: &Computation, id: InstructionId, counted: InstructionId) -> f64 {
    first_array(&computation[id].shape).map_or(0.0, |array| array.element.bytes() as f64) * count(computation, counted)
}

fn operations(computation: &Computation, id: InstructionId) -> f64 {
    let (instruction, elements) = (&computation[id], count(computation, id));
    let operand = |number: usize| count(computation, instruction.operands[number]);
    let dims =
        |number: usize| first_array(&computation[instruction.operands[number]].shape).map_or(&[][..], |it| &it.dims);
    match &instruction.op {
        Op::Dot(dot) => 2.0 * elements * estimate(dot.lhs_contracting.iter().map(|&axis| &dims(0)[axis])),
        Op::Convolution(it) => 2.0 * elements * operand(1) / estimate([&dims(1)[it.kernel.output_feature]]).max(1.0),
        Op::Reduce { .. } | Op::Sort { .. } | Op::TopK { .. } => operand(0),
        Op::DynamicUpdateSlice => operand(1),
        Op::Scatter { .. } => operand(instruction.operands.len() - 1),
        Op::Parameter(_) | Op::Constant(_) | Op::Tuple | Op::GetTupleElement(_) => 0.0,
        Op::Broadcast { .. } | Op::Reshape | Op::Slice(_) => 0.0,
        _ => elements,
    }
}

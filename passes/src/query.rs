//! Small questions about modules, ops and shapes that several passes ask.

use std::ops::RangeInclusive;

use hlolift_ir::{ArrayShape, Computation, Dim, ElementType, Instruction, InstructionId, Module, Op, Shape, Target};
use slotmap::SecondaryMap;
use smallvec::SmallVec;

/// Every instruction of a module, with its computation.
pub(crate) fn instructions(module: &Module) -> impl Iterator<Item = (&Computation, &Instruction)> {
    module.iter().flat_map(|(_, computation)| computation.iter().map(move |(_, it)| (computation, it)))
}

/// How often each instruction is an operand or the root.
pub(crate) fn use_counts(computation: &Computation) -> SecondaryMap<InstructionId, usize> {
    let mut counts: SecondaryMap<_, _> = computation.order().iter().map(|&id| (id, 0)).collect();
    computation.iter().flat_map(|(_, it)| &it.operands).chain([&computation.root()]).for_each(|&id| counts[id] += 1);
    counts
}

/// Whether an op takes sizes as operands.
pub(crate) fn is_sized(op: &Op) -> bool {
    matches!(
        op,
        Op::SetDimensionSize { .. }
            | Op::DynamicReshape
            | Op::DynamicBroadcast { .. }
            | Op::DynamicIota { .. }
            | Op::RealDynamicSlice
            | Op::DynamicPad
            | Op::DynamicConvolution(_)
            | Op::DynamicReduceWindow { .. }
            | Op::DynamicSelectAndScatter { .. }
    )
}

pub(crate) fn calls(op: &Op, target: Target) -> bool {
    matches!(op, Op::CustomCall(call) if call.target == target)
}

pub(crate) fn is_static_array(shape: &Shape) -> bool {
    shape.as_array().is_some_and(ArrayShape::is_static)
}

/// Whether a value is an array with a dynamic size. One inside a tuple shows once it is taken out.
pub(crate) fn is_dynamic_array(shape: &Shape) -> bool {
    shape.as_array().is_some_and(|array| !array.is_static())
}

/// Whether a shape gives every size, as a number or a formula.
pub(crate) fn is_exact(shape: &Shape) -> bool {
    match shape {
        Shape::Array(array) => array.dims.iter().all(|dim| dim.is_exact()),
        Shape::Tuple(elements) => elements.iter().all(is_exact),
        Shape::Token => true,
    }
}

pub(crate) fn is_exact_array(shape: &Shape) -> bool {
    shape.as_array().is_some() && is_exact(shape)
}

/// A shape with each of its sizes replaced, in order.
pub(crate) fn map_dims(shape: &Shape, map: &mut dyn FnMut(Dim) -> Dim) -> Shape {
    match shape {
        Shape::Array(array) => ArrayShape::new(array.element, array.dims.iter().map(|&dim| map(dim))).into(),
        Shape::Tuple(elements) => Shape::tuple(elements.iter().map(|element| map_dims(element, map))),
        Shape::Token => Shape::Token,
    }
}

/// The values of an integer type, or of `pred`.
pub(crate) fn integer_range(element: ElementType) -> RangeInclusive<i128> {
    let bits = element.bits().min(64);
    match element {
        ElementType::Pred => 0..=1,
        _ if element.is_signed() => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
        _ => 0..=(1 << bits) - 1,
    }
}

/// The entries of a list at some positions.
pub(crate) fn pick<T: Copy>(list: &[T], positions: &[usize]) -> SmallVec<[T; 4]> {
    positions.iter().map(|&position| list[position]).collect()
}

/// The axes of an array that are in none of the lists.
pub(crate) fn other_axes(rank: usize, lists: &[&[usize]]) -> SmallVec<[usize; 4]> {
    (0..rank).filter(|axis| !lists.iter().any(|list| list.contains(axis))).collect()
}

//! What kind of thing each instruction is to the planner, and roughly what it costs.

use hlolift_ir::analysis::{is_byte_product, is_lanewise};
use hlolift_ir::{
    ArrayShape, BinaryOp, Computation, Dim, DotDimensions, ElementType, Instruction, InstructionId, Module, Op, Shape,
    UnaryOp,
};
use hlolift_runtime::abi::Math;

use super::windows::{self, running_axis};
use crate::cost::{self, LIBRARY_PRODUCT, SHORT_FOLD, TYPICAL_SIZE};

/// How an instruction's result comes to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// It is computed where it stands, as scalars, loops and library calls are.
    Eager,
    /// It is part of a tuple that exists already.
    Alias,
    /// Its elements are its operand's, at other indices.
    View,
    /// Each element is a formula of about `cost` operations, which its users may evaluate.
    Formula { cost: f64 },
    /// Each element is a fold of `terms` terms.
    Fold { terms: f64 },
    /// It has a way of its own to fill a region of memory, at about `cost` operations an element.
    Written { cost: f64 },
}

/// About how many elements the axes have.
pub(crate) fn estimate<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> f64 {
    dims.into_iter().map(|dim| dim.bound().unwrap_or(TYPICAL_SIZE) as f64).product()
}

/// The first array of a result; the others of a reduction have its sizes.
pub(crate) fn first_array(shape: &Shape) -> Option<&ArrayShape> {
    shape.as_array().or_else(|| shape.as_tuple()?.first()?.as_array())
}

pub(super) fn dims(shape: &Shape) -> &[Dim] {
    first_array(shape).map_or(&[], |array| &array.dims)
}

fn element(shape: &Shape) -> ElementType {
    first_array(shape).map_or(ElementType::Pred, |array| array.element)
}

impl Role {
    pub(super) fn of(module: &Module, computation: &Computation, instruction: &Instruction) -> Self {
        let operand = |number: usize| dims(&computation[instruction.operands[number]].shape);
        let is_variadic = instruction.shape.as_tuple().is_some();
        let role = match &instruction.op {
            Op::GetTupleElement(_) => return Self::Alias,
            Op::Broadcast { .. }
            | Op::Reshape
            | Op::Transpose { .. }
            | Op::Reverse { .. }
            | Op::Slice(_)
            | Op::DynamicSlice { .. }
            | Op::DynamicReshape
            | Op::DynamicBroadcast { .. }
            | Op::RealDynamicSlice => Self::View,
            Op::Convert if element(&instruction.shape) == element(&computation[instruction.operands[0]].shape) => {
                Self::View
            }
            // An axis of a fixed size cannot grow.
            Op::SetDimensionSize { dimension } if operand(0)[*dimension].fixed().is_some() => Self::View,
            Op::Iota { .. } | Op::DynamicIota { .. } | Op::BitcastConvert => Self::Formula { cost: 1.0 },
            Op::Pad(_) | Op::DynamicPad | Op::SetDimensionSize { .. } => Self::Formula { cost: 2.0 },
            Op::Gather(_) => Self::Formula { cost: 3.0 },
            // The components of an index are read one by one, each at a constant place.
            Op::Concatenate { dimension } if is_index_vector(computation, instruction, *dimension) => {
                Self::Formula { cost: 1.0 }
            }
            Op::Concatenate { .. } if is_roll(computation, instruction) => Self::Formula { cost: 1.0 },
            Op::Concatenate { .. } => Self::Written { cost: 1.0 },
            Op::Reduce { to_apply, .. } | Op::ReduceWindow { to_apply, .. } if !is_lanewise(&module[*to_apply]) => {
                Self::Eager
            }
            Op::Reduce { dimensions, to_apply } => match estimate(dimensions.iter().map(|&axis| &operand(0)[axis])) {
                terms if terms <= SHORT_FOLD && !is_variadic => Self::Fold { terms },
                terms => Self::Written { cost: terms * (module[*to_apply].order().len() as f64 - 2.0).max(1.0) },
            },
            Op::ReduceWindow { .. } if is_variadic => Self::Eager,
            Op::ReduceWindow { window, to_apply } => match running_axis(window, operand(0)) {
                Some(_) => Self::Written { cost: 2.0 + module[*to_apply].order().len().max(4) as f64 },
                None => Self::Fold { terms: windows::taps(window) },
            },
            Op::SelectAndScatter { select, scatter, .. } | Op::DynamicSelectAndScatter { select, scatter }
                if is_lanewise(&module[*select]) && is_lanewise(&module[*scatter]) =>
            {
                Self::Written { cost: 8.0 * windows::coverage(&windows::of(computation, instruction)) }
            }
            Op::Dot(dimensions) => Self::of_dot(computation, instruction, dimensions),
            op if op.is_elementwise() => {
                Self::Formula { cost: cost::operation(op, element(&computation[instruction.operands[0]].shape)) }
            }
            _ => Self::Eager,
        };
        let is_scalar = dims(&instruction.shape).is_empty();
        if is_scalar && !matches!(role, Self::Written { .. }) { Self::Eager } else { role }
    }

    fn of_dot(computation: &Computation, instruction: &Instruction, dimensions: &DotDimensions) -> Self {
        let lhs = dims(&computation[instruction.operands[0]].shape);
        let terms = estimate(dimensions.lhs_contracting.iter().map(|&axis| &lhs[axis]));
        let outputs = estimate(&dims(&instruction.shape)[dimensions.lhs_batch.len()..]);
        let is_float = first_array(&instruction.shape).is_some_and(|array| array.element.is_float());
        let rows = estimate(
            &dims(&instruction.shape)[dimensions.lhs_batch.len()..]
                [..lhs.len() - dimensions.lhs_batch.len() - dimensions.lhs_contracting.len()],
        );
        let is_thin = terms * rows.min(outputs / rows) <= cost::THIN_PRODUCT;
        let reuse = (rows.recip() + rows / outputs + terms.recip()).recip();
        let has_routine = is_float || is_byte_product(computation, instruction) && reuse > cost::BYTE_REUSE;
        if has_routine && terms > 1.0 && terms * outputs >= LIBRARY_PRODUCT && !is_thin {
            Self::Written { cost: 1.0 + terms / 4.0 }
        } else {
            Self::Fold { terms }
        }
    }
}

/// Whether a concatenation joins two slices of one large array, which shifts it round.
fn is_roll(computation: &Computation, joined: &Instruction) -> bool {
    let source = |id: InstructionId| matches!(computation[id].op, Op::Slice(_)).then(|| computation[id].operands[0]);
    let is_filled = |id: InstructionId| first_array(&computation[id].shape).is_some_and(|it| it.count() > Some(0));
    let &[a, b] = &joined.operands[..] else { return false };
    source(a).is_some()
        && source(a) == source(b)
        && is_filled(a)
        && is_filled(b)
        && estimate(dims(&joined.shape)) >= cost::COSTLY_COPY
}

/// Whether a concatenation joins a few columns of integers, as one that makes the indices of a gather does.
fn is_index_vector(computation: &Computation, joined: &Instruction, axis: usize) -> bool {
    let is_column = |&id: &_| dims(&computation[id].shape)[axis] == Dim::Fixed(1);
    let is_last = axis > 0 && axis + 1 == dims(&joined.shape).len();
    element(&joined.shape).is_integer()
        && is_last
        && joined.operands.len() <= cost::SHORT_STRIDE as usize
        && joined.operands.iter().all(is_column)
}

/// The routine that computes an op on real floats.
pub(crate) fn math_of(op: &Op) -> Option<Math> {
    Some(match op {
        Op::Unary(UnaryOp::Acos) => Math::Acos,
        Op::Unary(UnaryOp::Acosh) => Math::Acosh,
        Op::Unary(UnaryOp::Asin) => Math::Asin,
        Op::Unary(UnaryOp::Asinh) => Math::Asinh,
        Op::Unary(UnaryOp::Atanh) => Math::Atanh,
        Op::Unary(UnaryOp::Cbrt) => Math::Cbrt,
        Op::Unary(UnaryOp::Cosh) => Math::Cosh,
        Op::Unary(UnaryOp::Cosine) => Math::Cos,
        Op::Unary(UnaryOp::Digamma) => Math::Digamma,
        Op::Unary(UnaryOp::Erf) => Math::Erf,
        Op::Unary(UnaryOp::Exp2) => Math::Exp2,
        Op::Unary(UnaryOp::Exponential) => Math::Exp,
        Op::Unary(UnaryOp::ExponentialMinusOne) => Math::Expm1,
        Op::Unary(UnaryOp::Lgamma) => Math::Lgamma,
        Op::Unary(UnaryOp::Log) => Math::Log,
        Op::Unary(UnaryOp::Log2) => Math::Log2,
        Op::Unary(UnaryOp::LogPlusOne) => Math::Log1p,
        Op::Unary(UnaryOp::Logistic) => Math::Logistic,
        Op::Unary(UnaryOp::Rsqrt) => Math::Rsqrt,
        Op::Unary(UnaryOp::Sine) => Math::Sin,
        Op::Unary(UnaryOp::Sinh) => Math::Sinh,
        Op::Unary(UnaryOp::Tan) => Math::Tan,
        Op::Unary(UnaryOp::Tanh) => Math::Tanh,
        Op::Binary(BinaryOp::Atan2) => Math::Atan2,
        Op::Binary(BinaryOp::Power) => Math::Pow,
        Op::Binary(BinaryOp::Remainder) => Math::Rem,
        _ => return None,
    })
}

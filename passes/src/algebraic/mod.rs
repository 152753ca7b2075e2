//! Algebraic simplification: which rules are tried on which op, and in what order.
//!
//! A rule gives a value of its node's shape, or `None`, and builds nothing until it is sure to fire.
//! Results keep their NaNs, infinities and wrapping. A floating-point result may change only in the
//! sign of a zero that a reduction or a scatter gives, and in the last place, where a rule says so.

mod arithmetic;
mod dynamic_slice;
mod indexing;
mod logic;
mod movement;
mod products;
mod progression;
mod reduction;
mod slice;

use hlolift_ir::{BinaryOp, ComputationId, ElementType, InstructionId as Id, Module, Op, Result, Shape};

use crate::Pass;
use crate::simplifier::{Node, Rules, Simplifier};

/// Rewrites instructions as cheaper ones with the same result.
///
/// ```text
/// a = f32[8,1] reshape(x)
/// b = f32[8,1] sqrt(a)                          b = f32[8] sqrt(x)
/// c = f32[8] reshape(b)                  =>     ROOT y = f32[8,4] broadcast(b), dimensions={0}
/// d = f32[8,4] broadcast(c), dimensions={0}
/// ROOT y = multiply(d, ones)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Algebraic;

impl Pass for Algebraic {
    fn name(&self) -> &str {
        "algebraic"
    }

    fn summary(&self) -> &str {
        "applies identities, and merges chains of data movement"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        Rules { algebra: true, ..Rules::NONE }.apply(module)
    }
}

type Rule = fn(&mut Simplifier<'_>, &Node<'_>) -> Option<Id>;

fn rules(op: &Op) -> &'static [Rule] {
    use {arithmetic as a, dynamic_slice as d, indexing as i, logic as l, movement as m, products as p};
    match op {
        Op::Unary(_) => &[a::unary_of_unary, a::part_of_complex, l::negated_comparison],
        Op::Binary(BinaryOp::Divide) => &[a::neutral_operand, a::negated_operand, a::divide_by_constant],
        Op::Binary(BinaryOp::Power) => &[a::small_power],
        Op::Binary(_) => &[
            a::constant_goes_right,
            a::neutral_operand,
            a::absorbing_operand,
            a::equal_operands,
            a::negated_operand,
            a::gather_integer_constants,
        ],
        Op::Compare { .. } => &[l::compare_with_itself, l::compare_by_range, l::compare_of_predicate],
        Op::Select => &[l::select_decided, l::select_on_negation, l::select_of_predicates, l::select_of_select],
        Op::Clamp => &[l::clamp_by_range],
        Op::Convert | Op::BitcastConvert => &[m::same_shape, a::conversion_chain],
        Op::Iota { .. } => &[m::iota_of_one_axis],
        Op::Broadcast { .. } => {
            &[m::broadcast_in_order, m::broadcast_as_reshape, m::squeeze, m::broadcast_of_broadcast]
        }
        Op::Reshape => &[m::same_shape, m::reshape_of_reshape, m::reshape_of_broadcast],
        Op::Transpose { .. } => &[m::transpose_as_reshape, m::transpose_of_transpose, m::transpose_of_broadcast],
        Op::Reverse { .. } => &[m::fewer_reversals, m::reverse_of_broadcast],
        Op::Slice(_) => &[m::same_shape, slice::slice_of_movement],
        Op::Pad(_) => &[slice::pad_as_slice, slice::pad_as_splat, slice::pad_of_pad],
        Op::Concatenate { .. } => &[slice::fewer_pieces, slice::repeated_piece],
        Op::DynamicSlice { .. } => &[m::same_shape, d::known_starts, d::read_of_broadcast, d::read_of_write],
        Op::DynamicUpdateSlice => &[d::write_all_or_nothing, d::write_of_read, d::write_as_pad, d::known_starts],
        Op::Gather(_) => &[i::gather_one_window, i::gather_progression],
        Op::Scatter { .. } => &[i::scatter_nothing, i::scatter_one_window, i::scatter_progression],
        Op::Reduce { .. } => &[reduction::reduce_nothing, reduction::reduce_one, reduction::reduce_of_reshape],
        Op::Dot(_) => &[p::dot_without_sum, p::dot_of_transpose],
        Op::Convolution(_) => &[p::convolution_of_transpose],
        _ => &[],
    }
}

/// The result of the first rule that fires.
pub(crate) fn simplify(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    if node.sizes.contains(&0) {
        return empty_array(s, node);
    }
    if let Op::GetDimensionSize { dimension } = *node.op {
        return static_size(s, node.operands[0], dimension, node.element);
    }
    let is_elementwise = node.op.is_elementwise();
    if is_elementwise && broadcasts_implicitly(s, node) {
        return None;
    }
    // The identities are those of IEEE arithmetic, and a minifloat may have no infinity, no sign or no zero.
    let computes = matches!(node.op, Op::Unary(_) | Op::Binary(_) | Op::Scatter { .. });
    let rules = if computes && node.element.is_minifloat() { &[] } else { rules(node.op) };
    let simpler = rules.iter().find_map(|rule| rule(s, node));
    simpler.or_else(|| is_elementwise.then(|| movement::compute_before_broadcast(s, node))?)
}

/// The few rules for instructions with dynamic sizes that are no [`Node`]s.
pub(crate) fn simplify_dynamic(s: &mut Simplifier<'_>, op: &Op, operands: &[Id], shape: &Shape) -> Option<Id> {
    let (array, &x) = (shape.as_array()?, operands.first()?);
    // Two sizes that are written `?` or `<=n` may differ, so a reshape between such shapes may be what checks them.
    let is_identity = match op {
        Op::GetDimensionSize { dimension } => return static_size(s, x, *dimension, array.element),
        Op::Convert => true,
        Op::Transpose { permutation } => permutation.is_sorted(),
        _ => false,
    };
    (is_identity && s[x].shape == *shape).then_some(x)
}

/// The branch that a conditional with a constant selector takes, and its argument.
pub(crate) fn known_branch<'a>(
    s: &Simplifier<'_>,
    branches: &[ComputationId],
    operands: &'a [Id],
) -> Option<(ComputationId, &'a [Id])> {
    let selector = s.as_constant(operands[0])?;
    let (value, last) = (selector.integer(0)?, branches.len() - 1);
    let taken = match selector.element() {
        ElementType::Pred => usize::from(value == 0),
        _ => usize::try_from(value).map_or(last, |index| index.min(last)),
    };
    Some((branches[taken], &operands[taken + 1..=taken + 1]))
}

/// Whether some operand is smaller than the result, other than the scalars that `select` and `clamp` take.
fn broadcasts_implicitly(s: &Simplifier<'_>, node: &Node<'_>) -> bool {
    let may_be_scalar = |position| matches!((node.op, position), (Op::Select, 0) | (Op::Clamp, 0 | 2));
    let fits = |(position, &x): (usize, &Id)| s.has_sizes(x, &node.sizes) || may_be_scalar(position) && s.rank(x) == 0;
    !node.operands.iter().enumerate().all(fits)
}

/// An array without elements depends on nothing, unless it is all that keeps a check of sizes alive.
fn empty_array(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let is_settled = match node.op {
        Op::Broadcast { dimensions } => dimensions.is_empty() && s.as_constant(node.operands[0]).is_some(),
        Op::Constant(_) | Op::CustomCall(_) => true,
        // Its operands may yet give it other sizes than it declares.
        op => crate::lower::is_sized(op),
    };
    (!is_settled && !s.has_dynamic_sizes).then(|| s.splat(node.element, 0, &node.sizes))
}

/// `get-dimension-size` of a static axis is a constant.
fn static_size(s: &mut Simplifier<'_>, x: Id, axis: usize, element: ElementType) -> Option<Id> {
    let size = s[x].shape.as_array()?.dims[axis].fixed()? as i128;
    crate::simplifier::integer_range(element).contains(&size).then(|| s.splat(element, size, &[]))
}

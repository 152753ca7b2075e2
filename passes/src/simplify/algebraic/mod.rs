//! Algebraic simplification: which rules are tried on which op, and in what order.
//!
//! A rule gives a value of its node's shape, or `None`. Results keep their NaNs, infinities and wrapping. A
//! floating-point result may change only in the sign of a zero that a reduction or a scatter gives, and in the last
//! place, where a rule says so.

mod arithmetic;
mod dynamic_slice;
mod indexing;
mod logic;
mod movement;
mod products;
mod progression;
mod reduction;
mod slice;

use hlolift_ir::{BinaryOp, Op};

pub(crate) use self::arithmetic::is_neutral;
pub(crate) use self::reduction::Combiner;
use super::Rules;
use crate::query::{integer_range, is_sized};
use crate::rewriter::Value;

pass! {
    /// Rewrites instructions as cheaper ones with the same result.
    ///
    /// ```text
    /// a = f32[8,1] reshape(x)
    /// b = f32[8,1] sqrt(a)                          b = f32[8] sqrt(x)
    /// c = f32[8] reshape(b)                  =>     ROOT y = f32[8,4] broadcast(b), dimensions={0}
    /// d = f32[8,4] broadcast(c), dimensions={0}
    /// ROOT y = multiply(d, ones)
    /// ```
    pub Algebraic, "algebraic", "applies identities, and merges chains of data movement",
    |module| Rules { algebra: true, ..Rules::NONE }.apply(module)
}

type Rule = fn(Value) -> Option<Value>;

fn rules(op: &Op) -> &'static [Rule] {
    use {
        arithmetic as a, dynamic_slice as d, indexing as i, logic as l, movement as m, products as p, reduction as r,
    };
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
            l::less_and_unequal,
            l::beyond_or_equal,
            slice::interleaved,
        ],
        Op::Compare { .. } => &[l::compare_with_itself, l::compare_by_range, l::compare_of_predicate],
        Op::Select => &[
            l::select_decided,
            l::select_on_negation,
            l::select_of_predicates,
            l::select_of_select,
            l::select_as_extreme,
        ],
        Op::Clamp => &[l::clamp_by_range],
        Op::Convert | Op::BitcastConvert => &[m::same_shape, a::conversion_chain, m::converted_iota],
        Op::Iota { .. } => &[m::iota_of_one_axis],
        Op::Broadcast { .. } => {
            &[m::broadcast_in_order, m::broadcast_as_reshape, m::squeeze, m::broadcast_of_broadcast]
        }
        Op::Reshape => &[m::same_shape, m::reshape_of_reshape, m::reshape_of_broadcast],
        Op::Transpose { .. } => &[m::transpose_as_reshape, m::transpose_of_transpose, m::transpose_of_broadcast],
        Op::Reverse { .. } => &[m::fewer_reversals, m::reverse_of_broadcast],
        Op::Slice(_) | Op::RealDynamicSlice => &[slice::slice_of_movement],
        Op::Pad(_) => &[slice::pad_as_slice, slice::pad_as_splat, slice::pad_of_pad],
        Op::Concatenate { .. } => &[slice::fewer_pieces, slice::repeated_piece],
        Op::DynamicSlice { .. } => &[m::same_shape, d::known_starts, d::read_of_broadcast, d::read_of_write],
        Op::DynamicUpdateSlice => &[d::write_all_or_nothing, d::write_of_read, d::write_as_pad, d::known_starts],
        Op::Gather(_) => &[i::gather_one_window, i::gather_progression],
        Op::Scatter { .. } => &[i::scatter_nothing, i::scatter_one_window, i::scatter_progression],
        Op::Reduce { .. } => {
            &[r::reduce_nothing, r::reduce_one, r::reduce_of_reshape, r::reduce_before_broadcast, r::reduce_of_copies]
        }
        Op::Dot(_) => &[p::dot_without_sum, p::dot_of_transpose, p::dot_before_broadcast],
        Op::Convolution(_) => &[p::convolution_of_transpose],
        Op::GetDimensionSize { .. } => &[static_size],
        _ => &[],
    }
}

/// The result of the first rule that fires, for an instruction that [fits](Value::fits).
pub(super) fn simplify(node: Value) -> Option<Value> {
    if node.is_empty() {
        return empty_array(node);
    }
    let is_elementwise = node.op.is_elementwise();
    if is_elementwise && broadcasts_implicitly(node) {
        return None;
    }
    // The identities are those of IEEE arithmetic, and a minifloat may have no infinity, no sign or no zero.
    let computes = matches!(node.op, Op::Unary(_) | Op::Binary(_) | Op::Scatter { .. });
    let rules = if computes && node.element().is_minifloat() { &[] } else { rules(node.op) };
    rules
        .iter()
        .find_map(|rule| rule(node))
        .or_else(|| is_elementwise.then(|| movement::compute_before_broadcast(node))?)
}

/// The few rules for an instruction whose sizes the call may refuse.
pub(super) fn despite_sizes(node: Value) -> Option<Value> {
    // Two sizes that are written `?` or `<=n` may differ, so a reshape between such shapes may be what checks them.
    let is_identity = match node.op {
        Op::GetDimensionSize { .. } => return static_size(node),
        Op::Convert => true,
        Op::Transpose { permutation } => permutation.is_sorted(),
        _ => false,
    };
    is_identity.then(|| movement::same_shape(node))?
}

/// Whether some operand is smaller than the result, other than the scalars that `select` and `clamp` take.
fn broadcasts_implicitly(node: Value) -> bool {
    let may_be_scalar = |position| matches!((node.op, position), (Op::Select, 0) | (Op::Clamp, 0 | 2));
    let fits = |(position, x): (usize, &Value)| {
        x.array().dims == node.array().dims || may_be_scalar(position) && x.rank() == 0
    };
    !node.operands.iter().enumerate().all(fits)
}

/// An array without elements depends on nothing, unless it is all that keeps a check of sizes alive.
fn empty_array(node: Value) -> Option<Value> {
    let is_settled = match node.op {
        Op::Broadcast { dimensions } => dimensions.is_empty() && node.operands[0].as_constant().is_some(),
        Op::Constant(_) | Op::CustomCall(_) => true,
        // Its operands may yet give it other sizes than it declares.
        op => is_sized(op),
    };
    (!is_settled && !node.graph.has_dynamic_sizes()).then(|| node.filled_with(0))
}

/// `get-dimension-size` of a static axis is a constant.
fn static_size(node: Value) -> Option<Value> {
    let &Op::GetDimensionSize { dimension } = node.op else { return None };
    let size = node.operands[0].array().dims[dimension].fixed()? as i128;
    integer_range(node.element()).contains(&size).then(|| node.filled_with(size))
}

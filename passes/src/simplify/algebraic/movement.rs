//! Chains of `broadcast`, `reshape`, `transpose` and `reverse`.
//!
//! The rules agree on one form, so that they end and so that equal values look equal. A broadcast
//! makes its operand larger, keeps the order of its axes, and comes last; its operand has no axis of
//! size 1. An iota has one axis.

use hlolift_ir::{Axes, Op};
use itertools::Itertools;

use crate::query::{integer_range, other_axes, pick};
use crate::rewriter::{Size, Value, long_axes, volume};

/// An array without its axes of size 1.
pub(super) fn squeezed(x: Value) -> Value {
    x.reshape(&pick(&x.sizes(), &long_axes(&x.sizes())))
}

/// If `x` is a reshape that only adds and drops axes of size 1: its operand, and for each long axis
/// of `x` that axis and the operand's.
pub(super) fn as_unit_reshape(x: Value) -> Option<(Value, impl Iterator<Item = (usize, usize)> + use<>)> {
    let source = x.operand_of(&Op::Reshape)?;
    let (sizes, source_sizes) = (x.sizes(), source.sizes());
    let (axes, source_axes) = (long_axes(&sizes), long_axes(&source_sizes));
    (pick(&sizes, &axes) == pick(&source_sizes, &source_axes)).then(|| (source, axes.into_iter().zip(source_axes)))
}

/// The broadcast of `source` to `sizes` along `axes`, without some axes that only repeat it; and where each other goes.
pub(super) fn unrepeated<'r>(
    source: Value<'r>,
    axes: &[usize],
    sizes: &[Size<'r>],
    dropped: &[usize],
) -> (Value<'r>, impl Fn(usize) -> usize + use<>) {
    let kept = other_axes(sizes.len(), &[dropped]);
    let sizes = pick(sizes, &kept);
    let place = move |axis: usize| kept.partition_point(|&it| it < axis);
    (source.broadcast(&sizes, &axes.iter().copied().map(&place).collect::<Axes>()), place)
}

fn are_equally_many<'r>(a: &[Size<'r>], b: &[Size<'r>]) -> bool {
    volume(a).is_some_and(|ours| volume(b) == Some(ours))
}

/// A conversion, reshape or slice to its operand's own shape does nothing.
pub(super) fn same_shape(node: Value) -> Option<Value> {
    Some(node.operands[0]).filter(|x| x.shape == node.shape)
}

/// An iota of several axes is the broadcast of a vector, and an iota of one element is 0.
pub(super) fn iota_of_one_axis(node: Value) -> Option<Value> {
    let &Op::Iota { dimension } = node.op else { return None };
    match node.size(dimension) {
        Size::ONE => Some(node.graph.scalar(0).convert(node.element()).fill(&node.sizes())),
        size => (node.rank() > 1)
            .then(|| node.graph.iota(node.element(), &[size], 0).broadcast(&node.sizes(), &[dimension])),
    }
}

/// A broadcast that reorders axes is a transpose of its small operand, then a broadcast.
pub(super) fn broadcast_in_order(node: Value) -> Option<Value> {
    let Op::Broadcast { dimensions } = node.op else { return None };
    let sorted = || dimensions.iter().copied().sorted().collect::<Axes>();
    (!dimensions.is_sorted()).then(|| node.operands[0].place_axes(dimensions).broadcast(&node.sizes(), &sorted()))
}

/// A broadcast that repeats nothing is a reshape.
pub(super) fn broadcast_as_reshape(node: Value) -> Option<Value> {
    are_equally_many(&node.operands[0].sizes(), &node.sizes()).then(|| node.operands[0].reshape(&node.sizes()))
}

/// A broadcast does not need its operand's axes of size 1.
pub(super) fn squeeze(node: Value) -> Option<Value> {
    let (Op::Broadcast { dimensions }, x) = (node.op, node.operands[0]) else { return None };
    let kept = long_axes(&x.sizes());
    (kept.len() < x.rank()).then(|| squeezed(x).broadcast(&node.sizes(), &pick(dimensions, &kept)))
}

pub(super) fn broadcast_of_broadcast(node: Value) -> Option<Value> {
    let (Op::Broadcast { dimensions: outer }, (source, inner)) = (node.op, node.operands[0].as_broadcast()?) else {
        return None;
    };
    Some(source.broadcast(&node.sizes(), &pick(outer, inner)))
}

pub(super) fn reshape_of_reshape(node: Value) -> Option<Value> {
    Some(node.operands[0].operand_of(&Op::Reshape)?.reshape(&node.sizes()))
}

/// A reshape that only regroups the repeated axes of a broadcast is another broadcast.
pub(super) fn reshape_of_broadcast(node: Value) -> Option<Value> {
    let (source, dimensions) = node.operands[0].as_broadcast()?;
    let (from, to) = (node.operands[0].sizes(), node.sizes());
    // An axis survives a reshape if there is one of the same size with as many elements before it.
    let survivor =
        |&axis: &usize| (0..to.len()).find(|&new| from[axis] == to[new] && are_equally_many(&from[..axis], &to[..new]));
    Some(source.broadcast(&to, &dimensions.iter().map(survivor).collect::<Option<Axes>>()?))
}

/// A transpose that moves only axes of size 1 is a reshape.
pub(super) fn transpose_as_reshape(node: Value) -> Option<Value> {
    let Op::Transpose { permutation } = node.op else { return None };
    pick(permutation, &long_axes(&node.sizes())).is_sorted().then(|| node.operands[0].reshape(&node.sizes()))
}

pub(super) fn transpose_of_transpose(node: Value) -> Option<Value> {
    let ((_, outer), (source, inner)) = (node.as_transpose()?, node.operands[0].as_transpose()?);
    Some(source.transpose(pick(inner, outer)))
}

pub(super) fn transpose_of_broadcast(node: Value) -> Option<Value> {
    let ((_, permutation), (source, dimensions)) = (node.as_transpose()?, node.operands[0].as_broadcast()?);
    let moved = dimensions.iter().map(|axis| permutation.iter().position(|from| from == axis));
    Some(source.broadcast(&node.sizes(), &moved.collect::<Option<Axes>>()?))
}

/// Reversing an axis twice, or an axis of size 1, does nothing.
pub(super) fn fewer_reversals(node: Value) -> Option<Value> {
    let (Op::Reverse { dimensions: outer }, x) = (node.op, node.operands[0]) else { return None };
    let (source, inner) = match x.producer() {
        Some((Op::Reverse { dimensions }, &[source])) => (source, &dimensions[..]),
        _ => (x, &[][..]),
    };
    let mut left = long_axes(&node.sizes());
    left.retain(|axis| outer.contains(axis) != inner.contains(axis));
    (source != x || left.is_empty() || left.len() < outer.len()).then(|| source.reverse(left))
}

pub(super) fn reverse_of_broadcast(node: Value) -> Option<Value> {
    let (Op::Reverse { dimensions: reversed }, (source, axes)) = (node.op, node.operands[0].as_broadcast()?) else {
        return None;
    };
    Some(source.reverse(axes.iter().positions(|axis| reversed.contains(axis))).broadcast(&node.sizes(), axes))
}

/// `f(broadcast(a), broadcast(b)) = broadcast(f(a, b))`: an elementwise op is computed only over the
/// axes along which some operand varies.
///
/// Axes of size 1 are dropped in the same way if that undoes as many reshapes as it adds, so that
/// arithmetic on `[n,1]` arrays between two reshapes is done on the `[n]` arrays themselves.
pub(super) fn compute_before_broadcast<'r>(node: Value<'r>) -> Option<Value<'r>> {
    let is_movement = |x: &Value| matches!(x.op, Op::Broadcast { .. } | Op::Reshape);
    if node.rank() == 0 || !node.operands.iter().any(is_movement) {
        return None;
    }
    let (whole, long) = (node.sizes(), long_axes(&node.sizes()));
    let varies_along = |x: &Value, axis: &usize| x.as_broadcast().map_or(x.rank() > 0, |(_, axes)| axes.contains(axis));
    let kept: Axes = long.iter().copied().filter(|axis| node.operands.iter().any(|x| varies_along(x, axis))).collect();
    if kept.len() == whole.len() {
        return None;
    }
    let sizes = pick(&whole, &kept);
    if kept.len() == long.len() {
        let undone =
            node.operands.iter().filter_map(|x| x.operand_of(&Op::Reshape)).filter(|x| x.sizes() == sizes).count();
        let added = node.operands.iter().filter(|x| !is_movement(x) && x.as_constant().is_none()).count();
        if undone == 0 || undone < added {
            return None;
        }
    }
    let dropped = other_axes(whole.len(), &[&kept]);
    let narrow = |&x: &Value<'r>| match x.as_broadcast() {
        Some((source, axes)) => unrepeated(source, axes, &whole, &dropped).0,
        None if x.rank() == 0 => x,
        None => x.reshape(&sizes),
    };
    let operands: smallvec::SmallVec<[Value; 3]> = node.operands.iter().map(narrow).collect();
    Some(node.graph.add_sized(node.op.clone(), &operands, node.element(), &sizes).broadcast(&whole, &kept))
}

/// Counting in one type and converting is counting in the other, if the first does not wrap.
pub(super) fn converted_iota(node: Value) -> Option<Value> {
    let counter = node.operand_of(&Op::Convert)?;
    let (&Op::Iota { dimension }, element) = (counter.producer()?.0, counter.element()) else { return None };
    let never_wraps = element.is_integer() && integer_range(element).contains(&(counter.size(dimension).range().1 - 1));
    (never_wraps && node.element().is_float()).then(|| node.graph.iota(node.element(), &node.sizes(), dimension))
}

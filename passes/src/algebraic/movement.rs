//! Chains of `broadcast`, `reshape`, `transpose` and `reverse`.
//!
//! The rules agree on one form, so that they end and so that equal values look equal. A broadcast
//! makes its operand larger, keeps the order of its axes, and comes last; its operand has no axis of
//! size 1. An iota has one axis.

use hlolift_ir::{Axes, InstructionId as Id, Op};

use crate::simplifier::{Node, Simplifier};

/// The axes whose size is not 1.
pub(super) fn long_axes(sizes: &[usize]) -> Axes {
    (0..sizes.len()).filter(|&axis| sizes[axis] != 1).collect()
}

pub(super) fn pick(values: &[usize], positions: &[usize]) -> Axes {
    positions.iter().map(|&position| values[position]).collect()
}

/// If `x` is a reshape that only adds and drops axes of size 1: its operand, and for each long axis
/// of `x` that axis and the operand's.
pub(super) fn as_unit_reshape(s: &Simplifier<'_>, x: Id) -> Option<(Id, impl Iterator<Item = (usize, usize)> + use<>)> {
    let source = s.as_reshape(x)?;
    let (sizes, source_sizes) = (s.sizes(x), s.sizes(source));
    let (axes, source_axes) = (long_axes(&sizes), long_axes(&source_sizes));
    (pick(&sizes, &axes) == pick(&source_sizes, &source_axes)).then(|| (source, axes.into_iter().zip(source_axes)))
}

/// A conversion, reshape or slice to its operand's own shape does nothing.
pub(super) fn same_shape(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let x = node.operands[0];
    (s.element(x) == node.element && s.has_sizes(x, &node.sizes)).then_some(x)
}

/// An iota of several axes is the broadcast of a vector, and an iota of one element is 0.
pub(super) fn iota_of_one_axis(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &Op::Iota { dimension } = node.op else { return None };
    match node.sizes[dimension] {
        1 => Some(s.splat(node.element, 0, &node.sizes)),
        _ if node.sizes.len() == 1 => None,
        size => {
            let vector = s.array_op(&Op::Iota { dimension: 0 }, &[], node.element, &[size]);
            Some(s.broadcast(vector, Axes::from_slice(&[dimension]), &node.sizes))
        }
    }
}

/// A broadcast that reorders axes is a transpose of its small operand, then a broadcast.
pub(super) fn broadcast_in_order(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Broadcast { dimensions } = node.op else { return None };
    if dimensions.is_sorted() {
        return None;
    }
    let mut permutation: Axes = (0..dimensions.len()).collect();
    permutation.sort_by_key(|&axis| dimensions[axis]);
    let dimensions = pick(dimensions, &permutation);
    let transposed = s.transpose(node.operands[0], permutation);
    Some(s.broadcast(transposed, dimensions, &node.sizes))
}

/// A broadcast that repeats nothing is a reshape.
pub(super) fn broadcast_as_reshape(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    s.labels.are_equally_many(&s.sizes(node.operands[0]), &node.sizes).then(|| s.reshape(node.operands[0], &node.sizes))
}

/// A broadcast does not need its operand's axes of size 1.
pub(super) fn squeeze(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Broadcast { dimensions } = node.op else { return None };
    let sizes = s.sizes(node.operands[0]);
    let kept = sizes.contains(&1).then(|| long_axes(&sizes))?;
    let squeezed = s.reshape(node.operands[0], &pick(&sizes, &kept));
    Some(s.broadcast(squeezed, pick(dimensions, &kept), &node.sizes))
}

pub(super) fn broadcast_of_broadcast(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Broadcast { dimensions: outer } = node.op else { return None };
    let (source, inner) = s.as_broadcast(node.operands[0])?;
    Some(s.broadcast(source, pick(outer, &inner), &node.sizes))
}

pub(super) fn reshape_of_reshape(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    s.as_reshape(node.operands[0]).map(|source| s.reshape(source, &node.sizes))
}

/// A reshape that only regroups the repeated axes of a broadcast is another broadcast.
pub(super) fn reshape_of_broadcast(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (source, dimensions) = s.as_broadcast(node.operands[0])?;
    let sizes = s.sizes(node.operands[0]);
    // An axis survives a reshape if there is one of the same size with as many elements before it.
    let is_at =
        |axis, new| sizes[axis] == node.sizes[new] && s.labels.are_equally_many(&sizes[..axis], &node.sizes[..new]);
    let survivor = |&axis: &usize| (0..node.sizes.len()).find(|&new| is_at(axis, new));
    let dimensions = dimensions.iter().map(survivor).collect::<Option<_>>()?;
    Some(s.broadcast(source, dimensions, &node.sizes))
}

/// A transpose that moves only axes of size 1 is a reshape.
pub(super) fn transpose_as_reshape(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Transpose { permutation } = node.op else { return None };
    pick(permutation, &long_axes(&node.sizes)).is_sorted().then(|| s.reshape(node.operands[0], &node.sizes))
}

pub(super) fn transpose_of_transpose(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Transpose { permutation: outer } = node.op else { return None };
    let (source, inner) = s.as_transpose(node.operands[0])?;
    Some(s.transpose(source, pick(&inner, outer)))
}

pub(super) fn transpose_of_broadcast(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Transpose { permutation } = node.op else { return None };
    let (source, dimensions) = s.as_broadcast(node.operands[0])?;
    let moved = dimensions.iter().map(|axis| permutation.iter().position(|from| from == axis));
    Some(s.broadcast(source, moved.collect::<Option<_>>()?, &node.sizes))
}

/// Reversing an axis twice, or an axis of size 1, does nothing.
pub(super) fn fewer_reversals(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Reverse { dimensions: outer } = node.op else { return None };
    let (source, inner) = match s.producer(node.operands[0]) {
        Some((Op::Reverse { dimensions }, &[source])) => (source, &dimensions[..]),
        _ => (node.operands[0], &[][..]),
    };
    let mut left = long_axes(&node.sizes);
    left.retain(|axis| outer.contains(axis) != inner.contains(axis));
    if left.is_empty() {
        return Some(source);
    }
    (source != node.operands[0] || left.len() < outer.len()).then(|| s.reverse(source, left))
}

pub(super) fn reverse_of_broadcast(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Reverse { dimensions: reversed } = node.op else { return None };
    let (source, dimensions) = s.as_broadcast(node.operands[0])?;
    let source =
        s.reverse(source, (0..dimensions.len()).filter(|&axis| reversed.contains(&dimensions[axis])).collect());
    Some(s.broadcast(source, dimensions, &node.sizes))
}

/// `f(broadcast(a), broadcast(b)) = broadcast(f(a, b))`: an elementwise op is computed only over the
/// axes along which some operand varies.
///
/// Axes of size 1 are dropped in the same way if that undoes as many reshapes as it adds, so that
/// arithmetic on `[n,1]` arrays between two reshapes is done on the `[n]` arrays themselves.
pub(super) fn compute_before_broadcast(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let is_movement = |&x: &Id| matches!(s[x].op, Op::Broadcast { .. } | Op::Reshape);
    if node.sizes.is_empty() || !node.operands.iter().any(is_movement) {
        return None;
    }
    let long = long_axes(&node.sizes);
    let varies_along = |x: Id, axis: &usize| match &s[x].op {
        Op::Broadcast { dimensions } if s.as_broadcast(x).is_some() => dimensions.contains(axis),
        _ => s.rank(x) > 0,
    };
    let kept: Axes = long.iter().copied().filter(|axis| node.operands.iter().any(|&x| varies_along(x, axis))).collect();
    if kept.len() == node.sizes.len() {
        return None;
    }
    let sizes = pick(&node.sizes, &kept);
    if kept.len() == long.len() {
        let undone = node.operands.iter().filter(|&&x| s.as_reshape(x).is_some_and(|x| s.has_sizes(x, &sizes))).count();
        let added = node.operands.iter().filter(|x| !is_movement(x) && s.as_constant(**x).is_none()).count();
        if undone == 0 || undone < added {
            return None;
        }
    }
    let narrow = |&x: &Id| match s.as_broadcast(x) {
        Some((source, dimensions)) => {
            s.broadcast(source, dimensions.iter().map(|&axis| kept.partition_point(|&it| it < axis)).collect(), &sizes)
        }
        None if s.rank(x) == 0 => x,
        None => s.reshape(x, &sizes),
    };
    let operands: smallvec::SmallVec<[Id; 3]> = node.operands.iter().map(narrow).collect();
    let small = s.array_op(node.op, &operands, node.element, &sizes);
    Some(s.broadcast(small, kept, &node.sizes))
}

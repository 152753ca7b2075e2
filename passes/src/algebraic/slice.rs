//! `slice`, `pad` and `concatenate`.

use hlolift_ir::{Axes, InstructionId as Id, Op, PadAxis, SliceAxis};
use smallvec::SmallVec;

use super::movement::{as_unit_reshape, long_axes, pick};
use crate::simplifier::{Node, Run, Simplifier};

/// The most pieces of a concatenation that each of its slices searches through.
const MOST_PIECES: usize = 256;

pub(super) type Runs = SmallVec<[Run; 4]>;

fn runs(axes: &[SliceAxis], sizes: &[usize]) -> Runs {
    let stride = |axis: &SliceAxis, size| if size == 1 { 1 } else { axis.stride };
    axes.iter().zip(sizes).map(|(axis, &size)| Run { start: axis.start, stride: stride(axis, size), size }).collect()
}

/// A slice reads through the movement that made its operand.
pub(super) fn slice_of_movement(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::Slice(axes), x) = (node.op, node.operands[0]) else { return None };
    let rule = match s.producer(x)?.0 {
        Op::Slice(_) => of_slice,
        Op::Broadcast { .. } => of_broadcast,
        Op::Reshape => of_reshape,
        Op::Concatenate { .. } => of_concatenate,
        Op::Pad(_) => of_pad,
        Op::Iota { .. } => of_iota,
        _ => return None,
    };
    rule(s, node, x, runs(axes, &node.sizes))
}

fn of_slice(s: &mut Simplifier<'_>, _: &Node<'_>, x: Id, mut outer: Runs) -> Option<Id> {
    let (Op::Slice(axes), &[source]) = s.producer(x)? else { return None };
    for (outer, inner) in outer.iter_mut().zip(runs(axes, &s.sizes(x))) {
        (outer.start, outer.stride) = (inner.start + outer.start * inner.stride, outer.stride * inner.stride);
    }
    Some(s.slice(source, &outer))
}

fn of_broadcast(s: &mut Simplifier<'_>, node: &Node<'_>, x: Id, runs: Runs) -> Option<Id> {
    let (source, dimensions) = s.as_broadcast(x)?;
    let part = s.slice(source, &dimensions.iter().map(|&axis| runs[axis]).collect::<Runs>());
    Some(s.broadcast(part, dimensions, &node.sizes))
}

/// Slicing before the reshape lets `x[i][j]` become one slice.
fn of_reshape(s: &mut Simplifier<'_>, node: &Node<'_>, x: Id, runs: Runs) -> Option<Id> {
    let (source, axes) = as_unit_reshape(s, x)?;
    let mut source_runs = Runs::from_elem(Run::contiguous(0, 1), s.rank(source));
    axes.for_each(|(axis, source_axis)| source_runs[source_axis] = runs[axis]);
    let part = s.slice(source, &source_runs);
    Some(s.reshape(part, &node.sizes))
}

/// A slice within one piece is a slice of that piece.
fn of_concatenate(s: &mut Simplifier<'_>, _: &Node<'_>, x: Id, mut runs: Runs) -> Option<Id> {
    let (&Op::Concatenate { dimension }, pieces) = s.producer(x)? else { return None };
    let run = &mut runs[dimension];
    for &piece in pieces.iter().take(MOST_PIECES) {
        let size = s.sizes(piece)[dimension];
        if run.start < size {
            return (run.last() < size).then(|| s.slice(piece, &runs));
        }
        run.start -= size;
    }
    None
}

/// A slice may see only the padding, or none of it.
fn of_pad(s: &mut Simplifier<'_>, node: &Node<'_>, x: Id, runs: Runs) -> Option<Id> {
    let (Op::Pad(padding), &[source, value]) = s.producer(x)? else { return None };
    let mut inner = Runs::new();
    for ((run, pad), size) in runs.iter().zip(padding.iter()).zip(s.sizes(source)) {
        // Positions count from the first element of the source, whose elements are `gap` apart.
        let (first, last) = (run.start as i128 - pad.low as i128, run.last() as i128 - pad.low as i128);
        let gap = pad.interior + 1;
        let end = (size as i128 - 1) * gap as i128;
        if last < 0 || first > end {
            return Some(s.fill(value, &node.sizes));
        }
        let is_aligned = first % gap as i128 == 0 && (run.size == 1 || run.stride.is_multiple_of(gap));
        if first >= 0 && last <= end && is_aligned {
            inner.push(Run { start: first as usize / gap, stride: (run.stride / gap).max(1), size: run.size });
        }
    }
    (inner.len() == runs.len()).then(|| s.slice(source, &inner))
}

/// The start of an iota is an iota.
fn of_iota(s: &mut Simplifier<'_>, node: &Node<'_>, x: Id, runs: Runs) -> Option<Id> {
    let Op::Iota { dimension } = s[x].op else { return None };
    let Run { start: 0, stride: 1, .. } = runs[dimension] else { return None };
    Some(s.array_op(&Op::Iota { dimension }, &[], node.element, &node.sizes))
}

/// A pad that only crops is a slice.
pub(super) fn pad_as_slice(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let Op::Pad(padding) = node.op else { return None };
    let crop = |(pad, &size): (&PadAxis, &usize)| {
        let adds_nothing = pad.low <= 0 && pad.high <= 0 && pad.interior == 0;
        adds_nothing.then(|| Run::contiguous(pad.low.unsigned_abs() as usize, size))
    };
    let runs: Runs = padding.iter().zip(&node.sizes).map(crop).collect::<Option<_>>()?;
    Some(s.slice(node.operands[0], &runs))
}

/// Padding an empty array, or one that is all padding value, gives only that value.
pub(super) fn pad_as_splat(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[x, value] = node.operands else { return None };
    let is_same = s.as_splat(x).zip(s.as_splat(value)).is_some_and(|(x, value)| x.bytes() == value.bytes());
    (is_same || s.count(x) == 0).then(|| s.fill(value, &node.sizes))
}

/// Two pads with one value are one pad, unless the first crops or the second spreads.
pub(super) fn pad_of_pad(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::Pad(outer), &[x, value]) = (node.op, node.operands) else { return None };
    let (Op::Pad(inner), &[source, inner_value]) = s.producer(x)? else { return None };
    let both = |(outer, inner): (&PadAxis, &PadAxis)| {
        let only_adds = outer.interior == 0 && [outer.low, outer.high, inner.low, inner.high].iter().all(|&n| n >= 0);
        only_adds.then(|| PadAxis { low: outer.low + inner.low, high: outer.high + inner.high, ..*inner })
    };
    let padding = outer.iter().zip(inner.iter()).map(both).collect::<Option<_>>().filter(|_| value == inner_value)?;
    Some(s.movement(&Op::Pad(padding), &[source, value], &node.sizes))
}

/// Empty pieces are left out, neighbouring slices of one array are joined, and one piece is the whole.
pub(super) fn fewer_pieces(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &Op::Concatenate { dimension } = node.op else { return None };
    let mut pieces = SmallVec::<[Id; 8]>::new();
    for &piece in node.operands {
        match pieces.last_mut() {
            _ if s.count(piece) == 0 => {}
            Some(last) if let Some((source, runs)) = joined(s, *last, piece, dimension) => {
                *last = s.slice(source, &runs)
            }
            _ => pieces.push(piece),
        }
    }
    match pieces[..] {
        [only] => Some(only),
        _ => (pieces.len() < node.operands.len()).then(|| s.movement(node.op, &pieces, &node.sizes)),
    }
}

/// The one slice that `first` and `second` make up, if one ends on `axis` where the other starts.
fn joined(s: &Simplifier<'_>, first: Id, second: Id, axis: usize) -> Option<(Id, Runs)> {
    let ((Op::Slice(a), &[source]), (Op::Slice(b), &[other])) = (s.producer(first)?, s.producer(second)?) else {
        return None;
    };
    let continues = |at: usize| match at == axis {
        true => a[at].stride == 1 && b[at].stride == 1 && a[at].limit == b[at].start,
        false => a[at] == b[at],
    };
    (source == other && (0..a.len()).all(continues)).then(|| {
        let mut sizes = s.sizes(first);
        sizes[axis] += s.sizes(second)[axis];
        (source, runs(a, &sizes))
    })
}

/// Concatenating one constant with itself, or one layer with itself, is a broadcast.
pub(super) fn repeated_piece(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (&Op::Concatenate { dimension }, first) = (node.op, node.operands[0]) else { return None };
    let is_same_splat =
        |&piece: &Id| s.as_splat(piece).zip(s.as_splat(first)).is_some_and(|(a, b)| a.bytes() == b.bytes());
    let layer = if node.operands.iter().all(is_same_splat) {
        s.slice(first, &Runs::from_elem(Run::contiguous(0, 1), node.sizes.len()))
    } else if node.operands.iter().all(|&piece| piece == first) && s.sizes(first)[dimension] == 1 {
        first
    } else {
        return None;
    };
    let sizes = s.sizes(layer);
    let axes: Axes = long_axes(&sizes);
    let squeezed = s.reshape(layer, &pick(&sizes, &axes));
    Some(s.broadcast(squeezed, axes, &node.sizes))
}

//! `slice`, `pad` and `concatenate`.

use hlolift_ir::{BinaryOp, Op, PadAxis};
use itertools::{Itertools, izip};
use smallvec::SmallVec;

use super::movement::{as_unit_reshape, squeezed};
use crate::query::{is_static_array, pick};
use crate::rewriter::{Run, Runs, Size, Value, long_axes};

/// The most pieces of a concatenation that each of its slices searches through.
const MOST_PIECES: usize = 256;

/// A slice reads through the movement that made its operand.
pub(super) fn slice_of_movement(node: Value) -> Option<Value> {
    let ((x, runs), sizes) = (node.as_slice()?, node.sizes());
    match *x.op {
        _ if x.shape == node.shape => Some(x),
        Op::Slice(_) | Op::RealDynamicSlice => {
            let (source, outer) = x.as_slice()?;
            Some(source.slice(&izip!(outer, runs).map(|(outer, inner)| outer.part(inner)).collect::<Runs>()))
        }
        Op::Broadcast { .. } => {
            x.as_broadcast().map(|(source, axes)| source.slice(&pick(&runs, axes)).broadcast(&sizes, axes))
        }
        // Slicing before the reshape lets `x[i][j]` become one slice.
        Op::Reshape => {
            let (source, axes) = as_unit_reshape(x)?;
            let mut source_runs = Runs::from_elem(Run::contiguous(0, 1), source.rank());
            axes.for_each(|(axis, source_axis)| source_runs[source_axis] = runs[axis]);
            Some(source.slice(&source_runs).reshape(&sizes))
        }
        Op::Concatenate { dimension } => of_piece(x.producer()?.1, dimension, runs),
        Op::Pad(ref padding) => of_pad(x.producer()?.1, padding, runs),
        // The start of an iota is an iota.
        Op::Iota { dimension } if x.fits() && runs[dimension] == Run::contiguous(0, sizes[dimension]) => {
            Some(node.graph.iota(node.element(), &sizes, dimension))
        }
        _ => None,
    }
}

/// A slice within one piece is a slice of that piece.
fn of_piece<'r>(pieces: &[Value<'r>], axis: usize, mut runs: Runs<'r>) -> Option<Value<'r>> {
    for piece in pieces.iter().take(MOST_PIECES) {
        if !runs[axis].start.at_least(piece.size(axis)) {
            return piece.size(axis).at_least(runs[axis].end()).then(|| piece.slice(&runs));
        }
        runs[axis].start = runs[axis].start - piece.size(axis);
    }
    None
}

/// A slice may see only the padding, or none of it.
fn of_pad<'r>(operands: &[Value<'r>], padding: &[PadAxis], runs: Runs<'r>) -> Option<Value<'r>> {
    let &[source, value] = operands else { return None };
    let mut inner = Runs::new();
    for (run, pad, size) in izip!(&runs, padding, source.sizes()) {
        // Positions count from the first element of the source, whose elements are `gap` apart.
        let (first, end, gap) = (run.start - pad.low, run.end() - pad.low, pad.interior + 1);
        if Size::ZERO.at_least(end) || first.at_least(size.spread(gap)) {
            return Some(value.fill(&runs.iter().map(|run| run.size).collect::<Vec<_>>()));
        }
        let is_aligned = first / gap * gap == first && (run.size.is(1) || run.stride.is_multiple_of(gap));
        if is_aligned && first.at_least(0) && size.spread(gap).at_least(end) {
            inner.push(Run::new(first / gap, run.stride / gap, run.size));
        }
    }
    (inner.len() == runs.len()).then(|| source.slice(&inner))
}

/// A pad that only crops is a slice.
pub(super) fn pad_as_slice(node: Value) -> Option<Value> {
    let Op::Pad(padding) = node.op else { return None };
    let crop = |(pad, size): (&PadAxis, _)| {
        (pad.low <= 0 && pad.high <= 0 && pad.interior == 0).then(|| Run::contiguous(-pad.low, size))
    };
    Some(node.operands[0].slice(&izip!(padding.iter(), node.sizes()).map(crop).collect::<Option<Runs>>()?))
}

/// Padding an empty array, or one that is all padding value, gives only that value.
pub(super) fn pad_as_splat(node: Value) -> Option<Value> {
    let &[x, value] = node.operands else { return None };
    (is_same_splat(x, value) || x.is_empty()).then(|| value.fill(&node.sizes()))
}

fn is_same_splat(a: Value, b: Value) -> bool {
    a.as_splat().zip(b.as_splat()).is_some_and(|(a, b)| a.bytes() == b.bytes())
}

/// Two pads with one value are one pad, unless the first crops or the second spreads.
pub(super) fn pad_of_pad(node: Value) -> Option<Value> {
    let (Op::Pad(outer), &[x, value]) = (node.op, node.operands) else { return None };
    let (Op::Pad(inner), &[source, inner_value]) = x.producer()? else { return None };
    let both = |(outer, inner): (&PadAxis, &PadAxis)| {
        let only_adds = outer.interior == 0 && [outer.low, outer.high, inner.low, inner.high].iter().all(|&n| n >= 0);
        only_adds.then(|| PadAxis { low: outer.low + inner.low, high: outer.high + inner.high, ..*inner })
    };
    let padding = outer.iter().zip(inner.iter()).map(both).collect::<Option<_>>().filter(|_| value == inner_value)?;
    Some(node.with(Op::Pad(padding), &[source, value]))
}

/// Empty pieces are left out, neighbouring slices of one array are joined, and one piece is the whole.
pub(super) fn fewer_pieces(node: Value) -> Option<Value> {
    let &Op::Concatenate { dimension } = node.op else { return None };
    let mut pieces = SmallVec::<[Value; 8]>::new();
    for &piece in node.operands.iter().filter(|piece| !piece.is_empty()) {
        match pieces.last_mut() {
            Some(last) if let Some(both) = joined(*last, piece, dimension) => *last = both,
            _ => pieces.push(piece),
        }
    }
    (pieces.len() < node.operands.len().max(2)).then(|| node.graph.concatenate(&pieces, dimension).declare(node.shape))
}

/// The one slice that `first` and `second` make up, if one ends on `axis` where the other starts.
fn joined<'r>(first: Value<'r>, second: Value<'r>, axis: usize) -> Option<Value<'r>> {
    let ((source, mut a), (other, mut b)) = (first.as_slice()?, second.as_slice()?);
    let continues = a[axis].stride == 1 && b[axis].stride == 1 && a[axis].end() == b[axis].start;
    a[axis].size = a[axis].size + b[axis].size;
    b[axis] = a[axis];
    (source == other && continues && a == b).then(|| source.slice(&a))
}

/// Concatenating one constant with itself, or one layer with itself, is a broadcast.
pub(super) fn repeated_piece(node: Value) -> Option<Value> {
    let (&Op::Concatenate { dimension }, first) = (node.op, node.operands[0]) else { return None };
    if node.operands.iter().all(|&piece| is_same_splat(piece, first)) {
        let constant = if first.as_constant().is_some() { first } else { first.operands[0] };
        return Some(constant.reshape(&[]).fill(&node.sizes()));
    }
    let is_one_layer = node.operands.iter().all(|&piece| piece == first) && first.size(dimension).is(1);
    is_one_layer.then(|| squeezed(first).broadcast(&node.sizes(), &long_axes(&first.sizes())))
}

/// `pad(a, interior=1) + pad(b, low=1, interior=1)`, with zeros, is the two stacked and flattened, plus zero.
pub(super) fn interleaved<'r>(node: Value<'r>) -> Option<Value<'r>> {
    let (&Op::Binary(op @ (BinaryOp::Add | BinaryOp::Or)), &[a, b]) = (node.op, node.operands) else { return None };
    let spread = |x: Value<'r>| {
        let (Op::Pad(axes), &[part, zero]) = x.producer()? else { return None };
        let (axis, own) =
            axes.iter().enumerate().filter(|(_, it)| (it.low, it.high, it.interior) != (0, 0, 0)).exactly_one().ok()?;
        let is_plain = own.interior == 1 && own.high >= 0 && zero.is_zero() && is_static_array(node.shape);
        is_plain.then_some((own.low, axis, part, zero))
    };
    let mut sides = [spread(a)?, spread(b)?];
    sides.sort_by_key(|side| side.0);
    let [(0, axis, even, zero), (1, other, odd, same)] = sides else { return None };
    let [pairs, evens, length] = [odd, even, node].map(|it| it.size(axis).fixed().unwrap_or(0));
    (axis == other && zero == same && pairs > 0 && length == pairs + evens && (pairs..=pairs + 1).contains(&evens))
        .then_some(())?;
    let (mut starts, mut sizes) = (vec![0.into(); node.rank()], odd.sizes());
    let columns = [even.block(&starts, &sizes), odd]
        .map(|it| it.reshape(&[&sizes[..=axis], &[1.into()], &sizes[axis + 1..]].concat()));
    sizes[axis] = (2 * pairs).into();
    let mut pieces = vec![node.graph.concatenate(&columns, axis + 1).reshape(&sizes).binary(op, zero.fill(&sizes))];
    (starts[axis], sizes[axis]) = (pairs.into(), 1.into());
    pieces.extend((evens > pairs).then(|| even.block(&starts, &sizes).binary(op, zero.fill(&sizes))));
    Some(node.graph.concatenate(&pieces, axis))
}

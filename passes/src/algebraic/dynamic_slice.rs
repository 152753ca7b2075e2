//! `dynamic-slice`, a read, and `dynamic-update-slice`, a write. Each clamps its own starts, so two of
//! them merge only if their windows are the same.

use hlolift_ir::{Axes, InstructionId as Id, Op, PadAxis};
use smallvec::SmallVec;

use super::slice::Runs;
use crate::simplifier::{Node, Run, Simplifier};

/// The part of an array that is read or written.
struct Window<'a> {
    starts: &'a [Id],
    sizes: Axes,
    /// The greatest start on each axis.
    slack: Axes,
}

impl<'a> Window<'a> {
    fn of(s: &Simplifier<'_>, node: &Node<'a>) -> Option<Self> {
        let (starts, sizes) = match node.op {
            Op::DynamicSlice { .. } => (&node.operands[1..], node.sizes.clone()),
            _ => (&node.operands[2..], s.sizes(node.operands[1])),
        };
        let slack = s.sizes(node.operands[0]).iter().zip(&sizes).map(|(whole, part)| whole - part).collect();
        let is_scalars = starts.len() == sizes.len() && starts.iter().all(|&start| s.rank(start) == 0);
        is_scalars.then_some(Self { starts, sizes, slack })
    }

    /// The start on an axis after clamping, if it is known.
    fn start(&self, s: &Simplifier<'_>, axis: usize) -> Option<usize> {
        match self.slack[axis] {
            0 => Some(0),
            slack => Some(s.as_integer(self.starts[axis])?.clamp(0, slack as i128) as usize),
        }
    }

    fn runs(&self, s: &Simplifier<'_>) -> Option<Runs> {
        (0..self.sizes.len()).map(|axis| Some(Run::contiguous(self.start(s, axis)?, self.sizes[axis]))).collect()
    }
}

/// A read at known starts is a `slice`. Otherwise each start that is known becomes that constant.
pub(super) fn known_starts(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let window = Window::of(s, node)?;
    if let (Op::DynamicSlice { .. }, Some(runs)) = (node.op, window.runs(s)) {
        return Some(s.slice(node.operands[0], &runs));
    }
    let mut operands = SmallVec::<[Id; 8]>::from_slice(node.operands);
    for (axis, start) in operands[node.operands.len() - window.starts.len()..].iter_mut().enumerate() {
        if let Some(known) = window.start(s, axis).filter(|&known| s.as_integer(*start) != Some(known as i128)) {
            *start = s.splat(s.element(*start), known as i128, &[]);
        }
    }
    (*operands != *node.operands).then(|| s.movement(node.op, &operands, &node.sizes))
}

/// Along a repeated axis it does not matter where a read starts.
pub(super) fn read_of_broadcast(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let ((source, dimensions), window) = (s.as_broadcast(node.operands[0])?, Window::of(s, node)?);
    let (starts, sizes): (Vec<Id>, Axes) =
        dimensions.iter().map(|&axis| (window.starts[axis], node.sizes[axis])).unzip();
    let part = s.dynamic_slice(source, &starts, &sizes);
    Some(s.broadcast(part, dimensions, &node.sizes))
}

/// Reading the window that was just written gives the update.
pub(super) fn read_of_write(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::DynamicUpdateSlice, &[_, update, ref starts @ ..]) = s.producer(node.operands[0])? else { return None };
    (*starts == node.operands[1..] && s.has_sizes(update, &node.sizes)).then_some(update)
}

/// Writing back the window that was just read changes nothing.
pub(super) fn write_of_read(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::DynamicSlice { .. }, &[source, ref starts @ ..]) = s.producer(node.operands[1])? else { return None };
    (source == node.operands[0] && *starts == node.operands[2..]).then_some(source)
}

/// An update as large as the array replaces it, and an empty one leaves it alone.
pub(super) fn write_all_or_nothing(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (x, update) = (node.operands[0], node.operands[1]);
    if s.has_sizes(update, &node.sizes) { Some(update) } else { (s.count(update) == 0).then_some(x) }
}

/// A write at known starts into a broadcast scalar is a `pad`, which fuses and needs no buffer.
pub(super) fn write_as_pad(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (value, _) = s.as_broadcast(node.operands[0]).filter(|(_, dimensions)| dimensions.is_empty())?;
    let window = Window::of(s, node)?;
    let edges = |(run, &slack): (&Run, &usize)| PadAxis {
        low: run.start as i64,
        high: (slack - run.start) as i64,
        interior: 0,
    };
    let padding = window.runs(s)?.iter().zip(&window.slack).map(edges).collect();
    Some(s.movement(&Op::Pad(padding), &[node.operands[1], value], &node.sizes))
}

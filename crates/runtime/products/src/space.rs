//! Rectangular index spaces over two strided arrays: walking them, and copying one array to the other.

use std::cmp::Reverse;

use crate::kernels::{Kernels, Rectangle};

/// An axis with a stride in each of two arrays.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub size: usize,
    pub from: isize,
    pub to: isize,
}

impl Span {
    pub const UNIT: Self = Self { size: 1, from: 1, to: 1 };
}

/// Calls `visit` with the two offsets of each point, the last span running fastest.
pub(crate) fn walk(spans: &[Span], from: isize, to: isize, visit: &mut impl FnMut(isize, isize)) {
    match spans {
        [] => visit(from, to),
        [span] => (0..span.size as isize).for_each(|i| visit(from + i * span.from, to + i * span.to)),
        [span, rest @ ..] => {
            (0..span.size as isize).for_each(|i| walk(rest, from + i * span.from, to + i * span.to, visit));
        }
    }
}

/// Orders the spans as they lie in the second array, drops those of size 1, and joins those that
/// continue each other in both arrays.
pub(crate) fn simplify(spans: &mut [Span]) -> &mut [Span] {
    spans.sort_by_key(|span| Reverse(span.to.unsigned_abs()));
    let mut kept = 0;
    for index in 0..spans.len() {
        let span = spans[index];
        let reach = |stride: isize| stride.wrapping_mul(span.size as isize);
        match spans[..kept].last_mut() {
            _ if span.size == 1 => {}
            Some(outer) if (outer.from, outer.to) == (reach(span.from), reach(span.to)) => {
                *outer = Span { size: outer.size * span.size, ..span };
            }
            _ => (spans[kept], kept) = (span, kept + 1),
        }
    }
    &mut spans[..kept]
}

/// Copies every point of the space.
///
/// # Safety
/// The CPU has the kernels' level. The points are readable in `from` and writable in `to`, and do not overlap.
pub(crate) unsafe fn copy<T>(kernels: &Kernels<T>, spans: &mut [Span], from: *const T, to: *mut T) {
    let (columns, rest) = match simplify(spans).split_last_mut() {
        Some((&mut columns, rest)) => (columns, rest),
        None => (Span::UNIT, Default::default()),
    };
    // A transposition is fast when its rows are contiguous in the source.
    if let Some(contiguous) = rest.iter().position(|span| span.from == 1 && columns.from != 0) {
        rest[contiguous..].rotate_left(1);
    }
    let (&rows, outer) = rest.split_last().unwrap_or((&Span::UNIT, &[]));
    walk(outer, 0, 0, &mut |source, target| {
        let rectangle = Rectangle { from: from.wrapping_offset(source), to: to.wrapping_offset(target), rows, columns };
        // SAFETY: the rectangle is part of the space.
        unsafe { (kernels.copy)(&rectangle) }
    });
}

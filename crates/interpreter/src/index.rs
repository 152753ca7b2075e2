//! Row-major indices.

use hlolift_ir::{Axes, Result};
use smallvec::smallvec;

/// The number of elements of an array. It saturates.
pub fn count(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |count, &size| count.saturating_mul(size))
}

/// The row-major position of an index.
#[inline]
pub fn position(sizes: &[usize], index: &[usize]) -> usize {
    debug_assert!(sizes.len() == index.len() && index.iter().zip(sizes).all(|(at, size)| at < size));
    index.iter().zip(sizes).fold(0, |position, (at, size)| position * size + at)
}

/// How far apart the neighbours along an axis are.
pub fn stride(sizes: &[usize], axis: usize) -> usize {
    count(&sizes[axis + 1..])
}

/// The index of the first element.
pub fn origin(rank: usize) -> Axes {
    smallvec![0; rank]
}

/// The entries of `list` at the given axes.
pub fn pick(list: &[usize], axes: &[usize]) -> Axes {
    axes.iter().map(|&axis| list[axis]).collect()
}

/// Writes `entries` into `list` at the given axes: the inverse of [`pick`].
#[inline]
pub fn place(list: &mut [usize], axes: &[usize], entries: &[usize]) {
    for (&axis, &entry) in axes.iter().zip(entries) {
        list[axis] = entry;
    }
}

/// The axes below `rank` that are in none of the lists, in order.
pub fn other_axes(rank: usize, lists: &[&[usize]]) -> Axes {
    (0..rank).filter(|axis| !lists.iter().any(|list| list.contains(axis))).collect()
}

/// A copy of `list` with one entry replaced.
pub fn replaced(list: &[usize], axis: usize, entry: usize) -> Axes {
    let mut list = Axes::from_slice(list);
    list[axis] = entry;
    list
}

/// Visits every index of an array in row-major order.
#[inline]
pub fn each_index(sizes: &[usize], mut visit: impl FnMut(&[usize]) -> Result<()>) -> Result<()> {
    if sizes.contains(&0) {
        return Ok(());
    }
    let mut index = origin(sizes.len());
    let index = index.as_mut_slice();
    'next: loop {
        visit(index)?;
        for (at, &size) in index.iter_mut().zip(sizes).rev() {
            *at += 1;
            if *at < size {
                continue 'next;
            }
            *at = 0;
        }
        return Ok(());
    }
}

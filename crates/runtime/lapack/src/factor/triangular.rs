//! Triangular solves.

use std::ops::Range;

use crate::product::Update;
use crate::vector::{dot, subtract_multiple, vectorised};
use crate::view::{View, ViewMut};
use crate::{SMALL, Scalar, Size, Workspace};

/// The largest order that is not halved.
const BLOCK: usize = 32;
/// How many right-hand sides go through a block together, in registers.
const WIDTH: usize = 16;

/// Which triangular system [`trsm`] solves.
#[derive(Clone, Copy, Debug)]
pub struct Solve {
    /// `a * x = b`, rather than `x * a = b`.
    pub left: bool,
    /// The triangle of `a` that is read.
    pub lower: bool,
    /// The diagonal is taken as ones, and not read.
    pub unit: bool,
    /// `a` enters transposed.
    pub transpose: bool,
    /// `a` enters conjugated.
    pub conjugate: bool,
}

/// Overwrites `b`, of the given size, with the solution of a triangular system.
pub fn trsm<T: Scalar>(solve: Solve, a: &[T], b: &mut [T], (rows, columns): Size, workspace: Workspace) {
    if b.is_empty() {
        return;
    }
    // A system on the right is the transpose of one on the left.
    let (n, count) = if solve.left { (rows, columns) } else { (columns, rows) };
    let transpose = solve.transpose == solve.left;
    let forward = solve.lower != transpose;
    if count > 2 && n * n * count > SMALL * SMALL * 4 {
        let (a, b) = (View::by_rows(a, (n, n)), ViewMut::by_rows(b, (rows, columns)));
        let (a, b) = (if transpose { a.transposed() } else { a }, if solve.left { b } else { b.transposed() });
        let entries = if solve.conjugate { a.conjugated() } else { a };
        return Triangle { entries, lower: forward, unit: solve.unit }.solve(b, &workspace);
    }
    let solve = Solve { transpose, ..solve };
    match (n, count) {
        // With constant sizes the loops unroll.
        (2, 1) => substitute(solve, a, b, 2, 1),
        (3, 1) => substitute(solve, a, b, 3, 1),
        (4, 1) => substitute(solve, a, b, 4, 1),
        _ => vectorised(
            #[inline(always)]
            || substitute(solve, a, b, n, count),
        ),
    }
}

/// Solves for `count` vectors of `n` unknowns, which are the columns of `b` for a system on the left, and its rows
/// for the transpose of one on the right.
#[inline(always)]
fn substitute<T: Scalar>(solve: Solve, a: &[T], b: &mut [T], n: usize, count: usize) {
    let (transpose, forward) = (solve.transpose, solve.lower != solve.transpose);
    let entry = |x: T| if solve.conjugate { x.conjugate() } else { x };
    let divide = |x: T, i: usize| if solve.unit { x } else { x.over(entry(a[i * n + i])) };
    let order = (0..n).map(|step| if forward { step } else { n - 1 - step });
    // The part of row `i` of `a` that lies in its triangle, off the diagonal.
    let beside = |i: usize| if solve.lower { 0..i } else { i + 1..n };
    if solve.left && count > 1 {
        for i in order {
            let (before, rest) = b.split_at_mut(i * count);
            let (row, after) = rest.split_at_mut(count);
            let (solved, known) = if forward { (before, 0..i) } else { (after, i + 1..n) };
            for (place, k) in known.enumerate() {
                let factor = entry(a[if transpose { k * n + i } else { i * n + k }]);
                subtract_multiple(row, factor, &solved[place * count..]);
            }
            row.iter_mut().for_each(|x| *x = divide(*x, i));
        }
        return;
    }
    // Each vector of unknowns is contiguous, and both forms below read `a` along its rows.
    for x in (0..count).map(|vector| vector * n) {
        let x = &mut b[x..][..n];
        for i in order.clone() {
            let row = &a[i * n..][beside(i)];
            if transpose {
                let known = divide(x[i], i);
                x[i] = known;
                x[beside(i)].iter_mut().zip(row).for_each(|(x, &a)| *x -= entry(a) * known);
            } else {
                x[i] = divide(x[i] - dot(row, &x[beside(i)], entry), i);
            }
        }
    }
}

/// One triangle of a square matrix.
#[derive(Clone, Copy)]
pub(crate) struct Triangle<'a, T> {
    pub entries: View<'a, T>,
    pub lower: bool,
    /// The diagonal is taken as ones, and not read.
    pub unit: bool,
}

impl<T: Scalar> Triangle<'_, T> {
    /// Overwrites `b` with the solution of `self * x = b`. Halving turns most of the work into matrix products.
    pub fn solve(self, b: ViewMut<T>, workspace: &Workspace) {
        let n = self.entries.rows();
        if n <= BLOCK {
            return vectorised(
                #[inline(always)]
                || self.solve_block(b),
            );
        }
        let half = (n / 2).next_multiple_of(BLOCK / 2);
        let (top, bottom) = b.split_rows(half);
        let [(first, mut known), (second, mut rest)] =
            if self.lower { [(0..half, top), (half..n, bottom)] } else { [(half..n, bottom), (0..half, top)] };
        let corner = |range: &Range<usize>| Self { entries: self.entries.part(range.clone(), range.clone()), ..self };
        let (first_corner, second_corner) = (corner(&first), corner(&second));
        first_corner.solve(known.reborrow(), workspace);
        workspace.multiply(Update::Subtract, rest.reborrow(), self.entries.part(second, first), known.view());
        second_corner.solve(rest, workspace);
    }

    #[inline(always)]
    fn solve_block(self, mut b: ViewMut<T>) {
        let (n, count) = (self.entries.rows(), b.view().columns());
        let row_at = |step: usize| if self.lower { step } else { n - 1 - step };
        let mut solved = [[T::zero(); WIDTH]; BLOCK];
        for first in (0..count).step_by(WIDTH) {
            let columns = first..count.min(first + WIDTH);
            (0..n).for_each(|step| b.view().read_row(row_at(step), first, &mut solved[step][..columns.len()]));
            for step in 0..n {
                let (i, mut row) = (row_at(step), solved[step]);
                for (earlier, known) in solved[..step].iter().enumerate() {
                    subtract_multiple(&mut row, self.entries.at(i, row_at(earlier)), known);
                }
                if !self.unit {
                    let pivot = self.entries.at(i, i);
                    row.iter_mut().for_each(|x| *x = x.over(pivot));
                }
                solved[step] = row;
            }
            (0..n).for_each(|step| b.write_row(row_at(step), first, &solved[step][..columns.len()]));
        }
    }
}

//! Exact changes of basis, after which rounding does less harm to the eigenvalues.

use std::ops::Range;

use crate::columns::Columns;
use crate::scaling::power_of_two;
use crate::vector::norm;
use crate::{Scalar, Workspace};

/// Scaling usually settles in two or three.
const MOST_SWEEPS: usize = 64;
/// The scales that are allowed, so that no product with one leaves the range.
const SCALES: Range<f64> = 1e-100..1e100;

/// Reorders the rows and columns so that `a` is upper triangular but for one block, which it returns. The eigenvalues
/// outside that are then exact, however sensitive they are. `order` is set to where each row came from.
pub fn permute<W: Scalar>(a: &mut Columns<W>, order: &mut [usize], mut workspace: Workspace) -> Range<usize> {
    order.iter_mut().enumerate().for_each(|(i, from)| *from = i);
    let ([counts], mut block) = (workspace.take::<usize, 1>([a.rows]), 0..a.rows);
    // A row with nothing off the diagonal goes to the end of the block, and then such a column to its start.
    for by_rows in [true, false] {
        let links = |a: &Columns<W>, line: usize, other: usize| {
            line != other && !a[if by_rows { (line, other) } else { (other, line) }].is_zero()
        };
        block.clone().for_each(|line| counts[line] = block.clone().filter(|&other| links(a, line, other)).count());
        loop {
            let (mut lines, is_alone) = (block.clone(), |line: &usize| counts[*line] == 0);
            let Some(line) = (if by_rows { lines.rfind(is_alone) } else { lines.find(is_alone) }) else { break };
            let place = if by_rows { block.end - 1 } else { block.start };
            a.swap_columns(line, place);
            (0..a.columns).for_each(|j| a.column_mut(j).swap(line, place));
            order.swap(line, place);
            counts.swap(line, place);
            block = if by_rows { block.start..place } else { place + 1..block.end };
            block.clone().for_each(|line| counts[line] -= usize::from(links(a, line, place)));
        }
    }
    block
}

/// Replaces `a` with `D^-1 * a * D`, for the powers of two `D` that bring the norm of each row of a block close to
/// that of its column. The small eigenvalues of a badly scaled matrix drown in rounding otherwise.
///
/// The norms include the diagonal, since scaling a nearly triangular matrix would ruin its eigenvectors.
pub fn scale<W: Scalar<Part = f64>>(a: &mut Columns<W>, block: Range<usize>, scales: &mut [f64]) {
    scales.fill(1.0);
    for _ in 0..MOST_SWEEPS {
        let mut changed = false;
        for j in block.clone() {
            let column = norm(&a.column(j)[block.clone()]);
            let largest = power_of_two(block.clone().fold(0.0, |largest, k| a[(j, k)].size().max(largest)));
            let squares = block.clone().map(|k| a[(j, k)].times(largest.recip()).widen().norm_sqr());
            let row = squares.sum::<f64>().sqrt() * largest;
            let factor = power_of_two((2.0 * row / column).sqrt());
            if column * factor + row / factor < 0.95 * (column + row) && SCALES.contains(&(scales[j] * factor)) {
                for i in (0..a.rows).filter(|&i| i != j) {
                    (a[(i, j)], a[(j, i)]) = (a[(i, j)].times(factor), a[(j, i)].times(factor.recip()));
                }
                (scales[j], changed) = (scales[j] * factor, true);
            }
        }
        if !changed {
            break;
        }
    }
}

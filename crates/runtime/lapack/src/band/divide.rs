//! Divide and conquer.
//!
//! In the bases of its two solved halves, a symmetric matrix is `diag(d) + z * z^T`. A bidiagonal one is `diag(d)`
//! with `z` for the row between the halves, where `d` is zero, so that its `B^T * B` is `diag(d^2) + z * z^T`.
//! A value whose `z` is negligible stays as it is, and the others are the roots of a [`Secular`] equation.

use std::ops::Range;

use super::secular::{Root, Secular};
use super::{Band, Kind, LEAF};
use crate::columns::{Columns, matrix_bytes};
use crate::product::Update;
use crate::scaling::power_of_two;
use crate::vector::{CHUNK, dot, rotate, vectorised};
use crate::workspace::bytes;
use crate::{Bytes, Workspace};

/// The change that a merge may make to a matrix whose largest entry is near 1.
const TOLERANCE: f64 = 2.0 * f64::EPSILON;
/// The least weight of the zero pole of a bidiagonal matrix, which cannot be dropped.
const LEAST_WEIGHT: f64 = 1e-30;

// The halves in which a vector is not zero. Products skip the others.
const TOP: usize = 1;
const BOTTOM: usize = 2;
const BOTH: usize = TOP | BOTTOM;
/// In place of the halves, for a vector that stays as it is.
const SETTLED: usize = 0;

/// The workspace of [`Band::divide`].
pub fn workspace(n: usize) -> Bytes {
    let vectors = bytes::<f64>([n + 1]) + bytes::<usize>([n]) + bytes::<usize>([n; 3]) + bytes::<f64>([n; 6]);
    // A shorter column may have more padding.
    let merging = vectors + matrix_bytes::<f64>([(n + 1 + 2 * CHUNK, n); 2]);
    merging.max(matrix_bytes::<f64>([(LEAF + 1, LEAF + 1); 2]))
}

/// Two solved halves. Indices count from the first row of the first.
struct Merge<'a> {
    kind: Kind,
    d: &'a mut [f64],
    z: &'a mut [f64],
    /// The last row of the top half, which in a bidiagonal matrix is the row between the halves.
    middle: usize,
    halves: &'a mut [usize],
    /// The vectors of the halves, and the rows that they have.
    bases: [(Columns<'a, f64>, Range<usize>); 2],
}

impl Band<'_> {
    /// Diagonalises some rows, with `extra` more columns than those. The values are left in no order, and the null
    /// vector that an extra column makes is left last.
    pub(super) fn divide(&mut self, rows: Range<usize>, extra: usize, mut workspace: Workspace) -> bool {
        let (n, Range { start, end }, kind) = (rows.len(), rows, self.kind);
        if n <= LEAF {
            let right = if kind == Kind::Symmetric { 0 } else { n + extra };
            let (d, e) = (&mut self.d[start..end], &mut self.e[start..end + extra - 1]);
            let mut leaf = Band { kind, d, e, bases: workspace.matrices([(n, n), (right, right)]) };
            let converged = leaf.iterate();
            self.bases.iter_mut().zip(&leaf.bases).for_each(|(basis, block)| basis.embed(block, start));
            return converged;
        }
        let middle = start + (n - 1) / 2;
        let (corner, link) = (self.d[middle], self.e[middle]);
        let top = if kind == Kind::Symmetric {
            self.d[middle..=middle + 1].iter_mut().for_each(|d| *d -= link.abs());
            self.divide(start..middle + 1, 0, workspace.nested())
        } else {
            (self.d[middle], self.bases[0][(middle, middle)]) = (0.0, 1.0);
            self.divide(start..middle, 1, workspace.nested())
        };
        if !(top && self.divide(middle + 1..end, extra, workspace.nested())) {
            return false;
        }

        let d = &mut self.d[start..end];
        let coupling = if kind == Kind::Symmetric { link.abs() } else { link.abs().max(corner.abs()) };
        let scale = power_of_two(d.iter().fold(coupling, |largest, d| largest.max(d.abs())));
        d.iter_mut().for_each(|d| *d /= scale);
        let (basis, [above, below]) = match kind {
            Kind::Symmetric => (&self.bases[0], [1.0, link.signum()].map(|sign| sign * (coupling / scale).sqrt())),
            Kind::Bidiagonal => (&self.bases[1], [corner / scale, link / scale]),
        };
        let ([z], [halves]) = (workspace.take([n + extra]), workspace.take([n]));
        for (j, z) in (start..).zip(&mut *z) {
            *z = if j <= middle { above * basis[(middle, j)] } else { below * basis[(middle + 1, j)] };
        }
        (start..).zip(&mut *halves).for_each(|(j, half)| *half = if j <= middle { TOP } else { BOTTOM });
        let [left, right] = &mut self.bases;
        let right = right.split(start.min(right.columns)).1;
        let bases = [(left.split(start).1, start..end), (right, start..end + extra)];
        let converged = Merge { kind, d, z, middle: middle - start, halves, bases }.run(workspace).is_some();
        d.iter_mut().for_each(|d| *d *= scale);
        converged
    }
}

impl Merge<'_> {
    fn run(&mut self, mut workspace: Workspace) -> Option<()> {
        let n = self.d.len();
        let [order, origins, places] = workspace.take([n; 3]);
        let kept = self.deflate(order);
        let (count, kind) = (kept.len(), self.kind);
        let [d, z, offsets, weights, x, room] = workspace.take([count; 6]);
        kept.iter().enumerate().for_each(|(i, &j)| (d[i], z[i]) = (self.d[j], self.z[j]));
        if kind == Kind::Bidiagonal {
            d[1..].iter_mut().for_each(|d| *d = d.max(TOLERANCE / 2.0));
        }
        let secular = Secular { kind, d, z };
        for j in 0..count {
            Root { origin: origins[j], offset: offsets[j] } = secular.root(j, x)?;
        }
        let roots = || origins.iter().zip(&*offsets).map(|(&origin, &offset)| Root { origin, offset });
        secular.weights(roots(), weights, [x, room]);

        // The vectors that are mixed go in the order top, both, bottom, so that each half takes a range of them.
        let mut placed = 0;
        let ends = [TOP, BOTH, BOTTOM].map(|half| {
            for (place, _) in places.iter_mut().zip(kept).filter(|&(_, &j)| self.halves[j] == half) {
                (*place, placed) = (placed, placed + 1);
            }
            placed
        });
        // The new vectors become the first columns, so the settled ones move out of their way.
        let settled = (0..count).filter(|&j| self.halves[j] == SETTLED);
        let moves = settled.zip((count..n).filter(|&j| self.halves[j] != SETTLED));
        for (side, (basis, rows)) in self.bases.iter_mut().enumerate().filter(|(_, (basis, _))| basis.columns > 0) {
            let mut workspace = workspace.nested();
            let [mut old, mut mixing] = workspace.matrices([(rows.len(), count), (count, count)]);
            for (&j, &place) in kept.iter().zip(&*places) {
                old.column_mut(place)[..rows.len()].copy_from_slice(&basis.column(j)[rows.clone()]);
            }
            for (from, to) in moves.clone() {
                let [from, to] = [from, to].map(|j| j * basis.height + rows.start);
                basis.data.copy_within(from..from + rows.len(), to);
            }
            for (j, root) in roots().enumerate() {
                let length = vector(&secular, root, weights, kind == Kind::Bidiagonal && side == 0, x);
                let (column, inverse) = (mixing.column_mut(j), length.recip());
                places.iter().zip(&*x).for_each(|(&place, x)| column[place] = x * inverse);
            }
            for (half, terms) in [(0..self.middle + 1, 0..ends[1]), (self.middle + 1..rows.len(), ends[0]..count)] {
                let new = basis.view_mut().part(rows.start + half.start..rows.start + half.end, 0..count);
                let old = old.view().part(half, terms.clone());
                workspace.multiply(Update::Set, new, old, mixing.view().part(terms, 0..count));
            }
        }
        moves.for_each(|(from, to)| self.d[to] = self.d[from]);
        self.d.iter_mut().zip(roots()).for_each(|(d, root)| *d = secular.value(root));
        Some(())
    }

    /// Settles the values whose weight is negligible, or can be rotated into that of an equal value. Gives the
    /// others in ascending order.
    fn deflate<'o>(&mut self, order: &'o mut [usize]) -> &'o [usize] {
        let (n, middle) = (self.d.len(), self.middle);
        let zero_pole = (self.kind == Kind::Bidiagonal).then_some(middle);
        if self.z.len() > n {
            self.absorb(middle, n, 1);
            self.halves[middle] = BOTH;
        }
        order.iter_mut().enumerate().for_each(|(j, place)| *place = j);
        order.sort_unstable_by(|&i, &j| {
            (Some(i) != zero_pole).cmp(&(Some(j) != zero_pole)).then(self.d[i].total_cmp(&self.d[j])).then(i.cmp(&j))
        });
        // How far the matrix moves for each unit by which a weight does.
        let reach = if zero_pole.is_some() { 1.0 } else { dot(self.z, self.z, |z| z).sqrt() };
        let mut count = 0;
        for place in 0..n {
            let j = order[place];
            if Some(j) == zero_pole {
                self.z[j] = self.z[j].abs().max(LEAST_WEIGHT).copysign(self.z[j]);
            } else if self.z[j].abs() * reach <= TOLERANCE {
                self.halves[j] = SETTLED;
                continue;
            } else if let Some(&last) = order[..count].last()
                && Some(last) != zero_pole
                && self.d[j] - self.d[last] <= TOLERANCE
            {
                self.absorb(j, last, 0);
                self.halves[j] |= std::mem::replace(&mut self.halves[last], SETTLED);
                count -= 1;
            }
            order[count] = j;
            count += 1;
        }
        &order[..count]
    }

    /// Rotates two vectors, of the bases from `first` on, so that `into` has all the weight of both.
    fn absorb(&mut self, into: usize, from: usize, first: usize) {
        let weight = self.z[into].hypot(self.z[from]);
        if weight >= LEAST_WEIGHT {
            let (c, s) = (self.z[into] / weight, self.z[from] / weight);
            for (basis, rows) in &mut self.bases[first..] {
                if let Some(pair) = basis.pair([into, from]) {
                    rotate(pair.map(|column| &mut column[rows.clone()]), c, s);
                }
            }
            self.z[into] = weight;
        }
    }
}

/// Sets `x` to the vector of a root, or to the `left` one of a bidiagonal matrix. Returns its length.
fn vector(secular: &Secular, root: Root, weights: &[f64], left: bool, x: &mut [f64]) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            secular.gaps(root, x);
            x.iter_mut().zip(weights).for_each(|(x, weight)| *x = weight / *x);
            if left {
                x.iter_mut().zip(secular.d).for_each(|(x, d)| *x *= d);
                x[0] = -1.0;
            }
            dot(x, x, |x| x).sqrt()
        },
    )
}

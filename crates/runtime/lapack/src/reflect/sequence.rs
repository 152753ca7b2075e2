//! Products with a sequence of reflectors, a panel of them at a time.

use std::ops::Range;

use super::{reflect, spell_out};
use crate::columns::{Columns, matrix_bytes};
use crate::factor::triangular::Triangle;
use crate::product::Update;
use crate::{Bytes, SMALL, Scalar, Size, Workspace};

/// How many reflectors are applied together.
pub const PANEL: usize = 32;
/// The fewest reflectors, and the fewest columns to reflect, for which matrix products pay.
pub const NARROW: usize = 8;

/// Reflectors in the columns of a matrix. The implicit 1 of each is `offset` rows below the diagonal.
pub struct Reflectors<'a, T> {
    pub vectors: &'a Columns<'a, T>,
    pub tau: &'a [T],
    pub offset: usize,
}

/// The workspace for `count` reflectors to act on a matrix of the given size.
pub fn workspace<T: Scalar>(count: usize, (rows, columns): Size) -> Bytes {
    let panel = is_blocked(count, (rows, columns)).then(|| panel_sizes(count.min(PANEL), (rows, columns)));
    matrix_bytes::<T>([(rows, 1)]) + matrix_bytes::<T>(panel.into_iter().flatten())
}

fn is_blocked(count: usize, (rows, columns): Size) -> bool {
    rows > 2 * SMALL && count >= NARROW && columns >= 2 * NARROW
}

fn panel_sizes(count: usize, (rows, columns): Size) -> [Size; 3] {
    [(rows, count), (count, count), (count, columns)]
}

fn in_order(range: Range<usize>, forward: bool) -> impl Iterator<Item = usize> {
    (0..range.len()).map(move |step| if forward { range.start + step } else { range.end - 1 - step })
}

/// Cuts a range into pieces of at most `width`.
#[inline]
pub fn panels(Range { start, end }: Range<usize>, width: usize, forward: bool) -> impl Iterator<Item = Range<usize>> {
    let indices = in_order(0..(end - start).div_ceil(width), forward);
    indices.map(move |index| start + index * width..end.min(start + (index + 1) * width))
}

impl<T: Scalar> Reflectors<'_, T> {
    /// Turns a matrix of zeros into the first columns of the product.
    pub fn form(&self, q: &mut Columns<T>, mut workspace: Workspace) {
        let [v] = workspace.take([q.height]);
        q.set_diagonal(0);
        // Going backwards, the columns before a reflector are still those of the identity, which it leaves alone.
        for panel in panels(0..self.tau.len(), PANEL, false) {
            let first = panel.start + self.offset;
            if is_blocked(panel.len(), (q.rows - first, q.columns - first)) {
                self.apply_panel(panel, false, v, &mut q.split(first).1, workspace.nested());
                continue;
            }
            for j in panel.rev() {
                let row = j + self.offset;
                reflect(spell_out(self.vectors.column(j), row, v), self.tau[j], &mut q.split(row).1);
            }
        }
    }

    /// `c = Q * c` for the product `Q` of the reflectors, or its adjoint.
    pub fn apply(&self, adjoint: bool, c: &mut Columns<T>, mut workspace: Workspace) {
        let [v] = workspace.take([c.height]);
        for panel in panels(0..self.tau.len(), PANEL, adjoint) {
            self.apply_panel(panel, adjoint, v, c, workspace.nested());
        }
    }

    /// Like [`Reflectors::apply`], for some of the reflectors. `v` is room for a column.
    pub fn apply_panel(
        &self,
        panel: Range<usize>,
        adjoint: bool,
        v: &mut [T],
        c: &mut Columns<T>,
        mut workspace: Workspace,
    ) {
        let (first, count, columns) = (panel.start + self.offset, panel.len(), c.columns);
        let rows = first..c.rows;
        let tau = |j: usize| if adjoint { self.tau[j].conjugate() } else { self.tau[j] };
        if !is_blocked(count, (rows.len(), columns)) {
            for j in in_order(panel, adjoint).filter(|_| columns > 0) {
                reflect(spell_out(self.vectors.column(j), j + self.offset, v), tau(j), c);
            }
            return;
        }
        // `Q * c = c - V * w`, where `w[j] = tau[j] * (v[j]^H * c - sum of v[j]^H * v[i] * w[i])` over the reflectors
        // `i` that apply before `j`. That is a unit triangular system.
        let [mut vectors, mut overlaps, mut w] = workspace.matrices(panel_sizes(count, (rows.len(), columns)));
        for (place, j) in panel.clone().enumerate() {
            let column = &mut vectors.column_mut(place)[place..rows.len()];
            column.copy_from_slice(&self.vectors.column(j)[first + place..rows.end]);
            column[0] = T::one();
        }
        let c = c.view_mut().part(rows, 0..columns);
        for (product, right) in [(&mut overlaps, vectors.view()), (&mut w, c.view())] {
            workspace.multiply(Update::Set, product.view_mut(), vectors.view().adjoint(), right);
            for column in product.data.chunks_mut(product.height) {
                column.iter_mut().zip(panel.clone()).for_each(|(x, j)| *x *= tau(j));
            }
        }
        Triangle { entries: overlaps.view(), lower: adjoint, unit: true }.solve(w.view_mut(), &workspace);
        workspace.multiply(Update::Subtract, c, vectors.view(), w.view());
    }
}

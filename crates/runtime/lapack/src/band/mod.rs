//! Eigenvalues of a real symmetric tridiagonal matrix, and singular values of an upper bidiagonal one.
//!
//! The second problem is the first one for `B^T * B`, so they share a method: [`divide`] halves the matrix until its
//! parts are small, and [`iteration`] solves those. The largest entry of the matrix is near 1.

mod divide;
mod iteration;
mod secular;

use crate::columns::Columns;
use crate::{Bytes, Workspace};

/// The largest order that is not halved.
const LEAF: usize = 32;

/// What the two diagonals stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Symmetric,
    Bidiagonal,
}

/// A matrix of two diagonals, between the bases that make it the original one.
pub struct Band<'a> {
    pub kind: Kind,
    pub d: &'a mut [f64],
    /// The second diagonal. If it is as long as `d`, a bidiagonal matrix has one more column than rows.
    pub e: &'a mut [f64],
    /// The left and the right one. A symmetric matrix has only the first.
    pub bases: [Columns<'a, f64>; 2],
}

/// The workspace of [`Band::diagonalise`].
pub fn workspace(n: usize, vectors: bool) -> Bytes {
    if vectors && n > LEAF { divide::workspace(n) } else { Bytes::default() }
}

impl Band<'_> {
    /// Leaves the values in `d`, in LAPACK's order, and their vectors in the bases, which start as zeros.
    /// Says whether they converged.
    pub fn diagonalise(&mut self, workspace: Workspace) -> bool {
        let n = self.d.len();
        // Without vectors, the iteration takes only quadratic time.
        let converged =
            if n > LEAF && self.bases[0].columns > 0 { self.divide(0..n, 0, workspace) } else { self.iterate() };
        let sign = if self.kind == Kind::Symmetric { 1.0 } else { -1.0 };
        for j in 0..n {
            let best = (j..n).fold(j, |best, k| if sign * self.d[k] < sign * self.d[best] { k } else { best });
            self.d.swap(j, best);
            self.bases.iter_mut().for_each(|basis| basis.swap_columns(j, best));
        }
        converged
    }
}

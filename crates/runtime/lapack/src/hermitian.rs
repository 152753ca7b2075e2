//! Eigenvalues of Hermitian matrices, in double precision.

use crate::band::{self, Band, Kind};
use crate::columns::{Columns, matrix_bytes};
use crate::reflect::sequence::{self, Reflectors};
use crate::reflect::tridiagonal;
use crate::scaling::normalise;
use crate::workspace::bytes;
use crate::{Bytes, NOT_CONVERGED, Scalar, Workspace};

/// The workspace of [`syevd`].
pub fn syevd_workspace<T: Scalar>(n: usize, vectors: bool) -> Bytes {
    let width = if vectors { n } else { 0 };
    let band = matrix_bytes::<f64>([(n, width)]) + band::workspace(n, vectors);
    let steps = tridiagonal::workspace::<T::Wide>(n).max(band).max(sequence::workspace::<T::Wide>(n, (n, width)));
    matrix_bytes::<T::Wide>([(n, n), (n, width), (n, 1)]) + bytes::<f64>([n, n]) + steps
}

/// The ascending eigenvalues of the Hermitian matrix that one triangle of `a` gives. If `vectors` is
/// set, `a` is overwritten with the eigenvectors as its columns.
///
/// A matrix that is not finite, or that does not converge, gives NaN and a positive `info`.
pub fn syevd<T: Scalar>(
    a: &mut [T],
    lower: bool,
    vectors: bool,
    values: &mut [T::Part],
    mut workspace: Workspace,
) -> i32 {
    let n = values.len();
    if n == 0 {
        return 0;
    }
    let [mut matrix, mut basis, tau] =
        workspace.matrices::<T::Wide, 3>([(n, n), (n, n * usize::from(vectors)), (n, 1)]);
    let [d, e] = workspace.take([n, n - 1]);
    tridiagonal::load(&mut matrix, a, lower);
    let scale = normalise(matrix.data);
    let Some(scale) = scale.filter(|_| solve(&mut matrix, &mut tau.data[..n - 1], d, e, &mut basis, workspace)) else {
        a.fill(T::not_a_number());
        values.fill(Scalar::not_a_number());
        return NOT_CONVERGED;
    };
    values.iter_mut().zip(d).for_each(|(value, d)| *value = (*d * scale).to());
    if !lower {
        (0..basis.columns).for_each(|j| basis.column_mut(j)[..n].reverse());
    }
    basis.store(a);
    0
}

/// Leaves the eigenvalues in `d`, and says whether they converged.
fn solve<W: Scalar<Part = f64>>(
    matrix: &mut Columns<W>,
    tau: &mut [W],
    d: &mut [f64],
    e: &mut [f64],
    basis: &mut Columns<W>,
    mut workspace: Workspace,
) -> bool {
    tridiagonal::reduce(matrix, tau, workspace.nested());
    tridiagonal::read_band(matrix, d, e);
    let mut inner = workspace.nested();
    let bases = inner.matrices([(basis.rows, basis.columns), (0, 0)]);
    let mut band = Band { kind: Kind::Symmetric, d, e, bases };
    let converged = band.diagonalise(inner);
    basis.embed(&band.bases[0], 0);
    Reflectors { vectors: matrix, tau, offset: 1 }.apply(false, basis, workspace);
    converged
}

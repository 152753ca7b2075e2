//! Eigenvalues and Schur forms of general matrices, in double precision.

mod balance;
mod block;
mod eigen;
mod schur;
mod vectors;

use num_complex::Complex;

pub use self::eigen::{geev, geev_workspace};
use self::schur::Schur;
use crate::columns::matrix_bytes;
use crate::reflect::hessenberg;
use crate::reflect::sequence::{self, Reflectors};
use crate::scaling::normalise;
use crate::workspace::bytes;
use crate::{Bytes, NOT_CONVERGED, Scalar, Workspace};

/// The workspace of [`gees`].
pub fn gees_workspace<T: Scalar>(n: usize, vectors: bool) -> Bytes {
    let width = if vectors { n } else { 0 };
    let reducing = hessenberg::workspace::<T::Wide>(n).max(sequence::workspace::<T::Wide>(n, (n, width)));
    let steps = bytes::<usize>([n]).max(bytes::<T::Wide>([n]) + reducing);
    matrix_bytes::<T::Wide>([(n, n), (n, width)]) + bytes::<usize>([n]) + steps
}

/// Overwrites `a` with its Schur form `Z^H * a * Z`, calls `value` with each eigenvalue and its index, and on request
/// writes `Z`.
///
/// The form is upper triangular, but for a block of order 2 for each conjugate pair of a real matrix. Such a block has
/// equal entries on its diagonal, and the value with the positive imaginary part comes first.
/// A matrix that is not finite, or that does not converge, gives NaN and a positive `info`.
pub fn gees<T: Scalar>(
    a: &mut [T],
    n: usize,
    mut value: impl FnMut(usize, Complex<T::Part>),
    vectors: Option<&mut [T]>,
    mut workspace: Workspace,
) -> i32 {
    let [mut t, z] = workspace.matrices::<T::Wide, 2>([(n, n), (n, n * usize::from(vectors.is_some()))]);
    let ([order], vectors) = (workspace.take([n]), vectors.unwrap_or_default());
    t.load(|i, j| a[i * n + j].to());
    let scale = normalise(t.data);
    balance::permute(&mut t, order, workspace.nested());
    let mut schur = Schur { t, z, is_whole: true };
    let Some(scale) = scale.filter(|_| triangulate(&mut schur, workspace)) else {
        a.fill(T::not_a_number());
        vectors.fill(T::not_a_number());
        (0..n).for_each(|j| value(j, narrow::<T>(Scalar::not_a_number())));
        return NOT_CONVERGED;
    };
    (0..n).for_each(|j| value(j, narrow::<T>(schur.eigenvalue(j) * scale)));
    schur.t.data.iter_mut().for_each(|x| *x = x.times(scale));
    schur.t.store(a);
    for (i, &row) in order.iter().enumerate() {
        (0..schur.z.columns).for_each(|j| vectors[row * n + j] = schur.z[(i, j)].to());
    }
    0
}

/// Brings `t` to its Schur form, turns `z` from zeros into the basis of that, and says whether it converged.
fn triangulate<W: Scalar<Part = f64>>(schur: &mut Schur<W>, mut workspace: Workspace) -> bool {
    let Schur { t, z, .. } = schur;
    let [tau] = workspace.take([t.rows.saturating_sub(1)]);
    hessenberg::reduce(t, tau, workspace.nested());
    if z.columns > 0 {
        Reflectors { vectors: t, tau, offset: 1 }.form(z, workspace);
    }
    (0..tau.len()).for_each(|j| t.column_mut(j)[j + 2..].fill(W::zero()));
    schur.iterate()
}

fn narrow<T: Scalar>(z: Complex<f64>) -> Complex<T::Part> {
    Complex::new(z.re.to(), z.im.to())
}

//! Eigenvalues, with their left and right vectors.

use num_complex::Complex;
use num_traits::Float;

use super::schur::Schur;
use super::{balance, gees_workspace, narrow, triangulate, vectors};
use crate::scaling::normalise;
use crate::vector::{dot, subtract_multiple};
use crate::workspace::bytes;
use crate::{Bytes, NOT_CONVERGED, NOT_FINITE, Scalar, Workspace};

type Z = Complex<f64>;

/// The largest residual that balancing may cause, in units of `n * epsilon` and the norm of the matrix.
const MOST_RESIDUAL: f64 = 4.0;
/// Scales that differ by no more than this cannot cause that much.
const HARMLESS_SCALE: f64 = 4.0;

/// The workspace of [`geev`].
pub fn geev_workspace<T: Scalar>(n: usize, vectors: bool) -> Bytes {
    let finding = if vectors { bytes::<Z>([n; 3]) + vectors::workspace::<T::Wide>(n) } else { Bytes::default() };
    gees_workspace::<T>(n, vectors) + bytes::<f64>([n]) + finding
}

/// Calls `value` with the index of each eigenvalue of `a` and that value, and on request writes the
/// left and right eigenvectors as columns, each of norm 1 with its largest entry real.
///
/// A real matrix gives a conjugate pair together, with the positive imaginary part first.
/// A matrix that is not finite, or that does not converge, gives NaN and an `info` that is not 0.
pub fn geev<T: Scalar>(
    a: &[T],
    n: usize,
    mut value: impl FnMut(usize, Complex<T::Part>),
    mut vectors: [Option<&mut [Complex<T::Part>]>; 2],
    mut workspace: Workspace,
) -> i32 {
    // Scaling makes small eigenvalues accurate, but undoing it can magnify the errors of vectors without bound.
    let mut attempt = |may_scale| solve(a, n, may_scale, &mut value, &mut vectors, workspace.nested());
    let Err(info) = attempt(true).and_then(|is_accurate| if is_accurate { Ok(true) } else { attempt(false) }) else {
        return 0;
    };
    let nan = narrow::<T>(Scalar::not_a_number());
    (0..n).for_each(|j| value(j, nan));
    vectors.into_iter().flatten().for_each(|vectors| vectors.fill(nan));
    info
}

/// Says whether the vectors have small residuals, or gives the `info` of a failure.
fn solve<T: Scalar>(
    a: &[T],
    n: usize,
    may_scale: bool,
    value: &mut dyn FnMut(usize, Complex<T::Part>),
    [left, right]: &mut [Option<&mut [Complex<T::Part>]>; 2],
    mut workspace: Workspace,
) -> Result<bool, i32> {
    let wanted = left.is_some() || right.is_some();
    let [mut t, z] = workspace.matrices::<T::Wide, 2>([(n, n), (n, n * usize::from(wanted))]);
    let ([order], [scales]) = (workspace.take([n]), workspace.take([n]));
    t.load(|i, j| a[i * n + j].to());
    let scale = normalise(t.data).ok_or(NOT_FINITE)?;
    let norm = (0..n).map(|j| t.column(j).iter().map(|x| x.size()).sum()).fold(0.0, f64::max);
    let unsolved = balance::permute(&mut t, order, workspace.nested());
    balance::scale(&mut t, if may_scale { unsolved } else { 0..0 }, scales);
    let rescale = normalise(t.data).ok_or(NOT_CONVERGED)?;
    let mut schur = Schur { t, z, is_whole: wanted };
    if !triangulate(&mut schur, workspace.nested()) {
        return Err(NOT_CONVERGED);
    }
    (0..n).for_each(|j| value(j, narrow::<T>(schur.eigenvalue(j) * rescale * scale)));

    let is_scaled = scales.iter().any(|scale| scale.max(scale.recip()).powi(2) > HARMLESS_SCALE);
    let (most, mut is_accurate) = (MOST_RESIDUAL * n as f64 * T::Part::epsilon().to::<f64>() * norm, true);
    for (output, is_left) in [(right, false), (left, true)] {
        let Some(output) = output else { continue };
        if is_left {
            schur.take_adjoint();
            scales.iter_mut().for_each(|scale| *scale = scale.recip());
        }
        let mut workspace = workspace.nested();
        let [x, row, residual] = workspace.take::<Z, 3>([n; 3]);
        schur.eigenvectors(scales, workspace, &mut |j, found| {
            let column = if is_left { n - 1 - j } else { j };
            order.iter().zip(found).for_each(|(&i, &entry)| x[i] = entry);
            x.iter().enumerate().for_each(|(i, &entry)| output[i * n + column] = narrow::<T>(entry));
            if !(is_scaled && is_accurate) {
                return;
            }
            residual.fill(Z::ZERO);
            subtract_multiple(residual, -schur.eigenvalue(j) * rescale, x);
            for (i, entries) in a.chunks(n).enumerate() {
                row.iter_mut().zip(entries).for_each(|(to, entry)| *to = entry.widen().conj() * scale.recip());
                if is_left { subtract_multiple(residual, x[i], row) } else { residual[i] -= dot(row, x, Z::conjugate) }
            }
            let size = |x: &[Z]| x.iter().map(|x| x.size()).sum::<f64>();
            is_accurate = size(residual) <= most * size(x);
        });
    }
    Ok(is_accurate)
}

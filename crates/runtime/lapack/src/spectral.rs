//! Eigenvalues and singular values, computed in double precision and normalised as LAPACK does.
//!
//! A matrix that is not finite, or that does not converge, gives NaN and a non-zero `info`.

use faer::{MatMut, MatRef};
use num_complex::Complex;
use num_traits::Zero;

use crate::faer_calls::{Spectral, Vectors};
use crate::scratch::with_buffers;
use crate::{Scalar, Size, iteration};

/// LAPACK's `info` for a bad fourth argument, which is the matrix.
const NOT_FINITE: i32 = -4;
const NOT_CONVERGED: i32 = 1;
/// The largest order at which plain iterations beat faer.
pub(crate) const ITERATED: usize = 128;

/// A way to find the eigenvalues and eigenvectors of a Hermitian matrix, which says whether it converged.
type HermitianMethod<T> = fn(MatRef<T>, &mut [T], Vectors<T>) -> bool;
/// A way to find singular values and the left and right vectors, which says whether it converged.
type SingularMethod<T> = fn(MatRef<T>, &mut [T], Vectors<T>, Vectors<T>) -> bool;

/// The ascending eigenvalues of the Hermitian matrix that one triangle of `a` gives. If `vectors` is
/// set, `a` is overwritten with the eigenvectors as its columns.
pub fn syevd<T: Scalar>(a: &mut [T], lower: bool, vectors: bool, values: &mut [T::Part]) -> i32 {
    let n = values.len();
    if n == 0 {
        return 0;
    }
    let info = solve_with([n * n, n * n, n], |[matrix, v, w]: [&mut [T::Wide]; 3]| {
        let scale = load(matrix, (n, n), |i, j| match i.cmp(&j) {
            std::cmp::Ordering::Less => Complex::ZERO,
            std::cmp::Ordering::Equal => a[i * n + i].widen().re.into(),
            _ if lower => a[i * n + j].widen(),
            _ => a[j * n + i].widen().conj(),
        })?;
        let mut run = |method: HermitianMethod<T::Wide>| method(view(matrix, n), w, vectors.then(|| view_mut(v, n)));
        converged(n <= ITERATED && run(iteration::hermitian) || run(Spectral::hermitian))?;
        values.iter_mut().zip(w).for_each(|(value, w)| *value = Scalar::narrow(w.widen() * scale));
        for (j, vector) in v.chunks(n).enumerate().filter(|_| vectors) {
            // LAPACK's reduction leaves the row at which it starts real.
            let phase = if T::COMPLEX { to_real(vector[if lower { 0 } else { n - 1 }].widen()) } else { Complex::ONE };
            (0..n).for_each(|i| a[i * n + j] = T::narrow(vector[i].widen() * phase));
        }
        Ok(())
    });
    if info != 0 {
        a.fill(T::not_a_number());
        values.fill(Scalar::not_a_number());
    }
    info.abs().min(NOT_CONVERGED)
}

/// The descending singular values of `a`, and on request the `U` and `V^H` of `a = U * S * V^H`.
/// Their lengths choose between the thin and the full decomposition.
pub fn gesdd<T: Scalar>(a: &[T], size: Size, values: &mut [T::Part], vectors: Option<(&mut [T], &mut [T])>) -> i32 {
    let ((rows, columns), wanted) = (size, vectors.is_some());
    let (u, adjoint) = vectors.unwrap_or_default();
    if a.is_empty() {
        for (basis, n) in [(u, rows), (adjoint, columns)] {
            basis.iter_mut().enumerate().for_each(|(i, x)| *x = if i % (n + 1) == 0 { T::one() } else { T::zero() });
        }
        return 0;
    }
    let lengths = [a.len(), values.len(), u.len(), adjoint.len()];
    let info = solve_with(lengths, |[matrix, s, left, right]: [&mut [T::Wide]; 4]| {
        let scale = load(matrix, size, |i, j| a[i * columns + j].widen())?;
        let mut run = |method: SingularMethod<T::Wide>| {
            method(
                view(matrix, rows),
                s,
                wanted.then(|| view_mut(left, rows)),
                wanted.then(|| view_mut(right, columns)),
            )
        };
        let is_small = a.len().max(u.len()).max(adjoint.len()) <= ITERATED * ITERATED;
        converged(is_small && run(iteration::singular) || run(Spectral::singular))?;
        values.iter_mut().zip(s).for_each(|(value, s)| *value = Scalar::narrow(s.widen() * scale));
        let width = u.len() / rows;
        for (j, vector) in left.chunks(rows).enumerate() {
            (0..rows).for_each(|i| u[i * width + j] = T::narrow(vector[i].widen()));
        }
        adjoint.iter_mut().zip(right).for_each(|(x, v)| *x = T::narrow(v.widen().conj()));
        Ok(())
    });
    if info != 0 {
        u.fill(T::not_a_number());
        adjoint.fill(T::not_a_number());
        values.fill(Scalar::not_a_number());
    }
    info
}

/// Calls `value` with the index of each eigenvalue of `a` and that value, and on request writes the
/// left and right eigenvectors as columns, each of norm 1 with its largest entry real.
///
/// A real matrix gives a conjugate pair together, with the positive imaginary part first.
pub fn geev<T: Scalar>(
    a: &[T],
    n: usize,
    mut value: impl FnMut(usize, Complex<T::Part>),
    mut vectors: [Option<&mut [Complex<T::Part>]>; 2],
) -> i32 {
    if n == 0 {
        return 0;
    }
    let narrow = |z: Complex<f64>| Complex::new(Scalar::narrow(z.re.into()), Scalar::narrow(z.im.into()));
    let lengths = [n * n, 2 * n, n * n, n * n, n];
    let info = solve_with(lengths, |[matrix, w, left, right, scales]: [&mut [T::Wide]; 5]| {
        let scale = load(matrix, (n, n), |i, j| a[i * n + j].widen())?;
        balance(matrix, scales);
        let left_view = vectors[0].is_some().then(|| view_mut(left, n));
        let right_view = vectors[1].is_some().then(|| view_mut(right, n));
        converged(Spectral::general(view(matrix, n), w, left_view, right_view))?;
        let mut j = 0;
        while j < n {
            let im = if T::COMPLEX { 0.0 } else { w[n + j].widen().re };
            let (paired, eigenvalue) = (im != 0.0, w[j].widen() + Complex::new(0.0, im.abs()));
            value(j, narrow(eigenvalue * scale));
            if paired {
                value(j + 1, narrow(eigenvalue.conj() * scale));
            }
            for (output, (found, is_left)) in vectors.iter_mut().zip([(&*left, true), (&*right, false)]) {
                let Some(output) = output else { continue };
                with_buffers([n], |[x]: [&mut [Complex<f64>]; 1]| {
                    for (i, x) in x.iter_mut().enumerate() {
                        let second = if paired { found[(j + 1) * n + i].widen().re * im.signum() } else { 0.0 };
                        *x = found[j * n + i].widen() + Complex::new(0.0, second);
                    }
                    // faer's back substitution overflows on a long Jordan block.
                    if !x.iter().all(|x| x.size() < 1e200) {
                        null_vector(&|i, j| matrix[j * n + i].widen(), eigenvalue, is_left, x);
                    }
                    let power = if is_left { -1 } else { 1 };
                    x.iter_mut().zip(&*scales).for_each(|(x, scale)| *x *= scale.widen().re.powi(power));
                    normalise(x, paired || T::COMPLEX);
                    for (i, &x) in x.iter().enumerate() {
                        output[i * n + j] = narrow(x);
                        if paired {
                            output[i * n + j + 1] = narrow(x.conj());
                        }
                    }
                });
            }
            j += 1 + usize::from(paired);
        }
        Ok(())
    });
    if info != 0 {
        let nan = narrow(Scalar::not_a_number());
        (0..n).for_each(|j| value(j, nan));
        vectors.into_iter().flatten().for_each(|vectors| vectors.fill(nan));
    }
    info
}

/// The left or right eigenvector of `a` for a known eigenvalue, as the last singular vector of `a - value * I`.
#[cold]
fn null_vector(a: &dyn Fn(usize, usize) -> Complex<f64>, value: Complex<f64>, is_left: bool, x: &mut [Complex<f64>]) {
    let n = x.len();
    with_buffers([n * n; 3], |[shifted, u, adjoint]| {
        shifted.iter_mut().enumerate().for_each(|(at, entry)| *entry = a(at / n, at % n));
        shifted.iter_mut().step_by(n + 1).for_each(|entry| *entry -= value);
        with_buffers([n], |[values]| gesdd(shifted, (n, n), values, Some((u, adjoint))));
        for (i, x) in x.iter_mut().enumerate() {
            *x = if is_left { u[i * n + n - 1] } else { adjoint[(n - 1) * n + i].conj() };
        }
    });
}

/// Scales a vector to norm 1. If it `may_turn`, its largest entry becomes real.
fn normalise(x: &mut [Complex<f64>], may_turn: bool) {
    let largest = x.iter().fold(0.0, |largest: f64, x| largest.max(x.size()));
    x.iter_mut().for_each(|x| *x *= power_of_two(largest).recip());
    let peak = (0..x.len()).fold(0, |peak, i| if x[i].norm_sqr() > x[peak].norm_sqr() { i } else { peak });
    let phase = if may_turn { to_real(x[peak]) } else { Complex::ONE };
    let norm = x.iter().map(Complex::norm_sqr).sum::<f64>().sqrt();
    x.iter_mut().for_each(|x| *x = *x * phase / norm);
    x[peak].im = 0.0;
}

/// Replaces `a` with `D^-1 * a * D`, for the powers of two `D` that bring the norm of each row close to
/// that of its column. The small eigenvalues of a badly scaled matrix drown in rounding otherwise.
fn balance<W: Scalar<Part = f64>>(a: &mut [W], scales: &mut [W]) {
    const SWEEPS: usize = 32;
    let n = scales.len();
    scales.fill(W::one());
    for _ in 0..SWEEPS {
        let mut changed = false;
        for j in 0..n {
            let (column, row) = (0..n).fold((0.0, 0.0), |(c, r), i| (c + a[j * n + i].size(), r + a[i * n + j].size()));
            let factor = power_of_two((2.0 * row / column).sqrt());
            let total = scales[j].times(factor);
            if column * factor + row / factor < 0.95 * (column + row) && (1e-100..1e100).contains(&total.size()) {
                for i in (0..n).filter(|&i| i != j) {
                    (a[j * n + i], a[i * n + j]) = (a[j * n + i].times(factor), a[i * n + j].times(factor.recip()));
                }
                (scales[j], changed) = (total, true);
            }
        }
        if !changed {
            break;
        }
    }
}

/// Fills a column-major matrix, scaled exactly so that its largest entry is near 1, and returns the
/// factor that undoes this.
fn load<W: Scalar<Part = f64>>(
    matrix: &mut [W],
    (rows, columns): Size,
    entry: impl Fn(usize, usize) -> Complex<f64>,
) -> Result<f64, i32> {
    let mut largest: f64 = 0.0;
    for j in 0..columns {
        for i in 0..rows {
            let x = Some(entry(i, j)).filter(|x| x.is_finite()).ok_or(NOT_FINITE)?;
            largest = largest.max(x.re.abs()).max(x.im.abs());
            matrix[j * rows + i] = W::narrow(x);
        }
    }
    let scale = power_of_two(largest);
    matrix.iter_mut().for_each(|x| *x = x.times(scale.recip()));
    Ok(scale)
}

/// Rounds a magnitude down to a normal power of two.
fn power_of_two(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE)
}

/// The number of modulus 1 that turns `z` onto the positive real axis.
fn to_real(z: Complex<f64>) -> Complex<f64> {
    if z.is_zero() { Complex::ONE } else { z.conj() / z.norm() }
}

fn converged(converged: bool) -> Result<(), i32> {
    if converged { Ok(()) } else { Err(NOT_CONVERGED) }
}

fn view<W>(data: &[W], rows: usize) -> MatRef<'_, W> {
    MatRef::from_column_major_slice(data, rows, data.len() / rows)
}

fn view_mut<W>(data: &mut [W], rows: usize) -> MatMut<'_, W> {
    let columns = data.len() / rows;
    MatMut::from_column_major_slice_mut(data, rows, columns)
}

/// Runs `solve` on zeroed buffers, and returns its `info`.
fn solve_with<W: Scalar, const N: usize>(
    lengths: [usize; N],
    solve: impl FnOnce([&mut [W]; N]) -> Result<(), i32>,
) -> i32 {
    with_buffers(lengths, solve).err().unwrap_or(0)
}

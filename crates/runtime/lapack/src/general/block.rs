//! Matrices of order 2, as `[a, b, c, d]` by rows.

use num_complex::Complex;

use crate::Scalar;

type Z = Complex<f64>;

/// The eigenvalue that is nearer to `d`, and how far the other one is from `d`. Neither loses digits to cancellation.
pub fn eigenvalues([a, b, c, d]: [Z; 4]) -> (Z, Z) {
    let half = (a - d) / 2.0;
    let scale = half.size().max(b.size().sqrt() * c.size().sqrt());
    if scale < f64::MIN_POSITIVE {
        return (d, Z::ZERO);
    }
    let (unit, product) = (half / scale, (b / scale) * (c / scale));
    let root = square_root(unit * unit + product);
    let far = if (unit.conj() * root).re < 0.0 { unit - root } else { unit + root };
    (d - product / far * scale, far * scale)
}

/// The principal square root of a number whose modulus is at most a few. That of a real number is on an axis.
fn square_root(z: Z) -> Z {
    let larger = ((if z.im == 0.0 { z.re.abs() } else { z.norm() } + z.re.abs()) / 2.0).sqrt();
    let smaller = if larger == 0.0 { 0.0 } else { z.im.abs() / (2.0 * larger) };
    if z.re >= 0.0 { Z::new(larger, smaller.copysign(z.im)) } else { Z::new(smaller, larger.copysign(z.im)) }
}

/// Solves a system by complete pivoting. A pivot that is smaller than `least` is replaced with that.
pub fn solve(matrix: [Z; 4], right: [Z; 2], least: f64) -> [Z; 2] {
    let best = (0..4).fold(0, |best, at| if matrix[at].size() > matrix[best].size() { at } else { best });
    let (row, column) = (best / 2, best % 2);
    let (pivot, beside, below, corner) =
        (at_least(matrix[best], least), matrix[best ^ 1], matrix[best ^ 2], matrix[best ^ 3]);
    let factor = below.over(pivot);
    let mut x = [Z::ZERO; 2];
    x[1 - column] = (right[1 - row] - factor * right[row]).over(at_least(corner - factor * beside, least));
    x[column] = right[row].over(pivot) - beside.over(pivot) * x[1 - column];
    x
}

/// A divisor, or `least` if it is smaller.
pub fn at_least(divisor: Z, least: f64) -> Z {
    if divisor.size() < least { least.into() } else { divisor }
}

//! QR factors by Householder reflectors, which have LAPACK's scale and phase.

use hlolift_math::Lanes;
use itertools::{Itertools, izip};

use super::{Matrix, scale, transposed_if};

/// `R` with the reflectors below it, and their factors.
pub fn factor<V: Lanes>(a: &Matrix<V>) -> Vec<Vec<V>> {
    let (mut columns, mut taus) = (transposed_if(true, a), Vec::new());
    for j in 0..a.len().min(columns.len()) {
        let (own, later) = columns[j..].split_first_mut().expect("the column is there");
        let tau = reflector(&mut own[j..]);
        later.iter_mut().for_each(|column| reflect(&own[j + 1..], tau, &mut column[j..]));
        taus.push(tau);
    }
    vec![transposed_if(true, &columns).concat(), taus]
}

/// The first columns of the product of some reflectors.
pub fn basis<V: Lanes>(a: &Matrix<V>, taus: &[V]) -> Matrix<V> {
    let reflectors = transposed_if(true, a);
    let column = |j: usize| {
        let mut column = (0..a.len()).map(|i| taus[0].constant((i == j).into())).collect_vec();
        for (i, &tau) in taus.iter().enumerate().take(j + 1).rev() {
            reflect(&reflectors[i][i + 1..], tau, &mut column[i..]);
        }
        column
    };
    transposed_if(true, &(0..reflectors.len()).map(column).collect())
}

/// Turns `x` into what a reflector makes of its first entry, followed by the reflector's vector, and gives its factor.
fn reflector<V: Lanes>(x: &mut [V]) -> V {
    let zero = x[0].constant(0.0);
    let Some(is_done) = x[1..].iter().map(|it| it.equal(zero)).reduce(|a, b| a & b) else { return zero };
    let scale = scale(x.iter().copied());
    let scaled = x.iter().map(|&it| it * (zero.constant(1.0) / scale)).collect_vec();
    let square = scaled.iter().fold(zero, |sum, &it| it.mul_add(it, sum));
    let (alpha, beta) = (scaled[0], -(square.sqrt() | (scaled[0] & zero.constant(-0.0))));
    let inverse = zero.constant(1.0) / (alpha - beta);
    for (number, (x, &scaled)) in izip!(x, &scaled).enumerate() {
        *x = V::select(is_done, *x, if number == 0 { beta * scale } else { scaled * inverse });
    }
    V::select(is_done, zero, (beta - alpha) / beta)
}

/// Applies the reflector whose vector is 1 and then `rest`.
fn reflect<V: Lanes>(rest: &[V], tau: V, x: &mut [V]) {
    let weight = -tau * izip!(rest, &x[1..]).fold(x[0], |sum, (v, &x)| v.mul_add(x, sum));
    x[0] = x[0] + weight;
    izip!(rest, &mut x[1..]).for_each(|(v, x)| *x = v.mul_add(weight, *x));
}

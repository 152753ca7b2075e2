//! Cholesky and LU factors, and triangular solves.

use hlolift_ir::{Transposition, TriangularSolve};
use itertools::{Itertools, iproduct};

use super::{Matrix, transposed_if};
use crate::build::Builder;
use crate::{Binary, Kind, Unary, Value};

/// `x - a * b`.
fn eliminate(code: &mut Builder, x: Value, a: Value, b: Value) -> Value {
    let product = code.multiply(a, b);
    let negated = code.unary(Unary::Negate, product);
    code.fused_add(negated, x)
}

/// `info`, or else the place from 1 of this step, if it is the first to fail.
fn first_failure(code: &mut Builder, info: Value, fails: Value, step: usize) -> Value {
    let [none, place] = [0, step as i64 + 1].map(|it| code.constant(Kind::I32, it));
    let (own, is_first) = (code.select(fails, place, none), code.equal(info, none));
    code.select(is_first, own, info)
}

/// Finds each column from those before it. The columns after a bad pivot stay as they were.
pub fn cholesky(code: &mut Builder, original: &Matrix, lower: bool, is_masked: bool) -> Vec<Vec<Value>> {
    let (mut a, n) = (transposed_if(!lower, original), original.len());
    let [zero, one, nan] = [0.0, 1.0, f64::NAN].map(|it| code.float(code.kind(a[0][0]), it));
    let (mut factor, mut is_good, mut info) = (a.clone(), code.boolean(true), code.constant(Kind::I32, 0));
    for j in 0..n {
        let column = (j..n)
            .map(|i| (0..j).fold(a[i][j], |rest, k| eliminate(code, rest, factor[i][k], factor[j][k])))
            .collect_vec();
        let (is_positive, root) = (code.less(zero, column[0]), code.unary(Unary::Sqrt, column[0]));
        let (inverse, fails) = (code.binary(Binary::Divide, one, root), code.unary(Unary::Not, is_positive));
        for (i, &rest) in (j..n).zip(&column) {
            factor[i][j] = if i == j { root } else { code.multiply(rest, inverse) };
            let reached = code.select(is_positive, factor[i][j], rest);
            a[i][j] = code.select(is_good, reached, a[i][j]);
        }
        (is_good, info) = (code.and(is_good, is_positive), first_failure(code, info, fails, j));
    }
    for (i, j) in iproduct!(0..n, 0..n).filter(|_| is_masked) {
        a[i][j] = code.select(is_good, if j <= i { factor[i][j] } else { zero }, nan);
    }
    vec![transposed_if(!lower, &a).concat(), vec![info]]
}

/// Gaussian elimination with partial pivoting, which gives the factors, the pivots and `info`.
pub fn lu(code: &mut Builder, mut a: Matrix) -> Vec<Vec<Value>> {
    let (n, zero) = (a.len(), code.float(code.kind(a[0][0]), 0.0));
    let (mut pivots, mut info) = (Vec::new(), code.constant(Kind::I32, 0));
    for j in 0..n {
        let numbers = (1..=n as i64).map(|number| code.constant(Kind::I32, number)).collect_vec();
        let (mut best, mut largest) = (numbers[j], code.unary(Unary::Abs, a[j][j]));
        for i in j + 1..n {
            let size = code.unary(Unary::Abs, a[i][j]);
            let is_larger = code.less(largest, size);
            (best, largest) = (code.select(is_larger, numbers[i], best), code.select(is_larger, size, largest));
        }
        let row = a[j].clone();
        for (i, k) in iproduct!(j + 1..n, 0..n) {
            let is_best = code.equal(best, numbers[i]);
            (a[j][k], a[i][k]) = (code.select(is_best, a[i][k], a[j][k]), code.select(is_best, row[k], a[i][k]));
        }
        let is_singular = code.equal(a[j][j], zero);
        for i in j + 1..n {
            let factor = code.binary(Binary::Divide, a[i][j], a[j][j]);
            let [pivot_row, row] = a.get_disjoint_mut([j, i]).expect("the row is below the pivot");
            for (k, element) in row.iter_mut().enumerate().skip(j) {
                let reduced = if k == j { factor } else { eliminate(code, *element, factor, pivot_row[k]) };
                *element = code.select(is_singular, *element, reduced);
            }
        }
        pivots.push(best);
        info = first_failure(code, info, is_singular, j);
    }
    vec![a.concat(), pivots, vec![info]]
}

/// Substitution. A solve from the right is that of the transposes from the left.
pub fn solve(code: &mut Builder, a: &Matrix, b: &Matrix, how: TriangularSolve) -> Matrix {
    let is_flipped = (how.transpose_a != Transposition::NoTranspose) == how.left_side;
    let (a, mut x, n) = (transposed_if(is_flipped, a), transposed_if(!how.left_side, b), a.len());
    let order = (0..n).map(|step| if how.lower != is_flipped { step } else { n - 1 - step }).collect_vec();
    for ((step, &i), column) in iproduct!(order.iter().enumerate(), 0..x[0].len()) {
        let rest = order[..step].iter().fold(x[i][column], |rest, &k| eliminate(code, rest, a[i][k], x[k][column]));
        x[i][column] = if how.unit_diagonal { rest } else { code.binary(Binary::Divide, rest, a[i][i]) };
    }
    transposed_if(!how.left_side, &x)
}

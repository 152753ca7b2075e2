//! Decompositions of any matrix, degenerate ones too.
//!
//! Their vectors have any phase, and are anything at all where a value repeats. So a step gives only what does not
//! depend on that choice: the factors multiplied together again, and how orthogonal they are.

use std::sync::Arc;

use hlolift_ir::BinaryOp::{Complex, Multiply, Subtract};
use hlolift_ir::ElementType::*;
use hlolift_ir::UnaryOp::{Imag, Negate, Real};
use hlolift_ir::{Axes, DotDimensions, InstructionId as Id, Lapack, Op, SliceAxis};

use super::library::lapack;
use super::scope::Scope;

pub fn decomposition(s: &mut Scope) -> Option<Id> {
    let (plan, coin) = (s.plan, || s.plan.chance(50));
    let element = plan.pick(&[F32, F32, F64, F64, C64, C128]);
    let order = || plan.size_beside(plan.capacity.isqrt()).min(40);
    let (n, m, lower, vectors) = (order(), order(), coin(), plan.chance(80));
    let (batch, full) = (plan.sizes_beside(n.max(m).pow(2), plan.pick(&[0, 0, 1, 2])), coin());
    let mut matrix = |sizes: [usize; 2]| s.fresh(element, &[&batch[..], &sizes].concat(), plan.flavor());
    let results = match plan.within(0..=3) {
        0 => matrix([n, n]).and_then(|a| hermitian(s, a, lower, vectors))?,
        1 => matrix([n, m]).and_then(|a| singular(s, a, vectors, full))?,
        2 => matrix([n, n]).and_then(|a| general(s, a, lower))?,
        _ => matrix([n.max(m), n.min(m)]).and_then(|a| orthogonal(s, a))?,
    };
    s.add(Op::Tuple, &results)
}

fn call(s: &mut Scope, names: [&str; 2], routine: Lapack, operands: &[Id]) -> Option<Vec<Id>> {
    lapack(s, names, routine, operands).map(|results| s.unpack(results))
}

fn hermitian(s: &mut Scope, a: Id, lower: bool, vectors: bool) -> Option<Vec<Id>> {
    let [v, values, info] = call(s, ["syevd", "heevd"], Lapack::Syevd { lower, vectors }, &[a])?[..] else {
        return None;
    };
    if !vectors {
        return Some(vec![values, info]);
    }
    let (scaled, inverse) = (times_diagonal(s, v, values)?, adjoint(s, v)?);
    Some(vec![values, info, product(s, scaled, inverse)?, gram(s, v)?])
}

fn singular(s: &mut Scope, a: Id, vectors: bool, full: bool) -> Option<Vec<Id>> {
    let [_, values, u, vt, info] = call(s, ["gesdd"; 2], Lapack::Gesdd { vectors, full }, &[a])?[..] else {
        return None;
    };
    if !vectors {
        return Some(vec![values, info]);
    }
    let (v, count) = (adjoint(s, vt)?, *s.sizes(values).last()?);
    let (left, right) = (first_columns(s, u, count)?, first_columns(s, v, count)?);
    let (scaled, right) = (times_diagonal(s, left, values)?, adjoint(s, right)?);
    Some(vec![values, info, product(s, scaled, right)?, gram(s, u)?, gram(s, v)?])
}

/// General eigenvalues come in any order too. What is left of `a v = v w` shows that they belong to their vectors.
fn general(s: &mut Scope, a: Id, left: bool) -> Option<Vec<Id>> {
    let (values, u, v, info) = match call(s, ["geev"; 2], Lapack::Geev { left, right: !left }, &[a])?[..] {
        [re, im, u, v, info] => (s.binary(Complex, re, im)?, u, v, info),
        [values, u, v, info] => (values, u, v, info),
        _ => return None,
    };
    let a = s.convert(a, s.element(values))?;
    let (a, values, v) = if left { (adjoint(s, a)?, conjugate(s, values)?, u) } else { (a, values, v) };
    let (image, scaled) = (product(s, a, v)?, times_diagonal(s, v, values)?);
    let residual = s.binary(Subtract, image, scaled)?;
    s.residuals.push(residual);
    Some(vec![info])
}

/// The columns of `q` are orthonormal, and span those of `a`.
fn orthogonal(s: &mut Scope, a: Id) -> Option<Vec<Id>> {
    let reflectors = call(s, ["geqrf"; 2], Lapack::Geqrf, &[a])?;
    let q = lapack(s, ["orgqr", "ungqr"], Lapack::Orgqr, &reflectors)?;
    let r = adjoint(s, q).and_then(|inverse| product(s, inverse, a))?;
    Some(vec![product(s, q, r)?, gram(s, q)?])
}

fn product(s: &mut Scope, a: Id, b: Id) -> Option<Id> {
    let rank = s.sizes(a).len();
    let (batch, [columns, rows]): (Axes, _) = ((0..rank - 2).collect(), [1, 2].map(|back| [rank - back][..].into()));
    let dimensions =
        DotDimensions { lhs_batch: batch.clone(), lhs_contracting: columns, rhs_batch: batch, rhs_contracting: rows };
    s.add(Op::Dot(Arc::new(dimensions)), &[a, b])
}

fn gram(s: &mut Scope, a: Id) -> Option<Id> {
    adjoint(s, a).and_then(|adjoint| product(s, adjoint, a))
}

fn adjoint(s: &mut Scope, a: Id) -> Option<Id> {
    let rank = s.sizes(a).len();
    let permutation = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
    s.add(Op::Transpose { permutation }, &[a]).and_then(|transposed| conjugate(s, transposed))
}

fn conjugate(s: &mut Scope, z: Id) -> Option<Id> {
    if !s.element(z).is_complex() {
        return Some(z);
    }
    let (re, im) = (s.add(Op::Unary(Real), &[z])?, s.add(Op::Unary(Imag), &[z])?);
    s.add(Op::Unary(Negate), &[im]).and_then(|im| s.binary(Complex, re, im))
}

fn times_diagonal(s: &mut Scope, a: Id, diagonal: Id) -> Option<Id> {
    let (sizes, diagonal) = (s.sizes(a), s.convert(diagonal, s.element(a))?);
    let dimensions = (0..sizes.len() - 2).chain([sizes.len() - 1]).collect();
    s.broadcast(diagonal, dimensions, &sizes).and_then(|rows| s.binary(Multiply, a, rows))
}

fn first_columns(s: &mut Scope, a: Id, count: usize) -> Option<Id> {
    let mut limits = s.sizes(a);
    *limits.last_mut()? = count;
    s.add(Op::Slice(limits.iter().map(|&limit| SliceAxis { start: 0, limit, stride: 1 }).collect()), &[a])
}

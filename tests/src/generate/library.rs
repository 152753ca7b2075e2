//! Steps that stand for a whole algorithm, and those that do nothing.

use std::sync::Arc;

use hlolift_ir::BinaryOp::{Add, Multiply};
use hlolift_ir::ElementType::{self, *};
use hlolift_ir::{
    ArrayShape, Axes, BatchNormKind, Collective, CustomCall, Direction, Epsilon, FftKind, InstructionId as Id, Lapack,
    Op, RngAlgorithm, Shape, Target, Transposition, TriangularSolve, UnaryOp,
};
use strum::VariantArray;

use super::reduction::Reducer;
use super::scope::Scope;
use crate::data::Flavor;

pub fn fft(s: &mut Scope) -> Option<Id> {
    let (plan, (x, _)) = (s.plan, s.pick_axis()?);
    let (kind, sizes) = (plan.pick(FftKind::VARIANTS), s.sizes(x));
    let mut length = Axes::from_slice(&sizes[sizes.len() - plan.within(1..=sizes.len().min(3))..]);
    if length.iter().any(|&size| size > 130) {
        return None;
    }
    if kind == FftKind::Irfft {
        *length.last_mut()? = (2 * length.last()?).checked_sub(plan.within(1..=2))?;
    }
    let element = if s.element(x).real() == F64 { C128 } else { C64 };
    let x = s.convert(x, if kind == FftKind::Rfft { element.real() } else { element })?;
    s.add(Op::Fft { kind, length }, &[x])
}

/// Matrices with a heavy diagonal, on which no routine has a close decision to make.
fn dominant(s: &mut Scope, element: ElementType, sizes: &[usize]) -> Option<Id> {
    let rank = sizes.len();
    let (rows, columns) = (s.iota(S32, sizes, rank - 2)?, s.iota(S32, sizes, rank - 1)?);
    let diagonal = s.compare(Direction::Eq, rows, columns).and_then(|mask| s.convert(mask, element))?;
    let diagonal = s.with_number(Multiply, diagonal, 12 * sizes[rank - 1].max(sizes[rank - 2]) as i64)?;
    let rest = s.fresh(element, sizes, s.plan.flavor())?;
    s.binary(Add, diagonal, rest)
}

pub fn lapack(s: &mut Scope, names: [&str; 2], routine: Lapack, operands: &[Id]) -> Option<Id> {
    let element = s.element(operands[0]);
    let letter = ["s", "d", "c", "z"][[F32, F64, C64, C128].iter().position(|&it| it == element)?];
    let name = format!("lapack_{letter}{}_ffi", names[usize::from(element.is_complex())]);
    let op = Op::CustomCall(Arc::new(CustomCall::new(name.into(), Target::Lapack(routine), "".into(), false)));
    s.add(op, operands)
}

pub fn linear_algebra(s: &mut Scope) -> Option<Id> {
    let (plan, coin) = (s.plan, || s.plan.chance(50));
    let (lower, left, flag) = (coin(), coin(), coin());
    let element = plan.pick(&[F32, F32, F64, F64, C64, C128]);
    let order = || plan.size_beside(plan.capacity.isqrt()).min(40);
    let (n, m) = (order(), order());
    let batch = plan.sizes_beside(n.max(m).pow(2), plan.pick(&[0, 0, 1, 2]));
    let batched = |sizes: &[usize]| [&batch, sizes].concat();
    let transpose_a = plan.pick(Transposition::VARIANTS);
    let solve = TriangularSolve { left_side: left, lower, unit_diagonal: n < 6 && plan.chance(30), transpose_a };
    let (square, oblong) = (dominant(s, element, &batched(&[n, n]))?, batched(&[n, m]));
    let b = s.value(element, &if left { oblong.clone() } else { batched(&[m, n]) })?;
    match plan.within(0..=7) {
        // XLA does not ignore the imaginary parts of the diagonal.
        0 if element.is_complex() && !plan.is_extended() => None,
        0 => s.add(Op::Cholesky { lower }, &[square]),
        1 => s.add(Op::TriangularSolve(solve), &[square, b]),
        2 => lapack(s, ["potrf"; 2], Lapack::Potrf { lower }, &[square]),
        3 => lapack(s, ["trsm"; 2], Lapack::Trsm(solve), &[square, b]),
        4 => {
            let a = dominant(s, element, &oblong)?;
            let a = s.add(Op::Reverse { dimensions: flag.then_some(batch.len()).into_iter().collect() }, &[a])?;
            lapack(s, ["getrf"; 2], Lapack::Getrf, &[a])
        }
        5 => {
            let mut band = || s.fresh(element, &batched(&[n]), Flavor::Whole);
            let (below, diagonal, above) = (band()?, band()?, band()?);
            let operands = [below, s.with_number(Add, diagonal, 24)?, above, s.value(element, &oblong)?];
            if flag {
                let (name, target) = ("tridiagonal_solve_perturbed_ffi", Target::Lapack(Lapack::GtsvPerturbed));
                return s
                    .add(Op::CustomCall(Arc::new(CustomCall::new(name.into(), target, "".into(), false))), &operands);
            }
            // The bands come back as scratch.
            let results = lapack(s, ["gtsv"; 2], Lapack::Gtsv, &operands).map(|results| s.unpack(results))?;
            s.add(Op::Tuple, &results[3..])
        }
        _ => {
            let a = dominant(s, element, &oblong)?;
            let factors = lapack(s, ["geqrf"; 2], Lapack::Geqrf, &[a])?;
            let parts = s.unpack(factors);
            match plan.within(0..=2) {
                0 => Some(factors),
                1 => lapack(s, ["orgqr", "ungqr"], Lapack::Orgqr, &parts),
                _ => lapack(s, ["ormqr", "unmqr"], Lapack::Ormqr { left, transpose: flag }, &[parts[0], parts[1], b]),
            }
        }
    }
}

pub fn batch_norm(s: &mut Scope) -> Option<Id> {
    let (x, feature_index) = s.pick_axis().filter(|&(x, _)| matches!(s.element(x), F32 | F64))?;
    let (element, features) = (s.element(x), [s.sizes(x)[feature_index]]);
    let mut vector = || s.value(element, &features);
    let (scale, offset, mean, variance) = (vector()?, vector()?, vector()?, vector()?);
    let variance = s.add(Op::Unary(UnaryOp::Abs), &[variance])?;
    let (kind, operands) = match s.plan.within(0..=2) {
        0 => (BatchNormKind::Training, vec![x, scale, offset]),
        1 => (BatchNormKind::Inference, vec![x, scale, offset, mean, variance]),
        _ => (BatchNormKind::Grad, vec![x, scale, mean, variance, s.like(x)?]),
    };
    s.add(Op::BatchNorm { kind, epsilon: Epsilon(0.25_f32.to_bits()), feature_index }, &operands)
}

pub fn random_bits(s: &mut Scope) -> Option<Id> {
    let (plan, sizes) = (s.plan, s.sizes(s.pick()?));
    let algorithm = plan.pick(RngAlgorithm::VARIANTS);
    let state =
        s.fresh(U64, &[if algorithm == RngAlgorithm::ThreeFry { 2 } else { plan.within(2..=3) }], Flavor::Full)?;
    let bits = ArrayShape::fixed(plan.pick(&[U32, U32, U64, U16, U8]), &sizes);
    s.builder.add_shaped(Op::RngBitGenerator(algorithm), &[state], Shape::tuple([s.shape(state), bits.into()])).ok()
}

/// Copies, barriers, and collectives on the one replica.
pub fn identity(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick()?);
    let to_apply = Reducer::independent(s, &[s.element(x)])?.computation;
    let op = match plan.within(0..=if plan.is_extended() { 10 } else { 1 }) {
        0 => Op::Copy,
        1 => Op::OptBarrier,
        2 => return s.add(Op::AfterAll, &[]).and_then(|token| s.add(Op::AddDependency, &[x, token])),
        3 => return s.add(Op::Collective(plan.pick(&[Collective::ReplicaId, Collective::PartitionId])), &[]),
        4 => Op::CustomCall(Arc::new(CustomCall::new("Sharding".into(), Target::Identity, "".into(), false))),
        5 => Op::Collective(Collective::AllReduce { to_apply }),
        6 => Op::Collective(Collective::ReduceScatter { dimension: 0, to_apply }),
        7 => Op::Collective(Collective::AllGather { dimension: 0 }),
        8 => Op::Collective(Collective::AllToAll { dimension: plan.pick(&[None, Some(0)]) }),
        9 => Op::Collective(Collective::Permute { to_self: plan.chance(50) }),
        _ => Op::Collective(Collective::Broadcast),
    };
    s.add(op, &[x])
}

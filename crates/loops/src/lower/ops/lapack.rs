//! `cholesky`, `triangular-solve` and JAX's LAPACK calls, each of which is one call of the runtime unless it is small.

use hlolift_ir::lapack::{Member, Side, Signature};
use hlolift_ir::{Lapack, Op, Transposition, TriangularSolve};
use hlolift_runtime::abi::{self, Routine};
use rustc_hash::FxHashMap;

use super::Site;
use super::library::number;
use super::small::Small;
use crate::Argument;
use crate::build::{Affine, Builder, Extents};
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::scalar::working_type;

/// `cholesky` and `triangular-solve`, which also take 16-bit floats.
pub(super) fn factor_or_solve(code: &mut Builder, site: &Site) -> Datum {
    let (target, routine) = match site.instruction.op {
        Op::TriangularSolve(solve) => (Lapack::Trsm(solve), routine(Lapack::Trsm(solve))),
        ref op => {
            let lower = *op == Op::Cholesky { lower: true };
            (Lapack::Potrf { lower }, (abi::Lapack::Cholesky, lower.into()))
        }
    };
    let ty = site.array(0).ty;
    let mut signature = target.signature(working_type(ty));
    signature.results.truncate(1);
    let small = Small::of(code, target, true, &site.arrays());
    let results = call_lapack(code, routine, small, &signature, &site.arrays());
    let output = results[0].dense_as(code, ty);
    site.stored_result(code, &[output])
}

pub(super) fn lapack(code: &mut Builder, site: &Site, target: Lapack) -> Datum {
    let small = Small::of(code, target, false, &site.arrays());
    site.assemble(call_lapack(code, routine(target), small, &target.signature(site.array(0).ty), &site.arrays()))
}

fn call_lapack(
    code: &mut Builder,
    routine: (abi::Lapack, i64),
    small: Option<Small>,
    signature: &Signature,
    operands: &[Array],
) -> Vec<Array> {
    let (batch, sides) = checked_sides(code, signature, operands);
    let inputs: Vec<_> =
        operands.iter().zip(&signature.operands).map(|(operand, it)| operand.dense_as(code, it.element)).collect();
    let (mut outputs, mut results) = (Vec::new(), Vec::new());
    for &Member { element, sides: own, is_computed } in &signature.results {
        let extents: Extents = batch.iter().chain(own.iter().map(|side| &sides[side])).cloned().collect();
        let extents = code.limited(element, &extents);
        // JAX declares all of U even where it asks for singular values alone. That takes no memory.
        let nothing: Extents = vec![0.into(); extents.len()];
        let output = Dense::allocate(code, element, if is_computed { &extents } else { &nothing });
        let zeros = Array::new(element, extents, Source::Scalar(code.zero(element)));
        results.push((!is_computed).then_some(zeros));
        outputs.push(output);
    }

    if let Some(small) = small {
        small.write(code, operands, &outputs);
    } else {
        call(code, routine, &batch, &inputs, &outputs);
    }
    let result = |(zeros, output): (Option<Array>, &Dense)| zeros.unwrap_or_else(|| output.array(code));
    results.into_iter().zip(&outputs).map(result).collect()
}

fn call(
    code: &mut Builder,
    (routine, flags): (abi::Lapack, i64),
    batch: &[Affine],
    inputs: &[Dense],
    outputs: &[Dense],
) {
    let count = code.product_of(batch);
    let mut arguments = code.words(&[count, flags.into()]);
    for (number, dense) in inputs.iter().chain(outputs).enumerate() {
        let address = dense.address(code, &[]);
        arguments.push(if number < inputs.len() { Argument::Input(address) } else { Argument::Output(address) });
        let sizes = [0, 1].map(|axis| dense.extents.get(batch.len() + axis).cloned().unwrap_or(1.into()));
        arguments.extend(code.words(&sizes));
    }
    code.call(Routine::Lapack(routine, number(inputs[0].ty)), arguments);
}

/// The sizes of the batch and of each side. The runtime takes them on trust, so the call is refused unless the
/// operands agree on them.
fn checked_sides(code: &mut Builder, signature: &Signature, operands: &[Array]) -> (Extents, FxHashMap<Side, Affine>) {
    let leading = operands[0].rank() - signature.operands[0].sides.len();
    let (mut batch, mut sides) = (operands[0].extents[..leading].to_vec(), FxHashMap::<Side, Affine>::default());
    for (operand, member) in operands.iter().zip(&signature.operands) {
        for (known, size) in batch.iter_mut().zip(&operand.extents) {
            *known = code.agree("the batch sizes", known, size);
        }
        for (&side, size) in member.sides.iter().zip(&operand.extents[leading..]) {
            let what = match member.sides {
                [Side::Rows, Side::Rows] => "the rows and columns of the matrix",
                _ => "the sizes that the operands share",
            };
            let size = code.agree(what, sides.get(&side).unwrap_or(size), size);
            sides.insert(side, size);
        }
    }
    for [short, long] in signature.ordered {
        let message = format!("{} must be no more than {}, but they are {{}} and {{}}", short.name(), long.name());
        code.require(&sides[long] - &sides[short], &message, &[&sides[short], &sides[long]]);
    }
    let rows = sides[&Side::Rows].clone();
    let diagonal = code.min(&rows, sides.get(&Side::Columns).unwrap_or(&rows));
    sides.extend([(Side::Diagonal, diagonal), (Side::Subdiagonal, code.max(&(&rows - 1), &0.into()))]);
    (batch, sides)
}

/// The runtime's routine for a LAPACK call, and its flags.
fn routine(target: Lapack) -> (abi::Lapack, i64) {
    let (routine, flags): (_, &[bool]) = match target {
        Lapack::Getrf => (abi::Lapack::Getrf, &[]),
        Lapack::Potrf { lower } => (abi::Lapack::Potrf, &[lower]),
        Lapack::Trsm(TriangularSolve { left_side, lower, unit_diagonal, transpose_a: how }) => (
            abi::Lapack::Trsm,
            &[left_side, lower, unit_diagonal, how != Transposition::NoTranspose, how == Transposition::Adjoint],
        ),
        Lapack::Geqrf => (abi::Lapack::Geqrf, &[]),
        Lapack::Orgqr => (abi::Lapack::Orgqr, &[]),
        Lapack::Ormqr { left, transpose } => (abi::Lapack::Ormqr, &[left, transpose]),
        Lapack::Syevd { lower, vectors } => (abi::Lapack::Syevd, &[lower, vectors]),
        Lapack::Gesdd { vectors, .. } => (abi::Lapack::Gesdd, &[vectors]),
        Lapack::Geev { left, right } => (abi::Lapack::Geev, &[left, right]),
        Lapack::Gtsv => (abi::Lapack::Gtsv, &[]),
        Lapack::GtsvPerturbed => (abi::Lapack::GtsvPerturbed, &[]),
        Lapack::Geqp3 => (abi::Lapack::Geqp3, &[]),
        Lapack::Gehrd => (abi::Lapack::Gehrd, &[]),
        Lapack::Sytrd { lower } => (abi::Lapack::Sytrd, &[lower]),
        Lapack::Gees { vectors } => (abi::Lapack::Gees, &[vectors]),
        _ => unreachable!("the parser knows no other routine than these, and {target:?} is not one"),
    };
    (routine, flags.iter().rev().fold(0, |bits, &flag| bits << 1 | i64::from(flag)))
}

//! Ops that are one call of the runtime or the host, on dense arrays.

use std::sync::Arc;

use hlolift_ir::{CustomCall, ElementType, ErrorKind, FftKind, Lapack, Op, Target, Transposition, TriangularSolve};
use hlolift_runtime::abi::{self, Number, Routine};

use super::Site;
use crate::build::Affine;
use crate::lower::Lowerer;
use crate::lower::array::{Array, Datum, Extents, Source};
use crate::lower::dense::Dense;
use crate::lower::scalar::working_type;
use crate::{Argument, HostCall};

impl Lowerer {
    pub(super) fn advance_random_state(&mut self, delta: u64) -> Datum {
        let state = self.allocate(ElementType::U64, &[2.into()]);
        let arguments =
            [Argument::Output(state.address(&mut self.code, &[])), Argument::Word(self.code.word(delta as i64))];
        self.code.call(Routine::RandomState, arguments.into());
        Datum::Array(state.array(&mut self.code))
    }

    pub(super) fn fft(&mut self, site: &Site, kind: FftKind, length: &[usize]) -> Datum {
        let (operand, shape) = (site.array(0), site.shape());
        let batch = &operand.extents[..operand.rank() - length.len()];
        // The spectrum of a real signal is symmetric, so only half of its last axis is kept.
        let sizes = |is_half: bool| {
            let last = length.len() - 1;
            let size = move |(axis, &n): (usize, &usize)| if is_half && axis == last { n.min(n / 2 + 1) } else { n };
            length.iter().enumerate().map(size).map(|size| Affine::from(size as i64))
        };
        for (found, wanted) in operand.extents[batch.len()..].iter().zip(sizes(kind == FftKind::Irfft)) {
            self.agree("the size of its operand and the one that its fft_length gives", found, &wanted);
        }
        let extents: Extents = batch.iter().cloned().chain(sizes(kind == FftKind::Rfft)).collect();
        let extents = self.limited(shape.element, &extents);
        let (input, output) = (self.dense(operand), self.allocate(shape.element, &extents));
        let (is_inverse, is_real) =
            (matches!(kind, FftKind::Ifft | FftKind::Irfft), matches!(kind, FftKind::Rfft | FftKind::Irfft));
        let lengths = [0, 1, 2].map(|axis| length.get(axis).map_or(1, |&size| size as i64));
        let words =
            [is_inverse.into(), is_real.into(), length.len() as i64].into_iter().chain(lengths).map(Affine::from);

        let code = &mut self.code;
        let mut arguments =
            vec![Argument::Input(input.address(code, &[])), Argument::Output(output.address(code, &[]))];
        arguments
            .extend([code.product_of(batch)].into_iter().chain(words).map(|word| Argument::Word(code.value(&word))));
        code.call(Routine::Fft(number(if is_inverse { input.ty } else { output.ty })), arguments);
        self.stored_result(site, &[output])
    }

    /// `cholesky` and `triangular-solve`, whose result has the sizes of their last operand.
    pub(super) fn factor_or_solve(&mut self, site: &Site) -> Datum {
        let operands = site.arrays();
        let (a, b, batch) = (&operands[0], &operands[operands.len() - 1], operands[0].rank() - 2);
        let order = self.agree("the rows and columns of the matrix", &a.extents[batch], &a.extents[batch + 1]);
        for (ours, theirs) in a.extents.iter().zip(&b.extents).take(batch) {
            self.agree("the batch sizes", ours, theirs);
        }
        let (routine, flags) = match site.instruction.op {
            Op::TriangularSolve(solve) => {
                self.agree(
                    "the sizes that the matrices share",
                    &order,
                    &b.extents[batch + usize::from(!solve.left_side)],
                );
                routine(Lapack::Trsm(solve))
            }
            _ => (abi::Lapack::Cholesky, (site.instruction.op == Op::Cholesky { lower: true }).into()),
        };
        let (ty, wide) = (b.ty, working_type(b.ty));
        let inputs: Vec<_> = operands.iter().map(|operand| self.dense_as(operand, wide)).collect();
        let output = self.allocate(wide, &b.extents);
        self.call_lapack(routine, flags, batch, &inputs, std::slice::from_ref(&output));
        let output = output.array(&mut self.code);
        let output = self.dense_as(&output, ty);
        self.stored_result(site, &[output])
    }

    pub(super) fn custom_call(&mut self, site: &Site, call: &Arc<CustomCall>) -> Datum {
        let shapes = site.instruction.shape.arrays();
        let extents = |shape: &&hlolift_ir::ArrayShape| {
            let sizes = self.supplied(site.instruction, shape).into_iter();
            let sizes: Extents = sizes.map(|size| size.expect("a custom call has exact sizes")).collect();
            self.limited(shape.element, &sizes)
        };
        let extents: Vec<Extents> = shapes.iter().map(extents).collect();
        if call.target == Target::PythonCallback {
            let never = self.code.boolean(false);
            let message = || "the program reached a Python callback, which only its exporter can run".to_owned();
            self.code.check(never, ErrorKind::Unsupported, message, &[]);
            let zeros = shapes
                .iter()
                .zip(extents)
                .map(|(it, extents)| Array::new(it.element, extents, Source::Scalar(self.code.zero(it.element))));
            return site.assemble(zeros);
        }
        let inputs: Vec<_> = site.arrays().iter().map(|operand| self.dense(operand)).collect();
        let outputs: Vec<_> =
            shapes.iter().zip(&extents).map(|(shape, extents)| self.allocate(shape.element, extents)).collect();
        if let Target::Lapack(target) = call.target {
            let (routine, flags) = routine(target);
            let batch = inputs[0].extents.len() - if target == Lapack::Gtsv { 1 } else { 2 };
            self.call_lapack(routine, flags, batch, &inputs, &outputs);
        } else {
            let operands =
                site.instruction.operands.iter().flat_map(|&id| site.computation[id].shape.arrays()).cloned().collect();
            let code = &mut self.code;
            let mut arguments = vec![Argument::Word(code.word(code.program.host_calls.len() as i64))];
            code.program.host_calls.push(HostCall {
                call: call.clone(),
                operands,
                results: shapes.into_iter().cloned().collect(),
            });
            arguments.extend(inputs.iter().map(|input| Argument::Input(input.address(code, &[]))));
            arguments.extend(outputs.iter().map(|output| Argument::Output(output.address(code, &[]))));
            code.call(Routine::Host, arguments);
        }
        self.stored_result(site, &outputs)
    }

    /// The first `batch` axes of each array are the batch.
    fn call_lapack(&mut self, routine: abi::Lapack, flags: i64, batch: usize, inputs: &[Dense], outputs: &[Dense]) {
        let code = &mut self.code;
        let count = code.product_of(&inputs[0].extents[..batch]);
        let mut arguments = vec![Argument::Word(code.value(&count)), Argument::Word(code.word(flags))];
        for (number, dense) in inputs.iter().chain(outputs).enumerate() {
            let address = dense.address(code, &[]);
            arguments.push(if number < inputs.len() { Argument::Input(address) } else { Argument::Output(address) });
            let sizes = [batch, batch + 1].map(|axis| dense.extents.get(axis).cloned().unwrap_or(1.into()));
            arguments.extend(sizes.iter().map(|size| Argument::Word(code.value(size))));
        }
        code.call(Routine::Lapack(routine, number(inputs[0].ty)), arguments);
    }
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
        Lapack::Gesdd { vectors } => (abi::Lapack::Gesdd, &[vectors]),
        Lapack::Geev { left, right } => (abi::Lapack::Geev, &[left, right]),
        Lapack::Gtsv => (abi::Lapack::Gtsv, &[]),
        _ => unreachable!("the parser knows no other routine than these, and {target:?} is not one"),
    };
    (routine, flags.iter().rev().fold(0, |bits, &flag| bits << 1 | i64::from(flag)))
}

pub(super) fn number(ty: ElementType) -> Number {
    match ty {
        ElementType::F64 => Number::F64,
        ElementType::C64 => Number::C64,
        ElementType::C128 => Number::C128,
        _ => Number::F32,
    }
}

//! Ops that are one call of the runtime or the host, on dense arrays.

use std::sync::Arc;

use hlolift_ir::{CustomCall, ElementType, ErrorKind, FftKind, Target};
use hlolift_runtime::abi::{Number, Routine};

use super::Site;
use crate::build::{Affine, Builder, Extents};
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::{Argument, HostCall};

pub(super) fn advance_random_state(code: &mut Builder, delta: u64) -> Datum {
    let state = Dense::allocate(code, ElementType::U64, &[2.into()]);
    let arguments = [Argument::Output(state.address(code, &[])), Argument::Word(code.word(delta as i64))];
    code.call(Routine::RandomState, arguments.into());
    Datum::Array(state.array(code))
}

pub(super) fn fft(code: &mut Builder, site: &Site, kind: FftKind, length: &[usize]) -> Datum {
    let (operand, shape) = (site.array(0), site.shape());
    let batch = &operand.extents[..operand.rank() - length.len()];
    // The spectrum of a real signal is symmetric, so only half of its last axis is kept.
    let sizes = |is_half: bool| {
        let last = length.len() - 1;
        let size = move |(axis, &n): (usize, &usize)| if is_half && axis == last { n.min(n / 2 + 1) } else { n };
        length.iter().enumerate().map(size).map(|size| Affine::from(size as i64))
    };
    for (found, wanted) in operand.extents[batch.len()..].iter().zip(sizes(kind == FftKind::Irfft)) {
        code.agree("the size of its operand and the one that its fft_length gives", found, &wanted);
    }
    let extents: Extents = batch.iter().cloned().chain(sizes(kind == FftKind::Rfft)).collect();
    let extents = code.limited(shape.element, &extents);
    let (input, output) = (operand.dense(code), Dense::allocate(code, shape.element, &extents));
    let (is_inverse, is_real) =
        (matches!(kind, FftKind::Ifft | FftKind::Irfft), matches!(kind, FftKind::Rfft | FftKind::Irfft));
    let lengths = [0, 1, 2].map(|axis| length.get(axis).map_or(1, |&size| size as i64));
    let form = [[is_inverse.into(), is_real.into(), length.len() as i64], lengths].concat();

    let mut arguments = vec![Argument::Input(input.address(code, &[])), Argument::Output(output.address(code, &[]))];
    let words: Extents = [code.product_of(batch)].into_iter().chain(form.into_iter().map(Affine::from)).collect();
    arguments.extend(code.words(&words));
    code.call(Routine::Fft(number(if is_inverse { input.ty } else { output.ty })), arguments);
    site.stored_result(code, &[output])
}

pub(super) fn custom_call(code: &mut Builder, site: &Site, call: &Arc<CustomCall>) -> Datum {
    if let Target::Lapack(target) = call.target {
        return super::lapack::lapack(code, site, target);
    }
    if call.target == Target::Scratch {
        let memory = Dense::allocate(code, site.array(0).ty, &site.array(0).extents);
        return site.stored_result(code, &[memory]);
    }
    let shapes = site.instruction.shape.arrays();
    let extents = |shape: &&hlolift_ir::ArrayShape| {
        let sizes = site.declared().supplied(code, site.instruction, shape).into_iter();
        let sizes: Extents = sizes.map(|size| size.expect("a custom call has exact sizes")).collect();
        code.limited(shape.element, &sizes)
    };
    let extents: Vec<Extents> = shapes.iter().map(extents).collect();
    if call.target == Target::PythonCallback {
        let never = code.boolean(false);
        let message = || "the program reached a Python callback, which only its exporter can run".to_owned();
        code.check(never, ErrorKind::Unsupported, message, &[]);
        let zeros = shapes
            .iter()
            .zip(extents)
            .map(|(it, extents)| Array::new(it.element, extents, Source::Scalar(code.zero(it.element))));
        return site.assemble(zeros);
    }
    let inputs: Vec<_> = site.arrays().iter().map(|operand| operand.dense(code)).collect();
    let outputs: Vec<_> =
        shapes.iter().zip(&extents).map(|(shape, extents)| Dense::allocate(code, shape.element, extents)).collect();
    let operands =
        site.instruction.operands.iter().flat_map(|&id| site.computation[id].shape.arrays()).cloned().collect();
    let mut arguments = vec![Argument::Word(code.word(code.program.host_calls.len() as i64))];
    code.program.host_calls.push(HostCall {
        call: call.clone(),
        operands,
        results: shapes.into_iter().cloned().collect(),
    });
    arguments.extend(inputs.iter().map(|input| Argument::Input(input.address(code, &[]))));
    arguments.extend(outputs.iter().map(|output| Argument::Output(output.address(code, &[]))));
    code.call(Routine::Host, arguments);
    site.stored_result(code, &outputs)
}

pub(super) fn number(ty: ElementType) -> Number {
    match ty {
        ElementType::F64 => Number::F64,
        ElementType::C64 => Number::C64,
        ElementType::C128 => Number::C128,
        _ => Number::F32,
    }
}

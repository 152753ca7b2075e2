//! `custom-call`, with the layouts and configuration that XLA needs to call LAPACK.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::braces;
use crate::lapack::{Member, Signature};
use crate::{Axes, CustomCall, Lapack, Op, Shape, Target, Transposition, UnaryOp};

/// The target that stands for an op which XLA has only as a custom call.
pub fn target_for(op: &Op) -> Option<&'static str> {
    match op {
        Op::Unary(UnaryOp::Lgamma) => Some("cpu_lgamma_ffi"),
        Op::Unary(UnaryOp::Digamma) => Some("cpu_digamma_ffi"),
        _ => None,
    }
}

pub fn result_shape(f: &mut Formatter<'_>, call: &CustomCall, shape: &Shape) -> fmt::Result {
    let Target::Lapack(routine) = call.target else { return shape.fmt(f) };
    let results = signature(routine, shape).results;
    match shape.as_tuple() {
        Some(elements) => write!(f, "({})", laid_out(elements.iter(), results)),
        None => laid_out([shape].into_iter(), results).fmt(f),
    }
}

pub fn attributes<'a>(
    f: &mut Formatter<'_>,
    call: &CustomCall,
    operands: impl Iterator<Item = &'a Shape>,
    result: &Shape,
) -> fmt::Result {
    write!(f, ", custom_call_target=\"{}\"", call.name)?;
    if call.has_side_effect {
        f.write_str(", custom_call_has_side_effect=true")?;
    }
    if let Target::Lapack(routine) = call.target {
        let operands = laid_out(operands, signature(routine, result).operands);
        write!(f, ", operand_layout_constraints={{{operands}}}, api_version=API_VERSION_TYPED_FFI")?;
        return write!(f, ", backend_config={{{}}}", configuration(routine, result));
    }
    // Only the typed interface takes a dictionary.
    if call.config.starts_with('{') {
        f.write_str(", api_version=API_VERSION_TYPED_FFI")?;
    }
    if call.config.is_empty() { Ok(()) } else { write!(f, ", backend_config={}", call.config) }
}

/// The first result of every routine has the type of its matrices.
fn signature(routine: Lapack, result: &Shape) -> Signature {
    routine.signature(result.arrays()[0].element)
}

/// The shapes, with a column-major layout on each matrix.
fn laid_out<'a>(shapes: impl Iterator<Item = &'a Shape>, members: Vec<Member>) -> impl Display {
    shapes.zip(members).format_with(", ", move |(shape, member), f| {
        let mut layout: Axes = (0..shape.as_array().map_or(0, |array| array.rank())).rev().collect();
        if member.sides.len() == 2 {
            layout.swap(0, 1);
        }
        if layout.is_empty() { f(shape) } else { f(&format_args!("{shape}{}", braces(&layout))) }
    })
}

/// The entries of the `backend_config`, with LAPACK's option letters as ASCII codes.
fn configuration(routine: Lapack, result: &Shape) -> String {
    let pick = |condition: bool, yes: u8, no: u8| if condition { yes } else { no };
    let codes = match routine {
        Lapack::Getrf | Lapack::Geqrf | Lapack::Geqp3 | Lapack::Orgqr | Lapack::Gtsv | Lapack::GtsvPerturbed => vec![],
        Lapack::Ormqr { left, transpose } => return format!("left = {left}, transpose = {transpose}"),
        Lapack::Potrf { lower } | Lapack::Sytrd { lower } => vec![("uplo", pick(lower, b'L', b'U'))],
        Lapack::Trsm(solve) => {
            let transposition = match solve.transpose_a {
                Transposition::NoTranspose => b'N',
                Transposition::Transpose => b'T',
                Transposition::Adjoint => b'C',
            };
            vec![
                ("diag", pick(solve.unit_diagonal, b'U', b'N')),
                ("side", pick(solve.left_side, b'L', b'R')),
                ("trans_x", transposition),
                ("uplo", pick(solve.lower, b'L', b'U')),
            ]
        }
        Lapack::Syevd { lower, vectors } => {
            vec![("mode", pick(vectors, b'V', b'N')), ("uplo", pick(lower, b'L', b'U'))]
        }
        Lapack::Gesdd { vectors, full } => vec![("mode", pick(vectors, pick(full, b'A', b'S'), b'N'))],
        Lapack::Gees { vectors } => vec![("mode", pick(vectors, b'V', b'N')), ("sort", b'N')],
        Lapack::Gehrd => {
            let order = result.arrays()[0].dims.last().and_then(|dim| dim.fixed());
            return order.map(|order| format!("high = {order} : i32, low = 1 : i32")).unwrap_or_default();
        }
        Lapack::Geev { left, right } => {
            vec![("compute_left", pick(left, b'V', b'N')), ("compute_right", pick(right, b'V', b'N'))]
        }
    };
    codes.iter().map(|(key, code)| format!("{key} = {code} : ui8")).join(", ")
}

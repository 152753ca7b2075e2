//! `custom-call`, with the layouts and configuration that XLA needs to call LAPACK.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::braces;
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
    let is_matrix = |position| routine.result_is_matrix(position, shape.arrays().len());
    match shape.as_tuple() {
        Some(elements) => write!(f, "({})", laid_out(elements.iter(), is_matrix)),
        None => laid_out([shape].into_iter(), is_matrix).fmt(f),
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
        let operands = laid_out(operands, |position| routine.operand_is_matrix(position));
        write!(f, ", operand_layout_constraints={{{operands}}}, api_version=API_VERSION_TYPED_FFI")?;
        return write!(f, ", backend_config={{{}}}", configuration(routine, result));
    }
    // Only the typed interface takes a dictionary.
    if call.config.starts_with('{') {
        f.write_str(", api_version=API_VERSION_TYPED_FFI")?;
    }
    if call.config.is_empty() { Ok(()) } else { write!(f, ", backend_config={}", call.config) }
}

/// The shapes, with a column-major layout on each matrix.
fn laid_out<'a>(shapes: impl Iterator<Item = &'a Shape>, is_matrix: impl Fn(usize) -> bool) -> impl Display {
    shapes.enumerate().format_with(", ", move |(position, shape), f| {
        let mut layout: Axes = (0..shape.as_array().map_or(0, |array| array.rank())).rev().collect();
        if is_matrix(position) && layout.len() >= 2 {
            layout.swap(0, 1);
        }
        if layout.is_empty() { f(shape) } else { f(&format_args!("{shape}{}", braces(&layout))) }
    })
}

/// The entries of the `backend_config`, with LAPACK's option letters as ASCII codes.
fn configuration(routine: Lapack, result: &Shape) -> String {
    let pick = |condition: bool, yes: u8, no: u8| if condition { yes } else { no };
    let codes = match routine {
        Lapack::Getrf | Lapack::Geqrf | Lapack::Orgqr | Lapack::Gtsv => vec![],
        Lapack::Ormqr { left, transpose } => return format!("left = {left}, transpose = {transpose}"),
        Lapack::Potrf { lower } => vec![("uplo", pick(lower, b'L', b'U'))],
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
        Lapack::Gesdd { vectors } => {
            let is_full =
                result.arrays().iter().skip(2).take(2).all(|array| array.dims.iter().rev().take(2).all_equal());
            vec![("mode", pick(vectors, pick(is_full, b'A', b'S'), b'N'))]
        }
        Lapack::Geev { left, right } => {
            vec![("compute_left", pick(left, b'V', b'N')), ("compute_right", pick(right, b'V', b'N'))]
        }
    };
    codes.iter().map(|(key, code)| format!("{key} = {code} : ui8")).join(", ")
}

impl Lapack {
    /// Whether that operand is a batch of matrices, which the text lays out column by column.
    pub fn operand_is_matrix(self, position: usize) -> bool {
        match self {
            Self::Orgqr | Self::Ormqr { .. } => position != 1,
            Self::Gtsv => position == 3,
            _ => true,
        }
    }

    /// Like [`Lapack::operand_is_matrix`], for one of `count` results.
    pub fn result_is_matrix(self, position: usize, count: usize) -> bool {
        match self {
            Self::Gesdd { .. } => matches!(position, 0 | 2 | 3),
            Self::Geev { .. } => position + 2 == count || position + 3 == count,
            Self::Gtsv => position == 3,
            _ => position == 0,
        }
    }
}

//! `custom-call`: sharding annotations, Python callbacks, JAX's LAPACK calls and the host's functions.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, CustomCall, Dim, ElementType, Error, Lapack, Op, Result, Target, Transposition, TriangularSolve,
};
use itertools::Itertools;

use super::{ANNOTATIONS, Table, Written};
use crate::attributes::{Attributes, flag, string};
use crate::cursor::{BRACES, Cursor};
use crate::shape::layouts;
use crate::suggest::excerpt;
use crate::syntax::Attribute;

pub const OPS: Table = &[("custom-call", custom_call)];

/// These say where a value lives, which on one device leaves nothing to do.
const IDENTITIES: &[&str] = &[
    "Sharding",
    "SPMDFullToShardShape",
    "SPMDShardToFullShape",
    "xla.sdy.FuncResultSharding",
    "xla.sdy.PropagationBarrier",
    "LayoutConstraint",
    "annotate_device_placement",
    "MoveToHost",
    "MoveToDevice",
];

const CALLBACKS: &[&str] = &[
    "xla_ffi_python_cpu_callback",
    "xla_ffi_partitioned_python_cpu_callback",
    "xla_buffer_python_cpu_callback",
    "xla_python_cpu_callback",
];

fn custom_call(op: &mut Written) -> Result<Op> {
    op.skip(&["api_version", "operand_layout_constraints", "output_to_operand_aliasing", "schedule"]);
    let name = op.required("custom_call_target", string)?;
    let config = op.text("backend_config");
    let has_side_effect = op.or_default("custom_call_has_side_effect", flag)?;
    let target = match routine(name) {
        Some((element, read)) => Target::Lapack(lapack(op, name, element, read)?),
        None if IDENTITIES.contains(&name) => Target::Identity,
        None if CALLBACKS.contains(&name) => Target::PythonCallback,
        None => Target::Host,
    };
    // XLA's own targets have further attributes, such as the comparator of `TopK`.
    if target == Target::Host
        && let Err(mut error) = op.finish(ANNOTATIONS)
    {
        error.message = format!("the target `{}` is not supported: {}", excerpt(name), error.message);
        return Err(error);
    }
    let call = CustomCall::new(name.into(), target, config.unwrap_or_default().into(), has_side_effect);
    Ok(Op::CustomCall(Arc::new(call)))
}

/// The target of a `custom-call` with these attributes, if hlolift does not provide it.
pub fn host_target<'t>(attributes: &[Attribute<'t>]) -> Option<&'t str> {
    let name = attributes.iter().find(|attribute| attribute.key == "custom_call_target")?.value.trim_matches('"');
    (routine(name).is_none() && !IDENTITIES.contains(&name) && !CALLBACKS.contains(&name)).then_some(name)
}

/// Reads the configuration of a routine, given the arrays of its result.
type ReadConfig = fn(&mut Attributes, &[&ArrayShape]) -> Result<Lapack>;

/// The element type and the routine that `lapack_dgetrf_ffi` and its like name.
fn routine(name: &str) -> Option<(ElementType, ReadConfig)> {
    let (letter, routine) = name.strip_prefix("lapack_")?.strip_suffix("_ffi")?.split_at_checked(1)?;
    let element = match letter {
        "s" => ElementType::F32,
        "d" => ElementType::F64,
        "c" => ElementType::C64,
        "z" => ElementType::C128,
        _ => return None,
    };
    let read: ReadConfig = match (routine, element.is_complex()) {
        ("getrf", _) => |_, _| Ok(Lapack::Getrf),
        ("potrf", _) => |config, _| Ok(Lapack::Potrf { lower: code(config, "uplo", "LU")? == 'L' }),
        ("trsm", _) => trsm,
        ("geqrf", _) => |_, _| Ok(Lapack::Geqrf),
        ("orgqr", false) | ("ungqr", true) => |_, _| Ok(Lapack::Orgqr),
        ("ormqr", false) | ("unmqr", true) => |config, _| {
            Ok(Lapack::Ormqr { left: config.required("left", flag)?, transpose: config.required("transpose", flag)? })
        },
        ("syevd", false) | ("heevd", true) => |config, _| {
            Ok(Lapack::Syevd { lower: code(config, "uplo", "LU")? == 'L', vectors: code(config, "mode", "VN")? == 'V' })
        },
        ("gesdd", _) => gesdd,
        ("geev", _) => |config, _| {
            let left = code(config, "compute_left", "VN")? == 'V';
            Ok(Lapack::Geev { left, right: code(config, "compute_right", "VN")? == 'V' })
        },
        ("gtsv", _) => |_, _| Ok(Lapack::Gtsv),
        _ => return None,
    };
    Some((element, read))
}

fn trsm(config: &mut Attributes, _: &[&ArrayShape]) -> Result<Lapack> {
    Ok(Lapack::Trsm(TriangularSolve {
        left_side: code(config, "side", "LR")? == 'L',
        lower: code(config, "uplo", "LU")? == 'L',
        unit_diagonal: code(config, "diag", "UN")? == 'U',
        transpose_a: match code(config, "trans_x", "NTC")? {
            'N' => Transposition::NoTranspose,
            'T' => Transposition::Transpose,
            _ => Transposition::Adjoint,
        },
    }))
}

/// The graph tells full vectors from thin ones by their shapes, so those must agree with the mode.
fn gesdd(config: &mut Attributes, results: &[&ArrayShape]) -> Result<Lapack> {
    let mode = code(config, "mode", "ASN")?;
    if let [_, values, u, vt, _] = results
        && let ([.., thin], [.., rows, u_columns], [.., vt_rows, columns]) =
            (&values.dims[..], &u.dims[..], &vt.dims[..])
        && (mode == 'A' && (u_columns, vt_rows) != (rows, columns)
            || mode == 'S' && (u_columns, vt_rows) != (thin, thin))
    {
        return Err(Error::invalid(format!("the mode `{mode}` does not give singular vectors {u} and {vt}")));
    }
    Ok(Lapack::Gesdd { vectors: mode != 'N' })
}

/// One of LAPACK's option letters, which JAX writes as its ASCII code.
fn code(config: &mut Attributes, key: &'static str, letters: &str) -> Result<char> {
    config.required(key, |cursor: &mut Cursor| {
        let word = cursor.word();
        word.parse::<u8>().ok().map(char::from).filter(|&letter| letters.contains(letter)).ok_or_else(|| {
            let codes = letters.chars().map(|letter| format!("{} ({letter})", u32::from(letter))).join(" or ");
            cursor.misread(word, &codes)
        })
    })
}

fn lapack<'t>(op: &mut Written<'_, 't>, name: &'t str, element: ElementType, read: ReadConfig) -> Result<Lapack> {
    if let Some(operand) = op.operand(0).filter(|operand| operand.element != element) {
        return Err(Error::invalid(format!("`{name}` takes {element}, not {operand}")));
    }
    let Some((result, result_text)) = op.result else {
        return Err(Error::invalid(format!("`{name}` needs a written result shape")));
    };
    let entries = op.or_default("backend_config", dictionary)?;
    let mut config = Attributes::new(op.source, name, &entries);
    let routine = read(&mut config, &result.arrays())?;
    config.finish(&[])?;

    // The routines read and write columns. Any other layout asks for the routine on a transposed matrix.
    let constraints = op.text("operand_layout_constraints");
    let operands = constraints.map(|text| layouts(op.source, text)).transpose()?.unwrap_or_default();
    if operands.len() != op.operands.len() {
        return Err(Error::invalid(format!(
            "`{name}` needs `operand_layout_constraints` with a shape for each operand"
        ))
        .with_help("LAPACK's matrices are column-major, as in `operand_layout_constraints={f32[3,3]{0,1}}`"));
    }
    for (arrays, is_result) in [(operands, false), (layouts(op.source, result_text)?, true)] {
        for (position, (dims, layout)) in arrays.iter().enumerate() {
            let mut wanted: Axes = (0..dims.len()).rev().collect();
            let is_matrix = match is_result {
                true => routine.result_is_matrix(position, arrays.len()),
                false => routine.operand_is_matrix(position),
            };
            if is_matrix && dims.len() >= 2 {
                wanted.swap(0, 1);
            }
            let matters = |axis: &&usize| dims[**axis] != Dim::Fixed(1) && !dims.contains(&Dim::Fixed(0));
            if layout.is_tiled || !wanted.iter().filter(matters).eq(layout.minor_to_major.iter().filter(matters)) {
                let (side, wanted) = (if is_result { "result" } else { "operand" }, wanted.iter().format(","));
                return Err(Error::unsupported(format!("{side} {position} of `{name}` needs the layout {{{wanted}}}")));
            }
        }
    }
    Ok(routine)
}

/// `{uplo = 76 : ui8, left = true}`, in MLIR's syntax; XLA's dumps put it in quotes.
fn dictionary<'t>(cursor: &mut Cursor<'t>) -> Result<Vec<Attribute<'t>>> {
    if cursor.rest().starts_with('"') {
        return dictionary(&mut cursor.source.cursor(string(cursor)?));
    }
    if cursor.rest().is_empty() {
        return Ok(Vec::new());
    }
    cursor.list(BRACES, |cursor| {
        let key = cursor.word();
        cursor.expect("=")?;
        let value = cursor.word();
        if cursor.eat(":") {
            cursor.word();
        }
        Ok(Attribute { key, value })
    })
}

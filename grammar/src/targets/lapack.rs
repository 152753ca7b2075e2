//! JAX's calls to LAPACK.

use hlolift_ir::{
    ArrayShape, Axes, Dim, ElementType, Error, InstructionId, Lapack, Result, Target, Transposition, TriangularSolve,
};
use itertools::Itertools;

use super::{Call, Meaning};
use crate::attributes::{Attributes, flag};
use crate::cursor::Cursor;
use crate::shape::Layout;

/// The names hold an element type, so they are taken apart and not listed.
pub fn meaning(name: &str) -> Option<Meaning> {
    routine(name).map(|_| lapack as Meaning)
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

fn lapack(call: &mut Call) -> Result<InstructionId> {
    let name = call.name;
    let (element, read) = routine(name).expect("the name is that of a routine");
    if let Some(operand) = call.operand(0).filter(|operand| operand.element != element) {
        return Err(Error::invalid(format!("`{name}` takes {element}, not {operand}")));
    }
    let results = call.written_result()?.arrays();
    let routine = call.configuration(|config| read(config, &results))?;

    if call.operand_layouts.len() != call.operands.len() {
        return Err(Error::invalid(format!(
            "`{name}` needs `operand_layout_constraints` with a shape for each operand"
        ))
        .with_help("LAPACK's matrices are column-major, as in `operand_layout_constraints={f32[3,3]{0,1}}`"));
    }
    let refuse = |side: &str, position: usize, wanted: Axes| {
        Error::unsupported(format!("{side} {position} of `{name}` needs the layout {{{}}}", wanted.iter().format(",")))
    };
    for (position, layout) in call.operand_layouts.iter().enumerate() {
        let Some(array) = call.operand(position) else { continue };
        check_layout(array, layout, routine.operand_is_matrix(position))
            .map_err(|wanted| refuse("operand", position, wanted))?;
    }
    for (position, (array, layout)) in results.iter().zip(&call.result_layouts).enumerate() {
        check_layout(array, layout, routine.result_is_matrix(position, results.len()))
            .map_err(|wanted| refuse("result", position, wanted))?;
    }
    call.keep(Target::Lapack(routine))
}

/// The routines read and write columns, so any other layout asks for the routine on a transposed matrix. The error is
/// the layout that is needed.
fn check_layout(array: &ArrayShape, layout: &Layout, is_matrix: bool) -> Result<(), Axes> {
    let mut wanted = Layout::row_major(array.rank()).minor_to_major;
    if is_matrix && array.rank() >= 2 {
        wanted.swap(0, 1);
    }
    let is_empty = array.dims.contains(&Dim::Fixed(0));
    let matters = |axis: &&usize| array.dims.get(**axis) != Some(&Dim::Fixed(1)) && !is_empty;
    let agrees = wanted.iter().filter(matters).eq(layout.minor_to_major.iter().filter(matters));
    if agrees && !layout.is_tiled { Ok(()) } else { Err(wanted) }
}

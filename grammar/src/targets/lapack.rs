//! JAX's calls to LAPACK.

use hlolift_ir::{
    ArrayShape, Axes, Dim, ElementType, Error, InstructionId, Lapack, Result, Target, Transposition, TriangularSolve,
};
use itertools::{Itertools, izip};

use super::{Call, Meaning};
use crate::attributes::{Attributes, flag, number};
use crate::cursor::Cursor;
use crate::shape::Layout;

/// The one routine that is not LAPACK's own, and whose name has no element type.
const PERTURBED: &str = "tridiagonal_solve_perturbed_ffi";

/// The names hold an element type, so they are taken apart and not listed.
pub fn meaning(name: &str) -> Option<Meaning> {
    routine(name).map(|_| lapack as Meaning)
}

/// Reads the configuration of a routine, given the arrays of its result.
type ReadConfig = fn(&mut Attributes, &[&ArrayShape]) -> Result<Lapack>;

/// The element type and the routine that `lapack_dgetrf_ffi` and its like name.
fn routine(name: &str) -> Option<(Option<ElementType>, ReadConfig)> {
    if name == PERTURBED {
        return Some((None, |_, _| Ok(Lapack::GtsvPerturbed)));
    }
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
        ("gesdd" | "gesvd", _) => gesdd,
        ("gees", _) => |config, _| {
            code(config, "sort", "N")?;
            Ok(Lapack::Gees { vectors: code(config, "mode", "VN")? == 'V' })
        },
        ("geqp3", _) => |_, _| Ok(Lapack::Geqp3),
        ("gehrd", _) => gehrd,
        ("sytrd", false) | ("hetrd", true) => {
            |config, _| Ok(Lapack::Sytrd { lower: code(config, "uplo", "LU")? == 'L' })
        }
        ("geev", _) => |config, _| {
            let left = code(config, "compute_left", "VN")? == 'V';
            Ok(Lapack::Geev { left, right: code(config, "compute_right", "VN")? == 'V' })
        },
        ("gtsv", _) => |_, _| Ok(Lapack::Gtsv),
        _ => return None,
    };
    Some((Some(element), read))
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

/// Vectors that are not computed still have a shape, which alone says whether they are full.
fn gesdd(config: &mut Attributes, results: &[&ArrayShape]) -> Result<Lapack> {
    let mode = code(config, "mode", "ASN")?;
    let are_square = results.iter().skip(2).take(2).all(|vectors| vectors.dims.iter().rev().take(2).all_equal());
    Ok(Lapack::Gesdd { vectors: mode != 'N', full: mode == 'A' || mode == 'N' && are_square })
}

/// JAX always reduces the whole matrix. No number can say so of a dynamic order, so the range may be left out.
fn gehrd(config: &mut Attributes, results: &[&ArrayShape]) -> Result<Lapack> {
    let order = results.first().and_then(|matrix| matrix.dims.last()?.fixed());
    let (low, high) = (config.optional("low", number::<usize>)?, config.optional("high", number)?);
    if low.is_some_and(|low| low != 1) || high.is_some() && high != order {
        return Err(Error::unsupported("`gehrd` reduces only a whole matrix: `low` must be 1, and `high` its order"));
    }
    Ok(Lapack::Gehrd)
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
    if let Some((operand, element)) =
        call.operand(0).zip(element).filter(|(operand, element)| operand.element != *element)
    {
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
    let signature = routine.signature(call.operand(0).map_or(ElementType::F32, |operand| operand.element));
    for (position, (layout, member)) in call.operand_layouts.iter().zip(&signature.operands).enumerate() {
        let Some(array) = call.operand(position) else { continue };
        check_layout(array, layout, member.sides.len() == 2).map_err(|wanted| refuse("operand", position, wanted))?;
    }
    for (position, (array, layout, member)) in izip!(&results, &call.result_layouts, &signature.results).enumerate() {
        check_layout(array, layout, member.sides.len() == 2).map_err(|wanted| refuse("result", position, wanted))?;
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

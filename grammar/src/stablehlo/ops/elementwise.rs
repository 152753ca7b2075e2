//! The elementwise ops that are neither plain unary nor plain binary ones.

use hlolift_ir::{ArrayShape, Axes, Dim, ElementType, Error, Op, Operands, Result};

use super::{Meaning, Table, meaning};
use crate::emit::Emit;
use crate::shape::conflict;
use crate::stablehlo::fields::Case;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("compare", |site| compare(site).and_then(|op| unbroadcast(site, op, &[]))),
    ("select", |site| unbroadcast(site, Op::Select, &[0])),
    ("clamp", |site| unbroadcast(site, Op::Clamp, &[0, 2])),
    ("fma", |site| unbroadcast(site, Op::Fma, &[])),
    ("convert", convert),
    ("stochastic_convert", |site| unbroadcast(site, Op::StochasticConvert, &[])),
    ("bitcast_convert", |site| site.is(Op::BitcastConvert)),
    ("reduce_precision", |site| {
        let (exponent_bits, mantissa_bits) = (site.required("exponent_bits")?, site.required("mantissa_bits")?);
        site.is(Op::ReducePrecision { exponent_bits, mantissa_bits })
    }),
    ("map", |site| {
        let axes: Axes = site.or_default("dimensions")?;
        if !axes.iter().copied().eq(0..axes.len()) {
            return Err(Error::invalid("`dimensions` must list every axis, in order"));
        }
        let [block] = site.regions()?;
        let to_apply = site.applied(block, "function")?;
        site.is(Op::Map { to_apply })
    }),
];

/// The ops of which CHLO has a `broadcast_` form.
pub const BROADCASTING: &str = "add and atan2 compare complex divide maximum minimum multiply next_after or polygamma \
    power remainder select shift_left shift_right_arithmetic shift_right_logical subtract xor zeta";

/// The graph's elementwise ops broadcast, and StableHLO's do not, but that the operands at `scalars` may be scalars.
pub fn unbroadcast(site: &mut Site, op: Op, scalars: &[usize]) -> Result<Operands> {
    let result = site.result_array()?;
    for position in 0..site.operands.len() {
        let operand = site.operand(position)?;
        let is_exempt = operand.rank() == 0 && scalars.contains(&position);
        if operand.dims != result.dims
            && !is_exempt
            && conflict(&operand.with_element(result.element).into(), &result.clone().into())
        {
            return Err(Error::invalid(format!("it gives {result}, so it cannot take {operand}")));
        }
    }
    site.is(op)
}

/// `chlo.broadcast_add` and its like broadcast as NumPy does, unless they say where the lower rank's axes go.
pub fn broadcasting(site: &mut Site) -> Result<Operands> {
    let rank = site.result_array()?.rank();
    if let Some(axes) = site.optional::<Axes>("broadcast_dimensions")? {
        for position in 0..site.operands.len() {
            let operand = site.operand(position)?.clone();
            if (1..rank).contains(&operand.rank()) {
                let (id, one) = (site.operands[position], site.builder().integer(ElementType::S64, 1)?);
                let mut sizes = vec![one; rank];
                for (&axis, size) in axes.iter().zip(site.builder().sizes(id)?) {
                    *sizes.get_mut(axis).ok_or_else(|| Error::invalid("`broadcast_dimensions` is out of range"))? =
                        size;
                }
                site.operands[position] = site.builder().broadcast(id, &sizes, axes.clone())?;
            }
        }
    }
    let name = site.operation.name.replacen("broadcast_", "", 1);
    match (&*name, meaning(&name)) {
        ("chlo.select", _) => site.is(Op::Select),
        ("chlo.compare", _) => compare(site).and_then(|op| site.is(op)),
        (_, Some(Meaning::Binary(op))) => site.is(Op::Binary(op)),
        (_, meaning) => meaning.expect("each listed op has a plain form").import(site),
    }
}

fn compare(site: &mut Site) -> Result<Op> {
    let direction = site.choice("comparison_direction")?;
    let element = site.operand(0)?.element;
    let is_float = element.real().is_float();
    // As in XLA, integers compare as their own type says, whichever sign is written here.
    match site.optional("compare_type")? {
        Some(Case("TOTALORDER")) => return Ok(Op::Compare { direction, total_order: is_float }),
        Some(Case("SIGNED" | "UNSIGNED")) if !is_float => {}
        Some(Case("FLOAT")) if is_float => {}
        None | Some(Case("NOTYPE")) => {}
        Some(Case(other)) => return Err(Error::invalid(format!("it cannot compare {element} as `{other}`"))),
    }
    Ok(Op::Compare { direction, total_order: false })
}

/// JAX also writes a `convert` that changes nothing, or only what the type says of the sizes.
pub fn convert(site: &mut Site) -> Result<Operands> {
    let ([id], ArrayShape { element, dims }) = (site.exactly()?, site.result_array()?);
    let operand = site.operand(0)?;
    let says_nothing_new = |(&from, &to): (&Dim, &Dim)| from == to || to == Dim::Any;
    match operand.element == element && operand.dims.iter().zip(&dims).all(says_nothing_new) {
        true => site.results_in(id),
        false => site.is(Op::Convert),
    }
}

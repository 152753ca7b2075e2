//! What a custom call asks for the memory that a function of the host gets: layouts, and results that are operands.

use hlolift_ir::{Axes, Builder, Error, InstructionId, Op, Operands, Result};
use itertools::Itertools;

use crate::emit::Emit;
use crate::mlir::Attribute;
use crate::shape::Layout;
use crate::stablehlo::site::Site;

/// Adds `hlolift.aliases = "RESULT,OPERAND,..."` to a configuration that is a dictionary, if there are any.
pub fn note_aliases(site: &mut Site, config: &mut String) -> Result<()> {
    let pair = |alias: &Attribute| {
        let Attribute::Record(_, fields) = alias else { return None };
        let result = fields.get("output_tuple_indices").and_then(|path| path.integers()?.first().copied());
        Some([result.unwrap_or(0), fields.get("operand_index").and_then(Attribute::integer).unwrap_or(0)])
    };
    let numbers =
        site.or_default::<&[Attribute]>("output_operand_aliases")?.iter().filter_map(pair).flatten().join(",");
    match config.strip_prefix('{') {
        _ if numbers.is_empty() => {}
        Some(rest) if rest != "}" => *config = format!("{{hlolift.aliases = \"{numbers}\", {rest}"),
        None if !config.is_empty() => {}
        _ => *config = format!("{{hlolift.aliases = \"{numbers}\"}}"),
    }
    Ok(())
}

/// Puts each operand's elements in the order of its layout. It keeps its sizes, which are what the function is told.
pub fn lay_out_operands(site: &mut Site, layouts: &[Layout]) -> Result<()> {
    for (position, layout) in layouts.iter().enumerate().take(site.operands.len()) {
        let (operand, layout) = (site.operands[position], &layout.minor_to_major);
        if let Some(order) = order(site.builder(), operand, layout)? {
            let (shape, builder) = (site.body.builder[operand].shape.clone(), &mut site.body.builder);
            let ordered = builder.emit(Op::Transpose { permutation: order }, &[operand])?;
            site.operands[position] = builder.emit_shaped(Op::Reshape, &[ordered], shape)?;
        }
    }
    Ok(())
}

/// The other way round, for the results.
pub fn read_results(site: &mut Site, mut results: Operands, layouts: &[Axes]) -> Result<Operands> {
    for (result, layout) in results.iter_mut().zip(layouts) {
        let builder = site.builder();
        if let Some(order) = order(builder, *result, layout)? {
            let mut shape = builder.array(*result)?.clone();
            shape.dims = order.iter().map(|&axis| shape.dims[axis]).collect();
            let ordered = builder.emit_shaped(Op::Reshape, &[*result], shape)?;
            let permutation = (0..order.len()).sorted_by_key(|&position| order[position]).collect();
            *result = builder.emit(Op::Transpose { permutation }, &[ordered])?;
        }
    }
    Ok(results)
}

/// The axes of an array from the slowest, unless its layout is row-major.
fn order(builder: &Builder, array: InstructionId, minor_to_major: &[usize]) -> Result<Option<Axes>> {
    let order: Axes = minor_to_major.iter().rev().copied().collect();
    if order.is_sorted() {
        return Ok(None);
    }
    match order.iter().copied().sorted().eq(0..builder.array(array)?.rank()) {
        true => Ok(Some(order)),
        false => Err(Error::invalid("a layout must name each axis once")),
    }
}

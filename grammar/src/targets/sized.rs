//! What JAX calls where a size is symbolic and StableHLO has no op.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, Builder, ComputationId, CustomCall, Direction, ElementType, Error, InstructionId, Literal, Op,
    Result, Target,
};

use super::{Call, Table};
use crate::attributes::choice;
use crate::emit::Emit;

pub const TARGETS: Table = &[
    ("shape_assertion", assertion),
    ("stablehlo.dynamic_reduce_window", reduce_window),
    ("stablehlo.dynamic_rng_bit_generator", random_bits),
    ("stablehlo.dynamic_top_k", top_k),
];

/// It gives nothing, so it would be dropped if it were written without a side effect.
fn assertion(call: &mut Call) -> Result<InstructionId> {
    let assertion = CustomCall::new(call.name.into(), Target::Assertion, call.config.rest().into(), true);
    call.replace(Op::CustomCall(Arc::new(assertion)), call.operands)
}

/// After the arrays and initial values come the window's sizes, strides, two dilations, and padding.
fn reduce_window(call: &mut Call) -> Result<InstructionId> {
    let (Some((reduced, &[sizes, strides, base, window, padding])), &[to_apply]) =
        (call.operands.split_last_chunk(), &call.computations[..])
    else {
        return Err(Error::invalid(format!("`{}` takes five operands for its window, and one reducer", call.name)));
    };
    let dilations = |id| -> Result<Arc<[usize]>> {
        let known =
            call.builder.known_integers(id).ok_or_else(|| Error::unsupported("a dilation must be a constant"))?;
        let known = known.into_iter().map(|dilation| usize::try_from(dilation).unwrap_or(0)).collect::<Axes>();
        Ok(if known.iter().all(|&dilation| dilation == 1) { [].into() } else { known[..].into() })
    };
    let op =
        Op::DynamicReduceWindow { base_dilations: dilations(base)?, window_dilations: dilations(window)?, to_apply };
    let mut operands = reduced.to_vec();
    for operand in [sizes, strides, padding] {
        operands.push(call.builder.size_operand(operand)?);
    }
    call.replace(op, &operands)
}

fn random_bits(call: &mut Call) -> Result<InstructionId> {
    let &[state, sizes] = call.operands else {
        return Err(Error::invalid(format!("`{}` takes a state, and the sizes of its result", call.name)));
    };
    let algorithm = call.configuration(|config| config.required("algorithm", choice))?;
    let (sizes, filler) = (call.builder.entries(sizes)?, call.builder.constant(Literal::scalar(false)));
    let like = call.builder.broadcast(filler, &sizes, Axes::new())?;
    call.replace(Op::RngBitGenerator(algorithm), &[state, like])
}

/// The start of a stable sort, from the largest down.
fn top_k(call: &mut Call) -> Result<InstructionId> {
    let (&[values, k], Some(shape)) = (call.operands, call.operand(0).filter(|shape| shape.rank() > 0)) else {
        return Err(Error::invalid(format!("`{}` takes an array of at least one axis, and a size", call.name)));
    };
    let (element, dimension) = (shape.element, shape.rank() - 1);
    if let Some(k) = call.builder.known_scalar(k).and_then(|k| k.try_into().ok()) {
        return call.replace(Op::TopK { k, largest: true }, &[values]);
    }
    let builder = &mut *call.builder;
    let mut sizes = builder.sizes(values)?;
    let (positions, to_apply) = (builder.iota(ElementType::S32, &sizes, dimension)?, descending(builder, element)?);
    let sorted = builder.emit(Op::Sort { dimension, is_stable: true, to_apply }, &[values, positions])?;
    sizes[dimension] = k;
    let heads = builder.elements(sorted)?.into_iter().map(|sorted| builder.head(sorted, &sizes));
    let heads = heads.collect::<Result<Vec<_>>>()?;
    call.replace(Op::Tuple, &heads)
}

/// The comparator of values and their positions that puts the larger value first, as `topk` orders them.
fn descending(outer: &mut Builder, element: ElementType) -> Result<ComputationId> {
    let origin = outer.origin().clone();
    let mut builder = Builder::new(outer.module_mut(), "descending");
    builder.set_origin(origin);
    let elements = [element, element, ElementType::S32, ElementType::S32].into_iter().enumerate();
    let parameters = elements.map(|(number, element)| builder.parameter(number, ArrayShape::scalar(element)));
    let parameters = parameters.collect::<Result<Vec<_>>>()?;
    let is_before =
        builder.emit(Op::Compare { direction: Direction::Gt, total_order: element.is_float() }, &parameters[..2])?;
    let comparator = builder.finish(is_before)?;
    Ok(outer.module_mut().add(comparator))
}

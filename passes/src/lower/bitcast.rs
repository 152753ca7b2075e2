//! `bitcast`, the one op whose result depends on layouts.

use hlolift_ir::{BinaryOp, ElementType, Module, Op, Result, UnaryOp};
use itertools::Itertools;

use super::emit::{Value, lower};

/// Writes `bitcast` as a `transpose` to the order in memory, a `reshape`, and a `transpose` to the
/// result's logical order. After it no instruction has a layout.
///
/// ```text
/// x = f32[2,3]{0,1} parameter(0)    =>    memory = f32[3,2] transpose(x), dimensions={1,0}
/// y = f32[6]{0} bitcast(x)                y = f32[6] reshape(memory)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ExpandBitcast;

pass!(ExpandBitcast, "expand-bitcast", "writes bitcast as transposes and reshapes, by its layouts", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::Bitcast { .. }),
        |emitter, it, operands| {
            let (Op::Bitcast { operand_layout, result_layout }, Some(result)) = (&it.op, it.shape.as_array()) else {
                return Ok(None);
            };
            let memory = operands[0].transpose(operand_layout.iter().rev().copied())?;
            let (sizes, order) = (emitter.declared_sizes(result)?, result_layout.iter().rev().copied().collect_vec());
            let stored = order.iter().map(|&axis| sizes[axis]).collect_vec();
            retype(memory, result.element)?.reshape(&stored)?.place_axes(&order).map(Some)
        },
    )
}

/// The same bytes, in row-major order, as an array of any sizes and the given type.
fn retype(array: Value<'_>, element: ElementType) -> Result<Value<'_>> {
    let (emitter, own) = (array.emitter, array.element());
    if own == element {
        return Ok(array);
    }
    let (one, count) = (emitter.size(1), array.sizes().into_iter().fold(emitter.size(1), |count, size| count * size));
    // `bitcast-convert` takes neither `pred` nor a complex number to another kind of type.
    if own == ElementType::Pred {
        return retype(array.convert(ElementType::U8)?, element);
    }
    if own.is_complex() {
        let column = array.reshape(&[count, one])?;
        let part = |part| emitter.add(Op::Unary(part), &[column]);
        let pairs = emitter.add(Op::Concatenate { dimension: 1 }, &[part(UnaryOp::Real)?, part(UnaryOp::Imag)?])?;
        return retype(pairs, element);
    }
    let count = count * own.bytes() / element.bytes();
    if element.is_complex() {
        let pairs = retype(array, element.real())?.reshape(&[count, emitter.size(2)])?;
        let part = |column: usize| pairs.slice(&[emitter.size(0), emitter.size(column)], &[count, one]);
        return emitter.add(Op::Binary(BinaryOp::Complex), &[part(0)?, part(1)?]);
    }
    if own.bytes() == element.bytes() {
        return array.reinterpret(element);
    }
    let mut sizes = array.sizes();
    let parts = if own.bytes() < element.bytes() {
        sizes = vec![count];
        array.reshape(&[count, emitter.size(element.bytes() / own.bytes())])?
    } else {
        sizes.push(emitter.size(own.bytes() / element.bytes()));
        array
    };
    emitter.add_sized(Op::BitcastConvert, &[parts], element, &sizes)
}

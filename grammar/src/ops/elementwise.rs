//! The elementwise ops that are neither plain unary nor plain binary ones.

use hlolift_ir::{ElementType, Op, Result};

use super::{Table, Written};
use crate::attributes::{choice, number, numbers};
use crate::cursor::Cursor;

pub const OPS: Table = &[
    ("compare", compare),
    ("select", |_| Ok(Op::Select)),
    ("clamp", |_| Ok(Op::Clamp)),
    ("convert", |_| Ok(Op::Convert)),
    ("bitcast-convert", |_| Ok(Op::BitcastConvert)),
    ("reduce-precision", |op| {
        let exponent_bits = op.required("exponent_bits", number)?;
        Ok(Op::ReducePrecision { exponent_bits, mantissa_bits: op.required("mantissa_bits", number)? })
    }),
    ("map", |op| {
        op.optional("dimensions", every_axis)?;
        Ok(Op::Map { to_apply: op.computation("to_apply")? })
    }),
];

fn compare(op: &mut Written) -> Result<Op> {
    let direction = op.required("direction", choice)?;
    let element = op.operand(0).map(|array| array.element);
    let total_order = op.or_default("type", |cursor: &mut Cursor| is_total_order(cursor, element))?;
    Ok(Op::Compare { direction, total_order })
}

/// Reads the `type` of a comparison. But for `TOTALORDER`, it can only repeat what the operands say.
fn is_total_order(cursor: &mut Cursor, element: Option<ElementType>) -> Result<bool> {
    let natural = match element {
        Some(element) if element.is_signed() => "SIGNED",
        Some(element) if element.real().is_float() => "FLOAT",
        _ => "UNSIGNED",
    };
    match cursor.word() {
        "TOTALORDER" => Ok(natural == "FLOAT"),
        word if word == natural => Ok(false),
        word => Err(cursor.misread(word, &format!("`{natural}` or `TOTALORDER` for these operands"))),
    }
}

fn every_axis(cursor: &mut Cursor) -> Result<()> {
    let text = cursor.rest();
    let axes = numbers(cursor)?;
    match axes.iter().copied().eq(0..axes.len()) {
        true => Ok(()),
        false => Err(cursor.source.invalid(text, "expected every axis, in order")),
    }
}

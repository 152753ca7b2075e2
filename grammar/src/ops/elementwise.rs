//! The elementwise ops that are neither plain unary nor plain binary ones.

use hlolift_ir::{Error, Op, Result};

use super::{Table, Written};
use crate::attributes::{Read, choice, number, numbers};
use crate::cursor::Cursor;

pub const OPS: Table = &[
    ("compare", compare),
    ("select", |_| Ok(Op::Select)),
    ("clamp", |_| Ok(Op::Clamp)),
    ("fma", |_| Ok(Op::Fma)),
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
    let is_float = op.operand(0).is_some_and(|array| array.element.real().is_float());
    // XLA wrote `type` before it had `order`. It compares integers as their own type says, whatever is written here.
    let (types, orders): (&[&str], &[&str]) = match is_float {
        true => (&["FLOAT", "TOTALORDER"], &["PARTIAL", "TOTAL"]),
        false => (&["SIGNED", "UNSIGNED", "TOTALORDER"], &["TOTAL"]),
    };
    let written = match (op.optional("type", one_of(types))?, op.optional("order", one_of(orders))?) {
        (Some(_), Some(_)) => return Err(Error::invalid("`compare` takes `type` or `order`, not both")),
        (old, new) => old.or(new),
    };
    Ok(Op::Compare { direction, total_order: is_float && matches!(written, Some("TOTAL" | "TOTALORDER")) })
}

fn one_of<'t>(words: &[&str]) -> impl Read<'t, &'t str> {
    move |cursor: &mut Cursor<'t>| match cursor.word() {
        word if words.contains(&word) => Ok(word),
        word => Err(cursor.misread(word, &format!("`{}` for these operands", words.join("` or `")))),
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

//! The elementwise ops that are neither plain unary nor plain binary ones.

use hlolift_ir::{Builder, Direction, ElementType, Error, InstructionId, Literal, Op, Result};

use super::{Table, Written};
use crate::attributes::{Read, choice, number, numbers};
use crate::cursor::Cursor;
use crate::emit::Emit;

pub const OPS: Table = &[
    ("compare", compare),
    ("select", |_| Ok(Op::Select)),
    ("clamp", |_| Ok(Op::Clamp)),
    ("fma", |_| Ok(Op::Fma)),
    ("convert", |_| Ok(Op::Convert)),
    ("stochastic-convert", |_| Ok(Op::StochasticConvert)),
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
        true => (&["FLOAT", "TOTALORDER"], &["PARTIAL", "WEAK", "TOTAL"]),
        false => (&["SIGNED", "UNSIGNED", "TOTALORDER"], &["TOTAL"]),
    };
    let written = match (op.optional("type", one_of(types))?, op.optional("order", one_of(orders))?) {
        (Some(_), Some(_)) => return Err(Error::invalid("`compare` takes `type` or `order`, not both")),
        (old, new) => old.or(new),
    };
    if written == Some("WEAK") {
        op.operands.iter_mut().try_for_each(|x| representative(op.builder, *x).map(|id| *x = id))?;
    }
    Ok(Op::Compare { direction, total_order: is_float && matches!(written, Some("WEAK" | "TOTAL" | "TOTALORDER")) })
}

/// The weak order is the total one, once all zeros are one number, and all NaNs another that is above the rest.
fn representative(builder: &mut Builder, x: InstructionId) -> Result<InstructionId> {
    let element = builder.array(x)?.element;
    if !element.is_float() {
        return Err(Error::invalid(format!("the weak order is of real floats, not {element}")));
    }
    let element = if element.is_minifloat() { ElementType::F32 } else { element };
    let x = builder.convert(x, element)?;
    let mut constant = |value| builder.emit(Op::Constant(Literal::from_floats(element, &[], [value])?), &[]);
    let (zero, nan) = (constant(0.0)?, constant(f64::NAN)?);
    let equals = Op::Compare { direction: Direction::Eq, total_order: false };
    let (is_zero, is_number) = (builder.emit(equals.clone(), &[x, zero])?, builder.emit(equals, &[x, x])?);
    let number = builder.emit(Op::Select, &[is_zero, zero, x])?;
    builder.emit(Op::Select, &[is_number, number, nan])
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

//! Elementwise ops on integers and `pred`. Each computes the exact result, which then wraps around.

use hlolift_ir::{BinaryOp, ElementType, UnaryOp};

use super::{Scalar, width};

pub fn unary(op: UnaryOp, x: Scalar) -> Option<Scalar> {
    let value = x.integer();
    let result = match op {
        UnaryOp::Abs => value.abs(),
        UnaryOp::Negate => -value,
        UnaryOp::Sign => value.signum(),
        UnaryOp::Not if x.element == ElementType::Pred => 1 - value,
        UnaryOp::Not => !value,
        UnaryOp::Popcnt => x.bits.count_ones().into(),
        UnaryOp::CountLeadingZeros => (x.bits.leading_zeros() - (64 - width(x.element))).into(),
        _ => return None,
    };
    Some(Scalar::from_integer(x.element, result))
}

pub fn binary(op: BinaryOp, x: Scalar, y: Scalar) -> Option<Scalar> {
    let (a, b) = (x.integer(), y.integer());
    // A count is unsigned, so a negative one is huge, and shifts everything out.
    let shift = y.bits.min(64);
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Mulhi => a.wrapping_mul(b) >> width(x.element),
        BinaryOp::Divide => a.checked_div(b).unwrap_or(-1),
        BinaryOp::Remainder => a.checked_rem(b).unwrap_or(a),
        BinaryOp::Power => power(a, b),
        BinaryOp::Maximum => a.max(b),
        BinaryOp::Minimum => a.min(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << shift,
        BinaryOp::ShiftRightArithmetic => i128::from(x.signed()) >> shift,
        BinaryOp::ShiftRightLogical => i128::from(x.bits) >> shift,
        _ => return None,
    };
    Some(Scalar::from_integer(x.element, result))
}

/// A negative power truncates to 0, unless the base is 1 or -1.
fn power(base: i128, exponent: i128) -> i128 {
    if exponent < 0 && base.abs() != 1 {
        return 0;
    }
    let exponent = exponent.unsigned_abs();
    (0..u128::BITS - exponent.leading_zeros()).rev().fold(1, |power: i128, bit| {
        power.wrapping_mul(power).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

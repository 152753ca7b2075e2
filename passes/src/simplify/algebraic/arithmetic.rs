//! Identities of arithmetic and of conversions.

use hlolift_ir::BinaryOp::{self, *};
use hlolift_ir::UnaryOp::{Abs, Ceil, Floor, Imag, Negate, Not, Real, RoundNearestAfz, RoundNearestEven, Sqrt};
use hlolift_ir::{Axes, ElementType, Literal, Op};

use crate::query::integer_range;
use crate::rewriter::Value;
use crate::simplify::cse::commutes;

/// The longest constant whose reciprocals are worked out.
const LONGEST_DIVISOR: usize = 4096;

fn binary(node: Value) -> Option<(BinaryOp, Value, Value)> {
    if let (&Op::Binary(op), &[a, b]) = (node.op, node.operands) { Some((op, a, b)) } else { None }
}

/// Whether arithmetic in this type is exact, or wraps.
pub(super) fn is_discrete(element: ElementType) -> bool {
    element.is_integer() || element == ElementType::Pred
}

fn is_all_ones(x: Value) -> bool {
    x.as_integer() == Some(if x.element().is_signed() { -1 } else { *integer_range(x.element()).end() })
}

/// Whether an op leaves its left operand as it is, given this right one. Adding a float's `+0` turns `-0` into it.
pub(crate) fn is_neutral(op: BinaryOp, x: Value) -> bool {
    let (element, range) = (x.element(), || integer_range(x.element()));
    match op {
        Add if element.is_float() => x.as_number().map(f64::to_bits) == Some((-0.0_f64).to_bits()),
        Add if element.is_complex() => false,
        Subtract if element.is_float() => x.as_number().map(f64::to_bits) == Some(0),
        Add | Subtract | Or | Xor | ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => x.is_zero(),
        Multiply | Divide => x.as_number() == Some(1.0),
        And => is_all_ones(x),
        Maximum => x.as_number() == Some(f64::NEG_INFINITY) || x.as_integer() == Some(*range().start()),
        Minimum => x.as_number() == Some(f64::INFINITY) || x.as_integer() == Some(*range().end()),
        _ => false,
    }
}

/// `--x = x`, `!!x = x`, `|-x| = ||x|| = |x|`, and a rounded number rounds to itself.
pub(super) fn unary_of_unary(node: Value) -> Option<Value> {
    let inner = node.operands[0];
    let (&Op::Unary(outer), (&Op::Unary(first), &[x])) = (node.op, inner.producer()?) else { return None };
    let rounds = |op| matches!(op, Floor | Ceil | RoundNearestAfz | RoundNearestEven);
    match (outer, first) {
        (Negate, Negate) | (Not, Not) => Some(x),
        (Abs, Abs) => Some(inner),
        (Abs, Negate) if node.element().is_float() => Some(x.unary(Abs)),
        _ => (rounds(outer) && rounds(first)).then_some(inner),
    }
}

/// `real(complex(a, b)) = a`, `imag(complex(a, b)) = b`, and a real number is its own real part.
pub(super) fn part_of_complex(node: Value) -> Option<Value> {
    let z = node.operands[0];
    match node.op {
        Op::Unary(Real) if z.element().is_float() => Some(z),
        Op::Unary(Real) => Some(z.as_binary(Complex)?.0),
        Op::Unary(Imag) => Some(z.as_binary(Complex)?.1),
        _ => None,
    }
}

/// `2 * x = x * 2`, so that the other rules look on one side only.
pub(super) fn constant_goes_right(node: Value) -> Option<Value> {
    let (op, a, b) = binary(node)?;
    (commutes(node.op) && a.as_splat().is_some() && b.as_splat().is_none()).then(|| b.binary(op, a))
}

/// `x - 0 = x * 1 = x << 0 = max(x, -inf) = x`, and the like.
pub(super) fn neutral_operand(node: Value) -> Option<Value> {
    let (op, a, b) = binary(node)?;
    if is_neutral(op, b) { Some(a) } else { (matches!(op, Maximum | Minimum) && is_neutral(op, a)).then_some(b) }
}

/// `x * 0 = x & 0 = 0` and `x | !0 = !0` for integers. A float might be NaN or infinite.
pub(super) fn absorbing_operand(node: Value) -> Option<Value> {
    let (op, _, b) = binary(node).filter(|_| is_discrete(node.element()))?;
    (matches!(op, Multiply | And) && b.is_zero() || op == Or && is_all_ones(b)).then_some(b)
}

/// `x & x = max(x, x) = x`, and `x - x = x ^ x = 0` for integers.
pub(super) fn equal_operands(node: Value) -> Option<Value> {
    match binary(node).filter(|(_, a, b)| a == b)? {
        (And | Or | Maximum | Minimum, x, _) => Some(x),
        (Subtract | Xor, ..) if is_discrete(node.element()) => Some(node.filled_with(0)),
        _ => None,
    }
}

/// `a + -b = a - b`, `a - -b = a + b`, `-a * -b = a * b` and `a * -1 = -a`, all of which are exact.
pub(super) fn negated_operand(node: Value) -> Option<Value> {
    let (op, a, b) = binary(node).filter(|_| node.element().is_float() || node.element().is_signed())?;
    let scales = op == Multiply || op == Divide && node.element().is_float();
    match (op, a.as_unary(Negate), b.as_unary(Negate)) {
        (Add, _, Some(b)) => Some(a - b),
        (Add, Some(a), _) => Some(b - a),
        (Subtract, _, Some(b)) => Some(a + b),
        (_, Some(a), Some(b)) if scales => Some(a.binary(op, b)),
        _ if scales && b.as_number() == Some(-1.0) => Some(-a),
        (_, Some(a), _) if scales && b.as_splat().is_some() => Some(a.binary(op, -b)),
        _ => None,
    }
}

/// `(x + 1) + 2 = x + (1 + 2)` for integers, whose arithmetic is associative even where it wraps.
pub(super) fn gather_integer_constants(node: Value) -> Option<Value> {
    let (op, a, second) = binary(node).filter(|_| node.element().is_integer() && commutes(node.op))?;
    let (x, first) = a.as_binary(op)?;
    let (first, second) = (first.as_integer()?, second.as_integer()?);
    let both = match op {
        Add => first + second,
        Multiply => first.wrapping_mul(second),
        And => first & second,
        Or => first | second,
        _ => first ^ second,
    };
    Some(x.binary(op, node.filled_with(both)))
}

/// `x / c = x * (1 / c)` for a float constant whose reciprocal is exact, as that of a power of two is.
pub(super) fn divide_by_constant(node: Value) -> Option<Value> {
    let (_, x, divisor) = binary(node).filter(|_| node.element().is_float())?;
    let own_axes = Axes::from_iter(0..node.rank());
    let (source, dimensions) = divisor.as_broadcast().unwrap_or((divisor, &own_axes));
    let literal = source.as_constant().filter(|literal| literal.count() <= LONGEST_DIVISOR)?;
    let exact: Vec<f64> = (0..literal.count()).map(|at| Some(1.0 / literal.float(at)?)).collect::<Option<_>>()?;
    let reciprocals = Literal::from_floats(node.element(), literal.sizes(), exact.iter().copied()).ok()?;
    let is_exact = |(at, &exact): (usize, &f64)| {
        let is_power_of_two = |x: f64| x.is_normal() && x.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        // A host that flushes subnormal numbers would read such a reciprocal as zero.
        let is_normal = if node.element() == ElementType::F64 { exact.is_normal() } else { (exact as f32).is_normal() };
        literal.float(at).is_some_and(is_power_of_two) && is_normal && reciprocals.float(at) == Some(exact)
    };
    exact
        .iter()
        .enumerate()
        .all(is_exact)
        .then(|| x * node.graph.constant(reciprocals).broadcast(&node.sizes(), dimensions))
}

/// Powers of -1, 0, 1/2, 1, 2, 3 and 4 as a few cheap ops. The last two are as accurate as a math function.
pub(super) fn small_power(node: Value) -> Option<Value> {
    let (_, x, exponent) = binary(node).filter(|_| node.element() != ElementType::Pred)?;
    let is_float = node.element().is_float();
    let may_round_twice = !is_float || node.element().bytes() >= 4;
    Some(match exponent.as_number()? {
        0.0 => node.filled_with(1),
        1.0 => x,
        2.0 => x * x,
        exponent @ (3.0 | 4.0) if may_round_twice => {
            let square = x * x;
            square * if exponent == 3.0 { x } else { square }
        }
        -1.0 if is_float => node.filled_with(1) / x,
        0.5 if is_float => {
            // Unlike a square root, the power takes -0 to 0 and -inf to inf.
            let lowest = node.graph.constant(Literal::from_floats(node.element(), &[], [f64::NEG_INFINITY]).ok()?);
            x.equals(lowest).select(x, x.unary(Sqrt)).unary(Abs)
        }
        _ => return None,
    })
}

/// Of two conversions in a row, the first is dropped if it loses nothing.
pub(super) fn conversion_chain(node: Value) -> Option<Value> {
    let middle = node.operands[0];
    let (first, &[x]) = middle.producer()? else { return None };
    let (from, through) = (x.element(), middle.element());
    let is_lossless = match (first, node.op) {
        (Op::Convert, Op::Convert) => widens(from, through),
        (Op::BitcastConvert, Op::BitcastConvert) => from.bits() == through.bits() && through != ElementType::Pred,
        _ => false,
    };
    is_lossless.then(|| node.with(node.op.clone(), &[x]))
}

/// Whether `to` holds every value of `from`, and converts onwards as `from` does. From integers to
/// floats that is not so: a float saturates where an integer wraps.
pub(super) fn widens(from: ElementType, to: ElementType) -> bool {
    if is_discrete(from) && is_discrete(to) {
        let (from, to) = (integer_range(from), integer_range(to));
        return to.contains(from.start()) && to.contains(from.end());
    }
    let holds_more =
        from == ElementType::Pred || from.is_float() && from.bytes() < to.bytes() && from != ElementType::F8e8m0fnu;
    holds_more && to.is_float() && !to.is_minifloat()
}

//! Identities of arithmetic and of conversions.

use hlolift_ir::BinaryOp::{self, *};
use hlolift_ir::UnaryOp::{Abs, Ceil, Floor, Imag, Negate, Not, Real, RoundNearestAfz, RoundNearestEven, Sqrt};
use hlolift_ir::{Axes, Direction, ElementType, InstructionId as Id, Op};

use crate::cse::commutes;
use crate::simplifier::{Node, Simplifier, floats, integer_range};

/// The longest constant whose reciprocals are worked out.
const LONGEST_DIVISOR: usize = 4096;

fn binary(node: &Node<'_>) -> Option<(BinaryOp, Id, Id)> {
    match (node.op, node.operands) {
        (&Op::Binary(op), &[a, b]) => Some((op, a, b)),
        _ => None,
    }
}

/// Whether arithmetic in this type is exact, or wraps.
pub(super) fn is_discrete(element: ElementType) -> bool {
    element.is_integer() || element == ElementType::Pred
}

fn is_all_ones(s: &Simplifier<'_>, x: Id) -> bool {
    let ones = if s.element(x).is_signed() { -1 } else { *integer_range(s.element(x)).end() };
    s.as_integer(x) == Some(ones)
}

/// `--x = x`, `!!x = x`, `|-x| = ||x|| = |x|`, and a rounded number rounds to itself.
pub(super) fn unary_of_unary(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let inner = node.operands[0];
    let (&Op::Unary(outer), (&Op::Unary(first), &[x])) = (node.op, s.producer(inner)?) else { return None };
    let rounds = |op| matches!(op, Floor | Ceil | RoundNearestAfz | RoundNearestEven);
    match (outer, first) {
        (Negate, Negate) | (Not, Not) => Some(x),
        (Abs, Abs) => Some(inner),
        (Abs, Negate) if node.element.is_float() => Some(s.array_op(node.op, &[x], node.element, &node.sizes)),
        _ => (rounds(outer) && rounds(first)).then_some(inner),
    }
}

/// `real(complex(a, b)) = a`, `imag(complex(a, b)) = b`, and a real number is its own real part.
pub(super) fn part_of_complex(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let z = node.operands[0];
    match node.op {
        Op::Unary(Real) if s.element(z).is_float() => Some(z),
        Op::Unary(Real) => Some(s.as_binary(z, Complex)?.0),
        Op::Unary(Imag) => Some(s.as_binary(z, Complex)?.1),
        _ => None,
    }
}

/// `2 * x = x * 2`, so that the other rules look on one side only.
pub(super) fn constant_goes_right(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (op, a, b) = binary(node)?;
    (commutes(node.op) && s.as_splat(a).is_some() && s.as_splat(b).is_none()).then(|| s.binary(op, b, a))
}

/// `x - 0 = x * 1 = x << 0 = max(x, -inf) = x`, and the like. Adding a float's `+0` turns `-0` into it, and stays.
pub(super) fn neutral_operand(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (op, a, b) = binary(node)?;
    let range = integer_range(node.element);
    let is_neutral = |x: Id| match op {
        Add if node.element.is_float() => s.as_number(x).map(f64::to_bits) == Some((-0.0_f64).to_bits()),
        Add if node.element.is_complex() => false,
        Subtract if node.element.is_float() => s.as_number(x).map(f64::to_bits) == Some(0),
        Add | Subtract | Or | Xor | ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => s.is_zero(x),
        Multiply | Divide => s.as_number(x) == Some(1.0),
        And => is_all_ones(s, x),
        Maximum => s.as_number(x) == Some(f64::NEG_INFINITY) || s.as_integer(x) == Some(*range.start()),
        Minimum => s.as_number(x) == Some(f64::INFINITY) || s.as_integer(x) == Some(*range.end()),
        _ => false,
    };
    if is_neutral(b) { Some(a) } else { (matches!(op, Maximum | Minimum) && is_neutral(a)).then_some(b) }
}

/// `x * 0 = x & 0 = 0` and `x | !0 = !0` for integers. A float might be NaN or infinite.
pub(super) fn absorbing_operand(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (op, _, b) = binary(node).filter(|_| is_discrete(node.element))?;
    (matches!(op, Multiply | And) && s.is_zero(b) || op == Or && is_all_ones(s, b)).then_some(b)
}

/// `x & x = max(x, x) = x`, and `x - x = x ^ x = 0` for integers.
pub(super) fn equal_operands(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    match binary(node).filter(|(_, a, b)| a == b)? {
        (And | Or | Maximum | Minimum, x, _) => Some(x),
        (Subtract | Xor, ..) if is_discrete(node.element) => Some(s.splat(node.element, 0, &node.sizes)),
        _ => None,
    }
}

/// `a + -b = a - b`, `a - -b = a + b`, `-a * -b = a * b` and `a * -1 = -a`, all of which are exact.
pub(super) fn negated_operand(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (op, a, b) = binary(node).filter(|_| node.element.is_float() || node.element.is_signed())?;
    let scales = op == Multiply || op == Divide && node.element.is_float();
    match (op, s.as_unary(a, Negate), s.as_unary(b, Negate)) {
        (Add, _, Some(b)) => Some(s.binary(Subtract, a, b)),
        (Add, Some(a), _) => Some(s.binary(Subtract, b, a)),
        (Subtract, _, Some(b)) => Some(s.binary(Add, a, b)),
        (_, Some(a), Some(b)) if scales => Some(s.binary(op, a, b)),
        _ if scales && s.as_number(b) == Some(-1.0) => Some(s.unary(Negate, a)),
        (_, Some(a), _) if scales && s.as_splat(b).is_some() => {
            let b = s.unary(Negate, b);
            Some(s.binary(op, a, b))
        }
        _ => None,
    }
}

/// `(x + 1) + 2 = x + (1 + 2)` for integers, whose arithmetic is associative even where it wraps.
pub(super) fn gather_integer_constants(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (op, a, second) = binary(node).filter(|_| node.element.is_integer() && commutes(node.op))?;
    let (x, first) = s.as_binary(a, op)?;
    let (first, second) = (s.as_integer(first)?, s.as_integer(second)?);
    let both = match op {
        Add => first + second,
        Multiply => first.wrapping_mul(second),
        And => first & second,
        Or => first | second,
        _ => first ^ second,
    };
    let both = s.splat(node.element, both, &node.sizes);
    Some(s.binary(op, x, both))
}

/// `x / c = x * (1 / c)` for a float constant whose reciprocal is exact, as that of a power of two is.
pub(super) fn divide_by_constant(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (_, x, divisor) = binary(node).filter(|_| node.element.is_float())?;
    let (source, dimensions) =
        s.as_broadcast(divisor).unwrap_or_else(|| (divisor, Axes::from_iter(0..node.sizes.len())));
    let literal = s.as_constant(source).filter(|literal| literal.count() <= LONGEST_DIVISOR)?;
    let exact: Vec<f64> = (0..literal.count()).map(|at| Some(1.0 / literal.float(at)?)).collect::<Option<_>>()?;
    let reciprocals = floats(node.element, literal.sizes(), &exact);
    let is_exact = |(at, &exact): (usize, &f64)| {
        let is_power_of_two = |x: f64| x.is_normal() && x.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        // A host that flushes subnormal numbers would read such a reciprocal as zero.
        let is_normal = node.element == ElementType::F64 || (exact as f32).is_normal();
        literal.float(at).is_some_and(is_power_of_two) && is_normal && reciprocals.float(at) == Some(exact)
    };
    if !exact.iter().all(|it| it.is_normal()) || !exact.iter().enumerate().all(is_exact) {
        return None;
    }
    let reciprocals = s.constant(reciprocals);
    let factor = s.broadcast(reciprocals, dimensions, &node.sizes);
    Some(s.binary(Multiply, x, factor))
}

/// Powers of -1, 0, 1/2, 1, 2, 3 and 4 as a few cheap ops. The last two are as accurate as a math function.
pub(super) fn small_power(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (_, x, exponent) = binary(node).filter(|_| node.element != ElementType::Pred)?;
    let is_float = node.element.is_float();
    let may_round_twice = !is_float || node.element.bytes() >= 4;
    Some(match s.as_number(exponent)? {
        0.0 => s.splat(node.element, 1, &node.sizes),
        1.0 => x,
        2.0 => s.binary(Multiply, x, x),
        exponent @ (3.0 | 4.0) if may_round_twice => {
            let square = s.binary(Multiply, x, x);
            s.binary(Multiply, square, if exponent == 3.0 { x } else { square })
        }
        -1.0 if is_float => {
            let one = s.splat(node.element, 1, &node.sizes);
            s.binary(Divide, one, x)
        }
        0.5 if is_float => {
            // Unlike a square root, the power takes -0 to 0 and -inf to inf.
            let lowest = s.constant(floats(node.element, &[], &[f64::NEG_INFINITY]));
            let lowest = s.fill(lowest, &node.sizes);
            let (is_lowest, root) = (s.compare(Direction::Eq, x, lowest), s.unary(Sqrt, x));
            let signed = s.select(is_lowest, x, root);
            s.unary(Abs, signed)
        }
        _ => return None,
    })
}

/// Of two conversions in a row, the first is dropped if it loses nothing.
pub(super) fn conversion_chain(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let middle = node.operands[0];
    let (first, &[x]) = s.producer(middle)? else { return None };
    let (from, through) = (s.element(x), s.element(middle));
    let is_lossless = match (first, node.op) {
        (Op::Convert, Op::Convert) => widens(from, through),
        (Op::BitcastConvert, Op::BitcastConvert) => from.bits() == through.bits() && through != ElementType::Pred,
        _ => false,
    };
    is_lossless.then(|| s.array_op(node.op, &[x], node.element, &node.sizes))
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

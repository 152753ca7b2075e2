//! Elementwise ops.

use super::Inference;
use super::checks::{common_dims, no_dynamic_size, same_element};
use crate::{ArrayShape, BinaryOp, Broadcast, ComputationId, Dim, ElementType, Result, UnaryOp};

/// The element types that an op is defined on.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    All,
    Numbers,
    SignedNumbers,
    RealNumbers,
    Inexact,
    Floats,
    ComplexParts,
    Integers,
    Bits,
}

impl Domain {
    pub(super) fn check(self, operand: &ArrayShape) -> Result<()> {
        let element = operand.element;
        let is_inexact = element.is_float() || element.is_complex();
        let (contains, name) = match self {
            Self::All => return Ok(()),
            Self::Numbers => (element != ElementType::Pred, "numbers"),
            Self::SignedNumbers => (element.is_signed() || is_inexact, "signed numbers"),
            Self::RealNumbers => (element.is_integer() || element.is_float(), "integers or real floats"),
            Self::Inexact => (is_inexact, "floating-point or complex numbers"),
            Self::Floats => (element.is_float(), "real floating-point numbers"),
            Self::ComplexParts => (complex_of(element).is_some(), "f32 or f64"),
            Self::Integers => (element.is_integer(), "integers"),
            Self::Bits => (element.is_integer() || element == ElementType::Pred, "integers or pred"),
        };
        ensure!(contains, "takes {name}, not {operand}");
        Ok(())
    }
}

/// The complex type whose parts have the given type.
pub(super) fn complex_of(part: ElementType) -> Option<ElementType> {
    [ElementType::C64, ElementType::C128].into_iter().find(|complex| complex.real() == part)
}

impl Inference<'_> {
    pub(super) fn unary(&self, op: UnaryOp) -> Result<ArrayShape> {
        use UnaryOp::*;
        let [operand] = self.arrays()?;
        let same = operand.element;
        let (domain, element) = match op {
            Abs => (Domain::SignedNumbers, same.real()),
            Sign => (Domain::SignedNumbers, same),
            Negate => (Domain::Numbers, same),
            Real | Imag => (Domain::Inexact, same.real()),
            IsFinite => (Domain::Floats, ElementType::Pred),
            Ceil | Floor | RoundNearestAfz | RoundNearestEven | Erf | Lgamma | Digamma => (Domain::Floats, same),
            CountLeadingZeros | Popcnt => (Domain::Integers, same),
            Not => (Domain::Bits, same),
            Acos | Acosh | Asin | Asinh | Atanh | Cbrt | Cosh | Cosine | Exp2 | Exponential | ExponentialMinusOne
            | Log | Log2 | LogPlusOne | Logistic | Rsqrt | Sine | Sinh | Sqrt | Tan | Tanh => (Domain::Inexact, same),
        };
        domain.check(operand)?;
        Ok(operand.with_element(element))
    }

    pub(super) fn binary(&self, op: BinaryOp) -> Result<ArrayShape> {
        use BinaryOp::*;
        let [lhs, rhs] = self.arrays()?;
        same_element(lhs, rhs)?;
        let domain = match op {
            Add | Multiply | Maximum | Minimum => Domain::All,
            Subtract | Divide | Power => Domain::Numbers,
            Remainder => Domain::RealNumbers,
            Atan2 => Domain::Inexact,
            Complex => Domain::ComplexParts,
            And | Or | Xor => Domain::Bits,
            Mulhi | ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => Domain::Integers,
        };
        domain.check(lhs)?;
        let element = complex_of(lhs.element).filter(|_| op == Complex).unwrap_or(lhs.element);
        broadcast(element, lhs, rhs)
    }

    pub(super) fn compare(&self) -> Result<ArrayShape> {
        let [lhs, rhs] = self.arrays()?;
        same_element(lhs, rhs)?;
        broadcast(ElementType::Pred, lhs, rhs)
    }

    pub(super) fn select(&self) -> Result<ArrayShape> {
        let [condition, on_true, on_false] = self.arrays()?;
        ensure!(condition.element == ElementType::Pred, "needs a condition of type pred, not {condition}");
        same_element(on_true, on_false)?;
        broadcast(on_true.element, condition, &broadcast(on_true.element, on_true, on_false)?)
    }

    pub(super) fn clamp(&self) -> Result<ArrayShape> {
        let [low, operand, high] = self.arrays()?;
        same_element(low, operand)?;
        same_element(operand, high)?;
        broadcast(operand.element, &broadcast(operand.element, low, operand)?, high)
    }

    pub(super) fn fma(&self) -> Result<ArrayShape> {
        let [a, b, c] = self.arrays()?;
        same_element(a, b)?;
        same_element(a, c)?;
        Domain::Floats.check(a)?;
        broadcast(a.element, &broadcast(a.element, a, b)?, c)
    }

    pub(super) fn convert(&self) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        Ok(operand.with_element(self.declared_array()?.element))
    }

    pub(super) fn stochastic_convert(&self) -> Result<ArrayShape> {
        let ([operand, random], element) = (self.arrays()?, self.declared_array()?.element);
        Domain::Floats.check(operand)?;
        let is_as_wide = random.element.is_unsigned() && random.element.bits() == operand.element.bits();
        ensure!(is_as_wide, "needs unsigned random numbers as wide as those of {operand}, not {random}");
        ensure!(element.is_integer(), "gives integers, not {element}");
        broadcast(element, operand, random)
    }

    pub(super) fn bitcast_convert(&self) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        let (from, to) = (operand.element, self.declared_array()?.element);
        let is_pred = |element| element == ElementType::Pred;
        ensure!(from.is_complex() == to.is_complex() && is_pred(from) == is_pred(to), "cannot turn {from} into {to}");
        let (own, new) = (from.bits() as usize, to.bits() as usize);
        ensure!(
            own.max(new) % own.min(new) == 0,
            "cannot turn {from} into {to}, since neither is a multiple of the other"
        );
        let mut result = operand.with_element(to);
        if own > new {
            result.dims.push(Dim::Fixed(own / new));
        } else if own < new {
            let parts = new / own;
            match result.dims.pop() {
                Some(Dim::Fixed(last)) if last == parts => {}
                None | Some(Dim::Fixed(_)) => {
                    return Err(invalid!("needs a last axis of {parts} to make {to} from {operand}"));
                }
                Some(_) => return Err(no_dynamic_size(operand)),
            }
        }
        Ok(result)
    }

    pub(super) fn reduce_precision(&self, exponent_bits: u32) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        Domain::Floats.check(operand)?;
        ensure!(exponent_bits >= 1, "needs exponent_bits of at least 1");
        Ok(operand.clone())
    }

    pub(super) fn map(&self, to_apply: ComputationId) -> Result<ArrayShape> {
        let operands = self.many_arrays(1)?;
        let dims = common_dims(&operands)?;
        let function = self.scalar_callee("to_apply", to_apply, operands.iter().map(|operand| operand.element))?;
        let (name, result) = (&function.name, function.result_shape());
        match result.as_array() {
            Some(scalar) if scalar.rank() == 0 => Ok(ArrayShape { element: scalar.element, dims }),
            _ => Err(invalid!("needs its to_apply computation to return a scalar, but `{name}` returns {result}")),
        }
    }
}

fn broadcast(element: ElementType, lhs: &ArrayShape, rhs: &ArrayShape) -> Result<ArrayShape> {
    if lhs.dims == rhs.dims {
        return Ok(lhs.with_element(element));
    }
    let dims = Broadcast::dims(&lhs.dims, &rhs.dims).ok_or_else(|| {
        invalid!("cannot broadcast {lhs} with {rhs}")
            .with_help("aligned at the right, each pair of sizes must be equal, or one of them 1")
    })?;
    Ok(ArrayShape { element, dims })
}

//! Sizes that are computed from named ones, such as `2*n+1` or `(h+1)/2`.
//!
//! A formula is a polynomial in [`Factor`]s, kept in one canonical form. Two that are equal in that form are equal
//! at every call, and so the text of a formula serves as the name of its size.

mod facts;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

pub use facts::Facts;

use crate::{Dim, SizeName, limits};

/// The most terms and factors in a formula that is still worth keeping.
const MOST_PARTS: usize = 48;

/// An integer that depends on named sizes. Division rounds down.
///
/// ```
/// use hlolift_ir::Formula;
///
/// let height: Formula = "h".parse()?;
/// let windows = (height - 2) / 2 + 1;
/// assert_eq!(windows, "h / 2".parse()?);
/// assert_eq!((windows * 2).to_string(), "2*(h/2)");
/// # Ok::<(), hlolift_ir::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula {
    /// The coefficient, never 0, of each sorted product of factors. Coefficients saturate, far past the point where
    /// a formula stops being [tractable](Self::is_tractable).
    terms: BTreeMap<Vec<Factor>, i128>,
}

/// What the terms of a [`Formula`] are products of. None is ever negative.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Factor {
    /// A size that an argument gives.
    Name(SizeName),
    /// A quotient, rounded down. Each coefficient of the dividend is between 1 and the divisor.
    Quotient(Formula, i128),
    /// The greater of a formula and 0.
    Positive(Formula),
}

impl Formula {
    /// Each term, as its coefficient and its factors. The constant has no factors, and comes first.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (i128, &[Factor])> + Clone {
        self.terms.iter().map(|(factors, &coefficient)| (coefficient, &factors[..]))
    }

    /// The number, if it is the same at every call.
    pub fn constant(&self) -> Option<i128> {
        self.terms().all(|(_, factors)| factors.is_empty()).then(|| self.offset())
    }

    /// The name, if the formula is nothing else.
    pub fn name(&self) -> Option<SizeName> {
        match self.terms().next() {
            Some((1, &[Factor::Name(name)])) if self.terms.len() == 1 => Some(name),
            _ => None,
        }
    }

    /// Every name in it, at any depth.
    pub fn names(&self) -> Vec<SizeName> {
        let names = |factor: &Factor| match factor {
            Factor::Name(name) => vec![*name],
            Factor::Quotient(inner, _) | Factor::Positive(inner) => inner.names(),
        };
        self.terms.keys().flatten().flat_map(names).collect()
    }

    /// Whether it is small enough to go on computing with. One operation on such formulas is exact.
    pub fn is_tractable(&self) -> bool {
        self.parts().is_some_and(|parts| parts <= MOST_PARTS)
    }

    /// The greater of the two.
    #[must_use]
    pub fn greater(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        (self - other.clone()).positive() + other
    }

    /// The lesser of the two.
    #[must_use]
    pub fn lesser(self, other: impl Into<Self>) -> Self {
        self.clone() - (self - other).positive()
    }

    /// How far this many elements reach when they lie `step` apart.
    #[must_use]
    pub fn spread(self, step: impl Into<Self>) -> Self {
        (self.clone() - 1).positive() * (step.into() - 1) + self
    }

    /// How many places a window of the given span takes along this many elements, padding included.
    #[must_use]
    pub fn windows(self, span: impl Into<Self>, stride: usize) -> Self {
        (self - span + stride).positive() / stride as i128
    }

    /// The product of any number of formulas, if it is tractable.
    pub fn product(factors: impl IntoIterator<Item = Self>) -> Option<Self> {
        factors.into_iter().try_fold(Self::from(1), |product, factor| Some(product * factor).filter(Self::is_tractable))
    }

    /// The quotient by a formula of one term, if that is a factor of every term.
    pub fn exact_quotient(&self, divisor: &Self) -> Option<Self> {
        let (multiple, common) = itertools::Itertools::exactly_one(divisor.terms()).ok()?;
        let term = |(coefficient, factors): (i128, &[Factor])| {
            let mut rest = factors.to_vec();
            for factor in common {
                rest.remove(rest.iter().position(|it| it == factor)?);
            }
            (coefficient % multiple == 0).then(|| Self::term(coefficient / multiple, rest))
        };
        self.terms().map(term).sum()
    }

    /// The formula with what `value` gives in place of some names, if that is tractable.
    pub fn substitute(&self, value: &dyn Fn(SizeName) -> Option<Self>) -> Option<Self> {
        self.map_factors(&|factor| match factor {
            Factor::Name(name) => Some(value(*name).unwrap_or_else(|| factor.clone().into())),
            Factor::Quotient(dividend, divisor) => Some(dividend.substitute(value)? / *divisor),
            Factor::Positive(inner) => Some(inner.substitute(value)?.positive()),
        })
    }

    fn map_factors(&self, map: &dyn Fn(&Factor) -> Option<Self>) -> Option<Self> {
        let term = |(coefficient, factors): (i128, &[Factor])| {
            let factors = factors.iter().map(map).collect::<Option<Vec<_>>>()?;
            Self::product(factors.into_iter().chain([coefficient.into()]))
        };
        self.terms().map(term).sum::<Option<Self>>().filter(Self::is_tractable)
    }

    /// `max(f, 0)` is `f + max(-f, 0)`. The form in which the last term is positive is the canonical one.
    fn positive(self) -> Self {
        match self.terms.last_key_value().map(|(_, &coefficient)| coefficient) {
            _ if self.terms().all(|(coefficient, _)| coefficient > 0) => self,
            _ if self.terms().all(|(coefficient, _)| coefficient < 0) => Self::default(),
            Some(..0) => self.clone() + Factor::Positive(-self),
            _ => Factor::Positive(self).into(),
        }
    }

    fn term(coefficient: i128, factors: Vec<Factor>) -> Self {
        Self { terms: (coefficient != 0).then_some((factors, coefficient)).into_iter().collect() }
    }

    fn offset(&self) -> i128 {
        self.terms.get(&[][..]).copied().unwrap_or(0)
    }

    /// How many terms and factors it has, unless a number in it is too large for a size.
    fn parts(&self) -> Option<usize> {
        let is_small = |number: i128| number.unsigned_abs() <= limits::EXTENT as u128;
        let factor = |factor: &Factor| match factor {
            Factor::Name(_) => Some(1),
            Factor::Quotient(inner, divisor) => Some(1 + inner.parts().filter(|_| is_small(*divisor))?),
            Factor::Positive(inner) => Some(1 + inner.parts()?),
        };
        let term = |(coefficient, factors): (i128, &[Factor])| {
            Some(1 + factors.iter().map(factor).sum::<Option<usize>>().filter(|_| is_small(coefficient))?)
        };
        self.terms().map(term).sum()
    }

    fn map_coefficients(&self, map: impl Fn(i128) -> i128) -> Self {
        self.terms().map(|(coefficient, factors)| Self::term(map(coefficient), factors.to_vec())).sum()
    }
}

impl Dim {
    /// The size as a formula, if it is [exact](Self::is_exact).
    pub fn formula(self) -> Option<Formula> {
        match self {
            Self::Fixed(size) => Some(size.into()),
            Self::Named(name) => name.parse().ok(),
            _ => None,
        }
    }
}

impl From<Formula> for Dim {
    /// What a shape can say of an axis of this size.
    fn from(size: Formula) -> Self {
        match size.constant() {
            Some(number) => number.try_into().map_or(Self::Any, Self::Fixed),
            None if size.is_tractable() => Self::Named(size.to_string().as_str().into()),
            None => Self::Any,
        }
    }
}

impl From<Factor> for Formula {
    fn from(factor: Factor) -> Self {
        Self::term(1, vec![factor])
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Formula {
            fn from(number: $number) -> Self {
                Self::term(number as i128, Vec::new())
            }
        }
    )*};
}

numbers!(i32, i64, i128, usize);

impl<T: Into<Formula>> Add<T> for Formula {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        for (factors, coefficient) in other.into().terms {
            let sum = self.terms.entry(factors).or_default();
            *sum = sum.saturating_add(coefficient);
        }
        self.terms.retain(|_, coefficient| *coefficient != 0);
        self
    }
}

impl Sum for Formula {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

impl Neg for Formula {
    type Output = Self;

    fn neg(self) -> Self {
        self.map_coefficients(i128::saturating_neg)
    }
}

impl<T: Into<Formula>> Sub<T> for Formula {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + -other.into()
    }
}

impl<T: Into<Formula>> Mul<T> for Formula {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let pairs = itertools::iproduct!(self.terms(), other.terms());
        pairs
            .map(|((a, left), (b, right))| {
                Self::term(a.saturating_mul(b), itertools::merge(left, right).cloned().collect())
            })
            .sum()
    }
}

/// Division by a positive number, rounding down.
impl Div<i128> for Formula {
    type Output = Self;

    fn div(self, divisor: i128) -> Self {
        // `(d*whole + rest) / d` is `whole + rest/d`, and `(2*x + 1) / 4` is `x/2`.
        let whole = self.map_coefficients(|coefficient| coefficient.div_euclid(divisor));
        let rest = self.map_coefficients(|coefficient| coefficient.rem_euclid(divisor));
        let varying = rest.terms().filter(|(_, factors)| !factors.is_empty());
        match varying.fold(divisor, |common, (coefficient, _)| gcd(common, coefficient)) {
            common if common == divisor => whole,
            common => whole + Factor::Quotient(rest.map_coefficients(|it| it / common), divisor / common),
        }
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

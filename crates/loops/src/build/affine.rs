//! The index algebra: sums of multiples of `I64` values, and what can be proved about them.
//!
//! Anything that is not linear (a product, a quotient, a loaded index) is a value of its own, an atom.
//! Equal atoms are one value, so they cancel: this is how a reshape of a stored array costs nothing.

use std::ops::{Add, Mul, Neg, Sub};

use itertools::{EitherOrBoth, Itertools};
use smallvec::{SmallVec, smallvec};

use super::{Builder, Range};
use crate::{Binary, Cast, Kind, Node, Relation, Value};

/// `constant + sum of coefficient * atom`. Sizes are checked, so it never overflows where it is used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Affine {
    pub(super) constant: i64,
    /// Sorted by atom. No coefficient is 0.
    pub(super) terms: SmallVec<[(Value, i64); 2]>,
}

impl Affine {
    pub fn atom(value: Value) -> Self {
        Self { constant: 0, terms: smallvec![(value, 1)] }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is(&self, constant: i64) -> bool {
        self.as_constant() == Some(constant)
    }

    pub fn coefficient(&self, atom: Value) -> i64 {
        self.terms.iter().find(|term| term.0 == atom).map_or(0, |term| term.1)
    }

    /// The greatest number that divides it whatever its atoms are; 0 if it is 0.
    pub(super) fn content(&self) -> i64 {
        self.terms.iter().fold(self.constant.abs(), |common, term| super::division::gcd(common, term.1))
    }

    /// This expression with `replacement` wherever `atom` is a term.
    pub fn substitute(&self, atom: Value, replacement: &Self) -> Self {
        self + (replacement - Self::atom(atom)) * self.coefficient(atom)
    }

    /// `self + factor * other`.
    fn add_multiple(&self, factor: i64, other: &Self) -> Self {
        let constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        if other.terms.is_empty() {
            return Self { constant, terms: self.terms.clone() };
        }
        let terms = self.terms.iter().merge_join_by(&other.terms, |a, b| a.0.cmp(&b.0)).map(|pair| match pair {
            EitherOrBoth::Left(&term) => term,
            EitherOrBoth::Right(&(atom, b)) => (atom, b.wrapping_mul(factor)),
            EitherOrBoth::Both(&(atom, a), &(_, b)) => (atom, a.wrapping_add(b.wrapping_mul(factor))),
        });
        Self { constant, terms: terms.filter(|term| term.1 != 0).collect() }
    }
}

impl From<i64> for Affine {
    fn from(constant: i64) -> Self {
        Self { constant, terms: SmallVec::new() }
    }
}

impl From<&Affine> for Affine {
    fn from(affine: &Affine) -> Self {
        affine.clone()
    }
}

macro_rules! operators {
    ($($left:ty),*) => {$(
        impl<T: Into<Affine>> Add<T> for $left {
            type Output = Affine;
            fn add(self, other: T) -> Affine {
                self.add_multiple(1, &other.into())
            }
        }
        impl<T: Into<Affine>> Sub<T> for $left {
            type Output = Affine;
            fn sub(self, other: T) -> Affine {
                self.add_multiple(-1, &other.into())
            }
        }
        impl Mul<i64> for $left {
            type Output = Affine;
            fn mul(self, factor: i64) -> Affine {
                Affine::default().add_multiple(factor, &self)
            }
        }
        impl Neg for $left {
            type Output = Affine;
            fn neg(self) -> Affine {
                self * -1
            }
        }
    )*};
}

operators!(Affine, &Affine);

/// How far [`Builder::affine`] looks into the arithmetic of the program.
const SEARCH_DEPTH: u32 = 6;

impl Builder {
    /// A signed scalar integer as an expression. It sees through arithmetic that cannot wrap.
    pub fn affine(&mut self, value: Value) -> Affine {
        self.affine_within(value, SEARCH_DEPTH)
    }

    fn affine_within(&mut self, value: Value, depth: u32) -> Affine {
        match *self.node(value) {
            Node::Constant(constant) => return constant.into(),
            _ if depth == 0 => {}
            Node::Cast(Cast::Signed, x)
                if !self.kind(x).is_float() && Range::of(self.kind(value)).contains(self.range(x)) =>
            {
                return self.affine_within(x, depth);
            }
            Node::Binary(op @ (Binary::Add | Binary::Subtract | Binary::Multiply | Binary::ShiftLeft), a, b)
                if self.exact_range(op, a, b).is_some() =>
            {
                let (a, b) = (self.affine_within(a, depth - 1), self.affine_within(b, depth - 1));
                match (op, b.as_constant()) {
                    (Binary::Add, _) => return a + b,
                    (Binary::Subtract, _) => return a - b,
                    (Binary::Multiply, _) => return self.product(&a, &b),
                    (_, Some(count)) => return a * (1 << count),
                    (_, None) => {}
                }
            }
            _ => {}
        }
        Affine::atom(self.cast(Cast::Signed, value, Kind::I64))
    }

    /// An expression as an `I64`.
    pub fn value(&mut self, affine: &Affine) -> Value {
        let zero = self.word(0);
        let sum = self.add_terms(zero, affine);
        self.with(Binary::Add, sum, affine.constant)
    }

    /// Adds the terms of an expression, outermost first, so that partial sums leave the inner loops.
    pub(super) fn add_terms(&mut self, start: Value, affine: &Affine) -> Value {
        let mut terms = affine.terms.clone();
        terms.sort_by_key(|&(atom, coefficient)| (self.depth(atom), coefficient < 0));
        terms.into_iter().fold(start, |sum, (atom, coefficient)| {
            let multiple = self.with(Binary::Multiply, atom, coefficient.wrapping_abs());
            self.binary(if coefficient < 0 { Binary::Subtract } else { Binary::Add }, sum, multiple)
        })
    }

    pub fn product(&mut self, a: &Affine, b: &Affine) -> Affine {
        let mut product = a * b.constant + (b - b.constant) * a.constant;
        for (&(x, m), &(y, n)) in a.terms.iter().cartesian_product(&b.terms) {
            let mut factors = self.factors(x);
            factors.extend(self.factors(y));
            product = product + self.monomial(factors) * m.wrapping_mul(n);
        }
        product
    }

    pub fn product_of<'a>(&mut self, factors: impl IntoIterator<Item = &'a Affine>) -> Affine {
        factors.into_iter().fold(1.into(), |product, factor| self.product(&product, factor))
    }

    /// The atoms that [`Self::monomial`] multiplied.
    pub(super) fn factors(&self, mut atom: Value) -> SmallVec<[Value; 4]> {
        let mut factors = SmallVec::new();
        while let Node::Binary(Binary::Multiply, a, b) = *self.node(atom)
            && self.bits(b).is_none()
            && factors.len() < 16
        {
            let is_product = matches!(self.node(b), Node::Binary(Binary::Multiply, ..));
            factors.push(if is_product { a } else { b });
            atom = if is_product { b } else { a };
        }
        factors.push(atom);
        factors
    }

    /// A product of atoms, in the one order that makes equal products one value.
    pub(super) fn monomial(&mut self, mut factors: SmallVec<[Value; 4]>) -> Affine {
        factors.sort_by_key(|&factor| (self.depth(factor), factor));
        factors.into_iter().reduce(|a, b| self.binary(Binary::Multiply, a, b)).map_or(1.into(), Affine::atom)
    }

    /// The interval of an expression, cut to that of an `i64`.
    pub fn bounds(&self, affine: &Affine) -> Range {
        let start = i128::from(affine.constant);
        let (low, high) = affine.terms.iter().fold((start, start), |(low, high), &(atom, coefficient)| {
            let range = self.range(atom);
            let [a, b] = [range.low, range.high].map(|end| i128::from(end) * i128::from(coefficient));
            (low.saturating_add(a.min(b)), high.saturating_add(a.max(b)))
        });
        let [low, high] = [low, high].map(|end| end.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        Range::new(low, high)
    }

    /// Takes it as a fact, for the rest of the current block, that an expression is at least 0.
    pub fn assume(&mut self, affine: Affine) {
        if self.bounds(&affine).low < 0 {
            self.facts.push(affine);
        }
    }

    /// Whether an expression is certainly at least 0.
    pub fn proves(&self, affine: &Affine) -> bool {
        self.bounds(affine).low >= 0
            || !affine.terms.is_empty() && self.facts.iter().any(|fact| self.bounds(&(affine - fact)).low >= 0)
    }

    /// Whether the interval or a fact shows each end of a range. Nothing is subtracted from an expression that may be
    /// near the ends of `i64`.
    pub fn knows_within(&self, affine: &Affine, range: Range) -> bool {
        let (bounds, is_fact) = (self.bounds(affine), |slack: Affine| self.facts.contains(&slack));
        (bounds.low >= range.low || is_fact(affine - range.low))
            && (bounds.high <= range.high || is_fact(-affine + range.high))
    }

    /// The `Bool` that says whether an expression is at least 0.
    pub fn is_non_negative(&mut self, affine: &Affine) -> Value {
        if self.proves(affine) {
            return self.boolean(true);
        }
        if self.proves(&(-affine - 1)) {
            return self.boolean(false);
        }
        let (limit, terms) = (self.word(affine.constant.wrapping_neg()), self.value(&(affine - affine.constant)));
        self.compare(Relation::AtMost, limit, terms)
    }

    /// The `Bool` that says whether each of some expressions is at least 0.
    pub fn are_non_negative(&mut self, all: impl IntoIterator<Item = Affine>) -> Value {
        all.into_iter().fold(self.boolean(true), |others, affine| {
            let holds = self.is_non_negative(&affine);
            self.and(others, holds)
        })
    }

    pub fn are_equal(&mut self, a: &Affine, b: &Affine) -> Value {
        if let Some(difference) = (a - b).as_constant() {
            return self.boolean(difference == 0);
        }
        let (a, b) = (self.value(a), self.value(b));
        self.compare(Relation::Equal, a, b)
    }

    pub fn min(&mut self, a: &Affine, b: &Affine) -> Affine {
        self.extreme(Binary::Min, a, b)
    }

    pub fn max(&mut self, a: &Affine, b: &Affine) -> Affine {
        self.extreme(Binary::Max, a, b)
    }

    fn extreme(&mut self, op: Binary, a: &Affine, b: &Affine) -> Affine {
        // An unchecked index may be near the ends of `i64`, where the difference of the two would wrap.
        let is_moderate = |x: &Affine| x.constant.unsigned_abs() < 1 << 62;
        for (low, high) in [(a, b), (b, a)] {
            if is_moderate(low) && is_moderate(high) && self.proves(&(high - low)) {
                return if op == Binary::Min { low.clone() } else { high.clone() };
            }
        }
        let (a, b) = (self.value(a), self.value(b));
        let extreme = self.binary(op, a, b);
        self.affine_within(extreme, 0)
    }
}

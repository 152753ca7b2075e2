//! Division in the index algebra. A remainder is `x - divisor * quotient`, so it needs no rules of its own.

use super::{Affine, Builder, Range};
use crate::{Binary, Value};

impl Builder {
    /// `x / divisor`, where `x` is at least 0. A divisor of 0, as in an empty loop, counts as 1.
    pub fn quotient(&mut self, x: &Affine, divisor: &Affine) -> Affine {
        if divisor.is(1) || divisor.is(0) {
            return x.clone();
        }
        if self.is_varying(x) {
            self.note(|sketch| sketch.is_warped = true);
        }
        // `(divisor * whole + rest) / divisor` is `whole + rest / divisor`.
        let (whole, rest) = self.split_multiples(x, divisor);
        if self.proves(&rest) {
            whole + self.irreducible_quotient(&rest, divisor)
        } else {
            self.irreducible_quotient(x, divisor)
        }
    }

    /// `x / divisor` rounded up, where `x` is at least 0.
    pub fn quotient_up(&mut self, x: &Affine, divisor: &Affine) -> Affine {
        let divisor = self.max(divisor, &1.into());
        self.quotient(&(x + &divisor - 1), &divisor)
    }

    /// Like [`Self::quotient`], where the caller goes on to check that the divisor is a factor.
    pub fn exact_quotient(&mut self, x: &Affine, divisor: &Affine) -> Affine {
        match self.split_multiples(x, divisor) {
            (whole, rest) if rest.is(0) => whole,
            _ => self.quotient(x, divisor),
        }
    }

    pub fn divide(&mut self, x: &Affine, divisor: &Affine) -> (Affine, Affine) {
        let quotient = self.quotient(x, divisor);
        let remainder = x - self.product(&quotient, divisor);
        (quotient, remainder)
    }

    /// The same number from here on, with a range that the caller vouches for. Nothing cancels against it.
    pub fn refine_affine(&mut self, x: &Affine, range: Range) -> Affine {
        if range.contains(self.bounds(x)) || x.as_constant().is_some() {
            return x.clone();
        }
        let value = self.value(x);
        Affine::atom(self.refine(value, range))
    }

    /// An index that the caller vouches is in `0..count`, as one atom that is known to be.
    pub fn index_below(&mut self, index: &Affine, count: &Affine) -> Affine {
        let index = self.refine_affine(index, Range::new(0, self.bounds(count).high.max(1) - 1));
        self.assume(count - &index - 1);
        index
    }

    fn split_multiples(&mut self, x: &Affine, divisor: &Affine) -> (Affine, Affine) {
        let mut whole = Affine::default();
        match (divisor.constant, &divisor.terms[..]) {
            (divisor @ 1.., []) => {
                whole.terms =
                    x.terms.iter().filter(|term| term.1 % divisor == 0).map(|&(atom, n)| (atom, n / divisor)).collect();
                let others = x - &whole * divisor;
                // A loose bound would bring in a constant that overflows once it is scaled and divided again.
                whole.constant = match self.bounds(&others).low {
                    low if low >= others.constant.min(0).saturating_sub(1 << 16) => low.div_euclid(divisor),
                    _ => 0,
                };
            }
            (0, &[(size, multiple @ 1..)]) if self.proves(&(divisor - 1)) => {
                for &(atom, coefficient) in x.terms.iter().filter(|term| term.1 % multiple == 0) {
                    if let Some(cofactor) = self.cofactor(atom, size) {
                        whole = whole + cofactor * (coefficient / multiple);
                    }
                }
            }
            _ => {}
        }
        let rest = x - self.product(&whole, divisor);
        (whole, rest)
    }

    /// What `factor` was multiplied by to give `product`.
    pub(super) fn cofactor(&mut self, product: Value, factor: Value) -> Option<Affine> {
        let mut factors = self.factors(product);
        for factor in self.factors(factor) {
            factors.remove(factors.iter().position(|&other| other == factor)?);
        }
        Some(self.monomial(factors))
    }

    fn irreducible_quotient(&mut self, x: &Affine, divisor: &Affine) -> Affine {
        if self.proves(&(divisor - x - 1)) {
            return 0.into();
        }
        // A quotient may be hoisted to where the facts do not hold, and its range must hold there too.
        let Range { low, high } = self.bounds(x);
        let dividend = |code: &mut Self| {
            let x = code.value(x);
            if low < 0 { code.with(Binary::Max, x, 0) } else { x }
        };
        let Some(divisor @ 1..) = divisor.as_constant() else {
            let (x, divisor) = (dividend(self), self.value(divisor));
            let divisor = self.with(Binary::MaxUnsigned, divisor, 1);
            let quotient = self.binary(Binary::DivideUnsigned, x, divisor);
            return self.bounded_atom(quotient, high);
        };
        // `(8 * y + 3) / 40` is `y / 5`, so the lanes of a vector share a quotient.
        let common = x.terms.iter().fold(divisor, |common, term| gcd(common, term.1));
        if common > 1 {
            let terms = x.terms.iter().map(|&(atom, n)| (atom, n / common)).collect();
            return self
                .quotient(&Affine { constant: x.constant.div_euclid(common), terms }, &(divisor / common).into());
        }
        let x = dividend(self);
        let quotient = if divisor.count_ones() > 1 && high.max(divisor) <= u32::MAX.into() {
            // For 32-bit operands, multiplying by `2^64 / divisor` rounded up is exact.
            self.with(Binary::MultiplyHigh, x, (u64::MAX / divisor as u64 + 1) as i64)
        } else {
            self.with(Binary::DivideUnsigned, x, divisor)
        };
        self.bounded_atom(quotient, high / divisor)
    }

    /// A quotient as an atom between 0 and `high`. It is a value of its own, so that the program's own
    /// divisions, of numbers that may be negative, do not take on its range.
    fn bounded_atom(&mut self, quotient: Value, high: i64) -> Affine {
        if let Some(constant) = self.bits(quotient) {
            return constant.into();
        }
        let atom = self.make(crate::Node::Refined(quotient), self.ty(quotient));
        self.knowledge[atom.position()].range = Range::new(0, high.max(0));
        Affine::atom(atom)
    }
}

pub(super) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

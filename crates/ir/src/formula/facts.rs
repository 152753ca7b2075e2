//! What can be proved of a formula.

use rustc_hash::FxHashMap;

use super::{Factor, Formula};
use crate::{SizeName, limits};

/// The most inequalities between several sizes that are kept.
const MOST_RELATIONS: usize = 16;

/// How many quotients and maximums a proof looks into, one after another.
const SEARCH_DEPTH: usize = 4;

/// Inequalities that hold in every call that is not refused.
///
/// ```
/// use hlolift_ir::{Facts, Formula};
///
/// let mut facts = Facts::default();
/// facts.assume("n - 1".parse()?);
/// assert_eq!(facts.range(&"2*n".parse()?).0, 2);
/// assert_eq!(facts.simplify(&"max(n, 1)".parse()?), "n".parse::<Formula>()?);
/// # Ok::<(), hlolift_ir::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Facts {
    floors: FxHashMap<Factor, i128>,
    ceilings: FxHashMap<SizeName, i128>,
    /// Other formulas that are at least 0.
    relations: Vec<Formula>,
}

impl Facts {
    /// Takes it that a formula is at least 0.
    pub fn assume(&mut self, slack: Formula) {
        let offset = slack.offset();
        match (slack.clone() - offset).terms().collect::<Vec<_>>()[..] {
            [(coefficient @ 1.., [factor])] => self.raise(factor, -offset.div_euclid(coefficient)),
            _ if self.relations.len() < MOST_RELATIONS => self.relations.push(slack),
            _ => {}
        }
    }

    /// Takes it that a name is at most `most`, in place of the limit on dynamic sizes.
    pub fn limit(&mut self, name: SizeName, most: i128) {
        self.ceilings.insert(name, most);
    }

    /// A least and a greatest value.
    pub fn range(&self, formula: &Formula) -> (i128, i128) {
        (self.least(formula, SEARCH_DEPTH), self.least(&-formula.clone(), SEARCH_DEPTH).saturating_neg())
    }

    /// The formula without the maximums that these facts decide.
    pub fn simplify(&self, formula: &Formula) -> Formula {
        let simpler = formula.map_factors(&|factor| {
            Some(match factor {
                Factor::Name(_) => factor.clone().into(),
                Factor::Quotient(dividend, divisor) => self.simplify(dividend) / *divisor,
                Factor::Positive(inner) => match self.simplify(inner) {
                    inner if self.range(&inner).0 >= 0 => inner,
                    inner if self.range(&inner).1 <= 0 => Formula::default(),
                    inner => inner.positive(),
                },
            })
        });
        simpler.unwrap_or_else(|| formula.clone())
    }

    /// Intervals alone do not see that `n - 2*(n/2)` is never negative, so a factor is replaced by what it lies between.
    fn least(&self, formula: &Formula, depth: usize) -> i128 {
        let beyond = self.relations.iter().map(|slack| self.interval(&(formula.clone() - slack.clone())).0);
        let plain = beyond.fold(self.interval(formula).0, i128::max);
        let compound =
            formula.terms().rev().find(|(_, factors)| matches!(factors, [Factor::Quotient(..) | Factor::Positive(_)]));
        let Some((coefficient, [factor])) = compound.filter(|_| depth > 0 && formula.is_tractable()) else {
            return plain;
        };
        let rest = formula.clone() - Formula::from(factor.clone()) * coefficient;
        plain.max(match factor {
            Factor::Quotient(dividend, divisor) => {
                let multiple = dividend.clone() - if coefficient > 0 { divisor - 1 } else { 0 };
                match self.least(&(rest * *divisor + multiple * coefficient), depth - 1) {
                    i128::MIN => i128::MIN,
                    scaled => (scaled + divisor - 1).div_euclid(*divisor),
                }
            }
            Factor::Positive(inner) => {
                let [a, b] = [rest.clone() + inner.clone() * coefficient, rest].map(|it| self.least(&it, depth - 1));
                if coefficient > 0 { a.max(b) } else { a.min(b) }
            }
            Factor::Name(_) => plain,
        })
    }

    fn raise(&mut self, factor: &Factor, least: i128) {
        let known = self.floors.entry(factor.clone()).or_default();
        *known = least.max(*known);
        match factor {
            Factor::Quotient(dividend, divisor) => self.assume(dividend.clone() - least.saturating_mul(*divisor)),
            Factor::Positive(inner) if least > 0 => self.assume(inner.clone() - least),
            _ => {}
        }
    }

    /// The ends saturate. Those of a term that does are dropped, so that they do not cancel against another's.
    fn interval(&self, formula: &Formula) -> (i128, i128) {
        const HUGE: i128 = 1 << 120;
        formula.terms().fold((0, 0), |(least, most): (i128, i128), (coefficient, factors)| {
            let ends = factors.iter().map(|factor| self.interval_of_factor(factor));
            let (a, b) =
                ends.fold((coefficient, coefficient), |(a, b), (c, d)| (a.saturating_mul(c), b.saturating_mul(d)));
            let (low, high) = (a.min(b), a.max(b));
            (
                if low < -HUGE || least == i128::MIN { i128::MIN } else { least + low.min(HUGE) },
                if high > HUGE || most == i128::MAX { i128::MAX } else { most + high.max(-HUGE) },
            )
        })
    }

    fn interval_of_factor(&self, factor: &Factor) -> (i128, i128) {
        let (least, most) = match factor {
            Factor::Name(name) => (0, self.ceilings.get(name).copied().unwrap_or(limits::DYNAMIC_SIZE as i128)),
            Factor::Quotient(dividend, divisor) => match self.interval(dividend) {
                (least, i128::MAX) => (least / divisor, i128::MAX),
                (least, most) => (least / divisor, most / divisor),
            },
            Factor::Positive(inner) => self.interval(inner),
        };
        let least = least.max(self.floors.get(factor).copied().unwrap_or(0));
        (least, most.max(least))
    }
}

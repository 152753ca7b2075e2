//! The text of a formula: names, numbers, `+`, `-`, `*`, `/` by a number, `max`, `min` and parentheses.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::{Factor, Formula, MOST_PARTS};
use crate::{Error, Result};

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(number) = self.constant() {
            return number.fmt(f);
        }
        let terms = self.terms().sorted_by_key(|&(coefficient, factors)| (factors.is_empty(), coefficient < 0));
        for (position, (coefficient, factors)) in terms.enumerate() {
            f.write_str(if coefficient < 0 {
                "-"
            } else if position > 0 {
                "+"
            } else {
                ""
            })?;
            let is_alone = factors.len() == 1 && coefficient.abs() == 1;
            let multiple = (factors.is_empty() || coefficient.abs() != 1).then(|| coefficient.abs().to_string());
            let factor = |factor: &Factor| match factor {
                Factor::Name(name) => name.to_string(),
                Factor::Positive(inner) => format!("max({inner},0)"),
                Factor::Quotient(dividend, divisor) => {
                    let dividend = dividend.name().map_or_else(|| format!("({dividend})"), |name| name.to_string());
                    if is_alone { format!("{dividend}/{divisor}") } else { format!("({dividend}/{divisor})") }
                }
            };
            multiple.into_iter().chain(factors.iter().map(factor)).format("*").fmt(f)?;
        }
        Ok(())
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut reader = Reader { rest: text, depth: 0 };
        let formula = reader.sum()?;
        if reader.rest.trim_start().is_empty() { Ok(formula) } else { Err(reader.expected("an operator")) }
    }
}

struct Reader<'t> {
    rest: &'t str,
    depth: usize,
}

impl Reader<'_> {
    /// A sign applies to a whole product, so `-n/2` is `-(n/2)`.
    fn sum(&mut self) -> Result<Formula> {
        let mut sum = if self.rest.trim_start().starts_with('-') { Formula::default() } else { self.product()? };
        loop {
            sum = tractable(match () {
                () if self.eat("+") => sum + self.product()?,
                () if self.eat("-") => sum - self.product()?,
                () => return Ok(sum),
            })?;
        }
    }

    fn product(&mut self) -> Result<Formula> {
        let mut product = self.factor()?;
        loop {
            product = tractable(match () {
                () if self.eat("*") => product * self.factor()?,
                () if self.eat("/") => match self.factor()?.constant() {
                    Some(divisor @ 1..) => product / divisor,
                    _ => return Err(Error::invalid("a size can be divided only by a positive number")),
                },
                () => return Ok(product),
            })?;
        }
    }

    fn factor(&mut self) -> Result<Formula> {
        self.rest = self.rest.trim_start();
        let is_part = |&(at, c): &(usize, char)| c.is_ascii_alphanumeric() || c == '_' || c == '?' && at == 0;
        let word;
        (word, self.rest) = self.rest.split_at(self.rest.char_indices().take_while(is_part).count());
        match word {
            "" if self.eat("(") => self.nested(")"),
            "max" if self.eat("(") => tractable(self.nested(",")?.greater(self.nested(")")?)),
            "min" if self.eat("(") => tractable(self.nested(",")?.lesser(self.nested(")")?)),
            "" | "?" => Err(self.expected("a size")),
            _ if !word.starts_with(|c: char| c.is_ascii_digit()) => Ok(Factor::Name(word.into()).into()),
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => tractable(word.parse().unwrap_or(i128::MAX).into()),
            _ => Err(Error::invalid(format!("expected a size, found `{word:.40}`"))),
        }
    }

    fn nested(&mut self, close: &str) -> Result<Formula> {
        self.depth += 1;
        let inner = if self.depth > 2 * MOST_PARTS { Err(too_large()) } else { self.sum() }?;
        self.depth -= 1;
        if self.eat(close) { Ok(inner) } else { Err(self.expected(&format!("`{close}`"))) }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        Error::invalid(match self.rest.trim_start().chars().next() {
            Some(found) => format!("expected {what}, found `{found}`"),
            None => format!("expected {what}"),
        })
    }
}

fn tractable(formula: Formula) -> Result<Formula> {
    if formula.is_tractable() { Ok(formula) } else { Err(too_large()) }
}

fn too_large() -> Error {
    Error::limit("this size is too large or too complicated")
}

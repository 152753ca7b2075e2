//! Checks of sizes. Those that static shapes settle leave no code.
//!
//! A check that always fails leaves code behind it that never runs, but is still built. So a constant that
//! fails one is replaced by a harmless one.

use hlolift_ir::{ElementType, ErrorKind, limits};

use super::{Affine, Builder, Extents, Range};
use crate::{Binary, Cast, Failure, Kind, Statement, Value, cost};

const EXTENT: i64 = limits::EXTENT as i64;

impl Builder {
    /// Refuses the call unless `condition` holds. Each `{}` of the message stands for one of `values`.
    pub fn check(&mut self, condition: Value, kind: ErrorKind, message: impl FnOnce() -> String, values: &[&Affine]) {
        if self.bits(condition) == Some(1)
            || self.scopes.iter().any(|scope| self.checked.contains(&(condition, scope.block)))
        {
            return;
        }
        self.checked.insert((condition, self.block()));
        let values = values.iter().map(|value| self.value(value)).collect();
        self.program.failures.push(Failure { kind, origin: self.subject.origin.clone(), message: message() });
        self.push(Statement::Check { condition, failure: self.program.failures.len() - 1, values });
    }

    /// Refuses the call unless a condition holds, in the name of the op that is being lowered.
    pub fn check_op(&mut self, holds: Value, kind: ErrorKind, cause: impl FnOnce() -> String, values: &[&Affine]) {
        let opcode = self.subject.opcode;
        let message = || match opcode {
            Some(opcode) => format!("in this {opcode}, {}", cause()),
            None => cause(),
        };
        self.check(holds, kind, message, values);
    }

    /// Refuses the call unless `slack` is at least 0. Each `{}` of the message stands for one of `values`.
    pub fn require(&mut self, slack: Affine, message: &str, values: &[&Affine]) {
        if !self.proves(&slack) {
            let holds = self.is_non_negative(&slack);
            self.check_op(holds, ErrorKind::Invalid, || message.to_owned(), values);
            self.assume(slack);
        }
    }

    /// Refuses the call unless two sizes are equal, and returns the one about which more is known.
    pub fn agree(&mut self, what: &str, a: &Affine, b: &Affine) -> Affine {
        if a != b {
            let holds = self.are_equal(a, b);
            let message = || format!("{what} must agree, but they are {{}} and {{}}");
            self.check_op(holds, ErrorKind::Invalid, message, &[a, b]);
        }
        if self.bounds(b).high < self.bounds(a).high || b.as_constant().is_some() { b } else { a }.clone()
    }

    /// Refuses the call unless a part of an array fits in it, and returns the room that is left on each axis.
    pub fn fit(&mut self, part: &[Affine], whole: &[Affine]) -> Extents {
        let room = |(part, whole): (&Affine, &Affine)| {
            self.require(whole - part, "a slice of size {} does not fit an axis of size {}", &[part, whole]);
            whole - part
        };
        part.iter().zip(whole).map(room).collect()
    }

    /// Refuses the call unless an array of these sizes is within the limits.
    pub fn limited(&mut self, ty: ElementType, extents: &[Affine]) -> Extents {
        let limited = |extent: &Affine| match extent.as_constant() {
            Some(0..) => extent.clone(),
            _ => self.within("the size of its result", extent, 0, limits::DYNAMIC_SIZE as i64),
        };
        let extents: Extents = extents.iter().map(limited).collect();
        if self.limit_product("its result", ty.bytes(), &extents) { extents } else { vec![0.into(); extents.len()] }
    }

    /// Refuses the call unless a number, which has not wrapped, can be a dynamic size. It still cancels against others.
    pub fn size_as_it_stands(&mut self, what: &str, size: Affine) -> Affine {
        let most = limits::DYNAMIC_SIZE as i64;
        let checked = self.within(what, &size, 0, most);
        if checked.as_constant().is_some() {
            return checked;
        }
        for slack in [size.clone(), -&size + most] {
            if !self.knows_within(&slack, Range::new(0, i64::MAX)) {
                self.assume(slack);
            }
        }
        size
    }

    /// Refuses the call if a product of sizes is over the limit on bytes. Says whether the call can go on.
    pub fn limit_product(&mut self, what: &str, bytes: usize, factors: &[Affine]) -> bool {
        let most: f64 = factors.iter().map(|factor| self.bounds(factor).high.max(1) as f64).product();
        let limit = (limits::ARRAY_BYTES / bytes) as f64;
        if most <= limit {
            return true;
        }
        let (one, limit) = (self.float(Kind::F64, 1.0), self.float(Kind::F64, limit));
        let product = factors.iter().fold(one, |product, factor| {
            let factor = self.value(factor);
            let factor = self.with(Binary::Max, factor, 1);
            let factor = self.cast(Cast::Signed, factor, Kind::F64);
            self.multiply(product, factor)
        });
        let (holds, shown) = (self.at_most(product, limit), factors.iter().take(8).collect::<Vec<_>>());
        let message = || format!("{what} is too large, with the sizes {}", vec!["{}"; shown.len()].join(", "));
        self.check_op(holds, ErrorKind::Limit, message, &shown);
        self.bits(holds) != Some(0)
    }

    /// Refuses the call unless a number is in a range.
    pub fn within(&mut self, what: &str, number: &Affine, least: i64, most: i64) -> Affine {
        let (range, bounds) = (Range::new(least, most), self.bounds(number));
        if range.contains(bounds) || self.knows_within(number, range) {
            return number.clone();
        }
        let known = self.checked_sizes.get(number).filter(|it| self.is_available(it));
        if let Some(known) = known.filter(|it| range.contains(self.bounds(it))) {
            return known.clone();
        }
        // The number may be anything, so it is compared as it is, and not by a difference that could wrap.
        let [value, low, high] = [number, &least.into(), &most.into()].map(|it| self.value(it));
        let (is_above, is_below) = (self.at_most(low, value), self.at_most(value, high));
        let kind = if most >= limits::DYNAMIC_SIZE as i64 { ErrorKind::Limit } else { ErrorKind::Invalid };
        self.check_op(
            is_above,
            ErrorKind::Invalid,
            || format!("{what} is {{}}, but must be at least {least}"),
            &[number],
        );
        self.check_op(is_below, kind, || format!("{what} is {{}}, which is too large: the most is {most}"), &[number]);
        if bounds.high < least || bounds.low > most {
            return least.max(0).into();
        }
        if bounds.high <= most && bounds.low >= -EXTENT {
            // As it stands, it still cancels against the sizes that it came from.
            self.assume(number - least);
            return number.clone();
        }
        let checked = self.refine_affine(number, range);
        self.checked_sizes.insert(number.clone(), checked.clone());
        checked
    }

    /// Whether a size that has passed a check is another one.
    pub fn is_checked_as(&self, size: &Affine, checked: &Affine) -> bool {
        self.checked_sizes.get(size) == Some(checked)
    }

    /// The distance that `size` elements cover when they lie `step` apart.
    pub fn dilated(&mut self, what: &str, size: &Affine, step: &Affine) -> Affine {
        let gaps = self.max(&(size - 1), &0.into());
        if step.is(1) || !self.limit_product(what, 1, &[gaps.clone(), step - 1]) {
            return size.clone();
        }
        self.product(&gaps, &(step - 1)) + size
    }

    /// What a size is taken to be when choosing between strategies.
    pub fn estimate(&self, extent: &Affine) -> f64 {
        match self.bounds(extent) {
            Range { low, high } if low < high && high > 1 << 26 => cost::TYPICAL_SIZE as f64,
            Range { high, .. } => high.max(0) as f64,
        }
    }
}

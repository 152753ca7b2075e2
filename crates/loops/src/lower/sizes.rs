//! Checks of sizes. Those that static shapes settle leave no code.
//!
//! A check that always fails leaves code behind it that never runs, but is still built. So a constant that
//! fails one is replaced by a harmless one.

use hlolift_ir::{ElementType, ErrorKind, limits};

use super::Lowerer;
use super::array::{Array, Extents};
use crate::build::{Affine, Index, Range};
use crate::plan::TYPICAL_SIZE;
use crate::{Binary, Cast, Kind, Value};

const EXTENT: i64 = limits::EXTENT as i64;

impl Lowerer {
    /// Refuses the call unless a condition holds, in the name of the op that is being lowered.
    pub(super) fn check(&mut self, holds: Value, kind: ErrorKind, cause: impl FnOnce() -> String, values: &[&Affine]) {
        let opcode = self.opcode;
        let message = || match opcode {
            Some(opcode) => format!("in this {opcode}, {}", cause()),
            None => cause(),
        };
        self.code.check(holds, kind, message, values);
    }

    /// Refuses the call unless `slack` is at least 0. Each `{}` of the message stands for one of `values`.
    pub(super) fn require(&mut self, slack: Affine, message: &str, values: &[&Affine]) {
        if !self.code.proves(&slack) {
            let holds = self.code.is_non_negative(&slack);
            self.check(holds, ErrorKind::Invalid, || message.to_owned(), values);
            self.code.assume(slack);
        }
    }

    /// Refuses the call unless two sizes are equal, and returns the one about which more is known.
    pub(super) fn agree(&mut self, what: &str, a: &Affine, b: &Affine) -> Affine {
        if a != b {
            let holds = self.code.are_equal(a, b);
            let message = || format!("{what} must agree, but they are {{}} and {{}}");
            self.check(holds, ErrorKind::Invalid, message, &[a, b]);
        }
        if self.code.bounds(b).high < self.code.bounds(a).high || b.as_constant().is_some() { b } else { a }.clone()
    }

    /// The sizes of arrays that must have the same. Scalars among them do not count.
    pub(super) fn common_extents(&mut self, arrays: &[Array]) -> Extents {
        let mut arrays = arrays.iter().filter(|array| array.rank() > 0);
        let first = arrays.next().map_or_else(Extents::new, |array| array.extents.clone());
        arrays.fold(first, |common, array| {
            common.iter().zip(&array.extents).map(|(a, b)| self.agree("the operands' sizes", a, b)).collect()
        })
    }

    /// Refuses the call unless a part of an array fits in it, and returns the room that is left on each axis.
    pub(super) fn fit(&mut self, part: &[Affine], whole: &[Affine]) -> Extents {
        let room = |(part, whole): (&Affine, &Affine)| {
            self.require(whole - part, "a slice of size {} does not fit an axis of size {}", &[part, whole]);
            whole - part
        };
        part.iter().zip(whole).map(room).collect()
    }

    /// Refuses the call unless an array of these sizes is within the limits.
    pub(super) fn limited(&mut self, ty: ElementType, extents: &[Affine]) -> Extents {
        let limited = |extent: &Affine| match extent.as_constant() {
            Some(0..) => extent.clone(),
            _ => self.within("the size of its result", extent, 0, limits::DYNAMIC_SIZE as i64),
        };
        let extents: Extents = extents.iter().map(limited).collect();
        if self.limit_product("its result", ty.bytes(), &extents) { extents } else { vec![0.into(); extents.len()] }
    }

    /// Refuses the call unless a number, which has not wrapped, can be a dynamic size. It still cancels against others.
    pub(super) fn size_as_it_stands(&mut self, what: &str, size: Affine) -> Affine {
        let most = limits::DYNAMIC_SIZE as i64;
        let checked = self.within(what, &size, 0, most);
        if checked.as_constant().is_some() {
            return checked;
        }
        for slack in [size.clone(), -&size + most] {
            if !self.code.knows_within(&slack, Range::new(0, i64::MAX)) {
                self.code.assume(slack);
            }
        }
        size
    }

    /// Refuses the call if a product of sizes is over the limit on bytes. Says whether the call can go on.
    pub(super) fn limit_product(&mut self, what: &str, bytes: usize, factors: &[Affine]) -> bool {
        let most: f64 = factors.iter().map(|factor| self.code.bounds(factor).high.max(1) as f64).product();
        let limit = (limits::ARRAY_BYTES / bytes) as f64;
        if most <= limit {
            return true;
        }
        let (one, limit) = (self.code.float(Kind::F64, 1.0), self.code.float(Kind::F64, limit));
        let product = factors.iter().fold(one, |product, factor| {
            let factor = self.code.value(factor);
            let factor = self.code.with(Binary::Max, factor, 1);
            let factor = self.code.cast(Cast::Signed, factor, Kind::F64);
            self.code.multiply(product, factor)
        });
        let (holds, shown) = (self.code.at_most(product, limit), factors.iter().take(8).collect::<Vec<_>>());
        let message = || format!("{what} is too large, with the sizes {}", vec!["{}"; shown.len()].join(", "));
        self.check(holds, ErrorKind::Limit, message, &shown);
        self.code.bits(holds) != Some(0)
    }

    /// The elements of an operand that holds sizes, each checked to be at least `least` and not huge.
    pub(super) fn size_operand(&mut self, what: &str, operand: &Array, least: Option<i64>) -> Extents {
        let count = operand.count().expect("the verifier has checked that size operands are static");
        let size = |position: i64| {
            let index = self.code.unflatten(&Index::from(position), &operand.extents);
            let value = self.at(operand, &index).re;
            let size = self.code.affine(value);
            self.within(what, &size, least.unwrap_or(-EXTENT), EXTENT)
        };
        (0..count).map(size).collect()
    }

    /// Refuses the call unless a number is in a range.
    pub(super) fn within(&mut self, what: &str, number: &Affine, least: i64, most: i64) -> Affine {
        let (range, bounds) = (Range::new(least, most), self.code.bounds(number));
        if range.contains(bounds) || self.code.knows_within(number, range) {
            return number.clone();
        }
        let known = self.checked_sizes.get(number).filter(|it| self.code.is_available(it));
        if let Some(known) = known.filter(|it| range.contains(self.code.bounds(it))) {
            return known.clone();
        }
        // The number may be anything, so it is compared as it is, and not by a difference that could wrap.
        let [value, low, high] = [number, &least.into(), &most.into()].map(|it| self.code.value(it));
        let (is_above, is_below) = (self.code.at_most(low, value), self.code.at_most(value, high));
        let kind = if most >= limits::DYNAMIC_SIZE as i64 { ErrorKind::Limit } else { ErrorKind::Invalid };
        self.check(is_above, ErrorKind::Invalid, || format!("{what} is {{}}, but must be at least {least}"), &[number]);
        self.check(is_below, kind, || format!("{what} is {{}}, which is too large: the most is {most}"), &[number]);
        if bounds.high < least || bounds.low > most {
            return least.max(0).into();
        }
        if bounds.high <= most && bounds.low >= -EXTENT {
            // As it stands, it still cancels against the sizes that it came from.
            self.code.assume(number - least);
            return number.clone();
        }
        let checked = self.code.refine_affine(number, range);
        self.checked_sizes.insert(number.clone(), checked.clone());
        checked
    }

    /// What a size is taken to be when choosing between strategies.
    pub(super) fn estimate(&self, extent: &Affine) -> f64 {
        match self.code.bounds(extent) {
            Range { low, high } if low < high && high > 1 << 26 => TYPICAL_SIZE as f64,
            Range { high, .. } => high.max(0) as f64,
        }
    }
}

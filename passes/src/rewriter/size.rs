//! Arithmetic on sizes.
//!
//! A size is a number, or a [`Formula`] of which the rewriter keeps one copy. So sizes that compare equal are equal at
//! every call. No instruction is added until [`Graph::scalar`](super::Graph::scalar) asks for one.

use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::ops::{Add, Div, Mul, Sub};

use hlolift_ir::{Axes, Dim, Error, Formula, SizeName};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Rewriter;

/// The most terms that the product of two sizes may have.
const MOST_TERMS: usize = 1024;

/// An integer that may be known only at the call. Numbers saturate, far past the limits, and division rounds down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Size<'r> {
    Constant(i64),
    Symbolic(&'r Symbolic<'r>),
}

pub(crate) type Sizes<'r> = SmallVec<[Size<'r>; 4]>;

pub(crate) struct Symbolic<'r> {
    rewriter: &'r Rewriter<'r>,
    formula: Formula,
    /// The formula as a size of a shape, and what of that a finished computation can say.
    dims: OnceCell<[Dim; 2]>,
}

#[derive(Default)]
pub(super) struct Table<'r> {
    by_formula: FxHashMap<Formula, &'r Symbolic<'r>>,
    by_text: FxHashMap<SizeName, Size<'r>>,
    /// The names that the rewriter has made up, each with what a shape can say of it.
    local: FxHashMap<SizeName, Dim>,
    /// The number of the next such name.
    next: Option<usize>,
}

impl<'r> Rewriter<'r> {
    pub fn size(&'r self, formula: Formula) -> Size<'r> {
        if let Some(number) = formula.constant() {
            return Size::Constant(number.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        }
        let new = |formula: &Formula| {
            &*self.arenas.sizes.alloc(Symbolic { rewriter: self, formula: formula.clone(), dims: OnceCell::new() })
        };
        Size::Symbolic(self.sizes.borrow_mut().by_formula.entry(formula).or_insert_with_key(new))
    }

    /// The size that a shape gives an axis, if it gives one.
    pub fn size_of(&'r self, dim: Dim) -> Option<Size<'r>> {
        let Dim::Named(text) = dim else { return dim.fixed().map(Size::from) };
        let known = self.sizes.borrow().by_text.get(&text).copied();
        known.or_else(|| {
            let size = self.size(dim.formula()?);
            Some(*self.sizes.borrow_mut().by_text.entry(text).or_insert(size))
        })
    }

    /// A name for a size that no argument binds.
    pub fn unused_name(&self) -> SizeName {
        let after = |name: SizeName| Some(name.strip_prefix('?')?.parse::<u32>().ok()? as usize + 1);
        let first = || self.module().size_names().into_keys().filter_map(after).max().unwrap_or(0);
        let mut table = self.sizes.borrow_mut();
        let number = table.next.unwrap_or_else(first);
        table.next = Some(number + 1);
        SizeName::from(&format!("?{number}"))
    }

    /// A size between 0 and `most` that equals no other, and of which a shape can say `dim`.
    pub(super) fn unknown(&'r self, dim: Dim, most: i128) -> Size<'r> {
        if most <= 0 {
            return Size::ZERO;
        }
        let name = self.unused_name();
        self.sizes.borrow_mut().local.insert(name, dim);
        self.facts.borrow_mut().limit(name, most);
        self.size(hlolift_ir::Factor::Name(name).into())
    }
}

impl<'r> Size<'r> {
    pub const ZERO: Self = Self::Constant(0);
    pub const ONE: Self = Self::Constant(1);

    /// The number, if it is known at compile time.
    pub fn constant(self) -> Option<i64> {
        if let Self::Constant(number) = self { Some(number) } else { None }
    }

    /// The number, if it is known at compile time and not negative.
    pub fn fixed(self) -> Option<usize> {
        self.constant()?.try_into().ok()
    }

    /// Whether this is that number at every call.
    pub fn is(self, number: i64) -> bool {
        self == Self::Constant(number)
    }

    pub fn formula(self) -> Formula {
        match self {
            Self::Constant(number) => number.into(),
            Self::Symbolic(size) => size.formula.clone(),
        }
    }

    /// What a shape can say about an axis of this size.
    pub fn dim(self) -> Dim {
        self.dims()[1]
    }

    /// The size as inference takes it, with the rewriter's own names.
    pub(super) fn local_dim(self) -> Dim {
        self.dims()[0]
    }

    fn dims(self) -> [Dim; 2] {
        let Self::Symbolic(size) = self else { return [self.fixed().map_or(Dim::Any, Dim::Fixed); 2] };
        *size.dims.get_or_init(|| {
            let (formula, local) = (&size.formula, &size.rewriter.sizes.borrow().local);
            let dim = formula.clone().into();
            match formula.names().iter().find_map(|name| local.get(name)) {
                Some(&bounded) if formula.name().is_some() => [dim, bounded],
                Some(_) => [dim, Dim::Any],
                None => [dim; 2],
            }
        })
    }

    /// A least and a greatest value.
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Constant(number) => (number.into(), number.into()),
            Self::Symbolic(size) => size.rewriter.facts().range(&size.formula),
        }
    }

    /// Whether this is certainly no less than another size.
    pub fn at_least(self, other: impl Into<Self>) -> bool {
        (self - other).range().0 >= 0
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        self.combine(other.into(), i64::max, |rewriter, a, b| rewriter.facts().simplify(&a.greater(b)))
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        self.combine(other.into(), i64::min, |rewriter, a, b| rewriter.facts().simplify(&a.lesser(b)))
    }

    /// How far this many elements reach when they lie `step` apart.
    pub fn spread(self, step: usize) -> Self {
        if step == 1 { self } else { (self - 1).max(0) * (step - 1) + self }
    }

    fn combine(
        self,
        other: Self,
        numbers: impl FnOnce(i64, i64) -> i64,
        formulas: impl FnOnce(&Rewriter, Formula, Formula) -> Formula,
    ) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(numbers(a, b)),
            (Self::Symbolic(it), _) | (_, Self::Symbolic(it)) => {
                it.rewriter.size(formulas(it.rewriter, self.formula(), other.formula()))
            }
        }
    }
}

/// The numbers, if all the sizes are static.
pub(crate) fn fixed(sizes: &[Size]) -> Option<Axes> {
    sizes.iter().map(|size| size.fixed()).collect()
}

/// The number of elements of an array, unless its formula is too long to be of use.
pub(crate) fn volume<'r>(sizes: &[Size<'r>]) -> Option<Size<'r>> {
    let is_tractable = |size: &Size| size.constant().is_some() || size.formula().is_tractable();
    sizes.iter().try_fold(Size::ONE, |product, &size| Some(product * size).filter(is_tractable))
}

/// The axes whose size is not 1.
pub(crate) fn long_axes(sizes: &[Size]) -> Axes {
    (0..sizes.len()).filter(|&axis| !sizes[axis].is(1)).collect()
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Size<'_> {
            fn from(number: $number) -> Self {
                Self::Constant((number as i128).min(i64::MAX.into()) as i64)
            }
        }
    )*};
}

numbers!(i32, i64, usize);

impl<T: Into<Self>> Add<T> for Size<'_> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.combine(other.into(), i64::saturating_add, |_, a, b| a + b)
    }
}

impl<T: Into<Self>> Sub<T> for Size<'_> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.combine(other.into(), i64::saturating_sub, |_, a, b| a - b)
    }
}

impl<T: Into<Self>> Mul<T> for Size<'_> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        self.combine(other.into(), i64::saturating_mul, |rewriter, a, b| {
            if a.terms().count() * b.terms().count() <= MOST_TERMS {
                return a * b;
            }
            rewriter.fail(Error::limit("a product of sizes is too complicated"));
            a
        })
    }
}

impl Div<usize> for Size<'_> {
    type Output = Self;

    fn div(self, divisor: usize) -> Self {
        self.combine(divisor.into(), i64::div_euclid, |_, dividend, _| dividend / divisor as i128)
    }
}

impl PartialEq for Symbolic<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Symbolic<'_> {}

impl Hash for Symbolic<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self, hasher);
    }
}

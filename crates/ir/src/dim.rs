//! What can be known of a size before the call.

use std::fmt;

use crate::{Formula, limits};

/// The name of a size, such as `batch` in `f32[batch,8]`, or the text of a [`Formula`] in such names.
pub type SizeName = ustr::Ustr;

/// The size of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dim {
    /// Known at compile time: `8`.
    Fixed(usize),
    /// Known at the call, and at most this: `<=8`.
    Bounded(usize),
    /// Known at the call: `?`.
    Any,
    /// Known at the call, and the same wherever the name appears: `batch`, or `2*batch+1`.
    Named(SizeName),
}

impl Dim {
    /// The size, if it is known at compile time.
    pub fn fixed(self) -> Option<usize> {
        match self {
            Self::Fixed(size) => Some(size),
            _ => None,
        }
    }

    /// The most that the size can be, if that is known.
    pub fn bound(self) -> Option<usize> {
        match self {
            Self::Fixed(size) | Self::Bounded(size) => Some(size),
            _ => None,
        }
    }

    /// Whether the two are equal at every call. `==` does not say so: two `?` may differ.
    pub fn is_same(self, other: Self) -> bool {
        self == other && self.is_exact()
    }

    /// Whether it says which size it is, and not just what the size may be.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Fixed(_) | Self::Named(_))
    }

    /// The name, if it is one that an argument can bind, and no formula.
    pub fn plain_name(self) -> Option<SizeName> {
        if let Self::Named(name) = self {
            Some(name).filter(|name| !name.contains(['+', '-', '*', '/', '(']))
        } else {
            None
        }
    }

    /// Whether the size could turn out to be `size`.
    pub fn admits(self, size: usize) -> bool {
        match self {
            Self::Fixed(fixed) => size == fixed,
            Self::Bounded(bound) => size <= bound,
            Self::Any | Self::Named(_) => true,
        }
    }

    /// What is known of two sizes that must be equal, or `None` if they never are.
    pub fn unify(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Fixed(size), dim) | (dim, Self::Fixed(size)) => dim.admits(size).then_some(Self::Fixed(size)),
            (Self::Named(name), _) | (_, Self::Named(name)) => Some(Self::Named(name)),
            (Self::Bounded(a), Self::Bounded(b)) => Some(Self::Bounded(a.min(b))),
            (Self::Any, dim) | (dim, Self::Any) => Some(dim),
        }
    }

    /// What is known of a size that is one of the two.
    pub(crate) fn either(self, other: Self) -> Self {
        if self == other { self } else { Self::at_most(self.bound().zip(other.bound()).map(|(a, b)| a.max(b))) }
    }

    /// Whether the size could turn out to be `size` or more.
    pub(crate) fn can_hold(self, size: usize) -> bool {
        self.bound().is_none_or(|bound| size <= bound)
    }

    /// A dynamic size with the given bound, if that says anything.
    pub(crate) fn at_most(bound: Option<usize>) -> Self {
        bound.filter(|&bound| bound <= limits::DYNAMIC_SIZE).map_or(Self::Any, Self::Bounded)
    }

    /// The image of the size under a function that never decreases. The function may saturate, since
    /// a size that large is over the limits.
    pub(crate) fn map(self, function: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Fixed(size) => Self::Fixed(function(size)),
            dynamic => Self::at_most(dynamic.bound().map(function)),
        }
    }

    /// What `formula` makes of a named size. Any other size is mapped by `function`, which must mean the same.
    pub(crate) fn derive(
        self,
        formula: impl FnOnce(Formula) -> Formula,
        function: impl FnOnce(usize) -> usize,
    ) -> Self {
        match self {
            Self::Named(_) => self.formula().map_or(Self::Any, |size| formula(size).into()),
            _ => self.map(function),
        }
    }

    /// The sum of two sizes.
    pub(crate) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Fixed(0), dim) | (dim, Self::Fixed(0)) => dim,
            (Self::Fixed(a), dim) | (dim, Self::Fixed(a)) => dim.derive(|b| b + a, |b| a.saturating_add(b)),
            _ if let Some((a, b)) = self.formula().zip(other.formula()) => (a + b).into(),
            _ => Self::at_most(self.bound().zip(other.bound()).map(|(a, b)| a.saturating_add(b))),
        }
    }

    /// A multiple of the size.
    pub(crate) fn times(self, factor: usize) -> Self {
        match factor {
            0 => Self::Fixed(0),
            1 => self,
            _ => self.derive(|size| size * factor, |size| size.saturating_mul(factor)),
        }
    }

    /// The size of one of `parts` equal parts, or `None` if it does not divide.
    pub(crate) fn split(self, parts: usize) -> Option<Self> {
        match (self, parts) {
            (_, 0) => None,
            (_, 1) => Some(self),
            (Self::Fixed(size), _) if size % parts != 0 => None,
            _ => Some(self.derive(|size| size / parts as i128, |size| size / parts)),
        }
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => write!(f, "{size}"),
            Self::Bounded(bound) => write!(f, "<={bound}"),
            Self::Any => f.write_str("?"),
            Self::Named(name) => f.write_str(name),
        }
    }
}

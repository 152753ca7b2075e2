//! Strings and bytes that are cheap to clone.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

/// A part of the input, or what had to be decoded from it. Clones share the data.
pub enum Shared<'t, T: ToOwned + ?Sized> {
    /// As it stands in the input.
    Borrowed(&'t T),
    /// Decoded.
    Owned(Rc<T::Owned>),
}

/// A name.
pub type Text<'t> = Shared<'t, str>;

/// The contents of a string or of a constant.
pub type Bytes<'t> = Shared<'t, [u8]>;

impl<T: ToOwned + ?Sized> Deref for Shared<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Borrowed(data) => data,
            Self::Owned(data) => (**data).borrow(),
        }
    }
}

impl<T: ToOwned + ?Sized> Clone for Shared<'_, T> {
    fn clone(&self) -> Self {
        match self {
            Self::Borrowed(data) => Self::Borrowed(data),
            Self::Owned(data) => Self::Owned(data.clone()),
        }
    }
}

impl<T: ToOwned + PartialEq + ?Sized> PartialEq for Shared<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: ToOwned + fmt::Debug + ?Sized> fmt::Debug for Shared<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl<'t, T: ToOwned + ?Sized> From<&'t T> for Shared<'t, T> {
    fn from(data: &'t T) -> Self {
        Self::Borrowed(data)
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self::Owned(Rc::new(text))
    }
}

impl From<Vec<u8>> for Bytes<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Owned(Rc::new(bytes))
    }
}

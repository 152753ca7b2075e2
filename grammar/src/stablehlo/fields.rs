//! The attributes of an op, or the fields of one attribute, read by name and type.

use std::str::FromStr;

use hlolift_ir::{Axes, Error, Result};
use itertools::Itertools;
use smallvec::SmallVec;
use strum::VariantArray;

use crate::mlir::{Attribute, Dense, Dictionary};
use crate::suggest::{excerpt, suggest};

/// What XLA writes on any op when it turns HLO into MLIR, and the accuracy that hlolift always gives.
const ANNOTATIONS: &[&str] = &["xla_shape", "result_layout", "source_layout", "result_accuracy"];

/// A dictionary, and which keys have been asked for. [`Fields::finish`] refuses the others.
pub struct Fields<'f> {
    written: &'f [(crate::mlir::Text<'f>, Attribute<'f>)],
    known: SmallVec<[&'static str; 8]>,
}

/// A type that an attribute can be read as.
pub trait Field<'f>: Sized {
    /// What the attribute must be, for the error.
    const KIND: &'static str;

    fn read(attribute: &'f Attribute<'f>) -> Option<Self>;
}

/// The case of an enum, such as `GE`.
pub struct Case<'f>(pub &'f str);

macro_rules! fields {
    ($($ty:ty, $kind:literal, $read:expr;)*) => {$(
        impl<'f> Field<'f> for $ty {
            const KIND: &'static str = $kind;

            fn read(attribute: &'f Attribute<'f>) -> Option<Self> {
                let read: fn(&'f Attribute<'f>) -> Option<Self> = $read;
                read(attribute)
            }
        }
    )*};
}

fields! {
    &'f Attribute<'f>, "anything", Some;
    bool, "`true` or `false`", |it| it.boolean().or(matches!(it, Attribute::Unit).then_some(true));
    i64, "an integer", Attribute::integer;
    usize, "an integer of 0 or more", |it| it.integer()?.try_into().ok();
    u32, "an integer of 0 or more", |it| it.integer()?.try_into().ok();
    f64, "a floating-point number", |it| if let Attribute::Float(value) = *it { Some(value) } else { None };
    &'f str, "a string", Attribute::string;
    Vec<i64>, "a list of integers", Attribute::integers;
    Axes, "a list of integers of 0 or more", |it| it.integers()?.into_iter().map(|n| n.try_into().ok()).collect();
    Case<'f>, "the case of an enum", |it| if let Attribute::Case(case) = it { Some(Case(case)) } else { None };
    &'f Dense<'f>, "a dense array", |it| if let Attribute::Dense(dense) = it { Some(dense) } else { None };
    &'f [Attribute<'f>], "a list", |it| if let Attribute::Array(items) = it { Some(items) } else { None };
    Fields<'f>, "a dictionary", |it| match it {
        Attribute::Dictionary(fields) | Attribute::Record(_, fields) => Some(Fields::new(fields)),
        _ => None,
    };
}

impl<'f> Fields<'f> {
    pub fn new(written: &'f Dictionary<'f>) -> Self {
        Self { written: written.entries(), known: SmallVec::new() }
    }

    pub fn optional<T: Field<'f>>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.known.push(key);
        let Some((_, attribute)) = self.written.iter().find(|(name, _)| &**name == key) else { return Ok(None) };
        T::read(attribute).map(Some).ok_or_else(|| Error::invalid(format!("`{key}` must be {}", T::KIND)))
    }

    pub fn required<T: Field<'f>>(&mut self, key: &'static str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| Error::invalid(format!("the attribute `{key}` is missing")))
    }

    /// An attribute that is empty, zero or false unless it is written.
    pub fn or_default<T: Field<'f> + Default>(&mut self, key: &'static str) -> Result<T> {
        Ok(self.optional(key)?.unwrap_or_default())
    }

    /// The case of an enum that HLO spells in the same way.
    pub fn choice<T: FromStr + VariantArray + std::fmt::Display>(&mut self, key: &'static str) -> Result<T> {
        let Case(case) = self.required(key)?;
        let cases = T::VARIANTS.iter().format(", ");
        case.parse().map_err(|_| Error::invalid(format!("`{key}` must be one of {cases}, not `{}`", excerpt(case))))
    }

    /// A list with one entry for each of `count` axes. If it is absent or empty, each is `default`.
    pub fn per_axis(&mut self, key: &'static str, count: usize, default: usize) -> Result<Axes> {
        let list: Axes = self.or_default(key)?;
        match list.len() {
            0 => Ok(smallvec::smallvec![default; count]),
            length if length == count => Ok(list),
            length => Err(Error::invalid(format!("`{key}` needs {count} entries, not {length}"))),
        }
    }

    /// Reads an attribute that has fields of its own, and refuses any that `read` does not ask for.
    pub fn record<T>(&mut self, key: &'static str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut fields: Self = self.required(key)?;
        read(&mut fields).and_then(|value| fields.finish().map(|()| value)).map_err(|mut error| {
            error.message = format!("bad `{key}`: {}", error.message);
            error
        })
    }

    /// Allows attributes that cannot change a result.
    pub fn skip(&mut self, keys: &[&'static str]) {
        self.known.extend_from_slice(keys);
    }

    /// Refuses a key that is not known. One with a dialect, such as `mhlo.sharding`, is what MLIR calls discardable.
    pub fn finish(&self) -> Result<()> {
        let is_known = |key: &&str| self.known.contains(key) || key.contains('.') || ANNOTATIONS.contains(key);
        let Some(key) = self.written.iter().map(|(key, _)| &**key).find(|key| !is_known(key)) else { return Ok(()) };
        let error = Error::invalid(format!("there is no attribute `{}`", excerpt(key)));
        Err(suggest(error, key, self.known.iter().copied()))
    }
}

impl Default for Fields<'_> {
    fn default() -> Self {
        Self { written: &[], known: SmallVec::new() }
    }
}

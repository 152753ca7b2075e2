//! The `key=value` pairs of one instruction, computation or module, read by name and type.

use std::str::FromStr;

use hlolift_ir::{Axes, Error, Result};
use itertools::Itertools;
use smallvec::SmallVec;
use strum::VariantArray;

use crate::cursor::{BRACES, Cursor, Source, string_length};
use crate::suggest::{closest, excerpt, suggest};
use crate::syntax::Attribute;

/// Attributes, and which keys have been asked for. [`Attributes::finish`] refuses the others.
pub struct Attributes<'a, 't> {
    source: Source<'t>,
    /// The opcode or keyword that they belong to.
    owner: &'t str,
    written: &'a [Attribute<'t>],
    known: SmallVec<[&'static str; 12]>,
}

/// Reads one kind of value.
pub trait Read<'t, T>: FnOnce(&mut Cursor<'t>) -> Result<T> {}
impl<'t, T, F: FnOnce(&mut Cursor<'t>) -> Result<T>> Read<'t, T> for F {}

impl<'a, 't> Attributes<'a, 't> {
    pub fn new(source: Source<'t>, owner: &'t str, written: &'a [Attribute<'t>]) -> Self {
        Self { source, owner, written, known: SmallVec::new() }
    }

    /// The value as it is written.
    pub fn text(&mut self, key: &'static str) -> Option<&'t str> {
        self.known.push(key);
        self.written.iter().find(|attribute| attribute.key == key).map(|attribute| attribute.value)
    }

    pub fn optional<T>(&mut self, key: &'static str, read: impl Read<'t, T>) -> Result<Option<T>> {
        let Some(value) = self.text(key) else { return Ok(None) };
        let mut cursor = self.source.cursor(value);
        let value = read(&mut cursor).and_then(|value| cursor.expect_end().map(|()| value));
        value.map(Some).map_err(|mut error| {
            error.message = format!("bad `{key}`: {}", error.message);
            error
        })
    }

    pub fn required<T>(&mut self, key: &'static str, read: impl Read<'t, T>) -> Result<T> {
        self.optional(key, read)?.ok_or_else(|| self.missing(key))
    }

    /// An attribute that is empty, zero or false unless it is written.
    pub fn or_default<T: Default>(&mut self, key: &'static str, read: impl Read<'t, T>) -> Result<T> {
        Ok(self.optional(key, read)?.unwrap_or_default())
    }

    /// Allows attributes that cannot change a result.
    pub fn skip(&mut self, keys: &[&'static str]) {
        if !self.written.is_empty() {
            self.known.extend_from_slice(keys);
        }
    }

    /// Refuses a key that is written twice, or that is neither known nor one of the `annotations`.
    pub fn finish(&self, annotations: &[&'static str]) -> Result<()> {
        for (position, &Attribute { key, .. }) in self.written.iter().enumerate() {
            if !self.known.contains(&key) && !annotations.contains(&key) {
                return Err(suggest(self.unknown(key), key, self.known.iter().chain(annotations).copied()));
            }
            if self.written[..position].iter().any(|earlier| earlier.key == key) {
                return Err(self.source.invalid(key, format!("the attribute `{key}` is written twice")));
            }
        }
        Ok(())
    }

    fn unknown(&self, key: &str) -> Error {
        self.source.invalid(key, format!("`{}` has no attribute `{}`", self.owner, excerpt(key)))
    }

    fn missing(&self, key: &str) -> Error {
        let unread = self.written.iter().map(|attribute| attribute.key).filter(|key| !self.known.contains(key));
        let error = Error::invalid(format!("`{}` needs the attribute `{key}`", self.owner));
        match closest(key, unread) {
            Some(typo) => error.at(self.source.span(typo)).with_help(format!("did you mean `{key}` for `{typo}`?")),
            None => error,
        }
    }
}

pub fn number<T: FromStr>(cursor: &mut Cursor) -> Result<T> {
    cursor.parse("a whole number of 0 or more")
}

pub fn flag(cursor: &mut Cursor) -> Result<bool> {
    cursor.parse("`true` or `false`")
}

/// `{0,2,1}`
pub fn numbers(cursor: &mut Cursor) -> Result<Axes> {
    cursor.list(BRACES, number::<usize>)
}

/// `{1}`
pub fn one_axis(cursor: &mut Cursor) -> Result<usize> {
    let text = cursor.rest();
    match numbers(cursor)?[..] {
        [axis] => Ok(axis),
        _ => Err(cursor.source.invalid(text, "expected exactly one axis")),
    }
}

/// One of the names of an enum.
pub fn choice<T: FromStr + VariantArray + std::fmt::Display>(cursor: &mut Cursor) -> Result<T> {
    let word = cursor.word();
    word.parse().map_err(|_| cursor.misread(word, &format!("one of {}", T::VARIANTS.iter().format(", "))))
}

/// What stands between quotes, escapes as they are.
pub fn string<'t>(cursor: &mut Cursor<'t>) -> Result<&'t str> {
    let rest = cursor.rest();
    match rest.starts_with('"').then(|| string_length(rest)).flatten() {
        Some(length) => Ok(&cursor.take(length)[1..length - 1]),
        None => Err(cursor.expected("a string in quotes")),
    }
}

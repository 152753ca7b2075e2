//! The configuration of a call to a typed target: a dictionary, in MLIR's syntax.

use std::fmt::{self, Display, Write};

use hlolift_ir::Result;

use super::Call;
use crate::attributes::{Attributes, string};
use crate::cursor::{BRACES, Cursor, group_length, string_length};
use crate::syntax::Attribute;

impl Call<'_, '_, '_> {
    /// Reads the entries of the configuration, and refuses any that `read` does not ask for.
    pub(super) fn configuration<T>(&self, read: impl FnOnce(&mut Attributes) -> Result<T>) -> Result<T> {
        let mut cursor = self.config.clone();
        let entries = dictionary(&mut cursor).map_err(|mut error| {
            error.message = format!("bad `backend_config`: {}", error.message);
            error
        })?;
        let mut entries = Attributes::new(cursor.source, self.name, &entries);
        let value = read(&mut entries)?;
        entries.finish(&[]).map(|()| value)
    }
}

/// `{uplo = 76 : ui8, left = true}`, without the types. XLA's dumps put it in quotes.
fn dictionary<'t>(cursor: &mut Cursor<'t>) -> Result<Vec<Attribute<'t>>> {
    if cursor.rest().starts_with('"') {
        return dictionary(&mut cursor.source.cursor(string(cursor)?));
    }
    if cursor.rest().is_empty() {
        return Ok(Vec::new());
    }
    let entries = cursor.list(BRACES, |cursor| {
        let key = cursor.word();
        cursor.expect("=")?;
        let rest = cursor.rest();
        let value = match rest.bytes().next() {
            Some(b'"') => cursor.take(string_length(rest).unwrap_or(0)),
            Some(b'[' | b'{') => cursor.take(group_length(rest).unwrap_or(0)),
            _ => cursor.word(),
        };
        if cursor.eat(":") {
            cursor.word();
        }
        Ok(Attribute { key, value })
    })?;
    cursor.expect_end().map(|()| entries)
}

/// Any bytes, as they stand between quotes in HLO text.
pub fn escaped(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        bytes.iter().try_for_each(|&byte| match byte {
            b'"' | b'\\' => write!(f, "\\{}", char::from(byte)),
            b' '..=b'~' => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:03o}"),
        })
    })
}

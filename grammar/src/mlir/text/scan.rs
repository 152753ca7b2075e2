//! Names, strings and brackets, as MLIR writes them.

use hlolift_ir::Result;

use crate::cursor::{Cursor, comment_length, string_length};
use crate::mlir::{Bytes, Text};

pub const SQUARE: (&str, &str) = ("[", "]");
pub const ANGLES: (&str, &str) = ("<", ">");

/// The length of the identifier that the text starts with.
pub fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')).count()
}

/// The length of what follows `%`, `^`, `#` or `!`, which may have hyphens too.
pub fn suffix_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')).count()
}

/// Takes an identifier, which is empty if something else comes next.
pub fn name<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    let length = name_length(cursor.rest());
    cursor.take(length)
}

/// Takes `#name` or `!name`.
pub fn marked_name<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    let length = 1 + suffix_length(&cursor.rest()[1..]);
    cursor.take(length)
}

/// The length from the bracket that the text starts with to the one that closes it.
pub fn group_length(text: &str) -> Option<usize> {
    let (_, closing) = ["()", "[]", "{}", "<>"].iter().find(|pair| text.starts_with(&pair[..1]))?.split_at(1);
    let (mut length, mut depth) = (0, 0_usize);
    loop {
        match text.as_bytes().get(length..)? {
            [b'(' | b'[' | b'{' | b'<', ..] => depth += 1,
            [b')' | b']' | b'}' | b'>', ..] if depth == 1 => {
                return text[length..].starts_with(closing).then_some(length + 1);
            }
            [b')' | b']' | b'}' | b'>', ..] => depth -= 1,
            [b'-', b'>', ..] => length += 1,
            [b'"', ..] => length += string_length(&text[length..])? - 1,
            [b'/', b'/', ..] => length += comment_length(&text[length..])? - 1,
            _ => {}
        }
        length += 1;
    }
}

/// Takes `<...>`, whatever it holds.
pub fn angles<'t>(cursor: &mut Cursor<'t>) -> Result<&'t str> {
    let rest = cursor.rest();
    match rest.starts_with('<').then(|| group_length(rest)) {
        Some(Some(length)) => Ok(cursor.take(length)),
        Some(None) => Err(cursor.source.invalid(&rest[..1], "this `<` is not closed")),
        None => Err(cursor.expected("`<`")),
    }
}

/// Takes a string, and gives what is between its quotes.
pub fn quoted<'t>(cursor: &mut Cursor<'t>) -> Result<&'t str> {
    let rest = cursor.rest();
    match rest.starts_with('"').then(|| string_length(rest)).flatten() {
        Some(length) => Ok(&cursor.take(length)[1..length - 1]),
        None => Err(cursor.expected("a string")),
    }
}

/// Takes a string, and gives the bytes that it stands for.
pub fn string<'t>(cursor: &mut Cursor<'t>) -> Result<Bytes<'t>> {
    let mut rest = quoted(cursor)?;
    if !rest.contains('\\') {
        return Ok(rest.as_bytes().into());
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (byte, length) = match *escape.as_bytes() {
            [byte @ (b'"' | b'\\'), ..] => (byte, 1),
            [b'n', ..] => (b'\n', 1),
            [b't', ..] => (b'\t', 1),
            [high, low, ..] if let Some(byte) = hex_byte([high, low]) => (byte, 2),
            _ => return Err(cursor.source.invalid(&rest[plain.len()..][..1], "MLIR has no such escape")),
        };
        bytes.extend(plain.bytes().chain([byte]));
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Ok(bytes.into())
}

/// Takes an identifier or a string.
pub fn text<'t>(cursor: &mut Cursor<'t>) -> Result<Text<'t>> {
    if !cursor.rest().starts_with('"') {
        return match name(cursor) {
            "" => Err(cursor.expected("a name")),
            name => Ok(name.into()),
        };
    }
    match quoted(&mut cursor.clone())?.contains('\\') {
        true => Ok(String::from_utf8_lossy(&string(cursor)?).into_owned().into()),
        false => quoted(cursor).map(Text::from),
    }
}

/// Takes `@name` or `@"name"`.
pub fn symbol<'t>(cursor: &mut Cursor<'t>) -> Result<Bytes<'t>> {
    cursor.expect("@")?;
    if cursor.rest().starts_with('"') {
        return string(cursor);
    }
    match name(cursor) {
        "" => Err(cursor.expected("a name")),
        name => Ok(name.as_bytes().into()),
    }
}

#[inline]
pub fn hex_byte(digits: [u8; 2]) -> Option<u8> {
    let [high, low] = digits.map(|digit| char::from(digit).to_digit(16));
    Some((high? << 4 | low?) as u8)
}

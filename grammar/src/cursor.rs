//! Places in the source text, and reading the inside of a token.

use std::str::FromStr;

use hlolift_ir::{Error, Result, Span};

use crate::suggest::excerpt;

/// The whole text, which turns any of its slices into a [`Span`].
#[derive(Clone, Copy)]
pub struct Source<'t> {
    pub text: &'t str,
}

impl<'t> Source<'t> {
    /// The place of a slice of the text. The limit on a file's size keeps offsets within 32 bits.
    pub fn span(self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Span { start: start as u32, end: (start + part.len()) as u32 }
    }

    pub fn invalid(self, part: &str, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self.span(part))
    }

    pub fn cursor(self, part: &'t str) -> Cursor<'t> {
        Cursor { source: self, rest: part }
    }
}

/// Reads words and punctuation from a slice of the text, passing over spaces and comments.
#[derive(Clone)]
pub struct Cursor<'t> {
    pub source: Source<'t>,
    rest: &'t str,
}

impl<'t> Cursor<'t> {
    /// What is left, from its first significant character.
    #[inline]
    pub fn rest(&mut self) -> &'t str {
        self.rest = skip_blank(self.rest);
        self.rest
    }

    /// Takes that many bytes of [`Cursor::rest`].
    pub fn take(&mut self, length: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest().split_at(length);
        taken
    }

    /// Takes `symbol` if it comes next.
    #[inline]
    pub fn eat(&mut self, symbol: &str) -> bool {
        self.rest().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    pub fn expect_end(&mut self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected("nothing more")) }
    }

    /// Takes a name or a number, which is empty if something else comes next.
    #[inline]
    pub fn word(&mut self) -> &'t str {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+' | b'%');
        let length = self.rest().bytes().take_while(is_part).count();
        let word;
        (word, self.rest) = self.rest.split_at(length);
        word
    }

    /// Takes a word and parses it. `what` says what it should be, as in "a size".
    pub fn parse<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.word();
        word.parse().map_err(|_| self.misread(word, what))
    }

    /// Takes items, with commas between them, from `open` to `close`.
    pub fn list<T, C: Default + Extend<T>>(
        &mut self,
        (open, close): (&str, &str),
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        let mut items = C::default();
        self.expect(open)?;
        while !self.eat(close) {
            items.extend([item(self)?]);
            if !self.eat(",") && !self.rest().starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// The error for what comes next.
    #[cold]
    pub fn expected(&mut self, what: &str) -> Error {
        let word = self.word();
        self.misread(word, what)
    }

    /// The error for a word that has just been taken.
    #[cold]
    pub fn misread(&self, word: &'t str, what: &str) -> Error {
        let next = &self.rest[..self.rest.chars().next().map_or(0, char::len_utf8)];
        match if word.is_empty() { next } else { word } {
            "" => self.source.invalid(next, format!("expected {what}")),
            found => self.source.invalid(found, format!("expected {what}, found `{}`", excerpt(found))),
        }
    }
}

pub const BRACES: (&str, &str) = ("{", "}");

/// The text without its leading spaces and comments.
#[inline]
pub fn skip_blank(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        match text.starts_with('/').then(|| comment_length(text)).flatten() {
            Some(length) => text = &text[length..],
            None => return text,
        }
    }
}

/// The length of the comment that the text starts with.
pub fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find(['\n', '\r']).unwrap_or(text.len()));
    }
    let inside = text.strip_prefix("/*")?.as_bytes();
    Some(inside.windows(2).position(|pair| pair == b"*/")? + "/**/".len())
}

/// The length of the string that the text starts with, quotes included.
pub fn string_length(text: &str) -> Option<usize> {
    let mut length = 1;
    loop {
        length += text.as_bytes().get(length..)?.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
        match text.as_bytes()[length] {
            b'"' => return Some(length + 1),
            _ => length += 2,
        }
    }
}

/// The length from the bracket that the text starts with to the one that closes it.
pub fn group_length(text: &str) -> Option<usize> {
    let (mut length, mut depth) = (0, 0_usize);
    loop {
        match text.as_bytes().get(length..)? {
            [b'(' | b'[' | b'{', ..] => depth += 1,
            [b')' | b']' | b'}', ..] if depth == 1 => return Some(length + 1),
            [b')' | b']' | b'}', ..] => depth -= 1,
            [b'"', ..] => length += string_length(&text[length..])? - 1,
            [b'/', b'/' | b'*', ..] => length += comment_length(&text[length..])? - 1,
            _ => {}
        }
        length += 1;
    }
}

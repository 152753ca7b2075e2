//! Text to tokens.
//!
//! Array shapes, literals and the values of attributes are one token each. What they may hold depends
//! on a type or a key, so each has its own reader; a token apiece would also be most of a file's tokens.

use hlolift_ir::{Error, limits};
use logos::Logos;

use crate::cursor::{Source, comment_length, group_length, skip_blank, string_length};

/// The error is boxed to keep small what passes through the parser for each token.
type Result<T> = std::result::Result<T, Box<Error>>;

/// A whole word wide, since the parser copies each token several times, between two offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[repr(usize)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum Token {
    #[token("HloModule")]
    HloModule,
    #[token("ENTRY")]
    Entry,
    #[token("ROOT")]
    Root,
    #[regex(r"[%a-zA-Z_][a-zA-Z0-9_.\-]*")]
    Name,
    #[regex("[0-9]+")]
    Integer,
    #[token("\"")]
    String,
    #[token("=")]
    Equals,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("->")]
    Arrow,
    #[token("(")]
    OpenParenthesis,
    #[token(")")]
    CloseParenthesis,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    /// Never reaches the parser.
    #[token("//")]
    #[token("/*")]
    Comment,
    /// `f32[2,3]{1,0}`.
    Array,
    /// The parentheses of a `constant`, and what they hold.
    Literal,
    /// What follows `, key=`.
    Value,
    /// `{line=3 column=7}` in a table of stack frames.
    Record,
}

/// The tokens of a text, each between its offsets.
pub struct Lexer<'t> {
    source: Source<'t>,
    tokens: logos::Lexer<'t, Token>,
    /// The last three tokens, the latest last.
    recent: [Token; 3],
    after_constant: bool,
    open_parentheses: usize,
    /// How many computations have begun and not ended.
    open_braces: usize,
    /// Whether the last name is the key of an attribute that gives a computation.
    after_callee_key: bool,
}

impl<'t> Lexer<'t> {
    pub fn new(source: Source<'t>) -> Self {
        let mut tokens = Token::lexer(source.text);
        if source.text.starts_with('\u{feff}') {
            tokens.bump('\u{feff}'.len_utf8());
        }
        Self {
            source,
            tokens,
            recent: [Token::Comment; 3],
            after_constant: false,
            open_parentheses: 0,
            open_braces: 0,
            after_callee_key: false,
        }
    }

    #[inline]
    fn token(&mut self) -> Result<Option<(usize, Token, usize)>> {
        if self.recent == [Token::Comma, Token::Name, Token::Equals]
            && !(self.after_callee_key && skip_blank(self.tokens.remainder()).starts_with('{'))
        {
            return self.value().map(Some);
        }
        loop {
            let Some(token) = self.tokens.next() else { return Ok(None) };
            let start = self.tokens.span().start;
            let token = self.complete(token.map_err(|()| self.stray_character())?)?;
            if token != Token::Comment {
                return Ok(Some((start, token, self.tokens.span().end)));
            }
        }
    }

    /// Takes the rest of a token of which only the beginning has been read.
    fn complete(&mut self, token: Token) -> Result<Token> {
        let after_constant = self.after_constant;
        if token != Token::Comment {
            self.after_constant = false;
        }
        match token {
            Token::Name if self.tokens.remainder().bytes().find(|&byte| byte != b' ') == Some(b'[') => {
                self.extend(Token::Array, array_length, "shape")
            }
            Token::Name => {
                self.after_callee_key = self.recent[2] == Token::Comma && CALLEE_KEYS.contains(&self.tokens.slice());
                // A computation may be named `constant` too.
                let follows_result = matches!(self.recent[2], Token::Equals | Token::Array | Token::CloseParenthesis);
                self.after_constant =
                    self.tokens.slice() == "constant" && (follows_result || self.open_parentheses > 0);
                Ok(token)
            }
            Token::OpenParenthesis if after_constant => self.extend(Token::Literal, group_length, "constant"),
            Token::OpenParenthesis => {
                self.open_parentheses += 1;
                if self.open_parentheses > MOST_NESTING {
                    let message = format!("parentheses nest deeper than the limit of {}", limits::TUPLE_DEPTH);
                    return Err(Error::limit(message).at(self.source.span(self.tokens.slice())).into());
                }
                Ok(token)
            }
            Token::CloseParenthesis => {
                self.open_parentheses = self.open_parentheses.saturating_sub(1);
                Ok(token)
            }
            Token::OpenBrace if self.recent[2] == Token::Integer => self.extend(Token::Record, group_length, "brace"),
            Token::OpenBrace => {
                self.open_braces += 1;
                if self.open_braces > MOST_NESTING {
                    let message =
                        format!("computations in place nest deeper than the limit of {}", limits::TUPLE_DEPTH);
                    return Err(Error::limit(message).at(self.source.span(self.tokens.slice())).into());
                }
                Ok(token)
            }
            Token::CloseBrace => {
                self.open_braces = self.open_braces.saturating_sub(1);
                Ok(token)
            }
            Token::String => self.extend(token, string_length, "string"),
            Token::Comment => self.extend(token, comment_length, "comment"),
            _ => Ok(token),
        }
    }

    /// Stretches the current token to the length that `measure` finds, from its first character.
    fn extend(&mut self, token: Token, measure: fn(&str) -> Option<usize>, what: &str) -> Result<Token> {
        let span = self.tokens.span();
        let length = measure(&self.source.text[span.start..])
            .ok_or_else(|| self.invalid(&format!("this {what} is not closed")))?;
        self.tokens.bump(length - span.len());
        Ok(token)
    }

    fn value(&mut self) -> Result<(usize, Token, usize)> {
        let rest = skip_blank(self.tokens.remainder());
        let start = self.source.text.len() - rest.len();
        match value_length(rest) {
            None => Err(self.invalid("a bracket or string in this value is not closed")),
            Some(0) => Err(self.invalid("expected a value after `=`")),
            Some(length) => {
                self.tokens.bump(start + length - self.tokens.span().end);
                Ok((start, Token::Value, start + length))
            }
        }
    }

    #[cold]
    fn invalid(&self, message: &str) -> Box<Error> {
        self.source.invalid(self.tokens.slice(), message).into()
    }

    #[cold]
    fn stray_character(&self) -> Error {
        let rest = &self.source.text[self.tokens.span().start..];
        let character = rest.chars().next().unwrap_or_default();
        self.source.invalid(&rest[..character.len_utf8()], format!("unexpected character {character:?}"))
    }
}

impl Iterator for Lexer<'_> {
    type Item = Result<(usize, Token, usize)>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.token();
        if let Ok(Some((_, token, _))) = next {
            self.recent = [self.recent[1], self.recent[2], token];
        }
        next.transpose()
    }
}

/// The attributes whose value may be a computation in braces.
const CALLEE_KEYS: [&str; 8] =
    ["to_apply", "calls", "condition", "body", "select", "scatter", "true_computation", "false_computation"];

/// The deepest tuple, inside a signature or a list of operands. This bounds every recursion over the tree.
const MOST_NESTING: usize = limits::TUPLE_DEPTH + 1;

/// The length of `type[sizes]`, with the layout if one follows.
pub fn array_length(text: &str) -> Option<usize> {
    let close = text.bytes().position(|byte| matches!(byte, b']' | b'\n'))?;
    let rest = text[close..].strip_prefix(']')?;
    let layout = rest.trim_start_matches(' ');
    // After the result of a signature, a brace opens the body instead, and a name follows it.
    let opens_layout = |inside: &str| inside.starts_with(|c: char| c.is_ascii_digit() || c == ':' || c == '}');
    match layout.strip_prefix('{').is_some_and(|inside| opens_layout(inside.trim_start_matches(' '))) {
        true => Some(text.len() - layout.len() + layout.bytes().position(|byte| byte == b'}')? + 1),
        false => Some(close + 1),
    }
}

/// The length of an attribute's value, which ends at the first separator outside brackets and strings.
fn value_length(text: &str) -> Option<usize> {
    let mut length = 0;
    loop {
        length += match text.as_bytes().get(length) {
            None | Some(b' ' | b'\t' | b'\r' | b'\n' | b',' | b'/' | b')' | b']' | b'}') => return Some(length),
            Some(b'(' | b'[' | b'{') => group_length(&text[length..])?,
            Some(b'"') => string_length(&text[length..])?,
            Some(_) => 1,
        };
    }
}

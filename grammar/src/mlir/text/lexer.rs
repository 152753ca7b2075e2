//! Text to tokens.
//!
//! Nothing marks the end of an op, and each has its own syntax. But what begins the next can be told by looking
//! ahead, so the lexer gives that a token of its own: the results up to their `=`, or a name with a dot.

use hlolift_ir::Error;
use logos::Logos;

use super::scan::{group_length, name_length, suffix_length};
use crate::cursor::{Source, comment_length, skip_blank, string_length};
use crate::mlir::REGION_DEPTH;
use crate::mlir::limits::regions_too_deep;

type Result<T> = std::result::Result<T, Box<Error>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum Token {
    #[token("module")]
    #[token("builtin.module")]
    Module,
    #[token("func.func")]
    Function,
    #[token("attributes")]
    Attributes,
    /// `loc(...)`.
    #[token("loc")]
    Location,
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$.]*")]
    Word,
    #[regex(r"-?[0-9][0-9a-zA-Z_.+\-]*")]
    Number,
    #[regex(r"%[a-zA-Z0-9_$.#\-]+")]
    Value,
    #[regex(r"\^[a-zA-Z0-9_$.\-]+")]
    Label,
    /// A type or an attribute: `tensor<4xf32>`, `dense<1>`, `!stablehlo.token`, `#alias`.
    #[regex(r"[#!][a-zA-Z0-9_$.\-]+")]
    Term,
    #[token("@")]
    Symbol,
    #[token("\"")]
    String,
    /// `[...]`.
    #[token("[")]
    Square,
    /// `<...>`.
    #[token("<")]
    Angles,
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
    /// The start of a region.
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    /// Never reaches the parser.
    #[token("//")]
    Comment,
    /// `%a, %b:2 =`.
    Results,
    /// The name of an op in its pretty form.
    Pretty,
    /// The quoted name of an op in the generic form.
    Generic,
    /// `#name =` or `!name =`.
    Alias,
    /// `{key = value}`.
    Dictionary,
    /// `{}`, which is a dictionary or a region.
    Empty,
    /// `{-# ... #-}`.
    Metadata,
}

/// The tokens of a text, each between its offsets.
pub struct Lexer<'t> {
    source: Source<'t>,
    tokens: logos::Lexer<'t, Token>,
    previous: (Token, &'t str),
    /// The open parentheses and regions. Their limit bounds every recursion over the tree.
    depth: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(source: Source<'t>) -> Self {
        let mut tokens = Token::lexer(source.text);
        if source.text.starts_with('\u{feff}') {
            tokens.bump('\u{feff}'.len_utf8());
        }
        Self { source, tokens, previous: (Token::Comment, ""), depth: 0 }
    }

    fn token(&mut self) -> Result<Option<(usize, Token, usize)>> {
        while let Some(token) = self.tokens.next() {
            let token = self.complete(token.map_err(|()| self.stray_character())?)?;
            if token != Token::Comment {
                self.previous = (token, self.tokens.slice());
                return Ok(Some((self.tokens.span().start, token, self.tokens.span().end)));
            }
        }
        Ok(None)
    }

    /// Takes the rest of a token of which only the beginning has been read.
    fn complete(&mut self, token: Token) -> Result<Token> {
        let (slice, rest) = (self.tokens.slice(), self.tokens.remainder());
        let (previous, previous_slice) = self.previous;
        match token {
            Token::Word if previous_slice == "applies" => Ok(token),
            Token::Word if slice.contains('.') || matches!(slice, "return" | "call") => Ok(Token::Pretty),
            Token::Term if let Some(after) = skip_blank(rest).strip_prefix('=') => self.reach(after, Token::Alias),
            Token::Word | Token::Term if skip_blank(rest).starts_with('<') => self.extend(Token::Term, group_length),
            Token::Location if skip_blank(rest).starts_with('(') => self.extend(token, group_length),
            Token::Location => Ok(Token::Word),
            Token::Value
                if matches!(previous, Token::Pretty | Token::Comma | Token::Equals | Token::OpenParenthesis) =>
            {
                Ok(token)
            }
            Token::Value if let Some(after) = after_results(rest) => self.reach(after, Token::Results),
            Token::Label if previous != Token::OpenBrace => {
                Err(Error::unsupported("a region of several blocks is not supported")
                    .at(self.source.span(slice))
                    .into())
            }
            Token::Symbol if rest.starts_with('"') => self.extend(token, string_length),
            Token::Symbol => self.reach(&rest[name_length(rest)..], token),
            Token::String => {
                self.stretch(token, string_length)?;
                let is_name = previous != Token::Pretty && skip_blank(self.tokens.remainder()).starts_with('(');
                Ok(if is_name { Token::Generic } else { token })
            }
            Token::Square | Token::Angles => self.stretch(token, group_length),
            Token::Comment => self.stretch(token, comment_length),
            Token::OpenBrace if rest.starts_with("-#") => {
                self.stretch(Token::Metadata, |text| Some(text.find("#-}")? + 3))
            }
            Token::OpenBrace if let Some(after) = skip_blank(rest).strip_prefix('}') => self.reach(after, Token::Empty),
            Token::OpenBrace if !opens_region(rest) => self.stretch(Token::Dictionary, group_length),
            Token::OpenBrace | Token::OpenParenthesis => {
                self.depth += 1;
                // In the generic form a region is inside parentheses.
                match self.depth > 2 * REGION_DEPTH + 1 {
                    true => Err(regions_too_deep().at(self.source.span(slice)).into()),
                    false => Ok(token),
                }
            }
            Token::CloseBrace | Token::CloseParenthesis => {
                self.depth = self.depth.saturating_sub(1);
                Ok(token)
            }
            _ => Ok(token),
        }
    }

    /// Stretches the current token to the length that `measure` finds, from its first character.
    fn stretch(&mut self, token: Token, measure: fn(&str) -> Option<usize>) -> Result<Token> {
        self.close(&self.source.text[self.tokens.span().start..], token, measure)
    }

    /// Adds to the current token the brackets or the string that follow it.
    fn extend(&mut self, token: Token, measure: fn(&str) -> Option<usize>) -> Result<Token> {
        self.close(skip_blank(self.tokens.remainder()), token, measure)
    }

    fn close(&mut self, text: &'t str, token: Token, measure: fn(&str) -> Option<usize>) -> Result<Token> {
        let opening = &text[..1];
        let length =
            measure(text).ok_or_else(|| self.source.invalid(opening, format!("this `{opening}` is not closed")))?;
        self.reach(&text[length..], token)
    }

    /// Ends the current token where `after` begins.
    fn reach(&mut self, after: &str, token: Token) -> Result<Token> {
        self.tokens.bump(self.tokens.remainder().len() - after.len());
        Ok(token)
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
        self.token().transpose()
    }
}

/// What follows the `=`, if the text comes after the name of an op's first result.
fn after_results(mut text: &str) -> Option<&str> {
    loop {
        text = skip_blank(text);
        if let Some(count) = text.strip_prefix(':') {
            let digits = skip_blank(count).strip_prefix(|digit: char| digit.is_ascii_digit())?;
            text = skip_blank(digits.trim_start_matches(|digit: char| digit.is_ascii_digit()));
        }
        let Some(next) = text.strip_prefix(',') else { return text.strip_prefix('=') };
        let name = skip_blank(next).strip_prefix('%')?;
        text = &name[suffix_length(name)..];
    }
}

/// Whether what follows a `{` is ops. If not, it is attributes.
fn opens_region(inside: &str) -> bool {
    let inside = skip_blank(inside);
    if inside.starts_with('"') {
        return string_length(inside).is_some_and(|length| skip_blank(&inside[length..]).starts_with('('));
    }
    let (name, rest) = inside.split_at(name_length(inside));
    name.rsplit('.').next() == Some("return") || !skip_blank(rest).starts_with(['=', ',', '}'])
}

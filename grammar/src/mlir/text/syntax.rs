//! The syntax tree. Each leaf is a slice of the text, which is also its place.

use super::lexer::Token;

/// What stands at the top of a file.
pub enum Item<'t> {
    Operation(Operation<'t>),
    /// `#name =` or `!name =`, and the first token of what it stands for.
    Alias(&'t str, &'t str),
    /// `{-# ... #-}`.
    Metadata(&'t str),
}

pub struct Operation<'t> {
    /// `%a, %b:2 =`.
    pub results: Option<&'t str>,
    pub name: &'t str,
    pub form: Form<'t>,
    pub location: Option<&'t str>,
}

pub enum Form<'t> {
    Generic(Generic<'t>),
    Pretty(Pretty<'t>),
    Function(Box<Function<'t>>),
    Module { symbol: Option<&'t str>, attributes: Option<&'t str>, body: Region<'t> },
}

pub struct Generic<'t> {
    pub operands: Vec<&'t str>,
    /// `<{...}>`.
    pub properties: Option<&'t str>,
    pub regions: Vec<Region<'t>>,
    pub attributes: Option<&'t str>,
    pub signature: Signature<'t>,
}

/// An op in its own syntax.
pub struct Pretty<'t> {
    /// Those before the signature, and then those after it.
    pub pieces: Vec<Piece<'t>>,
    pub signature: Option<Signature<'t>>,
}

pub enum Piece<'t> {
    Token(Token, &'t str),
    /// What a pair of parentheses holds.
    Group(Vec<Piece<'t>>),
    /// `(%a: type, %b: type)`.
    Parameters(Vec<Parameter<'t>>),
    Region(Region<'t>),
}

/// The types after a colon.
pub struct Signature<'t> {
    pub inputs: Vec<&'t str>,
    /// Those after the arrow, if there is one.
    pub results: Option<Vec<&'t str>>,
}

pub struct Function<'t> {
    pub visibility: Option<&'t str>,
    pub symbol: &'t str,
    pub parameters: Vec<Parameter<'t>>,
    pub results: Vec<Parameter<'t>>,
    pub attributes: Option<&'t str>,
    pub body: Option<Region<'t>>,
}

/// An argument of a block or a function, or a result of a function.
#[derive(Clone, Copy, Default)]
pub struct Parameter<'t> {
    pub name: Option<&'t str>,
    pub of: &'t str,
    pub attributes: Option<&'t str>,
    pub location: Option<&'t str>,
}

#[derive(Default)]
pub struct Region<'t> {
    /// Those that the label of its block declares.
    pub parameters: Vec<Parameter<'t>>,
    pub operations: Vec<Operation<'t>>,
}

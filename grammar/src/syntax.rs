//! The syntax tree. Every string is a slice of the source text, and so knows its place.

use crate::shape::ShapeId;

pub struct File<'t> {
    pub header: Option<Header<'t>>,
    pub tables: Vec<Table<'t>>,
    pub computations: Vec<Computation<'t>>,
}

/// A name such as `FileNames`, and rows of a number and a value.
pub type Table<'t> = (&'t str, Vec<(&'t str, &'t str)>);

/// `HloModule name, key=value`
pub struct Header<'t> {
    pub name: &'t str,
    pub attributes: Vec<Attribute<'t>>,
}

/// `ENTRY name (x: shape) -> shape { instructions }, key=value`
pub struct Computation<'t> {
    pub is_entry: bool,
    /// Whether it is the value of an attribute, as in `to_apply={ instructions }`. Its opening brace is then its name.
    pub is_inline: bool,
    pub name: &'t str,
    pub signature: Option<Signature>,
    pub instructions: Vec<Instruction<'t>>,
    pub attributes: Vec<Attribute<'t>>,
}

impl<'t> Computation<'t> {
    pub fn inline(text: &'t str, instructions: Vec<Instruction<'t>>) -> Self {
        Self {
            is_entry: false,
            is_inline: true,
            name: &text[..1],
            signature: None,
            instructions,
            attributes: Vec::new(),
        }
    }
}

/// `(x: shape, y: shape) -> shape`
pub struct Signature {
    pub parameters: Vec<ShapeId>,
    pub result: ShapeId,
}

/// `ROOT name = expression, key=value`
pub struct Instruction<'t> {
    pub is_root: bool,
    pub name: &'t str,
    pub expression: Expression<'t>,
    pub attributes: Vec<Attribute<'t>>,
}

/// `shape opcode(arguments)`
pub struct Expression<'t> {
    pub shape: Option<ShapeId>,
    pub opcode: &'t str,
    pub arguments: Vec<Argument<'t>>,
}

/// What stands between an opcode's parentheses.
pub enum Argument<'t> {
    Operand {
        shape: Option<ShapeId>,
        name: &'t str,
    },
    /// An instruction without a name, as in `add(x, f32[] constant(1))`.
    Nested(Box<Expression<'t>>),
    Number(&'t str),
    /// The values of a constant, with the parentheses around them.
    Literal(&'t str),
}

/// `key=value`
pub struct Attribute<'t> {
    pub key: &'t str,
    pub value: &'t str,
}

//! Shapes and their layouts.

use std::ops::Index;

use hlolift_ir::{ArrayShape, Axes, Dim, Dims, ElementType, Error, Formula, Result, Shape, limits};
use rustc_hash::FxHashMap;

use crate::cursor::{Cursor, Source};
use crate::lexer::{Lexer, Token};

/// A shape that is written in the text.
#[derive(Clone, Copy)]
pub struct ShapeId(u32);

/// Every shape of a file. A program repeats a few shapes many times, so each spelling is read once.
pub struct Shapes<'t> {
    source: Source<'t>,
    ids: FxHashMap<&'t str, ShapeId>,
    shapes: Vec<(Shape, &'t str)>,
    /// The element types that hlolift lacks. Their shapes are placeholders, so that parsing finds them all.
    pub unknown_types: Vec<&'t str>,
}

impl<'t> Shapes<'t> {
    pub fn new(source: Source<'t>) -> Self {
        Self { source, ids: FxHashMap::default(), shapes: Vec::new(), unknown_types: Vec::new() }
    }

    /// Reads `f32[2,3]{1,0}`.
    pub fn array(&mut self, text: &'t str) -> Result<ShapeId> {
        if let Some(&id) = self.ids.get(text) {
            return Ok(id);
        }
        let mut cursor = self.source.cursor(text);
        let name = cursor.word();
        let dims = dims(&mut cursor)?;
        layout(&mut cursor, dims.len())?;
        let shape = match name.parse::<ElementType>() {
            Ok(element) => ArrayShape::new(element, dims).into(),
            Err(_) if name == "token" && dims.is_empty() => Shape::Token,
            Err(_) => {
                self.unknown_types.push(name);
                Shape::Token
            }
        };
        Ok(self.insert(text, shape))
    }

    pub fn tuple(&mut self, text: &'t str, elements: &[ShapeId]) -> ShapeId {
        match self.ids.get(text) {
            Some(&id) => id,
            None => self.insert(text, Shape::tuple(elements.iter().map(|&id| self[id].clone()))),
        }
    }

    /// How the shape is spelt, layouts included.
    pub fn text(&self, id: ShapeId) -> &'t str {
        self.shapes[id.0 as usize].1
    }

    fn insert(&mut self, text: &'t str, shape: Shape) -> ShapeId {
        let id = ShapeId(self.shapes.len() as u32);
        self.shapes.push((shape, text));
        self.ids.insert(text, id);
        id
    }
}

impl Index<ShapeId> for Shapes<'_> {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.0 as usize].0
    }
}

/// Reads `[2,<=8,?,batch]`.
pub fn dims(cursor: &mut Cursor) -> Result<Dims> {
    let start = cursor.rest();
    let dims: Dims = cursor.list(("[", "]"), dim)?;
    if dims.len() > limits::RANK {
        let message = format!("rank {} is over the limit of {}", dims.len(), limits::RANK);
        return Err(Error::limit(message).at(cursor.source.span(&start[..1])));
    }
    Ok(dims)
}

fn dim(cursor: &mut Cursor) -> Result<Dim> {
    if let Some(text) = formula_text(cursor.rest()) {
        let formula: Formula =
            cursor.take(text.len()).parse().map_err(|error: Error| error.at(cursor.source.span(text)))?;
        return Some(Dim::from(formula)).filter(|dim| dim.is_exact()).ok_or_else(|| cursor.misread(text, "a size"));
    }
    if cursor.eat("?") {
        return Ok(Dim::Any);
    }
    let is_bound = cursor.eat("<=");
    let word = cursor.word();
    match word.parse() {
        Ok(size) => Ok(if is_bound { Dim::Bounded(size) } else { Dim::Fixed(size) }),
        Err(_) if is_size_name(word) && !is_bound => Ok(Dim::Named(word.into())),
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
            Err(Error::limit("this size is too large").at(cursor.source.span(word)))
        }
        Err(_) => Err(cursor.misread(word, "a size")),
    }
}

/// Whether a shape can hold the word as the name of a size.
pub fn is_size_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The size that the text starts with, if it is a formula such as `max(n-2,0)`, or a name that a pass gave, such as `?0`.
fn formula_text(text: &str) -> Option<&str> {
    let mut depth = 0;
    let ends = |c: char| {
        depth += i64::from(c == '(') - i64::from(c == ')');
        c == ']' || c == ',' && depth <= 0
    };
    let size = text[..text.find(ends)?].trim_end();
    let has_name = size.contains(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '?'));
    let is_compound = size != "?" && size.contains(['+', '-', '*', '/', '(', '?']);
    (has_name && is_compound && !size.starts_with("<=") && !size.contains("/*")).then_some(size)
}

/// How an array lies in XLA's memory.
pub struct Layout {
    pub minor_to_major: Axes,
    /// Whether it has tiles or padding, so that the order of the axes is not the whole story.
    pub is_tiled: bool,
}

impl Layout {
    pub fn row_major(rank: usize) -> Self {
        Self { minor_to_major: (0..rank).rev().collect(), is_tiled: false }
    }
}

/// Reads `{1,0:T(8,128)}`, or nothing.
fn layout(cursor: &mut Cursor, rank: usize) -> Result<Layout> {
    let text = cursor.rest();
    if !cursor.eat("{") {
        return Ok(Layout::row_major(rank));
    }
    let mut minor_to_major = Axes::new();
    while !cursor.rest().starts_with([':', '}']) {
        minor_to_major.push(cursor.parse("an axis")?);
        cursor.eat(",");
    }
    if minor_to_major.len() != rank || !(0..rank).all(|axis| minor_to_major.contains(&axis)) {
        return Err(cursor.source.invalid(text, format!("a layout of rank {rank} must list each axis once")));
    }
    Ok(Layout { minor_to_major, is_tiled: cursor.rest().contains(['T', 'L', 'E', 'D']) })
}

/// The sizes and layout of each array in a shape or a list of shapes, depth first.
pub fn layouts<'t>(source: Source<'t>, text: &'t str) -> Result<Vec<(Dims, Layout)>> {
    let mut layouts = Vec::new();
    for token in Lexer::new(Source { text }) {
        let token = token.map_err(|error| source.invalid(text, error.message))?;
        if let (start, Token::Array, end) = token {
            let mut cursor = source.cursor(&text[start..end]);
            cursor.word();
            let dims = dims(&mut cursor)?;
            let layout = layout(&mut cursor, dims.len())?;
            layouts.push((dims, layout));
        }
    }
    Ok(layouts)
}

/// Whether no value can have both shapes.
pub fn conflict(one: &Shape, other: &Shape) -> bool {
    match (one, other) {
        (Shape::Array(one), Shape::Array(other)) => {
            let differ = |pair: (&Dim, &Dim)| matches!(pair, (Dim::Fixed(one), Dim::Fixed(other)) if one != other);
            one.element != other.element || one.rank() != other.rank() || one.dims.iter().zip(&other.dims).any(differ)
        }
        (Shape::Tuple(one), Shape::Tuple(other)) => {
            one.len() != other.len() || one.iter().zip(other.iter()).any(|(one, other)| conflict(one, other))
        }
        _ => one != other,
    }
}

//! Shapes: arrays with static or dynamic sizes, tuples and tokens.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use crate::{Dim, ElementType};

/// A list of axis numbers, or of one unsigned number for each axis.
pub type Axes = SmallVec<[usize; 4]>;

/// The sizes of an array, outermost first.
pub type Dims = SmallVec<[Dim; 4]>;

/// An element type and a size for each axis. Values are logical: row-major, whatever the text said.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayShape {
    /// The type of the elements.
    pub element: ElementType,
    /// The sizes.
    pub dims: Dims,
}

impl ArrayShape {
    /// An array of any sizes.
    pub fn new(element: ElementType, dims: impl IntoIterator<Item = Dim>) -> Self {
        Self { element, dims: dims.into_iter().collect() }
    }

    /// An array of static sizes.
    pub fn fixed(element: ElementType, sizes: &[usize]) -> Self {
        Self::new(element, sizes.iter().map(|&size| Dim::Fixed(size)))
    }

    /// An array of rank 0.
    pub fn scalar(element: ElementType) -> Self {
        Self::new(element, [])
    }

    /// An array of the same sizes and another element type.
    #[must_use]
    pub fn with_element(&self, element: ElementType) -> Self {
        Self { element, dims: Dims::from_slice(&self.dims) }
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// Whether every size is known at compile time.
    pub fn is_static(&self) -> bool {
        self.dims.iter().all(|dim| dim.fixed().is_some())
    }

    /// The sizes, if all are static.
    pub fn sizes(&self) -> Option<Axes> {
        self.dims.iter().map(|dim| dim.fixed()).collect()
    }

    /// The number of elements, if all sizes are static. It saturates.
    pub fn count(&self) -> Option<usize> {
        self.dims.iter().try_fold(1_usize, |count, dim| Some(count.saturating_mul(dim.fixed()?)))
    }
}

/// The type of an instruction's result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// An array; a scalar is an array of rank 0.
    Array(ArrayShape),
    /// Any number of values. The list is shared, since a loop's state is repeated on many instructions.
    Tuple(Arc<[Shape]>),
    /// An ordering token, which holds no data.
    Token,
}

impl Shape {
    /// A tuple of the given shapes.
    pub fn tuple(elements: impl IntoIterator<Item = Shape>) -> Self {
        Self::Tuple(elements.into_iter().collect())
    }

    /// The array shape, if this is one.
    pub fn as_array(&self) -> Option<&ArrayShape> {
        match self {
            Self::Array(array) => Some(array),
            _ => None,
        }
    }

    /// The elements, if this is a tuple.
    pub fn as_tuple(&self) -> Option<&[Shape]> {
        match self {
            Self::Tuple(elements) => Some(elements),
            _ => None,
        }
    }

    /// The arrays in this shape, depth first. Tokens are left out.
    pub fn arrays(&self) -> SmallVec<[&ArrayShape; 2]> {
        match self {
            Self::Array(array) => smallvec::smallvec![array],
            Self::Tuple(elements) => elements.iter().flat_map(Shape::arrays).collect(),
            Self::Token => SmallVec::new(),
        }
    }
}

impl From<ArrayShape> for Shape {
    fn from(array: ArrayShape) -> Self {
        Self::Array(array)
    }
}

impl fmt::Display for ArrayShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.element, self.dims.iter().format(","))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(array) => array.fmt(f),
            Self::Tuple(elements) => write!(f, "({})", elements.iter().format(", ")),
            Self::Token => f.write_str("token[]"),
        }
    }
}

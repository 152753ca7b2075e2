//! What an instruction evaluates to.

use std::rc::Rc;

use hlolift_ir::{Error, Literal, Result, Shape};
use smallvec::{SmallVec, smallvec};

use crate::Constant;
use crate::array::Array;

#[derive(Clone, Debug, Default)]
pub enum Value {
    Array(Array),
    Tuple(Rc<[Value]>),
    /// Also what is left in the place of a value after its last use.
    #[default]
    Token,
}

pub type Values = SmallVec<[Value; 3]>;

impl Value {
    /// A value of the given structure, made of the next arrays.
    pub fn unflatten(shape: &Shape, arrays: &mut impl Iterator<Item = Array>) -> Result<Self> {
        Ok(match shape {
            Shape::Array(_) => Self::Array(arrays.next().ok_or_else(|| Error::invalid("there are too few arrays"))?),
            Shape::Tuple(shapes) => {
                Self::Tuple(shapes.iter().map(|shape| Self::unflatten(shape, arrays)).collect::<Result<_>>()?)
            }
            Shape::Token => Self::Token,
        })
    }

    /// The arrays in this value, depth first.
    pub fn arrays(&self) -> SmallVec<[&Array; 4]> {
        match self {
            Self::Array(array) => smallvec![array],
            Self::Tuple(elements) => elements.iter().flat_map(Self::arrays).collect(),
            Self::Token => SmallVec::new(),
        }
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::Array(array) => array.shape().into(),
            Self::Tuple(elements) => Shape::tuple(elements.iter().map(Self::shape)),
            Self::Token => Shape::Token,
        }
    }

    pub fn literals(&self) -> Result<Vec<Literal>> {
        self.arrays().into_iter().map(Array::to_literal).collect()
    }

    pub fn array(&self) -> Result<&Array> {
        match self {
            Self::Array(array) => Ok(array),
            _ => Err(Error::internal("a tuple or a token stands where an array should")),
        }
    }

    pub fn element(&self, index: usize) -> Result<&Self> {
        match self {
            Self::Tuple(elements) if index < elements.len() => Ok(&elements[index]),
            _ => Err(Error::internal(format!("a value has no element {index}"))),
        }
    }

    pub fn to_constant(&self) -> Result<Constant> {
        Ok(match self {
            Self::Array(array) => Constant::Array(array.to_literal()?),
            Self::Tuple(elements) => Constant::Tuple(elements.iter().map(Self::to_constant).collect::<Result<_>>()?),
            Self::Token => Constant::Token,
        })
    }
}

impl From<&Constant> for Value {
    fn from(constant: &Constant) -> Self {
        match constant {
            Constant::Array(literal) => Self::Array(literal.into()),
            Constant::Tuple(elements) => Self::Tuple(elements.iter().map(Self::from).collect()),
            Constant::Token => Self::Token,
        }
    }
}

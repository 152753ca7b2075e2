//! Arrays of known values.

use std::sync::Arc;

use crate::{ArrayShape, Axes, Element, ElementType, Error, Result};

/// An immutable row-major array. Clones share the data, and equality is of bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    element: ElementType,
    sizes: Axes,
    /// Whole words keep every element type aligned; the bytes past the last element are zero.
    words: Arc<[u64]>,
}

impl Literal {
    /// An array of native-endian bytes. Any `pred` byte but 0 is true.
    pub fn from_bytes(element: ElementType, sizes: &[usize], bytes: &[u8]) -> Result<Self> {
        let shape = ArrayShape::fixed(element, sizes);
        if shape.count().and_then(|count| count.checked_mul(element.bytes())) != Some(bytes.len()) {
            return Err(Error::invalid(format!("{} bytes do not make a {shape}", bytes.len())));
        }
        let mut words: Arc<[u64]> = std::iter::repeat_n(0, bytes.len().div_ceil(8)).collect();
        let data: &mut [u8] = bytemuck::cast_slice_mut(Arc::make_mut(&mut words));
        data[..bytes.len()].copy_from_slice(bytes);
        if element == ElementType::Pred {
            data.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(Self { element, sizes: sizes.into(), words })
    }

    /// An array of the given values, in row-major order.
    pub fn new<T: Element>(sizes: &[usize], values: &[T]) -> Result<Self> {
        Self::from_bytes(T::TYPE, sizes, bytemuck::cast_slice(values))
    }

    /// An array of rank 0.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::new(&[], &[value]).expect("a scalar has one element")
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of each axis.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The shape, which is static.
    pub fn shape(&self) -> ArrayShape {
        ArrayShape::fixed(self.element, &self.sizes)
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        if self.sizes.contains(&0) { 0 } else { self.sizes.iter().product() }
    }

    /// The elements as native-endian bytes, aligned for their type.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.count() * self.element.bytes()]
    }

    /// The elements, if they have type `T`.
    pub fn values<T: Element>(&self) -> Option<&[T]> {
        (self.element == T::TYPE).then(|| bytemuck::checked::cast_slice(self.bytes()))
    }

    /// The element at a row-major position, if this is an array of integers or `pred`.
    pub fn integer(&self, position: usize) -> Option<i128> {
        fn at<T: Element + Into<i128>>(literal: &Literal, position: usize) -> Option<i128> {
            let bytes = literal.bytes().chunks_exact(size_of::<T>()).nth(position)?;
            Some((*bytemuck::checked::from_bytes::<T>(bytes)).into())
        }
        match self.element {
            ElementType::Pred | ElementType::U8 => at::<u8>(self, position),
            ElementType::U16 => at::<u16>(self, position),
            ElementType::U32 => at::<u32>(self, position),
            ElementType::U64 => at::<u64>(self, position),
            ElementType::S8 => at::<i8>(self, position),
            ElementType::S16 => at::<i16>(self, position),
            ElementType::S32 => at::<i32>(self, position),
            ElementType::S64 => at::<i64>(self, position),
            _ => None,
        }
    }

    /// The element at a row-major position, if this is an array of real floats.
    pub fn float(&self, position: usize) -> Option<f64> {
        match self.element {
            ElementType::F16 => self.values::<half::f16>()?.get(position).map(|x| x.to_f64()),
            ElementType::Bf16 => self.values::<half::bf16>()?.get(position).map(|x| x.to_f64()),
            ElementType::F32 => self.values::<f32>()?.get(position).map(|&x| x.into()),
            _ => self.values::<f64>()?.get(position).copied(),
        }
    }
}

//! Arrays of known values.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{ArrayShape, Axes, Element, ElementType, Error, ErrorKind, Result};

/// An immutable row-major array. Clones share the data, and equality is of bits.
#[derive(Clone, Debug, Eq)]
pub struct Literal {
    element: ElementType,
    sizes: Axes,
    /// Whole words keep every element type aligned; the bytes past the last element are zero.
    words: Arc<Vec<u64>>,
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        let has_same_words = || Arc::ptr_eq(&self.words, &other.words) || self.words == other.words;
        self.element == other.element && self.sizes == other.sizes && has_same_words()
    }
}

/// Each sweep of the simplifier hashes every constant, so of a model's weights only a sample is read.
impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        const MOST_WORDS: usize = 1 << 13;
        (self.element, &self.sizes).hash(state);
        // An odd step does not keep to one column of a matrix.
        let step = self.words.len().div_ceil(MOST_WORDS) | 1;
        self.words.iter().step_by(step).for_each(|&word| state.write_u64(word));
    }
}

impl Literal {
    /// An array of native-endian bytes. Any `pred` byte but 0 is true.
    pub fn from_bytes(element: ElementType, sizes: &[usize], bytes: &[u8]) -> Result<Self> {
        let shape = ArrayShape::fixed(element, sizes);
        if shape.count().and_then(|count| count.checked_mul(element.bytes())) != Some(bytes.len()) {
            return Err(Error::invalid(format!("{} bytes do not make a {shape}", bytes.len())));
        }
        let (mut words, count) = (Vec::new(), bytes.len().div_ceil(8));
        words.try_reserve_exact(count).map_err(|_| {
            Error::new(ErrorKind::OutOfMemory, format!("out of memory: the system refused {} bytes", bytes.len()))
        })?;
        words.resize(count, 0);
        let data: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        data[..bytes.len()].copy_from_slice(bytes);
        element.normalize(data);
        Ok(Self { element, sizes: sizes.into(), words: words.into() })
    }

    /// An array of real numbers from their encodings, each of which gives as many low bits as the type has.
    pub fn from_bits(element: ElementType, sizes: &[usize], bits: impl IntoIterator<Item = u64>) -> Result<Self> {
        let width = element.real().bytes();
        let skipped = if cfg!(target_endian = "little") { 0 } else { 8 - width };
        let low_bytes = |bits: u64| bits.to_ne_bytes().into_iter().skip(skipped).take(width);
        Self::from_bytes(element, sizes, &bits.into_iter().flat_map(low_bytes).collect::<SmallVec<[u8; 16]>>())
    }

    /// An array of the floats that are nearest to the given values. A complex number takes two.
    pub fn from_floats(element: ElementType, sizes: &[usize], values: impl IntoIterator<Item = f64>) -> Result<Self> {
        let format =
            element.real().format().ok_or_else(|| Error::invalid(format!("{element} is no type of floats")))?;
        Self::from_bits(element, sizes, values.into_iter().map(|value| format.encode(value)))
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

    /// The encoding of the element at a row-major position, if this is an array of real numbers.
    pub fn bits(&self, position: usize) -> Option<u64> {
        use bytemuck::pod_read_unaligned as read;
        let bytes = self.bytes().chunks_exact(self.element.bytes()).nth(position)?;
        Some(match bytes.len() {
            _ if self.element.is_complex() => return None,
            1 => bytes[0].into(),
            2 => read::<u16>(bytes).into(),
            4 => read::<u32>(bytes).into(),
            _ => read(bytes),
        })
    }

    /// The element at a row-major position, if this is an array of integers or `pred`.
    pub fn integer(&self, position: usize) -> Option<i128> {
        let bits = i128::from(self.bits(position).filter(|_| !self.element.is_float())?);
        let unused = if self.element.is_signed() { i128::BITS - self.element.bits() } else { 0 };
        Some(bits << unused >> unused)
    }

    /// The element at a row-major position, if this is an array of real floats.
    pub fn float(&self, position: usize) -> Option<f64> {
        Some(self.element.format()?.decode(self.bits(position)?))
    }
}

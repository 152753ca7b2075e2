//! Arrays of any element type.

use std::rc::Rc;

use hlolift_ir::{ArrayShape, Axes, ElementType, Error, Literal, Result};

use crate::index::{self, each_index};
use crate::meter::{Claim, Held, Meter};
use crate::scalar::{Number, Scalar};

const INLINE_BYTES: usize = 16;

/// A row-major array. Clones share the data, so only a new array or an [owned](Array::own) one is written.
#[derive(Clone, Debug)]
pub struct Array {
    pub element: ElementType,
    pub sizes: Axes,
    data: Data,
}

#[derive(Clone, Debug)]
enum Data {
    /// Half of all instructions are scalars, and these allocate nothing.
    Inline([u8; INLINE_BYTES]),
    Literal(Rc<Literal>),
    Heap(Rc<Held<u8>>),
}

impl Array {
    pub fn zeros(meter: &Meter, element: ElementType, sizes: &[usize]) -> Result<Self> {
        // An empty array is held to the same limit as any other, so that no product of sizes overflows.
        if !hlolift_ir::limits::array_fits(element, sizes.iter().copied()) {
            return Err(Error::limit(format!("{} is too large", ArrayShape::fixed(element, sizes))));
        }
        let count = index::count(sizes);
        let data = match count * element.bytes() {
            ..=INLINE_BYTES => meter.spend(count).map(|()| Data::Inline([0; INLINE_BYTES]))?,
            _ => Data::Heap(Rc::new(meter.admit(count, element.bytes())?.fill(0)?)),
        };
        Ok(Self { element, sizes: Axes::from_slice(sizes), data })
    }

    pub fn filled(meter: &Meter, sizes: &[usize], value: Scalar) -> Result<Self> {
        Self::from_positions(meter, value.element, sizes, |_| Ok(value))
    }

    /// The array whose element at each row-major position is given by a function.
    pub fn from_positions(
        meter: &Meter,
        element: ElementType,
        sizes: &[usize],
        mut value: impl FnMut(usize) -> Result<Scalar>,
    ) -> Result<Self> {
        let mut array = Self::zeros(meter, element, sizes)?;
        for (position, bytes) in array.bytes_mut().chunks_exact_mut(element.bytes()).enumerate() {
            value(position)?.write(bytes);
        }
        Ok(array)
    }

    /// The array whose element at each index is given by a function.
    pub fn from_indices(
        meter: &Meter,
        element: ElementType,
        sizes: &[usize],
        mut value: impl FnMut(&[usize]) -> Result<Scalar>,
    ) -> Result<Self> {
        let mut array = Self::zeros(meter, element, sizes)?;
        let mut slots = array.bytes_mut().chunks_exact_mut(element.bytes());
        each_index(sizes, |index| {
            value(index)?.write(slots.next().expect("there is a slot for each index"));
            Ok(())
        })?;
        Ok(array)
    }

    /// The same bytes under another type and sizes.
    pub fn reinterpret(&self, element: ElementType, sizes: &[usize]) -> Result<Self> {
        let view = Self { element, sizes: Axes::from_slice(sizes), data: self.data.clone() };
        if view.count().checked_mul(element.bytes()) != Some(self.length()) {
            return Err(Error::invalid(format!("{} cannot become {}", self.shape(), view.shape())));
        }
        Ok(view)
    }

    pub fn shape(&self) -> ArrayShape {
        ArrayShape::fixed(self.element, &self.sizes)
    }

    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    pub fn count(&self) -> usize {
        index::count(&self.sizes)
    }

    /// Makes it writable, by a copy if its data is shared.
    pub fn own(&mut self, meter: &Meter) -> Result<()> {
        match &self.data {
            Data::Heap(bytes) if Rc::strong_count(bytes) == 1 => {}
            Data::Inline(_) => {}
            _ => {
                let mut copy = Self::zeros(meter, self.element, &self.sizes)?;
                copy.bytes_mut().copy_from_slice(&self.storage()[..self.length()]);
                *self = copy;
            }
        }
        Ok(())
    }

    /// Sets aside the memory of a copy that is not an array.
    pub fn claim_copy(&self, meter: &Meter) -> Result<Claim> {
        meter.claim(self.count(), self.element.bytes())
    }

    /// The element at a row-major position.
    #[inline]
    pub fn get(&self, position: usize) -> Scalar {
        Scalar::read(self.element, &self.storage()[position * self.element.bytes()..])
    }

    #[inline]
    pub fn at(&self, index: &[usize]) -> Scalar {
        self.get(index::position(&self.sizes, index))
    }

    pub fn set(&mut self, position: usize, value: Scalar) {
        debug_assert_eq!(value.element, self.element);
        let start = position * self.element.bytes();
        value.write(&mut self.storage_mut()[start..]);
    }

    pub fn set_at(&mut self, index: &[usize], value: Scalar) {
        self.set(index::position(&self.sizes, index), value);
    }

    pub fn iter(&self) -> impl Iterator<Item = Scalar> {
        (0..self.count()).map(|position| self.get(position))
    }

    /// The elements as wide numbers.
    pub fn widen<T: Number>(&self, meter: &Meter) -> Result<Held<T>> {
        let mut numbers = meter.vector(self.count(), T::default())?;
        numbers.iter_mut().zip(self.iter()).for_each(|(number, value)| *number = T::widen(value));
        Ok(numbers)
    }

    /// The inverse of [`Array::widen`].
    pub fn narrow<T: Number>(meter: &Meter, element: ElementType, sizes: &[usize], numbers: &[T]) -> Result<Self> {
        Self::from_positions(meter, element, sizes, |position| Ok(numbers[position].narrow(element)))
    }

    pub fn to_literal(&self) -> Result<Literal> {
        match &self.data {
            Data::Literal(literal) if literal.element() == self.element && *literal.sizes() == *self.sizes => {
                Ok(Literal::clone(literal))
            }
            _ => Literal::from_bytes(self.element, &self.sizes, &self.storage()[..self.length()]),
        }
    }

    fn length(&self) -> usize {
        self.count() * self.element.bytes()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let length = self.length();
        &mut self.storage_mut()[..length]
    }

    #[inline]
    fn storage(&self) -> &[u8] {
        match &self.data {
            Data::Inline(bytes) => bytes,
            Data::Literal(literal) => literal.bytes(),
            Data::Heap(bytes) => bytes,
        }
    }

    fn storage_mut(&mut self) -> &mut [u8] {
        match &mut self.data {
            Data::Inline(bytes) => bytes,
            Data::Heap(bytes) => Rc::get_mut(bytes).expect("a shared array is not written"),
            Data::Literal(_) => unreachable!("a constant is not written"),
        }
    }
}

impl From<&Literal> for Array {
    fn from(literal: &Literal) -> Self {
        let (bytes, mut inline) = (literal.bytes(), [0; INLINE_BYTES]);
        let data = match inline.get_mut(..bytes.len()) {
            Some(start) => {
                start.copy_from_slice(bytes);
                Data::Inline(inline)
            }
            None => Data::Literal(Rc::new(literal.clone())),
        };
        Self { element: literal.element(), sizes: Axes::from_slice(literal.sizes()), data }
    }
}

impl From<Scalar> for Array {
    fn from(value: Scalar) -> Self {
        let mut bytes = [0; INLINE_BYTES];
        value.write(&mut bytes);
        Self { element: value.element, sizes: Axes::new(), data: Data::Inline(bytes) }
    }
}

//! Owned arrays.

use std::fmt;

use hlolift_runtime::Buffer;

use crate::view::{byte_count, check_element, check_length};
use crate::{ArrayShape, Element, ElementType, Error, Result, TensorView, ir};

/// An owned row-major array. The default one is an empty `f32[0]`, ready to be an [`Output`](crate::Output).
///
/// ```
/// use hlolift::{ElementType, Tensor};
///
/// let mut tensor = Tensor::zeros(ElementType::S32, &[2, 2])?;
/// tensor.values_mut::<i32>()?[3] = 7;
/// assert_eq!(tensor, Tensor::new(&[2, 2], &[0, 0, 0, 7])?);
/// assert!(tensor.values::<f32>().is_err());
/// # Ok::<(), hlolift::Error>(())
/// ```
pub struct Tensor {
    element: ElementType,
    sizes: ir::Axes,
    /// At least as long as the elements.
    buffer: Buffer,
}

impl Tensor {
    /// A copy of the values, with sizes that multiply to their number.
    pub fn new<T: Element>(sizes: &[usize], values: &[T]) -> Result<Self> {
        Self::from_bytes(T::TYPE, sizes, bytemuck::cast_slice(values))
    }

    /// An array of rank 0.
    pub fn scalar<T: Element>(value: T) -> Self {
        TensorView::scalar(&value).into()
    }

    /// An array of zeros.
    pub fn zeros(element: ElementType, sizes: &[usize]) -> Result<Self> {
        let bytes = byte_count(element, sizes);
        let buffer = Buffer::zeroed(bytes).ok_or_else(|| Error::out_of_memory(bytes))?;
        Ok(Self { element, sizes: sizes.into(), buffer })
    }

    /// A copy of native-endian bytes, which need not be aligned. Any `pred` byte but 0 is true.
    ///
    /// ```
    /// use hlolift::{ElementType, Tensor};
    ///
    /// let flags = Tensor::from_bytes(ElementType::Pred, &[2], &[0, 7])?;
    /// assert_eq!((flags.element(), flags.sizes(), flags.bytes()), (ElementType::Pred, &[2][..], &[0, 1][..]));
    /// assert_eq!(flags.shape(), flags.view().shape());
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn from_bytes(element: ElementType, sizes: &[usize], bytes: &[u8]) -> Result<Self> {
        check_length(element, sizes, bytes)?;
        let mut tensor = Self::zeros(element, sizes)?;
        tensor.buffer.copy_from_slice(bytes);
        element.normalize(&mut tensor.buffer);
        Ok(tensor)
    }

    /// Borrows it, as an argument.
    #[inline]
    pub fn view(&self) -> TensorView<'_> {
        TensorView::trusted(self.element, &self.sizes, self.bytes())
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of each axis.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The type and the sizes together.
    pub fn shape(&self) -> ArrayShape {
        self.view().shape()
    }

    /// The elements as native-endian bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..byte_count(self.element, &self.sizes)]
    }

    /// The elements, which must have type `T`.
    pub fn values<T: Element>(&self) -> Result<&[T]> {
        self.view().values()
    }

    /// The elements, which must have type `T`, to change.
    pub fn values_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        check_element::<T>(self.element)?;
        Ok(bytemuck::checked::cast_slice_mut(self.bytes_mut()))
    }

    /// The address of the elements, for foreign code to write valid ones to. Moving the tensor does not move them.
    ///
    /// ```
    /// let mut tensor = hlolift::Tensor::scalar(0_u8);
    /// // SAFETY: the tensor has one element, and any byte is a `u8`.
    /// unsafe { tensor.as_mut_ptr().write(7) };
    /// assert_eq!(tensor.values::<u8>()?, [7]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.buffer.as_mut_ptr()
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..byte_count(self.element, &self.sizes)]
    }

    /// Room for `bytes`, which is new only if the tensor has too little. [`Tensor::settle`] must follow.
    #[inline]
    pub(crate) fn room(&mut self, bytes: usize) -> Option<&mut [u8]> {
        if self.buffer.len() < bytes {
            *self = Self::default();
            self.buffer = Buffer::zeroed(bytes)?;
        }
        Some(&mut self.buffer[..bytes])
    }

    /// Says what its room now holds.
    #[inline]
    pub(crate) fn settle(&mut self, element: ElementType, sizes: &[usize]) {
        self.element = element;
        if !self.sizes.iter().eq(sizes) {
            self.sizes = sizes.into();
        }
    }
}

impl Default for Tensor {
    fn default() -> Self {
        Self { element: ElementType::F32, sizes: smallvec::smallvec![0], buffer: Buffer::default() }
    }
}

impl From<TensorView<'_>> for Tensor {
    fn from(view: TensorView) -> Self {
        Self::from_bytes(view.element(), view.sizes(), view.bytes()).expect("there is memory for a copy")
    }
}

impl Clone for Tensor {
    fn clone(&self) -> Self {
        self.view().into()
    }
}

/// Equality is of bits, so a NaN equals itself and 0 differs from -0.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        (self.element, &self.sizes, self.bytes()) == (other.element, &other.sizes, other.bytes())
    }
}

impl Eq for Tensor {}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.shape(), self.view().to_literal())
    }
}
